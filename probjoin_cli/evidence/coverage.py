"""Whether a table describes the whole population, or one town or one age group."""

from collections.abc import Collection

import numpy as np

from probjoin_cli.core.tables import Table
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.kinds.places import NESTING


def left_out(table: Table, unmatched: float = 0.0, except_keys: Collection[str] = ()) -> float:
    """From 0 for a table of everyone to 1 for a small part. `unmatched` is the share of the list that it lacks."""
    if table.covers is not None and not except_keys:
        return float(table.covers == "part")
    keys = [key for key in table.keys if key not in except_keys]
    # Beside a state, counties may go by name, which does not tell where they are.
    coarsest = max((key for key in keys if key in NESTING), key=NESTING.index, default=None)
    by_key = [
        kind_of(key).left_out(levels)
        for key, levels in zip(table.keys, table.levels, strict=True)
        if key in keys and (key not in NESTING or key == coarsest)
    ]
    # Every list has some blanks and misspellings.
    return max([*by_key, float(np.interp(unmatched, [0.2, 0.7], [0, 1]))])


def is_whole(left_out: float) -> bool:
    """For reports, and for rules that must take one side."""
    return left_out <= 0.5
