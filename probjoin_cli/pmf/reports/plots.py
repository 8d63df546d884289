"""The pictures of `pmf coin` and `pmf update`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from probjoin_cli import pmf
from probjoin_cli.core.arrays import Floats
from probjoin_cli.plotting.figures import COLOURS, GREY, SIZE, figure_file
from probjoin_cli.pmf.reports.coin import CoinReport, rates_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_BARS = 30
MAX_STEMS = 120
BLUE, ORANGE = COLOURS[:2]


def plot_coin(report: CoinReport, path: str) -> None:
    """The posterior with its interval shaded, over the prior."""
    question = report.question
    rates, heights = report.curve()
    stretches = report.region or [report.interval]
    inside = np.any([(low <= rates) & (rates <= high) for low, high in stretches], axis=0)
    shaded = f"{question.interval_name}: {rates_text(stretches)}"
    with figure_file(path) as figure:
        axes = figure.subplots()
        if question.grid and len(rates) <= MAX_STEMS:
            width = 0.8 / (question.grid - 1)
            axes.bar(rates, heights, width, color=BLUE, alpha=0.3, label="posterior")
            axes.bar(rates[inside], heights[inside], width, color=BLUE, label=shaded)
        else:
            axes.plot(rates, heights, color=BLUE, label="posterior")
            axes.fill_between(
                rates, heights, where=inside.tolist(), color=BLUE, alpha=0.25, lw=0, label=shaded
            )
            axes.set_xlim(rates[0], rates[-1])
        axes.plot(rates, report.prior_curve(rates), color=GREY, linestyle="--", linewidth=1.2, label="prior")
        axes.set(xlim=axes.get_xlim(), ylim=(0, heights.max() * 1.06))
        if question.between:
            label = f"{question.range_name} = {report.probability:.3g}"
            axes.axvspan(*question.between, ymax=0.025, color=ORANGE, linewidth=0, label=label, zorder=3)
        axes.locator_params(axis="x", nbins=6)
        axes.set(xlabel="rate", ylabel="probability" if question.grid else "density")
        axes.set_title(f"The rate after {report.heads:,} heads and {report.tails:,} tails")
        figure.legend(loc="outside lower center", ncols=2)


def plot_intervals(labels: Sequence[str], intervals: Floats, title: str, path: str) -> None:
    """A line for each label; `intervals` has the columns mean, low and high."""
    with figure_file(path, _tall_enough(len(labels))) as figure:
        axes = figure.subplots()
        places = _label_rows(axes, labels)
        axes.hlines(places, intervals[:, 1], intervals[:, 2], color=BLUE)
        axes.plot(intervals[:, 0], places, "o", color=BLUE, markersize=5)
        axes.set(xlabel="rate", title=title)


def plot_update(names: Sequence[str], result: pmf.Update, path: str) -> None:
    """Prior and posterior side by side, for the likeliest hypotheses."""
    shown = likeliest(result.posterior)
    with figure_file(path, _tall_enough(len(shown) * 1.4)) as figure:
        axes = figure.subplots()
        places = _label_rows(axes, [names[index] for index in shown])
        axes.barh(places - 0.19, result.prior[shown], 0.36, color="#bbbbbb", label="prior")
        bars = axes.barh(places + 0.19, result.posterior[shown], 0.36, color=BLUE, label="posterior")
        axes.bar_label(bars, fmt="{:.3g}", padding=3, fontsize=9)
        axes.margins(x=0.1)
        axes.set_xlabel("probability")
        if len(shown) < len(names):
            axes.set_title(f"The {len(shown)} likeliest of {len(names):,} hypotheses")
        figure.legend(loc="outside lower center", ncols=2)


def likeliest(probabilities: Floats, most: int = MAX_BARS) -> list[int]:
    """The places of the greatest probabilities, in their first order."""
    return sorted(np.argsort(-probabilities, kind="stable")[:most].tolist())


def _tall_enough(rows: float) -> tuple[float, float]:
    return SIZE[0], 1.5 + 0.25 * rows


def _label_rows(axes: "Axes", labels: Sequence[str]) -> Floats:
    places = np.arange(len(labels), dtype=float)
    lines = (" ".join(label.split()) for label in labels)
    axes.set_yticks(places, [line if len(line) <= 32 else f"{line[:31]}…" for line in lines])
    axes.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    axes.grid(visible=False, axis="y")
    return places
