"""The same people and places, spelled in every way on both sides, get the same scores."""

import csv
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import probjoin_cli as pj

# Names and codes recur in other states, and tracts in other counties.
COUNTIES = {
    "17031": ("IL", "Illinois", "Cook County"),
    "17097": ("IL", "Illinois", "Lake County"),
    "18089": ("IN", "Indiana", "Lake County"),
    "27031": ("MN", "Minnesota", "Cook County"),
    "06033": ("CA", "California", "Lake County"),
    "01115": ("AL", "Alabama", "St. Clair County"),
    "22071": ("LA", "Louisiana", "Orleans Parish"),
}
TRACTS = ["010100", "010201", "000101", "950100"]
GROUPS = [county + tract + group for county in COUNTIES for tract in TRACTS for group in "12"]
WIDTHS = {"county": 5, "tract": 11, "block_group": 12}
PREFIXES = {"county": "0500000US", "tract": "1400000US", "block_group": "1500000US"}


def tract_name(geoid):
    return f"{geoid[5:9]}.{geoid[9:11]}"


STATES = [
    lambda g: g[:2],
    lambda g: str(int(g[:2])),
    lambda g: COUNTIES[g[:5]][0],
    lambda g: COUNTIES[g[:5]][1].upper(),
]
IN_STATE = [
    lambda g: g[2:5],
    lambda g: str(int(g[2:5])),
    lambda g: g[:5],
    lambda g: COUNTIES[g[:5]][2],
    lambda g: COUNTIES[g[:5]][2].rpartition(" ")[0].upper().replace("ST.", "SAINT"),
]
IN_COUNTY = [
    lambda g: g[5:11],
    tract_name,
    lambda g: f"Census Tract {float(tract_name(g)):g}",
    lambda g: g[:11],
]


def full_name(geoid):
    _, state, county = COUNTIES[geoid[:5]]
    group = [f"Block Group {geoid[11:]}"] if geoid[11:] else []
    tract = [f"Census Tract {float(tract_name(geoid)):g}"] if geoid[5:] else []
    return "; ".join([*group, *tract, county, state])


@st.composite
def spellings(draw, level):
    """A function from a GEOID of this level to its columns."""
    wholes = [str, lambda g: str(int(g)), lambda g: f"{int(g)}.0", lambda g: PREFIXES[level] + g]
    if draw(st.booleans()):
        name, spell = (
            draw(st.sampled_from([level, "GEOID", level.title() + " FIPS"])),
            draw(st.sampled_from(wholes)),
        )
        return lambda geoid: {name: spell(geoid)}
    if not draw(st.integers(0, 4)):
        return lambda geoid: {level: full_name(geoid)}
    parts = [draw(st.sampled_from(ways)) for ways in (STATES, IN_STATE, IN_COUNTY, [lambda g: g[11:]])]
    names = ["state", *WIDTHS][: list(WIDTHS).index(level) + 2]
    return lambda geoid: {name: spell(geoid) for name, spell in zip(names, parts, strict=False)}


def scores(folder, tables, people, spell_tables, spell_people, **options):
    for level, rates in tables.items():
        rows = [spell_tables[level](geoid) | {"rate": rate, "count": 200} for geoid, rate in rates.items()]
        with (folder / f"{level}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return pj.score(pd.DataFrame(map(spell_people, people)), folder, explain=True, **options)


@pytest.mark.filterwarnings("ignore::probjoin_cli.ProbjoinWarning")
@settings(max_examples=120)
@given(st.data(), st.integers(0, 1000), st.sets(st.sampled_from(list(WIDTHS)), min_size=1))
def test_any_spelling_on_either_side(data, seed, levels):
    random = np.random.default_rng(seed)
    tables = {}
    for level in sorted(levels):
        places = sorted({geoid[: WIDTHS[level]] for geoid in GROUPS})
        listed = random.permutation(places)[: len(places) * 2 // 3].tolist()
        tables[level] = dict(zip(listed, random.uniform(0.1, 0.9, len(listed)).round(4), strict=True))
    finest = max(WIDTHS[level] for level in levels)
    theirs = data.draw(st.sampled_from([level for level, width in WIDTHS.items() if width >= finest]))
    people = [geoid[: WIDTHS[theirs]] for geoid in random.choice(GROUPS, 40).tolist()]

    spell_tables = {level: data.draw(spellings(level)) for level in tables}
    plainly = {level: lambda geoid, level=level: {level: geoid} for level in WIDTHS}
    with tempfile.TemporaryDirectory() as folder:
        spelled = scores(Path(folder), tables, people, spell_tables, data.draw(spellings(theirs)))
        plain = scores(Path(folder), tables, people, plainly, plainly[theirs])
    assert list(spelled["probability"]) == list(plain["probability"])
    for level, rates in tables.items():
        own = [rates.get(geoid[: WIDTHS[level]], np.nan) for geoid in people]
        np.testing.assert_allclose(spelled[f"{level}_rate"], own)
