"""The body of a published table, column by column."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Bools, Ints
from probjoin_cli.core.numerals import NOT_A_NUMBER, read_numbers
from probjoin_cli.errors import DataError, first_few
from probjoin_cli.io.column import Column
from probjoin_cli.matching.claims import Headed
from probjoin_cli.stats.header import SECTION, Header
from probjoin_cli.stats.spec import ColumnName, toml_value

MOST_ROWS, MOST_FIELDS = 5_000_000, 100_000_000
_SAMPLED_ROWS = 150


@dataclass(frozen=True)
class Sheet:
    file: str
    delimiter: str
    header: Header
    columns: list[Column]
    """In each, code 0 is the blank."""
    lines: Ints
    notes: str
    """The titles and footnotes, which may give units."""
    _numeric: dict[int, bool] = field(default_factory=dict)

    def where(self, row: int) -> str:
        return f"{self.file}:{self.lines[row]}"

    def only(self, rows: Any) -> "Sheet":
        columns = [column[rows] for column in self.columns]
        return Sheet(self.file, self.delimiter, self.header, columns, self.lines[rows], self.notes)

    def place(self, name: ColumnName, entry: str) -> int:
        """The column that an entry of the spec names."""
        found = self.header.find(name)
        if len(found) == 1:
            return found[0]
        others = found or [
            column for column, texts in enumerate(self.header.texts) if texts and texts != (SECTION,)
        ]
        names = first_few([toml_value(self.header.name(column)) for column in others[:21]], 20)
        problem = (
            "several columns have that name; use one of" if found else "no column has that name; there are"
        )
        raise DataError.at(self.file, f"{entry} names {toml_value(name)}, but {problem} {names}")

    def is_numeric(self, column: int) -> bool:
        """Whether it holds numbers, and more of them than words."""
        if column not in self._numeric:
            texts = self.columns[column].some()
            numbers = np.minimum(*(np.abs(read_numbers(texts, mark)) for mark in ".,"))
            self._numeric[column] = np.isfinite(numbers).sum() >= max((numbers == NOT_A_NUMBER).sum(), 1)
        return self._numeric[column]

    @cached_property
    def headed(self) -> Headed:
        """Its titles, and rows from all over it."""
        rows = slice(None, None, len(self.lines) // _SAMPLED_ROWS + 1)

        def values(place: int) -> list[str]:
            column = self.columns[place]
            return [column.texts[code] for code in column.codes[rows].tolist()]

        return Headed(list(map(self.header.title, range(len(self.columns)))), cache(values))

    def headings(self) -> Bools:
        """Rows that hold a label and nothing else."""
        filled = sum((column.codes > 0).astype(np.int16) for column in self.columns)
        return np.asarray(filled == 1)
