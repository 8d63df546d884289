"""Several outcomes in one run."""

import json

import numpy as np
import pandas as pd
import pytest

import probjoin_cli as pj
from probjoin_cli.stats import table_file
from support import records

OUTCOMES = ["diabetes", "smoking", "visits"]
SCORE = ("score", "people.csv", "--stats", "stats")


@pytest.fixture(autouse=True)
def clinic(write):
    """Made up. Smoking has its own age bands and population, and visits are a mean."""
    random = np.random.default_rng(3)
    zips = [f"{60601 + number}" for number in range(12)]
    rows = [
        f"{code},{name},{random.uniform(5, 30):.1f},{random.integers(200, 900)}"
        for name in OUTCOMES
        for code in zips
    ]
    write("stats/zip.csv", "\n".join(["zip,measure,value,count", *rows]))
    write("stats/age.csv", "age,diabetes,visits,count\n0-44,4,9,900\n45-64,15,17,700\n65+,26,30,500\n")
    write("stats/smokers.csv", "age,rate,count\n18-29,.12,400\n30+,.2,900\n")
    tables = [
        *(
            f'file = "zip.csv"\noutcome = "{name}"\nwhere = {{ measure = "{name}" }}\n'
            + ('mean = "value"' if name == "visits" else 'rate = "value"\nscale = "percent"')
            for name in OUTCOMES
        ),
        'file = "age.csv"\noutcome = "diabetes"\nrate = "diabetes"\nscale = "percent"',
        'file = "age.csv"\noutcome = "visits"\nmean = "visits"',
        'file = "smokers.csv"\noutcome = "Smoking"',
    ]
    own = '[outcome.diabetes]\nknown = "diagnosed"\n[outcome.smoking]\nbase_rate = 0.18\napplies_to = { age = "21+" }\n'
    write("stats/probjoin.toml", own + "".join(f"[[table]]\n{table}\n" for table in tables))
    people = pd.DataFrame(
        {
            "id": range(300),
            "zip": random.choice([*zips, ""], 300),
            "age": random.integers(10, 90, 300),
            "diagnosed": random.choice(["", "", "", "no", "yes"], 300, p=[0.3, 0.3, 0.3, 0.08, 0.02]),
        }
    )
    write("people.csv", people.to_csv(index=False))
    return people


@pytest.mark.parametrize("more", [(), ("--explain", "--interval", ".9", "--percentile"), ("-e", "mixture")])
def test_each_outcomes_columns_are_those_of_its_own_run(probjoin, more):
    together = records(probjoin(*SCORE, *more).stdout)
    names = set()
    for outcome in OUTCOMES:
        alone = records(probjoin(*SCORE, "--outcome", outcome, *more).stdout)
        assert [{name: row[name] for name in alone[0]} for row in together] == alone
        names |= set(alone[0])
    assert names == set(together[0]) >= {"diabetes_probability", "smoking_tables_matched", "visits_estimate"}
    assert all((row["smoking_probability"] == "") == (int(row["age"]) < 21) for row in together)
    assert {row["diabetes_probability"] for row in together if row["diagnosed"] == "yes"} == {"1.000000"}


def test_a_model_holds_them_all(probjoin, clinic, tmp_path):
    probjoin("fit", *SCORE[1:], "-o", "model.json")
    assert probjoin(*SCORE[:2], "--model", "model.json").stdout == probjoin(*SCORE).stdout
    some = ("--outcome", "visits", "--outcome", "DIABETES")
    assert probjoin(*SCORE[:2], "--model", "model.json", *some).stdout == probjoin(*SCORE, *some).stdout
    models = pj.load_model(tmp_path / "model.json")
    assert list(models) == OUTCOMES
    assert pj.score(clinic, model=models["visits"]).equals(
        pj.score(clinic, tmp_path / "stats", outcome="visits")
    )


def test_each_file_is_read_once(clinic, tmp_path, monkeypatch):
    read, original = [], table_file.sheet_of_records
    monkeypatch.setattr(
        table_file, "sheet_of_records", lambda *given: read.append(given[-1].file) or original(*given)
    )
    pj.score(clinic, tmp_path / "stats")
    assert len(read) == len(set(read)) == 3


@pytest.mark.parametrize(
    "command",
    [
        ("top", "-n", "3"),
        ("explain", "--row", "1"),
        ("evaluate",),
        ("score", "--base-rate", ".2"),
        ("score", "--known", "diagnosed"),
    ],
)
def test_what_needs_one_outcome_says_so(probjoin, command):
    assert "--outcome NAME" in probjoin(*command, *SCORE[1:], status=2).stderr
    probjoin(*command, *SCORE[1:], "--outcome", "diabetes")


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("base_rate = 0.2\n", "put it under [outcome."),
        ("[outcome.asthma]\n", "no table is about that"),
        ("[outcome.visits]\nknwon = 1\n", "is it known?"),
    ],
)
def test_options_in_the_wrong_place(probjoin, tmp_path, more, said):
    config = tmp_path / "stats" / "probjoin.toml"
    config.write_text(more + config.read_text())
    assert said in probjoin(*SCORE, status=1).stderr


def test_totals_reports_and_checks_cover_them_all(probjoin, tmp_path):
    totals = records(probjoin("total", *SCORE[1:], "--by", "zip", "--report", "r.json").stdout)
    alone = records(probjoin("total", *SCORE[1:], "--by", "zip", "--outcome", "smoking").stdout)
    assert [(row["smoking_people"], row["smoking_low"]) for row in totals] == [
        (row["people"], row["smoking_low"]) for row in alone
    ]
    report = json.loads((tmp_path / "r.json").read_text())
    assert list(report["outcomes"]) == OUTCOMES and report["outcomes"]["smoking"]["base_rate"] == 0.18
    assert any(
        warning.startswith("diabetes, visits: the table zip matches") for warning in report["warnings"]
    )
    assert list(json.loads(probjoin("check", *SCORE[1:], "--json").stdout)["outcomes"]) == OUTCOMES
    assert "diabetes: --min-match" in probjoin(*SCORE, "--min-match", "0.99", status=3).stderr
