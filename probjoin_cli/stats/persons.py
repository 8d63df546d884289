"""A list of people is no table of rates. Read as one, it would put their names into messages and models."""

import re

from probjoin_cli.errors import DataError
from probjoin_cli.matching.claims import mostly
from probjoin_cli.matching.kinds.age import BIRTH
from probjoin_cli.matching.names import key_name, squashed
from probjoin_cli.stats.sheet import Sheet

_WHOLE_NAME = re.compile(r"(full|voter|patient|member|customer|client|person)?name")
_PERSONS_ID = re.compile(r"(voter|patient|member|customer|client|person|van)id|ssn|mrn|email(address)?")


def refuse_people(sheet: Sheet) -> None:
    columns = {key_name(sheet.header.title(column)): column for column in sheet.named}
    if any(squashed(name).endswith("tablesmatched") for name in columns):
        why = "it has probjoin's own scores"
    elif BIRTH in columns and not mostly(lambda text: len(text) < 5, sheet.headed.filled(columns[BIRTH])):
        why = "it has dates of birth"
    elif _names_each_row(sheet, columns) and _has_a_persons_traits(sheet, columns):
        why = "each row has a name or an id of its own, and a sex or an age"
    else:
        return
    remedy = "Move it out of the stats folder, or if it is a table after all, give its keys in probjoin.toml"
    raise DataError.at(sheet.file, f"this is a list of people and no table of rates, for {why}", remedy)


def _names_each_row(sheet: Sheet, columns: dict[str, int]) -> bool:
    if {"firstname", "surname"} <= columns.keys():
        return True
    for name, column in columns.items():
        texts = (
            sheet.columns[column].present()[0]
            if _WHOLE_NAME.fullmatch(name) or _PERSONS_ID.fullmatch(name)
            else []
        )
        # Young and Old may be the names of two bands, and Men aged 18 to 24 that of a cell.
        are_labels = _WHOLE_NAME.fullmatch(name) and mostly(
            lambda text: bool(re.search(r"\d|(?i:male|men)\b", text)), texts[:50]
        )
        if len(texts) > 0.7 * len(sheet.lines) and not are_labels:
            return True
    return False


def _has_a_persons_traits(sheet: Sheet, columns: dict[str, int]) -> bool:
    """A table has each sex or age once, or once for each place. People's recur in no order."""
    for key in {"sex", "age"}.intersection(columns):
        texts = sheet.headed.filled(columns[key])
        is_own = key == "sex" or mostly(str.isdigit, texts)
        if (
            is_own
            and len(set(texts)) > 1
            and (len(set(texts)) < len(texts) or {"sex", "age"} <= columns.keys())
        ):
            return True
    return False
