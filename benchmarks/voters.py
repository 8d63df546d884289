"""Made-up voter files in the shapes that people bring, and tables to score them with."""

import gzip
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from probjoin_cli.matching.us import counties
from probjoin_cli.matching.us.states import BY_FIPS

ZIPS, SURNAMES, BLOCK_GROUPS = 33_000, 160_000, 240_000
CLASSES = ["white", "black", "api", "native", "multiple", "hispanic"]
TRAITS = {"party": 5, "education": 6, "tenure": 3, "marital": 4, "language": 12, "income": 9, "church": 7}
STATES = sorted(BY_FIPS.values())
_ROWS_AT_ONCE = 500_000


def _words(random, count, shortest, longest):
    letters = random.integers(65, 91, (2 * count, longest), dtype=np.uint8)
    letters[np.arange(longest) >= random.integers(shortest, longest + 1, 2 * count)[:, None]] = 0
    return pl.Series(letters.view(f"S{longest}").ravel().astype(str)).unique(maintain_order=True)[:count]


_fixed = np.random.default_rng(0)
_ZIPS = pl.Series(
    [f"{code:05}" for code in np.sort(_fixed.choice(np.arange(1001, 99950), ZIPS, replace=False))]
)
_SURNAMES, _FIRST_NAMES = (
    _words(_fixed, SURNAMES + 40_000, 4, 11),
    _words(_fixed, 5000, 3, 8).str.to_titlecase(),
)


@cache
def block_groups():
    """240,000 made-up block groups in 80,000 tracts of the real counties."""
    real = pl.DataFrame({"code": list(counties.names()), "county": list(counties.names().values())})
    numbers = np.arange(BLOCK_GROUPS)
    return (
        real[numbers // 3 % len(real)]
        .with_columns(
            state=pl.col("code").str.slice(0, 2).replace(BY_FIPS),
            tract=pl.Series([f"{10100 + 100 * (n // 3 // len(real)):06}" for n in numbers]),
            block_group=pl.Series(numbers % 3 + 1).cast(pl.String),
        )
        .with_columns(geoid=pl.concat_str("code", "tract", "block_group"))
    )


def _people(random, first, rows, shape):
    def among(options):
        return pl.Series(options).gather(random.integers(0, len(options), rows))

    # As in life a few surnames are very common, and some are in no table.
    surnames = _SURNAMES.gather((len(_SURNAMES) * random.random(rows) ** 4).astype(int))
    columns = {
        "id": np.arange(first, first + rows) + 10_000_000,
        "name": among(_FIRST_NAMES) + " " + surnames.str.to_titlecase(),
        "zip": among(_ZIPS),
        "sex": among(["M", "F"] * 49 + ["U"]),
        "age": random.integers(18, 100, rows),
    }
    if shape == "wide":
        columns["address"] = among([f"{n} {word} St, Apt {n % 40}" for n, word in enumerate(_FIRST_NAMES)])
        columns["note"] = among(["", "", "", 'said "call back"', "moved, no forwarding address"])
        columns |= {f"district_{n}": random.integers(1, 10 ** (1 + n % 4), rows) for n in range(9)}
        columns |= {f"voted_{2000 + 2 * n}": among(["Y", "N", "absentee", "early"]) for n in range(10)}
        columns |= {name: among(_FIRST_NAMES) for name in ("city", "school", "street", "employer")}
    elif shape == "line-breaks":
        columns["name"] += among(["", "", "", "\nc/o front desk"])
    elif shape == "cp1252":
        columns["name"] += among(["", "", "", "é", "ñez", " Müller"])
    elif shape == "births":
        days = pl.Series(random.integers(-15_000, 13_000, rows)).cast(pl.Date)
        columns["dob"] = days.dt.strftime("%m/%d/%Y")
        del columns["age"]
    elif shape == "zip4":
        columns["zip"] += "-" + among([f"{n:04}" for n in range(10_000)])
    elif shape == "canvass":
        columns["precinct"] = among([f"P{n}" for n in range(5000)])
        columns["voted"] = among(["yes"] * 3 + ["no"] * 2 + [""] * 45)
    elif shape == "two-keys":
        columns["state"] = among(STATES)
    elif shape == "ten-tables":
        columns |= {key: among([f"{key[0]}{n}" for n in range(size)]) for key, size in TRAITS.items()}
    elif shape == "surnames":
        columns = {"id": columns["id"], "surname": surnames, "zip": columns["zip"]}
    elif shape in ("geoids", "place-parts"):
        places = block_groups()[random.integers(0, BLOCK_GROUPS, rows)]
        parts = places.select("state", "county", "tract", "block_group").to_dict()
        columns = {
            "id": columns["id"],
            **(parts if shape == "place-parts" else {"block_group": places["geoid"]}),
        }
    return pl.DataFrame(columns).with_columns(pl.col(pl.String).replace("", None))


def people_file(folder: Path, shape: str, rows: int) -> Path:
    path = (
        folder
        / f"{shape}-{rows}.{'parquet' if shape == 'parquet' else 'csv.gz' if shape == 'gzip' else 'csv'}"
    )
    if path.exists():
        return path
    if shape == "parquet":
        narrow = pl.scan_csv(people_file(folder, "narrow", rows), schema_overrides={"zip": pl.String})
        narrow.sink_parquet(path)
    elif shape == "gzip":
        with people_file(folder, "narrow", rows).open("rb") as plain, gzip.open(path, "wb", 6) as packed:
            shutil.copyfileobj(plain, packed)
    else:
        random = np.random.default_rng(1)
        with path.open("wb") as file:
            for first in range(0, rows, _ROWS_AT_ONCE):
                text = _people(random, first, min(_ROWS_AT_ONCE, rows - first), shape).write_csv(
                    include_header=not first,
                    quote_style="always" if shape == "quoted" else "necessary",
                    line_terminator="\r\n" if shape == "crlf" else "\n",
                )
                file.write(text.encode("cp1252" if shape == "cp1252" else "utf-8"))
    return path


def stats_folder(folder: Path, shape: str) -> Path:
    """Tidy tables. Ages are single years, which a plain join can use as they are."""
    path = folder / f"stats-{shape}"
    path.mkdir(exist_ok=True)
    random = np.random.default_rng(2)
    ages = [str(age) for age in range(18, 100)]
    keys = {"zip": {"zip": _ZIPS}, "sex": {"sex": ["M", "F"]}, "age": {"age": ages}}
    if shape == "two-keys":
        pairs = pl.DataFrame({"state": STATES}).join(pl.DataFrame({"age": ages}), how="cross")
        keys["age"] = pairs.to_dict()
    elif shape == "ten-tables":
        keys |= {key: {key: [f"{key[0]}{n}" for n in range(size)]} for key, size in TRAITS.items()}
    elif shape == "surnames":
        keys = {"surname": {"surname": _SURNAMES[:SURNAMES]}, "zip": keys["zip"]}
    elif shape in ("geoids", "place-parts"):
        # Some block groups and tracts are left out, so that their people need the fallbacks.
        geoids = block_groups()["geoid"]
        keys = {
            key: {key: geoids.str.slice(0, width).unique().sort().sample(fraction=share, seed=0)}
            for key, width, share in (("block_group", 12, 0.98), ("tract", 11, 0.98), ("county", 5, 1))
        }
        block_groups().select("state", "county", "code").unique().write_csv(folder / "county-codes.csv")
    for name, columns in keys.items():
        table = pl.DataFrame(columns)
        if shape == "surnames":
            shares = (
                random.multinomial(10_000, random.dirichlet([3, 1, 0.5, 0.3, 0.4, 1], len(table))) / 10_000
            )
            table = table.hstack(pl.DataFrame(shares, CLASSES, orient="row"))
        else:
            rates = random.beta(12, 8, len(table))
            rates = (rates + 0.6 - rates.mean()).clip(0.01, 0.99).round(4)
            # Counts are in proportion to the list, as they would be for a whole population.
            counts = random.poisson(100_000_000 / len(table), len(table)) // (1 if name == "zip" else 50)
            table = table.with_columns(rate=rates, count=counts)
        table.write_csv(path / f"{name}.csv")
    return path


def outcomes_folder(folder: Path, stats: Path, alike: bool) -> Path:
    """Five outcomes, each with its own rates for the cells of these tables, or for nearly all of them."""
    own, random, entries = folder / f"stats-outcomes-{alike}", np.random.default_rng(5), []
    own.mkdir(exist_ok=True)
    for path in sorted(stats.glob("*.csv")):
        cells = pl.read_csv(path, infer_schema=False)
        for number in range(5):
            table = cells.with_columns(rate=cells["rate"].shuffle(number))
            table = table if alike or len(table) < 1000 else table.filter(random.random(len(table)) > 0.02)
            table.write_csv(own / f"{number}-{path.name}")
            entries.append(f'[[table]]\nfile = "{number}-{path.name}"\noutcome = "o{number}"\n')
    (own / "probjoin.toml").write_text("".join(entries))
    return own


def results_file(folder: Path) -> Path:
    rates = np.random.default_rng(6).uniform(0.3, 0.8, 5000).round(4)
    pl.DataFrame({"precinct": [f"P{n}" for n in range(5000)], "rate": rates}).write_csv(
        folder / "results.csv"
    )
    return folder / "results.csv"
