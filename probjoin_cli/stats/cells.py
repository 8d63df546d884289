"""From rows to cells and margins."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from probjoin_cli.core.arrays import Ints, row_numbers
from probjoin_cli.core.tables import Table
from probjoin_cli.errors import DataError
from probjoin_cli.stats.key_labels import LEFT_OUT, KeyLabels
from probjoin_cli.stats.pooling import Repeats
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.suppression import Withheld, pooled_rate
from probjoin_cli.stats.values import Values


@dataclass(frozen=True)
class Cells:
    table: Table
    missing: list[str]
    """The first few cells that have no rate."""
    missing_count: int
    suppressed_from: str | None
    """Where the pooled rate of the suppressed cells came from."""


class CellMaker:
    def __init__(self, sheet: Sheet, keys: Mapping[str, KeyLabels], values: Values, repeats: Repeats) -> None:
        self._sheet, self._keys, self._values, self._repeats = sheet, keys, values, repeats
        self._key_labels = [key.labels for key in keys.values()]
        self._codes = np.stack([key.codes for key in keys.values()], axis=1)

    def make(self, blank: Table, withheld: Withheld | None) -> Cells:
        """`blank` has the table's name and classes."""
        rated = ~np.isnan(self._values.rates[:, 0])
        usable = (self._codes != LEFT_OUT).all(axis=1)
        is_cell = (self._codes >= 0).all(axis=1)
        rows, lacking = self._settled(np.flatnonzero(is_cell))
        if not len(rows):
            raise DataError.at(self._sheet.file, "no row has both a key and a rate")
        self._repeats.refuse_several_measures(rows)
        table = self._table(blank, rows, list(range(len(self._keys))))
        margins = []
        totals = np.flatnonzero(usable & ~is_cell & rated)
        for pattern in np.unique(self._codes[totals] >= 0, axis=0):
            alike = self._settled(totals[((self._codes[totals] >= 0) == pattern).all(axis=1)])[0]
            margins.append(self._table(blank, alike, np.flatnonzero(pattern).tolist()))
        self._refuse_sum(table, totals)
        absent = lacking[row_numbers(self._codes[lacking])[1]]
        table, source = replace(table, margins=tuple(margins)), None
        if withheld is not None and len(absent):
            table, source = self._with_suppressed(table, np.union1d(rows, lacking), lacking, withheld)
        return Cells(table, list(map(self._repeats.labels_of, absent[:5])), len(absent), source)

    def _settled(self, rows: Ints) -> tuple[Ints, Ints]:
        """The rows that make up each cell, and those of the cells that have no rate."""
        rated = ~np.isnan(self._values.rates[:, 0])
        groups, first = row_numbers(self._codes[rows])
        if len(first) == len(rows):
            return rows[rated[rows]], rows[~rated[rows]]
        kept = self._repeats.settled(rows, groups, rated, self._values.counts)
        return kept, rows[~np.isin(groups, groups[np.isin(rows, kept)]) & ~rated[rows]]

    def _with_suppressed(
        self, table: Table, rows: Ints, lacking: Ints, withheld: Withheld
    ) -> tuple[Table, str | None]:
        """The table with one pooled rate in its suppressed cells, and where that came from."""
        groups, first = row_numbers(self._codes[lacking])
        people, highest = withheld.people[lacking], withheld.highest[lacking]
        if self._repeats.pooled_over:
            events = np.bincount(groups, np.where(people == 0, 0, people * highest))
            people = np.bincount(groups, people)
            highest = events / np.where(people > 0, people, np.nan)
        else:
            people, highest = people[first], highest[first]
        if (pooled := pooled_rate(table, people, highest)) is None:
            return table, None

        filled, values = lacking[first[pooled.cells]], self._values[np.arange(len(self._codes))]
        values.rates[filled] = pooled.rates
        if values.counts is not None and values.sizes is not None:
            values.counts[filled] = pooled.people
            # One size for all of them keeps their rates equal after shrinkage.
            values.sizes[filled] = np.average(pooled.people, weights=pooled.people)
        self._values = values
        whole = self._table(table, rows, list(range(len(self._keys))))
        rows = rows[~np.isnan(values.rates[rows, 0])]
        suppressed = np.isin(rows[row_numbers(self._codes[rows])[1]], filled)
        return replace(whole, suppressed=suppressed), pooled.source

    def _refuse_sum(self, table: Table, totals: Ints) -> None:
        rates = table.rates[:, 0]
        for row in totals[(self._codes[totals] < 0).all(axis=1)]:
            total = self._values.rates[row, 0]
            if (
                total > 1.02 * rates.max() > 0
                and len(rates) > 1
                and abs(total - rates.sum()) <= 0.005 * total
            ):
                raise DataError.at(
                    self._sheet.where(row),
                    "this Total is the sum of the rates above it, not an overall rate. "
                    "If the column is each group's share of the people, it holds no rates; otherwise remove the row",
                )

    def _table(self, blank: Table, rows: Ints, places: list[int]) -> Table:
        """The cells of these rows, over the keys at these places."""
        rows = rows[~np.isnan(self._values.rates[rows, 0])]
        groups, first = row_numbers(self._codes[rows][:, places])
        values = self._values[rows]
        table = replace(
            blank,
            keys=tuple(list(self._keys)[place] for place in places),
            labels=tuple(tuple(self._key_labels[place]) for place in places),
            cells=self._codes[rows][:, places],
            rates=values.rates,
            counts=values.counts,
            sizes=values.sizes,
        )
        return table.only(first) if len(first) == len(rows) else table.pooled(groups, first, values.counts)
