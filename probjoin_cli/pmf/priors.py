"""What is believed of a rate before the flips."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from probjoin_cli.core.arrays import Floats
from probjoin_cli.errors import DataError, UsageError
from probjoin_cli.pmf.checks import MAX_FLIPS, as_weights, check_flips

MIN_BETA = 1e-6


@dataclass(frozen=True, eq=False)
class Outline:
    """Straight lines through (rates, weights), raised to a power; zero outside the rates, which rise."""

    rates: Floats
    weights: Floats
    power: int = 1

    def log_weight(self, rates: Floats) -> Floats:
        weights = np.interp(rates, self.rates, self.weights, left=0, right=0)
        with np.errstate(divide="ignore"):
            return self.power * np.log(np.maximum(weights, 0))


@dataclass(frozen=True)
class Prior:
    """A density proportional to p^(a-1) (1-p)^(b-1), times a shape if it has one.

    Make one with `flat`, `peaked`, `beta` or `from_weights`, and add earlier flips with `after`.
    """

    a: float = 1.0
    b: float = 1.0
    shape: Outline | None = None

    @classmethod
    def flat(cls) -> "Prior":
        """Every rate is equally likely."""
        return cls()

    @classmethod
    def peaked(cls) -> "Prior":
        """Proportional to min(p, 1-p)^2: a coin is probably near fair."""
        return cls(shape=Outline(np.array([0, 0.5, 1]), np.array([0.0, 1, 0]), power=2))

    @classmethod
    def beta(cls, a: float, b: float) -> "Prior":
        """Beta(a, b). Jeffreys' prior is Beta(0.5, 0.5)."""
        if not (MIN_BETA <= a <= MAX_FLIPS and MIN_BETA <= b <= MAX_FLIPS):
            raise UsageError(f"a Beta prior needs two positive numbers, from {MIN_BETA:g} to {MAX_FLIPS:g}")
        return cls(a, b)

    @classmethod
    def from_weights(cls, weights: ArrayLike, rates: ArrayLike | None = None) -> "Prior":
        """A density that runs in straight lines between weights, and is zero outside them.

        The weights may be on any scale. `rates` may be in any order; by default they run evenly from 0 to 1.
        """
        heights = as_weights(weights, "weights")
        if heights.ndim != 1 or len(heights) < 2:
            raise DataError("a prior needs weights at two or more rates")
        if not heights.any():
            raise DataError("every weight is zero; a prior needs a positive one")
        places = even_rates(len(heights)) if rates is None else as_weights(rates, "rates")
        if places.shape != heights.shape or places.max() > 1 or len(np.unique(places)) < len(places):
            raise DataError("each weight needs a rate of its own, from 0 to 1")
        order = np.argsort(places)
        return cls(shape=Outline(places[order], heights[order] / heights.max()))

    def after(self, heads: float, tails: float) -> "Prior":
        """This prior once these earlier flips have been seen."""
        check_flips(heads, tails)
        return replace(self, a=self.a + heads, b=self.b + tails)


def even_rates(size: int) -> Floats:
    # One division rounds as reading a decimal does, so 450/1000 == 0.45; linspace can be a last digit off.
    return np.arange(size) / (size - 1)
