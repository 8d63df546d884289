"""Which columns of a table are its keys, where the spec does not say."""

import re
from collections.abc import Collection, Sequence

from probjoin_cli.core.arrays import row_numbers
from probjoin_cli.matching.claims import SYNONYM, Headed, claims, mostly
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.kinds import KINDS, kind_of, usual_containers
from probjoin_cli.matching.names import key_name, mentions, squashed, words_of
from probjoin_cli.matching.us import geoids
from probjoin_cli.matching.us.columns import is_of_any_level, level_by_values, part_column
from probjoin_cli.matching.us.geoids import LEVELS
from probjoin_cli.stats.figures import is_figure
from probjoin_cli.stats.footnotes import without_marks
from probjoin_cli.stats.sheet import Sheet

DESCRIPTIVE = frozenset(
    {"name", "label", "description", "note", "notes", "comment", "comments", "id", "source"}
)
_LOCALITIES = frozenset({"city", "town", "place", "borough", "neighborhood", "neighbourhood", "region"})
_FORMS = ("name", "code", "label", "desc", "description")
_MANY_CODES = 10
_ANY_PLACE = re.compile(r"\b(location|geo|geography)\b")
_MEASURE_NAMES = re.compile(r"measure|indicator|question|variable|statistic|category|type")
_COMMONEST = {
    "surname": "SMITH JOHNSON WILLIAMS BROWN JONES GARCIA RODRIGUEZ NGUYEN",
    "firstname": "MARY ROBERT MICHAEL JENNIFER LINDA PATRICIA ELIZABETH SUSAN",
}


def standard_key(sheet: Sheet, column: int) -> str | None:
    """The standard key that a column is named for. Only its own exact name needs no values to bear it out."""
    header, texts = sheet.header, sheet.headed.filled(column)
    own = sheet.headed.header[column]
    if is_of_any_level(own) and (key := key_by_values(sheet, column)):
        return key
    if is_of_any_level(own) and (level := level_by_values(texts)) is not None:
        return LEVELS[level]
    # A text over several columns is none of theirs.
    names = [
        own,
        header.title(column),
        *(text for text in header.texts[column] if header.find(text) == [column]),
    ]
    # Beside many header rows, the first column may hold the name of each row.
    exact = names if len(header.texts[column]) <= 2 else names[:2]
    if key := next((key for key in map(key_name, exact) if key in KINDS), None):
        # The Census Bureau calls a state's two letters its postal code.
        return key if _bear_out(key, texts) else key_by_values(sheet, column) or key
    named = [key for key in KINDS if claims(Headed(names, lambda _: texts), key)]
    # A table has no spouse's age, so any name that mentions age or sex will do if the values fit.
    named += [key for key in ("age", "sex") if mentions(own, key) and not mostly(is_figure, texts)]
    return next((key for key in named if _bear_out(key, texts)), None)


def _bear_out(key: str, texts: Sequence[str]) -> bool:
    kind = kind_of(key)

    def fits(text: str) -> bool:
        return (
            kind.fits(without_marks(text)) or kind.is_total(text) or (key in LEVELS and _is_short_code(text))
        )

    return mostly(fits, texts[:: len(texts) // 30 + 1])


def key_by_values(sheet: Sheet, column: int) -> str | None:
    """The key that a column's values can only be, whatever it is called."""
    texts = [
        without_marks(text)
        for text in set(sheet.headed.filled(column))
        if not kind_of("state").is_total(text)
    ]
    if mostly(lambda text: "zcta" in text[:5].lower() or text.startswith("860"), texts):
        return "zip" if not mostly(str.isdigit, texts) and mostly(kind_of("zip").fits, texts) else None
    is_coded = mostly(str.isdigit, texts)
    if len(texts) < 2 and not mostly(geoids.has_geo_id_prefix, texts):
        return None
    if is_coded and _ANY_PLACE.search(sheet.header.words(column)) and _are_zip_codes(texts):
        return "zip"
    if is_coded and (len(texts) < _MANY_CODES or not mostly(_is_real_geoid, texts)):
        return None
    if (level := level_by_values(texts)) is not None:
        return LEVELS[level]
    return "sex" if mostly(lambda text: len(text) > 1 and kind_of("sex").fits(text), texts) else None


def _are_zip_codes(codes: Sequence[str]) -> bool:
    """Counties have five digits too, and so have metropolitan areas, whose codes all end in 0."""
    is_whole = all(len(code) in (4, 5) for code in codes) and not all(code.endswith("0") for code in codes)
    labels = [code.zfill(5) for code in codes]
    return is_whole and kind_of("zip").is_american(labels) and not mostly(_is_real_geoid, labels)


def _is_real_geoid(code: str) -> bool:
    return len(code) > 3 and kind_of("county").fits(code)


class KeyFinder:
    def __init__(self, sheet: Sheet, people: ListKeys | None, promised: Collection[str] = ()) -> None:
        """`promised` are keys that a crosswalk is about to give the people."""
        self._sheet, self._header, self._people, self._promised = sheet, sheet.header, people, promised
        self._named: dict[int, str | None] = {}
        self._apart: list[int] = []

    def key_of(self, column: int) -> str | None:
        """The key that a column is named for, if it is a standard one or the people have it."""
        if column not in self._named:
            self._named[column] = self._peoples_key(column) or standard_key(self._sheet, column)
        return self._named[column]

    def _peoples_key(self, column: int) -> str | None:
        sheet, people = self._sheet, self._people
        standard = standard_key(sheet, column)
        # Two files from one office may share its own numbering of counties.
        is_own_numbering = standard in LEVELS and mostly(_is_short_code, sheet.headed.filled(column))
        if standard and not is_own_numbering and not self.lacks_all([standard]):
            return None
        for text in self._header.texts[column]:
            key = key_name(text)
            # A name over several columns, such as Voted, is none of theirs.
            if key in KINDS or not (self._header.find(text) == [column] or self._overlap(column, key)):
                continue
            if key in self._promised or (people and people.has(key, self._labels(column, key))):
                return key
        *stem, form = words_of(self._header.title(column)) or [""]
        is_theirs = (
            people
            and stem
            and form in _FORMS
            and not standard
            and self._overlap(column, squashed("".join(stem)))
        )
        return squashed("".join(stem)) if is_theirs else None

    def reason(self, column: int) -> str:
        if self.key_of(column):
            return "named as a key"
        return (
            "its values are such a key's"
            if key_by_values(self._sheet, column)
            else "its labels tell the rows apart"
        )

    def sure(self, free: Sequence[int], filtered: Collection[int]) -> dict[str, int]:
        """For a suggestion: only the keys that a name or the values show, and none if the rows need another."""
        found = self.find(free, filtered, False, False, ())
        named = {}
        for key, column in found.items():
            if key in KINDS or self.key_of(column):
                named[key] = column
            elif self._people and (theirs := self._people.key_with(self._labels(column, key))):
                named[theirs] = column
        return named if len(named) == len(found) and not self.lacks_all(named) else {}

    def by_their_values(self, columns: Sequence[int]) -> dict[str, int]:
        """The people's keys whose values are in these columns, whatever those are called."""
        found: dict[str, int] = {}
        for column in (column for column in columns[:30] if not self._sheet.is_numeric(column)):
            if self._people and (theirs := self._people.key_with(self._labels(column, ""))):
                found.setdefault(theirs, column)
        return found

    def lacks_all(self, keys: Collection[str]) -> bool:
        people = self._people
        return people is not None and not any(key in self._promised or people.has(key) for key in keys)

    def in_mixed_columns(self, columns: Sequence[int]) -> dict[str, int]:
        """The people's keys whose labels stand in a column among those of other keys."""
        found: dict[str, int] = {}
        for column in (column for column in columns if not self._sheet.is_numeric(column)):
            texts = [text for text in self._sheet.columns[column].present()[0][:500] if len(text) > 2]
            for key in ("age", "sex", "state"):
                if sum(map(kind_of(key).fits, texts)) > 1 and not self.lacks_all([key]):
                    found.setdefault(key, column)
        return found

    def find(
        self,
        free: Sequence[int],
        filtered: Collection[int],
        is_kernel: bool,
        has_across: bool,
        apart: Sequence[int],
    ) -> dict[str, int]:
        self._apart = list(apart)
        sheet, people = self._sheet, self._people
        candidates: dict[str, list[int]] = {}
        for column in (column for column in free if sheet.columns[column].codes.any()):
            if key := self.key_of(column):
                candidates.setdefault(key, []).append(column)
        unnamed = [column for column in free if column not in filtered and not self.key_of(column)]
        for column in [] if is_kernel else unnamed:
            if (key := key_by_values(sheet, column)) and (key in candidates or not people or people.has(key)):
                candidates.setdefault(key, []).append(column)
        keys = {key: self._best(key, columns) for key, columns in candidates.items()}
        if not keys or people is None:
            rest = [column for column in unnamed if not any(column in each for each in candidates.values())]
            keys |= self._unnamed_keys(rest, keys, is_kernel, has_across)
        return keys if is_kernel else self._without_descriptions(keys)

    def _best(self, key: str, columns: Sequence[int]) -> int:
        """Of a name and a code, the one that the people's labels are."""

        def merit(column: int) -> tuple[bool, int, bool, bool]:
            texts = self._sheet.headed.filled(column)
            is_geoid = key in LEVELS[1:] and mostly(
                lambda text: _is_real_geoid(geoids.digits_of(text)), texts
            )
            is_name = not mostly(_is_short_code, texts)
            alone = Headed([self._header.title(column)], lambda _: texts)
            is_called_so = any(claim.rank <= SYNONYM for claim in claims(alone, key))
            return is_geoid, self._overlap(column, key), is_name, is_called_so

        return max(columns, key=merit) if len(columns) > 1 else columns[0]

    def _labels(self, column: int, key: str) -> list[str]:
        """Some of them."""
        return sorted({*map(kind_of(key).table_label, self._sheet.columns[column].present()[0][:300])} - {""})

    def _overlap(self, column: int, key: str) -> int:
        """How many of the first people a column would match."""
        theirs = self._people.top(key) if self._people else []
        if not theirs:
            return 0
        find = kind_of(key).index(self._labels(column, key)).find
        return sum(find(label) >= 0 for label in theirs)

    def _without_descriptions(self, keys: dict[str, int]) -> dict[str, int]:
        """A ZIP code's name, city and state only describe it. As keys they would cost matches."""
        places = sorted(
            (key for key in keys if kind_of(key).is_place), key=lambda key: -len(usual_containers(key))
        )
        extra = DESCRIPTIVE | (_LOCALITIES if places else frozenset())
        is_whole = True
        for number, key in enumerate(places):
            # A county's name or short code recurs in other states, so the state is part of it.
            if number and (is_whole or key not in LEVELS) and not self._is_ordinary(key, keys[key]):
                extra |= {key}
            elif key in LEVELS:
                is_whole = part_column(self._sheet.headed, keys[key], LEVELS.index(key)).is_whole
        needed = {key: column for key, column in keys.items() if key not in extra}
        return needed if needed and self._tells_rows_apart(list(needed.values())) else keys

    def _is_ordinary(self, key: str, column: int) -> bool:
        """A state of active and lapsed, which the people have too."""
        is_theirs = key == "state" and self._overlap(column, key) > 0
        return is_theirs and not kind_of(key).is_american(self._labels(column, key))

    def _unnamed_keys(
        self, free: list[int], known: dict[str, int], is_kernel: bool, has_across: bool
    ) -> dict[str, int]:
        """Without a person table to say, the columns of labels that are needed to tell the rows apart."""
        sheet = self._sheet
        if is_kernel:
            return {key_name(self._header.title(c)): c for c in free if sheet.is_numeric(c)}
        for column in free if not known else ():
            if key := self._name_key(column):
                return {key: column}
        if len(free) > 4 and known:
            return {}
        found: dict[str, int] = {}
        # Those that the people's values are found in come first, and numbers last.
        free = sorted(
            free,
            key=lambda c: (
                not (self._people and self._people.column_with(self._labels(c, ""))),
                sheet.is_numeric(c),
            ),
        )
        free = [column for column in free if not sheet.is_numeric(column) or self._may_be_codes(column)]
        # Beside a key, the name of a measure is a reason to ask for one of them.
        free = [
            column for column in free if not (known and _MEASURE_NAMES.search(self._header.words(column)))
        ]
        for column in free[: 4 if known or not has_across else 1]:
            if (known or found or has_across) and self._tells_rows_apart([*known.values(), *found.values()]):
                break
            if len(set(sheet.headed.filled(column))) > min(len(sheet.lines) - 1, 1):
                found[key_name(self._header.texts[column][-1])] = column
        return found

    def _may_be_codes(self, column: int) -> bool:
        """Numbers are labels in the first column, or where they recur."""
        texts = self._sheet.headed.filled(column)
        return column == self._sheet.named[0] or (
            all(map(str.isdigit, texts)) and len(set(texts)) < len(texts)
        )

    def _name_key(self, column: int) -> str | None:
        """A column called `name` may hold surnames or first names. The people's, or the commonest, show which."""
        if not self._header.is_called(column, frozenset(["name"])):
            return None
        names = set(map(str.upper, self._sheet.columns[column].texts))
        theirs = [key for key in _COMMONEST if self._people and self._people.has(key)]
        shared = {key: len(names.intersection(common.split())) for key, common in _COMMONEST.items()}
        if max(shared.values()) > 1 or not theirs:
            return max(shared, key=shared.__getitem__) if max(shared.values()) > 1 else None
        return max(theirs, key=lambda key: self._overlap(column, key))

    def _tells_rows_apart(self, columns: list[int]) -> bool:
        return len(row_numbers(self._sheet.codes([*columns, *self._apart]))[1]) == len(self._sheet.lines)


def _is_short_code(text: str) -> bool:
    return text.isdigit() and len(text) <= 3
