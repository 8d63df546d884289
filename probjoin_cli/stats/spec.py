"""probjoin.toml: how each table is to be read, and defaults for the options. docs/stats-tables.md lists it all."""

import json
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from difflib import get_close_matches
from numbers import Real
from typing import Any, cast

from probjoin_cli.errors import DataError, UsageError

ColumnName = str | int
"""A header's text, or a column's number from 1."""
ByLabel = dict[str, ColumnName]

MEASURES = ("rate", "numerator", "denominator", "count", "margin_of_error", "standard_error", "low", "high")
"""The entries that name a column of numbers, or with `across` one column for each label."""


@dataclass(frozen=True)
class Spec:
    """None means that the entry is left to detection."""

    file: str
    name: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header_row: int | list[int] | None = None
    keys: ByLabel | None = None
    across: str | None = None
    where: dict[str, Any] | None = None
    rate: Any = None
    numerator: Any = None
    denominator: Any = None
    classes: ByLabel | None = None
    remainder: str | None = None
    scale: str | float | None = None
    count: Any = None
    count_unit: float | None = None
    margin_of_error: Any = None
    standard_error: Any = None
    low: Any = None
    high: Any = None
    confidence: float | None = None
    dash: str | None = None
    missing: list[str] | None = None
    suppressed_below: float | None = None
    covers: str | None = None
    crosswalk: dict[str, ColumnName] | None = None
    kernel: bool | None = None
    bandwidth: dict[str, float] | None = None

    def as_toml(self) -> str:
        entries = [f"{name} = {toml_value(value)}" for name, value in vars(self).items() if value is not None]
        return "\n".join(["[[table]]", *entries])


@dataclass(frozen=True)
class Config:
    specs: tuple[Spec, ...] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()


def listed(entry: Any) -> list[Any]:
    """The columns that an entry names."""
    return (
        [*entry.values()]
        if isinstance(entry, dict)
        else entry
        if isinstance(entry, list)
        else [entry] * bool(entry)
    )


def refusal(file: str, problem: str, *specs: Spec) -> DataError:
    choices = "\n\nor\n\n".join(spec.as_toml() for spec in specs)
    return DataError(f"{file}: {problem}. Settle it in probjoin.toml, for example:\n\n{choices}\n")


def toml_value(value: Any) -> str:
    if isinstance(value, dict):
        names = [
            name if re.fullmatch(r"[A-Za-z_][\w-]*", name, re.ASCII) else toml_value(name) for name in value
        ]
        pairs = ", ".join(
            f"{name} = {toml_value(each)}" for name, each in zip(names, value.values(), strict=True)
        )
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


Test = Callable[[Any], bool]


def _text(value: Any) -> bool:
    return isinstance(value, str)


def _number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and abs(cast(float, value)) < 1e300


def _positive(value: Any) -> bool:
    return _number(value) and value > 0


def _from_one(value: Any) -> bool:
    return type(value) is int and value > 0


def _column(value: Any) -> bool:
    return _text(value) or _from_one(value)


def _list_of(test: Test) -> Test:
    return lambda value: isinstance(value, list | tuple) and bool(value) and all(map(test, value))


def _table_of(test: Test) -> Test:
    return lambda value: isinstance(value, dict) and all(map(_text, value)) and all(map(test, value.values()))


def _either(*tests: Test) -> Test:
    return lambda value: any(test(value) for test in tests)


def _among(*choices: Any) -> Test:
    return lambda value: any(value == choice and type(value) is type(choice) for choice in choices)


def _crosswalk(value: Any) -> bool:
    entries = {"file", "from", "to", "key", "weight", "sheet"}
    return _table_of(_column)(value) and entries.issuperset(value) and _text(value.get("file"))


_TEXT = _text, "text in quotes"
_RATE = _either(_number, _table_of(_number)), "a number, or { class = number, ... }"
_VALUE = _either(_text, _number, _among(True, False))
_TABLE_ENTRIES: dict[str, tuple[Test, str]] = {
    **dict.fromkeys(("file", "name", "sheet", "encoding", "delimiter", "across", "remainder"), _TEXT),
    **dict.fromkeys(MEASURES, (_either(_column, _list_of(_column), _table_of(_column)), "a column's name")),
    "decimal": (_among(".", ","), '"." or ","'),
    "header_row": (_either(_from_one, _list_of(_from_one)), "a line number, or a list such as [5, 6]"),
    "keys": (_either(_table_of(_column), _list_of(_text)), '{ key = "column", ... }'),
    "classes": (_either(_table_of(_column), _list_of(_text)), '{ class = "column", ... }'),
    "where": (_table_of(_either(_VALUE, _list_of(_VALUE))), '{ column = "value", ... }'),
    "scale": (
        _either(_among("fraction", "percent", "count"), _positive),
        '"fraction", "percent" or a number',
    ),
    "count_unit": (_positive, "a number such as 1000"),
    "confidence": (lambda value: _number(value) and 0.5 <= value < 1, "a level such as 0.9"),
    "dash": (_among("missing", "zero"), '"missing" or "zero"'),
    "missing": (_list_of(_text), 'a list such as ["tbd"]'),
    "suppressed_below": (_positive, "a number of events, such as 10"),
    "covers": (_among("everyone", "part"), '"everyone" or "part"'),
    "crosswalk": (_either(_text, _crosswalk), '{ file = "...", from = "column", to = "column" }'),
    "kernel": (_among(True, False), "true or false"),
    "bandwidth": (_table_of(_positive), "{ key = number, ... }"),
}
_TOP_ENTRIES: dict[str, tuple[Test, str]] = {
    **dict.fromkeys(("known", "estimator", "prefix"), _TEXT),
    **dict.fromkeys(("base_rate", "target_rate"), _RATE),
    **dict.fromkeys(("threshold", "min_match"), (_number, "a number")),
    "classes": (_list_of(_text), 'a list such as ["a", "b", "c"]'),
    "weights": (_table_of(_number), "{ table = number, ... }"),
    "columns": (_table_of(_text), '{ key = "column", ... }'),
    "as_of": (
        lambda value: isinstance(value, date),
        "a date, as in 2024-11-05",
    ),
    "date_order": (_among("mdy", "dmy"), '"mdy" or "dmy"'),
    "ignore": (_list_of(_text), 'a list such as ["*-Notes.txt"]'),
    "table": (_list_of(lambda value: isinstance(value, dict)), "written [[table]], with two brackets"),
}
_SAME_AS = {"weight": "weights", "column": "columns"}


def read_config(text: str, path: str) -> Config:
    try:
        document = tomllib.loads(re.sub("\r\n?", "\n", text))
    except (ValueError, RecursionError) as error:
        quotes = "; use straight quotes" if re.search("[“”‘’]", text) else ""
        raise DataError(f"{path}: this is not valid TOML: {error}{quotes}") from None
    top = _standard(document)
    problems = _problems(top, _TOP_ENTRIES, path, "belongs under [[table]]", _TABLE_ENTRIES)
    specs = []
    for number, entries in enumerate(
        top.pop("table") if _TOP_ENTRIES["table"][0](top.get("table")) else [], 1
    ):
        try:
            specs.append(read_spec(entries, f"{path}, [[table]] {number}"))
        except DataError as error:
            problems.append(str(error))
    if problems:
        raise DataError("\n".join(problems))
    ignore = tuple(top.pop("ignore", ()))
    return Config(tuple(specs), top, ignore)


def read_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Keyword arguments, checked as the top-level entries of the same names are."""
    known = {name: rule for name, rule in _TOP_ENTRIES.items() if name not in ("table", "ignore")}
    options = _standard(options)
    if problems := _problems(options, known, "options", "", {}):
        raise UsageError("\n".join(problems))
    return options


def read_spec(entries: Mapping[str, Any], place: str) -> Spec:
    entries = {name.replace("-", "_"): value for name, value in entries.items()}
    problems = _problems(entries, _TABLE_ENTRIES, place, "belongs above the first [[table]]", _TOP_ENTRIES)
    if "file" not in entries:
        problems.append(f'{place}: name its file, as in file = "turnout.csv"')
    problems = problems or [f"{place}: {problem}" for problem in _conflicts(entries)]
    if problems:
        raise DataError("\n".join(problems))
    for name in ("keys", "classes"):
        if isinstance(entries.get(name), list):
            entries[name] = {each: each for each in entries[name]}
    if _text(entries.get("crosswalk")):
        entries["crosswalk"] = {"file": entries["crosswalk"]}
    return Spec(**entries)


def _problems(
    entries: Mapping[str, Any],
    known: Mapping[str, tuple[Test, str]],
    place: str,
    moved: str,
    elsewhere: Mapping[str, Any],
) -> list[str]:
    problems = []
    for name, value in entries.items():
        if name not in known:
            close = get_close_matches(name.lower(), known, 1)
            hint = (
                f"it {moved}"
                if name in elsewhere
                else f"is it {close[0]}?"
                if close
                else f"there are {', '.join(known)}"
            )
            problems.append(f"{place}: unknown entry {name!r}; {hint}")
        elif not known[name][0](value):
            problems.append(f"{place}: {name} must be {known[name][1]}")
    return problems


def _conflicts(entries: Mapping[str, Any]) -> list[str]:
    has = {name for name, value in entries.items() if value not in ("", False)}
    several = [name for name in MEASURES if isinstance(entries.get(name), list | dict)]
    rules = {
        "give only one of rate, numerator and classes": len(has & {"rate", "numerator", "classes"}) > 1,
        "numerator and denominator go together": len(has & {"numerator", "denominator"}) == 1,
        "low and high go together": len(has & {"low", "high"}) == 1,
        "give only one of margin_of_error, standard_error and low": len(has & {*MEASURES[4:7]}) > 1,
        "a numerator over a denominator has no scale": {"numerator", "scale"} <= has,
        "there must be at least two classes": "classes" in has
        and len(entries["classes"]) + ("remainder" in has) < 2,
        'several columns need the key that they differ in, as in across = "age"': several
        and "across" not in has,
        "across needs a list of columns in rate or numerator": "across" in has
        and not {"rate", "numerator"} & {*several},
        "bandwidth needs kernel = true": "bandwidth" in has and "kernel" not in has,
        "kernel matching takes no across or crosswalk": "kernel" in has and has & {"across", "crosswalk"},
    }
    return [rule for rule, broken in rules.items() if broken]


def _standard(entries: Mapping[str, Any]) -> dict[str, Any]:
    top = {_SAME_AS.get(name, name.replace("-", "_")): value for name, value in entries.items()}
    with suppress(KeyError, TypeError, ValueError):
        day = top["as_of"]
        top["as_of"] = day.date() if isinstance(day, datetime) else date.fromisoformat(day)
    return top
