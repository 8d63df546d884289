"""What any batch of CSV can tell from where its rows lie."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from probjoin_cli.core.arrays import Bytes, Ints, Words
from probjoin_cli.io.interning import fingerprints, with_marks_between


class Lines:
    rows = range(0)
    """Their places in the list, where that is known."""

    def csv_lines(self) -> tuple[Bytes, Ints, Ints]:
        """The bytes, start and length of each row, without its line break."""
        raise NotImplementedError

    def fingerprints(self, rows: Ints) -> Words:
        data, starts, lengths = self.csv_lines()
        return fingerprints(data, starts[rows], lengths[rows])

    def kept(self, rows: Ints) -> NDArray[Any]:
        data, starts, lengths = self.csv_lines()
        kept = np.empty(len(rows), object)
        kept[:] = with_marks_between(data, starts[rows], lengths[rows]).split(b"\xff")[:-1]
        return kept
