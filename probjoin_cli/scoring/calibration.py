"""Shifting each group's scores until their mean is the group's known result."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.core.probability import off_zero
from probjoin_cli.core.tables import MEAN, YES_NO, Table
from probjoin_cli.errors import DataError, Option, first_few
from probjoin_cli.io.people import Batch, People
from probjoin_cli.io.scratch import Scratch
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.matcher import Matcher
from probjoin_cli.scoring.model import Calibration, Model
from probjoin_cli.stats.collection import in_order, read_entry
from probjoin_cli.stats.folder import Catalogue, Given, noting
from probjoin_cli.stats.reading import Reading

_IN_MEMORY = 32 << 20
_NEARLY_NONE, _CLOSE_ENOUGH = 1e-18, 1e-13
_MOST_STEPS, _LONGEST_STEP = 100, 4.0

Scores = Callable[[], Iterator[tuple[Ints, Floats]]]
"""Gives, as often as it is called, the groups and scores of the people who are estimated."""


def read_results(source: str | Given, outcome: str | None, like: Table, keys: ListKeys | None) -> Reading:
    """The known results, with the classes or the scale of one of the outcome's tables."""
    catalogue = Catalogue([source])
    with noting(catalogue.problems, source if isinstance(source, str) else None):
        if len(entries := catalogue.about(outcome)) == 1:
            reading = read_entry(
                catalogue, entries[0], keys, like.classes if len(like.shown_classes) > 1 else ()
            )
            table = reading.table.as_published().throughout(name="of known results")
            if table.classes == MEAN and like.classes == YES_NO and (table.rates >= 0).all():
                table = table.throughout(classes=YES_NO)
            table = replace(in_order(table, like.classes), margins=(), quantity=like.quantity)
            return replace(
                reading,
                table=replace(table, rates=like.quantity.rates_of(table.rates[:, 0]))
                if like.quantity
                else table,
            )
    if catalogue.problems:
        raise DataError.of(catalogue.problems)
    raise DataError((Option("calibrate"), f" needs one table, and there are {len(entries)}"))


def calibrated(model: Model, people: People, matcher: Matcher, results: Table) -> Model:
    """Known outcomes count as they are. The scores wait in a temporary file while the shifts are sought."""
    model, groups, classes = replace(model, calibration=None), len(results.rates), len(model.classes)

    def of_batch(batch: Batch) -> tuple[Ints, Floats, Ints, Floats]:
        matched = matcher(batch)
        assert matched.groups is not None
        rows, answers = model.answers(matched)
        is_estimated = matched.groups >= 0
        is_estimated[rows] = False
        scores = off_zero(model.score(model.lookup(matched.cells.compress(is_estimated, axis=1))))
        return matched.groups[is_estimated], scores, matched.groups[rows], answers

    estimated, known, sizes = np.zeros(groups), np.zeros((groups + 1, classes)), []
    with Scratch(_IN_MEMORY) as file:
        for own, scores, answered, answers in people.map(of_batch, matcher.columns, again=True):
            np.add.at(estimated, own, 1.0)
            np.add.at(known, answered, answers)
            file.writelines([own.astype(np.int32).tobytes(), scores.T.tobytes()])
            sizes.append(len(own))

        def stored() -> Iterator[tuple[Ints, Floats]]:
            file.seek(0)
            for size in filter(None, sizes):
                own = np.frombuffer(file.read(4 * size), np.int32)
                yield own, np.frombuffer(file.read(8 * size * classes)).reshape(classes, size).T

        everyone = estimated + known[:-1].sum(axis=1).round()
        wanted = results.rates * everyone[:, None] - known[:-1]
        _refuse_impossible(results, wanted, estimated, everyone)
        shifts = _shifts(stored, wanted, estimated)
    return replace(
        model,
        calibration=Calibration(results, np.pad(shifts, ((0, 1), (0, 0))), np.append(everyone > 0, False)),
    )


def _refuse_impossible(results: Table, wanted: Floats, estimated: Floats, everyone: Floats) -> None:
    """`wanted` is what the estimated people of each group must add up to."""
    allowed = 1e-6 * everyone / (results.quantity.unit if results.quantity else 1)
    is_impossible = (wanted.min(axis=1) < -allowed) | (
        (estimated == 0) & (np.abs(wanted).max(axis=1) > allowed)
    )
    if len(groups := np.flatnonzero(is_impossible)):
        names = first_few([" / ".join(results.labels_of(group)) for group in groups[:6]], 5)
        raise DataError.at(
            results.file,
            f"the result cannot be met in {len(groups):,} of the groups ({names}), "
            "because the known outcomes alone are too far from it",
            "mend the result, or leave those groups out of the file",
        )


def _shifts(scores: Scores, wanted: Floats, people: Floats) -> Floats:
    """(groups, classes): Newton's method in every group at once. The commonest class of each stays at 0."""
    groups, classes = wanted.shape
    wanted = np.maximum(wanted, _NEARLY_NONE * people[:, None])
    wanted *= (people / np.maximum(wanted.sum(axis=1), _NEARLY_NONE))[:, None]
    is_free = (np.arange(classes) != wanted.argmax(axis=1)[:, None]) & (people > 0)[:, None]
    shifts, last_steps, longest = (
        np.zeros((groups, classes)),
        np.zeros((groups, classes)),
        np.full(groups, _LONGEST_STEP),
    )
    for _ in range(_MOST_STEPS):
        sums, slopes = _sums(scores, shifts)
        # On the log scale a rare class is met in one step.
        gaps = np.log(np.divide(wanted, sums, out=np.ones_like(sums), where=is_free))
        slopes = np.where(is_free[:, :, None] & is_free[:, None, :], slopes, np.eye(classes))
        slopes += 1e-14 * sums[:, :, None] * np.eye(classes)
        steps = np.linalg.solve(slopes, (gaps * sums)[:, :, None])[:, :, 0]
        # A group that swings to and fro takes shorter steps.
        longest = np.where(
            (steps * last_steps).sum(axis=1) < 0, longest / 2, np.minimum(1.2 * longest, _LONGEST_STEP)
        )
        last_steps = steps * np.minimum(1, longest / np.maximum(np.abs(steps).max(axis=1), 1e-300))[:, None]
        shifts += last_steps
        # The last step squares what was left.
        if np.abs(gaps).max() ** 2 < _CLOSE_ENOUGH:
            return shifts.round(13)
    raise DataError((Option("calibrate"), ": no shifts were found that meet every group's result"))


def _sums(scores: Scores, shifts: Floats) -> tuple[Floats, Floats]:
    """By group: the sums of the shifted scores, and their slopes as (groups, classes, classes)."""
    groups, classes = shifts.shape
    factors = np.exp(shifts.T)
    sums, products = np.zeros((classes, groups)), np.zeros((classes, classes, groups))
    for own, rates in scores():
        moved = rates.T * factors.take(own, axis=1)
        moved /= moved.sum(axis=0)
        for one in range(classes):
            np.add.at(sums[one], own, moved[one])
            for other in range(one):
                np.add.at(products[one, other], own, moved[one] * moved[other])
    between = (products + products.transpose(1, 0, 2)).transpose(2, 0, 1)
    return sums.T, between.sum(axis=2)[:, :, None] * np.eye(classes) - between
