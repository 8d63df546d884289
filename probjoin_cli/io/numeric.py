"""Columns of numbers, from any table that the reader of people can open."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats
from probjoin_cli.core.numerals import NOT_A_NUMBER, decimal_mark, read_numbers
from probjoin_cli.errors import DataError
from probjoin_cli.io.column import Column
from probjoin_cli.io.csv.people import CsvPeople
from probjoin_cli.io.people import Batch, People

MOST_HELD = 20_000_000
"""Fields, over all the columns that are held."""

_FRACTION = re.compile(r"\s*(\d{1,15})\s*/\s*(\d{1,15})\s*")


class NumberColumns:
    """Reads some columns of each batch. The first batch settles the decimal mark."""

    def __init__(self, people: People, columns: Sequence[int]) -> None:
        self._header, self._columns = people.header, columns
        first = people.map(lambda batch: [batch.column(column) for column in columns], columns, again=True)
        self._decimal = _decimal_of(people, next(first, []))

    def read(self, batch: Batch) -> Floats:
        """(rows, columns), with NaN for a missing number."""
        numbers = np.empty((len(batch), len(self._columns)))
        for place, column in enumerate(self._columns):
            numbers[:, place] = batch.column(column).translate(self._read)
            if (wrong := numbers[:, place] == NOT_A_NUMBER).any():
                raise DataError.at(batch.where(int(wrong.argmax())), f"{_not_a_number(self._header[column])}")
        return numbers

    def _read(self, texts: list[str]) -> Floats:
        return read_numbers(texts, self._decimal)


class HeldColumns:
    """Some columns of a whole table, in memory."""

    def __init__(self, people: People, columns: Sequence[int]) -> None:
        self._header = people.header
        self._batches: list[Batch] = []
        self._parts: dict[int, list[Column]] = {column: [] for column in columns}
        fields = 0
        for batch, read in people.map(lambda b: (b, [b.column(column) for column in self._parts]), columns):
            if (fields := fields + len(batch) * len(self._parts)) > MOST_HELD:
                raise DataError.at(
                    people.name, f"the limit for this command is {MOST_HELD:,} values", "take a sample"
                )
            self._batches.append(batch)
            for parts, part in zip(self._parts.values(), read, strict=True):
                parts.append(part)
        self._decimal = _decimal_of(people, [parts[0] for parts in self._parts.values() if parts])

    def texts(self, column: int) -> list[str]:
        return [part.texts[code] for part in self._parts[column] for code in part.codes.tolist()]

    def numbers(self, column: int, fractions: bool = False) -> Floats:
        """NaN for a missing number. With `fractions`, 1/4 and 25% are both 0.25."""
        numbers = self._read(column, fractions)
        self.require(numbers != NOT_A_NUMBER, _not_a_number(self._header[column]))
        return numbers

    def is_numeric(self, column: int) -> bool:
        """Whether most of what it holds are numbers. A stray text is then an error in `numbers`."""
        numbers = self._read(column, fractions=False)
        return bool(np.isfinite(numbers).sum() > (numbers == NOT_A_NUMBER).sum())

    def require(self, ok: Bools | Sequence[bool], message: str) -> None:
        """Raise at the first row that is not `ok`."""
        if not np.all(ok):
            row = int(np.argmin(ok))
            starts = [0, *accumulate(map(len, self._batches))]
            batch = bisect_right(starts, row) - 1
            raise DataError.at(self._batches[batch].where(row - starts[batch]), f"{message}")

    def _read(self, column: int, fractions: bool) -> Floats:
        read = self._as_fractions if fractions else self._as_numbers
        return np.concatenate([np.empty(0), *(part.translate(read) for part in self._parts[column])])

    def _as_numbers(self, texts: list[str]) -> Floats:
        return read_numbers(texts, self._decimal)

    def _as_fractions(self, texts: list[str]) -> Floats:
        numbers = self._as_numbers(texts)
        for place, text in enumerate(texts):
            if "%" in text:
                numbers[place] /= 100
            elif (fraction := _FRACTION.fullmatch(text)) and int(fraction[2]):
                numbers[place] = int(fraction[1]) / int(fraction[2])
        return numbers


def _decimal_of(people: People, columns: Sequence[Column]) -> str:
    return decimal_in(
        people, [column.text(row) for column in columns for row in range(min(len(column.codes), 1000))]
    )


def decimal_in(people: People, texts: Sequence[str]) -> str:
    """Where these numbers do not show their decimal mark, it is a comma between semicolons."""
    return decimal_mark(texts) or (
        "," if isinstance(people, CsvPeople) and people.dialect.delimiter == ";" else "."
    )


def _not_a_number(name: str) -> str:
    return f"the value of {name.strip()!r} is not a number; mend it, or leave it blank"
