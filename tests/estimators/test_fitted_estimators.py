"""`learned`, `raked` and --target-rate."""

import json

import numpy as np
import pytest
from scipy.special import logit

from simulation import column, correlated, csv_text, labels, write_people, write_tables

SCORE = ("score", "people.csv", "--stats", "stats")


def answers(outcomes, count):
    return [int(outcome) if row < count else "" for row, outcome in enumerate(outcomes)]


@pytest.fixture
def population(write):
    codes, outcomes, truth = correlated(np.random.default_rng(8), 20_000)
    write_tables(write, codes, outcomes)
    write_people(write, codes)
    return codes, outcomes, truth


def test_a_handful_of_answers_does_no_harm(probjoin, write, population):
    write_people(write, population[0], answer=[1] * 7 + [0] + [""] * 19_992)
    learned = column(probjoin(*SCORE, "-e", "learned", "--known", "answer"))
    assert np.abs(learned - column(probjoin(*SCORE)))[8:].max() < 0.03


def test_many_answers_mend_tables_from_another_population(probjoin, write, population):
    codes, outcomes, truth = correlated(np.random.default_rng(9), 10_000, level=1.0)
    write_people(write, codes, answer=answers(outcomes, 2000))
    learned = column(probjoin(*SCORE, "-e", "learned", "--known", "answer"))
    assert np.abs(learned - truth)[2000:].mean() < 0.02
    assert np.abs(column(probjoin(*SCORE)) - truth).mean() > 0.15


@pytest.mark.parametrize(("given", "said"), [("yes", "all 5 are true"), ("", "there are none")])
def test_learned_needs_both_outcomes(probjoin, write, population, given, said):
    write_people(write, population[0], answer=[given] * 5 + [""] * 19_995)
    assert said in probjoin(*SCORE, "-e", "learned", "--known", "answer", status=1).stderr


@pytest.mark.parametrize("counts", [True, False])
def test_raked_scores_reproduce_every_table(probjoin, write, tmp_path, counts):
    random = np.random.default_rng(10)
    codes, _, _ = correlated(random, 40_000)
    # Effects that no weighting of the two tables can express.
    truth = (
        np.array([0.2, 0.7, 0.3, 0.8, 0.5])[codes["party"]]
        + np.array([0.1, -0.15, 0.15, 0, -0.1])[codes["ideology"]]
    )
    outcomes = random.random(40_000) < truth
    write_tables(write, codes, outcomes, counts)
    write_people(write, codes)

    def worst_gap(scores):
        return max(np.abs(np.bincount(c, scores - outcomes) / np.bincount(c)).max() for c in codes.values())

    assert worst_gap(column(probjoin(*SCORE, "-e", "raked", "--report", "report.json"))) < 0.003
    assert json.loads((tmp_path / "report.json").read_text())["converged"] is True
    assert worst_gap(column(probjoin(*SCORE))) > 0.01


@pytest.mark.parametrize("contradiction", ["level", "same people"])
def test_raked_says_when_tables_contradict_each_other(probjoin, write, tmp_path, population, contradiction):
    codes, outcomes, _ = population
    if contradiction == "level":
        write_tables(write, {"region": codes["region"]}, outcomes & (np.arange(20_000) % 10 > 0))
    else:
        write_tables(write, {"copy": 4 - codes["party"]}, outcomes)
        write_people(write, codes | {"copy": codes["party"]})
    done = probjoin(*SCORE, "-e", "raked", "--report", "report.json", "-v")
    assert "contradict" in done.stderr and "raking converged" not in done.stderr
    assert json.loads((tmp_path / "report.json").read_text())["converged"] is False


def test_raked_refuses_a_selected_list(probjoin, write, population):
    codes = population[0]
    write_people(write, {key: each[codes["party"] > 1] for key, each in codes.items()})
    done = probjoin(*SCORE, "-e", "raked", status=1)
    assert "whole population" in done.stderr and done.stdout == ""


@pytest.mark.parametrize("estimator", ["decorrelated", "mixture", "ratio"])
def test_target_rate_is_one_shift_of_the_log_odds(probjoin, write, population, estimator):
    write_people(write, population[0], answer=answers(population[1], 3000))
    options = ("-e", estimator, "--known", "answer")
    before, after = (column(probjoin(*SCORE, *options, *more)) for more in ([], ["--target-rate", "0.7"]))
    assert after.mean() == pytest.approx(0.7, abs=1e-6)
    assert np.ptp(logit(after[3000:]) - logit(before[3000:])) < 1e-3
    assert "cannot be met" in probjoin(*SCORE, *options, "--target-rate", "0.01", status=1).stderr


def test_a_list_too_varied_to_summarise_whole_still_gives_one_answer(probjoin, write):
    random = np.random.default_rng(11)
    codes, outcomes, truth = correlated(random, 120_000)
    codes["street"] = random.integers(0, 5000, 120_000)
    write_tables(write, codes, outcomes)
    write_people(write, codes)
    assert np.abs(column(probjoin(*SCORE)) - truth).mean() < 0.015
    scores = column(probjoin(*SCORE, "--target-rate", ".3"))
    assert scores.mean() == pytest.approx(0.3, abs=2e-6)
    write_people(write, {key: each[::-1] for key, each in codes.items()})
    assert (column(probjoin(*SCORE, "--target-rate", ".3"))[::-1] == scores).all()


@pytest.mark.parametrize("fault", ["make-up", "lean"])
def test_raked_has_two_tests_of_a_lopsided_list(probjoin, write, fault):
    """One list is uneven among cells of ordinary rates. The other leans slightly, over many cells."""
    random = np.random.default_rng(12)
    rates = [0.3, 0.5, 0.5, 0.7] if fault == "make-up" else np.linspace(0.2, 0.8, 3000)
    chances = np.array([1, 2, 0.5, 1]) if fault == "make-up" else np.linspace(0.68, 1.32, 3000)
    write(
        "stats/club.csv",
        csv_text({"club": labels(range(len(rates))), "rate": rates, "count": [9000] * len(rates)}),
    )
    write_people(write, {"club": random.choice(len(rates), 4000, p=chances / chances.sum())})
    assert "whole population" in probjoin(*SCORE, "-e", "raked", status=1).stderr
    write_people(write, {"club": random.choice(len(rates), 4000)})
    probjoin(*SCORE, "-e", "raked")
