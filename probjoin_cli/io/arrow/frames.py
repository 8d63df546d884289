"""People and tables in pandas, Polars and Arrow frames."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from probjoin_cli.errors import DataError, UsageError
from probjoin_cli.io.arrow.people import ROWS_PER_BATCH, Arrays, ArrowPeople, to_arrow
from probjoin_cli.io.csv.heading import is_plainly_a_header
from probjoin_cli.io.people import Appended, Choices, Numbers

_BLANK = -1


class _FramePeople(ArrowPeople):
    @property
    def shows_header(self) -> bool:  # type: ignore[override]
        """A frame that was read from a file without a header has a person for its names."""
        if any(name.islower() and "@" not in name for name in self.header) or all(
            map(str.isdigit, self.header)
        ):
            return True
        with suppress(DataError):
            rows = list(zip(*map(self.top, range(min(len(self.header), 50))), strict=True))
            return is_plainly_a_header(self.header[:50], rows, lambda name, values: False)
        return True


def library_of(frame: Any) -> str | None:
    """A frame's library has been imported by whoever made the frame, so none is imported here."""
    for name in ("pandas", "polars"):
        if name in sys.modules and isinstance(frame, sys.modules[name].DataFrame):
            return name
    return "arrow" if isinstance(frame, pa.Table | pa.RecordBatch) else None


def frame_people(frame: Any, name: str = "the frame") -> ArrowPeople:
    """Only the columns that a pass asks for are converted."""
    library = library_of(frame)
    if library is None:
        raise UsageError(f"a pandas, Polars or Arrow frame was expected, not {type(frame).__name__}")
    frame = _with_index_last(frame)
    header = [str(each) for each in (frame.schema.names if library == "arrow" else frame.columns)]

    @cache
    def column(place: int) -> pa.ChunkedArray:
        try:
            if library == "pandas":
                array = _from_pandas(frame.iloc[:, place])
            else:
                array = frame.to_series(place).to_arrow() if library == "polars" else frame.column(place)
        except (pa.ArrowException, UnicodeError):
            what = f"the column {header[place]!r} has a type that Arrow lacks, or text that is not Unicode"
            raise DataError.at(name, what, "turn it into plain text") from None
        return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])

    def read(columns: Sequence[int]) -> Iterator[tuple[int, Arrays]]:
        for start in range(0, len(frame), ROWS_PER_BATCH):
            parts = {place: column(place).slice(start, ROWS_PER_BATCH) for place in columns}
            arrays = {
                p: part.chunk(0) if part.num_chunks == 1 else part.combine_chunks()
                for p, part in parts.items()
            }
            yield min(ROWS_PER_BATCH, len(frame) - start), arrays

    return _FramePeople(name, header, read)


def with_appended(frame: Any, empty: Mapping[str, Appended], batches: Iterator[Sequence[Appended]]) -> Any:
    """A new frame of the same kind. `empty` has the new columns' names and kinds."""
    wholes = [
        np.empty(len(frame), float if isinstance(each, Numbers) else np.int32) for each in empty.values()
    ]
    start = 0
    for batch in batches:
        for whole, column in zip(wholes, batch, strict=True):
            values = column.values if isinstance(column, Numbers) else column.codes
            if isinstance(column, Choices) and column.blank is not None:
                values = np.where(column.blank, _BLANK, values.astype(np.int32))
            whole[start : start + len(values)] = values
        start += len(values)
    columns = {
        name: Numbers(whole) if isinstance(kind, Numbers) else _choices(whole, kind)
        for (name, kind), whole in zip(empty.items(), wholes, strict=True)
    }
    library = library_of(frame)
    if library == "pandas":
        new = sys.modules["pandas"].DataFrame(
            {n: _for_pandas(c) for n, c in columns.items()}, frame.index, copy=False
        )
        return frame.assign(**{name: new[name] for name in columns})
    if library == "polars":
        return frame.with_columns(sys.modules["polars"].Series(n, to_arrow(c)) for n, c in columns.items())
    for name, column in columns.items():
        frame = frame.append_column(name, to_arrow(column))
    return frame


def rows_of(frame: Any, rows: Any) -> Any:
    """Those at these places, in that order."""
    library, places = library_of(frame), rows.astype(np.int64)
    if library == "pandas":
        return frame.iloc[places]
    return frame[places] if library == "polars" else frame.take(places)


def with_own_columns(
    frame: Any, places: Sequence[int], rows: Sequence[int], columns: Mapping[str, Sequence[Any]]
) -> Any:
    """Some rows of some of the frame's columns, with their types, and then columns of our own."""
    library = library_of(frame)
    if library == "pandas":
        kept = _with_index_last(frame).iloc[list(rows) if places else [], list(places)].reset_index(drop=True)
        return sys.modules["pandas"].concat([kept, sys.modules["pandas"].DataFrame(columns)], axis=1)
    if library == "polars":
        kept = {frame.columns[place]: frame.to_series(place).gather(rows) for place in places}
        return sys.modules["polars"].DataFrame({**kept, **columns})
    kept = {
        frame.schema.names[place]: frame.column(place).take(pa.array(rows, pa.int64())) for place in places
    }
    return pa.table({**kept, **columns})


def with_index_as_columns(frame: Any) -> Any:
    """A table made by groupby has its keys in the index."""
    named = library_of(frame) == "pandas" and all(
        name and name not in frame.columns for name in frame.index.names
    )
    return frame.reset_index() if named else frame


def _with_index_last(frame: Any) -> Any:
    """A named index holds keys as well as any column does, and so it is saved to Parquet."""
    if library_of(frame) != "pandas":
        return frame
    names = [name for name in frame.index.names if isinstance(name, str) and name not in frame.columns]
    return frame.assign(**{name: frame.index.get_level_values(name) for name in names}) if names else frame


def _choices(codes: Any, kind: Choices) -> Choices:
    blank = codes == _BLANK
    return Choices(codes.clip(0), kind.options, blank) if blank.any() else Choices(codes, kind.options)


def _from_pandas(series: Any) -> pa.Array:
    try:
        array = pa.array(series, from_pandas=True)
        values = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        # Among dates, Arrow would take a number for so many microseconds or days since 1970.
        is_mixed = pa.types.is_temporal(values) and series.dtype == object
        is_mixed = is_mixed and sys.modules["pandas"].api.types.infer_dtype(series).startswith("mixed")
        if not (is_mixed or isinstance(values, pa.BaseExtensionType)):
            return array
    except (pa.ArrowException, OverflowError):
        pass
    # Mixed objects, or pandas' own types such as the intervals of pd.cut.
    return pa.array(series.astype(object).map(str, na_action="ignore"), pa.large_string(), from_pandas=True)


def _for_pandas(column: Appended) -> Any:
    if isinstance(column, Numbers):
        return column.values
    is_text = isinstance(column.options[0], str)
    values = np.array(column.options, object if is_text else None).take(column.codes)
    if column.blank is None:
        return values
    # A column of truths with gaps needs pandas' own type.
    values = values if is_text else sys.modules["pandas"].array(values)
    values[column.blank] = None
    return values
