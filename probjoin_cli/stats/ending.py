"""Where a table ends, if notes in several columns or another table lie below it."""

import numpy as np

from probjoin_cli.core.arrays import Bools, row_numbers
from probjoin_cli.io.column import Column
from probjoin_cli.io.csv.blocks import Block
from probjoin_cli.io.csv.heading import Expected
from probjoin_cli.matching.kinds.age import ages_in
from probjoin_cli.matching.kinds.label import tidy
from probjoin_cli.stats.account import Account
from probjoin_cli.stats.figures import is_figure, is_word
from probjoin_cli.stats.header_rows import is_note
from probjoin_cli.stats.sheet import Sheet

_ROWS_STUDIED, _WIDEST_STUDIED = 20, 100


class Ending:
    """It is shown each row under the header in turn."""

    def __init__(self, last_row: int | None, expected: Expected) -> None:
        self._last_row, self._expected = last_row, expected
        self._figures: set[int] = set()
        self._rows = 0
        self._after_gap = self._has_ended = False
        self._other_table: int | None = None
        self._header_again: int | None = None

    def is_far_from(self, block: Block) -> bool:
        """Whether a block of full rows can be taken whole."""
        ends_here = self._last_row is not None and block.first_line + block.lines > self._last_row
        return not (ends_here or self._has_ended or self._after_gap)

    def meet_header(self, line: int) -> None:
        self._header_again = self._header_again or (line if self._rows else None)

    def is_past(self, line: int, row: list[str], after_note: bool) -> bool:
        if self._last_row is not None:
            self._has_ended = line > self._last_row
        elif not self._has_ended:
            self._has_ended = self._ends(row, after_note)
        if self._has_ended and self._other_table is None and any(map(is_figure, row[1:_WIDEST_STUDIED])):
            self._other_table = line
        return self._has_ended

    def is_a_note(self, row: list[str]) -> bool:
        """Of a row past the end. Another table's title could give this one wrong units."""
        return bool(row) and (is_note(row[0]) or (self._other_table is None and row[0].isdigit()))

    def _ends(self, row: list[str], after_note: bool) -> bool:
        if sum(map(bool, row)) < 2:
            self._after_gap = True
            return False
        after_gap, self._after_gap = self._after_gap or after_note, False
        cells = list(enumerate(row[:_WIDEST_STUDIED]))
        if self._rows < _ROWS_STUDIED or not self._figures:
            figures = {column for column, text in cells if is_figure(text)}
            if figures - {0}:
                self._rows += 1
                self._figures |= figures - {0}
                return False
        if not self._rows or any(is_figure(text) for column, text in cells if column in self._figures):
            return False
        words = [text for column, text in cells if column and is_word(text)]
        in_place = [text for column, text in cells if column in self._figures and is_word(text)]
        is_header = any(map(self._expected, in_place)) and self._expected(row[0])
        is_prose = any(len(text.split()) > 3 for text in words)
        return is_header or (
            after_gap and bool(in_place or is_prose) and self._is_no_row(row, words, is_prose)
        )

    def _is_no_row(self, row: list[str], words: list[str], is_prose: bool) -> bool:
        """One odd word after a gap may be a fault in a row of the table, which must not pass for its end."""
        return is_prose or len(set(words)) > 1 or any(map(self._expected, [row[0], *words]))

    def first_table(self, sheet: Sheet, account: Account) -> Sheet:
        """The same header again begins another page, or if the labels repeat too, another table."""
        if self._header_again and self._last_row is None:
            labels = [
                each.codes
                for place, each in enumerate(sheet.columns)
                if not (place and sheet.is_numeric(place))
            ]
            numbers, is_first = row_numbers(np.stack(labels, axis=1))[0], sheet.lines < self._header_again
            is_repeated = not is_first.all() and np.isin(numbers[~is_first], numbers[is_first]).mean() > 0.5
            if is_repeated or (len(labels) == 1 and _repeats_ages(sheet.columns[0], is_first)):
                sheet, self._other_table = sheet.only(is_first), self._header_again
            elif (titles := sheet.headings() & (sheet.lines == self._header_again - 1)).any():
                last = sheet.lines[titles.argmax() - 1]
                remedy = f"if another table starts there, say last_row = {last} in probjoin.toml"
                account.warn(
                    f"has a title and its header again on line {self._header_again}, and was read as one table",
                    remedy,
                )
        if self._other_table is not None:
            # The other table's title is no row of this one.
            sheet = sheet.only(slice(len(sheet.lines) - int(sheet.headings()[::-1].argmin())))
            end = int(sheet.lines[-1])
            account.aside(f"the rows below line {end}")
            if self._last_row is None:
                remedy = f"say last_row = {end} in probjoin.toml, or give the other's header_row"
                account.warn(f"has another table below line {end}, and only the first was read", remedy)
        return sheet


def _repeats_ages(column: Column, is_first: Bools) -> bool:
    """Another table may cut the same years into other bands."""
    first, second = (
        {age for text in column[rows].present()[0][:200] if not text.isdigit() for age in ages_in(tidy(text))}
        for rows in (is_first, ~is_first)
    )
    return len(first & second) > max(len(second) / 2, 1)
