"""An evaluation as tables of text, and as one HTML page that needs no other file."""

from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from probjoin_cli.analyses.evaluate import BASELINE, FOLDS
from probjoin_cli.io.output import atomic_output
from probjoin_cli.plotting.figures import COLOURS, GREY, svg_text
from probjoin_cli.scoring.report import percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Rows = tuple[list[str], list[list[str]]]

_METRICS = {
    "log_loss": "log loss",
    "brier": "Brier",
    "auc": "AUC",
    "accuracy": "accuracy",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "mean error",
    "calibration_error": "calibration error",
}
_LOSSES = {"log_loss_increase": "log loss", "squared_error_increase": "squared error"}
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; overflow-wrap: anywhere } h2 { font-size: 1.1rem; margin-top: 2rem }
.scroll { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #ddd; text-align: right; white-space: nowrap }
th:first-child, td:first-child, .tables td:last-child, .tables th:last-child { text-align: left }
.plots { display: flex; flex-wrap: wrap; gap: 1rem } svg { flex: 1 1 22rem; height: auto; min-width: 0 }
.note, footer { color: #555 } footer { margin-top: 2rem; font-size: .85rem }
"""


def headline(report: dict[str, Any]) -> str:
    return f"{report['known']:,} of {report['people']:,} people have a known outcome. Each ± is one standard error."


def estimator_rows(report: dict[str, Any]) -> Rows:
    """The best first."""
    ranked = sorted(report["estimators"].items(), key=lambda each: _loss(each[1]))
    metrics = {name: title for name, title in _METRICS.items() if name in ranked[0][1]}
    rows = [
        [name.replace(BASELINE, "base rate"), *(_figure(grade, m) for m in metrics)] for name, grade in ranked
    ]
    return ["estimator", *metrics.values()], rows


def table_rows(report: dict[str, Any]) -> Rows:
    """The strongest first."""
    loss = next(name for name in _LOSSES if name in report["tables"][0])
    rows = [
        [
            table["name"],
            _figure(table, loss),
            "" if table["weight"] is None else f"{table['weight']:.2f}",
            percent(table["match_rate"]),
            ", ".join(f"{each['key']} ({each['people']:,})" for each in table["commonest_unmatched"][:3]),
        ]
        for table in sorted(report["tables"], key=lambda table: -table[loss])
    ]
    return ["table", f"{_LOSSES[loss]} added without it", "weight", "matched", "commonest unmatched"], rows


def notes(report: dict[str, Any]) -> list[str]:
    crossed = [f"{name} is cross-validated in {FOLDS} folds." for name in report["cross_validated"]]
    return [*crossed, *(f"{name} is not graded: {reason}" for name, reason in report["skipped"].items())]


def write_page(report: dict[str, Any], title: str, path: str) -> None:
    main = escape(report["estimator"])
    plots = "".join(svg_text(partial(draw, report=report), (5.2, 4.2)) for draw in (_calibration, _gains))
    remarks = "".join(f'<p class="note">{escape(text)}</p>' for text in [*notes(report), *report["warnings"]])
    page = f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Evaluation of {escape(title)}</title><style>{_STYLE}</style></head><body>
<h1>Evaluation of {escape(title)}</h1><p>{escape(headline(report))}</p>
<h2>Estimators</h2><p>Higher is better for AUC, accuracy and R², and lower for the others.</p>
{_table(estimator_rows(report), "estimators")}{remarks}
<h2>Calibration and gains</h2><div class="plots">{plots}</div>
<h2>Tables, under {main}</h2>{_table(table_rows(report), "tables")}
<footer>probjoin {escape(report["version"])}; base rate {escape(report["base_rate_origin"])}.</footer></body></html>
"""
    with atomic_output(path) as file:
        file.write(page.encode(errors="replace"))


def _loss(grade: dict[str, Any]) -> float:
    return float(grade["log_loss" if "log_loss" in grade else "rmse"])


def _figure(grade: dict[str, Any], name: str) -> str:
    value, error = grade[name], grade[f"{name}_se"]
    if value is None:
        return ""
    form = ".4f" if abs(value) < 1000 else ",.0f"
    return format(value, form) + ("" if error is None else f" ± {error:{form}}")


def _table(rows: Rows, kind: str) -> str:
    header, body = rows
    lines = [
        "".join(f"<{tag}>{escape(text)}</{tag}>" for text in row)
        for tag, row in [("th", header), *(("td", r) for r in body)]
    ]
    return f'<div class="scroll"><table class="{kind}"><tr>{"</tr><tr>".join(lines)}</tr></table></div>'


def _curves(report: dict[str, Any], name: str) -> dict[str, Any]:
    """With several classes, each class under the chosen estimator. Otherwise it and its two best rivals."""
    grades, main = report["estimators"], report["estimator"]
    if isinstance(grades[main][name], dict):
        curves = grades[main][name]
    else:
        rivals = sorted(set(grades) - {main, BASELINE}, key=lambda each: (_loss(grades[each]), each))
        curves = {each: grades[each][name] for each in [main, *rivals[:2]]}
    return {label[:30]: curve for label, curve in list(curves.items())[: len(COLOURS)] if curve}


def _calibration(figure: "Figure", report: dict[str, Any]) -> None:
    axes = figure.subplots()
    curves, drawn = _curves(report, "calibration"), []
    for place, curve in enumerate(curves.values()):
        scores, observed, errors = (
            [each[name] for each in curve] for name in ("mean_score", "observed", "observed_se")
        )
        drawn.append(
            axes.errorbar(
                scores, observed, errors, marker="o", markersize=4, linewidth=1.2, zorder=20 - place
            )
        )
    middle = float(np.mean(axes.get_xlim()))
    axes.axline((middle, middle), slope=1, color=GREY, linewidth=0.8)
    axes.legend(drawn, list(curves), loc="upper left")
    axes.set(xlabel="mean score, by tenth of the list", ylabel="mean outcome", title="Calibration")


def _gains(figure: "Figure", report: dict[str, Any]) -> None:
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    curves = _curves(report, "gains")
    drawn = [
        axes.plot(np.linspace(0, 1, len(c)), c, zorder=20 - place)[0]
        for place, c in enumerate(curves.values())
    ]
    axes.legend(drawn, list(curves), loc="lower right")
    axes.set(
        xlabel="share of the list, highest scores first",
        ylabel="share of the outcomes reached",
        title="Gains",
    )
