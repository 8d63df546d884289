"""A stats file as rows of text, each with its line: delimited or aligned text, a workbook, or JSON."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, dropwhile, zip_longest
from operator import not_
from typing import TYPE_CHECKING, Any

from probjoin_cli.errors import DataError
from probjoin_cli.io.csv.blocks import Block, cut_blocks
from probjoin_cli.io.csv.dialect import CSV, HEAD_LINES, Dialect, csv_rows, find_delimiter, given_delimiter
from probjoin_cli.io.csv.heading import Expected
from probjoin_cli.io.csv.people import read_head
from probjoin_cli.io.opening import is_workbook
from probjoin_cli.io.streams import Source
from probjoin_cli.io.text import text_chunks
from probjoin_cli.stats.spec import Spec

if TYPE_CHECKING:
    from probjoin_cli.io.workbooks.reading import Worksheet

Record = tuple[int, list[str]]

JSON_TABLE = re.compile(rb'\s*\[\s*(\[\s*"|\{)')
EUROSTAT = re.compile(r"(\w+,)*\w+\\\w+|(\w+,)+\w+/TIME_PERIOD")
"""The first cell of Eurostat's TSV, which names several keys and then what the other columns are."""

_BLOCK_BYTES = 1 << 19
_LARGEST_WHOLE = 200 << 20  # bytes of text that is not read in blocks


@dataclass(frozen=True)
class Records:
    first: list[Record]
    """At least enough rows to hold the header."""
    delimiter: str = ","
    blocks: Iterator[Block] = field(default_factory=lambda: iter(()))
    """The rest of a delimited file."""
    worksheet: "Worksheet | None" = None


def read_records(source: Source, spec: Spec, expected: Expected) -> Records:
    if is_workbook(source):
        from probjoin_cli.io.workbooks.reading import as_texts, read_worksheet

        sheet = read_worksheet(source, spec.sheet)
        rows = list(map(as_texts, sheet.values()))
        width = max(map(len, rows), default=0)
        filled_up = (row + [""] * (width - len(row)) if row else row for row in rows)
        return Records(list(enumerate(filled_up, 1)), worksheet=sheet)
    if JSON_TABLE.match(next(text_chunks(source, spec.encoding, again=True, size=1 << 16))):
        return Records(_from_json(_whole_text(source, spec), source.name))

    raw = read_head(source, spec.encoding).splitlines(keepends=True)[:HEAD_LINES]
    lines = [line.decode() for line in raw]
    if spec.delimiter:
        delimiter = given_delimiter(spec.delimiter)
    elif lines and EUROSTAT.fullmatch(lines[0].partition("\t")[0]):
        delimiter = "\t"
    elif _is_aligned(lines):
        return Records(_from_aligned(_whole_text(source, spec).splitlines()))
    else:
        delimiter = find_delimiter(lines, expected)
    chunks = _split_after(text_chunks(source, spec.encoding, size=_BLOCK_BYTES), sum(map(len, raw)))
    blocks = filter(None, cut_blocks(chunks, Dialect(delimiter, (), b"", 0, 0, spaced=True), source.name))
    first: list[Record] = []
    while len(first) < HEAD_LINES // 2 and (block := next(blocks, None)):
        first += records_of(block, delimiter)
    return Records(first, delimiter, blocks)


def records_of(block: Block, delimiter: str) -> list[Record]:
    reader = csv_rows(io.StringIO(block.text[: block.size].decode(), newline=""), delimiter)
    records, line = [], block.first_line
    try:
        for row in reader:
            records.append((line, row))
            line = block.first_line + reader.line_num
    except CSV.Error as error:
        raise DataError.at(f"{block.name}:{line}", str(error)) from None
    return records


def _split_after(chunks: Iterator[bytes], size: int) -> Iterator[bytes]:
    first = next(chunks, b"")
    return chain([first[:size], first[size:]], chunks)


def _whole_text(source: Source, spec: Spec) -> str:
    text = bytearray()
    for chunk in text_chunks(source, spec.encoding):
        text += chunk
        if len(text) > _LARGEST_WHOLE:
            raise DataError.at(
                source.name, f"the limit for this format is {_LARGEST_WHOLE >> 20} MiB", "use CSV"
            )
    return text.decode()


def _from_json(text: str, file: str) -> list[Record]:
    """A list of rows under a header, as the Census API gives, or a list of objects."""

    def as_text(value: Any) -> str:
        return value if isinstance(value, str) else "" if value is None else json.dumps(value)

    try:
        rows = json.loads(text, parse_float=str, parse_int=str)
    except (ValueError, RecursionError) as error:
        raise DataError.at(file, f"this is not whole JSON: {error}", "download it again") from None
    if all(isinstance(row, dict) for row in rows):
        names = list(dict.fromkeys(name for row in rows for name in row))
        rows = [names, *([row.get(name) for name in names] for row in rows)]
    if not all(isinstance(row, list) for row in rows):
        raise DataError.at(file, "this JSON is not a list of rows")
    return [(number, list(map(as_text, row))) for number, row in enumerate(rows, 1)]


def _is_aligned(lines: Sequence[str]) -> bool:
    """Whether runs of spaces, and nothing else, stand between the columns."""
    rows = list(dropwhile(not_, map(_is_aligned_row, filter(str.strip, lines))))
    return sum(rows) > max(0.6 * len(rows), 1)


def _is_aligned_row(line: str) -> bool:
    has_delimiter = re.search(r'[\t;|"]|,(?!\d{3}\b| \w)| ,', line)
    return not has_delimiter and bool(re.search(r"\S  +[-+(<$]?\.?\d", line))


def _from_aligned(lines: Sequence[str]) -> list[Record]:
    """A column ends where every full row has a space. A word of the header belongs to the column nearest it."""
    rows = [line for line in lines if _is_aligned_row(line)]
    is_used = "".join(" " if set(letters) == {" "} else "x" for letters in zip_longest(*rows, fillvalue=" "))
    spans = [found.span() for found in re.finditer(r"x+( x+)*", is_used)]

    def column_of(start: int, end: int) -> int:
        return max(range(len(spans)), key=lambda each: min(end, spans[each][1]) - max(start, spans[each][0]))

    def cells(line: str) -> list[str]:
        if _is_aligned_row(line):
            return [line[start:end] for start, end in spans]
        pieces = list(re.finditer(r"\S+( \S+)*", line))
        if len(pieces) < 2 or pieces[0][0].endswith(":"):
            return [line.strip()]
        row = [""] * len(spans)
        for piece in pieces:
            column = column_of(*piece.span())
            row[column] = f"{row[column]} {piece[0]}".strip()
        return row

    return list(enumerate(map(cells, lines), 1))
