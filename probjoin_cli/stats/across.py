"""Tables with a key in their column labels: one column of rates for men, and one for women."""

from dataclasses import replace

import numpy as np

from probjoin_cli.errors import DataError
from probjoin_cli.io.column import Column
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.names import key_name
from probjoin_cli.stats.header import Header
from probjoin_cli.stats.sheet import MOST_ROWS, Sheet
from probjoin_cli.stats.spec import Spec


def stacked(
    sheet: Sheet, spec: Spec, places: dict[str, list[int]]
) -> tuple[Sheet, dict[str, list[int]], int]:
    """The sheet with a row for each row and label, the new column of each entry, and the column of labels."""
    first = "rate" if spec.rate else "numerator"
    named = getattr(spec, first)
    labels = (
        list(named) if isinstance(named, dict) else [_label(sheet, spec, column) for column in places[first]]
    )
    rows = len(sheet.lines)
    if not labels or rows * len(labels) > MOST_ROWS:
        raise DataError.at(sheet.file, f"across must make from 1 to {MOST_ROWS:,} cells")
    measured = {column for columns in places.values() for column in columns}
    repeated = np.tile(np.arange(rows), len(labels))
    # Hundreds of other columns of numbers would only be copied.
    nothing = Column.of(np.broadcast_to(np.int32(0), len(repeated)), [""])
    keys = {sheet.place(name, "keys") for name in (spec.keys or {}).values()}
    columns = [
        column[repeated] if place in keys or not (place in measured or sheet.is_numeric(place)) else nothing
        for place, column in enumerate(sheet.columns)
    ]
    for entry, sources in places.items():
        by_label = getattr(spec, entry)
        if isinstance(by_label, dict) and sorted(by_label) == sorted(labels):
            sources = [sources[list(by_label).index(label)] for label in labels]
        elif isinstance(by_label, dict) or len(sources) != len(labels):
            raise DataError.at(
                sheet.file, f"{entry} must name a column for each label of {first}: {', '.join(labels)}"
            )
        columns[sources[0]] = _joined([sheet.columns[source] for source in sources])
        places = places | {entry: sources[:1]}
    columns.append(Column.of(np.repeat(np.arange(1, len(labels) + 1), rows), ["", *labels]))
    header = Header(sheet.header.lines, [*sheet.header.texts, ()])
    return (
        replace(sheet, header=header, columns=columns, lines=sheet.lines[repeated], _numeric={}),
        places,
        len(columns) - 1,
    )


def _label(sheet: Sheet, spec: Spec, column: int) -> str:
    """The last part of a header that reads as the key. The Census Bureau joins parts with !!."""
    kind = kind_of(key_name(spec.across or ""))
    parts = [part.strip(" :") for text in sheet.header.texts[column] for part in text.split("!!")]
    fitting = [part for part in parts if kind.recognises(kind.table_label(part))]
    return (fitting or parts or [""])[-1]


def _joined(columns: list[Column]) -> Column:
    starts = np.cumsum([0, *(len(column.texts) for column in columns)])
    codes = [np.where(c.codes > 0, c.codes + start, 0) for c, start in zip(columns, starts, strict=False)]
    return Column.of(np.concatenate(codes), [text for column in columns for text in column.texts])
