"""Which rows a query is compared with: all of a small table, or a fixed number near it in a large one."""

from collections.abc import Iterator

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints

EXACT_ROWS = 2_000
_CELL_ROWS = 400
_BLOCK = 64


class Neighbourhoods:
    """The points are cut into cells, and each cell's centre keeps the rows nearest to it."""

    def __init__(self, points: Floats) -> None:
        self._centres = None
        self._members = [np.arange(len(points))]
        if len(points) <= EXACT_ROWS:
            return
        from scipy.spatial import KDTree

        # Tied points would all come from one end of the table; a tiny shake makes them a fair sample.
        shaken = points + np.random.default_rng(0).normal(scale=1e-4, size=points.shape)
        cells = list(_cells(shaken, np.arange(len(points))))
        centres = np.array([shaken[cell].mean(axis=0) for cell in cells])
        nearest = KDTree(shaken).query(centres, EXACT_ROWS - _CELL_ROWS)[1]
        self._members = [np.union1d(cell, rows) for cell, rows in zip(cells, nearest, strict=True)]
        self._centres = KDTree(centres)

    def blocks(self, queries: Floats) -> Iterator[tuple[Ints, Ints]]:
        """Small groups of queries, each with the rising rows that it is compared with."""
        cells = np.zeros(len(queries), int) if self._centres is None else self._centres.query(queries)[1]
        order = np.argsort(cells, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(cells[order])) + 1):
            for start in range(0, len(group), _BLOCK):
                yield group[start : start + _BLOCK], self._members[cells[group[0]]]


def nearby_order(points: Floats) -> Ints:
    """The rows in an order that keeps near ones together, so that a block of them meets few cells."""
    return np.concatenate(list(_cells(points, np.arange(len(points)))))


def _cells(points: Floats, rows: Ints) -> Iterator[Ints]:
    if len(rows) <= _CELL_ROWS:
        yield rows
        return
    order = np.argsort(points[rows, points[rows].std(axis=0).argmax()])
    for half in np.array_split(rows[order], 2):
        yield from _cells(points, half)
