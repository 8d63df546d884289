"""A table's place as one key, from whichever columns spell it."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress, count
from operator import not_

import numpy as np

from probjoin_cli.core.arrays import Ints
from probjoin_cli.core.tables import Table
from probjoin_cli.errors import DataError
from probjoin_cli.evidence.margins import people_in_cells
from probjoin_cli.io.column import Column
from probjoin_cli.io.interning import Interner
from probjoin_cli.matching.addresses import PREFIX
from probjoin_cli.matching.claims import mostly
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.kinds import kind_of, zips
from probjoin_cli.matching.kinds.label import Kind, tidy
from probjoin_cli.matching.us import counties, geoids
from probjoin_cli.matching.us.columns import (
    PartColumn,
    PlaceReader,
    found_parts,
    home_named,
    is_of_any_level,
    level_by_values,
    part_column,
)
from probjoin_cli.matching.us.geoids import COUNTY, LEVELS, NATION, STATE
from probjoin_cli.matching.us.homes import home_of, lacks_parents
from probjoin_cli.stats.key_labels import LEFT_OUT, TOTAL, KeyLabels, nation_rows, said_total_elsewhere
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.whole import with_total

_ALL_OF_THEM = re.compile(r"all (counties|tracts|block groups)|state ?(wide|total)|county ?(wide|total)")


def named_by_values(sheet: Sheet, keys: Mapping[str, int], people: ListKeys | None) -> dict[str, int]:
    """A column such as GEOID is of the level that its values are, and three digits may be ZIP prefixes."""
    named = {}
    for key, column in keys.items():
        if is_of_any_level(key) or (key == "county" and is_of_any_level(sheet.header.title(column))):
            level = level_by_values(sheet.headed.filled(column))
            key = key if level is None or LEVELS[level] in keys else LEVELS[level]
        elif key == "zip" and _holds_prefixes(sheet.columns[column].present()[0], people):
            key = "zip3"
        named[key] = column
    return named


def _holds_prefixes(texts: Sequence[str], people: ListKeys | None) -> bool:
    kind = kind_of("zip")
    if not mostly(zips.is_short, texts[:200]) or any(
        kind.fits(text) and not zips.is_short(text) for text in texts
    ):
        return False
    if people and not any(map(zips.can_only_be_a_prefix, texts)):
        return not set(people.top("zip3")).isdisjoint(map(kind_of("zip3").standardise, texts))
    return mostly(zips.can_only_be_a_prefix, texts) or sum(map(zips.can_only_be_a_prefix, texts)) > 2


def read_place(
    sheet: Sheet, keys: Mapping[str, int], taken: Collection[int], within: str | None, people: ListKeys | None
) -> tuple[str, KeyLabels] | None:
    """The one key that the table's counties or finer places make with their parents, if they are in the US."""
    named = {LEVELS.index(key): column for key, column in keys.items() if key in LEVELS}
    if not any(named):
        return None
    parts = _parts(sheet, named, {*taken, *keys.values()})
    level, home = parts[-1].level, home_named(within) if within else None
    texts, places = _joined(sheet, parts)
    reader = PlaceReader(parts, level, home)
    labels = reader.labels(texts)
    if not kind_of(LEVELS[level]).is_american(list(filter(None, labels))):
        return None
    if people and (lacks_parents(labels) or any(part.doubts_tracts for part in parts)):
        theirs = people.top(LEVELS[level], is_american=True)
        try:
            reader = PlaceReader(parts, level, home_of(sorted(set(labels) - {""}), level, theirs) or home)
            labels = reader.by_tracts_that_meet(lambda each: each.labels(texts), set(theirs)).labels(texts)
        except DataError as error:
            raise error.but(place=sheet.file) from None

    marks = np.zeros(len(labels), int)
    for place in compress(count(), map(not_, map(str.isdigit, labels))):
        if labels[place] in ("", NATION):
            marks[place] = TOTAL
        elif not kind_of(LEVELS[level]).is_possible(labels[place]):
            marks[place] = LEFT_OUT
    found = KeyLabels.of(labels, marks, places, [part.place for part in parts])
    # A blank is a place that is not known, and not the whole of the one around it.
    is_blank = sheet.columns[parts[-1].place].codes == 0
    is_blank[said_total_elsewhere(sheet, parts[-1].place)] = False
    found.codes[is_blank] = LEFT_OUT
    found.codes[nation_rows(sheet, parts[-1].place)] = TOTAL
    if level == COUNTY:
        found = replace(found, aliases=_own_names(sheet, found, parts))
    return LEVELS[geoids.level_of(max(found.used, key=len, default=""), level)], found


def _parts(sheet: Sheet, named: Mapping[int, int], taken: set[int]) -> list[PartColumn]:
    """The named columns, and any others that they need. Code 001 is a county in every state."""
    parts: list[PartColumn] = []
    for level in range(max(named), -1, -1):
        if level in named:
            parts.append(part_column(sheet.headed, named[level], level, in_table=True))
        elif not any(part.is_whole for part in parts):
            parts += _parent(sheet, level, taken)[:1]
    for number, part in enumerate(parts):
        if part.holds_names:
            cities = (text for text in sheet.columns[part.place].present()[0] if "city" in text.lower())
            names = (geoids.read_place(text, part.style)[COUNTY] for text in cities)
            style = replace(part.style, cities=counties.cities_among(names))
            parts[number] = replace(part, style=style)
    return sorted(parts, key=lambda part: part.level)


def _parent(sheet: Sheet, level: int, taken: set[int]) -> list[PartColumn]:
    found = [part for _, part in found_parts(sheet.headed, level, in_table=True) if part.place not in taken]
    if found or level != STATE:
        return sorted(found, key=lambda part: not part.is_whole)
    others = (place for place in range(len(sheet.columns)) if place not in taken)
    return [part_column(sheet.headed, place, STATE) for place in others if holds_states(sheet, place)]


def holds_states(sheet: Sheet, column: int) -> bool:
    """By its values alone. One code throughout, such as OK or IN, may mean anything."""
    texts = set(sheet.headed.filled(column))
    if sheet.is_numeric(column) or (len(texts) == 1 and len(min(texts)) == 2):
        return False
    return mostly(kind_of("state").fits, list(texts))


def _joined(sheet: Sheet, parts: Sequence[PartColumn]) -> tuple[list[str], Ints]:
    """The distinct texts of these columns together, and each row's place among them. A Total is a blank."""

    def without_totals(column: Column) -> Column:
        texts = column.texts.copy()
        for place in compress(count(), map(not_, map(str.isdigit, column.texts))):
            if _ALL_OF_THEM.fullmatch(tidy(texts[place])) or Kind().is_total(texts[place]):
                texts[place] = ""
        return Column.of(column.codes, texts)

    columns = [without_totals(sheet.columns[part.place]) for part in parts]
    return (columns[0] if len(columns) == 1 else Interner().of_columns(columns)).present()


def _own_names(sheet: Sheet, found: KeyLabels, parts: Sequence[PartColumn]) -> dict[str, str]:
    """The table's names for counties that the list of US counties would not tell."""
    others = (part for _, part in found_parts(sheet.headed, COUNTY, in_table=True))
    part = next((part for part in (parts[-1], *others) if part.holds_names), None)
    if part is None:
        return {}
    column, meanings = sheet.columns[part.place], set()
    for code, text_code in np.unique([found.codes, column.codes], axis=1).T.tolist():
        label = found.labels[code] if code >= 0 else ""
        name = geoids.read_place(column.texts[text_code], part.style)[COUNTY]
        state = kind_of("county").holder(label, "state")
        if name and state and label.isdigit() and len(counties.named(name, state)) != 1:
            meanings.add((f"{counties.stem(name)}, {state}", label))
    times = Counter(name for name, _ in meanings)
    return {name: label for name, label in sorted(meanings) if times[name] == 1}


def only_wider(key: str, found: KeyLabels, people: ListKeys) -> tuple[str, KeyLabels] | None:
    """For people who lack the table's place, its rows of the finest wider places that they have."""
    levels = np.array([geoids.level_of(label, LEVELS.index(key)) for label in found.labels])
    for level in sorted(set(levels.tolist()), reverse=True)[1:]:
        if people.has(LEVELS[level]):
            is_finer = np.append(levels > level, [False, False])[found.codes]
            return LEVELS[level], replace(found, codes=np.where(is_finer, LEFT_OUT, found.codes))
    return None


def with_wider_margins(table: Table) -> Table:
    """The rows of states among counties are margins as well as fallbacks."""
    margins, taken = list(table.margins), [LEVELS.index(key) for key in table.keys if key in LEVELS]
    for place, key in enumerate(table.keys):
        labels = table.labels[place]
        levels = np.full(len(labels), -1)
        for wider in np.flatnonzero(kind_of(key).wider(labels)).tolist():
            levels[wider] = geoids.level_of(labels[wider], LEVELS.index(key))
        for level in sorted(set(levels.tolist()) - {-1, *taken}, reverse=True):
            rows = table.only(levels[table.cells[:, place]] == level)
            keys = tuple(LEVELS[level] if each == key else each for each in table.keys)
            margins.append(replace(rows, keys=keys, margins=(), suppressed=None))
    table = replace(table, margins=tuple(margins))
    # In a table of one state, its row is the Total.
    widest = margins[-1:] if len(table.keys) == 1 and not table.margin(frozenset()) else []
    for margin in (margin for margin in widest if len(margin.rates) == 1):
        (label,), kind = margin.labels[0], kind_of(table.keys[0])
        if set(kind.holders(table.labels[0], margin.keys[0])) == {label}:
            return with_total(table, margin)
    return table


def suited_to_prefixes(table: Table, people: ListKeys | None) -> Table:
    """For a list that has only three digits of each ZIP code, the table pooled to those."""
    if not people or "zip" not in table.keys or not kind_of("zip").is_american(table.labels_by("zip")):
        return table
    # Whatever is wrong with the list's column is said when the table is bound to it.
    with suppress(DataError):
        has_only_prefixes = people.zip_digits == PREFIX if people.has("zip") else people.has("zip3")
        return _by_prefix(table) if has_only_prefixes else table
    return table


def _by_prefix(table: Table) -> Table:
    if "zip" not in table.keys:
        return table
    place = table.keys.index("zip")
    prefixes, codes = np.unique([label[:3] for label in table.labels[place]], return_inverse=True)
    cells = table.cells.copy()
    cells[:, place] = codes[cells[:, place]]
    _, first, groups = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    people = people_in_cells(table)
    return replace(
        table,
        keys=tuple("zip3" if key == "zip" else key for key in table.keys),
        labels=(*table.labels[:place], tuple(prefixes.tolist()), *table.labels[place + 1 :]),
        cells=cells,
        margins=tuple(map(_by_prefix, table.margins)),
        suppressed=None,
        aliases={key: each for key, each in table.aliases.items() if key != "zip"},
    ).pooled(groups.ravel(), first, np.maximum(people, 1e-9 * people.mean()))
