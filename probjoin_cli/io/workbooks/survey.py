"""What calamine does not tell of a workbook: how much room a sheet will need, its formats, and a few kinds of cell.

Calamine holds the whole rectangle around a sheet's cells, so one stray cell far away would take gigabytes.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from xml.etree import ElementTree
from zipfile import ZipFile

from probjoin_cli.errors import DataError
from probjoin_cli.io.workbooks.formats import NO_SIGN, fewest_digits, percent_sign, shows_a_date

MOST_CELLS = 100_000_000
_ALWAYS_ALLOWED, _MOST_FOR_EACH_FILLED = 4_000_000, 20
_PIECE = 4 << 20
_BUILT_IN = {"9": "0%", "10": "0.00%", "14": "mm-dd-yy", "15": "d-mmm-yy", "22": "m/d/yy h:mm"}
_DAY_0 = datetime(1899, 12, 30)

_CELL = rb"<(?:\w+:)?c "
_FILLED = re.compile(_CELL + rb'(?:[^>]*? )??r="([A-Z]+)(\d+)"[^>]*(?<!/)><(?!/)')
_BARE_FORMULA = re.compile(
    _CELL + rb'(?![^>]*t="str")[^>]*?r="([A-Z]+)(\d+)"[^>]*><f[^>]*>([^<]+)</f>(?:<v ?/>|<v></v>)?</c>'
)
_BELOW_ZERO = re.compile(
    _CELL + rb'(?=[^>]*?\bs="(\d+)")[^>]*?\br="([A-Z]+)(\d+)"[^>]*><v>(-[1-5]?\d{1,5}(?:\.\d+)?)</v>'
)
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)([\s/][^>]*)?>")
_REPEATS = re.compile(rb'number-(?:rows|columns)-repeated="(\d{1,9})"')

Cells = defaultdict[int, dict[int, str]]
"""By row and column, which count from 1."""


@dataclass
class Survey:
    formats: Cells | None = None
    """Those that pad a number or give it a percent sign. None where they cannot be read."""
    texts: Cells = field(default_factory=lambda: defaultdict(dict))
    """Of the cells that calamine would lose: formulas that were never calculated, and dates before 1900."""


def survey_xlsx(archive: ZipFile, sheet: str, file: str) -> Survey:
    survey, extent = Survey(defaultdict(dict)), _Extent(file)
    assert survey.formats is not None
    formats = _formats_by_style(archive)
    styles = {
        style: each
        for style, each in formats.items()
        if fewest_digits(each, 0) or percent_sign(each) != NO_SIGN
    }
    styled = re.compile(_CELL + rb'(?=[^>]*?\bs="(%s)")[^>]*?\br="([A-Z]+)(\d+)"' % b"|".join(styles))
    for text in _pieces(archive, _part_of(archive, sheet), b"row>"):
        if cells := _FILLED.findall(text):
            extent.add(len(cells), int(cells[-1][1]), max(map(_number_of, {letters for letters, _ in cells})))
        for style, letters, row in styled.findall(text) if styles else ():
            survey.formats[int(row)][_number_of(letters)] = styles[style]
        for letters, row, formula in _BARE_FORMULA.findall(text) if b"</f>" in text else ():
            survey.texts[int(row)][_number_of(letters)] = "=" + html.unescape(formula.decode())
        for style, letters, row, days in _BELOW_ZERO.findall(text) if b"<v>-" in text else ():
            if shows_a_date(formats.get(style, "")):
                day = (_DAY_0 + timedelta(float(days))).isoformat(" ", "seconds")
                survey.texts[int(row)][_number_of(letters)] = day.removesuffix(" 00:00:00")
    extent.confirm()
    return survey


def survey_ods(archive: ZipFile, file: str) -> None:
    """Every sheet is read when the workbook is opened. A row or a cell may stand for a million like it."""
    extent, row, column, rows_alike = _Extent(file), 0, 0, 1
    for text in _pieces(archive, "content.xml", b"table-row>"):
        for tag, attributes in _ODS_TAG.findall(text):
            alike = int(found[1]) if (found := _REPEATS.search(attributes)) else 1
            if tag == b"table":
                extent.confirm()
                extent, row = _Extent(file), 0
            elif tag == b"table-row":
                row, column, rows_alike = row + alike, 0, alike
            else:
                column += alike
                if b"value-type" in attributes:
                    extent.add(min(alike * rows_alike, 100), row, column)
    extent.confirm()


class _Extent:
    def __init__(self, file: str) -> None:
        self._file, self._filled, self._rows, self._columns = file, 0, 0, 0

    def add(self, cells: int, row: int, column: int) -> None:
        self._filled += cells
        self._rows, self._columns = max(self._rows, row), max(self._columns, column)
        if self._rows * self._columns > MOST_CELLS:
            self.confirm()

    def confirm(self) -> None:
        most = min(_ALWAYS_ALLOWED + _MOST_FOR_EACH_FILLED * self._filled, MOST_CELLS)
        if self._rows * self._columns > most:
            raise DataError.at(
                self._file,
                f"the sheet's cells reach to row {self._rows:,} and column {self._columns:,}, "
                f"which is past the limit of {most:,} cells for a sheet so full",
                "delete any stray cell far from the table, which Ctrl+End finds, or save it as CSV",
            )


def _pieces(archive: ZipFile, part: str, end_of_row: bytes) -> Iterator[bytes]:
    rest = b""
    with archive.open(part) as file:
        while more := file.read(_PIECE):
            rows, end, after = more.rpartition(end_of_row)
            yield rest + rows + end
            rest = after
    yield rest


def _part_of(archive: ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    own = next(each.attrib for each in sheets if each.get("name") == sheet)
    link = next(value for name, value in own.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    path = "xl/" + target.lstrip("/").removeprefix("xl/")
    return next((name for name in archive.namelist() if name.lower() == path.lower()), path)


def _formats_by_style(archive: ZipFile) -> dict[bytes, str]:
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = _BUILT_IN | {
        each.get("numFmtId", ""): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")
    }
    formats = (codes.get(each.get("numFmtId", ""), "") for each in styles.iterfind("{*}cellXfs/*"))
    return {b"%d" % number: each for number, each in enumerate(formats)}


@cache
def _number_of(letters: bytes) -> int:
    """Column A is 1."""
    return _number_of(letters[:-1]) * 26 + letters[-1] - ord("A") + 1 if letters else 0
