"""The continuous posterior of one rate."""

import numpy as np
from numpy.typing import ArrayLike

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.pmf import densities
from probjoin_cli.pmf.betas import Betas
from probjoin_cli.pmf.checks import as_shares, check_level, check_range
from probjoin_cli.pmf.priors import Prior
from probjoin_cli.pmf.roots import rising_roots
from probjoin_cli.pmf.shaped import Shaped


def coin(heads: float, tails: float, prior: Prior | None = None) -> "Posterior":
    """The posterior of a coin's rate of heads, or of any rate after successes and failures.

    The prior is flat unless one is given.
    """
    return Posterior((prior or Prior.flat()).after(heads, tails))


def posteriors(prior: Prior, heads: Floats, tails: Floats) -> densities.Densities:
    """A row for each pair of counts."""
    if prior.shape is None:
        return Betas(prior.a + heads, prior.b + tails)
    return Shaped(prior.shape, prior.a - 1 + heads, prior.b - 1 + tails)


class Posterior:
    """A density over rates from 0 to 1, as `coin` returns it."""

    def __init__(self, belief: Prior) -> None:
        self._densities = posteriors(belief, np.zeros(1), np.zeros(1))

    def __repr__(self) -> str:
        return f"Posterior(mean={self.mean:.6g}, sd={self.sd:.6g})"

    @property
    def mean(self) -> float:
        return float(self._densities.mean[0])

    @property
    def sd(self) -> float:
        """The standard deviation."""
        return float(self._densities.sd[0])

    @property
    def median(self) -> float:
        return float(self.quantile(0.5))

    @property
    def mode(self) -> float | None:
        """The likeliest rate; None if there is no single one, as when the posterior is flat or U-shaped."""
        points = self._densities.turning_points(0)
        heights = self._densities.log_density(points, _first_row(points))
        tied = points[heights >= heights.max() - 1e-9]
        return float(points[heights.argmax()]) if np.ptp(tied) < self.sd / 100 else None

    def density(self, rates: ArrayLike) -> Floats:
        """The probability density at each rate."""
        inside = np.clip(np.ravel(rates), 0.0, 1.0)
        with np.errstate(over="ignore"):
            heights = np.exp(self._densities.log_density(inside, _first_row(inside)))
        return _shaped_like(rates, np.where(np.abs(inside - np.ravel(rates)) > 0, 0, heights))

    def cdf(self, rates: ArrayLike) -> Floats:
        """The probability that the rate is at most each of these."""
        inside = np.clip(np.ravel(rates), 0.0, 1.0)
        return _shaped_like(rates, self._densities.cdf(inside, _first_row(inside)))

    def quantile(self, shares: ArrayLike) -> Floats:
        """The rate that has each of these shares of the probability below it."""
        inside = as_shares(shares).ravel()
        return _shaped_like(shares, self._densities.quantile(inside, _first_row(inside)))

    def probability_between(self, low: float, high: float) -> float:
        """The probability that the rate lies from `low` to `high`."""
        check_range(low, high)
        return float(densities.probability_between(self._densities, low, high)[0])

    def interval(self, level: float = 0.95, *, hdi: bool = False) -> tuple[float, float]:
        """The credible interval that leaves equal tails or, with `hdi`, the shortest one."""
        check_level(level)
        low, high = densities.interval(self._densities, level, hdi)
        return float(low[0]), float(high[0])

    def highest_density_region(self, level: float = 0.95) -> list[tuple[float, float]]:
        """The likeliest rates that together hold `level`, as intervals in rising order.

        With one peak this is the shortest interval alone. With several it may leave out the troughs.
        """
        whole = self.interval(level, hdi=True)
        if self._densities.single_peaked[0]:
            return [whole]
        points = self._densities.turning_points(0)

        def shortfall(log_height: float) -> float:
            low, high = self._stretches_above(points, log_height)
            return level - float(np.sum(self.cdf(high) - self.cdf(low)))

        from scipy.optimize import brentq

        lowest, highest = -np.log(self.sd) + np.array([-60, 700])
        cut = brentq(shortfall, lowest, highest) if shortfall(lowest) < 0 < shortfall(highest) else lowest
        # A hair lower, so that a plateau at the very height of the cut is in and not out.
        low, high = self._stretches_above(points, cut - 1e-11)
        if np.sum(high - low) >= (whole[1] - whole[0]) * (1 - 1e-6):
            return [whole]
        apart = low[1:] > high[:-1]
        return list(zip(low[np.r_[True, apart]].tolist(), high[np.r_[apart, True]].tolist(), strict=True))

    def _stretches_above(self, points: Floats, log_height: float) -> tuple[Floats, Floats]:
        """The part of each stretch between turning points where the density reaches this height."""
        above = self._densities.log_density(points, _first_row(points)) >= log_height
        low, high = points[:-1].copy(), points[1:].copy()
        rises, falls = above[1:] & ~above[:-1], above[:-1] & ~above[1:]
        for crossed, sign, ends in ((rises, 1, low), (falls, -1, high)):

            def excess(rates: Floats, _which: Ints, sign: int = sign) -> tuple[Floats, Floats]:
                rows = _first_row(rates)
                heights = self._densities.log_density(rates, rows)
                return sign * (heights - log_height), sign * self._densities.log_slope(rates, rows)

            left, right = low[crossed], high[crossed]
            ends[crossed] = rising_roots(excess, left, right, (left + right) / 2, 1e-8)
        kept = above[1:] | above[:-1]
        return low[kept], high[kept]


def _first_row(values: Floats) -> Ints:
    return np.zeros(len(values), dtype=np.intp)


def _shaped_like(given: ArrayLike, values: Floats) -> Floats:
    """A scalar for a scalar, an array for an array."""
    return values.reshape(np.shape(given))[()]
