"""Whom the outcome is about. Anyone else gets no score."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Bools, Ints
from probjoin_cli.core.tables import Table
from probjoin_cli.errors import DataError, Option, UsageError
from probjoin_cli.io.people import Batch
from probjoin_cli.matching.join import KeyJoin
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.kinds.zips import is_short
from probjoin_cli.matching.misses import REASONS, UNLISTED
from probjoin_cli.matching.us.geoids import LEVELS, is_whole
from probjoin_cli.matching.us.homes import lacks_parents

_ADULT = 18


class _Among:
    """Tells who has one of some labels of a key, and who has another."""

    def __init__(self, keys: ListKeys, key: str, given: Any) -> None:
        kind = kind_of(key)
        labels = sorted({kind.table_label(each) for text in _listed(given) for each in text.split("|")})
        if not all(label and kind.is_possible(label) for label in labels):
            raise UsageError((Option("applies_to"), f": {given!r} is no {key}"))
        if not (sources := keys.sources(key, labels, kind.is_american(labels))):
            hint, remedy = keys.lack(key, labels)
            raise DataError((Option("applies_to"), f" needs the people's {key}; ", *hint), remedy)
        if key in LEVELS[1:] and lacks_parents(labels) and any(map(is_whole, sources[0].top(keys.people))):
            raise UsageError((Option("applies_to"), f": say where {given!r} is, as in 'Cook County, IL'"))
        if key == "zip" and any(map(is_short, _listed(given))):
            raise UsageError(
                (Option("applies_to"), f": {given!r} is no whole ZIP code"), "for a prefix, the key is zip3"
            )
        self.join = KeyJoin(key, labels, sources)
        index = self.join.index
        self._is_held = np.zeros(len(REASONS) + index.slots, bool)
        held = np.arange(index.slots) if index.covered is None else np.concatenate(index.covered)
        self._is_held[len(REASONS) + held] = True

    def has_one(self, batch: Batch, rows: Ints) -> Bools:
        return self._is_held.take(self.join.slots(batch, rows))

    def has_another(self, batch: Batch) -> Bools:
        slots = self.join.slots(batch)
        return (slots >= UNLISTED) & ~self._is_held.take(slots)


class Population:
    """Someone whose key is blank or invalid may be in it, and so is scored."""

    def __init__(self, keys: ListKeys, tables: Sequence[Table], applies_to: Mapping[str, Any]) -> None:
        self._rules = [_Among(keys, key, given) for key, given in applies_to.items()]
        self.described = [f"{key} {' or '.join(_listed(given))}" for key, given in applies_to.items()]
        self.joins = [rule.join for rule in self._rules]
        self._children: _Among | None = None
        self._by_age = [index for index, table in enumerate(tables) if "age" in table.keys]
        youngest = min((tables[index].youngest or 0 for index in self._by_age), default=0)
        if youngest and "age" not in applies_to:
            limit = min(youngest, _ADULT)
            self._children = _Among(keys, "age", f"under {limit}")
            self.described.append(f"age {limit}+")

    def outside(self, batch: Batch, cells: Ints) -> Bools | None:
        """None if nobody is."""
        outside = np.zeros(len(batch), bool)
        for rule in self._rules:
            outside |= rule.has_another(batch)
        if self._children and len(rows := np.flatnonzero(cells[self._by_age[0]] < 0)):
            outside[rows] |= self._children.has_one(batch, rows)
        return outside if outside.any() else None


def _listed(given: Any) -> list[str]:
    return [str(each) for each in (given if isinstance(given, list | tuple) else [given])]
