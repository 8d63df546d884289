"""How a delimited file is laid out: its delimiter, and where its header is."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec
from typing import Any

from probjoin_cli.errors import DataError, Option, UsageError
from probjoin_cli.io.csv.heading import (
    BearsOut,
    Expected,
    Record,
    count_of,
    is_plainly_a_header,
    is_units,
    peoples_header_place,
    person_above,
    usual_width,
)
from probjoin_cli.io.people import TOP_ROWS

LONGEST_ROW = 16 << 20  # bytes
MOST_COLUMNS = 20_000
HEAD_LINES = 200

_DELIMITERS = ",\t;|"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)

# The csv module's limit on a field belongs to the whole process, so we raise it in a copy of our own.
_CSV_SPEC: Any = find_spec("_csv")
CSV: Any = module_from_spec(_CSV_SPEC)
_CSV_SPEC.loader.exec_module(CSV)
CSV.field_size_limit(LONGEST_ROW)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    header: tuple[str, ...]
    header_line: bytes
    """As it is to be written."""
    lines_above: int
    bytes_above: int
    """Everything before the first person: titles and the header."""
    spaced: bool
    """Whether a space follows each delimiter, so that a quote after it opens a field."""
    shows_header: bool = True


def given_delimiter(text: str) -> str:
    delimiter = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}.get(
        text.lower(), text
    )
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise UsageError((Option("delimiter"), f" takes one character, or tab, not {text!r}"))
    return delimiter


def find_delimiter(lines: Sequence[str], expected: Expected) -> str:
    """The one that shows the expected names, else the one that makes the most regular rows."""
    if lines and (declared := _SEP_LINE.fullmatch(lines[0])):
        return given_delimiter(declared[1])

    def merit(delimiter: str) -> tuple[int, bool, float, int]:
        rows = [row for row, _, _ in _records(lines, delimiter)]
        width = usual_width(rows)
        share = sum(width for row in rows if len(row) == width) / max(sum(map(len, rows)), 1)
        names = max((count_of(expected, row) for row in rows[:30] if len(row) >= width), default=0)
        return names, width > 1 and share > 0.5, share, width

    return max((each for each in _DELIMITERS if any(each in line for line in lines)), key=merit, default=",")


def find_dialect(
    head: bytes,
    name: str,
    delimiter: str | None,
    names: Sequence[str] | None,
    expected: Expected,
    bears_out: BearsOut,
) -> Dialect:
    """`head` is the start of the text: whole lines."""
    raw = head.splitlines(keepends=True)[:HEAD_LINES]
    lines = [line.decode() for line in raw]
    delimiter = given_delimiter(delimiter) if delimiter else find_delimiter(lines, expected)
    records = _records(lines, delimiter)
    if names is not None:
        repeated = records and [field.strip() for field in records[0][0]] == list(names)
        end = records[0][2] if repeated else 0
        line = delimiter.join(quoted(each, delimiter) for each in names).encode()
        return Dialect(delimiter, tuple(names), line, end, sum(map(len, raw[:end])), spaced=False)
    if not records:
        raise DataError.at(f"{name}:1", "the file is empty; it needs at least a header line")

    place = peoples_header_place(records, expected, bears_out)
    header, start, end = records[place]
    if stray := person_above(records, place, bears_out):
        what = f"this row looks like a person, but the header is on line {start + 1}"
        raise DataError.at(f"{name}:{stray}", what, "move the header to the top, or remove the row")
    if len(header) > MOST_COLUMNS:
        raise DataError.at(
            f"{name}:{start + 1}", f"there are {len(header):,} columns, and the limit is {MOST_COLUMNS:,}"
        )
    line = b"".join(raw[start:end]).rstrip(b"\r\n")
    try:
        next(CSV.reader(lines[start:end], delimiter=delimiter, strict=end > start + 1))
    except CSV.Error:
        raise DataError.at(f"{name}:{start + 1}", "a quote in the header is never closed") from None
    # Some programs end the rows with a delimiter and not the header, or the other way round.
    below = [row for row, _, _ in records[place + 1 :]]
    if below and is_units(below[0], below[1:]):
        below, end = below[1:], records[place + 1][2]
    if len(below) > 1 and all(len(row) == len(header) + 1 and not row[-1] for row in below):
        header, line = [*header, ""], line + delimiter.encode()
    elif below and line.endswith(delimiter.encode()) and all(len(row) == len(header) - 1 for row in below):
        header, line = header[:-1], line[:-1]
    spaced = lines[start].count(delimiter + " ") >= max(len(header) - 1, 1)
    return Dialect(
        delimiter,
        tuple(header),
        line,
        end,
        sum(map(len, raw[:end])),
        spaced,
        is_plainly_a_header(header, below, bears_out),
    )


def top_rows(head: bytes, dialect: Dialect) -> list[list[str]]:
    """The first full rows under the header. Whatever is wrong with them is left for the pass to find."""
    lines = head[dialect.bytes_above :].splitlines(keepends=True)[: HEAD_LINES + TOP_ROWS]
    rows = (row for row, _, _ in _records([*map(bytes.decode, lines)], dialect.delimiter))
    return [row for row in rows if len(row) == len(dialect.header)][:TOP_ROWS]


def quoted(text: str, delimiter: str) -> str:
    return '"' + text.replace('"', '""') + '"' if any(c in text for c in delimiter + '"\r\n') else text


def csv_rows(lines: Iterable[str], delimiter: str) -> Any:
    return CSV.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")


def _records(lines: Sequence[str], delimiter: str) -> list[Record]:
    """Each row that is not empty."""
    reader, records, start = csv_rows(lines, delimiter), [], 0
    try:
        for row in reader:
            if any(map(str.strip, row)) and not _SEP_LINE.fullmatch(lines[start]):
                records.append((row, start, reader.line_num))
            start = reader.line_num
    except CSV.Error:
        pass  # An overlong field: the scan of the whole file reports it with its line.
    return records
