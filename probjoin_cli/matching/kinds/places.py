"""US places. Labels from other countries match as any label does."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from probjoin_cli.core.arrays import Bytes, Floats, Ints
from probjoin_cli.io.spans import has_shape
from probjoin_cli.matching.kinds.label import Kind, Label, tidy, without_accents
from probjoin_cli.matching.kinds.us_states import BY_FIPS, BY_NAME, BY_ZIP_PREFIX, PEOPLE

_NATION = re.compile(
    r"u\.?s\.?a?\.?|united states( of america| total)?|us total|nation(al|wide)?|0100000?0?us|all states"
)
_GEO_ID = re.compile(r"^(\d{3}[0-9a-z]{2,4}us|(zcta5?|zip( code)?) ?|'|=\")|\"$")
_ZIP = re.compile(r"(\d{3,5})(?: ?[- ] ?(?:\d{4})?)?|(\d{4,5})\d{4}")
_COUNTY_WORD = re.compile(r" (county|co|parish|borough|city and borough|census area|municipio|municipality)$")
_FEW_STATES, _ALL_STATES = 3, 48
_LOCALITY = re.compile(
    r"(voting|voter|election|council|city|school|house|senate|congressional|police|census|home)?"
    r"(precinct|pct|vtd|ward|district|division|turf|pollingplace|constituency|riding|neighbou?rhood"
    r"|community(area)?|town(ship)?|village|city|municipality|borough|parish|place|locality|block(group)?"
    r"|school|campus|clinic|hospital|facility|site|store|branch|zone)"
    r"(name|code|id|no|num|number)?"
)


def is_nation(text: str) -> bool:
    return bool(_NATION.fullmatch(tidy(text)))


class _Place(Kind):
    is_place = True
    unevenness = 0.4
    enough_for_a_state = 1
    """A table with fewer of a state's places covers it only in part."""

    def is_total(self, text: str) -> bool:
        return not text.isdigit() and (super().is_total(text) or is_nation(text))

    def state_of(self, label: str) -> str | None:
        raise NotImplementedError

    def holder(self, label: str, coarser: str) -> str | None:
        return self.state_of(label) if coarser == "state" else None

    def left_out(self, labels: Sequence[str]) -> float:
        step = len(labels) // 4000 + 1
        places = Counter(filter(None, map(self.state_of, labels[::step])))
        states = sum(min(count * step / self.enough_for_a_state, 1) for count in places.values())
        return float(np.interp(states, [_FEW_STATES, _ALL_STATES], [1, 0]))

    def usual_sizes(self, labels: Sequence[str]) -> Floats:
        """A state's people are shared equally among its places."""
        states = list(map(self.state_of, labels))
        places = Counter(states)
        sizes: dict[str | None, float] = {
            state: PEOPLE[state] / max(count, self.enough_for_a_state)
            for state, count in places.items()
            if state in PEOPLE
        }
        elsewhere = min(sizes.values(), default=1.0)
        return np.array([sizes.get(state, elsewhere) for state in states])


class Locality(Label):
    """Precincts, wards and the like. Their tables are nearly always of one town or state."""

    def left_out(self, labels: Sequence[str]) -> float:
        return 1.0


def is_locality(key: str) -> bool:
    return bool(_LOCALITY.fullmatch(key))


def _without_plus_four(starts: Bytes, lengths: Ints) -> Ints:
    """ZIP+4 codes are nearly all distinct, and only their first five digits matter."""
    nine_digits = has_shape(starts, lengths, "000000000")
    return np.where(nine_digits | has_shape(starts, lengths, "00000-0000"), 5, lengths)


class Zip(_Place):
    name, within = "zip", "county"
    synonyms = "zipcode zipcodes zip5 zipcode5 zip9 zcta zcta5 zctacode zipcodetabulationarea postalcode postcode plz"
    plain = re.compile("[0-9]{5}")
    shorten = staticmethod(_without_plus_four)
    enough_for_a_state = 10

    def standardise(self, text: str) -> str:
        label = _GEO_ID.sub("", tidy(text))
        match = _ZIP.fullmatch(label)
        return (match[1] or match[2]).zfill(5) if match else label.replace(" ", "").upper()

    def is_possible(self, label: str) -> bool:
        return len(label) == 5 and label.isdigit()

    def state_of(self, label: str) -> str | None:
        return BY_ZIP_PREFIX.get(label[:3]) if len(label) == 5 else None


class State(_Place):
    name = "state"
    synonyms = "statename statecode stateabbr stateabbreviation statedesc statefips statefp stusps"
    unevenness = 0.1

    def standardise(self, text: str) -> str:
        """The state may end a longer name, as in `Cook County, Illinois`."""
        label = _GEO_ID.sub("", tidy(text))
        name = label.replace(".", "").removeprefix("us-")
        found = BY_NAME.get(name) or BY_NAME.get(name.rpartition(", ")[2])
        return found or (BY_FIPS.get(label.zfill(2), label) if label else "")

    def state_of(self, label: str) -> str | None:
        return label if label.isupper() else None

    def recognises(self, label: str) -> bool:
        return label.isupper()


class County(_Place):
    name, within = "county", "state"
    synonyms = "countyname countycode countyfips countyfipscode countyfp fips fipscode"
    enough_for_a_state = 3

    def standardise(self, text: str) -> str:
        """Five digits, three digits within a state, or a name: `cook`, or `cook, IL`."""
        label = _GEO_ID.sub("", tidy(text))
        if label.isdigit():
            return label.zfill(5 if len(label) > 3 else 3)
        name, _, state = without_accents(label).replace(".", "").replace("'", "").partition(", ")
        name = _COUNTY_WORD.sub("", re.sub(r"^saint ", "st ", name))
        return f"{name}, {BY_NAME.get(state, state)}" if state else name

    def names_of(self, label: str) -> Sequence[str]:
        return super().names_of(label) or ([label.partition(", ")[0]] if ", " in label else ())

    def state_of(self, label: str) -> str | None:
        if label.isdigit():
            return BY_FIPS.get(label[:2]) if len(label) == 5 else None
        return BY_NAME.get(label.partition(", ")[2].lower())


class Tract(_Place):
    name, within = "tract", "zip"
    synonyms = "censustract tractfips tractcode tractid"
    enough_for_a_state = 10

    def standardise(self, text: str) -> str:
        label = _GEO_ID.sub("", tidy(text))
        return label.zfill(11) if len(label) == 10 and label.isdigit() else label

    def state_of(self, label: str) -> str | None:
        return BY_FIPS.get(label[:2]) if len(label) == 11 else None

    def holder(self, label: str, coarser: str) -> str | None:
        return label[:5] if coarser == "county" and len(label) == 11 else super().holder(label, coarser)
