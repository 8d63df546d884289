"""Crosswalks: files that give people a further key, or other labels for one that they have."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from probjoin_cli.core.numerals import read_number
from probjoin_cli.core.tables import Crosswalk
from probjoin_cli.errors import DataError
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.kinds import KINDS
from probjoin_cli.matching.names import is_key_name, key_name, squashed
from probjoin_cli.stats.files import open_table
from probjoin_cli.stats.key_finder import standard_key
from probjoin_cli.stats.key_labels import KeyLabels, read_key
from probjoin_cli.stats.places import read_place
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import BLANK, Spec, question
from probjoin_cli.stats.table_file import TableFile


@dataclass(frozen=True)
class Route:
    """What a crosswalk does for its table."""

    entries: dict[str, Any]
    key: str
    """The table's key, as its spec has it."""
    crosswalk: Crosswalk
    """It ends where it starts if it only gives other labels."""


class CrosswalkFile:
    def __init__(self, spec: Spec, folder: Path) -> None:
        self._entries: dict[str, Any] = dict(spec.crosswalk or {})
        named = {squashed(str(name)) for name in self._entries.values()}
        with open_table(folder / self._entries["file"]) as source:
            own = Spec(self._entries["file"], sheet=self._entries.get("sheet"))
            self._sheet, _ = TableFile(source).sheet(
                own, lambda text: is_key_name(text) or squashed(text) in named
            )

    @property
    def likely_keys(self) -> set[str]:
        """Those that it may give people."""
        if "to" in self._entries:
            return {self._key_of(self._sheet.place(self._entries["to"], "crosswalk.to"))}
        return set(map(self._key_of, range(len(self._sheet.columns)))) - {"state", "city"}

    def route(self, spec: Spec, keys: list[str], people: ListKeys | None) -> Route:
        sheet, entries = self._sheet, self._entries
        if "from" not in entries or "to" not in entries:
            entries = entries | _direction(sheet, spec, keys) | entries
        start, end = (sheet.place(entries[entry], f"crosswalk.{entry}") for entry in ("from", "to"))
        theirs, ours = self._key_of(start), self._key_of(end)
        only_key = keys if len(keys) == 1 else []
        choices = [key_name(str(entries["key"]))] if "key" in entries else [ours, theirs, *only_key]
        if (key := next((key for key in choices if key in keys), None)) is None:
            raise DataError.at(
                spec.file, f"say which key the crosswalk is for, with key = one of {', '.join(keys)}"
            )

        # A column called old_code only recodes the people's ward, unless they have such a column.
        if theirs not in KINDS and people and not people.has(theirs) and people.has(key):
            theirs = key
        # A spec may call the table's key after the people's column. It is that only if some labels stay the same.
        keeps_labels = not set(sheet.headed.filled(start)).isdisjoint(sheet.headed.filled(end))
        is_further = key == theirs and (ours in KINDS or not keeps_labels) and ours not in keys
        ours = ours if is_further and theirs == self._key_of(start) else key
        if theirs != key and theirs in keys:
            raise DataError.at(
                spec.file, f"the crosswalk starts from {theirs}, which is already a key of the table"
            )
        links = _links(
            sheet,
            self._labels(start, theirs, spec, people),
            self._labels(end, ours, spec, people),
            entries.get("weight"),
        )
        return Route(entries, key, Crosswalk(theirs, ours, links, entries.get("nested", False)))

    def _key_of(self, column: int) -> str:
        return standard_key(self._sheet, column) or key_name(self._sheet.header.title(column))

    def _labels(self, column: int, key: str, spec: Spec, people: ListKeys | None) -> KeyLabels:
        place = read_place(self._sheet, {key: column}, (), spec.within, people)
        return read_key(self._sheet, key, column) if place is None else place[1]


def _direction(sheet: Sheet, spec: Spec, keys: list[str]) -> dict[str, Any]:
    titles = [squashed(sheet.header.title(column)) for column in range(len(sheet.columns))]
    zips = [column for column, title in enumerate(titles) if key_name(title) == "zip" and "zcta" not in title]
    ends = [column for column, title in enumerate(titles) if title in ("zcta", "zcta5") and "zip" in keys]
    ends = ends or [c for c, title in enumerate(titles) if key_name(title) in keys and c not in zips]
    starts = [column for column in (zips or range(len(titles))) if column not in ends]
    if len(starts) == len(ends) == 1:
        return {"from": sheet.header.name(starts[0]), "to": sheet.header.name(ends[0])}
    example = {**(spec.crosswalk or {}), "from": BLANK, "to": BLANK}
    raise question(
        sheet.file,
        "it is unclear which columns the crosswalk leads from and to",
        replace(spec, crosswalk=example),
        crosswalk=f"each is one of {sheet.names(sheet.named)}",
    )


def _links(sheet: Sheet, starts: KeyLabels, ends: KeyLabels, weight: Any) -> dict[str, str]:
    order = np.arange(len(sheet.lines))
    if weight is not None:
        weights = sheet.columns[sheet.place(weight, "crosswalk.weight")].each(read_number, float)
        order = np.argsort(-np.nan_to_num(weights, posinf=0), kind="stable")
    order = order[(starts.codes[order] >= 0) & (ends.codes[order] >= 0)]
    _, first, alike = np.unique(starts.codes[order], return_index=True, return_inverse=True)
    chosen = order[first]
    if weight is None and (differs := ends.codes[order] != ends.codes[chosen[alike]]).any():
        one, other = chosen[alike[differs.argmax()]], order[differs.argmax()]
        raise DataError.at(
            sheet.file,
            f"lines {sheet.lines[one]} and {sheet.lines[other]} lead from {starts.labels[starts.codes[one]]} to "
            'different places; to follow the larger share, name its column with weight = "..."',
        )
    pairs = zip(starts.codes[chosen].tolist(), ends.codes[chosen].tolist(), strict=True)
    return {starts.labels[start]: ends.labels[end] for start, end in pairs}
