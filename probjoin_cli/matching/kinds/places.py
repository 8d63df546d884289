"""States, counties, tracts, block groups and blocks, and places that lie outside that hierarchy."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats
from probjoin_cli.errors import Option
from probjoin_cli.matching.kinds.label import Cause, Index, Kind, Label
from probjoin_cli.matching.us import counties, geoids
from probjoin_cli.matching.us.geoids import COUNTY, LEVELS, NATION, STATE, TRACT, WIDTHS, Style
from probjoin_cli.matching.us.states import BY_FIPS, FIPS, PEOPLE

_FEW_STATES, _ALL_STATES = 3, 48
_NO_PLACE = ("(blank)", "contradictory")
_LOCALITY = re.compile(
    r"(voting|voter|election|council|city|school|house|senate|congressional|police|census|home)?"
    r"(precinct|pct|vtd|ward|district|division|turf|pollingplace|constituency|riding|neighbou?rhood"
    r"|community(area)?|town(ship)?|village|city|municipality|borough|parish|place|locality"
    r"|school|campus|clinic|hospital|facility|site|store|branch|zone)"
    r"(name|code|id|no|num|number)?"
)


class Place(Kind):
    is_place = True
    unevenness = 0.4
    enough_for_a_state = 10
    """A table with fewer of a state's places covers it only in part."""

    def is_total(self, text: str) -> bool:
        return not text.isdigit() and (super().is_total(text) or geoids.is_nation(text))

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


class CensusPlace(Place):
    """A level of the hierarchy. A table of it may also have rows for wider places, which are its fallbacks."""

    def __init__(self) -> None:
        self.level = LEVELS.index(self.name)
        self.plain = re.compile(f"[0-9]{{2}}(?!000)[0-9]{{3}}(?!0{{6}})[0-9]{{{WIDTHS[self.level] - 5}}}")

    def standardise(self, text: str) -> str:
        parts = geoids.merged([geoids.read_place(text, Style(self.level))])
        return geoids.label_of(parts or geoids.NOWHERE, self.level)

    def is_total(self, text: str) -> bool:
        return super().is_total(text) or text == NATION

    def is_possible(self, label: str) -> bool:
        return not label.startswith(("#", "?"))

    def is_blank(self, label: str) -> bool:
        return not label or geoids.level_of(label, self.level) < self.level

    def fits(self, text: str) -> bool:
        label = self.standardise(text)
        parts = geoids.parts_of(label, self.level)
        if self.level > COUNTY:
            return parts[self.level].isdigit()
        return label in counties.names() or bool(counties.named(parts[COUNTY]))

    def is_american(self, labels: Sequence[str]) -> bool:
        some = labels[:: len(labels) // 200 + 1]
        return 2 * sum(map(self._could_be_american, some)) > len(some)

    def _could_be_american(self, label: str) -> bool:
        parts = geoids.parts_of(label, self.level)
        if parts[STATE]:
            return parts[STATE] in FIPS or label.isdigit()
        if self.level == COUNTY:
            return label.isdigit() or bool(counties.named(label))
        return parts[TRACT].isdigit()

    def state_of(self, label: str) -> str | None:
        if label.isdigit():
            return BY_FIPS.get(label[:2]) if len(label) in WIDTHS[1:] else None
        state = geoids.parts_of(label, self.level)[STATE]
        return state if state in FIPS else None

    def holder(self, label: str, coarser: str) -> str | None:
        if coarser == "state" or coarser not in LEVELS:
            return super().holder(label, coarser)
        width = WIDTHS[LEVELS.index(coarser)]
        return label[:width] if geoids.is_whole(label) and len(label) >= width else None

    def holders(self, labels: Sequence[str], coarser: str) -> list[str | None]:
        if (
            coarser not in LEVELS[1:]
            or set(map(len, labels)) != {WIDTHS[self.level]}
            or not "".join(labels).isdigit()
        ):
            return super().holders(labels, coarser)
        width = WIDTHS[LEVELS.index(coarser)]
        return [label[:width] for label in labels]

    def wider(self, labels: Sequence[str]) -> Bools:
        width = WIDTHS[self.level]
        is_short = np.fromiter(map(len, labels), int, len(labels)) < width
        is_short[is_short] = [geoids.is_whole(labels[place]) for place in np.flatnonzero(is_short).tolist()]
        return is_short

    def holds_another(self, labels: Sequence[str]) -> Bools:
        holds = self.wider(labels)
        if holds.any():
            holders = {each for label in labels for each in geoids.around(label, self.level)}
            holds[holds] = [labels[place] in holders for place in np.flatnonzero(holds).tolist()]
        return holds

    def spellings(self, label: str) -> Iterator[str]:
        """A county's name that no other state has needs no state."""
        parts = geoids.parts_of(label, self.level)
        if not parts[STATE] and len(codes := counties.named(parts[COUNTY])) == 1:
            label = geoids.label_of((*geoids.split(codes[0])[:TRACT], *parts[TRACT:]), self.level)
            yield label
        yield from geoids.around(label, self.level)

    def index(self, labels: Sequence[str]) -> Index:
        index = super().index(labels)
        if index.covered is not None or not self.wider(labels).any():
            return index
        covered = [[slot] for slot in range(len(labels))]
        for slot, label in enumerate(labels):
            for wider in geoids.around(label, self.level):
                if wider in index.exact:
                    covered[index.exact[wider]].append(slot)
        return replace(index, covered=covered)

    def cause_of_misses(self, theirs: Sequence[str], ours: Sequence[str]) -> Cause:
        parts = [geoids.parts_of(label, self.level) for label in theirs if label not in _NO_PLACE]
        if twins := [
            each[COUNTY] for each in parts if each[STATE] and counties.named(each[COUNTY], each[STATE])[1:]
        ]:
            option = Option("relabel", {"county": {twins[0]: f"{twins[0]} county"}})
            return f"{twins[0]} is a county and also a city, so say which, as in ", option
        if geoids.is_whole(ours[0]) and any(each[self.level] and not each[STATE] for each in parts):
            return "a code or name that recurs in other places needs its state, or ", Option("within", ...)
        vintages = [_in_connecticut(theirs), _in_connecticut(ours if _in_connecticut(theirs) else ())]
        if not (vintages[0] and vintages[1] and vintages[0].isdisjoint(vintages[1])):
            return ()
        names = {"0": "old counties", "1": "planning regions"}
        people, table = (names[min(each)] for each in vintages)
        return (
            f"Connecticut replaced its counties with planning regions in 2022: the people have its {people} "
            f"and the table its {table}, so use a table of the other period, or a crosswalk",
        )


def _in_connecticut(labels: Sequence[str]) -> set[str]:
    """The first digit of these places' counties there, which is 1 for a planning region."""
    return {label[2] for label in labels if label.startswith(("090", "091")) and geoids.is_whole(label)}


class Block(CensusPlace):
    name, within = "block", "blockgroup"
    synonyms = "censusblock tabblock"


class BlockGroup(CensusPlace):
    name, within = "blockgroup", "tract"
    synonyms = "censusblockgroup blkgrp blkgrpce"
    short_names = "bg cbg"


class Tract(CensusPlace):
    name, within = "tract", "zip"
    synonyms = "censustract tractfips tractcode tractid tractce"


class County(CensusPlace):
    name, within = "county", "zip3"
    synonyms = "countyname countycode countyfips countyfipscode countyfp fips fipscode"
    short_names = "cnty cty co parish"
    enough_for_a_state = 3


class State(Place):
    name = "state"
    synonyms = "statename statecode stateabbr stateabbreviation statedesc statefips statefp stusps"
    short_names = "st stname stabr stabbr stfips province"
    unevenness = 0.1
    enough_for_a_state = 1

    def standardise(self, text: str) -> str:
        """The state may end a longer name, as in `Cook County, Illinois`."""
        return (not _is_odd_code(text) and geoids.read_place(text, Style(STATE))[STATE]) or geoids.bare(text)

    def fits(self, text: str) -> bool:
        """A lone digit is more often a flag."""
        return len(text.strip()) > 1 and super().fits(text)

    def is_american(self, labels: Sequence[str]) -> bool:
        return 2 * sum(map(self.recognises, labels)) >= len(labels)

    def left_out(self, labels: Sequence[str]) -> float:
        return super().left_out(labels) if self.is_american(labels) else Kind().left_out(labels)

    def state_of(self, label: str) -> str | None:
        return label if label in FIPS else None

    def recognises(self, label: str) -> bool:
        return label in FIPS


def _is_odd_code(text: str) -> bool:
    """A number that is no US state's stays as it is written."""
    code = geoids.digits_of(text)
    state = code.removesuffix("000").zfill(2)
    return bool(code) and state not in BY_FIPS and not geoids.has_geo_id_prefix(text)
