"""What tests share besides fixtures."""

import csv
import io
import re
import sysconfig
import tomllib
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pyarrow as pa
import pytest

from probjoin_cli.io.arrow.frames import frame_people
from probjoin_cli.matching.keys import ListKeys, Matching
from probjoin_cli.stats.collection import read_stats
from probjoin_cli.stats.folder import Catalogue

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_data"
COMMAND = Path(sysconfig.get_path("scripts"), "probjoin" + sysconfig.get_config_var("EXE"))


def needs(module, name):
    """A mark that skips a test on a system that lacks this feature."""
    is_there = find_spec(module) and hasattr(import_module(module), name)
    return pytest.mark.skipif(not is_there, reason=f"this system has no {module}.{name}")


def records(text, delimiter=","):
    return list(csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter))


def cells(table):
    """A table's rates of its first class, by the labels of each cell."""
    return {
        "/".join(table.labels_of(cell)): round(float(rates[0]), 9) for cell, rates in enumerate(table.rates)
    }


def people_with(keys):
    """The keys of a list that has these columns and nobody in it."""
    return ListKeys(frame_people(pa.table({key: pa.array([], pa.string()) for key in keys})), Matching())


def stats_in(folder, keys=None):
    """The tables of a folder, as they are read for people who have these keys."""
    return read_stats(Catalogue([str(folder)]), None, keys and people_with(keys), None)


def suggestions(error):
    """The specs that an error offers."""
    blocks = re.findall(r"^\[\[table\]\]\n(?:.+\n?)*", error, re.MULTILINE)
    return [tomllib.loads(block)["table"][0] for block in blocks]
