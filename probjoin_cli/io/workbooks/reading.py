"""A sheet of a workbook as text: its stored values in full, with the leading zeros that their formats add."""

import io
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from typing import Any
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from probjoin_cli.core.numerals import duration_text
from probjoin_cli.errors import DataError, Option
from probjoin_cli.io.streams import Source
from probjoin_cli.io.text import refuse_expanded
from probjoin_cli.io.workbooks.formats import fewest_digits, percent_sign
from probjoin_cli.io.workbooks.survey import Survey, survey_ods, survey_xlsx

LARGEST_WORKBOOK, LARGEST_UNPACKED = 200 << 20, 2 << 30
_MOST_NOTES = 200
_DAMAGE = (
    CalamineError,
    BadZipFile,
    zlib.error,
    SyntaxError,
    KeyError,
    StopIteration,
    EOFError,
    RuntimeError,
)


class Worksheet:
    def __init__(self, cells: Any, survey: Survey) -> None:
        self._cells, self._survey = cells, survey
        self._first_column = cells.start[1] if cells.height else 0
        own_columns = [column for row in survey.texts.values() for column in row]
        self._width = max([cells.end[1] + 1 if cells.height else 0, *own_columns])
        self.columns_before = min([self._first_column + 1, *own_columns]) - 1

    @property
    def is_empty(self) -> bool:
        return not self._cells.height

    @property
    def has_a_table(self) -> bool:
        """Notes fill one column, but so may a list that has many rows."""
        return bool(self._cells.height > (1 if self._cells.width > 1 else _MOST_NOTES))

    def values(self) -> Iterator[list[Any]]:
        """Each row from row 1 and column A, with None for an empty cell."""
        formats: Mapping[int, dict[int, str]] = self._survey.formats or {}
        rows = () if self.is_empty else self._cells.iter_rows(preserve_errors=True, empty_as_none=True)
        for number, cells in enumerate(rows, 1):
            row: list[Any] = [None] * self._first_column + cells
            row += [None] * (self._width - len(row))
            # Formulas that were filled down past the list make no row.
            if number in self._survey.texts and row.count(None) < len(row):
                for column, text in self._survey.texts[number].items():
                    row[column - 1] = text
            for column, number_format in formats.get(number, {}).items():
                if column <= self._width:
                    row[column - 1] = _padded(row[column - 1], number_format)
            yield row

    def percent_signs(self, rows: Sequence[int], column: int) -> list[str | None]:
        """What each cell's format adds to its number, or None if that cannot be read. All count from 1."""
        if (formats := self._survey.formats) is None:
            return [None] * len(rows)
        return [percent_sign(formats.get(row, {}).get(column, "")) for row in rows]


def read_worksheet(source: Source, sheet: str | None) -> Worksheet:
    """Without a name, the workbook must show just one sheet with a table in it."""
    file, data = source.name, _whole(source)
    with _refusing_damage(file):
        archive = _archive_in(data, file)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [each.name for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if sheet is None:
            hidden = [
                each.name for each in workbook.sheets_metadata if each.visible != SheetVisibleEnum.Visible
            ]
            wanted = [name for name in names if name not in hidden]
        else:
            wanted = [name for name in names if name.strip().casefold() == sheet.strip().casefold()]
        choice = f"choose from {', '.join(map(repr, names))} with ", Option("sheet")
        if not wanted:
            raise DataError.at(
                file, f"there is no sheet {sheet!r}" if sheet else "no sheet is visible", choice
            )

        sheets: list[Worksheet] = []
        for name in wanted:
            survey = (
                survey_xlsx(archive, name, file)
                if archive and "xl/workbook.xml" in archive.namelist()
                else Survey()
            )
            sheets.append(Worksheet(workbook.get_sheet_by_name(name, load_merged_cells=False), survey))
            if sum(each.has_a_table for each in sheets) > 1:
                break
    filled = [each for each in sheets if each.has_a_table] or [each for each in sheets if not each.is_empty]
    if len(filled) > 1:
        raise DataError.at(file, "there are several sheets", choice)
    return (filled or sheets)[0]


def _whole(source: Source) -> bytes:
    data = bytearray()
    for chunk in source.chunks():
        data += chunk
        if max(len(data), source.size or 0) > LARGEST_WORKBOOK:
            raise DataError.at(
                source.name, f"the limit for a workbook is {LARGEST_WORKBOOK >> 20} MiB", "save it as CSV"
            )
    return bytes(data)


def _archive_in(data: bytes, file: str) -> ZipFile | None:
    """None for the old format, which is not packed, and whose sheets are small."""
    if not data.startswith(b"PK"):
        return None
    archive = ZipFile(io.BytesIO(data))
    refuse_expanded(file, len(data), sum(part.file_size for part in archive.infolist()), LARGEST_UNPACKED)
    if "content.xml" in archive.namelist():
        survey_ods(archive, file)
    return archive


@contextmanager
def _refusing_damage(file: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise DataError.at(
            file, f"this workbook cannot be read ({error})", "save it again, or as CSV"
        ) from None


def _padded(value: Any, number_format: str) -> Any:
    if (
        type(value) in (int, float)
        and value >= 0
        and value % 1 == 0
        and (digits := fewest_digits(number_format, value))
    ):
        return f"{value:0{digits}.0f}"
    return value


def as_texts(values: list[Any]) -> list[str]:
    """Without the blank cells at its end."""
    end = len(values)
    while end and (values[end - 1] is None or (type(values[end - 1]) is str and not values[end - 1].strip())):
        end -= 1
    return [value if type(value) is str else _text(value) for value in values[:end]]


def _text(value: Any) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e21 else repr(value)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, timedelta):
        return duration_text(value)
    if isinstance(value, bool):
        return str(value).upper()
    # An error has its text, such as #N/A, as its value.
    return "" if value is None else str(getattr(value, "value", value))
