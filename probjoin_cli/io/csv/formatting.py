"""Appended columns as text, written after each row's own bytes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probjoin_cli.core.arrays import Bytes, Floats, Ints, Words
from probjoin_cli.core.numerals import is_number
from probjoin_cli.io.csv.dialect import quoted
from probjoin_cli.io.people import Appended, Numbers
from probjoin_cli.io.spans import PADDING, copy_spans, windows

_MILLION = 1_000_000
_MOST_OPTIONS = 1024


@dataclass(frozen=True)
class _Piece:
    """Some text for each row, in items of one width of which only `lengths` bytes count."""

    items: NDArray[Any]
    lengths: Ints | int


def as_field(value: object, delimiter: str = ",") -> str:
    """A value that we write ourselves. A leading ' keeps a spreadsheet from running text as a formula."""
    if isinstance(value, int):
        return str(value).lower()
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.6f}"
    text = "" if value is None else str(value)
    is_formula = (
        text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
        and len(text) > 1
        and not is_number(text)
    )
    return quoted(f"'{text}" if is_formula else text, delimiter)


def with_columns(
    data: Bytes, starts: Ints, lengths: Ints, columns: Sequence[Appended], delimiter: str
) -> Bytes:
    """Each span of `data`, then its values of the columns and a line break. `data` ends in PADDING."""
    pieces = list(_pieces(columns, delimiter, len(starts)))
    width = sum(piece.items.itemsize for piece in pieces)
    tails = np.empty(len(starts) * width, np.uint8)
    rows = np.arange(0, tails.size, width)
    used: Ints | int = 0
    for piece in pieces:
        place = slice(used, None, width) if isinstance(used, int) else rows + used
        windows(tails, piece.items.itemsize).view(piece.items.dtype)[place] = piece.items
        used = used + piece.lengths
    shortest, longest = int(np.min(used)), int(np.max(used))

    ends: Any = np.cumsum(lengths + used)
    text = np.empty(ends[-1], np.uint8)
    middles = ends - used
    copy_spans(text, middles - lengths, data, starts, lengths, slack=min(shortest, PADDING))
    if (extra := longest - shortest) > shortest:
        copy_spans(text, middles, tails, rows, np.asarray(used))
        return text
    # Tails mostly differ by the one letter between true and false.
    windows(text, shortest)[middles] = windows(tails, shortest)[::width]
    if extra == 1:
        text[ends - 1] = ord("\n")
    elif extra:
        windows(text, extra)[ends - extra] = windows(tails, extra)[rows + (used - extra)]
    return text


def _pieces(columns: Sequence[Appended], delimiter: str, rows: int) -> Iterator[_Piece]:
    """Neighbouring choices, and the delimiters between numbers, are merged: each piece costs a pass."""
    texts: list[str] = [""]
    codes: Ints | None = None
    for column in columns:
        if isinstance(column, Numbers):
            yield _chosen([text + delimiter for text in texts], codes, rows)
            yield from _number(column)
            texts, codes = [""], None
            continue
        options: tuple[object, ...] = column.options
        own = column.codes.astype(np.intp)
        if column.blank is not None:
            options, own = (*options, None), np.where(column.blank, len(options), own)
        if len(texts) * len(options) > _MOST_OPTIONS:
            yield _chosen([text + delimiter for text in texts], codes, rows)
            items, lengths = _many_options(options, isinstance(options[0], bool), delimiter)
            yield _Piece(items.take(own), lengths.take(own))
            texts, codes = [""], None
        else:
            texts = [text + delimiter + as_field(option, delimiter) for text in texts for option in options]
            codes = own if codes is None else codes * len(options) + own
    yield _chosen([text + "\n" for text in texts], codes, rows)


def _chosen(texts: Sequence[str], codes: Ints | None, rows: int) -> _Piece:
    if codes is None:
        text = texts[0].encode()
        return _Piece(np.broadcast_to(np.frombuffer(text, f"V{len(text)}"), rows), len(text))
    items, lengths = _as_items(texts)
    return _Piece(items.take(codes), lengths.take(codes))


@lru_cache(maxsize=256)
def _many_options(options: tuple[object, ...], are_truths: bool, delimiter: str) -> tuple[NDArray[Any], Ints]:
    """A table's labels are written out once, and not for each batch. To a cache, true would equal 1."""
    return _as_items([as_field(option, delimiter) for option in options])


def _as_items(texts: Sequence[str]) -> tuple[NDArray[Any], Ints]:
    encoded = [text.encode() for text in texts]
    lengths = np.array([len(text) for text in encoded])
    # numpy moves items of 8, 16 or 32 bytes fastest.
    width = max(8, 1 << int(lengths.max() - 1).bit_length())
    return np.array(encoded, f"S{width}").view(f"V{width}"), lengths


def _number(column: Numbers) -> Iterator[_Piece]:
    values = column.values
    if column.significant is None and values.min() >= 0 and values.max() < 9.9:
        yield _Piece(_digits(values).view("V8"), 8)
        return
    blank = np.isnan(values)
    sizes = np.abs(np.where(blank, 0, values))
    if column.significant is not None or sizes.max() >= 1e9:
        form = f".{column.significant}g" if column.significant else ".6f"
        texts = [
            "" if value != value else format(value, form if abs(value) < 1e15 else ".6e")
            for value in values.tolist()
        ]
        yield _chosen(texts, np.arange(len(texts)), len(texts))
        return
    millionths = np.rint(sizes * _MILLION).astype(np.int64)
    tens = millionths // (10 * _MILLION)
    leads = 2 * tens + ((values < 0) & (millionths > 0))
    distinct, codes = np.unique(leads, return_inverse=True) if tens.any() else (np.arange(2), leads)
    # Each lead is twice the number of tens, and one more if it has a minus sign.
    texts = [("-" if lead % 2 else "") + str(lead // 2 or "") for lead in distinct.tolist()]
    yield _chosen(texts, codes, len(values))
    yield _Piece(_digits((millionths - tens * (10 * _MILLION)) / _MILLION).view("V8"), ~blank * 8)


def _digits(values: Floats) -> Words:
    """Numbers from 0 to under 10 as the eight bytes of `0.283333`."""
    first, last = _digit_tables()
    millionths = np.rint(values * _MILLION).astype(np.int32)
    thousandths = millionths // 1000
    millionths -= thousandths * 1000
    return first.take(thousandths) | last.take(millionths)


@cache
def _digit_tables() -> tuple[Words, Words]:
    three = np.array([b"%03d" % number for number in range(1000)], "S8").view(np.uint64)
    units = np.array([b"%d." % number for number in range(10)], "S8").view(np.uint64)
    return (units[:, None] | three << np.uint64(16)).ravel(), three << np.uint64(40)
