"""US counties by code and by name. The list is read only when a run first needs it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from probjoin_cli.matching.kinds.label import without_accents
from probjoin_cli.matching.us.states import BY_FIPS

_KIND = re.compile(
    r" (county|co|cnty|parish|(city and )?borough|census area|municipio|municipality|planning region)(/\w+)?$"
)
_KIND_FIRST = re.compile(r"^(city|county|parish|municipio) (?:of|de) (.+)")


@cache
def names() -> dict[str, str]:
    """By five-digit code."""
    lines = Path(__file__).with_name("counties.txt").read_text("utf-8").splitlines()
    return {line[:5]: line[6:] for line in lines if not line.startswith("#")}


def spelled(name: str) -> str:
    """One spelling of a name in lower case, which ends in `county` if it said what kind of place it is."""
    name = without_accents(name).replace(".", "").replace("'", "").replace("(city)", "city")
    name = re.sub(r"^saint(e?) ", r"st\1 ", _KIND_FIRST.sub(r"\2 \1", name))
    return _KIND.sub(" county", name)


def stem(name: str) -> str:
    return name.removesuffix(" county")


def named(name: str, state: str = "") -> list[str]:
    """The codes of the counties that a `spelled` name can mean, in one state or anywhere.

    Baltimore alone is the county or the city, and the county comes first.
    """
    codes = _by_name().get(_letters(name), [])
    return [code for code in codes if BY_FIPS[code[:2]] == state] if state else codes


def cities_among(spelled_names: Iterable[str]) -> frozenset[str]:
    """The names, without that word, of those that say that they are cities."""
    return frozenset(name.removesuffix(" city") for name in spelled_names if name.endswith(" city"))


def cities() -> frozenset[str]:
    return cities_among(spelled(name.lower()) for name in names().values())


@cache
def _by_name() -> dict[str, list[str]]:
    codes = defaultdict(list)
    for code, name in names().items():
        whole = spelled(name.lower())
        bare = whole.removesuffix(" city") if name.endswith(" city") else stem(whole)
        for spelling in {whole, bare}:
            codes[_letters(spelling)].append(code)
    return dict(codes)


def _letters(name: str) -> str:
    """DeKalb and De Kalb are one name."""
    return "".join(filter(str.isalnum, name))
