"""The shape of what a regression leaves unexplained, as a mixture of normal curves."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.kde.bandwidths import Selection
from probjoin_cli.kde.columns import sample_rows
from probjoin_cli.kde.likelihood import LOG_ROOT_TAU
from probjoin_cli.kde.neighbourhoods import EXACT_ROWS, Neighbourhoods

_BINS = 300
_NODES = 150
_TAIL_DEGREES = 30.0
"""Neighbours are weighted by a Student's t, so that where rows are sparse more of them count."""
_ADAPTATION = 0.3
_SHARPENING = 0.6
"""Averaging with other models smooths too, so the kernels are narrower than they would be alone."""
_PILOT_ROWS = 10_000
_BLOCK = 2_048


@dataclass(frozen=True)
class Curves:
    """Normal curves. `weights` are (rows, curves), and add to 1 in each row."""

    centres: Floats
    widths: Floats

    def log_density(self, weights: Floats, values: Floats) -> Floats:
        z = np.clip((values[:, None] - self.centres) / self.widths, -1e100, 1e100)
        exponents = np.where(weights > 0, z * z / -2, -np.inf)
        top = exponents.max(axis=1)
        heights = np.exp(np.maximum(exponents - top[:, None], -200)) * weights
        return np.log(heights @ (1 / self.widths)) + top - LOG_ROOT_TAU

    @cached_property
    def nodes(self) -> Floats:
        """Rising values, close together wherever a mixture of these curves can have mass."""
        around = (self.centres + np.linspace(-6, 6, 49)[:, None] * self.widths).ravel()
        even = np.linspace(around.min(), around.max(), _NODES)
        return np.union1d(even, np.quantile(around, np.linspace(0, 1, 2 * _NODES)[1:-1]))

    @cached_property
    def cdfs(self) -> Floats:
        """(curves, nodes)"""
        from scipy.special import ndtr

        return ndtr(np.maximum((self.nodes - self.centres[:, None]) / self.widths[:, None], -9))


class Shape(Protocol):
    curves: Curves

    def weights(self, x: Floats, left_out: Ints | None = None) -> Floats:
        """The curves' weights at each row of predictors, perhaps each without one of the fitted rows."""


class NormalShape:
    """An even mixture of centred curves, the same whatever the predictors."""

    def __init__(self, *widths: float) -> None:
        self.curves = Curves(np.zeros(len(widths)), np.array(widths))

    def weights(self, x: Floats, left_out: Ints | None = None) -> Floats:
        count = len(self.curves.widths)
        return np.full((len(x), count), 1 / count)


class KernelShape:
    """A conditional kernel density whose kernels widen where the density is low (Abramson's rule)."""

    def __init__(self, values: Floats, x: Floats, narrowest: float) -> None:
        bandwidths = Selection(values, x).best(tolerance=2e-4, scored=800)
        self._bandwidths = bandwidths[1:]
        order = np.argsort(values, kind="stable")
        self._ranks = np.argsort(order)
        self._values, points = values[order], x[order] / self._bandwidths
        self._right = np.column_stack([-2 * points, np.square(points).sum(axis=1), np.ones(len(points))])
        self._neighbourhoods = Neighbourhoods(points)
        self._curve_of_row = _bins(self._values)

        self.curves = self._even_curves = self._curves(np.full(len(values), max(bandwidths[0], narrowest)))
        sample = sample_rows(len(values), _PILOT_ROWS)
        sampled = left_out_log_densities(self, values, x, order[sample])
        pilot = np.interp(np.arange(len(values)), sample, sampled)
        factors = np.exp(np.clip(_ADAPTATION * (np.median(pilot) - pilot), -1.0, 1.5))
        self.curves = self._curves(np.maximum(_SHARPENING * bandwidths[0] * factors, narrowest))

    def unadapted(self) -> "KernelShape":
        """The same density with every kernel at the leave-one-out bandwidth."""
        plain = copy.copy(self)
        plain.curves = self._even_curves
        return plain

    def weights(self, x: Floats, left_out: Ints | None = None) -> Floats:
        points = x / self._bandwidths
        left = np.column_stack([points, np.ones(len(points)), np.square(points).sum(axis=1) + _TAIL_DEGREES])
        power = np.float32(-(_TAIL_DEGREES + points.shape[1]) / 2)
        weights = np.zeros((len(points), len(self.curves.centres)))
        for queries, rows in self._neighbourhoods.blocks(points):
            remoteness = (left[queries] @ self._right[rows].T).astype(np.float32)
            exponents = np.log(np.maximum(remoteness, 1, out=remoteness)) * power
            if left_out is not None:
                exponents[self._ranks[left_out[queries], None] == rows] = -np.inf
            exponents -= exponents.max(axis=1, keepdims=True)
            nearness = np.exp(np.maximum(exponents, -60, out=exponents))
            curves = self._curve_of_row[rows]
            firsts = np.flatnonzero(np.diff(curves, prepend=-1))
            weights[queries[:, None], curves[firsts]] = np.add.reduceat(nearness, firsts, axis=1)
        return weights / weights.sum(axis=1, keepdims=True)

    def _curves(self, widths: Floats) -> Curves:
        """One curve per bin, with the mean and variance of its rows' kernels."""
        bins = self._curve_of_row
        counts = np.bincount(bins)
        centres = np.bincount(bins, self._values) / counts
        return Curves(
            centres, np.sqrt(np.bincount(bins, widths**2 + (self._values - centres[bins]) ** 2) / counts)
        )


def left_out_log_densities(shape: Shape, values: Floats, x: Floats, rows: Ints) -> Floats:
    blocks = (rows[start : start + _BLOCK] for start in range(0, len(rows), _BLOCK))
    return np.concatenate(
        [shape.curves.log_density(shape.weights(x[block], block), values[block]) for block in blocks]
    )


def _bins(rising: Floats) -> Ints:
    """A bin for each value of a small table; for a large one, a few hundred narrow bins."""
    if len(rising) <= EXACT_ROWS:
        return np.arange(len(rising))
    edges = np.union1d(
        np.quantile(rising, np.linspace(0, 1, _BINS)), np.linspace(rising[0], rising[-1], _BINS)
    )
    return np.unique(np.searchsorted(edges, rising), return_inverse=True)[1]
