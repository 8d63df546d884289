"""Rates, scales, counts and marks for missing cells."""

import numpy as np
import pytest

from probjoin_cli.errors import DataError
from support import cells


@pytest.mark.parametrize(
    "text",
    [
        "sex,rate\nM,40%\nF,0.5\n",
        "sex,Percent voting\nM,40\nF,0.5\n",
        "sex,rate (%)\nM,40.0\nF,.5\n",
        "sex;rate\nM;0,4\nF;0,005\n",
        'sex,rate\nM,"0,4"\nF,"0,005"\n',
        "Turnout in percent\nsex,rate\nM,40\nF,0.5\n",
        'sex,"Rate per 100,000"\nM,"40,000"\nF,500\n',
        "sex;Rate je 100.000\nM;40.000,0\nF;500,0\n",
        "sex,unit,value\nM,%,40\nF,%,0.5\n",
        "sex,rate\nM,4e-1\nF,5E-3\n",
        "sex,numerator,denominator\nM,4,10\nF,5,1000\n",
    ],
)
def test_the_scale_belongs_to_the_column(table, text):
    assert cells(table(text)) == {"female": 0.005, "male": 0.4}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("zip,rate\n60601,.2\n60602,1.7\n60603,.3\n", ["t.csv:3", "1.7"]),
        ("zip,rate\n60601,.2\n60602,-.1\n", ["t.csv:3", "negative"]),
        ("zip,rate\n60601,20%\n60602,140%\n", ["t.csv:3", "above"]),
        ("zip,rate\n60601,about .2\n60602,.1\n", ["t.csv:2", "not a number"]),
        ("zip,rate\n60601,tbd\n60602,.1\n", ["t.csv:2", "missing"]),
        ("zip,rate\n60601,20\n60602,30\n", ['scale = "percent"']),
        ("zip,percent\n60601,.2\n60602,.3\n", ['scale = "fraction"', 'scale = "percent"']),
        ("zip,turnout,pct_white\n60601,.2,.5\n", ['"turnout", "pct_white"', "[[table]]", "rate = "]),
        ("state,male,female\nIL,.2,.5\n", ['across = "sex"']),
        ("zip,numerator,denominator\n60601,5,4\n", ["t.csv:2", "denominator"]),
        ("zip,rate\n60601,.2\n60601,.4\n", ["lines 2 and 3"]),
        ("zip,year,rate\n60601,2020,.2\n60601,2024,.4\n", ["lines 2 and 3", 'where = { year = "2020" }']),
        ("zip,year,numerator,denominator\n60601,2020,1,2\n60601,2024,1,3\n", ["lines 2 and 3", "year"]),
        ("zip,numerator,denominator\n60601,1,2\n60601,1,3\n", ["lines 2 and 3"]),
        ("zip,rate\n60601,0,2\n", ["t.csv:2", "3 fields"]),
        ('zip,rate\n60601,.2\n"60602,.3\n60603,.4\n', ["t.csv:3", "quote"]),
        ("sex,percent\nM,48\nF,52\nTotal,100\n", ["t.csv:4", "sum of the rates"]),
        ("zip,rate,count,moe\n60601,.2,9000,830\n", ['margin_of_error = ""']),
        ("zip,rate\n", ["no rows"]),
        ("", ["empty"]),
        ("60601,.2\n60602,.3\n", ["no header"]),
    ],
)
def test_what_could_be_misread_is_refused(table, text, said):
    with pytest.raises(DataError) as raised:
        table(text)
    assert all(words in str(raised.value) for words in said), raised.value


@pytest.mark.parametrize(
    "mark",
    [
        "(X)",
        "(S)",
        "B",
        "N",
        "Suppressed",
        "Unreliable",
        ": u",
        "-222222222",
        "-666666666.0",
        "-999999999",
        "-",
        "",
        "<5",
    ],
)
def test_marks_for_a_missing_cell(table, mark):
    assert cells(table(f"zip,rate\n60601,{mark}\n60602,.3\n60603,{mark}\n")) == {"60602": 0.3}


def test_a_count_of_zero_is_a_missing_cell(table):
    assert cells(table("zip,rate,count\n60601,0,0\n60602,.3,10\n")) == {"60602": 0.3}


def test_the_spec_can_give_marks_a_meaning(table):
    found = table("zip,rate\n60601,-\n60602,.3\n60603,tbd\n", 'dash = "zero"\nmissing = ["TBD"]')
    assert cells(found) == {"60601": 0, "60602": 0.3}


def test_rows_split_by_a_key_that_people_lack_are_pooled_by_counts(table):
    text = "zip,race,numerator,denominator\n60601,a,1,10\n60601,b,81,90\n60601,c,Suppressed,50\n"
    assert (cells(table(text)), list(table(text).counts)) == ({"60601": 0.82}, [100])
    assert cells(table(text + "60601,Total,90,150\n")) == {"60601": 0.6}
    assert cells(table("zip,sex,rate,count\n60601,M,.1,10\n60601,F,.9,90\n", keys=["zip"])) == {"60601": 0.82}


def test_totals_are_margins_and_only_the_grand_total_is_the_base_rate(table):
    found = table("state,sex,rate\nIL,M,.6\nIL,Total,.65\nAll,M,.5\nTotal,All,.55\n")
    assert cells(found) == {"IL/male": 0.6}
    assert {margin.keys: cells(margin) for margin in found.margins} == {
        (): {"": 0.55},
        ("sex",): {"male": 0.5},
        ("state",): {"IL": 0.65},
    }


def test_counts_in_thousands(table):
    assert list(table('(In thousands)\nsex,rate,population\nF,.5,"1,200"\nM,.4,3\n').counts) == [
        1_200_000,
        3000,
    ]


@pytest.mark.parametrize(
    ("header", "numbers"),
    [("Margin of error", "8.224"), ("standard error", "5"), ("Lower 95% CI,Upper 95% CI", "40.2,59.8")],
)
def test_precision_becomes_a_sample_size(table, header, numbers):
    assert table(f"sex,percent,{header}\nF,50,{numbers}\n").sizes == pytest.approx([100], rel=1e-3)


def test_suppressed_classes_share_the_remainder(table):
    found = table(
        "zip,a,b,c\n60601,90,(S),(S)\n60602,50,50,0\n60603,(S),(S),(S)\n",
        'classes = ["a", "b", "c"]\nscale = 100',
    )
    assert found.rates == pytest.approx(np.array([[0.9, 0.05, 0.05], [0.5, 0.5, 0]]))


def test_classes_that_fall_short_need_a_remainder(table):
    with pytest.raises(DataError, match='remainder = "other"'):
        table("zip,a,b\n60601,.2,.3\n", 'classes = ["a", "b"]')
    found = table("zip,a,b\n60601,.2,.3\n", 'classes = ["a", "b"]\nremainder = "rest"')
    assert dict(zip(found.classes, found.rates[0], strict=True)) == {"a": 0.2, "b": 0.3, "rest": 0.5}


def test_classes_given_as_people(table):
    found = table("zip,a,b\n60601,30,10\n60602,0,0\n", 'classes = ["a", "b"]\nscale = "count"')
    assert (cells(found), list(found.counts)) == ({"60601": 0.75}, [40])
