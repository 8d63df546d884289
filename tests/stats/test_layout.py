"""Layouts that publishers use, and probjoin.toml."""

import json
import tomllib

import numpy as np
import pytest

from probjoin_cli.errors import DataError
from simulation import column, csv_text
from support import cells

BY_STATE_AND_SEX = {"IL/female": 0.7, "IL/male": 0.6, "OH/female": 0.5, "OH/male": 0.4}
TIDY = "state,sex,rate\nIL,M,.6\nIL,F,.7\nOH,M,.4\nOH,F,.5\n"


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        (
            "Table 1. Turnout, by sex,,\nYear:,2020,\n\n"
            + TIDY
            + "\nSource: Clerk, 2021\n1 Some rows are rounded to fit.\n",
            None,
        ),
        (TIDY + "state,sex,rate\n,,\nNote: rounded,,\n", None),
        ("state,sex,rate\nIL,M,.6\n,F,.7\nOH,M,.4\n,F,.5\n", None),
        ("state,sex,rate\n(code),(label),(fraction)\n" + TIDY.partition("\n")[2], None),
        ("state,sex,Voted,\n,,rate,note\nIL,M,.6,\nIL,F,.7,a\nOH,M,.4,\nOH,F,.5,\n", None),
        (
            "who,rate\nIllinois,\nMen,.6\nWomen,.7\nOhio,\nMen,.4\nWomen,.5\n",
            'keys = { state = "section", sex = "who" }',
        ),
        (
            "who,rate\nIllinois,.65\nMen,.6\nWomen,.7\nOhio,.45\nMen,.4\nWomen,.5\n",
            'keys = { state = "section", sex = "who" }',
        ),
        ("state,Men,Women\nIL,.6,.7\nOH,.4,.5\n", 'across = "sex"\nrate = ["Men", "Women"]'),
        ("state,a,b\nIL,.6,.7\nOH,.4,.5\n", 'across = "sex"\nrate = { male = "a", female = 3 }'),
        (
            "state,Men,,Women,\n,voted,all,voted,all\nIL,6,10,7,10\nOH,4,10,5,10\n",
            'across = "sex"\nnumerator = ["Men voted", "Women voted"]\ndenominator = ["Men all", "Women all"]',
        ),
        ("state,sex,2016,2020\nIL,M,0,.6\nIL,F,0,.7\nOH,M,0,.4\nOH,F,0,.5\n", 'rate = "2020"'),
        (
            "year,state,sex,rate\n2020,IL,M,.6\n,,F,.7\n,OH,M,.4\n,,F,.5\n2016,IL,M,0\n,,F,0\n",
            "where = { year = 2020 }",
        ),
        (TIDY.replace("sex", "group") + "OH,White alone,.9\n", 'keys = { state = "STATE", sex = "Group" }'),
    ],
    ids=lambda value: "",
)
def test_layouts(table, text, entries):
    assert cells(table(text, entries)) == BY_STATE_AND_SEX


def test_a_long_table_with_notes_and_faults_far_down(table):
    rows = [f'{n:05},"0.{n % 9 + 1}"\r\n' for n in range(99_000)]
    rows[70_000:70_000] = ["Source: page 2,\r\n", "zip,rate\r\n"]
    assert cells(table("zip,rate\r\n" + "".join(rows))) == {
        f"{n:05}": (n % 9 + 1) / 10 for n in range(99_000)
    }
    rows[20_000] = "20000,soon\r\n"
    with pytest.raises(DataError, match=r"t\.csv:20002: "):
        table("zip,rate\r\n" + "".join(rows))


def test_sections_that_name_the_key(table):
    text = "label,rate\nAGE,\n18-24,.3\n25+,.6\nYEARS AT ADDRESS,\n18-24,.9\n"
    assert cells(table(text, 'keys = { age = "label" }\nwhere = { section = "age" }')) == {
        "18-24": 0.3,
        "25+": 0.6,
    }
    with pytest.raises(DataError, match='section = "AGE"'):
        table(text, 'keys = { age = "label" }')


def test_a_stray_blank_key_is_not_filled_from_above(table):
    assert cells(table(TIDY + ",U,.1\n")) == BY_STATE_AND_SEX


def test_columns_that_only_describe_a_place_are_not_keys(table):
    text = "zip,name,state,rate\n60601,Loop,IL,.2\n43004,Blacklick,OH,.3\n"
    assert table(text, keys=["zip", "name", "state"]).keys == ("zip",)
    assert table("zip,party,rate\n60601,D,.2\n60602,R,.3\n", keys=["zip", "party"]).keys == ("zip", "party")
    assert cells(table("state,county,rate\nIL,31,.2\n", keys=["state", "county"])) == {"17031": 0.2}


def test_columns_that_share_a_name_with_the_peoples_by_chance(table):
    assert cells(table("id,party,voted\n1,D,.6\n2,R,.5\n", keys=["id", "party", "voted"])) == {
        "d": 0.6,
        "r": 0.5,
    }


def test_a_key_that_people_lack_is_never_dropped_silently(probjoin, write):
    write("stats/t.csv", "sex,age,rate\nF,18-44,.3\nF,45+,.5\n")
    assert "also by sex" in probjoin("score", "-", "--stats", "stats", stdin="age\n30\n").stderr


@pytest.mark.parametrize(
    ("entries", "said"),
    [
        ('rates = "rate"', "unknown entry 'rates'; is it rate?"),
        ('known = "voted"', "above the first"),
        ("scale = -1", "scale must be"),
        ('rate = "turnout"', 'no column has that name; there are "state", "sex", "rate"'),
        ('where = { state = "TX" }', 'there are "IL", "OH"'),
        ('numerator = "rate"', "go together"),
        ("rate = “rate”", "straight quotes"),
    ],
)
def test_mistakes_in_the_spec(table, entries, said):
    with pytest.raises(DataError) as raised:
        table(TIDY, entries)
    assert said in str(raised.value)


def test_other_files_in_the_folder_are_ignored(probjoin, write):
    write("stats/t.csv", TIDY)
    for name in (
        "README.txt",
        "README.md",
        ".DS_Store",
        ".~lock.t.csv#",
        "~$t.xlsx",
        "t.csv~",
        "old/t.csv",
        "draft.csv",
    ):
        write(f"stats/{name}", "not a table")
    write("stats/probjoin.toml", 'ignore = ["draft*"]')
    assert [
        each["name"] for each in json.loads(probjoin("check", "--stats", "stats", "--json").stdout)["tables"]
    ] == ["t"]


def test_check_reports_every_problem_at_once(probjoin, write):
    write("stats/a.csv", "zip,rate\n60601,7\n60602,.1\n60603,.2\n")
    write("stats/b.csv", "sex,rate\nM,.1\nM,.2\n")
    write("stats/c.csv", "party,rate\nD,.1\n")
    write("stats/d.csv", "age,rate\n18-44,.3\n45+,(X)\n")
    people = write("people.csv", "zip,sex,age,voted\n60601,M,50,perhaps\n60601,M,20,\n")
    done = probjoin("check", people, "--stats", "stats", "--known", "voted", "--json", status=1)
    report = json.loads(done.stdout)
    assert len(report["problems"]) == 4 and all(problem in done.stderr for problem in report["problems"])
    ages = report["tables"][-1]
    assert (ages["match_rate"], ages["missing_cells"], ages["commonest_unmatched"][0]["key"]) == (
        0.5,
        1,
        "50",
    )


def test_the_toml_that_check_prints_reads_the_same_table(probjoin, write):
    write(
        "stats/t.csv",
        "Turnout (in thousands)\n\nSex;Prozent;± 90%;Population\nw;40,5;1,2;1.200,5\nm;38;1,1;990\n",
    )
    (first,) = json.loads(probjoin("check", "--stats", "stats", "--json").stdout)["tables"]
    assert first["first_cells"][0] | {"sample_size": 0} == {
        "key": {"sex": "female"},
        "rate": 0.405,
        "count": 1_200_500,
        "sample_size": 0,
    }
    assert tomllib.loads(first["toml"])["table"][0]["margin_of_error"] == "± 90%"
    write("stats/probjoin.toml", first["toml"])
    assert json.loads(probjoin("check", "--stats", "stats", "--json").stdout)["tables"] == [first]


def test_check_points_out_different_denominators(probjoin, write):
    write("stats/sex.csv", "sex,rate,count\nM,.65,9\nF,.68,9\n")
    write("stats/age.csv", "age,rate,count\n18-44,.88,9\n45+,.95,9\n")
    assert "denominators" in probjoin("check", "--stats", "stats").stderr


@pytest.mark.parametrize("estimator", ["mixture", "bayes", "decorrelated"])
def test_kernel_matching_recovers_a_smooth_surface(probjoin, write, estimator):
    def truth(lat, lon):
        return 0.5 + 0.3 * np.sin(2 * lat) * np.cos(lon)

    random = np.random.default_rng(0)
    lat, lon = random.uniform(40, 43, 800), random.uniform(-90, -87, 800)
    write(
        "stats/towns.csv",
        csv_text(
            {"lat": lat, "lon": lon, "rate": random.binomial(80, truth(lat, lon)) / 80, "count": [80] * 800}
        ),
    )
    write("stats/probjoin.toml", '[[table]]\nfile = "towns.csv"\nkernel = true\n')
    lat, lon = random.uniform(40.2, 42.8, 300), random.uniform(-89.8, -87.2, 300)
    write("people.csv", csv_text({"lat": [*lat, 10], "lon": [*lon, 10]}))
    done = probjoin("score", "people.csv", "--stats", "stats", "-e", estimator, "--interval", ".9")
    assert np.abs(column(done)[:-1] - truth(lat, lon)).mean() < 0.02
    assert list(column(done, "tables_matched")) == [1] * 300 + [0]
    probjoin("fit", "people.csv", "--stats", "stats", "-e", estimator, "-o", "model.json")
    assert probjoin("score", "people.csv", "--model", "model.json", "--interval", ".9").stdout == done.stdout
