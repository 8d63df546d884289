"""Numbering the distinct values of a column without making a Python object for each row."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from hashlib import blake2b
from itertools import count
from weakref import WeakKeyDictionary

import numpy as np

from probjoin_cli.core.arrays import Bytes, Ints, Words
from probjoin_cli.io.column import JOINT, Column, Vocabulary
from probjoin_cli.io.people import Shorten, Wanted
from probjoin_cli.io.spans import copy_spans, windows

MOST_TEXTS = 1 << 18
_LONG = 256  # bytes; a step for every eight would be slow
_QUOTE = ord('"')
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
# UTF-8 never uses the bytes FE and FF.
_VACANT = np.uint64(0xFEFEFEFEFEFEFEFE)
_SHORT_FILL = np.array([0xFFFF, 0xFF00, 0], np.uint16)
_FILL = np.array([(1 << 64) - (1 << 8 * length) for length in range(9)], np.uint64)


def fingerprints(data: Bytes, starts: Ints, lengths: Ints) -> Words:
    """64 bits for each span of UTF-8: up to eight bytes are themselves, and more are hashed.

    `data` must go on for eight bytes after the last span.
    """
    words = windows(data, 8)
    prints: Words = words[starts].view(np.uint64)
    prints |= _FILL.take(lengths, mode="clip")
    rows = np.flatnonzero(lengths > 8)
    if len(rows) and lengths.max() > _LONG:
        for row in np.flatnonzero(lengths > _LONG).tolist():
            prints[row] = int.from_bytes(
                blake2b(data[starts[row] : starts[row] + lengths[row]].tobytes(), digest_size=8).digest()
            )
        lengths = np.where(lengths > _LONG, 0, lengths)
        rows = np.flatnonzero(lengths > 8)
    while len(rows):
        longer = lengths > 8
        starts, lengths = starts[longer] + 8, lengths[longer] - 8
        mixed = prints[rows] * _SPREAD
        mixed ^= mixed >> np.uint64(29)
        prints[rows] = mixed * np.uint64(0xD6E8FEB86659FD93) ^ (
            words[starts].view(np.uint64) | _FILL.take(lengths, mode="clip")
        )
        rows = rows[lengths > 8]
    return prints


Interners = defaultdict[tuple[Wanted, Shorten | None], "Interner"]


class Interner:
    """One column's vocabulary. Any thread may call it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._state = Vocabulary(), _HashTable(0)
        self._pairs = self._state[0], np.broadcast_to(-1, 1 << 16)
        self._salts: WeakKeyDictionary[Vocabulary, int] = WeakKeyDictionary()
        self._vocabularies_met = count(1)

    def of_spans(
        self, data: Bytes, starts: Ints, lengths: Ints, shorten: Shorten | None, quoted: bool
    ) -> Column:
        """Spans of UTF-8. If `quoted`, they are CSV fields and may be in quotes."""
        longest = lengths.max(initial=0)
        if shorten and longest > 8:
            inner = starts + (data.take(starts) == _QUOTE) if quoted else starts
            whole = lengths - 2 * (inner - starts)
            needed = shorten(windows(data, 16)[inner].view(np.uint8).reshape(-1, 16), whole)
            starts, lengths = (
                np.where(needed < whole, inner, starts),
                np.where(needed < whole, needed, lengths),
            )

        def texts_of(rows: Ints) -> list[str]:
            texts = _texts(data, starts[rows], lengths[rows])
            return [_unquoted(text) if '"' in text else text for text in texts] if quoted else texts

        if longest > 2:
            return self.of_prints(fingerprints(data, starts, lengths), texts_of)
        # Sexes, ages and states fit in two bytes, which can index a table with no hashing.
        pairs = data.take(starts) | data[1:].take(starts).astype(np.uint16) << 8 | _SHORT_FILL.take(lengths)
        vocabulary, by_pair = self._pairs
        codes = by_pair.take(pairs)
        if codes.min(initial=0) >= 0:
            return Column(codes, vocabulary)
        column = self.of_prints(fingerprints(data, starts, lengths), texts_of)
        by_pair = by_pair.copy() if column.vocabulary is vocabulary else np.full(1 << 16, -1)
        by_pair[pairs] = column.codes
        self._pairs = column.vocabulary, by_pair
        return column

    def of_columns(self, columns: Sequence[Column]) -> Column:
        """Each distinct combination of the columns' texts is one text."""
        prints = np.zeros(len(columns[0].codes), np.uint64)
        for column in columns:
            # A code means something else once its column has started a new vocabulary.
            with self._lock:
                salt = self._salts.setdefault(column.vocabulary, next(self._vocabularies_met))
            prints ^= prints >> np.uint64(29)
            prints += column.codes.astype(np.uint64) + np.uint64(salt << 32)
            prints *= _SPREAD

        def texts_of(rows: Ints) -> list[str]:
            parts = [map(column.texts.__getitem__, column.codes[rows].tolist()) for column in columns]
            return list(map(JOINT.join, zip(*parts, strict=True)))

        return self.of_prints(prints, texts_of)

    def of_prints(self, prints: Words, texts_of: Callable[[Ints], list[str]]) -> Column:
        """`texts_of` gives the texts of some rows, and is asked only about values that are new."""
        vocabulary, table = self._state
        codes, absent = table.find(prints)
        if not len(absent):
            return Column(codes, vocabulary)
        with self._lock:
            if len(self._state[0].texts) > MOST_TEXTS:
                self._state = Vocabulary(), _HashTable(0)
            if self._state[0] is not vocabulary:
                absent = np.arange(len(prints))
            vocabulary, table = self._state
            still = absent[table.find(prints[absent])[1]]
            still = still[np.argsort(prints[still])]
            new = np.sort(still[np.diff(prints[still], prepend=~prints[still[:1]]) != 0])
            vocabulary.texts.extend(texts_of(new))
            table = table.extended(prints[new])
            self._state = vocabulary, table
        codes[absent] = table.find(prints[absent])[0]
        return Column(codes, vocabulary)


def with_marks_between(data: Bytes, starts: Ints, lengths: Ints) -> bytes:
    """The spans with an FF after each, so that one call can split them all."""
    ends = np.cumsum(lengths + 1)
    joined = np.full(len(starts) + lengths.sum(), 0xFF, np.uint8)
    copy_spans(joined, ends - 1 - lengths, data, starts, lengths)
    return joined.tobytes()


def _texts(data: Bytes, starts: Ints, lengths: Ints) -> list[str]:
    return with_marks_between(data, starts, lengths).decode(errors="surrogateescape").split("\udcff")[:-1]


def _unquoted(field: str) -> str:
    text = field.strip(" ")
    return text[1:-1].replace('""', '"') if len(text) > 1 and text[0] == text[-1] == '"' else field


class _HashTable:
    """Open addressing with linear probing. A fingerprint's code is its place in the order of arrival."""

    def __init__(self, entries: int) -> None:
        # Roomy while that is cheap, so that nearly every row is found at the first try.
        bits = max(12, min((4 * entries).bit_length(), 19), (2 * entries).bit_length())
        self._shift, self._mask = np.uint64(64 - bits), (1 << bits) - 1
        self._prints = np.full(1 << bits, _VACANT)
        self._codes = np.zeros(1 << bits, np.int32)
        self._entries = 0

    def find(self, prints: Words) -> tuple[Ints, Ints]:
        """Each fingerprint's code, and the places of those that have none."""
        slots = self._home(prints)
        rows = np.flatnonzero(self._prints.take(slots) != prints)
        absent = [rows[:0]]
        while len(rows):
            tried = slots[rows]
            held = self._prints.take(tried)
            absent.append(rows[held == _VACANT])
            onward = (held != _VACANT) & (held != prints[rows])
            rows = rows[onward]
            slots[rows] = (tried[onward] + 1) & self._mask
        return self._codes.take(slots).astype(np.intp), np.concatenate(absent)

    def extended(self, new: Words) -> "_HashTable":
        """This table with more entries, or a larger one."""
        table, entries = self, self._entries + len(new)
        if min(4 * entries, max(1 << 19, 2 * entries)) > len(self._prints):
            table, taken = _HashTable(entries), np.flatnonzero(self._prints != _VACANT)
            table._insert(self._prints[taken], self._codes[taken])
        table._insert(new, np.arange(self._entries, entries))
        table._entries = entries
        return table

    def _insert(self, prints: Words, codes: Ints) -> None:
        slots = self._home(prints)
        while len(prints):
            vacant = self._prints[slots] == _VACANT
            # The code goes in first: another thread may use it as soon as it sees the fingerprint.
            self._codes[slots[vacant]] = codes[vacant]
            placed = vacant & (self._codes[slots] == codes)
            self._prints[slots[placed]] = prints[placed]
            prints, codes, slots = prints[~placed], codes[~placed], (slots[~placed] + 1) & self._mask

    def _home(self, prints: Words) -> Ints:
        spread = prints * _SPREAD
        spread >>= self._shift
        return spread.view(np.int64)
