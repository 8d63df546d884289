"""Surnames, spelled as the Census Bureau lists them: capitals, with no accents, spaces or punctuation."""

import re
from collections.abc import Iterator, Sequence

from probjoin_cli.matching.kinds.label import Kind, tidy, without_accents

_SUFFIX = re.compile(r"(?: (?:JR|SR|JUNIOR|SENIOR|II|III|IV|V|ND|RD|TH|MD|PHD|ESQ))+$")
_LETTERS_WITH_STROKES = str.maketrans({"Ø": "O", "Ł": "L", "Đ": "D", "Æ": "AE", "Œ": "OE"})
_REST = "ALLOTHERNAMES"
_MANY_NAMES = 1500


class Surname(Kind):
    name, synonyms = "surname", "lastname familyname lname namelast nachname apellido"
    plain = re.compile("(?!TOTAL$)[A-Z]+")
    long_tailed = True

    def standardise(self, text: str) -> str:
        """Spaces and hyphens are kept here, because they show where a suffix or a second name starts."""
        if text.isascii() and text.isalpha():
            return text.upper()
        letters = without_accents(tidy(text)).upper().translate(_LETTERS_WITH_STROKES)
        return " ".join(re.sub(r"[^\w-]|[\d_]", " ", re.sub("['.`]", "", letters)).split()).strip("- ")

    def table_label(self, text: str) -> str:
        return _joined(self.standardise(text))

    def is_total(self, text: str) -> bool:
        """ALL, OVERALL and US are surnames."""
        return text.strip().lower() in ("total", "grand total", "all names", "all surnames")

    def left_out(self, labels: Sequence[str]) -> float:
        return 0.0 if _REST in labels else max(1 - len(labels) / _MANY_NAMES, 0.0)

    def spellings(self, label: str) -> Iterator[str]:
        """The whole name, then without a suffix, then each half of a hyphenated one."""
        bare = _SUFFIX.sub("", label)
        yield from map(_joined, (label, bare, *(bare.split("-") if "-" in bare else ())))


def _joined(name: str) -> str:
    return name.replace(" ", "").replace("-", "")
