"""What a run found: match rates, weights, the base rate, and the warnings that follow from them."""

import math
from typing import Any

from probjoin_cli.core.tables import Table
from probjoin_cli.errors import Assumption, GateError, Miss, Option, Problem
from probjoin_cli.evidence.base_rate import Overall
from probjoin_cli.evidence.coverage import is_whole
from probjoin_cli.matching.join import REASONS, Misses
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.model import Model
from probjoin_cli.scoring.tally import Tally
from probjoin_cli.version import __version__

_KEYS_REPORTED, _KEYS_SHOWN = 10, 3


def run_report(job: Job, tally: Tally) -> dict[str, Any]:
    """docs/pipes.md describes the fields."""
    model, misses, as_of = job.model, tally.counts.misses, job.matcher.join.as_of
    weight_sums = tally.counts.weight_sums
    tables = []
    for index, table in enumerate(model.tables):
        found = matches(misses, index)
        weight = None
        if weight_sums is not None and found["matched"]:
            weight = round(float(weight_sums[index]) / found["matched"], 6)
        source = {"name": table.name, "file": table.file, "sha256": table.sha256, "keys": list(table.keys)}
        overall = describe_overall(table, model.base.overall[index])
        tables.append({**source, **overall, "weight": weight, **found})
    return {
        "version": __version__,
        "estimator": model.estimator_name,
        "people": misses.people,
        "known": tally.counts.known,
        **describe_base_rate(model),
        "as_of": as_of and as_of.isoformat(),
        **model.diagnostics,
        "tables": tables,
        "warnings": warnings_of(job, tally),
    }


def describe_base_rate(model: Model) -> dict[str, Any]:
    base, error = model.base, model.base_rate_error
    return {
        "base_rate": model.by_class(base.rates),
        "base_rate_source": base.source,
        "base_rate_origin": base.origin,
        "base_rate_error": None if error is None else model.by_class(error),
        "list_looks_selected": None if base.selected is None else base.selected > 0.5,
    }


def describe_overall(table: Table, overall: Overall) -> dict[str, Any]:
    return {
        "covers_everyone": is_whole(overall.left_out),
        "base_rate": table.by_class(overall.rates),
        "base_rate_source": overall.source,
    }


def matches(misses: Misses, table: int) -> dict[str, Any]:
    matched = misses.people - int(misses.by_reason[table].sum())
    commonest = sorted(misses.keys[table].items(), key=lambda each: (-each[1], each[0]))[:_KEYS_REPORTED]
    return {
        "match_rate": matched / misses.people if misses.people else None,
        "matched": matched,
        **dict(zip(REASONS, misses.by_reason[table].tolist(), strict=True)),
        "commonest_unmatched": [{"key": key, "people": people} for key, people in commonest],
    }


def warnings_of(job: Job, tally: Tally) -> list[Problem]:
    """The job's own, and those that only a pass over the list shows."""
    misses, agreement = tally.counts.misses, tally.counts.agreement
    found: list[Problem] = [*job.warnings, *(agreement.warnings(job.model) if agreement else [])]
    # With a least share of matches, the user has said how many misses are no news.
    for index, table in enumerate([] if job.settings.min_match else job.model.tables):
        if misses.estimated[index]:
            is_useless = misses.by_reason[index].sum() == misses.people > 1
            found.append((Assumption if is_useless else Miss)(_unmatched(table, misses, index)))
    return found


def apply_gate(job: Job, misses: Misses) -> None:
    """Raise if any table matches fewer people than the user accepts."""
    if not (least := job.settings.min_match):
        return
    short = ["the list holds nobody"]
    if misses.people:
        tables = enumerate(job.matcher.tables)
        short = [
            _unmatched(table, misses, t) for t, table in tables if matches(misses, t)["match_rate"] < least
        ]
    if short:
        raise GateError((Option("min_match", least), f" is not met: {'. '.join(short)}"))


def percent(share: float) -> str:
    """Rounded down, so that only a full match is 100.0%."""
    return f"{math.floor(share * 1000 + 1e-9) / 10:.1f}%"


def _unmatched(table: Table, misses: Misses, index: int) -> str:
    found = matches(misses, index)
    reasons = ", ".join(f"{found[reason]:,} {reason}" for reason in REASONS if found[reason])
    theirs = ", ".join(each["key"] for each in found["commonest_unmatched"][:_KEYS_SHOWN])
    ours = ", ".join(" / ".join(table.labels_of(cell)) for cell in range(min(len(table.rates), _KEYS_SHOWN)))
    share = percent(found["match_rate"]) if found["matched"] else "none"
    return (
        f"the table {table.name} matches {share} of {misses.people:,} people ({reasons}); "
        f"unmatched: {theirs}; its own keys are like {ours}"
    )
