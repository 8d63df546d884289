"""From people's cells to the arrays that estimators see."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats, Ints
from probjoin_cli.core.probability import off_zero, shifted
from probjoin_cli.evidence.overlap import Overlap
from probjoin_cli.evidence.prepare import Prepared, coarser_places
from probjoin_cli.evidence.shrinkage import blend

MOST_TABLES = 60
"""A set of tables is kept as the bits of one integer."""


class Lookup:
    """The tables of a model, laid out for gathering by cell."""

    def __init__(self, prepared: Sequence[Prepared], base: Floats) -> None:
        self.prepared = tuple(prepared)
        self.tables = tuple(each.table for each in prepared)
        self.base = base
        self.references = np.array([base if each.own_base is None else each.own_base for each in prepared])
        self.overlap = Overlap(self.tables)
        self.published = [padded(table.rates, base) for table in self.tables]
        self.rates = [padded(each.rates, base) for each in prepared]
        self.evidence = [
            padded(np.log(each.rates / reference), 0.0)
            for each, reference in zip(prepared, self.references, strict=True)
        ]
        self.parents = {
            index: [self.tables.index(coarser) for coarser in coarser_places(table, self.tables)]
            for index, table in enumerate(self.tables)
            if prepared[index].strength and coarser_places(table, self.tables)
        }

    def __call__(self, cells: Ints, groups: Ints | None = None) -> "Evidence":
        """`cells` is (tables, rows), as the join gives it."""
        return Evidence(self, cells, groups)


class Evidence:
    """What the tables say about a batch of people. Each array is computed when it is first used.

    Where a table has no rate for a person, its rates are the base rate and its evidence is zero.
    """

    def __init__(self, lookup: Lookup, cells: Ints, groups: Ints | None = None) -> None:
        self.lookup = lookup
        self.groups = groups
        """(rows,): each person's cell among the known results that the model is calibrated to, or -1."""
        self.cells = cells.T
        """(rows, tables): each person's cell, or -1."""
        self.base = lookup.base
        """(classes,): the base rate."""

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def matched(self) -> Bools:
        """(rows, tables): whether the table has a rate for the person."""
        return self.cells >= 0

    @cached_property
    def published(self) -> Floats:
        """(rows, tables, classes): rates as published."""
        return self.gather(self.lookup.published)

    @cached_property
    def rates(self) -> Floats:
        """(rows, tables, classes): rates after shrinkage, never 0 or 1."""
        lookup = self.lookup
        rates = self.gather(lookup.rates)
        # People tell which county or state a ZIP code lies in more surely than its digits do.
        for index in (t for t in reversed(lookup.overlap.order) if t in lookup.parents):
            table, strength = lookup.tables[index], lookup.prepared[index].strength
            assert table.sizes is not None
            published = lookup.published[index].take(self.cells[:, index], axis=1).T
            sizes = table.sizes.take(self.cells[:, index])
            for parent in reversed(lookup.parents[index]):
                levelling = np.log(lookup.references[index] / lookup.references[parent])
                blended = blend(published, sizes, shifted(rates[:, parent], levelling), strength)
                shrunk = off_zero(blended, lookup.prepared[index].floor)
                both = self.matched[:, index] & self.matched[:, parent]
                np.copyto(rates[:, index], shrunk, where=both[:, None])
        return rates

    @cached_property
    def values(self) -> Floats:
        """(rows, tables, classes): the evidence, log rate - log base rate, with overlap counted once."""
        lookup = self.lookup
        values = self.gather(lookup.evidence)
        for index in lookup.parents:
            evidence = np.log(self.rates[:, index] / lookup.references[index])
            values[:, index] = evidence * self.matched[:, [index]]
        for index, (_, margins) in self._parts.items():
            for keys, times in margins.items():
                margin = lookup.prepared[index].margins[keys].take(self.cells[:, index], axis=0)
                values[:, index] -= times[:, None] * margin
            values[:, index] *= self.shares[:, [index]]
        return values

    @cached_property
    def shares(self) -> Floats:
        """(rows, tables): 1 where a table speaks, 1/n among n with the same keys, else 0."""
        shares = self.matched.astype(float)
        for index, (share, _) in self._parts.items():
            shares[:, index] *= share
        return shares

    @cached_property
    def patterns(self) -> tuple[Ints, Ints]:
        """The distinct sets of tables that speak, as bits, and each row's index among them."""
        return distinct_sets(self.shares > 0 if self._parts else self.matched)

    def gather(self, by_cell: Sequence[Floats]) -> Floats:
        """(rows, tables, classes) from one `padded` array per table. Rows lie next to each other in memory."""
        gathered = np.empty((len(by_cell), len(self.base), len(self)))
        for values, cells, out in zip(by_cell, self.cells.T, gathered, strict=True):
            for row, out_row in zip(values, out, strict=True):
                row.take(cells, out=out_row, mode="wrap")
        return gathered.transpose(2, 0, 1)

    @cached_property
    def _parts(self) -> dict[int, tuple[Floats, dict[frozenset[str], Ints]]]:
        """For each table that overlaps others, by row: its share, and how often each margin comes off."""
        overlap = self.lookup.overlap
        by_table = {}
        for index, neighbours in enumerate(overlap.neighbours):
            if neighbours:
                sets, which = distinct_sets(self.matched[:, neighbours])
                parts = [overlap.part(index, [neighbours[n] for n in members(bits)]) for bits in sets]
                margins = {
                    keys: np.array([dict(part.margins).get(keys, 0) for part in parts]).take(which)
                    for keys in self.lookup.prepared[index].margins
                }
                by_table[index] = np.array([part.share for part in parts]).take(which), margins
        return by_table


def padded(by_cell: Floats, unmatched: Floats | float) -> Floats:
    """(classes, cells + 1): the extra cell at the end is where an index of -1 lands."""
    values = np.empty((by_cell.shape[1], len(by_cell) + 1))
    values[:, :-1], values[:, -1] = by_cell.T, unmatched
    return values


def distinct_sets(flags: Bools) -> tuple[Ints, Ints]:
    """The distinct rows of `flags` as bits, and each row's index among them."""
    width = flags.shape[1]
    bits: Any = np.zeros(len(flags), np.uint16 if width <= 16 else np.int64)
    for place, column in enumerate(flags.T):
        bits |= column * bits.dtype.type(1 << place)
    if width > 16:
        return np.unique(bits, return_inverse=True)
    bits = bits.astype(np.intp)
    present = np.bincount(bits) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1).take(bits)


def members(bits: int) -> list[int]:
    return [place for place in range(int(bits).bit_length()) if int(bits) >> place & 1]
