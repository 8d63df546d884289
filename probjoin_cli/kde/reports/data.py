"""The numbers that a `kde` command takes from its table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.errors import Assumption, DataError, Option, UsageError
from probjoin_cli.io.numeric import HeldColumns
from probjoin_cli.io.people import People
from probjoin_cli.kde import columns
from probjoin_cli.matching.named import matcher, named_column


@dataclass(frozen=True)
class Observations:
    """The rows that have a number in the target and in every predictor."""

    source: str
    target: str
    predictors: list[str]
    y: Floats
    x: Floats
    warnings: list[Assumption]

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name the file in an error that comes from the arrays."""
        try:
            yield
        except DataError as error:
            raise error.but(place=self.source) from None


def listed_names(people: People, texts: Sequence[str]) -> list[str]:
    """Names from options that may repeat or hold commas. A column's own name may hold a comma too."""
    pieces = ([text] if any(map(matcher([text]), people.header)) else text.split(",") for text in texts)
    return [name.strip() for names in pieces for name in names if name.strip()]


def read_observations(
    people: People, target: str, predictors: Sequence[str] | None, offered: Sequence[str] | None = None
) -> Observations:
    """With no `predictors` named, they are the other numeric columns, or those of them `offered`."""
    first = named_column(people, target)
    if predictors is None:
        wanted = matcher(people.header if offered is None else offered)
        chosen = [
            index
            for index, name in enumerate(people.header)
            if index != first and name.strip() and wanted(name)
        ]
    else:
        chosen = list(dict.fromkeys(named_column(people, name) for name in predictors))
        if first in chosen:
            raise UsageError(f"{people.header[first]!r} is the target, so it cannot be used a second time")
    held = HeldColumns(people, [first, *chosen])
    names = [name.strip() for name in people.header]
    values = {
        index: held.numbers(index)
        for index in [first, *chosen]
        if predictors or index == first or held.is_numeric(index)
    }
    y = values.pop(first)
    warnings = []

    if predictors is None:
        for index, column in list(values.items()):
            present = column[~np.isnan(column) & ~np.isnan(y)]
            if 2 * len(present) <= np.sum(~np.isnan(y)) or columns.is_constant(present):
                warnings.append(f"{names[index]!r} is constant or mostly missing, so it is not a predictor")
                del values[index]
        if not values and len(y):
            raise DataError(
                f"no other numeric column can predict {names[first]!r}",
                ("see ", Option("features")),
                people.name,
            )
    if len(values) > columns.MAX_PREDICTORS:
        raise DataError.at(
            people.name, f"the limit is {columns.MAX_PREDICTORS} predictors, not {len(values)}", "name fewer"
        )
    table = np.column_stack([y, *values.values()])
    held.require(~np.any(np.abs(table) > columns.LARGEST, axis=1), f"a value is beyond ±{columns.LARGEST:g}")
    complete = table[~np.isnan(table).any(axis=1)]
    if not len(complete):
        raise DataError.at(
            people.name, f"no row has a number in {' and '.join(names[i] for i in [first, *values])}"
        )
    if lost := len(table) - len(complete):
        warnings.append(
            f"{people.name}: a value is missing in {lost:,} of {len(table):,} rows, which are left out"
        )
    used = [names[index] for index in values]
    constant = (
        name for name, column in zip(used, complete.T[1:], strict=True) if columns.is_constant(column)
    )
    warnings += [f"{name!r} has the same value in every row, so it has no effect" for name in constant]
    return Observations(
        people.name, names[first], used, complete[:, 0], complete[:, 1:], [*map(Assumption, warnings)]
    )


def numbers_in(text: str, option: str) -> list[float]:
    """The numbers of an option that lists some, as 10,20."""
    try:
        numbers = [float(piece) for piece in text.split(",")]
    except ValueError:
        numbers = [np.nan]
    if not np.all(np.abs(numbers) <= columns.LARGEST):
        raise UsageError((Option(option), f" takes numbers, such as 10 or 10,20.5, not {text!r}"))
    return numbers


def rounded(value: float, scale: float) -> str:
    """A value to as many decimals as give `scale` three significant digits."""
    decimals = 2 - int(np.floor(np.log10(scale)))
    return f"{value:z.{max(decimals, 0)}f}" if -12 < decimals < 9 else f"{value:.6g}"
