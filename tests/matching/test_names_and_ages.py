"""Names, dates of birth, whom the outcome is about, and finding columns."""

import json
from datetime import datetime

import pandas as pd
import polars as pl
import pytest

import probjoin_cli as pj
from support import records

SURNAMES = (
    "surname,rate / GARCIA,.1 / LOPEZ,.2 / GARCIALOPEZ,.3 / NA,.4 / NULL,.5 / DE,.6 / IVANOV,.7 / CRUZ,.8"
)


def test_the_whole_name_is_tried_before_its_parts(found):
    people = "surname / Garcia Lopez / Garcia Qux / Qux Lopez / Lopez DDS / J Lopez / Dr. López / Иванов"
    assert found(SURNAMES, people) == [0.3, 0.1, 0.2, 0.2, 0.2, 0.2, 0.7]
    assert found(SURNAMES, 'surname / De Qux / de la Cruz / "Qux, Garcia" / Qux Cruz Motors') == [
        None,
        0.8,
        None,
        None,
    ]
    assert found(SURNAMES, "surname / N/A / n.a. / Na / Null") == [None, None, 0.4, 0.5]


def test_first_names(found):
    table = "firstname,rate / Łukasz,.1 / THOR,.2 / MARY,.3 / 王,.4 / 汪,.5"
    people = "First Name / Lukasz / Þór / Mary Ann / J. Mary / 汪 / Wang"
    assert found(table, people) == [0.1, 0.2, 0.3, 0.3, 0.5, None]


def test_the_row_for_all_other_names(scored, tmp_path):
    table = "surname,rate / SMITH,.2 / ALL OTHER NAMES,.7"
    done = scored("id,surname / 1,Smith / 2,Qux / 3,", "-e", "mixture", "--report", "r.json", t=table)
    assert done.scores[:2] == [0.2, 0.7] and [row["tables_matched"] for row in done.rows] == [*"100"]
    (report,) = json.loads((tmp_path / "r.json").read_text())["tables"]
    assert [report[name] for name in ("matched", "fallback", "unlisted", "blank")] == [1, 1, 1, 1]

    toml = '[[table]]\nfile = "t.csv"\nother = "Minor parties"'
    table = "party,rate / D,.2 / R,.3 / minor parties,.7"
    assert scored("party / Green", "-e", "mixture", t=table, toml=toml).scores == [0.7]
    assert "no row" in scored("party / Green", toml=toml.replace("Minor", "Small"), status=1).stderr


def test_first_names_as_published(probjoin, published):
    for column, name, expected in (("pctwhite", "Aaron", "0.916070"), ("pctblack", "Qxz", "0.115410")):
        published(f'[[table]]\nfile = "tzioumis_first_names.xlsx"\nsheet = "Data"\nrate = "{column}"')
        assert (
            expected
            in probjoin("score", "-", "--stats", "stats", "-e", "mixture", stdin=f"first\n{name}").stdout
        )


def test_fallback_columns(scored, probjoin):
    people = "last_name,co_last_name / Garcia,Lopez / Qux,Lopez / ,Lopez / Qux,Zed"
    table = SURNAMES + " / ALL OTHER NAMES,.9"
    option = "--column", "surname=last_name,co_last_name"
    done = scored(people, "-e", "mixture", "--explain", *option, t=table)
    assert done.scores == [0.1, 0.2, 0.2, 0.9]
    assert [row["t_column"] for row in done.rows] == [
        "last_name",
        "co_last_name",
        "co_last_name",
        "last_name",
    ]
    shown = probjoin("explain", "people.csv", "--stats", "stats", "--row", "2", "--json", *option).stdout
    assert [json.loads(shown)["tables"][0][name] for name in ("column", "cell")] == [
        "co_last_name",
        {"surname": "LOPEZ"},
    ]
    toml = 'columns = { surname = ["last_name", "co_last_name"] }'
    assert scored(people, "-e", "mixture", toml=toml).scores == done.scores


AGES = "age,rate / 18-24,.1 / 25-44,.2 / 45-64,.3 / 65+,.4"
TODAY = "--as-of", "2024-06-01"


def test_births_of_six_digits(found, scored):
    assert found("age,rate / 34,.1", "dob / 030490 / 30490", "--date-order", "mdy", *TODAY) == [0.1, 0.1]
    assert found("age,rate / 34,.1", "dob / 900304 / 891231", *TODAY) == [0.1, 0.1]
    assert found("age,rate / 34,.1", "dob / 3251990", *TODAY) == [0.1]
    assert "--date-order" in scored("dob / 030490", status=1).stderr


def test_placeholder_births_are_no_age(scored):
    done = scored(
        "dob / 1900-01-01 / 01/01/1901 / 1/1/1900 0:00 / 1925-01-01", "-e", "mixture", *TODAY, t=AGES
    )
    assert [row["tables_matched"] for row in done.rows] == [*"0001"] and "3 invalid" in done.stderr


def test_a_column_of_dates_and_numbers(write, tmp_path):
    write("stats/age.csv", "age,rate\n34,.1\n19,.2\n")
    people = pd.DataFrame({"dob": [datetime(1990, 3, 4), 32936, 2005]})
    scored = pj.score(people, tmp_path / "stats", estimator="mixture", as_of="2024-06-01")
    assert list(scored["probability"]) == [0.1, 0.1, 0.2]


@pytest.mark.parametrize("rows", [1000, 100_000])
def test_an_order_that_shows_far_down(found, probjoin, rows):
    start = "dob" + " / 1950-01-02" * rows
    far = start + " / 07/01/1979" + " / 1950-01-02" * rows + " / 03/25/1990"
    assert found(AGES, far, *TODAY)[rows] == 0.2
    near = (start + " / 03/25/1990 / 07/01/1979").replace(" / ", "\n")
    piped = probjoin("score", "-", "--stats", "stats", "-e", "mixture", *TODAY, stdin=near)
    assert piped.stdout.endswith("07/01/1979,0.200000,false,1\n")


CHILDREN = "age,sex,voted / 3,F,no / 30,F,yes / 0-4,M, / 70,M,no / ,M,"


def test_children_get_no_score_from_tables_of_adults(scored, probjoin, tmp_path):
    tables = {"age": AGES, "sex": "sex,rate / F,.3 / M,.2"}
    done = scored(CHILDREN, "--explain", "--report", "r.json", **tables)
    assert [score is None for score in done.scores] == [True, False, True, False, False]
    assert (done.rows[0]["prediction"], done.rows[0]["tables_matched"]) == ("", "0")
    assert "2 of 5 people are left out" in done.stderr
    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["people"], report["outside"], report["tables"][1]["match_rate"]) == (5, 2, 1)
    adults = scored("age,sex,voted / 30,F,yes / 70,M,no / ,M,").scores
    assert adults == [score for score in done.scores if score is not None]

    scored(CHILDREN, "--min-match", ".6")
    options = "people.csv", "--stats", "stats"
    assert [row["people"] for row in records(probjoin("total", *options, "--by", "sex").stdout)] == ["1", "2"]
    graded = json.loads(probjoin("evaluate", *options, "--known", "voted", "--json").stdout)
    assert (graded["known"], graded["outside"]) == (2, 2)
    assert "outside" in probjoin("explain", *options, "--row", "1", status=1).stderr
    assert (
        json.loads(probjoin("explain", *options, "--row", "4", "--json").stdout)["probability"] == adults[1]
    )
    assert "everyone is outside" in scored("age,sex / 3,F", "--min-match", ".5", status=3).stderr


def test_who_counts_as_a_child(scored):
    assert scored("age / 15 / 16", "-e", "mixture", t="age,rate / 16-64,.2").scores == [None, 0.2]
    assert scored("age / 17 / 18", "-e", "mixture", t="age,rate / 50+,.2").scores == [None, 0.2]
    assert scored("age / 3", "-e", "mixture", t="age,rate / 0-17,(X) / 18+,.2").scores == [0.2]
    assert scored("age / 3", "-e", "mixture", "--applies-to", "age=0+", t=AGES).scores == [0.25]


def test_applies_to(scored):
    people = (
        "age,sex,state,zip / 30,F,IL,60601 / 30,M,IL,60601 / 70,F,IL,60601 / 30,F,OH,60601 / 30,,IN,60601"
    )
    toml = 'applies_to = { age = "18-64", sex = "women", state = ["Illinois", "IN"] }'
    assert scored(people, "-e", "mixture", toml=toml, t="zip,rate / 60601,.3").scores == [
        0.3,
        None,
        None,
        None,
        0.3,
    ]
    assert "needs the people's age" in scored("zip / 60601", status=1).stderr


@pytest.mark.parametrize("library", [pd, pl])
def test_blank_scores_are_nulls_in_frames(write, tmp_path, library):
    write("stats/age.csv", AGES.replace(" / ", "\n"))
    people = library.DataFrame({"age": [3, 30, 30], "club": ["a", "b", "b"]})
    scored = pj.score(people, tmp_path / "stats", estimator="mixture")
    assert [pd.isna(each) for name in ("probability", "prediction") for each in scored[name]] == [1, 0, 0] * 2
    assert list(pj.total(people, tmp_path / "stats", by="club")["club"]) == ["b"]


@pytest.mark.parametrize(
    ("table", "people"),
    [
        ("sex,age,rate / F,18+,.3 / M,18+,.6", "Legal Sex,age / F,30"),
        ("sex,rate / F,.3 / M,.6", "sex_at_birth / F"),
        ("state,rate / IL,.3 / IN,.6", "ST / IL"),
        ("state,rate / IL,.3 / IN,.6", "state,addr_state / active,IL"),
        ("surname,rate / SMITH,.3 / LEE,.6", "FIRST,LAST / Lee,Smith"),
        ("zip,rate / 60601,.3", "Default Address Zip / 60601"),
        ("zip,rate / 60601,.3", "RESIDENTIAL_ZIP,RESIDENTIAL_ZIP_PLUS4 / 60601,1234"),
        ("party,rate / DEM,.3 / REP,.6", "party_cd / DEM"),
        ("Country Name,Country Code,rate / Spain,ESP,.3 / Chad,TCD,.6", "country / ESP"),
        ("Country Name,Country Code,rate / Spain,ESP,.3 / Chad,TCD,.6", "country / Spain"),
        ("county,rate / 17097,.3 / 18089,.6", "res_county,res_state,mail_state / Lake,IL,IN"),
    ],
)
def test_columns_whose_values_bear_their_name_out(found, table, people):
    assert found(table, people) == [0.3]


@pytest.mark.parametrize(
    ("table", "people", "said"),
    [
        ("state,rate / IL,.3", "ST / Main St", "--column state=COLUMN"),
        ("surname,rate / SMITH,.3", "LAST / 2020-01-01", "--column surname=COLUMN"),
        (AGES, "spouse_age / 30", "--column age=spouse_age"),
        ("sex,age,rate / F,18+,.3 / M,18+,.6", "Qux,age / F,30", "--column sex="),
    ],
)
def test_columns_that_are_not_assumed(scored, table, people, said):
    error = scored(people, t=table, status=1).stderr
    assert said in error and "where" not in error


def test_more_spellings_of_sexes_and_ages(found, scored):
    for table in ("sex,rate / Men+,.3 / Women+,.5 / Total - Gender,.45", "sexe,rate / H,.3 / F,.5 / E,.45"):
        assert scored("sex / male / F / X", "-e", "mixture", t=table).scores == [0.3, 0.5, 0.45]
    assert "mujer" in scored("sex / male", t="sexo,rate / H,.3 / M,.5", status=1).stderr
    assert found("age,rate / 1,.1 / 1-4,.2 / 5-9,.3", "age / 0 / 1") == [0.1, 0.2]


def test_relabel_and_extract(found, scored):
    table = "age,precinct,rate / AGE1844,1107 - FIRST WARD,.1 / AGE45,1107 - FIRST WARD,.2"
    entries = "relabel = { age = { AGE1844 = '18-44', age45 = '45+' } }\nextract = { precinct = '^(\\d+)' }"
    top = "extract = { precinct = 'P-(\\d+)' }\nrelabel = { age = { senior = 70 } }"
    assert found(table, "age,precinct / 30,P-1107 / Senior,1107", entries=entries, top=top) == [0.1, 0.2]
    flags = "--extract", r"precinct=\d+", "--relabel", "age:senior=65+"
    assert found(table, "age,precinct / senior,P-1107", *flags, entries=entries) == [0.2]

    people = "sex,result / M,Not Home / M,Will vote"
    toml = 'known = "result"\nrelabel.known = { "Not Home" = "", "will vote" = "yes" }'
    assert scored(people, "-e", "mixture", t="sex,rate / M,.4", toml=toml).scores == [0.4, 1]
    assert "no table has the key" in scored(people, "--relabel", "sez:1=M", status=2).stderr
    assert "regular expression" in scored(people, "--extract", "sex=(", status=2).stderr


def test_numbers_whose_column_shows_what_they_are(found):
    assert found(AGES, "birth_year / 1990 / 9999 / 8888", *TODAY) == [0.2, None, None]
    assert found(AGES, "dob / 31290 / 12590", "--date-order", "mdy", *TODAY) == [0.2, 0.2]
    assert found(AGES, "dob / 200112 / 198507", *TODAY) == [0.1, 0.2]
    assert found(AGES, "dob / 25MAR1955:00:00:00", *TODAY) == [0.4]
    assert found("age,rate / 0,.1 / 1-4,.2", "age / 6 months / 18 mo") == [0.1, 0.2]


def test_a_population_that_nobody_could_be_in(scored):
    people = "age,state,county,zip / 30,IL,Cook,60601"
    for given in ("county=Cook", "zip=606"):
        scored(people, "--applies-to", given, t=AGES, status=2)
    for given in ("county=Cook County, IL", "zip3=606|607"):
        assert scored(people, "-e", "mixture", "--applies-to", given).scores == [0.2]


def test_two_spellings_of_one_name_in_a_table(found):
    assert found("first_name,rate / José,.1 / Jose,.2", "first_name / José") == [0.2]


def test_labels_without_what_stands_between_their_words(found):
    table = "town,rate / O'Hare,.1 / Southend-on-Sea,.2 / A+,.3"
    assert found(table, "town / OHARE / Southend on Sea / A-") == [0.1, 0.2, None]
    assert found("ward,rate / 1,.1", "ward / 001") == [0.1]
