"""Tables with keys in their column labels: one column of rates for men, and one for women."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from probjoin_cli.errors import DataError
from probjoin_cli.io.column import Column
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.names import key_name
from probjoin_cli.stats.header import Header
from probjoin_cli.stats.header_labels import Labels, labels_in
from probjoin_cli.stats.sheet import MOST_ROWS, Sheet
from probjoin_cli.stats.spec import MEASURES, SUMS, Spec, listed, toml_value

Places = dict[str, list[list[int]]]
"""For each entry, the columns to add up for each label or class, or else for the one figure."""

# Such as B25003_001E, in the row that the Census Bureau puts above its labels.
_CODE = re.compile(r"[A-Z]+\d\w*_\w+")


def keys_across(spec: Spec) -> list[str]:
    return list(map(key_name, listed(spec.across)))


def columns_across(sheet: Sheet, spec: Spec) -> tuple[list[Labels], Places]:
    """The labels, which are those of the rate or the numerator, and each entry's columns for them."""
    keys, first = keys_across(spec), "rate" if spec.rate else "numerator"
    found = {
        entry: _by_label(sheet, keys, entry, getattr(spec, entry))
        for entry in MEASURES
        if spec.columns_of(entry)
    }
    labels = [each for each, _ in found[first]]
    places: Places = {}
    for entry, own in found.items():
        by_label = {_standard(keys, each): columns for each, columns in own}
        if all(_standard(keys, each) in by_label for each in labels):
            places[entry] = [by_label[_standard(keys, each)] for each in labels]
        elif isinstance(getattr(spec, entry), list) and len(own) == len(labels):
            places[entry] = [columns for _, columns in own]
        else:
            lacking = next(each for each in labels if _standard(keys, each) not in by_label)
            raise DataError.at(
                sheet.file, f"{entry} names no column for {' / '.join(lacking)}, which {first} has"
            )
    return labels, places


def _standard(keys: Sequence[str], labels: Labels) -> Labels:
    return tuple(kind_of(key).table_label(label) for key, label in zip(keys, labels, strict=True))


def _by_label(sheet: Sheet, keys: Sequence[str], entry: str, given: Any) -> list[tuple[Labels, list[int]]]:
    def places(names: Any) -> list[int]:
        if isinstance(names, list) and entry not in SUMS:
            raise DataError.at(
                sheet.file, f"{entry} takes one column for each label, because rates do not add up"
            )
        return [sheet.place(name, entry) for name in listed(names)]

    if isinstance(given, dict):
        paths = list(_paths(given))
        is_plain = all(len(path) == len(keys) for path, _ in paths)
        labels = (
            [path for path, _ in paths]
            if is_plain
            else labels_in([re.split(r" ?(?:[,/]|!!) ?", ",".join(p)) for p, _ in paths], keys, sheet.file)
        )
        return [(each, places(names)) for each, (_, names) in zip(labels, paths, strict=True)]

    named = [_columns_like(sheet, name, entry, is_listed=isinstance(given, list)) for name in listed(given)]
    if isinstance(given, list) and all(len(columns) == 1 for columns in named):
        # Each column is named, so those of one label are meant to be added up.
        found = _gathered(sheet, keys, [column for (column,) in named], entry in SUMS, entry)
    else:
        found = [each for columns in named for each in _gathered(sheet, keys, columns, False, entry)]
    merged: dict[Labels, list[int]] = {}
    for labels_found, columns in found:
        if labels_found in merged and entry not in SUMS:
            raise DataError.at(sheet.file, f"{entry} names several columns for {' / '.join(labels_found)}")
        merged.setdefault(labels_found, []).extend(columns)
    return list(merged.items())


def _paths(given: dict[str, Any]) -> Iterator[tuple[Labels, Any]]:
    for label, value in given.items():
        if isinstance(value, dict):
            yield from (((label, *path), names) for path, names in _paths(value))
        else:
            yield (label,), value


def _columns_like(sheet: Sheet, name: Any, entry: str, is_listed: bool) -> list[int]:
    """In a list, a name that is one column's is that column alone."""
    exact = sheet.header.find(name)
    columns = (
        exact
        if isinstance(name, int) or (is_listed and len(exact) == 1)
        else sheet.header.like(name) or exact
    )
    if not columns:
        raise sheet.misnamed(name, entry, [])
    return columns


def _gathered(
    sheet: Sheet, keys: Sequence[str], columns: list[int], may_add: bool, entry: str
) -> list[tuple[Labels, list[int]]]:
    parts = {column: _parts(sheet.header, column) for column in columns}
    by_label: dict[Labels, list[int]] = {}
    for column, labels in zip(parts, labels_in(list(parts.values()), keys, sheet.file), strict=True):
        by_label.setdefault(labels, []).append(column)
    for labels, rivals in by_label.items():
        # Of `Male` and `Male!!Insured`, the first is the label's own column.
        first, *others = sorted(rivals, key=lambda column: len(parts[column]))
        if not may_add and not all(set(parts[first]) < set(parts[other]) for other in others):
            what = f"{entry} fits several columns for {' / '.join(labels)}: {sheet.names(rivals, 6)}"
            example = toml_value("!!".join(p for p in parts[first] if p not in labels))
            raise DataError.at(sheet.file, what, f"name more of their header, as in {entry} = {example}")
        by_label[labels] = rivals if may_add else [first]
    return list(by_label.items())


def _parts(header: Header, column: int) -> list[str]:
    parts = header.parts(column)
    return [part for part in parts if not _CODE.fullmatch(part)] or parts


def stacked(
    sheet: Sheet, labels: list[Labels], places: Places, kept: Sequence[int]
) -> tuple[Sheet, Places, list[int]]:
    """The sheet with a row for each row and label, each entry's new columns, and those of the labels.

    Of its other columns only `kept` and those with words hold anything, for hundreds may hold numbers.
    """
    rows = len(sheet.lines)
    if rows * len(labels) > MOST_ROWS:
        raise DataError.at(sheet.file, f"across must make at most {MOST_ROWS:,} cells")
    measured, repeated = set(listed(places)), np.tile(np.arange(rows), len(labels))
    nothing = Column.of(np.broadcast_to(np.int32(0), len(repeated)), [""])
    columns = [
        column[repeated] if place in kept or not (place in measured or sheet.is_numeric(place)) else nothing
        for place, column in enumerate(sheet.columns)
    ]
    texts, zeros = list(sheet.header.texts), Column.of(np.ones(rows, np.int32), ["", "0"])
    new_places: Places = {}
    for entry, sums in places.items():
        terms = max(map(len, sums))
        new_places[entry] = [list(range(len(columns), len(columns) + terms))]
        for term in range(terms):
            columns.append(
                _joined([sheet.columns[each[term]] if term < len(each) else zeros for each in sums])
            )
            texts.append(sheet.header.texts[sums[0][0]])
    for of_key in zip(*labels, strict=True):
        columns.append(Column.distinct(of_key, np.repeat(np.arange(len(labels)), rows)))
        texts.append(())
    header = Header(sheet.header.lines, texts)
    label_columns = list(range(len(columns) - len(labels[0]), len(columns)))
    return (
        replace(sheet, header=header, columns=columns, lines=sheet.lines[repeated]),
        new_places,
        label_columns,
    )


def _joined(columns: list[Column]) -> Column:
    starts = np.cumsum([0, *(len(column.texts) for column in columns)])
    codes = [np.where(c.codes > 0, c.codes + start, 0) for c, start in zip(columns, starts, strict=False)]
    return Column.of(np.concatenate(codes), [text for column in columns for text in column.texts])
