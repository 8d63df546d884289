"""Who was not matched, and why."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from probjoin_cli.core.arrays import Ints

REASONS = ("blank", "invalid", "unlisted")
BLANK, INVALID, UNLISTED = range(3)
_KEYS_KEPT = 5000


@dataclass(frozen=True)
class Misses:
    """It adds up across batches."""

    people: int
    """Those in the population."""
    outside: int
    by_reason: Ints
    """(tables, reasons)"""
    fallback: Ints
    """(tables,): those among them who got the rate of a wider place, or of all other labels."""
    estimated: Ints
    """(tables,): those among them whose outcome is not known, so that the miss changed their score."""
    keys: tuple[Counter[tuple[str, ...]], ...]
    """The commonest unmatched keys of each table. Where there are thousands, counts may fall short."""

    @classmethod
    def none(cls, tables: int, people: int = 0, outside: int = 0) -> "Misses":
        by_reason, fallback, estimated = (
            np.zeros(shape, int) for shape in ((tables, len(REASONS)), tables, tables)
        )
        return cls(people, outside, by_reason, fallback, estimated, tuple(Counter() for _ in range(tables)))

    def __add__(self, other: "Misses") -> "Misses":
        keys = [mine.copy() for mine in self.keys]
        for mine, theirs in zip(keys, other.keys, strict=True):
            mine.update(theirs)
        return Misses(
            self.people + other.people,
            self.outside + other.outside,
            self.by_reason + other.by_reason,
            self.fallback + other.fallback,
            self.estimated + other.estimated,
            tuple(Counter(dict(k.most_common(_KEYS_KEPT))) if len(k) > 2 * _KEYS_KEPT else k for k in keys),
        )
