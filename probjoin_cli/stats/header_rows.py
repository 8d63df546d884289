"""Finding a published table's header among its titles."""

import re
from collections.abc import Callable, Sequence

from probjoin_cli.core.numerals import NOT_A_NUMBER, read_number
from probjoin_cli.errors import DataError
from probjoin_cli.io.csv.dialect import HEAD_LINES, MOST_COLUMNS
from probjoin_cli.io.csv.heading import Expected, header_place
from probjoin_cli.stats.figures import is_figure
from probjoin_cli.stats.header import Header
from probjoin_cli.stats.records import Record, Records

_NOTE = re.compile(
    r"\s*(#(\s|$)|```|---|sep=|[*†‡©]+ ?\w+ |(data )?(sources?|notes?|footnotes?|quelle)\s*:)", re.I
)
_YEAR = re.compile(r"\s*(19|20)\d\d\s*")
_MOST_ROWS = 7
_WIDEST_TRIED = 500


def is_note(first_cell: str) -> bool:
    return bool(_NOTE.match(first_cell))


def find_header(found: Records, given: int | list[int] | None, expected: Expected, file: str) -> Header:
    records = [(line, row) for line, row in found.first if any(map(str.strip, row))]
    if not records:
        raise DataError.at(file, "the file is empty")
    if (widest := max(len(row) for _, row in records)) > MOST_COLUMNS:
        raise DataError.at(file, f"there are {widest:,} columns, and the limit is {MOST_COLUMNS:,}")
    if given is None:
        chosen = _detect(records[:HEAD_LINES], expected, found.worksheet is not None, file)
    else:
        wanted = {given} if isinstance(given, int) else set(given)
        chosen = [record for record in records if record[0] in wanted]
        if found.worksheet:
            chosen = max(
                chosen, _by_lines_of_text(found.first, wanted), key=lambda rows: _merit(rows, expected)
            )
        if len(chosen) < len(wanted):
            raise DataError.at(
                file, f"header_row = {given}, but no row with text starts on that line, near the top"
            )
    return Header([line for line, _ in chosen], _texts([row for _, row in chosen]))


def _by_lines_of_text(records: Sequence[Record], wanted: set[int]) -> list[Record]:
    """Release 0.1.0 counted the line breaks inside a sheet's cells, and its numbers are in users' files."""
    chosen, breaks = [], 0
    for line, row in records[:HEAD_LINES]:
        chosen += [(line, row)] if line + breaks in wanted and any(row) else []
        breaks += _breaks_in(row)
    return chosen if len(chosen) == len(wanted) else []


def _merit(records: Sequence[Record], expected: Expected) -> int:
    return sum(expected(text) for _, row in records for text in _filled(row)[:_WIDEST_TRIED]) + bool(records)


def _texts(raw: Sequence[list[str]]) -> list[tuple[str, ...]]:
    width = max(map(len, raw))
    rows = [[" ".join(text.split()) for text in row] + [""] * (width - len(row)) for row in raw]
    rows = [row for number, row in enumerate(rows) if not (number and _numbers_the_columns(row))]
    if len(rows) > 1 and len(_filled(rows[-1])) == 1 and _is_unit(rows[-1]):
        rows[-1] = ["", *_filled(rows[-1]) * (width - 1)]
    # A merged cell has its text only in its first column, and ends where a cell above it does.
    for number in range(len(rows) - 2, -1, -1):
        upper, lower = rows[number], rows[number + 1 :]
        for column in range(1, width):
            is_spanned = any(row[column] and row[column - 1] for row in lower)
            if not upper[column] and is_spanned and not any(row[column] for row in rows[:number]):
                upper[column] = upper[column - 1]
    return [tuple(dict.fromkeys(filter(None, column))) for column in zip(*rows, strict=True)]


def _detect(records: Sequence[Record], expected: Expected, is_sheet: bool, file: str) -> list[Record]:
    def could_be(row: list[str]) -> bool:
        """A row of years can head a table, but it must show a name or run in order: otherwise it is data."""
        filled = _filled(row)
        has_years = any(map(expected, filled[:_WIDEST_TRIED])) or _runs_through_years(filled[1:])
        return len(filled) > 1 and is_words(row, has_years)

    spans = [(row, line, line + 1 + (0 if is_sheet else _breaks_in(row))) for line, row in records]
    if (first := header_place(spans, expected, could_be)) is None:
        raise DataError.at(
            file,
            "no header with a key and a rate was found. If there is one, give its line as header_row; "
            "if this file is not a table, move it, or list it under ignore in probjoin.toml",
        )
    first = last = _nearest_the_figures(spans, first, could_be)
    rows = [row for _, row in records]
    while last + 1 < len(rows) and last - first < _MOST_ROWS:
        if not _continues(rows[last + 1], rows[last + 2 :][:30], expected):
            break
        last += 1
    while first and last - first < _MOST_ROWS and spans[first - 1][2] == spans[first][1]:
        if not _spans_columns(records[first - 1][1], records[first][1]):
            break
        first -= 1
    return list(records[first : last + 1])


def _nearest_the_figures(
    spans: Sequence[tuple[list[str], int, int]], first: int, could_be: Callable[[list[str]], bool]
) -> int:
    """Lines such as `Sex, Total` above a table show names too. A header reaches as far as the figures do."""
    for place in range(first + 1, len(spans)):
        row = spans[place][0]
        if any(map(is_figure, row[1:])) and not could_be(row):
            reach = len(_filled(row))
            wide = (each for each in range(first, place) if could_be(spans[each][0]))
            is_narrow = 2 * len(_filled(spans[first][0])) < reach and any(
                spans[each][2] != spans[each + 1][1] for each in range(first, place - 1)
            )
            return max(wide, key=lambda each: len(_filled(spans[each][0]))) if is_narrow else first
    return first


def _continues(row: list[str], below: Sequence[list[str]], expected: Expected) -> bool:
    """Whether the row under a header row is one too: words where the body has numbers, and no key of its own."""
    numeric = {c for other in below for c, text in enumerate(other[:_WIDEST_TRIED]) if is_figure(text)}
    cells = [row[column].strip() for column in sorted(numeric) if column < len(row) and row[column].strip()]
    if _numbers_the_columns(row) and len(numeric) > 4:
        return True
    if len(years := _filled(row[1:])) > 1 and all(map(_YEAR.fullmatch, years)):
        # Counts near 2,000 look like years, but then the rows below have some too.
        return bool(numeric) and not any(_YEAR.fullmatch(text) for other in below[:3] for text in other[1:])
    words = {text for text in cells if read_number(text) == NOT_A_NUMBER and not is_figure(text)}
    if not (words and is_words(row)):
        return False
    labels = [text.strip() for column, text in enumerate(row) if column not in numeric]
    unlabelled = bool(labels) and all(not text or text[0] in "([" for text in labels)
    in_brackets = all(text[0] in "([" for text in _filled(row))
    return unlabelled or in_brackets or len(words) > 2 or any(map(expected, _filled(row)[:_WIDEST_TRIED]))


def _spans_columns(upper: list[str], lower: list[str]) -> bool:
    """Whether the row over a header row names groups of its columns, and is not a title."""
    first_column = min(next(c for c, text in enumerate(row) if text.strip()) for row in (upper, lower))
    return (
        is_words(upper, years=True)
        and len(upper) == len(lower)
        and any(map(str.strip, upper[first_column + 1 :]))
    )


def _numbers_the_columns(row: list[str]) -> bool:
    filled = [text.strip("()") for text in _filled(row)]
    return len(filled) > 4 and filled == [str(number) for number in range(1, len(filled) + 1)]


def _runs_through_years(texts: Sequence[str]) -> bool:
    years = [int(text) for text in texts if _YEAR.fullmatch(text)]
    return len(years) > 1 and len(years) > len(texts) / 2 and sorted(set(years)) in (years, years[::-1])


def _is_unit(row: list[str]) -> bool:
    return not row[0] and bool(re.match(r"\(|%|percent|per |persons|number|rate", _filled(row)[0], re.I))


def is_words(row: list[str], years: bool = False) -> bool:
    filled = _filled(row)[:_WIDEST_TRIED]
    numbers = [text for text in filled if is_figure(text) and text[0] != "±"]
    numbers = [text for text in numbers if not (years and _YEAR.fullmatch(text))]
    return (
        not numbers
        and not (is_note(filled[0]) and len(filled) < max(len(row), 2))
        and not filled[0].endswith(":")
    )


def _filled(row: Sequence[str]) -> list[str]:
    return [text.strip() for text in row if text.strip()]


def _breaks_in(row: list[str]) -> int:
    return sum(text.count("\n") for text in row)
