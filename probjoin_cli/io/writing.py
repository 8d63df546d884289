"""Writing tables: people with columns appended, and rows of our own."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path
from typing import IO, Any

from probjoin_cli.errors import DataError, Option, UsageError
from probjoin_cli.io.csv.formatting import as_field, with_columns
from probjoin_cli.io.csv.people import CsvPeople
from probjoin_cli.io.opening import PARQUET
from probjoin_cli.io.output import atomic_output
from probjoin_cli.io.people import Appended, Batch, Numbers, People
from probjoin_cli.io.workbooks import WORKBOOKS

_CELLS_PER_BATCH = 1 << 17
XLSX = ".xlsx"
TYPED = (*PARQUET, XLSX)
"""The formats that tell numbers from text."""

Work = Callable[[Batch], Sequence[Appended]]


@dataclass(frozen=True)
class Destination:
    file: IO[bytes]
    suffix: str


@contextmanager
def open_output(path: str) -> Iterator[Destination]:
    suffix = Path(path).suffix.lower()
    if suffix == ".gz" and Path(path[:-3]).suffix.lower() in (*PARQUET, *WORKBOOKS):
        suffix = Path(path[:-3]).suffix + suffix
    if suffix not in (".gz", XLSX) and suffix.endswith(
        (*WORKBOOKS, ".xlsb", ".gz", ".zip", ".bz2", ".xz", ".zst")
    ):
        what = Option("output", path), f": probjoin does not write {suffix}"
        raise UsageError(what, "use .csv, .csv.gz, .xlsx or .parquet")
    with atomic_output(path) as file:
        yield Destination(file, suffix)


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
    if destination.suffix in PARQUET:
        from probjoin_cli.io.arrow.writing import write_parquet

        write_parquet(people, destination.file, names, work)
    elif destination.suffix == XLSX:
        _append_in_workbook(people, destination.file, names, work)
    else:
        _append_in_csv(people, destination.file, names, work, columns)


def _append_in_workbook(people: People, file: IO[bytes], names: Sequence[str], work: Work) -> None:
    from probjoin_cli.io.workbooks.writing import refuse_too_many, write_workbook

    every = range(len(people.header))

    def rows_of(batch: Batch) -> Iterator[tuple[Any, ...]]:
        return zip(*(people.values(batch, place) for place in every), *map(_values, work(batch)), strict=True)

    people.batch_rows = min(people.batch_rows, _CELLS_PER_BATCH // (len(every) + len(names)) + 1)
    # A full sheet takes a minute to write, so its rows are counted first.
    for rows in accumulate(people.map(len, [0], again=True)):
        refuse_too_many(rows)
    write_workbook(file, [*people.header, *names], chain.from_iterable(people.map(rows_of, every)))


def _values(column: Appended) -> list[Any]:
    if isinstance(column, Numbers):
        return column.values.tolist()
    values = [column.options[code] for code in column.codes.tolist()]
    return (
        values
        if column.blank is None
        else [None if b else v for v, b in zip(values, column.blank, strict=True)]
    )


def _append_in_csv(
    people: People, file: IO[bytes], names: Sequence[str], work: Work, columns: Sequence[int]
) -> None:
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
        file.write(text)
        file.flush()


def write_rows(path: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with open_output(path) as destination:
        if destination.suffix in PARQUET:
            from probjoin_cli.io.arrow.writing import write_small_parquet

            write_small_parquet(destination.file, header, rows)
        elif destination.suffix == XLSX:
            from probjoin_cli.io.workbooks.writing import write_workbook

            write_workbook(destination.file, header, rows)
        else:
            lines = (",".join(map(as_field, row)) + "\n" for row in chain([header], rows))
            destination.file.writelines(line.encode() for line in lines)
