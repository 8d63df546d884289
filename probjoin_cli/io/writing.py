"""Writing tables: people with columns appended, and rows of our own."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

from probjoin_cli.errors import DataError, Option, UsageError
from probjoin_cli.io.csv.formatting import as_field, with_columns
from probjoin_cli.io.csv.people import CsvPeople
from probjoin_cli.io.opening import PARQUET
from probjoin_cli.io.output import atomic_output
from probjoin_cli.io.people import Appended, Batch, People
from probjoin_cli.io.workbook import WORKBOOKS

Work = Callable[[Batch], Sequence[Appended]]


@dataclass(frozen=True)
class Destination:
    file: IO[bytes]
    is_parquet: bool


@contextmanager
def open_output(path: str) -> Iterator[Destination]:
    suffix = Path(path).suffix.lower()
    if suffix in (*WORKBOOKS, ".zip", ".bz2", ".xz", ".zst"):
        raise UsageError(
            (Option("output", path), f": probjoin does not write {suffix}"), "use .csv, .csv.gz or .parquet"
        )
    with atomic_output(path) as file:
        yield Destination(file, suffix in PARQUET)


def refuse_clashes(header: Sequence[str], names: Sequence[str], source: str) -> None:
    taken = {text.strip().casefold() for text in header}
    if clashes := [name for name in names if name.casefold() in taken]:
        remedy = "rename the new ones with ", Option("prefix", "new_")
        raise DataError(f"{source} already has a column {clashes[0]!r}", remedy)
    if repeats := [name for name, times in Counter(names).items() if times > 1]:
        raise DataError(f"two new columns would be called {repeats[0]!r}", "rename a table or a class")


def append_columns(
    people: People, destination: Destination, names: Sequence[str], work: Work, columns: Sequence[int]
) -> None:
    """One row out for each row in. `work` gives a batch's new values, and reads only `columns`."""
    refuse_clashes(people.header, names, people.name)
    if destination.is_parquet:
        from probjoin_cli.io.arrow.parquet import write_parquet

        write_parquet(people, destination.file, names, work)
        return
    if isinstance(people, CsvPeople):
        delimiter, header = people.dialect.delimiter, people.dialect.header_line
    else:
        from probjoin_cli.io.arrow.people import csv_header

        delimiter, header, columns = ",", csv_header(people), range(len(people.header))

    def written(batch: Any) -> Any:
        data, starts, lengths = batch.csv_lines()
        return with_columns(data, starts, lengths, work(batch), delimiter)

    header += "".join(delimiter + as_field(name, delimiter) for name in names).encode() + b"\n"
    texts = people.map(written, columns)
    # The header waits for the first rows, so that most bad input is refused before anything is written.
    for text in chain([header, next(texts, b"")], texts):
        destination.file.write(text)
        destination.file.flush()


def write_rows(path: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with open_output(path) as destination:
        if destination.is_parquet:
            from probjoin_cli.io.arrow.parquet import write_small_parquet

            write_small_parquet(destination.file, header, rows)
        else:
            lines = (",".join(map(as_field, row)) + "\n" for row in chain([header], rows))
            destination.file.writelines(line.encode() for line in lines)
