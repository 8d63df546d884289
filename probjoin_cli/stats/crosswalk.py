"""Crosswalks: files that say which of a table's labels stands for each of the people's."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from probjoin_cli.core.numerals import read_number
from probjoin_cli.core.tables import Table
from probjoin_cli.errors import DataError
from probjoin_cli.io.streams import open_source
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.names import is_key_name, key_name, squashed
from probjoin_cli.stats.body import read_sheet
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import Spec, refusal


def with_crosswalk(table: Table, spec: Spec, folder: Path) -> tuple[Table, Spec]:
    entries: dict[str, Any] = dict(spec.crosswalk or {})
    named = {squashed(str(name)) for name in entries.values()}
    with open_source(str(folder / entries["file"])) as source:
        own = Spec(entries["file"], sheet=entries.get("sheet"))
        sheet = read_sheet(source, own, lambda text: is_key_name(text) or squashed(text) in named)
    if "from" not in entries or "to" not in entries:
        entries = entries | _direction(sheet, spec, table) | entries
    start, end = (sheet.place(entries[entry], f"crosswalk.{entry}") for entry in ("from", "to"))
    theirs, ours = (key_name(sheet.header.title(column)) for column in (start, end))
    only_key = table.keys if len(table.keys) == 1 else ()
    keys = [key_name(str(entries["key"]))] if "key" in entries else [theirs, ours, *only_key]
    if (key := next((key for key in keys if key in table.keys), None)) is None:
        raise DataError.at(
            spec.file, f"say which key the crosswalk is for, with key = one of {', '.join(table.keys)}"
        )

    # From ZIP codes to counties, people are matched by ZIP, and a ZIP must not match the county of the same digits.
    changes_kind = theirs != ours and is_key_name(theirs) and is_key_name(ours)
    person_key = theirs if changes_kind else key
    if person_key != key and person_key in table.keys:
        raise DataError.at(
            spec.file, f"the crosswalk starts from {person_key}, which is already a key of the table"
        )
    mark = f"{ours} " if changes_kind else ""
    links = _links(sheet, start, end, entries.get("weight"), person_key, key)
    aliases = {person_key: {label: mark + target for label, target in links.items()}}
    return replace(_renamed(table, key, person_key, mark), aliases=aliases), replace(spec, crosswalk=entries)


def _direction(sheet: Sheet, spec: Spec, table: Table) -> dict[str, Any]:
    titles = [squashed(sheet.header.title(column)) for column in range(len(sheet.columns))]
    zips = [column for column, title in enumerate(titles) if key_name(title) == "zip" and "zcta" not in title]
    ends = [column for column, title in enumerate(titles) if title in ("zcta", "zcta5")]
    ends = ends or [c for c, title in enumerate(titles) if key_name(title) in table.keys and c not in zips]
    starts = [column for column in (zips or range(len(titles))) if column not in ends]
    if len(starts) == len(ends) == 1:
        return {"from": sheet.header.name(starts[0]), "to": sheet.header.name(ends[0])}
    example = {**(spec.crosswalk or {}), "from": sheet.header.name(0), "to": sheet.header.name(1)}
    raise refusal(
        sheet.file,
        "it is unclear which columns the crosswalk leads from and to",
        replace(spec, crosswalk=example),
    )


def _links(sheet: Sheet, start: int, end: int, weight: Any, person_key: str, key: str) -> Mapping[str, str]:
    labels = sheet.columns[start].each(kind_of(person_key).standardise, object)
    targets = sheet.columns[end].each(kind_of(key).table_label, object)
    order = np.arange(len(labels))
    if weight is not None:
        weights = sheet.columns[sheet.place(weight, "crosswalk.weight")].each(read_number, float)
        order = np.argsort(-np.nan_to_num(weights, posinf=0), kind="stable")
    rows: dict[str, int] = {}
    for row in order.tolist():
        if labels[row] and targets[row]:
            first = rows.setdefault(labels[row], row)
            if targets[first] != targets[row] and weight is None:
                raise DataError.at(
                    sheet.file,
                    f"lines {sheet.lines[first]} and {sheet.lines[row]} lead from {labels[row]} to "
                    'different places; to follow the larger share, name its column with weight = "..."',
                )
    return {label: targets[row] for label, row in rows.items()}


def _renamed(table: Table, key: str, new_key: str, mark: str) -> Table:
    return replace(
        table,
        keys=tuple(new_key if each == key else each for each in table.keys),
        labels=tuple(
            tuple(mark + label for label in labels) if each == key else labels
            for each, labels in zip(table.keys, table.labels, strict=True)
        ),
        margins=tuple(_renamed(margin, key, new_key, mark) for margin in table.margins),
    )
