"""Which files of a stats folder are tables."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from probjoin_cli.io.opening import PARQUET
from probjoin_cli.io.people import People
from probjoin_cli.io.streams import Source, open_source, text_chunks
from probjoin_cli.io.workbook import WORKBOOKS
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
UNREAD_DATA = "its format is not read"


def is_parquet_folder(path: Path) -> bool:
    return path.suffix.lower() in PARQUET and path.is_dir()


def why_no_table(path: Path, ignore: Sequence[str]) -> str | None:
    name = path.name.lower().removesuffix(".gz")
    if any(fnmatch(path.name, pattern) for pattern in ignore):
        return "it is under ignore"
    if _NEVER_A_TABLE.match(name):
        return "by its name it is a note or a hidden file"
    if path.is_dir():
        return None if is_parquet_folder(path) else "it is a folder"
    if not name.endswith(_TABLE_SUFFIXES):
        return UNREAD_DATA if name.endswith(_UNREAD_DATA) else "its name does not end as a table's does"
    if name.endswith(".json"):
        with open_source(str(path)) as source:
            return (
                None if JSON_TABLE.match(next(text_chunks(source, None))) else "its JSON is no list of rows"
            )
    return None


@contextmanager
def open_table(path: Path) -> Iterator[Source | People]:
    if is_parquet_folder(path):
        from probjoin_cli.io.arrow.parquet import parquet_folder

        yield parquet_folder(str(path))
    else:
        with open_source(str(path)) as source:
            yield source
