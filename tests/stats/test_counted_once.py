"""Nobody is counted twice, and no number is read in another unit than its own."""

import openpyxl
import pytest

from probjoin_cli.errors import DataError
from probjoin_cli.evidence.base_rate import as_stated
from support import cells, stats_in

BY_STATE = 'keys = { state = "state" }\nnumerator = "cases"\ndenominator = "pop"'
BY_PARTY = (
    'keys = { precinct = "precinct" }\npivot = { columns = "party", values = "votes" }\n'
    'numerator = "D"\ndenominator = ["D", "R"]'
)


def lines(text):
    return text.replace(" / ", "\n") + "\n"


def overall(table):
    return as_stated(table).rates[0]


def warnings_of(folder, keys):
    return " ".join(each.what for each in stats_in(folder / "stats", keys).warnings)


@pytest.mark.parametrize(
    ("header", "out_of"),
    [
        ("Rate per 100K", 1e5),
        ("rate per 100k people", 1e5),
        ("Rate per 100 thousand", 1e5),
        ("Rate per ten thousand", 1e4),
        ("rate_per_100000", 1e5),
        ("ratePer1000", 1e3),
        ('"Rate (/100,000)"', 1e5),
        ("Rate per 1 million", 1e6),
        ("Rate ‰", 1e3),
    ],
)
@pytest.mark.parametrize("value", [9, 0.9])
def test_spellings_of_a_scale(table, header, out_of, value):
    assert table(lines(f"state,{header} / IL,{value}")).rates[0, 0] == pytest.approx(value / out_of)


def test_the_arithmetic_gives_the_scale_of_small_rates(table):
    text = "state,cases,population,rate / IL,9000,1000000,0.9 / IN,2500,500000,0.5 / OH,4900,700000,0.7"
    assert sorted(cells(table(lines(text))).values()) == [0.005, 0.007, 0.009]


@pytest.mark.parametrize(
    ("header", "values", "first_format", "rates"),
    [("percent", [0.4, 55, 60], "0.0%", [0.4, 0.55, 0.6]), ("rate", [0.4, 0.5], r"0.0\%", [0.004, 0.005])],
)
def test_a_workbooks_cells_are_what_they_show(tmp_path, header, values, first_format, rates):
    book = openpyxl.Workbook()
    for row in [("state", header), *zip(["IL", "IN", "OH"], values, strict=False)]:
        book.active.append(row)
    book.active["B2"].number_format = first_format
    book.save(tmp_path / "t.xlsx")
    (found,) = stats_in(tmp_path).tables
    assert found.rates[:, 0] == pytest.approx(rates)


def test_a_band_inside_another_is_not_added_to_it(table):
    text = "state,age,cases,pop / IL,18+,100,1000 / IL,65+,60,200 / IN,18+,50,500 / IN,65+,30,100"
    assert set(cells(table(lines(text), BY_STATE)).values()) == {0.1}
    text = "state,age,rate,count / IL,18-64,.1,1000 / IL,18-24,.05,150 / IL,65+,.3,200"
    assert table(lines(text), 'keys = ["state"]').rates[0, 0] == pytest.approx(160 / 1200)
    assert overall(table(lines(text))) == pytest.approx(160 / 1200)
    assert overall(table(lines("age,rate,count / 18+,.1,1000 / 65+,.3,200"))) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        ("group", ["Male", "Female", "Veteran"]),
        ("age", ["18-44", "25-64", "65+"]),
        ("race", ["White", "Black", "Hispanic (any race)"]),
        ("race", ["White", "Black", '"White, non-Hispanic"']),
    ],
)
def test_groups_that_overlap_are_not_pooled(table, column, labels):
    rows = [
        f"{state},{label},{10 + n},{500 - 170 * n}"
        for state in ("IL", "IN")
        for n, label in enumerate(labels)
    ]
    with pytest.raises(DataError, match="some people are in several"):
        table(lines(" / ".join([f"state,{column},cases,pop", *rows])), BY_STATE, keys=["state"])


@pytest.mark.parametrize("column", ["position", "race", "round"])
def test_pivot_does_not_add_up_contests(table, column):
    text = f"precinct,{column},party,votes / 1,Mayor,D,10 / 1,Mayor,R,20 / 1,Sheriff,D,23 / 1,Sheriff,R,5"
    with pytest.raises(DataError, match="pivot would add up rows"):
        table(lines(text), BY_PARTY, keys=["precinct"])


def test_pivot_takes_a_sum_under_any_label_once(table):
    text = "precinct,method,party,votes / 1,early,D,10 / 1,day,D,5 / 1,combined,D,15"
    text += " / 1,early,R,20 / 1,day,R,25 / 1,combined,R,45"
    found = table(lines(text), BY_PARTY, keys=["precinct"])
    assert (found.rates[0, 0], found.counts[0]) == (0.25, 60)


def test_a_second_table_with_other_bands(table, tmp_path):
    text = "Smoking / age,rate,count / 18-44,.2,100 / 45+,.3,100"
    text += " /  / Drinking / age,rate,count / 18-24,.5,30 / 25+,.6,170"
    assert cells(table(lines(text))) == {"18-44": 0.2, "45+": 0.3}
    table(lines("Smoking / ward,rate / a,.2 / b,.3 /  / Drinking / ward,rate / c,.5 / d,.6"), keys=["ward"])
    assert "its header again on line 7" in warnings_of(tmp_path, ["ward"])


def test_a_small_row_is_no_total(table):
    text = "school,rate,count / Oak,.2,120 / Total Learning Academy,.5,80 / Elm,.6,300 / Ash,.7,500"
    assert overall(table(lines(text), keys=["school"])) == pytest.approx(0.594)


@pytest.mark.parametrize(("last", "rate"), [("C,.9,100", 0.5), ("Realm,.4333,600", 0.4333)])
@pytest.mark.parametrize("step", [1, -1])
def test_subtotals_under_any_label(table, last, rate, step):
    rows = ["A1,.1,100", "A2,.3,100", "Alpha,.2,200", "B1,.5,300", "B2,.7,100", "Beta,.55,400", last]
    found = table(lines(" / ".join(["area,rate,count", *rows[::step]])), keys=["area"])
    assert overall(found) == pytest.approx(rate) and not {"alpha", "beta", "realm"} & set(cells(found))


def test_columns_that_are_not_the_people(table):
    text = "county,Uninsured rate,Population in poverty / 17031,10%,700000 / 17043,6%,60000 / 17097,7%,55000"
    assert table(lines(text), keys=["county"]).counts is None
    with pytest.raises(DataError, match="'120K' is not a number"):
        table(lines("state,rate,count / IL,.25,120K / IN,.3,150K / OH,.4,900"))
    with pytest.raises(DataError, match="adds up to the whole"):
        table(lines("age,percent,count / 18-29,20,200 / 30-44,30,300 / 45+,50,500"))


def test_a_total_among_columns(table):
    text = "state,pct_18_24,pct_25_64,pct_65_plus,pct_total / IL,10,20,30,21"
    found = table(lines(text), 'across = "age"\nrate = "pct_*"')
    assert found.margin(frozenset(["state"])).rates[0, 0] == 0.21
    text = "state,pct_male,pct_female,pct_all,n_male,n_female,n_all / IL,10,20,15,100,100,200"
    found = table(lines(text), 'across = "sex"\nrate = "pct_*"\ncount = "n_*"')
    assert found.margin(frozenset(["state"])).counts[0] == 200


def test_years_are_asked_for_under_across(table):
    with pytest.raises(DataError, match=r'where = \{ Year = "\?" \}'):
        table(
            lines("state,Year,Men,Women / IL,2019,.1,.2 / IL,2020,.2,.3"),
            'across = "sex"\nrate = ["Men", "Women"]',
        )
