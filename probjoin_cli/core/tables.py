"""A stats table once it has been read: cells, each with a rate for every class."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats, Ints
from probjoin_cli.core.quantity import Quantity

YES_NO = ("true", "false")
MEAN = ("the mean", "its complement")
"""The classes of a numeric outcome."""


@dataclass(frozen=True, eq=False)
class Crosswalk:
    """It gives people a label of one key from their label of another."""

    start: str
    end: str
    links: Mapping[str, str]
    nested: bool = False
    """Whether each label of `start` lies inside the one that it leads to."""


@dataclass(frozen=True, eq=False)
class Table:
    """Only cells that have a rate are here, each once, sorted by their labels."""

    name: str
    keys: tuple[str, ...]
    """The standard name of each key: `zip`, `age`, `party`."""
    labels: tuple[tuple[str, ...], ...]
    """For each key, its labels in their standard spelling, sorted."""
    cells: Ints
    """(cells, keys): each cell's index into `labels`."""
    rates: Floats
    """(cells, classes): as published, finite, each row adding up to 1."""
    classes: tuple[str, ...] = YES_NO
    counts: Floats | None = None
    """(cells,): the people that each cell describes."""
    sizes: Floats | None = None
    """(cells,): the sample size that each rate is worth, from its margin of error or else its count."""
    margins: tuple["Table", ...] = ()
    """The Total rows, as tables over fewer keys. The grand total has no keys and one cell."""
    aliases: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By key, further labels and the label that each stands for."""
    crosswalk: Crosswalk | None = None
    within: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each key that is a place, the keys that contain it, finest first."""
    american: frozenset[str] = frozenset()
    """The keys whose labels are US places."""
    other: Mapping[str, str] = field(default_factory=dict)
    """By key, the label that serves everyone whose own is not listed."""
    youngest: int | None = None
    """The lowest age that the file has a row for, with a rate or without."""
    regions: Ints | None = None
    """(cells,), only where rates were smoothed by a kernel: cells of one region share their error."""
    rounding: float = 0.0
    """Half the last decimal that the published rates need."""
    suppressed: Bools | None = None
    """(cells,): those whose rate was withheld for having few events, and that hold one pooled rate instead."""
    covers: str | None = None
    """`everyone` or `part`, where the user said which."""
    quantity: Quantity | None = None
    """For a numeric outcome, how its rates and sizes stand for means and their precision."""
    file: str = ""
    sha256: str = ""

    @property
    def shown_classes(self) -> tuple[str, ...]:
        """The classes that get a column: of yes and no, only yes."""
        return self.classes[:1] if self.classes in (YES_NO, MEAN) else self.classes

    @property
    def trials(self) -> float:
        """How much of `sizes` one respondent is."""
        return self.quantity.trials if self.quantity else 1.0

    @property
    def reach(self) -> float:
        """What a distance in log-odds that suits yes and no is multiplied by, to suit this outcome."""
        return self.quantity.reach if self.quantity else 1.0

    def in_own_units(self, rates: Any, is_change: bool = False) -> Any:
        if self.quantity is None:
            return rates
        return self.quantity.unit * rates if is_change else self.quantity.means_of(rates)

    def margin(self, keys: frozenset[str]) -> "Table | None":
        """The Total rows that keep exactly these keys."""
        return next((margin for margin in self.margins if frozenset(margin.keys) == keys), None)

    def containers(self, key: str) -> tuple[str, ...]:
        return self.within.get(key, ())

    def outermost(self, keys: Collection[str]) -> list[str]:
        """Those of these keys that none of the others contains."""
        return [key for key in keys if set(keys).isdisjoint(self.containers(key))]

    def labels_by(self, key: str) -> tuple[str, ...]:
        return self.labels[self.keys.index(key)]

    def throughout(self, **changes: Any) -> "Table":
        """With these changes, in its margins too."""
        return replace(self, **changes, margins=tuple(each.throughout(**changes) for each in self.margins))

    def as_published(self) -> "Table":
        """Without the suppressed cells."""
        return self if self.suppressed is None else replace(self.only(~self.suppressed), suppressed=None)

    def only(self, cells: Ints | Bools) -> "Table":
        """These cells, without the labels that none of them has."""
        codes = self.cells[cells]
        used = [np.unique(column, return_inverse=True) for column in codes.T]
        return replace(
            self,
            labels=tuple(
                tuple(map(labels.__getitem__, kept.tolist()))
                for labels, (kept, _) in zip(self.labels, used, strict=True)
            ),
            cells=np.array([column for _, column in used], np.intp).reshape(codes.T.shape).T,
            rates=self.rates[cells],
            counts=None if self.counts is None else self.counts[cells],
            sizes=None if self.sizes is None else self.sizes[cells],
        )

    def pooled(self, groups: Ints, first: Ints, people: Any) -> "Table":
        """A cell for each group of cells, with the labels of its first, given the people in each."""
        totals = np.bincount(groups, people)
        shares = people / totals[groups]
        return replace(
            self.only(first),
            rates=np.stack([np.bincount(groups, shares * rates) for rates in self.rates.T], axis=1),
            counts=None if self.counts is None else totals,
            sizes=None if self.sizes is None else 1 / np.bincount(groups, shares**2 / self.sizes),
        )

    def by_class(self, rates: Floats, is_change: bool = False) -> float | dict[str, float]:
        """For reports: one number for yes/no or a mean, else one for each class."""
        return self.named(self.in_own_units(rates, is_change))

    def named(self, values: Floats) -> float | dict[str, float]:
        numbers = [
            float(f"{each:.3g}") if 1e-10 < abs(each) < 1e-4 else round(each, 6) for each in values.tolist()
        ]
        return numbers[0] if len(self.shown_classes) == 1 else dict(zip(self.classes, numbers, strict=True))

    def labels_of(self, cell: int) -> list[str]:
        return [labels[label] for labels, label in zip(self.labels, self.cells[cell], strict=True)]
