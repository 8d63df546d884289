"""Column names, and the keys that they stand for."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

from probjoin_cli.errors import DataError, Option, first_few
from probjoin_cli.io.people import People
from probjoin_cli.matching.kinds import KINDS, kind_of

_KEYS = {
    synonym: name
    for kind in KINDS.values()
    for name, synonyms in {kind.name: kind.synonyms, **kind.found_from}.items()
    for synonym in (name, *synonyms.split())
}


def squashed(text: str) -> str:
    """A name without its case, spacing, line breaks and punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(filter(str.isalnum, folded)) or folded.strip()


def key_name(text: str) -> str:
    """`Zip Code`, `zip_code` and `ZCTA` are all `zip`."""
    name = squashed(text)
    return _KEYS.get(name, name)


def is_key_name(text: str) -> bool:
    return squashed(text) in _KEYS


def names_for(key: str) -> list[str]:
    """Its own name and its synonyms."""
    return [name for name, meant in _KEYS.items() if meant == key] or [key]


def sources_of(key: str) -> tuple[str, ...]:
    """The names of the columns from which a key can be found, the best first."""
    return key, *kind_of(key).found_from


def key_served(source: str) -> str:
    return next((kind.name for kind in KINDS.values() if source in kind.found_from), source)


def find_column(people: People, name: str, option: Option | None = None) -> int:
    """The place of the column that the user named, in this option."""
    places = _called(people.header, name)
    subject = () if option is None else (option, ": ")
    if len(places) > 1:
        raise DataError((*subject, f"{len(places)} columns are called {name!r}"), "rename all but one")
    if not places:
        raise DataError((*subject, f"no column is called {name!r}"), columns_hint(people, name))
    return places[0]


def has_column(header: Sequence[str], name: str) -> bool:
    return bool(_called(header, name))


def _called(header: Sequence[str], name: str) -> list[int]:
    for spelling in (str.strip, squashed, key_name):
        if places := [place for place, text in enumerate(header) if spelling(text) == spelling(name)]:
            return places
    return []


def columns_hint(people: People, wanted: str) -> tuple[str | Option, ...]:
    names = [text.strip() for text in people.header if text.strip()]
    if people.shows_header:
        return (f"the columns are {first_few(names, 40)}",)
    if get_close_matches(squashed(wanted), map(squashed, names), 1, 0.75):
        return ("one is spelled much like it",)
    return "if the file has no header line, give one with ", Option("names")


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:100]).casefold())


def mentions(text: str, key: str) -> bool:
    """Whether a longer name has the key's among its words."""
    words = words_of(text)
    runs = (words[start : start + length] for length in (1, 2, 3) for start in range(len(words)))
    return any(key_name("".join(run)) == key for run in runs)
