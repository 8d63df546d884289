"""Parquet and frames as other programs write them."""

from datetime import datetime
from uuid import UUID

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import probjoin_cli as pj
from support import records

OPTIONS = ("--stats", "stats/zip.csv", "-e", "mixture", "-q")

pytestmark = pytest.mark.usefixtures("stats")


def first_row(probjoin, tmp_path, columns, **options):
    pq.write_table(pa.table({"zip": ["60601"], **columns}), tmp_path / "p.parquet", **options)
    return records(probjoin("score", "p.parquet", *OPTIONS).stdout)[0]


def test_sparks_last_day(probjoin, tmp_path):
    until = datetime(9999, 12, 31)
    row = first_row(
        probjoin, tmp_path, {"until": [until]}, use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert row["until"].startswith("9999-12-31")
    probjoin("score", "p.parquet", *OPTIONS, "-o", "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["until"].to_pylist() == [until]


def test_ids_that_are_floats_or_uuids(probjoin, tmp_path):
    own = UUID(int=12345 << 100)
    uuids = pa.array([own.bytes], pa.binary(16))
    columns = {"id": [12345678901.0], "small": [1e-7], "raw": uuids, "uuid": uuids.cast(pa.uuid())}
    assert [*first_row(probjoin, tmp_path, columns).values()][1:5] == [
        "12345678901",
        "1e-7",
        str(own),
        str(own),
    ]


def test_a_named_index_is_a_column(probjoin, tmp_path):
    people = pd.DataFrame({"name": ["a", "b"]}, pd.RangeIndex(60601, 60603, name="zip"))
    people.to_parquet(tmp_path / "p.parquet")
    rows = records(probjoin("score", "p.parquet", *OPTIONS).stdout)
    assert [(row["zip"], row["tables_matched"]) for row in rows] == [("60601", "1"), ("60602", "0")]
    probjoin("score", "p.parquet", *OPTIONS, "-o", "out.parquet")
    direct = pj.score(people, tmp_path / "stats" / "zip.csv", estimator="mixture")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), direct, check_dtype=False)


def test_a_folder_of_parts(probjoin, write, tmp_path):
    for name, columns in {
        "zip=02134/part-10.parquet": {"id": [2], "note": ["x"]},
        "zip=02134/part-9.parquet": {"id": [1]},
        "zip=__HIVE_DEFAULT_PARTITION__/part-0.parquet": {"id": [3]},
    }.items():
        pq.write_table(pa.table(columns), write(f"people/{name}", b""))
    write("people/_SUCCESS", b"")
    rows = records(probjoin("score", "people", *OPTIONS).stdout)
    assert [[*row.values()][:3] for row in rows] == [["1", "", "02134"], ["2", "x", "02134"], ["3", "", ""]]
    assert (
        "among the inputs" in probjoin("score", "people", *OPTIONS, "-o", "people/a.parquet", status=2).stderr
    )


@pytest.mark.parametrize("kind", [pa.string(), pa.binary()])
def test_a_key_that_is_not_utf8(probjoin, tmp_path, kind):
    keys = pa.array([b"606\xff01", b"02134", b"60601"]).view(kind)
    pq.write_table(pa.table({"zip": keys}), tmp_path / "p.parquet")
    assert "not UTF-8" in probjoin("score", "p.parquet", *OPTIONS, "-o", "out.parquet", status=1).stderr


def test_keys_that_arrow_cannot_hold(tmp_path):
    for people in (
        pd.DataFrame({"zip": ["\ud800"]}, dtype=object),
        pl.DataFrame({"zip": pl.Series([1], dtype=pl.Int128)}),
    ):
        with pytest.raises(pj.DataError, match="the column 'zip'"):
            pj.score(people, tmp_path / "stats" / "zip.csv")


def test_periods_and_durations(probjoin, tmp_path):
    columns = {
        "zip": ["60601"],
        "month": pd.PeriodIndex(["1990-01"], freq="M"),
        "stay": pd.to_timedelta(["30h"]),
    }
    pd.DataFrame(columns).to_parquet(tmp_path / "p.parquet")
    assert (
        probjoin("score", "p.parquet", *OPTIONS).stdout.splitlines()[1].startswith("60601,1990-01,30:00:00,")
    )


def test_names_that_come_twice(probjoin, tmp_path):
    probjoin("score", "-", *OPTIONS, "-o", "out.parquet", stdin="zip,a,a,,\n60601,1,2,3,4\n")
    assert pq.read_table(tmp_path / "out.parquet").column_names[:5] == ["zip", "a", "a_3", "", "_5"]
