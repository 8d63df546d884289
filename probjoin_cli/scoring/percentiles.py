"""Each score's place among those of the whole list, from counts of the scores as they are written."""

from collections.abc import Sequence

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.io.people import Batch, People
from probjoin_cli.scoring.model import Model
from probjoin_cli.scoring.run import Run

_STEPS = 1_000_000


class Percentiles:
    """The share of people who score lower, and half of those who score the same."""

    def __init__(self, model: Model, counts: Ints) -> None:
        self._model = model
        below = np.cumsum(counts, axis=1) - counts / 2
        self._by_step = 100 * below / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    def __call__(self, scores: Floats) -> Floats:
        """(rows, shown classes)"""
        return np.take_along_axis(self._by_step, _steps(self._model, scores), axis=1).T


def read_percentiles(run: Run) -> list[Percentiles]:
    """For each outcome, in one pass."""
    pairs, columns = [(job.model, job.matcher) for job in run.jobs], run.columns

    def steps_of(batch: Batch) -> list[Ints]:
        matches = [(model, matcher(batch)) for model, matcher in pairs]
        return [
            _steps(model, model.with_known(model.score(model.evidence_of(each)), each))
            for model, each in matches
        ]

    def nobody() -> list[Ints]:
        return [np.zeros((len(model.shown_classes), _STEPS + 1), np.int64) for model, _ in pairs]

    def count_part(part: People) -> list[Ints]:
        counts = nobody()
        for found in part.map(steps_of, columns, again=True):
            for by_class, steps in zip(counts, found, strict=True):
                for own, of_class in zip(by_class, steps, strict=True):
                    np.add.at(own, of_class, 1)
        return counts

    totals: Sequence[Ints] = nobody()
    for counts in run.people.by_partition(count_part, columns):
        totals = list(map(np.add, totals, counts))
    return [Percentiles(model, counts) for (model, _), counts in zip(pairs, totals, strict=True)]


def _steps(model: Model, scores: Floats) -> Ints:
    """(shown classes, rows). A mean has no bounds, so its steps widen with its distance from the usual one."""
    shown = scores.T[: len(model.shown_classes)]
    if quantity := model.quantity:
        shown = 0.5 + np.arctan((shown - quantity.usual_rate) * quantity.unit / quantity.deviation) / np.pi
    return np.rint(shown * _STEPS).astype(np.intp)
