"""Rising transformations that pull in a column's long tails."""

import math
from dataclasses import dataclass

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.kde import columns

_STRAIGHT = 1e6
_PENALTY = 2.0
"""The log likelihood that a bend must gain before it is preferred to none."""


@dataclass(frozen=True)
class Warp:
    """asinh((value - pivot) / knee) from `low` to `high`, and straight beyond them, in standard units.

    With the pivot at one end it is like a logarithm. The straight ends keep far tails from exploding.
    """

    pivot: float
    knee: float
    low: float
    high: float
    centre: float = 0.0
    spread: float = 1.0

    @property
    def is_straight(self) -> bool:
        return self.knee >= _STRAIGHT

    def __call__(self, values: Floats) -> Floats:
        if self.is_straight:
            return ((values - self.pivot) / self.knee - self.centre) / self.spread
        inside = np.clip(values, self.low, self.high)
        bent = (np.arcsinh((inside - self.pivot) / self.knee) - self.centre) / self.spread
        return bent + (values - inside) * self.slope(inside)

    def slope(self, values: Floats) -> Floats:
        if self.is_straight:
            return np.full(np.shape(values), 1 / (self.knee * self.spread))
        return 1 / (np.hypot(np.clip(values, self.low, self.high) - self.pivot, self.knee) * self.spread)

    def undo(self, warped: Floats) -> Floats:
        if self.is_straight:
            return self.pivot + self.knee * (warped * self.spread + self.centre)
        inside = np.clip(warped, *self(np.array([self.low, self.high])))
        values = self.pivot + self.knee * np.sinh(inside * self.spread + self.centre)
        return values + (warped - inside) / self.slope(values)


def straight(values: Floats) -> Warp:
    return _standardising(values, 0.0, _STRAIGHT)


def most_normal(values: Floats, design: Floats | None = None) -> Warp:
    """The warp of `values`, in standard units, whose regression on `design` best fits a normal law."""
    rows = columns.sample_rows(len(values), 5_000)
    sample = values[rows]
    ones = np.ones((len(rows), 1))
    basis = np.linalg.qr(ones if design is None else np.column_stack([ones, design[rows]]))[0]

    def fit(warp: Warp) -> float:
        warped = warp(sample)
        variance = np.mean((warped - basis @ (basis.T @ warped)) ** 2) + 1e-12
        gain = np.log(warp.slope(sample)).sum() - len(rows) * math.log(variance) / 2
        return gain - (0 if warp.is_straight else _PENALTY)

    # A sharp bend at a heap of tied values would buy likelihood without describing anything.
    sharpest = 4 * columns.narrowest(values)
    low, high = np.quantile(values, [0.01, 0.99])
    knees = [knee for knee in (0.1, 0.25, 0.5, 1, 2, 4, 8) if knee >= sharpest]
    bent = [_standardising(values, pivot, knee) for knee in knees for pivot in (low - knee, 0.0, high + knee)]
    return max([straight(values), *bent], key=fit)


def _standardising(values: Floats, pivot: float, knee: float) -> Warp:
    centre, spread = columns.centre_and_spread(np.arcsinh((values - pivot) / knee))
    return Warp(pivot, knee, values.min(), values.max(), centre, spread)
