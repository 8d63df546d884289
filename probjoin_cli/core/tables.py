"""A stats table once it has been read: cells, each with a rate for every class."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats, Ints

YES_NO = ("true", "false")


@dataclass(frozen=True, eq=False)
class Table:
    """Only cells that have a rate are here, each once, sorted by their levels."""

    name: str
    keys: tuple[str, ...]
    """The standard name of each key: `zip`, `age`, `party`."""
    levels: tuple[tuple[str, ...], ...]
    """For each key, its labels in their standard spelling, sorted."""
    cells: Ints
    """(cells, keys): each cell's index into `levels`."""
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
    """By key, further labels and the level that each stands for, as a crosswalk gives them."""
    regions: Ints | None = None
    """(cells,), only where rates were smoothed by a kernel: cells of one region share their error."""
    rounding: float = 0.0
    """Half the last decimal that the published rates need."""
    suppressed: Bools | None = None
    """(cells,): those whose rate was withheld for having few events, and that hold one pooled rate instead."""
    covers: str | None = None
    """`everyone` or `part`, where the user said which."""
    file: str = ""
    sha256: str = ""

    def margin(self, keys: frozenset[str]) -> "Table | None":
        """The Total rows that keep exactly these keys."""
        return next((margin for margin in self.margins if frozenset(margin.keys) == keys), None)

    def as_published(self) -> "Table":
        """Without the suppressed cells."""
        if self.suppressed is None:
            return self
        kept = ~self.suppressed
        used = [np.unique(column, return_inverse=True) for column in self.cells[kept].T]
        return replace(
            self,
            levels=tuple(
                tuple(levels[code] for code in codes.tolist())
                for levels, (codes, _) in zip(self.levels, used, strict=True)
            ),
            cells=np.stack([column for _, column in used], axis=1),
            rates=self.rates[kept],
            counts=None if self.counts is None else self.counts[kept],
            sizes=None if self.sizes is None else self.sizes[kept],
            suppressed=None,
        )

    def by_class(self, values: Floats) -> float | dict[str, float]:
        """For reports: one number for yes/no, else one for each class."""
        numbers = values.round(6).tolist()
        return numbers[0] if self.classes == YES_NO else dict(zip(self.classes, numbers, strict=True))

    def labels(self, cell: int) -> list[str]:
        return [levels[level] for levels, level in zip(self.levels, self.cells[cell], strict=True)]
