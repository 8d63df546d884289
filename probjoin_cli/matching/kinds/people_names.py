"""People's names, spelled as the Census Bureau lists them: capitals, with no accents, spaces or punctuation."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from anyascii import anyascii

from probjoin_cli.matching.kinds.label import TRUTH, Kind, tidy

_NO_NAME = re.compile(
    r"#?n[/.] ?a\.?|<na>|\\n|no (first |last |sur)?name|not (available|applicable|given|known|provided)"
)
_TITLES = re.compile(r"^(?:(?:MR|MRS|MS|MISS|DR|REV|PROF|HON) )+")
_SUFFIXES = re.compile(
    r"(?: (?:JR|SR|JUNIOR|SENIOR|II|III|IV|V|ND|RD|TH|MD|PHD|ESQ|DDS|DMD|DVM|CPA|RN|JD|MBA|ET AL|ET UX))+$"
)
# Each is also somebody's whole name, which must not stand for De La Cruz or Van Dyke.
_PARTICLE = re.compile(
    r"D[AEIOU]|DEL|DELLA|DE[NR]|D[AO]S|L[AE]|L[AO]S|V[AO]N|ST|SAN|MC|MAC|AL|EL|BIN|IBN|TER"
)
_REST = re.compile(r"ALLOTHER(FIRST|GIVEN|LAST|SUR)?NAMES")
_MANY_NAMES = 1500


class _Name(Kind):
    plain = re.compile("(?!TOTAL$)[A-Z]+")
    long_tailed = True

    def standardise(self, text: str) -> str:
        """Spaces and hyphens are kept here, because they show where a suffix or a second name starts."""
        if text.isascii() and text.isalpha():
            return text.upper()
        label = tidy(text)
        if _NO_NAME.fullmatch(label):
            return ""
        name = label.partition(",")[0] or label
        letters = (name if name.isascii() else "".join(map(_plain_letter, name))).upper()
        return " ".join(re.sub(r"[^\w-]|[\d_]", " ", re.sub("['.`]", "", letters)).split()).strip("- ")

    def table_label(self, text: str) -> str:
        return _joined(self.standardise(text))

    def fits(self, text: str) -> bool:
        is_word = not any(map(str.isdigit, text)) and len(self.standardise(text)) > 1
        return is_word and len(text) < 60 and tidy(text) not in TRUTH

    def is_total(self, text: str) -> bool:
        """ALL, OVERALL and US are surnames."""
        return text.strip().lower() in ("total", "grand total", "all names", "all surnames")

    def rest(self, labels: Sequence[str]) -> str | None:
        return next(filter(_REST.fullmatch, labels), None)

    def left_out(self, labels: Sequence[str]) -> float:
        return 0.0 if self.rest(labels) else max(1 - len(labels) / _MANY_NAMES, 0.0)

    def names_of(self, label: str) -> Sequence[str]:
        return () if label.isascii() else [_joined(_romanised(label))]

    def spellings(self, label: str) -> Iterator[str]:
        """The whole name, then without titles and suffixes, then each of two names. Each is then romanised."""
        bare = _TITLES.sub("", _SUFFIXES.sub("", label))
        for spelling in (label, bare, *_single_names(bare)):
            yield _joined(spelling)
        if not label.isascii() and (romanised := _romanised(label)):
            yield from self.spellings(romanised)


class Surname(_Name):
    name, synonyms = "surname", "lastname familyname lname namelast nachname apellido"
    short_names = "last"


class FirstName(_Name):
    name, synonyms = "firstname", "givenname forename fname namefirst vorname"
    short_names = "first given"


def _single_names(name: str) -> Iterator[str]:
    """Without initials. More than two words that no hyphen joins are seldom a person's surname."""
    names: list[list[str]] = [[]]
    for word in name.replace("-", " ").split():
        if len(word) > 1:
            names[-1].append(word)
            names += [] if _PARTICLE.fullmatch(word) else [[]]
    names = [words for words in names if words]
    if len(names) <= 2 + name.count("-"):
        yield "".join(word for words in names for word in words)
        for words in names:
            yield from ("".join(words), words[-1])


def _plain_letter(letter: str) -> str:
    """Other scripts are kept, because several of their names may have one romanisation."""
    return anyascii(letter) if unicodedata.name(letter, "").startswith(("LATIN", "COMB", "MODIF")) else letter


def _romanised(name: str) -> str:
    return re.sub("[^A-Z -]", "", anyascii(name).upper())


def _joined(name: str) -> str:
    return name.replace(" ", "").replace("-", "")
