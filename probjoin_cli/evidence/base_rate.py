"""The base rate, which is the rate in the population that the tables describe, and each table's own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import FLOOR, from_log_odds, log_odds, normalise, off_zero
from probjoin_cli.core.tables import Table
from probjoin_cli.evidence.clues import gather_clues, stated_rate
from probjoin_cli.evidence.coverage import is_whole, left_out
from probjoin_cli.evidence.overall import Clues, posterior
from probjoin_cli.evidence.overlap import Overlap
from probjoin_cli.evidence.steady import Steadied
from probjoin_cli.evidence.summary import SHORT_LIST, Profiles

_LONG_LIST = 200
_PLAINLY_APART = 0.4  # in log-odds


@dataclass(frozen=True, eq=False)
class Overall:
    """One table's own overall rate."""

    rates: Floats
    source: str
    """`Total row`, `counts`, `list`, `estimated` or `plain mean`."""
    left_out: float
    """From 0 for a table of everyone to 1 for a small part of the population."""

    @property
    def is_stated(self) -> bool:
        return self.source in ("Total row", "counts")


@dataclass(frozen=True, eq=False)
class BaseRate:
    rates: Floats
    source: str
    """`given`, `tables` (Total rows or counts), `list` (the tables' means over the list) or `assumed`."""
    tables: tuple[str, ...]
    """The tables that it was taken from."""
    overall: tuple[Overall, ...]
    """For each table."""
    selected: float | None = None
    """The probability that the list is no random sample of the population. None if it was not read, or is short."""

    def references(self, reach: float) -> list[Floats | None]:
        """What each table's evidence is measured against, unless that is the base rate.

        For a table of everyone it is its own overall rate. The more a table leaves out, the more its distance
        from the others is evidence.
        """
        parts = np.array([each.left_out for each in self.overall])[:, None]
        own, base = log_odds(np.array([each.rates for each in self.overall])), log_odds(self.rates)
        is_found = np.array([each.source != "plain mean" for each in self.overall])
        votes = is_found * (1 - parts[:, 0]) ** 2
        others, follows_base = base, self.source != "given" or not votes.any()
        if not follows_base:
            # A given rate shifts a table that is like the others, but a town that is plainly apart keeps its rate.
            median = weighted_median(own, normalise(votes))
            apart = parts**3 * (own - median) ** 2 / ((own - median) ** 2 + (reach * _PLAINLY_APART) ** 2)
            others = base + (1 - apart) * min(votes.sum(), 1) * (median - base)
        references: list[Floats | None] = list(from_log_odds(own + parts * (others - own)))
        for index, each in enumerate(self.overall):
            if not is_found[index] or (each.left_out == 1 and follows_base):
                references[index] = None
            elif each.left_out == 0:
                references[index] = each.rates
        return references

    @property
    def origin(self) -> str:
        names = ", ".join(self.tables)
        return {
            "given": "given",
            "tables": f"from the totals or counts of {names}",
            "list": f"from {names}, with the help of this list",
            "assumed": f"assumed from the rates in {names}",
        }[self.source]


@dataclass(frozen=True, eq=False)
class FoundRate:
    """A base rate, and what the rest of the fit needs to know about how it was found."""

    base: BaseRate
    typical: float = 0.0
    """From 0 to 1: how far the list may stand in for the population."""
    covariances: Floats | None = None
    """(classes, tables, tables): the errors of the tables' overall rates, in log-odds."""
    votes: Floats | None = None
    """(tables,): each table's share in the base rate."""


def textbook_base_rate(steadied: Sequence[Steadied], given: Floats | None) -> FoundRate:
    """From what the tables state and nothing else: the median of their Totals or counts, else of their means."""
    tables = [each.table for each in steadied]
    overall = tuple(as_stated(each.table, each.floor) for each in steadied)
    if given is not None:
        return FoundRate(BaseRate(given, "given", (), overall))
    whole = [t for t, each in enumerate(overall) if is_whole(each.left_out)] or range(len(tables))
    stated = [t for t in whole if overall[t].is_stated]
    used = stated or whole
    rates = off_zero(np.median([overall[t].rates for t in used], axis=0))
    return FoundRate(
        BaseRate(rates, "tables" if stated else "assumed", (*(tables[t].name for t in used),), overall)
    )


def as_stated(table: Table, floor: float = FLOOR) -> Overall:
    stated = stated_rate(table, floor)
    if stated is None:
        return Overall(off_zero(table.rates.mean(axis=0)), "plain mean", left_out(table))
    source = "counts" if table.margin(frozenset()) is None else "Total row"
    return Overall(stated, source, left_out(table))


def estimated_base_rate(steadied: Sequence[Steadied], people: Profiles, given: Floats | None) -> FoundRate:
    """The median of the tables' own overall rates, as the model in `overall` finds them."""
    tables = [each.table for each in steadied]
    stated = [as_stated(each.table, each.floor) for each in steadied]
    is_stated = np.array([each.is_stated for each in stated])
    voices = np.array(Overlap(tables).voices)
    clues = gather_clues(steadied, people)
    found = posterior(clues, None, tables[0].reach)
    means, covariances = found.means, found.covariances
    typical = (1 - found.selected) * people.people / (people.people + _LONG_LIST)

    # A given rate must not move what is already fixed: measuring each table against more would lower the scores.
    fixed = max(np.interp(typical, [0.05, 0.3], [0, 1]), (is_stated * (1 - clues.left_out)).max())
    if given is not None and len(set(voices)) == 1:
        means, covariances = np.tile(log_odds(given)[:, None], len(tables)), 0 * covariances
    elif given is not None and fixed < 1:
        helped = posterior(clues, log_odds(given), tables[0].reach)
        means = fixed * means + (1 - fixed) * helped.means
        covariances = fixed * covariances + (1 - fixed) * helped.covariances

    if given is None or len(set(voices)) > 1:
        # An overall rate lies among the table's own.
        lowest, highest = (
            log_odds(np.array([end(each.rough_rates, axis=0) for each in steadied]))
            for end in (np.min, np.max)
        )
        means = means.clip(lowest.T, highest.T)

    from_list = (typical > 0.5) & (clues.matched > SHORT_LIST)
    overall = tuple(
        Overall(each.rates, each.source, part)
        if is_stated[t]
        else Overall(from_log_odds(means[:, t]), "list" if from_list[t] else "estimated", part)
        for t, (each, part) in enumerate(zip(stated, clues.left_out.tolist(), strict=True))
    )
    selected = found.selected if people.people >= SHORT_LIST else None
    if given is not None:
        base = BaseRate(given, "given", (), overall, selected)
        return FoundRate(base, typical, covariances, np.zeros(len(tables)))

    votes = _votes(clues, voices)
    used = [t for t in range(len(tables)) if votes[t] > 0.05 * votes.max()]
    unstated = "list" if from_list[used].any() else "assumed"
    source = "tables" if is_stated[used].any() else unstated
    rates = from_log_odds(weighted_median(log_odds(np.array([each.rates for each in overall])), votes))
    base = BaseRate(rates, source, tuple(tables[t].name for t in used), overall, selected)
    return FoundRate(base, typical, covariances, votes)


def _votes(clues: Clues, voices: Floats) -> Floats:
    """Tables with the same keys share one vote. Tables of a part count only where no other does."""
    votes = ((1 - clues.left_out) ** 2 + 1e-9) / np.bincount(voices)[voices]
    return votes / votes.sum()


def weighted_median(values: Floats, shares: Floats) -> Floats:
    """Of each column. With equal shares it is the usual median, and it never jumps as the shares change.

    It is the mean of the values over a middle slice of the shares, as wide as one table's.
    """
    order = np.argsort(values, axis=0)
    ends = np.cumsum(shares[order], axis=0)
    half_width = (shares**2).sum() / 2
    inside = np.minimum(ends, 0.5 + half_width) - np.maximum(ends - shares[order], 0.5 - half_width)
    return np.average(np.take_along_axis(values, order, axis=0), axis=0, weights=np.maximum(inside, 0))
