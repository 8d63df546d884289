"""One made-up table, published in many ways, gives the same cells, counts and overall rate, or asks."""

import csv
import io
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st

from probjoin_cli.evidence.base_rate import as_stated
from probjoin_cli.stats.spec import Spec
from support import cells, stats_in, suggestions

LABELS = {
    "age": {"18 to 24": "18-24", "25-44 years": "25-44", "45–64": "45-64", "65 and over": "65+"},
    "state": {"Ohio": "OH", "Utah": "UT", "New York": "NY", "Iowa": "IA", "Maine": "ME"},
    "ward": {"North": "north", "South": "south", "Old Town": "old town", "Harbour": "harbour"},
}
TOTALS = [None, "Total", "Citywide", "Total, 18 years and over", "All", "Springfield"]
# The scale, and where it is stated.
UNITS = [
    (1, "rate", ""),
    (100, "Smokers", "cells"),
    (100, "Percent smoking", ""),
    (100, "Value", "unit column"),
    (100, "Smokers", "title"),
    (100, "Prevalence", ""),
    (100_000, "Rate per 100,000", ""),
    (1000, "Rate", ""),
]
MARKS = ["", "", "¹", "*", " (2)", " ....."]
BELOW = [[], [[], ["Source: made up."]], [[], ["Table 2. By sex"], ["sex", "rate"], ["F", "0.9"]]]


@dataclass
class Published:
    text: str
    answers: dict
    """What its publisher would fill each blank with."""
    entries: dict


@st.composite
def layouts(draw, key, people, cases):
    scale, rate_name, stated = draw(st.sampled_from(UNITS))
    labels, total = list(LABELS[key]), draw(st.sampled_from(TOTALS))
    labels[0] += draw(st.sampled_from(MARKS[:2] if key == "ward" else MARKS))
    others = people * np.linspace(1.2, 1.7, len(people)) // 1
    if total:
        labels, people, cases, others = (
            [*labels, total],
            *(np.append(x, x.sum()) for x in (people, cases, others)),
        )
    count_name, unit = draw(
        st.sampled_from([("count", 1), ("Population", 1), ("Population (thousands)", 1000)])
    )
    rates = [
        f"{rate:.{5 - round(np.log10(scale))}f}{'%' * (stated == 'cells')}" for rate in scale * cases / people
    ]
    columns = {rate_name: rates, count_name: [f"{each / unit:,.10g}" for each in people]}
    decoys = {
        "Cases": [f"{each:.0f}" for each in cases],
        "share": [f"{share:.1f}" for share in 100 * people / people[: len(LABELS[key])].sum()],
        "Population, all ages": [f"{each:.0f}" for each in others],
    }
    columns |= {name: decoys[name] for name in sorted(draw(st.sets(st.sampled_from(list(decoys)))))}
    columns |= {"Unit": ["Percent"] * len(labels)} if stated == "unit column" else {}
    columns = dict(draw(st.permutations(list(columns.items()))))
    answers = {
        "rate": rate_name,
        "scale": scale,
        "count": count_name,
        "decimal": ".",
        "where": {"Year": "2024"},
    }

    shape, entries = draw(st.sampled_from(["tidy", "tidy", "long", "wide"])), {}
    rows = list(map(list, zip(labels, *columns.values(), strict=True)))
    rows = rows[::-1] if draw(st.booleans()) else rows
    table = [[key, *columns], *rows]
    if shape == "long":
        table = [["Year", *table[0]], *([year, *row] for year in ("2020", "2024") for row in rows)]
    elif shape == "wide":
        header = [f"{label}!!{name}" for label in labels for name in columns]
        table = [
            ["Year", *header],
            ["2024", *(each[n] for n in range(len(labels)) for each in columns.values())],
        ]
        entries = {"across": key, "rate": rate_name, "count": count_name, "keys": {}}
    title = (
        [["Smoking, in percent" if stated == "title" else "Smoking"], []]
        if stated == "title" or draw(st.booleans())
        else []
    )
    delimiter, text = draw(st.sampled_from(",;\t")), io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([*title, *table, *draw(st.sampled_from(BELOW))])
    return Published(text.getvalue(), answers, entries)


def read(folder, key, published):
    """Paste the first spec that each question offers, with its blanks filled in."""
    entries = {"file": "t.csv", **published.entries}
    for _ in range(5):
        (folder / "probjoin.toml").write_text(Spec(**entries).as_toml())
        stats = stats_in(folder, [key])
        warned = [warning.text() for warning in stats.warnings if "without counts" in warning.text()]
        if warned:
            entries["count"] = published.answers["count"]
        elif not stats.problems:
            return stats.tables[0]
        else:
            note(said := stats.problems[0].text())
            offered = suggestions(said)[0]
            assert set(offered.get("keys", {})) <= {key}
            entries = {
                name: published.answers[name] if re.search(r"'\?'", repr(v)) else v
                for name, v in offered.items()
            }
    raise AssertionError("the questions never end")


@settings(max_examples=400)
@given(st.data(), st.sampled_from(list(LABELS)), st.integers(0, 10_000))
def test_any_layout(data, key, seed):
    random = np.random.default_rng(seed)
    people = random.integers(3000, 90_000, len(LABELS[key])).astype(float)
    cases = (people * random.uniform(0.03, 0.45, len(people))).round()
    published = data.draw(layouts(key, people, cases))
    note(published.text)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "t.csv").write_bytes(published.text.encode())
        table = read(Path(folder), key, published)
    order = np.argsort(list(LABELS[key].values()))
    assert list(cells(table)) == sorted(LABELS[key].values())
    assert table.rates[:, 0] == pytest.approx((cases / people)[order], abs=1e-5)
    assert table.counts == pytest.approx(people[order])
    assert as_stated(table).rates[0] == pytest.approx(cases.sum() / people.sum(), abs=1e-5)
