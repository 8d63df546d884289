"""ZIP codes, their three-digit prefixes, and other countries' postcodes."""

import re
from collections.abc import Iterator, Sequence
from string import ascii_uppercase

import numpy as np

from probjoin_cli.core.arrays import Bytes, Ints
from probjoin_cli.io.spans import has_shape
from probjoin_cli.matching.kinds.label import tidy
from probjoin_cli.matching.kinds.places import Place
from probjoin_cli.matching.us.states import BY_ZIP_PREFIX

_DECORATION = re.compile(r"^(\d{3}[0-9a-z]{2,4}us|(zcta5?|zip( code)?) ?|'|=\")|\"$")
_ZIP = re.compile(r"(\d{3,5})(?: ?[- ] ?(?:\d{4})?)?|(\d{3,5})\d{4}")
_MASKED = re.compile(r"(\d{3})[x*#]{2}")
_UK_SECTOR = re.compile(r"[a-z]{1,2}\d[a-z\d]? \d")
_UK = re.compile(r"(([A-Z]{1,2})\d[A-Z\d]?)(\d)[A-Z]{2}")
_CANADIAN = re.compile(r"([A-Z]\d[A-Z])\d[A-Z]\d")
_DUTCH = re.compile(r"(\d{4})[A-Z]{2}")
# Codes that begin with 00 are those of Puerto Rico, the Virgin Islands and two offices in New York.
_AFTER_TWO_ZEROS = re.compile(r"501|544|[6-9]\d\d")


def undecorated(text: str) -> str:
    return _DECORATION.sub("", tidy(text))


def is_short(text: str) -> bool:
    """Whether a text has three digits at most, as a prefix has."""
    label = undecorated(text)
    return bool(_MASKED.fullmatch(label)) or (len(label) <= 3 and label.isdigit())


def can_only_be_a_prefix(text: str) -> bool:
    label = undecorated(text)
    is_known = label[:3].zfill(3) in BY_ZIP_PREFIX
    return is_short(text) and is_known and not _AFTER_TWO_ZEROS.fullmatch(label)


def _without_plus_four(starts: Bytes, lengths: Ints) -> Ints:
    """ZIP+4 codes are nearly all distinct, and only their first five digits matter."""
    nine_digits = has_shape(starts, lengths, "000000000")
    return np.where(nine_digits | has_shape(starts, lengths, "00000-0000"), 5, lengths)


class Zip(Place):
    name, within = "zip", "county"
    synonyms = "zipcode zipcodes zip5 zipcode5 zip9 zcta zcta5 zctacode zipcodetabulationarea postalcode postcode plz"
    short_names = "postal zcta5ce"
    plain = re.compile("[0-9]{5}")
    shorten = staticmethod(_without_plus_four)

    def standardise(self, text: str) -> str:
        label = undecorated(text)
        if match := _ZIP.fullmatch(label):
            return (match[1] or match[2]).zfill(5)
        # Without its space, the sector E1 1 would be the district E11.
        return (label if _UK_SECTOR.fullmatch(label) else label.replace(" ", "")).upper()

    def is_possible(self, label: str) -> bool:
        return (len(label) == 5 and label.isdigit()) or any(self.spellings(label))

    def fits(self, text: str) -> bool:
        return self.is_possible(self.standardise(text)) or is_short(text)

    def is_american(self, labels: Sequence[str]) -> bool:
        """A published table may have a row such as 99999 for unknown codes."""
        some = labels[:: len(labels) // 2000 + 1]
        strays = sum(self.state_of(label) is None for label in some)
        return strays < len(some) and strays <= max(1, len(some) // 50)

    def state_of(self, label: str) -> str | None:
        return BY_ZIP_PREFIX.get(label[:3]) if len(label) == 5 else None

    def holder(self, label: str, coarser: str) -> str | None:
        return label[:3] if coarser == "zip3" else super().holder(label, coarser)

    def spellings(self, label: str) -> Iterator[str]:
        """The wider areas that a full postcode names."""
        if match := _CANADIAN.fullmatch(label):
            yield match[1]
        elif match := _UK.fullmatch(label):
            yield from (f"{match[1]} {match[3]}", match[1], match[1].rstrip(ascii_uppercase), match[2])
        elif match := _DUTCH.fullmatch(label):
            yield self.standardise(match[1])


class ZipPrefix(Place):
    name, within = "zip3", "state"
    synonyms = "zipprefix zipcodeprefix zcta3 3digitzip threedigitzip zip3digit zipcode3"
    shorten = staticmethod(_without_plus_four)
    enough_for_a_state = 3

    def standardise(self, text: str) -> str:
        """Of a whole ZIP code, its prefix."""
        label = undecorated(text)
        if is_short(text):
            return label[:3].zfill(3)
        whole = Zip().standardise(text)
        return whole[:3] if len(whole) == 5 and whole.isdigit() else whole

    def is_possible(self, label: str) -> bool:
        return len(label) == 3 and label.isdigit()

    def is_american(self, labels: Sequence[str]) -> bool:
        return 2 * sum(label in BY_ZIP_PREFIX for label in labels) > len(labels)

    def state_of(self, label: str) -> str | None:
        return BY_ZIP_PREFIX.get(label)
