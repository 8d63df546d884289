"""A table with what can be told, from it alone, about the noise in its rates."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import FLOOR, normalise, off_zero
from probjoin_cli.core.tables import Table
from probjoin_cli.evidence.ages import smoothed_over_age
from probjoin_cli.evidence.margins import people_in_cells
from probjoin_cli.evidence.shrinkage import blend, typical_strength
from probjoin_cli.evidence.zeros import revealed_sizes

_HIGHEST_FLOOR = 0.005
_EXACT = 1e9  # the sample size of a cell that is taken at its word


@dataclass(frozen=True, eq=False)
class Steadied:
    published: Table
    table: Table
    """The same, smoothed over age if it has no counts, and with the sample sizes that its zeros reveal."""
    floor: float
    """How far its rates are kept from 0 and 1."""

    @cached_property
    def rough_rates(self) -> Floats:
        """(cells, classes): shrunk toward the table's own mean, for use before the base rate is known."""
        table = self.table
        if table.sizes is None or table.regions is not None:
            return off_zero(table.rates, self.floor)
        mean = off_zero(normalise(people_in_cells(table)) @ table.rates)
        most = 20 * table.trials if table.quantity else 10 / mean.min()
        strength = min(typical_strength(table.rates, table.sizes, mean), most)
        return off_zero(blend(table.rates, table.sizes, mean, strength), self.floor)


def steadied(table: Table) -> Steadied:
    floor = float(np.clip(table.rounding, FLOOR, _HIGHEST_FLOOR))
    steady = table if table.sizes is not None else smoothed_over_age(table)
    if table.quantity is None and (revealed := revealed_sizes(table)) is not None:
        sizes, trust = revealed
        stated = _EXACT if table.sizes is None else table.sizes
        steady = replace(steady, sizes=1 / (trust / sizes + (1 - trust) / stated))
    return Steadied(table, steady, floor)
