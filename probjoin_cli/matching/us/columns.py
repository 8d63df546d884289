"""The columns that together spell a US place, in a list or in a table, and the labels that they give."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from probjoin_cli.errors import DataError, Option
from probjoin_cli.io.column import JOINT
from probjoin_cli.matching.claims import OTHER_ADDRESSES, SYNONYM, Claim, Headed, claims, mostly, tie
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.names import key_name, squashed
from probjoin_cli.matching.us import counties, geoids
from probjoin_cli.matching.us.geoids import BLOCK, COUNTY, GROUP, LEVELS, STATE, TRACT, WIDTHS, Parts, Style
from probjoin_cli.matching.us.states import FIPS

CONTRADICTORY = "?contradictory"
_ANY_LEVEL = re.compile(r"(census)?(geo(graphy|graphic)?(id|code|identifier)|fips)(code|txt|fq|[012]0)?")
_LEVEL_BY_WIDTH = {
    1: STATE,
    2: STATE,
    4: COUNTY,
    5: COUNTY,
    10: TRACT,
    11: TRACT,
    12: GROUP,
    14: BLOCK,
    15: BLOCK,
}
_MOST_REMEMBERED = 1 << 17


@dataclass(frozen=True)
class PartColumn:
    place: int
    style: Style
    holds_names: bool = False
    """Whether it spells counties by name."""
    is_whole: bool = False
    """Whether it says which state its places are in."""
    doubts_tracts: bool = False
    """Whether nothing in it shows that 101 is 000101 or 010100."""

    @property
    def level(self) -> int:
        return self.style.level


def level_by_values(texts: Sequence[str]) -> int | None:
    """The finest level among GEOIDs or full names, if that is what these texts are."""
    named = [geoids.read_place(text, Style(STATE)) for text in texts if not geoids.digits_of(text)]
    levels = [max(n for n, part in enumerate(each) if part) for each in named if each[STATE] in FIPS]
    codes = [code for code in map(geoids.digits_of, texts) if len(code) in _LEVEL_BY_WIDTH]
    if len(codes) > 2 and all(len(code) <= 2 and int(code) % 2 for code in codes):
        return None  # Counties within a state have odd numbers.
    # A block group that has lost its leading zero looks like a tract, but of no county.
    style = Style(GROUP if any(len(code) == 11 and not _is_real(code) for code in codes) else STATE)
    for code in codes:
        parts = geoids.read_place(code, style if len(code) == 11 else Style(STATE))
        level = max(n for n, part in enumerate(parts) if part)
        is_real = level != COUNTY or _is_real(code.zfill(5))
        levels += [level] if is_real and parts[STATE] in (*FIPS, geoids.NATION) else []
    # One stray code among fifty states does not make them counties.
    return sorted(levels)[-1 - len(levels) // 20] if len(levels) > 0.6 * len(texts) else None


def _is_real(geoid: str) -> bool:
    return geoid[:5] in counties.names()


def part_column(columns: Headed, place: int, level: int, in_table: bool = False) -> PartColumn:
    """A column that is said to be of this level. Its values may show that it is of a finer one."""
    texts = columns.filled(place)
    codes = [code for code in map(geoids.digits_of, texts) if code]
    if mostly(lambda text: len(geoids.digits_of(text)) >= 10, texts):
        level = max(level, level_by_values(texts) or level)
    style, doubts = Style(level), False
    if level == TRACT:
        has_points = any(re.fullmatch(r"\d{1,4}\.(\d\d|[1-9])", text.strip()) for text in texts)
        has_codes = any(len(code) in (5, 6) for code in codes)
        short = [code for code in codes if len(code) <= 4]
        # A code ends in two digits for the part after the point, and most tracts have none.
        ends_as_codes = 4 * sum(code.endswith("00") for code in short) >= len(short) > 0
        has_names = has_points or any(0 < int(code) < 100 or code.startswith("0") for code in short)
        style = replace(style, tract_names=not has_codes and (has_names or not ends_as_codes))
        doubts = bool(short) and not (has_names or has_codes)
    places = [geoids.read_place(text, style) for text in texts]
    names = [parts[COUNTY] for parts in places if parts[COUNTY] and not parts[COUNTY].isdigit()]
    is_whole = 2 * sum(bool(parts[STATE]) for parts in places) >= len(places) > 0
    holds_names = 2 * len(names) > len(places)
    style = replace(style, cities=counties.cities_among(names))
    if in_table:
        says_county = 2 * sum(name.endswith(" county") for name in names) >= len(names) > 0
        style = replace(style, wider_codes=is_whole and not holds_names, wider_names=is_whole or says_county)
    return PartColumn(place, style, holds_names, is_whole, doubts)


def found_parts(columns: Headed, level: int, in_table: bool = False) -> list[tuple[Claim, PartColumn]]:
    """Every column whose name and values say that it is of this level, the best first."""
    kind = kind_of(LEVELS[level])
    # A county may have a name or a number that we do not know, so only a name as short as `co` needs known ones.
    named = claims(columns, LEVELS[level], None if level == STATE else bool)
    named = [claim for claim in named if not claim.is_weak or columns.bears_out(claim.place, kind.fits)]
    found = [claim for claim in named if not is_of_any_level(columns.header[claim.place])]
    if level == STATE:
        found = [claim for claim in found if _holds_states(columns.filled(claim.place))]
    for place, text in enumerate(columns.header):
        if is_of_any_level(text):
            usual = COUNTY if key_name(text) == "county" else None
            shown = level_by_values(columns.filled(place))
            found += [Claim(place, SYNONYM)] if level == (usual if shown is None else shown) else []
    found.sort(key=lambda claim: claim.rank)
    return [(claim, part_column(columns, claim.place, level, in_table)) for claim in found]


def is_of_any_level(name: str) -> bool:
    return bool(_ANY_LEVEL.fullmatch(squashed(name)))


def _holds_states(texts: Sequence[str]) -> bool:
    """Some rows may be abroad. A `state` of active and lapsed has none."""
    state = kind_of("state")
    return not texts or any(state.recognises(state.standardise(text)) for text in texts)


def chosen_parts(
    columns: Headed, level: int, owner: frozenset[str] | None, around: Sequence[PartColumn] = ()
) -> tuple[frozenset[str], list[PartColumn]]:
    """One owner's columns of a level: a name, a code, or both if they agree. `owner`'s come first."""
    found = found_parts(columns, level)
    if owner is not None:
        # The state that someone's mail goes to need not be that of their county.
        found = [each for each in found if each[0].owner == owner] or [
            each for each in found if each[0].owner & OTHER_ADDRESSES <= owner
        ]
    if not found:
        return frozenset(), []
    first = found[0][0]
    if rivals := [claim for claim, _ in found if claim.rank == first.rank and claim.owner != first.owner]:
        raise tie(columns, LEVELS[level], [first, *rivals])
    own = [part for claim, part in found if claim.owner == first.owner]
    names = [part for part in own if part.holds_names][:1]
    codes = sorted((part for part in own if not part.holds_names), key=lambda part: not part.is_whole)[:1]
    if names and codes and not _agree(columns, names[0], codes[0], around):
        codes = []
    return first.owner, names + codes


def _agree(columns: Headed, name: PartColumn, code: PartColumn, around: Sequence[PartColumn]) -> bool:
    """Whether the codes are the FIPS codes of the names. A state may have its own numbering."""
    verdicts: Counter[bool] = Counter()
    for row in zip(*(columns.values(part.place) for part in (name, code, *around)), strict=True):
        named, coded, *outer = map(geoids.read_place, row, (part.style for part in (name, code, *around)))
        state = next(filter(None, (parts[STATE] for parts in (named, *outer, coded))), "")
        possible = counties.named(named[COUNTY], state) or counties.named(named[COUNTY])
        if possible and coded[COUNTY]:
            verdicts[FIPS.get(coded[STATE] or state, "") + coded[COUNTY] in possible] += 1
    if not verdicts:
        return code.is_whole and mostly(kind_of("county").fits, columns.filled(code.place))
    return verdicts[True] >= 4 * verdicts[False]


def home_named(text: str) -> Parts:
    """The state or county that `within` names."""
    style = Style(COUNTY, wider_codes=True, wider_names=True)
    parts = geoids.merged([geoids.read_place(str(text), style)]) or geoids.NOWHERE
    label = geoids.label_of(parts, COUNTY)
    if label not in FIPS and label not in counties.names():
        examples = "IL, 17031 or 'Cook County, IL'"
        raise DataError(
            (Option("within"), f" must be a US state or county, such as {examples}, not {text!r}")
        )
    return parts


class PlaceReader:
    """From the texts of some columns, coarsest first and with `JOINT` between them, to labels of one level."""

    def __init__(self, parts: Sequence[PartColumn], level: int, home: Parts | None = None) -> None:
        self.parts, self.level, self.home = parts, level, home
        self._cities = frozenset().union(*(part.style.cities for part in parts))
        last = parts[-1]
        self._outer = PlaceReader(parts[:-1], parts[-2].level, home) if len(parts) > 1 else None
        self._outer_codes: dict[str, str] = {}
        self._whole = kind_of(LEVELS[last.level]).plain.fullmatch
        # A code within its parent, which needs only its zeros.
        is_plain = TRACT <= level == last.level < BLOCK and not last.style.tract_names
        self._own_digits = WIDTHS[level] - WIDTHS[level - 1] if is_plain else 0

    def labels(self, texts: Sequence[str]) -> list[str]:
        """Hundreds of thousands of places may come, so codes as the Census Bureau writes them take a short way."""
        if self._outer or self.level == STATE:
            return list(map(self._label, texts))
        width = WIDTHS[self.level]
        labels = [text[:width] for text in texts]
        for place in kind_of(LEVELS[self.parts[0].level]).unusual(texts):
            labels[place] = self._label(texts[place])
        return labels

    def _label(self, text: str) -> str:
        outer, _, last = text.rpartition(JOINT)
        last = last[9:] if last[7:9] == "US" and self._whole(last[9:]) else last
        if self.level > STATE and last.isdigit() and last.isascii():
            around = self._outer_code(outer) if self._outer else ""
            if self._whole(last) and last.startswith(around):
                return last[: WIDTHS[self.level]]
            if len(last) <= self._own_digits and len(around) == WIDTHS[self.level - 1] and int(last):
                return around + last.zfill(self._own_digits)
        parts = self.place(text)
        return CONTRADICTORY if parts is None else geoids.label_of(parts, self.level)

    def by_tracts_that_meet(
        self, labels_of: Callable[["PlaceReader"], list[str]], others: set[str]
    ) -> "PlaceReader":
        """101 is tract 101.00, or 1.01 without its zeros. The other side's labels show which."""
        if not any(part.doubts_tracts for part in self.parts):
            return self
        parts = [replace(p, style=replace(p.style, tract_names=not p.style.tract_names)) for p in self.parts]
        other = PlaceReader(parts, self.level, self.home)
        usually, otherwise = (
            [label for label in labels_of(each) if label in others] for each in (self, other)
        )
        if len(otherwise) == len(usually) and otherwise != usually:
            raise DataError(
                "a tract such as 101 may be 101.00 or 1.01, and either would match",
                "write the tracts with six digits, or with their decimal points",
            )
        return other if len(otherwise) > len(usually) else self

    def place(self, text: str) -> Parts | None:
        texts = text.split(JOINT)
        if len(texts) != len(self.parts):
            return None
        readings = [geoids.read_place(each, part.style) for each, part in zip(texts, self.parts, strict=True)]
        if self.home:
            states, said = ({parts[level] for parts in readings} - {""} for level in (STATE, COUNTY))
            if states <= {self.home[STATE]}:
                readings.append(self.home if not said else (self.home[STATE], *geoids.NOWHERE[1:]))
        return geoids.merged(readings, self._cities)

    def _outer_code(self, text: str) -> str:
        """The GEOID that the other columns give, or something that no GEOID starts with."""
        if (code := self._outer_codes.get(text)) is None:
            assert self._outer is not None
            label = self._outer._label(text)
            code = FIPS.get(label, label) if not label or geoids.is_whole(label) else "?"
            if len(self._outer_codes) < _MOST_REMEMBERED:
                self._outer_codes[text] = code
        return code
