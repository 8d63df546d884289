"""The same people come back whole, with the same scores, through any format in and any format out."""

import csv
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

import probjoin_cli as pj
from probjoin_cli.cli.app import app

HEADER = ["note", "zip", "sex", "code"]
TRAPS = [
    "007",
    "=1+1",
    "M",
    "(none)",
    "#N/A",
    "1e5",
    "State",
    "zip",
    " x ",
    'a "b", c',
    "5'10\"",
    "a\nb",
    "_x0041_",
    "",
]
TEXT = st.sampled_from(TRAPS) | st.text(
    st.characters(codec="utf-8", exclude_categories=["Cc", "Cn"]), max_size=6
)
PERSON = st.tuples(TEXT, st.sampled_from(["60601", "02134", "x", ""]), st.sampled_from("MFU"), TEXT).map(list)


def save(rows, path):
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([HEADER, *rows])
    elif path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate([HEADER, *rows]):
                for column, text in enumerate(row):
                    sheet.write_string(number, column, text)
    else:
        pq.write_table(pa.table(list(zip(*rows, strict=True)), names=HEADER), path)


def load(path):
    if path.suffix == ".csv":
        with path.open(newline="", encoding="utf-8") as file:
            return list(csv.reader(file))[1:]
    if path.suffix == ".xlsx":
        with CalamineWorkbook.from_path(path) as book:
            return book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1:]
    return [list(row.values()) for row in pq.read_table(path).to_pylist()]


@pytest.mark.filterwarnings("ignore::probjoin_cli.ProbjoinWarning")
@pytest.mark.parametrize("format_in", [".csv", ".xlsx", ".parquet"])
@settings(max_examples=40)
@given(rows=st.lists(PERSON, min_size=1, max_size=6))
def test_every_row_and_field_comes_back(format_in, rows):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (stats := folder / "stats").mkdir()
        (stats / "zip.csv").write_text("zip,rate\n60601,.2\n02134,.8\n")
        (stats / "sex.csv").write_text("sex,rate\nM,.4\nF,.6\n")
        frame = pj.score(pd.DataFrame(rows, columns=HEADER), stats, base_rate=0.4)
        assert frame[HEADER].to_numpy().tolist() == rows

        save(rows, people := folder / f"in{format_in}")
        for output in (folder / f"out{suffix}" for suffix in (".csv", ".xlsx", ".parquet")):
            arguments = ["score", people, "--stats", stats, "--base-rate", 0.4, "-q", "-o", output]
            app(list(map(str, arguments)), standalone_mode=False)
            back = load(output)
            assert [row[:4] for row in back] == rows
            assert [float(row[4]) for row in back] == pytest.approx(list(frame["probability"]), abs=1e-6)
