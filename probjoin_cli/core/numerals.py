"""Numbers as publishers print them: 1,234.5 or 1.234,5, 40%, and the marks that stand for no number."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import timedelta

import numpy as np

from probjoin_cli.core.arrays import Floats

NOT_A_NUMBER = np.inf
"""What `read_numbers` gives for a text that is neither a number nor a mark for a missing one."""

_MISSING = re.compile(
    r"""[-–—.…*†‡§¶^~:/?_+ ]*
    | [(\[]?(?:[bcdnsuxz]|n\.?/?[adr]\.?|nan|null|none|<na>|\\n|missing|unknown|ds|lne|dne)[)\]]?\**
    | (?:data\ )?(?:suppressed|withheld|censored|not\ (?:applicable|available|reported|shown|stated))
    | no\ data | (?:[\d.,]+\ )?\(?unreliable\)? | :\ ?[a-z]{1,3}
    | \#(?:n/a|div/0!|value!|ref!|num!|name\?|null!)
    | [<>≤≥]=?\ ?[\d.,]+\ ?%? | [\d.,]+[-+]""",
    re.VERBOSE,
)
_CENSUS_SENTINELS = [-111_111_111.0 * digit for digit in range(2, 10)]
# A currency sign or ± may lead; a percent sign, a footnote's symbol or Eurostat's flags may follow.
_NUMBER = re.compile(
    r"(?:±|\+/-)? ?([-+]?)[$€£]? ?([\d.,' ]*\d[.,]?(?:e[-+]?\d+)?) ?[%$€£]?(?:[*†‡]*| [bdep]{1,3})"
)
_GROUPED = {
    ".": re.compile(r"[1-9]\d{0,2}(?:[,' ]\d\d)*(?:[,' ]\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[1-9]\d{0,2}(?:[.' ]\d{3})+(?:,\d*)?"),
}
_SHOWS = {
    ".": re.compile(r"\d?\.(?:\d{1,2}|\d{4,})(?![\d.,])|(?<![\d.,])0?\.\d|,\d{3}[.,]\d|\d{4}\.\d"),
    ",": re.compile(r"\d,(?:\d{1,2}|\d{4,})(?![\d.,])|(?<![\d.,])0,\d|\.\d{3}[.,]\d|\d{4},\d"),
}


def read_number(text: str, decimal: str = ".") -> float:
    """NaN for a blank or a mark such as (X), and NOT_A_NUMBER for any other text. 40% is 40."""
    text = unicodedata.normalize("NFKC", text).strip().lower().replace("−", "-").replace("’", "'")
    if not (match := _NUMBER.fullmatch(text)):
        return np.nan if _MISSING.fullmatch(text) else NOT_A_NUMBER
    sign, digits = match.groups()
    if _GROUPED[decimal].fullmatch(digits):
        digits = re.sub(f"[^\\d{decimal}]", "", digits)
    elif decimal == "," and "." in digits:
        return NOT_A_NUMBER
    try:
        number = float(sign + digits.replace(decimal, "."))
    except ValueError:
        return NOT_A_NUMBER
    if number in _CENSUS_SENTINELS:
        return np.nan
    return number if math.isfinite(number) else NOT_A_NUMBER


def read_numbers(texts: Sequence[str], decimal: str = ".") -> Floats:
    """`read_number` of each text."""

    numbers = np.full(len(texts), NOT_A_NUMBER)
    for start in range(0, len(texts), 64):
        # Most texts are plain, and `float` takes them far faster.
        with suppress(ValueError):
            if "_" not in "".join(some := texts[start : start + 64]):
                numbers[start : start + 64] = list(map(float, some))
    doubtful = ~np.isfinite(numbers) | (numbers < -1e8) | (decimal != ".")
    for place in np.flatnonzero(doubtful).tolist():
        numbers[place] = read_number(texts[place], decimal)
    return numbers


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark that most of these numbers show. 1,234 shows none: it may be a thousand or one."""
    numbers = "\n".join(text for text in texts if _NUMBER.fullmatch(text.strip()))
    points, commas = (len(_SHOWS[mark].findall(numbers)) for mark in ".,")
    if commas > points:
        return ","
    return "." if points else None


def is_number(text: str) -> bool:
    return bool(math.isfinite(read_number(text)) or math.isfinite(read_number(text, ",")))


def duration_text(duration: timedelta) -> str:
    """As a spreadsheet shows it: 30:00:00."""
    hours, rest = divmod(abs(duration), timedelta(hours=1))
    return f"{'-' if duration < timedelta() else ''}{hours}{str(rest).removeprefix('0')}"
