"""A list bound to the tables, to the population that they are about, and to the column of known outcomes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.core.tables import Table
from probjoin_cli.io.people import Batch
from probjoin_cli.matching.births import BirthSource
from probjoin_cli.matching.join import TableJoin
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.known import Known
from probjoin_cli.matching.misses import Misses
from probjoin_cli.matching.population import Population


class Matched(NamedTuple):
    """Of those people of a batch who are in the population."""

    cells: Ints
    """(tables, people): each person's cell, or -1."""
    outcomes: Ints | None
    """Each person's class or -1, if there is a column of known outcomes."""
    rows: Ints | None
    """Their rows in the batch, unless they are all of it."""
    values: Floats | None = None
    """The known values of a numeric outcome, or NaN. `outcomes` then holds their codes."""
    groups: Ints | None = None
    """Each person's cell in the table of known results, or -1."""

    def only(self, places: Ints) -> "Matched":
        outcomes, values, groups = (
            None if each is None else each[places] for each in (self.outcomes, self.values, self.groups)
        )
        return Matched(
            self.cells.take(places, axis=1),
            outcomes,
            places if self.rows is None else self.rows[places],
            values,
            groups,
        )


class Matcher:
    def __init__(
        self,
        tables: Sequence[Table],
        joins: Sequence[TableJoin],
        keys: ListKeys,
        applies_to: Mapping[str, Any],
        known: Known | None,
        groups: TableJoin | None = None,
    ) -> None:
        self.tables, self.joins, self.known, self._groups = tables, joins, known, groups
        self.has_groups = groups is not None
        self.population = Population(keys, tables, applies_to)
        key_joins = [
            *(key for join in (*joins, *filter(None, [groups])) for key in join.keys.values()),
            *self.population.joins,
        ]
        self._first_sources = [key.sources[0] for key in key_joins]
        sources = [source for key in key_joins for source in key.sources]
        places = {place for source in sources for place in (*source.places, *source.guard_places)}
        self.columns = sorted({*places, *([known.column] if known else [])})
        """The places in the header that a pass must read."""
        self.births: list[BirthSource] = [each for each in keys.births if each.places[0] in places]

    def __call__(self, batch: Batch) -> Matched:
        cells = np.empty((len(self.joins), len(batch)), np.intp)
        for join, out in zip(self.joins, cells, strict=True):
            join.find(batch, out)
        outcomes, values = self.known.outcomes(batch) if self.known else (None, None)
        groups = None
        if self._groups:
            self._groups.find(batch, found := np.empty(len(batch), np.intp))
            # The row of a wider place is no result of a person's own group.
            groups = np.where(self._groups.missed(found), -1, found)
        everyone, outside = (
            Matched(cells, outcomes, None, values, groups),
            self.population.outside(batch, cells),
        )
        return everyone if outside is None else everyone.only(np.flatnonzero(~outside))

    def read_columns(self, batch: Batch) -> None:
        for source in self._first_sources:
            source.of(batch)
        if self.known:
            batch.column(self.known.column)

    def misses(self, batch: Batch, matched: Matched) -> Misses:
        people = matched.cells.shape[1]
        misses = Misses.none(len(self.joins), people, len(batch) - people)
        for index, (join, cells) in enumerate(zip(self.joins, matched.cells, strict=True)):
            if len(missed := np.flatnonzero(join.missed(cells))):
                rows = missed if matched.rows is None else matched.rows[missed]
                known = 0 if matched.outcomes is None else np.count_nonzero(matched.outcomes[missed] >= 0)
                if (asked := (join, rows.tobytes())) not in batch.memo:
                    batch.memo[asked] = join.reasons(batch, rows), join.commonest(batch, rows)
                misses.by_reason[index], commonest = batch.memo[asked]
                misses.fallback[index] = np.count_nonzero(cells[missed] >= 0)
                misses.estimated[index] = len(missed) - known
                misses.keys[index].update(commonest)
        return misses
