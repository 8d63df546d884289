"""What a table's numbers are measured in, from its cells, headers, unit column, notes and arithmetic."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.errors import DataError
from probjoin_cli.io.workbooks.formats import HUNDREDTHS, NO_SIGN, PLAIN_SIGN
from probjoin_cli.stats.arithmetic import Ratio
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import BLANK, Spec, question, toml_value

Scale = str | float

_TIMES = {"ten": 10, "hundred": 100, "k": 1e3, "thousand": 1e3, "mil": 1e3, "mille": 1e3, "million": 1e6}
_FACTOR = rf"1(?:[,. ]?0){{0,6}}(?![,.]?\d)|(?:{'|'.join(_TIMES)})\b"
_PER = re.compile(
    rf"(?:\b(?:per|je|pro|pour|por)[:\s]*|(?<![\d/])/ ?)((?:(?:{_FACTOR}) ?)+)(?![/\-]\d)", re.I
)
_PER_SIGNS = {"‰": 1e3, "P_THAB": 1e3, "P_HTHAB": 1e5}
_PERCENT = re.compile(r"(?<!\d)%|percent(?!ile)|per cent|pct|prozent|pourcent|porcentaje", re.I)
_PERCENT_AS_UNIT = re.compile(rf"{_PERCENT.pattern}|^PC(_\w+)?$|^PT(_\w+)?$", re.I | re.M)
_PERCENT_IN_NOTES = re.compile(
    r"\b(in|en) (%|percent|per cent|prozent)|\((%|percent(ages?)?)\)|^\W*percent(age)?s?\b|\bunits?\b.{0,20}percent",
    re.I | re.M,
)
_UNIT_COLUMN = re.compile(r"\b(units?|uom|einheit|unité|unidad)\b")
_ONE_THOUSAND = r"1[,. ]?000s?\b(?![,.]?\d)"
_MULTIPLES = {
    1e3: re.compile(
        rf"\bthousands\b|(\bin |\bx ?|[(\[×] ?){_ONE_THOUSAND}"
        r"|(?<![\d,.])['’]?000s?\b|\bmilliers\b|\btsd\b|\(thousand\b",
        re.I,
    ),
    1e6: re.compile(r"\bmillions\b|\bmio\b|\((million|mn|m)\)", re.I),
}
_MULTIPLES_IN_NOTES = {
    1e3: re.compile(rf"\bin (thousands|{_ONE_THOUSAND})|\((thousands|'?000s?|x ?{_ONE_THOUSAND})\)", re.I),
    1e6: re.compile(r"\bin millions\b(?! of (dollars|euros))|\(millions\)", re.I),
}
SCALES_OFFERED = 'as in scale = "percent", or a number such as 1000 or 100000'


def own_unit(sheet: Sheet, column: int) -> float | None:
    """How many people each unit of a column is, if its header says."""
    words = _PER.sub("", sheet.header.words(column))
    return next((unit for unit, pattern in _MULTIPLES.items() if pattern.search(words)), None)


def unit_in_notes(sheet: Sheet) -> float | None:
    return next((unit for unit, pattern in _MULTIPLES_IN_NOTES.items() if pattern.search(sheet.notes)), None)


def confidence_of(sheet: Sheet, column: int, usual: float) -> float:
    stated = re.search(
        r"(?<!\d)(9[059])(?: ?%|[- ]percent|[ _]?ci)|ci[ _]?(9[059])", sheet.header.title(column), re.I
    )
    stated = stated or re.search(r"\b(9[059])(?: ?%|[- ]percent) (?:conf|margin)", sheet.notes)
    return int(next(filter(None, stated.groups()))) / 100 if stated else usual


def scale_of(
    sheet: Sheet, spec: Spec, columns: Sequence[int], values: Floats, ratio: Callable[[], Ratio | None]
) -> tuple[Scale, str]:
    """The scale and the reason for it. `values` are the numbers in `columns`, as (rows, columns)."""
    if any("%" in "".join(sheet.columns[column].present()[0]) for column in columns):
        return "percent", "its cells have percent signs"
    is_large = values > 1 + 1e-9
    source, stated = _stated_scale(sheet, columns, bool(is_large.any()))
    if len(stated) == 1 and (is_large.any() or stated != ["percent"]):
        return stated[0], f"{source} says so"

    # What is left is unstated, stated twice, or called a percent though it never passes 1.
    if (found := ratio()) and (scale := _named(found.scale)) in (stated or [scale]) + ["fraction"]:
        return scale, f"the rate is {sheet.names([found.numerator])} over {sheet.names([found.denominator])}"
    shown = None if is_large.any() else _shown_sign(sheet, spec, columns, values)
    if shown == PLAIN_SIGN:
        return "percent", "the workbook shows a percent sign after each"
    if not is_large.any() and (not stated or not (values > 0).any()):
        return "fraction", "no rate is above 1"
    if stated == ["percent"] and shown == HUNDREDTHS:
        return "fraction", "the workbook shows its cells as percents"
    if stated == ["percent"] and shown == NO_SIGN and source == "the unit column":
        return "percent", f"{source} says so"
    raise _question(sheet, spec, columns, values, stated)


def _named(scale: float) -> Scale:
    return {1: "fraction", 100: "percent"}.get(int(scale), scale)


def _stated_scale(sheet: Sheet, columns: Sequence[int], has_large: bool) -> tuple[str, list[Scale]]:
    """The nearest place that states a scale, and those that it states."""
    labels = [column for column in sheet.named if not sheet.is_numeric(column)]
    units = [column for column in labels if _UNIT_COLUMN.search(sheet.header.words(column))]
    # The name of the measure may stand on every row. It describes, so it is believed only for rates above 1.
    constant = [column for column in labels if has_large and len(set(sheet.headed.values(column))) == 1]
    for source, text, percent in (
        ("its header", " ".join(map(sheet.header.title, columns)), _PERCENT),
        ("the unit column", _texts_in(sheet, units), _PERCENT_AS_UNIT),
        ("a title or note", sheet.notes, _PERCENT_IN_NOTES),
        ("the measure's name", _texts_in(sheet, constant), _PERCENT),
    ):
        found: list[Scale] = ["percent"] if percent.search(text) else []
        found += map(_named, _out_of(text))
        if found:
            return source, list(dict.fromkeys(found))
    return "", []


def _out_of(text: str) -> list[float]:
    """Each number of people that a text gives a rate for: per 100K, per hundred thousand, ratePer1000, /1,000."""
    found = [scale for sign, scale in _PER_SIGNS.items() if sign in text]
    in_words = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", re.sub(r"\S*(://|www\.)\S*", "", text))
    for amount in _PER.findall(in_words.lower()):
        factors = re.findall(_FACTOR, amount)
        found.append(math.prod(_TIMES.get(each) or float(re.sub(r"\D", "", each)) for each in factors))
    return [scale for scale in found if 100 <= scale <= 1e6]


def _texts_in(sheet: Sheet, columns: Sequence[int]) -> str:
    return "\n".join(text for column in columns for text in sheet.columns[column].present()[0][:50])


def _shown_sign(sheet: Sheet, spec: Spec, columns: Sequence[int], values: Floats) -> str | None:
    """That of the first rate. None where a workbook does not tell."""
    if sheet.worksheet is None:
        return NO_SIGN
    rows, places = np.nonzero(values > 0)
    if spec.across or not len(rows):
        return None
    return sheet.worksheet.percent_signs([int(sheet.lines[rows[0]])], columns[places[0]] + 1)[0]


def as_shown_percents(sheet: Sheet, columns: Sequence[int], values: Floats) -> Floats:
    """Among percents, a workbook's cell that holds 0.4 and shows 40% is 40."""
    values = values.copy()
    for place, column in enumerate(columns):
        rows = np.flatnonzero((values[:, place] > 0) & (values[:, place] <= 1))
        if sheet.worksheet and len(rows):
            signs = sheet.worksheet.percent_signs(sheet.lines[rows].tolist(), column + 1)
            values[rows[[sign == HUNDREDTHS for sign in signs]], place] *= 100
    return values


def _question(
    sheet: Sheet, spec: Spec, columns: Sequence[int], values: Floats, stated: list[Scale]
) -> DataError:
    spec, is_large = replace(spec, scale=BLANK), values > 1 + 1e-9
    if stated:
        choices = ["fraction", *stated] if len(stated) == 1 else stated
        problem = "it is unclear whether the rates are fractions or percents"
        offered = " or ".join(f"scale = {toml_value(each)}" for each in choices)
        return question(
            sheet.file, problem if len(stated) == 1 else "the rates' scale is unclear", spec, scale=offered
        )
    row, place = np.argwhere(is_large)[0]
    if 2 * is_large.sum() <= (values > 0).sum():
        return DataError.at(
            sheet.where(row),
            f"the rate {sheet.columns[columns[place]].text(row)} is above 1, among fractions",
            'mend it, or if these are percents say scale = "percent" in probjoin.toml',
        )
    problem = f"the rates are above 1, as on line {sheet.lines[row]}, and nothing says what they are out of"
    offered = SCALES_OFFERED + (', or scale = "count" if they are people' if spec.classes else "")
    if not spec.classes:
        problem += ". If they are averages, such as of income, write mean in place of rate and give no scale"
    return question(sheet.file, problem, spec, scale=offered)
