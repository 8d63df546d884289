"""How one table is to be read: the entries of a [[table]] in probjoin.toml, which detection fills in."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from probjoin_cli.core.forms import (
    LABEL,
    PATTERNS,
    RATE,
    RELABELLING,
    TEXT,
    Form,
    among,
    list_of,
    number,
    pairs,
)
from probjoin_cli.errors import DataError, Wording

ColumnName = str | int
"""A header's text, or a column's number from 1."""
ByLabel = dict[str, ColumnName]

PRECISIONS = ("margin_of_error", "standard_error", "low", "high", "numerator_margin", "denominator_margin")
MEASURES = ("rate", "numerator", "denominator", "count", "sample_size", "standard_deviation", *PRECISIONS)
"""The entries that name a column of numbers, or with `across` one for each label."""
SUMS = ("numerator", "denominator", "count", "sample_size", "numerator_margin", "denominator_margin")
"""Those that may name several, to be added up."""
MEANS = "means"
"""The `scale` of a spec whose `rate` is written `mean`. A column of means is found and read as one of rates is."""
BLANK = "?"
"""In a suggested spec, what only the user can know."""

_FROM_ONE = Form("a line number", lambda value: type(value) is int and value > 0)
_POSITIVE = number("a number above 0", lambda value: value > 0)
_TRUTH = among(True, False)
_COLUMN = TEXT | _FROM_ONE
_SUM = _COLUMN | list_of(_COLUMN, "")
_BY_LABEL = pairs(_SUM | pairs(_SUM, "label"), "label")
_MEASURE = replace(_SUM | _BY_LABEL, wanted="a column's name")
_KEYS = replace(pairs(_COLUMN, "name") | list_of(TEXT, ""), wanted='{ name = "column", ... }')
_CLASSES = replace(pairs(_SUM, "name") | list_of(TEXT, ""), wanted=_KEYS.wanted)
_TEXTS = replace(TEXT | list_of(TEXT, ""), wanted='a text, or a list such as ["a", "b"]')
_PIVOT = Form(
    '{ columns = "column", values = "column" }',
    lambda value: (
        pairs(_SUM, "entry").test(value)
        and set(value) == {"columns", "values"}
        and _COLUMN.test(value["values"])
    ),
)
_VALUE = TEXT | number() | _TRUTH
_WHERE = replace(pairs(_VALUE | list_of(_VALUE, ""), "column"), wanted='{ column = "value", ... }')
_CROSSWALK = Form(
    '{ file = "...", from = "column", to = "column" }',
    lambda value: (
        pairs(_COLUMN | _TRUTH, "entry").test(value)
        and set(value) <= {"file", "from", "to", "key", "weight", "sheet", "nested"}
        and all(_TRUTH.test(each) == (name == "nested") for name, each in value.items())
        and TEXT.test(value.get("file"))
    ),
)


def _entry(form: Form) -> Any:
    return field(default=None, metadata={"form": form})


@dataclass(frozen=True)
class Spec:
    """None means that the entry is left to detection."""

    file: str = field(metadata={"form": TEXT})
    name: str | None = _entry(TEXT)
    outcome: str | None = _entry(TEXT)
    sheet: str | None = _entry(TEXT)
    encoding: str | None = _entry(TEXT)
    delimiter: str | None = _entry(TEXT)
    decimal: str | None = _entry(among(".", ","))
    header_row: int | list[int] | None = _entry(_FROM_ONE | list_of(_FROM_ONE, "a list such as [5, 6]"))
    last_row: int | None = _entry(_FROM_ONE)
    keys: ByLabel | None = _entry(_KEYS)
    within: str | None = _entry(LABEL)
    extract: dict[str, str] | None = _entry(PATTERNS)
    relabel: dict[str, dict[str, str]] | None = _entry(RELABELLING)
    other: str | None = _entry(TEXT)
    across: str | list[str] | None = _entry(_TEXTS)
    where: dict[str, Any] | None = _entry(_WHERE)
    pivot: dict[str, Any] | None = _entry(_PIVOT)
    pool: str | list[str] | None = _entry(_TEXTS)
    total: Any = _entry(replace(LABEL | list_of(LABEL, ""), wanted=_TEXTS.wanted))
    rate: Any = _entry(_MEASURE)
    numerator: Any = _entry(_MEASURE)
    denominator: Any = _entry(_MEASURE)
    classes: dict[str, Any] | None = _entry(_CLASSES)
    remainder: str | None = _entry(TEXT)
    scale: str | float | None = _entry(among("fraction", "percent", "count") | _POSITIVE)
    count: Any = _entry(_MEASURE)
    count_unit: float | None = _entry(_POSITIVE)
    sample_size: Any = _entry(_MEASURE | _POSITIVE)
    margin_of_error: Any = _entry(_MEASURE)
    standard_error: Any = _entry(_MEASURE)
    standard_deviation: Any = _entry(_MEASURE)
    low: Any = _entry(_MEASURE)
    high: Any = _entry(_MEASURE)
    numerator_margin: Any = _entry(_MEASURE)
    denominator_margin: Any = _entry(_MEASURE)
    confidence: float | None = _entry(number("a level such as 0.9", lambda level: 0.5 <= level < 1))
    dash: str | None = _entry(among("missing", "zero"))
    missing: list[str] | None = _entry(list_of(TEXT, 'a list such as ["tbd"]'))
    suppressed_below: float | None = _entry(_POSITIVE)
    overall: Any = _entry(RATE)
    covers: str | None = _entry(among("everyone", "part"))
    crosswalk: dict[str, Any] | None = _entry(TEXT | _CROSSWALK)
    kernel: bool | None = _entry(_TRUTH)
    bandwidth: dict[str, float] | None = _entry(pairs(_POSITIVE, "key"))

    def columns_of(self, entry: str) -> list[ColumnName]:
        """The columns that an entry names. A `sample_size` that is a number is the size itself."""
        value = getattr(self, entry)
        return [] if entry == "sample_size" and isinstance(value, int | float) else listed(value)

    def as_toml(self, comments: Mapping[str, str] | None = None) -> str:
        lines = ["[[table]]"]
        for name, value in vars(self).items():
            comment = " ".join((comments or {}).get(name, "").split())
            if self.scale == MEANS and name in ("rate", "scale"):
                name, value = "mean", value if name == "rate" else None
            lines += [] if value is None else [f"{name} = {toml_value(value)}{comment and '  # '}{comment}"]
        return "\n".join(lines)


ENTRIES: dict[str, Form] = {each.name: each.metadata["form"] for each in fields(Spec)} | {"mean": _MEASURE}


def listed(entry: Any) -> list[Any]:
    """Everything that an entry names, in one list."""
    if isinstance(entry, dict | list):
        return [
            each for part in (entry.values() if isinstance(entry, dict) else entry) for each in listed(part)
        ]
    return [] if entry in (None, "") else [entry]


def question(file: str, problem: Wording, *specs: Spec, **candidates: str) -> DataError:
    """Each spec is right for some table like this one. `candidates` say how to fill in each entry's blanks."""
    choices = "\n\nor\n\n".join(spec.as_toml(_for_blanks(spec, candidates)) for spec in specs)
    fill = f", with each {BLANK} filled in" if f'"{BLANK}"' in choices else ""
    return DataError.at(file, problem, f"Settle it in probjoin.toml{fill}:\n\n{choices}\n")


def _for_blanks(spec: Spec, candidates: Mapping[str, str]) -> dict[str, str]:
    return {entry: text for entry, text in candidates.items() if BLANK in listed(getattr(spec, entry))}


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
