"""probjoin from Python. docs/python.md shows it at work."""

import logging
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any, TypedDict, TypeVar, Unpack

from probjoin_cli.analyses import evaluate as evaluation
from probjoin_cli.analyses.check import Check
from probjoin_cli.analyses.explain import explain_row
from probjoin_cli.analyses.total import Totals
from probjoin_cli.errors import DataError, GateError, ProbjoinWarning, UsageError
from probjoin_cli.io.arrow.frames import (
    frame_like,
    frame_people,
    library_of,
    with_appended,
    with_index_as_columns,
)
from probjoin_cli.io.arrow.people import as_csv
from probjoin_cli.io.writing import refuse_clashes
from probjoin_cli.scoring import model_file
from probjoin_cli.scoring.job import Job, start_job
from probjoin_cli.scoring.model import Model
from probjoin_cli.scoring.options import Rate, Settings
from probjoin_cli.scoring.report import run_report, shortfall
from probjoin_cli.scoring.scorer import Scorer, Tally
from probjoin_cli.stats import Given, Sources
from probjoin_cli.stats.spec import read_options, read_spec

Frame = TypeVar("Frame")
PathLike = str | os.PathLike[str]

_log = logging.getLogger("probjoin")
_log.addHandler(logging.NullHandler())


class Options(TypedDict, total=False):
    """Each is the command-line option of the same name."""

    estimator: str | None
    known: str | None
    base_rate: Rate | None
    target_rate: Rate | None
    classes: Sequence[str] | None
    weights: Mapping[str, float] | None
    threshold: float | None
    columns: Mapping[str, str] | None
    as_of: date | str | None
    date_order: str | None
    min_match: float | None
    prefix: str | None


def score(
    frame: Frame,
    stats: Any = None,
    *,
    model: Model | PathLike | None = None,
    explain: bool = False,
    interval: float | None = None,
    report: dict[str, Any] | None = None,
    **options: Unpack[Options],
) -> Frame:
    """A new frame of the same kind with the scores appended.

    `stats` is a folder, a file, a frame, a list of those, or a mapping from table names to frames; a frame may
    be paired with a dict of probjoin.toml entries. A dict given as `report` is filled as `--report` would be.
    """
    job = _job(frame, stats, model, options)
    scorer = Scorer(job, Tally(job, with_weights=report is not None), explain, interval)
    refuse_clashes(job.people.header, scorer.names, job.people.name)
    scored: Frame = with_appended(frame, scorer.empty, job.people.map(scorer, job.matcher.columns))
    conclude(job, scorer.tally, scorer.warnings, report)
    return scored


def fit(frame: Any, stats: Any, *, report: dict[str, Any] | None = None, **options: Unpack[Options]) -> Model:
    """A frozen model, which gives a person the same score in any list."""
    job = _job(frame, stats, None, options)
    conclude(job, Tally(job, with_weights=report is not None).read_list(), (), report)
    return job.model


def total(
    frame: Any,
    stats: Any = None,
    *,
    model: Model | PathLike | None = None,
    by: str | Sequence[str] = (),
    level: float = 0.95,
    **options: Unpack[Options],
) -> Any:
    """A frame of `people`, `expected`, `low` and `high`, with a row for each group."""
    job = _job(frame, stats, model, options)
    totals = Totals(job, [by] if isinstance(by, str) else by, level)
    conclude(job, totals.tally, totals.warnings)
    return frame_like(frame, totals.header, totals.rows)


def explain(
    frame: Any,
    stats: Any = None,
    *,
    row: int,
    model: Model | PathLike | None = None,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """What `probjoin explain --json` prints. `row` counts from 1, as it does there."""
    return explain_row(_job(frame, stats, model, options), row)


def evaluate(
    frame: Any, stats: Any = None, *, model: Model | PathLike | None = None, **options: Unpack[Options]
) -> dict[str, Any]:
    """What `probjoin evaluate --json` prints."""
    with _own_errors():
        return evaluation.evaluate(frame_people(frame), source_of(stats, model), settings_of(options))


def check(frame: Any = None, stats: Any = None, **options: Unpack[Options]) -> dict[str, Any]:
    """What `probjoin check --json` prints. Problems are listed in it, not raised."""
    with _own_errors():
        people = None if frame is None else frame_people(frame)
        return Check(people, source_of(stats, None), settings_of(options)).as_json()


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
    if isinstance(stats, Mapping):
        named = list(stats.items())
    else:
        named = [
            (None, each)
            for each in (stats if isinstance(stats, list | tuple) and not _is_pair(stats) else [stats])
        ]
    if not named:
        raise UsageError("stats holds no tables")
    return [
        os.fspath(each) if isinstance(each, str | os.PathLike) else _given(name, each) for name, each in named
    ]


def settings_of(options: Mapping[str, Any]) -> Settings:
    return Settings(**read_options({name: value for name, value in options.items() if value is not None}))


def conclude(
    job: Job, tally: Tally, remarks: Sequence[str] = (), report: dict[str, Any] | None = None
) -> None:
    """Apply the gate and pass on the warnings. Misses that `tables_matched` shows anyway are only logged."""
    found = run_report(job, tally, remarks)
    if report is not None:
        report.update(found)
    if message := shortfall(job.model.tables, tally.misses, job.settings.min_match):
        raise GateError(message)
    useless = [table["name"] for table in found["tables"] if table["match_rate"] == 0 and found["people"] > 1]
    for text in found["warnings"]:
        _log.warning(text)
        if text in (*job.warnings, *remarks, *tally.agreement.warnings(job.model)) or any(
            text.startswith(f"the table {name} ") for name in useless
        ):
            warnings.warn(text, ProbjoinWarning, stacklevel=3)


def _job(frame: Any, stats: Any, model: Model | PathLike | None, options: Options) -> Job:
    with _own_errors():
        return start_job(frame_people(frame), source_of(stats, model), settings_of(options))


def _is_pair(table: Any) -> bool:
    return isinstance(table, tuple) and len(table) == 2 and isinstance(table[1], Mapping)


def _given(name: str | None, table: Any) -> Given:
    entries: Any
    frame, entries = table if _is_pair(table) else (table, {})
    if library_of(frame) is None:
        raise UsageError(f"stats must be paths or frames, not {type(frame).__name__}")
    people = frame_people(with_index_as_columns(frame))
    file = str(name or people.header[0] if people.header else "table")
    fixed = {"file": file, "delimiter": ",", "encoding": "utf-8", "header_row": 1}
    return Given(as_csv(people), read_spec({"name": file, **entries, **fixed}, file))


@contextmanager
def _own_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"{error.filename}: {error.strerror}") from error
