"""The body of a published table, column by column."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats, Ints
from probjoin_cli.core.numerals import NOT_A_NUMBER, decimal_mark, read_numbers
from probjoin_cli.errors import DataError, first_few
from probjoin_cli.io.column import Column
from probjoin_cli.matching.claims import Headed
from probjoin_cli.stats.figures import is_figure, read_figures
from probjoin_cli.stats.header import SECTION, Header
from probjoin_cli.stats.spec import BLANK, ColumnName, toml_value

if TYPE_CHECKING:
    from probjoin_cli.io.workbooks.reading import Worksheet

MOST_ROWS, MOST_FIELDS = 5_000_000, 100_000_000
_SAMPLED_ROWS = 150
# By decimal mark, whole numbers with the other mark between their thousands.
_WHOLE = {mark: re.compile(rf"0|[1-9]\d{{0,2}}([{other}]\d{{3}})*|\D*") for mark, other in (",.", ".,")}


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
    worksheet: "Worksheet | None" = None

    def where(self, row: int) -> str:
        return f"{self.file}:{self.lines[row]}"

    def only(self, rows: Any) -> "Sheet":
        return replace(self, columns=[column[rows] for column in self.columns], lines=self.lines[rows])

    def codes(self, columns: Sequence[int]) -> Ints:
        """(rows, columns)"""
        return (
            np.array([self.columns[column].codes for column in columns])
            .reshape(len(columns), len(self.lines))
            .T
        )

    def place(self, name: ColumnName, entry: str) -> int:
        """The column that an entry of the spec names."""
        found = self.header.find(name)
        if len(found) == 1:
            return found[0]
        raise self.misnamed(name, entry, found)

    def misnamed(self, name: ColumnName, entry: str, found: list[int]) -> DataError:
        names = self.names(found or self.named)
        problem = (
            "several columns have that name; use one of" if found else "no column has that name; there are"
        )
        problem = "that is a blank to fill in with one of" if name == BLANK else problem
        return DataError.at(self.file, f"{entry} names {toml_value(name)}, but {problem} {names}")

    def names(self, columns: list[int], most: int = 30) -> str:
        """As a spec would name them."""
        return first_few([toml_value(self.header.name(column)) for column in columns[: most + 1]], most)

    @cached_property
    def named(self) -> list[int]:
        """The file's own columns that have a name."""
        return [column for column, texts in enumerate(self.header.texts) if texts and texts != (SECTION,)]

    def is_numeric(self, column: int) -> bool:
        """Whether it holds numbers, and more of them than words."""
        if column not in self._numeric:
            texts = self.columns[column].some(40)
            numbers = np.minimum(*(np.abs(read_numbers(texts, mark)) for mark in ".,"))
            odd = [
                text for text, number in zip(texts, numbers.tolist(), strict=True) if number == NOT_A_NUMBER
            ]
            flagged = sum(map(is_figure, odd))
            self._numeric[column] = np.isfinite(numbers).sum() + flagged >= max(len(odd) - flagged, 1)
        return self._numeric[column]

    def figures(self, column: int, rows: Any = slice(None), of_people: bool = False) -> Floats:
        """For looking a column over: NaN for whatever is no number."""
        texts, places = self.columns[column][rows].present()
        decimal = (of_people and self.decimal_for_people(column)) or self.decimal_of([column])
        numbers = read_figures(texts, decimal)
        return np.where(np.isinf(numbers), np.nan, numbers)[places]

    def decimal_for_people(self, column: int) -> str | None:
        """People are whole, so 58.000 or 58,000 between semicolons is no fraction, whatever the rates' mark."""
        texts = self.columns[column].some()
        marks = (mark for mark, grouped in _WHOLE.items() if all(map(grouped.fullmatch, texts)))
        return next(marks, None) if self.delimiter == ";" else None

    def decimal_of(self, columns: list[int]) -> str:
        texts = [text for column in columns for text in self.columns[column].some()]
        return decimal_mark(texts) or ("," if self.delimiter == ";" and "," in "".join(texts) else ".")

    @cached_property
    def sampled(self) -> slice:
        """Rows from all over it."""
        return slice(None, None, len(self.lines) // _SAMPLED_ROWS + 1)

    @cached_property
    def headed(self) -> Headed:
        def values(place: int) -> list[str]:
            column = self.columns[place]
            return [column.texts[code] for code in column.codes[self.sampled].tolist()]

        # Under a heading of several columns, the last row is the column's own name.
        lasts = Counter(texts[-1:] for texts in self.header.texts)
        names = [" ".join(texts[-1:] if lasts[texts[-1:]] == 1 else texts) for texts in self.header.texts]
        return Headed(names, cache(values))

    def headings(self) -> Bools:
        """Rows that hold a label and nothing else."""
        filled = sum((column.codes > 0).astype(np.int16) for column in self.columns)
        return np.asarray(filled == 1)

    @cached_property
    def _numeric(self) -> dict[int, bool]:
        return {}
