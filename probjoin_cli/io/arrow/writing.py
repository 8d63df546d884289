"""Writing Parquet, a batch at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from probjoin_cli.io.arrow.people import ArrowBatch, ArrowPeople, from_numpy, to_arrow
from probjoin_cli.io.csv.batch import CsvBatch
from probjoin_cli.io.csv.blocks import QUOTE
from probjoin_cli.io.csv.people import CsvPeople
from probjoin_cli.io.interning import Interner
from probjoin_cli.io.people import Appended, Batch, People
from probjoin_cli.io.spans import copy_spans

_ROW_GROUP_BYTES = 16 << 20


def write_parquet(
    people: People, file: IO[bytes], names: Sequence[str], work: Callable[[Batch], Sequence[Appended]]
) -> None:
    """Columns from Parquet keep their types, and those from CSV are text."""
    every = range(len(people.header))
    own: pa.Schema = (
        people.schema
        if isinstance(people, ArrowPeople)
        else pa.schema((name, pa.string()) for name in _distinct(people.header))
    )

    def with_new(batch: Any) -> pa.RecordBatch:
        if isinstance(batch, ArrowBatch):
            kept = list(batch.arrays.values())
        elif isinstance(people, CsvPeople) and people.dialect.spaced:
            kept = [pa.array(People.values(people, batch, column), pa.string()) for column in every]
        else:
            kept = [_texts(batch, column) for column in every]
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


def _distinct(names: Sequence[str]) -> list[str]:
    """Parquet needs that. A name that comes again gets its column's number."""
    found: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        while name in found:
            name += f"_{number}"
        found[name] = None
    return list(found)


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
