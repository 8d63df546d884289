"""What a pass over the list saw."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.evidence.lookup import Evidence
from probjoin_cli.io.people import Batch, People
from probjoin_cli.matching.matcher import Matched, Matcher
from probjoin_cli.matching.misses import Misses
from probjoin_cli.scoring.agreement import Agreement, AgreementOfMeans
from probjoin_cli.scoring.model import Model


@dataclass(frozen=True)
class Counts:
    """It adds up across batches."""

    misses: Misses
    known: int
    agreement: Agreement | AgreementOfMeans | None
    weight_sums: Floats | None
    unpinned: int = 0
    """The people whom no known result of a group covers."""

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*map(_sum, vars(self).values(), vars(other).values()))


def _sum(one: Any, other: Any) -> Any:
    """None stands for nothing counted."""
    if one is None:
        return other
    return one if other is None else one + other


class Tally:
    """Counts matches, known outcomes and, on request, the weights that were used."""

    def __init__(self, model: Model, matcher: Matcher, with_weights: bool = False) -> None:
        self._model, self._matcher, self._with_weights = model, matcher, with_weights
        self._lock = threading.Lock()
        self.highest: float | None = None
        """The highest probability of yes that was written."""
        self.counts = Counts(Misses.none(len(model.tables)), 0, None, None)

    def count(self, batch: Batch) -> tuple[Evidence, Matched]:
        """Match a batch and count it. Safe on any thread."""
        matched = self._matcher(batch)
        evidence, calibration = self._model.evidence_of(matched), self._model.calibration
        known = None if matched.outcomes is None else matched.outcomes >= 0
        weights = self._model.estimator.weights(evidence) if self._with_weights else None
        counts = Counts(
            self._matcher.misses(batch, matched),
            0 if known is None else int(known.sum()),
            None if known is None else self._agreement(matched),
            None if weights is None else weights.sum(axis=0),
            0 if calibration is None else int(np.count_nonzero(~calibration.is_pinned[matched.groups])),
        )
        with self._lock:
            self.counts += counts
        return evidence, matched

    def note_highest(self, scores: Floats) -> None:
        if len(scores):
            highest = float(scores[:, 0].max())
            with self._lock:
                self.highest = max(self.highest or 0, highest)

    def _agreement(self, matched: Matched) -> Agreement | AgreementOfMeans | None:
        model, (rows, answers) = self._model, self._model.answers(matched)
        # An average of rates misses by its own fault, and scores that were learned or shifted are not the tables'.
        is_fair = model.estimator.uses_base_rate and not model.estimator.needs_known and not model.is_shifted
        if not (is_fair and len(rows)):
            return None
        estimates = model.score(model.lookup(matched.cells.take(rows, axis=1)))
        return (AgreementOfMeans if model.quantity else Agreement).of(estimates, answers)


def count_list(people: People, tallies: Sequence[Tally], again: bool = False) -> None:
    """A pass that only counts."""
    makings = [(tally._model, tally._matcher, tally._with_weights) for tally in tallies]
    columns = sorted({column for _, matcher, _ in makings for column in matcher.columns})

    def count_part(part: People) -> list[Counts]:
        own = [Tally(*making) for making in makings]
        for _ in part.map(lambda batch: [len(tally.count(batch)[0]) for tally in own], columns, again=again):
            pass
        return [tally.counts for tally in own]

    for found in people.by_partition(count_part, columns):
        for tally, counts in zip(tallies, found, strict=True):
            tally.counts += counts
