"""Which predictors best predict a target, and how far that finding can be trusted."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from probjoin_cli.core.arrays import Floats
from probjoin_cli.errors import DataError, UsageError
from probjoin_cli.kde import columns, warps
from probjoin_cli.kde.candidates import Candidate, Scored, fit_models

MIN_ROWS = 15
MAX_SEARCHED_ROWS = 1_000
MAX_GREEDY_STEPS = 6
FOLDS = 5
_DRAWS = 4_000
_SAME = 0.01
"""Models whose log densities differ by less than this, as a root mean square over rows, are one model."""
_LONG_TAILED = 2.0
"""A standard deviation, in robust standard units, past which no single bandwidth or line suits the target."""


@dataclass(frozen=True)
class Estimate:
    """A mean over rows, in nats, and its standard error."""

    value: float
    error: float

    @classmethod
    def of(cls, by_row: Floats) -> "Estimate":
        return cls(float(by_row.mean()), float(by_row.std(ddof=1) / math.sqrt(len(by_row))))


@dataclass(frozen=True)
class Ranked:
    model: Candidate
    same: tuple[Candidate, ...]
    """Less simple models that give the same densities."""
    rank: int
    score: float
    """The mean leave-one-out log density."""
    gap: Estimate
    """The score less the best model's."""
    probability: float | None
    """In proportion to the leave-one-out likelihood, among the top models."""
    weight: float | None
    """That probability, averaged over Bayesian bootstrap resamples of the rows."""


@dataclass(frozen=True)
class Search:
    top: list[Ranked]
    no_predictors: Ranked
    linear: Ranked
    """The best linear model with predictors."""
    simplest: Ranked
    """The model with the fewest predictors within one standard error of the best."""
    nested: Estimate
    """The log density of rows that the whole search, run again without them, did not see."""
    nested_gain: Estimate
    """That, less what the best model with no predictors gives the same rows."""
    nested_gain_over_linear: Estimate
    rows: int
    tried: int
    distinct: int
    greedy: bool
    warped: bool
    """Whether the models saw the target with its long tails pulled in. Scores are still in its own units."""

    @property
    def beats_baseline(self) -> bool:
        gain = self.nested_gain
        return bool(self.top[0].model.predictors) and gain.value > 2 * gain.error


def search_models(
    target: ArrayLike,
    predictors: ArrayLike,
    top: int = 10,
    progress: Callable[[float], None] = lambda share: None,
) -> Search:
    """Rank the models of every subset of the predictors, or with many predictors those on a greedy path."""
    y, x = columns.checked(target, predictors, MIN_ROWS)
    if top < 1:
        raise UsageError(f"the number of top models must be at least 1, not {top}")
    y, x = columns.without_copies(y, x)
    rows = columns.sample_rows(len(y), MAX_SEARCHED_ROWS)
    y, x = columns.checked(y[rows], x[rows])
    usable = [index for index, column in enumerate(x.T) if not columns.is_constant(column)]
    if not usable:
        raise DataError("no predictor varies, so there is nothing to search")
    centre, spread = columns.centre_and_spread(y)
    y, x = np.clip((y - centre) / spread, -1e12, 1e12), np.clip(columns.standardised(x)[0], -1e12, 1e12)
    stretch = np.full(len(y), -math.log(spread))
    if warped := bool(y[~columns.strays(y)].std() > _LONG_TAILED):
        warp = warps.most_normal(y)
        y, stretch = warp(y), stretch + np.log(warp.slope(y))
    greedy = len(usable) > (6 if len(y) <= 500 else 5)

    fitted = _explore(y, x, usable, greedy, lambda share: progress(share / (FOLDS + 1)))
    ranked = _ranked(_merged(fitted), top, float(stretch.mean()))
    winner, baseline, linear = _nested(y, x, usable, greedy, progress) + stretch

    _, best_empty, best_linear = _leaders(fitted)
    close = [each for each in ranked if each.gap.value >= -each.gap.error]

    def holding(wanted: Scored) -> Ranked:
        return next(each for each in ranked if wanted.model in (each.model, *each.same))

    return Search(
        ranked[:top],
        holding(best_empty),
        holding(best_linear),
        min(close, key=lambda each: each.model.complexity),
        Estimate.of(winner),
        Estimate.of(winner - baseline),
        Estimate.of(winner - linear),
        len(y),
        len(fitted),
        len(ranked),
        greedy,
        warped,
    )


def _explore(
    y: Floats, x: Floats, usable: Sequence[int], greedy: bool, progress: Callable[[float], None]
) -> list[Scored]:
    fitted = list(fit_models(y, x, ()))
    if not greedy:
        subsets = [each for size in range(len(usable)) for each in itertools.combinations(usable, size + 1)]
        for done, subset in enumerate(subsets):
            progress(done / len(subsets))
            fitted += fit_models(y, x, subset)
        return fitted

    chosen: tuple[int, ...] = ()
    for size in range(MAX_GREEDY_STEPS):
        progress(size / MAX_GREEDY_STEPS)
        record = _total(max(fitted, key=_total))
        subsets = [tuple(sorted([*chosen, extra])) for extra in usable if extra not in chosen]
        trials = [each for subset in subsets for each in fit_models(y, x, subset)]
        fitted += trials
        chosen = max(trials, key=_total).model.predictors
        # Pairs are always tried, since two predictors may say together what neither says alone.
        if size and max(map(_total, trials)) < record + 1:
            break
    # Reducing all the predictors at once is the usual use of PCA, and no greedy path reaches it.
    return [*fitted, *fit_models(y, x, tuple(usable))]


def _total(fitted: Scored) -> float:
    return float(fitted.scores.sum())


def _leaders(fitted: Sequence[Scored]) -> list[Scored]:
    """The best model, the best with no predictors, and the best linear one with some."""
    empty = [each for each in fitted if not each.model.predictors]
    linear = [each for each in fitted if each.model.predictors and each.model.method == "linear"]
    return [max(group, key=_total) for group in (fitted, empty, linear)]


def _nested(
    y: Floats, x: Floats, usable: Sequence[int], greedy: bool, progress: Callable[[float], None]
) -> Floats:
    """Each row's log density under each of the leaders of a search that never saw it."""
    folds = np.random.default_rng(0).permutation(len(y)) % FOLDS
    scores = np.empty((3, len(y)))
    for fold in range(FOLDS):
        unseen = folds == fold

        def advance(share: float, done: int = fold + 1) -> None:
            progress((done + share) / (FOLDS + 1))

        fitted = _explore(y[~unseen], x[~unseen], usable, greedy, advance)
        scores[:, unseen] = [leader.score_new(y[unseen], x[unseen]) for leader in _leaders(fitted)]
    # Every model keeps one row's worth of mass for a Cauchy curve, so one wild row cannot decide the verdict.
    return np.logaddexp(scores + math.log1p(-1 / len(y)), -np.log(len(y) * math.pi * (1 + y**2)))


def _merged(fitted: Sequence[Scored]) -> list[list[Scored]]:
    """Groups of models that give the same densities, each led by its simplest."""
    groups: list[list[Scored]] = []
    leaders = np.empty((len(fitted), len(fitted[0].scores)))
    for each in sorted(fitted, key=lambda each: each.model.complexity):
        same = np.flatnonzero(np.square(leaders[: len(groups)] - each.scores).mean(axis=1) < _SAME**2)
        if len(same):
            groups[same[0]].append(each)
        else:
            leaders[len(groups)] = each.scores
            groups.append([each])
    return groups


def _ranked(groups: list[list[Scored]], top: int, stretch: float) -> list[Ranked]:
    groups = sorted(groups, key=lambda group: -_total(group[0]))
    scores = np.array([group[0].scores for group in groups])
    rows = scores.shape[1]
    resamples = np.random.default_rng(0).dirichlet(np.ones(rows), _DRAWS) * rows
    probabilities = _shares(scores[:top].sum(axis=1))
    weights = _shares(resamples @ scores[:top].T).mean(axis=0)
    return [
        Ranked(
            first.model,
            tuple(each.model for each in others),
            index + 1,
            float(first.scores.mean()) + stretch,
            Estimate.of(first.scores - scores[0]),
            float(probabilities[index]) if index < top else None,
            float(weights[index]) if index < top else None,
        )
        for index, (first, *others) in enumerate(groups)
    ]


def _shares(logs: Floats) -> Floats:
    relative = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return relative / relative.sum(axis=-1, keepdims=True)
