"""Numeric outcomes."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, r2_score

import probjoin_cli as pj
from support import records

pytestmark = pytest.mark.filterwarnings("ignore::probjoin_cli.ProbjoinWarning")

SCORE = ("score", "-", "--stats", "stats")


def world(seed, people=6000, value=lambda a, b, noise: 40_000 * np.exp(0.3 * a + 0.1 * b + 0.5 * noise)):
    """Made-up people whose trade and club go together, and the tables that others like them make."""
    random = np.random.default_rng(seed)

    def drawn():
        trade = random.integers(0, 5, people)
        club = np.where(random.random(people) < 0.5, trade, random.integers(0, 5, people))
        return pd.DataFrame(
            {"trade": trade, "club": club, "y": value(trade - 2, club - 2, random.normal(size=people))}
        )

    records = drawn()
    return drawn(), {
        key: records.groupby(key)["y"].agg(["mean", "std", "count"]) for key in ("trade", "club")
    }


def test_means_multiply_and_means_below_zero_add():
    def both(by_sex, by_club, estimator="bayes"):
        tables = {
            "sex": pd.DataFrame({"sex": ["M", "F"], "mean": by_sex}),
            "club": pd.DataFrame({"club": ["a", "b"], "mean": by_club}),
        }
        person = pd.DataFrame({"sex": ["M"], "club": ["a"]})
        return pj.score(
            person, {k: (t, {"overall": t["mean"].mean()}) for k, t in tables.items()}, estimator=estimator
        )["estimate"][0]

    assert both([60, 40], [75, 25]) == pytest.approx(50 * 1.2 * 1.5, rel=1e-3)
    assert both([3, -1], [2, 0]) == pytest.approx(1 + 2 + 1, abs=0.02)
    assert both([60, 40], [75, 25], "mixture") == pytest.approx(67.5)


@pytest.mark.parametrize(
    "value",
    [
        lambda a, b, noise: 40_000 * np.exp(0.3 * a + 0.1 * b + 0.5 * noise),
        lambda a, b, noise: 3 * a + b + 8 * noise,
        lambda a, b, noise: 1970 + 2 * a + b + 5 * noise,
        lambda a, b, noise: 1e-4 * (5 + a + b / 2 + noise),
    ],
    ids=["income", "change", "year", "tiny"],
)
@pytest.mark.parametrize("columns", [["mean"], ["mean", "count"], ["mean", "std", "count"]])
def test_nearly_as_good_as_the_cell_means_that_are_not_published(value, columns):
    people, tables = world(1, value=value)
    estimates = pj.score(people, {key: table[columns] for key, table in tables.items()})["estimate"]
    assert r2_score(people["y"], estimates) > 0.96 * r2_score(
        people["y"], people.groupby(["trade", "club"])["y"].transform("mean")
    )
    assert estimates.mean() == pytest.approx(people["y"].mean(), abs=0.06 * people["y"].std())


def test_other_units_give_the_same_estimates():
    people, tables = world(2, 500)
    in_cents = {
        key: table.assign(mean=100 * table["mean"], std=100 * table["std"]) for key, table in tables.items()
    }
    assert pj.score(people, in_cents)["estimate"].to_numpy() == pytest.approx(
        100 * pj.score(people, tables)["estimate"], rel=1e-6
    )


@pytest.mark.parametrize(("column", "small", "large"), [("count", 2, 5000), ("margin of error", 60_000, 500)])
def test_an_unsure_cell_is_pulled_in(probjoin, write, column, small, large):
    rows = "".join(f"c{n},{48_000 + 500 * n},{large}\n" for n in range(9))
    write("stats/t.csv", f"club,mean,{column}\n{rows}odd,90000,{small}\n")
    odd, sure = (float(row["estimate"]) for row in records(probjoin(*SCORE, stdin="club\nodd\nc0\n").stdout))
    assert 50_000 < odd < 60_000 and sure == pytest.approx(48_000, abs=300)


def test_bounds_are_those_of_the_margin(probjoin, write):
    write("stats/t.csv", 'sex,Mean income,Margin of Error\nM,"$60,000",1000\nF,"$45,000",1000\n')
    (row,) = records(probjoin(*SCORE, "-e", "mixture", "--interval", ".9", stdin="sex\nM\n").stdout)
    assert (
        list(row) == ["sex", "estimate", "tables_matched", "low", "high"]
        and row["estimate"] == "60000.000000"
    )
    assert [float(row["low"]), float(row["high"])] == pytest.approx([59_000, 61_000], abs=30)


def test_totals_cover_the_truth():
    covered = []
    for seed in range(40):
        people, tables = world(seed, 400)
        found, truth = (
            pj.total(people, tables, by="club", level=0.9),
            people.groupby("club")["y"].sum().to_numpy(),
        )
        covered += list((found["low"] <= truth) & (truth <= found["high"]))
    assert 0.85 < np.mean(covered) < 0.99
    assert found["expected"].sum() == pytest.approx(pj.score(people, tables)["estimate"].sum())


def test_known_values_targets_explanations_and_models(tmp_path):
    people, tables = world(3, 900)
    people["y"] = people["y"].where(people.index % 3 == 0)
    options = {"known": "y", "target_rate": 52_000}
    scored = pj.score(people, tables, explain=True, interval=0.9, **options)
    assert scored["estimate"].mean() == pytest.approx(52_000, abs=1e-5)
    assert scored["estimate"][::3].equals(people["y"][::3]) and scored["low"][::3].equals(people["y"][::3])
    parts = scored[["base_rate", "trade_contribution", "club_contribution", "adjustment"]].sum(axis=1)
    assert parts.to_numpy() == pytest.approx(scored["estimate"])
    assert pj.explain(people, tables, row=2, **options)["estimate"] == pytest.approx(scored["estimate"][1])
    pj.save_model(pj.fit(people, tables, **options), tmp_path / "m.json")
    assert pj.score(people, model=tmp_path / "m.json", explain=True, interval=0.9).equals(scored)


def test_evaluate_agrees_with_scikit_learn():
    people, tables = world(4, 2000)
    report, estimates = pj.evaluate(people, tables, known="y"), pj.score(people, tables)["estimate"]
    grade = report["estimators"]["decorrelated"]
    assert grade["r2"] == pytest.approx(r2_score(people["y"], estimates))
    assert grade["mae"] == pytest.approx(mean_absolute_error(people["y"], estimates))
    assert sum(each["people"] * each["observed"] for each in grade["calibration"]) == pytest.approx(
        people["y"].sum()
    )
    assert report["strongest_table"] == "trade" and set(report["skipped"]) == {"raked", "entropy", "ratio"}


def test_learned_mends_a_level_that_the_default_warns_of():
    people, tables = world(5, 2000)
    people["y"] = 1.3 * people["y"].where(people.index % 2 == 0)
    with pytest.warns(pj.ProbjoinWarning, match="contradict the tables"):
        pj.score(people, tables, known="y")
    learned = pj.score(people, tables, known="y", estimator="learned")["estimate"]
    assert learned[1::2].mean() == pytest.approx(people["y"].mean(), rel=0.04)


def test_what_has_no_meaning_says_so(probjoin, write):
    write("stats/t.csv", "sex,mean\nM,6\nF,4\n")
    assert (
        "no meaning for tables of means"
        in probjoin(*SCORE, "-e", "entropy", stdin="sex\nM\n", status=2).stderr
    )
    assert "no prediction" in probjoin(*SCORE, "--threshold", ".3", stdin="sex\nM\n", status=2).stderr
    assert "stdin:2" in probjoin(*SCORE, "--known", "y", stdin="sex,y\nM,lots\n", status=1).stderr
    write("stats/u.csv", "club,rate\na,.6\n")
    assert "have means" in probjoin(*SCORE, stdin="sex,club\nM,a\n", status=1).stderr
    write("stats/t.csv", "sex,mean\nM,.6\nF,.4\n")
    assert "probability" in probjoin(*SCORE, stdin="sex,club\nM,a\n").stdout


def test_a_median_is_not_a_mean(probjoin, write):
    write("stats/t.csv", "sex,Median income\nM,60000\nF,45000\n")
    assert "a median is not a mean" in probjoin(*SCORE, stdin="sex\nM\n", status=1).stderr
    write("stats/probjoin.toml", '[[table]]\nfile = "t.csv"\nmean = "Median income"')
    assert "a median is not a mean" in probjoin(*SCORE, stdin="sex\nM\n").stderr


def test_mean_household_income_as_published(probjoin, published):
    published('[[table]]\nfile = "acs2021_S1901_zcta_nyc.csv"\nmean = "S1901_C01_013E"')
    (table,) = json.loads(probjoin("check", "--stats", "stats", "--json").stdout)["tables"]
    assert table["first_cells"][0]["rate"] == 170_154 and "S1901_C01_013M" in table["toml"]
    (row,) = records(probjoin(*SCORE, "--interval", ".9", stdin="zip\n10001\n").stdout)
    assert float(row["high"]) - float(row["low"]) == pytest.approx(2 * 17_586, rel=0.05)
