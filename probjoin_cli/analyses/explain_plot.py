"""One person's score as a waterfall."""

from typing import Any

from probjoin_cli.analyses.explain import waterfall
from probjoin_cli.plotting.figures import COLOURS, GREY, figure_file


def plot_waterfall(report: dict[str, Any], shown: str | None, path: str) -> None:
    bars = waterfall(report, shown)
    digits = 3 if abs(bars[0][2]) < 100 else 0
    cells = {t["name"]: ", ".join(t["cell"].values()) if t["cell"] else "no match" for t in report["tables"]}
    with figure_file(path, (7.0, 1.4 + 0.42 * len(bars))) as figure:
        axes = figure.subplots()
        for place, (_, start, end) in enumerate(bars):
            is_step = 0 < place < len(bars) - 1
            step_colour = COLOURS[0] if end >= start else COLOURS[1]
            axes.barh(place, end - start, left=start, height=0.6, color=step_colour if is_step else GREY)
            if place:
                before = bars[place - 1][2]
                axes.plot([before, before], [place - 1.3, place + 0.3], color=GREY, linewidth=0.7)
            note = f"{end - start:+,.{digits}f}" if is_step else f"{end:,.{digits}f}"
            axes.annotate(note, (max(start, end), place), (5, 0), textcoords="offset points", va="center")
        labels = [f"{label}: {cells[label]}"[:45] if label in cells else label for label, _, _ in bars]
        axes.set_yticks(range(len(bars)), labels)
        axes.invert_yaxis()
        axes.grid(axis="y", visible=False)
        ends = [0, *(end for _, _, end in bars)]
        axes.set_xlim(right=max(ends) + 0.15 * (max(ends) - min(ends)))
        axes.set_xlabel(
            f"probability of {shown}" if shown else "estimate" if "estimate" in report else "probability"
        )
        axes.set_title(f"Row {report['row']:,}, estimator {report['estimator']}")
