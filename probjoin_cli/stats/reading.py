"""One table, from its file and its spec."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from probjoin_cli.core.tables import YES_NO, Table
from probjoin_cli.errors import Assumption, DataError, Option
from probjoin_cli.io.people import People
from probjoin_cli.io.streams import Source
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.names import key_name
from probjoin_cli.stats.across import stacked
from probjoin_cli.stats.body import read_sheet
from probjoin_cli.stats.cells import CellMaker
from probjoin_cli.stats.crosswalk import CrosswalkFile
from probjoin_cli.stats.detection import Detector, expected_names
from probjoin_cli.stats.kernel import smoothed
from probjoin_cli.stats.key_finder import KeyFinder
from probjoin_cli.stats.key_labels import respelled
from probjoin_cli.stats.labels import kept_by_where, with_labels_completed
from probjoin_cli.stats.places import (
    named_by_values,
    suited_to_prefixes,
    with_wider_margins,
)
from probjoin_cli.stats.spec import Spec
from probjoin_cli.stats.table_keys import described, usable_keys, with_routes
from probjoin_cli.stats.values import ValueReader, measure_places


@dataclass(frozen=True)
class Reading:
    table: Table
    spec: Spec
    """With everything that was detected."""
    missing_count: int
    missing: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    pooled_over: list[str] = field(default_factory=list)
    warnings: list[Assumption] = field(default_factory=list)
    suppressed_from: str | None = None


def read_table(
    source: Source | People, spec: Spec, folder: Path, people: ListKeys | None, classes: Sequence[str]
) -> Reading:
    """`people` is None where there is no person table."""
    expected = expected_names(spec, people, classes)
    if isinstance(source, Source):
        sha256 = _hash(source.chunks(again=True))
        sheet = read_sheet(source, spec, expected)
    else:
        sheet = read_sheet(source, spec, expected)
        sha256 = _hash(repr(column.texts).encode() + column.codes.tobytes() for column in sheet.columns)
    crosswalk = CrosswalkFile(spec, folder) if spec.crosswalk else None
    sheet = kept_by_where(with_labels_completed(sheet, spec), spec)
    spec = Detector(
        sheet, spec, KeyFinder(sheet, people, crosswalk.likely_keys if crosswalk else ())
    ).complete(classes)
    if sheet.header.lines != [1]:
        spec = replace(
            spec, header_row=sheet.header.lines if len(sheet.header.lines) > 1 else sheet.header.lines[0]
        )

    keys = {key_name(key): sheet.place(name, "keys") for key, name in (spec.keys or {}).items()}
    if len({*keys, key_name(spec.across or "")} - {""}) < len(spec.keys or {}) + bool(spec.across):
        raise DataError.at(
            sheet.file, "two of the keys have the same meaning, or one has no name", "keep one of each"
        )
    places = measure_places(sheet, spec)
    if spec.across:
        sheet, places, keys[key_name(spec.across)] = stacked(sheet, spec, places)
    reader = ValueReader(sheet, spec, places)
    values, spec = reader.read(), reader.spec

    names = (*spec.classes, *filter(None, [spec.remainder])) if spec.classes else YES_NO
    if len({name.casefold() for name in names}) < len(names):
        raise DataError.at(sheet.file, "two classes have the same name")
    blank = Table(
        spec.name or "",
        (),
        (),
        np.empty((0, 0), np.intp),
        np.empty((0, 0)),
        names,
        file=spec.file,
        sha256=sha256,
        rounding=reader.rounding,
        covers=spec.covers,
    )
    if spec.kernel:
        table, spec, unusable = smoothed(blank, sheet, spec, keys, values)
        return Reading(table, spec, unusable)

    sheet = respelled(sheet, spec, keys)
    keys, route = named_by_values(sheet, keys, people), None
    if crosswalk:
        route = crosswalk.route(spec, list(keys), people)
        keys = {route.crosswalk.end if key == route.key else key: column for key, column in keys.items()}
        spec = replace(spec, crosswalk=route.entries)
        if people and route.crosswalk.start != route.crosswalk.end:
            people.crosswalks.append(route.crosswalk)
    measured = {column for columns in places.values() for column in columns}
    used, dropped = usable_keys(sheet, spec, keys, measured, people)
    cells = CellMaker(sheet, spec, used, measured, values).make(blank, reader.withheld)
    table = with_wider_margins(with_routes(cells.table, used, route))
    table = described(suited_to_prefixes(table, people), sheet, spec, used)
    return Reading(
        table,
        spec,
        cells.missing_count,
        cells.missing,
        cells.left_out,
        cells.pooled_over,
        [_read_without(key, used, sheet.file) for key in dropped],
        cells.suppressed_from,
    )


def _hash(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def _read_without(key: str, used: Iterable[str], file: str) -> Assumption:
    what = f"{file} is also by {key}, which the people lack, so it was read by {' and '.join(used)} alone"
    option = Option("columns", {key: ...})
    return Assumption(what, ("name their column with ", option, ", or leave it out of keys in probjoin.toml"))
