"""Rates by single years of age that come without counts. Their zigzag from year to year is sampling noise."""

from dataclasses import replace
from functools import cache

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import normalise
from probjoin_cli.core.tables import Table
from probjoin_cli.matching.kinds.age import single_years

_STIFFNESSES = np.logspace(-2, 5, 29)
_FEW_YEARS, _MANY_YEARS = 6, 15
_FURTHEST_MOVE = 2.5  # standard deviations of the noise


def smoothed_over_age(table: Table) -> Table:
    """A curve that is already smooth is left as it is, and so is a real step, as at 65."""
    if "age" not in table.keys:
        return table
    place = table.keys.index("age")
    years = single_years(table.labels[place])[table.cells[:, place]]
    cells = np.flatnonzero(years >= 0)
    others = np.delete(table.cells, place, axis=1)
    cells = cells[np.lexsort([years[cells], *others[cells].T])]
    rates = table.rates.copy()
    for curve in np.split(cells, 1 + np.flatnonzero(np.diff(others[cells], axis=0).any(axis=1))):
        if len(curve) > _FEW_YEARS:
            rates[curve] = _smoothed(rates[curve])
    return replace(table, rates=rates)


def _smoothed(rates: Floats) -> Floats:
    # On this scale the noise is the same at every rate.
    angles = np.arcsin(np.sqrt(rates))
    # A median, so that a few real steps are not taken for noise.
    noise = np.median(np.abs(np.diff(angles, 2, axis=0)), axis=0) / (0.6745 * np.sqrt(6))
    moves = np.clip(_smooth_curve(angles) - angles, -_FURTHEST_MOVE * noise, _FURTHEST_MOVE * noise)
    moves *= np.interp(len(rates), [_FEW_YEARS, _MANY_YEARS], [0, 1])
    return normalise(np.sin(np.clip(angles + moves, 0, np.pi / 2)) ** 2)


@cache
def _shapes(length: int) -> tuple[Floats, Floats]:
    """The curves into which any of this length splits, as columns, and how much each bends. Two are straight."""
    bends = np.diff(np.eye(length), 2, axis=0)
    roughness, shapes = np.linalg.eigh(bends.T @ bends)
    roughness[:2] = 0
    return shapes, roughness


def _smooth_curve(values: Floats) -> Floats:
    """Whittaker's smoother, averaged over its stiffness by marginal likelihood."""
    shapes, roughness = _shapes(len(values))
    amounts = shapes.T @ values
    kept = 1 / (1 + np.outer(_STIFFNESSES, roughness))
    dropped, freedom = 1 - kept[:, 2:], len(values) - 2
    misfit = dropped @ (amounts[2:] ** 2).sum(axis=1) + 1e-30
    support = (np.log(dropped).sum(axis=1) - freedom * np.log(misfit)) / 2
    return shapes @ ((normalise(np.exp(support - support.max())) @ kept)[:, None] * amounts)
