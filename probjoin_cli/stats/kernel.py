"""Kernel matching: reference units with numeric keys become a fine grid of bands, each with a smoothed rate."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.numerals import NOT_A_NUMBER, read_numbers
from probjoin_cli.core.tables import Table
from probjoin_cli.errors import DataError
from probjoin_cli.matching.kinds import KINDS
from probjoin_cli.matching.kinds.label import Kind
from probjoin_cli.matching.names import key_name
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import Spec
from probjoin_cli.stats.values import Values


def smoothed(
    blank: Table, sheet: Sheet, spec: Spec, keys: Mapping[str, int], values: Values
) -> tuple[Table, Spec, int]:
    """The table, the spec with its bandwidths, and how many units lack a key or a rate."""
    from probjoin_cli.kde.smoothing import smooth_rates

    if named := [key for key in keys if key in KINDS and key != "age"]:
        raise DataError.at(
            sheet.file, f"kernel matching needs keys that are quantities, and {named[0]} is a label"
        )
    decimal = spec.decimal or sheet.decimal_of(list(keys.values()))
    points = np.empty((len(sheet.lines), len(keys)))
    for place, (key, column) in enumerate(keys.items()):
        texts, places = sheet.columns[column].present()
        points[:, place] = read_numbers(["" if Kind().is_total(text) else text for text in texts], decimal)[
            places
        ]
        if (wrong := points[:, place] == NOT_A_NUMBER).any():
            raise DataError.at(sheet.where(int(wrong.argmax())), f"kernel matching needs a number for {key}")
    usable = ~np.isnan(points).any(axis=1) & ~np.isnan(values.rates[:, 0])
    units = values[usable]
    given = {key_name(key): width for key, width in (spec.bandwidth or {}).items()}
    if given and set(given) != set(keys):
        raise DataError.at(sheet.file, f"bandwidth must give a number for each key: {', '.join(keys)}")
    try:
        grid = smooth_rates(
            points[usable], units.rates, units.sizes, [given[key] for key in keys] if given else None
        )
    except DataError as error:
        raise error.but(place=sheet.file) from None

    labels = tuple(map(_band_labels, grid.edges))
    overall = np.average(units.rates, axis=0, weights=units.counts)[None, :]
    counts, sizes = (
        None if each is None else each.sum(keepdims=True) for each in (units.counts, units.sizes)
    )
    total = replace(blank, cells=np.empty((1, 0), np.intp), rates=overall, counts=counts, sizes=sizes)
    table = replace(
        blank, keys=tuple(keys), labels=labels, cells=grid.cells, rates=grid.rates, sizes=grid.sizes
    )
    bandwidths = {key: float(width) for key, width in zip(keys, grid.bandwidths, strict=True)}
    return (
        replace(table, regions=grid.regions, margins=(total,)),
        replace(spec, bandwidth=bandwidths),
        int((~usable).sum()),
    )


def _band_labels(edges: Floats) -> tuple[str, ...]:
    """With no more digits than it takes to place each edge within a twentieth of a band."""
    decimals = 1 - math.floor(math.log10(np.diff(edges).min()))
    texts = [f"{round(edge, decimals):.{max(decimals, 0)}f}" for edge in edges.tolist()]
    return tuple(f"[{low}, {high})" for low, high in pairwise(texts))
