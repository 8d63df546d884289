"""Long tables, such as a row for each precinct and party, with each value of one column made a column."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from probjoin_cli.core.arrays import Bools, Ints, row_numbers
from probjoin_cli.errors import DataError, first_few
from probjoin_cli.io.column import Column
from probjoin_cli.io.csv.dialect import MOST_COLUMNS
from probjoin_cli.matching.kinds import KINDS, kind_of
from probjoin_cli.matching.kinds.label import Kind
from probjoin_cli.matching.kinds.places import is_locality
from probjoin_cli.stats.account import Account
from probjoin_cli.stats.groups import (
    is_a_trait,
    is_allowed,
    is_another_occasion,
    keep_one_value,
    key_in,
    varying_labels,
    warn_of_pooling,
)
from probjoin_cli.stats.header import Header
from probjoin_cli.stats.key_finder import standard_key
from probjoin_cli.stats.sheet import MOST_FIELDS, Sheet
from probjoin_cli.stats.spec import MEASURES, Spec, listed
from probjoin_cli.stats.values import numbers_in

# Each ballot is cast in one way.
_WAY_OF_VOTING = re.compile(r"early|absentee|mail|postal|provisional|election ?day|in.person", re.I)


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
        unused = [
            " / ".join(texts[len(sheet.columns) + name][1:])
            for name in range(len(first_named))
            if name not in used
        ]
        if unused:
            account.aside(f"the rows of {first_few(unused, 12)}, which no entry names")
        rows = rows[np.isin(names, list(used))]
        rows = _Parts(sheet, spec, groups, groups * len(first_named) + names, figures, account).to_add_up(
            rows, {*keys, *naming, figures}
        )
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


class _Parts:
    """The rows of one cell: their Total if there is one, else all, unless they count the same people again."""

    def __init__(
        self, sheet: Sheet, spec: Spec, groups: Ints, cells: Ints, figures: int, account: Account
    ) -> None:
        self._sheet, self._spec, self._groups, self._cells, self._account = (
            sheet,
            spec,
            groups,
            cells,
            account,
        )
        self._figures = np.nan_to_num(sheet.figures(figures, of_people=True))

    def to_add_up(self, rows: Ints, taken: set[int]) -> Ints:
        sheet, spec, cells = self._sheet, self._spec, self._cells
        others = [column for column in range(len(sheet.columns)) if column not in taken]
        for column in varying_labels(sheet, others, rows, cells[rows]):
            totals = self._totals(column, rows)
            kept = totals | ~np.isin(cells[rows], cells[rows[totals]])
            if not kept.all():
                self._account.aside(f"the parts of each Total in {sheet.header.title(column)}")
            rows = rows[kept]
        varying = varying_labels(sheet, others, rows, cells[rows])
        unsaid = [column for column in varying if not is_allowed(sheet, spec, column)]
        if doubtful := [column for column in unsaid if spec.rate or self._counts_them_again(column, rows)]:
            raise keep_one_value(
                sheet, spec, "pivot would add up rows", doubtful, rows, may_pool=not spec.rate
            )
        if spec.rate and len(np.unique(cells[rows])) < len(rows):
            raise DataError.at(
                sheet.file, "pivot would add up several rows of rates", "add the key that they differ in"
            )
        if varying:
            self._account.reasons["pivot"] = f"added up over {sheet.names(varying)}"
        if unknown := [c for c in unsaid if not (is_a_trait(sheet, c) or self._holds_ways_of_voting(c))]:
            warn_of_pooling(sheet, unknown, self._account)
        return rows

    def _totals(self, column: int, rows: Ints) -> Bools:
        """By their label, or because in every cell they are the sum of several others."""
        labels, figures = self._sheet.columns[column][rows], self._figures[rows]
        if (named := labels.each(Kind().is_total)).any():
            return named
        is_largest = labels.codes == np.bincount(labels.codes, figures.clip(0)).argmax()
        cells = np.unique(self._cells[rows], return_inverse=True)[1]
        own, rest = np.bincount(cells, figures * is_largest), np.bincount(cells, figures * ~is_largest)
        is_sum = (own == rest).all() and np.bincount(cells, (figures > 0) & ~is_largest).max() > 1
        return np.asarray(is_largest & is_sum)

    def _counts_them_again(self, column: int, rows: Ints) -> bool:
        """Each contest on a ballot has about the same number of votes in a place."""
        sheet = self._sheet
        if self._holds_ways_of_voting(column) or key_in(sheet, column) in KINDS:
            return False
        if is_another_occasion(sheet, column):
            return True
        if is_locality(key_in(sheet, column)):
            return False
        parts, first = row_numbers(np.column_stack([self._groups[rows], sheet.columns[column].codes[rows]]))
        votes, places = np.bincount(parts, self._figures[rows]), self._groups[rows[first]]
        most = np.zeros(places.max() + 1)
        np.maximum.at(most, places, votes)
        return bool((np.bincount(places, votes > 0.8 * most[places])[np.unique(places)] > 1).mean() > 0.7)

    def _holds_ways_of_voting(self, column: int) -> bool:
        return any(map(_WAY_OF_VOTING.search, self._sheet.columns[column].present()[0][:20]))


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
