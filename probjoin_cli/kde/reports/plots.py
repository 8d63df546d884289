"""The pictures of the `kde` commands."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.kde.columns import sample_rows
from probjoin_cli.kde.reports.density import DensityReport, JointReport
from probjoin_cli.kde.reports.search import SearchReport
from probjoin_cli.plotting.figures import COLOURS, GREY, SIZE, figure_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, ORANGE = COLOURS[:2]
MAX_MODELS = 30
_MAX_MARKS = 1_500


def plot_density(report: DensityReport, path: str) -> None:
    """A curve for each condition, over a rug of the target's values."""
    data = report.data
    places, curves = report.curves()
    with figure_file(path) as figure:
        axes = figure.subplots()
        for index, (label, each) in enumerate(zip(curves, report.slices, strict=True)):
            name = f"{_short(label, 40)} ({each.effective_rows:,.0f} effective rows)"
            (line,) = axes.plot(places, curves[label], "-" if index < len(COLOURS) else "--", label=name)
            axes.fill_between(places, curves[label], color=line.get_color(), alpha=0.12, linewidth=0)
        marks = data.y[sample_rows(len(data.y), _MAX_MARKS)]
        axes.vlines(marks, 0, 0.025, transform=axes.get_xaxis_transform(), color=GREY, linewidth=0.6)
        axes.set(xlim=(places[0], places[-1]), ylim=(0, None), xlabel=data.target, ylabel="density")
        given = f" given {', '.join(data.predictors)}" if data.predictors else f", from {len(data.y):,} rows"
        axes.set_title(_short(f"The density of {data.target}{given}", 70))
        if data.predictors:
            figure.legend(loc="outside lower center", ncols=2 if len(data.predictors) == 1 else 1)


def plot_joint(report: JointReport, path: str) -> None:
    across, up, density = report.bulk(160, 160)
    rows = sample_rows(len(report.data.y), _MAX_MARKS)
    with figure_file(path, (SIZE[0], 5.0)) as figure:
        axes = figure.subplots()
        filled = axes.contourf(across, up, density.T, levels=10, cmap="Blues")
        axes.plot(report.model.first[rows], report.model.second[rows], ".", color=ORANGE, markersize=3)
        axes.set(xlim=across[[0, -1]], ylim=up[[0, -1]], xlabel=report.names[0], ylabel=report.names[1])
        axes.set_title(_short(f"The joint density of {' and '.join(report.names)}", 60))
        figure.colorbar(filled, label="density")


def plot_search(report: SearchReport, path: str) -> None:
    """Each model's gap to the leader with two standard errors either side, and its bootstrap weight."""
    baselines = (report.search.linear, report.search.no_predictors)
    shown = [each for each in report.shown if each.rank <= MAX_MODELS or each in baselines]
    with figure_file(path, (9.0, 1.6 + 0.28 * len(shown))) as figure:
        gaps, weights = figure.subplots(1, 2, sharey=True, width_ratios=[3, 1])
        _label_rows(gaps, [report.label(each.model) for each in shown], 56)
        for place, each in enumerate(shown):
            colour = ORANGE if each in baselines else BLUE
            gaps.errorbar(each.gap.value, place, xerr=2 * each.gap.error, fmt="o", color=colour, markersize=5)
            weights.barh(place, each.weight or 0, 0.6, color=colour)
        gaps.axvline(0, color=GREY, linewidth=0.8)
        gaps.set_xlabel("nats a row from the leader, ± 2 standard errors")
        weights.set_xlabel("bootstrap weight")
        weights.grid(visible=False, axis="y")
        finding = "" if report.search.beats_baseline else ": nothing beats the baseline"
        figure.suptitle(f"Models of {_short(report.data.target, 30)}{finding} (baselines in orange)")


def plot_predictions(labels: Sequence[str], rows: Floats, title: str, target: str, path: str) -> None:
    """`rows` has the columns mean, low, high and observed."""
    with figure_file(path, (SIZE[0], 1.8 + 0.25 * len(labels))) as figure:
        axes = figure.subplots()
        places = _label_rows(axes, labels, 32)
        axes.hlines(places, rows[:, 1], rows[:, 2], color=BLUE)
        axes.plot(rows[:, 0], places, "o", color=BLUE, markersize=5, label="predicted")
        if not np.isnan(rows[:, 3]).all():
            axes.plot(rows[:, 3], places, "x", color=ORANGE, markeredgewidth=1.8, label="observed")
            figure.legend(loc="outside lower center", ncols=2)
        axes.set(xlabel=target, title=title)


def _short(text: str, most: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def _label_rows(axes: "Axes", labels: Sequence[str], most: int) -> Floats:
    places = np.arange(len(labels), dtype=float)
    axes.set_yticks(places, [_short(label, most) for label in labels])
    axes.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    axes.grid(visible=False, axis="y")
    return places
