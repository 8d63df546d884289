"""Cells whose rate was withheld for having few events. They get one pooled rate; none is worked out alone."""

import re
from dataclasses import dataclass

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats
from probjoin_cli.core.numerals import read_number
from probjoin_cli.core.tables import Table
from probjoin_cli.evidence.margins import people_in_cells
from probjoin_cli.io.column import Column

_BELOW = re.compile(r"[<≤]=? ?([\d.,]+) ?%?")
_FEW_EVENTS = re.compile(r"suppress|unreliable", re.I)
_IN_NOTES = re.compile(r"(?:(?:fewer|less) than|below|under|<) ?(\d{1,2})\b(?! ?(?:%|percent|[,.]\d))", re.I)
_ABOUT_SUPPRESSION = re.compile(r"suppress|withh[eo]ld|not shown", re.I)
_USUAL_THRESHOLDS = (3, 25)


@dataclass(frozen=True)
class Withheld:
    """What is known of each row that may lack a rate. NaN is unknown."""

    people: Floats
    highest: Floats
    """The most that its rate can be."""


@dataclass(frozen=True)
class Pooled:
    cells: Bools
    """Which of the cells without a rate it is for."""
    rates: Floats
    """(classes,)"""
    people: Floats
    """For each of those cells."""
    source: str


def highest_rates(
    marks: Column,
    rates: Floats,
    people: Floats,
    notes: str,
    stated: float | None,
    scale: float | None,
    decimal: str,
) -> Floats:
    """For each row without a rate, the most that it can be by the publisher's threshold; NaN if that is unknown.

    A threshold is believed only if no published figure lies under it. `scale` is None if the column holds events.
    """
    missing = np.isnan(rates)
    if stated is not None:
        return np.where(missing, stated / people, np.nan)
    events = rates * people
    fewest = round(events[events > 0.5].min(initial=1e9))
    lowest = rates[rates > 0].min(initial=1.0)
    noted = (_IN_NOTES.search(line) for line in notes.splitlines() if _ABOUT_SUPPRESSION.search(line))
    in_notes = next((int(found[1]) for found in noted if found), np.nan)

    highest = np.full(len(rates), np.nan)
    rows = np.flatnonzero(missing)
    texts, places = marks[rows].present()
    for place, text in enumerate(texts):
        limit = in_notes if text else np.nan
        if below := _BELOW.fullmatch(text.strip()):
            limit = read_number(below[1], decimal)
        elif (
            np.isnan(limit)
            and _FEW_EVENTS.search(text)
            and _USUAL_THRESHOLDS[0] <= fewest <= _USUAL_THRESHOLDS[1]
        ):
            limit = fewest
        marked = rows[places == place]
        if below and scale and limit / scale <= lowest * (1 + 1e-9):
            highest[marked] = limit / scale
        elif 1 < limit <= fewest + 1 and "%" not in text:
            highest[marked] = limit / people[marked]
    return highest


def pooled_rate(table: Table, people: Floats, highest: Floats) -> Pooled | None:
    """`people` and `highest` describe the cells that `table` lacks, and are NaN where unknown."""
    return _left_over(table, people) or _under_threshold(table, people, highest)


def _left_over(table: Table, people: Floats) -> Pooled | None:
    """What the Total row has beyond the published cells, where the counts show that it is these cells'."""
    total, cells = table.margin(frozenset()), people != 0
    if total is None or table.counts is None or total.counts is None or cells.sum() < 2:
        return None
    published, people = people_in_cells(table), people[cells]
    rest, overall = total.counts[0] - published.sum(), total.rates[0]
    unknown = np.isnan(people)
    if unknown.any():
        # A count is withheld only when it is small.
        each = (rest - np.nansum(people)) / unknown.sum()
        if not 0 < each <= np.median(published):
            return None
        people = np.where(unknown, each, people)
    is_counted = rest >= 0
    if is_counted and abs(rest - people.sum()) > 0.1 * people.sum():
        return None

    everyone = total.counts[0] if is_counted else published.sum() + people.sum()
    events = everyone * overall - published @ table.rates
    rates = events / max(events.sum(), 1e-9)
    error = table.rounding * np.sqrt((everyone**2 + published @ published) / 3) / people.sum()
    too_rounded = error > overall.max() * (1 - overall.max()) / 4
    # A Total without a count may be of more than these rows, so only what suppression would leave is believed.
    if too_rounded or rates.min() < -2 * error - 1e-9 or not (is_counted or rates[0] < overall[0]):
        return None
    rates = np.maximum(rates, error / 2)
    return Pooled(cells, rates / rates.sum(), people, "what the Total row leaves over")


def _under_threshold(table: Table, people: Floats, highest: Floats) -> Pooled | None:
    cells = np.isfinite(highest) & (people != 0)
    if table.counts is not None:
        people = np.where(np.isnan(people), table.counts.min(), people)
    if not cells.any():
        return None
    people = np.nan_to_num(people[cells], nan=1.0)
    # In a cell so small that it would have few events anyway, the threshold says nothing.
    overall = np.average(table.rates[:, 0], weights=people_in_cells(table))
    rate = np.average(np.minimum(highest[cells] / 2, overall), weights=people)
    return Pooled(cells, np.array([rate, 1 - rate]), people, "the publisher's threshold")
