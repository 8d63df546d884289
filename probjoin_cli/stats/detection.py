"""Filling in the spec's rate and keys where the file leaves no doubt. Otherwise the error shows the TOML to write."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from probjoin_cli.errors import DataError
from probjoin_cli.io.csv.heading import Expected
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.kinds import KINDS, kind_of
from probjoin_cli.matching.names import is_key_name, squashed
from probjoin_cli.stats.account import Account
from probjoin_cli.stats.arithmetic import are_shares_of_a_row, is_share_of, is_share_of_the_rows
from probjoin_cli.stats.head_counts import COUNT, PEOPLE, SAMPLE
from probjoin_cli.stats.key_finder import DESCRIPTIVE, KeyFinder
from probjoin_cli.stats.precision import is_about_precision
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import BLANK, MEANS, MEASURES, Spec, listed, question

_RATE = re.compile(
    r"(crude)?rates?(in)?(percent|pct|per\d+k?)?|p|prob(ability)?|percent(age)?|pct|%|proportion|share|prevalence"
)
_VALUE = frozenset({"value", "datavalue", "obsvalue", "estimate"})
_MAKE_UP = re.compile(r"share|proportion|distribution|\bof (total|sample|voters|respondents|population)")
_MEAN = re.compile(r"\b(mean|average|avg|mittelwert|moyenne|promedio)\b")
_OF_A_RATE = re.compile(r"\b(rates?|percent(age)?|pct|share|proportion|prob(ability)?|prevalence|p)\b")
_NO_MEAN = (
    "a median is not a mean: medians do not add up, and those of skewed amounts such as income lie lower"
)
_MOST_CLASSES = 200


def expected_names(spec: Spec, people: ListKeys | None, classes: Sequence[str]) -> Expected:
    """A test of whether a text is likely to be in this table's header."""
    named = [*listed([spec.keys, spec.pivot]), *(spec.where or {}), *classes]
    named += (
        [] if spec.pivot else [name for entry in (*MEASURES, "classes") for name in spec.columns_of(entry)]
    )
    names = {squashed(part) for name in named if isinstance(name, str) for part in (name, *name.split("!!"))}
    names |= _VALUE | {"count", "mean", *map(squashed, people.people.header if people else ())}

    def expected(text: str) -> bool:
        name = squashed(text[:400])
        is_rate = len(name) > 1 and _RATE.fullmatch(name)
        return bool(name and (name in names or is_rate or is_key_name(name)))

    return expected


def free_columns(sheet: Sheet, spec: Spec) -> list[int]:
    """The columns that no entry names."""
    header = sheet.header
    taken = {column for name in listed([spec.keys, spec.pivot]) for column in header.find(name)}
    for name in (name for entry in (*MEASURES, "classes") for name in spec.columns_of(entry)):
        taken.update(header.find(name), header.like(name) if spec.across and isinstance(name, str) else ())
    return [column for column in sheet.named if column not in taken]


class Detector:
    def __init__(self, sheet: Sheet, spec: Spec, finder: KeyFinder, account: Account) -> None:
        self._sheet, self._header, self._spec, self._finder = sheet, sheet.header, spec, finder
        self._account, self._free = account, free_columns(sheet, spec)
        self._filtered = {column for name in spec.where or {} for column in sheet.header.find(name)}

    def with_rate(self, classes: Sequence[str]) -> Spec:
        spec = self._spec
        if spec.scale == MEANS and any(
            self._is_median(c) for name in listed(spec.rate) for c in self._header.find(name)
        ):
            self._account.warn(f"is read as means, but {_NO_MEAN}", "use a column of means if there is one")
        if spec.rate or spec.numerator or spec.classes:
            return spec
        return replace(spec, **(self._classes(classes) if classes else self._mean() or self._rate()))

    def _is_median(self, column: int) -> bool:
        return bool(re.search(r"\bmedian\b", self._header.words(column)))

    def _mean(self) -> dict[str, Any] | None:
        """A column that is called so, where none is called a rate."""
        sheet, words = self._sheet, self._header.words
        numeric = [
            column for column in self._free if self._could_be_rate(column) and not PEOPLE.match(words(column))
        ]
        if self._spec.scale or any(
            _OF_A_RATE.search(words(column)) or self._has_percents(column) for column in numeric
        ):
            return None
        means = [column for column in numeric if _MEAN.search(words(column))]
        others = [column for column in numeric if column not in means and not self._is_median(column)]
        if len(means) == 1 and (not others or _MEAN.fullmatch(words(means[0]))):
            self._account.reasons["mean"] = "it is named so"
            return {"rate": self._header.name(means[0]), "scale": MEANS}
        if means and not others:
            problem = f"several columns could be the mean: {sheet.names(means)}"
            raise question(
                sheet.file, problem, replace(self._spec, rate=BLANK, scale=MEANS), rate="one of those"
            )
        if numeric and not others:
            spec = replace(self._spec, rate=self._header.name(numeric[0]), scale=MEANS)
            raise question(
                sheet.file,
                f"{sheet.names(numeric[:1])} is no rate, and {_NO_MEAN}. It can be used as one all the same",
                spec,
            )
        return None

    def _has_percents(self, column: int) -> bool:
        return "%" in self._header.title(column) or any(
            "%" in text for text in self._sheet.headed.filled(column)
        )

    def with_keys(self, apart: Sequence[int] = ()) -> Spec:
        """`apart` are columns that tell rows apart without being keys."""
        spec = self._spec
        if spec.keys is None:
            found = self._finder.find(self._free, self._filtered, bool(spec.kernel), bool(spec.across), apart)
            unnamed = [column for column, texts in enumerate(self._header.texts) if not texts]
            others = [column for column in (*self._free, *unnamed) if column != found.get("county")]
            is_of_no_use = self._finder.lacks_all(found) and not (spec.across or spec.kernel)
            if is_of_no_use and (mixed := self._finder.in_mixed_columns(others)):
                specs = [replace(spec, keys=self._named({key: column})) for key, column in mixed.items()]
                raise question(self._sheet.file, "the people's keys are in a column among others", *specs)
            if is_of_no_use and len(found) > 1 and not any(map(self._finder.key_of, found.values())):
                keys = self._named(self._finder.by_their_values(self._free))
                raise self._no_key(replace(spec, keys=keys or None))
            spec = replace(spec, keys=self._named(found))
            self._account.reasons["keys"] = "; ".join(dict.fromkeys(map(self._finder.reason, found.values())))
        if not spec.keys and not spec.across:
            raise self._no_key(spec)
        return spec

    def _no_key(self, spec: Spec) -> DataError:
        offered = "" if spec.keys else f"the people's key, and one of {self._sheet.names(self._free)}"
        spec = replace(spec, keys=spec.keys or {BLANK: BLANK})
        return question(self._sheet.file, "no column is named as a key", spec, keys=offered)

    def _named(self, keys: dict[str, int]) -> dict[str, str | int]:
        return {
            key: self._header.name(column) for key, column in sorted(keys.items(), key=lambda each: each[1])
        }

    def _called(self, *names: str) -> list[int]:
        return [column for column in self._free if self._header.is_called(column, frozenset(names))]

    def _could_be_rate(self, column: int) -> bool:
        header = self._header
        is_something_else = header.is_called(column, COUNT | DESCRIPTIVE | {"year"}) or SAMPLE.fullmatch(
            header.words(column)
        )
        if column in self._filtered or is_something_else or not self._sheet.is_numeric(column):
            return False
        return not self._finder.key_of(column) and not is_about_precision(self._sheet, column)

    def _rate(self) -> dict[str, Any]:
        sheet, name, reasons = self._sheet, self._header.name, self._account.reasons
        top, bottom = self._called("numerator"), self._called("denominator")
        if len(top) == len(bottom) == 1:
            reasons["numerator"] = "the two columns are named so"
            return {"numerator": name(top[0]), "denominator": name(bottom[0])}
        numeric = list(filter(self._could_be_rate, self._free))
        # A lone column of rates may bear the name of the people's column of outcomes.
        named_alike = (c for c in self._free[1:] if self._finder.key_of(c) not in (None, *KINDS))
        numeric = numeric or list(filter(sheet.is_numeric, named_alike))
        uncounted = [
            column for column in numeric if not PEOPLE.match(self._header.words(column)) or len(numeric) == 1
        ]
        plain = [
            c for c in self._free if any(_RATE.fullmatch(squashed(text)) for text in self._header.texts[c])
        ]

        if len(named := self._called("rate")) == 1:
            reasons["rate"] = "it is named so"
            return {"rate": name(named[0])}
        columns = named or plain or self._called(*_VALUE) or uncounted
        if len(columns) == 1:
            self._refuse_other_figures(columns[0], numeric, is_named=columns is not uncounted)
            reasons["rate"] = (
                "no other column could be" if columns == uncounted else "no other is named as a rate"
            )
            return {"rate": name(columns[0])}
        if (
            2 < len(uncounted) <= _MOST_CLASSES
            and are_shares_of_a_row(sheet, uncounted)
            and not self._across(uncounted)
        ):
            reasons["classes"] = "they add up to the whole in each row"
            return {"classes": {self._header.texts[column][-1]: name(column) for column in uncounted}}
        problem = (
            f"several columns could be the rate: {sheet.names(numeric)}"
            if numeric
            else "no column holds rates"
        )
        raise self._question(problem, numeric or self._free)

    def _refuse_other_figures(self, column: int, numeric: list[int], is_named: bool) -> None:
        """The only likely column may hold each row's share of the people, or its cases."""
        sheet, others = self._sheet, [each for each in numeric if each != column]
        rivals = [each for each in others if not PEOPLE.match(self._header.words(each))]
        is_likely = rivals or _MAKE_UP.search(self._header.words(column)) or len(sheet.lines) > 3
        is_likely = is_likely or any(
            is_share_of(sheet, column, each) for each in self._free if each != column
        )
        if is_likely and is_share_of_the_rows(sheet, column):
            problem = f"{sheet.names([column])} adds up to the whole, as each row's share of the people would"
            raise self._question(problem, rivals or [column])
        figures = sheet.figures(column, sheet.sampled)
        if (
            others
            and not is_named
            and np.nanmax(figures, initial=0) > 100
            and not re.search(r"\b(rate|per)\b", self._header.words(column))
        ):
            raise self._question(f"{sheet.names([column])} may hold rates or people", numeric)

    def _across(self, columns: list[int]) -> dict[str, Any]:
        """The entries to suggest if these columns are headed by sexes or ages, each once."""
        for key in ("sex", "age"):
            kind = kind_of(key)
            texts = {column: self._header.texts[column][-1] for column in columns[:30]}
            found = {
                c: kind.table_label(text) for c, text in texts.items() if kind.fits(text) and len(text) > 1
            }
            if len(set(found.values())) == len(found) > 1:
                return {"across": key, "rate": [self._header.name(column) for column in found]}
        return {}

    def _question(self, problem: str, numeric: list[int]) -> DataError:
        sheet, spec = self._sheet, self._spec
        labels = [column for column in self._free if column not in numeric]
        spec = replace(spec, keys=spec.keys or self._named(self._finder.sure(labels, self._filtered)) or None)
        specs = [replace(spec, **(self._across(numeric) or {"rate": BLANK}))]
        if 1 < len(numeric) <= _MOST_CLASSES and are_shares_of_a_row(sheet, numeric):
            specs.append(
                replace(spec, classes={self._header.texts[c][-1]: self._header.name(c) for c in numeric})
            )
        elif (
            sum(np.nanmax(sheet.figures(column, sheet.sampled), initial=0) > 100 for column in numeric[:30])
            and not specs[0].across
        ):
            specs.append(replace(spec, numerator=BLANK, denominator=BLANK))
        offered = f"one of {sheet.names(numeric)}"
        if sheet.names(numeric) in problem:
            offered = (
                "one of those" if len(numeric) > 1 else f"{sheet.names(numeric)}, if it holds rates after all"
            )
        return question(
            sheet.file,
            problem,
            *specs,
            rate=offered,
            numerator=offered,
            denominator="another, or a list to add up",
        )

    def _classes(self, classes: Sequence[str]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for each in classes:
            starts = ("pct", "percent", "share", "rate", "p", "probability")
            columns = next(filter(None, map(self._header.find, [each, *(f"{s} {each}" for s in starts)])), [])
            found[each] = self._header.name(columns[0]) if len(columns) == 1 else BLANK
        if lacking := [each for each, column in found.items() if column == BLANK]:
            offered = f"those with numbers are {self._sheet.names(list(filter(self._sheet.is_numeric, self._free)))}"
            problem = f"no column is called {', '.join(lacking)}"
            raise question(self._sheet.file, problem, replace(self._spec, classes=found), classes=offered)
        self._account.reasons["classes"] = "they are named as the outcome's classes"
        return {"classes": found}
