"""Situations where the obvious method is wrong, each under default settings."""

import json

import numpy as np
import pytest
from scipy.special import expit, logit

from simulation import column, correlated, csv_text, independent, labels, write_people, write_tables
from support import SAMPLES, records

SCORE = ("score", "people.csv", "--stats", "stats")


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        ("mixture", "0.283333"),
        ("entropy", "0.230748"),
        ("ratio", "0.052632"),
        ("bayes", "0.232227"),
    ],
)
def test_worked_example(probjoin, estimator, expected):
    sample = (SAMPLES / "people.csv", "--stats", SAMPLES / "stats")
    done = probjoin("score", *sample, "-e", estimator, "--base-rate", "0.3")
    adam, _, chuck, *_ = records(done.stdout)
    assert (adam["probability"], adam["prediction"], adam["tables_matched"]) == (expected, "false", "3")
    assert adam.get("ratio") == ("0.055556" if estimator == "ratio" else None)
    assert (chuck["probability"], chuck["prediction"]) == ("1.000000", "true")
    assert done.stderr == ""


def one_town(write, people=2000):
    random = np.random.default_rng(1)
    ages = np.where(random.random(people) < 0.7, 22, 50)
    sexes, zips = random.choice(["M", "F"], people), random.choice([60601, 60602], people)
    write("people.csv", csv_text({"zip": zips, "age": ages, "sex": sexes}))
    write("stats/age.csv", "age,rate\n18-34,.4\n35+,.6\n")


def test_a_list_from_one_town_keeps_the_towns_level(probjoin, write):
    one_town(write)
    write("stats/zip.csv", "zip,rate\n60601,.78\n60602,.82\n")
    assert column(probjoin(*SCORE, "--base-rate", ".5")).mean() == pytest.approx(0.78, abs=0.015)


@pytest.mark.parametrize("people", [5, 2000])
def test_a_town_does_not_set_the_base_rate(probjoin, write, people):
    one_town(write, people)
    write("stats/zip.csv", "zip,rate,count\n60601,.79,5000\n60602,.81,5000\n")
    write("stats/sex.csv", "sex,rate\nmale,.48\nfemale,.52\n")
    write("stats/age.csv", "age,rate\n18-34,.48\n35+,.52\n")
    assert column(probjoin(*SCORE)).mean() == pytest.approx(0.8, abs=0.02)


def test_nor_does_a_town_known_by_its_precincts(probjoin, write):
    write("people.csv", "precinct,sex\nnorth,M\nsouth,F\n")
    write("stats/precinct.csv", "precinct,rate,count\nnorth,.8,5000\nsouth,.8,5000\n")
    write("stats/sex.csv", "sex,rate\nmale,.49\nfemale,.51\n")
    assert column(probjoin(*SCORE)) == pytest.approx(0.8, abs=0.02)


def test_a_redundant_table_speaks_when_it_is_all_there_is(probjoin, write):
    jobs = np.random.default_rng(2).integers(0, 4, 3000)
    write("people.csv", csv_text({"job": [*labels(jobs), ""], "field": [*labels(jobs // 2), "v1"]}))
    write("stats/job.csv", "job,rate\nv0,.1\nv1,.3\nv2,.7\nv3,.9\n")
    write("stats/field.csv", "field,rate\nv0,.2\nv1,.8\n")
    scores = column(probjoin(*SCORE, "--base-rate", ".5"))
    assert scores[-1] == pytest.approx(0.8, abs=0.001)
    assert scores[:-1] == pytest.approx(np.array([0.1, 0.3, 0.7, 0.9])[jobs], abs=0.02)


def test_a_saved_model_has_weights_for_sets_of_tables_that_it_never_saw(probjoin, write):
    codes, outcomes, _ = correlated(np.random.default_rng(3), 40_000)
    write_tables(write, codes, outcomes)
    write_people(write, codes)
    probjoin("fit", *SCORE[1:], "-o", "model.json")
    write("new.csv", "party,ideology,region\n,v4,v3\n")
    like_them = outcomes[(codes["ideology"] == 4) & (codes["region"] == 3)].mean()
    assert column(probjoin("score", "new.csv", "--model", "model.json")) == pytest.approx(
        like_them, abs=0.025
    )


@pytest.mark.parametrize(("place", "big", "small"), [("state", "IL", "TX"), ("county", "17031", "48201")])
def test_a_zip_of_three_people_is_near_the_place_that_holds_it(probjoin, write, place, big, small):
    write("people.csv", f"zip,{place}\n60699,{big}\n60601,{big}\n,{big}\n")
    others = [
        f"{start + n},{rate + (n % 3 - 1) / 50},2000\n"
        for start, rate in ((60601, 0.7), (77001, 0.3))
        for n in range(20)
    ]
    write("stats/zip.csv", "zip,rate,count\n60699,0,3\n" + "".join(others))
    write(f"stats/{place}.csv", f"{place},rate,count\n{big},.7,40000\n{small},.3,40000\n")
    assert column(probjoin(*SCORE, "--base-rate", ".5")) == pytest.approx([0.7, 0.68, 0.7], abs=0.035)


def test_an_impossible_base_rate_is_refused(probjoin, write):
    one_town(write, 5)
    write("stats/zip.csv", "zip,rate\n60601,.66\n60602,.68\n")
    write("stats/sex.csv", "sex,rate\nmale,.65\nfemale,.68\n")
    write("stats/age.csv", "age,rate\n18-34,.64\n35+,.69\n")
    done = probjoin(*SCORE, "--base-rate", ".9", status=1)
    assert "outside the rates of every table" in done.stderr
    assert "--target-rate" in done.stderr


@pytest.mark.parametrize(("totals", "state_table"), [(True, True), (True, False), (False, True)])
def test_tables_that_share_a_key_are_relative_to_that_margin(probjoin, write, totals, state_table):
    write("people.csv", "state,sex,age\nIL,M,20\n")
    total = "IL,Total,.684\nTX,Total,.6\n" if totals else ""
    write("stats/a.csv", f"state,sex,rate\nIL,M,.672\nIL,F,.695\nTX,M,.58\nTX,F,.62\n{total}")
    write("stats/b.csv", f"state,age,rate\nIL,18-24,.55\nIL,25+,.7\nTX,18-24,.4\nTX,25+,.63\n{total}")
    if state_table:
        write("stats/c.csv", "state,rate\nIL,.684\nTX,.6\n")
    assert column(probjoin(*SCORE, "-e", "bayes", "--base-rate", ".64")) == pytest.approx(0.536, abs=0.0005)
    assert column(probjoin(*SCORE)) == pytest.approx(0.536, abs=0.005)


def test_three_tables_that_overlap_in_pairs_recover_an_additive_model(probjoin, write):
    effects = {"colour": [-0.2, 0.2], "shape": [-0.15, 0.15], "size": [-0.1, 0.1]}
    for first, second in (("colour", "shape"), ("shape", "size"), ("colour", "size")):
        cells = [
            f"v{i},v{j},{expit(effects[first][i] + effects[second][j])}\n" for i in (0, 1) for j in (0, 1)
        ]
        write(f"stats/{first}_{second}.csv", f"{first},{second},rate\n" + "".join(cells))
    write("people.csv", "colour,shape,size\nv1,v1,v1\nv0,v1,v0\n")
    additive = expit([0.45, -0.15])
    assert column(probjoin(*SCORE, "-e", "bayes", "--base-rate", ".5")) == pytest.approx(additive, abs=0.002)
    assert column(probjoin(*SCORE)) == pytest.approx(additive, abs=0.01)


def test_the_finest_nested_table_speaks_and_the_coarser_is_its_fallback(probjoin, write):
    write("people.csv", "state,age\nIL,20\nOH,20\n")
    write("stats/both.csv", "state,age,rate\nIL,18-24,.3\nIL,25+,.7\n")
    write("stats/age.csv", "age,rate\n18-24,.4\n25+,.6\n")
    assert column(probjoin(*SCORE)) == pytest.approx([0.3, 0.4])


def test_tables_with_the_same_keys_are_averaged(probjoin, write):
    write("people.csv", "sex\n" + "M\nF\n" * 200)
    write("stats/a.csv", "sex,rate\nM,.2\nF,.8\n")
    write("stats/b.csv", "sex,rate\nM,.4\nF,.6\n")
    assert column(probjoin(*SCORE))[0] == pytest.approx(expit((logit(0.2) + logit(0.4)) / 2), abs=1e-6)


def test_a_whole_population_table_is_measured_against_its_own_base_rate(probjoin, write):
    write("people.csv", "sex\nM\n")
    write("stats/sex.csv", "sex,rate\nM,.4\nF,.6\nTotal,.5\n")
    assert column(probjoin(*SCORE, "--base-rate", ".8")) == pytest.approx(
        expit(logit(0.8) + logit(0.4)), abs=1e-6
    )


def test_independent_tables_keep_their_weights_and_a_copy_changes_little(probjoin, write, tmp_path):
    codes, outcomes, truth = independent(np.random.default_rng(4), 60_000)
    write_tables(write, codes, outcomes)
    write_people(write, codes | {"copy": codes["keya"]})
    scores = column(probjoin(*SCORE, "--report", "report.json"))
    weights = [table["weight"] for table in json.loads((tmp_path / "report.json").read_text())["tables"]]
    assert weights == pytest.approx([1] * 4, abs=0.05)
    assert np.abs(scores - truth).mean() < 0.005

    write_tables(write, {"copy": codes["keya"]}, outcomes)
    assert np.abs(column(probjoin(*SCORE)) - scores).max() < 0.002
    assert np.abs(column(probjoin(*SCORE, "-e", "bayes")) - scores).max() > 0.2


def test_correlated_tables_are_not_counted_twice(probjoin, write):
    codes, outcomes, truth = correlated(np.random.default_rng(5), 40_000)
    write_tables(write, codes, outcomes)
    write_people(write, codes)
    assert np.abs(column(probjoin(*SCORE)) - truth).mean() < 0.012
    assert np.abs(column(probjoin(*SCORE, "-e", "bayes")) - truth).mean() > 0.06
