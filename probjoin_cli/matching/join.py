"""The join itself: from the texts of a batch's key columns to cells."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from probjoin_cli.core.arrays import Bools, Ints
from probjoin_cli.core.tables import Table
from probjoin_cli.errors import DataError
from probjoin_cli.io.people import Batch
from probjoin_cli.matching.columns import BirthColumn, KeyColumn, Matching, require_columns
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.kinds.label import Index

REASONS = ("blank", "invalid", "unlisted")
_BLANK, _INVALID, _UNLISTED = range(3)
_MOST_DENSE = 1 << 21
_KEYS_KEPT_PER_BATCH, _KEYS_KEPT = 100, 5000


@dataclass(frozen=True)
class Misses:
    """Who was not matched. It adds up across batches."""

    people: int
    by_reason: Ints
    """(tables, reasons)"""
    estimated: Ints
    """(tables,): those among them whose outcome is not known, so that the miss changed their score."""
    keys: tuple[Counter[str], ...]
    """The commonest unmatched keys of each table. Where there are thousands, counts may fall short."""

    def __add__(self, other: "Misses") -> "Misses":
        keys = [mine.copy() for mine in self.keys]
        for mine, theirs in zip(keys, other.keys, strict=True):
            mine.update(theirs)
        keys = [Counter(dict(k.most_common(_KEYS_KEPT))) if len(k) > 2 * _KEYS_KEPT else k for k in keys]
        people, by_reason = self.people + other.people, self.by_reason + other.by_reason
        return Misses(people, by_reason, self.estimated + other.estimated, tuple(keys))


class Join:
    def __init__(self, tables: Sequence[Table], header: Sequence[str], matching: Matching) -> None:
        self.bound: dict[str, KeyColumn] = {}
        for table in tables:
            self.bound = require_columns(table, header, matching) | self.bound
        self.columns = sorted({column.place for column in self.bound.values()})
        self._tables = [_TableJoin(table, self.bound) for table in tables]
        births = self.bound.get("age")
        self.as_of = births.as_of if isinstance(births, BirthColumn) else None
        """The day on which ages are taken, if they come from births."""

    def cells(self, batch: Batch) -> Ints:
        """(tables, rows): each person's cell, or -1."""
        for column in self.bound.values():
            column.check(batch)
        cells = np.empty((len(self._tables), len(batch)), np.intp)
        for table, out in zip(self._tables, cells, strict=True):
            table.find(batch, out)
        return cells

    def misses(self, batch: Batch, cells: Ints, known: Bools | None) -> Misses:
        misses = self.no_misses(len(batch))
        for index, table in enumerate(self._tables):
            if len(rows := np.flatnonzero(cells[index] < 0)):
                misses.by_reason[index] = table.reasons(batch, rows)
                misses.estimated[index] = len(rows) - (0 if known is None else np.count_nonzero(known[rows]))
                misses.keys[index].update(table.commonest(batch, rows))
        return misses

    def no_misses(self, people: int = 0) -> Misses:
        tables = len(self._tables)
        counters: list[Counter[str]] = [Counter() for _ in range(tables)]
        return Misses(people, np.zeros((tables, len(REASONS)), int), np.zeros(tables, int), (*counters,))


class _KeyJoin:
    def __init__(self, table: Table, key: str, column: KeyColumn) -> None:
        self.column, self._kind = column, kind_of(key)
        self.index = self._kind.index(table.labels[table.keys.index(key)])
        self._aliases = table.aliases.get(key, {})

    def of(self, batch: Batch, rows: Ints | slice = slice(None)) -> Ints:
        """The reason why each person has no slot, or their slot numbered on from the reasons."""
        column = self.column.of(batch)
        return column.vocabulary.translate(self._slots).take(column.codes[rows])

    def _slots(self, texts: list[str]) -> Ints:
        labels = self.column.labels(texts)
        sought = [self._aliases.get(label, label) for label in labels] if self._aliases else labels
        slots = np.fromiter(map(self.index.exact.get, sought, repeat(-1)), np.intp, len(texts)) + len(REASONS)
        for place in np.flatnonzero(slots < len(REASONS)).tolist():
            label, slot = labels[place], self.index.find(sought[place])
            if slot >= 0:
                slots[place] = slot + len(REASONS)
            elif not label:
                slots[place] = _BLANK
            else:
                slots[place] = _UNLISTED if self._kind.is_possible(label) else _INVALID
        return slots


class _TableJoin:
    def __init__(self, table: Table, columns: Mapping[str, KeyColumn]) -> None:
        self._keys = [_KeyJoin(table, key, columns[key]) for key in table.keys]
        self._shape = [len(REASONS) + key.index.slots for key in self._keys]
        if math.prod(self._shape) >= 1 << 62:
            raise DataError(f"the table {table.name} has too many keys with too many labels each")
        self._places, self._cells = _cells_by_slots(
            table.cells, [key.index for key in self._keys], self._shape
        )
        self._dense: Ints | None = None
        if math.prod(self._shape) <= _MOST_DENSE or len(self._keys) == 1:
            self._dense = np.full(math.prod(self._shape), -1, np.intp)
            self._dense[self._places] = self._cells

    def find(self, batch: Batch, out: Ints) -> None:
        places = self._keys[0].of(batch)
        for key, size in zip(self._keys[1:], self._shape[1:], strict=True):
            places = places * size + key.of(batch)
        if self._dense is not None:
            self._dense.take(places, out=out, mode="clip")
        else:
            nearest = np.searchsorted(self._places, places).clip(max=len(self._places) - 1)
            out[:] = np.where(self._places[nearest] == places, self._cells[nearest], -1)

    def reasons(self, batch: Batch, rows: Ints) -> Ints:
        """How many of these rows have a blank key, else an invalid one, else one that the table lacks."""
        reasons = np.minimum.reduce([key.of(batch, rows) for key in self._keys], initial=_UNLISTED)
        return np.bincount(reasons, minlength=len(REASONS))

    def commonest(self, batch: Batch, rows: Ints) -> Counter[str]:
        columns = [key.column.of(batch) for key in self._keys]
        combined = np.zeros(len(rows), np.int64)
        for column in columns:
            combined = combined * 0x1000193 + column.codes.take(rows)
        _, first, counts = np.unique(combined, return_index=True, return_counts=True)
        kept = np.argsort(-counts, kind="stable")[:_KEYS_KEPT_PER_BATCH]
        texts = [
            [key.column.shown(column.texts[code]) or "(blank)" for code in codes.tolist()]
            for key, column in zip(self._keys, columns, strict=True)
            for codes in [column.codes[rows[first[kept]]]]
        ]
        found: Counter[str] = Counter()
        for labels, count in zip(zip(*texts, strict=True), counts[kept].tolist(), strict=True):
            found[" / ".join(labels)] += count
        return found


def _cells_by_slots(cells: Ints, indexes: Sequence[Index], shape: Sequence[int]) -> tuple[Ints, Ints]:
    """Each combination of slots that has a cell, sorted, and that cell: the narrowest, if no other is as narrow."""
    owners = np.arange(len(cells))
    places = np.zeros(len(cells), np.intp)
    for labels, index, size in zip(cells.T, indexes, shape, strict=True):
        if index.covered is None:
            places = places * size + len(REASONS) + labels[owners]
            continue
        lengths = np.array([len(slots) for slots in index.covered])
        repeats = lengths[labels[owners]]
        firsts = (np.cumsum(lengths) - lengths)[labels[owners]] - (np.cumsum(repeats) - repeats)
        slots = np.concatenate(index.covered)[np.repeat(firsts, repeats) + np.arange(repeats.sum())]
        owners, places = np.repeat(owners, repeats), np.repeat(places, repeats) * size + len(REASONS) + slots
    widths = np.bincount(owners)[owners]
    order = np.lexsort((widths, places))
    owners, places, widths = owners[order], places[order], widths[order]
    same = places[1:] == places[:-1]
    kept = np.append(True, ~same) & ~np.append(same & (widths[1:] == widths[:-1]), False)
    return places[kept], owners[kept]
