"""A list that changes while it is read would come out short or mixed."""

import os
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from probjoin_cli.errors import DataError
from probjoin_cli.io.opening import open_people
from support import COMMAND

ROWS = 20_000


def people_of(sex, rows):
    return ("id,sex\n" + f"1234567890,{sex}\n" * rows).encode()


def rewrite(path, data):
    """In place and a second later, so that no clock is too coarse to notice."""
    later = path.stat().st_mtime_ns + 10**9
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()
    os.utime(path, ns=(later, later))


@pytest.mark.parametrize("rows", [ROWS, ROWS // 2, ROWS + 1], ids=["rewritten", "cut", "grown"])
@pytest.mark.parametrize("batch", [0, 5, 20, 25])
def test_a_change_in_either_pass_is_an_error(write, rows, batch):
    path, seen = write("people.csv", people_of("M", ROWS)), 0
    with pytest.raises(DataError, match="changed while"), open_people(str(path)) as people:
        people.batch_rows = 1000
        for _ in range(2):
            for _ in people.map(lambda batch: batch.column(1), [1], again=True):
                if seen == batch:
                    rewrite(path, people_of("F", rows))
                seen += 1


@pytest.mark.parametrize("name", ["part.parquet", ""])
def test_parquet_that_changes(tmp_path, name):
    pq.write_table(pa.table({"sex": ["M"]}), tmp_path / "part.parquet")
    with pytest.raises(DataError, match="changed while"), open_people(str(tmp_path / name)):
        rewrite(tmp_path / "part.parquet", b"PAR1")


@pytest.mark.usefixtures("stats")
def test_the_command_fails_if_the_list_grows(write, tmp_path):
    people = write("people.csv", people_of("M", 500_000))
    command = [COMMAND, "score", people, "--stats", "stats/sex.csv", "-e", "mixture"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=tmp_path) as process:
        process.stdout.readline()
        with people.open("ab") as file:
            file.write(b"1,F\n")
        assert b"changed while" in process.communicate()[1] and process.returncode == 1
