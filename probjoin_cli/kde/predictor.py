"""Predictions of a target's whole distribution, from several models averaged by stacking."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from probjoin_cli.core.arrays import Bools, Floats, Ints
from probjoin_cli.errors import DataError, UsageError
from probjoin_cli.kde import columns, warps
from probjoin_cli.kde.bandwidths import UNBOUNDED
from probjoin_cli.kde.forecast import Forecast, MemberForecast
from probjoin_cli.kde.likelihood import LOG_FLOOR
from probjoin_cli.kde.members import Family, Member
from probjoin_cli.kde.neighbourhoods import nearby_order
from probjoin_cli.kde.shapes import NormalShape, left_out_log_densities

MIN_ROWS = 10
_STACKED_ROWS = 10_000
_PRIOR_ROWS = 0.3
"""Each member starts with the credit of this many rows, which keeps the weights from chasing noise."""
_LEAST_WEIGHT = 0.002
_SURPRISE = 1e-4
"""The weight of a very wide member, which gives a value unlike any seen a low but sane density."""
_EXTRAPOLATION = 0.5
"""Trends are followed for this share of a predictor's range beyond its ends, and then held."""
_WILDEST = 8.0
_BLOCK = 1_024


@dataclass(frozen=True)
class Prediction:
    """One value per row, NaN where a predictor is missing."""

    mean: Floats
    low: Floats
    high: Floats
    log_density: Floats
    """Of the target's given value; NaN where there is none."""
    far: Bools
    """Whether a predictor lies well outside the range that was fitted."""


class Predictor:
    """Fit on construction. `weights` gives each model's share of the average, by name.

    `strays` counts the rows left out because their target is so wild that it would set every mean.
    """

    def __init__(
        self,
        target: ArrayLike,
        predictors: ArrayLike,
        bounds: tuple[float, float] = UNBOUNDED,
        progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        y, x = columns.checked(target, predictors, MIN_ROWS)
        columns.check_bounds(y, bounds)
        strays = columns.strays(y)
        self.strays = int(strays.sum())
        y, x = columns.checked(y[~strays], x[~strays])
        self._varying = np.array([not columns.is_constant(column) for column in x.T], dtype=bool)
        if not self._varying.any():
            raise DataError("no predictor varies, so there is nothing to predict from")
        y, x = columns.without_copies(y, x[:, self._varying])
        self.rows = len(y)
        self._centre, self._spread = columns.centre_and_spread(y)
        self._bounds = (bounds[0] - self._centre) / self._spread, (bounds[1] - self._centre) / self._spread
        y = (y - self._centre) / self._spread
        self._inputs = _Inputs(x)
        x = self._inputs(x)[0]

        bent = warps.most_normal(y, x)
        shapes = [warps.straight(y), *([] if bent.is_straight else [bent])]
        members: list[Member] = []
        for done, warp in enumerate(shapes):
            progress(done / len(shapes))
            members += Family(warp, y, x).members(x)
        rows = columns.sample_rows(len(y), _STACKED_ROWS)
        weights = _stacked(np.array([_left_out(member, y, x, rows) for member in members]))
        kept = weights >= _LEAST_WEIGHT
        weights = weights[kept] / weights[kept].sum()
        self._members = [member for member, keep in zip(members, kept, strict=True) if keep]
        self.weights = {
            member.name: float(weight) for member, weight in zip(self._members, weights, strict=True)
        }
        self._members.append(
            Member("surprise", members[0].family, "kernel density", NormalShape(1, 3, 10, 100))
        )
        self._weights = np.append(weights * (1 - _SURPRISE), _SURPRISE)

    def predict(
        self, predictors: ArrayLike, target: ArrayLike | None = None, level: float = 0.95
    ) -> Prediction:
        """The mean and the equal-tailed interval at each row, and the log density of `target` there."""
        if not 0 < level < 1:
            raise UsageError(f"the level must be between 0 and 1, such as 0.95, not {level:g}")
        x = columns.checked_queries(predictors, len(self._varying))[:, self._varying]
        y = np.full(len(x), np.nan) if target is None else columns.checked_queries(target, 1)[:, 0]
        if len(y) != len(x):
            raise DataError("the target needs one value per row of predictors")
        y = (y - self._centre) / self._spread
        results, far = np.full((4, len(x)), np.nan), np.zeros(len(x), bool)
        complete = np.flatnonzero(~np.isnan(x).any(axis=1))
        inputs, far[complete] = self._inputs(x[complete])
        order = nearby_order(inputs)
        for start in range(0, len(order), _BLOCK):
            block = order[start : start + _BLOCK]
            rows, forecast = complete[block], self._forecast(inputs[block])
            results[:3, rows] = (
                forecast.mean(),
                forecast.quantile(0.5 - level / 2),
                forecast.quantile(0.5 + level / 2),
            )
            if not np.isnan(y[rows]).all():
                results[3, rows] = forecast.log_density(np.nan_to_num(y[rows]))
        mean, low, high = results[:3] * self._spread + self._centre
        return Prediction(
            mean, low, high, np.where(np.isnan(y), np.nan, results[3] - np.log(self._spread)), far
        )

    def _forecast(self, x: Floats) -> Forecast:
        frames = {family: family.frames(x) for family in {member.family for member in self._members}}
        parts = [MemberForecast(member, frames[member.family][member.frame], x) for member in self._members]
        return Forecast(parts, self._weights, self._bounds)


class _Inputs:
    """Predictors in standard units with their long tails pulled in, so that no outlier has much leverage."""

    def __init__(self, x: Floats) -> None:
        table, self._centres, self._spreads = columns.standardised(x)
        self._warps = [warps.most_normal(column) for column in table.T]
        warped = self._warped(x)
        reach = np.maximum(_WILDEST, 2 * np.quantile(np.abs(warped), 0.95, axis=0))
        low, high = np.maximum(warped.min(axis=0), -reach), np.minimum(warped.max(axis=0), reach)
        self._limits = low - _EXTRAPOLATION * (high - low), high + _EXTRAPOLATION * (high - low)

    def __call__(self, x: Floats) -> tuple[Floats, Bools]:
        """The inputs of the models, and whether each row had to be brought nearer."""
        warped = self._warped(x)
        held = np.clip(warped, *self._limits)
        return held, np.any(held != warped, axis=1)

    def _warped(self, x: Floats) -> Floats:
        table = (x - self._centres) / self._spreads
        return np.column_stack([warp(column) for warp, column in zip(self._warps, table.T, strict=True)])


def _left_out(member: Member, y: Floats, x: Floats, rows: Ints) -> Floats:
    family = member.family
    frame = family.left_out[member.frame]
    scores = left_out_log_densities(member.shape, family.residuals(member.frame), x, rows)
    return scores + np.log(family.warp.slope(y[rows]) / frame.scale[rows])


def _stacked(log_densities: Floats) -> Floats:
    """The weights of the members (rows of `log_densities`) whose mixture best predicts the left-out rows."""
    densities = np.exp(np.maximum(log_densities, LOG_FLOOR))
    weights = np.full(len(densities), 1 / len(densities))
    for _ in range(500):
        credit = weights * (densities @ (1 / (weights @ densities))) + _PRIOR_ROWS
        weights = credit / credit.sum()
    return weights
