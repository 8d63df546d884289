"""Whether a table describes the whole population, or one town or one age group."""

from collections.abc import Collection

import numpy as np

from probjoin_cli.core.tables import Table
from probjoin_cli.matching.kinds import kind_of


def left_out(table: Table, unmatched: float = 0.0, except_keys: Collection[str] = ()) -> float:
    """From 0 for a table of everyone to 1 for a small part. `unmatched` is the share of the list that it lacks."""
    if table.covers is not None and not except_keys:
        return float(table.covers == "part")
    # Beside a state, a finer place may go by a name that does not tell where it is.
    keys = table.outermost([key for key in table.keys if key not in except_keys])
    by_key = [
        kind_of(key).left_out(labels)
        for key, labels in zip(table.keys, table.labels, strict=True)
        if key in keys
    ]
    # Every list has some blanks and misspellings.
    return max([*by_key, float(np.interp(unmatched, [0.2, 0.7], [0, 1]))])


def is_whole(left_out: float) -> bool:
    """For reports, and for rules that must take one side."""
    return left_out <= 0.5
