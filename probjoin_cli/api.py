"""probjoin from Python. docs/python.md shows it at work, and lists the keywords."""

import logging
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from probjoin_cli.analyses import check as checking
from probjoin_cli.analyses import evaluate as evaluation
from probjoin_cli.analyses.explain import explain_person
from probjoin_cli.analyses.top import Choice, Top
from probjoin_cli.analyses.total import Totals
from probjoin_cli.errors import Assumption, DataError, ProbjoinWarning, UsageError, as_keyword, worded
from probjoin_cli.io.arrow import frames
from probjoin_cli.options import Settings
from probjoin_cli.scoring import model_file
from probjoin_cli.scoring.findings import Findings
from probjoin_cli.scoring.model import Model, Models
from probjoin_cli.scoring.percentiles import read_percentiles
from probjoin_cli.scoring.run import Run, Source
from probjoin_cli.scoring.scorer import Scorer
from probjoin_cli.stats.config import read_spec
from probjoin_cli.stats.folder import Given

Frame = TypeVar("Frame")
PathLike = str | os.PathLike[str]
Saved = Model | Models | PathLike

_log = logging.getLogger("probjoin")
_log.addHandler(logging.NullHandler())


def score(
    frame: Frame,
    stats: Any = None,
    *,
    model: Saved | None = None,
    explain: bool = False,
    interval: float | None = None,
    percentile: bool = False,
    report: dict[str, Any] | None = None,
    **options: Any,
) -> Frame:
    """A new frame of the same kind with the scores appended.

    `stats` is a folder, a file, a frame, a list of those, or a mapping from table names to frames; a frame may
    be paired with a dict of probjoin.toml entries. A dict given as `report` is filled with the run's report.
    """
    run = _run(frame, stats, model, options).fit()
    findings = Findings(run, with_weights=report is not None)
    scorer = Scorer(findings, explain, interval, read_percentiles(run) if percentile else ())
    scored: Frame = frames.with_appended(frame, scorer.empty, run.people.map(scorer, run.columns))
    conclude(findings, report)
    return scored


def top(
    frame: Frame,
    stats: Any = None,
    *,
    n: int,
    model: Saved | None = None,
    by: str | Sequence[str] = (),
    lowest: bool = False,
    class_: str | None = None,
    skip_known: bool = False,
    seed: int = 0,
    explain: bool = False,
    interval: float | None = None,
    report: dict[str, Any] | None = None,
    **options: Any,
) -> Frame:
    """The `n` best rows overall or in each group, best first, with their scores and `rank`."""
    choice = Choice(
        n, [by] if isinstance(by, str) else by, lowest, options.pop("class", class_), skip_known, seed
    )
    run = _run(frame, stats, model, options, needs_one=True).fit()
    findings = Findings(run, with_weights=report is not None)
    best = Top(findings, choice, explain, interval)
    picked: Frame = frames.with_appended(
        frames.rows_of(frame, best.kept), best.empty, best.people.map(best, run.columns)
    )
    if report is not None:
        report["top"] = best.summary
    conclude(findings, report)
    return picked


def fit(frame: Any, stats: Any, *, report: dict[str, Any] | None = None, **options: Any) -> Model | Models:
    """A frozen model, which gives a person the same score in any list. For several outcomes, a dict of those."""
    run = _run(frame, stats, None, options).fit()
    conclude(Findings(run, with_weights=report is not None).count(), report)
    return run.model


def total(
    frame: Any,
    stats: Any = None,
    *,
    model: Saved | None = None,
    by: str | Sequence[str] = (),
    level: float = 0.95,
    **options: Any,
) -> Any:
    """A frame of `people`, `expected`, `low` and `high`, with a row for each group."""
    findings = Findings(_run(frame, stats, model, options).fit())
    totals = Totals(findings, [by] if isinstance(by, str) else by, level)
    conclude(findings)
    return frames.with_own_columns(frame, totals.places, totals.first_people, totals.numbers)


def explain(
    frame: Any,
    stats: Any = None,
    *,
    row: int | None = None,
    where: Mapping[str, Any] | None = None,
    model: Saved | None = None,
    **options: Any,
) -> dict[str, Any]:
    """What `probjoin explain` prints as JSON. `row` counts from 1, as it does there."""
    findings = Findings(_run(frame, stats, model, options, needs_one=True).fit())
    found = explain_person(findings, row, where)
    conclude(findings, gated="min_match" in options)
    return found


def evaluate(frame: Any, stats: Any = None, *, model: Saved | None = None, **options: Any) -> dict[str, Any]:
    """What `probjoin evaluate` prints as JSON."""
    found, findings = evaluation.evaluate(_run(frame, stats, model, options, needs_one=True))
    conclude(findings, gated="min_match" in options)
    return worded(found, as_keyword)


def check(frame: Any = None, stats: Any = None, *, write: bool = False, **options: Any) -> dict[str, Any]:
    """What `probjoin check` prints as JSON. Problems are listed in it, not raised."""
    with _own_errors():
        people = None if frame is None else frames.frame_people(frame)
        source = source_of(stats, options.pop("model", None))
        return worded(checking.check(people, source, settings_of(options), write)[1], as_keyword)


def save_model(model: Model | Models, path: PathLike) -> None:
    with _own_errors():
        model_file.save_model(model, os.fspath(path))


def load_model(path: PathLike) -> Model | Models:
    with _own_errors():
        return model_file.load_model(os.fspath(path))


def source_of(stats: Any, model: Saved | None) -> Source:
    if (stats is None) == (model is None):
        raise UsageError("give either stats or model")
    if model is not None or isinstance(stats, Model | Models):
        model = stats if model is None else model
        return model if isinstance(model, Model | Models) else load_model(model)
    several = stats if isinstance(stats, list | tuple) and not _is_pair(stats) else [stats]
    named = list(stats.items()) if isinstance(stats, Mapping) else [(None, each) for each in several]
    if not named:
        raise UsageError("stats holds no tables")
    return [
        os.fspath(each) if isinstance(each, str | os.PathLike) else _given(name, each) for name, each in named
    ]


def settings_of(options: Mapping[str, Any]) -> Settings:
    """Known results are given as a table is."""
    if (results := options.get("calibrate")) is not None:
        is_path = isinstance(results, str | os.PathLike)
        options = {**options, "calibrate": os.fspath(results) if is_path else _given("the results", results)}
    return Settings.of(options)


def conclude(findings: Findings, report: dict[str, Any] | None = None, gated: bool = True) -> None:
    """Apply the gate and pass on the warnings. Misses that `tables_matched` shows anyway are only logged."""
    if report is not None:
        report.update(worded(findings.report(), as_keyword))
    if gated:
        findings.apply_gate()
    for problem in findings.warnings():
        _log.warning(problem.text())
        if isinstance(problem, Assumption):
            warnings.warn(problem.text(), ProbjoinWarning, stacklevel=3)


def _run(
    frame: Any, stats: Any, model: Saved | None, options: Mapping[str, Any], needs_one: bool = False
) -> Run:
    with _own_errors():
        return Run(frames.frame_people(frame), source_of(stats, model), settings_of(options), needs_one)


def _is_pair(table: Any) -> bool:
    return isinstance(table, tuple) and len(table) == 2 and isinstance(table[1], Mapping)


def _given(name: str | None, table: Any) -> Given:
    entries: Any
    frame, entries = table if _is_pair(table) else (table, {})
    if frames.library_of(frame) is None:
        raise UsageError(f"stats must be paths or frames, not {type(frame).__name__}")
    columns = frames.frame_people(frames.with_index_as_columns(frame))
    columns.name = str(name or next(iter(columns.header), "table"))
    return Given(columns, read_spec({"name": columns.name, **entries, "file": columns.name}, columns.name))


@contextmanager
def _own_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError.at(error.filename, str(error.strerror)) from error
