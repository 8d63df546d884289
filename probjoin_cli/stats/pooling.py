"""Rows that share a key. They are added up only when they are shown to be different people."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats, Ints, row_numbers
from probjoin_cli.errors import DataError, Option
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.kinds.age import bands_within
from probjoin_cli.matching.kinds.places import is_locality
from probjoin_cli.matching.names import key_name
from probjoin_cli.matching.us.geoids import LEVELS
from probjoin_cli.stats.account import Account, counted
from probjoin_cli.stats.groups import (
    have_people_in_common,
    is_a_trait,
    is_allowed,
    is_another_occasion,
    keep_one_value,
    key_in,
    varying_labels,
    warn_of_pooling,
)
from probjoin_cli.stats.key_labels import KeyLabels, reads_as_total
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import Spec, listed, question

_MEASURE = re.compile(r"^(measure|indicator|question|statistics?|units?|uom)( name| label| id| code)?$")


class Repeats:
    def __init__(
        self,
        sheet: Sheet,
        spec: Spec,
        keys: Mapping[str, KeyLabels],
        measured: Collection[int],
        people: ListKeys | None,
        account: Account,
    ) -> None:
        self._sheet, self._spec, self._keys, self._people, self._account = sheet, spec, keys, people, account
        self._measured = sorted(measured)
        taken = {*measured, *(column for key in keys.values() for column in key.columns)}
        self._others = [column for column in range(len(sheet.columns)) if column not in taken]
        self.pooled_over: list[str] = []

    def settled(self, rows: Ints, groups: Ints, rated: Bools, counts: Floats | None) -> Ints:
        """Of rows with the same key: their Total if there is one, else all of them if they may be added up."""
        sheet = self._sheet
        for column in varying_labels(sheet, self._others, rows, groups):
            rows, groups = self._without_parts(column, rows, groups)
        rows, groups = rows[rated[rows]], groups[rated[rows]]
        varying = varying_labels(sheet, self._others, rows, groups)
        once = np.sort(
            row_numbers(np.column_stack([groups, sheet.only(rows).codes([*varying, *self._measured])]))[1]
        )
        if len(once) < len(rows):
            self._account.aside(f"{counted(len(rows) - len(once), 'row')} that only repeat another")
        rows, groups = rows[once], groups[once]
        repeated = np.bincount(groups)[groups] > 1
        if not repeated.any():
            return rows

        finest, _ = row_numbers(np.column_stack([groups, sheet.only(rows).codes(varying)]))
        if (twins := np.bincount(finest)[finest] > 1).any():
            one, other = rows[finest == finest[twins.argmax()]][:2]
            remedy = "remove one, or add the key they differ in"
            raise DataError.at(
                sheet.where(other), f"{self._both(one, other)} for {self.labels_of(one)}", remedy
            )
        self._confirm(varying, rows[repeated], groups[repeated], counts)
        self.pooled_over = list(dict.fromkeys([*self.pooled_over, *map(sheet.header.title, varying)]))
        return rows

    def refuse_several_measures(self, rows: Ints) -> None:
        """Even where no key repeats, the rows must be of one measure in one unit."""
        sheet = self._sheet
        named = [
            c for c in self._others if _MEASURE.search(sheet.header.words(c)) and not sheet.is_numeric(c)
        ]
        varying = [
            c for c in named if 1 < len(set(filter(None, sheet.columns[c][rows].present()[0]))) < len(rows)
        ]
        if varying := [column for column in varying if not self._was_chosen(column)]:
            raise keep_one_value(sheet, self._spec, "there are rows", varying, rows, may_pool=False)

    def _was_chosen(self, column: int) -> bool:
        """Whether the spec picks its values itself, or they only name the labels of a key."""
        sheet = self._sheet
        named = [*(self._spec.where or {}), *listed(self._spec.pool)]
        if any(column in sheet.header.find(name) for name in named):
            return True
        own = len(sheet.columns[column].present()[0])
        return any(
            own
            == len(key.used)
            == len(row_numbers(np.column_stack([key.codes, sheet.columns[column].codes]))[1])
            for key in self._keys.values()
        )

    def labels_of(self, row: int) -> str:
        columns = (column for key in self._keys.values() for column in key.columns)
        return " / ".join(self._sheet.columns[column].text(row) or "(blank)" for column in columns)

    def _both(self, one: int, other: int) -> str:
        return f"lines {self._sheet.lines[one]} and {self._sheet.lines[other]} both give a rate"

    def _without_parts(self, column: int, rows: Ints, groups: Ints) -> tuple[Ints, Ints]:
        """Without the rows that a Total in this column holds. Failing one, without what would count twice."""
        key, title = key_in(self._sheet, column), self._sheet.header.title(column)
        texts, places = self._sheet.columns[column][rows].present()
        totals = np.array(list(map(kind_of(key).is_total, texts)), bool)
        if not totals.any() and sum(likely := [reads_as_total(text, key, title) for text in texts]) == 1:
            totals = np.array(likely)
        if totals.any():
            kept = totals[places] | ~np.isin(groups, groups[totals[places]])
            self._account.aside(f"the parts of each Total in {title}")
            return rows[kept], groups[kept]
        labels, alike = np.unique(list(map(kind_of(key).table_label, texts)), return_inverse=True)
        if key == "age":
            bands, is_inside = alike[places], np.zeros(len(rows), bool)
            for band, inner in enumerate(bands_within(labels.tolist())):
                is_inside |= inner[bands] & np.isin(groups, groups[bands == band])
            if is_inside.any():
                self._account.aside(f"the bands that lie inside another in {title}")
            return rows[~is_inside], groups[~is_inside]
        holders = kind_of(key).holds_another(labels.tolist())[alike][places]
        kept = ~holders | ~np.isin(groups, groups[~holders])
        return rows[kept], groups[kept]

    def _confirm(self, varying: list[int], rows: Ints, groups: Ints, counts: Floats | None) -> None:
        """Raise unless these rows of each group are different people."""
        sheet, spec = self._sheet, self._spec
        unsaid = [column for column in varying if not is_allowed(sheet, spec, column)]
        keys = {column: key_in(self._sheet, column) for column in unsaid}
        local = [key for key in self._keys if is_locality(key) or key in LEVELS[1:]]
        wider = [key for key in keys.values() if key in ("state", "county") and key not in self._keys]
        if local and wider and all(self._keys[key].codes[rows[0]] >= 0 for key in local):
            what = f"the same {local[0]} is in more than one {wider[0]}, and is not the same place"
            raise DataError.at(
                sheet.file,
                what,
                (
                    "Make that a key too, and name the people's column with ",
                    Option("columns", {wider[0]: ...}),
                ),
            )

        unknown = [column for column in unsaid if not is_a_trait(sheet, column)]
        if mixed := [
            c for c, key in keys.items() if have_people_in_common(key, sheet.columns[c][rows].present()[0])
        ]:
            raise self._question(mixed, rows, groups, True, "; some people are in several")
        if counts is None or any(is_another_occasion(sheet, column) for column in unknown):
            raise self._question(unsaid or varying, rows, groups, may_pool=counts is not None)
        if unsaid and _repeats_its_people(groups, counts[rows], is_likely=bool(unknown)):
            raise self._question(
                unknown or unsaid, rows, groups, True, "; each has the same number of people"
            )
        if unknown and not spec.numerator:
            raise self._question(unknown, rows, groups, may_pool=True)
        if unknown:
            warn_of_pooling(sheet, unknown, self._account)

    def _question(
        self, columns: list[int], rows: Ints, groups: Ints, may_pool: bool, why: str = ""
    ) -> DataError:
        sheet, spec, people = self._sheet, self._spec, self._people
        for column in columns if people else ():
            key = key_in(self._sheet, column)
            if key in map(key_name, spec.keys or {}) and people and not people.has(key):
                what = f"the table is by {key} too, and no column of the person table is called that"
                remedy = people.lack(key, self._labels(column, key))[1]
                return DataError.at(sheet.file, what, remedy)
        one, other = rows[groups == groups[0]][:2]
        problem = f"{self._both(one, other)} for {self.labels_of(one)}{why}: there are rows"
        theirs = {
            column: people.key_with(self._labels(column, key_in(self._sheet, column)))
            for column in columns
            if people
        }
        keys = {
            key: sheet.header.name(column) for column, key in theirs.items() if key and key not in self._keys
        }
        spec = replace(spec, keys={**(spec.keys or {}), **keys})
        if others := [column for column in columns if theirs.get(column) not in keys]:
            return keep_one_value(sheet, spec, problem, others, rows, may_pool)
        return question(
            sheet.file, f"{problem} that differ in {' and '.join(keys)}, which the people have", spec
        )

    def _labels(self, column: int, key: str) -> list[str]:
        return sorted(
            {*map(kind_of(key).table_label, self._sheet.columns[column].present()[0][:3000])} - {""}
        )


def _repeats_its_people(groups: Ints, counts: Floats, is_likely: bool) -> bool:
    """Different groups do not have the same number of people, but different measures of one group do."""
    _, groups = np.unique(groups, return_inverse=True)
    alike, _ = row_numbers(np.column_stack([groups, np.unique(counts, return_inverse=True)[1]]))
    is_repeated = np.bincount(alike)[alike] > 1
    if not is_likely:
        # Men and women may come out even by design, or in a small table by chance.
        return bool(is_repeated.mean() > 0.8 and len(counts) > 4 and (counts % 10 != 0).mean() > 0.5)
    means = np.bincount(groups, counts) / np.bincount(groups)
    return bool(is_repeated.mean() > 0.4 or np.median(np.abs(counts / means[groups] - 1)) < 0.03)
