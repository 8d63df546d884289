"""Every guess about a table is borne out by the table, or is a question whose answer can be pasted."""

import json

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from probjoin_cli.errors import DataError
from support import cells, records, suggestions


def lines(text):
    return text.replace(" / ", "\n") + "\n"


def overall(table):
    return table.margin(frozenset()).rates[0, 0]


def asked(table, text, entries=None, **more):
    with pytest.raises(DataError) as raised:
        table(lines(text), entries, **more)
    return str(raised.value)


def test_a_count_of_cases_is_not_the_people(probjoin, write):
    write("stats/t.csv", lines('County,Count,"Rate per 100,000" / 12005,35,20 / 12007,54,200'))
    done = probjoin("score", "-", "--stats", "stats", stdin="county\n12005\n12007\n")
    assert [row["probability"] for row in records(done.stdout)] == ["0.000200", "0.002000"]


def test_the_arithmetic_finds_the_people(table):
    found = table(lines("sex,Population,Tested,Count,percent / M,9000,4117,503,12.2 / F,9500,6033,431,7.1"))
    assert list(found.counts) == [6033, 4117]
    found = table(lines("sex,Residents,Deaths,Rate / M,412345,511,123.9 / F,433210,389,89.8"))
    assert cells(found) == {"female": 0.000898, "male": 0.001239}
    by_total = "sex,Population,Adults,percent / M,4000,1000,10.0 / F,4000,3000,30.0 / Total,8000,4000,25.0"
    assert list(table(lines(by_total)).counts) == [3000, 1000]
    of_cases = "sex,Count,percent / M,100,10.0 / F,900,30.0 / Total,1000,25.0"
    assert table(lines(of_cases)).counts is None


def test_a_population_under_another_heading(table):
    text = (
        ",Adult smoking,,,Dentists, / state,% Smokers,95% CI - Low,95% CI - High,Ratio,Population"
        " / IL,20,18,22,1400,12000000 / IN,25,23,27,1900,6000000"
    )
    found = table(lines(text), 'rate = "% Smokers"')
    assert found.counts is None and found.sizes == pytest.approx([1537, 1801], rel=1e-3)


def test_two_populations(table):
    text = "zip,Measure,Data_Value_Unit,Data_Value,TotalPopulation,TotalPop18plus / 60601,{0},%,8.1,900,700"
    text += " / 60602,{0},%,9.4,500,450"
    assert list(table(lines(text.format("Diabetes among adults"))).counts) == [700, 450]
    assert 'count = "?"' in asked(table, text.format("Diabetes"))


@pytest.mark.parametrize(
    ("header", "people"),
    [("population (millions)", 2.5e6), ('"population (1,000s)"', 2500), ('"people (x 1,000)"', 2500)],
)
def test_units_of_people(table, header, people):
    assert list(table(lines(f"sex,rate,{header} / F,.5,2.5")).counts) == [people]


def test_a_unit_is_the_populations_alone(table):
    found = table(
        lines("Turnout (in thousands) / sex,rate,population,sample size / F,.5,120,400 / M,.4,110,300")
    )
    assert (list(found.counts), list(found.sizes)) == ([120_000, 110_000], [400, 300])
    entries = 'numerator = "deaths"\ndenominator = "population (thousands)"'
    assert cells(table(lines("sex,deaths,population (thousands) / F,35,175"), entries)) == {"female": 0.0002}


def test_respondents_do_not_weigh_the_cells(table):
    found = table(lines("sex,rate,n / F,.6,900 / M,.2,100"))
    assert found.counts is None and list(found.sizes) == [900, 100]
    found = table(lines("sex,rate,count / F,.6,3000 / M,.2,1000"), "sample_size = 400")
    assert (list(found.counts), list(found.sizes)) == ([3000, 1000], [300, 100])


@pytest.mark.parametrize(("header", "unit"), [("UOM", "Percent"), ("unit", "PC")])
def test_a_unit_column(table, header, unit):
    assert cells(table(lines(f"sex,{header},VALUE / M,{unit},0.2 / F,{unit},0.6"))) == {
        "female": 0.006,
        "male": 0.002,
    }


def workbook(path, rows, percents=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell in percents:
        book.active[cell].number_format = "0.0%"
    path.parent.mkdir(exist_ok=True)
    book.save(path)


def first_cell(probjoin):
    return json.loads(probjoin("check", "--stats", "stats", "--json").stdout)["tables"][0]["first_cells"][0]


def test_cells_that_show_percents(probjoin, tmp_path):
    for percents, rate in ((["C2"], 0.4), ([], 0.004)):
        workbook(tmp_path / "stats/t.xlsx", [["sex", "unit", "value"], ["F", "%", 0.4]], percents)
        assert first_cell(probjoin)["rate"] == rate


def test_numbers_of_a_sheets_rows_and_columns(probjoin, write, tmp_path):
    rows = [[None, "Turnout\nby sex"], [None, "sex", "a", "b"], [None, "F", 0.3, 0.7]]
    workbook(tmp_path / "stats/t.csv", rows)
    # The last is how release 0.1.0 counted, with the line break.
    for entries in ("rate = 3", "rate = 3\nheader_row = 2", 'rate = "a"\nheader_row = 3'):
        write("stats/probjoin.toml", f'[[table]]\nfile = "t.csv"\n{entries}')
        assert first_cell(probjoin)["rate"] == 0.3


def test_where_by_a_columns_number(table):
    assert cells(table(lines("part,sex,rate / x,F,.3 / y,F,.4"), 'where = { 1 = "x" }')) == {"female": 0.3}


@pytest.mark.parametrize("shares", [("48", "52"), ("48%", "52%"), (".48", ".52")])
def test_a_share_of_the_sample_is_no_rate(table, shares):
    said = asked(table, "sex,share,Smith,Jones / M,{},45%,53% / F,{},57%,42%".format(*shares))
    assert 'rate = "?"  # one of "Smith", "Jones"' in said


BY_CAUSE = "sex,Region,{},Deaths,Population / " + " / ".join(
    f"F,{region},{cause},{deaths},{people}"
    for region, people in (("North", 1000), ("South", 3000))
    for cause, deaths in (("a", 1), ("b", 2), ("c", 3))
)
DEATHS = 'numerator = "Deaths"\ndenominator = "Population"\n'


@pytest.mark.parametrize("name", ["Cause of death", "ICD Chapter"])
def test_a_population_that_repeats_is_one_population(table, name):
    assert "where = {" in asked(table, BY_CAUSE.format(name), DEATHS)
    assert cells(table(lines(BY_CAUSE.format(name)), DEATHS + f'where = {{ "{name}" = "b" }}')) == {
        "female": 0.001
    }


def test_what_shows_that_rows_are_different_people(table, probjoin, write):
    text = "sex,{},Deaths,Population / F,a,1,100 / F,b,7,300"
    assert cells(table(lines(text.format("Race")), DEATHS)) == {"female": 0.02}
    assert probjoin("check", "-", "--stats", "stats", stdin="sex\nF\n").stderr == ""
    table(lines(text.format("Arm")), DEATHS)
    assert 'pool = ["Arm"]' in probjoin("check", "-", "--stats", "stats", stdin="sex\nF\n").stderr
    table(lines(text.format("Arm")), DEATHS + 'pool = ["Arm"]')
    assert probjoin("check", "-", "--stats", "stats", stdin="sex\nF\n").stderr == ""
    assert "where" in asked(table, "sex,Round,Deaths,Population / F,2019,1,100 / F,2020,7,300", DEATHS)
    bands = "sex,age,Deaths,Population / F,0-64,1,100 / F,65+,7,300 / F,65-74,2,200 / F,75+,5,100"
    assert cells(table(lines(bands), DEATHS, keys=["sex"])) == {"female": 0.02}
    wards = "county,ward,Deaths,Population / Cook,1,1,100 / Lake,1,7,300"
    assert "more than one county" in asked(table, wards, DEATHS + 'keys = ["ward"]', keys=["ward"])


def test_several_outcomes_from_one_file(probjoin, write):
    write(
        "stats/t.csv", lines("sex,diabetes,smoking,y2019,2019,2020 / F,.1,.2,0,.04,.08 / M,.12,.3,0,.04,.09")
    )

    def score(columns, outcomes=("", ""), *options, status=0):
        entries = (
            f'[[table]]\nfile = "t.csv"\nrate = "{c}"\n{o}\n' for c, o in zip(columns, outcomes, strict=True)
        )
        write("stats/probjoin.toml", "".join(entries))
        return probjoin(
            "score", "-", "--stats", "stats", "-e", "mixture", *options, stdin="sex\nF\n", status=status
        )

    both = "diabetes", "smoking"
    assert 'outcome = "?"' in score(both, status=1).stderr
    assert "0.150000" in score(both, ['outcome = "illness"'] * 2).stdout
    assert "0.060000" in score(["2019", "2020"]).stdout
    named = [f'outcome = "{each}"' for each in both]
    assert "F,0.100000,false,1,0.200000,false,1" in score(both, named).stdout
    assert "0.200000" in score(both, named, "--outcome", "smoking").stdout


def test_counts_that_are_fractions(table):
    said = asked(table, "zip,a,b / 60601,.3,.7 / 60602,.5,.5", 'classes = ["a", "b"]\nscale = "count"')
    assert suggestions(said)[0]["scale"] == "fraction"


@pytest.mark.parametrize(
    ("key", "rows", "label"),
    [
        ("age", "18-44,.2 / 45+,.6", "Citywide"),
        ("age", "18-44,.2 / 45+,.6", '"Total, 16 years and over"'),
        ("age", "18-44,.2 / 45+,.6", "United States"),
        ("country", "Chad,.2 / United States,.6", "World"),
        ("region", "North,.2 / South,.6", "All regions"),
        ("sex", "M,.2 / F,.6", "Total¹"),
    ],
)
def test_totals_by_their_labels(table, key, rows, label):
    found = table(lines(f"{key},rate / {label},.3 / {rows}"), keys=[key])
    assert (len(found.rates), overall(found)) == (2, 0.3)


def test_totals_by_their_sums(table):
    found = table(lines("ward,rate,count / Springfield,.3,400 / a,.2,300 / b,.6,100"), keys=["ward"])
    assert (cells(found), overall(found)) == ({"a": 0.2, "b": 0.6}, 0.3)
    text = "ward,rate,cases / a,.2,60 / b,.6,60 / c,.1,17 / Springfield,.24,137"
    assert overall(table(lines(text), 'rate = "rate"', keys=["ward"])) == 0.24
    assert len(table(lines("ward,rate,count / c,.5,400 / a,.2,300 / b,.6,100"), keys=["ward"]).rates) == 3
    assert overall(table(lines("age,rate / 16+,.3 / 16-44,.2 / 45+,.6"))) == 0.3


def test_totals_that_the_spec_gives(table):
    text = lines("ward,rate / Springfield,.3 / a,.2 / b,.6")
    assert overall(table(text, 'total = ["springfield"]', keys=["ward"])) == 0.3
    assert overall(table(text, "overall = 0.126", keys=["ward"])) == 0.126
    assert "fraction" in asked(table, text, "overall = 12.6", keys=["ward"])
    assert "no row" in asked(table, text, 'total = "Shelbyville"', keys=["ward"])


def test_a_summary_is_no_cell(table):
    found = table(lines("state,rate / Median of States,.3 / Ohio,.2 / Utah,.6 / Iowa,.3"))
    assert (list(cells(found)), found.margins) == (["IA", "OH", "UT"], ())
    found = table(lines("fips,rate / 00000,.3 / 01000,.2 / 01001,.6"), keys=["county"])
    assert {margin.keys: cells(margin) for margin in found.margins} == {
        (): {"": 0.3},
        ("state",): {"AL": 0.2},
    }


def test_footnote_marks(table, probjoin, write):
    assert cells(table(lines("age,percent / 18–24³,5¹ / 25-34 2,7 / 35+†,9"))) == {
        "18-24": 0.05,
        "25-34": 0.07,
        "35+": 0.09,
    }
    states = (
        'state,rate / ALASKA 2,.1 / Louisiana*,.2 / "Kentucky(3,8)",.3 / Alabama ......,.4 / Ohio\\4\\,.5'
    )
    assert cells(table(lines(states))) == {"AK": 0.1, "LA": 0.2, "KY": 0.3, "AL": 0.4, "OH": 0.5}
    write(
        "stats/t.csv",
        lines(
            "school,rate / Primary 1,.1 / Ward 2,.2 / Ward 3,.3 / Other*,.4 /  / 1 Includes those who left it early."
        ),
    )
    done = probjoin(
        "score",
        "-",
        "--stats",
        "stats",
        "-e",
        "mixture",
        stdin=lines("school / Primary / Ward 2 / Other / Ward"),
    )
    assert [row["tables_matched"] for row in records(done.stdout)] == [*"1110"]


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        ("68.2 u", 0.682),
        ("12.3E", 0.123),
        ("12.3p", 0.123),
        ("5.2 [3.3-7.7]", 0.052),
        ("F", None),
        ("[low]", None),
        ("-999", None),
    ],
)
def test_flags(table, text, rate):
    assert cells(table(lines(f"zip,percent / 60601,{text} / 60602,30"))).get("60601") == rate


def test_a_letter_that_scales_is_no_flag(table):
    assert "not a number" in asked(table, "zip,rate,count / 60601,.2,12k / 60602,.3,900")


@pytest.mark.parametrize(
    "cells_text", ['50,"( 40.2, 59.8)"', "50,40.2 to 59.8", "50,40.2 - 59.8", "50 [40.2-59.8],"]
)
def test_limits_in_one_cell(table, cells_text):
    assert table(lines(f"sex,percent,95% CI / F,{cells_text}")).sizes == pytest.approx([100], rel=1e-3)


def test_thousands_with_points_between_semicolons(table):
    assert list(table(lines("sex;rate per 1000;count / F;105.2;58.000 / M;90.0;1.000")).counts) == [
        58_000,
        1000,
    ]


def test_eurostat(probjoin, write):
    write(
        "stats/t.tsv",
        "unit,sex,age,geo\\time\t2021 \t2016 \nPC,F,Y15-19,DE\t61.0 \t: \nPC,F,Y15-19,FR\t55.5 b\t50.1 \n",
    )
    write("stats/probjoin.toml", '[[table]]\nfile = "t.tsv"\nrate = "2021"')
    done = probjoin("score", "-", "--stats", "stats", "-e", "mixture", stdin="sex,age,geo\nwoman,17,DE\n")
    assert "0.610000" in done.stdout
    said = probjoin("score", "-", "--stats", "stats", stdin="sex,age,country\nwoman,17,DE\n", status=1).stderr
    assert suggestions(said)[0]["keys"]["country"] == "geo"


def test_json_and_parquet_folders(probjoin, write, tmp_path):
    write("stats/uninsured.json", '[["NAME","PCT","state"],\n["Alabama","9.1","01"],["Alaska",null,"02"]]')
    write("stats/sex.json", '[{"sex": "F", "rate": 0.1}]')
    write("stats/report.json", '{"people": 3}')
    pq.write_to_dataset(
        pa.table({"age": ["18-44", "45+"], "rate": [0.2, 0.1]}), tmp_path / "stats/age.parquet", ["age"]
    )
    write("stats/age.parquet/_SUCCESS", "")
    done = probjoin(
        "score", "-", "--stats", "stats", "-e", "mixture", "--explain", stdin="state,age,sex\nAL,30,F\n"
    )
    (row,) = records(done.stdout)
    assert [row[f"{name}_rate"] for name in ("uninsured", "age", "sex")] == [
        "0.091000",
        "0.200000",
        "0.100000",
    ]
    probjoin("check", "--stats", "stats/age.parquet")
    write("stats/more.dta", "")
    assert "more.dta may be a table" in probjoin("check", "--stats", "stats").stderr


def test_columns_aligned_by_spaces(table):
    text = "Turnout\n\nState         People   Percent\nNew York      1,200       50.5\nOhio            800       40.0\n"
    assert cells(table(text)) == {"NY": 0.505, "OH": 0.4}


@pytest.mark.parametrize(
    "below",
    [
        "M,.4",
        " / Table 2: by age / age,rate,count / 18-44,.9,100",
        " / Table 2: in 2016 / sex,rate / M,.9 / F,.9",
        "age,rate / 18-44,.9",
        " / Symbols: / x,suppressed to keep it confidential",
    ],
)
def test_what_lies_below_the_table(table, below):
    assert cells(table(lines(f"sex,rate / M,.4 / F,.5 / {below}"))) == {"female": 0.5, "male": 0.4}


def test_another_table_is_never_passed_over_silently(table, probjoin):
    text = lines("sex,rate / M,.4 / F,.5 /  / age,rate / 18-44,.9")
    table(text)
    assert "last_row = 3" in probjoin("check", "--stats", "stats").stderr
    table(text, "last_row = 3")
    assert probjoin("check", "--stats", "stats").stderr == ""
    assert cells(table(text, "header_row = 5")) == {"18-44": 0.9}
    assert "not a number" in asked(table, "sex,rate / M,.4 /  / F,soon")


@pytest.mark.parametrize(
    "entries",
    ["", 'margin_of_error = ["om", "am"]', 'margin_of_error = { numerator = "om", denominator = "am" }'],
)
def test_margins_on_counts(table, entries):
    header = "zip,all,am,own,om" if entries else "zip,all,Margin of error,own,Margin of error"
    found = table(
        lines(f"{header} / 58045,950,80,750,87"), f'numerator = "own"\ndenominator = "all"\n{entries}'
    )
    rate = 750 / 950
    assert 1.645 * np.sqrt(rate * (1 - rate) / found.sizes[0]) == pytest.approx(0.063, abs=5e-4)


def test_the_key_that_the_values_are(table):
    said = asked(table, "Location,a,b / Alabama,.1,.2 / Alaska,.3,.4", keys=None)
    assert suggestions(said)[0]["keys"] == {"state": "Location"}
    said = asked(table, "name,a,b / SMITH,.1,.2 / JOHNSON,.3,.4", keys=None)
    assert suggestions(said)[0]["keys"] == {"surname": "name"}
    assert "keys" not in suggestions(asked(table, "club,a,b / x,.1,.2 / y,.3,.4", keys=None))[0]
    said = asked(table, "sex,Deaths,Population / M,350,9000 / F,300,9500")
    assert [each.get("numerator") for each in suggestions(said)] == [None, "?"] and "scale" not in said


def test_float_noise_and_many_classes(table):
    assert cells(table(lines("sex,rate / M,1.0000000000000002 / F,.5")))["male"] == 1
    names = [f"c{n}" for n in range(31)]
    assert table(lines(f"sex,{','.join(names)} / F,{','.join([str(1 / 31)] * 31)}")).classes == tuple(names)


def test_sums_of_columns(table):
    text = lines("zip,a,b,c / 60601,10,30,60")
    assert cells(table(text, 'numerator = ["a", "b"]\ndenominator = ["a", "b", "c"]')) == {"60601": 0.4}
    found = table(text, 'classes = { x = ["a", "b"], y = "c" }\nscale = "count"')
    assert (cells(found), list(found.counts)) == ({"60601": 0.4}, [100])
    entries = 'across = "sex"\nnumerator = { male = "a", female = "b" }\n'
    entries += 'denominator = { male = ["a", "c"], female = "c" }'
    assert cells(table(text, entries)) == pytest.approx({"60601/male": 1 / 7, "60601/female": 0.5})


@pytest.mark.parametrize(
    ("header", "rate"),
    [
        ("Rate!!Men!!18 to 44,Rate!!Men!!45+,Rate!!Women!!18 to 44,Rate!!Women!!45+", '"Rate"'),
        ("pct_m_18_44,pct_m_45_plus,pct_f_18_44,pct_f_45_plus", '"pct_*"'),
        ("Men,,Women, / ,18-44,45+,18-44,45+", "[2, 3, 4, 5]"),
        ("a,b,c,d", '{ male = { 18-44 = "a", "45+" = "b" }, "female, 18-44" = "c", "female, 45+" = "d" }'),
    ],
)
def test_several_keys_in_the_headers(table, header, rate):
    found = table(
        lines(f"state,{header} / IL,.1,.2,.3,.4"), f'across = ["sex", "age"]\nrate = {rate}\nscale = 1'
    )
    assert cells(found) == {
        "IL/male/18-44": 0.1,
        "IL/male/45+": 0.2,
        "IL/female/18-44": 0.3,
        "IL/female/45+": 0.4,
    }


def test_a_name_that_fits_too_many_columns(table):
    text = "state,Men!!2019,Men!!2020,Women!!2019,Women!!2020 / IL,.1,.2,.3,.4"
    assert "several columns" in asked(table, text, 'across = "sex"\nrate = "*"')
    assert cells(table(lines(text), 'across = "sex"\nrate = "2020"')) == {"IL/male": 0.2, "IL/female": 0.4}


VOTES = (
    "ward,office,mode,party,votes / 1,Mayor,mail,D,10 / 1,Mayor,polls,D,20 / 1,Mayor,polls,R,70"
    " / 2,Mayor,polls,R,50 / 1,Clerk,polls,D,5"
)
PIVOT = 'pivot = { columns = "party", values = "votes" }\n'


def test_pivot(table):
    share = PIVOT + 'numerator = "D"\ndenominator = ["D", "R"]\n'
    mayor = 'where = { office = "Mayor" }'
    assert cells(table(lines(VOTES), share + mayor, keys=["ward", "party"])) == {"1": 0.3, "2": 0}
    assert suggestions(asked(table, VOTES, share, keys=["ward"]))[0]["where"] == {"office": "?"}
    with_total = VOTES + " / 1,Mayor,Total,D,30"
    assert cells(table(lines(with_total), share + mayor, keys=["ward"]))["1"] == 0.3
    found = table(lines(VOTES), PIVOT + f'classes = ["D", "R"]\n{mayor}', keys=["ward"])
    assert (cells(found), list(found.counts)) == ({"1": 0.3, "2": 0}, [100, 50])


def test_check_gives_its_reasons_and_writes_its_specs(probjoin, write):
    write("stats/a.csv", lines("Turnout / sex,percent,count / F,40,900 / M,30,800 / ,10,5"))
    write("stats/b.csv", lines("age,x,y / 18+,.2,.3"))
    mine = '# Mine.\r\nthreshold = 0.4\r\n[[table]]\r\nfile = "b.csv"\r\nrate = "x"'
    path = write("stats/probjoin.toml", mine)
    shown = probjoin("check", "--stats", "stats", "--write").stdout
    assert 'scale = "percent"  # its header says so' in shown
    assert "set aside: 1 line of titles" in shown and "not of the key: (blank)" in shown
    written = path.read_bytes().decode()
    assert written.startswith(mine) and written.count("[[table]]") == 2 and 'count = "count"' in written
    again = probjoin("check", "--stats", "stats", "--write").stdout
    assert path.read_bytes().decode() == written and again.count("0.3") == shown.count("0.3")


def test_rows_of_several_measures_though_no_key_repeats(table):
    text = "zip,Measure,rate / 60601,Obesity,.3 / 60602,Stroke,.03 / 60603,Stroke,.04"
    assert suggestions(asked(table, text))[0]["where"] == {"Measure": "?"}
    assert len(table(lines(text), 'where = { Measure = ["Obesity", "Stroke"] }').rates) == 3


def test_keys_that_share_a_column(table):
    text = "Group,rate / All,.3 / Men,.2 / Women,.4 / 18-44,.1 / 45+,.5 / Renters,.2"
    offered = suggestions(asked(table, text))
    assert [each["keys"] for each in offered] == [{"age": "Group"}, {"sex": "Group"}]


def test_states_that_have_codes_of_counties(table):
    text = lines("State,FIPS,rate / Alabama,1000,.1 / Alaska,2900,.2 / Ohio,39000,.3")
    assert len(table(text, 'keys = { state = "State", county = "FIPS" }').rates) == 3


def test_a_column_that_the_people_have_under_the_same_odd_name(probjoin, write):
    write("stats/t.csv", lines("ageOFocc,rate / 10-19,.2 / 20-29,.4"))
    done = probjoin("score", "-", "--stats", "stats", "-e", "mixture", stdin="id,ageOFocc\n1,20-29\n")
    assert records(done.stdout)[0]["probability"] == "0.400000"
