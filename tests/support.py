"""What tests share besides fixtures."""

import csv
import io
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_data"
COMMAND = Path(sys.executable).with_name("probjoin")


def records(text, delimiter=","):
    return list(csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter))


def cells(table):
    """A table's rates of its first class, by the labels of each cell."""
    return {
        "/".join(table.labels_of(cell)): round(float(rates[0]), 9) for cell, rates in enumerate(table.rates)
    }
