"""Reading and copying many short runs of bytes at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from probjoin_cli.core.arrays import Bools, Bytes, Ints

PADDING = 64
"""Spare bytes after the last span, so that a window may run past its end."""


def windows(data: Bytes, width: int) -> NDArray[Any]:
    """A view whose item i is the `width` bytes from i on, so that indexing it moves whole runs."""
    if width == 1:
        return data
    return np.ndarray(max(data.size - width + 1, 0), f"V{width}", data, strides=(1,))


def copy_spans(
    target: Bytes, places: Ints, source: Bytes, starts: Ints, lengths: Ints, slack: int = 0
) -> None:
    """target[place : place + length] = source[start : start + length], for each span.

    Up to `slack` bytes after each span may be overwritten, and must exist in the source.
    """
    if not len(lengths):
        return
    shortest, longest = int(lengths.min()), int(lengths.max())
    if longest <= shortest + slack:
        if longest:
            windows(target, longest)[places] = windows(source, longest)[starts]
    elif longest <= 2 * shortest + slack and shortest:
        # One window from the start and one up to the end cover a span of up to twice their width.
        windows(target, shortest + slack)[places] = windows(source, shortest + slack)[starts]
        last = lengths - shortest
        windows(target, shortest)[places + last] = windows(source, shortest)[starts + last]
    else:
        short = lengths <= (2 * shortest + slack if shortest else slack)
        for rows in (np.flatnonzero(short), np.flatnonzero(~short)):
            copy_spans(target, places.take(rows), source, starts.take(rows), lengths.take(rows), slack)


def has_shape(starts: Bytes, lengths: Ints, shape: str) -> Bools:
    """Which texts are like `shape`, in which 0 stands for any digit. `starts` holds 16 bytes of each."""
    digits = np.frombuffer(bytes(letter == "0" for letter in shape.ljust(16)), np.uint64)
    # A flag for each byte, eight to a word, so that a text is judged in two comparisons.
    is_digit = (starts - np.uint8(ord("0")) < 10).view(np.uint64)
    fits = (
        (lengths == len(shape))
        & (is_digit[:, 0] & digits[0] == digits[0])
        & (is_digit[:, 1] & digits[1] == digits[1])
    )
    for place in (place for place, letter in enumerate(shape) if letter != "0"):
        fits &= starts[:, place] == ord(shape[place])
    return fits
