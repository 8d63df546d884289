"""The arguments that name a list and its tables, which every scoring command takes."""

import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from probjoin_cli.cli import options
from probjoin_cli.cli.options import option
from probjoin_cli.cli.paths import refuse_overwriting
from probjoin_cli.cli.render import progress_bar
from probjoin_cli.errors import UsageError

if TYPE_CHECKING:
    from probjoin_cli.io.people import People
    from probjoin_cli.scoring.job import Job
    from probjoin_cli.scoring.model import Model
    from probjoin_cli.scoring.options import Rate, Settings


def _people(metavar: str) -> Any:
    help = "The person table: CSV, xlsx or Parquet, or - for stdin."
    return typer.Argument(metavar=metavar, help=help, show_default=False)


def _estimator_names(incomplete: str) -> list[str]:
    from probjoin_cli.estimators import estimator_sources

    return [name for name in estimator_sources() if name.startswith(incomplete)]


@dataclass(frozen=True)
class Inputs:
    people: Annotated[str, _people("PEOPLE")]
    stats: Annotated[
        list[str] | None, option("DIR", "A folder of stats tables, or one table. May repeat.")
    ] = None
    model: Annotated[str | None, option("FILE", "A model saved by fit, in place of --stats.")] = None
    estimator: Annotated[
        str | None,
        option(
            "NAME",
            "How rates are combined; see 'probjoin estimators'. Default: decorrelated.",
            "--estimator",
            "-e",
            autocompletion=_estimator_names,
        ),
    ] = None
    known: Annotated[
        str | None, option("COLUMN", "Confirmed outcomes, which are kept; blanks are estimated.")
    ] = None
    base_rate: Annotated[
        str | None,
        option("P", "The rate in the tables' population, or a=P,b=P. Default: from the tables."),
    ] = None
    target_rate: Annotated[
        str | None, option("P", "Shift the scores until their mean over this list is P.")
    ] = None
    classes: Annotated[
        str | None, option("A,B,C", "The rate columns of an outcome with several classes.")
    ] = None
    weight: Annotated[list[str] | None, option("TABLE=W", "Fix a table's weight. May repeat.")] = None
    threshold: Annotated[float | None, option("P", "Predict true above this score. Default: 0.5.")] = None
    column: Annotated[
        list[str] | None, option("KEY=COLUMN", "The person column that holds a key. May repeat.")
    ] = None
    as_of: Annotated[str | None, option("YYYY-MM-DD", "The day on which ages are taken. Default: today.")] = (
        None
    )
    date_order: Annotated[str | None, option("dmy|mdy", "How to read birth dates such as 03/04/1990.")] = None
    min_match: Annotated[
        float | None,
        option("FRACTION", "Fail with status 3 if any table matches less than this share."),
    ] = None
    prefix: Annotated[str | None, option("TEXT", "Start the new columns' names with this.")] = None
    delimiter: options.Delimiter = None
    encoding: options.Encoding = None
    names: options.Names = None
    sheet: options.Sheet = None
    quiet: options.Quiet = False

    def settings(self) -> "Settings":
        from probjoin_cli.scoring.options import Settings

        weights = _pairs(self.weight, "--weight", "TABLE=W")
        return Settings(
            estimator=self.estimator,
            known=self.known,
            base_rate=_rate(self.base_rate, "--base-rate"),
            target_rate=_rate(self.target_rate, "--target-rate"),
            classes=[name.strip() for name in self.classes.split(",")] if self.classes else None,
            weights={table: _number(text, "--weight") for table, text in weights.items()} or None,
            threshold=self.threshold,
            columns=_pairs(self.column, "--column", "KEY=COLUMN") or None,
            as_of=_date(self.as_of),
            date_order=self.date_order and self.date_order.lower(),
            min_match=self.min_match,
            prefix=self.prefix,
        )

    def source(self) -> "Sequence[str] | Model":
        if self.model is None:
            if not self.stats:
                raise UsageError("name the tables with --stats, or a saved model with --model")
            return self.stats
        if self.stats:
            raise UsageError("--model stands in for --stats; give one of them")
        from probjoin_cli.scoring.model_file import load_model

        return load_model(self.model)

    @contextmanager
    def open_people(self, with_progress: bool = True) -> Iterator["People"]:
        from probjoin_cli.io.opening import open_people
        from probjoin_cli.matching.names import is_key_name

        typed_in = self.people == "-" and sys.stdin is not None and sys.stdin.isatty()
        with (
            progress_bar("reading", with_progress and not self.quiet and not typed_in) as progress,
            open_people(
                self.people,
                delimiter=self.delimiter,
                encoding=self.encoding,
                names=self.names,
                sheet=self.sheet,
                expected=is_key_name,
                progress=progress,
            ) as people,
        ):
            yield people

    @contextmanager
    def open_job(self, with_progress: bool = True) -> Iterator["Job"]:
        from probjoin_cli.scoring.job import start_job

        settings, source = self.settings(), self.source()
        with self.open_people(with_progress) as people:
            yield start_job(people, source, settings)

    def protect(self, path: str | None, flag: str, *, people_too: bool = True) -> None:
        refuse_overwriting(path, flag, [*(self.stats or []), self.model, self.people if people_too else None])


def takes_inputs(
    *, without: Sequence[str] = (), people_optional: bool = False
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the fields of `Inputs` as arguments; it receives them as its first parameter."""
    shared = [p for p in inspect.signature(Inputs).parameters.values() if p.name not in without]
    if people_optional:
        shared[0] = shared[0].replace(default="", annotation=Annotated[str, _people("[PEOPLE]")])

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_inputs(**values: Any) -> None:
            command(Inputs(**{p.name: values.pop(p.name) for p in shared}), **values)

        own = list(inspect.signature(command).parameters.values())[1:]
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*shared[:2], *own, *shared[2:])]
        with_inputs.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_inputs.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_inputs

    return decorate


def _pairs(texts: Sequence[str] | None, flag: str, form: str) -> dict[str, str]:
    pairs = {}
    for text in texts or []:
        name, _, value = (part.strip() for part in text.partition("="))
        if not (name and value):
            raise UsageError(f"{flag} takes {form}, not {text!r}")
        pairs[name] = value
    return pairs


def _number(text: str, flag: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise UsageError(f"{flag}: {text!r} is not a number") from None


def _rate(text: str | None, flag: str) -> "Rate | None":
    if text is None or "=" not in text:
        return None if text is None else _number(text, flag)
    return {name: _number(v, flag) for name, v in _pairs(text.split(","), flag, "CLASS=P,CLASS=P").items()}


def _date(text: str | None) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text)
    except ValueError:
        raise UsageError(f"--as-of takes a date such as 2024-11-05, not {text!r}") from None
