"""The rows and fields of one block of CSV."""

import re
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Bytes, Ints
from probjoin_cli.errors import DataError
from probjoin_cli.io.column import Column
from probjoin_cli.io.csv.blocks import CR, LF, QUOTE, Block
from probjoin_cli.io.csv.dialect import Dialect
from probjoin_cli.io.csv.lines import Lines
from probjoin_cli.io.csv.replay import Note
from probjoin_cli.io.interning import Interners
from probjoin_cli.io.people import Shorten, Wanted

_TOTAL_ROW = re.compile(
    rb'[\s",;|]*(grand )?totals?:?[ "]*[,;|\t](?:[-+\d\s.,;|%$"]|=\w+\([^)]*\))*', re.IGNORECASE
)


class CsvBatch(Lines):
    def __init__(self, block: Block, dialect: Dialect, interners: Interners) -> None:
        self._block, self._dialect, self._interners = block, dialect, interners
        self.data = block.data
        separators = np.flatnonzero(block.separators)
        self.starts, self._ends = self._regular_rows(separators) or self._any_rows(separators)
        if len(empty := self._empty(self.starts, self._ends[:, -1])):
            self.starts, self._ends = np.delete(self.starts, empty), np.delete(self._ends, empty, axis=0)
        self._columns: dict[Any, Column] = {}
        self.memo: dict[Any, Any] = {}

    def __len__(self) -> int:
        return len(self.starts)

    def csv_lines(self) -> tuple[Bytes, Ints, Ints]:
        return self.data, self.starts, self._ends[:, -1] - self.starts

    def spans(self, index: int) -> tuple[Ints, Ints]:
        """The start and length of a column's fields, with any quotes."""
        starts = self._ends[:, index - 1] + 1 if index else self.starts
        return starts, self._ends[:, index] - starts

    def column(self, index: Wanted, shorten: Shorten | None = None) -> Column:
        if (wanted := (index, shorten)) not in self._columns:
            interner = self._interners[wanted]
            if isinstance(index, tuple):
                self._columns[wanted] = interner.of_columns([self.column(each, shorten) for each in index])
            else:
                self._columns[wanted] = interner.of_spans(self.data, *self.spans(index), shorten, True)
        return self._columns[wanted]

    def where(self, row: int) -> str:
        return self._block.where(self.starts[row])

    def note(self) -> Note:
        return Note.of(self._block.size, self._block.first_line, *self.csv_lines()[1:], self._columns)

    def total_row(self) -> str | None:
        """The place of the last row, if it holds the word Total and otherwise only numbers."""
        is_total = _TOTAL_ROW.fullmatch(self._block.text, self.starts[-1], self._ends[-1, -1])
        return self.where(-1) if is_total else None

    def _regular_rows(self, separators: Ints) -> tuple[Ints, Any] | None:
        """Where rows start and fields end, if every line is a full row and ends as the others do."""
        width = len(self._dialect.header)
        for break_bytes in (1, 2):
            stride = width - 1 + break_bytes
            if self._block.breaks * stride == len(separators) * break_bytes and not len(separators) % stride:
                grid = separators.reshape(-1, stride)
                ends = grid[:, -1].copy()
                last = self.data.take(ends)
                if break_bytes == 1:
                    regular = (last != ord(self._dialect.delimiter)).all()
                else:
                    regular = (last == LF).all() and (self.data.take(ends - 1) == CR).all()
                if regular:
                    return np.concatenate([[0], ends[:-1] + 1]), grid[:, :width]
        return None

    def _any_rows(self, separators: Ints) -> tuple[Ints, Any]:
        width = len(self._dialect.header)
        lasts = np.flatnonzero(self.data.take(separators) != ord(self._dialect.delimiter))
        ends = separators[lasts]
        starts, fields = np.concatenate([[0], ends[:-1] + 1]), np.diff(lasts, prepend=-1)
        odd = np.flatnonzero(fields != width)
        if len(wrong := np.delete(odd, self._empty(starts[odd], ends[odd]))):
            found = int(fields[wrong[0]])
            mend = (
                "put quotes around a field that holds"
                if found > width
                else "add the empty fields, each after"
            )
            raise DataError.at(
                self._block.where(starts[wrong[0]]),
                f"this row has {found} {'field' if found == 1 else 'fields'} and the "
                f"header has {width}; {mend} {self._dialect.delimiter!r}, or remove a row that is no person",
            )
        full = fields == width
        return starts[full], separators[lasts[full, None] + np.arange(1 - width, 1)]

    def _empty(self, starts: Ints, ends: Ints) -> Ints:
        """The rows that hold nothing but delimiters, spaces and quotes."""
        filler = np.zeros(256, bool)
        filler[[*b" \t\r\n\x1a", ord(self._dialect.delimiter)]] = True
        # In a table of one column, "" is how programs write a person whose key is blank.
        filler[QUOTE] = len(self._dialect.header) > 1
        rows = np.flatnonzero(filler.take(self.data.take(starts)))
        for offset in range(1, 9):
            if not len(rows):
                return rows
            rows = rows[filler.take(self.data.take(np.minimum(starts[rows] + offset, ends[rows])))]
        if len(rows):
            content = np.concatenate([[0], np.cumsum(~filler.take(self.data), dtype=np.int32)])
            rows = rows[content[ends[rows]] == content[starts[rows]]]
        return rows
