"""Files exactly as their publishers release them, with answers that do not come from this code."""

import json

import pytest

from support import records

CPS, CPS_2016 = "cps2020_table4c_state_age.csv", "cps2016_table4b_state_sex_race.xlsx"
POVERTY, WONDER = "acs2022_S1701_poverty_state.csv", "wonder2020_cancer_sex_age_race.txt"
SURNAMES, BY_ZIP = "census2010_surnames.csv", "bisg_race_given_zcta_2010.csv"
VOTED = 'rate = "Percent voted (Citizen)"\n'
BY_SEX = 'keys = { state = "STATE", sex = "Sex, Race and Hispanic-Origin" }\n'
SPD = 'rate = "SPD"\nwhere = { Bundestagswahl = 2025 }\n'
SPD += 'keys = { sex = "Geschlecht", age = "Altersgruppe etwa von ... bis ... Jahren" }'
STATES = 'keys = { state = "NAME" }\n'
DEATHS = 'numerator = "Deaths"\ndenominator = "Population"\n'
WORLD, NYC, NCI = "worldbank_unemployment_country.csv", "nyc_covid_by_age.csv", "nci2014_incidence_state.csv"
PULSE, CANADA = "cdc_pulse_depression_long.csv", "statcan_labour_sex_age.csv"
TABLE_12, TABLE_VIEW = "cps2020_table12_registration.xlsx", "acs2023_S2702_table_view.csv"
TENURE, ERIE = "acs_B25003_tenure_zcta.csv", "openelections2020_erie_precinct.csv"
CASES, INCIDENCE = 'rate = "CASE_RATE"\nscale = 100000', "rate = 4"
DEPRESSED = 'keys = { age = "Subgroup" }\nscale = "percent"\n'
DEPRESSED += (
    'where = { Indicator = "Symptoms of Depressive Disorder", "Time Period Label" = "Apr 23 - May 5" }'
)
UNEMPLOYED = 'across = ["sex", "age"]\nrate = "Unemployment rate!!2023"\n'
UNEMPLOYED += 'where = { "Educational attainment" = "Total, all education levels" }'
ONLINE = 'keys = { age = 2 }\nrate = "Registered using the Internet or online"'
UNINSURED = 'across = "state"\nnumerator = "Total Uninsured!!Estimate"\ndenominator = "Total!!Estimate"\n'
UNINSURED += 'where = { 1 = "Total civilian noninstitutionalized population" }'
OWNERS = 'numerator = "B25003_002E"\ndenominator = "B25003_001E"'
PRECINCTS = "extract = { precinct = '^(\\d+)' }\n"
DEMOCRATS = PRECINCTS + 'pivot = { columns = "party", values = "votes" }\nwhere = { office = "President" }\n'
DEMOCRATS += 'numerator = "DEM"\ndenominator = ["DEM", "REP"]'
BALLOTS = PRECINCTS + 'pivot = { columns = "office", values = "votes" }\n'
BALLOTS += 'numerator = "Ballots Cast"\ndenominator = "Registered Voters"'
RACES = {"white": "pctwhite", "black": "pctblack", "api": "pctapi", "native": "pctaian"}
RACES |= {"multiple": "pct2prace", "hispanic": "pcthispanic"}


@pytest.mark.parametrize(
    ("file", "entries", "people", "expected"),
    [
        (CPS, VOTED, "state,age\nIL,70\nWY,20", [0.752, None]),
        (CPS, VOTED + 'keys = { age = "Age" }\nwhere = { STATE = "US" }', "age\n20", [0.514]),
        (CPS, VOTED, "age\n20", [0.514]),
        (CPS_2016, VOTED + BY_SEX, "state,sex\nIL,F", [0.653]),
        (CPS_2016, VOTED + BY_SEX, "sex\nM", [0.593]),
        (
            "acs2021_S1901_zcta_nyc.csv",
            'keys = { zip = "NAME" }\nrate = "S1901_C01_011E"\nscale = "percent"',
            "zip\n10001\n10007\n10020",
            [0.252, 0.614, None],
        ),
        (POVERTY, STATES + 'rate = "S1701_C03_001E"', "state\nIL", [0.118]),
        (
            POVERTY,
            STATES + 'across = "age"\nrate = ["S1701_C03_007E", "S1701_C03_008E"]',
            "state,age\nIL,30",
            [0.138],
        ),
        (
            POVERTY,
            STATES + 'across = "sex"\nrate = ["S1701_C03_011E", "S1701_C03_012E"]',
            "state,sex\nIL,F",
            [0.129],
        ),
        (
            "places2018_zcta_long.csv",
            'keys = { zip = "LocationName" }\nwhere = { MeasureId = "DIABETES" }',
            "zip\n01069\n1094",
            [0.086, 0.102],
        ),
        (
            "places2021_county_chd.csv",
            'keys = { county = "LocationID" }\nwhere = { DataValueTypeID = "CrdPrv" }',
            "county\n17031\n01001",
            [0.054, 0.067],
        ),
        (WONDER, "", "sex,age,race,hispanic origin\nM,62,White,Not Hispanic or Latino", [0.003807]),
        (WONDER, DEATHS, "sex,age\nM,62", [0.003696]),
        ("de_btw_vote_sex_age.csv", SPD, "sex,age\nwoman,20\nman,75", [0.114, 0.235]),
        (SURNAMES, 'keys = { surname = "name" }\nrate = "pctblack"', "surname\nSmith", [0.2311]),
        (SURNAMES, 'rate = "pctapi"', "surname\nSmith", [0.005]),
        (SURNAMES, 'rate = "pctwhite"', "surname\nNull", [0.9358]),
        (BY_ZIP, 'rate = "white"', "zip\n60601\n02203", [0.634508, None]),
        (WORLD, 'rate = "2017"', "country\nGermany\nSpain", [0.038, 0.174]),
        (NYC, CASES, "age\n30", [0.142805]),
        (NCI, INCIDENCE, "state\nKY", [0.005039]),
        (PULSE, DEPRESSED, "age\n20", [0.327]),
        (CANADA, UNEMPLOYED, "sex,age\nman,20\nwoman,30", [0.115, 0.048]),
        (TABLE_12, ONLINE, "age\n20\n70", [0.214, 0.041]),
        (TABLE_VIEW, UNINSURED, "state\nAL\nAK", [0.084903, 0.103876]),
        (TENURE, OWNERS, "zip\n58045", [0.789474]),
        (ERIE, DEMOCRATS, "precinct\n1107", [0.634648]),
        (ERIE, BALLOTS, "precinct\n1107", [0.512887]),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_right_answers(probjoin, published, write, file, entries, people, expected):
    published(f'[[table]]\nfile = "{file}"\n{entries}')
    write("people.csv", people)
    done = probjoin("score", "people.csv", "--stats", "stats", "-e", "mixture")
    found = [
        float(row["probability"]) if row["tables_matched"] == "1" else None for row in records(done.stdout)
    ]
    assert found == pytest.approx(expected, abs=1e-6)

    (table,) = json.loads(probjoin("check", "people.csv", "--stats", "stats", "--json").stdout)["tables"]
    published(table["toml"])
    assert probjoin("score", "people.csv", "--stats", "stats", "-e", "mixture").stdout == done.stdout


@pytest.mark.parametrize(
    ("file", "entries", "expected"),
    [
        (CPS, 'numerator = "Total voted"\ndenominator = "Total registered"', 0.919),
        ("de_btw_vote_sex_age.csv", SPD, 0.164),
        ("ers2018_poverty_county.xls", 'sheet = "Poverty Data 2018"\nrate = "PCTPOVALL_2018"', 0.131),
        (WORLD, 'rate = "2017"', 0.0578),
        (NYC, CASES, 0.126111),
        (NCI, INCIDENCE, 0.004293),
        (PULSE, DEPRESSED, 0.235),
        (TENURE, OWNERS, 0.650221),
        (ERIE, DEMOCRATS, 0.505242),
        (
            "places2021_county_chd.csv",
            'keys = { county = "LocationID" }\nwhere = { DataValueTypeID = "CrdPrv" }',
            0.061,
        ),
    ],
)
def test_the_grand_total_is_the_base_rate(probjoin, published, file, entries, expected):
    published(f'[[table]]\nfile = "{file}"\n{entries}')
    report = json.loads(probjoin("check", "--stats", "stats", "--json").stdout)
    assert report["base_rate"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    "file", [CPS, CPS_2016, POVERTY, "places2021_county_chd.csv", "de_btw_vote_sex_age.csv"]
)
def test_without_a_spec_a_doubtful_file_is_refused_with_toml_to_paste(probjoin, public_data, file):
    error = probjoin("check", "--stats", public_data / "published-tables" / file, status=1).stderr
    assert f'[[table]]\nfile = "{file}"' in error


def test_the_precision_that_publishers_give(probjoin, published, tmp_path):
    def first_cell(file, entries):
        published(f'[[table]]\nfile = "{file}"\n{entries}')
        return json.loads(probjoin("check", "--stats", "stats", "--json").stdout)["tables"][0]["first_cells"][
            0
        ]

    def margin(cell, z):
        return z * (cell["rate"] * (1 - cell["rate"]) / cell["sample_size"]) ** 0.5

    tenure = first_cell(TENURE, OWNERS + '\nwhere = { NAME = "ZCTA5 58045" }\nkeys = { zip = "NAME" }')
    assert margin(tenure, 1.645) == pytest.approx(0.063, abs=5e-4)
    (tmp_path / "stats" / TENURE).unlink()
    kentucky = first_cell(NCI, INCIDENCE + '\nwhere = { State = "Kentucky" }')
    assert kentucky["count"] is None and margin(kentucky, 1.96) == pytest.approx(
        (510.2 - 497.7) / 2e5, rel=1e-3
    )


def test_suppressed_shares_of_a_surname_split_the_remainder(probjoin, published):
    classes = ", ".join(f'{name} = "{column}"' for name, column in RACES.items())
    published(f'[[table]]\nfile = "{SURNAMES}"\nclasses = {{ {classes} }}')
    (row,) = records(
        probjoin("score", "-", "--stats", "stats", "-e", "mixture", stdin="surname\nDokas\n").stdout
    )
    assert [float(row[f"probability_{name}"]) for name in RACES] == [0.94, 0.02, 0, 0, 0.02, 0.02]
