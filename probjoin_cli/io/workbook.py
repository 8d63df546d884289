"""A sheet of a workbook, as the text that a spreadsheet would save."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, time
from typing import Any

from probjoin_cli.errors import DataError, Option
from probjoin_cli.io.streams import Source

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
LARGEST_WORKBOOK = 200 << 20
# A cell that holds 0.4 shows 40%, 0.4% or 0.4.
HUNDREDTHS, PLAIN_SIGN, NO_SIGN = "hundredths", "plain sign", "no sign"


class Worksheet:
    """Without a name, the workbook must have just one sheet with a table in it."""

    def __init__(self, source: Source, sheet: str | None) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        if (source.size or 0) > LARGEST_WORKBOOK:
            raise DataError.at(
                source.name, f"the limit for a workbook is {LARGEST_WORKBOOK >> 20} MiB", "save it as CSV"
            )
        self._bytes = b"".join(source.chunks())
        try:
            found = _chosen_sheet(CalamineWorkbook.from_filelike(io.BytesIO(self._bytes)), sheet, source.name)
            self._cells = found.to_python() if found else []
        except CalamineError as error:
            raise DataError(
                f"{source.name}: this workbook cannot be read ({error}); save it again, or as CSV"
            ) from None
        self._name = found.name if found else ""
        start: tuple[int, int] = (found and found.start) or (0, 0)
        self.rows_above, self.columns_before = start

    def rows(self) -> Iterator[list[str]]:
        """From the first row and column that hold anything."""
        return ([_text(cell) for cell in row] for row in self._cells)

    def percent_signs(self, rows: Sequence[int], column: int) -> list[str | None]:
        """What each cell's format adds to its number, or None if that cannot be read. All count from 1."""
        from openpyxl import load_workbook

        # openpyxl reads only xlsx, and has no one class for what it cannot read.
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            sheet = load_workbook(io.BytesIO(self._bytes), read_only=True)[self._name]
            formats = [cell.number_format for (cell,) in sheet.iter_rows(1, max(rows), column, column)]
            return [_percent_sign(formats[row - 1] or "") for row in rows]
        return [None] * len(rows)


def _percent_sign(number_format: str) -> str:
    if "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
        return HUNDREDTHS
    return PLAIN_SIGN if "%" in number_format else NO_SIGN


def _chosen_sheet(workbook: Any, sheet: str | None, file: str) -> Any:
    names = workbook.sheet_names
    wanted = [name for name in names if sheet is None or name.strip().casefold() == sheet.strip().casefold()]
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in wanted]
    filled = [each for each in sheets if each.height > 1 and each.width > 1] or [
        s for s in sheets if s.height
    ]
    if not wanted or len(filled) > 1:
        problem = "there are several sheets" if wanted else f"there is no sheet {sheet!r}"
        raise DataError.at(
            file, problem, (f"choose from {', '.join(map(repr, names))} with ", Option("sheet"))
        )
    return filled[0] if filled else None


def sheet_as_csv(source: Source, sheet: str | None) -> Source:
    """Line n is row n of the sheet."""
    worksheet, text = Worksheet(source, sheet), io.StringIO()
    text.write("\n" * worksheet.rows_above)
    csv.writer(text, lineterminator="\r\n").writerows(worksheet.rows())
    return Source.of(text.getvalue().encode(), source.name)


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else f"{cell:.15g}"
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
