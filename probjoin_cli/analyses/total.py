"""How many people in a list, or in each group of it, are expected to have the outcome."""

import re
import threading
from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from probjoin_cli.analyses.shared_error import SharedError, added, sum_by, summed_exposure
from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.errors import DataError, Option
from probjoin_cli.io.people import Batch
from probjoin_cli.matching.names import find_column
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.scorer import check_level, with_known
from probjoin_cli.scoring.tally import Tally
from probjoin_cli.scoring.uncertainty import Uncertainty

MOST_GROUPS = 500_000


class Totals:
    """Reads the list once. Each list here has an item for each group, in order."""

    def __init__(
        self, job: Job, by: Sequence[str] = (), level: float = 0.95, tally: Tally | None = None
    ) -> None:
        check_level(level, "level")
        self._model, self._level = job.model, level
        self.tally = job.tally() if tally is None else tally
        self._uncertainty = Uncertainty(job.model)
        job.warnings += self._uncertainty.warnings
        self.places = [find_column(job.people, name, Option("by")) for name in by]
        self._groups = _Groups(self.places)
        self._read_columns = sorted({*job.matcher.columns, *self.places})
        self._shown = len(job.model.shown_classes)
        stems = ("expected", "low", "high")
        names = [name for names in zip(*map(job.model.column_names, stems), strict=True) for name in names]
        names = [(job.settings.prefix or "") + name for name in ["people", *names]]
        self.header = [job.people.header[place] for place in self.places] + names
        if len(set(self.header)) < len(self.header):
            what = "a column of ", Option("by"), " has the name of a column of totals"
            raise DataError(what, ("use ", Option("prefix"), ", or name it once"))

        self._sums = np.zeros((1, 1 + 4 * self._shown))
        self._errors: dict[int, SharedError] = defaultdict(
            lambda: SharedError(self._shown, len(job.model.classes))
        )
        if self.places and self._shown > 1:
            # Each group takes kilobytes, so too many are refused before any is added up.
            for _ in job.people.map(
                lambda batch: self._groups.of(batch, job.matcher(batch).rows), self._read_columns, again=True
            ):
                pass
        first_people = self._read(job)

        labels = self._groups.labels
        order = sorted(range(len(labels)), key=lambda group: [*map(_natural, labels[group]), labels[group]])
        self.first_people = [first_people.get(group, 0) for group in order]
        """The place in the list of someone who is in the group."""
        columns = [column[order].tolist() for column in self._columns(len(labels))]
        self.numbers = dict(zip(names, columns, strict=True))
        self.rows = [[*labels[group], *numbers] for group, *numbers in zip(order, *columns, strict=True)]

    def _read(self, job: Job) -> dict[int, int]:
        """Add up the list, and return the place in it of one person from each group."""
        first_people: dict[int, int] = {}
        people = 0
        for rows, found in job.people.map(self._add_up, self._read_columns):
            start, people = people, people + rows
            if found is None:
                continue
            groups, firsts, sums, exposures = found
            self._sums = added(self._sums, groups, sums)
            starts_here = self._sums[groups, 0] == sums[:, 0]
            places = start + firsts[starts_here]
            first_people |= zip(groups[starts_here].tolist(), places.tolist(), strict=True)
            for source, *parts in exposures:
                self._errors[source].add(groups, *parts)
        return first_people

    def _add_up(self, batch: Batch) -> tuple[int, tuple[Ints, Ints, Floats, list[tuple[Any, ...]]] | None]:
        evidence, (_, outcomes, rows) = self.tally.count(batch)
        if not len(evidence):
            return len(batch), None
        estimates = self._model.score(evidence)
        scores = with_known(estimates, outcomes)[:, : self._shown]
        known = np.zeros((len(scores), 1), bool) if outcomes is None else (outcomes >= 0)[:, None]
        groups, firsts, group = self._groups.of(batch, rows)
        chance, least, most = scores * (1 - scores), scores * known, np.maximum(scores, ~known)
        parts = np.ones((len(scores), 1)), scores, chance, least, most
        sums = np.hstack([sum_by(group, part) for part in parts])
        exposures = self._uncertainty.exposures(evidence, estimates)
        summed = [summed_exposure(each, groups, group, ~known[:, :, None]) for each in exposures]
        return len(batch), (groups, firsts, sums, summed)

    def _columns(self, groups: int) -> list[Floats]:
        people, *parts = np.split(self._sums[:groups], 1 + self._shown * np.arange(4), axis=1)
        expected, chance, least, most = parts
        # The least is the known yeses, and the most adds everyone who is estimated.
        variance = chance + self._uncertainty.of_the_model((most - least).round(), expected - least, chance)
        for source, error in self._errors.items():
            variance = variance + error.variance(groups, source, self._uncertainty)
        reach = NormalDist().inv_cdf((1 + self._level) / 2) * np.sqrt(variance)
        bounds = np.stack(
            [expected, np.maximum(expected - reach, least), np.minimum(expected + reach, most)], 2
        )
        return [people[:, 0].astype(int), *bounds.reshape(groups, 3 * self._shown).round(6).T]


class _Groups:
    """Numbers the distinct values of some columns as they are met."""

    def __init__(self, places: Sequence[int]) -> None:
        self._places = places
        self._numbers: dict[tuple[str, ...], int] = {} if places else {(): 0}
        self._lock = threading.Lock()

    @property
    def labels(self) -> list[tuple[str, ...]]:
        return list(self._numbers)

    def of(self, batch: Batch, rows: Ints | None) -> tuple[Ints, Ints, Ints]:
        """The numbers of the groups in these rows or else all, a row of each, and each row's index among them."""
        group, first = np.zeros(len(batch if rows is None else rows), np.int64), np.zeros(1, int)
        columns = [batch.column(place)[slice(None) if rows is None else rows] for place in self._places]
        for column in columns:
            distinct, group = np.unique(group << 32 | column.codes, return_inverse=True)
            first = np.empty(len(distinct), int)
            first[group] = np.arange(len(group))
        texts = [[c.texts[code].strip() for code in c.codes[first].tolist()] for c in columns]
        with self._lock:
            numbers = self._numbers
            found = [numbers.setdefault(label, len(numbers)) for label in zip(*texts, strict=True)] or [0]
        if len(numbers) > MOST_GROUPS:
            raise DataError((Option("by"), f" makes more than {MOST_GROUPS:,} groups, which is the limit"))
        return np.array(found), first if rows is None else rows[first], group


def _natural(label: str) -> list[tuple[int, str]]:
    """Ward 2 sorts before Ward 10."""
    pieces = re.split(r"([0-9]+)", label.casefold())
    return [(len(p.lstrip("0")), p.lstrip("0")) if n % 2 else (0, p) for n, p in enumerate(pieces)]
