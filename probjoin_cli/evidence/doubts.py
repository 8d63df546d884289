"""Refusals and warnings about the base rate."""

from collections.abc import Sequence

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import FLOOR, log_odds
from probjoin_cli.core.tables import Table
from probjoin_cli.errors import Assumption, DataError, Option, rounded
from probjoin_cli.evidence.base_rate import BaseRate, FoundRate
from probjoin_cli.evidence.coverage import is_whole

# In log-odds. Near one half, 0.4 is ten points.
_FAR_APART = 0.4
_REAL_DOUBT = 0.25
_RARE_CLASS = 0.05
_MOSTLY_A_PART = 0.75
_BASE_RATE = Option("base_rate")
_FOR_A_LIST = "; for a list that is known to differ from it, use "


def refuse_impossible(base: BaseRate, tables: Sequence[Table]) -> None:
    """A whole population's rate lies among its groups' rates. If not, the rate is meant for something else."""
    unstated = [
        table.name
        for table, overall in zip(tables, base.overall, strict=True)
        if is_whole(overall.left_out) and not overall.is_stated
    ]
    rates = np.concatenate([table.rates for table in tables])
    low, high = rates.min(axis=0), rates.max(axis=0)
    outside = np.maximum(low - base.rates, base.rates - high).round(9)
    if base.source == "given" and unstated and outside.max() > 2 * FLOOR:
        worst = int(outside.round(7).argmax())
        given, lowest, highest = tables[0].in_own_units(
            np.array([base.rates[worst], low[worst], high[worst]])
        )
        raise DataError(
            f"the base rate {given:g}{_for_class(tables, worst)} lies outside the rates of every "
            f"table ({lowest:g} to {highest:g}), though {unstated[0]} covers everyone",
            (
                _BASE_RATE,
                " is the rate of the population that the tables describe",
                _FOR_A_LIST,
                Option("target_rate"),
            ),
        )


def refuse_assumed(base: BaseRate, tables: Sequence[Table], estimator: str) -> None:
    """The textbook formula divides by the base rate once for each further table, so a guess will not do."""
    if base.source == "assumed" and len(tables) > 1:
        classes = tables[0].classes
        blank = Option("base_rate", ... if len(tables[0].shown_classes) == 1 else dict.fromkeys(classes, ...))
        raise DataError(
            f"{estimator} needs the rate of the population that the tables describe, and no table that covers "
            "everyone has counts or a Total row",
            ("Give it with ", blank, ", or use the default estimator, which estimates it"),
        )


def disagreement(base: BaseRate, tables: Sequence[Table]) -> list[Assumption]:
    """A warning if tables of everyone are further apart than a change of year or survey explains."""
    own = {
        table.name: overall.rates
        for table, overall in zip(tables, base.overall, strict=True)
        if overall.left_out < _MOSTLY_A_PART and overall.source != "plain mean"
    }
    if len(own) < 2 or base.source == "given":
        return []
    rates = np.array(list(own.values()))
    gaps = np.ptp(log_odds(rates), axis=0) * _common_classes(rates.max(axis=0))
    worst = int(np.argmax(gaps.round(9)))
    if gaps[worst] < _FAR_APART * tables[0].reach:
        return []
    figures = ", ".join(
        f"{name} {rounded(tables[0].in_own_units(each[worst]), 3)}" for name, each in own.items()
    )
    finding = (
        f"the tables' overall rates{_for_class(tables, worst)} disagree ({figures}), which usually means "
        "different denominators"
    )
    of_a_part = (
        ' settles it. If one table describes only a part of the population, say covers = "part" for it'
    )
    return [Assumption(finding, ("their median is used unless ", _BASE_RATE, of_a_part))]


def base_rate_error(estimate: FoundRate, weights: Floats) -> Floats:
    """(classes,): the standard error, in log-odds, that the tables' overall rates leave in every score.

    `weights` is each table's mean weight in a score.
    """
    base = estimate.base
    if estimate.covariances is None or estimate.votes is None:
        return np.zeros(len(base.rates))
    parts = np.array([overall.left_out for overall in base.overall])
    # An error in a table's overall rate enters through the base rate, and leaves again through its evidence.
    slopes = estimate.votes * (1 - weights @ parts) - weights * (1 - parts)
    odds = log_odds(np.array([overall.rates for overall in base.overall]))
    # Sources that differ leave their own median in doubt.
    between = estimate.votes @ (odds - estimate.votes @ odds) ** 2
    sources = between * (estimate.votes**2).sum() * (1 - weights @ parts) ** 2
    return np.sqrt(np.maximum(slopes @ estimate.covariances @ slopes, 0) + sources)


def real_doubt(base: BaseRate, tables: Sequence[Table], error: Floats) -> list[Assumption]:
    worst = int(np.argmax((error * _common_classes(base.rates)).round(9)))
    unstated = [t.name for t, overall in zip(tables, base.overall, strict=True) if not overall.is_stated]
    if error[worst] < _REAL_DOUBT * tables[0].reach or not unstated or base.source == "given":
        return []
    rate = base.rates[worst]
    low, high = 1 / (1 + np.exp(-log_odds(rate) + np.array([2, -2]) * error[worst]))
    digits = 3 if tables[0].quantity else 2
    usual, low, high = (rounded(tables[0].in_own_units(each), digits) for each in (rate, low, high))
    finding = (
        f"the level of the scores is in doubt: a score of {usual}{_for_class(tables, worst)} could be "
        f"anywhere from {low} to {high}, because this list does not show the overall rate of "
    )
    return [
        Assumption(
            finding + ", ".join(unstated), ("Give the tables counts or a Total row, or give ", _BASE_RATE)
        )
    ]


def _common_classes(rates: Floats) -> Floats:
    """Among several classes, a rare one's log-odds may stray far and move no score much."""
    return (rates > _RARE_CLASS) | (len(rates) == 2)


def _for_class(tables: Sequence[Table], place: int) -> str:
    return f" for {tables[0].classes[place]}" if len(tables[0].classes) > 2 else ""
