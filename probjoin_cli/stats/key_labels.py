"""Each row's label of a key, in its standard spelling."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, filterfalse, islice
from operator import ne

import numpy as np

from probjoin_cli.core.arrays import Bools, Ints
from probjoin_cli.errors import DataError
from probjoin_cli.io.column import Column
from probjoin_cli.matching.kinds import KINDS, kind_of
from probjoin_cli.matching.kinds.label import Kind, tidy
from probjoin_cli.matching.names import key_name, squashed
from probjoin_cli.matching.respelling import Respelling
from probjoin_cli.matching.us import geoids
from probjoin_cli.stats.footnotes import footnote_number, plainer, without_marks
from probjoin_cli.stats.header import SECTION
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import Spec, listed, toml_value

TOTAL, LEFT_OUT = -1, -2

_OF_EVERYONE = re.compile(r"(grand )?total\b.*|.*\b(sub)?totals?|(the )?world|\w{3,} ?-?wide|.*: (total|all)")
_ALL = re.compile(r"all (\w{3,}?)(ie|e)?s\b.*")
_MOST_MARKED = 20_000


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

    def only(self, rows: Bools) -> "KeyLabels":
        return replace(self, codes=self.codes[rows])

    @property
    def used(self) -> list[str]:
        held = np.bincount(self.codes[self.codes >= 0], minlength=len(self.labels))
        return list(compress(self.labels, held.tolist()))


def respelled(sheet: Sheet, spec: Spec, keys: Mapping[str, int]) -> Sheet:
    """The sheet after `total`, `extract` and `relabel`, and without footnote marks on its keys' labels."""
    names = {key: {key, key_name(sheet.header.title(column))} for key, column in keys.items()}
    for name in (*(spec.extract or {}), *(spec.relabel or {})):
        if not any(key_name(name) in each for each in names.values()):
            what = f"extract or relabel names {name!r}, which is not a key"
            raise DataError.at(sheet.file, what, f"the keys are {', '.join(keys)}")
    columns = _with_totals_named(sheet, spec, keys.values())
    for key, place in keys.items():
        respell, texts = Respelling.of(names[key], spec.extract, spec.relabel), columns[place].texts.copy()
        texts[1:] = map(respell, texts[1:]) if respell else texts[1:]
        for code in kind_of(key).unusual(texts) if key in KINDS else ():
            texts[code] = _undecorated(texts[code], kind_of(key))
        try:
            meanings = kind_of(key).meanings(Column.of(columns[place].codes, texts).present()[0][:200])
        except DataError as error:
            raise error.but(place=sheet.file) from None
        columns[place] = Column.of(
            columns[place].codes, [*map(Respelling(None, meanings), texts)] if meanings else texts
        )
    return replace(sheet, columns=columns)


def _with_totals_named(sheet: Sheet, spec: Spec, keys: Collection[int]) -> list[Column]:
    columns, wanted = list(sheet.columns), {tidy(str(label)): label for label in listed(spec.total)}
    found: set[str] = set()
    for place, column in enumerate(columns) if wanted else ():
        if place in keys or not sheet.is_numeric(place):
            labels = [tidy(without_marks(text)) for text in column.texts]
            found |= wanted.keys() & labels
            texts = [
                "Total" if label in wanted else text for label, text in zip(labels, column.texts, strict=True)
            ]
            columns[place] = Column.of(column.codes, texts)
    if absent := [label for each, label in wanted.items() if each not in found]:
        raise DataError.at(sheet.file, f"total names {toml_value(absent[0])}, but no row has that label")
    return columns


def _undecorated(text: str, kind: Kind) -> str:
    """A label of a known kind is itself once its marks are gone, which shows that they were marks."""
    if text.isdigit() or (text.isalpha() and text.isascii()) or geoids.has_geo_id_prefix(text):
        return text
    plain = without_marks(text)
    if kind.fits(plain) or kind.long_tailed:
        return plain
    return next((each for each in plainer(plain) if kind.fits(each) or kind.is_total(each)), plain)


def read_key(sheet: Sheet, key: str, column: int) -> KeyLabels:
    kind = kind_of(key)
    texts, places = sheet.columns[column].present()
    spelled, marks = texts.copy(), np.zeros(len(texts), int)
    for place in kind.unusual(texts):
        spelled[place] = kind.table_label(texts[place])
        if kind.is_total(texts[place]) or any(map(kind.is_total, _unmarked(texts[place]))):
            marks[place] = TOTAL
        elif not spelled[place]:
            marks[place] = LEFT_OUT
    if key_name(title := sheet.header.title(column)) != key:
        foreign = np.flatnonzero(_foreign(kind, spelled) & (marks == 0)).tolist()
        marks[[place for place in foreign if not reads_as_total(texts[place], key, title)]] = LEFT_OUT
    if kind.long_tailed:
        # José and Jose are one name to the people's side, so the row that is spelled plainly stands for it.
        respelt = [place for place in kind.unusual(texts) if spelled[place] != texts[place].upper()]
        plain = set(map(str.upper, texts)) if respelt else set()
        marks[[place for place in respelt if spelled[place] in plain]] = LEFT_OUT
    found = KeyLabels.of(spelled, marks, places, [column])
    if key not in KINDS:
        found = replace(found, aliases=_without_footnotes(texts, set(found.labels), sheet.notes))
    found.codes[said_total_elsewhere(sheet, column)] = TOTAL
    if kind.is_place:
        found.codes[nation_rows(sheet, column)] = TOTAL
    return found


def reads_as_total(text: str, key: str, title: str) -> bool:
    """Whether a label sounds like a Total's, though it is not the plain word."""
    label = tidy(text)
    of_all = _ALL.fullmatch(label)
    is_all_of_them = bool(of_all and of_all[1] in f"{key} {squashed(title)}")
    return is_all_of_them or bool(_OF_EVERYONE.fullmatch(label)) or (key in KINDS and geoids.is_nation(label))


def _unmarked(text: str) -> list[str]:
    return [] if text.isalpha() and text.isascii() else list(islice(plainer(text), 2))


def _without_footnotes(texts: Sequence[str], labels: Collection[str], notes: str) -> dict[str, str]:
    """Any other label may end in a mark or a number of its own, so without them it is only a further spelling."""
    numbered = set(re.findall(r"^\W*(\d{1,2})\b", notes, re.M))
    plain = {}
    for text in filterfalse(str.isalnum, texts) if len(texts) < _MOST_MARKED else ():
        unmarked = without_marks(text)
        stem, number = footnote_number(unmarked)
        plain[tidy(text)] = tidy(stem if number.partition(",")[0] in numbered else unmarked)
    times = Counter(plain.values())
    return {
        new: old
        for old, new in plain.items()
        if times[new] == 1 and new and new not in labels and old in labels
    }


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
            rows |= sheet.columns[other].each(geoids.is_nation)
    return rows if not rows.all() else ~rows


def _foreign(kind: Kind, labels: Sequence[str]) -> Bools:
    """In a column that holds several keys' labels, those that are plainly not this key's."""
    known = np.fromiter(map(kind.recognises, labels), bool, len(labels))
    return ~known & known.any()
