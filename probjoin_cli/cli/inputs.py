"""The arguments that name a list and its tables, which every scoring command takes."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from probjoin_cli.cli import options
from probjoin_cli.cli.flags import flag_of
from probjoin_cli.cli.options import gathering, option, parameter
from probjoin_cli.cli.paths import TableReader, refuse_overwriting
from probjoin_cli.cli.render import progress_bar
from probjoin_cli.errors import UsageError
from probjoin_cli.options import OPTIONS, Settings

if TYPE_CHECKING:
    from probjoin_cli.io.people import People
    from probjoin_cli.scoring.run import Run, Source


@dataclass(frozen=True)
class Inputs:
    people: str
    stats: list[str] | None
    model: str | None
    settings: Settings
    reader: TableReader
    quiet: bool

    def source(self) -> "Source":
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
        typed_in = self.people == "-" and sys.stdin is not None and sys.stdin.isatty()
        with (
            progress_bar("reading", with_progress and not self.quiet and not typed_in) as progress,
            self.reader.open(self.people, None, progress) as people,
        ):
            yield people

    @contextmanager
    def open_run(self, with_progress: bool = True, needs_one: bool = False) -> Iterator["Run"]:
        """The run is set up, and not yet fitted."""
        from probjoin_cli.scoring.run import Run

        source = self.source()
        with self.open_people(with_progress) as people:
            yield Run(people, source, self.settings, needs_one)

    def protect(self, path: str | None, flag: str, *, people_too: bool = True) -> None:
        from probjoin_cli.stats.folder import files_read, would_be_read

        if path in (None, "-"):
            return
        # A file of people may be replaced by itself with scores, but a folder of them has no such place.
        people = self.people if people_too or Path(self.people).is_dir() else None
        refuse_overwriting(
            path,
            flag,
            [
                *files_read([*(self.stats or []), *filter(None, [self.settings.calibrate])]),
                self.model,
                people,
            ],
        )
        if would_be_read(Path(str(path)), self.stats or []):
            raise UsageError(
                f"{flag} {path} is in the stats folder, where the next run would take it for a table",
                "write it elsewhere",
            )


def takes_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the arguments of a run. It receives them as its first parameter."""
    name = command.__name__
    about = "The person table: CSV, xlsx or Parquet, or - for stdin."
    people = typer.Argument(
        metavar="[PEOPLE]" if name == "check" else "PEOPLE", help=about, show_default=False
    )
    stats = option("DIR", "A folder of stats tables, or one table. May repeat.")
    model = option("FILE", "A model saved by fit, in place of --stats.")
    shared = [
        parameter("people", Annotated[str, people], "" if name == "check" else inspect.Parameter.empty),
        parameter("stats", Annotated[list[str] | None, stats]),
        *([] if name == "fit" else [parameter("model", Annotated[str | None, model])]),
        *(_flag(each) for each, declared in OPTIONS.items() if name not in declared.not_for),
        *inspect.signature(TableReader).parameters.values(),
        parameter("quiet", options.Quiet, False),
    ]
    return gathering(command, shared, _inputs)


def _inputs(
    people: str, stats: list[str] | None, quiet: bool, model: str | None = None, **more: Any
) -> Inputs:
    typed = {name: more.pop(name, None) for name in OPTIONS}
    chosen = {name: OPTIONS[name].form.typed(text) for name, text in typed.items() if text not in (None, [])}
    return Inputs(people, stats, model, Settings.of(chosen), TableReader(**more), quiet)


def _flag(name: str) -> inspect.Parameter:
    declared = OPTIONS[name]
    flags = [flag_of(name), *([f"-{declared.letter}"] if declared.letter else [])]
    completion = _estimator_names if name == "estimator" else None
    kind = list[str] if declared.singular or declared.repeats else str
    return parameter(
        name, Annotated[kind | None, option(declared.blank, declared.help, *flags, autocompletion=completion)]
    )


def _estimator_names(incomplete: str) -> list[str]:
    from probjoin_cli.estimators import estimator_sources

    return [name for name in estimator_sources() if name.startswith(incomplete)]
