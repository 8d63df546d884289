"""Each row's label of a key, in its standard spelling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from operator import ne

import numpy as np

from probjoin_cli.core.arrays import Bools, Ints
from probjoin_cli.errors import DataError
from probjoin_cli.io.column import Column
from probjoin_cli.matching.kinds import kind_of
from probjoin_cli.matching.kinds.label import Kind
from probjoin_cli.matching.names import key_name
from probjoin_cli.matching.respelling import Respelling
from probjoin_cli.matching.us.geoids import is_nation
from probjoin_cli.stats.header import SECTION
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import Spec

TOTAL, LEFT_OUT = -1, -2


@dataclass(frozen=True)
class KeyLabels:
    labels: list[str]
    """Sorted."""
    codes: Ints
    """Each row's place among the labels, or TOTAL or LEFT_OUT."""
    columns: tuple[int, ...]
    """The columns that spell it, the finest last."""
    aliases: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, spelled: list[str], marks: Ints, places: Ints, columns: Sequence[int]) -> "KeyLabels":
        """From each distinct text's label, its mark or 0, and each row's place among those."""
        order = sorted(np.flatnonzero(marks == 0).tolist(), key=spelled.__getitem__)
        ranked = [spelled[place] for place in order]
        is_new = list(map(ne, ranked, ["", *ranked]))
        marks[order] = np.cumsum(is_new) - 1
        return cls(list(compress(ranked, is_new)), marks[places], tuple(columns))

    @property
    def used(self) -> list[str]:
        held = np.bincount(self.codes[self.codes >= 0], minlength=len(self.labels))
        return list(compress(self.labels, held.tolist()))


def respelled(sheet: Sheet, spec: Spec, keys: Mapping[str, int]) -> Sheet:
    """The sheet after `extract` and `relabel`."""
    names = {key: {key, key_name(sheet.header.title(column))} for key, column in keys.items()}
    for name in (*(spec.extract or {}), *(spec.relabel or {})):
        if not any(key_name(name) in each for each in names.values()):
            what = f"extract or relabel names {name!r}, which is not a key"
            raise DataError.at(sheet.file, what, f"the keys are {', '.join(keys)}")
    columns = list(sheet.columns)
    for key, place in keys.items():
        respell = Respelling.of(names[key], spec.extract, spec.relabel)
        texts = columns[place].texts
        try:
            meanings = kind_of(key).meanings([*map(respell, columns[place].present()[0][:200])])
        except DataError as error:
            raise error.but(place=sheet.file) from None
        if respell := respell.and_then(meanings):
            columns[place] = Column.of(columns[place].codes, ["", *map(respell, texts[1:])])
    return replace(sheet, columns=columns)


def read_key(sheet: Sheet, key: str, column: int) -> KeyLabels:
    kind = kind_of(key)
    texts, places = sheet.columns[column].present()
    spelled, marks = texts.copy(), np.zeros(len(texts), int)
    for place in kind.unusual(texts):
        spelled[place] = kind.table_label(texts[place])
        if kind.is_total(texts[place]):
            marks[place] = TOTAL
        elif not spelled[place]:
            marks[place] = LEFT_OUT
    if key_name(sheet.header.title(column)) != key:
        marks[_foreign(kind, spelled) & (marks == 0)] = LEFT_OUT
    found = KeyLabels.of(spelled, marks, places, [column])
    found.codes[said_total_elsewhere(sheet, column)] = TOTAL
    if kind.is_place:
        found.codes[nation_rows(sheet, column)] = TOTAL
    return found


def said_total_elsewhere(sheet: Sheet, column: int) -> Ints:
    """Some publishers leave a Total's key blank and say Total in another column."""
    rows = np.flatnonzero(sheet.columns[column].codes == 0)
    is_total = np.zeros(len(rows), bool)
    for other, texts in enumerate(sheet.header.texts) if len(rows) else ():
        is_total |= sheet.columns[other][rows].each(Kind().is_total) & (texts != (SECTION,))
    return rows[is_total]


def nation_rows(sheet: Sheet, column: int) -> Bools:
    """Rows whose state is the United States, whatever code their place in this column has."""
    rows = np.zeros(len(sheet.lines), bool)
    for other in range(len(sheet.columns)):
        if other != column and key_name(sheet.header.title(other)) == "state":
            rows |= sheet.columns[other].each(is_nation)
    return rows if not rows.all() else ~rows


def _foreign(kind: Kind, labels: Sequence[str]) -> Bools:
    """In a column that holds several keys' labels, those that are plainly not this key's."""
    known = np.fromiter(map(kind.recognises, labels), bool, len(labels))
    return ~known & known.any()
