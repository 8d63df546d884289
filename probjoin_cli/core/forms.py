"""The forms that an option or a TOML entry may take, with their checks."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from difflib import get_close_matches
from numbers import Real
from typing import Any


@dataclass(frozen=True)
class Form:
    wanted: str
    """Completes "must be"."""
    test: Callable[[Any], bool]
    parse: Callable[[Any], Any] = str
    """From what is typed at a command line. It may raise ValueError."""
    standard: Callable[[Any], Any] = lambda value: value

    def read(self, value: Any) -> Any:
        """The value in its standard form, or a ValueError whose text follows the option's name."""
        if not self.test(value):
            raise ValueError(f"must be {self.wanted}, not {value!r}")
        return self.standard(value)

    def typed(self, text: Any) -> Any:
        """Text that cannot be parsed is left for `read` to refuse."""
        with suppress(ValueError):
            return self.parse(text)
        return text

    def __or__(self, other: "Form") -> "Form":
        return Form(f"{self.wanted}, or {other.wanted}", lambda value: self.test(value) or other.test(value))


def number(wanted: str = "a number", allows: Callable[[Any], bool] = lambda value: True) -> Form:
    def test(value: Any) -> bool:
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        return is_number and abs(value) < 1e300 and allows(value)

    return Form(wanted, test, _number, lambda value: value if type(value) is int else float(value))


def among(*choices: Any) -> Form:
    wanted = " or ".join(f'"{each}"' if isinstance(each, str) else str(each).lower() for each in choices)
    return Form(wanted, lambda value: any(type(value) is type(c) and value == c for c in choices), str.lower)


def list_of(form: Form, wanted: str) -> Form:
    def test(value: Any) -> bool:
        return isinstance(value, list | tuple) and bool(value) and all(map(form.test, value))

    return Form(wanted, test, lambda text: [form.parse(each.strip()) for each in text.split(",")], list)


def pairs(form: Form, name: str, may_be_blank: bool = False) -> Form:
    """A mapping. At a command line it is some texts of the form NAME=VALUE."""

    def test(value: Any) -> bool:
        return (
            isinstance(value, Mapping) and all(map(TEXT.test, value)) and all(map(form.test, value.values()))
        )

    def parse(texts: Iterable[str]) -> dict[str, Any]:
        split = [[part.strip() for part in text.split("=", 1)] for text in texts]
        if not all(each[0] and (each[-1] or may_be_blank) for each in split):
            raise ValueError
        return {name: form.parse(value) for name, value in split}

    return Form(f"pairs of a {name} and {form.wanted}", test, parse, dict)


def nearest(name: str, names: Iterable[str]) -> str:
    """The remedy for a name that is none of these."""
    close = get_close_matches(name.lower(), list(names), 1)
    return f"is it {close[0]}?" if close else f"there are {', '.join(names)}"


def _number(text: str) -> float:
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def _day(value: Any) -> date | None:
    with suppress(ValueError, TypeError):
        value = date.fromisoformat(value)
    if isinstance(value, datetime):
        return value.date()
    return value if isinstance(value, date) else None


def _is_pattern(value: Any) -> bool:
    with suppress(re.error, TypeError, RecursionError, OverflowError):
        return isinstance(re.compile(value).pattern, str)
    return False


def _is_relabelling(labels: Any) -> bool:
    return isinstance(labels, Mapping) and all(map(LABEL.test, [*labels, *labels.values()]))


def _typed_relabelling(texts: Iterable[str]) -> dict[str, dict[str, str]]:
    relabelling: dict[str, dict[str, str]] = {}
    for text in texts:
        key, pair = text.split(":", 1)
        old, new = pair.rsplit("=", 1)
        relabelling.setdefault(key.strip(), {})[old] = new
    return relabelling


TEXT = Form("text", lambda value: isinstance(value, str))
NAMES = list_of(TEXT, 'a list such as ["a", "b", "c"]')
ONE_OR_MORE = Form(
    "a name, or a list of them",
    (TEXT | NAMES).test,
    list,
    lambda value: [value] if isinstance(value, str) else list(value),
)
SOURCE = Form("a file or a frame", lambda value: not isinstance(value, bool | int | float | list | dict))
LABEL = TEXT | number()
PATTERNS = pairs(Form("a regular expression", _is_pattern), "key")
RELABELLING = Form(
    'labels for a key, such as { age = { AGE1844 = "18-44" } }',
    pairs(Form("", _is_relabelling), "key").test,
    _typed_relabelling,
)
DATE = Form("a date such as 2024-11-05", lambda value: _day(value) is not None, standard=_day)
_BY_CLASS = pairs(number(), "class")
RATE = Form(
    "a number, or a number for each class",
    (number() | _BY_CLASS).test,
    lambda text: _BY_CLASS.parse(text.split(",")) if "=" in text else _number(text),
)
