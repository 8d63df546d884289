"""Person tables as people save them, through the real command."""

import csv
import gzip
import io
import json
import signal
import subprocess
import sys
from datetime import datetime

import openpyxl
import pytest

from support import COMMAND, needs, records

CLEAN = "name,zip,sex\nJosé Muñoz,60601,M\nZoë Brontë,02134,F\n"
SCORED = (
    "name,zip,sex,probability,prediction,tables_matched\n"
    "José Muñoz,60601,M,0.300000,false,2\nZoë Brontë,02134,F,0.700000,true,2\n"
)
SCORE = ("score", "people.csv", "--stats", "stats", "-e", "mixture")
MANY = "name,zip,sex\n" + "Ada Quill,60601,F\n" * 300_000

pytestmark = pytest.mark.usefixtures("stats")


@pytest.mark.parametrize(
    "saved",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 2).rstrip(),
        "Voters, November\n\n" + CLEAN,
        "Voters,,\nExported:,2024-11-05,\n,,\n" + CLEAN,
        CLEAN.replace("\n", "\n,(5 digits),\n", 1),
        "# by the county clerk\nperson,place,\n" + CLEAN,
        "\n" + CLEAN.replace("\n", "\n,,\n  \n\n"),
        gzip.compress(CLEAN.encode("cp1252")),
        gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
    ],
    ids=lambda saved: "",
)
def test_the_same_bytes_as_from_a_clean_file(probjoin, write, saved):
    write("people.csv", saved)
    assert probjoin(*SCORE).stdout == SCORED
    assert probjoin("score", "-", *SCORE[2:], stdin=saved).stdout == SCORED


@pytest.mark.parametrize("delimiter", "\t;|")
@pytest.mark.parametrize("first_line", ["", "sep=?\n", "Voters, by ward\n"])
def test_the_delimiter_is_kept(probjoin, write, delimiter, first_line):
    write("people.csv", first_line.replace("?", delimiter) + CLEAN.replace(",", delimiter))
    assert probjoin(*SCORE).stdout == SCORED.replace(",", delimiter)


def test_a_first_accent_far_down_the_file(probjoin, write):
    write("people.csv", (MANY + "José Muñoz,60601,M\n").encode("cp1252"))
    assert probjoin(*SCORE).stdout.endswith("José Muñoz,60601,M,0.300000,false,2\n")


def test_an_encoding_can_be_named(probjoin, write):
    write("people.csv", "name,zip,sex\nЮлия,60601,F\n".encode("cp1251"))
    assert "Юлия" in probjoin(*SCORE, "--encoding", "cp1251").stdout
    assert "people.csv:2" in probjoin(*SCORE, "--encoding", "utf-8", status=1).stderr
    assert "unknown" in probjoin(*SCORE, "--encoding", "klingon", status=2).stderr


def test_fields_come_out_as_they_went_in(probjoin, write):
    fields = [
        '"two\r\nlines"',
        "5'10\"",
        "12345678901234567",
        "007",
        '"a ""b"", c"',
        '"Bud" Smith',
        "=1+1",
        " x ",
    ]
    write("people.csv", "note,zip,sex\n" + "".join(f"{field},60601,M\n" for field in fields))
    assert probjoin(*SCORE).stdout.partition("\n")[2] == "".join(
        f"{f},60601,M,0.300000,false,2\n" for f in fields
    )


def test_a_space_after_each_comma(probjoin, write):
    write("people.csv", 'zip, name, sex\n60601, "Quill, Ada", "M"\n')
    assert probjoin(*SCORE).stdout.endswith('60601, "Quill, Ada", "M",0.300000,false,2\n')


def test_a_blank_in_a_table_of_one_column_is_a_person(probjoin):
    done = probjoin(
        "score", "-", "--stats", "stats/sex.csv", stdin=f'sex\n""\n\nM\n{"x" * 999}\n{"x" * 998}y\n'
    )
    assert [row["tables_matched"] for row in records(done.stdout)] == [*"0100"]


def test_reports_are_the_same_under_an_ascii_locale(probjoin, write, monkeypatch):
    write("people.csv", CLEAN.replace("60601", "é"))
    usual = probjoin("check", *SCORE[1:4])
    for name, value in (("LC_ALL", "C"), ("PYTHONUTF8", "0"), ("PYTHONCOERCECLOCALE", "0")):
        monkeypatch.setenv(name, value)
    assert "é" in usual.stdout and probjoin("check", *SCORE[1:4]).stdout == usual.stdout


def test_no_header(probjoin, write):
    write("people.csv", CLEAN.partition("\n")[2].replace(",", "\t"))
    assert probjoin(*SCORE, "--names", "name,zip,sex").stdout == SCORED.replace(",", "\t")


def test_a_workbook(probjoin, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Voters"], [], ["name", "zip", "sex", "seen"], ["Ada, Q", 2134, "F", datetime(2024, 1, 2)]):
        book.active.append(row)
    book.save(tmp_path / "people.xlsx")
    command = ("score", "people.xlsx", *SCORE[2:])
    assert probjoin(*command).stdout.endswith('\n"Ada, Q",2134,F,2024-01-02,0.700000,true,2\n')
    book.copy_worksheet(book.active).title = "Second"
    book.save(tmp_path / "people.xlsx")
    assert "--sheet" in probjoin(*command, status=1).stderr
    assert "0.700000" in probjoin(*command, "--sheet", "second").stdout


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        ("", "people.csv:1: the file is empty"),
        (MANY + "Secret,Name,60601,F\n", "people.csv:300002: this row has 4 fields"),
        (CLEAN + "Secret,60601\n", "people.csv:4: this row has 2 fields"),
        (MANY + '"Secret,60601,F\nAda,60601,F\n', "people.csv:300002: a quote"),
        (CLEAN + '"Secret,60601,F\n"Quill, A",60601,F\n', "people.csv:4: a quote"),
        (CLEAN + '"Secret,60601,F\n' + MANY * 4, "people.csv:4: this row is longer than the limit"),
        (gzip.compress(MANY.encode())[:-200], "truncated"),
        (CLEAN.encode() + MANY.encode() + b"Secret\xe9,60601,F\n", "people.csv:300005: this is not utf-8"),
        (CLEAN + "Total,62735,2\n", "people.csv:4: the last row is a total"),
        ("zip,sex" + ",x" * 20_000, "the limit is 20,000"),
        (b"PK\3\4 and so on", "unpack"),
    ],
    ids=lambda value: value if len(value) < 60 and value[:1] in ("p", "t", "u") else "",
)
def test_bad_input_is_one_clear_error_and_loses_nothing(probjoin, write, tmp_path, saved, said):
    write("people.csv", saved)
    old = write("out/scores.csv", "last night's")
    error = probjoin(*SCORE, "-o", old, status=1).stderr
    assert said in error and "Secret" not in error and error.count("\n") == 1
    assert [path.read_text() for path in old.parent.iterdir()] == ["last night's"]


def test_the_output_may_be_the_input_and_keeps_its_permissions(probjoin, write):
    people = write("people.csv", CLEAN)
    people.chmod(0o600)
    mode = people.stat().st_mode
    probjoin(*SCORE, "-o", "people.csv")
    assert (people.read_text("utf-8"), people.stat().st_mode) == (SCORED, mode)


def test_appending_to_the_input_ends(write, tmp_path):
    people = write("people.csv", MANY)
    with people.open("ab") as file:
        subprocess.run([COMMAND, *SCORE], stdout=file, cwd=tmp_path, check=True, timeout=60)
    assert people.read_text().count("\n") == 2 * MANY.count("\n")


@needs("resource", "RLIMIT_FSIZE")
@pytest.mark.parametrize("name", ["scores.csv", "scores.xlsx"])
def test_a_full_disk_is_a_clear_error(write, tmp_path, name):
    import resource

    write("people.csv", MANY)
    old = write(f"out/{name}", "last night's")

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = subprocess.run(
        [COMMAND, *SCORE, "-o", old], cwd=tmp_path, capture_output=True, preexec_fn=fill_disk
    )
    assert (done.returncode, done.stderr.decode()) == (1, f"probjoin: error: {old}: File too large\n")
    assert [path.read_text() for path in old.parent.iterdir()] == ["last night's"]


@needs("signal", "SIGKILL")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGKILL"])
def test_killed_while_writing(write, tmp_path, name):
    stop = getattr(signal, name)
    old = write("out/scores.csv", "last night's")
    command = [COMMAND, "score", "-", *SCORE[2:], "-o", old]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, cwd=tmp_path) as process:
        process.stdin.write(MANY.encode() * 2)
        process.stdin.flush()
        process.send_signal(stop)
        assert process.wait(20) in (128 + stop, -stop)
        assert b"Traceback" not in process.stderr.read()
    assert old.read_text() == "last night's"
    assert (stop == signal.SIGKILL and sys.platform != "linux") or list(old.parent.iterdir()) == [old]


def test_rows_stream_while_the_pipe_is_still_open(tmp_path):
    command = [COMMAND, "score", "-", *SCORE[2:]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        for text in ("name,zip,sex\n" + "A,60601,M\n", "B,02134,F\n"):
            process.stdin.write(text.encode())
            process.stdin.flush()
            lines = [process.stdout.readline() for _ in text.splitlines()]
        assert lines == [b"B,02134,F,0.700000,true,2\n"]


def test_labels_that_we_write_cannot_run_as_formulas(probjoin, write):
    write("classes/zip.csv", "zip,=cmd(),b,c\n60601,.8,.1,.1\n")
    (row,) = records(probjoin("score", "-", "--stats", "classes", stdin="zip\n60601\n").stdout)
    assert row["prediction"] == "'=cmd()"
    done = probjoin("total", "-", "--stats", "stats", "--by", "name", stdin="name,zip,sex\n@SUM(1),60601,M\n")
    assert records(done.stdout)[0]["name"] == "'@SUM(1)"


def test_csv_spectrum(probjoin, write, public_data):
    files = sorted((public_data / "csv-spectrum" / "csvs").glob("*.csv"))
    assert len(files) > 10
    for path in files:
        expected = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_text())
        key = next(iter(expected[0]))
        write("one/table.csv", f"{key},rate\nnobody,.5\n")
        text = probjoin("score", path, "--stats", "one", "-q").stdout
        rows = list(csv.DictReader(io.StringIO(text, newline="")))
        assert [{name: row[name] for name in expected[0]} for row in rows] == expected
