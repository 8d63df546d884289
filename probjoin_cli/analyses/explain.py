"""How one person's score came about."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from probjoin_cli.core.arrays import Bools, Ints
from probjoin_cli.errors import DataError, Option, UsageError, first_few
from probjoin_cli.io.people import Batch
from probjoin_cli.matching.matcher import Matched
from probjoin_cli.matching.names import find_column
from probjoin_cli.scoring.findings import Findings
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.report import outside_text
from probjoin_cli.scoring.tally import Tally

_MOST_LISTED = 5


class _Person(NamedTuple):
    row: int
    """From 1."""
    matched: Matched | None
    """Of them alone. None for someone outside the population."""
    columns: list[str]
    """For each table, the list's columns that gave their cell."""


def _alone(row: int, matched: Matched) -> Matched | None:
    places = np.array([row]) if matched.rows is None else np.flatnonzero(matched.rows == row)
    return matched.only(places) if len(places) else None


def _find(job: Job, tally: Tally, row: int | None, where: Mapping[str, Any]) -> tuple[_Person, list[Ints]]:
    """The person, and how many of the list are in each cell of each table."""
    wanted = {
        find_column(job.people, name, Option("where")): str(value).strip().casefold()
        for name, value in where.items()
    }
    tests = {place: partial(_are, value) for place, value in wanted.items()}
    joins, people = job.matcher.joins, 0
    in_cell = [np.zeros(len(table.rates) + 1, int) for table in job.model.tables]
    found: list[_Person] = []

    def read(batch: Batch) -> tuple[Matched, list[Ints], Bools]:
        fits = np.all(
            [
                np.ones(len(batch), bool),
                *(batch.column(place).translate(test) for place, test in tests.items()),
            ],
            axis=0,
        )
        return tally.count(batch)[1], [join.columns_used(batch) for join in joins], fits

    for matched, columns_used, fits in job.people.map(read, sorted({*job.matcher.columns, *wanted})):
        places = np.flatnonzero(fits if row is None else np.arange(len(fits)) == row - 1 - people)
        for place in places[: _MOST_LISTED + 1 - len(found)].tolist():
            names = [join.column_names()[used[place]] for join, used in zip(joins, columns_used, strict=True)]
            found.append(_Person(people + place + 1, _alone(place, matched), names))
        people += len(fits)
        for counts, column in zip(in_cell, matched.cells, strict=True):
            np.add.at(counts, column, 1)
    asked = Option("where") if row is None else Option("row", row)
    if not found:
        raise DataError(
            (asked, ": nobody has that" if row is None else f": {job.people.name} has only {people:,} people")
        )
    if len(found) > 1:
        rows = first_few([str(person.row) for person in found], _MOST_LISTED)
        raise DataError(
            (asked, f" fits several people, in rows {rows}"), ("add a column to it, or give ", Option("row"))
        )
    if found[0].matched is None:
        raise DataError((asked, f": this person has no score, being {outside_text(job)}"))
    return found[0], in_cell


def _are(value: str, texts: list[str]) -> Bools:
    return np.array([text.strip().casefold() == value for text in texts], bool)


def explain_person(findings: Findings, row: int | None, where: Mapping[str, Any] | None) -> dict[str, Any]:
    """`row` counts people from 1. The base rate, the contributions and the adjustments add up to the score."""
    if (row is None) == (not where):
        raise UsageError(("name the person with either ", Option("row"), " or ", Option("where")))
    if row is not None and row < 1:
        raise UsageError((Option("row"), " counts from 1"))
    job = findings.run.job
    model, tally = job.model, findings.tallies[job]
    person, in_cell = _find(job, tally, row, where or {})
    assert person.matched is not None
    evidence, misses = model.evidence_of(person.matched), tally.counts.misses
    unshifted, estimate = model.estimator.score(evidence)[0], model.score(evidence)
    unpinned = model.score(model.lookup(person.matched.cells))[0]
    score = model.with_known(estimate, person.matched)[0]
    contributions, weights = model.estimator.contributions(evidence)[0], model.estimator.weights(evidence)
    shrinks = model.estimator.uses_base_rate
    tables = []
    for index, (table, cell) in enumerate(zip(model.tables, person.matched.cells[:, 0], strict=True)):
        found: dict[str, Any] = dict.fromkeys(
            ("cell", "column", "share_of_list", "count", "rate", "shrunk_rate", "weight")
        )
        if cell >= 0:
            found = {
                "cell": dict(zip(table.keys, table.labels_of(cell), strict=True)),
                "column": person.columns[index],
                "share_of_list": round(in_cell[index][cell] / misses.people, 6),
                "count": None if table.counts is None else float(table.counts[cell]),
                "rate": model.by_class(table.rates[cell]),
                "shrunk_rate": model.by_class(evidence.rates[0, index]) if shrinks else None,
                "weight": None if weights is None else round(float(weights[0, index]), 6),
            }
        tables.append(
            {
                "name": table.name,
                **found,
                "contribution": model.by_class(contributions[index], is_change=True),
            }
        )
    adjustments = {
        "level": unshifted - evidence.base - contributions.sum(axis=0),
        "target rate": unpinned - unshifted,
        "calibration": estimate[0] - unpinned,
        "known outcome": score - estimate[0],
    }
    return {
        "row": person.row,
        "people": misses.people + misses.outside,
        **({"outcome": job.outcome} if job.outcome else {}),
        "estimator": model.estimator_name,
        "base_rate": model.by_class(evidence.base),
        "base_rate_origin": model.base.origin,
        "tables": tables,
        "adjustments": {
            name: model.by_class(change, is_change=True)
            for name, change in adjustments.items()
            if np.abs(model.tables[0].in_own_units(change, is_change=True)).max() > 5e-7
        },
        model.score_name: model.by_class(score),
    }


def waterfall(report: dict[str, Any], shown: str | None) -> list[tuple[str, float, float]]:
    """The label, start and end of each bar, for one class; `shown` is None for yes/no."""
    position = of_class(report["base_rate"], shown)
    bars = [("base rate", 0.0, position)]
    steps = [(table["name"], table["contribution"]) for table in report["tables"]]
    for label, step in [*steps, *report["adjustments"].items()]:
        bars.append((label, position, position := position + of_class(step, shown)))
    return [*bars, ("score", 0.0, of_class(score_in(report), shown))]


def score_in(report: dict[str, Any]) -> Any:
    return report["estimate" if "estimate" in report else "probability"]


def of_class(value: Any, shown: str | None) -> Any:
    return value if shown is None or value is None else value[shown]
