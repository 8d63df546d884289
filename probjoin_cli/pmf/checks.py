"""What the arguments of this package's functions must be."""

import numpy as np
from numpy.typing import ArrayLike

from probjoin_cli.core.arrays import Bools, Floats
from probjoin_cli.errors import DataError, UsageError

MAX_FLIPS = 10**12
MAX_GRID = 10**7 + 1
COUNT = f"a whole number from 0 to {MAX_FLIPS:,}"


def is_count(values: ArrayLike) -> Bools:
    counts = np.asarray(values, dtype=float)
    return (counts >= 0) & (counts <= MAX_FLIPS) & (counts == np.floor(counts))


def check_flips(heads: float, tails: float) -> None:
    if not all(0 <= count <= MAX_FLIPS and is_count(count) for count in (heads, tails)):
        raise UsageError(f"heads and tails must each be {COUNT}")


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise UsageError(f"the level must lie between 0 and 1, such as 0.95, not {level:g}")


def check_range(low: float, high: float) -> None:
    if not 0 <= low <= high <= 1:
        raise UsageError(
            f"a range needs two rates from 0 to 1, the lower first, such as 0.45 0.55, not {low:g} {high:g}"
        )


def check_grid(size: int) -> None:
    if not 2 <= size <= MAX_GRID:
        raise UsageError(f"a grid has from 2 to {MAX_GRID:,} hypotheses, not {size:,}")


def as_weights(values: ArrayLike, what: str) -> Floats:
    """Finite, non-negative numbers. `what` names them in an error."""
    try:
        weights = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise DataError(f"the {what} must be an array of numbers") from None
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise DataError(f"the {what} must be finite numbers, none of them negative or missing")
    return weights


def as_shares(values: ArrayLike) -> Floats:
    shares = np.asarray(values, dtype=float)
    if not np.all((shares >= 0) & (shares <= 1)):
        raise UsageError("a quantile's share must lie from 0 to 1")
    return shares
