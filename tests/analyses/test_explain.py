import json

import pytest

from support import SAMPLES

EXPLAIN = ("explain", SAMPLES / "people.csv", "--stats", SAMPLES / "stats")


def test_the_worked_example_by_hand(probjoin):
    report = json.loads(probjoin(*EXPLAIN, "--row", 1, "-e", "mixture", "--json").stdout)
    assert report["probability"] == 0.283333
    age = report["tables"][0]
    assert (age["cell"], age["rate"], age["share_of_list"]) == (
        {"age": "18-24"},
        0.2,
        pytest.approx(1 / 6, abs=1e-6),
    )
    assert age["contribution"] == pytest.approx((0.2 - 0.42) / 3, abs=1e-6)


def test_contributions_are_in_proportion_to_log_odds(probjoin):
    report = json.loads(probjoin(*EXPLAIN, "--row", 1, "-e", "bayes", "--base-rate", ".3", "--json").stdout)
    age, sex, zip_code = (table["contribution"] for table in report["tables"])
    assert 0.3 + age + sex + zip_code == pytest.approx(0.232227, abs=2e-6)
    assert age / sex == pytest.approx(-0.538997 / 0.441833, rel=1e-4)


def test_a_known_outcome_and_an_unmatched_table_are_shown(probjoin, tmp_path):
    shown = probjoin(*EXPLAIN, "--row", 3, "--plot", "row.svg").stdout
    assert "no match" in shown and "known outcome" in shown
    assert shown.split()[-2:] == ["score", "1.000000"]
    assert "zip: no match" in (tmp_path / "row.svg").read_text()


def test_a_row_that_is_not_there(probjoin):
    assert "only 6 people" in probjoin(*EXPLAIN, "--row", 7, status=1).stderr
    assert "from 1" in probjoin(*EXPLAIN, "--row", 0, status=2).stderr


def test_several_classes(probjoin, write):
    write("stats/club.csv", "club,red,green,blue\nx,.2,.7,.1\ny,.6,.1,.3\n")
    explain = ("explain", "-", "--stats", "stats", "--row", 1)
    assert probjoin(*explain, stdin="club\nx\n").stdout.split()[-1] == "0.700000"
    assert probjoin(*explain, "--class", "blue", stdin="club\nx\n").stdout.split()[-1] == "0.100000"
    assert "red, green, blue" in probjoin(*explain, "--class", "pink", stdin="club\nx\n", status=2).stderr
