"""How each table was read, and how well a list matches them: the run itself, with every problem collected."""

from dataclasses import replace
from typing import Any

from probjoin_cli.core.tables import Table
from probjoin_cli.evidence.base_rate import as_stated
from probjoin_cli.io.people import Batch, NoList, People
from probjoin_cli.matching.misses import Misses
from probjoin_cli.options import Settings
from probjoin_cli.scoring import report
from probjoin_cli.scoring.fitting import fit_summary, summarise
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.model import Model
from probjoin_cli.scoring.scorer import Scorer
from probjoin_cli.stats.folder import Sources, write_specs
from probjoin_cli.stats.reading import Reading

_CELLS_SHOWN = 5


def check(
    people: People | None, source: Sources | Model, chosen: Settings, write: bool = False
) -> tuple[Job, dict[str, Any]]:
    """The job, which holds the errors, and the report that `check` prints. `write` saves the new specs."""
    job = Job(people or NoList(), source, chosen, keep_going=True)
    tables = {table.name: _describe(table) for table in job.tables}
    for reading in job.stats.readings:
        tables[reading.table.name] |= _describe_reading(reading)
    found: dict[str, Any] = dict.fromkeys(
        ("people", "outside", "base_rate", "base_rate_origin", "list_looks_selected")
    )
    found["warnings"] = job.warnings
    if people is None and job.tables:
        with job.step():
            job.use(source if isinstance(source, Model) else _without_a_list(job))
    elif job.is_bound:
        found |= _run(job, tables)
    if job.is_fitted:
        found |= report.describe_base_rate(job.model)
        for prepared, overall in zip(job.model.prepared, job.model.base.overall, strict=True):
            table = prepared.table
            tables[table.name] |= report.describe_overall(table, overall)
            if job.estimator.uses_base_rate and (zeros := table.rates == 0).any():
                tables[table.name]["highest_zero"] = round(float(prepared.rates[zeros].max()), 6)
    found["written"] = []
    with job.step():
        found["written"] = write_specs(job.stats) if write else []
    found["reasons"] = {each.table.name: each.account.reasons for each in job.stats.readings}
    found["set_aside"] = report.set_aside(job)
    problems = list({each.text(): each for error in job.errors for each in error.problems}.values())
    lists = {"tables": list(tables.values()), "ignored": list(job.stats.ignored), "problems": problems}
    return job, {"ok": not problems, **found, **lists}


def _without_a_list(job: Job) -> Model:
    """An estimator that needs a list cannot be tried, so the default stands in for it."""
    settings = replace(job.settings, estimator=None) if job.estimator.profiles else job.settings
    return fit_summary(job.tables, summarise(job.tables, job.estimator, None), settings)


def _run(job: Job, tables: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Where there can be no model, the matches are still counted."""
    matcher = job.matcher
    found: dict[str, Any] = {}
    with job.step():
        if len(matcher.tables) == len(job.tables):
            job.fit()
    with job.step():
        if job.is_fitted:
            tally = job.tally().read(job.people)
            misses, found["warnings"] = tally.counts.misses, report.warnings_of(job, tally)
        else:
            by_batch = job.people.map(lambda batch: _misses(job, batch), matcher.columns)
            misses = sum(by_batch, Misses.none(len(matcher.tables)))
        found |= {"people": misses.people + misses.outside, "outside": misses.outside}
        for index, (table, join) in enumerate(zip(matcher.tables, matcher.joins, strict=True)):
            columns = {key: ", else ".join(s.name for s in each.sources) for key, each in join.keys.items()}
            tables[table.name] |= {"person_columns": columns, **report.matches(misses, index)}
        if job.is_fitted:
            with job.step():
                Scorer(job)
        report.apply_gate(job, misses)
    return found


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
            "sample_size": None if table.sizes is None else round(float(table.sizes[cell]), 1),
        }
        for cell in range(min(len(table.rates), _CELLS_SHOWN))
    ]
    return {
        "name": table.name,
        "file": table.file,
        "sha256": table.sha256,
        "keys": list(table.keys),
        "cells": len(table.rates),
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
