import json

import numpy as np
import pytest
from sklearn import metrics

from probjoin_cli.analyses.metrics import Ranking
from simulation import ESTIMATORS, column, correlated, csv_text, labels, write_people, write_tables

LIST = ("people.csv", "--stats", "stats")


def evaluated(probjoin, *options):
    return json.loads(probjoin("evaluate", *LIST, "--known", "answer", "--json", *options).stdout)


def test_metrics_agree_with_scikit_learn_and_the_strongest_table_is_found(probjoin, write):
    random = np.random.default_rng(9)
    write_tables(write, *correlated(random, 5000)[:2])
    codes, outcomes, _ = correlated(random, 4000)
    known = random.random(4000) < 0.5
    write_people(write, codes, answer=np.where(known, outcomes, ""))
    report = evaluated(probjoin)
    assert {*report["estimators"]} == {*ESTIMATORS, "base_rate"}
    assert (report["strongest_table"], report["cross_validated"]) == ("party", ["learned"])
    for name in ("decorrelated", "raked", "mixture"):
        truth, scores, grade = (
            outcomes[known],
            column(probjoin("score", *LIST, "-e", name))[known],
            report["estimators"][name],
        )
        assert grade["log_loss"] == pytest.approx(metrics.log_loss(truth, scores), abs=1e-6)
        assert grade["brier"] == pytest.approx(metrics.brier_score_loss(truth, scores), abs=1e-6)
        assert grade["auc"] == pytest.approx(metrics.roc_auc_score(truth, scores), abs=1e-12)
        assert grade["accuracy"] == metrics.accuracy_score(truth, scores > 0.5)
        assert grade["brier_se"] == pytest.approx(
            np.std((scores - truth) ** 2, ddof=1) / len(truth) ** 0.5, rel=1e-4
        )
    grades = report["estimators"]
    assert grades["decorrelated"]["calibration_error"] < 0.04 < grades["bayes"]["calibration_error"]
    assert grades["base_rate"]["auc"] == 0.5


def test_several_classes(probjoin, write):
    random = np.random.default_rng(10)
    rates, clubs = random.dirichlet([2, 2, 2], 8), random.integers(0, 8, 1500)
    truth = np.array([random.choice(3, p=rates[club]) for club in clubs])
    write("stats/club.csv", csv_text({"club": labels(range(8))} | dict(zip("xyz", rates.T, strict=True))))
    write("people.csv", csv_text({"club": labels(clubs), "answer": np.array([*"xyz"])[truth]}))
    grade = evaluated(probjoin, "--html", "page.html")["estimators"]["bayes"]
    assert grade["log_loss"] == pytest.approx(metrics.log_loss(truth, rates[clubs]))
    assert grade["auc"] == pytest.approx(metrics.roc_auc_score(truth, rates[clubs], multi_class="ovr"))
    assert grade["brier"] == pytest.approx(((rates[clubs] - np.eye(3)[truth]) ** 2).sum(axis=1).mean())


def test_nobody_is_graded_with_their_own_answer(probjoin, write):
    """With many tables of noise and few answers, a fit that had seen the answers would look good."""
    random = np.random.default_rng(11)
    codes = {f"key{n}": random.integers(0, 4, 150) for n in range(25)}
    for key in codes:
        write(
            f"stats/{key}.csv",
            csv_text({key: labels(range(4)), "rate": random.permutation([0.3, 0.45, 0.55, 0.7])}),
        )
    outcomes = random.random(150) < 0.5
    write_people(write, codes, answer=outcomes)
    probjoin("fit", *LIST, "-e", "learned", "--known", "answer", "-o", "model.json")
    done = probjoin("evaluate", "people.csv", "--model", "model.json", "--json")
    assert "fair only on other people" in done.stderr
    seen = json.loads(done.stdout)["estimators"]["learned"]["log_loss"]
    assert evaluated(probjoin)["estimators"]["learned"]["log_loss"] > seen + 0.05


def test_the_standard_error_of_auc_is_that_of_resampling_and_many_scores_stay_bounded():
    random = np.random.default_rng(12)

    def sample(size):
        scores = random.beta(2, 3, size)
        return scores, random.random(size) < scores

    areas, errors = zip(*(Ranking.of(*sample(500)).auc() for _ in range(400)), strict=True)
    assert np.mean(errors) == pytest.approx(np.std(areas), rel=0.1)

    scores, truth = sample(400_000)
    ranking = Ranking.of(scores[:1000], truth[:1000]) + Ranking.of(scores[1000:], truth[1000:])
    assert len(ranking.scores) < 20_000
    assert ranking.auc()[0] == pytest.approx(metrics.roc_auc_score(truth, scores), abs=1e-5)


def test_one_kind_of_answer_or_none(probjoin, write):
    write("stats/club.csv", "club,rate\nx,.3\ny,.6\n")
    write("people.csv", "club,answer\nx,yes\ny,yes\n")
    report = evaluated(probjoin)
    assert report["estimators"]["bayes"]["auc"] is None and "learned" in report["skipped"]
    write("people.csv", "club,answer\nx,\n")
    assert "nobody" in probjoin("evaluate", *LIST, "--known", "answer", status=1).stderr
    assert "--known" in probjoin("evaluate", *LIST, status=2).stderr


def test_the_page_stands_alone_and_users_text_stays_text(probjoin, write, tmp_path):
    write("stats/<img src=x>.csv", "club,<b>a,$b^$,c\nx,.3,.3,.4\ny,.6,.2,.2\n")
    write("people.csv", "club,answer\nx,c\ny,<b>a\n<script>alert(1)</script>,$b^$\n")
    probjoin("evaluate", *LIST, "--known", "answer", "--html", "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("<svg") == 2 and "&lt;script&gt;" in page and "&lt;img src=x&gt;" in page
    assert not [tag for tag in ("<script", "<img", "<b>", "<link", 'href="http') if tag in page]
