"""A list of people as the rest of the program sees it, whether it is a CSV file, Parquet or a data frame."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from probjoin_cli.core.arrays import Bytes, Floats, Ints

Result = TypeVar("Result")
Translation = Callable[[list[str]], NDArray[Any]]
Shorten = Callable[[Bytes, Ints], Ints]
"""From the first 16 bytes of some texts and their lengths, how many bytes of each are needed to match it."""
Progress = Callable[[float | None], None]
"""Is told the share of a pass that is done, or None if that is unknown."""


class Vocabulary:
    """The distinct texts of one column, shared by its batches so that each text is interpreted once.

    `texts` only grows. A reader that meets too many starts a new vocabulary, which keeps memory flat.
    """

    def __init__(self, texts: Sequence[str] = ()) -> None:
        self.texts = list(texts)
        self._translated: dict[Translation, NDArray[Any]] = {}
        self._lock = threading.Lock()

    def translate(self, translation: Translation) -> NDArray[Any]:
        """One value per text. `translation` is called only on texts that it has not seen."""
        with self._lock:
            known = self._translated.get(translation)
            if known is None:
                known = translation(self.texts[:])
            elif len(known) < len(self.texts):
                known = np.concatenate([known, translation(self.texts[len(known) :])])
            self._translated[translation] = known
            return known


@dataclass(frozen=True)
class Column:
    """One column of a batch: row i holds `vocabulary.texts[codes[i]]`. A null is the empty text."""

    codes: Ints
    vocabulary: Vocabulary

    def translate(self, translation: Translation) -> NDArray[Any]:
        """One value per row."""
        return self.vocabulary.translate(translation).take(self.codes, axis=0)

    def text(self, row: int) -> str:
        return self.vocabulary.texts[self.codes[row]]


class Batch(Protocol):
    """Consecutive people."""

    def __len__(self) -> int: ...

    def column(self, index: int, shorten: Shorten | None = None) -> Column:
        """The column at this place in the header, which must be among those that the pass asked for."""

    def where(self, row: int) -> str:
        """The place of a row of this batch, for an error: `people.csv:300002`."""


class People(Protocol):
    """A list of people that is read batch by batch."""

    batch_rows: int
    """About how many people a batch should hold. Whoever needs much memory for each may lower it."""

    @property
    def name(self) -> str: ...

    @property
    def header(self) -> Sequence[str]: ...

    def map(
        self, work: Callable[[Batch], Result], columns: Sequence[int], *, again: bool = False
    ) -> Iterator[Result]:
        """One pass: `work` runs on each batch, perhaps on several threads; results come in the list's order.

        `again` promises another pass from the first row, even if this one is abandoned part way.
        """


@dataclass(frozen=True)
class Numbers:
    """An appended column of numbers. As text they have six decimals, and NaN is blank."""

    values: Floats
    significant: int | None = None
    """Write this many significant digits instead, for values of any magnitude."""


@dataclass(frozen=True)
class Choices:
    """An appended column whose row i holds `options[codes[i]]`. As text, booleans are `true` and `false`."""

    codes: Ints
    options: tuple[str, ...] | tuple[bool, ...] | tuple[int, ...]


Appended = Numbers | Choices
