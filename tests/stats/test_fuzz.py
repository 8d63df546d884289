"""Whatever the parsers are given, they end in a result or in one of our own errors."""

from contextlib import suppress
from datetime import date
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from probjoin_cli.core.numerals import read_number, read_numbers
from probjoin_cli.errors import DataError, UsageError
from probjoin_cli.evidence.summary import Summary
from probjoin_cli.io.streams import Source
from probjoin_cli.matching.binding import bind
from probjoin_cli.matching.kinds import KINDS, kind_of
from probjoin_cli.matching.kinds.dates import read_birth
from probjoin_cli.options import Settings
from probjoin_cli.scoring.fitting import fit_summary
from probjoin_cli.stats.config import read_config
from probjoin_cli.stats.reading import read_table
from probjoin_cli.stats.table_file import TableFile
from support import people_with

PIECES = [
    *"0159-+<>=.,/ %[)|²٣e",
    "18",
    "2000",
    " to ",
    "under ",
    " and over",
    "Y",
    "nov",
    "inf",
    "9" * 30,
    "ZCTA5 ",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=7).map("".join) | st.text(max_size=5)
NAMES = [
    "zip",
    "sex",
    "age",
    "state",
    "rate",
    "count",
    "a",
    "b",
    "moe",
    "numerator",
    "denominator",
    "section",
    "",
]
CELLS = st.sampled_from(
    ["", "M", "F", "IL", "Total", "18-24", "60601", ".2", "0", "1", "40%", "7", "(X)", "Note: x", "1e300"]
)
COLUMN = st.sampled_from([f'"{name}"' for name in NAMES] + ["2", "9"])
ENTRIES = {
    **dict.fromkeys(["rate", "count", "margin_of_error"], COLUMN | st.just('["a", "b"]')),
    "keys": st.builds("{{ {} = {} }}".format, st.sampled_from(NAMES[:4]), COLUMN),
    "where": st.builds('{{ {} = "{}" }}'.format, st.sampled_from(NAMES[:-1]), CELLS),
    "across": st.just('"sex"'),
    "classes": st.just('["a", "b"]'),
    "remainder": st.just('"c"'),
    "scale": st.sampled_from(['"percent"', '"count"', "1e-200", "100000"]),
    "header_row": st.sampled_from(["1", "[1, 2]", "7"]),
    "kernel": st.just("true"),
}
VALUES = st.sampled_from(
    ["1", "0", "nan", "true", '""', '"a"', "[]", '["a", 1]', "{}", "{ a = [] }", "2024-01-01", "[{}]"]
)


@settings(max_examples=400)
@given(st.lists(TEXTS, min_size=1, max_size=4), TEXTS)
def test_labels_and_bands(labels, person):
    for key in [*KINDS, "other"]:
        kind = kind_of(key)
        levels = sorted({kind.table_label(label) for label in labels} - {""})
        index = kind.index(levels)
        assert -1 <= index.find(kind.standardise(person)) < index.slots
        assert list(kind.holding(levels, levels)) == list(range(len(levels)))


@settings(max_examples=1000)
@given(TEXTS, st.sampled_from(".,"))
def test_dates_and_numbers(text, decimal):
    assert all(born is None or isinstance(born, date) for born in read_birth(text, date(2024, 2, 29)))
    np.testing.assert_equal(read_numbers([text], decimal)[0], read_number(text, decimal))


@given(
    st.dates(date(1925, 1, 1), date(2024, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%m/%d/%Y", "%d %b %Y", "%B %d, %Y", "%Y%m%d", "%m/%d/%y"]),
)
def test_dates_come_back_as_written(born, form):
    assert read_birth(born.strftime(form), date(2024, 6, 1)).mdy == born


@settings(max_examples=400)
@given(st.data(), st.integers(2, 4), st.booleans())
def test_layouts_and_specs(data, width, with_people):
    header = data.draw(
        st.lists(st.sampled_from(NAMES), min_size=width, max_size=width)
        | st.just(["sex", "rate", "a", "b"][:width])
    )
    rows = data.draw(
        st.lists(
            st.lists(CELLS, min_size=1, max_size=width) | st.lists(CELLS, min_size=width, max_size=width),
            max_size=6,
        )
    )
    entries = [
        f"{name} = {data.draw(ENTRIES[name])}"
        for name in data.draw(st.lists(st.sampled_from(list(ENTRIES)), max_size=3, unique=True))
    ]
    text = "\n".join(map(",".join, [header, *rows])).encode()
    with suppress(DataError, UsageError):
        (spec,) = read_config("\n".join(['[[table]]\nfile = "t"', *entries]), "probjoin.toml").specs
        people = people_with(NAMES[:3]) if with_people else None
        tables = [read_table(TableFile(Source.of(text, "t")), spec, Path(), people, ()).table]
        everyone = Summary.of(np.arange(len(tables[0].rates))[None, :], None, 100)
        (prepared,) = fit_summary(tables, everyone, Settings()).prepared
        np.testing.assert_allclose(prepared.rates.sum(axis=1), 1)
        bind(tables[0], people_with(tables[0].keys))


@settings(max_examples=300)
@given(
    st.lists(
        st.builds(
            "{} = {}".format, st.sampled_from([*ENTRIES, "file", "table", "as_of", "crosswalk"]), VALUES
        )
        | st.just("[[table]]")
        | TEXTS
    )
)
def test_toml(lines):
    with suppress(DataError):
        for spec in read_config("\n".join(lines), "probjoin.toml").specs:
            assert read_config(spec.as_toml(), "again").specs == (spec,)
