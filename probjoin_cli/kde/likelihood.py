"""The leave-one-out likelihood of a conditional kernel density, and its gradient.

With z = value / bandwidth, row i scores log sum_j K(zy) K(zx) - log sum_j K(zx) - log hy over the other
rows j. Its derivative by a log bandwidth is the mean of that column's squared gap under the first sum's
weights less its mean under the second's. Exponents and means are both matrix products, made in blocks that
fit the processor's cache.
"""

import math

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints

LOG_ROOT_TAU = math.log(math.tau) / 2
LOG_FLOOR = -30.0
"""The least log density of a row, in standard units, so that one wild value cannot set the bandwidths."""
_FLOOR = math.exp(LOG_FLOOR)
_ROOT_TAU = math.sqrt(math.tau)
_NEGLIGIBLE, _GREATEST = np.float32(-60), np.float32(1)
"""Exponents are cut off here, because products of subnormal numbers are very slow."""
_BLOCK = 49_152
_SINGLE_PRECISION_REACH = 4_000.0
"""The greatest squared length of z at which single precision still gives exponents to three decimals."""
_FARTHEST = 1e4


class LeaveOneOut:
    """`table` is in standard units, its `targets` first. Rows that share a group are left out together."""

    def __init__(self, table: Floats, scored: Ints, groups: Ints | None, targets: int) -> None:
        table = table.clip(-_FARTHEST, _FARTHEST)
        rows, width = table.shape
        self._scored, self._groups, self._targets = scored, groups, targets
        self._reach = (table**2).max(axis=0)
        # The squared gap in column k between scored row i and row j is `gaps[k, i] @ powers[j]`.
        powers = np.column_stack([table, table**2, np.ones(rows)])
        gaps = np.zeros((width, len(scored), powers.shape[1]))
        for k, own in enumerate(table[scored].T):
            gaps[k, :, k], gaps[k, :, width + k], gaps[k, :, -1] = -2 * own, 1, own**2
        self._gaps = gaps.reshape(width, -1)
        self._double, self._single = ((each, each.T.copy()) for each in (powers, powers.astype(np.float32)))
        self._halves = np.full((2, width), -0.5)
        self._halves[1, :targets] = 0

    def __call__(self, bandwidths: Floats, precise: bool = False) -> tuple[Floats, Floats]:
        """Each scored row's log density, and the gradient of their sum by the log bandwidths."""
        precisions = bandwidths**-2.0
        factors = self._halves * precisions
        single = not precise and self._reach @ precisions < _SINGLE_PRECISION_REACH
        left = (factors @ self._gaps).reshape(2, len(self._scored), -1)
        sums = self._weighted_sums(left, *(self._single if single else self._double))
        totals = sums[:, :, -1]
        densities = (
            totals[0] / totals[1] / math.prod(width * _ROOT_TAU for width in bandwidths[: self._targets])
        )
        floored = densities + _FLOOR
        shares = densities / floored
        sums *= (shares / totals)[:, :, None]
        joint, marginal = sums.reshape(2, -1) @ self._gaps.T * precisions
        marginal[: self._targets] = shares.sum()
        return np.log(floored), joint - marginal

    def _weighted_sums(self, left: Floats, powers: Floats, right: Floats) -> Floats:
        """The powers added up under each scored row's joint weights, and under its marginal ones."""
        left = left.astype(powers.dtype, copy=False)
        count, rows = len(self._scored), len(powers)
        height = min(max(_BLOCK // rows, 8), count)
        space = np.empty((2, height, rows), powers.dtype)
        sums = np.empty_like(left)
        places = np.arange(height)
        for start in range(0, count, height):
            block = slice(start, start + height)
            scored = self._scored[block]
            exponents = np.matmul(left[:, block], right, out=space[:, : len(scored)])
            if self._groups is None:
                exponents[:, places[: len(scored)], scored] = -np.inf
            else:
                np.copyto(exponents, -np.inf, where=self._groups[scored, None] == self._groups)
            exponents -= exponents[1].max(axis=1, keepdims=True)
            exponents.clip(_NEGLIGIBLE, _GREATEST, out=exponents)
            np.matmul(np.exp(exponents, out=exponents), powers, out=sums[:, block])
        return sums.astype(float, copy=False)
