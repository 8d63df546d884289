"""Rates at reference units, smoothed over numeric keys into a fine table of bands.

The rate at a place is the mean of the units' rates, weighted by size times a Gaussian kernel (Nadaraya and
Watson's estimator). A place more than three bandwidths from every unit has no rate.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.errors import DataError
from probjoin_cli.kde.lattice import Lattice

MAX_KEYS = 3
MAX_CELLS = 250_000
REACH = 3.0
_NEAR = math.exp(-(REACH**2) / 2)
_MAX_NODES = 1_500_000
_BANDS_PER_BANDWIDTH = (32, 16, 8, 6, 4, 3, 2)
_MAX_SPAN = 1e12
"""In bandwidths. Past this, floating point cannot tell neighbouring bands apart."""


@dataclass(frozen=True)
class Smoothed:
    edges: tuple[Floats, ...]
    """For each key, rising edges: band i runs from `edges[i]` to `edges[i + 1]`."""
    cells: Ints
    """(cells, keys): the bands of each cell that is near enough to a unit to have a rate."""
    rates: Floats
    """(cells, classes), each row adding to 1."""
    sizes: Floats | None
    """The effective number of people behind each cell, if the units had sizes."""
    regions: Ints
    """Cells within about a bandwidth of each other have one region, because they share their error."""
    bandwidths: tuple[float, ...]


def smooth_rates(
    points: Floats, rates: Floats, sizes: Floats | None = None, bandwidths: Sequence[float] | None = None
) -> Smoothed:
    """Smooth `rates` (units, classes) over `points` (units, keys), by default with leave-one-out bandwidths.

    Units that lack a key, a rate or a positive size are left out.
    """
    points, rates, weights = _usable(points, rates, sizes)
    widths = _select(points, rates, weights) if bandwidths is None else _checked(bandwidths, points)
    for per_bandwidth in _BANDS_PER_BANDWIDTH:
        lattice = Lattice(points, widths, per_bandwidth, REACH)
        if lattice.size > (_MAX_NODES if per_bandwidth <= 4 else MAX_CELLS):
            continue
        corners = lattice.corners()
        nearness = lattice.sums(corners, np.ones(len(points)))
        kept = np.flatnonzero(nearness >= _NEAR)
        if len(kept) <= MAX_CELLS:
            break
    else:
        raise DataError(
            f"bandwidths this narrow need more than {MAX_CELLS:,} cells", "give wider ones, or none"
        )

    by_class = np.column_stack([lattice.sums(corners, weights * rate)[kept] for rate in rates.T])
    total = by_class.sum(axis=1)
    effective = None
    if sizes is not None:
        # Kish's effective size, fading where even the nearest unit is far away.
        effective = total**2 / lattice.sums(corners, weights, power=2)[kept] * np.minimum(nearness[kept], 1)
    places = [
        nodes[index]
        for nodes, index in zip(lattice.nodes, np.unravel_index(kept, lattice.shape), strict=True)
    ]
    edges = [np.union1d(place - 0.5, place + 0.5) for place in places]
    # A Gaussian kernel averages over about as much as a box two bandwidths wide.
    boxes = [np.unique(place // (2 * per_bandwidth), return_inverse=True)[1] for place in places]
    regions = np.unique(np.ravel_multi_index(boxes, lattice.shape), return_inverse=True)[1]
    return Smoothed(
        tuple(lattice.origin[key] + edge * lattice.steps[key] for key, edge in enumerate(edges)),
        np.column_stack(
            [np.searchsorted(edge, place) - 1 for edge, place in zip(edges, places, strict=True)]
        ),
        by_class / total[:, None],
        effective,
        regions,
        tuple(widths.tolist()),
    )


def _usable(points: Floats, rates: Floats, sizes: Floats | None) -> tuple[Floats, Floats, Floats]:
    points, rates = np.asarray(points, dtype=float), np.asarray(rates, dtype=float)
    weights = np.ones(len(points)) if sizes is None else np.asarray(sizes, dtype=float)
    if not 1 <= points.shape[1] <= MAX_KEYS:
        raise DataError(f"kernel matching takes 1 to {MAX_KEYS} keys, not {points.shape[1]}")
    usable = np.isfinite(np.column_stack([points, rates, weights])).all(axis=1)
    usable &= (weights > 0) & (rates.sum(axis=1) > 0)
    if not usable.any():
        raise DataError("kernel matching found no row with a number in every key and a rate")
    if np.abs(points[usable]).max() > 1e100:
        raise DataError("kernel matching needs keys between -1e100 and 1e100")
    return points[usable], rates[usable] / rates[usable].sum(axis=1, keepdims=True), weights[usable]


def _checked(bandwidths: Sequence[float], points: Floats) -> Floats:
    widths = np.asarray(bandwidths, dtype=float)
    if widths.shape != points.shape[1:] or not np.all((widths > 0) & (widths < 1e100)):
        raise DataError(f"kernel matching needs one positive bandwidth per key, {points.shape[1]} in all")
    if np.any(np.abs(points).max(axis=0) > _MAX_SPAN * widths):
        raise DataError(
            "a bandwidth is vanishingly small beside its key's values", "give a wider one, or none"
        )
    return widths


def _select(points: Floats, rates: Floats, weights: Floats) -> Floats:
    """The bandwidths under which the other units best predict each unit's rates."""
    distinct = [np.unique(column) for column in points.T]
    if min(map(len, distinct)) < 2:
        raise DataError("a key has one value in every row, so no bandwidth can be chosen; drop that key")
    # Below half the usual gap between values, places between tied units would lose their rate.
    floor = np.array([max(np.median(np.diff(each)) / 2, np.abs(each).max() / _MAX_SPAN) for each in distinct])
    spread = np.array([np.subtract(*np.quantile(each, [0.9, 0.1])) for each in distinct])

    def widths(halvings: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(np.maximum(spread * 0.5 ** np.maximum(halvings, 0), floor))

    @cache
    def error(bandwidths: tuple[float, ...]) -> float:
        return _leave_one_out_error(points, rates, weights, np.array(bandwidths))

    def error_at(halvings: tuple[float, ...]) -> float:
        # The slight preference for width settles ties, as when every unit has the same rate.
        return error(widths(halvings)) + 1e-13 * sum(map(abs, halvings))

    keys = points.shape[1]
    best: tuple[float, ...] = min(((float(halvings),) * keys for halvings in range(1, 12)), key=error_at)
    for stride in (1.0, 0.5, 0.25):
        moves = [sign * stride * axis for axis in np.eye(keys) for sign in (-1, 1)]
        while error_at(trial := min((tuple(best + move) for move in moves), key=error_at)) < error_at(best):
            best = trial
    return np.array(widths(best))


def _leave_one_out_error(points: Floats, rates: Floats, weights: Floats, bandwidths: Floats) -> float:
    """The size-weighted mean squared error, or infinity if the table would have too many cells."""
    lattice = Lattice(points, bandwidths, _BANDS_PER_BANDWIDTH[-1], REACH)
    if lattice.size > _MAX_NODES:
        return math.inf
    corners, own = lattice.corners(), lattice.own_weight()
    if lattice.size > MAX_CELLS and np.sum(lattice.sums(corners, np.ones(len(points))) >= _NEAR) > MAX_CELLS:
        return math.inf

    def from_others(values: Floats) -> Floats:
        sums = lattice.sums(corners, values)
        return sum((sums[index] * share for index, share in corners), -own * values)

    # A unit out of every other's reach is predicted by the overall rate, as a person there would be.
    total = np.maximum(from_others(weights), 0) + _NEAR * np.median(weights) / 10
    departures = rates - np.average(rates, axis=0, weights=weights)
    columns = departures.T[:1] if rates.shape[1] == 2 else departures.T
    errors = sum((column - from_others(weights * column) / total) ** 2 for column in columns)
    return float(np.average(errors, weights=weights))
