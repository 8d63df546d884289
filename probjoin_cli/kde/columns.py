"""What every estimator needs to know about its columns: that they are usable, their scale and their ties."""

import math

import numpy as np
from numpy.typing import ArrayLike

from probjoin_cli.core.arrays import Bools, Floats, Ints
from probjoin_cli.errors import DataError, UsageError

MIN_ROWS = 5
MAX_ROWS = 1_000_000
MAX_PREDICTORS = 40
LARGEST = 1e100
FEW_VALUES = 20
"""A column with no more distinct values than this is treated as discrete."""
_LEAP = 20


def checked(
    target: ArrayLike, predictors: ArrayLike | None, min_rows: int = MIN_ROWS
) -> tuple[Floats, Floats]:
    """The target as (rows,) and the predictors as (rows, predictors), or a DataError."""
    y = np.asarray(target, dtype=float)
    x = np.empty((y.size, 0)) if predictors is None else np.asarray(predictors, dtype=float)
    x = x[:, None] if x.ndim == 1 else x
    if y.ndim != 1 or x.ndim != 2 or len(x) != len(y):
        raise DataError("the target needs one value, and the predictors one row, per observation")
    if not min_rows <= len(y) <= MAX_ROWS:
        raise DataError(f"this needs {min_rows} to {MAX_ROWS:,} complete rows, not {len(y):,}")
    if x.shape[1] > MAX_PREDICTORS:
        raise DataError(f"the limit is {MAX_PREDICTORS} predictors, not {x.shape[1]}")
    if not (np.abs(y).max() <= LARGEST and np.abs(x).max(initial=0) <= LARGEST):
        raise DataError(f"every value must be a number between -{LARGEST:g} and {LARGEST:g}")
    if is_constant(y):
        raise DataError("the target has the same value in every row, so it has no density")
    return y, x


def checked_queries(queries: ArrayLike, predictors: int) -> Floats:
    """Places at which to predict, as (rows, predictors). NaN is allowed."""
    x = np.asarray(queries, dtype=float)
    x = x[:, None] if x.ndim == 1 and predictors == 1 else np.atleast_2d(x)
    if x.ndim != 2 or x.shape[1] != predictors:
        raise DataError(f"each row needs one value per predictor, {predictors} in all")
    return np.clip(x, -LARGEST, LARGEST)


def check_bounds(target: Floats, bounds: tuple[float, float]) -> None:
    low, high = bounds
    if not low < high:
        raise UsageError(f"the lower bound must be below the upper, not {low:g} and {high:g}")
    if outside := int(np.sum((target < low) | (target > high))):
        raise DataError(
            f"the target is outside the bounds {low:g} to {high:g} in {outside:,} of {len(target):,} rows"
        )


def is_constant(column: Floats) -> bool:
    """Whether the values differ by no more than rounding error."""
    low, high = column.min(), column.max()
    return bool(high - low <= max(1e-13 * max(-low, high), 1 / LARGEST))


def centre_and_spread(column: Floats) -> tuple[float, float]:
    """The median, and a standard deviation that outliers cannot inflate nor ties bring to zero."""
    ordered = np.sort(column)
    count = len(ordered)
    centre = (ordered[count // 2] + ordered[(count - 1) // 2]) / 2
    departures = ordered - ordered.sum() / count
    deviation = math.sqrt(departures @ departures / count)
    for share, normal_range in ((4, 1.349), (10, 2.563), (50, 4.107)):
        spread = (ordered[-1 - count // share] - ordered[count // share]) / normal_range
        if spread > 1e-13 * abs(centre) + 1 / LARGEST:
            return float(centre), min(deviation, 1.5 * float(spread))
    return float(centre), deviation or 1.0


def standardised(table: Floats) -> tuple[Floats, Floats, Floats]:
    """The table in robust standard units, with the centres and spreads that undo that."""
    centres, spreads = np.array([centre_and_spread(column) for column in table.T]).reshape(-1, 2).T
    return (table - centres) / spreads, centres, spreads


def narrowest(target: Floats) -> float:
    """The least bandwidth for a target. The likelihood of tied values grows without limit as it shrinks.

    It is half the usual gap between values, which for rounded data is the unit of rounding, or more if many
    rows are heaped on one value.
    """
    gaps = _gaps(target)
    heaped = (_tie_counts(target).max() - 1) / len(target)
    least = centre_and_spread(target)[1] * max(heaped * len(target) ** -0.2 / 2, 1e-5)
    return max(float(gaps[(len(gaps) - 1) // 2]) / 2, least) if len(gaps) else least


def narrowest_given(predictor: Floats) -> float:
    """The least bandwidth for a predictor: one that already keeps its closest values apart."""
    gaps = _gaps(predictor)
    return float(gaps[0]) / 4 if len(gaps) else math.inf


def twin_groups(target: Floats, predictors: Floats) -> Ints | None:
    """A label per row that identical rows share, or None if no row need be left out with another.

    A copy would predict its twin perfectly. With a discrete target, twins are ordinary evidence.
    """
    if not FEW_VALUES < len(_tie_counts(target)) < len(target):
        return None
    distinct, groups = np.unique(np.column_stack([target, predictors]), axis=0, return_inverse=True)
    return groups.ravel() if len(distinct) < len(target) else None


def without_copies(y: Floats, x: Floats) -> tuple[Floats, Floats]:
    """Drop repeated rows if equal predictors nearly always come with an equal target, as copies do.

    Left in, they would tell a model that the target has no noise.
    """
    groups = twin_groups(y, x)
    if groups is None:
        return y, x
    firsts = np.sort(np.unique(groups, return_index=True)[1])
    return (y[firsts], x[firsts]) if len(np.unique(x, axis=0)) >= 0.8 * len(firsts) else (y, x)


def strays(target: Floats) -> Bools:
    """The few values many times farther from the middle than all the rest, such as a code of 99999."""
    centre, spread = centre_and_spread(target)
    distances = np.abs(target - centre)
    farthest = np.sort(distances)[-2 - len(target) // 100 :]
    leaps = np.flatnonzero(farthest[1:] > _LEAP * np.maximum(farthest[:-1], spread))
    return (
        distances > farthest[leaps[0]] if len(leaps) and farthest[leaps[0]] else np.zeros(len(target), bool)
    )


def sample_rows(rows: int, most: int) -> Ints:
    """All the rows, or the same random `most` of them every time, in order."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def _tie_counts(column: Floats) -> Ints:
    ordered = np.sort(column)
    counts = np.bincount(ordered.searchsorted(ordered))
    return counts[counts > 0]


def _gaps(column: Floats) -> Floats:
    """The gaps between neighbouring distinct values, smallest first."""
    ordered = np.sort(column)
    gaps = ordered[1:] - ordered[:-1]
    return np.sort(gaps[gaps > 1e-13 * abs(ordered[len(ordered) // 2])])
