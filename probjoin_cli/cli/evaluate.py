from pathlib import Path
from typing import Annotated

import typer

from probjoin_cli.cli import options
from probjoin_cli.cli.flags import as_flag
from probjoin_cli.cli.inputs import Inputs, takes_inputs
from probjoin_cli.cli.render import show, show_json, show_table, warn
from probjoin_cli.errors import UsageError, worded


@takes_inputs
def evaluate(
    inputs: Inputs,
    as_json: options.Json = False,
    html: Annotated[
        str | None, typer.Option(metavar="FILE", help="Also write a page with calibration and gains plots.")
    ] = None,
) -> None:
    """Grade every estimator, and each table, against the known outcomes."""
    from probjoin_cli.analyses import evaluate_page as page
    from probjoin_cli.analyses.evaluate import evaluate

    if html == "-":
        raise UsageError("--html takes the name of a file")
    inputs.protect(html, "--html")
    with inputs.open_run(needs_one=True) as run:
        found = evaluate(run)[0]
    report = worded(found, as_flag)
    if html:
        page.write_page(report, Path(run.people.name).name, html)
    if as_json:
        show_json(report)
    else:
        show(page.headline(report) + "\n")
        show_table(*page.estimator_rows(report))
        show("\n".join([*page.notes(report), "", f"Tables, under {report['estimator']}:"]))
        show_table(*page.table_rows(report))
    if not inputs.quiet:
        warn(found["warnings"])
