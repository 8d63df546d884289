"""How one person's score came about."""

from typing import Any, NamedTuple

import numpy as np

from probjoin_cli.core.arrays import Ints
from probjoin_cli.errors import DataError, Option, UsageError
from probjoin_cli.io.people import Batch
from probjoin_cli.matching.matcher import Matched
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.report import outside_text
from probjoin_cli.scoring.scorer import with_known
from probjoin_cli.scoring.tally import Tally


class _Person(NamedTuple):
    cells: Ints
    """(tables, 1)"""
    outcome: Ints | None
    columns: list[str]
    """For each table, the list's columns that gave their cell."""


def _person_at(row: int, matched: Matched, columns: list[str]) -> _Person | None:
    """None for someone outside the population."""
    places = np.array([row]) if matched.rows is None else np.flatnonzero(matched.rows == row)
    if not len(places):
        return None
    return _Person(
        matched.cells[:, places], None if matched.outcomes is None else matched.outcomes[places], columns
    )


def explain_row(job: Job, row: int) -> tuple[dict[str, Any], Tally]:
    """`row` counts people from 1. base_rate + contributions + adjustments = probability."""
    if row < 1:
        raise UsageError((Option("row"), " counts from 1"))
    model, tally = job.model, job.tally()
    in_cell = [np.zeros(len(table.rates) + 1, int) for table in model.tables]
    joins, people = job.matcher.joins, 0
    person: _Person | None = None

    def read(batch: Batch) -> tuple[Matched, list[Ints], int]:
        return tally.count(batch)[1], [join.columns_used(batch) for join in joins], len(batch)

    for matched, columns_used, rows in job.people.map(read, job.matcher.columns):
        if 0 <= (place := row - 1 - people) < rows:
            names = [join.column_names()[used[place]] for join, used in zip(joins, columns_used, strict=True)]
            person = _person_at(place, matched, names)
            if person is None:
                raise DataError(
                    (Option("row", row), f": this person has no score, being {outside_text(job)}")
                )
        people += rows
        for counts, column in zip(in_cell, matched.cells, strict=True):
            np.add.at(counts, column, 1)
    if person is None:
        raise DataError((Option("row", row), f": {job.people.name} has only {people:,} people"))

    evidence = model.lookup(person.cells)
    unshifted, estimate = model.estimator.score(evidence)[0], model.score(evidence)
    score = with_known(estimate, person.outcome)[0]
    contributions, weights = model.estimator.contributions(evidence)[0], model.estimator.weights(evidence)
    shrinks = model.estimator.uses_base_rate
    tables = []
    for index, (table, cell) in enumerate(zip(model.tables, person.cells[:, 0], strict=True)):
        found: dict[str, Any] = dict.fromkeys(
            ("cell", "column", "share_of_list", "count", "rate", "shrunk_rate", "weight")
        )
        if cell >= 0:
            found = {
                "cell": dict(zip(table.keys, table.labels_of(cell), strict=True)),
                "column": person.columns[index],
                "share_of_list": round(in_cell[index][cell] / tally.counts.misses.people, 6),
                "count": None if table.counts is None else float(table.counts[cell]),
                "rate": model.by_class(table.rates[cell]),
                "shrunk_rate": model.by_class(evidence.rates[0, index]) if shrinks else None,
                "weight": None if weights is None else round(float(weights[0, index]), 6),
            }
        tables.append({"name": table.name, **found, "contribution": model.by_class(contributions[index])})
    adjustments = {
        "level": unshifted - evidence.base - contributions.sum(axis=0),
        "target rate": estimate[0] - unshifted,
        "known outcome": score - estimate[0],
    }
    return {
        "row": row,
        "people": people,
        "estimator": model.estimator_name,
        "base_rate": model.by_class(evidence.base),
        "base_rate_origin": model.base.origin,
        "tables": tables,
        "adjustments": {k: model.by_class(v) for k, v in adjustments.items() if np.abs(v).max() > 5e-7},
        "probability": model.by_class(score),
    }, tally


def waterfall(report: dict[str, Any], shown: str | None) -> list[tuple[str, float, float]]:
    """The label, start and end of each bar, for one class; `shown` is None for yes/no."""
    position = of_class(report["base_rate"], shown)
    bars = [("base rate", 0.0, position)]
    steps = [(table["name"], table["contribution"]) for table in report["tables"]]
    for label, step in [*steps, *report["adjustments"].items()]:
        bars.append((label, position, position := position + of_class(step, shown)))
    return [*bars, ("score", 0.0, of_class(report["probability"], shown))]


def of_class(value: Any, shown: str | None) -> Any:
    return value if shown is None or value is None else value[shown]
