"""The installed command against hand-written peers, as whole processes, side by side in one run.

python -m benchmarks.speed [--repeats N] [--scale FRACTION] [--folder DIR] [PART ...]
"""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import polars as pl

import probjoin_cli
from benchmarks import peers
from benchmarks.bisg import BASE_RATE, surgeo_stats
from benchmarks.command import COMMAND
from benchmarks.voters import CLASSES, outcomes_folder, people_file, results_file, stats_folder

SAMPLES = Path(__file__).parent.parent / "sample_data"
SHAPES = {
    "stdin": "narrow",
    "gzip": "gzip",
    "every field quoted": "quoted",
    "CRLF": "crlf",
    "line breaks in fields": "line-breaks",
    "Windows-1252": "cp1252",
    "dates of birth": "births",
    "ZIP+4": "zip4",
    "two-column keys": "two-keys",
    "ten tables": "ten-tables",
    "six classes, 160,000 surnames": "surnames",
}
# A child's peak memory starts at its parent's, so a small process starts it and reports.
_METER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(f"{time.perf_counter() - start} {usage.ru_maxrss}")
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.mebibytes:,.0f} MiB"


class Bench:
    def __init__(self, folder, repeats, scale):
        self.folder, self.repeats, self.scale = folder, repeats, scale

    def inputs(self, shape, millions):
        return people_file(self.folder, shape, int(millions * 1e6 * self.scale)), stats_folder(
            self.folder, shape
        )

    def race(self, commands, piped=None, suffix=".csv", once=()):
        """Each command's median over the repeats. They take turns, and OUT stands for its output file."""
        costs = {name: [] for name in commands}
        for repeat in range(self.repeats):
            for name, command in commands.items():
                if not (repeat and name in once):
                    self.output(name, suffix).unlink(missing_ok=True)
                    costs[name].append(
                        self._run([self.output(name, suffix) if p == "OUT" else p for p in command], piped)
                    )
        return {
            name: Cost(statistics.median(cost.seconds for cost in each), max(cost.mebibytes for cost in each))
            for name, each in costs.items()
        }

    def output(self, name, suffix=".csv"):
        return self.folder / f"out-{name.replace(' ', '')}{suffix}"

    def verify(self, ours, theirs, suffix=".csv"):
        """The same fields in the same order, and scores that differ only by rounding."""
        read = pl.read_parquet if suffix == ".parquet" else lambda path: pl.read_csv(path, infer_schema=False)
        one, other = (read(self.output(name, suffix)) for name in (ours, theirs))
        assert (one.columns, len(one)) == (other.columns, len(other)), theirs
        for name in one.columns:
            if name.startswith("probability"):
                assert (one[name].cast(float) - other[name].cast(float)).abs().max() < 1.1e-6, (theirs, name)
            elif name == "prediction":
                # Only exact ties may fall differently.
                assert (one[name] != other[name]).mean() < 0.002, (theirs, name)
            else:
                assert one[name].cast(str).fill_null("").equals(other[name].cast(str).fill_null("")), (
                    theirs,
                    name,
                )

    def clear(self):
        for path in self.folder.glob("out-*"):
            path.unlink()

    def _run(self, command, piped):
        meter = self.folder / "meter"
        # Otherwise a run would pay for writing the last one's output to disk.
        os.sync()
        feeder = piped and subprocess.Popen(["cat", piped], stdout=subprocess.PIPE)
        metered = [sys.executable, "-Sc", _METER, meter, *map(str, command)]
        subprocess.run(metered, stdin=feeder and feeder.stdout, stdout=subprocess.DEVNULL, check=True)
        if feeder:
            feeder.communicate()
        seconds, peak = map(float, meter.read_text().split())
        return Cost(seconds, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10))


def ours(people, stats, *options, command="score"):
    output = ["-o", "OUT"] * (command in ("score", "top", "fit", "total"))
    return [
        COMMAND,
        command,
        people,
        *(["--stats", stats] if stats else []),
        "-q",
        "--as-of",
        peers.AS_OF,
        *output,
        *options,
    ]


def peer(name, people, stats):
    return [sys.executable, peers.__file__, name, people, stats, "OUT"]


def versus(cost, rival):
    return f"{cost} (**{rival.seconds / cost.seconds:.1f}x**)"


def table(title, *header):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'---:|' * (len(header) - 1)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def headline(bench):
    found = []
    for shape, millions in (("narrow", 10), ("wide", 3)):
        people, stats = bench.inputs(shape, millions)
        model = bench.folder / "model.json"
        subprocess.run([COMMAND, "fit", people, "--stats", stats, "-q", "-o", model], check=True)
        commands = {
            name.lower(): peer(name.lower(), people, stats) for name in ("Polars", "DuckDB", "pandas")
        }
        commands["mixture"], commands["default"] = ours(people, stats, "-e", "mixture"), ours(people, stats)
        commands["model"] = ours(people, None, "--model", model)
        found.append(bench.race(commands, once=["pandas"]))
        for rival in ("polars", "duckdb", "pandas"):
            bench.verify("mixture", rival)
        bench.verify("model", "default")
        bench.clear()
    table(
        "Against hand-written joins",
        "",
        "narrow: 10 million rows, 5 columns",
        "wide: 3 million rows, 30 columns",
    )
    for name in ("pandas", "DuckDB", "Polars"):
        row(name, *(costs[name.lower()] for costs in found))
    for name, label in (
        ("mixture", "`-e mixture`"),
        ("model", "`--model`, default estimator"),
        ("default", "default estimator"),
    ):
        row(
            label,
            *(
                versus(costs[name], min(costs["polars"], costs["duckdb"], key=lambda c: c.seconds))
                for costs in found
            ),
        )


def shapes(bench):
    table("Other shapes of input, 3 million rows", "", "Polars", "`-e mixture`", "default estimator")
    for label, shape in SHAPES.items():
        people, stats = bench.inputs(shape, 3)
        name, piped = ("-", people) if label == "stdin" else (people, None)
        commands = {
            "polars": peer("polars", name, stats),
            "mixture": ours(name, stats, "-e", "mixture"),
            "default": ours(name, stats),
        }
        costs = bench.race(commands, piped)
        bench.verify("mixture", "polars")
        row(
            label, costs["polars"], *(versus(costs[each], costs["polars"]) for each in ("mixture", "default"))
        )
    people, stats = bench.inputs("narrow", 3)
    costs = bench.race(
        {"polars": peer("polars", people, stats), "check": ours(people, stats, command="check")}
    )
    row("`check`", costs["polars"], "", versus(costs["check"], costs["polars"]))


def places(bench):
    table(
        "Block groups, tracts and counties, 10 million rows",
        "",
        "Polars",
        "`-e mixture`",
        "default estimator",
    )
    for label, shape in (
        ("one GEOID", "geoids"),
        ("state, county's name, tract, block group", "place-parts"),
    ):
        people, stats = bench.inputs(shape, 10)
        costs = bench.race(
            {
                "polars": peer("polars", people, stats),
                "mixture": ours(people, stats, "-e", "mixture"),
                "default": ours(people, stats),
            }
        )
        bench.verify("mixture", "polars")
        row(
            label, costs["polars"], *(versus(costs[each], costs["polars"]) for each in ("mixture", "default"))
        )


def outcomes(bench):
    people, stats = bench.inputs("narrow", 10)
    table("Five outcomes, 10 million rows", "their tables", "five runs", "one run")
    for label, alike in (("have the same cells", True), ("each lack other ZIP codes", False)):
        folder = outcomes_folder(bench.folder, stats, alike)
        alone = {f"o{n}": ours(people, folder, "--outcome", f"o{n}") for n in range(5)}
        costs = bench.race({**alone, "all": ours(people, folder)})
        for name in alone:
            one, other = (
                pl.read_csv(bench.output(each), columns=[f"{name}_probability"]) for each in (name, "all")
            )
            assert one.equals(other)
        five = Cost(sum(costs[name].seconds for name in alone), max(costs[name].mebibytes for name in alone))
        row(label, five, versus(costs["all"], five))
        bench.clear()

    people, stats = bench.inputs("canvass", 10)
    runs = {
        "score": ["score"],
        "top -n 1000": ["top", "-n", "1000"],
        "top -n 100000": ["top", "-n", "100000"],
        "top -n 20 --by precinct": ["top", "-n", "20", "--by", "precinct"],
        "score --calibrate": ["score", "--calibrate", results_file(bench.folder)],
    }
    costs = bench.race(
        {name: ours(people, stats, *options, command=command) for name, (command, *options) in runs.items()}
    )
    table("The call list and calibration, 10 million rows and 5,000 precincts", "", "against `score`")
    for name, cost in costs.items():
        row(f"`{name}`", versus(cost, costs["score"]))


def interfaces(bench):
    table("Parquet and Python, 10 million rows", "", "peer", "`-e mixture`", "default estimator")
    people, stats = bench.inputs("parquet", 10)
    commands = {
        "polars": peer("polars", people, stats),
        "mixture": ours(people, stats, "-e", "mixture"),
        "default": ours(people, stats),
    }
    costs = bench.race(commands, suffix=".parquet")
    bench.verify("mixture", "polars", ".parquet")
    row(
        "Parquet to Parquet, against Polars",
        costs["polars"],
        *(versus(costs[each], costs["polars"]) for each in ("mixture", "default")),
    )

    for label, frame in (
        ("text", pd.read_parquet(people)),
        ("integer", pd.read_parquet(people).astype({"zip": int})),
    ):
        calls = {
            "merge": lambda frame: peers.merged(frame, stats),
            "mixture": lambda frame: probjoin_cli.score(frame, stats, estimator="mixture"),
            "default": lambda frame: probjoin_cli.score(frame, stats),
        }
        seconds, scores = {name: [] for name in calls}, {}
        for name in [*calls] * bench.repeats:
            start = time.perf_counter()
            scores[name] = calls[name](frame)["probability"]
            seconds[name].append(time.perf_counter() - start)
        assert (scores["merge"] - scores["mixture"]).abs().max() < 1e-9
        merge, *others = map(statistics.median, seconds.values())
        row(
            f"DataFrame with {label} ZIPs, against a pandas merge",
            f"{merge:.2f} s",
            *(f"{s:.2f} s (**{merge / s:.1f}x**)" for s in others),
        )


def bisg(bench):
    """On surgeo's own tables, with names drawn from them and a few that they lack."""
    stats = surgeo_stats(bench.folder / "stats-bisg")
    names, zips = (pl.read_csv(path, infer_schema=False) for path in sorted(stats.glob("*.csv")))
    people, rows = bench.folder / "bisg.csv", int(1e6 * bench.scale)
    drawn = {"name": names["name"].append(pl.Series(["QXZ"] * 5000)), "zcta5": zips["zcta5"]}
    pl.DataFrame(
        {k: each.sample(rows, with_replacement=True, seed=len(k)) for k, each in drawn.items()}
    ).write_csv(people)
    commands = {
        "surgeo": [sys.executable, "-m", "surgeo", people, "OUT", "surgeo"],
        "bayes": ours(people, stats, "-e", "bayes", "--column", "surname=name", "--base-rate", BASE_RATE),
    }
    costs = bench.race(commands, once=["surgeo"])
    theirs = pl.read_csv(bench.output("surgeo"), columns=CLASSES).to_numpy()
    mine = pl.read_csv(bench.output("bayes"), columns=[f"probability_{name}" for name in CLASSES]).to_numpy()
    # surgeo takes the end of AVIV and YANIV for a suffix, and so scores other names.
    as_given = pd.read_csv(bench.output("surgeo"), usecols=["name"])["name"] == pd.read_csv(people)["name"]
    positive, blank = (theirs > 0).all(axis=1) & as_given, pd.isna(theirs).any(axis=1)
    table(
        "BISG on a million people",
        "surgeo",
        "`-e bayes`",
        "largest difference where no rate is zero",
        "left blank by surgeo",
        "by probjoin",
    )
    row(
        costs["surgeo"],
        versus(costs["bayes"], costs["surgeo"]),
        f"{abs(mine - theirs)[positive].max():.1e}",
        f"{blank.sum():,}",
        pd.isna(mine).any(axis=1).sum(),
    )


def start_up(bench):
    (people := bench.folder / "six.csv").write_text(
        pl.read_csv(bench.inputs("narrow", 3)[0], n_rows=6, infer_schema=False).write_csv()
    )
    (stats := bench.folder / "stats-six").mkdir(exist_ok=True)
    for key in ("zip", "sex", "age"):
        pl.read_csv(people, infer_schema=False).select(key, rate=0.4).unique().write_csv(stats / f"{key}.csv")
    commands = {
        "pandas": peer("pandas", people, stats),
        "sample": ours(SAMPLES / "people.csv", SAMPLES / "stats"),
        "help": [COMMAND, "--help"],
    }
    costs = Bench(bench.folder, 5 * bench.repeats, 1).race(commands)
    table("Start-up", "a pandas script on six people", "scoring the sample", "`--help`")
    row(costs["pandas"], *(versus(costs[name], costs["pandas"]) for name in ("sample", "help")))


def growth(bench):
    table("Growth", "", "3 million rows", "10 million", "30 million")
    for label, options in (
        ("`-e mixture`", ["-e", "mixture"]),
        ("default", []),
        ("default, from a pipe", []),
    ):
        files = [bench.inputs("narrow", millions) for millions in (3, 10, 30)]
        piped = "pipe" in label
        row(
            label,
            *(
                bench.race({"it": ours("-" if piped else p, s, *options)}, p if piped else None, once=["it"])[
                    "it"
                ]
                for p, s in files
            ),
        )


def commands(bench):
    """A tenth of these people have a known outcome."""
    runs = {
        "fit": ["fit"],
        "score --explain": ["score", "--explain"],
        "score --interval 0.9": ["score", "--interval", "0.9"],
        "score --target-rate 0.7": ["score", "--target-rate", "0.7"],
        "score -e learned": ["score", "-e", "learned"],
        "score -e raked": ["score", "-e", "raked"],
        "score --percentile": ["score", "--percentile"],
        "explain --row 5": ["explain", "--row", "5"],
        "total --by precinct": ["total", "--by", "precinct"],
        "evaluate": ["evaluate"],
    }
    table("Other commands", "", "1 million rows", "10 million")
    for label, (command, *options) in runs.items():
        lines = [
            ours(*bench.inputs("canvass", millions), "--known", "voted", *options, command=command)
            for millions in (1, 10)
        ]
        row(f"`{label}`", *(bench.race({"it": line}, once=["it"])["it"] for line in lines))


def main():
    parts = {
        part.__name__: part
        for part in (headline, shapes, places, outcomes, interfaces, bisg, start_up, growth, commands)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--folder", type=Path, help="where to keep the made-up files, about 8 GB")
    arguments = parser.parse_args()
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("numpy", "polars", "duckdb", "pandas", "surgeo")
    )
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.folder or Path(scratch), arguments.repeats, arguments.scale)
        for name in arguments.parts or parts:
            parts[name](bench)
            bench.clear()


if __name__ == "__main__":
    main()
