"""What the rest of a list's addresses says of its ZIP codes and other US places."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probjoin_cli.core.arrays import Bools, Ints
from probjoin_cli.core.numerals import NOT_A_NUMBER, read_number
from probjoin_cli.errors import DataError, Option
from probjoin_cli.io.column import Column
from probjoin_cli.io.people import Batch, People
from probjoin_cli.matching.kinds import kind_of, zips
from probjoin_cli.matching.kinds.label import tidy, without_accents
from probjoin_cli.matching.sources import KeySource
from probjoin_cli.matching.us import geoids
from probjoin_cli.matching.us.states import BY_ZIP_PREFIX, FIPS

WHOLE, PREFIX = 5, 3
_NUMBERS = {state: number for number, state in enumerate(FIPS, 1)}
_AT_HOME = re.compile(
    r"united states\b.*|america|estados unidos.*|ee\.? ?uu\.?|etats-unis|vereinigte staaten.*|domestic"
    r"|pri?|puerto rico|gum?|guam|vir?|(u\.?s\.? )?virgin islands.*|asm?|american samoa|mn?p|northern mariana.*"
)


@dataclass(frozen=True)
class Abroad:
    """A guard: people whose country is another have no US place, whatever their codes look like."""

    place: int

    def __call__(self, batch: Batch, _: Column) -> Bools:
        return batch.column(self.place).translate(_are_abroad)


def _are_abroad(countries: list[str]) -> Bools:
    def is_abroad(text: str) -> bool:
        is_a_name = read_number(text) == NOT_A_NUMBER
        return (
            is_a_name and not geoids.is_nation(text) and not _AT_HOME.fullmatch(without_accents(tidy(text)))
        )

    return np.array(list(map(is_abroad, countries)), bool)


class InAnotherState:
    """A guard: zeros are put before a short code, or it is taken for a prefix, only if the state agrees."""

    def __init__(self, people: People, source: KeySource, state_place: int) -> None:
        self._source, self._place = source, state_place
        theirs = self._state_numbers(people.top(state_place))
        ours = self._zip_states(source.top(people))
        both = (theirs != 0) & (ours != 0)
        # Four digits are how a spreadsheet keeps a code, so only a state column that mostly agrees may object.
        self._guessed = (3, 4, 7, 8) if 2 * (theirs == ours)[both].sum() > both.sum() else (3, 7)

    def __call__(self, batch: Batch, codes: Column) -> Bools | None:
        if not codes.vocabulary.translate(self._guessed_states).any():
            return None
        ours = codes.translate(self._guessed_states)
        theirs = batch.column(self._place).translate(self._state_numbers)
        return np.asarray((ours != 0) & (theirs != 0) & (ours != theirs))

    def _guessed_states(self, texts: list[str]) -> Ints:
        codes = self._source.respelled(texts)
        places = [place for place in kind_of("zip").unusual(codes) if self._is_guessed(codes[place])]
        states = np.zeros(len(texts), np.int8)
        states[places] = self._zip_states(self._source.labels([texts[place] for place in places]))
        return states

    def _is_guessed(self, text: str) -> bool:
        code = zips.undecorated(text).partition("-")[0]
        return code.isdigit() and len(code) in self._guessed

    @staticmethod
    def _zip_states(labels: Sequence[str]) -> Ints:
        return np.array([_NUMBERS.get(BY_ZIP_PREFIX.get(label[:3], ""), 0) for label in labels], np.int8)

    @staticmethod
    def _state_numbers(texts: list[str]) -> Ints:
        """0 for a blank, and -1 for what is no US state."""
        labels = (geoids.read_place(text, geoids.Style(geoids.STATE))[geoids.STATE] for text in texts)
        return np.array([_NUMBERS.get(label, -1) if label else 0 for label in labels], np.int8)


def zip_digits_in(people: People, source: KeySource, state_place: int | None, seen: int | None) -> int | None:
    """Whether a column holds whole codes or prefixes. `seen` is what a model's list held; None is no telling."""
    (place,) = source.places
    states = people.top(state_place) if state_place is not None else []
    top = source.respelled(people.top(place))
    if digits := _digits_shown(top, states):
        return digits
    if seen or not any(map(zips.is_short, top)):
        return seen
    # A sorted list may begin with Puerto Rico.
    for texts in people.map(lambda batch: batch.column(place).present()[0], [place], again=True):
        if digits := _digits_shown(source.respelled(texts), []):
            return digits
    if not any(zips.is_short(text) and int(zips.undecorated(text)[:3]) > 500 for text in top):
        return None
    if any(map(kind_of("state").fits, states)):
        return WHOLE
    raise DataError.at(
        people.name,
        f"the three digits in {source.name!r} may be ZIP prefixes, or Puerto Rico's codes without their zeros",
        ("give ", Option("zip_digits", PREFIX), " for prefixes, or ", Option("zip_digits", WHOLE)),
    )


def _digits_shown(texts: Sequence[str], states: Sequence[str]) -> int | None:
    whole, state = kind_of("zip"), kind_of("state")
    codes = {text for text in texts if whole.fits(text)}
    longer = {whole.standardise(text) for text in codes if not zips.is_short(text)} - {"00000"}
    if longer:
        # Some de-identified lists keep five digits, and put zeros for the last two.
        is_masked = len(longer) > 4 and all(len(code) == 5 and code.endswith("00") for code in longer)
        return PREFIX if is_masked else WHOLE
    agreements = [
        BY_ZIP_PREFIX.get(zips.undecorated(text)[:3]) == state.standardise(each)
        for text, each in zip(texts, states, strict=False)
        if text in codes and each.strip()
    ]
    is_prefix = any(map(zips.can_only_be_a_prefix, codes)) or 2 * sum(agreements) > len(agreements)
    return PREFIX if is_prefix else None
