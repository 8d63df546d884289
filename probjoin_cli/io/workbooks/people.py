"""People in a workbook, who are read as the CSV that its sheet makes."""

import csv
import io
from collections.abc import Callable
from datetime import date, datetime, time
from typing import Any

from probjoin_cli.io.streams import Source
from probjoin_cli.io.workbooks.reading import as_texts, read_worksheet

_READERS: dict[type, Callable[[str], Any]] = {
    float: float,
    int: float,
    date: datetime.fromisoformat,
    datetime: datetime.fromisoformat,
    time: time.fromisoformat,
    bool: "TRUE".__eq__,
}


class SheetAsCsv:
    """Line n is row n of the sheet, unless a cell above it has a line break."""

    def __init__(self, source: Source, sheet: str | None) -> None:
        worksheet, line = read_worksheet(source, sheet), io.StringIO()
        writer, lines, widths = csv.writer(line, lineterminator="\r\n"), [], []
        self._last_lines: dict[tuple[type, ...], int] = {}
        """For each pattern of types in a row, the last line that starts one."""
        above = 0
        for values in worksheet.values():
            values = values[worksheet.columns_before :]
            texts = as_texts(values)
            writer.writerow(texts)
            lines.append(line.getvalue()[:-2].encode())
            widths.append(len(texts))
            self._last_lines[tuple(map(type, values[: len(texts)]))] = above + 1
            above += len(lines[-1].splitlines()) or 1
            line.seek(0)
            line.truncate()
        width = max(widths, default=0)
        whole = (
            text + b"," * (width - own) + b"\r\n" if own else b"\r\n"
            for text, own in zip(lines, widths, strict=True)
        )
        self.source = Source.of(b"".join(whole), source.name)

    def readers(self, lines_above: int) -> dict[int, Callable[[str], Any]]:
        """For each column whose cells under the header are of one type other than text, how to get them back."""
        found: dict[int, set[Any]] = {}
        for types in (types for types, line in self._last_lines.items() if line > lines_above):
            for place, kind in enumerate(types):
                if kind.__name__ not in ("NoneType", "CellError"):
                    found.setdefault(place, set()).add(_READERS.get(kind))
        return {place: reader for place, (reader, *others) in found.items() if reader and not others}
