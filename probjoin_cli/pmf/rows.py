"""A posterior for each row of a table of successes and trials."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from probjoin_cli.core.arrays import Floats
from probjoin_cli.errors import DataError
from probjoin_cli.pmf import densities
from probjoin_cli.pmf.checks import COUNT, check_level, check_range, is_count
from probjoin_cli.pmf.continuous import posteriors
from probjoin_cli.pmf.grid import coin_grid
from probjoin_cli.pmf.priors import Prior

ROWS_AT_ONCE = 2048
SEGMENTS_AT_ONCE = 2**16
"""Rows times the prior's rates: this bounds memory under a finely drawn prior."""


@dataclass(frozen=True, eq=False)
class Intervals:
    """One value per row in each array; NaN where a count was missing."""

    mean: Floats
    low: Floats
    high: Floats
    probability_between: Floats | None
    """None unless a range was asked for."""


def coin_intervals(
    successes: ArrayLike,
    trials: ArrayLike,
    prior: Prior | None = None,
    *,
    level: float = 0.95,
    hdi: bool = False,
    between: tuple[float, float] | None = None,
    grid: int | None = None,
) -> Intervals:
    """The posterior mean and credible interval of each row's rate, as `coin` gives them, but for many rows.

    `between` adds the probability of that range of rates. With `grid`, results are those of `coin_grid`.
    """
    check_level(level)
    if between:
        check_range(*between)
    prior = prior or Prior.flat()
    try:
        heads, flips = np.broadcast_arrays(
            np.asarray(successes, dtype=float), np.asarray(trials, dtype=float)
        )
    except (TypeError, ValueError):
        raise DataError("successes and trials must be arrays of numbers, of one length") from None
    if fault := first_fault(heads.ravel(), flips.ravel()):
        raise DataError(f"at index {fault[0]}, {fault[1]}")

    present = ~np.isnan(heads + flips)
    # A complex number holds both counts, so that each distinct pair is worked out once.
    pairs, inverse = np.unique(heads[present] + 1j * (flips - heads)[present], return_inverse=True)
    distinct = np.full((4, len(pairs)), np.nan)
    if grid is None:
        size = min(SEGMENTS_AT_ONCE // (len(prior.shape.rates) if prior.shape else 1) + 1, ROWS_AT_ONCE)
        for start in range(0, len(pairs), size):
            chunk = slice(start, start + size)
            many = posteriors(prior, pairs[chunk].real, pairs[chunk].imag)
            distinct[:3, chunk] = many.mean, *densities.interval(many, level, hdi)
            if between:
                distinct[3, chunk] = densities.probability_between(many, *between)
    else:
        for index, pair in enumerate(pairs):
            one = coin_grid(pair.real, pair.imag, grid, prior)
            distinct[:3, index] = one.mean, *one.interval(level, hdi=hdi)
            if between:
                distinct[3, index] = one.probability_between(*between)

    results = np.full((4, *heads.shape), np.nan)
    results[:, present] = distinct[:, inverse]
    return Intervals(results[0], results[1], results[2], results[3] if between else None)


def first_fault(successes: Floats, trials: Floats) -> tuple[int, str] | None:
    """The first row whose counts cannot be, and why. A missing count (NaN) is no fault."""
    faults = {
        f"the successes are not {COUNT}": ~(is_count(successes) | np.isnan(successes)),
        f"the trials are not {COUNT}": ~(is_count(trials) | np.isnan(trials)),
        "there are more successes than trials": successes > trials,
    }
    found = [(int(rows.argmax()), reason) for reason, rows in faults.items() if rows.any()]
    return min(found, key=lambda fault: fault[0], default=None)
