"""Which outcome each table is about. Tables of different outcomes must never be averaged."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from probjoin_cli.core.probability import log_odds, off_zero
from probjoin_cli.errors import DataError
from probjoin_cli.evidence.margins import locate
from probjoin_cli.stats.reading import Reading
from probjoin_cli.stats.spec import BLANK, Spec, listed

_FAR_APART = 0.25  # in log-odds, for the usual cell
_WHEN = re.compile(
    r"(?<!\d)(19|20)\d\d([-/ –_]?[qtmw]?\d{1,4})?(?!\d)|(year|wave|period|quarter|phase)\W*\d+"
)


def refuse_mixed(readings: Sequence[Reading]) -> None:
    """Two columns or parts of one file, by the same keys and with far different rates, are two outcomes."""
    for one, other in combinations(readings, 2):
        is_twin = (one.table.sha256, set(one.table.keys)) == (other.table.sha256, set(other.table.keys))
        if (
            not is_twin
            or (one.spec.outcome and other.spec.outcome)
            or _measure(one.spec) == _measure(other.spec)
        ):
            continue
        cells = locate(one.table, other.table)
        own, theirs = (log_odds(off_zero(rates)) for rates in (one.table.rates, other.table.rates[cells]))
        if (cells >= 0).any() and np.median(np.abs(own - theirs)[cells >= 0]) > _FAR_APART * one.table.reach:
            problem = (
                f"the tables {one.table.name} and {other.table.name} have the same keys and far different figures, so "
                "they seem to be about different outcomes. Name each one's; tables that name the same are averaged"
            )
            both = "\n\n".join(replace(each.spec, outcome=BLANK).as_toml() for each in (one, other))
            raise DataError.at(
                one.spec.file, problem, f"Settle it in probjoin.toml, with each ? filled in:\n\n{both}\n"
            )


def _measure(spec: Spec) -> str:
    """What a spec takes from its file, whatever the year."""
    filters = [
        f"{column} {value}" for column, values in (spec.where or {}).items() for value in listed(values)
    ]
    columns = listed([spec.sheet, spec.rate, spec.numerator, spec.denominator, spec.classes])
    return _WHEN.sub("", " ".join(map(str, [*columns, *filters])).casefold())
