"""Cells that are rounded, tiny or suppressed."""

import json

import numpy as np
import pytest
from scipy.special import expit, logit

from probjoin_cli.matching.us.states import PEOPLE
from simulation import column, csv_text, labels
from support import records

SCORE = ("score", "people.csv", "--stats", "stats")


def scores(probjoin, write, table, keys, *options):
    """The score of each of the table's own cells."""
    write("stats/t.csv", csv_text(table))
    write("people.csv", csv_text({key: table[key] for key in keys}))
    return column(probjoin(*SCORE, *options))


def test_a_true_zero_in_a_small_table_stays_near_zero(probjoin, write):
    men, women = scores(probjoin, write, {"sex": ["M", "F"], "rate": [0, 0.12]}, ["sex"])
    assert men < 0.01 and women == pytest.approx(0.12, abs=0.001)


@pytest.mark.parametrize(("other", "floor"), [("12%", 0.005), ("1.2%", 0.0005), ("0.012%", 0.000005)])
def test_a_printed_zero_is_half_the_last_decimal(probjoin, write, other, floor):
    table = {"club": ["a", "b"], "rate": ["0%", other]}
    assert scores(probjoin, write, table, ["club"])[0] == pytest.approx(floor, abs=1e-6)
    assert scores(probjoin, write, table, ["club"], "-e", "bayes")[0] == 0.000001
    assert scores(probjoin, write, table, ["club"], "-e", "mixture")[0] == 0


@pytest.mark.parametrize("counts", [True, False])
def test_zeros_that_go_with_a_key_are_believed(probjoin, write, counts):
    ages = np.arange(100)
    by_age = {"age": ages, "rate": np.where(ages < 18, 0, 0.3 + ages / 200).round(3)}
    rates = [rate for place in range(len(PEOPLE)) for rate in (0, round(0.1 + place / 1000, 3))]
    by_sex = {"state": np.repeat(list(PEOPLE), 2), "sex": ["M", "F"] * len(PEOPLE), "rate": rates}
    for table, keys in ((by_age, ["age"]), (by_sex, ["state", "sex"])):
        people = {"population": [3_000_000] * len(table["rate"])} if counts else {}
        assert scores(probjoin, write, table | people, keys) == pytest.approx(table["rate"], abs=0.002)


@pytest.mark.parametrize("counted", ["as populations", "not at all"])
def test_zeros_reveal_a_small_sample(probjoin, write, counted):
    random = np.random.default_rng(30)
    truth, sizes = expit(random.normal(-0.5, 0.5, 600)), random.integers(1, 12, 600)
    table = {"club": labels(range(600)), "rate": random.binomial(sizes, truth) / sizes}

    def error(table):
        return np.abs(logit(scores(probjoin, write, table, ["club"])) - logit(truth)).mean()

    knowing = error(table | {"count": sizes})
    assert error(table | ({"count": sizes * 5000} if counted == "as populations" else {})) < 1.4 * knowing


def test_the_zigzag_of_single_years_is_smoothed_and_a_real_step_is_kept(probjoin, write):
    ages = np.arange(20, 90)
    truth = np.where(ages < 65, 0.5 + ages / 400, 0.98)
    assert scores(probjoin, write, {"age": ages, "rate": truth}, ["age"]) == pytest.approx(truth, abs=1e-4)
    truth = expit((ages - 50) / 30)
    noisy = np.random.default_rng(31).binomial(60, truth) / 60
    found = scores(probjoin, write, {"age": ages, "rate": noisy}, ["age"])
    assert np.abs(found - truth).mean() < 0.4 * np.abs(noisy - truth).mean()


def checked(probjoin, write, text):
    write("stats/t.csv", text)
    write("people.csv", "club\na\nb\nc\nd\n")
    return json.loads(probjoin("check", *SCORE[1:], "--json").stdout)["tables"][0]


PUBLISHED = "a,.1,1000\nb,.2,1000\n"


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        (f"club,rate,count\n{PUBLISHED}c,*,600\nd,*,400\nTotal,.104,3000\n", 12 / 1000),
        (f"club,rate,count\n{PUBLISHED}c,*,*\nd,*,*\nTotal,.104,3000\n", 12 / 1000),
        (f"club,rate,count\n{PUBLISHED}c,,600\nd,,400\nTotal,.104,\n", 12 / 1000),
        (f"club,rate,count\n{PUBLISHED}c,<10,600\nd,<10,400\n", 10 / 1000),
        ("club,numerator,denominator\na,100,1000\nb,200,1000\nc,<10,600\nd,<10,400\n", 10 / 1000),
        ("club,numerator,denominator\na,10,100\nb,200,1000\nc,Suppressed,600\nd,Suppressed,400\n", 10 / 1000),
        (f"club,rate,count\n{PUBLISHED}c,*,600\nd,*,400\n\n* Suppressed: fewer than 16 cases\n", 16 / 1000),
        ("club,rate\na,10%\nb,20%\nc,<1%\nd,<1%\n", 0.005),
    ],
)
def test_suppressed_cells_share_one_low_rate(probjoin, write, text, rate):
    table = checked(probjoin, write, text)
    assert (table["cells"], table["suppressed_cells"], table["suppressed_rate"]) == (2, 2, rate)
    found = column(probjoin(*SCORE))
    assert found[2] == found[3] == pytest.approx(rate, abs=0.015)
    assert [row["tables_matched"] for row in records(probjoin(*SCORE, "-e", "mixture").stdout)] == [*"1100"]
    probjoin("fit", *SCORE[1:], "-o", "model.json")
    assert list(column(probjoin("score", "people.csv", "--model", "model.json"))) == list(found)


@pytest.mark.parametrize(
    "rest",
    [
        "c,*,1000\nTotal,.104,3000\n",  # one cell's own count would be worked out
        "c,*,600\nd,*,400\nTotal,.14,900000\n",  # the Total is of more than these rows
        "c,*,6\nd,*,4\nTotal,.15,2010\n",  # the rounding is larger than what is left over
        "c,N/A,600\nd,Suppressed,400\n",  # no threshold is shown
        "c,<500,600\nd,<500,400\n",  # published cells have fewer
    ],
)
def test_a_rate_that_nothing_bears_out_stays_missing(probjoin, write, rest):
    assert checked(probjoin, write, f"club,rate,count\n{PUBLISHED}{rest}")["suppressed_cells"] == 0


def test_the_threshold_can_be_given(probjoin, write):
    write("stats/probjoin.toml", '[[table]]\nfile = "t.csv"\nsuppressed_below = 20\n')
    assert checked(probjoin, write, f"club,rate,count\n{PUBLISHED}c,*,1000\n")["suppressed_rate"] == 0.01


def test_several_classes_share_what_the_total_leaves(probjoin, write):
    text = "club,red,green,blue,count\na,.5,.3,.2,1000\nb,.3,.3,.4,1000\nc,,,,500\nd,,,,500\nTotal,.27,.4,.33,3000\n"
    assert checked(probjoin, write, text)["suppressed_rate"] == {"red": 0.01, "green": 0.6, "blue": 0.39}


def test_evaluate_gives_each_estimator_the_cells_that_it_would_score_with(probjoin, write):
    write("stats/t.csv", "club,rate,count\na,*,600\nb,.1,1000\nc,*,400\nd,.2,1000\nTotal,.104,3000\n")
    write("people.csv", "club,voted\n" + "a,no\nb,no\nc,no\nd,yes\n" * 5)
    grades = json.loads(probjoin("evaluate", *SCORE[1:], "--known", "voted", "--json").stdout)["estimators"]
    for name in ("mixture", "decorrelated"):
        a, b, c, d = column(probjoin(*SCORE, "-e", name))[:4]
        assert grades[name]["log_loss"] == pytest.approx(-np.log([1 - a, 1 - b, 1 - c, d]).mean(), abs=1e-4)


def test_a_few_zeros_stay_below_the_other_cells_and_check_says_how_far_they_moved(probjoin, write):
    found = scores(
        probjoin,
        write,
        {"club": labels(range(100)), "rate": [0] * 5 + [*np.linspace(0.2, 0.6, 95)]},
        ["club"],
    )
    assert found[:5].max() < found[5:].min() == pytest.approx(0.2, abs=1e-4)
    assert f"moved in by up to {found[0]:.2g}" in probjoin("check", *SCORE[1:]).stdout


@pytest.mark.parametrize("estimator", ["decorrelated", "bayes"])
def test_raising_zeros_to_their_floor_is_no_evidence_for_everyone(probjoin, write, estimator):
    write("stats/sex.csv", "sex,rate,count\nM,0%,900000\nF,0%,900000\n")
    table = {"club": ["a", "b"], "rate": [0.002, 0.004], "count": [900_000, 900_000]}
    write("stats/club.csv", csv_text(table))
    write("people.csv", "club,sex\na,M\nb,F\n")
    assert column(probjoin(*SCORE, "-e", estimator)).max() < 0.006
