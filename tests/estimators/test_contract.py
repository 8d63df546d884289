"""What every estimator promises, with two classes and with three."""

import json

import numpy as np
import pytest

from simulation import ESTIMATORS, csv_text, labels
from support import records

PEOPLE = 400


@pytest.fixture(params=[["true", "false"], ["red", "green", "blue"]], ids=["yes-no", "three-classes"])
def classes(request, write):
    """Writes a list with gaps and some known outcomes, and its own tables, one with certain rates."""
    names, random = request.param, np.random.default_rng(6)
    truth = random.integers(0, len(names), PEOPLE)
    codes = {key: (truth + random.integers(0, 4, PEOPLE)) % 6 for key in ("club", "street", "trade")}
    for key, each in codes.items():
        seen = np.array([np.bincount(truth[each == code], minlength=len(names)) for code in np.unique(each)])
        rates = dict(zip(names if len(names) > 2 else ["rate"], (seen.T / seen.sum(axis=1)), strict=False))
        counts = {} if key == "trade" else {"count": seen.sum(axis=1)}
        write(f"stats/{key}.csv", csv_text({key: labels(np.unique(each))} | rates | counts))
    people = {key: np.where(random.random(PEOPLE) < 0.1, "", labels(each)) for key, each in codes.items()}
    for each in people.values():
        each[0] = ""
    answers = [names[k] if row % 4 == 1 else "" for row, k in enumerate(truth)]
    write("people.csv", csv_text({"id": range(PEOPLE)} | people | {"answer": answers}))
    return names


def suffixes(classes):
    return [""] if len(classes) == 2 else [f"_{name}" for name in classes]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_contract(probjoin, write, tmp_path, estimator, classes):
    fitting = ("--stats", "stats", "-e", estimator, "--known", "answer")
    extras = ("--explain", "--interval", "0.9")
    done = probjoin("score", "people.csv", *fitting, *extras, "--report", "report.json")
    rows = records(done.stdout)
    assert [row["id"] for row in rows] == [str(number) for number in range(PEOPLE)]

    def numbers(stem):
        return np.array([[float(row[stem + suffix]) for suffix in suffixes(classes)] for row in rows])

    scores = numbers("probability")
    assert ((numbers("low") >= 0) & (numbers("low") <= scores) & (scores <= numbers("high"))).all()
    assert (numbers("high") <= 1).all()
    assert (numbers("high") - numbers("low")).mean() > 0.02
    if len(classes) > 2:
        assert scores.sum(axis=1) == pytest.approx(1, abs=2e-6)
    for row, score in zip(rows, scores, strict=True):
        if row["answer"]:
            assert row["prediction"] == row["answer"]
            assert list(score) == [name == row["answer"] for name in classes][: len(score)]

    parts = ["base_rate", "adjustment", *(f"{key}_contribution" for key in ("club", "street", "trade"))]
    assert sum(map(numbers, parts)) == pytest.approx(scores, abs=4e-6)
    assert rows[0]["tables_matched"] == "0"
    if estimator not in ("learned", "raked"):
        base = json.loads((tmp_path / "report.json").read_text())["base_rate"]
        assert scores[0] == pytest.approx(list(base.values()) if len(classes) > 2 else [base], abs=1e-6)
    if estimator not in ("learned", "raked", "ratio"):
        assert not numbers("adjustment")[[not row["answer"] for row in rows]].any()

    header, *lines = (tmp_path / "people.csv").read_text().splitlines()
    write("reversed.csv", "\n".join([header, *lines[::-1]]) + "\n")
    assert records(probjoin("score", "reversed.csv", *fitting, *extras).stdout) == rows[::-1]

    probjoin("fit", "people.csv", *fitting, "-o", "model.json")
    assert probjoin("score", "people.csv", "--model", "model.json", *extras).raw == done.raw
    few = "\n".join([header, *lines[6:9]])
    assert records(probjoin("score", "-", "--model", "model.json", *extras, stdin=few).stdout) == rows[6:9]
    if estimator in ("bayes", "mixture", "entropy", "ratio"):
        assert records(probjoin("score", "-", *fitting, *extras, stdin=few).stdout) == rows[6:9]


@pytest.mark.parametrize("estimator", [name for name in ESTIMATORS if name != "learned"])
def test_certain_tables_that_disagree_give_a_finite_score(probjoin, write, estimator):
    write("stats/a.csv", "club,rate\nx,0\ny,1\n")
    write("stats/b.csv", "trade,rate\nx,1\ny,0\n")
    done = probjoin(
        "score", "-", "--stats", "stats", "-e", estimator, "--base-rate", ".5", stdin="club,trade\nx,x\n"
    )
    assert [(row["probability"], row["prediction"]) for row in records(done.stdout)] == [
        ("0.500000", "false")
    ]


@pytest.mark.parametrize("estimator", [name for name in ESTIMATORS if name != "learned"])
def test_one_table_without_counts_scores_its_own_rate(probjoin, write, estimator):
    write("stats/a.csv", "club,rate\nx,.2\ny,.7\n")
    done = probjoin("score", "-", "--stats", "stats", "-e", estimator, stdin="club\n" + "x\nx\ny\n" * 50)
    assert [row["probability"] for row in records(done.stdout)[1:3]] == ["0.200000", "0.700000"]
