"""What a table's numbers are measured in, from its cells, headers, unit column and notes."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.numerals import decimal_mark
from probjoin_cli.errors import DataError
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import Spec, refusal

_PER = re.compile(
    r"\b(?:per|je|pour|por)[:\s_]*(1(?:[,. ]?0){2,6}(?![\d,.]*\d)|100 ?k|thousand|million|mille)|(‰)", re.I
)
_PER_WORDS = {"100k": 1e5, "thousand": 1e3, "million": 1e6, "mille": 1e3, "‰": 1e3}
_PERCENT_IN_HEADER = re.compile(r"(?<!\d)%|percent(?!ile)|per cent|pct|prozent", re.I)
_PERCENT_IN_NOTES = re.compile(
    r"\bin (%|percent|per cent|prozent)|\((%|percent(ages?)?)\)|^\W*percent(age)?s?\b", re.I | re.M
)
_THOUSANDS = re.compile(r"\bin (thousands|1[,. ]?000s?\b)|\((thousands|'?000s?)\)", re.I)


def decimal_of(sheet: Sheet, columns: Sequence[int]) -> str:
    texts = [text for column in columns for text in sheet.columns[column].some()]
    return decimal_mark(texts) or (
        "," if sheet.delimiter == ";" and any("," in text for text in texts) else "."
    )


def count_unit_of(sheet: Sheet, column: int) -> float | None:
    return 1000 if _THOUSANDS.search(f"{sheet.header.title(column)}\n{sheet.notes}") else None


def confidence_of(sheet: Sheet, column: int, usual: float) -> float:
    stated = re.search(r"\b(9[059])(?: ?%|[- ]percent)", sheet.header.title(column))
    stated = stated or re.search(r"\b(9[059])(?: ?%|[- ]percent) (?:conf|margin)", sheet.notes)
    return int(stated[1]) / 100 if stated else usual


def scale_of(sheet: Sheet, spec: Spec, columns: Sequence[int], values: Floats) -> str | float:
    """`values` are the numbers in `columns`, as (rows, columns). The scale belongs to the column, not the cell."""
    if any("%" in "".join(sheet.columns[column].present()[0]) for column in columns):
        return "percent"
    large = values > 1
    header = " ".join(map(sheet.header.title, columns))
    sources = [
        (header, _PERCENT_IN_HEADER),
        (_unit_column(sheet), _PERCENT_IN_HEADER),
        (sheet.notes, _PERCENT_IN_NOTES),
    ]
    stated = next(filter(None, (_stated(*source) for source in sources)), [])
    if len(stated) == 1 and (large.any() or stated != ["percent"] or sources[1][0]):
        return stated[0]
    if stated:
        problem = (
            "it is unclear whether the rates are fractions or percents"
            if len(stated) == 1
            else "the rates' scale is unclear"
        )
        options = ["fraction", *stated] if len(stated) == 1 else stated
        raise refusal(sheet.file, problem, *(replace(spec, scale=scale) for scale in options))
    if not large.any():
        return "fraction"
    row, place = np.argwhere(large)[0]
    if 2 * large.sum() <= (values > 0).sum():
        raise DataError.at(
            sheet.where(row),
            f"the rate {sheet.columns[columns[place]].text(row)} is above 1, among fractions",
            'mend it, or if these are percents say scale = "percent" in probjoin.toml',
        )
    beyond_percents: str | float = "count" if spec.classes else 100_000
    guess = "percent" if np.nanmax(values) <= 100 else beyond_percents
    problem = f"the rates are above 1, as on line {sheet.lines[row]}, and nothing says what they are out of"
    raise refusal(sheet.file, problem, replace(spec, scale=guess))


def _stated(text: str, percent: re.Pattern[str]) -> list[str | float]:
    found: list[str | float] = ["percent"] if percent.search(text) else []
    for match in _PER.finditer(text):
        word = re.sub("[,. ]", "", (match[1] or match[2]).lower())
        scale = _PER_WORDS.get(word) or float(word)
        found.append("percent" if scale == 100 else scale)
    return list(dict.fromkeys(found))


def _unit_column(sheet: Sheet) -> str:
    """What the rows that are kept say under a header such as Data_Value_Unit."""
    columns = [
        c for c in range(len(sheet.columns)) if re.search(r"(\b|_)units?\b", sheet.header.title(c), re.I)
    ]
    units = [
        text
        for column in columns
        if not sheet.is_numeric(column)
        for text in sheet.columns[column].present()[0]
    ]
    return "\n".join(filter(None, units[:50]))
