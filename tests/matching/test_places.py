"""Nobody gets the rate of a place that they are not in."""

import json

import pandas as pd
import pytest

import probjoin_cli as pj
from probjoin_cli.matching.us import counties
from support import records

PARTS = "state,county,tract,rate / 17,031,010100,.1 / 17,031,010201,.5"
GEOIDS = "GEOID,rate / 17031010100,.1 / 17031010201,.5"
NAMES = (
    "NAME,rate / Census Tract 101; Cook County; Illinois,.1 / Census Tract 102.01; Cook County; Illinois,.5"
)
COUNTIES = "county,rate / 17031,.3 / 17097,.2 / 18089,.6 / 01001,.7"


@pytest.mark.parametrize("table", [PARTS, GEOIDS, NAMES])
def test_a_tract_in_any_spelling(found, table):
    assert found(table, "state,county,tract / 06,037,010100 / 17,031,010100") == [None, 0.1]
    assert found(table, "tract / 17031010100 / 1400000US17031010201 / 6037010100") == [0.1, 0.5, None]
    assert found(table, "state,county,tract / IL,31,10100 / IL,31,0101.00 / Illinois,Cook,102.01") == [
        0.1,
        0.1,
        0.5,
    ]
    assert found(table, "block / 170310101001000 / 170310102012005") == [0.1, 0.5]


def test_a_tract_number_that_can_be_read_two_ways(found, scored):
    assert found("tract,rate / 17031010100,.1", "county,tract / 17031,101") == [0.1]
    assert found("tract,rate / 17031000101,.2", "county,tract / 17031,101") == [0.2]
    both = "tract,rate / 17031010100,.1 / 17031000101,.2"
    assert found(both, "county,tract / 17031,101 / 17031,10100") == [0.2, 0.1]
    assert found(both, "county,tract / 17031,101 / 17031,1.01") == [0.1, 0.2]
    assert "six digits" in scored("county,tract / 17031,101", t=both, status=1).stderr


def test_a_county_needs_its_state(found, scored):
    lake = 'county,rate / "Lake County, Illinois",.2'
    assert found(lake, "state,county / IN,Lake / IL,Lake / ,Lake") == [None, 0.2, None]
    people = "state,county / IL,Cook / IL,031 / il,COOK CO. / IN,Lake / IN,17031 / ,Autauga / ON,Autauga"
    assert found(COUNTIES, people) == [0.3, 0.3, 0.3, 0.6, None, 0.7, None]
    for people in ("county / Cook / Lake", "county / 031"):
        assert "--within" in scored(people, t=COUNTIES, status=1).stderr
        assert found(COUNTIES, people, "--within", "IL")[0] == 0.3
    assert "--within" in scored("county / Autauga / Lake", t=COUNTIES).stderr
    assert found(GEOIDS, "tract / 010100", "--within", "Cook County, IL") == [0.1]


def test_a_table_that_does_not_say_where_it_is(found, scored):
    two_states = "state,county / IN,Lake / IL,Lake"
    assert found("county,rate / Lake,.2 / Cook,.3 / DuPage,.4", two_states) == [None, 0.2]
    assert found("county,rate / Lake,.2", two_states, entries='within = "Indiana"') == [0.2, None]
    assert "within" in scored(two_states, t="county,rate / Lake,.2", toml="", status=1).stderr
    assert found("county,rate / Lake,.2", "state,county / IN,Lake / IN,Porter") == [0.2, None]
    assert found("county,rate / Lake,.2", "county / Lake County") == [0.2]
    assert found("tract,rate / 010100,.2", "tract / 17031010100") == [0.2]
    assert "within" in scored("tract / 17031010100 / 06037010100", status=1).stderr


def test_short_codes_are_never_pooled_across_states(found, scored):
    table = "State FIPS Code,County FIPS Code,sick,people / 01,001,1,10 / 04,001,5,10"
    entries = 'keys = { county = "County FIPS Code" }\nnumerator = "sick"\ndenominator = "people"'
    assert found(table, "state,county / AL,001 / AZ,1", entries=entries) == [0.1, 0.5]
    assert "without its state" in scored("county / 001", status=1).stderr


def test_a_city_and_a_county_of_one_name(found, scored):
    table = "county,rate / 24005,.1 / 24510,.2"
    assert found(table, "state,county / MD,Baltimore County / MD,Baltimore City / MD,Baltimore") == [
        0.1,
        0.2,
        0.1,
    ]
    assert "also a city" in scored("state,county / MD,Baltimore").stderr
    assert found(
        "state,county,rate / MD,Baltimore,.1 / MD,Baltimore city,.2", "state,county / MD,Baltimore"
    ) == [0.1]


def test_a_finer_place_implies_the_coarser(found):
    assert found(COUNTIES, "tract / 17031010100 / 1001020100") == [0.3, 0.7]
    assert found(COUNTIES, "geoid / 170310101001 / 10010201001") == [0.3, 0.7]
    assert found(COUNTIES, "county,tract / 17097,17097010100 / ,17031010100") == [0.2, 0.3]
    assert found("state,rate / IL,.4 / IN,.5", 'county / 17031 / "Lake County, Indiana"') == [0.4, 0.5]


def test_nested_places_count_once(scored):
    tables = {
        "a": "block,rate / 120110101001000,.6",
        "b": "block_group,rate / 120110101001,.6",
        "c": "tract,rate / 12011010100,.6",
        "d": "county,rate / 12011,.6",
        "e": "state,rate / FL,.6",
    }
    people = "block / 120110101001000 / 120110101001001 / 120110101002000 / 120110102001000 / 120130101001000"
    done = scored(people, "-e", "bayes", "--base-rate", ".2", **tables)
    assert done.scores == [0.6] * 5 and [row["tables_matched"] for row in done.rows] == [*"54321"]


def test_rows_for_states_are_fallbacks_and_the_nation_is_the_total(scored, tmp_path):
    for table in (
        "fips,rate / 00000,.25 / 17000,.4 / 17031,.3",
        "state,county,rate / US,Total,.25 / IL,Total,.4 / IL,Cook,.3",
        'county,rate / United States,.25 / Illinois,.4 / "Cook County, IL",.3',
    ):
        people = "state,county / IL,Cook / IL,Lake / IL, / IN,Lake"
        done = scored(people, "-e", "mixture", "--explain", "--report", "report.json", t=table)
        assert done.scores == [0.3, 0.4, 0.4, 0.25]
        assert [row["t_cell"] for row in done.rows] == ["17031", "IL", "IL", ""]
        (report,) = json.loads((tmp_path / "report.json").read_text())["tables"]
        assert [report[name] for name in ("matched", "fallback")] == [1, 2]
    assert scored("state / IL", "-e", "mixture").scores == [0.4]


def test_counts_of_states_are_not_added_to_those_of_their_counties(probjoin, write):
    write("stats/t.csv", "fips,rate,count\n17000,.5,200\n17031,.4,100\n17097,.6,100\n18089,.2,200\n")
    assert json.loads(probjoin("check", "--stats", "stats", "--json").stdout)["base_rate"] == pytest.approx(
        0.35
    )


LINKS = "zip,county,district,market / 60601,17031,a,x / 60085,17097,b,x / 46312,18089,b,y"


@pytest.mark.parametrize("estimator", ["bayes", "decorrelated"])
@pytest.mark.parametrize("spelled", ["{0}", "zip"])
def test_a_crosswalk_gives_what_a_column_would(scored, write, estimator, spelled):
    tables = {
        "zip": "zip,rate,count / 60601,.7,50 / 46312,.4,50",
        "county": "county,rate,count / 17031,.6,900 / 17097,.2,700 / 18089,.5,600",
        "district": "district,rate / a,.6 / b,.3",
        "market": "market,rate / x,.5 / y,.2",
        "state": "state,rate / IL,.45 / IN,.35",
    }
    options = "-e", estimator, "--base-rate", ".4"
    by_columns = scored(LINKS, *options, **tables).scores
    write("stats/links.csv", LINKS.replace(" / ", "\n"))
    toml = "".join(
        f'[[table]]\nfile = "{key}.csv"\nkeys = {{ {spelled.format(key)} = "{key}" }}\n'
        f'crosswalk = {{ file = "links.csv", from = "zip", to = "{key}" }}\n'
        for key in ("county", "district", "market")
    )
    assert scored("zip / 60601 / 60085 / 46312", *options, toml=toml).scores == by_columns


def test_nested_crosswalks_give_fallbacks_anywhere(scored, probjoin, write):
    write("stats/links.csv", "ward,borough,region\nw1,north,r\nw2,north,r\nw3,south,r\n")
    toml = "".join(
        f'[[table]]\nfile = "{end}.csv"\n'
        f'crosswalk = {{ file = "links.csv", from = "{start}", to = "{end}", nested = true }}\n'
        for start, end in (("borough", "region"), ("ward", "borough"))
    )
    tables = {
        "ward": "ward,rate / w1,.7",
        "borough": "borough,rate / north,.6",
        "region": "region,rate / r,.5",
    }
    options = "-e", "bayes", "--base-rate", ".2"
    done = scored("ward / w1 / w2 / w3 / w4", *options, toml=toml, **tables)
    assert done.scores == [0.7, 0.6, 0.5, 0.2]
    probjoin("fit", "people.csv", "--stats", "stats", *options, "-o", "model.json")
    assert probjoin("score", "people.csv", "--model", "model.json").stdout == done.stdout


def test_a_state_that_is_no_place(scored):
    tables = {"zip": "zip,rate / 60601,.5", "state": "state,rate / active,.5 / lapsed,.1"}
    assert scored("zip,state / 60601,active", "-e", "bayes", "--base-rate", ".2", **tables).scores == [0.8]


ZIPS = "zip,rate,count / 00606,.9,1 / 00601,.8,1 / 60601,.2,3 / 60602,.6,1 / 10001,.4,5 / 06902,.5,5 / 10115,.7,1"


def test_three_digits_throughout_are_prefixes(found, scored, probjoin):
    assert found(ZIPS, "zip / 606 / 100 / 945 / 69") == [0.3, 0.4, None, 0.5]
    probjoin("fit", "people.csv", "--stats", "stats", "-e", "mixture", "-o", "model.json")
    assert "0.300000" in probjoin("score", "-", "--model", "model.json", stdin="zip\n606\n").stdout
    assert (
        found(ZIPS, "zip / 606XX") == found(ZIPS, "zip3 / 606") == found(ZIPS, "state,zip / IL,606") == [0.3]
    )

    assert "--zip-digits" in scored("zip / 606 / 601", status=1).stderr
    assert found(ZIPS, "zip / 606", "--zip-digits", "3") == [0.3]
    assert found(ZIPS, "zip / 606", "--zip-digits", "5") == found(ZIPS, "state,zip / PR,606") == [0.9]
    assert found(ZIPS, "zip" + " / 606" * 1000 + " / 60601")[-2:] == [0.9, 0.2]
    probjoin("fit", "people.csv", "--stats", "stats", "-e", "mixture", "-o", "model.json")
    assert "0.900000" in probjoin("score", "-", "--model", "model.json", stdin="zip\n606\n").stdout
    assert (
        "prefixes"
        in probjoin("score", "-", "--model", "model.json", stdin="zip\n606\n100\n", status=1).stderr
    )


def test_a_table_of_prefixes(found):
    for header in ("zip", "zip3"):
        assert found(f"{header},rate / 606,.3 / 100,.4 / 006,.5", "zip / 60601 / 10001-1234 / 606") == [
            0.3,
            0.4,
            0.5,
        ]


def test_zeros_are_restored_only_where_the_rest_agrees(found):
    assert found(ZIPS, "zip / 6011234 / 601 / 60601") == [0.8, 0.8, 0.2]
    assert found(ZIPS, "country,zip / AT,6902 / DE,10115 / USA,6902 / ,60601") == [None, None, 0.5, 0.2]
    assert found(ZIPS, "state,zip / TX,601") == [None]
    assert found(ZIPS, "state,zip / TX,601 / IL,60601 / CT,6902 / NY,10001 / TX,6902") == [
        None,
        0.2,
        0.5,
        0.4,
        None,
    ]
    assert found(ZIPS, "country,zip / MX,60601", "--column", "country=") == [0.2]
    assert found("plz,rate / 10115,.3", "country,plz / DE,10115") == [0.3]


def test_a_states_own_numbers_for_its_counties(found, scored):
    assert found("county,rate / Aspen,.1 / Birch,.2", "county_id,county_desc / 3,ASPEN") == [0.1]
    made_up = "state,county_code,county,rate / NC,001,Aspen,.1 / NC,003,Birch,.2"
    assert found(made_up, "state,county_id,county_desc / NC,3,ASPEN") == [0.1]
    table = "county,rate / 37001,.1 / 37003,.2 / 37005,.3"
    assert found(table, "state_cd,county_id,county_desc / NC,3,ALLEGHANY / NC,1,ALAMANCE / NC,3,") == [
        0.3,
        0.1,
        None,
    ]
    assert found(table, "state,county_code,county_name / NC,003,Alexander / NC,5,") == [0.2, 0.3]
    assert "not FIPS" in scored("state,county_id / NC,2 / NC,3 / NC,4", status=1).stderr
    own = "county_id,county_name,rate / 1,Alamance,.1 / 2,Alexander,.2 / 3,Alleghany,.3"
    assert found(own, "county / 37003") == [0.2]


def test_connecticut(scored):
    regions, old = "county,rate / 09110,.1 / 17031,.2", "county,rate / 09003,.1 / 17031,.2"
    assert "planning regions" in scored("state,county / CT,Hartford / IL,Cook", t=regions).stderr
    assert "planning regions" in scored("county / 09110", "--min-match", ".9", t=old, status=3).stderr


def test_other_countries_postcodes(found):
    assert found("postcode,rate / M5V,.1 / K1A,.2", "postcode / M5V 2T6 / m5v2t6 / M5W 1A1") == [
        0.1,
        0.1,
        None,
    ]
    assert found("postcode,rate / SW1A,.1 / E11,.2 / E1,.3", "postcode / SW1A 1AA / E1 1AA / e112ab") == [
        0.1,
        0.3,
        0.2,
    ]
    assert found("postcode,rate / E1 1,.3", "postcode / E1 1AA / E11 2AB") == [0.3, None]


def test_a_run_without_counties_never_reads_the_list_of_them(scored, tmp_path):
    scored("zip,state,county / 60601,IL,Cook", zip=ZIPS, state="state,rate / IL,.4 / IN,.5")
    counties.names.cache_clear()
    assert pj.check(pd.read_csv(tmp_path / "people.csv"), tmp_path / "stats")["ok"]
    assert counties.names.cache_info().currsize == 0


BLS = 'file = "bls2019_unemployment_county.xlsx"\nnumerator = "Unemployed"\ndenominator = "Labor Force"\n'
USDA = 'file = "ers2018_poverty_county.xls"\nsheet = "Poverty Data 2018"\nrate = "PCTPOVALL_2018"\n'
WAYS = [
    "county\n01001\n72153",
    "state,county\nAL,001\n72,153",
    "state,county\nAlabama,Autauga\nPR,Yauco Municipio",
    'county\n"Autauga County, AL"\n"Yauco, Puerto Rico"',
]


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (BLS, [0.027396, 0.146411]),
        (BLS + 'keys = { county = "County FIPS Code" }', [0.027396, 0.146411]),
        (BLS + 'keys = { county = "County Name/State Abbreviation" }', [0.027396, 0.146411]),
        (USDA, [0.138, 0.131]),
        (USDA + 'keys = { state = "Stabr", county = "Area_name" }', [0.138, 0.131]),
    ],
    ids=range(5),
)
def test_published_counties_however_they_are_named(probjoin, published, entries, expected):
    published(f"[[table]]\n{entries}")
    for people in WAYS:
        rows = records(probjoin("score", "-", "--stats", "stats", "-e", "mixture", stdin=people).stdout)
        assert [float(row["probability"]) for row in rows] == expected


def test_a_county_that_usda_does_not_list_gets_its_states_row(probjoin, published):
    published(f"[[table]]\n{USDA}")
    people = "county\n15005\n01999\n"
    rows = records(
        probjoin("score", "-", "--stats", "stats", "-e", "mixture", "--explain", stdin=people).stdout
    )
    assert [row["ers2018_poverty_county_cell"] for row in rows] == ["HI", "AL"]
    assert rows[1]["probability"] == "0.168000"


def test_a_tables_short_tract_numbers(found):
    table = "state,county,tract,rate / 17,31,101.0,.1 / 17,31,1.0,.2 / 17,31,100.0,.3"
    assert found(table, "tract / 17031010100 / 17031000100 / 17031010000") == [0.1, 0.2, 0.3]
    assert found("county,tract,rate / 17031,101,.1 / 17031,8400,.2", "tract / 17031840000") == [0.2]


def test_a_parent_is_that_of_the_same_address(found, scored):
    people = "state,county,work_state,work_county / IL,Cook,IN,Lake"
    assert found(COUNTIES, people, "--column", "county=work_county") == [0.6]
    assert (
        "its state"
        in scored("state,work_county / IL,Lake", "--column", "county=work_county", status=1).stderr
    )
    assert found(COUNTIES, "county,mail_state / Lake,IN", "--within", "IL") == [0.2]
    assert found(COUNTIES, "state,county / NA,17031 / Ill.,17031 / IL,17031") == [0.3] * 3


def test_a_column_of_numbers_that_may_be_a_states_own(found, scored):
    table, people = "county,rate / 39025,.1 / 39049,.2", "COUNTY_NUMBER,state / 25,OH"
    assert "not FIPS" in scored(people, t=table, status=1).stderr
    assert found(table, people, "--column", "county=COUNTY_NUMBER") == [0.1]


def test_one_city_says_nothing_of_another(found):
    table = "county,rate / 51159,.1 / 51760,.2 / 51600,.3"
    assert found(table, "state,county / VA,Richmond / VA,Richmond County / VA,Fairfax City") == [
        None,
        0.1,
        0.3,
    ]


def test_a_states_row_comes_after_every_other_source(found, write, scored):
    write("stats/links.csv", "zip,county\n60601,17031\n")
    table, entries = "county,rate / 17031,.3 / 17000,.1", 'crosswalk = "links.csv"'
    assert found(table, "zip,state,county / 60601,IL, / 60601,IL,Lake / 60602,IL,", entries=entries) == [
        0.3,
        0.1,
        0.1,
    ]
    assert "prefixes" in scored("zip / 606 / 101", status=1).stderr


def test_a_states_row_places_a_table_of_names(found):
    assert found("county,rate / Illinois,.1 / Lake County,.2", "state,county / IL,Lake / IN,Lake") == [
        0.2,
        None,
    ]


def test_a_crosswalk_from_names_is_placed_as_a_table_is(found, write):
    write("stats/links.csv", "county,region\nCook,a\nLake,b\nDuPage,a\n")
    entries = 'crosswalk = { file = "links.csv", from = "county", to = "region" }'
    assert found("region,rate / a,.1 / b,.2", "state,county / IL,Lake / IN,Lake", entries=entries) == [
        0.2,
        None,
    ]


def test_a_blocks_first_digit_is_its_group(found):
    assert found("block_group,rate / 170310101001,.1", "state,county,tract,block / 17,031,010100,1000") == [
        0.1
    ]


def test_places_abroad(found):
    assert found("county,rate / Kent,.1 / Essex,.2 / Devon,.3", "county,country / Kent,UK") == [0.1]
    assert found("country,zip,rate / DE,10115,.1 / US,10115,.2", "zip,country / 10115,DE / 10115,USA") == [
        0.1,
        0.2,
    ]
    assert found("zcta,rate / 06902,.1 / 60601,.2", "zip / 6902 AB / 60601") == [None, 0.2]
    assert found("postcode,rate / 6902,.1", "postcode / 6902 AB") == [0.1]
    assert found("postcode,rate / SW1,.1 / E14,.2 / M1 1,.3", "postcode / SW1A 1AA / E14 5AB / SW1") == [
        0.1,
        0.2,
        0.1,
    ]
