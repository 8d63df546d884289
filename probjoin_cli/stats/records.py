"""A stats file as blocks of text, and their rows, each with its line."""

import io
from collections.abc import Iterator
from itertools import chain

from probjoin_cli.errors import DataError
from probjoin_cli.io.csv.blocks import Block, cut_blocks
from probjoin_cli.io.csv.dialect import (
    CSV,
    HEAD_LINES,
    Dialect,
    Expected,
    csv_rows,
    find_delimiter,
    given_delimiter,
)
from probjoin_cli.io.csv.people import read_head
from probjoin_cli.io.opening import is_workbook
from probjoin_cli.io.streams import Source, text_chunks
from probjoin_cli.io.workbook import sheet_as_csv
from probjoin_cli.stats.spec import Spec

Record = tuple[int, list[str]]

_BLOCK_BYTES = 1 << 19


def read_records(source: Source, spec: Spec, expected: Expected) -> tuple[str, list[Record], Iterator[Block]]:
    """The delimiter, enough rows to hold the header, and the rest of the file."""
    delimiter, encoding = spec.delimiter, spec.encoding
    if is_workbook(source):
        source, delimiter, encoding = sheet_as_csv(source, spec.sheet), ",", "utf-8"
    lines = read_head(source, encoding).splitlines(keepends=True)[:HEAD_LINES]
    delimiter = (
        given_delimiter(delimiter) if delimiter else find_delimiter([*map(bytes.decode, lines)], expected)
    )
    chunks = _split_after(text_chunks(source, encoding, size=_BLOCK_BYTES), sum(map(len, lines)))
    blocks = filter(None, cut_blocks(chunks, Dialect(delimiter, (), b"", 0, 0, spaced=True), source.name))
    head: list[Record] = []
    while len(head) < HEAD_LINES // 2 and (block := next(blocks, None)):
        head += records_of(block, delimiter)
    return delimiter, head, blocks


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
