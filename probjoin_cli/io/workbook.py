"""A sheet of a workbook, as the CSV text that a spreadsheet would save."""

import csv
import io
from datetime import datetime, time
from typing import Any

from probjoin_cli.errors import DataError, Option
from probjoin_cli.io.streams import Source

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
LARGEST_WORKBOOK = 200 << 20


def sheet_as_csv(source: Source, sheet: str | None) -> Source:
    """Line n is row n of the sheet. Without a name, the workbook must have just one sheet with a table in it."""
    from python_calamine import CalamineError, CalamineWorkbook

    if (source.size or 0) > LARGEST_WORKBOOK:
        raise DataError.at(
            source.name, f"the limit for a workbook is {LARGEST_WORKBOOK >> 20} MiB", "save it as CSV"
        )
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(b"".join(source.chunks())))
        names = workbook.sheet_names
        wanted = [
            name for name in names if sheet is None or name.strip().casefold() == sheet.strip().casefold()
        ]
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in wanted]
        filled = [each for each in sheets if each.height > 1 and each.width > 1] or [
            s for s in sheets if s.height
        ]
        if not wanted or len(filled) > 1:
            problem = "there are several sheets" if wanted else f"there is no sheet {sheet!r}"
            choice = f"choose from {', '.join(map(repr, names))} with ", Option("sheet")
            raise DataError.at(source.name, problem, choice)
        text = io.StringIO()
        if filled:
            text.write("\n" * (filled[0].start or (0, 0))[0])
            rows = filled[0].to_python()
            csv.writer(text, lineterminator="\r\n").writerows([_text(cell) for cell in row] for row in rows)
    except CalamineError as error:
        raise DataError(
            f"{source.name}: this workbook cannot be read ({error}); save it again, or as CSV"
        ) from None
    return Source.of(text.getvalue().encode(), source.name)


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else f"{cell:.15g}"
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
