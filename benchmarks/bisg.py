"""BISG from surgeo's tables, with no counts and no base rate, against Bayes' rule with the true base rate.

python -m benchmarks.bisg CENSUS_SURNAMES.csv
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import surgeo

from benchmarks.command import probjoin
from benchmarks.voters import CLASSES
from probjoin_cli.matching.us.states import BY_ZIP_PREFIX

DATA = Path(surgeo.__file__).with_name("data")
BASE_RATES = np.array([0.631019, 0.120922, 0.047983, 0.0072, 0.019148, 0.173728])
BASE_RATE = ",".join(f"{name}={rate}" for name, rate in zip(CLASSES, BASE_RATES, strict=True))
CENSUS_COLUMNS = ["pctwhite", "pctblack", "pctapi", "pctaian", "pct2prace", "pcthispanic"]
PLACES = {"the whole country": None, "California": "CA", "Mississippi": "MS", "Vermont": "VT"}
PEOPLE = 100_000


def surgeo_stats(folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for file in ("prob_race_given_surname_2010.csv", "prob_race_given_zcta_2010.csv"):
        shutil.copy(DATA / file, folder)
    (folder / "probjoin.toml").write_text(
        '[[table]]\nfile = "prob_race_given_surname_2010.csv"\nkeys = { surname = "name" }\n'
    )
    return folder


def people_of(state: str | None, names: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """ZIP code and class from surgeo's table of ZCTA given race, and then a surname from the Census counts."""
    random = np.random.default_rng(0)
    zips = pd.read_csv(DATA / "prob_zcta_given_race_2010.csv", dtype={"zcta5": str}).fillna(0)
    zips = zips if state is None else zips[zips["zcta5"].str[:3].map(BY_ZIP_PREFIX) == state]
    joint = zips[CLASSES].to_numpy() * BASE_RATES
    places, classes = np.divmod(
        random.choice(joint.size, PEOPLE, p=joint.ravel() / joint.sum()), len(CLASSES)
    )
    surnames = np.empty(PEOPLE, object)
    for place, column in enumerate(CENSUS_COLUMNS):
        bearers = pd.to_numeric(names[column], errors="coerce").fillna(0) * names["count"]
        surnames[classes == place] = random.choice(
            names["name"], (classes == place).sum(), p=bearers / bearers.sum()
        )
    return pd.DataFrame({"surname": surnames, "zip": zips["zcta5"].to_numpy()[places]}), classes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("surnames", type=Path, help="the Census Bureau's file of surnames from 2010")
    names = pd.read_csv(parser.parse_args().surnames, keep_default_na=False)
    print(
        "| people of | `bayes`, true base rate | default, no base rate | difference |\n|---|---:|---:|---:|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        stats = surgeo_stats(Path(scratch))
        for place, state in PLACES.items():
            people, classes = people_of(state, names)
            losses = []
            for options in (["-e", "bayes", "--base-rate", BASE_RATE], []):
                scored = probjoin("score", people, "--stats", stats, *options)
                scores = scored[[f"probability_{name}" for name in CLASSES]].to_numpy()
                losses.append(-np.log(scores[np.arange(PEOPLE), classes].clip(1e-6)).mean())
            print(
                f"| {place} | {losses[0]:.4f} | {losses[1]:.4f} | {losses[1] - losses[0]:+.4f} |", flush=True
            )


if __name__ == "__main__":
    main()
