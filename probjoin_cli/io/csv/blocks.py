"""Cutting CSV text into blocks of whole rows, and finding the separators that lie outside quotes.

Sets of bytes are kept as bits, 64 to a word, which makes this the cheap part of reading.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from probjoin_cli.core.arrays import Bools, Bytes, Words
from probjoin_cli.errors import DataError
from probjoin_cli.io.csv.dialect import LONGEST_ROW, Dialect
from probjoin_cli.io.spans import PADDING
from probjoin_cli.io.text import UnreadableError

QUOTE, LF, CR, SPACE = b'"\n\r '
_ONE, _TOP = np.uint64(1), np.uint64(63)


@dataclass(frozen=True)
class Block:
    text: bytes
    """Whole rows, and then at least PADDING bytes that are not part of the block."""
    size: int
    separator_bits: Words
    """A bit for each byte that is a delimiter or a line break outside quotes."""
    breaks: int
    """How many of the separators are line breaks. CR LF counts as two."""
    name: str
    first_line: int
    lines: int

    @property
    def data(self) -> Bytes:
        return np.frombuffer(self.text, np.uint8)

    @property
    def separators(self) -> Bools:
        return _unpacked(self.separator_bits, self.size)

    def where(self, offset: int) -> str:
        return f"{self.name}:{self.first_line + _count_lines(self.text[:offset])}"


def cut_blocks(chunks: Iterable[bytes], dialect: Dialect, name: str) -> Iterator[Block | None]:
    """The rows under the header. None passes on the news that a pipe has paused."""
    rest, line, to_skip = b"", dialect.lines_above + 1, dialect.bytes_above
    try:
        for chunk in with_last_break(chunks):
            if to_skip:
                chunk, to_skip = chunk[to_skip:], max(to_skip - len(chunk), 0)
            if not chunk:
                yield None
                continue
            size = len(rest) + len(chunk)
            text = padded([rest, chunk], size)
            # A last CR may be half of a CR LF.
            block = whole_rows(text, size - chunk.endswith(b"\r"), dialect, name, line)
            rest, line = text[block.size : size], line + block.lines
            if block.size:
                yield block
            if len(rest) > LONGEST_ROW:
                raise DataError.at(
                    f"{name}:{line}",
                    f"this row is longer than the limit of {LONGEST_ROW >> 20} MiB; "
                    "most likely a quote in it is never closed",
                )
    except UnreadableError as error:
        raise DataError.of(error.but(place=f"{name}:{line + _count_lines(rest)}").problems) from None
    if rest:
        raise DataError.at(f"{name}:{line}", "a quote in this row is never closed", "close it, or double it")


def padded(parts: Iterable[bytes | memoryview], size: int) -> bytes:
    return b"".join([*parts, b"\n" * (PADDING + -size % 64)])


def with_last_break(chunks: Iterable[bytes]) -> Iterator[bytes]:
    last = b"\n"
    for chunk in chunks:
        last = chunk[-1:] or last
        yield chunk
    if last != b"\n":
        yield b"\n"


def whole_rows(text: bytes, size: int, dialect: Dialect, name: str, line: int) -> Block:
    """The rows that end within the first `size` bytes."""
    data = np.frombuffer(text, np.uint8)
    breaks = line_ends = _packed(data == LF)
    if b"\r" in text:
        returns = _packed(data == CR)
        breaks, line_ends = breaks | returns, line_ends | (returns & ~_moved_back(line_ends))
    separators = _packed(data == ord(dialect.delimiter)) | breaks
    if b'"' in text:
        quotes = _packed(data == QUOTE)
        inside = _odd_so_far(quotes)
        if not _all_plain(quotes, inside, separators):
            unsplit = Block(text, len(text), separators, 0, name, line, 0)
            inside = _odd_so_far(_quotes_that_count(unsplit, dialect.spaced))
        separators, breaks = separators & ~inside, breaks & ~inside
    breaks = _first_bits(breaks, size)
    words = np.flatnonzero(breaks)
    end = 64 * int(words[-1]) + int(breaks[words[-1]]).bit_length() if len(words) else 0
    count, lines = (int(np.bitwise_count(bits).sum()) for bits in (breaks, _first_bits(line_ends, end)))
    return Block(text, end, separators, count, name, line, lines)


def _all_plain(quotes: Words, inside: Words, separators: Words) -> bool:
    """Whether every quote opens a field, closes one or is doubled, so that counting them is enough."""
    edges = quotes | separators
    after_edge = edges << _ONE
    after_edge[1:] |= edges[:-1] >> _TOP
    after_edge[0] |= _ONE
    return not (quotes & ((inside & ~after_edge) | (~inside & ~_moved_back(edges)))).any()


def _quotes_that_count(block: Block, spaced: bool) -> Words:
    """The quotes that open or close a field, where others are plain text, as in 5'10".

    An even run of quotes changes nothing. An odd run at the start of a field opens a quotation or closes
    one, and after an odd run anywhere else the text is outside quotes, whatever it was before.
    """
    separators = block.separators
    places = np.flatnonzero(block.data == QUOTE)
    firsts = np.flatnonzero(np.diff(places, prepend=-2) > 1)
    lengths = np.diff(firsts, append=len(places))
    odd = lengths & 1 == 1
    starts, lengths = places[firsts[odd]], lengths[odd]
    # Index -1 is in the padding, which is made of line breaks.
    toggles = separators[starts - 1]
    if spaced:
        toggles |= (block.data[starts - 1] == SPACE) & separators[starts - 2]
    count = np.cumsum(toggles)
    inside = (count - np.maximum.accumulate(count * ~toggles)) & 1 == 1
    changes = np.flatnonzero(np.diff(inside, prepend=False))

    opened, closed = starts[changes[0::2]], (starts + lengths)[changes[1::2]]
    for early in np.flatnonzero(~separators[closed]).tolist():
        # "Bud" Smith is harmless, but a stray quote that runs over line ends would swallow people.
        if _count_lines(block.text[opened[early] : closed[early]]):
            raise DataError.at(
                block.where(opened[early]), "a quote in this row is never closed", "close it, or double it"
            )
    marks = np.zeros_like(separators)
    marks[starts[changes]] = True
    return _packed(marks)


def _odd_so_far(words: Words) -> Words:
    odd = words.copy()
    for distance in (1, 2, 4, 8, 16, 32):
        odd ^= odd << np.uint64(distance)
    odd[1:] ^= np.bitwise_xor.accumulate(odd[:-1] >> _TOP) * ~np.uint64(0)
    return odd


def _packed(flags: Bools) -> Words:
    return np.packbits(flags, bitorder="little").view(np.uint64)


def _unpacked(words: Words, count: int) -> Bools:
    return np.unpackbits(words.view(np.uint8), count=count, bitorder="little").view(bool)


def _moved_back(words: Words) -> Words:
    """Each byte's bit becomes that of the byte after it."""
    moved = words >> _ONE
    moved[:-1] |= words[1:] << _TOP
    return moved


def _first_bits(words: Words, count: int) -> Words:
    first = words[: count // 64 + 1].copy()
    first[-1] &= np.uint64((1 << count % 64) - 1)
    return first


def _count_lines(text: bytes) -> int:
    return text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")
