"""The join as an analyst would write it by hand: left joins in order, and the mean of the rates.

python benchmarks/peers.py polars|duckdb|pandas PEOPLE STATS OUTPUT
"""

import sys
from pathlib import Path

AS_OF = "2026-11-03"
BASE_RATE = 0.6


def tables(stats):
    """Each table's file, keys and rate columns."""
    for path in sorted(Path(stats).glob("*.csv")):
        with path.open() as file:
            header = file.readline().strip().split(",")
        keys = header[: header.index("rate")] if "rate" in header else header[:1]
        yield path, keys, [name for name in header if name not in (*keys, "count")]


def with_polars(people, stats, output):
    import polars as pl

    if people.endswith(".parquet"):
        frame = pl.scan_parquet(people)
    elif people == "-":
        frame = pl.scan_csv(sys.stdin.buffer.read(), infer_schema=False)
    elif "cp1252" in people:
        frame = pl.read_csv(people, infer_schema=False, encoding="cp1252").lazy()
    else:
        frame = pl.scan_csv(people, infer_schema=False)
    schema = frame.collect_schema()
    if "dob" in schema:
        born = pl.col("dob").str.to_date("%m/%d/%Y").dt
        day = born.year() * 10_000 + born.month().cast(pl.Int32) * 100 + born.day()
        frame = frame.with_columns(age=((int(AS_OF.replace("-", "")) - day) // 10_000).cast(pl.String))
    original = list(schema)
    if "zip4" in people:
        frame = frame.with_columns(zip9="zip", zip=pl.col("zip").str.slice(0, 5))
        original = [pl.col("zip9").alias(name) if name == "zip" else name for name in schema]
    if "place-parts" in people:
        codes = pl.scan_csv(Path(people).with_name("county-codes.csv"), infer_schema=False)
        frame = frame.join(codes, on=["state", "county"], how="left", maintain_order="left")
        frame = frame.with_columns(geoid=pl.concat_str("code", "tract", "block_group"))
    elif "geoids" in people:
        frame = frame.with_columns(geoid="block_group")
    widths = {"block_group": 12, "tract": 11, "county": 5}
    found = {}
    for number, (path, keys, classes) in enumerate(tables(stats)):
        table = pl.scan_csv(path, schema_overrides={key: schema.get(key, pl.String) for key in keys})
        table = table.select(*keys, *(pl.col(name).alias(f"{name}{number}") for name in classes))
        own = pl.col("geoid").str.slice(0, widths[keys[0]]) if keys[0] in widths else keys
        frame = frame.join(table, left_on=own, right_on=keys, how="left", maintain_order="left")
        for name in classes:
            found.setdefault(name, []).append(pl.col(f"{name}{number}"))
    matched = pl.sum_horizontal(rate.is_not_null() for rate in next(iter(found.values())))
    if "rate" in found:
        scores = {"probability": pl.mean_horizontal(found["rate"]).fill_null(BASE_RATE)}
        prediction = pl.col("probability") > 0.5
    else:
        scores = {f"probability_{name}": pl.mean_horizontal(rates) for name, rates in found.items()}
        prediction = pl.coalesce(
            pl.when(pl.col(f"probability_{name}") == pl.max_horizontal(*scores)).then(pl.lit(name))
            for name in found
        )
    frame = frame.with_columns(**scores).select(
        *original, *scores, prediction=prediction, tables_matched=matched
    )
    if output.endswith(".parquet"):
        frame.sink_parquet(output, compression="snappy")
    else:
        frame.sink_csv(output, float_precision=6)


def with_duckdb(people, stats, output):
    import duckdb

    joins, rates = "", []
    for number, (path, (key,), _) in enumerate(tables(stats)):
        joins += f" LEFT JOIN read_csv('{path}', types={{'{key}': 'VARCHAR'}}) t{number} ON p.{key} = t{number}.{key}"
        rates.append(f"t{number}.rate")
    matched = " + ".join(f"({rate} IS NOT NULL)::INT" for rate in rates)
    total = " + ".join(f"coalesce({rate}, 0)" for rate in rates)
    duckdb.sql("SET enable_progress_bar = false")
    duckdb.sql(f"""
        COPY (
            SELECT p.* EXCLUDE (place),
                coalesce(({total}) / nullif({matched}, 0), {BASE_RATE})::DECIMAL(7, 6) AS probability,
                probability > 0.5 AS prediction, {matched} AS tables_matched
            FROM (SELECT *, row_number() OVER () AS place FROM read_csv('{people}', all_varchar=true)) p {joins}
            ORDER BY p.place
        ) TO '{output}' (HEADER)
    """)


def merged(frame, stats):
    import pandas as pd

    rates = []
    for path, keys, _ in tables(stats):
        table = pd.read_csv(path, dtype=frame[keys].dtypes.to_dict(), usecols=[*keys, "rate"])
        frame = frame.merge(table.rename(columns={"rate": f"{path.stem}_rate"}), on=keys, how="left")
        rates.append(f"{path.stem}_rate")
    probability = frame[rates].mean(axis=1).fillna(BASE_RATE)
    matched = frame[rates].notna().sum(axis=1)
    return frame.drop(columns=rates).assign(
        probability=probability, prediction=probability > 0.5, tables_matched=matched
    )


def with_pandas(people, stats, output):
    import pandas as pd

    scored = merged(pd.read_csv(people, dtype=str, keep_default_na=False), stats)
    scored["prediction"] = scored["prediction"].map({True: "true", False: "false"})
    scored.to_csv(output, index=False, float_format="%.6f")


if __name__ == "__main__":
    {"polars": with_polars, "duckdb": with_duckdb, "pandas": with_pandas}[sys.argv[1]](*sys.argv[2:])
