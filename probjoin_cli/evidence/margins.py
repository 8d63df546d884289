"""How one table's cells lie inside those of a coarser one."""

from collections.abc import Collection
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.core.tables import Table
from probjoin_cli.matching.kinds import containers, kind_of
from probjoin_cli.matching.kinds.age import holds_another

# A guess reads every label, and several steps of a fit ask for it.
_GUESSES: WeakKeyDictionary[Table, Floats] = WeakKeyDictionary()


def people_in_cells(table: Table) -> Floats:
    """Counts that add up to the population: a band such as 60+ beside 60-69 and 70+ counts as nobody.

    Without counts they are a guess, on any scale.
    """
    people = _guessed_counts(table) if table.counts is None else table.counts
    if "age" not in table.keys:
        return people
    place = table.keys.index("age")
    return np.where(holds_another(table.labels[place])[table.cells[:, place]], 0.0, people)


def _guessed_counts(table: Table) -> Floats:
    if table not in _GUESSES:
        people = np.ones(len(table.rates))
        for key, labels, codes in zip(table.keys, table.labels, table.cells.T, strict=True):
            people *= kind_of(key).usual_sizes(labels)[codes]
        _GUESSES[table] = people
    return _GUESSES[table]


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
        finer = max(
            (each for each in table.keys if key in containers(each)), key=lambda each: len(containers(each))
        )
        place = table.keys.index(finer)
        index: dict[str | None, int] = {holder: number for number, holder in enumerate(labels)}
        mapping = np.array(
            [index.get(kind_of(finer).holder(label, key), -1) for label in table.labels[place]]
        )
    return mapping[table.cells[:, place]]


def _flat(cells: Ints, shape: list[int]) -> Ints:
    return np.asarray(np.ravel_multi_index(tuple(cells.T), shape))
