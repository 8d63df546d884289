"""Reading a published table's body, without its titles, notes and repeated headers."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, filterfalse

import numpy as np

from probjoin_cli.core.arrays import Ints
from probjoin_cli.errors import DataError
from probjoin_cli.io.column import Column
from probjoin_cli.io.csv.batch import CsvBatch
from probjoin_cli.io.csv.blocks import Block
from probjoin_cli.io.csv.dialect import Dialect
from probjoin_cli.io.csv.heading import Expected
from probjoin_cli.io.interning import Interner, Interners
from probjoin_cli.io.people import People
from probjoin_cli.stats.account import Account, counted
from probjoin_cli.stats.ending import Ending
from probjoin_cli.stats.figures import is_figure
from probjoin_cli.stats.header import Header
from probjoin_cli.stats.header_rows import is_note
from probjoin_cli.stats.records import EUROSTAT, Record, Records, records_of
from probjoin_cli.stats.sheet import MOST_FIELDS, MOST_ROWS, Sheet
from probjoin_cli.stats.spec import Spec

_MANY_ROWS = 1000


def sheet_of_records(
    records: Records, header: Header, spec: Spec, expected: Expected, account: Account
) -> Sheet:
    header_rows = [row for line, row in records.first if line in header.lines]
    body = _Body(header_rows, len(header.texts), account.file, Ending(spec.last_row, expected))
    body.add_records([record for record in records.first if record[0] > header.lines[-1]])
    for block in records.blocks:
        if not body.add_plain_rows(block, records.delimiter):
            body.add_records(records_of(block, records.delimiter))
    columns, lines = [column.whole() for column in body.columns], np.concatenate(body.lines)

    titles = [" ".join(row) for line, row in records.first if line < header.lines[0]]
    end = len(lines)
    while end and _is_footer(texts := [column.text(end - 1) for column in columns]):
        body.notes.append(" ".join(texts))
        end -= 1
    if not end:
        raise DataError.at(account.file, "there are no rows under the header")
    notes = [note for note in titles + body.notes if note.strip()]
    if notes:
        account.aside(f"{counted(len(notes), 'line')} of titles and notes")
    sheet = Sheet(
        account.file, records.delimiter, header, columns, lines, "\n".join(notes), records.worksheet
    )
    return _with_keys_apart(body.ending.first_table(sheet.only(slice(end)), account))


def _with_keys_apart(sheet: Sheet) -> Sheet:
    """Eurostat puts every key in the first column, with commas between them."""
    title = sheet.header.title(0)
    if not EUROSTAT.fullmatch(title):
        return sheet
    names, first = re.split(r"[,\\/]", title)[:-1], sheet.columns[0]
    pieces = [[*text.split(","), *[""] * len(names)] for text in first.texts]
    keys = [
        Column.distinct([each[place].strip() for each in pieces], first.codes) for place in range(len(names))
    ]
    header = Header(sheet.header.lines, [*((name,) for name in names), *sheet.header.texts[1:]])
    return replace(sheet, header=header, columns=[*keys, *sheet.columns[1:]])


def sheet_of_columns(table: People, spec: Spec) -> Sheet:
    """A frame or a Parquet file has no titles or notes, and its header is known. That counts as line 1."""
    if spec.header_row not in (None, 1) or spec.last_row:
        raise DataError.at(
            table.name, "header_row and last_row are for text files and workbooks", "leave them out"
        )
    body = _Body([], len(table.header), table.name, Ending(None, bool))
    places = range(len(table.header))
    for columns in table.map(lambda batch: [batch.column(place) for place in places], places):
        body.add_columns(columns, body.rows + 2)
    if not body.rows:
        raise DataError.at(table.name, "there are no rows under the header")
    header = Header([1], [(" ".join(name.split()),) if name.strip() else () for name in table.header])
    sheet = Sheet(
        table.name, ",", header, [column.whole() for column in body.columns], np.concatenate(body.lines), ""
    )
    return sheet.only(np.any([column.codes > 0 for column in sheet.columns], axis=0))


class _Column:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
        self.parts: list[Ints] = []

    def number(self, texts: Sequence[str]) -> Ints:
        return np.fromiter(map(self._numbers.__getitem__, map(str.strip, texts)), np.int32, len(texts))

    def whole(self) -> Column:
        return Column.of(np.concatenate(self.parts), list(self._numbers))


class _Body:
    def __init__(self, header_rows: Sequence[list[str]], width: int, file: str, ending: Ending) -> None:
        self.ending = ending
        self._header_rows, self._width, self._file = header_rows, width, file
        self._after_note = False
        self._interners: Interners = defaultdict(Interner)
        self.rows = 0
        self.columns = [_Column() for _ in range(width)]
        self.lines: list[Ints] = []
        self.notes: list[str] = []

    def add_records(self, records: Sequence[Record]) -> None:
        kept = [
            (line, row + [""] * (self._width - len(row))) for line, row in records if self._is_data(line, row)
        ]
        self._add_lines(np.array([line for line, _ in kept], int))
        for place, column in enumerate(self.columns):
            column.parts.append(column.number([row[place] for _, row in kept]))

    def add_plain_rows(self, block: Block, delimiter: str) -> bool:
        """Read a block as people are read, which is far faster, if `_is_data` would pass every line of it."""
        if self._after_note or not self.ending.is_far_from(block) or block.breaks < _MANY_ROWS:
            return False
        try:
            batch = CsvBatch(block, Dialect(delimiter, ("",) * self._width, b"", 0, 0, True), self._interners)
        except DataError:
            return False
        if len(batch) != block.lines or batch.column(0).translate(self._might_not_be_data).any():
            return False
        self.add_columns([batch.column(place) for place in range(self._width)], block.first_line)
        return True

    def add_columns(self, parts: Sequence[Column], first_line: int) -> None:
        self._add_lines(first_line + np.arange(len(parts[0].codes) if parts else 0))
        for column, part in zip(self.columns, parts, strict=True):
            column.parts.append(part.translate(column.number))

    def _might_not_be_data(self, first_cells: list[str]) -> Ints:
        suspects = {
            *filter(is_note, filterfalse(str.isalnum, first_cells)),
            *(row[0] for row in self._header_rows),
        }
        return np.fromiter(map(suspects.__contains__, first_cells), np.int8, len(first_cells))

    def _add_lines(self, lines: Ints) -> None:
        self.lines.append(lines)
        self.rows += len(lines)
        if self.rows > MOST_ROWS or self.rows * self._width > MOST_FIELDS:
            raise DataError.at(
                self._file, f"the limit for a stats file is {MOST_ROWS:,} rows and {MOST_FIELDS:,} fields"
            )

    def _is_data(self, line: int, row: list[str]) -> bool:
        """What is set aside as a note is added to `notes`."""
        if row in self._header_rows:
            self.ending.meet_header(line)
            return False
        if self.ending.is_past(line, row, self._after_note):
            self.notes += [" ".join(row)] if self.ending.is_a_note(row) else []
            return False
        if not any(map(str.strip, row)):
            return False
        too_wide = any(map(str.strip, row[self._width :]))
        # A note may run over several lines. A heading has no numbers either, but it is short.
        runs_on = self._after_note and (too_wide or not any(map(is_figure, row[1:])))
        runs_on = runs_on and not (len(row) == self._width and len(" ".join(row).split()) < 4)
        self._after_note = is_note(row[0]) or runs_on or (too_wide and _is_footer(row))
        if self._after_note:
            self.notes.append(" ".join(row))
        elif too_wide:
            raise DataError.at(
                f"{self._file}:{line}",
                f"this row has {len(row)} fields and the header has {self._width}",
                "put quotes around a field that holds the delimiter, such as a decimal comma",
            )
        return not self._after_note


def _is_footer(row: Sequence[str]) -> bool:
    """Prose with no number beside it, or a lone label that ends in a colon."""
    filled = [text for text in row if text.strip()] or [""]
    is_prose = len(filled[0].split()) > 4 or (len(filled) == 1 and ":" in filled[0])
    return is_prose and not any(map(is_figure, filled[1:]))
