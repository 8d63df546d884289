"""The posterior of a rate that can take only evenly spaced values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from probjoin_cli.core.arrays import Floats
from probjoin_cli.errors import DataError
from probjoin_cli.pmf.betas import log_kernel
from probjoin_cli.pmf.checks import as_shares, check_grid, check_level, check_range
from probjoin_cli.pmf.hypotheses import normalised
from probjoin_cli.pmf.priors import Prior, even_rates

ROUNDING = 1e-12
"""Sums that differ by less than this are equal: twenty of 0.05 do reach 1."""


def coin_grid(heads: float, tails: float, size: int, prior: Prior | None = None) -> "GridPosterior":
    """The posterior over `size` hypotheses, the rates 0, 1/(size-1), ..., 1.

    Each is weighted by the density there. Where that is infinite, as at the ends of Jeffreys' prior, the
    mass within half a step stands in for it.
    """
    check_grid(size)
    belief = (prior or Prior.flat()).after(heads, tails)
    rates = even_rates(size)
    log_weights = log_kernel(belief.a - 1, belief.b - 1, rates)
    for end, near, far in ((0, belief.a, belief.b), (-1, belief.b, belief.a)):
        if near < 1:
            log_weights[end] = _log_end_weight(near, far, rates[1])
    if belief.shape:
        log_weights = log_weights + belief.shape.log_weight(rates)
    if np.isneginf(log_weights).all():
        raise DataError(
            f"the prior and the flips rule out all {size:,} rates of the grid", "use a finer grid"
        )
    return GridPosterior(rates, normalised(log_weights)[0])


def _log_end_weight(a: float, b: float, step: float) -> float:
    return float(np.log(special.betainc(a, b, step / 2) / step) + special.betaln(a, b))


@dataclass(frozen=True, eq=False)
class GridPosterior:
    """A probability mass function over rates, as `coin_grid` returns it. Ranges include both their ends."""

    rates: Floats
    probabilities: Floats

    @cached_property
    def _running(self) -> Floats:
        """Entry i is the probability of the rates before the i-th; the last is that of them all."""
        running = np.cumsum(np.append(0, self.probabilities))
        return running / running[-1]

    @property
    def mean(self) -> float:
        return float(self.rates @ self.probabilities)

    @property
    def sd(self) -> float:
        """The standard deviation."""
        return float(np.sqrt((self.rates - self.mean) ** 2 @ self.probabilities))

    @property
    def median(self) -> float:
        return float(self.quantile(0.5))

    @property
    def mode(self) -> float | None:
        """The likeliest rate; None if rates that are not neighbours tie for that."""
        tied = np.flatnonzero(self.probabilities >= self.probabilities.max() * (1 - ROUNDING))
        likeliest = float(self.rates[self.probabilities.argmax()])
        return likeliest if np.ptp(self.rates[tied]) <= max(1.5 * self.rates[1], self.sd / 100) else None

    def cdf(self, rates: ArrayLike) -> Floats:
        """The probability that the rate is at most each of these."""
        return self._running[np.searchsorted(self.rates, np.asarray(rates, dtype=float), side="right")]

    def quantile(self, shares: ArrayLike) -> Floats:
        """The lowest rate at which the cumulative probability reaches each share."""
        return self.rates[np.searchsorted(self._running[1:], as_shares(shares) * (1 - ROUNDING))]

    def probability_between(self, low: float, high: float) -> float:
        """The probability of the rates from `low` to `high`, both included."""
        check_range(low, high)
        return min(float(self.probabilities[(low <= self.rates) & (self.rates <= high)].sum()), 1.0)

    def interval(self, level: float = 0.95, *, hdi: bool = False) -> tuple[float, float]:
        """The interval that leaves equal tails or, with `hdi`, the shortest. It holds at least `level`."""
        check_level(level)
        if not hdi:
            low, high = self.quantile([(1 - level) / 2, (1 + level) / 2])
            return float(low), float(high)
        running = self._running
        stops = np.searchsorted(running, running[:-1] + level * (1 - ROUNDING))
        starts = np.flatnonzero((stops < len(running)) & (stops > np.arange(len(stops))))
        lengths = stops[starts] - starts
        starts = starts[lengths == lengths.min()]
        masses = running[stops[starts]] - running[starts]
        fullest = starts[masses >= masses.max() - ROUNDING]
        start = fullest[(len(fullest) - 1) // 2]
        return float(self.rates[start]), float(self.rates[stops[start] - 1])

    def highest_density_region(self, level: float = 0.95) -> list[tuple[float, float]]:
        """The fewest rates that together hold `level`, as intervals in rising order."""
        whole = self.interval(level, hdi=True)
        order = np.argsort(-self.probabilities, kind="stable")
        needed = np.searchsorted(np.cumsum(self.probabilities[order]), level * (1 - ROUNDING)) + 1
        if needed >= np.count_nonzero((whole[0] <= self.rates) & (self.rates <= whole[1])):
            return [whole]
        chosen = np.sort(order[:needed])
        runs = np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1)
        return [(float(self.rates[run[0]]), float(self.rates[run[-1]])) for run in runs]
