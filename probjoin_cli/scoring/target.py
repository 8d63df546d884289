"""Shifting a model so that a list's mean score is a given rate."""

from dataclasses import replace

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.core.probability import covariance, normalise, off_zero, shift_to_mean
from probjoin_cli.errors import DataError, Option, UsageError
from probjoin_cli.evidence.summary import Summary, SummaryBuilder
from probjoin_cli.io.people import Batch, People
from probjoin_cli.matching.matcher import Matcher
from probjoin_cli.scoring.model import Model

_TARGET_PROFILES = 1 << 16


def meet_target(model: Model, people: People, matcher: Matcher, target: Floats) -> Model:
    """The model, shifted so that the list's mean score, known outcomes included, is `target`."""
    if model.calibration:
        raise UsageError(
            (Option("target_rate"), " would undo the model's calibration"), "fit another without that"
        )
    model, classes = replace(model, shift=None), len(target)

    def unknown(batch: Batch) -> tuple[Ints, Floats]:
        matched = matcher(batch)
        cells = (
            matched.cells
            if matched.outcomes is None
            else matched.cells.compress(matched.outcomes < 0, axis=1)
        )
        return cells, model.answers(matched)[1].sum(axis=0)

    builder = SummaryBuilder(len(model.tables), _TARGET_PROFILES)

    def summarise_unknown(batch: Batch) -> tuple[Summary, Floats]:
        cells, answers = unknown(batch)
        return builder.summary_of(cells, None), answers

    known = np.zeros(classes)
    for part, answers in people.map(summarise_unknown, matcher.columns, again=True):
        builder.add(part)
        known += answers
    rest = builder.total().everyone
    if not rest.people:
        return model
    wanted = (target * (rest.people + known.sum()) - known) / rest.people
    if (wanted <= 0).any():
        raise DataError(
            (Option("target_rate"), " cannot be met: the known outcomes alone take the list past it")
        )
    shift = shift_to_mean(off_zero(model.score(model.lookup(rest.cells))), normalise(rest.weights), wanted)
    model = replace(model, shift=shift)
    if rest.complete:
        return model

    # The summary was a sample. One Newton step on the whole list removes its error.
    def moments(batch: Batch) -> Floats:
        scores = model.score(model.lookup(unknown(batch)[0]))
        return np.vstack([scores.sum(axis=0), covariance(scores, np.ones(len(scores)))]) / rest.people

    sums = np.add.reduce(list(people.map(moments, matcher.columns, again=True)))
    return replace(
        model, shift=(shift + np.linalg.lstsq(sums[1:], wanted - sums[0], rcond=1e-9)[0]).round(12)
    )
