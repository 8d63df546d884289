"""A US place as its parts, from any spelling, and as one label.

A place that is known in full is labelled by its GEOID, and a state by its postal code. Any other is labelled by
the parts that are known, finest first, as in `aspen, NC`, and so equals no place that is known in full.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from probjoin_cli.matching.kinds.label import tidy
from probjoin_cli.matching.us import counties
from probjoin_cli.matching.us.states import BY_FIPS, BY_NAME, FIPS

LEVELS = ("state", "county", "tract", "blockgroup", "block")
STATE, COUNTY, TRACT, GROUP, BLOCK = range(5)
WIDTHS = (2, 5, 11, 12, 15)
"""The digits in a GEOID of each level."""

Parts = tuple[str, ...]
"""For each level, the place's code or name within its parent, or nothing."""
NOWHERE: Parts = ("",) * len(LEVELS)
NATION = "US"
"""In place of a state."""

_NATION = re.compile(
    r"(the )?(u\.?s\.?a?\.?|united states( of america)?|nation(al|wide)?)( total| estimate| average)?( \(.*\))?"
    r"|0100000?0?us|all states"
)
_NO_PLACE = re.compile(r"[-.?]+|#?n/?a|<na>|nan|null|none|unknown")
_GEO_ID = re.compile(r"\d{3}[0-9a-z]{2,4}us(\d+)")
_AS_TEXT = re.compile(r"""^('|=")|"$""")
_IN_PIECES = re.compile(r"\d\d[- .]\d{3}([- .]\d{4}\.?\d\d([- .]\d{1,4})?)?")
_SMALL_AREA = re.compile(r"(?:(?:census )?(tract)|(block group)|(block)) ?(\d[\d.]*)")
_TRACT_NAME = re.compile(r"(\d{1,4})\.(\d\d|[1-9])")
_STATE_LAST = re.compile(r"(.+ (?:county|parish|borough)) \(?([a-z ]+)\)?|(.+) \(([a-z]{2})\)")


@dataclass(frozen=True)
class Style:
    """How one column spells places, where a single value would leave that in doubt."""

    level: int
    tract_names: bool = False
    """Whether 101 is tract 101.00. Otherwise it is the code 000101 without its zeros."""
    cities: frozenset[str] = frozenset()
    """If it says Baltimore city, then Baltimore alone is the county."""
    wider_codes: bool = False
    """Whether a short code is a wider place's GEOID, as in a table's rows for states."""
    wider_names: bool = False
    """Whether Iowa is the state, because counties are called County."""


def is_nation(text: str) -> bool:
    return bool(_NATION.fullmatch(tidy(text)))


def has_geo_id_prefix(text: str) -> bool:
    return bool(_GEO_ID.fullmatch(text.strip().lower()))


def bare(text: str) -> str:
    """Tidy, and without what only keeps a code's zeros in a spreadsheet."""
    label = _AS_TEXT.sub("", tidy(text))
    return re.sub(r"\D", "", label) if _IN_PIECES.fullmatch(label) else label


def digits_of(text: str) -> str:
    """The code that a text is, if it is one."""
    label = bare(text)
    label = match[1] if (match := _GEO_ID.fullmatch(label)) else label
    return label if label.isascii() and label.isdigit() else ""


def state_named(label: str) -> str | None:
    return BY_NAME.get(label.replace(".", "").removeprefix("us-"))


@lru_cache(maxsize=1 << 16)
def read_place(text: str, style: Style) -> Parts:
    if style.level == TRACT and (name := _TRACT_NAME.fullmatch(text.strip())):
        return _alone(TRACT, _tract_code(name[0]))
    label = bare(text)
    if not label or _NO_PLACE.fullmatch(label):
        return NOWHERE
    if match := _GEO_ID.fullmatch(label):
        return split(match[1])
    if label.isascii() and label.isdigit():
        return _from_code(label, style)
    if _NATION.fullmatch(label):
        return _alone(STATE, NATION)
    return _from_name(label, style)


def split(geoid: str) -> Parts:
    """A state's row among counties has zeros for its county, and the nation's has nothing but zeros."""
    state, county, tract = geoid[:2], geoid[2:5], geoid[5:11]
    if county in ("", "000"):
        return _alone(STATE, NATION if state == "00" else BY_FIPS.get(state, state))
    if tract == "000000":
        return split(geoid[:5])
    return BY_FIPS.get(state, state), county, tract, geoid[11:12], geoid[12:]


def _from_code(code: str, style: Style) -> Parts:
    level, width = style.level, len(code)
    if width in (10, 11, 12, 14, 15):
        # Eleven digits are a tract, or a block group that has lost its leading zero.
        lost_zero = width in (10, 14) or (
            width == 11 and level == GROUP and "0" + code[:4] in counties.names()
        )
        return split("0" * lost_zero + code)
    if width <= 2 and (level == STATE or style.wider_codes):
        return split(code.zfill(2))
    if width in (4, 5) and (level <= COUNTY or style.wider_codes):
        return split(code.zfill(5))
    if level == COUNTY and width <= 3:
        return _alone(COUNTY, code.zfill(3) if int(code) else "")
    if level == TRACT and width <= 6:
        is_name = style.tract_names and width <= 4
        return _alone(TRACT, (_tract_code(code) if is_name else code.zfill(6)) if int(code) else "")
    if level == GROUP and width == 7:
        return "", "", code[:6], code[6], ""
    if (level == BLOCK and width <= 4) or (level == GROUP and width == 4):
        return _block(code)
    return _alone(level, code if width == 1 else f"#{code}")


def _from_name(label: str, style: Style) -> Parts:
    """As in `Block Group 1; Census Tract 101; Cook County; Illinois`, from which any end may be missing."""
    state = state_named(label)
    if state and (style.level == STATE or style.wider_names or state == "DC"):
        return _alone(STATE, state) if style.level != COUNTY or state != "DC" else split("11001")
    if match := _STATE_LAST.fullmatch(label):
        label = ", ".join(filter(None, match.groups()))
    pieces = re.split(r" ?[,;] ?", label)
    parts = list(NOWHERE)
    while pieces and (area := _SMALL_AREA.fullmatch(pieces[0])):
        pieces.pop(0)
        if area[1]:
            parts[TRACT] = _tract_code(area[4])
        elif area[2]:
            parts[GROUP] = area[4]
        else:
            parts[GROUP:] = _block(area[4])[GROUP:]
    if len(pieces) > 1 and (state := state_named(pieces[-1])):
        parts[STATE] = state
        pieces.pop()
    name = ", ".join(pieces)
    if style.level == COUNTY or any(parts):
        parts[COUNTY] = counties.spelled(name)
        return tuple(parts)
    return _alone(style.level, name)


def _tract_code(name: str) -> str:
    number, _, suffix = name.partition(".")
    return number if len(number) > 4 else number.zfill(4) + suffix.ljust(2, "0")


def _block(code: str) -> Parts:
    """A block's first digit is its block group."""
    return "", "", "", code.zfill(4)[0], code.zfill(4)[1:]


def _alone(level: int, part: str) -> Parts:
    return (*NOWHERE[:level], part, *NOWHERE[level + 1 :])


def merged(readings: Sequence[Parts], cities: Collection[str] = ()) -> Parts | None:
    """The one place that several columns spell, or None if they contradict each other."""
    given = [set(level) - {""} for level in zip(*readings, strict=True)]
    if NATION in given[STATE]:
        return _alone(STATE, NATION)
    # A state's name that we cannot read, such as Ill., does not contradict a code.
    given[STATE] = {state for state in given[STATE] if state in FIPS or state.isdigit()} or given[STATE]
    if len(given[STATE]) == 1 and (names := {each for each in given[COUNTY] if not each.isdigit()}):
        (state,), codes = given[STATE], given[COUNTY] - names
        found = {name: [code[2:] for code in counties.named(name, state)] for name in names}
        sure = {
            each[0]
            for name, each in found.items()
            if len(each) == 1 or (each and name in cities and not codes)
        }
        # A name outranks a county's code, which may be of another numbering, but not a tract's whole GEOID.
        of_tracts = {parts[COUNTY] for parts in readings if parts[TRACT]} & codes
        given[COUNTY] = (sure | of_tracts) or codes or names
    if any(len(level) > 1 for level in given):
        return None
    return tuple(level.pop() if level else "" for level in given)


def label_of(parts: Parts, level: int) -> str:
    """The label of the place at this level, or if that is not known, of the finest known place around it."""
    known = [*parts[: level + 1], ""].index("")
    if parts[level] and (known <= level or not _is_coded(parts[:known])):
        said = [counties.stem(part) for part in parts[: level + 1]]
        return ", ".join(reversed(said)).rstrip(", ")
    while known > 1 and not _is_coded(parts[:known]):
        known -= 1
    return parts[STATE] if known <= 1 else FIPS.get(parts[STATE], parts[STATE]) + "".join(parts[1:known])


def _is_coded(parts: Parts) -> bool:
    return (parts[STATE] in FIPS or parts[STATE].isdigit()) and all(map(str.isdigit, parts[1:]))


def is_whole(label: str) -> bool:
    """Whether a label is that of a place which is known in full."""
    return label in FIPS or (len(label) in WIDTHS[1:] and label.isdigit())


def parts_of(label: str, level: int) -> Parts:
    """The inverse of `label_of`."""
    if is_whole(label):
        return split(FIPS.get(label, label))
    pieces = label.split(", ", level)[::-1]
    return (*NOWHERE[: level + 1 - len(pieces)], *pieces, *NOWHERE[level + 1 :])


def around(label: str, level: int) -> list[str]:
    """The labels of the known places that contain this one, finest first."""
    if not label.isdigit():
        state = parts_of(label, level)[STATE]
        return [state] if state in FIPS and state != label else []
    if len(label) not in WIDTHS[1:]:
        return []
    wider = [label[:width] for width in WIDTHS[:0:-1] if width < len(label)]
    return [*wider, BY_FIPS.get(label[:2], label[:2])]


def level_of(label: str, level: int) -> int:
    """The level of a label among those of `level`."""
    if not is_whole(label):
        return level
    return WIDTHS.index(len(label))
