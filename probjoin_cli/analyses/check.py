"""How each table was read, and how well a list matches them: the run itself, with every problem collected."""

from dataclasses import replace
from typing import Any

from probjoin_cli.core.tables import Table
from probjoin_cli.errors import ProbjoinError
from probjoin_cli.evidence.base_rate import as_stated
from probjoin_cli.io.people import Batch, NoList, People
from probjoin_cli.matching.misses import Misses
from probjoin_cli.options import Settings
from probjoin_cli.scoring import report
from probjoin_cli.scoring.findings import Findings, merged
from probjoin_cli.scoring.fitting import builder_for, fit_summary
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.model import Model
from probjoin_cli.scoring.run import Run, Source
from probjoin_cli.scoring.scorer import Scorer
from probjoin_cli.scoring.tally import Tally, count_list
from probjoin_cli.stats.collection import write_specs
from probjoin_cli.stats.reading import Reading

_CELLS_SHOWN = 5
_NOTHING: dict[str, Any] = {
    **dict.fromkeys(("people", "outside", "base_rate", "base_rate_origin", "list_looks_selected")),
    **{"warnings": [], "reasons": {}, "set_aside": {}, "tables": [], "ignored": []},
}


def check(
    people: People | None, source: Source, chosen: Settings, write: bool = False
) -> tuple[list[ProbjoinError], dict[str, Any]]:
    """The errors, and the report that `check` prints. `write` saves the new specs."""
    run = Run(people or NoList(), source, chosen, keep_going=True)
    if people is None:
        for job in (job for job in run.jobs if job.tables):
            with run.step():
                job.use(job.saved or _without_a_list(job))
    tallies = {job: job.tally() for job in run.fit().jobs if job.is_bound and job.is_fitted}
    is_counted = False
    with run.step():
        if tallies:
            count_list(run.people, list(tallies.values()), again=len(tallies) < len(run.jobs))
        is_counted = True
    reports = {job.outcome: _report(run, job, tallies.get(job), is_counted) for job in run.jobs}
    written: list[str] = []
    with run.step():
        written = [file for job in run.jobs if write for file in write_specs(job.stats)]
    if len(reports) > 1:
        found = {
            "outcomes": reports,
            "warnings": merged({name: each["warnings"] for name, each in reports.items()}),
        }
    else:
        found = next(iter(reports.values()), _NOTHING)
    problems = list({each.text(): each for error in run.step.errors for each in error.problems}.values())
    return run.step.errors, {"ok": not problems, **found, "written": written, "problems": problems}


def _without_a_list(job: Job) -> Model:
    """An estimator that needs a list cannot be tried, so the default stands in for it."""
    settings = replace(job.settings, estimator=None) if job.estimator.profiles else job.settings
    return fit_summary(job.tables, builder_for(job.tables, job.estimator).total(), settings)


def _report(run: Run, job: Job, tally: Tally | None, is_counted: bool) -> dict[str, Any]:
    tables = {table.name: _describe(table) for table in job.tables}
    for reading in job.stats.readings:
        tables[reading.table.name] |= _describe_reading(reading)
    found = {**_NOTHING, **({"outcome": job.outcome} if job.outcome else {}), "warnings": job.warnings}
    if job.is_bound and is_counted:
        with run.step(), job.naming_errors(len(run.jobs) > 1):
            _add_matches(run, job, tally, found, tables)
    if job.is_fitted:
        found |= report.describe_base_rate(job.model)
        for prepared, overall in zip(job.model.prepared, job.model.base.overall, strict=True):
            table = prepared.table
            tables[table.name] |= report.describe_overall(table, overall)
            if job.estimator.uses_base_rate and not table.quantity and (zeros := table.rates == 0).any():
                tables[table.name]["highest_zero"] = round(float(prepared.rates[zeros].max()), 6)
    found["reasons"] = {each.table.name: each.account.reasons for each in job.stats.readings}
    return found | {
        "set_aside": report.set_aside(job),
        "tables": list(tables.values()),
        "ignored": list(job.stats.ignored),
    }


def _add_matches(
    run: Run, job: Job, tally: Tally | None, found: dict[str, Any], tables: dict[str, dict[str, Any]]
) -> None:
    """Where there can be no model, the matches are still counted."""
    matcher = job.matcher
    if tally:
        misses, found["warnings"] = tally.counts.misses, report.warnings_of(job, tally)
    else:
        by_batch = job.people.map(lambda batch: _misses(job, batch), matcher.columns, again=len(run.jobs) > 1)
        misses = sum(by_batch, Misses.none(len(matcher.tables)))
    found |= {"people": misses.people + misses.outside, "outside": misses.outside}
    for index, (table, join) in enumerate(zip(matcher.tables, matcher.joins, strict=True)):
        columns = {key: ", else ".join(s.name for s in each.sources) for key, each in join.keys.items()}
        tables[table.name] |= {"person_columns": columns, **report.matches(misses, index)}
    if all(each.is_fitted for each in run.jobs):
        with run.step():
            Scorer(Findings(run))
    report.apply_gate(job, misses)


def _misses(job: Job, batch: Batch) -> Misses:
    return job.matcher.misses(batch, job.matcher(batch))


def _describe(whole: Table) -> dict[str, Any]:
    table, pooled = whole.as_published(), None
    if whole.suppressed is not None:
        pooled = whole.by_class(whole.rates[whole.suppressed][0])
    first = [
        {
            "key": dict(zip(table.keys, table.labels_of(cell), strict=True)),
            "rate": table.by_class(table.rates[cell]),
            "count": None if table.counts is None else float(table.counts[cell]),
            "sample_size": None if table.sizes is None else round(float(table.sizes[cell]) / table.trials, 1),
        }
        for cell in range(min(len(table.rates), _CELLS_SHOWN))
    ]
    return {
        "name": table.name,
        "file": table.file,
        "sha256": table.sha256,
        "keys": list(table.keys),
        "cells": len(table.rates),
        "holds": "means" if table.quantity else "rates",
        "first_cells": first,
        "suppressed_cells": len(whole.rates) - len(table.rates),
        "suppressed_rate": pooled,
        **report.describe_overall(table, as_stated(whole)),
    }


def _describe_reading(reading: Reading) -> dict[str, Any]:
    return {
        "toml": reading.spec.as_toml(),
        "missing_cells": reading.missing_count,
        "suppressed_rate_source": reading.suppressed_from,
        "first_missing": reading.missing,
        "left_out": reading.left_out[:20],
        "pooled_over": reading.pooled_over,
    }
