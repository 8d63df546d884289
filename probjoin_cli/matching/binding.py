"""Binding a table to a list: a source for each key, which the values on both sides must bear out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from probjoin_cli.core.tables import Table
from probjoin_cli.errors import DataError, Option, UsageError
from probjoin_cli.matching.addresses import PREFIX, WHOLE
from probjoin_cli.matching.join import TableJoin
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.names import key_name, key_served, words_of
from probjoin_cli.matching.sources import KeySource, PlaceSource
from probjoin_cli.matching.us import counties, geoids
from probjoin_cli.matching.us.geoids import COUNTY, LEVELS, Style
from probjoin_cli.matching.us.homes import home_of, lacks_parents, placed

_LABELS_TRIED = 2000


def bind(table: Table, keys: ListKeys) -> TableJoin:
    table = _with_one_place(table)
    sources = {}
    for key, labels in zip(table.keys, table.labels, strict=True):
        sources[key] = keys.sources(key, labels, key in table.american, table.crosswalk)
        if not sources[key]:
            raise _no_column(table, key, keys)
        if key == "zip" and key in table.american and keys.zip_digits == PREFIX:
            raise DataError(
                f"the list has three-digit ZIP prefixes, and the model's table {table.name} has whole codes",
                ("fit a model to such a list, or if they are whole codes give ", Option("zip_digits", WHOLE)),
            )
        if isinstance(first := sources[key][0], PlaceSource) and key != "state":
            table = _confirmed(table, key, first, keys)
        # Kent and Essex may be anywhere, and a table by country tells its codes apart itself.
        if "country" in table.keys or (key in LEVELS[1:] and lacks_parents(table.labels_by(key))):
            for source in sources[key]:
                source.guards.clear()
    return TableJoin(table, sources)


def refuse_unused(
    options: Mapping[str, Collection[str]], tables: Sequence[Table], others: Collection[str]
) -> None:
    """`options` has the keys that each option names. A misspelt one would silently do nothing."""
    keys = {key for table in tables for key in table.keys}
    keys |= {table.crosswalk.start for table in tables if table.crosswalk}
    usable = {*keys, *map(key_name, others)}
    if any(table.american or table.crosswalk for table in tables):
        usable |= {*LEVELS, "zip", "zip3", "country"}
    for option, names in options.items():
        for name in names:
            if key_served(key_name(name)) not in usable:
                what = Option(option), f": no table has the key {name!r}"
                raise UsageError(what, f"the keys are {', '.join(sorted(keys))}")


def _no_column(table: Table, key: str, keys: ListKeys) -> DataError:
    labels, by = table.labels_by(key), key
    if table.crosswalk and table.crosswalk.end == key:
        key, labels = table.crosswalk.start, tuple(table.crosswalk.links)
        by = f"{by}, which its crosswalk finds from {key}"
    hint, remedy = keys.lack(key, labels)
    what = f"the table {table.name} is by {by} ({', '.join(labels[:3])}), "
    return DataError((what, "and no column of the person table is called that; ", *hint), remedy)


def _with_one_place(table: Table) -> Table:
    """A model of format 1 has a key for each part of a place. The cells keep their order."""
    levels = sorted(LEVELS.index(key) for key in table.keys if key in LEVELS)
    if len(levels) < 2 or "state" not in table.american:
        return table
    columns = [table.keys.index(LEVELS[level]) for level in levels]
    combinations, codes = np.unique(table.cells[:, columns], axis=0, return_inverse=True)
    labels = []
    for row in combinations.tolist():
        texts = (table.labels[column][code] for column, code in zip(columns, row, strict=True))
        readings = [geoids.read_place(text, Style(level)) for text, level in zip(texts, levels, strict=True)]
        labels.append(
            geoids.label_of(geoids.merged(readings, counties.cities()) or geoids.NOWHERE, levels[-1]) or "?"
        )
    others = [column for column in range(len(table.keys)) if column not in columns]
    return replace(
        table,
        keys=(LEVELS[levels[-1]], *(table.keys[column] for column in others)),
        labels=(tuple(labels), *(table.labels[column] for column in others)),
        cells=np.column_stack([codes.ravel(), table.cells[:, others]]),
        american=table.american | {LEVELS[levels[-1]]},
    )


def _confirmed(table: Table, key: str, source: PlaceSource, keys: ListKeys) -> Table:
    """The table, placed where the people are if a model left that open."""
    level, labels = LEVELS.index(key), table.labels_by(key)
    if home := home_of(labels, level, source.top(keys.people)):
        labels = tuple(placed([geoids.parts_of(label, level) for label in labels], level, home))
        table = replace(table, labels=tuple(labels if k == key else table.labels_by(k) for k in table.keys))
    if any(part.doubts_tracts for part in source.reader.parts):
        texts = source.respelled(source.top_texts(keys.people))
        source.reader = source.reader.by_tracts_that_meet(lambda reader: reader.labels(texts), set(labels))
    theirs = {label for label in source.top(keys.people) if not kind_of(key).is_blank(label)}
    if theirs and any(map(geoids.is_whole, labels)):
        _refuse_homeless(table, key, source, theirs)
        _refuse_own_numbering(table, key, source, theirs, keys)
    return table


def _refuse_homeless(table: Table, key: str, source: KeySource, theirs: set[str]) -> None:
    """Where nobody has the parents that their place needs, a column is missing."""
    level, kind = LEVELS.index(key), kind_of(key)
    people = [geoids.parts_of(label, level) for label in theirs if kind.is_possible(label)]
    if not people or any(all(parts[:level]) for parts in people):
        return
    if any(len(label) == geoids.WIDTHS[level] for each in theirs for label in kind.spellings(each)):
        return
    parent = LEVELS[min(parts.index("") for parts in people)]
    raise DataError(
        f"the table {table.name} is by {key}, and a {key} such as those in {source.name!r} "
        f"means nothing without its {parent}",
        (
            "Name that column with ",
            Option("columns", {parent: ...}),
            ", or if everyone is in one ",
            Option("within", ...),
        ),
    )


def _refuse_own_numbering(
    table: Table, key: str, source: PlaceSource, theirs: set[str], keys: ListKeys
) -> None:
    """A state's own numbers for its counties would meet other counties' FIPS codes."""
    columns = [part for part in source.reader.parts if part.level == COUNTY]
    if not columns or any(part.is_whole and not part.holds_names for part in columns):
        return
    ours = table.labels_by(key)[:: len(table.labels_by(key)) // _LABELS_TRIED + 1]
    # Half of a state's own numbers are some other county's FIPS code, so their column must not sound like them.
    is_an_id = not {"id", "number", "no", "num"}.isdisjoint(words_of(keys.people.header[columns[0].place]))
    is_padded = all(len(text.strip()) in (0, 3) for text in keys.people.top(columns[0].place))
    is_unconfirmed = is_an_id and not is_padded and "county" not in (keys.matching.columns or {})
    if columns[0].holds_names and _is_own_numbering(ours):
        whose = f"the table {table.name}"
    elif (
        not columns[0].holds_names
        and not _is_own_numbering(ours)
        and (is_unconfirmed or _is_own_numbering(theirs))
    ):
        whose = repr(source.name)
    else:
        return
    raise DataError(
        f"the counties' numbers in {whose} seem to be not FIPS codes but the state's own",
        ("use names, or numbers of one kind on both sides, with ", Option("columns", {"county": ...})),
    )


def _is_own_numbering(labels: Collection[str]) -> bool:
    codes = {label[:5] for label in labels if label.isdigit() and geoids.is_whole(label)}
    unreal = codes - counties.names().keys()
    return len(unreal) > 1 and len(unreal) > 0.3 * len(codes)
