"""Many continuous posteriors at once, a row each, and the intervals that can be read from them."""

from typing import Protocol

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats, Ints
from probjoin_cli.pmf.roots import rising_roots

SCAN = 65
NEGLIGIBLE = -30.0
"""The log of a density, in units of the standard deviation, at which no interval would end."""


class Densities(Protocol):
    """Each method pairs its i-th rate or share with the posterior numbered `rows[i]`."""

    mean: Floats
    sd: Floats
    single_peaked: Bools

    def cdf(self, rates: Floats, rows: Ints) -> Floats: ...

    def quantile(self, shares: Floats, rows: Ints) -> Floats: ...

    def log_density(self, rates: Floats, rows: Ints) -> Floats: ...

    def log_slope(self, rates: Floats, rows: Ints) -> Floats:
        """The derivative of the log density."""

    def turning_points(self, row: int) -> Floats:
        """Rising rates that span the posterior, such that the density is monotone between neighbours."""


def probability_between(densities: Densities, low: float, high: float) -> Floats:
    rows = np.arange(len(densities.mean))
    below, up_to = (densities.cdf(np.full(len(rows), float(end)), rows) for end in (low, high))
    return np.clip(up_to - below, 0, 1)


def interval(densities: Densities, level: float, hdi: bool) -> tuple[Floats, Floats]:
    """Each row's equal-tailed interval or, with `hdi`, its shortest."""
    rows = np.arange(len(densities.mean))
    below = np.full(len(rows), (1 - level) / 2)
    if hdi:
        single, several = rows[densities.single_peaked], rows[~densities.single_peaked]
        below[single] = _shortest_of_one_peak(densities, level, single)
        below[several] = _shortest_of_several_peaks(densities, level, several)
    return _ends(densities, level, below, rows)


def _ends(densities: Densities, level: float, below: Floats, rows: Ints) -> tuple[Floats, Floats]:
    """The intervals that leave the share `below` on their left."""
    up_to = np.where(below >= 1 - level, 1, below + level)
    return densities.quantile(below, rows), densities.quantile(up_to, rows)


def _level_ends(densities: Densities, level: float, rows: Ints, least: Floats, most: Floats) -> Floats:
    """The share below, from `least` to `most`, at which the density is equal at both ends of the interval."""

    def tilt(below: Floats, which: Ints) -> tuple[Floats, Floats]:
        ends = _ends(densities, level, below, rows[which])
        heights = [densities.log_density(end, rows[which]) for end in ends]
        slopes = [densities.log_slope(end, rows[which]) for end in ends]
        return heights[0] - heights[1], slopes[0] / np.exp(heights[0]) - slopes[1] / np.exp(heights[1])

    return rising_roots(tilt, least, most, (least + most) / 2, 1e-5)


def _shortest_of_one_peak(densities: Densities, level: float, rows: Ints) -> Floats:
    below = np.full(len(rows), np.nan)
    for side in (0, 1):
        # A density that is highest at one edge has its shortest interval against that edge.
        edge = densities.log_density(densities.quantile(np.full(len(rows), float(side)), rows), rows)
        tall = np.flatnonzero(edge + np.log(densities.sd[rows]) > NEGLIGIBLE)
        inner = densities.quantile(np.full(len(tall), 1 - level if side else level), rows[tall])
        below[tall[edge[tall] >= densities.log_density(inner, rows[tall]) + 1e-12]] = side * (1 - level)
    free = np.isnan(below)
    least = np.zeros(free.sum())
    below[free] = _level_ends(densities, level, rows[free], least, least + (1 - level))
    return below


def _shortest_of_several_peaks(densities: Densities, level: float, rows: Ints) -> Floats:
    def shortest(candidates: Floats) -> Floats:
        candidates = np.clip(candidates, 0, 1 - level)
        low, high = _ends(densities, level, candidates.ravel(), rows.repeat(candidates.shape[1]))
        widths = (high - low).reshape(candidates.shape)
        first = np.argmax(widths <= widths.min(axis=1, keepdims=True) * (1 + 1e-12), axis=1)
        return candidates[np.arange(len(rows)), first]

    step = (1 - level) / (SCAN - 1)
    rough = shortest(np.tile(np.linspace(0, 1 - level, SCAN), (len(rows), 1)))
    fine = _level_ends(
        densities, level, rows, np.maximum(rough - step, 0), np.minimum(rough + step, 1 - level)
    )
    # Where the prior has a gap the width jumps, and the root may lie a hair to the wrong side.
    return shortest(np.column_stack([rough, fine, fine - 1e-9, fine + 1e-9]))
