"""What the spec or a band of all ages says of a table as a whole: its overall rate, and its respondents."""

from dataclasses import replace

import numpy as np

from probjoin_cli.core.probability import normalise
from probjoin_cli.core.tables import MEAN, Table
from probjoin_cli.errors import DataError
from probjoin_cli.evidence.margins import people_in_cells
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.kinds.age import bands_within
from probjoin_cli.stats.spec import Spec


def with_whole_figures(table: Table, spec: Spec) -> Table:
    table = _with_overall(table, spec) if spec.overall is not None else _with_widest_bands(table)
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
    is_possible = (rates >= 0).all() or table.classes == MEAN
    if len(rates) != len(table.classes) or not is_possible or not abs(rates.sum() - 1) <= 0.021:
        wanted = (
            "a fraction, such as 0.126"
            if len(table.shown_classes) == 1
            else "a fraction for each class, adding up to 1"
        )
        raise DataError.at(spec.file, f"overall must be {wanted}")
    total = table.margin(frozenset()) or replace(table, counts=None, sizes=None)
    return with_total(table, replace(total, rates=normalise(rates)[None, :]))


def _with_widest_bands(table: Table) -> Table:
    """Beside 65 and over, 16 and over is the Total. Several such bands make it together."""
    by_age = table.margin(frozenset(["age"])) or table
    if "age" not in by_age.keys or table.margin(frozenset()):
        return table
    place = by_age.keys.index("age")
    held = np.unique(by_age.cells[:, place])
    is_inner = bands_within([by_age.labels[place][label] for label in held]).any(axis=0)
    widest = by_age.only(np.isin(by_age.cells[:, place], held[~is_inner]))
    if not is_inner.any() or (len(widest.rates) > 1 and widest.counts is None):
        return table
    people = np.ones(1) if widest.counts is None else widest.counts
    for key, labels, codes in zip(widest.keys, widest.labels, widest.cells.T, strict=True):
        people = people if key == "age" else np.where(kind_of(key).holds_another(labels)[codes], 0, people)
    return with_total(table, widest.pooled(np.zeros(len(people), np.intp), np.zeros(1, np.intp), people))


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
