"""From rows to cells: keys, Total rows, and rows that share a key."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from probjoin_cli.core.arrays import Ints
from probjoin_cli.core.tables import Table
from probjoin_cli.errors import DataError, Option
from probjoin_cli.matching.kinds import KINDS, kind_of
from probjoin_cli.matching.names import key_name
from probjoin_cli.stats.key_labels import LEFT_OUT, KeyLabels
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import Spec, refusal
from probjoin_cli.stats.suppression import Withheld, pooled_rate
from probjoin_cli.stats.values import Values

# Rows that differ in these describe the same people again, and must not be added up.
_NOT_A_GROUP = re.compile(
    r"year|jahr|date|period|time|wave|election|measure|indicator|question|variable|statistic|type|cause"
)


@dataclass(frozen=True)
class Cells:
    table: Table
    missing: list[str]
    """The first few cells that have no rate."""
    missing_count: int
    left_out: list[str]
    """Labels of rows that are not of their key: blanks, or races in a column of sexes."""
    pooled_over: list[str]
    suppressed_from: str | None
    """Where the pooled rate of the suppressed cells came from."""


class CellMaker:
    def __init__(
        self, sheet: Sheet, spec: Spec, keys: Mapping[str, KeyLabels], measured: set[int], values: Values
    ) -> None:
        self._sheet, self._spec, self._keys, self._values = sheet, spec, keys, values
        self._measured = measured
        taken = measured.union(*(key.columns for key in keys.values()))
        self._others = [column for column in range(len(sheet.columns)) if column not in taken]
        self._pooled_over: list[str] = []
        self._key_labels = [key.labels for key in keys.values()]
        self._codes = np.stack([key.codes for key in keys.values()], axis=1)
        self._left_out = [
            text or "(blank)"
            for key in keys.values()
            for text in sheet.columns[key.columns[-1]][
                (key.codes == LEFT_OUT) & ~np.isnan(values.rates[:, 0])
            ].present()[0]
        ]

    def make(self, blank: Table, withheld: Withheld | None) -> Cells:
        """`blank` has the table's name and classes."""
        rated = ~np.isnan(self._values.rates[:, 0])
        usable = (self._codes != LEFT_OUT).all(axis=1)
        is_cell = (self._codes >= 0).all(axis=1)
        if not (is_cell & rated).any():
            raise DataError.at(self._sheet.file, "no row has both a key and a rate")
        rows = np.flatnonzero(is_cell)
        table = self._table(blank, rows, list(range(len(self._keys))))
        margins = []
        totals = np.flatnonzero(usable & ~is_cell & rated)
        for pattern in np.unique(self._codes[totals] >= 0, axis=0):
            alike = totals[((self._codes[totals] >= 0) == pattern).all(axis=1)]
            margins.append(self._table(blank, alike, np.flatnonzero(pattern).tolist()))
        self._refuse_sum(table, totals)
        groups, first = _groups(self._codes[rows])
        absent = rows[first[np.bincount(groups, rated[rows]) == 0]]
        missing = [self._labels(row) for row in absent[:5]]
        table, source = replace(table, margins=tuple(margins)), None
        if withheld is not None and len(absent):
            lacking = rows[(np.bincount(groups, rated[rows]) == 0)[groups]]
            table, source = self._with_suppressed(table, rows, lacking, withheld)
        return Cells(table, missing, len(absent), self._left_out, self._pooled_over, source)

    def _with_suppressed(
        self, table: Table, rows: Ints, lacking: Ints, withheld: Withheld
    ) -> tuple[Table, str | None]:
        """The table with one pooled rate in its suppressed cells, and where that came from."""
        groups, first = _groups(self._codes[lacking])
        people, highest = withheld.people[lacking], withheld.highest[lacking]
        if self._pooled_over:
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
        suppressed = np.isin(rows[_groups(self._codes[rows])[1]], filled)
        return replace(whole, suppressed=suppressed), pooled.source

    def _refuse_sum(self, table: Table, totals: Ints) -> None:
        rates = table.rates[:, 0]
        for row in totals[(self._codes[totals] < 0).all(axis=1)]:
            total = self._values.rates[row, 0]
            if total > 1.02 * rates.max() and len(rates) > 1 and abs(total - rates.sum()) <= 0.005 * total:
                raise DataError.at(
                    self._sheet.where(row),
                    "this Total is the sum of the rates above it, not an overall rate. "
                    "If the column is each group's share of the people, it holds no rates; otherwise remove the row",
                )

    def _labels(self, row: int) -> str:
        columns = (column for key in self._keys.values() for column in key.columns)
        return " / ".join(self._sheet.columns[column].text(row) or "Total" for column in columns)

    def _table(self, blank: Table, rows: Ints, places: list[int]) -> Table:
        """The cells of these rows, over the keys at these places."""
        rows = rows[~np.isnan(self._values.rates[rows, 0])]
        groups, first = _groups(self._codes[rows][:, places])
        if len(first) < len(rows):
            rows = self._without_repeats(rows, groups, first)
            groups, first = _groups(self._codes[rows][:, places])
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

    def _without_repeats(self, rows: Ints, groups: Ints, first: Ints) -> Ints:
        """Of rows with the same key: their Total if there is one, else all of them if they may be added up."""
        sheet = self._sheet
        texts = [sheet.columns[c].codes[rows] for c in range(len(sheet.columns)) if c in self._measured]
        once = np.sort(_groups(np.stack([groups, *texts], axis=1))[1])
        if len(once) == len(first) and "county" in self._keys:
            return rows[once]
        splitters = [
            column
            for column in self._others
            if (sheet.columns[column].codes[rows] != sheet.columns[column].codes[rows[first[groups]]]).any()
            and self._holds_labels(column)
        ]
        kept = np.ones(len(rows), bool)
        for column in splitters:
            totals = kept & sheet.columns[column][rows].each(
                kind_of(key_name(sheet.header.title(column))).is_total
            )
            kept &= totals | (np.bincount(groups, totals)[groups] == 0)
        rows, groups = rows[kept], groups[kept]
        repeated = np.bincount(groups)[groups] > 1
        if not repeated.any():
            return rows
        codes = [sheet.columns[column].codes[rows] for column in splitters]
        finest, _ = _groups(np.stack([groups, *codes], axis=1))
        twins = np.bincount(finest)[finest] > 1
        alike, suspects = (finest, twins) if twins.any() else (groups, repeated)
        pair = rows[alike == alike[suspects.argmax()]][:2]
        varying = [
            c
            for c, each in zip(splitters, codes, strict=True)
            if len(_groups(np.stack([groups, each], 1))[1]) > len(set(groups.tolist()))
        ]
        if twins.any() or not self._may_pool(varying, rows[repeated], groups[repeated]):
            raise self._repeat(pair, splitters)
        self._pooled_over = list(dict.fromkeys([*self._pooled_over, *map(sheet.header.title, varying)]))
        return rows

    def _holds_labels(self, column: int) -> bool:
        """Numbers are labels where they recur, as years do, or where the header says so."""
        sheet = self._sheet
        title = sheet.header.title(column)
        if not sheet.is_numeric(column) or key_name(title) in KINDS or _NOT_A_GROUP.search(title.casefold()):
            return True
        texts = sheet.columns[column].present()[0]
        return 2 * len(texts) <= len(sheet.lines) and all(text.isdigit() for text in texts)

    def _may_pool(self, splitters: Sequence[int], rows: Ints, groups: Ints) -> bool:
        titles = [self._sheet.header.title(column) for column in splitters]
        counts = self._values.counts
        if counts is None or any(
            _NOT_A_GROUP.search(re.sub(r"year.{0,3}age", "", t.casefold()))
            for t in titles
            if key_name(t) not in KINDS
        ):
            return False
        if all(key_name(title) in KINDS for title in titles):
            return True
        # Different groups do not all have the same number of people; different measures of one group do.
        same_people = len(set(zip(groups.tolist(), counts[rows].tolist(), strict=True))) == len(
            set(groups.tolist())
        )
        return bool(self._spec.numerator) and not (same_people and len(rows) > 8)

    def _repeat(self, pair: Ints, splitters: Sequence[int]) -> DataError:
        sheet, (one, other) = self._sheet, pair
        problem = (
            f"lines {sheet.lines[one]} and {sheet.lines[other]} both give a rate for {self._labels(one)}"
        )
        differing = [c for c in splitters if sheet.columns[c].codes[one] != sheet.columns[c].codes[other]]
        if not differing:
            return DataError.at(
                f"{sheet.file}:{sheet.lines[other]}",
                f"{problem}",
                "remove one, or add the key they differ in",
            )
        name, key = sheet.header.name(differing[0]), key_name(sheet.header.title(differing[0]))
        titles = ", ".join(sheet.header.title(column) or str(column + 1) for column in differing[:6])
        if key in map(key_name, self._spec.keys or {}):
            what = f"the table is by {key} too, and no column of the person table is called that"
            return DataError.at(sheet.file, what, ("Name the column with ", Option("columns", {key: ...})))
        problem += (
            f", and differ in {titles}. Keep the rows of one value, or if the people have it make it a key ("
        )
        kept = replace(
            self._spec, where={**(self._spec.where or {}), str(name): sheet.columns[differing[0]].text(one)}
        )
        return refusal(sheet.file, (problem, Option("columns", {key: ...}), ")"), kept)


def _groups(codes: Ints) -> tuple[Ints, Ints]:
    """Each row's number among the distinct rows in sorted order, and the first row of each."""
    groups, first = np.zeros(len(codes), np.int64), np.zeros(min(len(codes), 1), np.intp)
    for column in codes.T:
        _, first, groups = np.unique(groups << 31 | column, return_index=True, return_inverse=True)
    return groups, first
