"""What a cell's number format says about its value."""

import re

# A cell that holds 0.4 shows 40%, 0.4% or 0.4.
HUNDREDTHS, PLAIN_SIGN, NO_SIGN = "hundredths", "plain sign", "no sign"

_LITERAL = re.compile(r'"[^"]*"|\\.|_.')
# Such as 00000, 00000-0000, or [<=99999]00000;00000-0000 for either.
_ZEROS = re.compile(r"(?:\[<=(\d+)\](0+);)?(0[0#]+)(?:;.*)?")


def percent_sign(number_format: str) -> str:
    if "%" in _LITERAL.sub("", number_format):
        return HUNDREDTHS
    return PLAIN_SIGN if "%" in number_format else NO_SIGN


def shows_a_date(number_format: str) -> bool:
    return "y" in re.sub(r"\[[^]]*\]", "", _LITERAL.sub("", number_format)).lower()


def fewest_digits(number_format: str, number: float) -> int:
    """How many a code is filled up to with leading zeros, or 0."""
    without_literals = _LITERAL.sub("", re.sub(r'^("0"|\\0)', "0", number_format))
    found = _ZEROS.fullmatch(re.sub(r"[-() ]|\[\$[^]]*\]", "", without_literals))
    if not found:
        return 0
    return len(found[2] if found[1] and number <= int(found[1]) else found[3])
