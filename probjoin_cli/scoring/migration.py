"""Older model files, in today's format. Every stored number that enters a score is kept as it is."""

from typing import Any

from probjoin_cli.core.probability import FLOOR
from probjoin_cli.matching.kinds import KINDS, kind_of
from probjoin_cli.matching.kinds.age import youngest_in
from probjoin_cli.matching.names import key_name
from probjoin_cli.matching.us import counties, geoids

_NESTED_BEFORE_3 = ("tract", "zip", "county", "state")


def migrated(body: dict[str, Any], version: int) -> dict[str, Any]:
    for step in (_from_version_1, _from_version_2)[version - 1 :]:
        body = step(body)
    return body


def _from_version_1(body: dict[str, Any]) -> dict[str, Any]:
    matching = body["matching"]
    # Of two spellings of one key, the first was used.
    columns = {key_name(key): column for key, column in reversed(matching["columns"].items())}
    body["defaults"] |= {"columns": columns, "as_of": matching["as_of"]}
    body |= {"date_order_seen": matching["date_order"], "base_rate_error": None, "warnings": []}
    body["base_rate"]["list_selected"] = None
    for table in body["tables"]:
        table |= {"overall": None, "floor": FLOOR}
    if body["estimator"]["name"] in ("decorrelated", "learned", "raked"):
        parameters = body["estimator"]["parameters"]
        fits = [{**fit, "groups": [[table] for table in fit["tables"]]} for fit in parameters["patterns"]]
        parameters |= {"patterns": [], "sources": fits}
    return body


def _from_version_2(body: dict[str, Any]) -> dict[str, Any]:
    body["seen"] = {"date_order": body["date_order_seen"]}
    body |= dict.fromkeys(("outcome", "quantity", "calibration"))
    for table in body["tables"]:
        _respell(table)
    return body


def _respell(table: dict[str, Any]) -> None:
    """Labels get today's spelling, so that today's matching finds them. Places nest as they did."""
    keys = table["keys"]
    for place, key in enumerate(keys):
        if key in KINDS and key not in ("age", "zip", "state", "surname"):
            old = table["levels"][place]
            # Of two labels that are now one, the plainer keeps it.
            owners = {
                _label(key, label): label
                for label in sorted(old, key=lambda each: each.isascii() + each.isalnum())
            }
            new = {label: spelling for spelling, label in owners.items()}
            table["levels"][place] = [new.get(label, label) for label in old]
            if aliases := table["aliases"].get(key):
                table["aliases"][key] = {_label(key, old): _label(key, new) for old, new in aliases.items()}
    by_key = dict(zip(keys, table["levels"], strict=True))
    nested = [key for key in keys if key in _NESTED_BEFORE_3]
    table |= {
        "crosswalk": None,
        "within": {key: _NESTED_BEFORE_3[_NESTED_BEFORE_3.index(key) + 1 :] for key in nested},
        "american": [key for key in keys if kind_of(key).is_american(by_key[key])],
        "other": {key: rest for key in keys if (rest := kind_of(key).rest(by_key[key]))},
        "youngest": youngest_in(by_key.get("age", ())),
    }
    for margin in table["totals"]:
        _respell(margin)


def _label(key: str, label: str) -> str:
    if key != "county":
        return kind_of(key).table_label(label) or label
    # The word County was dropped, and City was not.
    parts = geoids.merged([geoids.read_place(label, geoids.Style(geoids.COUNTY))], counties.cities())
    return geoids.label_of(parts or geoids.NOWHERE, geoids.COUNTY) or label
