"""A column of text as codes into its distinct texts, so that each text is interpreted once."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probjoin_cli.core.arrays import Ints

JOINT = "\x1f"
"""Stands between the texts of several columns that are read as one."""

Translation = Callable[[list[str]], NDArray[Any]]


class Vocabulary:
    """The distinct texts of one column, which its batches share.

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
    """Row i holds `texts[codes[i]]`. A null is the empty text."""

    codes: Ints
    vocabulary: Vocabulary

    @classmethod
    def of(cls, codes: Ints, texts: Sequence[str]) -> "Column":
        return cls(codes, Vocabulary(texts))

    @classmethod
    def distinct(cls, texts: Sequence[str], codes: Ints | None = None) -> "Column":
        """From texts that may repeat, one for each row or for each code. Code 0 becomes the blank."""
        numbers = {"": 0}
        renumbered = np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int32)
        return cls.of(renumbered if codes is None else renumbered[codes], list(numbers))

    @property
    def texts(self) -> list[str]:
        return self.vocabulary.texts

    def translate(self, translation: Translation) -> NDArray[Any]:
        """One value per row."""
        return self.vocabulary.translate(translation).take(self.codes, axis=0)

    def __getitem__(self, rows: Any) -> "Column":
        return Column(self.codes[rows], self.vocabulary)

    def text(self, row: int) -> str:
        return self.texts[self.codes[row]]

    def present(self) -> tuple[list[str], Ints]:
        """The texts that these rows hold, and each row's place among them."""
        if 16 * len(self.codes) < len(self.texts):
            codes, places = np.unique(self.codes, return_inverse=True)
            return [self.texts[code] for code in codes.tolist()], places
        held = np.bincount(self.codes, minlength=len(self.texts)) > 0
        texts = list(compress(self.texts, held.tolist()))
        return texts, (np.cumsum(held) - 1)[self.codes]

    def each(self, read: Callable[[str], Any], kind: type = bool) -> NDArray[Any]:
        texts, places = self.present()
        return np.fromiter(map(read, texts), kind, len(texts))[places]

    def some(self, most: int = 200) -> list[str]:
        """Texts from all over the column, leaving out code 0."""
        codes = self.codes[self.codes > 0]
        return [self.texts[code] for code in codes[:: len(codes) // most + 1].tolist()]
