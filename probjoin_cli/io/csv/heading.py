"""Telling a table's header from its titles, its units and its people."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice

from probjoin_cli.core.numerals import is_number

Record = tuple[list[str], int, int]
"""A row, with the lines that it starts at and ends before."""
Expected = Callable[[str], bool]
"""Whether a text is a column name that the reader hopes to find."""

BearsOut = Callable[[str, Sequence[str]], bool]
"""Whether a text is such a name, and these values are what its column would hold."""

_MOST_TITLES = 10
_UNIT = r"[%$€£]|years?|yrs|months|days|[kc]m|kg|lbs?|usd|eur|gbp"
_UNIT_ALONE = re.compile(_UNIT, re.I)
_UNIT_IN_BRACKETS = re.compile(
    rf"[(\[](m|.*(?<![a-z])({_UNIT}|digits|yyyy|m/f|y/n|text|number)(?![a-z]).*)[)\]]", re.I
)
_COLUMN_NAME = re.compile(r"(?i:(full |first |last )?name|id|e-?mail|phone|address)|[A-Za-z]+(_[A-Za-z]+)+")
_NO_ANSWER = re.compile(r"(?i)unk\w*|none|null|n/?a|missing|refused|\W*")


def is_units(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Only a row that cannot be a person. USD may be someone's currency, unless it stands over numbers."""

    def is_unit(place: int, text: str) -> bool:
        values = _column(below, place)
        over_numbers = bool(values) and all(map(is_number, values))
        return bool(_UNIT_IN_BRACKETS.fullmatch(text) or (over_numbers and _UNIT_ALONE.fullmatch(text)))

    filled = {place: text.strip() for place, text in enumerate(row) if text.strip(" -")}
    return len(row) > 1 and bool(filled) and all(is_unit(*each) for each in filled.items())


def is_plainly_a_header(row: Sequence[str], below: Sequence[Sequence[str]], bears_out: BearsOut) -> bool:
    columns = [(text.strip(), _column(below, place)) for place, text in enumerate(row[:500])]
    if _keys_in(row, below, bears_out):
        return True
    if any(text in values or any(map(str.isdigit, text[:1])) or "@" in text for text, values in columns):
        return False
    over_numbers = [text for text, values in columns if values and all(map(is_number, values))]
    return not all(map(_NO_ANSWER.fullmatch, over_numbers)) or any(
        _COLUMN_NAME.fullmatch(t) for t, _ in columns
    )


def peoples_header_place(records: Sequence[Record], expected: Expected, bears_out: BearsOut) -> int:
    """The first row that has a key's name over that key's values, if there is one."""
    rows = [row for row, _, _ in records]
    place = header_place(records, expected) or 0
    for each in (place, *range(place + 1, min(place + _MOST_TITLES, len(rows)))):
        if len(rows[each]) >= len(rows[place]) and _keys_in(rows[each], rows[each + 1 :], bears_out):
            return each
    if is_plainly_a_header(rows[place], rows[place + 1 :], bears_out):
        return place
    # A person who works for the State must not take the header's place.
    full = (n for n in range(place) if len(rows[n]) == len(rows[place]) and all(map(str.strip, rows[n])))
    return next((n for n in full if not rows[n][0].rstrip().endswith(":")), place)


def person_above(records: Sequence[Record], place: int, bears_out: BearsOut) -> int | None:
    """The line of a row above the header whose keys fit, as when a file was sorted with its header."""
    header = records[place][0]
    keys = _keys_in(header, [row for row, _, _ in records[place + 1 :]], bears_out)
    for row, start, _ in records[:place]:
        if len(row) == len(header) > 1 and not row[0].rstrip().endswith(":"):
            fitting = [
                row[key].strip() for key in keys if row[key].strip() and bears_out(header[key], [row[key]])
            ]
            # A title's year or page number may stand over ZIP codes or ages.
            if len(fitting) > 1 or any(
                len(text) > 4 or not text.isdigit() or len(keys) == 1 for text in fitting
            ):
                return start + 1
    return None


def _keys_in(header: Sequence[str], below: Sequence[Sequence[str]], bears_out: BearsOut) -> list[int]:
    return [
        place for place, name in enumerate(header[:500]) if bears_out(name.strip(), _column(below, place))
    ]


def _column(rows: Sequence[Sequence[str]], place: int) -> list[str]:
    return [row[place].strip() for row in rows[:50] if place < len(row) and row[place].strip()]


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    fields = Counter(map(len, rows))
    return max(fields, key=lambda width: fields[width] * min(width, 3), default=1)


def count_of(test: Expected, row: Sequence[str]) -> int:
    return sum(len(field) < 100 and test(field) for field in row[:500])


def header_place(
    records: Sequence[Record], expected: Expected, could_be: Callable[[list[str]], bool] = bool
) -> int | None:
    """The first row that looks like a header, unless titles and notes look less like one than a later row."""
    width = usual_width([row for row, _, _ in records])
    best, best_merit = None, (False, -1, False)
    for place, (row, _, end) in enumerate(islice(records, 100)):
        if not could_be(row):
            continue
        filled = [field.strip() for field in row if field.strip()]
        names = count_of(expected, row)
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
