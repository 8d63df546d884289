"""A list of people as the rest of the program sees it, whether it is a CSV file, Parquet or a data frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from numpy.typing import NDArray

from probjoin_cli.core.arrays import Bools, Bytes, Floats, Ints, Words
from probjoin_cli.io.column import Column

TOP_ROWS = 200

Result = TypeVar("Result")
Wanted = int | tuple[int, ...]
Shorten = Callable[[Bytes, Ints], Ints]
"""From the first 16 bytes of some texts and their lengths, how many bytes of each are needed to match it."""
Progress = Callable[[float | None], None]
"""Is told the share of a pass that is done, or None if that is unknown."""


def as_one(places: Sequence[int]) -> Wanted:
    return tuple(places) if len(places) > 1 else places[0]


class Batch(Protocol):
    """Consecutive people."""

    memo: dict[Any, Any]
    """What one outcome worked out about them, for the next."""

    def __len__(self) -> int: ...

    def column(self, index: Wanted, shorten: Shorten | None = None) -> Column:
        """The column at this place in the header, which must be among those that the pass asked for.

        Several places give one column, whose texts are theirs with `JOINT` between them.
        """

    def fingerprints(self, rows: Ints) -> Words:
        """A hash of each of these rows, which must have been read whole. It is that of their text as CSV."""

    def kept(self, rows: Ints) -> NDArray[Any]:
        """An item for each of these rows, from which `People.only` gives it again."""

    def where(self, row: int) -> str:
        """The place of a row of this batch, for an error: `people.csv:300002`."""


class People:
    """A list of people that is read batch by batch."""

    name: str
    header: Sequence[str]
    batch_rows = 1 << 16
    """About how many people a batch should hold. Whoever needs much memory for each may lower it."""
    is_pipe = False
    shows_header = True
    """False where the first line might be a person, whom no message may quote."""

    def top(self, place: int) -> list[str]:
        """A column's first texts, up to `TOP_ROWS` of them, without waiting for a pipe."""
        raise NotImplementedError

    def map(
        self, work: Callable[[Batch], Result], columns: Sequence[int], *, again: bool = False
    ) -> Iterator[Result]:
        """One pass: `work` runs on each batch, perhaps on several threads; results come in the list's order.

        `again` promises another pass from the first row, even if this one is abandoned part way.
        """
        raise NotImplementedError

    def values(self, batch: Batch, place: int) -> list[Any]:
        """A column of a batch, in the types that the file gives it."""
        column = batch.column(place)
        return list(map(column.texts.__getitem__, column.codes.tolist()))

    def only(self, kept: NDArray[Any]) -> "People":
        """Those people, in that order. Each batch of theirs has its places in that order as `rows`."""
        raise NotImplementedError

    def by_partition(self, work: Callable[["People"], Result], columns: Sequence[int]) -> Iterator[Result]:
        """`work` on each part of the list, wherever that part lies. So it must not refer to the whole."""
        yield work(self)


class NoList(People):
    """Stands in where only the tables are looked at."""

    name, header = "nobody", ()


@dataclass(frozen=True)
class Numbers:
    """An appended column of numbers. As text they have six decimals, and NaN is blank."""

    values: Floats
    significant: int | None = None
    """Write this many significant digits instead, for values of any magnitude."""


@dataclass(frozen=True)
class Choices:
    """An appended column whose row i holds `options[codes[i]]`. As text, booleans are `true` and `false`."""

    codes: Ints
    options: tuple[str, ...] | tuple[bool, ...] | tuple[int, ...]
    blank: Bools | None = None
    """The rows that hold nothing."""


Appended = Numbers | Choices
