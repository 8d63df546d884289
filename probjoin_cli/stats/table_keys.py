"""The keys that a table is matched by, and what matching needs to know about them."""

from collections.abc import Mapping
from dataclasses import replace

from probjoin_cli.core.arrays import row_numbers
from probjoin_cli.core.tables import Table
from probjoin_cli.errors import DataError
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.kinds.age import youngest_in
from probjoin_cli.matching.kinds.places import is_locality
from probjoin_cli.matching.names import squashed
from probjoin_cli.matching.us.geoids import LEVELS
from probjoin_cli.stats.crosswalk import Route
from probjoin_cli.stats.key_labels import TOTAL, KeyLabels, read_key
from probjoin_cli.stats.places import only_wider, read_place
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import Spec, toml_value


def usable_keys(
    sheet: Sheet, spec: Spec, keys: Mapping[str, int], measured: set[int], people: ListKeys | None
) -> tuple[dict[str, KeyLabels], list[str]]:
    """The keys that the people have, and those that they lack and that make a difference."""
    found: dict[str, KeyLabels] = {}
    dropped = []
    place = read_place(sheet, keys, measured, spec.within, people)
    if place and people and not people.has(finest := place[0]):
        without = {key: column for key, column in keys.items() if key not in LEVELS[LEVELS.index(finest) :]}
        has_wider = any(people.has(key) for key in without if key in LEVELS)
        # A table of states may give each a county's code, which then adds nothing.
        rows = only_wider(*place, people)
        if (
            has_wider
            and rows
            and len(row_numbers(sheet.codes(list(without.values())))[1]) == len(sheet.lines)
        ):
            return usable_keys(sheet, spec, without, measured, people)
        if rows:
            place, dropped = rows, [finest]
        elif has_wider:
            used, dropped = usable_keys(sheet, spec, without, measured, people)
            return used, [finest, *dropped]
    for key, column in keys.items():
        if place and key in LEVELS:
            found[place[0]] = place[1]
        else:
            found[key] = read_key(sheet, key, column)

    def is_lacking(key: str) -> bool:
        return bool(
            people and not people.has(key, found[key].labels) and not (key == "zip" and people.has("zip3"))
        )

    # A key whose every row is a Total says nothing.
    found = {key: labels for key, labels in found.items() if (labels.codes != TOTAL).any()} or found
    used = {key: labels for key, labels in found.items() if not is_lacking(key)} or found
    # Beside a county or ZIP code, a state is mostly there to describe it.
    has_place = any(kind_of(key).is_place or is_locality(key) for key in used)
    return used, dropped + [
        key for key in found if key not in used and not (kind_of(key).is_place and has_place)
    ]


def with_routes(table: Table, keys: Mapping[str, KeyLabels], route: Route | None) -> Table:
    """The table with the other ways to its labels."""
    aliases = {key: found.aliases for key, found in keys.items() if found.aliases}
    if route and route.crosswalk.start == route.crosswalk.end:
        aliases[route.key] = {**aliases.get(route.key, {}), **route.crosswalk.links}
    elif route:
        table = replace(table, crosswalk=route.crosswalk)
    return replace(table, aliases=aliases)


def described(table: Table, sheet: Sheet, spec: Spec, keys: Mapping[str, KeyLabels]) -> Table:
    """The table with what matching needs to know about its labels."""
    american = {key for key in table.keys if kind_of(key).is_american(table.labels_by(key))}
    if "zip" in keys and squashed(sheet.header.title(keys["zip"].columns[-1])) in ("plz", "postcode"):
        american -= {"zip"}
    other = {}
    for key, labels in zip(table.keys, table.labels, strict=True):
        label = kind_of(key).rest(labels) if spec.other is None else kind_of(key).table_label(spec.other)
        if label in labels:
            other[key] = label
    if spec.other and not other:
        raise DataError.at(
            sheet.file, f"other = {toml_value(spec.other)}, but no row with a rate has that label"
        )
    youngest = youngest_in(keys["age"].labels) if "age" in keys else None
    return replace(table, american=frozenset(american), other=other, youngest=youngest)
