"""The keys that a list has, and the source of each."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, cached_property

from probjoin_cli.core.tables import Crosswalk
from probjoin_cli.errors import DataError, Option, Wording
from probjoin_cli.io.people import People
from probjoin_cli.matching.addresses import PREFIX, Abroad, InAnotherState, zip_digits_in
from probjoin_cli.matching.births import BirthSource, holds_births, is_date
from probjoin_cli.matching.claims import SYNONYM, Headed, claims, only_best, owner_of
from probjoin_cli.matching.kinds import KINDS, kind_of
from probjoin_cli.matching.kinds.age import BIRTH
from probjoin_cli.matching.kinds.label import TRUTH
from probjoin_cli.matching.names import columns_hint, find_column, has_column, key_name, mentions, words_of
from probjoin_cli.matching.respelling import Respelling
from probjoin_cli.matching.sources import CrosswalkSource, KeySource, PlaceSource
from probjoin_cli.matching.us.columns import PartColumn, PlaceReader, chosen_parts, home_named, part_column
from probjoin_cli.matching.us.geoids import COUNTY, GROUP, LEVELS, STATE

_SOMEONE_ELSES = frozenset("?")


@dataclass(frozen=True)
class Matching:
    """What the user said about the list, by the keys' standard names. Each is an option of the same name."""

    columns: Mapping[str, str | Sequence[str]] | None = None
    as_of: date | None = None
    date_order: str | None = None
    zip_digits: int | None = None
    within: str | None = None
    extract: Mapping[str, str] | None = None
    relabel: Mapping[str, Mapping[str, str]] | None = None


class ListKeys:
    def __init__(self, people: People, matching: Matching, zip_digits_seen: int | None = None) -> None:
        self.people, self.matching, self._zip_digits_seen = people, matching, zip_digits_seen
        self.crosswalks: list[Crosswalk] = []
        self._columns = Headed(people.header, cache(people.top))
        self._births: dict[int, BirthSource] = {}

    def has(self, key: str, labels: Sequence[str] = ()) -> bool:
        """`labels` are a table's. They can bear out a column such as `party_cd` for a key of no known kind."""
        try:
            return bool(self.sources(key, labels, key in LEVELS) or self.sources(key, labels))
        except DataError:
            return True  # Binding will say what is wrong.

    def top(self, key: str, is_american: bool = False) -> list[str]:
        """The first people's labels."""
        with suppress(DataError):
            for source in self.sources(key, (), is_american):
                return list(filter(None, source.top(self.people)))
        return []

    @property
    def births(self) -> list[BirthSource]:
        return list(self._births.values())

    def sources(
        self, key: str, labels: Sequence[str] = (), is_american: bool = False, own: Crosswalk | None = None
    ) -> list[KeySource]:
        """The first source of a key, and its fallbacks. A table's `own` crosswalk comes before any other."""
        found = list(self._place_sources(key) if is_american and key in LEVELS else self._plain(key, labels))
        for source in found if is_american else ():
            self._guard(source, key)
        crosswalks = [own] if own and own.end == key else self.crosswalks
        if crosswalk := next((each for each in crosswalks if _leads_to(each, key)), None):
            found += self._through(crosswalk, key, is_fallback=bool(found))
        return found

    def lack(self, key: str, labels: Sequence[str]) -> tuple[tuple[str | Option, ...], Wording]:
        """What to say of the columns of a list that lacks a key, and how to name one."""
        header, holds_label = self.people.header, _among(key, labels)
        likely = [
            text.strip()
            for place, text in enumerate(header[:200])
            if mentions(text, key) and self._bears_out(place, holds_label)
        ]
        likely = likely or list(filter(None, [self.column_with(labels, key)]))
        likely = likely if self.people.shows_header else []
        option = Option("columns", {key: likely[0] if len(likely) == 1 else ...})
        start = "If it is the person's own, name" if likely else "Name"
        return columns_hint(self.people, key), (f"{start} the column with ", option)

    def column_with(self, labels: Sequence[str], key: str = "") -> str | None:
        """The one column whose values are these labels, if they are not mere numbers or yes and no."""
        telling = [label for label in labels if not label.isdigit() and label not in TRUTH]
        holds_label = _among(key, telling)
        names = [
            text.strip()
            for place, text in enumerate(self.people.header[:200])
            if self._bears_out(place, holds_label)
        ]
        return names[0] if len(names) == 1 and self.people.shows_header else None

    def key_with(self, labels: Sequence[str]) -> str | None:
        name = self.column_with(labels)
        return name and key_name(name)

    @cached_property
    def zip_digits(self) -> int | None:
        """Of the column of ZIP codes, if there is one and it shows that."""
        if self.matching.zip_digits or not (places := self._places_of("zip")):
            return self.matching.zip_digits
        state = self._beside(places[0], "zip", "state")
        return zip_digits_in(self.people, self._source("zip", places[0]), state, self._zip_digits_seen)

    def respelling(self, key: str, place: int) -> Respelling:
        """It may be given under the key's name or the column's."""
        names = {key, key_name(self.people.header[place])}
        return Respelling.of(names, self.matching.extract, self.matching.relabel)

    def _named(self, key: str) -> list[int] | None:
        """None unless the user named the key's columns. An empty name says that there is none."""
        if (given := (self.matching.columns or {}).get(key)) is None:
            return None
        if isinstance(given, str):
            given = [given] if has_column(self.people.header, given) else given.split(",")
        names = [name for name in given if name.strip()]
        return [find_column(self.people, name, Option("columns", {key: name})) for name in names]

    def _places_of(self, key: str, labels: Sequence[str] = ()) -> list[int]:
        if (named := self._named(key)) is not None:
            return named
        if key == BIRTH:
            found = claims(self._columns, key, is_date)
            # A whole date is better than a year.
            dates = [
                each for each in found if "y" not in self.people.header[each.place].lower().replace("day", "")
            ]
            found = dates or found
        elif key in KINDS:
            fits, holds_label = kind_of(key).fits, _among(key, labels)
            found = claims(self._columns, key, lambda text: fits(text) or holds_label(text))
        else:
            found = [
                claim
                for claim in claims(self._columns, key)
                if claim.rank <= SYNONYM or self._bears_out(claim.place, _among(key, labels))
            ]
        return [only_best(self._columns, key, found).place] if found else []

    def _bears_out(self, place: int, fits: Callable[[str], bool]) -> bool:
        with suppress(DataError):
            return self._columns.bears_out(place, fits)
        return False

    def _plain(self, key: str, labels: Sequence[str]) -> Iterator[KeySource]:
        if key == "age":
            yield from self._age_sources()
            return
        places = self._places_of(key, labels)
        if key == "zip3" and not places:
            yield from map(self._prefix_source, self._places_of("zip"))
        for place in places:
            yield self._source(key, place)

    def _source(self, key: str, place: int) -> KeySource:
        respell = self.respelling(key, place)
        meanings = kind_of(key).meanings(list(map(respell, self._columns.filled(place))))
        return KeySource(key, self.people, [place], [respell.and_then(meanings)])

    def _prefix_source(self, place: int) -> KeySource:
        respell = self.respelling("zip", place)
        if self.zip_digits != PREFIX:
            respell = respell.and_then({str(code): f"{code:05}" for code in range(500, 1000)})
        return KeySource("zip3", self.people, [place], [respell])

    def _age_sources(self) -> Iterator[KeySource]:
        of_births = [] if self._named("age") else self._named(BIRTH)
        places = of_births or self._places_of("age")
        if not places and self._named("age") is None:
            places = of_births = self._places_of(BIRTH)
        for place in places:
            if of_births or holds_births(self.people.header[place], self._columns.filled(place)):
                matching, respell = self.matching, self.respelling(BIRTH, place)
                source = BirthSource(self.people, place, respell, matching.as_of, matching.date_order)
                yield self._births.setdefault(place, source)
            else:
                yield self._source("age", place)

    def _place_sources(self, key: str) -> Iterator[KeySource]:
        """The level's own columns with those of its parents, and then any finer place that implies it."""
        level, is_first = LEVELS.index(key), True
        for finer in range(level, len(LEVELS) if self._named(key) is None else level + 1):
            alternatives = len(self._named(LEVELS[finer]) or [None])
            for choice in range(alternatives):
                try:
                    parts = self._parts(finer, choice)
                except DataError:
                    if is_first:
                        raise
                    continue
                if parts and (finer == level or parts[-1].is_whole or level == GROUP):
                    yield self._place_source(key, parts, only_if_blank=finer > level)
                    is_first = False

    def _place_source(self, key: str, parts: Sequence[PartColumn], only_if_blank: bool) -> PlaceSource:
        home = home_named(self.matching.within) if self.matching.within else None
        respellings = [self.respelling(LEVELS[part.level], part.place) for part in parts]
        source = PlaceSource(key, self.people, PlaceReader(parts, LEVELS.index(key), home), respellings)
        source.only_if_blank = only_if_blank
        return source

    def _parts(self, level: int, choice: int) -> list[PartColumn]:
        """Coarsest first. `choice` counts among fallback columns."""
        owner, own = self._level_parts(level, choice, None, [])
        if not own:
            return []
        parts: list[PartColumn] = []
        if owner == _SOMEONE_ELSES:
            return self._siblings(own[0], choice) + own
        for wider in range(level):
            if all(part.is_whole for part in own):
                # It needs no parent, but its own address's state can show that its codes are no GEOIDs.
                with suppress(DataError):
                    theirs, state = self._level_parts(STATE, choice, owner, [])
                    parts = state if theirs == owner else []
                break
            parts += self._level_parts(wider, choice, owner, parts)[1]
        if level == COUNTY:
            own = self._level_parts(level, choice, None, parts)[1]
        return [part for part in parts if part.level < own[-1].level] + own

    def _level_parts(
        self, level: int, choice: int, owner: frozenset[str] | None, around: Sequence[PartColumn]
    ) -> tuple[frozenset[str], list[PartColumn]]:
        key = LEVELS[level]
        columns = replace(
            self._columns,
            values=lambda place: [*map(self.respelling(key, place), self._columns.values(place))],
        )
        if (named := self._named(key)) is None:
            return chosen_parts(columns, level, owner, around)
        places = named[min(choice, len(named) - 1) :][:1]
        theirs = owner_of(self.people.header[places[0]], key) if places else None
        if theirs is None and places and mentions(self.people.header[places[0]], key):
            theirs = _SOMEONE_ELSES
        return theirs or frozenset(), [part_column(columns, place, level) for place in places]

    def _siblings(self, part: PartColumn, choice: int) -> list[PartColumn]:
        """The parent of `work_county` is `work_state`, and never the state that the person lives in."""

        own = _words_besides(self.people.header[part.place], part.level)
        parts: list[PartColumn] = []
        for level in range(0 if part.is_whole else part.level):
            if self._named(LEVELS[level]) is not None:
                parts += self._level_parts(level, choice, None, parts)[1]
                continue
            named = {
                place: text for place, text in enumerate(self.people.header) if mentions(text, LEVELS[level])
            }
            alike = [place for place, text in named.items() if _words_besides(text, level) == own]
            parts += [part_column(self._columns, place, level) for place in alike[:1]]
        return parts

    def _guard(self, source: KeySource, key: str) -> None:
        place = source.places[-1]
        own_key = next(
            (each for each in (key, "zip") if owner_of(self.people.header[place], each) is not None), key
        )
        if (country := self._beside(place, own_key, "country")) is not None:
            source.guards.append(Abroad(country))
            source.guard_places.append(country)
        if key in ("zip", "zip3") and (state := self._beside(place, own_key, "state")) is not None:
            source.guards.append(InAnotherState(self.people, source, state))
            source.guard_places.append(state)

    def _beside(self, place: int, key: str, other: str) -> int | None:
        """The column of another key that belongs to the same address as this one."""
        if (named := self._named(other)) is not None:
            return named[0] if len(named) == 1 else None
        owner = owner_of(self.people.header[place], key)
        found = (claim.place for claim in claims(self._columns, other) if claim.owner == owner)
        return next((each for each in found if self._bears_out(each, kind_of(other).fits)), None)

    def _through(self, crosswalk: Crosswalk, key: str, is_fallback: bool) -> list[KeySource]:
        # Without itself, so that two crosswalks cannot lead round in a circle.
        others = copy(self)
        others.crosswalks = [each for each in self.crosswalks if each is not crosswalk]
        starts = list(crosswalk.links)
        if crosswalk.start == "zip" and self.zip_digits == PREFIX:
            raise DataError(
                "the list has three-digit ZIP prefixes, which a crosswalk from whole codes cannot follow"
            )
        found: list[KeySource] = []
        for start in others.sources(crosswalk.start, starts, kind_of(crosswalk.start).is_american(starts)):
            found.append(CrosswalkSource(key, self.people, start, crosswalk))
            found[-1].only_if_blank = start.only_if_blank or (is_fallback and len(found) == 1)
        return found


def _words_besides(name: str, level: int) -> set[str]:
    """Those that are neither the level's nor for its form, such as `code`."""
    key = LEVELS[level]
    words = (word for word in words_of(name) if word not in key and not word.isdigit())
    return {word for word in words if owner_of(f"{key} {word}", key) != frozenset()}


def _leads_to(crosswalk: Crosswalk, key: str) -> bool:
    is_around = key in LEVELS and crosswalk.end in LEVELS[LEVELS.index(key) :]
    return crosswalk.end == key or (is_around and crosswalk.start not in LEVELS)


def _among(key: str, labels: Collection[str]) -> Callable[[str], bool]:
    """A test of whether a person's text finds one of a table's labels. It is made ready only if it is used."""
    kind = kind_of(key)
    index = cache(lambda: kind.index(list(labels)))
    return lambda text: bool(labels) and index().find(kind.standardise(text)) >= 0
