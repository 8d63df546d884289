"""Tables as they are published and lists as they are chosen: the level of the scores must still be right."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit

from probjoin_cli.matching.us.states import PEOPLE
from simulation import column, correlated, csv_text, labels, write_people, write_tables
from support import records

SCORE = ("score", "people.csv", "--stats", "stats")
CHECK = ("check", "people.csv", "--stats", "stats")


def national_tables(write):
    write("stats/sex.csv", "sex,rate\nmale,.48\nfemale,.52\n")
    write("stats/age.csv", "age,rate\n18-34,.4\n35-54,.5\n55+,.6\n")


def adults(people, **more):
    random = np.random.default_rng(people)
    drawn = {key: random.choice(options, people) for key, options in more.items()}
    return csv_text(
        {"sex": random.choice(["M", "F"], people), "age": random.integers(18, 80, people)} | drawn
    )


def zip_codes(count=30_000):
    random = np.random.default_rng(20)
    return random.choice(np.arange(1001, 99950), count, replace=False), expit(random.normal(0, 0.5, count))


@pytest.mark.parametrize("people", [2, 98, 100, 1000])
def test_a_list_of_old_people_keeps_the_rate_of_the_old(probjoin, write, people):
    write("stats/age.csv", "age,rate\n18-44,4%\n45-64,14%\n65+,20%\n")
    write("stats/sex.csv", "sex,rate\nmen,12%\nwomen,11%\n")
    write("people.csv", "sex,age\n" + "M,70\nF,70\n" * (people // 2))
    assert 0.19 <= column(probjoin(*SCORE))[0] <= 0.22


def test_a_gap_between_sources_is_not_added_once_for_each_table(probjoin, write):
    write("stats/precinct.csv", "precinct,rate,count\nnorth,.6,1000\nsouth,.4,1000\n")
    write("stats/sex.csv", "sex,rate\nM,.41\nF,.54\n")
    write("stats/age.csv", "age,rate\n18-44,.51\n45+,.44\n")
    everyone = [f"{p},{s},{a}\n" for p in ("north", "south") for s in "MF" for a in (30, 60)]
    write("people.csv", "precinct,sex,age\n" + "".join(everyone) * 100)
    assert 0.49 <= column(probjoin(*SCORE)).mean() <= 0.51


def test_totals_follow_the_base_rate(probjoin, write):
    codes, outcomes, _ = correlated(np.random.default_rng(21), 10_000, level=-2.1)
    write_tables(write, codes, outcomes, counts=False)
    write_people(write, codes)
    for rate in (0.13, 0.16, 0.19):
        (total,) = records(probjoin("total", *SCORE[1:], "--base-rate", rate).stdout)
        assert float(total["expected"]) == pytest.approx(10_000 * rate, rel=0.06)


@pytest.mark.parametrize("counts", [True, False])
def test_one_more_state_is_no_jump(probjoin, write, counts):
    national_tables(write)
    write("people.csv", adults(200, state=list(PEOPLE)[:20]))
    scores = []
    for states in (24, 25):
        table = {"state": list(PEOPLE)[:states], "rate": [0.7] * states}
        write("stats/state.csv", csv_text(table | ({"count": [1000] * states} if counts else {})))
        scores.append(column(probjoin(*SCORE)))
    assert np.abs(scores[0] - scores[1]).max() < 0.01


@pytest.mark.parametrize("estimator", ["decorrelated", "raked"])
def test_the_hundredth_person_is_no_jump(probjoin, write, estimator):
    codes, outcomes, _ = correlated(np.random.default_rng(22), 20_000)
    write_tables(write, codes, outcomes, counts=False)
    scores = []
    for people in (99, 100):
        write_people(write, {key: each[:people] for key, each in codes.items()})
        scores.append(column(probjoin(*SCORE, "-e", estimator))[:99])
    assert np.abs(scores[0] - scores[1]).max() < 0.03


def test_the_top_fifth_scores_the_same_on_its_own(probjoin, write):
    random = np.random.default_rng(23)
    leaning = random.normal(size=40_000)
    codes = {
        key: np.digitize(leaning + random.normal(size=40_000), [-1.2, -0.4, 0.4, 1.2]) for key in "abcde"
    }
    write_tables(write, codes, random.random(40_000) < expit(leaning - 1))
    write_people(write, codes)
    before = column(probjoin(*SCORE))
    top = np.argsort(-before)[:8000]
    write_people(write, {key: each[top] for key, each in codes.items()})
    done = probjoin(*SCORE, "-v")
    assert column(done).mean() == pytest.approx(before[top].mean(), abs=0.05)
    assert "the list looks selected" in done.stderr


@pytest.mark.parametrize("people", [5, 5000])
def test_a_list_from_ten_zip_codes_keeps_their_rate(probjoin, write, people):
    zips, rates = zip_codes()
    rates[:10] = 0.8
    national_tables(write)
    write("stats/zip.csv", csv_text({"zip": zips, "rate": rates.round(4)}))
    write("people.csv", adults(people, zip=zips[:10]))
    assert column(probjoin(*SCORE)).mean() == pytest.approx(0.8, abs=0.02 if people > 5 else 0.04)


def test_a_lone_table_is_measured_against_the_given_rate(probjoin, write):
    write("stats/club.csv", "club,rate\na,.02\nb,.3\nc,.6\nd,.9\n")
    write("people.csv", "club\nc\n")
    assert column(probjoin(*SCORE, "--base-rate", ".1")) == pytest.approx([0.6])


@pytest.mark.parametrize("people", ["Smith,60601\n", "Smith,60601\n" * 500])
def test_bisg_with_the_true_base_rate(probjoin, write, public_data, people):
    for file in ("census2010_surnames.csv", "bisg_race_given_zcta_2010.csv"):
        write(f"stats/{file}", (public_data / "published-tables" / file).read_bytes())
    write(
        "stats/probjoin.toml",
        """base_rate = { white = 0.631, black = 0.121, api = 0.048, native = 0.007, multiple = 0.019, hispanic = 0.174 }
        [[table]]
        file = "census2010_surnames.csv"
        keys = { surname = "name" }
        count = ""
        [table.classes]
        white = "pctwhite"
        black = "pctblack"
        api = "pctapi"
        native = "pctaian"
        multiple = "pct2prace"
        hispanic = "pcthispanic"
        """,
    )
    write("people.csv", "surname,zip\n" + people)
    assert column(probjoin(*SCORE), "probability_white")[0] == pytest.approx(0.79, abs=0.03)


@pytest.mark.parametrize("effects", [(0.8, 0.8), (1.6, 1.1)])
def test_a_random_list_shows_that_cells_are_very_unequal(probjoin, write, effects):
    shares, steps = np.array([0.8, 0.15, 0.05]), np.arange(3)
    odds = effects[0] * steps[:, None] + effects[1] * steps
    truth = expit(odds + brentq(lambda start: shares @ expit(start + odds) @ shares - 0.1, -9, 3))
    write("stats/club.csv", csv_text({"club": labels(range(4)), "rate": [*truth @ shares, 0.7]}))
    write("stats/trade.csv", csv_text({"trade": labels(range(3)), "rate": shares @ truth}))
    codes = dict(
        zip(("club", "trade"), np.random.default_rng(24).choice(3, (2, 20_000), p=shares), strict=True)
    )
    write_people(write, codes)
    scores = column(probjoin(*SCORE))
    assert 0.09 <= scores.mean() <= 0.11
    write_people(write, {"club": [*codes["club"], 3], "trade": [*codes["trade"], 2]})
    assert np.abs(column(probjoin(*SCORE))[:-1] - scores).max() < 0.01


@pytest.mark.parametrize("populations", [True, False])
def test_exact_cells_keep_their_spread(probjoin, write, populations):
    zips, rates = zip_codes()
    people = {"population": np.random.default_rng(25).integers(300, 40_000, len(zips))} if populations else {}
    write("stats/zip.csv", csv_text({"zip": zips, "rate": rates.round(4)} | people))
    write("stats/sex.csv", "sex,rate\nmale,.48\nfemale,.52\n")
    write("people.csv", csv_text({"zip": zips, "sex": ["M"] * len(zips)}))
    assert logit(column(probjoin(*SCORE))).std() > 0.98 * logit(rates).std()


def test_two_tables_of_one_town_give_its_level_once(probjoin, write):
    national_tables(write)
    write("stats/precinct.csv", "precinct,rate,count\nnorth,.75,900\nsouth,.85,900\n")
    write("stats/zip.csv", "zip,rate,count\n60601,.78,900\n60602,.82,900\n")
    write("people.csv", adults(500, precinct=["north", "south"], zip=[60601, 60602]))
    assert column(probjoin(*SCORE)).mean() == pytest.approx(0.8, abs=0.02)


def test_a_table_of_a_few_trades_is_of_a_part(probjoin, write):
    national_tables(write)
    write("stats/trade.csv", "trade,rate\nnurse,.8\ndoctor,.85\n")
    write("people.csv", adults(500, trade=["nurse", "doctor", *"abcdef"]))
    rows = pd.DataFrame(records(probjoin(*SCORE).stdout)).astype({"probability": float})
    means = rows.groupby("trade")["probability"].mean()
    assert [means["nurse"], means["a"]] == pytest.approx([0.8, 0.5], abs=0.03)


@pytest.mark.parametrize(("key", "covers", "mean"), [("club", "part", 0.8), ("ward", "everyone", 0.51)])
def test_covers_says_what_the_labels_cannot(probjoin, write, key, covers, mean):
    national_tables(write)
    write("stats/local.csv", f"{key},rate,count\na,.79,900\nb,.81,900\n")
    write("people.csv", adults(500, **{key: ["a", "b"]}))
    assert ('covers = "part"' in probjoin(*SCORE).stderr) == (key == "club")
    write("stats/probjoin.toml", f'[[table]]\nfile = "local.csv"\ncovers = "{covers}"\n')
    assert column(probjoin(*SCORE)).mean() == pytest.approx(mean, abs=0.02)


def test_each_tables_overall_rate_is_shown_with_its_source(probjoin, write, tmp_path):
    codes, outcomes, _ = correlated(np.random.default_rng(26), 5000)
    write_tables(write, codes, outcomes, counts=False)
    write_tables(write, {"region": codes["region"]}, outcomes)
    write_people(write, codes)
    summary = probjoin(*SCORE, "-v", "--report", "report.json").stderr
    report = json.loads((tmp_path / "report.json").read_text())
    for found in (report, json.loads(probjoin(*CHECK, "--json").stdout)):
        assert [table["base_rate_source"] for table in found["tables"]] == ["list", "list", "counts"]
        assert [table["base_rate"] for table in found["tables"]] == pytest.approx(
            [outcomes.mean()] * 3, abs=0.002
        )
        assert (found["list_looks_selected"], found["warnings"]) == (False, [])
    for text in (summary, probjoin(*CHECK).stdout):
        assert "(from this list)" in text and "(counts)" in text and "looks like a random sample" in text


def test_a_level_in_real_doubt_is_a_warning_until_it_is_given(probjoin, write):
    write("stats/club.csv", "club,rate\na,.05\nb,.3\nc,.8\n")
    write("stats/trade.csv", "trade,rate\na,.1\nb,.2\nc,.7\n")
    write("people.csv", "club,trade\nb,c\n")
    said = probjoin(*SCORE).stderr
    assert "in doubt" in said and "--base-rate" in said
    assert probjoin(*SCORE, "--base-rate", ".2").stderr == ""


def test_bayes_asks_for_a_base_rate_that_the_tables_do_not_fix(probjoin, write):
    national_tables(write)
    write("people.csv", "sex,age\nM,20\n")
    assert "--base-rate P" in probjoin(*SCORE, "-e", "bayes", status=1).stderr
    write("stats/sex.csv", "sex,rate\nmale,.48\nfemale,.52\nTotal,.5\n")
    assert column(probjoin(*SCORE, "-e", "bayes")) == pytest.approx(expit(logit(0.48) + logit(0.4)), abs=1e-6)


@pytest.mark.parametrize("fault", [None, "level", "order"])
def test_known_outcomes_that_contradict_the_tables(probjoin, write, fault):
    random = np.random.default_rng(27)
    codes, outcomes, truth = correlated(random, 20_000)
    write_tables(write, codes, outcomes)
    chances = {None: truth, "level": expit(logit(truth) + 0.4), "order": 1 - truth}[fault]
    write_people(write, codes, voted=[*(random.random(20_000) < chances)[:1000], *[""] * 19_000])
    for command in (SCORE, CHECK, ("total", *SCORE[1:]), ("fit", *SCORE[1:])):
        said = probjoin(*command, "--known", "voted").stderr
        assert ("learned" in said and "--target-rate" in said) if fault else said == ""
    assert probjoin(*SCORE, "--known", "voted", "-e", "learned").stderr == ""


def test_bounds_allow_for_the_model_in_groups_but_not_over_a_whole_list(probjoin, write):
    random = np.random.default_rng(28)
    codes = {key: random.integers(0, 4, 400_000) for key in ("club", "trade")}
    # Effects that no sum over the two tables can express.
    truth = expit(
        0.4 * (codes["club"] + codes["trade"] - 3) + random.normal(0, 0.15, (4, 4))[*codes.values()]
    )
    outcomes = random.random(400_000) < truth
    write_tables(write, codes, outcomes)
    write_people(write, codes)
    groups = pd.DataFrame(records(probjoin("total", *SCORE[1:], "--by", "club", "--by", "trade").stdout))
    actual = np.bincount(4 * codes["club"] + codes["trade"], outcomes)
    assert ((groups["low"].astype(float) < actual) & (actual < groups["high"].astype(float))).mean() > 0.9
    (whole,) = records(probjoin("total", *SCORE[1:]).stdout)
    assert float(whole["high"]) - float(whole["low"]) < 2 * 1.96 * np.sqrt(2.2 * 400_000 * 0.25)


@pytest.mark.parametrize("people", [300, 3000])
def test_tables_that_share_a_key_keep_the_trait_that_the_list_was_chosen_for(probjoin, write, people):
    random = np.random.default_rng(29)
    by_state = dict(zip(PEOPLE, random.normal(-2, 0.25, len(PEOPLE)), strict=True))
    effects = {"sex": {"M": -0.1, "F": 0.1}, "schooling": {"none": 0.9, "some": 0, "degree": -0.9}}
    # The larger table speaks first, so schooling is taken relative to the state.
    effects["age"] = {"18-29": 0.1, "30-44": 0, "45-64": -0.1, "65+": 0}
    for key, by_label in effects.items():
        rows = [
            f"{s},{label},{expit(a + b):.4f}\n" for s, a in by_state.items() for label, b in by_label.items()
        ]
        write(f"stats/{key}.csv", f"state,{key},rate\n" + "".join(rows))
    write("people.csv", adults(people, state=list(PEOPLE), schooling=["none"]))
    assert column(probjoin(*SCORE)).mean() == pytest.approx(expit(-1.1), abs=0.035)


def test_a_given_rate_shifts_a_regional_table_that_is_like_the_others(probjoin, write):
    write("stats/zip.csv", "zip,rate,count\n60601,.4,5000\n60602,.6,5000\n")
    write("stats/sex.csv", "sex,rate,count\nM,.45,5000\nF,.55,5000\n")
    write("people.csv", adults(1000, zip=[60601, 60602]))
    for rate in (0.4, 0.6):
        assert column(probjoin(*SCORE, "--base-rate", rate)).mean() == pytest.approx(rate, abs=0.015)
