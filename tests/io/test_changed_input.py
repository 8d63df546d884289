"""A second pass relies on notes from the first, which a changed file makes false."""

import os

import pytest

from probjoin_cli.errors import DataError
from probjoin_cli.io.opening import open_people

ROWS = 20_000


def second_pass(people, change, when):
    def texts(batch):
        return [batch.column(1).text(row) for row in range(len(batch))]

    people.batch_rows = 1000
    list(people.map(texts, [1], again=True))
    if when == "between":
        change()
    batches = people.map(texts, [1])
    first = next(batches)
    if when == "during":
        change()
    return [*first, *(text for batch in batches for text in batch)]


def rewritten(path, text):
    """In place and a second later, so that no clock is too coarse to notice."""
    later = path.stat().st_mtime_ns + 10**9
    with path.open("r+") as file:
        file.write(text)
        file.truncate()
    os.utime(path, ns=(later, later))


@pytest.mark.parametrize("rows", [ROWS, ROWS // 2], ids=["rewritten", "cut"])
def test_a_change_during_the_second_pass_is_an_error(write, rows):
    path = write("people.csv", "id,sex\n" + "1234567890,M\n" * ROWS)
    with open_people(str(path)) as people, pytest.raises(DataError, match="changed while"):
        second_pass(people, lambda: rewritten(path, "id,sex\n" + "1234567890,F\n" * rows), "during")


def test_after_a_change_between_the_passes_the_notes_are_not_used(write):
    path = write("people.csv", "id,sex\n" + "1234567890,M\n" * ROWS)
    with open_people(str(path)) as people:
        found = second_pass(people, lambda: rewritten(path, "id,sex\n" + "1234567890,F\n" * ROWS), "between")
    assert found == ["F"] * ROWS
