"""What a run found: match rates, weights, the base rate, and the warnings that follow from them."""

import math
from collections.abc import Sequence
from typing import Any

from probjoin_cli.core.tables import Table
from probjoin_cli.evidence.base_rate import Overall
from probjoin_cli.evidence.coverage import is_whole
from probjoin_cli.matching import Misses
from probjoin_cli.matching.join import REASONS
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.model import Model
from probjoin_cli.scoring.scorer import Tally
from probjoin_cli.version import __version__

_KEYS_REPORTED, _KEYS_SHOWN = 10, 3


def run_report(job: Job, tally: Tally, warnings: Sequence[str] = ()) -> dict[str, Any]:
    """docs/pipes.md describes the fields."""
    model, misses, as_of = job.model, tally.misses, job.matcher.join.as_of
    tables = []
    for index, table in enumerate(model.tables):
        found = matches(misses, index)
        weight = None
        if tally.weight_sums is not None and found["matched"]:
            weight = round(float(tally.weight_sums[index]) / found["matched"], 6)
        source = {"name": table.name, "file": table.file, "sha256": table.sha256, "keys": list(table.keys)}
        overall = describe_overall(table, model.base.overall[index])
        tables.append({**source, **overall, "weight": weight, **found})
    # With --min-match the user has said how many misses are no news.
    unmatched = [] if job.settings.min_match else unmatched_warnings(model.tables, misses)
    return {
        "version": __version__,
        "estimator": model.estimator_name,
        "people": misses.people,
        "known": tally.known,
        **describe_base_rate(model),
        "as_of": as_of and as_of.isoformat(),
        **model.diagnostics,
        "tables": tables,
        "warnings": [*job.warnings, *warnings, *tally.agreement.warnings(model), *unmatched],
    }


def describe_base_rate(model: Model) -> dict[str, Any]:
    base, error = model.base, model.level_error
    return {
        "base_rate": model.by_class(base.rates),
        "base_rate_source": base.source,
        "base_rate_origin": base.origin,
        "level_error": None if error is None else model.by_class(error),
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


def unmatched_warnings(tables: Sequence[Table], misses: Misses) -> list[str]:
    """One for each table that someone was estimated without."""
    return [_unmatched(table, misses, index) for index, table in enumerate(tables) if misses.estimated[index]]


def shortfall(tables: Sequence[Table], misses: Misses, least: float | None) -> str | None:
    """Why --min-match is not met, if it is not."""
    short = [
        _unmatched(table, misses, index)
        for index, table in enumerate(tables)
        if least and misses.people and matches(misses, index)["match_rate"] < least
    ]
    return f"--min-match {least:g} is not met: {'. '.join(short)}" if short else None


def percent(share: float) -> str:
    """Rounded down, so that only a full match is 100.0%."""
    return f"{math.floor(share * 1000 + 1e-9) / 10:.1f}%"


def _unmatched(table: Table, misses: Misses, index: int) -> str:
    found = matches(misses, index)
    reasons = ", ".join(f"{found[reason]:,} {reason}" for reason in REASONS if found[reason])
    theirs = ", ".join(each["key"] for each in found["commonest_unmatched"][:_KEYS_SHOWN])
    ours = ", ".join(" / ".join(table.labels(cell)) for cell in range(min(len(table.rates), _KEYS_SHOWN)))
    share = percent(found["match_rate"]) if found["matched"] else "none"
    return (
        f"the table {table.name} matches {share} of {misses.people:,} people ({reasons}); "
        f"unmatched: {theirs}; its own keys are like {ours}"
    )
