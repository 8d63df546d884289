"""The kernel density of one column, alone or given others, and the joint density of two."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from probjoin_cli.core.arrays import Floats
from probjoin_cli.errors import DataError, UsageError
from probjoin_cli.kde import columns
from probjoin_cli.kde.bandwidths import UNBOUNDED, Selection
from probjoin_cli.kde.lattice import around

_TAIL = 6.0
"""Bandwidths beyond the data at which a grid ends."""
_BLOCK = 1 << 20


class KernelDensity:
    """Gaussian kernels with one bandwidth per column, the target's first; by default, leave-one-out ones.

    Kernels are reflected at `bounds`, so that all the mass is inside and the density does not sag there.
    """

    def __init__(
        self,
        target: ArrayLike,
        predictors: ArrayLike | None = None,
        bandwidths: Sequence[float] | None = None,
        bounds: tuple[float, float] = UNBOUNDED,
    ) -> None:
        self._y, self._x = columns.checked(target, predictors)
        columns.check_bounds(self._y, bounds)
        self.bounds = bounds
        if bandwidths is None:
            self.bandwidths = Selection(self._y, self._x, bounds).best()
        else:
            self.bandwidths = _checked(bandwidths, np.column_stack([self._y, self._x]))

    def given(self, *values: float) -> "Slice":
        """The target's distribution where the predictors have these values."""
        place = columns.checked_queries([values], self._x.shape[1])[0]
        if np.isnan(place).any():
            raise UsageError("a condition must be a number")
        # From very far away every row would round to the same distance.
        reach = 1e6 * self.bandwidths[1:]
        place = np.clip(place, self._x.min(axis=0) - reach, self._x.max(axis=0) + reach)
        distances = np.square((self._x - place) / self.bandwidths[1:]).sum(axis=1)
        weights = np.exp((distances.min() - distances) / 2)
        near = weights > 1e-30
        return Slice(
            self._y[near], weights[near], self.bandwidths[0], self.bounds, math.sqrt(distances.min())
        )


class Slice:
    """One distribution. `remoteness` is how many bandwidths its condition is from the nearest row."""

    def __init__(
        self,
        values: Floats,
        weights: Floats,
        bandwidth: float,
        bounds: tuple[float, float],
        remoteness: float,
    ) -> None:
        self.effective_rows = float(weights.sum() ** 2 / (weights @ weights))
        self.remoteness, self.bandwidth, self.bounds = remoteness, bandwidth, bounds
        values, ties = np.unique(values, return_inverse=True)
        weights = np.bincount(ties, weights) / weights.sum()
        self.support = values[weights >= 1e-9 * weights.max()]
        """The values that carry any weight to speak of."""
        images = [values, *(2 * bound - values for bound in bounds if math.isfinite(bound))]
        self._centres, self._weights = np.concatenate(images), np.tile(weights, len(images))
        self._below, above = self._sum(_normal_cdf, np.array(bounds))
        self._mass = above - self._below

    def density(self, values: ArrayLike) -> Floats:
        places = np.atleast_1d(np.asarray(values, dtype=float))
        heights = self._sum(_normal_density, places) / (self.bandwidth * self._mass)
        return np.where((places < self.bounds[0]) | (places > self.bounds[1]), 0.0, heights)

    def cdf(self, values: ArrayLike) -> Floats:
        places = np.clip(np.atleast_1d(np.asarray(values, dtype=float)), *self.bounds)
        shares = np.clip((self._sum(_normal_cdf, places) - self._below) / self._mass, 0, 1)
        return np.where(places == self.bounds[0], 0.0, shares)

    def quantile(self, probabilities: ArrayLike) -> Floats:
        wanted = np.atleast_1d(np.asarray(probabilities, dtype=float))
        ends = np.clip(self.support[[0, -1]] + np.array([-9, 9]) * self.bandwidth, *self.bounds)
        low, high = np.full(len(wanted), ends[0]), np.full(len(wanted), ends[1])
        for _ in range(30 + math.ceil(math.log2(1 + (ends[1] - ends[0]) / self.bandwidth))):
            middle = (low + high) / 2
            short = self.cdf(middle) < wanted
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return (low + high) / 2

    @property
    def mean(self) -> float:
        ends = (np.array(self.bounds)[:, None] - self._centres) / self.bandwidth
        moments = self._centres * np.diff(_normal_cdf(ends), axis=0) - self.bandwidth * np.diff(
            _normal_density(ends), axis=0
        )
        return float(moments[0] @ self._weights / self._mass)

    def _sum(self, kernel: Callable[[Floats], Floats], places: Floats) -> Floats:
        blocks = np.array_split(places, len(places) * len(self._centres) // _BLOCK + 1)
        return np.concatenate(
            [kernel((block[:, None] - self._centres) / self.bandwidth) @ self._weights for block in blocks]
        )


@dataclass(frozen=True)
class JointDensity:
    first: Floats
    second: Floats
    bandwidths: Floats

    def density(self, first: Floats, second: Floats) -> Floats:
        """The density at every pair of these values, as (first, second)."""
        total = np.zeros((len(first), len(second)))
        for start in range(0, len(self.first), 1_024):
            rows = slice(start, start + 1_024)
            across = _normal_density((first[:, None] - self.first[rows]) / self.bandwidths[0])
            total += across @ _normal_density((second - self.second[rows, None]) / self.bandwidths[1])
        return total / (len(self.first) * self.bandwidths.prod())


def joint_density(
    first: ArrayLike, second: ArrayLike, bandwidths: Sequence[float] | None = None
) -> JointDensity:
    """The kernel density of a pair of columns, by default with leave-one-out bandwidths."""
    y, x = columns.checked(first, second)
    other = columns.checked(second, None)[0]
    if bandwidths is None:
        return JointDensity(y, other, Selection(y, x, targets=2).best())
    return JointDensity(y, other, _checked(bandwidths, np.column_stack([y, x])))


def covering_grid(
    support: Floats, bandwidth: float, bounds: tuple[float, float] = UNBOUNDED, points: int = 200
) -> Floats:
    """Round values, at least about `points` of them, fine and wide enough to integrate a density over.

    Stretches with no data nearby are skipped, so an outlier does not make the grid coarse.
    """
    if np.abs(support).max() > 1e12 * bandwidth:
        raise DataError("a value is over 1e12 bandwidths from zero", "mend it, or subtract a constant")
    low, high = np.clip([support.min() - _TAIL * bandwidth, support.max() + _TAIL * bandwidth], *bounds)
    covered = min(
        np.minimum(np.diff(np.sort(support)), 2 * _TAIL * bandwidth).sum() + 2 * _TAIL * bandwidth, high - low
    )
    rough = min(covered / points, bandwidth)
    step = max(
        size for size in np.array([0.5, 1, 2, 5]) * 10.0 ** math.floor(math.log10(rough)) if size <= rough
    )
    # Within a gap the density must have died away, or a trapezoid across the gap would hold mass.
    grid = around(np.unique(np.floor(support / step)), math.ceil(2 * _TAIL * bandwidth / step)) * step
    ends = [end for end in (low, high) if end in bounds]
    margin = step * 1e-6
    return np.union1d(grid[(grid > low + margin) & (grid < high - margin)], ends)


def _checked(bandwidths: Sequence[float], table: Floats) -> Floats:
    widths = np.asarray(bandwidths, dtype=float)
    if widths.shape != table.shape[1:] or not np.all((widths > 0) & (widths <= columns.LARGEST)):
        raise UsageError(f"give one positive bandwidth per column, {table.shape[1]} in all")
    span = np.ptp(table, axis=0)
    if np.any(widths < 1e-9 * span) or widths[0] > 1e3 * span[0]:
        raise DataError("a bandwidth is out of all proportion to its column's values")
    return widths


def _normal_density(z: Floats) -> Floats:
    squares = np.square(np.clip(z, -30, 30))
    return np.where(squares < 900, np.exp(squares / -2) / math.sqrt(math.tau), 0.0)


def _normal_cdf(z: Floats) -> Floats:
    from scipy.special import ndtr

    return ndtr(z)
