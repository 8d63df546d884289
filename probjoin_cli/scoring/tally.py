"""What a pass over the list saw."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.evidence.lookup import Evidence
from probjoin_cli.io.people import Batch, People
from probjoin_cli.matching.matcher import Matched, Matcher
from probjoin_cli.matching.misses import Misses
from probjoin_cli.scoring.agreement import Agreement
from probjoin_cli.scoring.model import Model


@dataclass(frozen=True)
class Counts:
    """It adds up across batches."""

    misses: Misses
    known: int
    agreement: Agreement | None
    weight_sums: Floats | None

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
        self.counts = Counts(Misses.none(len(model.tables)), 0, None, None)

    def count(self, batch: Batch) -> tuple[Evidence, Matched]:
        """Match a batch and count it. Safe on any thread."""
        matched = self._matcher(batch)
        cells, outcomes, _ = matched
        evidence = self._model.lookup(cells)
        known = None if outcomes is None else outcomes >= 0
        weights = self._model.estimator.weights(evidence) if self._with_weights else None
        counts = Counts(
            self._matcher.misses(batch, matched),
            0 if known is None else int(known.sum()),
            None if outcomes is None else self._agreement(cells, outcomes),
            None if weights is None else weights.sum(axis=0),
        )
        with self._lock:
            self.counts += counts
        return evidence, matched

    def read(self, people: People, again: bool = False) -> "Tally":
        """A pass that only counts."""
        model, matcher, with_weights = self._model, self._matcher, self._with_weights

        def count_part(part: People) -> Counts:
            tally = Tally(model, matcher, with_weights)
            for _ in part.map(tally.count, matcher.columns, again=again):
                pass
            return tally.counts

        self.counts = sum(people.by_partition(count_part, matcher.columns), self.counts)
        return self

    def _agreement(self, cells: Ints, outcomes: Ints) -> Agreement | None:
        model, rows = self._model, np.flatnonzero(outcomes >= 0)
        # An average of rates misses by its own fault, and scores that were learned or shifted are not the tables'.
        is_fair = model.estimator.uses_base_rate and not model.estimator.needs_known and model.shift is None
        if not (is_fair and len(rows)):
            return None
        return Agreement.of(model.score(model.lookup(cells.take(rows, axis=1))), outcomes[rows])
