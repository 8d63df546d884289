"""Figures in the house style, as PNG or SVG. They need no display, and equal drawings give equal bytes.

Text is drawn as it is typed, never as mathtext, so a logarithmic axis needs a plain formatter.
"""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from probjoin_cli.errors import Option, UsageError
from probjoin_cli.io.output import atomic_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, whose colours stay distinct under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
GREY = "#777777"
SIZE = (7.0, 4.0)
"""Width and height in inches."""

_STYLE: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "figure.constrained_layout.use": True,
    "grid.color": "#ececec",
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "savefig.dpi": 130,
    "svg.fonttype": "none",
    "svg.hashsalt": "probjoin",
    "text.parse_math": False,
}
_NO_METADATA = {"png": ("Software",), "svg": ("Creator", "Date", "Format", "Type")}
_NOT_XML = re.compile("[\x00-\x09\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def check_plot(path: str | None) -> None:
    """Refuse a plot that could not be written. Call this before any work is done."""
    if path is None:
        return
    if _format(path) not in _NO_METADATA:
        raise UsageError((Option("plot", path), ": the name must end in .png or .svg"))
    if not Path(path).parent.is_dir():
        raise UsageError((Option("plot", path), f": there is no folder {Path(path).parent}"))


@contextmanager
def figure_file(path: str, size: tuple[float, float] = SIZE) -> Iterator["Figure"]:
    """An empty figure to draw on, which replaces `path` if the block ends well."""
    check_plot(path)
    with _house_figure(size) as figure:
        yield figure
        image = _render(figure, _format(path))
    with atomic_output(path) as file:
        file.write(image)


def svg_text(draw: Callable[["Figure"], None], size: tuple[float, float] = SIZE) -> str:
    """What `draw` puts on an empty figure, as an `<svg>` element that can stand inside an HTML page."""
    with _house_figure(size) as figure:
        draw(figure)
        document = _render(figure, "svg").decode()
    return document[document.index("<svg") :]


def _format(path: str) -> str:
    return Path(path).suffix.lower().removeprefix(".")


@contextmanager
def _house_figure(size: tuple[float, float]) -> Iterator["Figure"]:
    from matplotlib import style
    from matplotlib.figure import Figure

    # "default" comes first so that a matplotlibrc on this machine changes nothing.
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield Figure(figsize=size)


def _render(figure: "Figure", form: str) -> bytes:
    from matplotlib.text import Text

    image = io.BytesIO()
    for text in figure.findobj(Text):
        # Tick labels are rewritten while drawing, so SVG is cleaned once more below.
        text.set_text(_NOT_XML.sub(" ", text.get_text()))
    figure.savefig(image, format=form, metadata=dict.fromkeys(_NO_METADATA[form]))
    return _NOT_XML.sub(" ", image.getvalue().decode()).encode() if form == "svg" else image.getvalue()
