"""What rates of exactly 0 or 1 reveal about the sample behind a table that does not state it."""

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats
from probjoin_cli.core.probability import off_zero
from probjoin_cli.core.tables import Table
from probjoin_cli.evidence.shrinkage import chance_of_none, some_cells, typical_strength
from probjoin_cli.matching.kinds.age import in_long_runs

_MANY_CELLS = 30
# The fewest events that a whole table is taken to rest on. A table of few cells cannot show that it has so few.
_LEAST_EVENTS, _LEAST_EVENTS_IN_FEW_CELLS = 100, 1000
_YEARS_OF_A_TRUE_ZERO, _CELLS_OF_A_TRUE_ZERO = 10, 5


def revealed_sizes(table: Table) -> tuple[Floats, Floats] | None:
    """Each cell's likely sample size, and how far to trust that, from 0 to 1. None if nothing is revealed.

    The size is that at which a beta-binomial gives as many zeros as the table has.
    """
    zeros = table.rates == 0
    if not zeros.any() or table.regions is not None or _states_precision(table.as_published()):
        return None
    people = np.ones(len(zeros)) if table.counts is None else table.counts
    by_chance = ~_true_zeros(table, zeros, people)
    extreme = zeros.any(axis=1) & by_chance
    if not extreme.any():
        return None
    rows = np.flatnonzero(by_chance)
    rows = rows[some_cells(len(rows))]
    least = _least_scale(table, people)
    most = 1e7 * least if table.counts is None else 1.0
    if least >= most:
        return None
    scale = _scale_with_as_many_zeros(table.rates[rows], people[rows], table.rounding, least, most)
    trust = by_chance * _trust(table.counts, extreme)
    return np.minimum(np.maximum(people * scale, 1), people * most), trust


def _states_precision(table: Table) -> bool:
    if table.sizes is None or table.counts is None:
        return table.sizes is not None
    return not np.allclose(table.sizes, table.counts)


def _true_zeros(table: Table, zeros: Bools, people: Floats) -> Bools:
    """No child votes, in any state. A zero that holds over many cells of one kind, and many people, is not luck."""
    true = np.zeros(len(zeros), bool)
    for key, labels, codes in zip(table.keys, table.labels, table.cells.T, strict=True):
        for column in zeros.T:
            always = np.bincount(codes, ~column) == 0
            throughout = always & (np.bincount(codes) >= _CELLS_OF_A_TRUE_ZERO)
            if key == "age":
                throughout |= in_long_runs(labels, always, _YEARS_OF_A_TRUE_ZERO)
            true |= throughout[codes] & (people @ throughout[codes] > 0.05 * people.sum())
    return true


def _least_scale(table: Table, people: Floats) -> float:
    """The fewest respondents, per unit of `people`, that the table's other figures allow."""
    events = np.interp(len(people), [2, _MANY_CELLS], [_LEAST_EVENTS_IN_FEW_CELLS, _LEAST_EVENTS])
    commonest = off_zero(people @ table.rates / people.sum()).max()
    least = events / (people.sum() * commonest * (1 - commonest))
    # A rate that is not 0 stands for at least one respondent. Without counts, the smallest are of large cells.
    amounts = (table.rates * people[:, None])[(table.rates > 0) & (table.rates < 1)]
    if len(amounts):
        least = max(least, 1 / (np.quantile(amounts, 0.1) if table.counts is None else amounts.min()))
    return float(least)


def _scale_with_as_many_zeros(
    rates: Floats, people: Floats, rounding: float, least: float, most: float
) -> float:
    means, wanted = off_zero(people @ rates / people.sum()), np.count_nonzero(rates == 0)

    def expected(scale: float) -> float:
        sizes = np.maximum(people * scale, 1)
        strengths = [typical_strength(rates[:, [k]], sizes, means[[k]]) for k in range(len(means))]
        # Rounding prints a rare event as 0, however large the sample.
        resolved = 1 / (1 / sizes + rounding / np.log(2))
        return float(chance_of_none(resolved[:, None], means, np.array(strengths)).sum())

    low, high = np.log(least), np.log(most)
    if expected(most) >= wanted:
        return most
    while high - low > 0.01:
        middle = (low + high) / 2
        low, high = (middle, high) if expected(np.exp(middle)) > wanted else (low, middle)
    return float(np.exp(low))


def _trust(counts: Floats | None, extreme: Bools) -> Floats:
    """(cells,). The other cells move only as zeros become common, so that one more cell changes little."""
    count, share = np.count_nonzero(extreme), extreme.mean()
    many = count**2 / (count**2 + 4)
    # A few tiny cells among large ones give a few zeros. Only many show that the usual cell is small.
    by_number = np.where(
        extreme, np.interp(share, [0.03, 0.2], [0.1, 1]), many * np.interp(share, [0.1, 0.27], [0, 1])
    )
    if counts is None or extreme.all():
        return by_number
    # Zeros that come by chance lie in the small cells, which shows if the counts differ enough.
    logs = np.log(counts)
    smaller = (logs[~extreme].mean() - logs[extreme].mean()) * np.sqrt(count) / max(logs[~extreme].std(), 0.3)
    by_size = np.interp(smaller, [0.5, 2], [0, 1]) * np.where(extreme, 1.0, many * min(share / 0.03, 1))
    return np.maximum(by_size, by_number * np.interp(logs.std(), [0.3, 0.6], [1, 0]))
