"""How a delimited file is laid out: its delimiter, and where its header is."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec
from itertools import islice
from typing import Any

from probjoin_cli.core.numerals import is_number
from probjoin_cli.errors import DataError, Option, UsageError
from probjoin_cli.io.people import TOP_ROWS

LONGEST_ROW = 16 << 20  # bytes
MOST_COLUMNS = 20_000
HEAD_LINES = 200

Record = tuple[list[str], int, int]
"""A row, with the lines that it starts at and ends before."""
Expected = Callable[[str], bool]
"""Whether a text is a column name that the reader hopes to find."""

_DELIMITERS = ",\t;|"
_UNIT = re.compile(r"\(.*\)|\[.*\]|[-%$€£]|years?|yrs|days|[kc]?m|kg|usd|eur", re.IGNORECASE)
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
        width = _usual_width(rows)
        share = sum(width for row in rows if len(row) == width) / max(sum(map(len, rows)), 1)
        names = max((_count(expected, row) for row in rows[:30] if len(row) >= width), default=0)
        return names, width > 1 and share > 0.5, share, width

    return max((each for each in _DELIMITERS if any(each in line for line in lines)), key=merit, default=",")


def find_dialect(
    head: bytes, name: str, delimiter: str | None, names: Sequence[str] | None, expected: Expected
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

    place = header_place(records, expected) or 0
    header, start, end = records[place]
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
    if below and _is_units(below[0]):
        below, end = below[1:], records[place + 1][2]
    if len(below) > 1 and all(len(row) == len(header) + 1 and not row[-1] for row in below):
        header, line = [*header, ""], line + delimiter.encode()
    elif below and line.endswith(delimiter.encode()) and all(len(row) == len(header) - 1 for row in below):
        header, line = header[:-1], line[:-1]
    spaced = lines[start].count(delimiter + " ") >= max(len(header) - 1, 1)
    return Dialect(delimiter, tuple(header), line, end, sum(map(len, raw[:end])), spaced)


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


def _is_units(row: Sequence[str]) -> bool:
    filled = [field.strip() for field in row if field.strip()]
    return len(row) > 1 and all(map(_UNIT.fullmatch, filled))


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    fields = Counter(map(len, rows))
    return max(fields, key=lambda width: fields[width] * min(width, 3), default=1)


def _count(test: Expected, row: Sequence[str]) -> int:
    return sum(len(field) < 100 and test(field) for field in row[:500])


def header_place(
    records: Sequence[Record], expected: Expected, could_be: Callable[[list[str]], bool] = bool
) -> int | None:
    """The first row that looks like a header, unless titles and notes look less like one than a later row."""
    width = _usual_width([row for row, _, _ in records])
    best, best_merit = None, (False, -1, False)
    for place, (row, _, end) in enumerate(islice(records, 100)):
        if not could_be(row):
            continue
        filled = [field.strip() for field in row if field.strip()]
        names = _count(expected, row)
        is_note = len(filled) < min(width, 2) or filled[0].endswith(":")
        is_note |= filled[0].startswith("#") and not names and len(filled) < width
        is_data = not names and any(map(is_number, filled[:500]))
        merit = (not is_note, names, len(row) == width and not is_data and len(filled) > width / 2)
        if merit > best_merit:
            best, best_merit = place, merit
        # No title is as wide as the table and runs straight into it, so the rows after this one are its body.
        joined = place + 1 < len(records) and records[place + 1][1] == end
        if not is_note and joined and len(row) == width and (names or len(set(filled)) == width > 2):
            break
    return best
