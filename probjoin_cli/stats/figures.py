"""A published table's numbers, which may carry flags, footnote marks and their own limits."""

import math
import re
from collections.abc import Sequence

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.numerals import NOT_A_NUMBER, read_number, read_numbers
from probjoin_cli.stats.footnotes import SUPERSCRIPTS, without_marks

_N = r"[-−]?[\d.,]*\d ?%?"
_INTERVAL = rf"[(\[]? ?({_N}) ?(?:[-–—;]|, |,|to|bis|à) ?({_N}) ?[)\]]?"
_LIMITS = re.compile(rf"(?:{_N} ?(?=[(\[]))?{_INTERVAL}")
_WITH_LIMITS = re.compile(rf"({_N}) ?(?=[(\[]){_INTERVAL}|({_N}) ?\(?(?:±|\+/-) ?{_N}\)?")
# A letter that scales a number, as in 12k or 3 m, is no flag.
_FLAGGED = re.compile(rf"({_N})(?: ?(?i:[a-fprsu])| [bcdefnprsuz]{{1,3}}| ?\([A-Za-z]{{1,3}}\))")
_FLAG_ALONE = re.compile(
    r"[A-Z]{1,3}|[a-z]|\[[a-z ]{1,12}\]|\([a-z]{1,3}\)|-9{2,}(\.0+)?|[Nn]o (cases|estimate)"
)


def read_figure(text: str, decimal: str = ".") -> float:
    """As `read_number`. A flag beside a number is dropped, and one in its place says that it is missing."""
    text = text.strip()
    plain = text if text.isascii() else SUPERSCRIPTS.sub("", text)
    if _FLAG_ALONE.fullmatch(plain):
        return np.nan
    if (number := read_number(plain, decimal)) != NOT_A_NUMBER or len(plain) > 60:
        return number
    plain = without_marks(plain)
    found = _WITH_LIMITS.fullmatch(plain) or _FLAGGED.fullmatch(plain)
    return read_number(next(filter(None, found.groups())) if found else plain, decimal)


def read_figures(texts: Sequence[str], decimal: str = ".") -> Floats:
    numbers = read_numbers(texts, decimal)
    doubtful = (numbers == NOT_A_NUMBER) | (numbers <= -99)
    if not "".join(texts).isascii():
        doubtful |= [not text.isascii() for text in texts]
    for place in np.flatnonzero(doubtful).tolist():
        numbers[place] = read_figure(texts[place], decimal)
    return numbers


def read_limits(text: str, decimal: str = ".") -> tuple[float, float]:
    """Of `( 8.2, 9.9)`, `8.2 to 9.9` or `9.0 [8.2-9.9]`. NaN for any other text."""
    if (
        len(text) < 60
        and read_number(text, decimal) == NOT_A_NUMBER
        and (found := _LIMITS.fullmatch(text.strip()))
    ):
        low, high = (read_number(each, decimal) for each in found.groups())
        if math.isfinite(low) and math.isfinite(high):
            return low, high
    return np.nan, np.nan


def is_figure(text: str) -> bool:
    """Whether it is plainly a number. 1A and 2016m may be labels."""
    if text.isalnum() and not text.isdigit():
        return math.isfinite(read_number(text))
    return any(math.isfinite(read_figure(text, mark)) for mark in ".,")


def is_word(text: str) -> bool:
    """Whether it is neither a number nor a mark for a missing one."""
    return all(read_figure(text, mark) == NOT_A_NUMBER for mark in ".,") and not _LIMITS.fullmatch(
        text.strip()
    )
