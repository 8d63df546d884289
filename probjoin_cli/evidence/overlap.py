"""What the keys reveal about overlap between tables, so that it is counted once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from probjoin_cli.core.tables import Table

Keys = frozenset[str]


@dataclass(frozen=True)
class Part:
    """What one table adds for people who are matched in a given set of tables."""

    share: float
    """1 if it speaks, 1/n among n tables with the same keys, 0 if a finer table speaks for it."""
    margins: tuple[tuple[Keys, int], ...] = ()
    """Margins that other tables have already counted, and how many times to take each off."""


class Overlap:
    def __init__(self, tables: Sequence[Table]) -> None:
        self._keys = [frozenset(table.keys) for table in tables]
        self._scopes = [_places(table).union(table.keys) for table in tables]
        self.voices = [self._scopes.index(scope) for scope in self._scopes]
        """Tables with the same keys have one voice: that of the first of them."""
        # Finer tables speak first. Between equals the larger does: the smaller one's margins are surer.
        self.order = sorted(
            range(len(tables)),
            key=lambda t: (
                -len(_places(tables[t])),
                -len(self._scopes[t]),
                -len(tables[self.voices[t]].rates),
                self.voices[t],
            ),
        )
        self.neighbours = [
            [u for u in self.order if u != t and self._keys[t] & self._scopes[u] and self._affects(u, t)]
            for t in range(len(tables))
        ]
        """For each table, those whose match changes its part."""

    def part(self, table: int, matched: Iterable[int]) -> Part:
        """`matched` are those of the table's neighbours that have a rate for the person."""
        matched = list(matched)
        others = [u for u in matched if self.voices[u] != self.voices[table]]
        shared = frozenset(self._keys[table] & self._scopes[u] for u in others)
        if self._keys[table] in shared:
            return Part(0.0)
        return Part(1 / (1 + len(matched) - len(others)), _counted_once(shared))

    def shared_margins(self, table: int) -> list[Keys]:
        """Every margin that `part` can name for this table."""
        shared = {self._keys[table] & self._scopes[u] for u in self.neighbours[table]}
        return _with_intersections(shared - {self._keys[table]})

    def _affects(self, other: int, table: int) -> bool:
        return self.voices[other] == self.voices[table] or self.order.index(other) < self.order.index(table)


def _places(table: Table) -> Keys:
    """Its keys that are places, and the coarser places that they imply."""
    return frozenset(table.within).intersection(table.keys).union(*map(table.containers, table.keys))


def _with_intersections(sets: Iterable[Keys]) -> list[Keys]:
    """Largest first, without the empty set."""
    closed: set[Keys] = set()
    for keys in sets:
        closed |= {keys} | {keys & other for other in closed}
    return sorted(closed - {frozenset()}, key=lambda keys: (-len(keys), sorted(keys)))


@cache
def _counted_once(shared: frozenset[Keys]) -> tuple[tuple[Keys, int], ...]:
    """Inclusion and exclusion over margins that themselves overlap."""
    times: dict[Keys, int] = {}
    for keys in _with_intersections(shared):
        times[keys] = 1 - sum(count for larger, count in times.items() if keys < larger)
    return tuple((keys, count) for keys, count in times.items() if count)
