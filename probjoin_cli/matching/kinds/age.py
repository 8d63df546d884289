"""Ages and age bands. A person falls in the narrowest band that holds their age."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import compress
from typing import ClassVar

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats, Ints
from probjoin_cli.matching.kinds.bands import read_band
from probjoin_cli.matching.kinds.label import Index, Kind, tidy

BIRTH = "birth"
OLDEST = 125
_ADULTS = range(25, 65)
_NO_AGES = range(0)
_IN_MONTHS = re.compile(r"(\d{1,5}) ?(months?|mos?|weeks?|wks?|days?)( old)?")
_IN_A_YEAR = {"m": 12, "w": 52.18, "d": 365.25}
# The outline of the US population in 2020, from CDC WONDER: even up to 62, then thinning steadily.
_PEOPLE_BY_AGE = np.interp(np.arange(OLDEST + 1), [62, 92], [1, 0])


class Age(Kind):
    name = "age"
    synonyms = (
        "ages ageyears ageinyears ageyrs agegroup agegroups agegrp ageband agerange agebracket agecategory "
        "fiveyearagegroups tenyearagegroups singleyearages alter altersgruppe edad"
    )
    found_from: ClassVar[Mapping[str, str]] = {
        BIRTH: "dob birthdate dateofbirth birthday born birthdt birthyear yearofbirth yob yearborn birthyr geburtsdatum"
    }
    unevenness = 0.5

    def standardise(self, text: str) -> str:
        label = tidy(text)
        ages = ages_in(label)
        if not ages:
            return label
        if len(ages) == 1:
            return str(ages[0])
        return f"{ages[0]}+" if ages[-1] == OLDEST else f"{ages[0]}-{ages[-1]}"

    def is_possible(self, label: str) -> bool:
        return bool(ages_in(label))

    def recognises(self, label: str) -> bool:
        return bool(ages_in(label))

    def is_total(self, text: str) -> bool:
        return super().is_total(text) or bool(re.fullmatch(r"(total,? )?all (ages|age groups)", tidy(text)))

    def meanings(self, texts: Sequence[str]) -> Mapping[str, str]:
        """CDC WONDER's code for infants is 1, beside 1-4."""
        labels = set(map(self.standardise, texts))
        has_infants = any(0 in ages_in(label) for label in labels)
        return {"1": "0"} if "1-4" in labels and not has_infants else {}

    def holds_another(self, labels: Sequence[str]) -> Bools:
        return np.asarray(bands_within(labels).any(axis=1))

    def left_out(self, labels: Sequence[str]) -> float:
        """Surveys start at 15, 18 or 21 and some stop at 64, so only the years between must be there."""
        covered = {age for label in labels for age in ages_in(label)}
        if not covered:
            return super().left_out(labels)
        # A few single years may be missing where cells were too small to publish.
        return float(np.interp(len(covered.intersection(_ADULTS)) / len(_ADULTS), [0.5, 0.95], [1, 0]))

    def usual_sizes(self, labels: Sequence[str]) -> Floats:
        spans = list(map(ages_in, labels))
        if not any(spans):
            return super().usual_sizes(labels)
        # "Under 30" leaves children out in one table, and holds them in another.
        halved = [(span.start == 0 and span.stop > 20) * _PEOPLE_BY_AGE[:18].sum() / 2 for span in spans]
        return np.array([_PEOPLE_BY_AGE[span.start : span.stop].sum() for span in spans]) - halved + 0.01

    def index(self, labels: Sequence[str]) -> Index:
        """A slot for each year of age, then one for each label, for people whose age is itself a band."""
        spans = _without_shared_ends([ages_in(label) for label in labels])
        own = {label: OLDEST + 1 + place for place, label in enumerate(labels)}
        covered = [
            [*span, *(own[other] for other, inner in zip(labels, spans, strict=True) if _within(inner, span))]
            or [own[label]]
            for label, span in zip(labels, spans, strict=True)
        ]

        def find(sought: str) -> int:
            if len(ages := ages_in(sought)) == 1:
                return ages[0]
            holder = self.holding([sought], labels)[0] if ages and sought not in own else -1
            return own.get(sought if holder < 0 else labels[holder], -1)

        return Index(OLDEST + 1 + len(labels), find, covered)

    def holding(self, labels: Sequence[str], others: Sequence[str]) -> Ints:
        places = super().holding(labels, others)
        narrowest_first = sorted(enumerate(map(ages_in, others)), key=lambda each: len(each[1]))
        for label in np.flatnonzero(places < 0).tolist():
            ages = ages_in(labels[label])
            places[label] = next((place for place, span in narrowest_first if _within(ages, span)), -1)
        return places


def bands_within(labels: Sequence[str]) -> Bools:
    """(labels, labels): for each band, the others that lie inside it."""
    starts, stops = np.array([(span.start, span.stop) for span in map(ages_in, labels)]).reshape(-1, 2).T
    inside = (starts[:, None] <= starts) & (stops <= stops[:, None]) & (starts < stops)
    return np.asarray(inside & ~np.eye(len(labels), dtype=bool))


def bands_overlap(labels: Sequence[str]) -> bool:
    """Whether two bands share some years, though neither lies inside the other."""
    spans = _without_shared_ends(list(set(map(ages_in, labels))))
    return any(one.start < other.start < one.stop < other.stop for one in spans for other in spans)


def youngest_in(labels: Sequence[str]) -> int | None:
    return min((span.start for span in map(ages_in, labels) if span), default=None)


def single_years(labels: Sequence[str]) -> Ints:
    """Each label's age, or -1 for a band of several years."""
    return np.array([span[0] if len(span) == 1 else -1 for span in map(ages_in, labels)])


def in_long_runs(labels: Sequence[str], marked: Bools, years: int) -> Bools:
    """Which marked bands lie in a stretch of so many years of age in which every band is marked."""
    spans = list(map(ages_in, labels))
    inside = {age for span in compress(spans, marked) for age in span}
    inside -= {age for span in compress(spans, ~marked) for age in span}
    stretches = (set(range(start, start + years)) for start in inside)
    in_runs = set().union(*filter(inside.issuperset, stretches))
    return np.array([bool(span) and span.start in in_runs for span in spans])


@lru_cache(maxsize=4096)
def ages_in(label: str) -> range:
    if short := _IN_MONTHS.fullmatch(label):
        years = int(int(short[1]) / _IN_A_YEAR[short[2][0]])
        return range(years, years + 1) if years <= OLDEST else _NO_AGES
    band = read_band(re.sub(r"^(\d+),(\d\d?)$", r"\1.\2", label))
    if band is None or re.search("[$€£%]", label):
        return _NO_AGES
    if not band.is_range:
        return range(int(band.low), int(band.low) + 1) if band.low < OLDEST + 1 else _NO_AGES
    low, high = (math.ceil(min(max(end, 0), OLDEST + 1)) for end in (band.low, band.high))
    return range(low, high)


def _within(inner: range, outer: range) -> bool:
    return bool(inner) and outer.start <= inner.start and inner.stop <= outer.stop


def _without_shared_ends(spans: list[range]) -> list[range]:
    """Of 18-25 and 25-35, the second has the 25-year-olds."""
    starts = {span.start for span in spans if len(span) > 1}
    return [span[:-1] if len(span) > 1 and span[-1] in starts else span for span in spans]
