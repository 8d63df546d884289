"""Gaussian kernel sums by binning: linear in the number of points, whatever the bandwidths."""

import math

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints

_TAIL = 6.0
"""Bandwidths beyond which the kernel counts as zero."""
_BAND = 96


class Lattice:
    """Evenly spaced nodes around the points. Stretches of an axis with no point nearby have no nodes."""

    def __init__(self, points: Floats, bandwidths: Floats, per_bandwidth: int, reach: float) -> None:
        self.per_bandwidth = per_bandwidth
        self.origin = np.median(points, axis=0)
        self.steps = bandwidths / per_bandwidth
        places = (points - self.origin) / self.steps
        self._below = np.floor(places)
        self._fractions = places - self._below
        margin = math.ceil(reach * per_bandwidth)
        self.nodes = [around(np.unique(column), margin) for column in self._below.T]
        self.shape = tuple(map(len, self.nodes))
        self.size = math.prod(self.shape)

    def corners(self) -> list[tuple[Ints, Floats]]:
        """For each corner of the box around each point: the node's flat index, and its share of the point."""
        below = [
            np.searchsorted(nodes, column) for nodes, column in zip(self.nodes, self._below.T, strict=True)
        ]
        first = np.ravel_multi_index(below, self.shape)
        corners: list[tuple[Ints, Floats]] = [(first, np.ones(len(first)))]
        for axis, fraction in enumerate(self._fractions.T):
            sides = ((0, 1 - fraction), (math.prod(self.shape[axis + 1 :]), fraction))
            corners = [(index + step, share * side) for index, share in corners for step, side in sides]
        return corners

    def sums(self, corners: list[tuple[Ints, Floats]], values: Floats, power: int = 1) -> Floats:
        """At each node, the sum over points of value * kernel ** power. The kernel's peak is 1."""
        grid: Floats = np.zeros(self.size)
        for index, share in corners:
            grid += np.bincount(index, share * values, self.size)
        for nodes in self.nodes:
            # Each pass blurs the leading axis and moves it to the end.
            grid = self._blur(grid.reshape(len(nodes), -1), nodes, power).T
        return grid.ravel()

    def own_weight(self) -> Floats:
        """What a point of value 1 adds to the sums when they are read back at its own place."""
        apart = 2 * self._fractions * (1 - self._fractions)
        peak, beside = self._kernel(np.array([0.0, 1.0]), 1)
        return np.prod((1 - apart) * peak + apart * beside, axis=1)

    def _kernel(self, gaps: Floats, power: int) -> Floats:
        # Sharing a point between two nodes has already spread it by a variance of 1/6.
        wanted = self.per_bandwidth**2 / power
        variance = wanted - 1 / 6
        return np.exp(-np.minimum(gaps**2 / (2 * variance), 200)) * math.sqrt(wanted / variance)

    def _blur(self, grid: Floats, nodes: Floats, power: int) -> Floats:
        blurred = np.empty_like(grid)
        tail = math.ceil(_TAIL * self.per_bandwidth)
        for start in range(0, len(nodes), _BAND):
            rows, near = slice(start, start + _BAND), slice(max(start - tail, 0), start + _BAND + tail)
            blurred[rows] = self._kernel(nodes[rows, None] - nodes[near], power) @ grid[near]
        return blurred


def around(occupied: Floats, margin: int) -> Floats:
    """Every whole number from `margin` below an occupied one to `margin` + 1 above it."""
    counts = np.minimum(np.diff(occupied, append=np.inf), 2 * margin + 2).astype(np.int64)
    offsets = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.repeat(occupied - margin, counts) + offsets
