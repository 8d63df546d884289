"""Parquet in and out, a batch at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from probjoin_cli.errors import DataError
from probjoin_cli.io.arrow.people import ROWS_PER_BATCH, Arrays, ArrowBatch, ArrowPeople, from_numpy, to_arrow
from probjoin_cli.io.csv.batch import CsvBatch
from probjoin_cli.io.csv.blocks import QUOTE
from probjoin_cli.io.interning import Interner
from probjoin_cli.io.people import Appended, Batch, People, Progress
from probjoin_cli.io.spans import copy_spans
from probjoin_cli.io.streams import Source

_BATCH_BYTES = 8 << 20
_ROW_GROUP_BYTES = 16 << 20


def parquet_people(source: Source, progress: Progress) -> ArrowPeople:
    if source.size is None:
        raise DataError.at(source.name, "Parquet cannot be read from a pipe", "give the file's name")
    try:
        file = pq.ParquetFile(source.file, pre_buffer=False, buffer_size=1 << 18)
    except (pa.ArrowException, OSError):
        raise DataError.at(
            source.name, "this is not a whole Parquet file", "copy or download it again"
        ) from None
    schema, total = file.schema_arrow, file.metadata.num_rows
    if len(set(schema.names)) < len(schema.names):
        raise DataError.at(source.name, "two columns have the same name", "rename one")

    def read(columns: Sequence[int]) -> Iterator[tuple[int, Arrays]]:
        names, done = [schema.names[column] for column in columns], 0
        rows = max(min(ROWS_PER_BATCH, _BATCH_BYTES // (12 * len(names) + 1)), 1024)
        try:
            for batch in file.iter_batches(rows, columns=names, use_threads=False):
                yield (
                    len(batch),
                    {column: batch.column(name) for column, name in zip(columns, names, strict=True)},
                )
                progress((done := done + len(batch)) / max(total, 1))
        except (pa.ArrowException, OSError):
            raise DataError(f"{source.name}, after row {done}: the Parquet data is damaged") from None

    return ArrowPeople(source.name, schema.names, read, schema)


def parquet_folder(path: str) -> ArrowPeople:
    """A table in several files, as Spark writes it. Folders such as `sex=F` are columns."""
    import pyarrow.dataset as ds

    try:
        dataset = ds.dataset(path, format="parquet", partitioning="hive")
    except (pa.ArrowException, OSError):
        raise DataError.at(
            path, "this folder is not a whole Parquet table", "copy or write it again"
        ) from None

    def read(columns: Sequence[int]) -> Iterator[tuple[int, Arrays]]:
        try:
            for batch in dataset.to_batches(columns=[dataset.schema.names[column] for column in columns]):
                yield len(batch), dict(zip(columns, batch.columns, strict=True))
        except (pa.ArrowException, OSError):
            raise DataError.at(path, "the Parquet data is damaged") from None

    return ArrowPeople(path, dataset.schema.names, read, dataset.schema)


def write_parquet(
    people: People, file: IO[bytes], names: Sequence[str], work: Callable[[Batch], Sequence[Appended]]
) -> None:
    """Columns from Parquet keep their types, and those from CSV are text."""
    every = range(len(people.header))
    own: pa.Schema = (
        people.schema
        if isinstance(people, ArrowPeople)
        else pa.schema((name, pa.string()) for name in people.header)
    )

    def with_new(batch: Any) -> pa.RecordBatch:
        kept = (
            batch.arrays.values()
            if isinstance(batch, ArrowBatch)
            else [_texts(batch, column) for column in every]
        )
        new = [to_arrow(column) for column in work(batch)]
        fields = [*own, *(pa.field(name, array.type) for name, array in zip(names, new, strict=True))]
        return pa.RecordBatch.from_arrays([*kept, *new], schema=pa.schema(fields, own.metadata))

    if isinstance(people, ArrowPeople):
        # Decoding and encoding each keep a thread busy already.
        people.workers = max(people.workers - 1, 1)
    batches = people.map(with_new, every)
    first = next(batches, None)
    if first is None:
        nobody = {column: pa.nulls(0, field.type) for column, field in enumerate(own)}
        first = with_new(ArrowBatch(people, nobody, range(0), defaultdict(Interner)))
    schema = first.schema
    options = _write_options(first, names)
    with pq.ParquetWriter(file, schema, **options) as writer, ThreadPoolExecutor(1) as thread:
        writing: Future[Any] | None = None
        for table in _row_groups(first, batches):
            if writing:
                writing.result()
            writing = thread.submit(writer.write_table, table)
        if writing:
            writing.result()


def write_small_parquet(file: IO[bytes], header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    columns = list(zip(*rows, strict=True)) or [()] * len(header)
    pq.write_table(pa.table([pa.array(column) for column in columns], names=list(header)), file)


def _write_options(first: pa.RecordBatch, new: Sequence[str]) -> dict[str, Any]:
    """Writing is the slowest step, so what would gain nothing is left out: repeats among ids, packing of scores."""
    if any(pa.types.is_nested(field.type) for field in first.schema):
        return {}
    names, sample = first.schema.names, first.slice(0, 4096)
    scores = [name for name in new if pa.types.is_floating(first.schema.field(name).type)]
    texts = [field.name for field in first.schema if field.type in (pa.string(), pa.large_string())]
    distinct = [name for name in texts if len(sample.column(name).unique()) > 0.99 * len(sample)]
    return {
        "use_dictionary": [name for name in names if name not in (*scores, *distinct)],
        "dictionary_pagesize_limit": 1 << 19,
        "compression": {name: "none" if name in scores else "snappy" for name in names},
        "write_statistics": [name for name in names if name not in texts],
    }


def _row_groups(first: pa.RecordBatch, others: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    batches, each = chain([first], others), _ROW_GROUP_BYTES // max(first.nbytes, 1 << 18) + 1
    while group := list(islice(batches, each)):
        yield pa.Table.from_batches(group)


def _texts(batch: CsvBatch, column: int) -> pa.Array:
    starts, lengths = batch.spans(column)
    is_quoted = (
        (lengths > 1) & (batch.data.take(starts) == QUOTE) & (batch.data.take(starts + lengths - 1) == QUOTE)
    )
    starts, lengths = starts + is_quoted, lengths - 2 * is_quoted
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    data = np.empty(offsets[-1], np.uint8)
    copy_spans(data, offsets[:-1], batch.data, starts, lengths)
    texts = pa.StringArray.from_buffers(
        len(starts), pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data)
    )
    if not (data == QUOTE).any():
        return texts
    return pc.if_else(from_numpy(is_quoted), pc.replace_substring(texts, '""', '"'), texts)
