"""Problems, which stop a run, and assumptions, which are warned of. Neither ever quotes a person's row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self


@dataclass(frozen=True)
class Option:
    """An option that a message mentions. The command spells it as a flag, and the API as a keyword."""

    name: str
    value: Any = None
    """What to give it, if the message says: a text, a number or a mapping. `...` is a blank to fill in."""


Wording = str | Option | tuple[str | Option, ...]
Spell = Callable[[Option], str]


def as_keyword(option: Option) -> str:
    return option.name if option.value is None else f"{option.name}={_literal(option.value)}"


def _literal(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{name!r}: {_literal(each)}" for name, each in value.items()) + "}"
    return "..." if value is ... else repr(value)


@dataclass(frozen=True)
class Problem:
    what: Wording
    remedy: Wording = ""
    place: str | None = None
    """A file, or a line of one."""

    def text(self, spell: Spell = as_keyword) -> str:
        what, remedy = (spelled(words, spell) for words in (self.what, self.remedy))
        if remedy:
            what += f". {remedy}" if remedy[0].isupper() else f"; {remedy}"
        return what if self.place is None else f"{self.place}: {what}"


class Assumption(Problem):
    """The run went on, but something could make its result wrong."""


class Miss(Problem):
    """Some people were not matched, as in any real list."""


def spelled(words: Wording, spell: Spell) -> str:
    parts = words if isinstance(words, tuple) else (words,)
    return "".join(part if isinstance(part, str) else spell(part) for part in parts)


def first_few(texts: Sequence[str], most: int) -> str:
    return ", ".join([*texts[:most], "..."] if len(texts) > most else texts)


def rounded(number: float, digits: int) -> str:
    """With so many digits that count, but a large number in full."""
    return f"{number:,.0f}" if abs(number) >= 10 ** (digits - 1) else f"{number:.{digits}g}"


def worded(report: Any, spell: Spell) -> Any:
    """A report of dicts and lists, with every problem in it as text."""
    if isinstance(report, dict):
        return {name: worded(value, spell) for name, value in report.items()}
    if isinstance(report, list):
        return [worded(value, spell) for value in report]
    return report.text(spell) if isinstance(report, Problem) else report


class ProbjoinError(Exception):
    """The base of every error that probjoin raises on purpose. It holds one problem or several."""

    def __init__(self, what: Wording = "", remedy: Wording = "", place: str | None = None) -> None:
        self.problems = [Problem(what, remedy, place)]

    @classmethod
    def at(cls, place: object, what: Wording, remedy: Wording = "") -> Self:
        return cls(what, remedy, str(place))

    @classmethod
    def of(cls, problems: list[Problem]) -> Self:
        error = cls()
        error.problems = problems
        return error

    def but(self, **changes: Any) -> Self:
        """The same error, with a place or a remedy that only the caller knows."""
        return self.of([replace(problem, **changes) for problem in self.problems])

    def text(self, spell: Spell = as_keyword) -> str:
        return "\n".join(problem.text(spell) for problem in self.problems)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.text()!r})"


class DataError(ProbjoinError):
    """A file or a table cannot be used as it is."""


class UsageError(ProbjoinError):
    """An option has a value that makes no sense, whatever the data."""


class GateError(ProbjoinError):
    """The data was readable but failed a condition that the user set, such as a minimum match rate."""


class ProbjoinWarning(UserWarning):
    """From the Python API: the scores were made, but something about them needs a look."""
