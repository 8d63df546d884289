"""The column of outcomes that are already known."""

import re
from collections.abc import Sequence

import numpy as np

from probjoin_cli.core.arrays import Ints
from probjoin_cli.core.tables import YES_NO
from probjoin_cli.errors import DataError, Option, ProbjoinError
from probjoin_cli.io.people import Batch
from probjoin_cli.matching.kinds.label import TRUTH, tidy
from probjoin_cli.matching.respelling import Respelling

_UNKNOWN, _UNREADABLE = -1, -2
# Only a note in brackets is dropped: "no answer" is not a no.
_NOTE = re.compile(r" ?[(\[].*[)\]]$")
_RELABEL = Option("relabel", {"known": {"TEXT": "yes"}})


class Known:
    def __init__(
        self,
        header: Sequence[str],
        column: int,
        classes: tuple[str, ...],
        respell: Respelling,
        errors: list[ProbjoinError] | None = None,
    ) -> None:
        """Given `errors`, it adds the first outcome that it cannot read to them, and takes all such as unknown."""
        self.column = column
        self._respell, self._errors, self._has_failed = respell, errors, False
        self._name = header[self.column].strip()
        self._classes = {tidy(name): place for place, name in enumerate(classes)}
        self._allowed = ", ".join(classes)
        if classes == YES_NO:
            self._classes = {word: int(not truth) for word, truth in TRUTH.items()}
            self._allowed = "yes, no, true, false, 1, 0"

    def outcomes(self, batch: Batch) -> Ints:
        """Each person's class, or -1."""
        outcomes = batch.column(self.column).translate(self._read)
        if outcomes.min(initial=0) == _UNREADABLE and not self._has_failed:
            what = f"the known outcome in {self._name!r} is none of {self._allowed}"
            remedy = "mend it, leave it blank to have it estimated, or say what it means with ", _RELABEL
            error = DataError.at(batch.where(int(outcomes.argmin())), what, remedy)
            if self._errors is None:
                raise error
            self._errors.append(error)
            self._has_failed = True
        return outcomes.clip(_UNKNOWN) if self._has_failed else outcomes

    def _read(self, texts: list[str]) -> Ints:
        def read(label: str) -> int:
            return self._classes.get(label, self._classes.get(_NOTE.sub("", label), _UNREADABLE))

        labels = map(tidy, map(self._respell, texts))
        return np.array([read(label) if label else _UNKNOWN for label in labels], np.int16)
