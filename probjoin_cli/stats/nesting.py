"""Which keys contain which, so that a table of wider places is only a fallback for one of finer places."""

from collections.abc import Sequence

from probjoin_cli.core.tables import Table
from probjoin_cli.errors import DataError
from probjoin_cli.matching.kinds import kind_of, usual_containers


def nested(tables: Sequence[Table]) -> list[Table]:
    # A state may be one of mind, or of a membership.
    is_ordinary = any("state" in table.keys and "state" not in table.american for table in tables)
    parents: dict[str, list[str]] = {}
    for table in tables:
        if table.crosswalk and table.crosswalk.nested:
            parents.setdefault(table.crosswalk.start, []).append(table.crosswalk.end)

    def around(key: str) -> set[str]:
        found: set[str] = set()
        waiting = [key]
        while waiting:
            inner = waiting.pop()
            usual = {each for each in usual_containers(inner) if not (is_ordinary and each == "state")}
            waiting += (new := usual.union(parents.get(inner, ())) - found)
            found |= new
        if key in found:
            raise DataError(f"the nested crosswalks put {key} inside itself", "remove nested from one")
        return found

    places = {*parents, *(end for ends in parents.values() for end in ends)}
    keys = {key for table in tables for each in (table, *table.margins) for key in each.keys}
    places |= {key for key in keys if kind_of(key).is_place or kind_of(key).within}
    places -= {"state"} if is_ordinary else set()
    within = {key: tuple(sorted(around(key), key=lambda each: (-len(around(each)), each))) for key in places}
    return [table.throughout(within=within) for table in tables]
