"""Options that several commands share."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Annotated, Any

import typer


def option(metavar: str, help: str, *names: str, **more: Any) -> Any:
    """An option whose help says what its default is, if it has one."""
    return typer.Option(*names, metavar=metavar, help=help, show_default=False, **more)


def parameter(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def gathering(
    command: Callable[..., None], shared: Sequence[inspect.Parameter], gather: Callable[..., Any]
) -> Callable[..., None]:
    """The command with more arguments, which reach it gathered into its first parameter."""

    @wraps(command)
    def with_shared(**values: Any) -> None:
        command(gather(**{each.name: values.pop(each.name) for each in shared}), **values)

    own = list(inspect.signature(command).parameters.values())[1:]
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared)]
    with_shared.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_shared.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_shared


_OUTPUT = (
    "Write here instead of to stdout, replacing FILE only on success. May end in .gz, .xlsx or .parquet."
)
Output = Annotated[str, option("FILE", _OUTPUT, "--output", "-o")]
Explain = Annotated[bool, typer.Option("--explain", help="Also append each table's rate and contribution.")]
Interval = Annotated[
    float | None, typer.Option(metavar="LEVEL", help="Also append bounds at this level, such as 0.9.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Plot = Annotated[str | None, typer.Option(metavar="FILE", help="Draw the result as a .png or .svg file.")]
Prefix = Annotated[str, option("TEXT", "Start the new columns' names with this.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Say nothing on stderr but errors.")]
