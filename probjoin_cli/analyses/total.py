"""How many people in a list, or in each group of it, are expected to have the outcome."""

import re
import threading
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.errors import DataError
from probjoin_cli.io.people import Batch
from probjoin_cli.matching.names import find_column
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.scorer import Tally, check_level, exact_table_warnings, with_known
from probjoin_cli.scoring.uncertainty import Exposure, Uncertainty

MOST_GROUPS = 500_000
_MOST_SUMS = 1 << 21
_UNIT_BITS = 24


class Totals:
    """Reads the list once. `header` and `rows` are the table; a row's text comes first, then its numbers."""

    def __init__(
        self, job: Job, by: Sequence[str] = (), level: float = 0.95, tally: Tally | None = None
    ) -> None:
        check_level(level, "--level")
        self._model, self._level = job.model, level
        self.tally = tally or Tally(job)
        self._uncertainty = Uncertainty(job.model)
        self.warnings = exact_table_warnings(self._uncertainty.exact_tables)
        places = [find_column(job.people.header, name) for name in by]
        self._groups = _Groups(places)
        self._shown = len(job.model.shown_classes)

        self._sums = np.zeros((1, 1 + 4 * self._shown))
        self._errors: dict[int, _SharedError] = {}
        for groups, sums, exposures in job.people.map(self._add_up, sorted({*job.matcher.columns, *places})):
            self._sums = _added(self._sums, groups, sums)
            for source, *parts in exposures:
                self._errors.setdefault(source, _SharedError(self._shown, len(job.model.classes))).add(
                    groups, *parts
                )

        stems = ("expected", "low", "high")
        names = [name for names in zip(*map(job.model.column_names, stems), strict=True) for name in names]
        prefix = job.settings.prefix or ""
        self.header = [job.people.header[p] for p in places] + [prefix + name for name in ["people", *names]]
        if len(set(self.header)) < len(self.header):
            raise DataError("a --by column has the name of a column of totals; use --prefix, or name it once")
        self.rows = self._rows()

    def _add_up(self, batch: Batch) -> tuple[Ints, Floats, list[tuple[Any, ...]]]:
        evidence, outcomes = self.tally.count(batch)
        estimates = self._model.score(evidence)
        scores = with_known(estimates, outcomes)[:, : self._shown]
        known = np.zeros((len(batch), 1), bool) if outcomes is None else (outcomes >= 0)[:, None]
        groups, group = self._groups.of(batch)
        parts = (
            np.ones((len(batch), 1)),
            scores,
            scores * (1 - scores),
            scores * known,
            np.maximum(scores, ~known),
        )
        sums = np.hstack([_sum_by(group, part) for part in parts])
        exposures = self._uncertainty.exposures(evidence, estimates)
        return groups, sums, [_reduced(each, groups, group, ~known[:, :, None]) for each in exposures]

    def _rows(self) -> list[list[Any]]:
        labels = self._groups.labels
        people, *parts = np.split(self._sums[: len(labels)], 1 + self._shown * np.arange(4), axis=1)
        expected, chance, least, most = parts
        # The least is the known yeses, and the most adds everyone who is estimated.
        variance = chance + self._uncertainty.of_the_model((most - least).round(), expected - least, chance)
        for source, error in self._errors.items():
            variance = variance + error.variance(len(labels), source, self._uncertainty)
        reach = NormalDist().inv_cdf((1 + self._level) / 2) * np.sqrt(variance)
        bounds = np.stack(
            [expected, np.maximum(expected - reach, least), np.minimum(expected + reach, most)], 2
        )
        numbers = bounds.reshape(len(labels), 3 * self._shown).round(6).tolist()
        order = sorted(range(len(labels)), key=lambda group: [*map(_natural, labels[group]), labels[group]])
        return [[*labels[group], int(people[group, 0]), *numbers[group]] for group in order]


class _Groups:
    """Numbers the distinct values of the --by columns as they are met."""

    def __init__(self, places: Sequence[int]) -> None:
        self._places = places
        self._numbers: dict[tuple[str, ...], int] = {} if places else {(): 0}
        self._lock = threading.Lock()

    @property
    def labels(self) -> list[tuple[str, ...]]:
        return list(self._numbers)

    def of(self, batch: Batch) -> tuple[Ints, Ints]:
        """The numbers of the groups in this batch, and each row's index among them."""
        group, first = np.zeros(len(batch), np.int64), np.zeros(1, int)
        columns = [batch.column(place) for place in self._places]
        for column in columns:
            distinct, group = np.unique(group << 32 | column.codes, return_inverse=True)
            first = np.empty(len(distinct), int)
            first[group] = np.arange(len(group))
        texts = [[c.vocabulary.texts[code].strip() for code in c.codes[first].tolist()] for c in columns]
        with self._lock:
            numbers = self._numbers
            found = [numbers.setdefault(label, len(numbers)) for label in zip(*texts, strict=True)] or [0]
        if len(numbers) > MOST_GROUPS:
            raise DataError(f"--by makes more than {MOST_GROUPS:,} groups, which is the limit")
        return np.array(found), group


class _SharedError:
    """One table's error by group. People of one cell and group share theirs, so it is summed before squaring.

    Past a fixed number of such sums, cells are folded together with random signs (a count sketch): the
    sum of squares stays right on average, and memory stays flat.
    """

    def __init__(self, shown: int, classes: int) -> None:
        self._by_group = np.zeros((1, 2 * shown * classes))
        self._shape = (shown, classes)
        self._parts: list[tuple[Ints, Floats]] = []
        self._waiting = 0
        self._bits = _UNIT_BITS

    def add(self, groups: Ints, by_group: Floats, pairs: Ints, own: Floats) -> None:
        self._by_group = _added(self._by_group, groups, by_group)
        self._parts.append((pairs, own))
        self._waiting += own.size
        if self._waiting > max(_MOST_SUMS // 4, self._parts[0][1].size):
            self._merge()

    def variance(self, groups: int, source: int, uncertainty: Uncertainty) -> Floats:
        pairs, own = self._merge()
        squares = _sum_by(pairs >> _UNIT_BITS, (own**2).reshape(-1, *self._shape).sum(axis=2), groups)
        slopes, through_base = self._by_group[:groups].reshape(groups, 2, *self._shape).swapaxes(0, 1)
        return np.maximum(squares + uncertainty.base_correction(source, slopes, through_base), 0)

    def _merge(self) -> tuple[Ints, Floats]:
        pairs, own = (np.concatenate(each) for each in zip(*self._parts, strict=True))
        self._parts = []
        while True:
            folded_away = (1 << _UNIT_BITS) - (1 << self._bits)
            pairs, pair = np.unique(pairs & ~folded_away, return_inverse=True)
            own = _sum_by(pair, own)
            if own.size <= _MOST_SUMS // 4 or self._bits <= 5:
                break
            self._bits = min(self._bits, int((pairs & (1 << _UNIT_BITS) - 1).max()).bit_length()) - 1
        self._parts, self._waiting = [(pairs, own)], 0
        return pairs, own


def _reduced(
    exposure: Exposure, groups: Ints, group: Ints, estimated: Any
) -> tuple[int, Floats, Ints, Floats]:
    """One batch's exposure, summed by group and by pair of group and unit."""
    by_group = np.hstack(
        [_sum_by(group, each * estimated) for each in (exposure.slopes, exposure.through_base)]
    )
    pairs, pair = np.unique(groups[group] << _UNIT_BITS | exposure.units, return_inverse=True)
    scrambled = (pairs & (1 << _UNIT_BITS) - 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    signs = np.where(
        (scrambled ^ scrambled >> np.uint64(29)) * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(63), 1, -1
    )
    return exposure.source, by_group, pairs, _sum_by(pair, exposure.own * estimated) * signs[:, None]


def _sum_by(group: Ints, values: Floats, groups: int = 0) -> Floats:
    """(groups, everything else) from (rows, ...)."""
    columns = (values[(slice(None), *place)] for place in np.ndindex(values.shape[1:]))
    return np.stack([np.bincount(group, column, groups) for column in columns], axis=1)


def _added(sums: Floats, groups: Ints, more: Floats) -> Floats:
    if groups.max() >= len(sums):
        sums = np.pad(sums, ((0, groups.max() * 5 // 4 + 1 - len(sums)), (0, 0)))
    np.add.at(sums, groups, more)
    return sums


def _natural(label: str) -> list[tuple[int, str]]:
    """Ward 2 sorts before Ward 10."""
    pieces = re.split(r"([0-9]+)", label.casefold())
    return [(len(p.lstrip("0")), p.lstrip("0")) if n % 2 else (0, p) for n, p in enumerate(pieces)]
