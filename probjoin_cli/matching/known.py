"""The column of outcomes that are already known."""

import re

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.core.numerals import NOT_A_NUMBER, read_numbers
from probjoin_cli.core.tables import YES_NO, Table
from probjoin_cli.errors import DataError, Option, ProbjoinError
from probjoin_cli.io.numeric import decimal_in
from probjoin_cli.io.people import Batch, People
from probjoin_cli.matching.kinds.label import TRUTH, tidy
from probjoin_cli.matching.respelling import Respelling

_UNKNOWN, _UNREADABLE = -1, -2
_LARGEST = 1e15
# Only a note in brackets is dropped: "no answer" is not a no.
_NOTE = re.compile(r" ?[(\[].*[)\]]$")


class Known:
    def __init__(
        self,
        people: People,
        column: int,
        table: Table,
        respell: Respelling,
        errors: list[ProbjoinError] | None = None,
    ) -> None:
        """Given `errors`, it adds the first outcome that it cannot read to them, and takes all such as unknown."""
        self.column = column
        self._respell, self._errors, self._has_failed = respell, errors, False
        self._name, self._quantity = people.header[column].strip(), table.quantity
        self._classes = {tidy(name): place for place, name in enumerate(table.classes)}
        self._wanted = f"none of {', '.join(table.classes)}"
        if table.classes == YES_NO:
            self._classes = {word: int(not truth) for word, truth in TRUTH.items()}
            self._wanted = "none of yes, no, true, false, 1, 0"
        elif self._quantity:
            self._decimal = decimal_in(people, people.top(column))
            self._wanted = f"no number with {self._decimal!r} as its decimal mark"

    def outcomes(self, batch: Batch) -> tuple[Ints, Floats | None]:
        """Each person's class, or -1. For a numeric outcome, the code of their value and the value itself."""
        column, values = batch.column(self.column), None
        if self._quantity:
            values = column.translate(self._read_numbers)
            outcomes = np.where(values == NOT_A_NUMBER, _UNREADABLE, self._quantity.codes_of(values))
        else:
            outcomes = column.translate(self._read_classes)
        if outcomes.min(initial=0) == _UNREADABLE and not self._has_failed:
            relabel = Option("relabel", {"known": {"TEXT": "0" if self._quantity else "yes"}})
            what = f"the known outcome in {self._name!r} is {self._wanted}"
            remedy = "mend it, leave it blank to have it estimated, or say what it means with ", relabel
            error = DataError.at(batch.where(int(outcomes.argmin())), what, remedy)
            if self._errors is None:
                raise error
            self._errors.append(error)
            self._has_failed = True
        return outcomes.clip(_UNKNOWN) if self._has_failed else outcomes, values

    def _read_classes(self, texts: list[str]) -> Ints:
        def read(label: str) -> int:
            return self._classes.get(label, self._classes.get(_NOTE.sub("", label), _UNREADABLE))

        labels = map(tidy, map(self._respell, texts))
        return np.array([_UNKNOWN if label in ("", "#n/a") else read(label) for label in labels], np.int16)

    def _read_numbers(self, texts: list[str]) -> Floats:
        numbers = read_numbers(list(map(self._respell, texts)) if self._respell else texts, self._decimal)
        return np.where(np.abs(numbers) > _LARGEST, NOT_A_NUMBER, numbers)
