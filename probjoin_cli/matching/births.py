"""Ages from a column of dates or years of birth, and which of day and month it puts first."""

import re
import threading
from collections.abc import Callable, Sequence
from copy import copy
from datetime import date
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Ints
from probjoin_cli.errors import DataError, Option
from probjoin_cli.io.people import Batch, People
from probjoin_cli.matching.claims import mostly
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.kinds.age import BIRTH
from probjoin_cli.matching.kinds.dates import Birth, age_on, packing_of, read_birth
from probjoin_cli.matching.names import key_name, words_of
from probjoin_cli.matching.respelling import Respelling
from probjoin_cli.matching.sources import KeySource

_NO_DATE, _CLEAR, _MDY, _DMY, _EITHER = range(5)
_ORDERS = {_MDY: "mdy", _DMY: "dmy"}
_GIVE_THE_ORDER = "give ", Option("date_order", "mdy"), " or ", Option("date_order", "dmy")
_PATIENCE = 1.0  # seconds
_OF_BIRTHS = re.compile(r"birth|born|dob|yob|(?<![a-z]{2})date")


def is_date(text: str) -> bool:
    return any(read_birth(text, date.today()))


def holds_births(name: str, texts: Sequence[str]) -> bool:
    """For a column that gives ages. Its values say so where they can, and else its name."""
    is_age = kind_of("age").fits
    if mostly(lambda text: is_date(text) and not is_age(text), texts):
        return True
    words = words_of(name)
    return key_name(name) == BIRTH or ("age" not in words and bool(_OF_BIRTHS.search(" ".join(words))))


class _Stream:
    """The order in a pipe whose rows stream, as the batches show it on their way."""

    def __init__(self) -> None:
        self._proofs: list[int] = []
        self._is_proved = threading.Event()

    def proof(self, orders: Ints) -> int | None:
        if len(proofs := orders[(orders == _MDY) | (orders == _DMY)]) and not self._proofs:
            self._proofs.append(int(proofs[0]))
            self._is_proved.set()
        # An earlier batch may still be on another thread.
        return self._proofs[0] if self._is_proved.wait(_PATIENCE) else None


class BirthSource(KeySource):
    def __init__(
        self, people: People, place: int, respell: Respelling, as_of: date | None, given: str | None
    ):
        """Under an order that is `given`, a date that fits only the other is invalid, and not an error."""
        super().__init__("age", people, [place], [respell])
        self.as_of = as_of or date.today()
        self.order, self._is_given = given, given is not None
        self._packing = packing_of(self.respelled(people.top(place)), self.as_of, self._is_given)
        self._stream: _Stream | None = None
        self._in_order = {proof: copy(self) for proof in _ORDERS}
        for proof, source in self._in_order.items():
            source.order = _ORDERS[proof]

    def labels(self, texts: list[str]) -> list[str]:
        return list(map(self._age, self.respelled(texts)))

    def shown(self, text: str) -> str:
        """A date of birth comes close to naming a person, so the age is shown."""
        return self.labels([text])[0]

    def settle(
        self, people: People, read_on: bool, prepare: Callable[[Batch], Any], columns: Sequence[int]
    ) -> None:
        """Read until a date shows the order. Unless `read_on`, a clear start is enough.

        `prepare` reads the other columns meanwhile, so that the next pass need not parse them.
        """

        def first_of_each(batch: Batch) -> dict[int, tuple[int, str]]:
            prepare(batch)
            orders = self._orders_in(batch)
            rows = {
                order: int((orders == order).argmax())
                for order in np.flatnonzero(np.bincount(orders)).tolist()
            }
            return {order: (row, batch.where(row) if order == _EITHER else "") for order, row in rows.items()}

        doubtful = None
        for seen in people.map(first_of_each, columns, again=True):
            if proofs := [order for order in _ORDERS if order in seen]:
                self.order = _ORDERS[min(proofs, key=seen.__getitem__)]
                return
            doubtful = doubtful or seen.get(_EITHER)
            if not (doubtful or read_on) and _CLEAR in seen:
                self._stream = _Stream()
                return
        if doubtful:
            raise DataError.at(
                doubtful[1], "no date of birth shows whether day or month comes first", _GIVE_THE_ORDER
            )

    def reading(self, batch: Batch) -> KeySource:
        if self._is_given:
            return self
        orders = self._orders_in(batch)
        if orders.max(initial=0) <= _CLEAR:
            return self
        source = self
        if self._stream and (proof := self._stream.proof(orders)):
            source = self._in_order[proof]
        wrong = orders == {None: _EITHER, "mdy": _DMY, "dmy": _MDY}[source.order]
        if not wrong.any():
            return source
        cause = f"does not have the order {source.order} that others had"
        what = f"this date of birth {cause if source.order else 'may be day or month first'}"
        raise DataError.at(batch.where(int(wrong.argmax())), what, _GIVE_THE_ORDER)

    def _birth(self, text: str) -> Birth:
        return read_birth(text, self.as_of, self._packing)

    def _age(self, text: str) -> str:
        if not text.strip():
            return ""
        birth = self._birth(text)
        born = getattr(birth, self.order) if self.order else birth.mdy or birth.dmy
        return str(age_on(born, self.as_of)) if born else "not a date"

    def _orders_in(self, batch: Batch) -> Ints:
        return self.of(batch).translate(self._orders)

    def _orders(self, texts: list[str]) -> Ints:
        def order(birth: Birth) -> int:
            if birth.mdy == birth.dmy:
                return _CLEAR if birth.mdy else _NO_DATE
            return {"mdy": _MDY, "dmy": _DMY, None: _EITHER}[birth.only_order]

        return np.array([order(self._birth(text)) for text in self.respelled(texts)], np.int8)
