"""The files that commands read and write: opening a table as the options say, and guarding inputs."""

import inspect
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from probjoin_cli.cli.options import gathering, option
from probjoin_cli.errors import UsageError

if TYPE_CHECKING:
    from probjoin_cli.io.people import People, Progress

_STDIN = 0


@dataclass(frozen=True)
class TableReader:
    delimiter: Annotated[str | None, option("CHAR", "The field separator, or 'tab'. Default: detected.")] = (
        None
    )
    encoding: Annotated[
        str | None, option("NAME", "The text encoding, such as cp1252. Default: detected.")
    ] = None
    names: Annotated[str | None, option("A,B,C", "Column names, for a file that has no header line.")] = None
    sheet: Annotated[str | None, option("NAME", "The sheet to read from a workbook.")] = None

    def open(
        self, path: str, wanted: Sequence[str] | None, progress: "Progress | None" = None
    ) -> AbstractContextManager["People"]:
        """`wanted` are names, or lists of names, that help to find the header. None stands for any key."""
        from probjoin_cli.io.opening import open_people
        from probjoin_cli.matching.named import bears_out, matcher
        from probjoin_cli.matching.names import is_key_name

        expected = is_key_name if wanted is None else matcher([*wanted, *",".join(wanted).split(",")])
        return open_people(path, **vars(self), expected=expected, bears_out=bears_out, progress=progress)


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `TableReader`. It receives one as its first parameter."""
    return gathering(command, list(inspect.signature(TableReader).parameters.values()), TableReader)


def refuse_overwriting(path: str | None, flag: str, inputs: Iterable[str | Path | None]) -> None:
    from probjoin_cli.io.output import is_same_file

    for each in filter(None, inputs) if path else ():
        is_inside = Path(each).is_dir() and Path(os.path.realpath(str(path))).is_relative_to(
            os.path.realpath(each)
        )
        if is_inside or is_same_file(str(path), _STDIN if each == "-" else each):
            raise UsageError(
                f"{flag} {path} would {'be among' if is_inside else 'replace one of'} the inputs"
            )


def check_outputs(output: str | None, plot: str | None, as_json: bool, keep: Sequence[str]) -> None:
    from probjoin_cli.plotting.figures import check_plot

    check_plot(plot)
    if as_json and output == "-":
        raise UsageError("--json and the CSV cannot share stdout; send the CSV to a file with -o FILE")
    refuse_overwriting(output, "-o", keep)
    refuse_overwriting(plot, "--plot", keep)
