"""What every kind of key can do, and the kind that serves any other label."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress, count, pairwise
from operator import not_
from typing import ClassVar

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats, Ints
from probjoin_cli.core.numerals import read_number
from probjoin_cli.errors import Option
from probjoin_cli.io.people import Shorten
from probjoin_cli.matching.kinds.bands import read_band

Cause = tuple[str | Option, ...]

TRUTH = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}
_TOTAL = re.compile(
    r"(grand |sub-?)?totals?|all|overall|sum|everyone|all (persons|people|adults|groups|races)"
    r"|total,? (all )?(population|persons|adults)|summe|insgesamt|gesamt|ensemble|total ?[-:] .+"
)
_WHOLE = re.compile(r"(-?\d+)\.0*")
_BETWEEN_WORDS = re.compile(r"(?<=[a-z])[-'.,_ ]+(?=[a-z])")
_INVISIBLE = (
    dict.fromkeys(map(ord, "\0\u200b\ufeff")) | dict.fromkeys(map(ord, "‐‑‒–—−"), "-") | {0x2019: "'"}
)


def tidy(text: str) -> str:
    """Without the differences that nobody means: case, spacing, kinds of dash, and the .0 of a float."""
    if text.isascii() and text.isalnum():
        return text.lower()
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_INVISIBLE).casefold().split())
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


@dataclass(frozen=True)
class Index:
    """How people's texts reach a key's labels. A text has one slot, and a label covers one slot or several."""

    slots: int
    find: Callable[[str], int]
    """A standard label's slot, or -1."""
    covered: Sequence[Sequence[int]] | None = None
    """For each label, its slots. None if label i covers just slot i."""
    exact: Mapping[str, int] = field(default_factory=dict)
    """What `find` gives for the commonest labels, to be looked up in bulk."""


class Kind:
    name: ClassVar[str] = ""
    synonyms = ""
    """Other names of its column, without case, spacing or punctuation, and separated by spaces."""
    short_names = ""
    """Names that its column has only if the values bear that out."""
    found_from: ClassVar[Mapping[str, str]] = {}
    """Other kinds of column from which a person's label can be worked out, each with its synonyms."""
    within: str | None = None
    """The key that contains it. A table by that key is only a fallback for one by this."""
    is_place = False
    plain = re.compile("(?!)")
    """Texts that are already standard labels, and no totals. Long tables are mostly made of them."""
    shorten: Shorten | None = None
    long_tailed = False
    """Whether most labels are so rare that any list leaves them out."""
    unevenness = 1.0
    """How far real sizes stray from `usual_sizes`, as a share of the variance for labels that say nothing."""

    def standardise(self, text: str) -> str:
        """One spelling for all the ways to write a label. A blank is the empty text."""
        return tidy(text)

    def is_possible(self, label: str) -> bool:
        """False for a ZIP code of six digits or an age of 263."""
        return True

    def is_blank(self, label: str) -> bool:
        return not label

    def fits(self, text: str) -> bool:
        """Whether a text bears out that its column holds this key."""
        return self.recognises(self.standardise(text))

    def meanings(self, texts: Sequence[str]) -> Mapping[str, str]:
        """What some tidy texts stand for in a column that holds these, where the others change their sense."""
        return {}

    def is_american(self, labels: Sequence[str]) -> bool:
        """Whether these are US places."""
        return False

    def wider(self, labels: Sequence[str]) -> Bools:
        """Which labels are of a wider place than the key's own."""
        return np.zeros(len(labels), bool)

    def holds_another(self, labels: Sequence[str]) -> Bools:
        """Which labels have another inside them, as 60+ has 60-69."""
        return np.zeros(len(labels), bool)

    def rest(self, labels: Sequence[str]) -> str | None:
        """The label, if one says so, that serves everyone who is not listed."""
        return None

    def cause_of_misses(self, theirs: Sequence[str], ours: Sequence[str]) -> Cause:
        """Why these labels of people are not among those of a table, if there is a known reason."""
        return ()

    def recognises(self, label: str) -> bool:
        """Whether a label is plainly of this kind, which matters where one column mixes several."""
        return False

    def is_total(self, text: str) -> bool:
        return bool(_TOTAL.fullmatch(tidy(text).strip(".:*")))

    def left_out(self, labels: Sequence[str]) -> float:
        """How far these labels fall short of the whole population: 0 for everyone, 1 for a small part."""
        return float(len(labels) < 2)

    def usual_sizes(self, labels: Sequence[str]) -> Floats:
        """A guess at how many people have each label, on any scale, for a table without counts."""
        return np.ones(len(labels))

    def holder(self, label: str, coarser: str) -> str | None:
        """The label's container of that key, if the label alone tells it."""
        return None

    def holders(self, labels: Sequence[str], coarser: str) -> list[str | None]:
        return [self.holder(label, coarser) for label in labels]

    def spellings(self, label: str) -> Iterator[str]:
        """Other labels to try, in order, for a person whose own is not in the table."""
        yield from ()

    def names_of(self, label: str) -> Sequence[str]:
        """The others that a table's label stands for."""
        return label.split("|") if "|" in label else ()

    def table_label(self, text: str) -> str:
        """A table's label, which may list several: `m|d|o`."""
        if "|" not in text:
            return self.standardise(text)
        return "|".join(sorted({self.standardise(part) for part in text.split("|")} - {""}))

    def unusual(self, texts: Sequence[str]) -> list[int]:
        """The places of the texts that are not plain."""
        return list(compress(range(len(texts)), map(not_, map(self.plain.fullmatch, texts))))

    def index(self, labels: Sequence[str]) -> Index:
        slots = dict(zip(labels, range(len(labels)), strict=True))
        covered, further = None, count(len(labels))
        letters = "".join(labels)
        if not (letters.isalnum() and letters.isascii()) and any(map(self.names_of, labels)):
            names = [(label, *self.names_of(label)) for label in labels]
            slots |= {name: next(further) for name in dict.fromkeys(chain(*names)) if name not in slots}
            covered = [[slots[name] for name in each] for each in names]

        def find(sought: str) -> int:
            if (slot := slots.get(sought)) is None:
                return next((slots[other] for other in self.spellings(sought) if other in slots), -1)
            return slot

        return Index(next(further), find, covered, slots)

    def finder(self, labels: Sequence[str]) -> Callable[[str], int]:
        """From a standard label to the place of the narrowest of these that holds it, or -1."""
        index = self.index(labels)
        if index.covered is None:
            return index.find
        widest_first = sorted(enumerate(index.covered), key=lambda each: -len(each[1]))
        owners = {slot: place for place, slots in widest_first for slot in slots}
        return lambda sought: owners.get(index.find(sought), -1)

    def holding(self, labels: Sequence[str], others: Sequence[str]) -> Ints:
        """For each of `labels`, the place in `others` of the label that holds it, or -1."""
        places = {name: place for place, other in enumerate(others) for name in self.names_of(other)}
        places |= {other: place for place, other in enumerate(others)}
        return np.array([places.get(label, -1) for label in labels], np.intp)


class Label(Kind):
    """Any other key. Failing the same text, 7 finds 007, yes finds true, and a number finds its band."""

    def fits(self, text: str) -> bool:
        return True

    def index(self, labels: Sequence[str]) -> Index:
        exact = super().index(labels)
        meanings = [_meaning(label) for label in labels]
        if all(label in TRUTH for label in labels):
            meanings = [TRUTH[label] for label in labels]
        uses = Counter(meanings)
        by_meaning = {meaning: slot for slot, meaning in enumerate(meanings) if uses[meaning] == 1}
        is_yes_no = isinstance(meanings[0], bool) if labels else False
        starts, bands = _disjoint_bands(labels)

        def find(sought: str) -> int:
            if (slot := exact.find(sought)) >= 0:
                return slot
            # True equals 1, so 001 finds it too.
            meaning = TRUTH[sought] if is_yes_no and sought in TRUTH else _meaning(sought)
            if meaning in by_meaning or not bands:
                return by_meaning.get(meaning, -1)
            number = meaning if isinstance(meaning, float) else read_number(sought)
            low, high, slot = bands[bisect_right(starts, number) - 1]
            return slot if low <= number < high else -1

        return replace(exact, find=find)


def _meaning(label: str) -> float | str:
    """A number's value, or a text without its accents and what stands between its words."""
    # Past 15 digits, different identifiers would be the same float.
    if re.fullmatch(r"[-+]?(\d{1,15}|\d*\.\d+(e[-+]?\d+)?)", label):
        return float(label)
    plain = label if label.isascii() else without_accents(label)
    plain = _BETWEEN_WORDS.sub("", plain.replace(" & ", " and ")).removesuffix(".")
    return "usa" if plain in ("us", "unitedstates", "unitedstatesofamerica") else plain


def without_accents(text: str) -> str:
    return "".join(
        letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter)
    )


def _disjoint_bands(labels: Sequence[str]) -> tuple[list[float], list[tuple[float, float, int]]]:
    """The labels as sorted ranges, if that is what they are. Codes such as 1-2, 1-3 and 2-1 are not."""
    bands = []
    for slot, label in enumerate(labels):
        if any(map(str.isdigit, label)) and not label.isdigit():
            if (band := read_band(label)) is None or not band.is_range:
                return [], []
            bands.append((band, slot))
    bands.sort()
    if any(second.low < first.last for (first, _), (second, _) in pairwise(bands)):
        return [], []
    return [band.low for band, _ in bands], [(band.low, band.high, slot) for band, slot in bands]
