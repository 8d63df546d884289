"""What the labels of a column say about its rows: other people, or the same people again."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from probjoin_cli.core.arrays import Ints, row_numbers
from probjoin_cli.errors import DataError, first_few
from probjoin_cli.matching.claims import mostly
from probjoin_cli.matching.kinds import KINDS, kind_of
from probjoin_cli.matching.kinds.age import bands_overlap
from probjoin_cli.matching.kinds.label import tidy
from probjoin_cli.matching.kinds.places import is_locality
from probjoin_cli.matching.names import key_name
from probjoin_cli.stats.account import Account
from probjoin_cli.stats.key_finder import key_by_values, standard_key
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import BLANK, Spec, listed, question, toml_value

# Rows that differ in these describe the same people again.
_OCCASION = re.compile(
    r"year|jahr|date|period|time|wave|quarter|month|week|election|office|contest"
    r"|measure|indicator|question|variable|statistic|cause"
)
_DATE = re.compile(r"(fy ?)?(19|20)\d\d([-/ –]?(q|t|m|w)?\d{1,4})*|\d\d?[-/.]\d\d?[-/.](19|20)?\d\d", re.I)
# Each person has one label of these.
_TRAIT = re.compile(
    r"\b(race|ethnic|hispanic|origin|education|income|marital|region|urban|party|citizen|nativity)"
)
_NO_SEX = re.compile(r"^.$|unk|other|missing|\bno[nt]|unspec|refus|divers|trans|^\d+$")
_REMARK = re.compile(r"\b(footnotes?|notes?|flags?|symbols?|comments?)\b")
_MOST_CODES = 30


def varying_labels(sheet: Sheet, columns: Sequence[int], rows: Ints, groups: Ints) -> list[int]:
    """The columns of labels that differ among the rows of a group. Of a name and its code, only the first."""
    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    found: dict[bytes, int] = {}
    for column in columns:
        codes = sheet.columns[column].codes[rows]
        if (codes != codes[first[groups]]).any() and _holds_labels(sheet, column):
            _, earliest, alike = np.unique(codes, return_index=True, return_inverse=True)
            found.setdefault(earliest[alike].tobytes(), column)
    return list(found.values())


def _holds_labels(sheet: Sheet, column: int) -> bool:
    """Whole numbers are labels where they recur, as years do, or where the header says so."""
    if not sheet.is_numeric(column) or standard_key(sheet, column):
        return True
    texts = [text for text in sheet.columns[column].present()[0] if not text.isalpha()]
    recur = 2 * len(texts) <= min(len(sheet.lines), 2 * _MOST_CODES)
    is_code = all(map(str.isdigit, texts)) and (
        recur or bool(_OCCASION.search(sheet.headed.header[column].lower()))
    )
    return is_code or all(map(_DATE.fullmatch, texts))


def is_another_occasion(sheet: Sheet, column: int) -> bool:
    if standard_key(sheet, column):
        return False
    is_dated = mostly(lambda text: bool(_DATE.fullmatch(text)), sheet.headed.filled(column))
    return is_dated or bool(_OCCASION.search(sheet.header.words(column)))


def key_in(sheet: Sheet, column: int) -> str:
    return standard_key(sheet, column) or key_by_values(sheet, column) or key_name(sheet.header.title(column))


def is_a_trait(sheet: Sheet, column: int) -> bool:
    """Whether the column is of a kind of which each person has one label."""
    key = key_in(sheet, column)
    return key in KINDS or is_locality(key) or bool(_TRAIT.search(sheet.header.words(column)))


def have_people_in_common(key: str, texts: Sequence[str]) -> bool:
    """Whether the labels show it: veterans beside men and women, 18-44 beside 25-64, White beside White, Hispanic."""
    kind, labels = kind_of(key), [tidy(text) for text in texts if text]
    if key == "age":
        return bands_overlap(labels)
    if key == "sex":
        return any(not kind.fits(label) and not _NO_SEX.search(label) for label in labels)
    if key in KINDS or is_locality(key):
        return False
    starts = {label[: end.start()] for label in labels for end in re.finditer(r",| \(| alone| non", label)}
    is_of_any_race = any("any race" in label or "in combination" in label for label in labels)
    return not starts.isdisjoint(labels) or (
        is_of_any_race and not all("hispanic" in label for label in labels)
    )


def is_allowed(sheet: Sheet, spec: Spec, column: int) -> bool:
    return any(sheet.place(name, "pool") == column for name in listed(spec.pool))


def warn_of_pooling(sheet: Sheet, columns: Sequence[int], account: Account) -> None:
    names = toml_value([sheet.header.name(column) for column in columns])
    remedy = f"if they are different people say pool = {names} in probjoin.toml, and else keep one with where"
    account.warn(f"has rows that differ only in {names}, which were added up", remedy)


def keep_one_value(
    sheet: Sheet, spec: Spec, problem: str, columns: Sequence[int], rows: Ints, may_pool: bool
) -> DataError:
    """The question for rows that differ in these columns."""
    may_pool = may_pool and not any(is_another_occasion(sheet, column) for column in columns)
    columns = _finest(sheet, _needed(sheet, columns))[:6]
    names = [str(sheet.header.name(column)) for column in columns]
    values = [[toml_value(text) for text in sheet.columns[column].present()[0][:13]] for column in columns]
    there = "; ".join(f"{name} has {first_few(each, 12)}" for name, each in zip(names, values, strict=True))
    example = toml_value({names[0]: sheet.columns[columns[0]].text(rows[0])})
    titles = [sheet.header.title(column) or str(column + 1) for column in columns]
    problem += f" that differ in {', '.join(titles)}. Keep one value of each"
    if may_pool:
        problem += f"; or, if they are different people, say pool = {toml_value(names)}"
    where = {**(spec.where or {}), **dict.fromkeys(names, BLANK)}
    return question(
        sheet.file, problem, replace(spec, where=where), where=f"as in where = {example}; {there}"
    )


def _needed(sheet: Sheet, columns: Sequence[int]) -> Sequence[int]:
    """Keeping one footnote would drop rows at random."""
    return [column for column in columns if not _REMARK.search(sheet.header.words(column))] or columns


def _finest(sheet: Sheet, columns: Sequence[int]) -> list[int]:
    """Without those that another settles, as a measure does its category."""

    def distinct(*some: int) -> int:
        return len(row_numbers(sheet.codes(some))[1])

    return [
        c
        for c in columns
        if not any(distinct(c, other) == distinct(other) > distinct(c) for other in columns)
    ]
