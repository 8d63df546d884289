"""Work done once per table: what its evidence is measured against, its shrunk rates, its margins."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import normalise, off_zero, shifted
from probjoin_cli.core.tables import Table
from probjoin_cli.evidence.base_rate import BaseRate
from probjoin_cli.evidence.coverage import is_whole, left_out
from probjoin_cli.evidence.margins import locate, people_in_cells, summed_to
from probjoin_cli.evidence.overlap import Keys, Overlap
from probjoin_cli.evidence.shrinkage import blend, prior_strength
from probjoin_cli.evidence.steady import Steadied
from probjoin_cli.evidence.summary import SHORT_LIST, Profiles

_PEOPLE_OF_A_GUESS = 50.0
_CELLS_TRIED = 5000


@dataclass(frozen=True, eq=False)
class Prepared:
    table: Table
    own_base: Floats | None
    """What the table's evidence is measured against, unless that is the base rate."""
    rates: Floats
    """(cells, classes): after shrinkage, and never 0 or 1."""
    strength: float
    """How many people the prior is worth, if the table has sample sizes."""
    floor: float
    """How far its rates are kept from 0 and 1."""
    margins: Mapping[Keys, Floats]
    """(cells, classes) for each set of keys shared with another table: the evidence of those keys alone."""

    @property
    def worth(self) -> Floats | None:
        """(cells,): the sample size that each shrunk rate is worth."""
        return None if self.table.sizes is None else self.table.sizes + self.strength


def prepare(
    steadied: Sequence[Steadied], base: BaseRate, people: Profiles, typical: float
) -> tuple[Prepared, ...]:
    """`typical` says how far the list may stand in for the counts that a table lacks."""
    tables = [each.table for each in steadied]
    own = base.references(tables[0].reach)
    populations = [_population(table, people, index, typical) for index, table in enumerate(tables)]
    shrinker = _Shrinker(steadied, [base.rates if rates is None else rates for rates in own], populations)
    overlap = Overlap(tables)
    prepared = []
    for index, each in enumerate(steadied):
        rates, strength = shrinker.shrink(each.table)
        margins = {keys: shrinker.margin(each.table, keys) for keys in overlap.shared_margins(index)}
        if each.published.sizes is None:
            prepared.append(Prepared(each.published, own[index], rates, 0.0, each.floor, margins))
        else:
            prepared.append(Prepared(each.table, own[index], rates, strength, each.floor, margins))
    return tuple(prepared)


def _population(table: Table, people: Profiles, index: int, typical: float) -> Floats:
    """The people in each cell, for adding a table up to its margins."""
    guess = people_in_cells(table)
    if table.counts is not None or len(table.keys) == 1 or not typical:
        return guess
    visits = people.by_cell(index, len(guess))
    # Cells that few people visit are filled out as if the keys were unrelated.
    unrelated = np.prod([np.bincount(codes, visits + 0.1)[codes] for codes in table.cells.T], axis=0)
    listed = (visits + normalise(unrelated) * (SHORT_LIST + 2 * len(guess))) * (guess > 0)
    # A margin weighted by a chosen list would take away the very trait that it was chosen for.
    trust = np.interp(typical, [0.3, 0.8], [0, 1])
    return trust * normalise(listed) + (1 - trust) * normalise(guess)


def coarser_places(table: Table, tables: Sequence[Table]) -> list[Table]:
    """For a table by place alone, the tables of the places that contain it, finest first."""
    coarser = table.containers(table.keys[0]) if len(table.keys) == 1 else ()
    return [other for place in coarser for other in tables if other.keys == (place,)]


class _Shrinker:
    """Shrinks tables and their margins, coarsest first. A margin bears its table's name."""

    def __init__(
        self, steadied: Sequence[Steadied], references: Sequence[Floats], populations: Sequence[Floats]
    ) -> None:
        self._tables = [each.table for each in steadied]
        names = [table.name for table in self._tables]
        self._references = dict(zip(names, references, strict=True))
        self._floors = {each.table.name: each.floor for each in steadied}
        self._populations = dict(zip(self._tables, populations, strict=True))
        self._done: dict[Table, tuple[Floats, float]] = {}

    def shrink(self, table: Table) -> tuple[Floats, float]:
        floor = self._floors[table.name]
        if table.sizes is None or table.regions is not None:
            return off_zero(table.rates, floor), 0.0
        if table not in self._done:
            priors = self._priors(table)
            seen = slice(None) if table.suppressed is None else ~table.suppressed
            strength = self._within_places(
                table, prior_strength(table.rates[seen], table.sizes[seen], priors[seen], table.trials)
            )
            self._done[table] = off_zero(blend(table.rates, table.sizes, priors, strength), floor), strength
        return self._done[table]

    def margin(self, table: Table, keys: Keys) -> Floats:
        return self._evidence_from(table, self._margins(table, keys, pooling=True))

    def _priors(self, table: Table) -> Floats:
        """What each cell is pulled toward. One town's small precincts are like that town, not like the nation."""
        assert table.sizes is not None
        priors = off_zero(shifted(self._references[table.name], self._coarser_evidence(table)))
        part = left_out(table)
        if not part or len(priors) == 1:
            return priors
        shares = normalise(people_in_cells(table))
        expected, sample = shares @ priors, 1 / (shares**2 @ (1 / table.sizes))
        found = blend(
            (shares @ table.rates)[None, :], np.array([sample]), expected, _PEOPLE_OF_A_GUESS * table.trials
        )[0]
        return off_zero(shifted(priors, part * np.log(found / expected)))

    def _coarser_evidence(self, table: Table) -> Floats:
        if len(table.keys) == 1:
            coarser = coarser_places(table, [*table.margins, *self._tables])
            return self._evidence_from(table, iter(coarser))
        evidence = np.zeros_like(table.rates)
        for key, labels in zip(table.keys, table.labels, strict=True):
            if key in table.outermost(table.keys):
                # A margin pooled from single cells would only hand each cell its own noise.
                pooling = len(labels) <= 0.6 * len(table.rates)
                evidence += self._evidence_from(table, self._margins(table, frozenset([key]), pooling))
        return evidence

    def _margins(self, table: Table, keys: Keys, pooling: bool) -> Iterator[Table]:
        """Tables over exactly these keys, the most trustworthy first."""
        larger = [table] + [t for t in self._tables if t is not table and keys < frozenset(t.keys)]
        totals = [other.margin(keys) for other in larger]
        separate = [other for other in self._tables if frozenset(other.keys) == keys]
        yield from (found for found in [totals[0], *separate, *totals[1:]] if found is not None)
        if pooling:
            counted = [t for t in larger if t.counts is not None and is_whole(left_out(t, except_keys=keys))]
            for other in [*counted, table]:
                known = self._populations.get(other)
                yield summed_to(other, keys, people_in_cells(other) if known is None else known)

    def _evidence_from(self, table: Table, candidates: Iterator[Table]) -> Floats:
        """For each cell, the evidence of the first candidate that holds it; none if none does."""
        evidence = np.zeros_like(table.rates)
        open_cells = np.ones(len(evidence), dtype=bool)
        while open_cells.any() and (coarser := next(candidates, None)) is not None:
            holders = locate(table, coarser)
            found = open_cells & (holders >= 0)
            evidence[found] = np.log(self.shrink(coarser)[0][holders[found]] / self._references[coarser.name])
            open_cells &= ~found
        return evidence

    def _within_places(self, table: Table, strength: float) -> float:
        """A ZIP code does not tell its county, so the spread between counties is taken off that of ZIPs."""
        some = table.only(np.arange(0, len(table.rates), len(table.rates) // _CELLS_TRIED + 1))
        spreads = [
            (self._spread(coarser), (locate(some, coarser) >= 0).mean() > 0.5)
            for coarser in coarser_places(table, self._tables)
        ]
        if not spreads or spreads[0][1]:
            return strength
        unexplained = spreads[0][0] - next((spread for spread, located in spreads if located), 0.0)
        spread = 1 / (strength + 1)
        return 1 / float(np.clip(spread - unexplained, spread / 10, spread)) - 1

    def _spread(self, table: Table) -> float:
        """The share of the outcome's variance that lies between the table's cells."""
        reference = self._references[table.name]
        distances = ((self.shrink(table)[0] - reference) ** 2 / reference).sum(axis=1)
        return float(np.average(distances, weights=people_in_cells(table))) / (len(reference) - 1)
