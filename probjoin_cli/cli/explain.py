from typing import Annotated, Any

import typer

from probjoin_cli.cli import options
from probjoin_cli.cli.inputs import Inputs, takes_inputs
from probjoin_cli.cli.render import show, show_json, show_table, warn
from probjoin_cli.errors import UsageError


@takes_inputs
def explain(
    inputs: Inputs,
    row: Annotated[int | None, options.option("N", "The person's place in the list, from 1.")] = None,
    where: Annotated[
        list[str] | None, options.option("COLUMN=VALUE", "Find the person by a column. May repeat.")
    ] = None,
    shown: Annotated[
        str | None, typer.Option("--class", metavar="NAME", help="The class to show. Default: the likeliest.")
    ] = None,
    as_json: options.Json = False,
    plot: options.Plot = None,
) -> None:
    """Show how one person's score came about."""
    from probjoin_cli.analyses.explain import explain_person, score_in
    from probjoin_cli.analyses.explain_plot import plot_waterfall
    from probjoin_cli.plotting.figures import check_plot
    from probjoin_cli.scoring.findings import Findings

    check_plot(plot)
    if not all("=" in each for each in where or ()):
        raise UsageError("--where takes a column and its value, as in --where id=123")
    with inputs.open_run(needs_one=True) as run:
        findings = Findings(run.fit())
        report = explain_person(findings, row, dict(each.split("=", 1) for each in where or ()))
    scores, model = score_in(report), run.job.model
    if shown is not None:
        shown = model.classes[model.class_named(shown)]
    elif isinstance(scores, dict):
        shown = max(scores, key=scores.__getitem__)
    if plot:
        plot_waterfall(report, shown, plot)
    if as_json:
        show_json(report)
    else:
        _show(report, shown)
    if not inputs.quiet:
        warn(findings.warnings())


def _show(report: dict[str, Any], shown: str | None) -> None:
    from probjoin_cli.analyses.explain import of_class, score_in, waterfall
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
    rows.append(line("score", number(score_in(report))))

    subject = f", class {shown}" if shown else ""
    show(f"Row {report['row']:,} of {report['people']:,}, estimator {report['estimator']}{subject}")
    show(f"Base rate: {report['base_rate_origin']}")
    show()
    show_table(["table", "column", "cell", "of list", "rate", "shrunk", "weight", "contribution"], rows)
    labels, starts, ends = zip(*waterfall(report, shown), strict=True)
    steps = [end - start for start, end in zip(starts, ends, strict=True)]
    show_bars(labels, steps, starts=starts, notes=[f"{end:.3f}" for end in ends])
