"""People held in Arrow arrays: Parquet files, data frames and Spark's batches."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from probjoin_cli.core.arrays import Bytes, Ints, Words
from probjoin_cli.errors import DataError
from probjoin_cli.io.arrow.texts import as_text, has_text
from probjoin_cli.io.column import Column
from probjoin_cli.io.csv.dialect import quoted
from probjoin_cli.io.interning import Interner, Interners, fingerprints
from probjoin_cli.io.people import TOP_ROWS, Appended, Batch, Numbers, People, Result, Shorten, Wanted
from probjoin_cli.io.spans import PADDING
from probjoin_cli.io.threads import WORKERS, in_order

ROWS_PER_BATCH = 1 << 16
_SPARE = np.zeros(PADDING, np.uint8)
_NULL = np.uint64(0xFDFDFDFDFDFDFDFD)

Arrays = Mapping[int, pa.Array]
"""Some columns of consecutive people, by their place in the header."""


class ArrowPeople(People):
    def __init__(
        self,
        name: str,
        header: Sequence[str],
        read: Callable[[Sequence[int]], Iterable[tuple[int, Arrays]]],
        schema: pa.Schema | None = None,
    ) -> None:
        """`read` gives the number of rows and the wanted columns of each batch."""
        self.name, self.header, self.schema, self._read = name, header, schema, read
        self.workers = WORKERS
        self._interners: Interners = defaultdict(Interner)

    def batches(self, columns: Sequence[int]) -> Iterator["ArrowBatch"]:
        first = 0
        for rows, arrays in self._read(columns):
            for start in range(0, rows, self.batch_rows):
                part = {column: array.slice(start, self.batch_rows) for column, array in arrays.items()}
                yield ArrowBatch(
                    self, part, range(first, first + rows)[start : start + self.batch_rows], self._interners
                )
            first += rows

    def top(self, place: int) -> list[str]:
        texts: list[str] = []
        for _, arrays in self._read([place]):
            first = arrays[place].slice(0, TOP_ROWS - len(texts))
            column = ArrowBatch(self, {place: first}, range(len(first)), defaultdict(Interner)).column(place)
            texts += map(column.text, range(len(first)))
            if len(texts) == TOP_ROWS:
                break
        return texts

    def map(
        self, work: Callable[[Batch], Result], columns: Sequence[int], *, again: bool = False
    ) -> Iterator[Result]:
        return in_order(work, self.batches(columns), self.workers)

    def only(self, kept: NDArray[Any]) -> "ArrowPeople":
        order = np.argsort(wanted := kept.astype(np.int64))

        def read(columns: Sequence[int]) -> Iterator[tuple[int, Arrays]]:
            parts, first, in_file_order = [], 0, wanted[order]
            for rows, arrays in self._read(columns) if len(wanted) else ():
                start, end = np.searchsorted(in_file_order, [first, first + rows])
                if start < end:
                    own = from_numpy(in_file_order[start:end] - first)
                    parts.append([arrays[column].take(own) for column in columns])
                first += rows
            if parts:
                whole = (pa.chunked_array(each).combine_chunks() for each in zip(*parts, strict=True))
                yield (
                    len(wanted),
                    {
                        column: each.take(from_numpy(np.argsort(order)))
                        for column, each in zip(columns, whole, strict=True)
                    },
                )

        return ArrowPeople(self.name, self.header, read, self.schema)

    def values(self, batch: Any, place: int) -> list[Any]:
        return batch.values(place)


class ArrowBatch:
    def __init__(self, people: People, arrays: Arrays, rows: range, interners: Interners) -> None:
        self.arrays, self._people, self.rows, self._interners = arrays, people, rows, interners
        self._columns: dict[Any, Column] = {}
        self.memo: dict[Any, Any] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, row: int) -> str:
        return f"{self._people.name}, row {self.rows[row] + 1}"

    def column(self, index: Wanted, shorten: Shorten | None = None) -> Column:
        if (wanted := (index, shorten)) in self._columns:
            return self._columns[wanted]
        if isinstance(index, tuple):
            parts = [self.column(each, shorten) for each in index]
            self._columns[wanted] = self._interners[wanted].of_columns(parts)
        else:
            self._columns[wanted] = self._intern(self.arrays[index], index, shorten)
        return self._columns[wanted]

    def fingerprints(self, rows: Ints) -> Words:
        if not len(rows):
            return np.empty(0, np.uint64)
        some = {index: array.take(from_numpy(rows)) for index, array in sorted(self.arrays.items())}
        some = {index: array for index, array in some.items() if has_text(array)}
        return fingerprints(*ArrowBatch(self._people, some, range(len(rows)), self._interners).csv_lines())

    def kept(self, rows: Ints) -> NDArray[Any]:
        return (self.rows.start + rows).astype(object)

    def csv_lines(self) -> tuple[Bytes, Ints, Ints]:
        """The bytes, start and length of each row as CSV."""
        fields = []
        for index, array in self.arrays.items():
            text = self._as_text(array, index).fill_null("")
            special = pc.match_substring_regex(text, '[,"\r\n]')
            if special.true_count:
                quote = _scalar('"')
                doubled = pc.replace_substring(text, '"', '""')
                text = pc.if_else(
                    special, pc.binary_join_element_wise(quote, doubled, quote, _scalar("")), text
                )
            fields.append(text)
        return _spans(pc.binary_join_element_wise(*fields, _scalar(",")))

    def _intern(self, array: pa.Array, index: int, shorten: Shorten | None) -> Column:
        """A value matches as its text would, but only values that are new are turned into text."""
        kind = array.type
        if pa.types.is_dictionary(kind):
            values = self._intern(
                pa.concat_arrays([array.dictionary, pa.nulls(1, kind.value_type)]), index, shorten
            )
            places = (
                np.where(_nulls(array), -1, _numbers(array.indices))
                if array.null_count
                else _numbers(array.indices)
            )
            return Column(values.codes.take(places), values.vocabulary)
        if not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_temporal(kind)):
            data, starts, lengths = _spans(self._as_text(array, index))
            lengths = np.where(_nulls(array), 0, lengths) if array.null_count else lengths
            return self._interners[index, shorten].of_spans(data, starts, lengths, shorten, quoted=False)
        size = kind.byte_width
        prints = np.frombuffer(array.buffers()[1], f"u{size}", len(array), array.offset * size).astype(
            np.uint64
        )
        if array.null_count:
            prints[_nulls(array)] = _NULL

        def texts_of(rows: Ints) -> list[str]:
            new = array.take(from_numpy(rows))
            return [text or "" for text in self._as_text(new, index).to_pylist()]

        return self._interners[index, shorten].of_prints(prints, texts_of)

    def _as_text(self, array: pa.Array, index: int) -> pa.Array:
        try:
            return as_text(array)
        except pa.ArrowInvalid:
            held = f"{array.type} that cannot be read as text, such as bytes that are not UTF-8"
        except pa.ArrowException:
            held = f"{array.type}, which has no text form"
        raise DataError.at(self._people.name, f"the column {self._people.header[index]!r} holds {held}")

    def values(self, index: int) -> list[Any]:
        array = self.arrays[index]
        array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
        kinds: tuple[Any, ...] = pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean
        kinds += pa.types.is_date, pa.types.is_time, pa.types.is_timestamp
        if array.type == pa.float64() or any(is_kind(array.type) for is_kind in kinds):
            # Python's own dates end with the year 9999.
            with suppress(OverflowError, ValueError):
                return array.to_pylist()
        texts = self._as_text(array, index).to_pylist()
        return [text and float(text) for text in texts] if pa.types.is_floating(array.type) else texts


def csv_header(people: People) -> bytes:
    return ",".join(quoted(name, ",") for name in people.header).encode()


def to_arrow(column: Appended) -> pa.Array:
    """Numbers keep their full precision, and NaN becomes null."""
    if isinstance(column, Numbers):
        return from_numpy(column.values.astype(np.float64, copy=False), ~np.isnan(column.values))
    valid = None if column.blank is None else ~column.blank
    if isinstance(column.options[0], str):
        return strings(column.options).take(from_numpy(column.codes, valid))
    return from_numpy(np.array(column.options).take(column.codes), valid)


# pa.array, pa.scalar and to_numpy would import pandas, which takes longer than scoring a million people.
def from_numpy(values: Any, valid: Any = None) -> pa.Array:
    def buffer(array: Any) -> pa.Buffer:
        return pa.py_buffer(
            np.packbits(array, bitorder="little") if array.dtype == bool else np.ascontiguousarray(array)
        )

    validity = None if valid is None or valid.all() else buffer(valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, buffer(values)])


@lru_cache(maxsize=256)
def strings(texts: tuple[Any, ...]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def _scalar(text: str) -> pa.Scalar:
    return strings((text,)).cast(pa.large_string())[0]


def _numbers(array: pa.Array) -> Ints:
    array = array.cast(pa.int64())
    return np.frombuffer(array.buffers()[1], np.int64, len(array), array.offset * 8)


def _nulls(array: pa.Array) -> Any:
    return _numbers(array.is_null()).astype(bool)


def _spans(texts: pa.Array) -> tuple[Bytes, Ints, Ints]:
    _, offset_buffer, data = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(texts) + 1, texts.offset * 8)
    used = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    return np.concatenate([used, _SPARE]), offsets[:-1] - offsets[0], np.diff(offsets)
