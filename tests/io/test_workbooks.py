"""Workbooks in and out."""

from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import records

OPTIONS = ("--stats", "stats/zip.csv", "-e", "mixture", "-q")

pytestmark = pytest.mark.usefixtures("stats")


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def scored(probjoin, book, tmp_path, *more):
    book.save(tmp_path / "people.xlsx")
    return records(probjoin("score", "people.xlsx", *OPTIONS, *more).stdout)


def written(path):
    sheet = openpyxl.load_workbook(path).active
    assert sheet.freeze_panes == "A2" and all(cell.data_type != "f" for row in sheet.rows for cell in row)
    return list(sheet.values)


def test_errors_are_their_text(probjoin, tmp_path):
    rows = scored(probjoin, workbook(["id", "zip"], ["#N/A", "#N/A"], ["#DIV/0!", 60601]), tmp_path)
    assert [(row["id"], row["zip"]) for row in rows] == [("#N/A", "#N/A"), ("#DIV/0!", "60601")]


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (7, "00000", "00007"),
        (21341234, r"00000\-0000", "021341234"),
        (2134, "[<=99999]00000;00000-0000", "02134"),
        (1234.5678, "#,##0.00", "1234.5678"),
        (7, "0.00", "7"),
        (0.4, "0%", "0.4"),
        (0.123456789012345, "0.0", "0.123456789012345"),
        (123456789012345, "0.00E+00", "123456789012345"),
        (32936, "d-mmm-yy", "1990-03-04"),
        (-3469, "yyyy-mm-dd", "1890-07-01"),
        (1.25, "[h]:mm:ss", "30:00:00"),
        (2134, "0####", "02134"),
        ("=A1+1", "General", "=A1+1"),
    ],
)
def test_a_format_adds_only_zeros_and_dates(probjoin, tmp_path, value, number_format, text):
    book = workbook(["zip", "field"], [60601, value])
    book.active["B2"].number_format = number_format
    assert scored(probjoin, book, tmp_path)[0]["field"] == text


def test_a_hidden_sheet_is_read_only_by_its_name(probjoin, tmp_path):
    book = workbook(["zip"], [60601])
    hidden = book.create_sheet("Old")
    hidden.sheet_state = "hidden"
    for row in (["id", "zip"], [1, 2134], [2, 2134]):
        hidden.append(row)
    assert [row["zip"] for row in scored(probjoin, book, tmp_path)] == ["60601"]
    assert len(scored(probjoin, book, tmp_path, "--sheet", "old")) == 2


def test_a_space_far_to_the_right_is_no_column(probjoin, tmp_path):
    book = workbook(["id", "zip"], [1, 60601])
    book.active["XFD1"] = " "
    assert [*scored(probjoin, book, tmp_path)[0]][:3] == ["id", "zip", "probability"]


def test_text_stays_text_and_scores_are_numbers(probjoin, write, tmp_path):
    fields = ["007", "=1+1", "12345678901234567", "http://a.b", "<r>&</r>", " x ", "TRUE", "{=A1}"]
    write("people.csv", "=note,zip\n" + "".join(f"{field},02134\n" for field in fields))
    probjoin("score", "people.csv", *OPTIONS, "-o", "out.xlsx")
    header, *rows = written(tmp_path / "out.xlsx")
    assert header == ("=note", "zip", "probability", "prediction", "tables_matched")
    assert rows == [(field, "02134", pytest.approx(0.8), True, 1) for field in fields]


def test_a_workbook_keeps_its_types(probjoin, tmp_path):
    person = (7, 60601, 1.5, datetime(1990, 3, 4), True, "8", "#N/A")
    book = workbook(
        ["Voters"], [], list("azbcdef".replace("z", "_")), person, (8, 2134, None, None, False, 9, 3)
    )
    book.active["B3"] = "zip"
    scored(probjoin, book, tmp_path, "-o", "out.xlsx")
    first, second = (row[:7] for row in written(tmp_path / "out.xlsx")[1:])
    assert first == person and second == (8, 2134, None, None, False, "9", 3)


def test_what_a_cell_cannot_hold_becomes_text(probjoin, tmp_path):
    fields = {
        "zip": ("60601", "60601"),
        "id": (12345678901234567, "12345678901234567"),
        "old": (date(1899, 1, 2), "1899-01-02"),
        "born": (date(1990, 3, 4), datetime(1990, 3, 4)),
        "price": (Decimal("1.50"), 1.5),
        "exact": (0.1 + 0.2, 0.1 + 0.2),
        "endless": (float("inf"), "inf"),
    }
    pq.write_table(pa.table({name: [value] for name, (value, _) in fields.items()}), tmp_path / "p.parquet")
    probjoin("score", "p.parquet", *OPTIONS, "-o", "out.xlsx")
    assert written(tmp_path / "out.xlsx")[1][:7] == tuple(back for _, back in fields.values())


def test_a_workbook_is_not_replaced_by_its_own_people(probjoin, tmp_path):
    workbook(["zip"], [60601]).save(tmp_path / "people.xlsx")
    assert "would replace" in probjoin("score", "people.xlsx", *OPTIONS, "-o", "people.xlsx", status=2).stderr


def test_totals_as_a_workbook(probjoin, tmp_path):
    probjoin("total", "-", *OPTIONS, "--by", "club", "-o", "out.xlsx", stdin="club,zip\n=A1,60601\n")
    assert written(tmp_path / "out.xlsx")[1][:3] == ("=A1", 1, 0.2)


@pytest.mark.parametrize(
    ("people", "said"),
    [
        ("zip\n" + "60601\n" * 1_048_576, "1,048,575 rows"),
        (f"zip,note\n60601,{'x' * 32_768}\n", "32,767 characters"),
    ],
    ids=["rows", "text"],
)
def test_more_than_a_sheet_holds(probjoin, write, monkeypatch, people, said):
    old = write("out/scores.xlsx", "last night's")
    monkeypatch.setenv("TMPDIR", str(old.parent))
    assert said in probjoin("score", "-", *OPTIONS, "-o", old, stdin=people, status=1).stderr
    assert [path.read_text() for path in old.parent.iterdir()] == ["last night's"]
