"""Our reading and writing of people against Python's csv module, with blocks cut at every kind of place."""

import csv
import io

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probjoin_cli.errors import DataError
from probjoin_cli.io import interning
from probjoin_cli.io.csv import people as csv_people
from probjoin_cli.io.csv.formatting import with_columns
from probjoin_cli.io.people import Choices, Numbers
from probjoin_cli.io.streams import Source
from probjoin_cli.io.writing import Destination, append_columns

FIELDS = st.lists(
    st.sampled_from([*'ab,;"\n\r é漢\0', "long enough to be hashed", "and longer " * 25]), max_size=6
).map("".join)
BARE = st.text(st.sampled_from('ab"é'), max_size=4).map("5'".__add__)
ROWS = st.lists(st.tuples(st.one_of(FIELDS, BARE), FIELDS, FIELDS), max_size=25)


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(csv_people, "SMALLEST_BLOCK", 1)


def opened(text, block_bytes):
    people = csv_people.CsvPeople(
        Source.of(text.encode(), "x"), ",", "utf-8", None, "zip".__eq__, lambda share: None
    )
    people.batch_rows, people._line_bytes = block_bytes, 1
    return people


def parsed(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def read(people):
    def rows(batch):
        return [
            [batch.column(column).text(row) for column in range(len(people.header))]
            for row in range(len(batch))
        ]

    return [row for batch in people.map(rows, range(len(people.header))) for row in batch]


def saved(rows, ends, always):
    def field(text):
        special = any(mark in text for mark in ",\n\r") or text.lstrip(" ").startswith('"')
        return '"' + text.replace('"', '""') + '"' if special or always else text

    return "".join(
        ",".join(map(field, row)) + ends[n % len(ends)] for n, row in enumerate([("zip", "b", "c"), *rows])
    )


@settings(max_examples=150)
@given(
    ROWS,
    st.lists(st.sampled_from(["\n", "\r\n", "\r", "\n\n"]), min_size=1, max_size=2),
    st.booleans(),
    st.integers(4, 200),
)
def test_fields_are_read_and_written_as_the_csv_module_sees_them(rows, ends, always, block_bytes):
    rows = [list(row) for row in rows if "".join(row).strip(' ,"\r\n')]
    text = saved(rows, ends, always)
    assert [row for row in parsed(text)[1:] if row] == rows
    people = opened(text, block_bytes)
    list(people.map(lambda batch: batch.column(1), [1], again=True))
    assert read(people) == read(opened(text, block_bytes)) == rows

    def lengths(batch):
        return [
            Choices(
                batch.column(1).translate(lambda texts: np.array([len(t) for t in texts], int)),
                tuple(range(2000)),
            )
        ]

    expected = [[*row, str(len(row[1]))] for row in rows]
    for source in (people, opened(text, block_bytes)):
        append_columns(source, Destination(out := io.BytesIO(), ".csv"), ["n"], lengths, [1])
        assert parsed(out.getvalue().decode())[1:] == expected
    append_columns(
        opened(text, block_bytes), Destination(out := io.BytesIO(), ".parquet"), ["n"], lengths, [1]
    )
    assert [list(map(str, row.values())) for row in pq.read_table(out).to_pylist()] == expected


@settings(max_examples=400)
@given(st.text(st.sampled_from('aa,"\n\r'), max_size=30), st.integers(4, 40))
def test_any_text_gives_the_csv_modules_rows_or_an_error_with_a_line(body, block_bytes):
    text = "zip,b\nx,y\n" + body
    try:
        people = opened(text, block_bytes)
        append_columns(people, Destination(out := io.BytesIO(), False), [], lambda batch: [], [])
    except DataError as error:
        assert int(str(error).split(":")[1]) > 2
        return
    kept = [row for row in parsed(text) if "".join(row).strip(',"\r\n')]
    assert parsed(out.getvalue().decode()) == kept
    assert {len(row) for row in kept} == {2}


def test_line_numbers_count_breaks_inside_fields():
    text = "zip,b\r\n" + '"a\r\nb",c\r\n\r\n' * 50 + "a,b,c\r\n"
    for block_bytes in range(4, 30):
        with pytest.raises(DataError, match=r"^x:152: "):
            read(opened(text, block_bytes))


def test_a_column_with_endless_values_keeps_a_bounded_vocabulary(monkeypatch):
    monkeypatch.setattr(interning, "MOST_TEXTS", 3000)
    values = [str(value) * (1 + value % 3) for value in np.random.default_rng(0).integers(0, 40_000, 60_000)]
    people = opened("zip\n" + "\n".join(values), 5000)
    columns = list(people.map(lambda batch: batch.column(0), [0]))
    assert [column.text(row) for column in columns for row in range(len(column.codes))] == values
    assert max(len(column.vocabulary.texts) for column in columns) < 4000


@given(
    st.lists(
        st.one_of(st.floats(-2, 2), st.floats(0, 1), st.floats(-1e12, 1e12), st.just(np.nan)), min_size=1
    )
)
def test_numbers_are_written_with_six_decimals(values):
    nothing = np.zeros(len(values), int)
    text = (
        with_columns(np.zeros(64, np.uint8), nothing, nothing, [Numbers(np.array(values))], ",")
        .tobytes()
        .decode()
    )
    for value, line in zip(values, text.splitlines(), strict=True):
        if np.isnan(value):
            assert line == ","
        else:
            assert len(line.partition(".")[2]) == 6
            assert float(line[1:]) == pytest.approx(value, abs=5.01e-7, rel=1e-15)
