"""Applying a model: the columns that are appended to each batch of people."""

from collections.abc import Callable, Mapping, Sequence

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
from probjoin_cli.matching.matcher import Matched
from probjoin_cli.options import THRESHOLD
from probjoin_cli.scoring.findings import Findings
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.percentiles import Percentiles
from probjoin_cli.scoring.tally import Tally

# A score is compared as it is written, so that 0.500000 is never predicted true.
_HALF_DIGIT = 5e-7


class Scorer:
    """Call it on a batch for the values of the columns in `names`: those of each outcome in turn."""

    def __init__(
        self,
        findings: Findings,
        explain: bool = False,
        interval: float | None = None,
        percentiles: Sequence[Percentiles] = (),
    ) -> None:
        ranks: Sequence[Percentiles | None] = percentiles or [None] * len(findings.tallies)
        self._outcomes = [
            _OutcomeScorer(job, tally, explain, interval, own)
            for (job, tally), own in zip(findings.tallies.items(), ranks, strict=True)
        ]
        self.names = [name for each in self._outcomes for name in each.empty]
        self.empty = {name: column for each in self._outcomes for name, column in each.empty.items()}
        """The columns of a list of nobody, which show their types."""
        refuse_clashes(findings.run.people.header, self.names, findings.run.people.name)

    def __call__(self, batch: Batch) -> list[Appended]:
        return [column for each in self._outcomes for column in each(batch)]


class _OutcomeScorer:
    def __init__(
        self, job: Job, tally: Tally, explain: bool, interval: float | None, percentiles: Percentiles | None
    ) -> None:
        self._model, self._tally, self._explain, self._interval = job.model, tally, explain, interval
        self._threshold, self._joins, self._percentiles = (
            job.settings.threshold,
            job.matcher.joins,
            percentiles,
        )
        if interval is not None:
            from probjoin_cli.scoring.uncertainty import Uncertainty

            self._uncertainty = Uncertainty(job.model)
            check_level(interval, "interval")
            if len(self._uncertainty.exact_tables) == len(job.model.tables):
                raise DataError(
                    (Option("interval"), " needs counts or margins of error, and no table has either"),
                    place=job.outcome,
                )
            job.warnings += self._uncertainty.warnings
        self._cell_names = {
            index: tuple(" / ".join(table.labels_of(cell)) for cell in range(len(table.rates)))
            for index, (table, join) in enumerate(zip(job.model.tables, self._joins, strict=True))
            if explain and _has_choices(table, join)
        }
        nobody = Matched(np.empty((len(job.model.tables), 0), np.intp), None, None)
        evidence = job.model.evidence_of(nobody)
        columns = self._columns(evidence, nobody) | self._cells_used(
            evidence, lambda join: np.empty(0, np.intp)
        )
        self.empty = {job.prefix + name: each for name, each in columns.items()}

    def __call__(self, batch: Batch) -> list[Appended]:
        evidence, matched = self._tally.count(batch)
        rows = matched.rows
        inside = slice(None) if rows is None else rows
        columns = self._columns(evidence, matched)
        columns |= self._cells_used(evidence, lambda join: join.columns_used(batch)[inside])
        return [each if rows is None else _among_blanks(each, rows, len(batch)) for each in columns.values()]

    def _columns(self, evidence: Evidence, matched: Matched) -> dict[str, Appended]:
        model = self._model
        estimates = model.score(evidence)
        scores = model.with_known(estimates, matched)
        columns = self._by_class(model.score_name, self._in_units(scores, matched))
        if model.classes == YES_NO:
            columns["prediction"] = Choices(predictions(scores, self._threshold), (False, True))
            self._tally.note_highest(scores)
        elif not model.quantity:
            columns["prediction"] = Choices(likeliest(scores), model.classes)
        tables = evidence.matched.view(np.uint8).sum(axis=1, dtype=np.uint8)
        for join, cells in zip(self._joins, evidence.cells.T, strict=True):
            if join.is_rest is not None:
                tables -= join.is_rest.take(cells)
        columns["tables_matched"] = Choices(tables, tuple(range(len(model.tables) + 1)))
        columns |= {name: Numbers(each) for name, each in model.estimator.extra_columns(evidence).items()}
        if self._percentiles:
            columns |= self._by_class("percentile", self._percentiles(scores))
        if self._interval is not None:
            bounds = self._uncertainty.bounds(evidence, estimates, self._interval)
            for name, bound in zip(("low", "high"), bounds, strict=True):
                columns |= self._by_class(name, self._in_units(model.with_known(bound, matched), matched))
        if self._explain:
            columns |= self._explanation(evidence, scores)
        return columns

    def _in_units(self, scores: Floats, matched: Matched) -> Floats:
        """A known value comes out to the last digit as it went in."""
        if self._model.quantity is None:
            return scores
        means = self._model.quantity.means_of(scores[:, 0])
        return (
            means if matched.values is None else np.where(np.isnan(matched.values), means, matched.values)
        )[:, None]

    def _explanation(self, evidence: Evidence, scores: Floats) -> Mapping[str, Appended]:
        contributions, in_units = (
            self._model.estimator.contributions(evidence),
            self._model.tables[0].in_own_units,
        )
        columns = self._by_class("base_rate", np.broadcast_to(in_units(evidence.base), scores.shape))
        for index, table in enumerate(self._model.tables):
            stem = "base_table" if table.name == "base" else table.name
            rates = np.where(evidence.matched[:, [index]], evidence.published[:, index], np.nan)
            columns |= self._by_class(f"{stem}_rate", in_units(rates))
            columns |= self._by_class(
                f"{stem}_contribution", in_units(contributions[:, index], is_change=True)
            )
        rest = scores - evidence.base - contributions.sum(axis=1)
        return columns | self._by_class("adjustment", in_units(rest, is_change=True))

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
    return (scores[:, 0] >= (THRESHOLD if threshold is None else threshold) + _HALF_DIGIT).view(np.uint8)


def check_level(level: float, option: str) -> None:
    if not 0 < level < 1:
        raise UsageError((Option(option), f" must lie between 0 and 1, such as 0.9, not {level:g}"))
