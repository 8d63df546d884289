"""A model as one JSON file. docs/models.md describes the format."""

import hashlib
import json
from dataclasses import replace
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import off_zero
from probjoin_cli.core.quantity import Quantity
from probjoin_cli.core.tables import Crosswalk, Table
from probjoin_cli.errors import Assumption, DataError, Option, UsageError, Wording
from probjoin_cli.evidence.base_rate import BaseRate, Overall, as_stated
from probjoin_cli.evidence.lookup import Lookup
from probjoin_cli.evidence.prepare import Prepared
from probjoin_cli.io.output import atomic_output
from probjoin_cli.io.text import read_text
from probjoin_cli.options import KEPT, Settings
from probjoin_cli.scoring.migration import migrated
from probjoin_cli.scoring.model import Calibration, Model, Models, Seen
from probjoin_cli.version import __version__

FORMAT = "probjoin model"
FORMAT_VERSION = 3
_LARGEST = 2 << 30
_BODY = '"model": '


def save_model(model: Model | Models, path: str) -> None:
    body = _compact(
        _model_to_json(model)
        if isinstance(model, Model)
        else {"outcomes": list(map(_model_to_json, model.values()))}
    )
    head = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "sha256": _hash(body),
    }
    with atomic_output(path) as file:
        file.write(f"{json.dumps(head)[:-1]},\n{_BODY}{body}}}\n".encode())


def load_model(path: str) -> Model | Models:
    text = read_text(path, _LARGEST, "utf-8")
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError):
        raise DataError.at(path, "not a whole JSON file; a model is made by `probjoin fit`") from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise DataError.at(path, "not a probjoin model; a model is made by `probjoin fit`")
    version = stored.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise DataError.at(
            path,
            f"written by a newer probjoin (format version {version}; "
            f"this one reads up to {FORMAT_VERSION}). Upgrade probjoin",
        )
    damaged = DataError.at(path, "the model is damaged or was edited", "restore it, or fit it again")
    # The text as written is quick to hash; a file that was only re-indented must be put back in that form.
    checksum = stored.get("sha256")
    intact = checksum == _hash(text.partition(_BODY)[2][:-2]) or checksum == _hash(
        _compact(stored.get("model"))
    )
    if version not in range(1, FORMAT_VERSION + 1) or not intact:
        raise damaged
    try:
        body = migrated(stored["model"], int(stored["format_version"]))
        if "outcomes" in body:
            return Models({each["outcome"]: _model_from_json(each) for each in body["outcomes"]})
        return _model_from_json(body)
    except (KeyError, TypeError, ValueError, AttributeError, UsageError):
        raise damaged from None


def _compact(body: Any) -> str:
    return json.dumps(body, separators=(",", ":"), sort_keys=True, default=str)


def _hash(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()


def _model_to_json(model: Model) -> dict[str, Any]:
    return {
        "outcome": model.outcome,
        "classes": model.classes,
        "quantity": model.quantity and vars(model.quantity),
        "calibration": model.calibration and _calibration_to_json(model.calibration),
        "base_rate": {
            "rates": _list(model.base.rates),
            "source": model.base.source,
            "tables": model.base.tables,
            "list_selected": model.base.selected,
        },
        "estimator": {"name": model.estimator_name, "parameters": model.parameters},
        "weights": model.weights,
        "shift": _list(model.shift),
        "base_rate_error": _list(model.base_rate_error),
        "diagnostics": model.diagnostics,
        "defaults": model.defaults.chosen(KEPT),
        "seen": vars(model.seen),
        "warnings": [
            [_wording_to_json(each.what), _wording_to_json(each.remedy), each.place]
            for each in model.warnings
        ],
        "tables": [
            {
                **_table_to_json(each.table),
                "overall": {
                    "rates": _list(overall.rates),
                    "source": overall.source,
                    "left_out": overall.left_out,
                },
                "own_base_rate": _list(each.own_base),
                "prior_strength": each.strength,
                "floor": each.floor,
                "shrunk_rates": None
                if np.array_equal(each.rates, off_zero(each.table.rates, each.floor))
                else _list(each.rates),
                "shared_margins": [[sorted(keys), _list(values)] for keys, values in each.margins.items()],
            }
            for each, overall in zip(model.prepared, model.base.overall, strict=True)
        ],
    }


def _model_from_json(body: dict[str, Any]) -> Model:
    base = body["base_rate"]
    blank = Table("", (), (), np.empty(0, np.intp), np.empty(0), tuple(body["classes"]))
    blank = replace(blank, quantity=body["quantity"] and Quantity(**body["quantity"]))
    prepared, overall = [], []
    for stored in body["tables"]:
        table = _table_from_json(stored, blank)
        shrunk = _array(stored["shrunk_rates"])
        found = stored["overall"]
        overall.append(
            Overall(np.array(found["rates"]), found["source"], found["left_out"])
            if found
            else as_stated(table)
        )
        prepared.append(
            Prepared(
                table,
                _array(stored["own_base_rate"]),
                off_zero(table.rates, stored["floor"]) if shrunk is None else shrunk,
                stored["prior_strength"],
                stored["floor"],
                {frozenset(keys): np.array(values).T for keys, values in stored["shared_margins"]},
            )
        )
    return Model(
        Lookup(prepared, np.array(base["rates"])),
        BaseRate(
            np.array(base["rates"]),
            base["source"],
            tuple(base["tables"]),
            tuple(overall),
            base["list_selected"],
        ),
        body["estimator"]["name"],
        body["estimator"]["parameters"],
        body["weights"],
        Settings.of(body["defaults"]),
        Seen(**body["seen"]),
        _array(body["shift"]),
        _array(body["base_rate_error"]),
        body["diagnostics"],
        tuple(
            Assumption(_wording(what), _wording(remedy), place) for what, remedy, place in body["warnings"]
        ),
        body["outcome"],
        body["calibration"] and _calibration_from_json(body["calibration"], blank),
    )


def _calibration_to_json(calibration: Calibration) -> dict[str, Any]:
    shifts, is_pinned = _list(calibration.shifts), _list(calibration.is_pinned)
    return {"results": _table_to_json(calibration.results), "shifts": shifts, "is_pinned": is_pinned}


def _calibration_from_json(stored: dict[str, Any], blank: Table) -> Calibration:
    shifts, is_pinned = np.array(stored["shifts"], float).T, np.array(stored["is_pinned"], bool)
    return Calibration(_table_from_json(stored["results"], blank), shifts, is_pinned)


def _wording_to_json(words: Wording) -> list[Any]:
    """An option is its name, and the keys of the mapping that is to be filled in, if there is one."""
    return [
        part if isinstance(part, str) else [part.name, part.value and list(part.value)]
        for part in (words if isinstance(words, tuple) else [words])
    ]


def _wording(stored: list[Any]) -> Wording:
    return tuple(
        part if isinstance(part, str) else Option(part[0], part[1] and dict.fromkeys(part[1], ...))
        for part in stored
    )


def _table_to_json(table: Table) -> dict[str, Any]:
    return {
        "name": table.name,
        "file": table.file,
        "sha256": table.sha256,
        "keys": table.keys,
        "levels": table.labels,
        "aliases": table.aliases,
        "crosswalk": table.crosswalk and vars(table.crosswalk),
        "within": table.within,
        "american": sorted(table.american),
        "other": table.other,
        "youngest": table.youngest,
        "cells": _list(table.cells),
        "rates": _list(table.rates),
        "counts": _list(table.counts),
        "sizes": _list(table.sizes),
        "regions": _list(table.regions),
        "suppressed": None if table.suppressed is None else np.flatnonzero(table.suppressed).tolist(),
        "totals": [_table_to_json(margin) for margin in table.margins],
    }


def _table_from_json(stored: dict[str, Any], blank: Table) -> Table:
    """`blank` has what all the tables of an outcome share."""
    rates = np.array(stored["rates"], dtype=float).T
    return replace(
        blank,
        name=stored["name"],
        keys=tuple(stored["keys"]),
        labels=tuple(map(tuple, stored["levels"])),
        cells=np.array(stored["cells"], dtype=np.intp).reshape(len(stored["keys"]), len(rates)).T,
        rates=rates,
        counts=_array(stored["counts"]),
        sizes=_array(stored["sizes"]),
        margins=tuple(_table_from_json(margin, blank) for margin in stored["totals"]),
        aliases=stored["aliases"],
        crosswalk=stored["crosswalk"] and Crosswalk(**stored["crosswalk"]),
        within={key: tuple(containers) for key, containers in stored["within"].items()},
        american=frozenset(stored["american"]),
        other=stored["other"],
        youngest=stored["youngest"],
        regions=None if stored["regions"] is None else np.array(stored["regions"], dtype=np.intp),
        suppressed=np.isin(np.arange(len(rates)), stored["suppressed"]) if stored.get("suppressed") else None,
        file=stored["file"],
        sha256=stored["sha256"],
    )


def _list(values: Any) -> Any:
    """Column by column, which keeps the file's lists few and long."""
    return None if values is None else values.T.tolist()


def _array(values: Any) -> Floats | None:
    return None if values is None else np.array(values, dtype=float).T
