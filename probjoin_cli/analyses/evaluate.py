"""Grading estimators against known outcomes. Nobody is graded by a model that saw their answer."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from probjoin_cli.analyses.mean_metrics import GradeOfMeans
from probjoin_cli.analyses.metrics import Grade, Mean, log_losses
from probjoin_cli.core.arrays import Bools, Floats, Ints
from probjoin_cli.core.tables import Table
from probjoin_cli.errors import Assumption, DataError, Option, ProbjoinError, UsageError
from probjoin_cli.estimators import DEFAULT, Estimator, estimator_named, estimator_sources
from probjoin_cli.evidence.lookup import Lookup
from probjoin_cli.evidence.summary import Profiles, Summary, SummaryBuilder
from probjoin_cli.io.people import Batch
from probjoin_cli.io.threads import in_order
from probjoin_cli.matching.matcher import Matched
from probjoin_cli.scoring.findings import Findings
from probjoin_cli.scoring.fitting import fit_summary
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.model import Model
from probjoin_cli.scoring.report import run_report
from probjoin_cli.scoring.run import Run
from probjoin_cli.scoring.scorer import predictions
from probjoin_cli.scoring.tally import Tally

FOLDS = 5
BASELINE = "base_rate"

Hidden = Mapping[int, Ints]
"""For each table of which a contestant sees less, every cell's number there, or -1. The last is for no cell."""


@dataclass(frozen=True)
class _Contestant:
    models: Sequence[Model]
    """One model, or one for each fold that was fitted without that fold's answers."""
    hidden: Hidden = field(default_factory=dict)

    def scores(self, matched: Matched, folds: Ints) -> Floats:
        cells = _renumbered(matched.cells, self.hidden)
        if len(self.models) == 1:
            return self.models[0].score(self.models[0].lookup(cells, matched.groups))
        scores = np.empty((len(folds), len(self.models[0].classes)))
        for fold, model in enumerate(self.models):
            scores[folds == fold] = model.score(model.lookup(cells.compress(folds == fold, axis=1)))
        return scores


class _Folds:
    """Deals the people of each class to the folds in turn, so that every fold has its share of each."""

    def __init__(self, table: Table) -> None:
        self._dealt = np.arange(1 if table.quantity else len(table.classes))

    def __call__(self, outcomes: Ints) -> Ints:
        outcomes = outcomes.clip(max=len(self._dealt) - 1)
        folds = np.full(len(outcomes), -1)
        for each in range(len(self._dealt)):
            rows = np.flatnonzero(outcomes == each)
            folds[rows] = (self._dealt[each] + np.arange(len(rows))) % FOLDS
            self._dealt[each] += len(rows)
        return folds


class _Trainer:
    """Reads the list once, and then fits any estimator to it."""

    def __init__(self, job: Job, estimators: Sequence[type[Estimator]]) -> None:
        self._job = job
        self._published = tuple(table.as_published() for table in job.tables)
        self._lookups: dict[Hashable, Lookup] = {}
        capacity = max(1, *(estimator.profiles for estimator in estimators))
        sizes = [len(table.rates) for table in job.tables]
        everyone = SummaryBuilder(len(sizes), capacity, sizes)
        by_fold = [SummaryBuilder(len(sizes), 1) for _ in range(FOLDS)]

        def summarise(batch: Batch) -> tuple[Summary, Ints, Any]:
            cells, outcomes, *_ = job.matcher(batch)
            return everyone.summary_of(cells, None), cells, outcomes

        deal = _Folds(job.tables[0])
        for part, cells, outcomes in job.people.map(summarise, job.matcher.columns, again=True):
            everyone.add(part)
            folds = deal(outcomes)
            for fold, builder in enumerate(by_fold):
                builder.add(
                    builder.summary_of(cells.compress(folds == fold, axis=1), outcomes[folds == fold])
                )
        self._summary = everyone.total()
        self._known = [builder.total().known for builder in by_fold]

    def fit(self, name: str, without: int | None = None) -> _Contestant:
        estimator = estimator_named(name)
        summary = replace(self._summary, everyone=self._summary.everyone.at_most(max(estimator.profiles, 1)))
        summaries = [summary]
        if estimator.needs_known:
            others = [self._known[:fold] + self._known[fold + 1 :] for fold in range(FOLDS)]
            summaries = [replace(summary, known=Profiles.joined(each)) for each in others]
        settings = replace(self._job.settings, estimator=name)
        tables, hidden = self._job.tables, {}
        if not estimator.uses_base_rate:
            hidden = {
                t: _numbers_of(~each.suppressed)
                for t, each in enumerate(tables)
                if each.suppressed is not None
            }
            tables = self._published
        if without is not None:
            hidden[without] = _nowhere(self._job.tables[without])
        fits = [
            fit_summary(tables, _seen(each, hidden, tables), settings, self._lookups) for each in summaries
        ]
        return _Contestant(fits, hidden)


def evaluate(run: Run) -> tuple[dict[str, Any], Findings]:
    """The run need not be fitted. docs/evaluate.md describes the report."""
    job = run.job
    if job.matcher.known is None:
        raise UsageError(("name the column of known outcomes with ", Option("known")))
    skipped, tables = {}, range(len(job.tables))
    if job.saved:
        main = job.saved.estimator_name
        contestants = {main: _Contestant([job.saved])}
        left_out = [_Contestant([job.saved], {table: _nowhere(job.tables[table])}) for table in tables]
        if job.estimator.needs_known:
            unfair = "this model learned from known outcomes, so the grade is fair only on other people"
            job.warnings.append(Assumption(unfair))
    else:
        main, estimators = job.settings.estimator or DEFAULT, {}
        for name in estimator_sources():
            try:
                estimators[name] = estimator_named(name)
            except UsageError as error:
                skipped[name] = error.problems[0]
        trainer = _Trainer(job, list(estimators.values()))
        contestants = {main: trainer.fit(main)}
        for name in (name for name in estimators if name != main):
            try:
                contestants[name] = trainer.fit(name)
            except ProbjoinError as error:
                skipped[name] = error.problems[0]
        left_out = [trainer.fit(main, table) for table in tables]
    for name in (name for name in ("target_rate", "calibrate") if getattr(job.settings, name) is not None):
        job.warnings.append(Assumption(("the grades are of scores that ", Option(name), " has not shifted")))

    job.use(contestants[main].models[0])
    findings = Findings(run, with_weights=True)
    tally = findings.tallies[job]
    grades, costs = _grade(job, tally, contestants, left_out)
    report = run_report(job, tally)
    loss = "squared_error_increase" if job.model.quantity else "log_loss_increase"
    for table, cost in zip(report["tables"], costs, strict=True):
        table |= cost.report(loss)
    return {
        **report,
        "strongest_table": max(report["tables"], key=lambda table: table[loss])["name"],
        "estimators": {name: grade.report(job.model.classes) for name, grade in grades.items()},
        "cross_validated": [name for name, each in contestants.items() if len(each.models) > 1],
        "skipped": skipped,
    }, findings


def _grade(
    job: Job, tally: Tally, contestants: dict[str, _Contestant], left_out: Sequence[_Contestant]
) -> tuple[dict[str, Grade | GradeOfMeans], list[Mean]]:
    """Each contestant's grade, and for each table the rise in the first one's loss without it."""
    model, deal = job.model, _Folds(job.tables[0])

    def answered() -> Iterator[tuple[Matched, Ints]]:
        for _, matched in job.people.map(tally.count, job.matcher.columns):
            assert matched.outcomes is not None
            if len(rows := np.flatnonzero(matched.outcomes >= 0)):
                yield matched.only(rows), deal(matched.outcomes[rows])

    def graded(scores: Floats, known: Any) -> Grade | GradeOfMeans:
        if model.quantity:
            return GradeOfMeans.of(scores, known.values, model.quantity)
        shown = len(model.shown_classes)
        return Grade.of(scores, known.outcomes, _classes(scores, shown, job.settings.threshold), shown)

    def losses(scores: Floats, known: Any) -> Floats:
        if model.quantity:
            return (model.quantity.means_of(scores[:, 0]) - known.values) ** 2
        return log_losses(scores, known.outcomes)

    def grade(batch: tuple[Matched, Ints]) -> list[Any]:
        known, folds = batch
        scores = [contestant.scores(known, folds) for contestant in contestants.values()]
        scores.append(np.broadcast_to(model.base.rates, scores[0].shape))
        own = losses(scores[0], known)
        return [
            *(graded(each, known) for each in scores),
            *(Mean.of(losses(each.scores(known, folds), known) - own) for each in left_out),
        ]

    parts = in_order(grade, answered())
    if (first := next(parts, None)) is None:
        raise DataError.at(job.people.name, f"nobody has a known outcome in {job.settings.known!r}")
    totals = reduce(lambda sums, part: list(map(add, sums, part)), parts, first)
    return dict(zip([*contestants, BASELINE], totals, strict=False)), totals[len(contestants) + 1 :]


def _classes(scores: Floats, shown: int, threshold: float | None) -> Ints:
    return 1 - predictions(scores, threshold) if shown == 1 else scores.argmax(axis=1)


def _numbers_of(kept: Bools) -> Ints:
    return np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)


def _nowhere(table: Table) -> Ints:
    return _numbers_of(np.zeros(len(table.rates), bool))


def _renumbered(cells: Ints, hidden: Hidden) -> Ints:
    cells = cells.copy() if hidden else cells
    for table, numbers in hidden.items():
        cells[table] = numbers[cells[table]]
    return cells


def _seen(summary: Summary, hidden: Hidden, tables: Sequence[Table]) -> Summary:
    """The summary, had the hidden cells matched nobody."""
    counts = list(summary.people_by_cell)
    for table, numbers in hidden.items():
        counts[table] = np.bincount(numbers[:-1] + 1, counts[table], len(tables[table].rates) + 1)[1:].astype(
            int
        )
    everyone, known = (
        replace(each, cells=_renumbered(each.cells, hidden)) for each in (summary.everyone, summary.known)
    )
    return Summary(everyone, known, tuple(counts))
