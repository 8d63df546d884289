"""Opening a person table, whatever its format."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from probjoin_cli.errors import Option, UsageError
from probjoin_cli.io.csv.heading import BearsOut, Expected
from probjoin_cli.io.csv.people import CsvPeople
from probjoin_cli.io.people import People, Progress
from probjoin_cli.io.streams import Source, open_source
from probjoin_cli.io.workbooks import WORKBOOKS

PARQUET = (".parquet", ".pq")


@contextmanager
def open_people(
    path: str,
    *,
    delimiter: str | None = None,
    encoding: str | None = None,
    names: str | None = None,
    sheet: str | None = None,
    expected: Expected = lambda name: False,
    bears_out: BearsOut = lambda name, values: False,
    progress: Progress | None = None,
) -> Iterator[People]:
    """`expected` and `bears_out` help to tell the header from titles above it. `names` are separated by commas."""
    progress = progress or (lambda share: None)
    if Path(path).is_dir():
        from probjoin_cli.io.arrow.parquet import parquet_folder

        with parquet_folder(path, progress) as people:
            yield people
        return
    with open_source(path) as source:
        if is_parquet(source):
            from probjoin_cli.io.arrow.parquet import parquet_people

            yield parquet_people(source, progress)
            return
        workbook = None
        if is_workbook(source):
            from probjoin_cli.io.workbooks.people import SheetAsCsv

            workbook = SheetAsCsv(source, sheet)
            source, delimiter, encoding = workbook.source, ",", "utf-8"
        elif sheet is not None:
            raise UsageError((Option("sheet"), f" is for workbooks, and {source.name} is not one"))
        header = None if names is None else [name.strip() for name in names.split(",")]
        with closing(CsvPeople(source, delimiter, encoding, header, expected, progress, bears_out)) as rows:
            rows.readers = workbook.readers(rows.dialect.lines_above) if workbook else {}
            yield rows


def is_parquet(source: Source) -> bool:
    return Path(source.name).suffix.lower() in PARQUET or source.start().startswith(b"PAR1\x15")


def is_workbook(source: Source) -> bool:
    """By content, because exports that are named .xls are often plain text, and workbooks get renamed .csv."""
    start = source.start()
    if not start.startswith(b"PK\3\4"):
        return start.startswith(b"\xd0\xcf\x11\xe0")
    if Path(source.name).suffix.lower() in (*WORKBOOKS, "") or source.size is None:
        return True
    import zipfile

    with suppress(zipfile.BadZipFile), zipfile.ZipFile(source.file) as archive:
        return not {"xl/workbook.xml", "content.xml"}.isdisjoint(archive.namelist())
    return False
