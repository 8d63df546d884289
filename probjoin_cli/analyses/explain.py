"""How one person's score came about."""

from typing import Any

import numpy as np

from probjoin_cli.errors import DataError, Option, UsageError
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.scorer import with_known
from probjoin_cli.scoring.tally import Tally


def explain_row(job: Job, row: int) -> tuple[dict[str, Any], Tally]:
    """`row` counts people from 1. base_rate + contributions + adjustments = probability."""
    if row < 1:
        raise UsageError((Option("row"), " counts from 1"))
    model, tally = job.model, job.tally()
    people, person, outcome = 0, None, None
    in_cell = [np.zeros(len(table.rates) + 1, int) for table in model.tables]
    for evidence, outcomes in job.people.map(tally.count, job.matcher.columns):
        cells = evidence.cells.T
        if 0 <= (place := row - 1 - people) < cells.shape[1]:
            person, outcome = cells[:, [place]], None if outcomes is None else outcomes[[place]]
        people += cells.shape[1]
        for counts, column in zip(in_cell, cells, strict=True):
            np.add.at(counts, column, 1)
    if person is None:
        raise DataError((Option("row", row), f": {job.people.name} has only {people:,} people"))

    evidence = model.lookup(person)
    unshifted, estimate = model.estimator.score(evidence)[0], model.score(evidence)
    score = with_known(estimate, outcome)[0]
    contributions, weights = model.estimator.contributions(evidence)[0], model.estimator.weights(evidence)
    shrinks = model.estimator.uses_base_rate
    tables = []
    for index, (table, cell) in enumerate(zip(model.tables, person[:, 0], strict=True)):
        found: dict[str, Any] = dict.fromkeys(
            ("cell", "share_of_list", "count", "rate", "shrunk_rate", "weight")
        )
        if cell >= 0:
            found = {
                "cell": dict(zip(table.keys, table.labels_of(cell), strict=True)),
                "share_of_list": round(in_cell[index][cell] / people, 6),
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
