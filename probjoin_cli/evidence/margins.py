"""How one table's cells lie inside those of a coarser one."""

from collections.abc import Collection
from dataclasses import replace
from itertools import repeat
from weakref import WeakKeyDictionary

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.core.tables import Table
from probjoin_cli.matching.kinds import kind_of

# Finding them reads every label, and several steps of a fit ask for them.
_PEOPLE: WeakKeyDictionary[Table, Floats] = WeakKeyDictionary()


def people_in_cells(table: Table) -> Floats:
    """Counts that add up to the population: 60+ beside 60-69, or a state beside its counties, counts as nobody.

    Without counts they are a guess, on any scale.
    """
    if table not in _PEOPLE:
        people = np.ones(len(table.rates)) if table.counts is None else table.counts
        for key, labels, codes in zip(table.keys, table.labels, table.cells.T, strict=True):
            if table.counts is None:
                people = people * kind_of(key).usual_sizes(labels)[codes]
            people = np.where(kind_of(key).holds_another(labels)[codes], 0.0, people)
        _PEOPLE[table] = people
    return _PEOPLE[table]


def summed_to(table: Table, keys: Collection[str], people: Floats) -> Table:
    """The table summed over its other keys, with so many people in each cell."""
    places = [place for place, key in enumerate(table.keys) if key in keys]
    shape = [len(table.labels[place]) for place in places]
    _, first, group = np.unique(_flat(table.cells[:, places], shape), return_index=True, return_inverse=True)
    fewer_keys = replace(
        table,
        keys=tuple(table.keys[place] for place in places),
        labels=tuple(table.labels[place] for place in places),
        cells=table.cells[:, places],
        margins=(),
        regions=None,
        suppressed=None,
        covers=None,
    )
    # A group made only of wide bands still needs a rate.
    return fewer_keys.pooled(group, first, np.maximum(people, 1e-9 * people.mean()))


def locate(table: Table, coarser: Table) -> Ints:
    """For each cell of `table`, the cell of `coarser` that holds it, or -1."""
    wanted = np.stack([_labels_in(table, *key) for key in zip(coarser.keys, coarser.labels, strict=True)], 1)
    shape = [len(labels) for labels in coarser.labels]
    present, sought = _flat(coarser.cells, shape), _flat(np.maximum(wanted, 0), shape)
    order = np.argsort(present)
    nearest = order[np.searchsorted(present, sought, sorter=order).clip(max=len(present) - 1)]
    return np.where((present[nearest] == sought) & (wanted >= 0).all(axis=1), nearest, -1)


def _labels_in(table: Table, key: str, labels: tuple[str, ...]) -> Ints:
    if key in table.keys:
        place = table.keys.index(key)
        mapping = kind_of(key).holding(table.labels[place], labels)
    else:
        inside = (each for each in table.keys if key in table.containers(each))
        finer = max(inside, key=lambda each: len(table.containers(each)))
        place = table.keys.index(finer)
        index: dict[str | None, int] = {holder: number for number, holder in enumerate(labels)}
        mapping = np.array(list(map(index.get, kind_of(finer).holders(table.labels[place], key), repeat(-1))))
    return mapping[table.cells[:, place]]


def _flat(cells: Ints, shape: list[int]) -> Ints:
    return np.asarray(np.ravel_multi_index(tuple(cells.T), shape))
