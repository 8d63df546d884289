"""Pinning each group's mean score to its known result."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit, logit

import probjoin_cli as pj
from support import records

pytestmark = pytest.mark.filterwarnings("ignore::probjoin_cli.ProbjoinWarning")

PEOPLE = "id,precinct,sex,voted\n1,7,M,\n2,7,F,\n3,7,F,yes\n4,8,M,\n5,8,F,\n6,9,F,\n"
SCORE = ("score", "people.csv", "--stats", "stats")


@pytest.fixture
def county(write):
    write("people.csv", PEOPLE)
    write("stats/sex.csv", "sex,rate\nM,.3\nF,.6\n")
    write("results.csv", "precinct,rate\n7,.5\n8,.9\n12,.4\n")


def probabilities(done):
    return [float(row["probability"]) for row in records(done.stdout)]


def test_against_a_root_finder(probjoin, county, tmp_path):
    done = probjoin(*SCORE, "--known", "voted", "--calibrate", "results.csv", "--report", "r.json")

    def pinned(total):
        return expit(
            logit([0.3, 0.6]) + brentq(lambda shift: expit(logit([0.3, 0.6]) + shift).sum() - total, -9, 9)
        )

    assert probabilities(done) == pytest.approx([*pinned(0.5), 1, *pinned(1.8), 0.6], abs=1e-6)
    assert "1 of 6 people are in no group" in done.stderr
    found = json.loads((tmp_path / "r.json").read_text())["calibration"]
    assert (found["groups"], found["groups_without_people"], found["people_left_alone"]) == (2, 1, 1)


def test_a_model_keeps_the_shifts(probjoin, county, tmp_path):
    direct = probjoin(*SCORE, "--calibrate", "results.csv")
    probjoin("fit", *SCORE[1:], "--calibrate", "results.csv", "-o", "model.json")
    (tmp_path / "results.csv").unlink()
    assert probjoin(*SCORE[:2], "--model", "model.json").stdout == direct.stdout
    later = probjoin("score", "-", "--model", "model.json", stdin="precinct,sex\n8,F\n12,F\n")
    assert probabilities(later) == [probabilities(direct)[4], 0.6] and "1 of 2 people" in later.stderr
    steps = json.loads(
        probjoin("explain", *SCORE[1:2], "--model", "model.json", "--where", "id=5", "--json").stdout
    )
    assert steps["row"] == 5 and steps["adjustments"]["calibration"] == pytest.approx(
        probabilities(direct)[4] - 0.6, abs=2e-6
    )


def test_a_result_that_cannot_be_met(probjoin, county, write):
    write("results.csv", "precinct,rate\n7,.2\n8,.9\n")
    assert (
        "1 of the groups (7)"
        in probjoin(*SCORE, "--known", "voted", "--calibrate", "results.csv", status=1).stderr
    )
    assert (
        "both set the level"
        in probjoin(*SCORE, "--calibrate", "results.csv", "--target-rate", ".4", status=2).stderr
    )
    assert (
        "would replace"
        in probjoin(*SCORE, "--calibrate", "results.csv", "-o", "results.csv", status=2).stderr
    )


@pytest.mark.parametrize("top_line", ["", 'calibrate = "returns.csv"\n'])
def test_returns_in_the_stats_folder_are_no_table(probjoin, county, write, top_line):
    write("stats/returns.csv", "precinct,party,votes\n7,D,0\n7,R,9\n8,D,3\n8,R,1\n9,D,5\n")
    entry = 'file = "returns.csv"\npivot = { columns = "party", values = "votes" }\n'
    entry += 'numerator = "D"\ndenominator = ["D", "R"]'
    write("stats/probjoin.toml", f"{top_line}[[table]]\n{entry}")
    done = probjoin(
        "total", *SCORE[1:], "--by", "precinct", *(() if top_line else ("--calibrate", "stats/returns.csv"))
    )
    assert [row["expected"] for row in records(done.stdout)] == ["0.000000", "1.500000", "1.000000"]


@settings(max_examples=40)
@given(
    st.integers(0, 10_000),
    st.sampled_from([["rate"], ["mean"], ["a", "b", "c", "d"]]),
    st.sampled_from([0.1, 1, 10]),
)
def test_every_group_meets_its_result(seed, columns, evenness):
    random = np.random.default_rng(seed)

    def table(key, rows):
        shares = random.dirichlet([evenness] * max(len(columns), 2), rows)[:, : len(columns)]
        return pd.DataFrame(shares * (80_000 if columns == ["mean"] else 1), columns=columns).assign(
            **{key: [f"x{n}" for n in range(rows)]}
        )

    tables, results = {"club": table("club", 6), "trade": table("trade", 4)}, table("ward", 20)
    people = pd.DataFrame(
        {key: random.choice(each[key], 100) for key, each in {**tables, "ward": results}.items()}
    )
    classes = {"classes": columns} if len(columns) > 1 else {}
    scored = pj.score(people, tables, calibrate=results, **classes).filter(regex="^(probability|estimate)")
    means = scored.groupby(people["ward"]).mean()
    assert means.to_numpy() == pytest.approx(
        results.set_index("ward").loc[means.index].to_numpy(), abs=1e-6, rel=0
    )
