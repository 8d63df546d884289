"""The files that commands read and write: opening a table as the options say, and guarding inputs."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from probjoin_cli.errors import UsageError

if TYPE_CHECKING:
    from probjoin_cli.io.people import People, Progress


@dataclass(frozen=True)
class TableReader:
    delimiter: str | None = None
    encoding: str | None = None
    names: str | None = None
    sheet: str | None = None

    def open(
        self, path: str, wanted: Sequence[str], progress: "Progress | None" = None
    ) -> AbstractContextManager["People"]:
        """`wanted` are names, or lists of names, that help to find the header."""
        from probjoin_cli.io.opening import open_people
        from probjoin_cli.matching.named import matcher

        expected = matcher([*wanted, *",".join(wanted).split(",")])
        return open_people(path, **vars(self), expected=expected, progress=progress)


def refuse_overwriting(path: str | None, option: str, inputs: Iterable[str | None]) -> None:
    """An input that is a folder stands for the files in it."""
    read = [Path(name) for name in inputs if name]
    files = [file for each in read for file in (each.iterdir() if each.is_dir() else [each])]
    if path and Path(path).is_file() and any(file.is_file() and file.samefile(path) for file in files):
        raise UsageError(f"{option} {path} would replace one of the inputs")


def check_outputs(output: str | None, plot: str | None, as_json: bool, keep: Sequence[str]) -> None:
    from probjoin_cli.plotting.figures import check_plot

    check_plot(plot)
    if as_json and output == "-":
        raise UsageError("--json and the CSV cannot share stdout; send the CSV to a file with -o FILE")
    refuse_overwriting(output, "-o", keep)
