"""Long tables, such as a row for each precinct and party, with each value of one column made a column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from probjoin_cli.core.arrays import Ints, row_numbers
from probjoin_cli.errors import DataError
from probjoin_cli.io.column import Column
from probjoin_cli.io.csv.dialect import MOST_COLUMNS
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.kinds.label import Kind
from probjoin_cli.stats.account import Account
from probjoin_cli.stats.header import Header
from probjoin_cli.stats.key_finder import standard_key
from probjoin_cli.stats.pooling import is_allowed, is_another_occasion, keep_one_value, varying_labels
from probjoin_cli.stats.sheet import MOST_FIELDS, Sheet
from probjoin_cli.stats.spec import MEASURES, Spec, listed
from probjoin_cli.stats.values import numbers_in


def pivot_columns(sheet: Sheet, spec: Spec) -> list[int]:
    """Those whose values become columns, and last the one that holds the figures."""
    names = listed([spec.pivot["columns"], spec.pivot["values"]]) if spec.pivot else []
    return [sheet.place(name, "pivot") for name in names]


def pivoted(sheet: Sheet, spec: Spec, account: Account) -> Sheet:
    """The old columns keep their places, and are emptied where they differ among one key's rows."""
    *naming, figures = pivot_columns(sheet, spec)
    keys = [sheet.place(name, "keys") for name in (spec.keys or {}).values()]
    # A precinct's name may recur in another county, whose votes must not be added to its own.
    others = (column for column in sheet.named if column not in (*keys, *naming, figures))
    keys += [column for column in others if kind_of(standard_key(sheet, column) or "").is_place]
    groups, first = row_numbers(sheet.codes(keys))
    names, first_named = row_numbers(sheet.codes(naming))
    if len(first_named) > MOST_COLUMNS or len(first) * len(first_named) > MOST_FIELDS:
        raise DataError.at(
            sheet.file, f"pivot would make {len(first_named):,} columns", "keep fewer rows with where"
        )

    is_kept = [
        place not in (*naming, figures) and _is_constant(column, groups, first)
        for place, column in enumerate(sheet.columns)
    ]
    texts = [each if kept else () for each, kept in zip(sheet.header.texts, is_kept, strict=True)]
    for row in first_named.tolist():
        name = [sheet.columns[column].text(row) or "(blank)" for column in naming]
        texts.append((sheet.header.title(figures), *name))
    header = Header(sheet.header.lines, texts)

    def numbers_of(names_given: Sequence[str | int]) -> set[int]:
        like = (
            header.like(name) if spec.across and isinstance(name, str) else header.find(name)
            for name in names_given
        )
        return {column - len(sheet.columns) for columns in like for column in columns}

    used = numbers_of([name for entry in (*MEASURES, "classes") for name in spec.columns_of(entry)])
    rows: Ints = np.arange(len(names))
    if used:
        rows = rows[np.isin(names, list(used))]
        cells = groups[rows] * len(first_named) + names[rows]
        rows = _to_add_up(sheet, spec, rows, cells, {*keys, *naming, figures}, account)
    # A party that was not on the ballot had no votes, but an absent figure of any other kind is not known.
    shares = numbers_of(
        listed(spec.classes) or (spec.denominator if isinstance(spec.denominator, list) else [])
    )
    sums = _Sums(sheet, spec, figures, groups, len(first))
    new = [sums.column(rows[names[rows] == name], name in shares) for name in range(len(first_named))]

    nothing = Column.of(np.zeros(len(first), np.int32), [""])
    old = [column[first] if kept else nothing for column, kept in zip(sheet.columns, is_kept, strict=True)]
    return replace(sheet, header=header, columns=[*old, *new], lines=sheet.lines[first], worksheet=None)


def _is_constant(column: Column, groups: Ints, first: Ints) -> bool:
    return bool((column.codes == column.codes[first[groups]]).all())


def _to_add_up(sheet: Sheet, spec: Spec, rows: Ints, cells: Ints, taken: set[int], account: Account) -> Ints:
    """Of the rows of one cell: their Total if there is one, else all, unless they count the same people again."""
    others = [column for column in range(len(sheet.columns)) if column not in taken]
    for column in varying_labels(sheet, others, rows, cells):
        totals = sheet.columns[column][rows].each(Kind().is_total)
        kept = totals | ~np.isin(cells, cells[totals])
        if not kept.all():
            account.aside(f"the parts of each Total in {sheet.header.title(column)}")
        rows, cells = rows[kept], cells[kept]
    varying = [
        column for column in varying_labels(sheet, others, rows, cells) if not is_allowed(sheet, spec, column)
    ]
    doubtful = varying if spec.rate else [column for column in varying if is_another_occasion(sheet, column)]
    if doubtful:
        raise keep_one_value(sheet, spec, "pivot would add up rows", doubtful, rows, may_pool=not spec.rate)
    if spec.rate and len(np.unique(cells)) < len(cells):
        raise DataError.at(
            sheet.file, "pivot would add up several rows of rates", "add the key that they differ in"
        )
    return rows


class _Sums:
    def __init__(self, sheet: Sheet, spec: Spec, figures: int, groups: Ints, size: int) -> None:
        self._sheet, self._spec, self._figures, self._groups, self._size = sheet, spec, figures, groups, size
        self._decimal = spec.decimal or sheet.decimal_of([figures])

    def column(self, rows: Ints, absent_is_zero: bool) -> Column:
        """A figure that stands alone keeps its own text, with its percent sign or its mark for a missing one."""
        groups, own = self._groups[rows], self._sheet.columns[self._figures]
        texts = np.full(self._size, "0" if absent_is_zero else "", object)
        texts[groups] = [own.texts[code] for code in own.codes[rows].tolist()]
        if len(several := np.flatnonzero(np.bincount(groups, minlength=self._size) > 1)):
            numbers = numbers_in(self._sheet.only(rows), self._spec, self._figures, self._decimal, "value")
            sums = np.bincount(groups, numbers)[several].tolist()
            texts[several] = [
                "" if total != total else f"{total:.15g}".replace(".", self._decimal) for total in sums
            ]
        return Column.distinct(texts.tolist())
