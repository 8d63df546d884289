"""How many people in a list, or in each group of it, are expected to have the outcome; or the sum of a numeric one."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from probjoin_cli.analyses.groups import MOST_GROUPS, Groups
from probjoin_cli.analyses.shared_error import SharedError, added, sum_by, summed_exposure, with_rows
from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.errors import DataError, Option
from probjoin_cli.io.people import Batch
from probjoin_cli.scoring.findings import Findings
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.scorer import check_level
from probjoin_cli.scoring.tally import Tally
from probjoin_cli.scoring.uncertainty import Uncertainty

_Part = tuple[Ints, Floats, list[tuple[Any, ...]]]
"""Of one batch: its groups, their sums, and what they owe to each source of error."""


class Totals:
    """Each list here has an item for each group, in order."""

    def __init__(self, findings: Findings, by: Sequence[str] = (), level: float = 0.95) -> None:
        check_level(level, "level")
        people, self._groups = findings.run.people, Groups(findings.run.people, by)
        self.places = self._groups.places
        self._outcomes = [_Sums(job, tally) for job, tally in findings.tallies.items()]
        names = [name for each in self._outcomes for name in each.names(is_alone=len(self._outcomes) == 1)]
        self.header = [people.header[place] for place in self.places] + names
        if len(set(self.header)) < len(self.header):
            what = "a column of ", Option("by"), " has the name of a column of totals"
            raise DataError(what, ("use ", Option("prefix"), ", or name it once"))

        someone = self._read(findings)
        columns = [column for each in self._outcomes for column in each.columns(len(self._groups), level)]
        is_peopled = np.any([each.people(len(self._groups)) > 0 for each in self._outcomes], axis=0)
        order = self._groups.in_order(np.flatnonzero(is_peopled).tolist() if by else [0])
        self.first_people: list[int] = someone[order].tolist()
        """The place in the list of someone who is in the group."""
        values, labels = [column[order].tolist() for column in columns], self._groups.labels
        self.numbers = dict(zip(names, values, strict=True))
        self.rows = [[*labels[group], *numbers] for group, *numbers in zip(order, *values, strict=True)]

    def _read(self, findings: Findings) -> Ints:
        """Add up the list, and return the place in it of one person from each group."""
        people, columns = findings.run.people, sorted({*findings.run.columns, *self.places})
        if self.places and sum(each.shown for each in self._outcomes) > 1:
            # Each group then takes kilobytes, so too many are refused before any is added up.
            for _ in people.map(self._groups.of, columns, again=True):
                pass

        def add_up(batch: Batch) -> tuple[Ints, Ints, int, list[_Part | None]]:
            groups = self._groups.of(batch)
            distinct, firsts = _distinct(groups)[:2]
            return distinct, firsts, len(batch), [each.part_of(batch, groups) for each in self._outcomes]

        someone, start = np.zeros(MOST_GROUPS + 1, np.intp), 0
        for groups, firsts, rows, parts in people.map(add_up, columns):
            someone[groups] = start + firsts
            start += rows
            for sums, part in zip(self._outcomes, parts, strict=True):
                if part:
                    sums.add(*part)
        return someone


class _Sums:
    """One outcome's."""

    def __init__(self, job: Job, tally: Tally) -> None:
        self._job, self._model, self._tally = job, job.model, tally
        self._uncertainty = Uncertainty(job.model)
        job.warnings += self._uncertainty.warnings
        self.shown = len(job.model.shown_classes)
        self._sums = np.zeros((1, 1 + 4 * self.shown))
        self._errors: dict[int, SharedError] = defaultdict(
            lambda: SharedError(self.shown, len(job.model.classes))
        )

    def names(self, is_alone: bool) -> list[str]:
        """Several outcomes may each be about other people."""
        job, by_stem = self._job, map(self._model.column_names, ("expected", "low", "high"))
        people = ((job.settings.prefix or "") if is_alone else job.prefix) + "people"
        return [people, *(job.prefix + name for names in zip(*by_stem, strict=True) for name in names)]

    def part_of(self, batch: Batch, groups: Ints) -> _Part | None:
        evidence, matched = self._tally.count(batch)
        if not len(evidence):
            return None
        estimates = self._model.score(evidence)
        scores = self._model.with_known(estimates, matched)[:, : self.shown]
        known = (
            np.zeros((len(scores), 1), bool) if matched.outcomes is None else (matched.outcomes >= 0)[:, None]
        )
        groups, _, group = _distinct(groups if matched.rows is None else groups[matched.rows])
        parts = (
            np.ones((len(scores), 1)),
            scores,
            scores * (1 - scores) * ~known,
            scores * known,
            np.where(known, scores, 1),
        )
        sums = np.hstack([sum_by(group, part) for part in parts])
        exposures = self._uncertainty.exposures(evidence, estimates)
        return groups, sums, [summed_exposure(each, groups, group, ~known[:, :, None]) for each in exposures]

    def add(self, groups: Ints, sums: Floats, exposures: list[tuple[Any, ...]]) -> None:
        self._sums = added(self._sums, groups, sums)
        for source, *parts in exposures:
            self._errors[source].add(groups, *parts)

    def people(self, groups: int) -> Ints:
        return with_rows(self._sums, groups)[:, 0].astype(int)

    def columns(self, groups: int, level: float) -> list[Floats]:
        people, *parts = np.split(with_rows(self._sums, groups), 1 + self.shown * np.arange(4), axis=1)
        # The least is the known yeses, and the most adds everyone who is estimated.
        expected, chance, least, most = parts
        variance = chance / self._model.tables[0].trials
        variance += self._uncertainty.of_the_model((most - least).round(), expected - least, chance)
        for source, error in self._errors.items():
            variance += error.variance(groups, source, self._uncertainty)
        reach = NormalDist().inv_cdf((1 + level) / 2) * np.sqrt(variance)
        bounds = np.stack(
            [expected, np.maximum(expected - reach, least), np.minimum(expected + reach, most)], 2
        )
        if quantity := self._model.quantity:
            bounds = quantity.origin * people[:, :, None] + quantity.unit * bounds
        return [self.people(groups), *bounds.reshape(groups, 3 * self.shown).round(6).T]


def _distinct(groups: Ints) -> tuple[Ints, Ints, Ints]:
    """The groups that these rows are in, a row of each, and each row's place among them."""
    rows = np.full(groups.max(initial=0) + 1, -1)
    rows[groups] = np.arange(len(groups))
    is_present = rows >= 0
    return np.flatnonzero(is_present), rows[is_present], (np.cumsum(is_present) - 1).take(groups)
