"""People's keys against tables' keys, as each side really spells them."""

import json

import pytest

from support import records


@pytest.fixture
def rates(probjoin, write):
    """Each person's rate in one table, or None where it has none. Fields must come out as they went in."""

    def look_up(table, header, people, *options):
        write("stats/table.csv", table)
        text = "".join(f'{n},"{person}"\n' for n, person in enumerate(people))
        done = probjoin(
            "score", "-", "--stats", "stats", "-e", "mixture", *options, stdin=f"id,{header}\n{text}"
        )
        rows = records(done.stdout)
        assert [row[header] for row in rows] == people
        return [float(row["probability"]) if row["tables_matched"] == "1" else None for row in rows]

    return look_up


@pytest.mark.parametrize("key", ["02134", "2134", "ZCTA5 02134", "860Z200US02134", "8600000US02134"])
def test_zip_codes(rates, key):
    people = ["02134", "2134", "2134.0", "02134-1234", "021341234", "21341234", " 02134 ", "235656", "60690"]
    assert rates(f"zip,rate\n{key},.3\n23565,.9\n", "zip", people) == [0.3] * 7 + [None, None]


def test_zip_plus_four_is_cut_short_only_where_it_is_one(probjoin, write):
    write("stats/zip.csv", "zip,rate\n02134,.3\n")
    zips = ["02134-1234", "021341234", "02134-123x", "02134x1234", "0213412345", "02134-12345"]
    done = probjoin("total", "-", "--stats", "stats", "--by", "zip", stdin="zip\n" + "\n".join(zips[:2]))
    assert [row["zip"] for row in records(done.stdout)] == zips[:2]
    done = probjoin("score", "-", "--stats", "stats", stdin="zip\n" + "\n".join(zips))
    assert [row["tables_matched"] for row in records(done.stdout)] == [*"110000"]


def test_the_report_says_why_people_did_not_match(rates, tmp_path):
    rates("zip,rate\n60601,.3\n", "zip", ["235656", "", "60690", "60690", "60601"], "--report", "report.json")
    (table,) = json.loads((tmp_path / "report.json").read_text())["tables"]
    assert [table[name] for name in ("matched", "invalid", "blank", "unlisted")] == [1, 1, 1, 2]
    assert table["commonest_unmatched"][0] == {"key": "60690", "people": 2}


@pytest.mark.parametrize("key", ["zip", "party", "age", "sex"])
def test_blanks_never_join(rates, key):
    assert rates(f"{key},rate\n,.9\n101,.2\n,.8\n", key, ["", " ", "101"]) == [None, None, 0.2]


def test_sexes(rates):
    people = ["M", "m", " Male ", "MEN", "w", "Women", "U", "X"]
    assert rates("sex,rate\nmale,.4\nF,.6\nX,.5\n", "Gender", people) == [0.4] * 4 + [0.6, 0.6, None, 0.5]


def test_a_cell_that_lists_several_labels(rates):
    assert rates("sex,rate\nm|d|o,.4\nw,.6\n", "sex", ["male", "d", "O", "F"]) == [0.4, 0.4, 0.4, 0.6]


@pytest.mark.parametrize(
    "bands",
    [
        ("under 18", "18 to 24", "25-34", "65+"),
        ("Y_LT18", "Y18-24", "Y25-34", "Y_GE65"),
        ("Under 18 years", "18 to 24 years", "25 to 34 years", "65 years and over"),
        ("<18", "18–24", "25 – 34", ">=65"),
        ("0-17", "18-25", "25-34", "over 64"),
        ('"[0, 18)"', '"[18, 25)"', '"(24, 34]"', '"[65, inf)"'),
    ],
)
def test_age_bands(rates, bands):
    table = "age,rate\n" + "".join(f"{band},.{n}\n" for n, band in enumerate(bands, 1))
    people = ["17", "18", "24", "23.0", "24.9", "25", "65", "110", "20-24", "263", "-1", "50", "old"]
    assert rates(table, "age", people) == [0.1, 0.2, 0.2, 0.2, 0.2, 0.3, 0.4, 0.4, 0.2] + [None] * 4


def test_the_narrowest_band_that_has_a_rate_wins(rates, probjoin, write):
    assert rates("age,rate\n60+,.5\n60-69,.4\n", "age", ["60", "69", "70"]) == [0.4, 0.4, 0.5]
    write("stats/table.csv", "sex,age,rate\nM,60+,.5\nM,60-69,(X)\nF,60+,.6\nF,60-69,.7\n")
    done = probjoin("score", "-", "--stats", "stats", "-e", "mixture", stdin="sex,age\nM,61\nF,61\n")
    assert [row["probability"] for row in records(done.stdout)] == ["0.500000", "0.700000"]


AGES = "age,rate\n23,.23\n24,.24\n"


@pytest.mark.parametrize(
    ("header", "births"),
    [
        ("dob", ["2000-11-05", "2000-11-06"]),
        ("Date of Birth", ["11/05/2000", "11/26/2000"]),
        ("birth_date", ["05/11/2000", "26.11.2000"]),
        ("DOB", ["5 Nov 2000", "November 6th, 2000"]),
        ("birthdate", ["20001105", "2000-11-06T00:00:00"]),
        ("dob", ["05-NOV-00", "11/26/00"]),
        ("dob", ["36835", "36836"]),
        ("birth_year", ["2000", "2001.0"]),
    ],
)
def test_births_become_ages(rates, header, births):
    assert rates(AGES, header, [*births, "", "unknown"], "--as-of", "2024-11-05") == [0.24, 0.23, None, None]


def test_an_order_of_day_and_month_that_the_column_does_not_settle(probjoin, write, tmp_path):
    write("stats/age.csv", AGES)
    write("doubtful.csv", "dob\n12/01/2000\n")
    write("settled.csv", "dob\n" + "12/01/2000\n" * 100_000 + "25/01/2000\n")
    options = ("--stats", "stats", "--as-of", "2024-06-01")
    error = probjoin("score", "doubtful.csv", *options, status=1).stderr
    assert "--date-order" in error and "doubtful.csv:2" in error and "12/01" not in error
    assert "0.230000" in probjoin("score", "doubtful.csv", *options, "--date-order", "mdy").stdout

    probjoin("fit", "settled.csv", *options, "-o", "model.json", "--report", "report.json")
    assert json.loads((tmp_path / "report.json").read_text())["as_of"] == "2024-06-01"
    assert "0.240000" in probjoin("score", "doubtful.csv", "--model", "model.json").stdout
    other_order = probjoin("score", "-", "--model", "model.json", stdin="dob\n01/25/2000\n", status=1)
    assert "stdin:2" in other_order.stderr and "--date-order" in other_order.stderr


def test_check_and_score_both_take_a_date_order_from_probjoin_toml(probjoin, write):
    write("stats/age.csv", AGES)
    write("stats/probjoin.toml", 'date_order = "mdy"\nas_of = 2024-06-01\n')
    write("people.csv", "dob\n12/01/2000\n25/01/2000\n")
    for command in ("score", "check"):
        assert "1 invalid" in probjoin(command, "people.csv", "--stats", "stats").stderr


def test_states_and_counties(rates):
    people = ["IL", "Illinois", "ILLINOIS", "il", "17", "Ontario", "Guam"]
    assert rates("state,rate\nIllinois,.7\nontario,.2\nUS,.5\n", "state", people) == [0.7] * 5 + [0.2, None]
    assert rates("county,rate\n1001,.1\n0500000US17031,.2\n", "county", ["01001", "1001", "17031"]) == [
        0.1,
        0.1,
        0.2,
    ]
    names = 'county,rate\n"Cook County, Illinois",.1\n"Lake County, Illinois",.2\n"Lake County, Ohio",.3\n'
    assert rates(names, "county", ["COOK, IL", "Cook", "Lake County, OH"]) == [0.1, None, 0.3]


def test_surnames(rates):
    table = (
        "surname,rate\nNULL,.1\nNAN,.2\nNA,.3\nTRUE,.4\nMUNOZ,.5\nOBRIEN,.6\nSMITH,.7\nYANIV,.8\nYAN,.01\n"
    )
    table += "NASR,.9\nALL,.11\nOVERALL,.12\nUS,.13\nDELACRUZ,.14\n"
    people = ["Null", "Nan", "NA", "True", "Muñoz", "O'Brien", "Smith Jr.", "Yaniv", "Nasr"]
    people += ["All", "Overall", "Us", "de la Cruz, III", "Smith-Qux", "Smithiv"]
    expected = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.11, 0.12, 0.13, 0.14, 0.7, None]
    assert rates(table, "Last Name", people) == expected


def test_other_labels(rates):
    assert rates("ward,rate\n007,.1\nNorth  End,.2\nGrüne,.3\n", "Ward", ["7", "north end", "GRUNE"]) == [
        0.1,
        0.2,
        0.3,
    ]
    assert rates("union,rate\nyes,.1\nno,.2\n", "union", ["TRUE", "0", "maybe"]) == [0.1, 0.2, None]
    assert rates("precinct,rate\n1-2,.1\n1-3,.2\n", "precinct", ["1-3", "2"]) == [0.2, None]
    incomes = 'income,rate\n"Less than $10,000",.1\n"$10,000 to $14,999",.2\n"$15,000 or more",.3\n'
    assert rates(incomes, "income", ["0", "14999.50", "$15,000", "lots"]) == [0.1, 0.2, 0.3, None]


@pytest.mark.parametrize("header", ["Zip Code", "zip_code", "ZCTA", "mail_zip", "PostalCode"])
def test_headers_that_name_the_same_key(rates, header):
    assert rates("ZIP,rate\n60601,.3\n", header, ["60601"]) == [0.3]


def test_two_candidate_columns(probjoin, write):
    write("stats/zip.csv", "zip,rate\n60601,.3\n60602,.6\n")
    score = ("score", "-", "--stats", "stats")
    assert "0.600000" in probjoin(*score, stdin="mail_zip,zip\n60601,60602\n").stdout
    both = "mail_zip,home_zip\n60601,60602\n"
    assert "--column" in probjoin(*score, stdin=both, status=1).stderr
    assert "0.300000" in probjoin(*score, "--column", "zip=mail_zip", stdin=both).stdout
    assert "work_zip" in probjoin(*score, stdin="work_zip\n60601\n", status=1).stderr
    assert "the keys are zip" in probjoin(*score, "--column", "zap=mail_zip", stdin=both, status=2).stderr


def test_a_table_that_matches_nobody_is_never_silent(probjoin, write):
    write("stats/party.csv", "party,rate\nDemocrat,.3\nRepublican,.6\n")
    said = probjoin("score", "-", "--stats", "stats", stdin="party\nDEM\nREP\n").stderr
    assert all(word in said for word in ("party", "none", "DEM", "democrat"))
    said = probjoin("score", "-", "--stats", "stats", stdin="name,zip\nAda,60601\n", status=1).stderr
    assert all(word in said for word in ("party", "democrat", "zip", "--column"))


def test_a_first_line_that_may_be_a_person_is_not_quoted(probjoin, write):
    write("stats/zip.csv", "zip,rate\n60601,.3\n")
    said = probjoin("score", "-", "--stats", "stats", stdin="Ada,60601\nBo,60601\n", status=1).stderr
    assert "--names" in said and "Ada" not in said


def test_crosswalks(rates, write, probjoin):
    write("stats/links.csv", "ZIP_CODE,PO_NAME,zcta\n60690,Chicago,60603\n60603,Chicago,60603\n")
    write("stats/probjoin.toml", '[[table]]\nfile = "table.csv"\ncrosswalk = "links.csv"\n')
    assert rates("zcta,rate\n60603,.3\n60601,.4\n", "zip", ["60690", "60601", "60691"]) == [0.3, 0.4, None]

    write("stats/links.csv", "zip,county,share\n60601,17043,.1\n60601,17031,.9\n")
    write("stats/table.csv", "county,rate\n17031,.3\n17043,.4\n")
    assert "weight" in probjoin("check", "--stats", "stats", status=1).stderr
    write(
        "stats/probjoin.toml",
        '[[table]]\nfile = "table.csv"\ncrosswalk = { file = "links.csv", weight = "share" }\n',
    )
    assert rates("county,rate\n17031,.3\n17043,.4\n", "zip", ["60601", "17043"]) == [0.3, None]


def test_known_outcomes(probjoin, write):
    write("stats/sex.csv", "sex,rate\nM,.4\n")
    answers = ["True (confirmed by phone call)", "yes", "Y", "1", "no", "FALSE", "0", ""]
    people = "sex,voted\n" + "".join(f"M,{answer}\n" for answer in answers)
    score = ("score", "-", "--stats", "stats", "--known", "voted")
    assert [float(row["probability"]) for row in records(probjoin(*score, stdin=people).stdout)] == [
        1
    ] * 4 + [0] * 3 + [0.4]
    error = probjoin(*score, stdin=people + "M,no answer\n", status=1).stderr
    assert "stdin:10" in error and "no answer" not in error
