import json
import os
import pty
import subprocess
from contextlib import suppress

import numpy as np
import pytest
from pyarrow import parquet

from probjoin_cli.errors import UsageError
from probjoin_cli.kde.reports.density import Conditions
from support import COMMAND, SAMPLES, records

SCHOOLS, NEW = SAMPLES / "schools" / "schools.csv", SAMPLES / "schools" / "new.csv"
TARGET = ("--target", "health_risk")
DENSITY, CV, PREDICT = (
    ("density", SCHOOLS, *TARGET),
    ("cv", SCHOOLS, *TARGET),
    ("predict", SCHOOLS, NEW, *TARGET),
)


def numbers(rows, name):
    return np.array([float(row[name]) for row in rows])


def test_each_condition_has_all_its_mass_inside_the_bounds(probjoin, tmp_path):
    done = probjoin(
        "kde",
        *DENSITY,
        "--given",
        "Poverty=20",
        "--given",
        "Poverty=80",
        "--bounds",
        0,
        60,
        "--plot",
        "d.svg",
    )
    assert done.stderr == ""
    for poverty in ("20", "80"):
        rows = [row for row in records(done.stdout) if row["poverty"] == poverty]
        values = numbers(rows, "health_risk")
        assert (values[0], values[-1], rows[0]["cdf"], rows[-1]["cdf"]) == (0, 60, "0", "1")
        assert np.trapezoid(numbers(rows, "density"), values) == pytest.approx(1, abs=1e-6)
        assert f"poverty={poverty} (" in (tmp_path / "d.svg").read_text()


def test_density_at_fixed_bandwidths_from_stdin(probjoin, oracle):
    options = "--given", "poverty=50", "--bandwidths", "3,8", "--at", "20,30", "--json"
    report = json.loads(probjoin("kde", "density", "-", *TARGET, *options, stdin=SCHOOLS.read_text()).stdout)
    rows = records(SCHOOLS.read_text())
    y, x = numbers(rows, "health_risk"), numbers(rows, "poverty")[:, None]
    assert report["conditions"][0]["density"] == pytest.approx(
        [oracle.density(y, x, [3, 8], at, 50) for at in (20, 30)]
    )


def test_a_joint_density_integrates_to_one(probjoin, tmp_path):
    rows = records(
        probjoin("kde", "density", SCHOOLS, "--target", "poverty,health_risk", "--plot", "j.png").stdout
    )
    steps = [np.diff(np.unique(numbers(rows, name))).mean() for name in ("poverty", "health_risk")]
    assert numbers(rows, "density").sum() * np.prod(steps) == pytest.approx(1, abs=1e-6)
    assert (tmp_path / "j.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("texts", "names", "values"),
    [
        ([], [], [()]),
        (["a=1,2", "b=-3"], ["a", "b"], [(1, -3), (2, -3)]),
        (["a=1,b=2", "b=4,a=3"], ["a", "b"], [(1, 2), (3, 4)]),
        (["Income, 2020=5"], ["Income, 2020"], [(5,)]),
    ],
)
def test_conditions(texts, names, values):
    assert Conditions.parse(texts) == Conditions(names, values)


@pytest.mark.parametrize(
    "texts", [["a"], ["=1"], ["a=x"], ["a=nan"], ["a=1,b=2", "a=3"], ["a=1,2,3,4", "b=1,2,3,4"]]
)
def test_bad_conditions(texts):
    with pytest.raises(UsageError, match="given"):
        Conditions.parse(texts)


def test_missing_values_and_far_conditions_are_told(probjoin, write):
    path = write("gaps.csv", SCHOOLS.read_text() + "Gap,,700,1,1,20\nGap,5,700,1,1,NA\n")
    done = probjoin("kde", "density", path, *TARGET, "--given", "poverty=900")
    assert "missing in 2 of 74 rows" in done.stderr
    assert "no row is near poverty=900" in done.stderr


def test_cv_reports_the_ranking_baselines_and_nested_estimate(probjoin, tmp_path):
    done = probjoin("kde", *CV, "--features", "poverty,enrollment", "--top", 3, "--json", "--plot", "cv.svg")
    report = json.loads(done.stdout)
    assert report["beats_baseline"] and report["simplest"]["features"] == ["poverty"]
    assert [model["rank"] for model in report["models"]] == [1, 2, 3]
    assert sum(model["probability"] for model in report["models"]) == pytest.approx(1)
    assert (
        report["baselines"]["no_predictors"]["score"]
        < report["nested"]["score"]
        < report["models"][0]["score"]
    )
    assert "no predictors" in (tmp_path / "cv.svg").read_text()


def test_cv_on_a_shuffled_target(probjoin, write):
    rows = records(SCHOOLS.read_text())
    shuffled = np.random.default_rng(0).permutation(numbers(rows, "health_risk"))
    lines = [
        f"{row['school']},{row['poverty']},{row['test_score']},7,{y}\n"
        for row, y in zip(rows, shuffled, strict=True)
    ]
    done = probjoin("kde", "cv", write("s.csv", "school,a,b,same,y\n" + "".join(lines)), "--target", "y")
    assert "Nothing beats the no-predictor baseline." in done.stdout
    assert "'same' is constant" in done.stderr


def test_predict_appends_to_unchanged_rows(probjoin, tmp_path):
    done = probjoin("kde", *PREDICT, "--features", "poverty,test_score", "--plot", "p.svg")
    assert done.stderr == ""
    assert [line.rsplit(",", 4)[0] for line in done.stdout.splitlines()] == NEW.read_text().splitlines()
    for row in records(done.stdout):
        assert float(row["low"]) < float(row["health_risk"] or row["mean"]) < float(row["high"])
        assert bool(row["log_density"]) == bool(row["health_risk"])
    assert "Aspen Hill" in (tmp_path / "p.svg").read_text()


def test_predict_uses_the_columns_that_new_rows_have(probjoin):
    done = probjoin(
        "kde", "predict", SCHOOLS, "-", *TARGET, "--json", stdin="id;poverty\na;20,5\nb;\nc;1e9\n"
    )
    report = json.loads(done.stdout)
    assert (report["features"], report["blank"], report["far"]) == (["poverty"], 1, 1)
    assert report["predictions"][1] == {"mean": None, "low": None, "high": None}
    assert 9 < report["predictions"][0]["mean"] < 16
    assert "missing in 1 of 3" in done.stderr and "far outside the data in 1 of 3" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("density", SCHOOLS, "--target", "helth"), 1, "helth"),
        (
            ("density", SCHOOLS, "--target", "school"),
            1,
            "schools.csv:2: the value of 'school' is not a number",
        ),
        ((*DENSITY, "--bounds", 0, 30), 1, "outside the bounds"),
        ((*DENSITY, "--given", "health_risk=3"), 2, "is the target"),
        ((*DENSITY, "--points", 10**9), 2, "--points"),
        (("cv", NEW, *TARGET), 1, "new.csv: this needs 15"),
        ((*PREDICT, "--level", 95), 2, "--level"),
        (("predict", "-", "-", *TARGET), 2, "stdin"),
    ],
)
def test_bad_input_gets_one_clear_error(probjoin, arguments, status, message):
    done = probjoin("kde", *arguments, status=status)
    assert message in done.stderr and done.stdout == ""


@pytest.mark.parametrize(
    ("arguments", "mark"),
    [
        (DENSITY, "█"),
        (("density", SCHOOLS, "--target", "poverty,test_score"), "@"),
        ((*CV, "--features", "poverty"), "█"),
        (PREDICT, "█"),
    ],
)
def test_a_terminal_gets_a_chart(arguments, mark):
    ours, theirs = pty.openpty()
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
    with subprocess.Popen([COMMAND, "kde", *arguments], stdout=theirs, stderr=theirs, env=environment) as run:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while piece := os.read(ours, 65_536):
                shown += piece
    os.close(ours)
    assert run.returncode == 0 and mark in shown.decode()


def test_parquet_output_holds_numbers(probjoin, tmp_path):
    probjoin("kde", *DENSITY, "--at", "20,30", "-o", "density.parquet")
    assert parquet.read_table(tmp_path / "density.parquet")["health_risk"].to_pylist() == [20, 30]
