"""Choosing a table's rows, and completing labels that the publisher wrote only once."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Bools, Ints
from probjoin_cli.errors import DataError, first_few
from probjoin_cli.io.column import Column
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.kinds.label import tidy
from probjoin_cli.matching.names import is_key_name, key_name, squashed
from probjoin_cli.stats.account import Account, counted
from probjoin_cli.stats.footnotes import plainer
from probjoin_cli.stats.header import SECTION, Header
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import Spec, toml_value

_LEAST_BLANK_SHARE = 0.3


def with_labels_completed(sheet: Sheet, spec: Spec) -> Sheet:
    """The sheet with a `section` column if it has headings, and with each group's label on all of its rows."""
    sheet = _with_sections(sheet, spec)
    named = [*(spec.keys or {}).values(), *(spec.where or {})]
    wanted = {column for name in named for column in sheet.header.find(name)}
    wanted |= {column for column, texts in enumerate(sheet.header.texts) if any(map(is_key_name, texts))}
    gappy = [c for c, texts in enumerate(sheet.columns) if (texts.codes == 0).mean() >= _LEAST_BLANK_SHARE]
    labels = [c for c in range(len(sheet.columns)) if gappy and (c in wanted or not sheet.is_numeric(c))]
    columns = list(sheet.columns)
    # Notes to the right of the numbers belong to their own rows.
    for column in (c for c in gappy if c in labels and (c in wanted or c < max(labels))):
        codes = columns[column].codes
        blank = codes == 0
        others = [sheet.columns[other].codes[blank] > 0 for other in labels if other != column]
        repeats = (codes[1:] == codes[:-1]) & ~blank[1:]
        if not blank[0] and not repeats.any() and others and np.any(others, axis=0).all():
            columns[column] = Column.of(_carried_down(codes, ~blank), columns[column].texts)
    return replace(sheet, columns=columns)


def kept_by_where(sheet: Sheet, spec: Spec, account: Account) -> Sheet:
    rows = len(sheet.lines)
    for name, wanted in (spec.where or {}).items():
        column = sheet.columns[sheet.place(name, "where")]
        kept = np.zeros(len(sheet.lines), bool)
        for value in wanted if isinstance(wanted, list) else [wanted]:
            if not (found := _equal_to(column, value)).any():
                there = sorted(filter(None, column.present()[0]))
                shown = first_few([toml_value(text) for text in there[:13]], 12)
                raise DataError.at(
                    sheet.file, f"where: no row has {name} = {toml_value(value)}; there are {shown}"
                )
            kept |= found
        sheet = sheet.only(kept)
    if rows > len(sheet.lines):
        account.aside(f"{counted(rows - len(sheet.lines), 'row')} that where leaves out")
    return sheet


def _equal_to(column: Column, value: Any) -> Bools:
    label = tidy(str(value))
    if type(value) is int:
        return column.each(lambda text: text != "" and tidy(text).lstrip("0") == label.lstrip("0"))
    found = column.each(lambda text: tidy(text) == label)
    return found if found.any() else column.each(lambda text: label in map(tidy, islice(plainer(text), 2)))


def _with_sections(sheet: Sheet, spec: Spec) -> Sheet:
    if any(SECTION in map(squashed, texts) for texts in sheet.header.texts):
        return sheet
    key = next((key_name(key) for key, name in (spec.keys or {}).items() if name == SECTION), None)
    is_used = key is not None or SECTION in (spec.where or {})
    columns, headings = list(sheet.columns), sheet.headings()
    first = next((c for c, column in enumerate(columns) if column.codes[headings].any()), 0)
    headings &= columns[first].codes > 0
    names = columns[first]
    if is_used and not headings.any():
        # A heading may carry its section's totals, and is then known by its label: Illinois, over its age groups.
        kind = kind_of(key or "")
        headings = names.each(lambda text: kind.recognises(kind.table_label(text)) or kind.is_total(text))
        if headings.all() or not headings.any():
            raise DataError.at(
                sheet.file, f"the spec uses {SECTION!r}, but no row is the heading of a section"
            )
        columns[first] = Column.of(np.where(headings, len(names.texts), names.codes), [*names.texts, "Total"])
        kept = np.ones_like(headings)
    elif not headings.any() or headings.all():
        return sheet
    else:
        kept = ~headings | (not is_used)
    header = Header(sheet.header.lines, [*sheet.header.texts, (SECTION,)])
    columns.append(Column.of(_carried_down(names.codes, headings), names.texts))
    return replace(sheet, header=header, columns=columns).only(kept)


def _carried_down(codes: Ints, marked: Bools) -> Ints:
    """For each row, the code of the last marked row at or above it; blank if there is none."""
    last = np.maximum.accumulate(np.where(marked, np.arange(len(codes)), -1))
    return np.where(last < 0, 0, codes[last])
