"""Which column of the person table holds each key, and how its texts become that key's labels."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Ints
from probjoin_cli.core.tables import Table
from probjoin_cli.errors import DataError, Option, UsageError
from probjoin_cli.io.column import Column
from probjoin_cli.io.people import Batch, People
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.kinds.age import BIRTH
from probjoin_cli.matching.kinds.dates import age_on, read_birth
from probjoin_cli.matching.names import (
    columns_for,
    columns_hint,
    find_column,
    key_name,
    key_served,
    sources_of,
    squashed,
    words_of,
)

_NO_DATE, _CLEAR, _MDY, _DMY, _EITHER = range(5)
_GIVE_THE_ORDER = "give ", Option("date_order", "mdy"), " or ", Option("date_order", "dmy")
_OF_BIRTHS = re.compile(r"birth|born|dob|yob|(?<![a-z]{2})date")


@dataclass(frozen=True)
class Matching:
    columns: Mapping[str, str] = field(default_factory=dict)
    """The person column of each key, by the key's standard name, where the user named it."""
    as_of: date | None = None
    order_given: str | None = None
    """A date that fits only the other order is invalid."""
    order_seen: str | None = None
    """The order that the list showed. A date that fits only the other is an error."""

    @property
    def date_order(self) -> str | None:
        return self.order_given or self.order_seen


class KeyColumn:
    def __init__(self, key: str, place: int) -> None:
        self.place, self._kind = place, kind_of(key)

    def of(self, batch: Batch) -> Column:
        return batch.column(self.place, self._kind.shorten)

    def labels(self, texts: list[str]) -> list[str]:
        """People's texts in the key's standard spelling."""
        labels = texts.copy()
        for place in self._kind.unusual(texts):
            labels[place] = self._kind.standardise(texts[place])
        return labels

    def check(self, batch: Batch) -> None:
        """Raise if the batch cannot be read safely."""

    def shown(self, text: str) -> str:
        """An unmatched text, for a report."""
        return text.strip()[:40]


class BirthColumn(KeyColumn):
    """Dates or years of birth, read as ages."""

    def __init__(self, place: int, matching: Matching) -> None:
        super().__init__("age", place)
        self._matching = matching
        self.as_of = matching.as_of or date.today()

    def labels(self, texts: list[str]) -> list[str]:
        return list(map(self._age, texts))

    def orders(self, batch: Batch) -> Ints:
        return self.of(batch).translate(self._orders)

    def check(self, batch: Batch) -> None:
        order = self._matching.date_order
        if self._matching.order_given:
            return
        wrong = self.orders(batch) == {None: _EITHER, "mdy": _DMY, "dmy": _MDY}[order]
        if wrong.any():
            cause = (
                f"does not have the order {order} that others had" if order else "may be day or month first"
            )
            raise DataError.at(
                batch.where(int(wrong.argmax())), f"this date of birth {cause}", _GIVE_THE_ORDER
            )

    def shown(self, text: str) -> str:
        """A date of birth comes close to naming a person, so the age is shown."""
        return self._age(text)

    def _age(self, text: str) -> str:
        if not text.strip():
            return ""
        birth = read_birth(text, self.as_of)
        order = self._matching.date_order
        born = getattr(birth, order) if order else birth.mdy or birth.dmy
        return str(age_on(born, self.as_of)) if born else "not a date"

    def _orders(self, texts: list[str]) -> Ints:
        def order(text: str) -> int:
            birth = read_birth(text, self.as_of)
            if birth.mdy == birth.dmy:
                return _CLEAR if birth.mdy else _NO_DATE
            return {"mdy": _MDY, "dmy": _DMY, None: _EITHER}[birth.only_order]

        return np.array([order(text) for text in texts], np.int8)


def key_column(key: str, header: Sequence[str], matching: Matching) -> KeyColumn | None:
    """None if the person table has no column for the key."""
    for source in sources_of(key):
        if (name := matching.columns.get(source)) is not None:
            place = find_column(header, name, Option("columns", {source: name}))
            return _bound(key, place, matching, source == BIRTH or _names_births(name))
    for source in sources_of(key):
        places = columns_for(header, source)
        if source == BIRTH and len(places) > 1:
            places = [p for p in places if "y" not in header[p].lower().replace("day", "")] or places
        if len(places) > 1:
            names = [header[place].strip() for place in places]
            if len(set(map(squashed, names))) == 1:
                raise DataError(f"{len(names)} columns are called {names[0]!r}", "rename all but one")
            choice = "choose with ", Option("columns", {source: names[0]})
            raise DataError(f"the key {key} could be in {' or '.join(map(repr, names))}", choice)
        if places:
            return _bound(key, places[0], matching, source == BIRTH)
    return None


def require_columns(table: Table, header: Sequence[str], matching: Matching) -> dict[str, KeyColumn]:
    return {key: _require_column(table, key, header, matching) for key in table.keys}


def _require_column(table: Table, key: str, header: Sequence[str], matching: Matching) -> KeyColumn:
    if (column := key_column(key, header, matching)) is None:
        some = ", ".join(table.labels[table.keys.index(key)][:3])
        what = (
            f"the table {table.name} is by {key} ({some}), and no column of the person table is called that; "
        )
        raise DataError(
            (what, *columns_hint(header, key)), ("Name the column with ", Option("columns", {key: ...}))
        )
    return column


def refuse_unused(columns: Mapping[str, str], tables: Sequence[Table]) -> None:
    keys = {key for table in tables for key in table.keys}
    for name in columns:
        if key_served(name) not in keys:
            what = Option("columns"), f": no table has the key {name!r}"
            raise UsageError(what, f"the keys are {', '.join(sorted(keys))}")


def available_keys(header: Sequence[str], matching: Matching) -> Callable[[str], bool]:
    """A test of whether the person table has a column for a key."""

    def has(key: str) -> bool:
        return any(matching.columns.get(source) or columns_for(header, source) for source in sources_of(key))

    return has


def settle_dates(people: People, tables: Sequence[Table], matching: Matching) -> Matching:
    """Read on until a date of birth shows whether the day or the month comes first."""
    by_age = any("age" in table.keys for table in tables)
    column = key_column("age", people.header, matching) if by_age else None
    if matching.date_order or not isinstance(column, BirthColumn):
        return matching

    def first_of_each(batch: Batch) -> dict[int, Any]:
        orders, rows = np.unique(column.orders(batch), return_index=True)
        return {int(order): (row, batch.where(int(row))) for order, row in zip(orders, rows, strict=True)}

    doubtful = None
    for seen in people.map(first_of_each, [column.place], again=True):
        if proofs := [order for order in (_MDY, _DMY) if order in seen]:
            return replace(matching, order_seen="mdy" if min(proofs, key=seen.__getitem__) == _MDY else "dmy")
        doubtful = doubtful or seen.get(_EITHER)
        if not doubtful and _CLEAR in seen:
            break
    if doubtful:
        raise DataError.at(
            doubtful[1], "no date of birth shows whether day or month comes first", _GIVE_THE_ORDER
        )
    return matching


def _names_births(name: str) -> bool:
    words = words_of(name)
    return key_name(name) == BIRTH or ("age" not in words and bool(_OF_BIRTHS.search(" ".join(words))))


def _bound(key: str, place: int, matching: Matching, holds_births: bool) -> KeyColumn:
    return BirthColumn(place, matching) if key == "age" and holds_births else KeyColumn(key, place)
