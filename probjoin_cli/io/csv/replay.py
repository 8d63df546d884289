"""A second pass need not parse again: the first notes where each row lies, and the codes of its keys.

The notes hold no text, and go to a temporary file that has no name.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Bytes, Ints
from probjoin_cli.errors import DataError
from probjoin_cli.io.column import Column, Vocabulary
from probjoin_cli.io.csv.blocks import padded
from probjoin_cli.io.csv.lines import Lines
from probjoin_cli.io.people import Shorten, Wanted
from probjoin_cli.io.scratch import Scratch

_IN_MEMORY = 4 << 20


@dataclass(frozen=True)
class Note:
    size: int
    first_line: int
    rows: int
    vocabularies: Mapping[Any, Vocabulary]
    types: tuple[np.dtype[Any], ...]
    packed: bytes = b""
    """The step from each row's start to the next one's, the rows' lengths, and each column's codes."""

    @classmethod
    def of(
        cls, size: int, first_line: int, starts: Ints, lengths: Ints, columns: Mapping[Any, Column]
    ) -> "Note":
        arrays = [np.diff(starts, prepend=0), lengths, *(column.codes for column in columns.values())]
        narrow = [array.astype(np.min_scalar_type(array.max(initial=0))) for array in arrays]
        vocabularies = {name: column.vocabulary for name, column in columns.items()}
        return cls(
            size,
            first_line,
            len(starts),
            vocabularies,
            tuple(each.dtype for each in narrow),
            b"".join(each.data for each in narrow),
        )

    def array(self, place: int) -> Ints:
        start = self.rows * sum(each.itemsize for each in self.types[:place])
        return np.frombuffer(self.packed, self.types[place], self.rows, start).astype(np.intp)


class Notebook:
    """It only saves time, so it gives up if the disk is full or if it would have to keep endless vocabularies."""

    def __init__(self) -> None:
        self._file = Scratch(_IN_MEMORY)
        self._notes: list[tuple[Note, int]] = []
        self._vocabularies: set[Vocabulary] = set()
        self.is_whole = True

    def add(self, note: Note) -> None:
        self._vocabularies.update(note.vocabularies.values() if self.is_whole else ())
        try:
            if self.is_whole and len(self._vocabularies) <= len(note.vocabularies) + 1:
                self._notes.append((replace(note, packed=b""), self._file.write(note.packed)))
                return
        except OSError:
            pass
        self.is_whole, self._notes, self._vocabularies = False, [], set()

    def blocks(self, chunks: Iterable[bytes], skipped: int, name: str) -> Iterator[tuple[bytes, Note]]:
        """The text of each block again, with its note."""
        self._file.seek(0)
        pieces, held = (memoryview(chunk) for chunk in chunks), memoryview(b"")

        def take(size: int) -> Iterator[memoryview]:
            nonlocal held
            while size > len(held):
                yield held
                size -= len(held)
                if (more := next(pieces, None)) is None:
                    raise DataError.at(name, "the file was changed while it was being read")
                held = more
            yield held[:size]
            held = held[size:]

        list(take(skipped))
        for note, length in self._notes:
            yield padded(take(note.size), note.size), replace(note, packed=self._file.read(length))

    def close(self) -> None:
        self._file.close()


class ReplayedBatch(Lines):
    """What the note does not hold is found by parsing after all."""

    def __init__(self, text: bytes, note: Note, parse: Callable[[], Any]) -> None:
        self.data: Bytes = np.frombuffer(text, np.uint8)
        self._note, self._parse = note, parse
        self.memo: dict[Any, Any] = {}
        self._columns = {
            name: Column(note.array(place), vocabulary)
            for place, (name, vocabulary) in enumerate(note.vocabularies.items(), 2)
        }

    def __len__(self) -> int:
        return self._note.rows

    def csv_lines(self) -> tuple[Bytes, Ints, Ints]:
        return self.data, np.cumsum(self._note.array(0)), self._note.array(1)

    def column(self, index: Wanted, shorten: Shorten | None = None) -> Column:
        return self._columns.get((index, shorten)) or self._parsed.column(index, shorten)

    def spans(self, index: int) -> tuple[Ints, Ints]:
        return self._parsed.spans(index)

    def where(self, row: int) -> str:
        return self._parsed.where(row)

    @cached_property
    def _parsed(self) -> Any:
        return self._parse()
