"""The columns that say how precise each rate is, and the sample size that this is worth."""

import re
from collections.abc import Sequence

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.stats.across import Places
from probjoin_cli.stats.figures import read_limits
from probjoin_cli.stats.sheet import Sheet

_LIMITS = r"\b(confidence|c\.?i\.?|limit|bound|interval)(s?\b|\d)"
_NAMES = {
    "margin_of_error": re.compile(r"margin of error|\bmoe\b|^±"),
    "standard_error": re.compile(r"standard error|\bstd? ?err|^se$"),
    "low": re.compile(rf"\blow(er)?\b.*{_LIMITS}|{_LIMITS}.*\blow(er)?\b|^(low(er)?|l[bcl]l?)$|ci\d*lb"),
    "high": re.compile(
        rf"\b(high|upper)\b.*{_LIMITS}|{_LIMITS}.*\b(high|upper)\b|^(high|upper|u[bcl]l?)$|ci\d*ub"
    ),
}
_DEVIATION = re.compile(r"standard dev|^(sd|std?[ .]*dev\w*|std)\b|\b(sd|std)$")
_NARROW = 6


def is_about_precision(sheet: Sheet, column: int) -> bool:
    return any(_is_named(sheet, column, entry) for entry in _NAMES) or _is_deviation(sheet, column)


def deviation_after(sheet: Sheet, mean: int) -> int | None:
    """The column of standard deviations, which may have a count or an error between it and its means."""
    after = range(mean + 1, min(mean + 3, len(sheet.columns)))
    return next((column for column in after if _is_deviation(sheet, column)), None)


def _is_deviation(sheet: Sheet, column: int) -> bool:
    return bool(_DEVIATION.search(sheet.header.words(column))) and not _is_named(
        sheet, column, "standard_error"
    )


def found_precision(sheet: Sheet, places: Places, free: Sequence[int]) -> tuple[Places, str]:
    """The entries that the columns beside the rates or the counts make, and the reason."""
    if "numerator" in places:
        margins = {
            f"{entry}_margin": _beside(sheet, places[entry], "margin_of_error", free)
            for entry in ("numerator", "denominator")
        }
        return (
            {entry: each for entry, each in margins.items() if each} if margins["numerator_margin"] else {}
        ), "it follows its count"
    rates = places.get("rate", [])
    for entry in ("margin_of_error", "standard_error") if rates else ():
        if beside := _beside(sheet, rates, entry, free):
            return {entry: beside}, "it follows the rate"
        named = [column for column in free if _is_named(sheet, column, entry)]
        if len(named) == len(rates) == 1 and len(sheet.header.texts) < _NARROW:
            return {entry: [named]}, "it is the only one in the table"
    limits = [_limits_of(sheet, column, free) for (column,) in rates]
    if limits and all(limits):
        return {
            "low": [each[:1] for each in limits],
            "high": [each[1:] for each in limits],
        }, "the limits hold each rate"
    return {}, ""


def _is_named(sheet: Sheet, column: int, entry: str) -> bool:
    last_row = sheet.header.texts[column][-1:] or ("",)
    return any(map(_NAMES[entry].search, (sheet.header.words(column), last_row[0].casefold())))


def _beside(sheet: Sheet, sums: list[list[int]], entry: str, free: Sequence[int]) -> list[list[int]]:
    """The column after each of these, or the Census API's, whose name ends in M for E. All, or else none."""

    def margin_of(column: int) -> int:
        if column + 1 in free and _is_named(sheet, column + 1, entry):
            return column + 1
        code = re.fullmatch(r"([A-Z]\w+\dP?)E", sheet.header.title(column))
        return next(iter(sheet.header.find(f"{code[1]}M")), -1) if code and entry == "margin_of_error" else -1

    found = [list(map(margin_of, columns)) for columns in sums]
    return found if all(column >= 0 for columns in found for column in columns) else []


def _limits_of(sheet: Sheet, rate: int, free: Sequence[int]) -> list[int]:
    """The nearest two columns after the rate, or one with both limits, that are named so and lie around it."""
    rates = sheet.figures(rate, sheet.sampled)
    nearby = [column for column in free if abs(column - rate) <= _NARROW]
    nearby.sort(key=lambda column: (column < rate, abs(column - rate)))
    lows, highs = (
        [column for column in nearby if _is_named(sheet, column, entry)][:1] for entry in ("low", "high")
    )
    if (
        lows
        and highs
        and _hold(sheet.figures(lows[0], sheet.sampled), sheet.figures(highs[0], sheet.sampled), rates)
    ):
        return lows + highs
    for column in (rate, *(column for column in nearby if re.search(_LIMITS, sheet.header.words(column)))):
        if _hold(*limits_in(sheet.only(sheet.sampled), column, sheet.decimal_of([rate])), rates):
            return [column, column]
    return []


def _hold(lows: Floats, highs: Floats, rates: Floats) -> bool:
    rows = ~np.isnan(lows + highs + rates)
    return bool(rows.any() and ((lows <= rates) & (rates <= highs))[rows].mean() > 0.9)


def limits_in(sheet: Sheet, column: int, decimal: str) -> tuple[Floats, Floats]:
    texts, places = sheet.columns[column].present()
    limits = np.array([read_limits(text, decimal) for text in texts]).reshape(-1, 2)
    return limits[places, 0], limits[places, 1]


def standard_errors(margins: Floats, confidence: float) -> Floats:
    from statistics import NormalDist

    return margins / NormalDist().inv_cdf((1 + confidence) / 2)


def margin_of_a_share(shares: Floats, people: Floats, of_part: Floats, of_whole: Floats) -> Floats:
    """The Census Bureau's formula for a proportion, and its formula for a ratio where that one has no root."""
    whole = (shares * np.nan_to_num(of_whole)) ** 2
    squares = np.where(of_part**2 > whole, of_part**2 - whole, of_part**2 + whole)
    return np.sqrt(squares) / np.where(people > 0, people, np.nan)


def sizes_worth(rates: Floats, errors: Floats) -> Floats:
    """The size of the simple random sample that would be as precise."""
    errors = np.where(errors > 0, errors, np.nan).clip(1e-9, 0.5)
    # A published 0% still has a margin, which a rate of exactly 0 could not.
    inside = np.clip(rates, errors, 1 - errors)
    return inside * (1 - inside) / errors**2
