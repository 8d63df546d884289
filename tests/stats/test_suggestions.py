"""Whatever a publisher's file provokes can be pasted, and names no wrong key."""

import json
import re

import pytest

from probjoin_cli.stats.spec import Spec
from support import suggestions

# For each file: the keys that it may be said to have, and what a user who knows it would put in each blank.
FILES = {
    "cps2020_table4c_state_age.csv": ("state age", {"rate": "Percent voted (Citizen)", "scale": "percent"}),
    "cps2016_table4b_state_sex_race.xlsx": (
        "state sex sexraceandhispanicorigin",
        {"rate": "Percent voted (Citizen)"},
    ),
    "acs2021_S1901_zcta_nyc.csv": ("zip", {"rate": "S1901_C01_011E", "scale": "percent"}),
    "acs2022_S1701_poverty_state.csv": ("state", {"rate": "S1701_C03_001E"}),
    "places2018_zcta_long.csv": ("zip", {"Measure": "Diagnosed diabetes among adults aged >=18 years"}),
    "places2021_county_chd.csv": ("state county", {"Data_Value_Type": "Crude prevalence"}),
    "wonder2020_cancer_sex_age_race.txt": ("sex age race hispanicorigin", {}),
    "de_btw_vote_sex_age.csv": ("sex age bundestagswahl", {"rate": "SPD", "Bundestagswahl": 2025}),
    "census2010_surnames.csv": ("surname", {"rate": "pctblack"}),
    "bisg_race_given_zcta_2010.csv": ("zip", {}),
    "bls2019_unemployment_county.xlsx": ("state county", {"rate": "(%)"}),
    "ers2018_poverty_county.xls": ("state county", {"sheet": "Poverty Data 2018", "rate": "PCTPOVALL_2018"}),
    "worldbank_unemployment_country.csv": ("countryname", {"rate": "2017"}),
    "nyc_covid_by_age.csv": ("age", {"rate": "CASE_RATE", "scale": 100_000}),
    "nci2014_incidence_state.csv": ("state", {"rate": 4}),
    "acs_B25003_tenure_zcta.csv": ("zip", {"numerator": "B25003_002E", "denominator": "B25003_001E"}),
    "tzioumis_first_names.xlsx": ("firstname", {"sheet": "Data"}),
}
NEED_A_RECIPE = [
    "cdc_pulse_depression_long.csv",
    "statcan_labour_sex_age.csv",
    "cps2020_table12_registration.xlsx",
    "acs2023_S2702_table_view.csv",
    "openelections2020_erie_precinct.csv",
]


def filled(spec, answers):
    """None if a blank is not one that this user knows."""
    try:
        where = {
            name: answers[name] if value == "?" else value for name, value in spec.get("where", {}).items()
        }
        return {name: answers[name] if value == "?" else value for name, value in spec.items()} | {
            "where": where or None
        }
    except KeyError:
        return None


@pytest.mark.parametrize("file", FILES)
def test_following_the_questions_reads_the_table(probjoin, published, file):
    keys, answers = FILES[file]
    spec = {"file": file, "sheet": answers.get("sheet")}
    for _ in range(4):
        published(Spec(**spec).as_toml())
        done = probjoin("check", "--stats", "stats", "--json", status=None)
        report = json.loads(done.stdout)
        if report["ok"]:
            assert set(report["tables"][0]["keys"]) <= set(keys.split())
            return
        offered = suggestions(report["problems"][0])
        assert offered and all(set(each.get("keys", {})) <= set(keys.split()) for each in offered), (
            done.stderr
        )
        spec = next(filter(None, (filled(each, answers) for each in offered)))
    raise AssertionError(done.stderr)


@pytest.mark.parametrize("file", NEED_A_RECIPE)
def test_a_file_that_needs_a_recipe_is_refused_with_a_blank_and_no_wrong_key(probjoin, published, file):
    published(Spec(file).as_toml())
    said = probjoin("check", "--stats", "stats", status=1).stderr
    for spec in suggestions(said):
        assert re.search(r"'\?'", repr(spec)) and set(spec.get("keys", {})) <= {"state", "county"}, said
        published(Spec(**spec).as_toml())
        assert "blank" in probjoin("check", "--stats", "stats", status=1).stderr
