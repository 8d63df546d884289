"""The names of a published table's columns."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from probjoin_cli.matching.names import key_name, squashed
from probjoin_cli.stats.footnotes import footnote_number, without_marks
from probjoin_cli.stats.spec import ColumnName

SECTION = "section"
"""The name of a column that is not in the file: the heading that each row stands under."""

_BETWEEN_PARTS = re.compile("!!|__")
_MOST_PARTS = 12


@dataclass(frozen=True)
class Header:
    lines: list[int]
    texts: list[tuple[str, ...]]
    """For each column, its text in each header row that has one, from the top."""

    def find(self, name: ColumnName) -> list[int]:
        """The columns that answer best to a name."""
        if isinstance(name, int):
            return [name - 1] if name <= len(self.texts) else []
        for spelling, columns in self._by_name[: 2 if "*" in name else None]:
            if found := columns.get(spelling(name)):
                return found
        # TOML makes text of a number that stands before an equals sign.
        is_number = re.fullmatch("[1-9][0-9]{0,2}", name)
        return self.find(int(name)) if is_number else self.like(name)

    def like(self, name: str) -> list[int]:
        """Every column that has these parts among its own, or whose title fits a name with `*` in it."""
        if "*" in name:
            pattern = _compact(name).replace("[", "[[]").replace("?", "[?]")
            titles = [map(_compact, (*texts, " ".join(texts), "!!".join(texts))) for texts in self.texts]
            return [
                column for column, each in enumerate(titles) if any(fnmatchcase(t, pattern) for t in each)
            ]
        wanted = squashed(name)
        return [
            column
            for column, parts in enumerate(self._part_spellings)
            if wanted and _is_made_of(wanted, parts)
        ]

    def name(self, column: int) -> ColumnName:
        """The shortest way to name a column in the spec."""
        texts = self.texts[column]
        unique = (
            text
            for text in sorted([*texts, " ".join(texts)], key=len)
            if text and self.find(text) == [column]
        )
        return next(unique, column + 1)

    def title(self, column: int) -> str:
        return " ".join(self.texts[column])

    def words(self, column: int) -> str:
        """The title in lower case, with spaces where a program would have had other joins."""
        return re.sub(r"_+|!!|(?<=[a-z])(?=[A-Z])", " ", self.title(column)).casefold()

    def parts(self, column: int) -> list[str]:
        """Its rows' texts. The Census Bureau joins several in one with !!."""
        parts = (part.strip(" :") for text in self.texts[column] for part in _BETWEEN_PARTS.split(text))
        return list(dict.fromkeys(filter(None, parts)))

    def is_called(self, column: int, names: frozenset[str]) -> bool:
        return any(squashed(text) in names for text in self.texts[column])

    @cached_property
    def _by_name(self) -> list[tuple[Callable[[str], str], dict[str, list[int]]]]:
        """A column's whole name beats one row of another's, and an exact spelling beats a loose one."""
        indexes: list[tuple[Callable[[str], str], dict[str, list[int]]]] = []
        for spelling in (_compact, squashed, key_name):
            for names in ([(" ".join(each),) for each in self.texts], self.texts):
                columns = defaultdict(list)
                for column, texts in enumerate(names):
                    for name in set(map(spelling, texts)):
                        columns[name].append(column)
                indexes.append((spelling, dict(columns)))
        return indexes

    @cached_property
    def _part_spellings(self) -> list[list[set[str]]]:
        def spellings(part: str) -> set[str]:
            plain = without_marks(part)
            return set(map(squashed, (part, plain, footnote_number(plain)[0]))) - {""}

        return [list(map(spellings, self.parts(column)[:_MOST_PARTS])) for column in range(len(self.texts))]


def _is_made_of(name: str, parts: list[set[str]]) -> bool:
    """Whether a squashed name is some of these parts, one after another in any order."""
    return not name or any(
        _is_made_of(name[len(spelling) :], parts[:place] + parts[place + 1 :])
        for place, spellings in enumerate(parts)
        for spelling in spellings
        if name.startswith(spelling)
    )


def _compact(text: str) -> str:
    return "".join(text.casefold().split())
