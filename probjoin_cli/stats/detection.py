"""Filling in the spec's columns where the file leaves no doubt. Otherwise the error shows the TOML to write."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from probjoin_cli.core.numerals import read_numbers
from probjoin_cli.errors import DataError, first_few
from probjoin_cli.io.csv.dialect import Expected
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.kinds import KINDS, kind_of
from probjoin_cli.matching.names import is_key_name, squashed
from probjoin_cli.stats.header import SECTION
from probjoin_cli.stats.key_finder import DESCRIPTIVE, KeyFinder
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import MEASURES, ByLabel, Spec, listed, refusal, toml_value
from probjoin_cli.stats.units import decimal_of

_RATE = re.compile(
    r"(crude)?rates?(in)?(percent|pct|per\d+k?)?|p|prob(ability)?|percent(age)?|pct|%|proportion|share|prevalence"
)
_VALUE = frozenset({"value", "datavalue", "obsvalue", "estimate"})
_COUNT = frozenset({"count", "counts", "n", "samplesize", "respondents"})
_PEOPLE = re.compile(r"\b(population|pop|people|persons)\b|^totalpop")
_PRECISION = {
    "margin_of_error": re.compile(r"margin of error|\bmoe\b|^±"),
    "standard_error": re.compile(r"standard error|\bstd? ?err|^se$"),
    "low": re.compile(r"\blow(er)?\b.*\b(confidence|ci)\b|\b(confidence|ci)\b.*\blow(er)?\b"),
    "high": re.compile(r"\b(high|upper)\b.*\b(confidence|ci)\b|\b(confidence|ci)\b.*\b(high|upper)\b"),
}


def expected_names(spec: Spec, people: ListKeys | None, classes: Sequence[str]) -> Expected:
    """A test of whether a text is likely to be in this table's header."""
    named = [*(spec.keys or {}).values(), *(spec.where or {}), *(spec.classes or {}).values(), *classes]
    named += [name for entry in MEASURES for name in listed(getattr(spec, entry))]
    names = {squashed(name) for name in named if isinstance(name, str)} | _VALUE | {"count"}

    names |= set(map(squashed, people.people.header)) if people else set()

    def expected(text: str) -> bool:
        name = squashed(text[:400])
        is_rate = len(name) > 1 and _RATE.fullmatch(name)
        return bool(name and (name in names or is_rate or is_key_name(name)))

    return expected


class Detector:
    def __init__(self, sheet: Sheet, spec: Spec, finder: KeyFinder) -> None:
        self._sheet, self._header, self.spec, self._finder = sheet, sheet.header, spec, finder
        self._key_of = finder.key_of

    def complete(self, classes: Sequence[str]) -> Spec:
        if not (self.spec.rate or self.spec.numerator or self.spec.classes):
            self.spec = replace(self.spec, **(self._classes(classes) if classes else self._rate()))
        if not self.spec.numerator and not self.spec.across and self.spec.count is None:
            self.spec = replace(self.spec, count=self._count())
        if self.spec.rate and all(getattr(self.spec, entry) is None for entry in _PRECISION):
            self.spec = replace(self.spec, **self._precision())
        if self.spec.keys is None:
            self.spec = replace(self.spec, keys=self._keys())
        if not self.spec.keys and not self.spec.across:
            example = replace(self.spec, keys={"zip": self._header.name(0)})
            raise refusal(self._sheet.file, "no column is a key", example)
        return self.spec

    def _free(self) -> list[int]:
        """The columns that no entry names."""
        spec = self.spec
        names = [name for entry in (*MEASURES, "keys", "classes") for name in listed(getattr(spec, entry))]
        taken = {column for name in names for column in self._header.find(name)}
        return [
            c
            for c, texts in enumerate(self._header.texts)
            if c not in taken and texts and texts != (SECTION,)
        ]

    def _words(self, column: int) -> str:
        return self._header.title(column).casefold().replace("_", " ")

    def _called(self, *names: str) -> list[int]:
        return [column for column in self._free() if self._header.is_called(column, frozenset(names))]

    def _rate(self) -> dict[str, Any]:
        name, free = self._header.name, self._free()
        plain = [c for c in free if any(_RATE.fullmatch(squashed(text)) for text in self._header.texts[c])]
        top, bottom = self._called("numerator"), self._called("denominator")
        if len(top) == len(bottom) == 1:
            return {"numerator": name(top[0]), "denominator": name(bottom[0])}
        filtered = {column for each in self.spec.where or {} for column in self._header.find(each)}
        numeric = [
            column
            for column in free
            if column not in filtered
            and self._sheet.is_numeric(column)
            and not self._key_of(column)
            and not self._header.is_called(column, _COUNT | DESCRIPTIVE | {"year"})
            and not any(pattern.search(self._words(column)) for pattern in _PRECISION.values())
        ]
        # A lone column of rates may bear the name of the people's column of outcomes.
        numeric = numeric or [
            c for c in free[1:] if self._key_of(c) not in (None, *KINDS) and self._sheet.is_numeric(c)
        ]
        uncounted = [column for column in numeric if not _PEOPLE.fullmatch(self._words(column))]
        for columns in (self._called("rate"), plain, self._called(*_VALUE), uncounted):
            if len(columns) == 1:
                return {"rate": name(columns[0])}
            if columns:
                break
        if 2 < len(uncounted) <= 30 and self._add_up(uncounted) and not self._across(uncounted):
            return {"classes": {self._header.texts[column][-1]: name(column) for column in uncounted}}
        raise self._doubt_about_rate(numeric)

    def _add_up(self, columns: list[int]) -> bool:
        """Whether these are shares of a whole: they add up to 1, or to 100, in nearly every full row."""
        sheet, decimal = self._sheet, decimal_of(self._sheet, columns)
        rows = range(min(len(sheet.lines), 200))
        totals = np.sum(
            [read_numbers([sheet.columns[c].text(row) for row in rows], decimal) for c in columns], 0
        )
        totals = totals[totals > 0]
        return bool(len(totals)) and any((abs(totals / whole - 1) < 0.011).mean() > 0.9 for whole in (1, 100))

    def _across(self, columns: list[int]) -> dict[str, Any]:
        """The entries to suggest if these columns are headed by sexes or ages."""
        for key in ("sex", "age"):
            kind = kind_of(key)
            labels = {column: kind.table_label(self._header.texts[column][-1]) for column in columns}
            if (
                len(found := [c for c, label in labels.items() if len(label) > 1 and kind.recognises(label)])
                > 1
            ):
                return {"across": key, "rate": [self._header.name(column) for column in found]}
        return {}

    def _doubt_about_rate(self, numeric: list[int]) -> DataError:
        name = self._header.name
        keys = self.spec.keys or {key: name(c) for c in self._free() if (key := self._key_of(c))}
        spec = replace(self.spec, keys=keys or {"zip": name(0)})
        if not numeric:
            return refusal(
                self._sheet.file,
                "no column holds rates",
                replace(spec, rate=name(len(self._header.texts) - 1)),
            )
        names = [name(column) for column in numeric[:30]]
        likeliest = next(
            (c for c in numeric if re.search(r"rate|percent|pct|%|share", self._words(c))), numeric[0]
        )
        examples = [replace(spec, **(self._across(numeric[:30]) or {"rate": name(likeliest)}))]
        if len(numeric) <= 30 and self._add_up(numeric):
            examples.append(replace(spec, classes={str(each): each for each in names}))
        elif len(numeric) == 2 and not examples[0].across:
            examples.append(replace(spec, numerator=names[0], denominator=names[1]))
        shown = first_few([toml_value(name(column)) for column in numeric[:31]], 30)
        return refusal(self._sheet.file, f"several columns could be the rate: {shown}", *examples)

    def _classes(self, classes: Sequence[str]) -> dict[str, Any]:
        found: ByLabel = {}
        for each in classes:
            spellings = [
                each,
                *(f"{start} {each}" for start in ("pct", "percent", "share", "rate", "p", "probability")),
            ]
            columns = next(filter(None, map(self._header.find, spellings)), [])
            found[each] = self._header.name(columns[0]) if len(columns) == 1 else "?"
        if lacking := [each for each, column in found.items() if column == "?"]:
            numeric = [self._header.name(c) for c in self._free()[:30] if self._sheet.is_numeric(c)]
            problem = (
                f"no column is called {', '.join(lacking)}; those with numbers are {toml_value(numeric)}"
            )
            raise refusal(self._sheet.file, problem, replace(self.spec, classes=found))
        return {"classes": found}

    def _count(self) -> Any:
        counts = self._called(*_COUNT)
        people = [c for c in self._free() if _PEOPLE.search(self._words(c)) and self._sheet.is_numeric(c)]
        if counts and len(counts + people) > 1:
            names = [self._header.name(column) for column in counts + people]
            problem = f"the people behind each rate could be in {' or '.join(map(toml_value, names))}"
            raise refusal(self._sheet.file, problem, replace(self.spec, count=names[-1]))
        found = counts + people
        is_share = found and re.search(
            r"%|percent|pct|share|density|\bper\b|median|mean|average", self._words(found[0])
        )
        return self._header.name(found[0]) if len(found) == 1 and not is_share else None

    def _precision(self) -> dict[str, Any]:
        """A margin of error belongs to the column just before it, unless the table has only the one."""
        rates = [self._sheet.place(name, "rate") for name in listed(self.spec.rate)]
        found: dict[str, Any] = {}
        for entry, pattern in _PRECISION.items():
            columns = [column for column in self._free() if pattern.search(self._words(column))]
            beside = [column + 1 for column in rates if column + 1 in columns]
            alone = len(columns) == 1 and (entry in ("low", "high") or len(self._header.texts) < 6)
            if len(beside) == len(rates) or (alone and len(rates) == 1):
                names = [self._header.name(column) for column in beside or columns]
                found[entry] = names if self.spec.across else names[0]
        for entries in (["margin_of_error"], ["standard_error"], ["low", "high"]):
            if all(entry in found for entry in entries):
                return {entry: found[entry] for entry in entries}
        return {}

    def _keys(self) -> ByLabel:
        filtered = {column for name in self.spec.where or {} for column in self._header.find(name)}
        found = self._finder.find(self._free(), filtered, bool(self.spec.kernel), bool(self.spec.across))
        return {
            key: self._header.name(column) for key, column in sorted(found.items(), key=lambda each: each[1])
        }
