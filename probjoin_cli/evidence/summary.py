"""What fitting knows about a list: a summary of bounded size that adds up across batches in any order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints

SHORT_LIST = 30
"""A list of this many people counts for as much as what is assumed before reading it."""

_ALL = np.uint64(2**64 - 1)
_KNOWN_PROFILES = 1 << 17


@dataclass(frozen=True, eq=False)
class Profiles:
    """Distinct combinations of cells, and how many people have each.

    Past `capacity`, those with the smallest hashes are kept. That is a random sample which does not depend
    on the order of the rows, and in which every count is still exact.
    """

    cells: Ints
    """(columns, profiles)"""
    counts: Ints
    hashes: Ints
    people: int
    """Everyone seen, in the sample or not."""
    capacity: int

    @classmethod
    def of(cls, cells: Ints, capacity: int, limit: np.uint64 = _ALL) -> "Profiles":
        """`limit` is that of a summary which this one will be added to; it only saves work."""
        hashes = _hash(cells)
        kept = np.flatnonzero(hashes <= limit)
        return cls._distinct(
            cells.take(kept, axis=1), np.ones_like(kept), hashes[kept], len(hashes), capacity
        )

    @classmethod
    def joined(cls, parts: Sequence["Profiles"]) -> "Profiles":
        return cls._distinct(
            np.concatenate([part.cells for part in parts], axis=1),
            np.concatenate([part.counts for part in parts]),
            np.concatenate([part.hashes for part in parts]),
            sum(part.people for part in parts),
            parts[0].capacity,
        )

    @classmethod
    def _distinct(cls, cells: Ints, counts: Ints, hashes: Ints, people: int, capacity: int) -> "Profiles":
        order = np.argsort(hashes)
        hashes = hashes[order]
        starts = np.flatnonzero(np.concatenate([[True], hashes[1:] != hashes[:-1]])[: len(hashes)])
        counts = np.add.reduceat(counts[order], starts)[:capacity]
        starts = starts[:capacity]
        cells = cells.take(order[starts], axis=1).astype(np.int32, copy=False)
        return cls(cells, counts, hashes[starts], people, capacity)

    def __len__(self) -> int:
        return len(self.counts)

    def at_most(self, capacity: int) -> "Profiles":
        """What a summary of that capacity would have kept."""
        kept = slice(capacity)
        return Profiles(self.cells[:, kept], self.counts[kept], self.hashes[kept], self.people, capacity)

    def by_cell(self, table: int, cells: int) -> Floats:
        """About how many people are in each of a table's cells."""
        return np.bincount(self.cells[table] + 1, self.weights, cells + 1)[1:]

    @property
    def limit(self) -> np.uint64:
        return np.uint64(self.hashes[-1]) if len(self) == self.capacity else _ALL

    @property
    def complete(self) -> bool:
        return int(self.counts.sum()) == self.people

    @cached_property
    def weights(self) -> Floats:
        """How many people each profile stands for."""
        # A very common profile that happens to be in the sample must not stand for many more like it.
        capped = np.minimum(self.counts, np.ceil(self.counts.sum() / 1000))
        return self.counts + capped * (self.people - self.counts.sum()) / max(capped.sum(), 1)


@dataclass(frozen=True, eq=False)
class Summary:
    everyone: Profiles
    known: Profiles
    """People whose outcome is known. Their class is a last column after the cells."""
    people_by_cell: tuple[Ints, ...] = ()
    """Exact counts for each table, where they were asked for."""

    @classmethod
    def of(
        cls,
        cells: Ints,
        outcomes: Ints | None,
        capacity: int,
        table_sizes: Sequence[int] = (),
        earlier: "Summary | None" = None,
    ) -> "Summary":
        """`cells` is (tables, rows); `outcomes` holds each person's class, or -1."""
        answered = np.empty(0, np.intp) if outcomes is None else np.flatnonzero(outcomes >= 0)
        answers = np.vstack([cells[:, answered], answered if outcomes is None else outcomes[answered]])
        return cls(
            Profiles.of(cells, capacity, earlier.everyone.limit if earlier else _ALL),
            Profiles.of(answers, _KNOWN_PROFILES, earlier.known.limit if earlier else _ALL),
            tuple(np.bincount(cells[t] + 1, minlength=size + 1)[1:] for t, size in enumerate(table_sizes)),
        )

    @classmethod
    def joined(cls, parts: Sequence["Summary"]) -> "Summary":
        by_table = zip(*(part.people_by_cell for part in parts), strict=True)
        return cls(
            Profiles.joined([part.everyone for part in parts]),
            Profiles.joined([part.known for part in parts]),
            tuple(np.sum(counts, axis=0) for counts in by_table),
        )


class SummaryBuilder:
    """Adds up summaries, merging seldom enough that the time per person does not grow."""

    def __init__(self, tables: int, capacity: int, table_sizes: Sequence[int] = ()) -> None:
        self._shape = capacity, table_sizes
        self.merged = Summary.of(np.empty((tables, 0), int), None, capacity, table_sizes)
        self._waiting: list[Summary] = []
        self._size = 0

    def summary_of(self, cells: Ints, outcomes: Ints | None) -> Summary:
        """One batch's summary, to be added later. Safe on any thread."""
        return Summary.of(cells, outcomes, *self._shape, self.merged)

    def add(self, part: Summary) -> None:
        self._waiting.append(part)
        self._size += len(part.everyone) + len(part.known) + sum(map(len, part.people_by_cell)) // 4 + 16
        if self._size > max(len(self.merged.everyone), 1 << 14):
            self.total()

    def total(self, parts: Iterable[Summary] = ()) -> Summary:
        for part in parts:
            self.add(part)
        self.merged = Summary.joined([self.merged, *self._waiting])
        self._waiting, self._size = [], 0
        return self.merged


def _hash(cells: Ints) -> Ints:
    hashes = np.full(cells.shape[1], 0x243F6A8885A308D3, np.uint64)
    for column in cells.astype(np.int64, copy=False).view(np.uint64):
        hashes += column
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    hashes ^= hashes >> np.uint64(32)
    hashes *= np.uint64(0xD6E8FEB86659FD93)
    return hashes
