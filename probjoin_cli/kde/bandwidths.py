"""One bandwidth per column, by leave-one-out likelihood."""

import math

import numpy as np
from numpy.typing import ArrayLike

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.kde import columns
from probjoin_cli.kde.ascent import ascend
from probjoin_cli.kde.likelihood import LeaveOneOut

MAX_SCORED = 2_000
"""With more rows than this, so many are scored, each against all the rest."""
MAX_COMPARED = 20_000
"""With more than this, a sample's bandwidths are narrowed at the rate that theory gives."""
WIDEST = 1e3
"""In standard deviations. A predictor this wide has no effect."""
UNBOUNDED = (-math.inf, math.inf)
_PILOT_FROM = 800
_TARGET_BEND, _PREDICTOR_BEND = 1.2, 0.15


def select_bandwidths(
    target: ArrayLike, predictors: ArrayLike | None = None, bounds: tuple[float, float] = UNBOUNDED
) -> Floats:
    """The target's bandwidth and then each predictor's, in their own units.

    They maximise the leave-one-out log likelihood of the target given the predictors, under Gaussian
    kernels that are reflected at any `bounds` of the target.
    """
    return Selection(*columns.checked(target, predictors), bounds).best()


class Selection:
    """The likelihood of one table as a function of its bandwidths. The arrays must already be checked.

    With `targets` of 2, the first predictor is a second target, and the density is that of the pair.
    """

    def __init__(
        self, target: Floats, predictors: Floats, bounds: tuple[float, float] = UNBOUNDED, targets: int = 1
    ) -> None:
        table = np.column_stack([target, predictors])
        self._targets = targets
        self._table, centres, self._spreads = columns.standardised(table)
        self._mirrors = [(bound - centres[0]) / self._spreads[0] for bound in bounds if math.isfinite(bound)]
        self._groups = columns.twin_groups(target, predictors)
        least = [*map(columns.narrowest, table.T[:targets]), *map(columns.narrowest_given, table.T[targets:])]
        self._least = np.minimum(np.maximum(least / self._spreads, 1e-5), WIDEST)

    def best(self, tolerance: float = 3e-5, scored: int = MAX_SCORED) -> Floats:
        return self._best(len(self._table), tolerance, scored) * self._spreads

    def log_densities(self, bandwidths: Floats) -> Floats:
        """Each row's log density when it is left out."""
        rows = np.arange(len(self._table))
        scores = self._likelihood(rows, len(rows))(bandwidths / self._spreads, precise=True)[0]
        return scores + math.log((1 + len(self._mirrors)) / self._spreads[: self._targets].prod())

    def _best(self, rows: int, tolerance: float, scored: int) -> Floats:
        width = self._table.shape[1]
        rate = -1 / (4 + width)
        if rows > MAX_COMPARED:
            return np.maximum(
                self._best(MAX_COMPARED, tolerance, scored) * (rows / MAX_COMPARED) ** rate, self._least
            )
        if rows >= _PILOT_FROM:
            # A quarter of the rows find the neighbourhood at a sixteenth of the cost. A predictor that they
            # ignore is given another chance, since the likelihood is flat once a bandwidth is wide.
            start = np.minimum(self._best(rows // 4, 1e-4, scored) * 4**rate, 2.0)
        else:
            start = np.full(width, 1.06 * rows**rate)
        likelihood = self._likelihood(columns.sample_rows(len(self._table), rows), scored)

        # The search is over asinh(1 / bandwidth): like a logarithm for narrow bandwidths, while the infinite
        # one of a useless predictor lies at zero, a few steps away.
        def objective(point: Floats) -> tuple[float, Floats]:
            scores, gradient = likelihood(1 / np.sinh(point))
            return scores.sum() / len(scores), gradient / (np.tanh(point) * -len(scores))

        box = np.full(width, math.asinh(1 / WIDEST)), np.arcsinh(1 / self._least)
        bends = np.array([_TARGET_BEND] * self._targets + [_PREDICTOR_BEND] * (width - self._targets))
        return 1 / np.sinh(ascend(objective, np.arcsinh(1 / start), box, bends, tolerance))

    def _likelihood(self, rows: Ints, scored: int) -> LeaveOneOut:
        table, groups = self._table[rows], None if self._groups is None else self._groups[rows]
        if groups is not None and groups.min() == groups.max():
            groups = None
        if self._mirrors:
            images = [np.column_stack([2 * mirror - table[:, 0], table[:, 1:]]) for mirror in self._mirrors]
            table = np.vstack([table, *images])
            groups = np.tile(rows if groups is None else groups, 1 + len(images))
        return LeaveOneOut(table, columns.sample_rows(len(rows), scored), groups, self._targets)
