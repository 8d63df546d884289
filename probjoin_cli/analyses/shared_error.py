"""Adding up a table's sampling error over groups of people, in flat memory."""

from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.scoring.uncertainty import Exposure, Uncertainty

_MOST_SUMS = 1 << 19
_UNIT_BITS = 24
_FEWEST_BITS = 5


class SharedError:
    """One table's error by group. People of one cell and group share theirs, so it is summed before squaring.

    Past a fixed number of such sums, cells are folded together with random signs (a count sketch): the
    sum of squares stays right on average, and memory stays flat.
    """

    def __init__(self, shown: int, classes: int) -> None:
        self._by_group = np.zeros((1, 2 * shown * classes))
        self._shape = (shown, classes)
        self._parts: list[tuple[Ints, Floats]] = []
        self._waiting = 0
        self._bits = _UNIT_BITS

    def add(self, groups: Ints, by_group: Floats, pairs: Ints, own: Floats) -> None:
        self._by_group = added(self._by_group, groups, by_group)
        self._parts.append((pairs, own))
        self._waiting += own.size
        if self._waiting > max(_MOST_SUMS, self._parts[0][1].size):
            self._merge()

    def variance(self, groups: int, source: int, uncertainty: Uncertainty) -> Floats:
        pairs, own = self._merge()
        squares = sum_by(pairs >> _UNIT_BITS, (own**2).reshape(-1, *self._shape).sum(axis=2), groups)
        slopes, through_base = (
            with_rows(self._by_group, groups).reshape(groups, 2, *self._shape).swapaxes(0, 1)
        )
        return np.maximum(squares + uncertainty.base_correction(source, slopes, through_base), 0)

    def _merge(self) -> tuple[Ints, Floats]:
        pairs, own = (np.concatenate(each) for each in zip(*self._parts, strict=True))
        self._parts = []
        while True:
            folded_away = (1 << _UNIT_BITS) - (1 << self._bits)
            pairs, pair = np.unique(pairs & ~folded_away, return_inverse=True)
            own = sum_by(pair, own)
            if own.size <= _MOST_SUMS or self._bits <= _FEWEST_BITS:
                break
            used = int(_unit_of(pairs).max()).bit_length()
            self._bits = max(min(self._bits, used) - 1, _FEWEST_BITS)
        self._parts, self._waiting = [(pairs, own)], 0
        return pairs, own


def summed_exposure(
    exposure: Exposure, groups: Ints, group: Ints, estimated: Any
) -> tuple[int, Floats, Ints, Floats]:
    """One batch's exposure, summed by group and by pair of group and unit."""
    by_group = np.hstack(
        [sum_by(group, each * estimated) for each in (exposure.slopes, exposure.through_base)]
    )
    pairs, pair = np.unique(groups[group] << _UNIT_BITS | exposure.units, return_inverse=True)
    own = sum_by(pair, exposure.own * estimated) * _random_signs(_unit_of(pairs))[:, None]
    return exposure.source, by_group, pairs, own


def _unit_of(pairs: Ints) -> Ints:
    """A pair is one number: its group in the high bits, and its unit in the low."""
    return pairs % (1 << _UNIT_BITS)


def _random_signs(units: Ints) -> Ints:
    """1 or -1 for each unit, the same in every batch: the top bit of a hash."""
    hashes = units.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    hashes ^= hashes >> np.uint64(29)
    hashes *= np.uint64(0xD6E8FEB86659FD93)
    return np.where(hashes >> np.uint64(63), 1, -1)


def sum_by(group: Ints, values: Floats, groups: int = 0) -> Floats:
    """(groups, everything else) from (rows, ...)."""
    columns = (values[(slice(None), *place)] for place in np.ndindex(values.shape[1:]))
    return np.stack([np.bincount(group, column, groups) for column in columns], axis=1)


def with_rows(sums: Floats, groups: int) -> Floats:
    """Exactly so many, where the last groups may have had nobody to add."""
    return sums[:groups] if len(sums) >= groups else np.pad(sums, ((0, groups - len(sums)), (0, 0)))


def added(sums: Floats, groups: Ints, more: Floats) -> Floats:
    if groups.max() >= len(sums):
        sums = np.pad(sums, ((0, groups.max() * 5 // 4 + 1 - len(sums)), (0, 0)))
    np.add.at(sums, groups, more)
    return sums
