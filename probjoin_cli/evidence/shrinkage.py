"""Empirical Bayes for small cells: how many people's worth of weight a table's prior deserves."""

from functools import cache

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints

# Before seeing a table, its prior is worth about 50 people, give or take a factor of e^1.5.
# This decides only where there are too few cells to tell.
TYPICAL_STRENGTH, LOG_SPREAD = 50.0, 1.5
_MOST_CELLS = 4096


def prior_strength(rates: Floats, sizes: Floats, priors: Floats, trials: float = 1) -> float:
    """The likeliest m, if each cell's true rates are Dirichlet(m * prior): with two classes, beta-binomial.

    `rates` and `priors` are (cells, classes); `sizes` is (cells,), and counts `trials` for each person.
    """
    some = some_cells(len(sizes))
    rates, sizes, priors = rates[some], sizes[some], priors[some]
    seen = rates * sizes[:, None]

    @cache
    def cost(log_strength: float) -> float:
        strength = trials * np.exp([log_strength])
        likelihood = _log_rising(strength * priors, seen).sum() - _log_rising(strength, sizes).sum()
        return float(0.5 * ((log_strength - np.log(TYPICAL_STRENGTH)) / LOG_SPREAD) ** 2 - likelihood)

    best = min(np.arange(-2.0, 13.0, 2.0).tolist(), key=cost)
    for step in (1.0, 0.5, 0.25):
        best = min((best - step, best, best + step), key=cost)
    below, middle, above = cost(best - step), cost(best), cost(best + step)
    curve = below - 2 * middle + above
    return trials * float(
        np.exp(best + step * np.clip((below - above) / (2 * curve) if curve > 0 else 0, -1, 1))
    )


def typical_strength(rates: Floats, sizes: Floats, means: Floats) -> float:
    """A quick estimate of the same m, by moments, where every cell has one prior."""
    noise = (1 / np.maximum(sizes, 1)).mean()
    spread = ((rates - means) ** 2).mean(axis=0).sum() / (means * (1 - means)).sum()
    return 1 / float(np.clip((spread - noise) / (1.001 - noise), 0.05 * spread + 1e-12, 0.9)) - 1


def blend(rates: Floats, sizes: Floats, priors: Floats, strength: float) -> Floats:
    """The posterior mean of each cell."""
    return rates + (priors - rates) * (strength / (sizes + strength))[:, None]


def chance_of_none(sizes: Floats, means: Floats, strengths: Floats) -> Floats:
    """The beta-binomial probability that nobody in a sample has the outcome."""
    start, end = strengths * (1 - means), strengths
    return np.exp(_log_rising(start, sizes) - _log_rising(end, sizes))


def some_cells(cells: int, most: int = _MOST_CELLS) -> Ints:
    """All of a small table's cells, or enough of a large one's."""
    if cells <= most:
        return np.arange(cells)
    # Multiples of the golden ratio spread evenly, and keep step with no period in the keys.
    return (np.arange(most) * (5**0.5 - 1) / 2 % 1 * cells).astype(int)


def _log_rising(start: Floats, steps: Floats) -> Floats:
    return _log_gamma(start + steps) - _log_gamma(start)


def _log_gamma(x: Floats) -> Floats:
    """Stirling's series less its constant, good to 1e-5. Importing scipy for this would double start-up."""
    y = x + 3
    return (y - 0.5) * np.log(y) - y + (1 - 1 / (30 * y * y)) / (12 * y) - np.log(x * (x + 1) * (x + 2))
