"""Ranges as publishers label them: 18 to 24, 65+, under 5 years, $10,000 to $14,999, [0.5, 1)."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

_N = r"(\d{1,15}(?:\.\d{1,17})?(?:e[-+]?\d{1,2})?)"
_UNITS = re.compile(
    r"\b(?:aged?|ages|years?|yrs?|y(?! más)|yo|old|of age|jahren?|ans|años)\b\.?|(?<=\d)(?:years?|yrs?|y)\b|[$€£%]"
)
_INTERVAL = re.compile(rf"([\[(]) ?(-?(?:{_N[1:-1]}|inf)) ?, ?(\+?-?(?:{_N[1:-1]}|inf)) ?([\])])")
_SINGLE = re.compile(_N)
_CLOSED = re.compile(rf"(?:from |between |von |de )?{_N} ?(?:-+|to|through|thru|and|bis|à|a|_|\.\.) ?{_N}")
_UP_TO = re.compile(rf"{_N} ?(?:to under|to less than|to <|- ?<|bis unter) ?{_N}")
_FROM = re.compile(
    rf"(?:>=|≥|_?ge|at least|ab|from) ?{_N}"
    rf"|{_N} ?(?:\+|plus|(?:and|or|&|und|oder|et|ou|y) (?:over|older|above|more|up|higher|älter|mehr|plus|más))"
)
_ABOVE = re.compile(rf"(?:>|_?gt|over|above|older than|more than|über|plus de|más de) ?{_N}")
_BELOW = re.compile(
    rf"(?:<|_?lt|under|below|younger than|less than|unter|moins de|menores de|menos de) ?{_N}"
)
_THROUGH = re.compile(rf"(?:<=|≤|_?le|up to|bis) ?{_N}|{_N} ?(?:and|or|&) (?:under|younger|below|less|fewer)")


class Band(NamedTuple):
    """From `low` up to, but without, `high`. 18-24 reaches to just under 25, and its `last` is 24."""

    low: float
    high: float
    last: float
    is_range: bool = True


@lru_cache(maxsize=4096)
def read_band(label: str) -> Band | None:
    """`label` is in lower case, with plain dashes."""
    band = _read_interval(label) or _read_words(label)
    return band if band and band.low < band.high else None


def _read_interval(label: str) -> Band | None:
    if not (match := _INTERVAL.fullmatch(label.replace("+-", ""))):
        return None
    low, high = float(match[2]), float(match[3])
    opened, closed = (math.nextafter(end, math.inf) for end in (low, high))
    return Band(opened if match[1] == "(" else low, closed if match[4] == "]" else high, high)


def _read_words(label: str) -> Band | None:
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", re.sub(r"^y(?=[_\d])", "", label))
    text = " ".join(_UNITS.sub(" ", re.sub(r"(?<=\d)k\b", "000", text)).split()).strip(".:")
    if match := _SINGLE.fullmatch(text):
        return Band(float(text), _after(text), float(text), is_range=False)
    if match := _CLOSED.fullmatch(text):
        return Band(float(match[1]), _after(match[2]), float(match[2]))
    if match := _UP_TO.fullmatch(text):
        return Band(float(match[1]), float(match[2]), float(match[2]))
    if match := _FROM.fullmatch(text):
        return Band(float(match[1] or match[2]), math.inf, math.inf)
    if match := _ABOVE.fullmatch(text):
        return Band(_after(match[1]), math.inf, math.inf)
    if match := _BELOW.fullmatch(text):
        return Band(-math.inf, float(match[1]), float(match[1]))
    if match := _THROUGH.fullmatch(text):
        return Band(-math.inf, _after(match[1] or match[2]), float(match[1] or match[2]))
    return None


def _after(number: str) -> float:
    """The next number that could be written with as many decimals: 25 after 24, and 2.5 after 2.4."""
    decimals = 0 if "e" in number else len(number.partition(".")[2].rstrip("0"))
    return round(float(number) + 10.0**-decimals, decimals)
