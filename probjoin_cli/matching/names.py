"""Column names, and the keys that they stand for."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

from probjoin_cli.errors import DataError

BIRTH = "birth"
"""Not a key of tables, but a column of people from which `age` can be found."""

_SYNONYMS = {
    "zip": "zipcode zipcodes zip5 zipcode5 zip9 zcta zcta5 zctacode zipcodetabulationarea postalcode postcode plz",
    "sex": "gender sexcode gendercode geschlecht sexe sexo",
    "age": "ages ageyears ageinyears ageyrs agegroup agegroups agegrp ageband agerange agebracket agecategory "
    "fiveyearagegroups tenyearagegroups singleyearages alter altersgruppe edad",
    "state": "statename statecode stateabbr stateabbreviation statedesc statefips statefp stusps",
    "county": "countyname countycode countyfips countyfipscode countyfp fips fipscode",
    "tract": "censustract tractfips tractcode tractid",
    "surname": "lastname familyname lname namelast nachname apellido",
    BIRTH: "dob birthdate dateofbirth birthday born birthdt birthyear yearofbirth yob yearborn birthyr geburtsdatum",
}
_KEYS = {name: key for key, names in _SYNONYMS.items() for name in (key, *names.split())}
# With these words a column is still the person's own key; `spouse_age` and `work_zip` are not.
_QUALIFIERS = frozenset(
    {"mail", "mailing", "home", "res", "residence", "residential", "address", "addr", "property", "current"}
    | {"voter", "voters", "person", "patient", "customer", "member", "applicant", "borrower", "respondent"}
    | {"code", "cd", "desc", "name", "billing", "shipping", "contact", "primary", "5"}
)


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


def find_column(header: Sequence[str], name: str) -> int:
    """The place of the column that the user named."""
    for spelling in (str.strip, squashed, key_name):
        places = [place for place, text in enumerate(header) if spelling(text) == spelling(name)]
        if len(places) > 1:
            raise DataError(f"{len(places)} columns are called {name!r}; rename all but one")
        if places:
            return places[0]
    raise DataError(f"no column is called {name!r}{columns_hint(header, name)}")


def columns_for(header: Sequence[str], key: str) -> list[int]:
    """The columns with the best claim to hold a key: its own name, a synonym, or a name like `mail_zip`."""
    for spelling in (squashed, key_name):
        if places := [place for place, text in enumerate(header) if spelling(text) == key]:
            return places
    qualified = {place: rest for place, text in enumerate(header) if (rest := _other_words(text, key))}
    return list(qualified) if any(_QUALIFIERS.issuperset(rest) for rest in qualified.values()) else []


def columns_hint(header: Sequence[str], wanted: str) -> str:
    """The end of an error. A first line that shows no sign of being a header may be a person: it is not quoted."""
    names = [text.strip() for text in header if text.strip()]
    if any(is_key_name(name) or _other_words(name, key_name(wanted)) for name in names):
        return f"; the columns are {', '.join(names[:40])}{', ...' * (len(names) > 40)}"
    by_squashed = {squashed(name): name for name in names}
    if close := get_close_matches(squashed(wanted), by_squashed, 1, 0.75):
        return f"; is it {by_squashed[close[0]]!r}?"
    return "; if the file has no header line, give one with --names"


def _other_words(text: str, key: str) -> list[str]:
    """The words of a longer name that are left when the key's own are taken out."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[:100]).casefold())
    for length in (3, 2, 1):
        for start in range(len(words) - length + 1):
            if _KEYS.get("".join(words[start : start + length])) == key:
                return words[:start] + words[start + length :]
    return []
