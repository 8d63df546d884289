import json

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax

from probjoin_cli.analyses import shared_error, total
from probjoin_cli.io.opening import open_people
from probjoin_cli.options import Settings
from probjoin_cli.scoring import uncertainty
from probjoin_cli.scoring.findings import Findings
from probjoin_cli.scoring.run import Run
from probjoin_cli.scoring.uncertainty import Uncertainty
from simulation import column, csv_text, labels, write_people, write_tables
from support import SAMPLES, records


def test_one_table_gives_the_beta_interval(probjoin, write):
    write("stats/club.csv", "club,rate,count\nx,.1,4000\ny,.6,4000\n")
    done = probjoin("score", "-", "--stats", "stats", "--interval", ".9", stdin="club\nx\n")
    expected = stats.beta.interval(0.9, 400, 3600)
    assert [column(done, "low")[0], column(done, "high")[0]] == pytest.approx(expected, abs=0.0015)


def test_bounds_need_counts(probjoin):
    done = probjoin(
        "score", SAMPLES / "people.csv", "--stats", SAMPLES / "stats", "--interval", ".9", status=1
    )
    assert "counts or margins of error" in done.stderr


def test_people_of_one_cell_share_its_error(probjoin, write):
    write("stats/club.csv", "club,rate,count\nx,.5,10000\n")
    done = probjoin("total", "-", "--stats", "stats", "-e", "mixture", stdin="club\n" + "x\n" * 30_000)
    (row,) = records(done.stdout)
    assert (row["people"], float(row["expected"])) == ("30000", 15_000)
    reach = 1.96 * np.sqrt(30_000 * 0.25 + 30_000**2 * 0.25 / 10_000)
    assert [float(row["low"]), float(row["high"])] == pytest.approx([15_000 - reach, 15_000 + reach], abs=3)


def test_groups_are_sorted_known_outcomes_are_certain_and_labels_stay_text(probjoin, write):
    write("stats/club.csv", "club,rate,count\nx,.5,100\n")
    people = "ward,club,voted\nWard 10,x,yes\nWard 2,x,\n=1+1,x,no\n Ward 10,x,yes\n,x,\n"
    arguments = ("total", "-", "--stats", "stats", "--by", "WARD", "--known", "voted")
    rows = records(probjoin(*arguments, stdin=people).stdout)
    assert [row["ward"] for row in rows] == ["", "'=1+1", "Ward 2", "Ward 10"]
    assert [[float(row[name]) for name in ("people", "expected", "low", "high")] for row in rows[2:]] == [
        [1, 0.5, 0, 1],
        [2, 2, 2, 2],
    ]
    assert json.loads(probjoin(*arguments, "--json", stdin=people).stdout)["totals"][1]["ward"] == "=1+1"


def test_nobody_adds_up_to_nothing(probjoin, write):
    write("stats/club.csv", "club,rate,count\nx,.5,100\n")
    (row,) = records(probjoin("total", "-", "--stats", "stats", stdin="club\n").stdout)
    assert [float(value) for value in row.values()] == [0, 0, 0, 0]
    assert probjoin("total", "-", "--stats", "stats", "--by", "club", stdin="club\n").stdout.count("\n") == 1


def world(random, write, classes, one_survey):
    """Tables from surveys of a made-up population, and a list from it. Returns the truth about the list."""
    sizes = {"street": 60, "trade": 12, "club": 5}
    effects = {key: random.normal(0, 0.3, (size, classes)) for key, size in sizes.items()}

    def draw(people):
        codes = {key: random.integers(0, size, people) for key, size in sizes.items()}
        truth = softmax(sum(effects[key][each] for key, each in codes.items()), axis=1)
        return codes, truth, (random.random((people, 1)) > truth.cumsum(axis=1)).sum(axis=1)

    survey = draw(4000)
    for key in sizes:
        codes, _, outcomes = survey if one_survey else draw(4000)
        seen = np.zeros((sizes[key], classes))
        np.add.at(seen, (codes[key], outcomes), 1)
        names = ["rate"] if classes == 2 else ["red", "green", "blue"]
        rates = dict(zip(names, seen.T / seen.sum(axis=1), strict=False))
        write(
            f"stats/{key}.csv",
            csv_text({key: labels(range(sizes[key]))} | rates | {"count": seen.sum(axis=1)}),
        )
    codes, truth, outcomes = draw(8000)
    write_people(write, codes, ward=codes["street"] // 3)
    return codes["street"] // 3, truth[:, 0], outcomes == 0


@pytest.mark.parametrize(("classes", "one_survey"), [(2, True), (2, False), (3, True)])
def test_90_percent_bounds_cover_about_90_percent(write, tmp_path, monkeypatch, classes, one_survey):
    """These populations follow the model exactly, so the allowance for its own error is left out."""
    monkeypatch.setattr(uncertainty, "_GROUP_ERROR", 0)
    monkeypatch.setattr(uncertainty, "_REACH_ERROR", 0)
    random, rows, wards, lists = np.random.default_rng(12), [], [], []
    for _ in range(100):
        ward, truth, outcomes = world(random, write, classes, one_survey)
        with open_people(str(tmp_path / "people.csv")) as people:
            run = Run(people, [str(tmp_path / "stats")], Settings()).fit()
            job = run.job
            cells = np.hstack(
                [found.cells for found in people.map(job.matcher, job.matcher.columns, again=True)]
            )
            by_ward = np.array([row[3:5] for row in total.Totals(Findings(run), ["ward"], 0.9).rows])
        with open_people(str(tmp_path / "people.csv")) as people:
            whole = total.Totals(Findings(Run(people, job.model, Settings()).fit()), level=0.9).rows[0][2:4]
        evidence = job.model.lookup(cells)
        low, high = Uncertainty(job.model).bounds(evidence, job.model.score(evidence), 0.9)
        rows.append(np.mean((low[:, 0] <= truth) & (truth <= high[:, 0])))
        actual = np.bincount(ward, outcomes)
        wards.append(np.mean((by_ward[:, 0] <= actual) & (actual <= by_ward[:, 1])))
        lists.append(whole[0] <= outcomes.sum() <= whole[1])
    print(f"rows {np.mean(rows):.3f}, wards {np.mean(wards):.3f}, whole lists {np.mean(lists):.2f}")
    assert 0.87 <= np.mean(rows) <= 0.94
    assert 0.87 <= np.mean(wards) <= 0.94
    assert 0.82 <= np.mean(lists) <= 0.97  # only 100 trials


def test_folding_cells_to_save_memory_keeps_the_bounds(write, tmp_path, monkeypatch):
    random = np.random.default_rng(13)
    street = random.integers(0, 2000, 200_000)
    outcomes = random.random(6000) < expit(random.normal(0, 1.5, 2000))[np.arange(6000) % 2000]
    write_tables(write, {"street": np.arange(6000) % 2000}, outcomes)
    write_people(write, {"street": street}, ward=street % 50 // 5 + 10 * (street > 1000))

    def widths():
        with open_people(str(tmp_path / "people.csv")) as people:
            run = Run(people, [str(tmp_path / "stats")], Settings("bayes")).fit()
            return np.array([row[4] - row[3] for row in total.Totals(Findings(run), ["ward"]).rows])

    exact = widths()
    monkeypatch.setattr(shared_error, "_MOST_SUMS", 2000)
    folded = widths()
    assert (folded != exact).any()
    assert (folded / exact).mean() == pytest.approx(1, abs=0.06)
