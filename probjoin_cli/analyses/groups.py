"""The groups that the values of some columns make."""

import re
import threading
from collections.abc import Sequence

import numpy as np

from probjoin_cli.core.arrays import Ints
from probjoin_cli.errors import DataError, Option
from probjoin_cli.io.column import JOINT
from probjoin_cli.io.people import Batch, People, as_one
from probjoin_cli.matching.names import find_column

MOST_GROUPS = 500_000


class Groups:
    """Numbers them as they are met. Without columns, everyone is in group 0."""

    def __init__(self, people: People, by: Sequence[str]) -> None:
        self.places = [find_column(people, name, Option("by")) for name in by]
        self._numbers: dict[tuple[str, ...], int] = {} if by else {(): 0}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def labels(self) -> list[tuple[str, ...]]:
        return list(self._numbers)

    def in_order(self, groups: Sequence[int]) -> list[int]:
        labels = self.labels
        return sorted(groups, key=lambda group: [*map(_natural, labels[group]), labels[group]])

    def of(self, batch: Batch) -> Ints:
        """Each row's group. Safe on any thread."""
        if not self.places:
            return np.zeros(len(batch), np.intp)
        return batch.column(as_one(self.places)).translate(self._number)

    def _number(self, texts: list[str]) -> Ints:
        labels = [tuple(map(str.strip, text.split(JOINT, len(self.places) - 1))) for text in texts]
        with self._lock:
            numbers = self._numbers
            found = [numbers.setdefault(label, len(numbers)) for label in labels]
        # Arrow's categories bring a blank, whether or not anyone has it.
        if len(numbers) - (("",) * len(self.places) in numbers) > MOST_GROUPS:
            raise DataError((Option("by"), f" makes more than {MOST_GROUPS:,} groups, which is the limit"))
        return np.array(found, np.intp)


def _natural(label: str) -> list[tuple[int, str]]:
    """Ward 2 sorts before Ward 10."""
    pieces = re.split(r"([0-9]+)", label.casefold())
    return [(len(p.lstrip("0")), p.lstrip("0")) if n % 2 else (0, p) for n, p in enumerate(pieces)]
