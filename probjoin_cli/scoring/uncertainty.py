"""How far scores could be off, because the tables' rates come from samples and the model is not exact.

Each cell's rates have a Dirichlet posterior, and its error reaches the scores through their slopes (the delta
method). The slopes are found by nudging one table at a time, so every estimator has them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.core.probability import FLOOR, covariance, log_odds, normalise, shifted
from probjoin_cli.errors import Assumption
from probjoin_cli.evidence.lookup import Evidence
from probjoin_cli.evidence.margins import people_in_cells
from probjoin_cli.evidence.prepare import Prepared
from probjoin_cli.scoring.model import Model

_NUDGE = 1e-5
# The model's own error in log-odds: in any group, and for each unit by which the tables move the group.
_GROUP_ERROR, _REACH_ERROR = 0.18, 0.15


@dataclass(frozen=True)
class Exposure:
    """What some scores owe to one source of error. Each array is (rows, shown classes, classes).

    All three add up over people, but `own` only among those of one unit: they share its error.
    """

    source: int
    units: Ints
    own: Floats
    slopes: Floats
    through_base: Floats


@dataclass(frozen=True)
class _Source:
    """A table, or the base rate as a table of one cell. Arrays have an extra cell for the unmatched."""

    table: int | None
    units: Ints
    errors: Floats
    """(cells + 1, classes): the standard error of each log rate, before the rates are made to add up to 1."""
    leverage: Floats
    """(cells + 1, classes): how a cell's error shows in the table's own base rate."""
    base_covariance: Floats


class Uncertainty:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.exact_tables = [each.table.name for each in model.prepared if each.worth is None]
        """Tables with neither counts nor margins of error, which are taken at their word."""
        left_out = "no counts or margins of error, so the bounds leave out any error in the rates of "
        self.warnings = [Assumption(left_out + ", ".join(self.exact_tables))] if self.exact_tables else []
        self._base_rate_error = np.zeros(len(model.shown_classes))
        if model.base_rate_error is not None and not model.is_shifted:
            self._base_rate_error = model.base_rate_error[: len(model.shown_classes)]
        self._sources = [
            self._table(t, each) for t, each in enumerate(model.prepared) if each.worth is not None
        ]
        if (worth := self._base_worth()) is not None:
            errors = np.stack([1 / np.sqrt(worth * model.base.rates)] * 2)
            self._sources.append(_Source(None, np.zeros(2, int), errors, 0 * errors, np.diag(0 * errors[0])))

    def exposures(self, evidence: Evidence, scores: Floats) -> Iterator[Exposure]:
        shown = len(self._model.shown_classes)
        for number, source in enumerate(self._sources):
            slopes = np.empty((shown, len(evidence.base), len(evidence))).transpose(2, 0, 1)
            for moved in range(len(evidence.base) - 1):
                nudged = self._model.score(_Nudged(evidence, source.table, moved))
                slopes[:, :, moved] = (nudged - scores)[:, :shown] / _NUDGE
            slopes[:, :, -1] = -slopes[:, :, :-1].sum(axis=2)
            cells = np.zeros(len(evidence), int) if source.table is None else evidence.cells[:, source.table]
            errors, leverage = (
                a.T.take(cells, axis=1).T[:, None, :] for a in (source.errors, source.leverage)
            )
            yield Exposure(number, source.units.take(cells), slopes * errors, slopes, slopes * leverage)

    def base_correction(self, source: int, slopes: Floats, through_base: Floats) -> Floats:
        """(rows, shown classes): what to add to the sum of `own` squared.

        Evidence is measured against the table's own base rate, so error that all its cells share cancels.
        """
        moved = np.tensordot(self._sources[source].base_covariance, slopes, (1, 2)).transpose(1, 2, 0)
        return (slopes * (moved - 2 * through_base)).sum(axis=2)

    def bounds(self, evidence: Evidence, scores: Floats, level: float) -> tuple[Floats, Floats]:
        """(rows, shown classes) twice: the quantiles of the beta with each score's mean and variance."""
        means = scores[:, : len(self._model.shown_classes)]
        variances = np.zeros_like(means)
        for each in self.exposures(evidence, scores):
            variances += (each.own**2).sum(axis=2)
            variances += self.base_correction(each.source, each.slopes, each.through_base)
        variances += (self._base_rate_error * means * (1 - means)) ** 2
        low, high = _beta_bounds(np.clip(means, 1e-9, 1 - 1e-9), np.maximum(variances, 1e-30), level)
        return np.minimum(low, means), np.maximum(high, means)

    def of_the_model(self, people: Floats, expected: Floats, chance: Floats) -> Floats:
        """(groups, shown classes): the variance that a total owes to the model, and not to any one cell.

        The arguments are sums over the estimated people of each group of a list: of 1, of p and of p(1 - p).
        An error of e in log-odds moves a total by e times the last.
        """
        model = self._model
        means = np.clip(expected / np.maximum(people, 1), FLOOR, 1 - FLOOR)
        # What the model misses in one group it overshoots in others, so over the whole list it cancels.
        others = 1 - chance / np.maximum(chance.sum(axis=0), FLOOR)
        # Tables that are each right can still add up wrongly, the more so the further they move a score.
        centre = (
            np.average(means, 0, people + FLOOR) if model.is_shifted else model.base.rates[: means.shape[1]]
        )
        reach = (log_odds(means) - log_odds(centre)) * (len(set(model.lookup.overlap.voices)) > 1)
        return chance**2 * (
            (_GROUP_ERROR * model.tables[0].reach) ** 2 * others
            + (_REACH_ERROR * reach) ** 2
            + self._base_rate_error**2
        )

    def _table(self, index: int, prepared: Prepared) -> _Source:
        table, worth = prepared.table, prepared.worth
        assert worth is not None
        units = np.arange(len(worth)) if table.regions is None else table.regions
        errors = 1 / np.sqrt(worth[:, None] * prepared.rates)
        shares, base = np.zeros(len(worth)), self._model.lookup.references[index]
        if self._model.estimator.uses_base_rate and prepared.own_base is not None and table.regions is None:
            shares = normalise(people_in_cells(table))
        errors, leverage = (np.pad(a, ((0, 1), (0, 0))) for a in (errors, np.outer(shares / worth, 1 / base)))
        spread = covariance(prepared.rates, shares**2 / worth) / np.outer(base, base)
        return _Source(index, np.append(units, 0), errors, leverage, spread)

    def _base_worth(self) -> float | None:
        """The sample size behind the base rate, if it was taken from tables that have one."""
        worths = {}
        for each in self._model.prepared:
            total = each.table.margin(frozenset())
            table = total if total is not None and total.sizes is not None else each.table
            if each.table.name in self._model.base.tables and table.sizes is not None:
                shares = normalise(people_in_cells(table))
                # Tables that imply the very same base rate were made from one sample.
                worths[tuple(f"{each:.5g}" for each in table.in_own_units(shares @ table.rates))] = 1 / (
                    shares**2 @ (1 / table.sizes)
                )
        if not worths:
            return None
        # The median of n samples is about as precise as the mean of 2n/pi, and a little more when n is small.
        samples = len(worths) if len(worths) < 3 else len(worths) * 2 / np.pi + 0.35
        return float(np.median(list(worths.values())) * samples)


class _Nudged(Evidence):
    """The evidence, had one class been slightly commoner in one table, or with None in the base rate."""

    def __init__(self, original: Evidence, table: int | None, moved: int) -> None:
        super().__init__(original.lookup, original.cells.T, original.groups)
        self._original, self._table = original, table
        self._step = _NUDGE * (np.arange(len(self.base)) == moved)
        self.matched, self.shares, self.patterns = original.matched, original.shares, original.patterns
        if table is None:
            self.base = shifted(self.base, self._step)

    @cached_property
    def published(self) -> Floats:
        return self._original.published + (self.rates - self._original.rates)

    @cached_property
    def rates(self) -> Floats:
        rates = self._original.rates.copy(order="K")
        if self._table is not None:
            rates[:, self._table] = shifted(rates[:, self._table], self._step)
        return rates

    @cached_property
    def values(self) -> Floats:
        values = self._original.values.copy(order="K")
        for index, each in enumerate(self.lookup.prepared):
            if index == self._table:
                values[:, index] += np.outer(self._step, self.shares[:, index]).T
            elif self._table is None and each.own_base is None:
                values[:, index] -= np.outer(self._step, self.shares[:, index]).T
        return values


_LOG_SHAPES = np.linspace(np.log(0.02), np.log(1e6), 256)


def _beta_bounds(means: Floats, variances: Floats, level: float) -> list[Floats]:
    from scipy.ndimage import map_coordinates
    from scipy.special import expit

    size = means * (1 - means) / variances
    a, b = means * size, (1 - means) * size
    places = [(np.log(shape) - _LOG_SHAPES[0]) / (_LOG_SHAPES[1] - _LOG_SHAPES[0]) for shape in (a, b)]
    centre, error = np.log(a / b), np.sqrt(1 / a + 1 / b)
    reach = _reach(level)
    down, up = (map_coordinates(reach, at, order=1, mode="nearest") for at in (places, places[::-1]))
    return [expit(centre + down * error), expit(centre - up * error)]


@cache
def _reach(level: float) -> Floats:
    """A beta's lower bound in standard errors of log-odds, by its shapes: a quantile per row would be slow."""
    from scipy.special import betaincinv, logit

    a, b = np.meshgrid(np.exp(_LOG_SHAPES), np.exp(_LOG_SHAPES), indexing="ij")
    lower = np.clip(betaincinv(a, b, (1 - level) / 2), 1e-300, 1 - 1e-15)
    reach: Floats = (logit(lower) - np.log(a / b)) / np.sqrt(1 / a + 1 / b)
    return reach
