"""Raking: scores that reproduce every table. docs/estimators.md says when that is right."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.core.probability import normalise, shift_to_mean, shifted
from probjoin_cli.core.tables import Table
from probjoin_cli.errors import DataError
from probjoin_cli.estimators.base import Fitted, Training
from probjoin_cli.estimators.decorrelated import Decorrelated
from probjoin_cli.evidence.base_rate import weighted_median
from probjoin_cli.evidence.lookup import Evidence, padded
from probjoin_cli.evidence.margins import people_in_cells
from probjoin_cli.evidence.prepare import Prepared
from probjoin_cli.evidence.summary import Profiles

_SIGNIFICANT = 4.0  # standard errors
_ROUNDING = 0.0025  # how far a published rate may be off, however many people are behind it
_LEAST_MISFIT = 0.01  # the variance allowed to a cell's correction, as a share of the outcome's
_MOST_SWEEPS = 100
_FEW_PEOPLE = 100


class Raked(Decorrelated):
    """For a whole population: scores whose mean in each cell is that cell's rate.

    Starts from the default estimator and corrects each cell in turn, by as much as its noise warrants.
    """

    profiles = 1 << 19
    counts_cells = True
    takes_means = False

    def __init__(self, parameters: Mapping[str, Any], given: Floats) -> None:
        super().__init__(parameters, given)
        self._offsets = [padded(np.array(offsets).T, 0.0) for offsets in parameters["offsets"]]

    @classmethod
    def fit(cls, training: Training) -> Fitted:
        lookup, everyone = training.lookup, training.summary.everyone
        for table, listed in zip(lookup.tables, training.summary.people_by_cell, strict=True):
            _refuse_selected(table, listed)

        fewer = everyone.at_most(Decorrelated.profiles)
        start = Decorrelated.fit(
            replace(training, summary=replace(training.summary, everyone=fewer))
        ).parameters
        default = Decorrelated(start, training.given)
        pieces = np.array_split(everyone.cells, len(everyone) // 50_000 + 1, axis=1)
        scores = np.concatenate([default.score(lookup(piece)).T for piece in pieces], axis=1).T
        scores = np.maximum(scores, 1e-12)
        margins = [
            _Margin.of(*each, everyone, scores) for each in zip(lookup.prepared, everyone.cells, strict=True)
        ]

        intercept, scores = _rake(margins, scores)
        warnings = _contradictions(margins, scores)
        # A few people are no population, so the corrections grow with the list.
        strength = everyone.people**2 / (everyone.people**2 + _FEW_PEOPLE**2)
        if everyone.people < _FEW_PEOPLE:
            warnings = [f"raked needs a whole population; with under {_FEW_PEOPLE} people little was raked"]
        converged = not warnings
        if all(table.counts is None for table in lookup.tables):
            warnings.append(
                "no table has counts, so raked cannot check that the list is the whole population"
            )
        offsets = [(strength * margin.offsets).T.round(9).tolist() for margin in margins]
        parameters = {**start, "offsets": offsets, "level": (strength * intercept).tolist()}
        return Fitted(parameters, tuple(warnings), {"converged": converged})

    def terms(self, evidence: Evidence) -> Floats:
        return super().terms(evidence) + evidence.gather(self._offsets)

    def intercept(self, evidence: Evidence) -> Floats:
        return super().intercept(evidence) + self.parameters["level"]


@dataclass
class _Margin:
    """One table's cells over the list, and the correction of each so far."""

    prepared: Prepared
    cells: Ints
    weights: Floats
    people: Floats
    list_noise: Floats
    """(cells,): the variance of a cell's mean score that is due to who happens to be in it."""
    offsets: Floats

    @classmethod
    def of(cls, prepared: Prepared, cells: Ints, everyone: Profiles, scores: Floats) -> "_Margin":
        size = len(prepared.rates)
        people = np.bincount(cells + 1, everyone.weights, size + 1)[1:]
        margin = cls(prepared, cells, everyone.weights, people, np.zeros(size), np.zeros_like(prepared.rates))
        if people.any():
            spread = _distance(scores, margin.means(scores)[cells]) @ (everyone.weights * (cells >= 0))
            # In a sample of the list, it is the profiles that were drawn, not the people.
            drawn = people if everyone.complete else np.bincount(cells + 1, minlength=size + 1)[1:]
            margin.list_noise = (
                spread / max(people.sum() - np.count_nonzero(people), 1) / np.maximum(drawn, 1)
            )
        return margin

    @property
    def span(self) -> float:
        """From 0 to 1: how nearly the table has a rate for everyone in the list."""
        return float(np.interp(self.people.sum() / self.weights.sum(), [0.85, 0.97], [0, 1]))

    def means(self, scores: Floats) -> Floats:
        """(cells, classes): the mean score, or the cell's own rate where nobody is in it."""
        sums = [
            np.bincount(self.cells + 1, self.weights * each, len(self.people) + 1)[1:] for each in scores.T
        ]
        return normalise(np.stack(sums, axis=1) + 1e-12 * self.prepared.rates)


def _rake(margins: list[_Margin], scores: Floats) -> tuple[Floats, Floats]:
    """Penalised iterative proportional fitting. Returns the change of intercept and the final scores."""
    margins = [margin for margin in margins if margin.people.any()]
    # Tables that span the list cannot all be met unless they imply one overall rate: level them to the median.
    spans = np.array([margin.span for margin in margins])
    intercept = np.zeros(scores.shape[1])
    targets = [margin.prepared.rates for margin in margins]
    if spans.any():
        overall = np.array([normalise(margin.people) @ margin.prepared.rates for margin in margins])
        common = normalise(weighted_median(overall, normalise(spans)))
        intercept = spans.max() * shift_to_mean(scores, normalise(margins[0].weights), common)
        scores = shifted(scores, intercept)
        for place, margin in enumerate(margins):
            shares = normalise(margin.people)
            inside = normalise(shares @ margin.means(scores))
            targets[place] = shifted(
                targets[place], margin.span * shift_to_mean(targets[place], shares, inside)
            )

    stiffness = []
    for margin, target in zip(margins, targets, strict=True):
        worth = margin.prepared.worth
        noise = margin.list_noise + (0 if worth is None else 1 / worth)
        misfit = normalise(margin.people) @ (_distance(margin.means(scores), target) - noise)
        stiffness.append(noise[:, None] / max(float(misfit), _LEAST_MISFIT))

    for _ in range(_MOST_SWEEPS):
        before = scores
        for margin, target, stiff in zip(margins, targets, stiffness, strict=True):
            step = (np.log(target / margin.means(scores)) - stiff * margin.offsets) / (1 + stiff)
            step[margin.people == 0] = 0
            margin.offsets += step
            scores = normalise(scores * padded(np.exp(step), 1.0).take(margin.cells, axis=1).T)
        if np.abs(scores - before).max(initial=0) < 1e-4:
            break
    return intercept, scores


def _contradictions(margins: list[_Margin], scores: Floats) -> list[str]:
    """A warning for each table that the scores miss by more than its noise."""
    warnings = []
    for margin in (margin for margin in margins if margin.people.any()):
        table, present = margin.prepared.table, margin.people > 0
        means, shares = margin.means(scores), normalise(margin.people)
        noise = margin.list_noise + (0 if table.sizes is None else 1 / table.sizes)
        variances = noise[:, None] * means * (1 - means)
        gaps = table.rates - means
        by_cell = (gaps**2 / (variances + _ROUNDING**2))[present].mean(axis=1)
        overall = np.abs(shares @ gaps) / np.sqrt(shares**2 @ variances + _ROUNDING**2)
        if _beyond_chance(by_cell.sum(), len(by_cell)) or overall.max() > _SIGNIFICANT:
            warnings.append(
                f"raked did not converge: the tables contradict each other, and the scores miss the rates of "
                f"{table.name} by {shares @ np.abs(gaps).max(axis=1):.3f} on average"
            )
    return warnings


def _refuse_selected(table: Table, listed: Ints) -> None:
    if table.counts is None or not listed.any():
        return
    counted = people_in_cells(table)
    kept = counted > 0
    if not listed[kept].any():
        return
    ours, theirs = normalise(listed[kept].astype(float)), normalise(counted[kept])
    sizes = np.array([listed[kept].sum(), (counted if table.sizes is None else table.sizes)[kept].sum()])
    noise, both = (1 / sizes).sum(), normalise(sizes) @ np.stack([ours, theirs])
    distance = ((ours - theirs) ** 2 / both).sum()
    freedom = max(len(ours) - 1, 1)
    # A difference must be both real and large enough to matter: no list is exactly a census.
    unlike = _beyond_chance(distance / noise, freedom) and distance - freedom * noise > 0.04
    # With many small cells, a lean toward high or low rates shows long before the cells do one by one.
    deviations = table.rates[kept] - both @ table.rates[kept]
    lean = np.abs((ours - theirs) @ deviations) / np.sqrt(both @ deviations**2 + 1e-12)
    if unlike or lean.max() > max(_SIGNIFICANT * np.sqrt(noise), 0.15):
        raise DataError(
            f"raked needs the whole population that the tables describe, but the list's make-up by "
            f"{' and '.join(table.keys)} contradicts the counts of {table.name}: "
            f"{np.abs(ours - theirs).sum() / 2:.0%} of people would have to change cell. "
            "For a selected list, use the default estimator"
        )


def _distance(rates: Floats, others: Floats) -> Floats:
    """The squared difference of each pair of rows, as a share of the outcome's variance."""
    return ((rates - others) ** 2 / ((rates + others) / 2)).sum(axis=1) / (rates.shape[1] - 1)


def _beyond_chance(chi_square: float, freedom: int) -> bool:
    """By Wilson and Hilferty's cube-root approximation."""
    variance = 2 / (9 * freedom)
    return bool((chi_square / freedom) ** (1 / 3) > 1 - variance + _SIGNIFICANT * np.sqrt(variance))
