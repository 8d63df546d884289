"""The join itself: from the texts of a batch's key columns to cells. Each distinct text is looked up once."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from itertools import product, repeat

import numpy as np

from probjoin_cli.core.arrays import Bools, Ints
from probjoin_cli.core.tables import Table
from probjoin_cli.errors import DataError, Option
from probjoin_cli.io.column import Translation
from probjoin_cli.io.people import Batch
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.kinds.label import Cause, Index
from probjoin_cli.matching.misses import BLANK, INVALID, REASONS, UNLISTED
from probjoin_cli.matching.sources import KeySource, PlaceSource

_MOST_DENSE = 1 << 21
_KEYS_KEPT_PER_BATCH = 100

Rows = Ints | slice


class KeyJoin:
    """A person's slot is the reason why they have no label, or their label's slot numbered on from the reasons."""

    def __init__(
        self,
        key: str,
        labels: Sequence[str],
        sources: Sequence[KeySource],
        aliases: Mapping[str, str] | None = None,
        other: str | None = None,
        is_american: bool = False,
    ) -> None:
        self.sources, self._kind, self._aliases = sources, kind_of(key), aliases
        self._labels, self.index = labels, self._kind.index(labels)
        self._other = None if other is None else self.index.find(other) + len(REASONS)
        self._translations: dict[Hashable, Translation] = {}
        wider = self._kind.wider(labels)
        self._is_wider = np.pad(wider, (len(REASONS), 1)) if wider.any() else None
        # Another country's postcode has a district within it, and a ZIP code has none.
        self._find = (lambda label: -1) if key == "zip" and is_american else self.index.find

    def slots(self, batch: Batch, rows: Rows = slice(None)) -> Ints:
        slots = self.own_slots(batch, rows)[0]
        return slots if self._other is None else np.where(slots == UNLISTED, self._other, slots)

    def own_slots(self, batch: Batch, rows: Rows = slice(None)) -> tuple[Ints, Ints]:
        """Without the label for all others. Also the source that each slot is from."""
        slots = self._slots_from(self.sources[0], batch, rows)
        used = np.zeros(len(slots), np.int8)
        standing = self.standing(self.sources[0], batch, rows, slots) if len(self.sources) > 1 else slots
        for number, source in enumerate(self.sources[1:], 1):
            still = np.flatnonzero(standing <= (BLANK if source.only_if_blank else UNLISTED))
            if len(still):
                theirs = np.arange(len(batch))[rows][still]
                found = self._slots_from(source, batch, theirs)
                stands = self.standing(source, batch, theirs, found)
                better = (stands > standing[still]) & (
                    (found >= len(REASONS)) | (slots[still] < len(REASONS))
                )
                slots[still[better]], standing[still[better]], used[still[better]] = (
                    found[better],
                    stands[better],
                    number,
                )
        return slots, used

    def standing(self, source: KeySource, batch: Batch, rows: Rows, slots: Ints) -> Ints:
        """The slots, but for those who have only a wider place's: the reason why they lack their own."""
        if self._is_wider is None:
            return slots.copy()
        are_blank = self._translations.setdefault((source, BLANK), partial(self._are_blank, source))
        reasons = np.where(source.of(batch)[rows].translate(are_blank), BLANK, UNLISTED)
        return np.where(self._is_wider.take(slots, mode="clip"), reasons, slots)

    def _are_blank(self, source: KeySource, texts: list[str]) -> Bools:
        return np.array(list(map(self._kind.is_blank, source.labels(texts))), bool)

    def cause_of_misses(self, shown: Sequence[str]) -> Cause:
        """Why people with these texts found no cell, if there is a known reason."""
        source = self.sources[0]
        cause = self._kind.cause_of_misses(shown, self._labels) if isinstance(source, PlaceSource) else ()
        if (
            not cause
            and source.guards
            and any(self.index.find(self._kind.standardise(t)) >= 0 for t in shown)
        ):
            return (
                "a code is invalid where the person's country or state disagrees; ignore one with ",
                Option("columns", {"country": ""}),
            )
        return cause

    def text_codes(self, batch: Batch, rows: Ints) -> Ints:
        """Numbers that are equal where `shown` is."""
        codes = self.sources[0].of(batch).codes.take(rows)
        used = self.own_slots(batch, rows)[1] if len(self.sources) > 1 else np.zeros(0, int)
        for number in np.unique(used[used > 0]).tolist():
            theirs = self.sources[number].of(batch).codes.take(rows)
            codes = np.where(used == number, theirs + (number << 20), codes)
        return codes

    def shown(self, batch: Batch, rows: Ints) -> list[str]:
        used = self.own_slots(batch, rows)[1]
        sources = [self.sources[each] for each in used.tolist()]
        return [
            source.shown(source.of(batch).text(row)) or "(blank)"
            for source, row in zip(sources, rows.tolist(), strict=True)
        ]

    def _slots_from(self, source: KeySource, batch: Batch, rows: Rows) -> Ints:
        source = source.reading(batch)
        column = source.of(batch)
        # A vocabulary keeps its results by the translation's identity.
        translation = self._translations.setdefault(source, partial(self._translate, source))
        slots = column.vocabulary.translate(translation).take(column.codes[rows])
        for guard in source.guards:
            if (wrong := guard(batch, column)) is not None:
                slots[wrong[rows]] = INVALID
        return slots

    def _translate(self, source: KeySource, texts: list[str]) -> Ints:
        labels = source.labels(texts)
        sought = [self._aliases.get(label, label) for label in labels] if self._aliases else labels
        slots = np.fromiter(map(self.index.exact.get, sought, repeat(-1)), np.intp, len(texts)) + len(REASONS)
        for place in np.flatnonzero(slots < len(REASONS)).tolist():
            label, slot = labels[place], self._find(sought[place])
            if slot >= 0:
                slots[place] = slot + len(REASONS)
            elif self._kind.is_blank(label):
                slots[place] = BLANK
            else:
                slots[place] = UNLISTED if self._kind.is_possible(label) else INVALID
        return slots


class TableJoin:
    def __init__(self, table: Table, sources: Mapping[str, Sequence[KeySource]]) -> None:
        self.keys = {
            key: KeyJoin(
                key, labels, sources[key], table.aliases.get(key), table.other.get(key), key in table.american
            )
            for key, labels in zip(table.keys, table.labels, strict=True)
        }
        indexes = [key.index for key in self.keys.values()]
        self._shape = [len(REASONS) + index.slots for index in indexes]
        if math.prod(self._shape) >= 1 << 62:
            raise DataError(f"the table {table.name} has too many keys with too many labels each")
        self._places, self._cells = _cells_by_slots(table.cells, indexes, self._shape)
        self._dense: Ints | None = None
        if math.prod(self._shape) <= _MOST_DENSE or len(self.keys) == 1:
            self._dense = np.full(math.prod(self._shape), -1, np.intp)
            self._dense[self._places] = self._cells

        wider, rest = np.zeros((2, len(table.rates) + 1), bool)
        for key, labels, codes in zip(table.keys, table.labels, table.cells.T, strict=True):
            wider[:-1] |= kind_of(key).wider(labels)[codes]
            rest[:-1] |= codes == (labels.index(table.other[key]) if key in table.other else -1)
        self.is_rest = rest if rest.any() else None
        """By cell, and last for no cell: whether it is that of all other labels."""
        self.is_fallback = wider | rest if wider.any() or rest.any() else None
        """Likewise, and also for the cells of wider places."""

    def find(self, batch: Batch, out: Ints) -> None:
        if batch.memo.setdefault(self, out) is not out:
            out[:] = batch.memo[self]
            return
        first, *others = self.keys.values()
        places = first.slots(batch)
        for key, size in zip(others, self._shape[1:], strict=True):
            places = places * size + key.slots(batch)
        if self._dense is not None:
            self._dense.take(places, out=out, mode="clip")
        else:
            nearest = np.searchsorted(self._places, places).clip(max=len(self._places) - 1)
            out[:] = np.where(self._places[nearest] == places, self._cells[nearest], -1)

    def column_names(self) -> tuple[str, ...]:
        """Each way in which a person's labels can come from the list's columns."""
        names = ([source.name for source in key.sources] for key in self.keys.values())
        return tuple(map(" + ".join, product(*names)))

    def columns_used(self, batch: Batch) -> Ints:
        """Each person's place in `column_names`."""
        numbers = np.zeros(len(batch), np.intp)
        for key in self.keys.values():
            if len(key.sources) > 1:
                numbers = numbers * len(key.sources) + key.own_slots(batch)[1]
        return numbers

    def missed(self, cells: Ints) -> Bools:
        return cells < 0 if self.is_fallback is None else (cells < 0) | self.is_fallback.take(cells)

    def reasons(self, batch: Batch, rows: Ints) -> Ints:
        """How many of these rows have a blank key, else an invalid one, else one that the table lacks."""
        slots = [
            key.standing(key.sources[0], batch, rows, key.own_slots(batch, rows)[0])
            for key in self.keys.values()
        ]
        return np.bincount(np.minimum.reduce(slots, initial=UNLISTED), minlength=len(REASONS))

    def commonest(self, batch: Batch, rows: Ints) -> Counter[tuple[str, ...]]:
        combined = np.zeros(len(rows), np.int64)
        for key in self.keys.values():
            combined = combined * 0x1000193 + key.text_codes(batch, rows)
        _, first, counts = np.unique(combined, return_index=True, return_counts=True)
        kept = np.argsort(-counts, kind="stable")[:_KEYS_KEPT_PER_BATCH]
        texts = [key.shown(batch, rows[first[kept]]) for key in self.keys.values()]
        found: Counter[tuple[str, ...]] = Counter()
        for labels, count in zip(zip(*texts, strict=True), counts[kept].tolist(), strict=True):
            found[labels] += count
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
