"""Names for the kinds of array that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# numpy's stubs too often lose the type of a result, as in bincount with weights, to check a narrower one.
Floats = NDArray[Any]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]


def row_numbers(codes: Ints) -> tuple[Ints, Ints]:
    """Each row's number among the distinct rows in sorted order, and the first row of each."""
    numbers, first = np.zeros(len(codes), np.int64), np.zeros(min(len(codes), 1), np.intp)
    for column in codes.T:
        _, first, numbers = np.unique((numbers << 32) + column, return_index=True, return_inverse=True)
    return numbers, first
