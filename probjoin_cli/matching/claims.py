"""Which columns can hold a key: those whose name says so, and of them those whose values bear it out."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from probjoin_cli.errors import DataError, Option
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.names import key_name, names_for, squashed

OWN_NAME, SYNONYM, OTHER_FORM, QUALIFIED = range(4)

# Words for how a key is written, as in `state_abbr`.
_FORMS = (
    "code cd desc description name nm label id number num no abbr abbrev abbreviation fips fp geoid txt text alpha "
    "iso full std value digit digits five years yrs 5 9 00 10 20 2000 2010 2020 postal zip province region"
)
# Words for the person and where they live. No list of other owners could be whole, so a name with any other
# word, such as `spouse_age` or `work_zip`, is only ever suggested.
_OWNERS = (
    "mail mailing home res resid residence resident residential address addresses addr property physical billing "
    "bill shipping ship delivery household hh voter voters person patient pat pt customer cust client member mbr "
    "applicant borrower respondent participant subscriber enrollee beneficiary bene donor constituent student "
    "employee individual user contact primary main default current curr permanent legal registered registration "
    "reg administrative admin biological assigned reported recorded derived census of"
)
_WORD = re.compile("|".join(sorted(f"{_FORMS} {_OWNERS}".split(), key=len, reverse=True)))
_OWNER_WORDS = frozenset(_OWNERS.split()) - {"census", "of"}
OTHER_ADDRESSES = frozenset(
    {"mail", "mailing", "billing", "bill", "shipping", "ship", "delivery", "property"}
)
_OF_SEX = re.compile("(assigned)?(at)?birth")
_LEAST_SHARE = 0.6


@dataclass(frozen=True)
class Headed:
    """The columns of a list or of a table."""

    header: Sequence[str]
    values: Callable[[int], Sequence[str]]
    """Some texts of a column, which are of the same rows for every column."""

    def filled(self, place: int) -> list[str]:
        return [text for text in self.values(place) if text.strip()]

    def bears_out(self, place: int, fits: Callable[[str], bool]) -> bool:
        return mostly(fits, self.filled(place))


@dataclass(frozen=True)
class Claim:
    place: int
    rank: int
    owner: frozenset[str] = frozenset()
    """The words that say whose it is, or which address's."""
    is_weak: bool = False
    """Whether the name is too short to go by alone."""


def mostly(test: Callable[[str], bool], texts: Sequence[str]) -> bool:
    return bool(texts) and sum(map(test, texts)) >= _LEAST_SHARE * len(texts)


def claims(columns: Headed, key: str, fits: Callable[[str], bool] | None = None) -> list[Claim]:
    """The best first. Where the values of some fit the key, the others have no claim."""
    fits = fits or kind_of(key).fits
    named = [
        Claim(place, *claim) for place, text in enumerate(columns.header) if (claim := _claim(text, key))
    ]
    if len(named) > 1 or any(claim.is_weak for claim in named):
        fitting = [claim for claim in named if columns.bears_out(claim.place, fits)]
        # A blank top says nothing against a column's own name.
        blank = [claim for claim in named if claim.rank <= SYNONYM and not columns.filled(claim.place)]
        named = fitting + blank if fitting else [claim for claim in named if not claim.is_weak]
    return sorted(named, key=lambda claim: claim.rank)


def only_best(columns: Headed, key: str, found: Sequence[Claim]) -> Claim:
    best = [claim for claim in found if claim.rank == found[0].rank]
    if len(best) > 1:
        raise tie(columns, key, best)
    return best[0]


def tie(columns: Headed, key: str, tied: Sequence[Claim]) -> DataError:
    names = [columns.header[claim.place].strip() for claim in tied]
    if len(set(map(squashed, names))) == 1:
        return DataError(f"{len(names)} columns are called {names[0]!r}", "rename all but one")
    choice = "choose with ", Option("columns", {key: ...})
    return DataError(f"the key {key} could be in {' or '.join(map(repr, names))}", choice)


def owner_of(text: str, key: str) -> frozenset[str] | None:
    """None if the name is no claim to the key."""
    return claim[1] if (claim := _claim(text, key)) else None


@lru_cache(maxsize=1 << 14)
def _claim(text: str, key: str) -> tuple[int, frozenset[str], bool] | None:
    name = squashed(text[:100])
    if key_name(name) == key:
        return OWN_NAME if name == key else SYNONYM, frozenset(), False
    short_names = kind_of(key).short_names.split()
    for spelling in (*names_for(key), *short_names):
        before, found, after = name.partition(spelling)
        rest = _OF_SEX.sub("", f"{before} {after}") if key == "sex" else f"{before} {after}"
        if found and not _WORD.sub("", rest).strip():
            owner = _OWNER_WORDS.intersection(_WORD.findall(rest))
            return QUALIFIED if owner else OTHER_FORM, owner, spelling in short_names
    return None
