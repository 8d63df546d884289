"""What an estimator is, and the two families that the built-in ones belong to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import softmax
from probjoin_cli.evidence.base_rate import BaseRate
from probjoin_cli.evidence.lookup import Evidence, Lookup
from probjoin_cli.evidence.summary import Summary


@dataclass(frozen=True)
class Training:
    """All that `fit` may use. `lookup(summary.everyone.cells)` is the evidence of the list's profiles."""

    lookup: Lookup
    summary: Summary
    base: BaseRate
    given: Floats
    """(tables,): the weights that the user gave, NaN for none."""


@dataclass(frozen=True)
class Fitted:
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold. It is saved in the model, so it must not hold any person's row."""
    warnings: tuple[str, ...] = ()
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    """Added to the report."""


class Estimator:
    """Turns what the tables say about each person into a score. Only `score` must be supplied.

    The first line of a subclass's docstring describes it in `probjoin estimators`.
    """

    profiles: ClassVar[int] = 0
    """How many of the list's distinct profiles `fit` wants. With 0 the list is not read first."""
    counts_cells: ClassVar[bool] = False
    """Whether `fit` wants `summary.people_by_cell`."""
    needs_known: ClassVar[bool] = False
    """Whether `fit` uses known outcomes."""
    uses_base_rate: ClassVar[bool] = False
    """Whether the base rate enters the scores of people who are matched."""
    textbook: ClassVar[bool] = False
    """Whether overall rates are taken only as the tables state them, and rates without counts as printed."""
    takes_means: ClassVar[bool] = False
    """Whether it has a meaning for a numeric outcome, which it sees as the rate of a rare event."""

    def __init__(self, parameters: Mapping[str, Any], given: Floats) -> None:
        self.parameters = parameters
        self.given = given
        self.table_weights = np.nan_to_num(given, nan=1.0)

    @classmethod
    def fit(cls, training: Training) -> Fitted:
        return Fitted()

    def score(self, evidence: Evidence) -> Floats:
        """(rows, classes), each row adding up to 1 and depending on no other row."""
        raise NotImplementedError

    def weights(self, evidence: Evidence) -> Floats | None:
        """(rows, tables): how much each table counts for each person, if that has a meaning."""
        return None

    def contributions(self, evidence: Evidence) -> Floats:
        """(rows, tables, classes): how far each table moves the score from the base rate.

        By default, the change as the tables are added one by one.
        """
        steps = [np.broadcast_to(evidence.base, (len(evidence), len(evidence.base)))]
        for count in range(1, evidence.cells.shape[1] + 1):
            cells = evidence.cells.T.copy()
            cells[count:] = -1
            steps.append(self.score(evidence.lookup(cells)))
        return np.diff(np.stack(steps, axis=1), axis=1)

    def extra_columns(self, evidence: Evidence) -> Mapping[str, Floats]:
        """Further columns to append, each (rows,). The names must not depend on the rows."""
        return {}


class Average(Estimator):
    """score = a weighted mean of the published rates."""

    textbook = True

    def amounts(self, evidence: Evidence) -> Floats:
        """(rows, tables): weights on any scale, 0 where a table has no rate."""
        raise NotImplementedError

    def weights(self, evidence: Evidence) -> Floats:
        amounts = self.amounts(evidence)
        return amounts / np.maximum(amounts.sum(axis=1, keepdims=True), np.finfo(float).tiny)

    def score(self, evidence: Evidence) -> Floats:
        amounts = self.amounts(evidence)
        totals, sums = amounts.sum(axis=1), weighted_sum(amounts, evidence.published)
        if not totals.all():
            silent = totals == 0
            sums[silent], totals[silent] = evidence.base, 1
        sums /= totals[:, None]
        return sums

    def contributions(self, evidence: Evidence) -> Floats:
        return self.weights(evidence)[:, :, None] * (evidence.published - evidence.base)


class LogLinear(Estimator):
    """score = softmax(intercept + sum over tables of weight * evidence)."""

    uses_base_rate = True

    def multipliers(self, evidence: Evidence) -> Floats:
        """(rows, tables) or (1, tables): what each table's evidence is multiplied by."""
        return self.table_weights[None, :]

    def intercept(self, evidence: Evidence) -> Floats:
        """(classes,) or (rows, classes)"""
        return np.log(evidence.base)

    def terms(self, evidence: Evidence) -> Floats:
        """(rows, tables, classes): what each table adds on the log scale."""
        return self.multipliers(evidence)[:, :, None] * evidence.values

    def logits(self, evidence: Evidence) -> Floats:
        logits = self.terms(evidence).sum(axis=1)
        logits += self.intercept(evidence)
        return logits

    def weights(self, evidence: Evidence) -> Floats:
        return self.multipliers(evidence) * evidence.shares

    def score(self, evidence: Evidence) -> Floats:
        return softmax(self.logits(evidence))

    def contributions(self, evidence: Evidence) -> Floats:
        """Each table's share of the move, in proportion to its log-odds, whatever the order of the tables.

        The logarithmic mean L of the start and the end turns a move in logs into one in probability exactly:
        end - start = L * (log end - log start).
        """
        start = softmax(self.intercept(evidence))
        move = np.log(np.maximum(self.score(evidence), 1e-300) / start)
        mean = start * np.divide(np.expm1(move), move, out=np.ones_like(move), where=move != 0)
        mean, terms = mean[:, None, :], self.terms(evidence)
        return mean * (terms - (mean * terms).sum(axis=2, keepdims=True) / mean.sum(axis=2, keepdims=True))


def weighted_sum(weights: Floats, values: Floats) -> Floats:
    """(rows, classes) from (rows, tables) and (rows, tables, classes), adding the tables in order."""
    total = values[:, 0] * weights[:, :1]
    for table in range(1, values.shape[1]):
        total += values[:, table] * weights[:, table : table + 1]
    return total
