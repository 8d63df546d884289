"""What the outcomes of a run share while they are set up, so that nothing is matched twice."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import fields

import numpy as np

from probjoin_cli.core.tables import Table
from probjoin_cli.errors import ProbjoinError
from probjoin_cli.io.people import People
from probjoin_cli.matching.binding import bind
from probjoin_cli.matching.births import BirthSource
from probjoin_cli.matching.join import TableJoin
from probjoin_cli.matching.keys import ListKeys, Matching
from probjoin_cli.options import Settings


class Steps:
    """With `keep_going`, the error of a step is collected and not raised, and the work goes on with what is left."""

    def __init__(self, keep_going: bool) -> None:
        self.keep_going = keep_going
        self.errors: list[ProbjoinError] = []

    @contextmanager
    def __call__(self) -> Iterator[None]:
        try:
            yield
        except ProbjoinError as error:
            if not self.keep_going:
                raise
            self.errors.append(error)


class Common:
    def __init__(self, people: People, steps: Steps) -> None:
        self.people, self.steps = people, steps
        self.keys: dict[object, ListKeys] = {}
        self.settled: set[BirthSource] = set()
        """The columns of births whose order of day and month has been looked for."""
        self._joins: list[tuple[Table, ListKeys, TableJoin]] = []

    def keys_for(self, owner: object, settings: Settings, zip_digits_seen: int | None) -> ListKeys:
        """Each owner's are its own, because its crosswalks are."""
        matching = Matching(**{each.name: getattr(settings, each.name) for each in fields(Matching)})
        alike = next((each for each in self.keys.values() if each.matching == matching), None)
        self.keys[owner] = copy(alike) if alike else ListKeys(self.people, matching, zip_digits_seen)
        self.keys[owner].crosswalks = []
        return self.keys[owner]

    def join(self, table: Table, keys: ListKeys) -> TableJoin:
        for other, their_keys, join in self._joins:
            if _route(table, keys) == _route(other, their_keys) and np.array_equal(table.cells, other.cells):
                return join
        self._joins.append((table, keys, bind(table, keys)))
        return self._joins[-1][2]


def _route(table: Table, keys: ListKeys) -> tuple[object, ...]:
    """All but its cells that decides who matches a table."""
    crosswalks = [each and vars(each) for each in (table.crosswalk, *keys.crosswalks)]
    return table.keys, table.labels, table.aliases, table.other, table.american, keys.matching, crosswalks
