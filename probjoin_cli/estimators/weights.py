"""The default estimator's weights: those at which the scores, averaged along each table, agree with it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import (
    covariance,
    from_log_odds,
    log_odds,
    normalise,
    shift_to_mean,
    shifted,
)
from probjoin_cli.estimators.base import Training
from probjoin_cli.estimators.newton import Logistic, box_quadratic
from probjoin_cli.evidence.base_rate import weighted_median
from probjoin_cli.evidence.lookup import Evidence
from probjoin_cli.evidence.margins import people_in_cells
from probjoin_cli.evidence.summary import SHORT_LIST

HEAVIEST = 1.5
# How much of a table is taken to repeat each stronger one, before the list shows it: among 2 tables, and 8 or more.
_USUAL_OVERLAP = (2, 8), (0.1, 0.22)
# A probability levels off where evidence piles up. A mean does not, so the same overlap costs it more.
_HIDDEN_OVERLAP, _HIDDEN_AMONG_MEANS = 0.35, 1.0
_PROFILES_FOR_RARE_SETS = 1 << 14

Source = Mapping[str, Any]
"""A fit from which other sets of tables take their weights: `groups` of tables, their `weights` and `overlap`."""


class WeightFitter:
    def __init__(self, training: Training) -> None:
        self._lookup, self._everyone, self._given = training.lookup, training.summary.everyone, training.given
        self._overall = training.base.overall
        self._people_in_cells = [normalise(people_in_cells(table)) for table in self._lookup.tables]
        self.evidence = self._lookup(self._everyone.cells)
        # The tables' own level, so that a given base rate shifts the scores and leaves the weights alone.
        references = log_odds(self._lookup.references)
        self._base = from_log_odds(weighted_median(references, normalise(np.ones(len(references)))))
        self._metric = covariance(self._base[None, :], np.ones(1))

    def for_everyone(self) -> dict[str, Any]:
        """One fit of all the tables to all the people, in which a table that lacks someone says nothing of them."""
        tables = list(range(len(self._given)))
        some = self._everyone.at_most(_PROFILES_FOR_RARE_SETS)
        return self._fit(self._lookup(some.cells), some.weights, tables)

    def for_set(self, tables: list[int]) -> Floats:
        """(all tables,). Whoever has these tables shows how they overlap, whatever other tables they have."""
        rows = self.evidence.matched[:, tables].all(axis=1)
        cells = self._everyone.cells.compress(rows, axis=1)
        cells[[u for t in tables for u in self._lookup.overlap.neighbours[t] if u not in tables]] = -1
        fit = self._fit(self._lookup(cells), self._everyone.weights[rows], tables)
        return _by_table(fit["groups"], fit["weights"], self._given)

    def _fit(self, evidence: Evidence, people: Floats, tables: list[int]) -> dict[str, Any]:
        groups = self._groups(tables)
        shares = people / max(people.sum(), 1)
        listed = [[self._in_list(evidence, shares, table) for table in group] for group in groups]
        features, observed, leans = _added_within_groups(listed)
        spreads, offsets = _added_within_groups(
            [[self._in_table(t, tables) for t in group] for group in groups]
        )
        assumed = self._assumed_overlap(spreads, offsets, leans, max(people.sum(), 1))

        low, high = _bounds(self._given[[group[0] for group in groups]])
        start = np.clip(1.0, low, high)
        # The penalty w'Aw/2 - diag(A)'w is the linear form of the same problem, for the overlap that is assumed.
        observed = np.append(observed + np.diag(assumed) - assumed @ start, self._base[:-1] * shares.sum())
        free = np.full(len(self._base) - 1, np.inf)
        solution, _, scores = Logistic(features, np.log(self._base)[:, None], shares, observed).minimise(
            np.pad(start, (0, len(free))),
            np.pad(assumed, (0, len(free))),
            np.append(low, -free),
            np.append(high, free),
        )
        overlap = _overlap_within_classes(features, scores * shares) + assumed * _contrast_scale(self._base)
        return {"groups": groups, "weights": solution[: len(groups)].tolist(), "overlap": overlap.tolist()}

    def _groups(self, tables: list[int]) -> list[list[int]]:
        """Tables with the same keys are averaged, so they share one weight unless the user set theirs."""
        groups: dict[int, list[int]] = {}
        for table in tables:
            voice = self._lookup.overlap.voices[table] if np.isnan(self._given[table]) else -1 - table
            groups.setdefault(voice, []).append(table)
        return list(groups.values())

    def _assumed_overlap(self, spreads: Floats, offsets: Floats, leans: Floats, people: float) -> Floats:
        """(groups, groups): the overlap that a short or selected list cannot show."""
        usual = np.interp(len(spreads), *_USUAL_OVERLAP) * np.minimum.outer(spreads**2, spreads**2)
        np.fill_diagonal(usual, spreads**2 + 1e-9)
        # A handful of people show next to nothing.
        doubt = SHORT_LIST / people * (1 + (SHORT_LIST / 2 / people) ** 2)
        # Evidence that the whole list shares, or all of a table's people, is hidden by centring.
        share = _HIDDEN_AMONG_MEANS if self._lookup.tables[0].quantity else _HIDDEN_OVERLAP
        hidden = share * self._in_common(leans) + (1 + doubt) * self._in_common(offsets)
        return doubt * usual + hidden

    def _in_list(self, evidence: Evidence, shares: Floats, table: int) -> tuple[Floats, float, Floats]:
        """A table's centred evidence as (classes, rows), how that goes with its rates, and how far the list leans."""
        values, speaks = evidence.values[:, table], evidence.shares[:, table] > 0
        share = shares @ speaks
        if not share:
            return 0 * values.T, 0.0, 0 * self._base
        among = shares * speaks / share
        centred = (values - among @ values).T * speaks
        # With each table levelled to one rate, it does not matter how unlike the population the list is.
        rates, reference = evidence.rates[:, table], self._lookup.references[table]
        levelled = shifted(rates, shift_to_mean(rates, among, self._base))
        lean = share * np.log(among @ shifted(reference, values) / reference)
        return centred, float((centred * levelled.T).sum(axis=0) @ shares), lean

    def _in_table(self, table: int, tables: list[int]) -> tuple[float, Floats]:
        """Beside these tables: the standard deviation of a table's evidence, and what all its people share."""
        lookup = self._lookup
        prepared, values = lookup.prepared[table], lookup.evidence[table][:, :-1].T
        part = lookup.overlap.part(table, [u for u in lookup.overlap.neighbours[table] if u in tables])
        for keys, times in part.margins:
            values = values - times * prepared.margins[keys]
        shares = self._people_in_cells[table]
        deviations = values - shares @ values
        variance = ((deviations.T * shares) @ deviations * self._metric).sum() * (part.share or 1) ** 2
        offset = np.log(self._overall[table].rates / lookup.references[table])
        return float(np.sqrt(max(variance, 0))), offset * (0 if part.margins else part.share)

    def _in_common(self, evidence: Floats) -> Floats:
        """(groups, groups) from (groups, classes): the smaller square of each pair, as far as they point one way."""
        products = evidence @ self._metric @ evidence.T
        squares = np.diag(products).clip(0)
        cosines = products / np.sqrt(np.outer(squares, squares) + 1e-30)
        return np.minimum.outer(squares, squares) * ((1 + cosines) / 2) ** 2


def mimicked(sources: Sequence[Source], tables: list[int], voices: list[int], given: Floats) -> Floats:
    """(all tables,): the weights at which these tables best mimic the nearest fit."""

    def nearness(source: Source) -> tuple[int, int]:
        return sum(not set(group).isdisjoint(tables) for group in source["groups"]), -len(source["groups"])

    if not sources:
        return _by_table([], [], given)
    nearest = max(sources, key=nearness)
    kept = np.array([not set(group).isdisjoint(tables) for group in nearest["groups"]], bool)
    groups = [group for group, is_kept in zip(nearest["groups"], kept, strict=True) if is_kept]
    if len({voices[group[0]] for group in groups}) < 2:
        return _by_table([], [], given)
    fitted = np.array(nearest["weights"])
    weights = fitted[kept]
    if not kept.all():
        overlap = np.array(nearest["overlap"])
        low, high = _bounds(given[[group[0] for group in groups]])
        gradient = -overlap[kept][:, ~kept] @ fitted[~kept]
        weights = weights + box_quadratic(overlap[kept][:, kept], gradient, low - weights, high - weights)
    return _by_table(groups, weights.tolist(), given)


def _added_within_groups(figures: Sequence[Sequence[tuple[Any, ...]]]) -> list[Floats]:
    """From some figures for each table of each group, an array of each figure by group."""
    by_group = [[sum(each) for each in zip(*group, strict=True)] for group in figures]
    return [np.array(each) for each in zip(*by_group, strict=True)]


def _by_table(groups: Sequence[Sequence[int]], weights: Sequence[float], given: Floats) -> Floats:
    by_table = np.nan_to_num(given, nan=1.0)
    for group, weight in zip(groups, weights, strict=True):
        by_table[list(group)] = weight
    return by_table


def _contrast_scale(base: Floats) -> float:
    """From the scale of the outcome's variance to that of `_overlap_within_classes`."""
    return float((len(base) - 1) / (1 - base @ base))


def _overlap_within_classes(centred: Floats, mass: Floats) -> Floats:
    """(tables, tables): how the tables' evidence varies together among people of the same class."""
    contrasts = centred - centred.mean(axis=1, keepdims=True)
    together = np.tensordot(contrasts * mass.sum(axis=0), contrasts, ([1, 2], [1, 2]))
    between = contrasts @ (mass / np.sqrt(mass.sum(axis=1, keepdims=True) + 1e-300)).T
    return together - np.tensordot(between, between, ([1, 2], [1, 2]))


def _bounds(given: Floats) -> tuple[Floats, Floats]:
    return np.nan_to_num(given, nan=0.0), np.nan_to_num(given, nan=HEAVIEST)
