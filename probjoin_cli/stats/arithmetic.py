"""What a table's own numbers prove about its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.stats.sheet import Sheet

SCALES = (1, 100, 1000, 10_000, 100_000)
_ROWS_TRIED, _COLUMNS_TRIED = 40, 400


@dataclass(frozen=True)
class Ratio:
    """Two columns of which the first over the second, times the scale, is the rate."""

    numerator: int
    denominator: int
    scale: float


def half_last_digit(numbers: Floats) -> float:
    """Half the last decimal that these numbers need. Some were stored with single precision."""
    numbers = numbers[np.isfinite(numbers)]
    for decimals in range(7):
        if (np.abs(numbers - numbers.round(decimals)) <= 1e-12 + 1e-7 * np.abs(numbers)).all():
            return 0.5 / 10**decimals
    return 0.0


def ratio_for(sheet: Sheet, rate: int, units: Mapping[int, float | None]) -> Ratio | None:
    """The pair of columns that gives the rate most closely, if chance would not. `units` has each one to try."""
    rated = np.flatnonzero(sheet.columns[rate].codes > 0)
    rows = rated[:: len(rated) // _ROWS_TRIED + 1]
    rates = sheet.figures(rate, rows)
    rows, rates = rows[rates > 0], rates[rates > 0]
    near = sorted((c for c in units if sheet.is_numeric(c)), key=lambda column: abs(column - rate))[
        :_COLUMNS_TRIED
    ]
    if len(near) < 2 or len(rows) < 2:
        return None
    amounts = np.array([sheet.figures(column, rows, of_people=not units[column]) for column in near])
    amounts[~(amounts > 0) | (amounts > 1e13)] = np.nan
    slack = np.array([_coarseness(each) for each in amounts])[:, None] / amounts
    amounts *= np.array([units[column] or 1 for column in near])[:, None]
    own_slack = half_last_digit(rates) / rates + 1e-6
    best, least = None, np.inf
    for bottom, people in enumerate(amounts):
        if np.nanmax(people, initial=0) < 10 or np.isin(people, SCALES).all():
            continue
        shown = rates * people / amounts
        usable = ~np.isnan(shown)
        for scale in SCALES:
            errors, allowed = np.abs(shown / scale - 1), own_slack + slack + slack[bottom]
            agreeing = (errors <= 1.1 * allowed) & (amounts <= people)
            # Coarse rounding lets many pairs agree.
            chance = np.where(agreeing, np.log(np.minimum(4 * allowed, 1)), 0).sum(axis=1) + np.log(
                len(near) ** 2
            )
            fitting = (
                (agreeing.sum(axis=1) >= 0.9 * usable.sum(axis=1))
                & (agreeing.sum(axis=1) > 1)
                & (chance < -2)
            )
            for top in np.flatnonzero(fitting & (2 * usable.sum(axis=1) >= len(rows))).tolist():
                if top != bottom and (error := np.nanmean(errors[top])) < least:
                    best, least = Ratio(near[top], near[bottom], scale), error
    return best


def _coarseness(numbers: Floats) -> float:
    """How far rounding may have moved a count: not at all if it is small and whole, or by 50 if in hundreds."""
    numbers = numbers[~np.isnan(numbers)]
    steps = (step for step in (1000, 100, 10) if len(numbers) > 5 and not (numbers % step).any())
    return next(steps, 0) / 2 or half_last_digit(numbers)


def are_shares_of_a_row(sheet: Sheet, columns: Sequence[int]) -> bool:
    """Whether these columns add up to 1, or to 100, in nearly every full row."""
    totals = np.sum([sheet.figures(column, sheet.sampled) for column in columns], axis=0)
    totals = totals[totals > 0]
    allowed = max(0.011, 0.001 * len(columns))
    return bool(len(totals)) and any((abs(totals / whole - 1) < allowed).mean() > 0.9 for whole in (1, 100))


def is_share_of_the_rows(sheet: Sheet, column: int) -> bool:
    """Whether a column adds up to 1 or 100 down the table, or down each of its parts, as a sample's make-up does."""
    numbers = sheet.figures(column, slice(5000))
    numbers = numbers[~np.isnan(numbers)]
    step = half_last_digit(numbers)
    for whole in (1, 100):
        total, run, parts = 0.0, 0, 0
        for number in numbers[numbers != whole].tolist():
            total, run = total + number, run + 1
            if run > 1 and abs(total - whole) <= min(step * run**0.5, 0.02 * whole) + 1e-9:
                total, run, parts = 0.0, 0, parts + 1
        if parts and not total:
            return True
    return False


def is_share_of(sheet: Sheet, column: int, amounts: int) -> bool:
    """Whether a column is, in each row, another's share of its own sum."""
    own, other = (sheet.figures(each, slice(5000)) for each in (column, amounts))
    if not (own.sum() > 0 and other.sum() > 0) or len(set(own.tolist())) < 2:
        return False
    return bool((np.abs(own - own.sum() * other / other.sum()) <= 1.1 * half_last_digit(own) + 1e-9).all())
