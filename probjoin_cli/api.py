"""probjoin from Python. docs/python.md shows it at work, and lists the keywords."""

import logging
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from probjoin_cli.analyses import check as checking
from probjoin_cli.analyses import evaluate as evaluation
from probjoin_cli.analyses.explain import explain_row
from probjoin_cli.analyses.total import Totals
from probjoin_cli.errors import Assumption, DataError, ProbjoinWarning, UsageError, as_keyword, worded
from probjoin_cli.io.arrow import frames
from probjoin_cli.options import Settings
from probjoin_cli.scoring import model_file
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.model import Model
from probjoin_cli.scoring.report import apply_gate, run_report, warnings_of
from probjoin_cli.scoring.scorer import Scorer
from probjoin_cli.scoring.tally import Tally
from probjoin_cli.stats.config import read_spec
from probjoin_cli.stats.folder import Given, Sources

Frame = TypeVar("Frame")
PathLike = str | os.PathLike[str]

_log = logging.getLogger("probjoin")
_log.addHandler(logging.NullHandler())


def score(
    frame: Frame,
    stats: Any = None,
    *,
    model: Model | PathLike | None = None,
    explain: bool = False,
    interval: float | None = None,
    report: dict[str, Any] | None = None,
    **options: Any,
) -> Frame:
    """A new frame of the same kind with the scores appended.

    `stats` is a folder, a file, a frame, a list of those, or a mapping from table names to frames; a frame may
    be paired with a dict of probjoin.toml entries. A dict given as `report` is filled with the run's report.
    """
    job = _job(frame, stats, model, options).fit()
    scorer = Scorer(job, job.tally(with_weights=report is not None), explain, interval)
    scored: Frame = frames.with_appended(frame, scorer.empty, job.people.map(scorer, job.matcher.columns))
    conclude(job, scorer.tally, report)
    return scored


def fit(frame: Any, stats: Any, *, report: dict[str, Any] | None = None, **options: Any) -> Model:
    """A frozen model, which gives a person the same score in any list."""
    job = _job(frame, stats, None, options).fit()
    conclude(job, job.tally(with_weights=report is not None).read(job.people), report)
    return job.model


def total(
    frame: Any,
    stats: Any = None,
    *,
    model: Model | PathLike | None = None,
    by: str | Sequence[str] = (),
    level: float = 0.95,
    **options: Any,
) -> Any:
    """A frame of `people`, `expected`, `low` and `high`, with a row for each group."""
    job = _job(frame, stats, model, options).fit()
    totals = Totals(job, [by] if isinstance(by, str) else by, level)
    conclude(job, totals.tally)
    return frames.with_own_columns(frame, totals.places, totals.first_people, totals.numbers)


def explain(
    frame: Any, stats: Any = None, *, row: int, model: Model | PathLike | None = None, **options: Any
) -> dict[str, Any]:
    """What `probjoin explain` prints as JSON. `row` counts from 1, as it does there."""
    job = _job(frame, stats, model, options).fit()
    found, tally = explain_row(job, row)
    conclude(job, tally, gated="min_match" in options)
    return found


def evaluate(
    frame: Any, stats: Any = None, *, model: Model | PathLike | None = None, **options: Any
) -> dict[str, Any]:
    """What `probjoin evaluate` prints as JSON."""
    job = _job(frame, stats, model, options)
    found, tally = evaluation.evaluate(job)
    conclude(job, tally, gated="min_match" in options)
    return worded(found, as_keyword)


def check(frame: Any = None, stats: Any = None, *, write: bool = False, **options: Any) -> dict[str, Any]:
    """What `probjoin check` prints as JSON. Problems are listed in it, not raised."""
    with _own_errors():
        people = None if frame is None else frames.frame_people(frame)
        source = source_of(stats, options.pop("model", None))
        return worded(checking.check(people, source, Settings.of(options), write)[1], as_keyword)


def save_model(model: Model, path: PathLike) -> None:
    with _own_errors():
        model_file.save_model(model, os.fspath(path))


def load_model(path: PathLike) -> Model:
    with _own_errors():
        return model_file.load_model(os.fspath(path))


def source_of(stats: Any, model: Model | PathLike | None) -> Sources | Model:
    if (stats is None) == (model is None):
        raise UsageError("give either stats or model")
    if model is not None or isinstance(stats, Model):
        model = stats if model is None else model
        return model if isinstance(model, Model) else load_model(model)
    several = stats if isinstance(stats, list | tuple) and not _is_pair(stats) else [stats]
    named = list(stats.items()) if isinstance(stats, Mapping) else [(None, each) for each in several]
    if not named:
        raise UsageError("stats holds no tables")
    return [
        os.fspath(each) if isinstance(each, str | os.PathLike) else _given(name, each) for name, each in named
    ]


def conclude(job: Job, tally: Tally, report: dict[str, Any] | None = None, gated: bool = True) -> None:
    """Apply the gate and pass on the warnings. Misses that `tables_matched` shows anyway are only logged."""
    if report is not None:
        report.update(worded(run_report(job, tally), as_keyword))
    if gated:
        apply_gate(job, tally.counts.misses)
    for problem in warnings_of(job, tally):
        _log.warning(problem.text())
        if isinstance(problem, Assumption):
            warnings.warn(problem.text(), ProbjoinWarning, stacklevel=3)


def _job(frame: Any, stats: Any, model: Model | PathLike | None, options: Mapping[str, Any]) -> Job:
    with _own_errors():
        return Job(frames.frame_people(frame), source_of(stats, model), Settings.of(options))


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
