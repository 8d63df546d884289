"""How one table is to be read: the entries of a [[table]] in probjoin.toml, which detection fills in."""

import json
import re
from dataclasses import dataclass, field, fields, replace
from typing import Any

from probjoin_cli.core.forms import LABEL, PATTERNS, RELABELLING, TEXT, Form, among, list_of, number, pairs
from probjoin_cli.errors import DataError, Wording

ColumnName = str | int
"""A header's text, or a column's number from 1."""
ByLabel = dict[str, ColumnName]

MEASURES = ("rate", "numerator", "denominator", "count", "margin_of_error", "standard_error", "low", "high")
"""The entries that name a column of numbers, or with `across` one column for each label."""

_FROM_ONE = Form("a line number", lambda value: type(value) is int and value > 0)
_POSITIVE = number("a number above 0", lambda value: value > 0)
_TRUTH = among(True, False)
_COLUMN = TEXT | _FROM_ONE
_MEASURE = replace(_COLUMN | list_of(_COLUMN, "") | pairs(_COLUMN, "label"), wanted="a column's name")
_NAMED = replace(pairs(_COLUMN, "name") | list_of(TEXT, ""), wanted='{ name = "column", ... }')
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
    sheet: str | None = _entry(TEXT)
    encoding: str | None = _entry(TEXT)
    delimiter: str | None = _entry(TEXT)
    decimal: str | None = _entry(among(".", ","))
    header_row: int | list[int] | None = _entry(_FROM_ONE | list_of(_FROM_ONE, "a list such as [5, 6]"))
    keys: ByLabel | None = _entry(_NAMED)
    within: str | None = _entry(LABEL)
    extract: dict[str, str] | None = _entry(PATTERNS)
    relabel: dict[str, dict[str, str]] | None = _entry(RELABELLING)
    other: str | None = _entry(TEXT)
    across: str | None = _entry(TEXT)
    where: dict[str, Any] | None = _entry(_WHERE)
    rate: Any = _entry(_MEASURE)
    numerator: Any = _entry(_MEASURE)
    denominator: Any = _entry(_MEASURE)
    classes: ByLabel | None = _entry(_NAMED)
    remainder: str | None = _entry(TEXT)
    scale: str | float | None = _entry(among("fraction", "percent", "count") | _POSITIVE)
    count: Any = _entry(_MEASURE)
    count_unit: float | None = _entry(_POSITIVE)
    margin_of_error: Any = _entry(_MEASURE)
    standard_error: Any = _entry(_MEASURE)
    low: Any = _entry(_MEASURE)
    high: Any = _entry(_MEASURE)
    confidence: float | None = _entry(number("a level such as 0.9", lambda level: 0.5 <= level < 1))
    dash: str | None = _entry(among("missing", "zero"))
    missing: list[str] | None = _entry(list_of(TEXT, 'a list such as ["tbd"]'))
    suppressed_below: float | None = _entry(_POSITIVE)
    covers: str | None = _entry(among("everyone", "part"))
    crosswalk: dict[str, Any] | None = _entry(TEXT | _CROSSWALK)
    kernel: bool | None = _entry(_TRUTH)
    bandwidth: dict[str, float] | None = _entry(pairs(_POSITIVE, "key"))

    def as_toml(self) -> str:
        entries = [f"{name} = {toml_value(value)}" for name, value in vars(self).items() if value is not None]
        return "\n".join(["[[table]]", *entries])


ENTRIES: dict[str, Form] = {each.name: each.metadata["form"] for each in fields(Spec)}


def listed(entry: Any) -> list[Any]:
    """The columns that an entry names."""
    if isinstance(entry, dict):
        return list(entry.values())
    if isinstance(entry, list):
        return entry
    return [entry] if entry else []


def refusal(file: str, problem: Wording, *specs: Spec) -> DataError:
    choices = "\n\nor\n\n".join(spec.as_toml() for spec in specs)
    return DataError.at(file, problem, f"Settle it in probjoin.toml, for example:\n\n{choices}\n")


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
