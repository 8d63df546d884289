"""A list of people is no table of rates. Read as one, it would put their names into messages and models."""

import re
from collections.abc import Mapping, Sequence

from probjoin_cli.errors import DataError
from probjoin_cli.matching.claims import mostly
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.kinds.age import BIRTH
from probjoin_cli.matching.names import key_name
from probjoin_cli.stats.head_counts import SAMPLE, is_named_for_people
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import ColumnName

_WHO = "voter|patient|member|customer|client|person|donor"
_NAME = re.compile(rf"(full|{_WHO})?name|{_WHO}")
# A column's name, and the values that bear it out: a column called email may hold yes and no.
_ONE_PERSONS = {
    rf"({_WHO}|van)(id|number)|ssn|mrn": r"\d",
    r"email(address)?": r"@",
    r"(cell|mobile|home|tele)?phone(number)?": r"\d{3}.?\d{4}",
    r"(street|home)?address": r"\d.* [A-Za-z]",
}


def refuse_people(sheet: Sheet) -> None:
    """By its columns, before any message can quote them."""
    columns = {key_name(sheet.header.title(column)): column for column in sheet.named}
    if any(name.endswith("tablesmatched") for name in columns):
        raise _refusal(sheet, "it has probjoin's own scores")
    if _has_head_counts(sheet):
        return
    if BIRTH in columns and not mostly(lambda text: len(text) < 5, sheet.headed.filled(columns[BIRTH])):
        raise _refusal(sheet, "it has dates of birth")
    if {"firstname", "surname"} <= columns.keys():
        raise _refusal(sheet, "it has first and last names")
    if _names_each_row(sheet, columns) and _has_a_persons_traits(sheet, columns):
        raise _refusal(sheet, "each row has a name or an id of its own, and a sex or an age")


def refuse_personal_keys(sheet: Sheet, keys: Mapping[str, ColumnName], people: ListKeys | None) -> None:
    """Of keys that were guessed. A place has a name too, but not in the column where the people have theirs."""
    for key, column in () if _has_head_counts(sheet) else keys.items():
        texts = sheet.headed.filled(sheet.place(column, "keys"))
        is_whole_name = (
            _NAME.fullmatch(key) and mostly(lambda text: " " in text, texts) and not _are_labels(texts)
        )
        if _is_one_persons(key, texts) or (is_whole_name and (len(keys) > 1 or (people and people.has(key)))):
            raise _refusal(sheet, f"its rows go by {key}")


def _is_one_persons(name: str, texts: Sequence[str]) -> bool:
    shape = next((shape for names, shape in _ONE_PERSONS.items() if re.fullmatch(names, name)), None)
    return shape is not None and mostly(lambda text: bool(re.search(shape, text)), texts)


def _are_labels(texts: Sequence[str]) -> bool:
    """Men aged 18 to 24 is the name of a cell, and so is Not a member."""
    return any(re.search(r"\d|(?i:\b((fe)?male|(wo)?men|not?|yes))\b", text) for text in texts[:10])


def _refusal(sheet: Sheet, why: str) -> DataError:
    remedy = "Move it out of the stats folder, or if it is a table after all, give its keys in probjoin.toml"
    return DataError.at(sheet.file, f"this is a list of people and no table of rates, for {why}", remedy)


def _has_head_counts(sheet: Sheet) -> bool:
    named = (
        c for c in sheet.named if is_named_for_people(sheet, c) or SAMPLE.fullmatch(sheet.header.words(c))
    )
    return any(map(sheet.is_numeric, named))


def _names_each_row(sheet: Sheet, columns: dict[str, int]) -> bool:
    for name, column in columns.items():
        is_name = _NAME.fullmatch(name) or (name == "surname" and {"sex", "age"} <= columns.keys())
        texts = sheet.headed.filled(column)
        is_own = (is_name and not _are_labels(texts)) or _is_one_persons(name, texts)
        if is_own and len(sheet.columns[column].present()[0]) > 0.7 * len(sheet.lines):
            return True
    return False


def _has_a_persons_traits(sheet: Sheet, columns: dict[str, int]) -> bool:
    """A table has each sex or age once, or once for each place. People's recur in no order."""
    traits = {key: sheet.headed.filled(columns[key]) for key in ("sex", "age") if key in columns}
    traits = {
        key: texts
        for key, texts in traits.items()
        if len(set(texts)) > 1 and (key == "sex" or mostly(str.isdigit, texts))
    }
    wide_places = (column for key, column in columns.items() if kind_of(key).is_place and key != "zip")
    is_by_place = any(len(sheet.columns[column].present()[0]) == len(sheet.lines) for column in wide_places)
    return len(traits) > 1 or (
        not is_by_place and any(len(set(texts)) < len(texts) for texts in traits.values())
    )
