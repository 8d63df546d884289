"""Everything that is shown to a person. Users' text is shown as it is: never as markup or control codes."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from probjoin_cli.cli.flags import as_flag
from probjoin_cli.errors import Problem, rounded
from probjoin_cli.io.terminal import printable

_NUMERIC = re.compile(r"[-+<>±]?[\d.,]+(e[-+]?\d+)?%?( ± [\d.]+%?)?|-?")


def say(text: str = "") -> None:
    """A line on stderr, where everything but data goes."""
    print(printable(text), file=sys.stderr)


def warn(warnings: Iterable[Problem]) -> None:
    for warning in warnings:
        say(f"probjoin: warning: {warning.text(as_flag)}")


def show(text: str = "") -> None:
    """A line of a report, on stdout."""
    print(printable(text), flush=True)


def rates_text(rates: float | dict[str, float]) -> str:
    return (
        ", ".join(f"{name} {rate:.4g}" for name, rate in rates.items())
        if isinstance(rates, dict)
        else rounded(rates, 4)
    )


def overall_text(table: dict[str, Any]) -> str:
    source = {"list": "from this list"}.get(table["base_rate_source"], table["base_rate_source"])
    return f"{rates_text(table['base_rate'])} ({source})"


def base_rate_text(report: dict[str, Any]) -> str:
    text = f"base rate {rates_text(report['base_rate'])} ({report['base_rate_origin']})"
    if report["list_looks_selected"] is None:
        return text
    looks = "selected, not" if report["list_looks_selected"] else "like"
    return f"{text}\nthe list looks {looks} a random sample of the tables' population"


def json_text(report: dict[str, Any]) -> str:
    return json.dumps(report, indent=2, allow_nan=False, default=lambda problem: problem.text(as_flag))


def show_json(report: dict[str, Any]) -> None:
    print(json_text(report), flush=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], file: TextIO | None = None) -> None:
    """Aligned columns, numbers to the right. Off a terminal nothing is wrapped."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    file = file or sys.stdout
    body = [[printable(field).replace("\n", " ") for field in row] for row in rows]
    table = Table(box=None, pad_edge=False)
    for index, title in enumerate(header):
        numeric = any(row[index] for row in body) and all(_NUMERIC.fullmatch(row[index]) for row in body)
        table.add_column(Text(printable(title)), justify="right" if numeric else "left", overflow="fold")
    for row in body:
        table.add_row(*map(Text, row))
    console = Console(file=file, width=None if file.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), file=file, flush=True)


@contextmanager
def progress_bar(label: str, wanted: bool = True) -> Iterator[Callable[[float | None], None]]:
    """Yields a function to call with the share of the work that is done, or None if that is unknown."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda share: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn(printable(label), markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda share: bar.update(task, completed=share, total=None if share is None else 1)
