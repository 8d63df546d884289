"""Ages from dates and years of birth."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from probjoin_cli.matching.kinds.label import tidy

_MONTHS = "january february march april may june july august september october november december"
_TIME = re.compile(r"([ t]|(?<=\d{4}):)\d{1,2}:\d\d.*")
# A spreadsheet that has lost a date's format shows its count of days. Smaller numbers are years.
_SERIALS, _SERIAL_ZERO = range(2200, 60_000), date(1899, 12, 30)
_PLAIN = re.compile("([0-9]{1,4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,4})")
_WORDS = re.compile(r"(?<=\d)(st|nd|rd|th)\b|\bof\b|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_PARTS = re.compile(r"\d+|[a-z]+")
# What systems store when the date is not known.
_PLACEHOLDERS = (date(1900, 1, 1), date(1901, 1, 1))

YEAR_FIRST, YEAR_LAST, MONTHS, DAYS = "yymmdd", "mmddyy or ddmmyy", "yyyymm", "days since 1899"
Packing = str | None


class Birth(NamedTuple):
    """A date as read month first and day first. They are the same where the spelling leaves no doubt."""

    mdy: date | None
    dmy: date | None

    @property
    def only_order(self) -> str | None:
        """The order that this date proves, as 25/03/1990 does."""
        if bool(self.mdy) == bool(self.dmy):
            return None
        return "mdy" if self.mdy else "dmy"


@lru_cache(maxsize=1 << 16)
def read_birth(text: str, as_of: date, packing: Packing = None) -> Birth:
    """A year alone counts as its first day, and a year of two digits lies in the century up to `as_of`."""
    birth = _read_date(text, as_of, packing)
    return Birth(None, None) if birth.mdy in _PLACEHOLDERS else birth


def packing_of(texts: Sequence[str], as_of: date, has_order: bool) -> Packing:
    """How a column holds dates that are bare numbers of four to six digits, which one alone would not show."""
    labels = set(map(tidy, texts))
    five, six = ({label for label in labels if len(label) == n and label.isdigit()} for n in (5, 6))

    def readable(numbers: set[str], packing: Packing) -> int:
        births = [read_birth(label, as_of, packing) for label in numbers]
        return max(
            sum(birth.mdy is not None for birth in births), sum(birth.dmy is not None for birth in births)
        )

    if six:
        year_last = readable(six, YEAR_LAST)
        if readable(six, MONTHS) == len(six) and (year_last < len(six) or len(six) > 3):
            return MONTHS
        return YEAR_FIRST if readable(six, YEAR_FIRST) > year_last else YEAR_LAST
    # A third of all day counts could be read as a date that has lost its zero.
    is_telling = len(five) > 8 or (has_order and five == labels - {""})
    if five and is_telling and readable(five, YEAR_LAST) == len(five):
        return YEAR_LAST
    return DAYS if five else None


def _unpacked(digits: str, packing: Packing) -> list[str]:
    """A number that has been stored as one has lost its leading zero."""
    if len(digits) in (7, 8):
        digits = digits.zfill(8)
        year_first = digits[:2] in ("19", "20") and digits[4:6] <= "12"
        return [digits[:4], digits[4:6], digits[6:]] if year_first else [digits[:2], digits[2:4], digits[4:]]
    if len(digits) == 6 and packing == MONTHS:
        return [digits[:4], digits[4:], "1"] if digits[:2] in ("19", "20") else []
    if len(digits) == 6 or (packing in (YEAR_FIRST, YEAR_LAST) and len(digits) == 5):
        digits = digits.zfill(6)
        return [digits[:2], digits[2:4], digits[4:]]
    return [digits]


def _read_date(text: str, as_of: date, packing: Packing) -> Birth:
    if plain := _PLAIN.fullmatch(text):
        parts = list(plain.groups())
    else:
        label = _TIME.sub("", _WORDS.sub("", tidy(text)))
        parts = _PARTS.findall(label) if len(label) < 50 and label.isascii() else []
    if len(parts) == 1 and parts[0].isdigit():
        parts = _unpacked(parts[0], packing)
        if packing == YEAR_FIRST and list(map(len, parts)) == [2, 2, 2]:
            return Birth(*[_date(parts[0], parts[1], parts[2], as_of)] * 2)
    # Among years, 9999 is no count of days.
    if (
        len(parts) == 1
        and parts[0].isdigit()
        and int(parts[0]) in _SERIALS
        and (len(parts[0]) > 4 or packing == DAYS)
    ):
        return Birth(*[_SERIAL_ZERO + timedelta(int(parts[0]))] * 2)
    named = [place for place, part in enumerate(parts) if part.isalpha()]
    if named:
        month = _month_number(parts.pop(named[0]))
        if len(named) > 1 or not parts or not month:
            return Birth(None, None)
        parts = sorted(parts, key=lambda part: len(part) != 4) if len(parts[0]) == 4 else parts[::-1]
        parts.insert(1, month)
    elif len(parts) == 2 and len(parts[1]) == 4:
        parts.reverse()
    elif len(parts) == 3 and len(parts[0]) <= 2:
        first, second, year = parts
        return Birth(_date(year, first, second, as_of), _date(year, second, first, as_of))
    if not 1 <= len(parts) <= 3 or (len(parts[0]) != 4 and len(parts) < 3):
        return Birth(None, None)
    year, month, day = [*parts, "1", "1"][:3]
    return Birth(*[_date(year, month, day, as_of)] * 2)


def age_on(born: date, day: date) -> int:
    return day.year - born.year - ((day.month, day.day) < (born.month, born.day))


def _month_number(name: str) -> str:
    months = enumerate(_MONTHS.split(), 1)
    return next((str(number) for number, month in months if len(name) >= 3 and month.startswith(name)), "")


def _date(year: str, month: str, day: str, as_of: date) -> date | None:
    try:
        if len(year) != 2:
            return date(int(year), int(month), int(day)) if len(year) == 4 else None
        born = date(as_of.year // 100 * 100 + int(year), int(month), int(day))
        return born if born <= as_of else born.replace(year=born.year - 100)
    except (ValueError, OverflowError):
        return None
