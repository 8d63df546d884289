"""Every command and the API make the same run of the same facts."""

import csv
import json
import re
import subprocess
import sys
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import probjoin_cli as pj
from probjoin_cli.cli.flags import as_flag
from probjoin_cli.errors import Option
from probjoin_cli.matching import kinds
from probjoin_cli.matching.kinds.label import Label
from simulation import column, correlated, csv_text, labels, write_people, write_tables
from support import COMMAND, ROOT

RUN = ("people.csv", "--stats", "stats")


@pytest.mark.parametrize("spelling", ["zip", "ZIP", "Zip Code", "zcta"])
def test_an_option_wins_over_probjoin_toml_in_any_spelling(probjoin, write, spelling):
    write("stats/zip.csv", "zip,rate\n60601,.2\n60602,.7\n")
    write("stats/probjoin.toml", 'columns = { zip = "home" }\n')
    write("people.csv", "home,work\n60601,60602\n")
    assert column(probjoin("score", *RUN, "--column", f"{spelling}=work")) == [0.7]
    probjoin("fit", *RUN, "-o", "model.json")
    assert column(
        probjoin("score", "people.csv", "--model", "model.json", "--column", f"{spelling}=work")
    ) == [0.7]


@pytest.mark.parametrize("choice", ["age=candidate_age", "age=ageAtUpdate", "age=validated", "dob=began"])
def test_a_column_of_ages_is_not_taken_for_dates(probjoin, write, choice):
    write("stats/age.csv", "age,rate\n18-44,.2\n45+,.7\n")
    write("stats/probjoin.toml", 'columns = { age = "other" }\nas_of = 2024-11-05\n')
    write("people.csv", "other,candidate_age,ageAtUpdate,validated,began\n70,30,30,30,1994-01-01\n")
    assert column(probjoin("score", *RUN, "--column", choice)) == [0.2]


def test_a_model_remembers_that_the_order_of_dates_was_given(probjoin, write):
    write("stats/age.csv", "age,rate\n18-44,.2\n45+,.7\n")
    write("people.csv", "dob\n25/03/1990\n03/25/1960\n")
    probjoin("fit", *RUN, "--date-order", "dmy", "-o", "model.json")
    direct, saved = (
        probjoin("score", *RUN, "--date-order", "dmy"),
        probjoin("score", "people.csv", "--model", "model.json"),
    )
    assert (saved.stdout, saved.stderr) == (direct.stdout, direct.stderr)
    assert "1 invalid" in saved.stderr


def test_a_list_of_nobody_fails_the_gate_and_leaves_the_last_output(probjoin, write):
    write("stats/sex.csv", "sex,rate\nM,.2\nF,.7\n")
    write("people.csv", "sex\n")
    last_night = write("scored.csv", "sex,probability\nM,0.2\n")
    assert "nobody" in probjoin("score", *RUN, "--min-match", ".95", "-o", "scored.csv", status=3).stderr
    assert last_night.read_text() == "sex,probability\nM,0.2\n"


def test_explain_warns_as_score_does():
    people = pd.DataFrame({"party": ["DEM"] * 3, "sex": ["M"] * 3})
    tables = [
        pd.DataFrame({"party": ["D"], "rate": [0.3]}),
        pd.DataFrame({"sex": ["M", "F"], "rate": [0.3, 0.4]}),
    ]
    said = [warned(lambda: pj.score(people, tables))[1], warned(lambda: pj.explain(people, tables, row=1))[1]]
    assert said[0] == said[1] and "DEM" in said[0][-1]


@pytest.mark.filterwarnings("ignore:no counts or margins")
@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_groups_keep_their_types(convert):
    frame = convert({"ward": [10, 2, 10], "kind": ["a", None, "a"], "sex": ["M", "F", "F"]})
    totals = pj.total(frame, pd.DataFrame({"sex": ["M", "F"], "rate": [0.2, 0.7]}), by=["ward", "kind"])
    assert type(totals) is type(frame)
    found = pa.table(totals).to_pydict()
    assert (found["ward"], found["kind"], found["expected"]) == ([2, 10], [None, "a"], [0.7, 0.9])


def test_reading_changes_no_state_of_the_process(write):
    write("stats/zip.csv", f"zip,rate,outline\n60601,.2,{'x' * 200_000}\n")
    script = (
        "import csv, pandas, probjoin_cli as pj\n"
        "print(pj.score(pandas.DataFrame({'zip': [60601]}), 'stats')['probability'][0], csv.field_size_limit())"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=write("x", "").parent, capture_output=True, text=True
    )
    assert done.stdout.split() == ["0.2", str(csv.field_size_limit())], done.stderr


def test_a_frame_is_not_sniffed_for_titles_or_notes():
    names = ["Source: a friend", "# 1", "a label of more than four words"]
    table = pd.DataFrame({"heard": names, "rate": [0.1, 0.2, 0.3]})
    assert list(pj.score(table[["heard"]], table)["probability"]) == pytest.approx([0.1, 0.2, 0.3])


def test_each_interface_spells_a_remedy_in_its_own_way(probjoin, write, tmp_path):
    write("stats/zip.csv", "zip,rate\n60601,.2\n")
    write("people.csv", "home zip,mail zip\n60601,60601\n")
    assert "choose with --column zip=COLUMN" in probjoin("score", *RUN, status=1).stderr
    with pytest.raises(pj.DataError, match=re.escape("choose with columns={'zip': ...}")):
        pj.score(pd.read_csv(tmp_path / "people.csv"), tmp_path / "stats")


def test_no_file_outside_the_command_line_spells_a_flag():
    files = [path for path in (ROOT / "probjoin_cli").rglob("*.py") if path.parent.name != "cli"]
    assert len(files) > 100
    assert not [path.name for path in files if re.search(r"--[a-z]{2}|[ \"'`]-[oeqv] ", path.read_text())]


def test_a_new_kind_of_key_is_one_class_and_one_line(monkeypatch):
    class Trade(Label):
        name, within = "trade", "field"

    monkeypatch.setitem(kinds.KINDS, "trade", Trade())
    tables = {
        "trade": pd.DataFrame({"trade": ["nurse", "cook"], "rate": [0.8, 0.2]}),
        "field": pd.DataFrame({"field": ["care", "food"], "rate": [0.7, 0.3]}),
    }
    people = pd.DataFrame({"trade": ["nurse", ""], "field": ["care", "care"]})
    scored = pj.score(people, tables, estimator="bayes", base_rate=0.5)
    assert list(scored["probability"]) == pytest.approx([0.8, 0.7])


def warned(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return call(), [str(each.message) for each in caught]


@dataclass
class Run:
    status: int
    report: dict
    stdout: str


def made_up_run(random, write):
    """A list, tables and a few options, some of them faulty, split at random between keywords and TOML."""
    codes, outcomes, truth = correlated(random, 4000)
    for key, each in codes.items():
        write_tables(
            write,
            {key: each},
            outcomes & (random.random(4000) < random.choice([1, 1, 0.6])),
            random.random() < 0.5,
        )
    kept = np.flatnonzero(truth > random.choice([0, 0.5]))[: random.choice([3, 40, 900])]
    answers = np.where(random.random(len(kept)) < 0.5, random.random(len(kept)) < 0.9, "")
    blanks = np.where(random.random(len(kept)) < 0.1, "", labels(codes["region"][kept]))
    write_people(
        write,
        {key: codes[key][kept] for key in ("party", "ideology")},
        region=blanks,
        area=blanks[::-1],
        voted=answers,
    )
    choices = {
        "estimator": ["bayes", "learned", "raked", "mixture", "decorrelated", "nonesuch"],
        "known": ["voted", "voted", "absent", "party"],
        "base_rate": [0.4, 0.55, 0.99],
        "target_rate": [0.6, 0.01],
        "weights": [{"Party": 0.5}, {"nonesuch": 1}],
        "columns": [{"Region": "area"}, {"region": "absent"}, {"zip": "area"}],
        "min_match": [0.5, 0.99],
        "threshold": [0.3],
        "prefix": ["new_"],
    }
    chosen = {
        name: each[random.integers(len(each))] for name, each in choices.items() if random.random() < 0.27
    }
    entries = [name for name in chosen if random.random() < 0.4]
    lines = [f"{name} = {json.dumps(chosen.pop(name)).replace(':', ' =')}\n" for name in entries]
    write("stats/probjoin.toml", "".join(lines))
    return chosen


@pytest.mark.parametrize("seed", range(24))
def test_every_way_in_agrees(write, tmp_path, monkeypatch, seed):
    options = made_up_run(np.random.default_rng(seed), write)
    flags = [part for name, value in options.items() for part in as_flag(Option(name, value)).split()]
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        (tmp_path / "report.json").write_text("{}")
        done = subprocess.run([COMMAND, *arguments], capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        report = done.stdout if "--json" in arguments else (tmp_path / "report.json").read_text()
        return Run(done.returncode, json.loads(report), done.stdout)

    score = run("score", *RUN, *flags, "--report", "report.json")
    others = [
        run("check", *RUN, *flags, "--json"),
        run("fit", *RUN, *flags, "--report", "report.json", "-o", "m.json"),
    ]
    assert [each.status for each in others] == [score.status] * 2
    people, report = pd.read_csv("people.csv"), {}
    checked = pj.check(people, "stats", **options)
    assert checked["ok"] == (score.status == 0)
    if score.status:
        with pytest.raises({1: pj.DataError, 2: pj.UsageError, 3: pj.GateError}[score.status]):
            warned(lambda: pj.score(people, "stats", **options))
        return

    saved = run("score", "people.csv", "--model", "m.json", "--report", "report.json")
    assert saved.stdout == score.stdout
    for other in (*others, saved):
        assert (other.report["base_rate"], other.report["warnings"]) == (
            score.report["base_rate"],
            score.report["warnings"],
        )
    scored, _ = warned(lambda: pj.score(people, "stats", report=report, **options))
    assert csv_text({"p": scored.filter(like="probability").iloc[:, 0].map("{:.6f}".format)}).split()[1:] == [
        line.split(",")[-3] for line in score.stdout.split()[1:]
    ]
    assert report["warnings"] == checked["warnings"]
    assert report["base_rate"] == checked["base_rate"] == score.report["base_rate"]
    assert [text[:45] for text in report["warnings"]] == [text[:45] for text in score.report["warnings"]]
