"""Which columns of a table are its keys, where the spec does not say."""

from collections.abc import Collection, Sequence

import numpy as np

from probjoin_cli.matching.claims import SYNONYM, Headed, claims, mostly
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.kinds import KINDS, kind_of, usual_containers
from probjoin_cli.matching.names import key_name, squashed, words_of
from probjoin_cli.matching.us import geoids
from probjoin_cli.matching.us.columns import is_of_any_level, level_by_values, part_column
from probjoin_cli.matching.us.geoids import LEVELS
from probjoin_cli.stats.sheet import Sheet

DESCRIPTIVE = frozenset(
    {"name", "label", "description", "note", "notes", "comment", "comments", "id", "source"}
)
_LOCALITIES = frozenset({"city", "town", "place", "borough", "neighborhood", "neighbourhood", "region"})
_FORMS = ("name", "code", "label", "desc", "description")
_MANY_CODES = 10


def standard_key(sheet: Sheet, column: int) -> str | None:
    """The standard key that a column's name says, or that its name suggests and its values bear out."""
    title, texts = sheet.header.title(column), sheet.headed.filled(column)
    if is_of_any_level(title) and (key := key_by_values(sheet, column)):
        return key
    if is_of_any_level(title) and (level := level_by_values(texts)) is not None:
        return LEVELS[level]
    if key := next(
        (key for key in map(key_name, (title, *sheet.header.texts[column])) if key in KINDS), None
    ):
        return key
    alone = Headed([title], lambda _: texts)
    named = (key for key in KINDS if claims(alone, key))
    return next((key for key in named if _bear_out(key, texts)), None)


def _bear_out(key: str, texts: Sequence[str]) -> bool:
    kind = kind_of(key)
    return mostly(
        lambda text: kind.fits(text) or kind.is_total(text) or (key in LEVELS and text.isdigit()), texts
    )


def key_by_values(sheet: Sheet, column: int) -> str | None:
    """The key that a column's values can only be, whatever it is called."""
    texts = list({text for text in sheet.headed.filled(column) if not kind_of("state").is_total(text)})
    if mostly(lambda text: "zcta" in text[:5].lower() or text.startswith("860"), texts):
        return "zip" if not mostly(str.isdigit, texts) and mostly(kind_of("zip").fits, texts) else None
    is_coded = mostly(str.isdigit, texts)
    if len(texts) < 2 and not mostly(geoids.has_geo_id_prefix, texts):
        return None
    if is_coded and (len(texts) < _MANY_CODES or not mostly(_is_real_geoid, texts)):
        return None
    if (level := level_by_values(texts)) is not None:
        return LEVELS[level]
    return "sex" if mostly(lambda text: len(text) > 1 and kind_of("sex").fits(text), texts) else None


def _is_real_geoid(code: str) -> bool:
    return len(code) > 3 and kind_of("county").fits(code)


class KeyFinder:
    def __init__(self, sheet: Sheet, people: ListKeys | None, promised: Collection[str] = ()) -> None:
        """`promised` are keys that a crosswalk is about to give the people."""
        self._sheet, self._header, self._people, self._promised = sheet, sheet.header, people, promised
        self._named: dict[int, str | None] = {}

    def key_of(self, column: int) -> str | None:
        """The key that a column is named for, if it is a standard one or the people have it."""
        if column not in self._named:
            self._named[column] = self._peoples_key(column) or standard_key(self._sheet, column)
        return self._named[column]

    def _peoples_key(self, column: int) -> str | None:
        sheet, people = self._sheet, self._people
        standard = standard_key(sheet, column)
        # Two files from one office may share its own numbering of counties.
        if standard and not (standard in LEVELS and mostly(_is_short_code, sheet.headed.filled(column))):
            return None
        for text in self._header.texts[column]:
            key = key_name(text)
            # A name over several columns, such as Voted, is none of theirs.
            if key in KINDS or self._header.find(text) != [column]:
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

    def find(
        self, free: Sequence[int], filtered: Collection[int], is_kernel: bool, has_across: bool
    ) -> dict[str, int]:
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
        names = [column for column in free if self._header.is_called(column, frozenset(["name"]))]
        if not known and names and self._people and self._people.has("surname"):
            return {"surname": names[0]}
        if len(free) > 4 and known:
            return {}
        found: dict[str, int] = {}
        for column in sorted(free, key=sheet.is_numeric)[: 4 if known or not has_across else 1]:
            if (known or found) and self._tells_rows_apart([*known.values(), *found.values()]):
                break
            if sheet.columns[column].codes.any():
                found[key_name(self._header.texts[column][-1])] = column
        return found

    def _tells_rows_apart(self, columns: list[int]) -> bool:
        rows = np.zeros(len(self._sheet.lines), np.int64)
        for column in columns:
            texts = self._sheet.columns[column]
            rows = np.unique(rows * len(texts.texts) + texts.codes, return_inverse=True)[1]
        return bool(rows.max() + 1 == len(rows))


def _is_short_code(text: str) -> bool:
    return text.isdigit() and len(text) <= 3
