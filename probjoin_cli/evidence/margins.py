"""How one table's cells lie inside those of a coarser one."""

from collections.abc import Collection
from weakref import WeakKeyDictionary

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.core.tables import Table
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.kinds.age import holds_another
from probjoin_cli.matching.kinds.places import NESTING, containing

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
    return np.where(holds_another(table.levels[place])[table.cells[:, place]], 0.0, people)


def _guessed_counts(table: Table) -> Floats:
    if table not in _GUESSES:
        people = np.ones(len(table.rates))
        for key, levels, codes in zip(table.keys, table.levels, table.cells.T, strict=True):
            people *= kind_of(key).usual_sizes(levels)[codes]
        _GUESSES[table] = people
    return _GUESSES[table]


def pooled(table: Table, keys: Collection[str], people: Floats) -> Table:
    """The table summed over its other keys, with so many people in each cell."""
    places = [place for place, key in enumerate(table.keys) if key in keys]
    shape = [len(table.levels[place]) for place in places]
    _, first, group = np.unique(_flat(table.cells[:, places], shape), return_index=True, return_inverse=True)
    # A group made only of wide bands still needs a rate.
    people = np.maximum(people, 1e-9 * people.mean())
    totals = np.bincount(group, people)
    shares = people / totals[group]
    return Table(
        name=table.name,
        keys=tuple(table.keys[place] for place in places),
        levels=tuple(table.levels[place] for place in places),
        cells=table.cells[first][:, places],
        rates=np.stack([np.bincount(group, shares * rates) for rates in table.rates.T], axis=1),
        classes=table.classes,
        counts=None if table.counts is None else totals,
        sizes=None if table.sizes is None else 1 / np.bincount(group, shares**2 / table.sizes),
        rounding=table.rounding,
    )


def locate(table: Table, coarser: Table) -> Ints:
    """For each cell of `table`, the cell of `coarser` that holds it, or -1."""
    wanted = np.stack([_levels_in(table, *key) for key in zip(coarser.keys, coarser.levels, strict=True)], 1)
    shape = [len(levels) for levels in coarser.levels]
    present, sought = _flat(coarser.cells, shape), _flat(np.maximum(wanted, 0), shape)
    order = np.argsort(present)
    nearest = order[np.searchsorted(present, sought, sorter=order).clip(max=len(present) - 1)]
    return np.where((present[nearest] == sought) & (wanted >= 0).all(axis=1), nearest, -1)


def _levels_in(table: Table, key: str, levels: tuple[str, ...]) -> Ints:
    if key in table.keys:
        place = table.keys.index(key)
        mapping = kind_of(key).holding(table.levels[place], levels)
    else:
        finer = next(name for name in NESTING if name in table.keys)
        place = table.keys.index(finer)
        index: dict[str | None, int] = {label: number for number, label in enumerate(levels)}
        mapping = np.array([index.get(label, -1) for label in containing(finer, table.levels[place], key)])
    return mapping[table.cells[:, place]]


def _flat(cells: Ints, shape: list[int]) -> Ints:
    return np.asarray(np.ravel_multi_index(tuple(cells.T), shape))
