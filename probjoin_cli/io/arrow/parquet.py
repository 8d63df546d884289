"""Reading Parquet files and folders, a batch at a time."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from probjoin_cli.errors import DataError
from probjoin_cli.io.arrow.people import ROWS_PER_BATCH, Arrays, ArrowPeople, from_numpy
from probjoin_cli.io.people import Progress
from probjoin_cli.io.streams import Source, unchanged

_BATCH_BYTES = 8 << 20
# Spark's timestamps reach the year 9999, and nanoseconds only 2262.
_READING = {"pre_buffer": False, "buffer_size": 1 << 18, "coerce_int96_timestamp_unit": "us"}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def parquet_people(source: Source, progress: Progress) -> ArrowPeople:
    if source.size is None:
        raise DataError.at(source.name, "Parquet cannot be read from a pipe", "give the file's name")
    file = _opened(source.file, source.name)
    schema, index = _with_range_index(file.schema_arrow, file.metadata.num_rows)

    def read(columns: Sequence[int]) -> Iterator[tuple[int, Arrays]]:
        def absent(field: pa.Field, rows: range) -> pa.Array:
            part = index[rows.start : rows.stop]
            return from_numpy(np.arange(part.start, part.stop, part.step))

        for rows, arrays in _batches(file, source.name, schema, columns, absent):
            yield len(rows), arrays
            progress(rows.stop / file.metadata.num_rows)

    return ArrowPeople(source.name, schema.names, read, schema)


@contextmanager
def parquet_folder(path: str, progress: Progress) -> Iterator[ArrowPeople]:
    """A table in several files, as Spark writes it. Folders such as `zip=02134` are columns of text."""
    files = _parts_in(Path(path))
    with unchanged(path, list(map(str, files))):
        labels = [_labels_of(file.relative_to(path)) for file in files]
        schema = _joint_schema(path, files, labels)

        def read(columns: Sequence[int]) -> Iterator[tuple[int, Arrays]]:
            for number, (file, own) in enumerate(zip(files, labels, strict=True)):

                def absent(field: pa.Field, rows: range, own: Mapping[str, str | None] = own) -> pa.Array:
                    return pa.repeat(pa.scalar(own.get(field.name)).cast(field.type), len(rows))

                with _opened(file, str(file)) as part:
                    for rows, arrays in _batches(part, str(file), schema, columns, absent):
                        yield len(rows), arrays
                progress((number + 1) / len(files))

        yield ArrowPeople(path, schema.names, read, schema)


def _opened(file: Any, name: str) -> pq.ParquetFile:
    try:
        opened = pq.ParquetFile(file, **_READING)
    except (pa.ArrowException, OSError):
        raise DataError.at(name, "this is not a whole Parquet file", "copy or download it again") from None
    if any(_is_pandas_own(field) for field in opened.schema_arrow):
        import pandas as pd

        # Only then does Arrow learn of pandas' periods and intervals, which it would take for their codes.
        pa.array(pd.Series([], dtype="period[D]"))
        opened = pq.ParquetFile(file, **_READING)
    if len(set(names := opened.schema_arrow.names)) < len(names):
        raise DataError.at(name, "two columns have the same name", "rename one")
    return opened


def _is_pandas_own(field: pa.Field) -> bool:
    return bool((field.metadata or {}).get(b"ARROW:extension:name", b"").startswith(b"pandas."))


def _batches(
    file: pq.ParquetFile,
    name: str,
    schema: pa.Schema,
    columns: Sequence[int],
    absent: Callable[[pa.Field, range], pa.Array],
) -> Iterator[tuple[range, Arrays]]:
    """`absent` gives a column that the file does not store."""
    fields, own = {column: schema.field(column) for column in columns}, set(file.schema_arrow.names)
    stored = [field.name for field in fields.values() if field.name in own]
    size, rows = max(min(ROWS_PER_BATCH, _BATCH_BYTES // (12 * len(fields) + 1)), 1024), range(0)
    try:
        for batch in file.iter_batches(size, columns=stored, use_threads=False):
            rows, arrays = range(rows.stop, rows.stop + len(batch)), {}
            for column, field in fields.items():
                array = batch.column(field.name) if field.name in own else absent(field, rows)
                arrays[column] = array if array.type == field.type else array.cast(field.type)
            yield rows, arrays
    except (pa.ArrowException, OSError):
        raise DataError(f"{name}, after row {rows.stop}: the Parquet data is damaged") from None


def _with_range_index(schema: pa.Schema, rows: int) -> tuple[pa.Schema, range]:
    """pandas keeps an index of evenly spaced ids only in its notes. If it has a name, it becomes a column."""
    try:
        notes = json.loads(schema.metadata[b"pandas"])
        (index,) = notes["index_columns"]
        name, ids = index["name"], range(index["start"], index["stop"], index["step"])
    except (TypeError, KeyError, ValueError):
        return schema, range(0)
    if not isinstance(name, str) or name in schema.names or len(ids) != rows:
        return schema, range(0)
    described = {
        "name": name,
        "field_name": name,
        "pandas_type": "int64",
        "numpy_type": "int64",
        "metadata": None,
    }
    notes |= {"index_columns": [name], "columns": [*notes.get("columns", []), described]}
    return schema.append(pa.field(name, pa.int64())).with_metadata(
        {**schema.metadata, b"pandas": json.dumps(notes)}
    ), ids


def _parts_in(folder: Path) -> list[Path]:
    """In the order of their numbers. Names that start with _ or a dot are not data."""
    if (folder / "_delta_log").exists():
        raise DataError.at(folder, "a Delta table's files hold deleted rows too", "export it as Parquet")
    files = [file for file in folder.rglob("*") if file.is_file()]
    files = [
        file
        for file in files
        if not any(re.match(r"[._][^=]*$", part) for part in file.relative_to(folder).parts)
    ]
    if not files:
        raise DataError.at(folder, "this is a folder, and has no Parquet files in it")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.as_posix()))


def _labels_of(file: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in file.parts[:-1] if "=" in part)
    return {unquote(name): None if value == _NO_VALUE else unquote(value) for name, value in pairs}


def _joint_schema(path: str, files: Sequence[Path], labels: Sequence[Mapping[str, Any]]) -> pa.Schema:
    """A column that only some files have is null in the others."""
    schemas = []
    for file in files:
        with _opened(file, str(file)) as part:
            schemas.append(part.schema_arrow)
    try:
        joint = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise DataError.at(path, f"its files do not make one table ({error})") from None
    names = dict.fromkeys(name for own in labels for name in own if name not in joint.names)
    return pa.schema(
        [*(field.with_nullable(True) for field in joint), *((name, pa.string()) for name in names)]
    )
