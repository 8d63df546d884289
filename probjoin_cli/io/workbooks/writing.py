"""Writing a workbook, a row at a time."""

import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain, islice
from typing import IO, Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from probjoin_cli.errors import DataError
from probjoin_cli.io.scratch import scratch_folder

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 1_048_575, 16_384, 32_767
_OTHER_FORMATS = "write .csv or .parquet instead"
# Excel keeps 15 digits, and takes 1900 for a leap year.
_LARGEST_EXACT, _FIRST_DAY = 10**15, date(1900, 3, 1)
_FORMATS = {str: "@", int: "0", date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}
_ROWS_MEASURED = 100


def refuse_too_many(rows: int) -> None:
    if rows > MOST_ROWS:
        raise DataError(
            f"a sheet holds {MOST_ROWS:,} rows under its header, and there are more", _OTHER_FORMATS
        )


def write_workbook(file: IO[bytes], header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """None is an empty cell. What Excel could not hold exactly, such as a long id, becomes text."""
    if len(header) > MOST_COLUMNS:
        raise DataError(
            f"a sheet holds {MOST_COLUMNS:,} columns, and there are {len(header):,}", _OTHER_FORMATS
        )
    with _workbook(file) as workbook:
        sheet, rest = _Sheet(workbook, header), iter(rows)
        first = list(islice(rest, _ROWS_MEASURED))
        sheet.fit_columns([header, *first])
        for number, row in enumerate(chain(first, rest), 1):
            refuse_too_many(number)
            sheet.write(number, row)


@contextmanager
def _workbook(file: IO[bytes]) -> Iterator[Any]:
    with tempfile.TemporaryDirectory(prefix="probjoin-", dir=scratch_folder()) as folder:
        workbook = Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        try:
            yield workbook
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            # Windows cannot remove the rows' file while it is open.
            for sheet in workbook.worksheets():
                with suppress(OSError):
                    sheet.row_data_fh.close()


class _InFull(float):
    """XlsxWriter would write 16 digits, and a float may need 17."""

    def __format__(self, _: str) -> str:
        return repr(self).removesuffix(".0")


class _Sheet:
    def __init__(self, workbook: Any, header: Sequence[str]) -> None:
        self._sheet, self._header = workbook.add_worksheet(), header
        self._formats = {kind: workbook.add_format({"num_format": code}) for kind, code in _FORMATS.items()}
        bold = workbook.add_format({"bold": True, "num_format": "@"})
        for column, name in enumerate(header):
            self._write_text(0, column, name, bold)
        self._sheet.freeze_panes(1, 0)
        self._sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})

    def fit_columns(self, rows: Sequence[Sequence[Any]]) -> None:
        for column, values in enumerate(zip(*rows, strict=True)):
            longest = max(10 if isinstance(value, float) else len(str(value)) for value in values)
            self._sheet.set_column(column, column, min(longest, 40) + 2)

    def write(self, row: int, values: Sequence[Any]) -> None:
        sheet, formats = self._sheet, self._formats
        for column, value in enumerate(values):
            value = value if type(value) is str else _held_exactly(value)
            kind = type(value)
            if kind is str:
                self._write_text(row, column, value, formats[str])
            elif kind is bool:
                sheet.write_boolean(row, column, value)
            elif kind in (int, float):
                sheet.write_number(row, column, _InFull(value), formats.get(kind))
            else:
                sheet.write_datetime(row, column, value, formats[kind])

    def _write_text(self, row: int, column: int, text: str, style: Any) -> None:
        if text and self._sheet.write_string(row, column, text, style):
            what = f"a cell holds {LONGEST_TEXT:,} characters, and row {row + 1:,} has more in column {column + 1}"
            raise DataError(what, _OTHER_FORMATS)


def _held_exactly(value: Any) -> Any:
    """The value as a type that a cell can have, or else its text."""
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return value
    if isinstance(value, float):
        if value.is_integer() and abs(value) >= 1e11:
            # Otherwise an id would show with an exponent.
            return _held_exactly(int(value)) if abs(value) < 1e21 else float(value)
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, int):
        return value if abs(value) < _LARGEST_EXACT else str(value)
    if isinstance(value, Decimal):
        return float(value) if len(value.normalize().as_tuple().digits) <= 15 else str(value)
    if isinstance(value, datetime | time) and (value.tzinfo or value.microsecond % 1000):
        return str(value)
    if isinstance(value, datetime):
        if value.time() == time() or value.date() < _FIRST_DAY:
            return _held_exactly(value.date()) if value.time() == time() else str(value)
        return datetime.combine(value.date(), value.time())
    return (
        value if isinstance(value, time) or (isinstance(value, date) and value >= _FIRST_DAY) else str(value)
    )
