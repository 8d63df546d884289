"""Saved models. stored/ holds a file of each format version, and what it scored; they are never rewritten."""

import json
from pathlib import Path

import pytest

from probjoin_cli.scoring.model_file import FORMAT_VERSION
from support import SAMPLES

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("estimator", ["decorrelated", "learned", "raked"])
def test_every_format_version_scores_as_it_did(probjoin, version, estimator):
    stem = STORED / f"v{version}-{estimator}"
    done = probjoin("score", STORED / "people.csv", "--model", f"{stem}.json", "--interval", ".9")
    assert done.stdout == Path(f"{stem}.csv").read_text()


def test_a_stored_probjoin_toml_still_reads(probjoin):
    (table,) = json.loads(probjoin("check", "--stats", STORED / "stats" / "by_state.csv", "--json").stdout)[
        "tables"
    ]
    assert table["first_cells"][0]["key"] == {"state": "IL", "sex": "female"}
    assert (table["first_cells"][0]["rate"], table["first_cells"][0]["count"]) == (0.62, 3000)


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda text: text[:-200], "not a whole JSON file"),
        (lambda text: "[1]", "not a probjoin model"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 99'), "Upgrade probjoin"),
        (lambda text: text.replace("0.62", "0.26"), "damaged or was edited"),
    ],
)
def test_a_damaged_or_newer_file(probjoin, write, damage, said):
    write("model.json", damage((STORED / "v1-decorrelated.json").read_text()))
    assert said in probjoin("score", STORED / "people.csv", "--model", "model.json", status=1).stderr


def test_a_model_that_was_only_indented_still_opens(probjoin, write):
    write("model.json", json.dumps(json.loads((STORED / "v1-decorrelated.json").read_text()), indent=2))
    probjoin("score", STORED / "people.csv", "--model", "model.json")


def test_a_model_holds_nobody(probjoin):
    text = probjoin("fit", SAMPLES / "people.csv", "--stats", SAMPLES / "stats").stdout
    assert "60601" in text and not [word for word in ("Adam", "235656", "2207", "phone") if word in text]
