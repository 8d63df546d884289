"""What a table, and a list's visits to its cells, show of its overall rate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import FLOOR, log_odds, normalise, off_zero
from probjoin_cli.core.tables import Table
from probjoin_cli.evidence.coverage import left_out
from probjoin_cli.evidence.margins import people_in_cells
from probjoin_cli.evidence.overall import Clues
from probjoin_cli.evidence.steady import Steadied
from probjoin_cli.evidence.summary import SHORT_LIST, Profiles
from probjoin_cli.matching.kinds import kind_of

_LEAST_VARIANCE = 1e-6
_USUALLY_EMPTY = 0.25
"""Some cells are so rare that a random list leaves them empty too."""


def stated_rate(table: Table, floor: float) -> Floats | None:
    """The grand Total, else the count-weighted mean, else None. Zeros count as the floor that they are raised to."""
    total = table.margin(frozenset())
    if total is not None:
        return off_zero(total.rates[0], floor)
    if table.counts is None:
        return None
    rates = table.rates if floor == FLOOR else off_zero(table.rates, floor)
    return off_zero(np.average(rates, axis=0, weights=people_in_cells(table)))


@dataclass(frozen=True)
class _TableClues:
    """Arrays are (classes,), but for `deviations`."""

    table_mean: Floats
    unevenness: Floats
    list_mean: Floats
    spread: Floats
    deviations: Floats
    """(classes, profiles): each profile's distance from the list's mean, scaled so that the squares add up to 1."""
    matched: float
    bunching: float
    left_out: float
    emptiness: float


def gather_clues(tables: Sequence[Steadied], people: Profiles) -> Clues:
    each = [_clues_of(table, people, index) for index, table in enumerate(tables)]

    def stacked(name: str) -> Floats:
        return np.stack([getattr(clues, name) for clues in each], axis=-1)

    matched = stacked("matched")
    deviations = np.stack([clues.deviations for clues in each], axis=1)
    trust = np.sqrt(matched / (matched + SHORT_LIST))
    correlations = deviations @ deviations.transpose(0, 2, 1) * np.outer(trust, trust)
    correlations[:, range(len(each)), range(len(each))] = 1

    emptied = np.interp(stacked("emptiness").max(), [_USUALLY_EMPTY, 1], [0, 1])
    return Clues(
        stacked("table_mean"),
        stacked("unevenness"),
        stacked("list_mean"),
        stacked("spread"),
        correlations,
        matched,
        4 * stacked("bunching") * stacked("spread") ** 2,
        stacked("emptiness"),
        stacked("left_out"),
        locality=float(max(emptied, stacked("bunching").max())),
    )


def _clues_of(steadied: Steadied, people: Profiles, index: int) -> _TableClues:
    table, rates = steadied.table, steadied.rough_rates
    places = people.cells[index]
    shares, visits = normalise(people_in_cells(table)), people.by_cell(index, len(rates))
    matched = float(visits.sum())
    listed = visits / matched if matched else shares
    over_cells, over_list = log_odds(shares @ rates), log_odds(listed @ rates)
    odds = log_odds(rates)
    among_cells, among_listed = (_variance(odds, each, table.reach) for each in (shares, listed))

    stated = stated_rate(table, steadied.floor)
    table_mean = over_cells if stated is None else log_odds(stated)
    unevenness = max(kind_of(key).unevenness for key in table.keys)
    variance = among_cells
    if table.counts is None:
        variance = variance + matched / (matched + SHORT_LIST) * (among_listed - among_cells) / 2
    else:
        # Like is compared with like: the cells that have a rate, after shrinkage.
        over_list += table_mean - over_cells

    scaled = (odds - listed @ odds) / np.sqrt(among_listed * max(matched, 1))
    bunched, emptiness = _signs_of_choice(table, np.bincount(places + 1, people.counts, len(rates) + 1)[1:])
    return _TableClues(
        table_mean,
        among_cells * (unevenness if stated is None else 0),
        over_list,
        np.sqrt(variance),
        scaled.T.take(places, axis=1) * ((places >= 0) * np.sqrt(people.weights)),
        matched,
        bunched**8,
        left_out(table, (people.people - matched) / (people.people + 3)),
        emptiness,
    )


def _variance(values: Floats, shares: Floats, reach: float) -> Floats:
    return shares @ (values - shares @ values) ** 2 + _LEAST_VARIANCE * reach**2


def _signs_of_choice(table: Table, visits: Floats) -> Floats:
    """A choice on one key shows in that key's labels long before it shows in the cells."""
    keys = zip(table.keys, table.cells.T, strict=True)
    signs = [_signs(np.bincount(codes, visits)) for key, codes in keys if not kind_of(key).long_tailed]
    return np.max([(0.0, 0.0), *signs], axis=0)


def _signs(visits: Floats) -> tuple[float, float]:
    """From 0 to 1, how far a list keeps to few labels, and how many it leaves empty though it is long."""
    cells, people = len(visits), visits.sum()
    if not people:
        return 0.0, 0.0
    if_alike = cells * (1 - (1 - 1 / cells) ** people)
    bunched = max(1 - np.count_nonzero(visits) / if_alike, 0)
    return float(bunched), float(np.exp(-visits / 5).mean() * -np.expm1(-people / (40 * cells)))
