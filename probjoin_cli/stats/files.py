"""Which files of a stats folder are tables."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from probjoin_cli.errors import DataError
from probjoin_cli.io.opening import PARQUET
from probjoin_cli.io.people import People
from probjoin_cli.io.streams import Source, open_source
from probjoin_cli.io.text import refuse_larger, text_chunks
from probjoin_cli.io.workbooks import WORKBOOKS
from probjoin_cli.stats.records import JSON_TABLE

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".psv", ".tab", ".dat", ".json", *WORKBOOKS, *PARQUET)
_UNREAD_DATA = (
    ".zip",
    ".dta",
    ".sav",
    ".rds",
    ".rdata",
    ".sas7bdat",
    ".feather",
    ".numbers",
    ".xlsb",
    ".dbf",
    ".px",
)
_NEVER_A_TABLE = re.compile(
    r"[.~#]|(read.?me|licen[sc]e|copying|notes|sources?)(\.|$)|.*-(column-metadata|table-notes)\.", re.I
)
LARGEST_TABLE = 4 << 30
UNREAD_DATA = "its format is not read"


def is_parquet_folder(path: Path) -> bool:
    return path.suffix.lower() in PARQUET and path.is_dir()


def has_a_tables_name(path: Path, ignore: Sequence[str]) -> bool:
    return _why_not_by_name(path, ignore) is None


def why_no_table(path: Path, ignore: Sequence[str]) -> str | None:
    if path.is_dir() and not is_parquet_folder(path):
        return "it is a folder"
    if (reason := _why_not_by_name(path, ignore)) or path.is_dir():
        return reason
    if path.exists() and not path.is_file():
        raise DataError.at(
            path,
            "this is a pipe or a device, and reading it might never end",
            "move it, or list it under ignore",
        )
    if path.name.lower().removesuffix(".gz").endswith(".json"):
        with open_source(str(path)) as source:
            return (
                None if JSON_TABLE.match(next(text_chunks(source, None))) else "its JSON is no list of rows"
            )
    return None


def _why_not_by_name(path: Path, ignore: Sequence[str]) -> str | None:
    name = path.name.lower().removesuffix(".gz")
    if any(fnmatch(path.name, pattern) for pattern in ignore):
        return "it is under ignore"
    if _NEVER_A_TABLE.match(name):
        return "by its name it is a note or a hidden file"
    if not name.endswith(_TABLE_SUFFIXES):
        return UNREAD_DATA if name.endswith(_UNREAD_DATA) else "its name does not end as a table's does"
    return None


@contextmanager
def open_table(path: Path) -> Iterator[Source | People]:
    if path.is_dir():
        from probjoin_cli.io.arrow.parquet import parquet_folder

        with parquet_folder(str(path), lambda share: None) as table:
            yield table
    else:
        with open_source(str(path)) as source:
            refuse_larger(source, LARGEST_TABLE)
            yield source
