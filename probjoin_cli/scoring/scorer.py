"""Applying a model: the columns that are appended to each batch of people."""

from collections.abc import Callable, Mapping

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.core.probability import likeliest
from probjoin_cli.core.tables import YES_NO, Table
from probjoin_cli.errors import DataError, Option, UsageError
from probjoin_cli.evidence.lookup import Evidence
from probjoin_cli.io.people import Appended, Batch, Choices, Numbers
from probjoin_cli.io.writing import refuse_clashes
from probjoin_cli.matching.join import TableJoin
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.kinds.places import CensusPlace
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.tally import Tally

# A score is compared as it is written, so that 0.500000 is never predicted true.
_HALF_DIGIT = 5e-7


class Scorer:
    """Call it on a batch for the values of the columns in `names`."""

    def __init__(
        self, job: Job, tally: Tally | None = None, explain: bool = False, interval: float | None = None
    ) -> None:
        self._model, self._explain, self._interval = job.model, explain, interval
        self._threshold, self._joins = job.settings.threshold, job.matcher.joins
        self.tally = job.tally() if tally is None else tally
        if interval is not None:
            from probjoin_cli.scoring.uncertainty import Uncertainty

            self._uncertainty = Uncertainty(job.model)
            check_level(interval, "interval")
            if len(self._uncertainty.exact_tables) == len(job.model.tables):
                raise DataError(
                    (Option("interval"), " needs counts or margins of error, and no table has either")
                )
            job.warnings += self._uncertainty.warnings
        nobody = job.model.lookup(np.empty((len(job.model.tables), 0), np.intp))
        self._cell_names = {
            index: tuple(" / ".join(table.labels_of(cell)) for cell in range(len(table.rates)))
            for index, (table, join) in enumerate(zip(job.model.tables, self._joins, strict=True))
            if explain and _has_choices(table, join)
        }
        columns = self._columns(nobody, None) | self._cells_used(nobody, lambda join: np.empty(0, np.intp))
        self.empty = {(job.settings.prefix or "") + name: each for name, each in columns.items()}
        """The columns of a list of nobody, which show their types."""
        self.names = list(self.empty)
        refuse_clashes(job.people.header, self.names, job.people.name)

    def __call__(self, batch: Batch) -> list[Appended]:
        evidence, (_, outcomes, rows) = self.tally.count(batch)
        inside = slice(None) if rows is None else rows
        columns = self._columns(evidence, outcomes)
        columns |= self._cells_used(evidence, lambda join: join.columns_used(batch)[inside])
        return [each if rows is None else _among_blanks(each, rows, len(batch)) for each in columns.values()]

    def _columns(self, evidence: Evidence, outcomes: Ints | None) -> dict[str, Appended]:
        model = self._model
        estimates = model.score(evidence)
        scores = with_known(estimates, outcomes)
        tables = len(model.tables)
        columns = self._by_class("probability", scores)
        if model.classes == YES_NO:
            columns["prediction"] = Choices(predictions(scores, self._threshold), (False, True))
        else:
            columns["prediction"] = Choices(likeliest(scores), model.classes)
        matched = evidence.matched.view(np.uint8).sum(axis=1, dtype=np.uint8)
        for join, cells in zip(self._joins, evidence.cells.T, strict=True):
            if join.is_rest is not None:
                matched -= join.is_rest.take(cells)
        columns["tables_matched"] = Choices(matched, tuple(range(tables + 1)))
        columns |= {name: Numbers(each) for name, each in model.estimator.extra_columns(evidence).items()}
        if self._interval is not None:
            low, high = self._uncertainty.bounds(evidence, estimates, self._interval)
            columns |= self._by_class("low", with_known(low, outcomes))
            columns |= self._by_class("high", with_known(high, outcomes))
        if self._explain:
            columns |= self._explanation(evidence, scores)
        return columns

    def _explanation(self, evidence: Evidence, scores: Floats) -> Mapping[str, Appended]:
        contributions = self._model.estimator.contributions(evidence)
        columns = self._by_class("base_rate", np.broadcast_to(evidence.base, scores.shape))
        for index, table in enumerate(self._model.tables):
            stem = "base_table" if table.name == "base" else table.name
            rates = np.where(evidence.matched[:, [index]], evidence.published[:, index], np.nan)
            columns |= self._by_class(f"{stem}_rate", rates)
            columns |= self._by_class(f"{stem}_contribution", contributions[:, index])
        return columns | self._by_class("adjustment", scores - evidence.base - contributions.sum(axis=1))

    def _cells_used(
        self, evidence: Evidence, columns_used: Callable[[TableJoin], Ints]
    ) -> dict[str, Appended]:
        columns: dict[str, Appended] = {}
        for index, names in self._cell_names.items():
            stem, join, cells = self._model.tables[index].name, self._joins[index], evidence.cells[:, index]
            columns[f"{stem}_cell"] = Choices(cells.clip(0), names, cells < 0)
            columns[f"{stem}_column"] = Choices(columns_used(join), join.column_names(), cells < 0)
        return columns

    def _by_class(self, stem: str, values: Floats) -> dict[str, Appended]:
        return {name: Numbers(values[:, k]) for k, name in enumerate(self._model.column_names(stem))}


def _has_choices(table: Table, join: TableJoin) -> bool:
    """Whether a person's cell can be other than their own label in one column."""
    kinds = map(kind_of, table.keys)
    is_worked_out = any(isinstance(kind, CensusPlace) or kind.long_tailed for kind in kinds)
    has_sources = any(len(key.sources) > 1 or not key.sources[0].is_plain for key in join.keys.values())
    return is_worked_out or has_sources or bool(table.aliases or table.other)


def _among_blanks(column: Appended, rows: Ints, people: int) -> Appended:
    """A column of the people in these rows, as one of everybody."""
    if isinstance(column, Numbers):
        values = np.full(people, np.nan)
        values[rows] = column.values
        return Numbers(values)
    codes, blank = np.zeros(people, np.intp), np.ones(people, bool)
    codes[rows], blank[rows] = column.codes, False if column.blank is None else column.blank
    # A count of tables is 0 for someone who is in none.
    return Choices(codes, column.options, None if type(column.options[0]) is int else blank)


def predictions(scores: Floats, threshold: float | None) -> Ints:
    """For yes/no: 1 where the score is above the threshold."""
    return (scores[:, 0] >= (0.5 if threshold is None else threshold) + _HALF_DIGIT).view(np.uint8)


def with_known(scores: Floats, outcomes: Ints | None) -> Floats:
    """The scores, with 1 and 0 wherever the outcome is known."""
    if outcomes is None or not len(rows := np.flatnonzero(outcomes >= 0)):
        return scores
    scores = scores.copy(order="K")
    scores[rows] = outcomes[rows, None] == np.arange(scores.shape[1])
    return scores


def check_level(level: float, option: str) -> None:
    if not 0 < level < 1:
        raise UsageError((Option(option), f" must lie between 0 and 1, such as 0.9, not {level:g}"))
