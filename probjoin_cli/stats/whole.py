"""What the spec or a band of all ages says of a table as a whole: its overall rate, and its respondents."""

from dataclasses import replace

import numpy as np

from probjoin_cli.core.probability import normalise
from probjoin_cli.core.tables import YES_NO, Table
from probjoin_cli.errors import DataError
from probjoin_cli.evidence.margins import people_in_cells
from probjoin_cli.matching.kinds.age import ages_in
from probjoin_cli.stats.spec import Spec


def with_whole_figures(table: Table, spec: Spec) -> Table:
    table = _with_overall(table, spec) if spec.overall is not None else _with_widest_band(table)
    if isinstance(spec.sample_size, int | float):
        table = _with_respondents(table, spec.sample_size)
    return table


def with_total(table: Table, total: Table) -> Table:
    total = replace(total, keys=(), labels=(), cells=np.empty((1, 0), np.intp), margins=(), suppressed=None)
    return replace(table, margins=(*(margin for margin in table.margins if margin.keys), total))


def _with_overall(table: Table, spec: Spec) -> Table:
    if isinstance(spec.overall, dict):
        given = {name.casefold(): rate for name, rate in spec.overall.items()}
        rates = np.array([given.get(name.casefold(), np.nan) for name in table.classes])
    else:
        rates = np.array([spec.overall, 1 - spec.overall])
    if len(rates) != len(table.classes) or not (rates >= 0).all() or abs(rates.sum() - 1) > 0.021:
        wanted = (
            "a fraction, such as 0.126"
            if table.classes == YES_NO
            else "a fraction for each class, adding up to 1"
        )
        raise DataError.at(spec.file, f"overall must be {wanted}")
    total = table.margin(frozenset()) or replace(table, counts=None, sizes=None)
    return with_total(table, replace(total, rates=normalise(rates)[None, :]))


def _with_widest_band(table: Table) -> Table:
    """Beside the bands that it is made of, 16 and over is the Total."""
    by_age = table if table.keys == ("age",) else table.margin(frozenset(["age"]))
    if by_age is None or table.margin(frozenset()) or len(by_age.rates) < 3:
        return table
    ages = [set(ages_in(by_age.labels[0][label])) for label in by_age.cells[:, 0]]
    widest = max(range(len(ages)), key=lambda cell: len(ages[cell]))
    is_everyone = set().union(*ages[:widest], *ages[widest + 1 :]) == ages[widest] != set()
    return with_total(table, by_age.only(np.array([widest]))) if is_everyone else table


def _with_respondents(table: Table, respondents: float) -> Table:
    """They are shared among the cells as the people are, unless the table states its own precision."""
    margins = tuple(_with_respondents(margin, respondents) for margin in table.margins)
    if table.sizes is not None and (table.counts is None or not np.allclose(table.sizes, table.counts)):
        return table
    people = people_in_cells(table)
    if table.counts is not None:
        return replace(table, sizes=respondents * table.counts / people.sum(), margins=margins)
    return replace(
        table, sizes=respondents * np.where(people > 0, people, people.max()) / people.sum(), margins=margins
    )
