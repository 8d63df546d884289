"""Finding a published table's header among its titles, and the names of each column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from probjoin_cli.core.numerals import is_number, read_number
from probjoin_cli.errors import DataError
from probjoin_cli.io.csv.dialect import MOST_COLUMNS, Expected, header_place
from probjoin_cli.matching.names import key_name, squashed
from probjoin_cli.stats.records import Record
from probjoin_cli.stats.spec import ColumnName

SECTION = "section"
"""The name of a column that is not in the file: the heading that each row stands under."""

_NOTE = re.compile(
    r"\s*(#(\s|$)|```|---|sep=|[*†‡©]+ ?\w+ |(data )?(sources?|notes?|footnotes?|quelle)\s*:)", re.I
)
_YEAR = re.compile(r"\s*(19|20)\d\d\s*")


@dataclass(frozen=True)
class Header:
    lines: list[int]
    texts: list[tuple[str, ...]]
    """For each column, its text in each header row that has one, from the top."""

    def find(self, name: ColumnName) -> list[int]:
        """The columns that answer to a name."""
        if isinstance(name, int):
            return [name - 1] if name <= len(self.texts) else []
        for spelling in (_compact, squashed, key_name):
            wanted = spelling(name)
            # A column's whole name beats one row of another's.
            for names in ([(" ".join(each),) for each in self.texts], self.texts):
                if found := [place for place, each in enumerate(names) if wanted in map(spelling, each)]:
                    return found
        return []

    def name(self, column: int) -> ColumnName:
        """The shortest way to name a column in the spec."""
        texts = self.texts[column]
        unique = (
            text
            for text in sorted([*texts, " ".join(texts)], key=len)
            if text and self.find(text) == [column]
        )
        return next(unique, column + 1)

    def title(self, column: int) -> str:
        return " ".join(self.texts[column])

    def is_called(self, column: int, names: frozenset[str]) -> bool:
        return any(squashed(text) in names for text in self.texts[column])


def is_note(first_cell: str) -> bool:
    return bool(_NOTE.match(first_cell))


def find_header(
    head: Sequence[Record], given: int | list[int] | None, expected: Expected, file: str
) -> Header:
    records = [(line, row) for line, row in head if any(map(str.strip, row))]
    if not records:
        raise DataError.at(file, "the file is empty")
    if (widest := max(len(row) for _, row in records)) > MOST_COLUMNS:
        raise DataError.at(file, f"there are {widest:,} columns, and the limit is {MOST_COLUMNS:,}")
    if given is None:
        chosen = _detect(records, expected, file)
    else:
        wanted = [given] if isinstance(given, int) else given
        chosen = [record for record in records if record[0] in wanted]
        if len(chosen) < len(set(wanted)):
            raise DataError.at(
                file, f"header_row = {given}, but no row with text starts on that line, near the top"
            )
    rows = [[" ".join(text.split()) for text in row] for _, row in chosen]
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    # A merged cell has its text only in its first column.
    for upper, lower in zip(rows[-2::-1], rows[:0:-1], strict=True):
        for column in range(1, width):
            if not upper[column] and lower[column] and lower[column - 1]:
                upper[column] = upper[column - 1]
    texts = [tuple(dict.fromkeys(filter(None, column))) for column in zip(*rows, strict=True)]
    return Header([line for line, _ in chosen], texts)


def _detect(records: Sequence[Record], expected: Expected, file: str) -> list[Record]:
    def could_be(row: list[str]) -> bool:
        """A row of years can head a table, but it must show a name: otherwise it is data."""
        filled = _filled(row)
        return len(filled) > 1 and _is_words(row, years=any(map(expected, filled[:500])))

    spans = [(row, line, line + 1 + sum(text.count("\n") for text in row)) for line, row in records]
    if (first := header_place(spans, expected, could_be)) is None:
        raise DataError.at(
            file,
            "no header with a key and a rate was found. If there is one, give its line as header_row; "
            "if this file is not a table, move it, or list it under ignore in probjoin.toml",
        )
    last = first
    body = [row for _, row in records[last + 1 :]]
    while (
        last + 1 < len(records) and last - first < 2 and _continues(records[last + 1][1], body[:30], expected)
    ):
        last += 1
    while first and last - first < 2 and _spans_columns(records[first - 1], records[first]):
        first -= 1
    return list(records[first : last + 1])


def _continues(row: list[str], body: Sequence[list[str]], expected: Expected) -> bool:
    """Whether the row under a header row is one too: words where the body has numbers, and no key of its own."""
    numeric = {column for other in body for column, text in enumerate(other[:500]) if is_number(text)}
    words = {
        row[column] for column in numeric if column < len(row) and read_number(row[column]) == float("inf")
    }
    if not (words and _is_words(row)):
        return False
    labels = [text.strip() for column, text in enumerate(row) if column not in numeric]
    unlabelled = bool(labels) and all(not text or text[0] in "([" for text in labels)
    in_brackets = all(text[0] in "([" for text in _filled(row))
    return unlabelled or in_brackets or len(words) > 2 or any(map(expected, _filled(row)[:500]))


def _spans_columns(upper: Record, lower: Record) -> bool:
    """Whether the row over a header row names groups of its columns, and is not a title."""
    row = upper[1]
    adjacent = upper[0] + 1 + sum(text.count("\n") for text in row) == lower[0]
    return (
        adjacent and _is_words(row, years=True) and len(row) == len(lower[1]) and any(map(str.strip, row[1:]))
    )


def _is_words(row: list[str], years: bool = False) -> bool:
    filled = _filled(row)[:500]
    numbers = [text for text in filled if is_number(text) and text[0] != "±"]
    numbers = [text for text in numbers if not (years and _YEAR.fullmatch(text))]
    return (
        not numbers
        and not (is_note(filled[0]) and len(filled) < max(len(row), 2))
        and not filled[0].endswith(":")
    )


def _filled(row: list[str]) -> list[str]:
    return [text.strip() for text in row if text.strip()]


def _compact(text: str) -> str:
    return "".join(text.casefold().split())
