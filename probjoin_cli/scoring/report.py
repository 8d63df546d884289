"""What a run found: match rates, weights, the base rate, and the warnings that follow from them."""

import math
from typing import Any

from probjoin_cli.core.tables import Table
from probjoin_cli.errors import Assumption, GateError, Miss, Option, Problem, first_few
from probjoin_cli.evidence.base_rate import Overall
from probjoin_cli.evidence.coverage import is_whole
from probjoin_cli.matching.misses import REASONS, Misses
from probjoin_cli.options import THRESHOLD
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.model import Model
from probjoin_cli.scoring.tally import Tally
from probjoin_cli.version import __version__

_KEYS_REPORTED, _KEYS_SHOWN = 10, 3


def run_report(job: Job, tally: Tally) -> dict[str, Any]:
    """docs/pipes.md describes the fields."""
    model, misses, births = job.model, tally.counts.misses, job.matcher.births
    weight_sums = tally.counts.weight_sums
    tables = []
    for index, table in enumerate(model.tables):
        found = matches(misses, index)
        weight = None
        if weight_sums is not None and (served := found["matched"] + found["fallback"]):
            weight = round(float(weight_sums[index]) / served, 6)
        source = {"name": table.name, "file": table.file, "sha256": table.sha256, "keys": list(table.keys)}
        overall = describe_overall(table, model.base.overall[index])
        tables.append({**source, **overall, "weight": weight, **found})
    return {
        "version": __version__,
        **({"outcome": job.outcome} if job.outcome else {}),
        "estimator": model.estimator_name,
        "people": misses.people + misses.outside,
        "outside": misses.outside,
        "known": tally.counts.known,
        **describe_base_rate(model),
        "as_of": births[0].as_of.isoformat() if births else None,
        **model.diagnostics,
        **_describe_calibration(model, tally),
        **_describe_predictions(job, tally),
        "tables": tables,
        "set_aside": set_aside(job),
        "warnings": warnings_of(job, tally),
    }


def _describe_predictions(job: Job, tally: Tally) -> dict[str, Any]:
    if tally.highest is None:
        return {}
    threshold, highest = (
        THRESHOLD if job.settings.threshold is None else job.settings.threshold,
        round(tally.highest, 6),
    )
    return {"threshold": threshold, "highest_probability": highest, "any_prediction": highest > threshold}


def _describe_calibration(model: Model, tally: Tally) -> dict[str, Any]:
    if model.calibration is None:
        return {}
    results, pinned = model.calibration.results, int(model.calibration.is_pinned.sum())
    groups = {"groups": pinned, "groups_without_people": len(results.rates) - pinned}
    return {
        "calibration": {
            "file": results.file,
            "sha256": results.sha256,
            **groups,
            "people_left_alone": tally.counts.unpinned,
        }
    }


def set_aside(job: Job) -> dict[str, list[str]]:
    """By table or file: what was not used, and why. A saved model has only what was used."""
    found = {file: [reason] for file, reason in job.stats.ignored.items()}
    for reading in job.stats.readings:
        labels = (
            [f"rows that are not of the key: {first_few(reading.left_out, 20)}"] if reading.left_out else []
        )
        found[reading.table.name] = reading.account.set_aside + labels
    return {name: each for name, each in found.items() if each}


def describe_base_rate(model: Model) -> dict[str, Any]:
    base, error = model.base, model.base_rate_error
    return {
        "base_rate": model.by_class(base.rates),
        "base_rate_source": base.source,
        "base_rate_origin": base.origin,
        "base_rate_error": None if error is None else model.tables[0].named(error),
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
        "fallback": int(misses.fallback[table]),
        "commonest_unmatched": [{"key": " / ".join(key), "people": people} for key, people in commonest],
    }


def warnings_of(job: Job, tally: Tally) -> list[Problem]:
    """The job's own, and those that only a pass over the list shows."""
    misses, agreement = tally.counts.misses, tally.counts.agreement
    found: list[Problem] = [*job.warnings, *(agreement.warnings(job.model) if agreement else [])]
    if job.results and (unpinned := tally.counts.unpinned):
        ours = ", ".join(
            " / ".join(job.results.labels_of(cell))
            for cell in range(min(len(job.results.rates), _KEYS_SHOWN))
        )
        what = f"{unpinned:,} of {misses.people:,} people are in no group of {job.results.file}, and are not calibrated"
        found.append(
            (Assumption if unpinned == misses.people else Miss)(f"{what}; its groups are like {ours}")
        )
    # With a least share of matches, the user has said how many misses are no news.
    if job.settings.min_match:
        return found
    if misses.outside:
        everyone = misses.people + misses.outside
        what = (
            f"{misses.outside:,} of {everyone:,} people are left out with no score, being {outside_text(job)}"
        )
        found.append(
            (Miss if misses.people else Assumption)(what, ("say whom to score with ", Option("applies_to")))
        )
    for index in range(len(job.model.tables)):
        if misses.estimated[index]:
            is_useless = misses.by_reason[index].sum() == misses.people > 1
            found.append((Assumption if is_useless else Miss)(_unmatched(job, misses, index)))
    return found


def outside_text(job: Job) -> str:
    return f"outside the tables' population ({', '.join(job.matcher.population.described)})"


def apply_gate(job: Job, misses: Misses) -> None:
    """Raise if any table matches fewer people than the user accepts."""
    if not (least := job.settings.min_match):
        return
    unmet = Option("min_match", least), " is not met"
    if not misses.people:
        why = f"everyone is {outside_text(job)}" if misses.outside else "the list holds nobody"
        raise GateError((*unmet, f": {why}"))
    short = [t for t in range(len(job.matcher.tables)) if matches(misses, t)["match_rate"] < least]
    if short:
        told = [part for t in short for part in (". ", *_unmatched(job, misses, t))]
        raise GateError((*unmet, ": ", *told[1:]))


def percent(share: float) -> str:
    """Rounded down, so that only a full match is 100.0%."""
    return f"{math.floor(share * 1000 + 1e-9) / 10:.1f}%"


def _unmatched(job: Job, misses: Misses, index: int) -> tuple[str | Option, ...]:
    table, found = job.matcher.tables[index], matches(misses, index)
    reasons = ", ".join(f"{found[reason]:,} {reason}" for reason in REASONS if found[reason])
    theirs = ", ".join(each["key"] for each in found["commonest_unmatched"][:_KEYS_SHOWN])
    ours = ", ".join(" / ".join(table.labels_of(cell)) for cell in range(min(len(table.rates), _KEYS_SHOWN)))
    share = percent(found["match_rate"]) if found["matched"] else "none"
    if found["fallback"]:
        reasons += f"; {found['fallback']:,} of them get the rate of a wider place, or of all the rest"
    words: list[str | Option] = [
        f"the table {table.name} matches {share} of {misses.people:,} people ({reasons}); "
        f"unmatched: {theirs}; its own keys are like {ours}"
    ]
    for place, key in enumerate(job.matcher.joins[index].keys.values()):
        if cause := key.cause_of_misses([labels[place] for labels in misses.keys[index]]):
            words += ["; ", *cause]
    return tuple(words)
