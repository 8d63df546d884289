"""Input past a stated limit is refused in little memory. Input at one is served."""

import gzip
import os
import subprocess
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import COMMAND, needs

MEMORY = 1_500_000_000
SCORE = "score people.csv --stats stats"
BOOK = "score book.xlsx --stats stats"

pytestmark = [needs("resource", "RLIMIT_AS"), pytest.mark.usefixtures("stats")]


def sparse(path, size, start=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)


def endless(path, start, filler):
    """Two gigabytes, in a few megabytes."""
    path.write_bytes(gzip.compress(start) + gzip.compress(filler * ((8 << 20) // len(filler))) * 256)


def with_stray(path, cell, rows):
    book = openpyxl.Workbook()
    for row in [["zip", "sex"], *[[60601, "F"]] * rows]:
        book.active.append(row)
    book.active[cell] = " "
    book.save(path)


def swollen(path):
    with_stray(path, "C1", 1)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/more.xml", b" " * (80 << 20))


def far_in_ods(path):
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    empty = '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
    last = f'<table:table-row><table:table-cell table:number-columns-repeated="51"/>{cell}</table:table-row>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "content.xml",
            f'<table:table table:name="a"><table:table-row>{cell}</table:table-row>{empty}{last}',
        )


def numbered(header, rows, rest):
    return header + "\n" + "".join(f"{number}{rest}\n" for number in range(rows))


def many_tables(folder):
    for number in range(60):
        (folder / f"t{number}.csv").write_text("sex,rate\nM,.4\nF,.6\n")


def text(content):
    return lambda path: path.write_text(content())


CASES = {
    "columns": (SCORE, "people.csv", text(lambda: "zip,sex" + ",x" * 20_000), "20,000"),
    "row": (SCORE, "people.csv", lambda path: endless(path, b"zip,sex\n1,F\n", b"x"), "16 MiB"),
    "workbook": (BOOK, "book.xlsx", lambda path: sparse(path, 3 << 30, b"PK\3\4"), "200 MiB"),
    "workbook on stdin": (
        "score - --stats stats",
        "stdin",
        lambda path: sparse(path, 3 << 30, b"PK\3\4"),
        "200 MiB",
    ),
    "workbook unpacked": (BOOK, "book.xlsx", swollen, "200 times"),
    "far right": (BOOK, "book.xlsx", lambda path: with_stray(path, "XFD1", 4000), "stray cell"),
    "far down": (BOOK, "book.xlsx", lambda path: with_stray(path, "AZ1048576", 1), "stray cell"),
    "far in a table": (SCORE, "stats/t.xlsx", lambda path: with_stray(path, "AZ1048576", 1), "stray cell"),
    "far in ods": ("score book.ods --stats stats", "book.ods", far_in_ods, "stray cell"),
    "packed table": (SCORE, "stats/t.csv.gz", lambda path: endless(path, b"age,rate\n", b"\n"), "200 times"),
    "packed JSON": (SCORE, "stats/t.json.gz", lambda path: endless(path, b'[["age"', b" "), "200 times"),
    "packed model": (
        "score people.csv --model m.gz",
        "m.gz",
        lambda path: endless(path, b"{", b" "),
        "200 times",
    ),
    "model": (
        "score people.csv --model m.json",
        "m.json",
        lambda path: sparse(path, 3 << 30, b"{"),
        "2,048 MiB",
    ),
    "table": (SCORE, "stats/t.csv", lambda path: sparse(path, 5 << 30, b"age,rate\n"), "4,096 MiB"),
    "JSON": (SCORE, "stats/t.json", text(lambda: '[["age"]' + " " * (201 << 20)), "200 MiB"),
    "table rows": (
        SCORE,
        "stats/t.csv",
        text(lambda: numbered("ward,rate", 5_000_001, ",.5")),
        "5,000,000 rows",
    ),
    "table fields": (
        SCORE,
        "stats/t.csv",
        text(lambda: numbered("ward,rate" + ",x" * 98, 1_000_001, ",1" * 99)),
        "fields",
    ),
    "table in Parquet": (
        SCORE,
        "stats/t.parquet",
        lambda path: pq.write_table(
            pa.table({"ward": np.arange(5_000_001), "rate": np.zeros(5_000_001)}), path
        ),
        "5,000,000 rows",
    ),
    "tables": (SCORE, "stats", many_tables, "limit is 60"),
    "configuration": (SCORE, "stats/probjoin.toml", lambda path: sparse(path, 17 << 20), "16 MiB"),
    "dotted key": (SCORE, "stats/probjoin.toml", text(lambda: "a." * 20_000 + "a = 1"), "50 dots"),
    "rows of a sheet": (
        f"{SCORE} -o out.xlsx",
        "people.csv",
        text(lambda: "zip,sex\n" + "1,F\n" * 1_048_576),
        "1,048,575",
    ),
    "values held": (
        "kde cv t.csv --target y",
        "t.csv",
        text(lambda: numbered("y" + "".join(f",x{n}" for n in range(19)), 1_000_001, ",1" * 19)),
        "20,000,000 values",
    ),
    "kde rows": (
        "kde density t.csv --target y",
        "t.csv",
        text(lambda: numbered("y,x", 1_000_001, ",1")),
        "1,000,000",
    ),
    "kde predictors": (
        "kde cv t.csv --target y",
        "t.csv",
        text(
            lambda: "\n".join(
                [
                    "y," + ",".join(f"x{n}" for n in range(41)),
                    *(",".join(map(str, row)) for row in np.random.default_rng(0).random((50, 42))),
                ]
            )
        ),
        "40 predictors",
    ),
}


def refusal(folder, command):
    import resource

    def confine():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))

    stdin = folder / "stdin" if (folder / "stdin").exists() else os.devnull
    with subprocess.Popen(["cat", stdin], stdout=subprocess.PIPE) as pipe:
        done = subprocess.run(
            [COMMAND, *command.split()],
            stdin=pipe.stdout,
            capture_output=True,
            text=True,
            cwd=folder,
            preexec_fn=confine,
            timeout=120,
        )
    assert done.returncode == 1 and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


@pytest.mark.parametrize("case", CASES)
def test_a_refusal_in_little_memory(write, tmp_path, case):
    command, name, make, said = CASES[case]
    write("people.csv", "zip,sex\n60601,F\n")
    make(tmp_path / name)
    assert said in refusal(tmp_path, command)
    if (tmp_path / name).is_file():
        (tmp_path / name).unlink()


@pytest.mark.parametrize("classes", [2, 6])
def test_totals_at_the_limit_of_groups_and_past_it(probjoin, write, tmp_path, classes):
    rates = "rate" if classes == 2 else "a,b,c,d,e,f"
    one, other = (".4", ".6") if classes == 2 else (".1,.1,.1,.1,.1,.5", ".3,.2,.2,.1,.1,.1")
    write("own/sex.csv", f"sex,{rates},count\nM,{one},500\nF,{other},500\n")
    write("own/zip.csv", f"zip,{rates},count\n60601,{one},500\n02134,{other},500\n")
    command = "total people.csv --stats own --by household -o totals.parquet"
    write("people.csv", numbered("household,zip,sex", 500_000, ",60601,F"))
    probjoin(*command.split())
    totals = pq.read_table(tmp_path / "totals.parquet")
    scored = probjoin("score", "people.csv", "--stats", "own").stdout.split("\n", 2)[1].split(",")
    assert len(totals) == 500_000 and totals.column(2).to_numpy() == pytest.approx(float(scored[3]), abs=1e-6)
    write("people.csv", numbered("household,zip,sex", 500_001, ",60601,F"))
    assert "500,000 groups" in refusal(tmp_path, command)
