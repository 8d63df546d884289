"""The call list, percentiles, and finding a person by a column."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import probjoin_cli as pj
from probjoin_cli.io.arrow import frames
from support import records

TABLES = {
    "sex": pd.DataFrame({"sex": ["M", "F"], "rate": [0.1, 0.2]}),
    "age": pd.DataFrame({"age": ["18-44", "45-64", "65+"], "rate": [0.05, 0.15, 0.3]}),
}
STATS = ("--stats", "stats")


def people_of(count, seed=0):
    random = np.random.default_rng(seed)
    columns = {
        "sex": list("MF"),
        "age": range(12, 90),
        "ward": ["Ward 2", "Ward 10", "", "a"],
        "said": ["", "", "", "", "no", "yes"],
    }
    return pd.DataFrame(
        {"id": range(count)} | {name: random.choice(values, count) for name, values in columns.items()}
    )


@pytest.fixture
def stats(write):
    for name, table in TABLES.items():
        write(f"stats/{name}.csv", table.to_csv(index=False))


@pytest.mark.filterwarnings("ignore::probjoin_cli.ProbjoinWarning")
@settings(max_examples=40)
@given(
    st.integers(1, 400),
    st.integers(1, 60),
    st.sampled_from([[], ["ward"], ["ward", "sex"]]),
    st.booleans(),
    st.booleans(),
)
def test_top_is_score_sorted_whatever_the_order(count, n, by, lowest, skip_known):
    people, report = people_of(count, n), {}
    options = {"n": n, "by": by, "lowest": lowest, "skip_known": skip_known, "known": "said"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frames, "ROWS_PER_BATCH", 37)
        picked = pj.top(people, TABLES, report=report, **options)
    assert pj.top(people.sample(frac=1, random_state=0), TABLES, **options).equals(picked)

    scored = pj.score(people, TABLES, known="said")
    assert list(picked["probability"]) == list(scored["probability"][picked.index])
    scored = scored[scored["probability"].notna() & ((scored["said"] == "") | (not skip_known))].assign(all=0)
    tied = 0
    for _, group in scored.groupby(by or ["all"]):
        ranked, own = sorted(group["probability"], reverse=not lowest), picked[picked.index.isin(group.index)]
        assert list(own["probability"]) == ranked[:n] and list(own["rank"]) == list(range(1, len(own) + 1))
        tied += ranked.count(ranked[n]) if len(ranked) > n and ranked[n] == ranked[n - 1] else 0
    assert report["top"]["tied_at_the_cut"] == tied and report["top"]["picked"] == len(picked)


def test_ties_are_drawn_evenly_and_by_the_seed():
    people = pd.DataFrame({"id": range(20_000), "sex": "F", "age": 70})
    one, other = (pj.top(people, TABLES, n=2000, seed=seed)["id"] for seed in (0, 1))
    assert np.bincount(one // 2000) == pytest.approx([200] * 10, abs=55) and np.bincount(
        one % 10
    ) == pytest.approx([200] * 10, abs=55)
    assert len(set(one) & set(other)) == pytest.approx(200, abs=55)


def test_every_route_picks_the_same_people(probjoin, write, stats, tmp_path):
    people = people_of(150_000)
    people.to_parquet(tmp_path / "p.parquet", index=False)
    options = (*STATS, "-n", "700", "--by", "ward", "-v")
    done = probjoin("top", "-", *options, stdin=people.to_csv(index=False))
    rows = records(done.stdout)
    assert (
        list(dict.fromkeys(row["ward"] for row in rows)) == ["", "a", "Ward 2", "Ward 10"]
        and "were tied at the cut" in done.stderr
    )
    assert probjoin("top", "p.parquet", *options).stdout == done.stdout
    probjoin("top", write("p.csv", people[::-1].to_csv(index=False)), *options, "-o", "out.xlsx")
    ids = [int(row["id"]) for row in rows]
    assert list(pd.read_excel(tmp_path / "out.xlsx", engine="openpyxl")["id"]) == ids
    for frame in (pl.from_pandas(people), pa.Table.from_pandas(people)):
        assert np.array(pj.top(frame, TABLES, n=700, by="ward")["id"]).tolist() == ids


def test_several_classes_need_one_chosen(probjoin, write):
    write("stats/t.csv", "club,a,b,c\nx,.2,.3,.5\ny,.5,.1,.4\n")
    assert (
        "--class must be one of a, b, c"
        in probjoin("top", "-", *STATS, "-n", "1", stdin="club\nx\ny\n", status=2).stderr
    )
    assert (
        records(probjoin("top", "-", *STATS, "-n", "1", "--class", "A", stdin="club\nx\ny\n").stdout)[0][
            "club"
        ]
        == "y"
    )


def test_a_list_of_nobody(probjoin, stats):
    assert (
        probjoin("top", "-", *STATS, "-n", "5", stdin="sex,age\n").stdout
        == "sex,age,probability,prediction,tables_matched,rank\n"
    )


def test_percentiles_are_mid_ranks():
    scored = pj.score(people_of(999), TABLES, percentile=True)
    ranks = scored["probability"].rank()
    assert scored["percentile"].to_numpy() == pytest.approx(100 * (ranks - 0.5) / ranks.count(), nan_ok=True)


def test_the_summary_points_to_top_when_nobody_is_predicted(probjoin, stats):
    said = probjoin("score", "-", *STATS, "-v", "-e", "mixture", stdin="sex,age\nF,70\n").stderr
    assert "highest score is 0.25 and the threshold is 0.5" in said and "probjoin top" in said
    assert (
        "probjoin top"
        not in probjoin("score", "-", *STATS, "-v", "--threshold", ".2", stdin="sex,age\nF,70\n").stderr
    )


def test_explain_finds_a_person_by_a_column(probjoin, stats):
    def explained(*options, status=0):
        return probjoin(
            "explain",
            "-",
            *STATS,
            "--json",
            *options,
            stdin="ID,sex,age\nA1,F,70\nA2,M,30\nA3,F,30\n",
            status=status,
        )

    assert explained("--where", "id=a2").stdout == explained("--row", "2").stdout
    assert json.loads(explained("--where", "sex=F", "--where", "age=30").stdout)["row"] == 3
    assert "rows 1, 3" in explained("--where", "sex=F", status=1).stderr
    assert "nobody" in explained("--where", "id=9", status=1).stderr
    assert "--row or --where" in explained(status=2).stderr
