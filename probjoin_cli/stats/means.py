"""The tables of a numeric outcome, put on one scale of rates. docs/outcomes.md gives the reasons."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.quantity import Quantity
from probjoin_cli.core.tables import Table
from probjoin_cli.evidence.margins import people_in_cells
from probjoin_cli.evidence.shrinkage import LOG_SPREAD, TYPICAL_STRENGTH, some_cells
from probjoin_cli.stats.precision import sizes_worth
from probjoin_cli.stats.reading import Reading

_USUAL_RATE = 1e-3
# From an origin so many standard deviations away, multiplying is as good as adding.
_FARTHEST_ORIGIN = 30
# Before the tables are seen, people's values differ by about 0.7 of their mean, give or take a factor of e^1.5.
_USUAL_VARIATION, _ITS_LOG_SPREAD = 0.7, 1.5
_STRENGTHS = np.logspace(0, 5, 16)


def as_rates(readings: Sequence[Reading]) -> list[Reading]:
    """Until here a table's first rate is its mean, and its sizes are people or, if it has errors, 1 / error²."""
    tables = [reading.table for reading in readings]
    means = np.concatenate([each.rates[:, 0] for table in tables for each in (table, *table.margins)])
    usual = float(np.median([np.average(each.rates[:, 0], weights=people_in_cells(each)) for each in tables]))
    widest = float(np.abs(means - usual).max())
    stated = [reading.deviation for reading in readings if reading.deviation]
    deviation = (
        float(np.median(stated)) if stated else _likely_deviation(readings, usual, widest, means.min() >= 0)
    )
    # As the lowest mean goes below zero, the origin leaves zero smoothly.
    origin = max(min(1000 * means.min(), 0), usual - _FARTHEST_ORIGIN * max(deviation, widest))
    above = (usual - origin) or deviation
    unit = max(above / _USUAL_RATE, 2 * (means.max() - origin))
    quantity = Quantity(float(origin), float(unit), above / unit, deviation)
    return [replace(each, table=_converted(each.table, quantity, each.has_errors)) for each in readings]


def _converted(table: Table, quantity: Quantity, has_errors: bool) -> Table:
    rates, sizes = quantity.rates_of(table.rates[:, 0]), table.sizes
    if sizes is not None:
        sizes = (
            sizes_worth(rates[:, 0], sizes**-0.5 / quantity.unit) if has_errors else sizes * quantity.trials
        )
    # A mean that is printed as 0 is moved in by its rounding, but stays well under the usual one.
    rounding = min(table.rounding / quantity.unit, quantity.usual_rate / 20)
    margins = tuple(_converted(margin, quantity, has_errors) for margin in table.margins)
    return replace(table, rates=rates, sizes=sizes, rounding=rounding, margins=margins, quantity=quantity)


def _likely_deviation(readings: Sequence[Reading], usual: float, widest: float, is_positive: bool) -> float:
    """How much people differ, from how much cells do and how much more the small ones do."""
    if widest <= 1e-12 * abs(usual):
        return abs(usual) * _USUAL_VARIATION or 1.0
    deviations = widest * np.logspace(-2.5, 2.5, 60)
    support = sum(_support(reading, deviations) for reading in readings) + 0 * deviations
    if is_positive:
        support -= (np.log(deviations / (_USUAL_VARIATION * usual)) / _ITS_LOG_SPREAD) ** 2 / 2
    return float(np.exp(np.average(np.log(deviations), weights=np.exp(support - support.max()))))


def _support(reading: Reading, deviations: Floats) -> Floats:
    """The log likelihood of each deviation, if a cell's true mean varies as that of some number of people does."""
    table = reading.table
    cells = some_cells(len(table.rates), 500)
    means, squares = table.rates[cells, 0], deviations[:, None, None] ** 2
    noise = 0 * means if table.sizes is None else 1 / table.sizes[cells]
    weights = 1 / (squares / _STRENGTHS[:, None] + (noise if reading.has_errors else squares * noise))
    centres = (weights @ means / weights.sum(axis=2))[:, :, None]
    fit = (np.log(weights) - weights * (means - centres) ** 2).sum(axis=2) - np.log(weights.sum(axis=2))
    prior = (np.log(_STRENGTHS / TYPICAL_STRENGTH) / LOG_SPREAD) ** 2
    return np.logaddexp.reduce((fit - prior) / 2, axis=1)
