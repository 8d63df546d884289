from typing import Annotated, Any

import typer

from probjoin_cli.cli import options
from probjoin_cli.cli.inputs import Inputs, takes_inputs
from probjoin_cli.cli.render import show, show_json, show_table, warn
from probjoin_cli.errors import UsageError


@takes_inputs
def explain(
    inputs: Inputs,
    row: Annotated[int, typer.Option(metavar="N", help="The person's place in the list, from 1.")],
    shown: Annotated[
        str | None, typer.Option("--class", metavar="NAME", help="The class to show. Default: the likeliest.")
    ] = None,
    as_json: options.Json = False,
    plot: options.Plot = None,
) -> None:
    """Show how one person's score came about."""
    from probjoin_cli.analyses.explain import explain_row
    from probjoin_cli.analyses.explain_plot import plot_waterfall
    from probjoin_cli.plotting.figures import check_plot
    from probjoin_cli.scoring.report import warnings_of

    check_plot(plot)
    with inputs.open_job() as job:
        report, tally = explain_row(job.fit(), row)
    scores = report["probability"]
    if shown is not None and shown not in (scores if isinstance(scores, dict) else ()):
        classes = (
            f"one of {', '.join(scores)}" if isinstance(scores, dict) else "for outcomes with several classes"
        )
        raise UsageError(f"--class is {classes}")
    if isinstance(scores, dict):
        shown = shown or max(scores, key=scores.__getitem__)
    if plot:
        plot_waterfall(report, shown, plot)
    if as_json:
        show_json(report)
    else:
        _show(report, shown)
    if not inputs.quiet:
        warn(warnings_of(job, tally))


def _show(report: dict[str, Any], shown: str | None) -> None:
    from probjoin_cli.analyses.explain import of_class, waterfall
    from probjoin_cli.cli.charts import show_bars

    def number(value: Any, form: str = ".6f") -> str:
        return (
            ""
            if value is None
            else format(of_class(value, shown) if isinstance(value, dict) else value, form)
        )

    def line(label: str, value: str) -> list[str]:
        return [label, *[""] * 6, value]

    rows = [line("base rate", number(report["base_rate"]))]
    for table in report["tables"]:
        cell = ", ".join(table["cell"].values()) if table["cell"] else "no match"
        figures = [number(table[name], ".4f") for name in ("rate", "shrunk_rate")]
        share, weight = number(table["share_of_list"], ".1%"), number(table["weight"], ".2f")
        contribution = number(table["contribution"], "+.6f")
        rows.append([table["name"], table["column"] or "", cell, share, *figures, weight, contribution])
    rows += [line(label, number(value, "+.6f")) for label, value in report["adjustments"].items()]
    rows.append(line("score", number(report["probability"])))

    subject = f", class {shown}" if shown else ""
    show(f"Row {report['row']:,} of {report['people']:,}, estimator {report['estimator']}{subject}")
    show(f"Base rate: {report['base_rate_origin']}")
    show()
    show_table(["table", "column", "cell", "of list", "rate", "shrunk", "weight", "contribution"], rows)
    labels, starts, ends = zip(*waterfall(report, shown), strict=True)
    steps = [end - start for start, end in zip(starts, ends, strict=True)]
    show_bars(labels, steps, starts=starts, notes=[f"{end:.3f}" for end in ends])
