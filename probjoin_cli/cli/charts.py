"""Small charts for a terminal. In a pipe or a file they draw nothing, so that output stays easy to parse."""

import math
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TextIO
from unicodedata import combining, east_asian_width

from probjoin_cli.io.terminal import printable

if TYPE_CHECKING:
    from probjoin_cli.core.arrays import Floats

MAX_WIDTH = 80
HEIGHT = 9


@dataclass(frozen=True)
class Glyphs:
    fills: str
    """From an empty character to a full one, filling upward."""
    markers: str
    rule: str
    heavy_rule: str
    rise: str
    fall: str
    sliver: str


BLOCKS = Glyphs(" ▁▂▃▄▅▆▇█", "●○×+◆◇▲*", "─", "━", "█", "▒", "│")
ASCII = Glyphs(" .:#", "*ox+@%&~", "-", "=", "#", "-", "|")


def show_curves(
    x: "Floats",
    curves: Mapping[str, "Floats"],
    *,
    x_label: str = "",
    span: tuple[float, float] | None = None,
    span_label: str = "",
    file: TextIO | None = None,
) -> None:
    """Draw curves of non-negative heights over one rising `x`, if `file` (stdout) is a terminal.

    One curve is a filled shape. Several are overlaid on one scale, with a legend of their markers.
    `span` is a range of x, such as an interval, that is drawn heavily on the axis.
    """
    file = file or sys.stdout
    if not file.isatty():
        return
    glyphs, width = _glyphs(file), _width(file)
    low, high = float(x[0]), float(x[-1])
    heights = [_per_column(x, curve, width) for curve in curves.values()]
    top = max(map(max, heights)) or 1.0
    shares = [[height / top for height in curve] for curve in heights]
    lines = _filled(shares[0], glyphs) if len(shares) == 1 else _overlaid(shares, glyphs)

    first, last = (_column(end, low, high, width) for end in span) if span else (1, 0)
    lines.append("".join(glyphs.heavy_rule if first <= i <= last else glyphs.rule for i in range(width)))
    lines.append(_tick_labels(low, high, width))
    if x_label:
        lines.append(_fit(x_label, width).strip().center(width))
    if len(curves) > 1:
        lines += [_fit(f"{_marker(index, glyphs)} {label}", width) for index, label in enumerate(curves)]
    if span and span_label:
        lines.append(_fit(f"{glyphs.heavy_rule} {span_label}", width))
    _print(lines, file)


def show_bars(
    labels: Sequence[str],
    values: Sequence[float],
    *,
    starts: Sequence[float] | None = None,
    notes: Sequence[str] | None = None,
    file: TextIO | None = None,
) -> None:
    """Draw one horizontal bar per label, if `file` (stdout) is a terminal.

    A bar runs from its start (0, or for a waterfall the running total) by its value: right if positive, left
    and in a lighter shade if negative. `notes` stand beside the bars in place of the values.
    """
    file = file or sys.stdout
    if not (file.isatty() and len(labels)):
        return
    glyphs, width = _glyphs(file), _width(file)
    starts = [0.0] * len(values) if starts is None else starts
    notes = [f"{value:.3g}" for value in values] if notes is None else notes
    label_width = min(max(_columns(_one_line(label)) for label in labels), width // 3)
    note_width = min(max(_columns(_one_line(note)) for note in notes), width // 3)
    room = max(width - label_width - note_width - 4, 4)
    ends = [start + value for start, value in zip(starts, values, strict=True)]
    finite = [edge for edge in (*starts, *ends) if math.isfinite(edge)] or [0.0]
    low, high = min(finite), max(finite)

    lines = []
    for label, note, start, end in zip(labels, notes, starts, ends, strict=True):
        left, right = sorted(_column(edge, low, high, room + 1) for edge in (start, end))
        bar = (glyphs.rise if end > start else glyphs.fall) * (right - left) or glyphs.sliver
        shown = "" if math.isnan(end) else " " * min(left, room - 1) + bar
        lines.append(f"{_fit(label, label_width)}  {_fit(note, note_width, right=True)}  {shown}")
    _print(lines, file)


def _glyphs(file: TextIO) -> Glyphs:
    return BLOCKS if (file.encoding or "").lower().startswith("utf") else ASCII


def _width(file: TextIO) -> int:
    # The last column stays empty, because some terminals wrap on reaching it.
    return max(min(os.get_terminal_size(file.fileno()).columns or MAX_WIDTH, MAX_WIDTH) - 1, 16)


def _print(lines: Sequence[str], file: TextIO) -> None:
    encoding = file.encoding or "ascii"
    text = "\n".join(line.rstrip() for line in ["", *lines])
    print(text.encode(encoding, "replace").decode(encoding), file=file, flush=True)


def _column(value: float, low: float, high: float, width: int) -> int:
    share = (value - low) / (high - low) if high > low and not math.isnan(value) else 0.0
    return round(min(max(share, 0.0), 1.0) * (width - 1))


def _per_column(x: "Floats", y: "Floats", width: int) -> list[float]:
    """The greatest height in each column, so that a spike narrower than a column is still seen."""
    import numpy as np

    y = np.nan_to_num(y, posinf=float(np.max(y, where=np.isfinite(y), initial=0.0)))
    heights = np.interp(np.linspace(x[0], x[-1], width), x, y)
    columns = np.rint(np.interp(x, [x[0], x[-1]], [0, width - 1])).astype(int)
    np.maximum.at(heights, columns, y)
    return heights.tolist()


def _filled(shares: Sequence[float], glyphs: Glyphs) -> list[str]:
    steps = len(glyphs.fills) - 1
    return [
        "".join(glyphs.fills[min(max(round((share * HEIGHT - row) * steps), 0), steps)] for share in shares)
        for row in reversed(range(HEIGHT))
    ]


def _overlaid(curves: Sequence[Sequence[float]], glyphs: Glyphs) -> list[str]:
    rows = [[" "] * len(curves[0]) for _ in range(HEIGHT)]
    for index, shares in enumerate(curves):
        for column, share in enumerate(shares):
            row = round(share * HEIGHT) - 1
            # Curves take turns where they coincide, so that none hides another.
            if row >= 0 and (rows[row][column] == " " or column % (index + 1) == 0):
                rows[row][column] = _marker(index, glyphs)
    return ["".join(row) for row in reversed(rows)]


def _marker(index: int, glyphs: Glyphs) -> str:
    return glyphs.markers[index % len(glyphs.markers)]


def _tick_labels(low: float, high: float, width: int) -> str:
    """Round values, each centred under its place on the axis."""
    if not high > low:
        return f"{low:g}"
    rough = (high - low) / max(width // 10, 2)
    exponent = math.floor(math.log10(rough))
    step = next(size for size in (n * 10.0**exponent for n in (1, 2, 5, 10)) if size >= rough * 0.999)
    digits = max(math.ceil(math.log10(max(abs(low), abs(high)))) - exponent + 1, 6)
    line = ""
    for count in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1):
        label = f"{count * step:.{min(digits, 15)}g}"
        start = min(max(_column(count * step, low, high, width) - len(label) // 2, 0), width - len(label))
        if not line or start > len(line):
            line = line.ljust(start) + label
    return line


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def _columns(text: str) -> int:
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text if not combining(char))


def _fit(text: str, width: int, right: bool = False) -> str:
    """Users' text, cut or padded to exactly this many columns."""
    text = _one_line(text)
    if _columns(text) > width:
        text = text[:width]
        while text and _columns(text) > width - 2:
            text = text[:-1]
        text += ".."
    padding = " " * (width - _columns(text))
    return padding + text if right else text + padding
