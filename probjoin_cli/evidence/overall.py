"""One small Gaussian model of each table's overall rate. docs/base-rate.md gives it in full.

Everything here is in log-odds, one class against the rest.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import softmax

# Each is a set of (value, prior probability).
_SOURCES_DIFFER = ((0.03, 0.5), (0.15, 0.35), (0.4, 0.15))
_CELLS_UNEVEN = ((0.2, 0.5), (1.5, 0.5))
_SELECTION = ((0.02, 0.6), (0.25, 0.24), (0.7, 0.16))
# Besides, one table may be from a source that is further off, or the list may be chosen on one table's keys.
# Each is (standard deviation, prior probability).
_ONE_SOURCE, _ONE_KEY = (0.55, 0.2), (1.2, 0.15)
_WIDE, _EXACT = 4.0, 1e-8


@dataclass(frozen=True)
class Clues:
    """What the tables and the list show of the tables' overall rates."""

    table_means: Floats
    """(classes, tables): each table's mean over its cells."""
    unevenness: Floats
    """(classes, tables): how far that could be off, as a variance; 0 with a Total or counts."""
    list_means: Floats
    """(classes, tables): its mean over the list."""
    spreads: Floats
    """(classes, tables): the standard deviation of its rates among people."""
    correlations: Floats
    """(classes, tables, tables)"""
    matched: Floats
    """(tables,): how many people of the list it has a rate for."""
    bunching: Floats
    """(classes, tables): the variance that its list mean gains because the list keeps to a few of its labels."""
    emptiness: Floats
    """(tables,): the share of its labels that the list, though long enough, leaves empty."""
    left_out: Floats
    """(tables,)"""
    locality: float
    """From 0 to 1: how plainly the list comes from one part of the population."""


@dataclass(frozen=True)
class OverallRates:
    means: Floats
    """(classes, tables)"""
    covariances: Floats
    """(classes, tables, tables)"""
    selected: float
    """The probability that the list is not a random sample of the tables' population."""


def posterior(clues: Clues, given: Floats | None = None, reach: float = 1) -> OverallRates:
    """Averaged over how far sources differ, how uneven cells are and how selected the list is.

    The constants here are in units of `reach`.
    """
    distances = {name: getattr(clues, name) / reach for name in ("table_means", "list_means", "spreads")}
    variances = {name: getattr(clues, name) / reach**2 for name in ("unevenness", "bunching")}
    clues, given = replace(clues, **distances, **variances), None if given is None else given / reach
    cases = np.array(list(product(_SOURCES_DIFFER, _CELLS_UNEVEN, _SELECTION)))
    values, priors = cases[:, :, 0], cases[:, :, 1].prod(axis=1)
    selection = values[:, 2] / values[:, 2].max()
    classes = len(clues.table_means)
    solved = [_solve(clues, k, values, None if given is None else given[k]) for k in range(classes)]
    means, covariances, supports, on_one_key = (np.stack(each, axis=1) for each in zip(*solved, strict=True))
    # The classes tell much the same story, so together they count as one.
    chances = softmax(np.log(priors) + 40 * clues.locality**2 * selection + supports.mean(axis=1))
    mean = np.tensordot(chances, means, 1)
    covariance = np.tensordot(chances, covariances + _outer(means - mean), 1)
    selected = np.where(selection > selection.min(), 1, on_one_key.mean(axis=1))
    return OverallRates(mean * reach, covariance * reach**2, float(chances @ selected))


def _solve(clues: Clues, k: int, cases: Floats, given: float | None) -> tuple[Floats, ...]:
    """For class k, in each case: the overall rates' mean and covariance, the log likelihood, and the chance
    that the list was chosen on one table's keys."""
    sources, uneven, selection = cases.T[:, :, None, None]
    tables = len(clues.left_out)
    # The unknowns are the tables' overall rates and then the given rate. All lie around one common rate.
    of_a_part = np.diag(np.append(25 * clues.left_out**4, 0))
    prior = _WIDE + sources**2 * np.eye(tables + 1) + of_a_part
    subjects = np.eye(tables + 1)[[*range(tables), *range(tables), *([] if given is None else [tables])]]
    centre = clues.table_means[k].mean()
    seen = (
        np.concatenate([clues.table_means[k], clues.list_means[k], [] if given is None else [given]]) - centre
    )

    correlations, spreads = clues.correlations[k], clues.spreads[k]
    chance = correlations * _outer(spreads / np.sqrt(np.maximum(clues.matched, 1e-6)))
    own, listed = slice(tables), slice(tables, 2 * tables)
    together = subjects @ prior @ subjects.T + _EXACT * np.eye(len(seen))
    # Small groups tend to differ in one direction, so half of the error in guessed means is shared.
    together[:, own, own] += uneven * _outer(np.sqrt(clues.unevenness[k])) * (1 + np.eye(tables)) / 2
    together[:, listed, listed] += selection**2 * _choice(correlations, spreads, clues.emptiness)
    together[:, listed, listed] += chance + np.diag(clues.bunching[k])

    inverse = np.linalg.inv(together)
    across = prior[:, own] @ subjects.T
    gains = across @ inverse
    support = -(seen @ inverse @ seen + np.linalg.slogdet(together)[1]) / 2

    # What each exception, at one standard deviation, adds to what is seen and to the overall rates.
    shown, meant = np.zeros((len(seen), 2 * tables)), np.zeros((tables, 2 * tables))
    shown[:, own], meant[:, own] = _ONE_SOURCE[0] * subjects[:, own], _ONE_SOURCE[0] * np.eye(tables)
    shown[listed, listed] = _ONE_KEY[0] * spreads[:, None] * correlations
    information = (shown * (inverse @ shown)).sum(axis=1)
    move, spread, chances, more = _exceptions(information, seen @ inverse @ shown, meant - gains @ shown)
    covariances = prior[:, own, own] - gains @ across.transpose(0, 2, 1) + spread
    return centre + gains @ seen + move, covariances, support + more, chances[:, listed].sum(axis=1)


def _choice(correlations: Floats, spreads: Floats, emptiness: Floats) -> Floats:
    """How the tables' means move together when a list is chosen: on any keys, or for its likely outcome."""
    of_a_score = 1.5 * spreads @ np.linalg.solve(correlations + 0.5 * np.eye(len(spreads)), spreads)
    on_this_key = np.diag(16 * (emptiness * spreads) ** 2)
    return 0.15 * correlations * _outer(spreads) + 2 * _outer(spreads**2) / of_a_score + on_this_key


def _exceptions(information: Floats, pulls: Floats, effects: Floats) -> tuple[Floats, ...]:
    """Averages over there being no exception or one, each of which is a change of rank one.

    For each case it gives what is added to the mean and to the covariance, each exception's probability, and
    what is added to the log likelihood. `effects[case, :, e]` is how exception e moves the answer.
    """
    tables = effects.shape[1]
    priors = np.repeat([_ONE_SOURCE[1], _ONE_KEY[1]], tables) / tables
    variances = 1 / (1 + information)
    sizes = pulls * variances
    supports = np.log(priors) + (pulls * sizes + np.log(variances)) / 2
    support = np.logaddexp(np.logaddexp.reduce(supports, axis=1), np.log(1 - priors.sum()))
    chances = np.exp(supports - support[:, None])
    move = (effects * (chances * sizes)[:, None, :]).sum(axis=2)
    squares = (effects * (chances * (variances + sizes**2))[:, None, :]) @ effects.transpose(0, 2, 1)
    return move, squares - _outer(move), chances, support


def _outer(values: Floats) -> Floats:
    return values[..., :, None] * values[..., None, :]
