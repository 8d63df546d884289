"""The distribution of the target at each of some rows: a weighted mixture of the members' distributions."""

from collections.abc import Sequence

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.kde.members import Frame, Member

_BISECTIONS = 34
_SURE = 1e-12


class MemberForecast:
    """One member's distributions. Densities are exact; the rest is read from the CDF at fixed nodes."""

    def __init__(self, member: Member, frame: Frame, x: Floats) -> None:
        self._warp, self._frame, self._curves = member.family.warp, frame, member.shape.curves
        self._weights = member.shape.weights(x)
        self._cdfs = self._weights @ self._curves.cdfs

    def log_density(self, values: Floats) -> Floats:
        stretch = np.log(self._warp.slope(values) / self._frame.scale)
        return self._curves.log_density(self._weights, self._residuals(values)) + stretch

    def cdf(self, values: Floats) -> Floats:
        from scipy.special import ndtr, ndtri

        nodes, residuals = self._curves.nodes, self._residuals(values)
        upper = np.clip(np.searchsorted(nodes, residuals), 1, len(nodes) - 1)
        share = np.clip((residuals - nodes[upper - 1]) / (nodes[upper] - nodes[upper - 1]), 0, 1)
        # Interpolating normal scores is exact for one normal curve, and close for a mixture.
        below, above = ndtri(
            np.clip(self._cdfs[np.arange(len(values)), [upper - 1, upper]], _SURE, 1 - _SURE)
        )
        return ndtr(below + share * (above - below))

    def extent(self) -> Floats:
        return self._values(self._curves.nodes[[0, -1]])

    def moments(self, low: float, high: float) -> Floats:
        """The mass between two values, and the first moment of that mass, as (2, rows)."""
        values = self._values(self._curves.nodes)
        inside = np.clip(values, low, high)
        masses = np.diff(self._cdfs)
        if np.isfinite([low, high]).any():
            masses *= np.diff(inside) / np.maximum(np.diff(values), 1e-300)
        return np.array([masses.sum(axis=1), np.sum(masses * (inside[:, 1:] + inside[:, :-1]), axis=1) / 2])

    def _residuals(self, values: Floats) -> Floats:
        return (self._warp(values) - self._frame.location) / self._frame.scale

    def _values(self, residuals: Floats) -> Floats:
        return self._warp.undo(self._frame.location[:, None] + self._frame.scale[:, None] * residuals)


class Forecast:
    """The mixture, cut off at `bounds` and scaled up to make good the loss. Values are in standard units."""

    def __init__(self, parts: Sequence[MemberForecast], weights: Floats, bounds: tuple[float, float]) -> None:
        self._parts, self._weights, self._bounds = parts, weights, bounds
        extents = np.clip([part.extent() for part in parts], *bounds)
        self._low, self._high = extents[:, :, 0].min(axis=0), extents[:, :, 1].max(axis=0)
        self._below = self._cdf(self._low)
        self._inside = np.maximum(self._cdf(self._high) - self._below, _SURE)

    def log_density(self, values: Floats) -> Floats:
        each = np.array([part.log_density(values) for part in self._parts]) + np.log(self._weights)[:, None]
        possible = (self._bounds[0] <= values) & (values <= self._bounds[1])
        return np.where(possible, np.logaddexp.reduce(each) - np.log(self._inside), -np.inf)

    def mean(self) -> Floats:
        mass, moment = np.tensordot(self._weights, [part.moments(*self._bounds) for part in self._parts], 1)
        return np.clip(moment / np.maximum(mass, 1e-300), self._low, self._high)

    def quantile(self, probability: float) -> Floats:
        wanted = self._below + probability * self._inside
        # Halving on the scale of asinh finds the bulk quickly however far the tails reach.
        low, high = np.arcsinh(self._low), np.arcsinh(self._high)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            short = self._cdf(np.sinh(middle)) < wanted
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return np.sinh((low + high) / 2)

    def _cdf(self, values: Floats) -> Floats:
        return self._weights @ [part.cdf(values) for part in self._parts]
