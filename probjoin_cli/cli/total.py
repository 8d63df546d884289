from typing import Annotated

import typer

from probjoin_cli.cli import options
from probjoin_cli.cli.conclusion import Conclusion, Report, Verbose
from probjoin_cli.cli.inputs import Inputs, takes_inputs
from probjoin_cli.cli.render import show_json


@takes_inputs
def total(
    inputs: Inputs,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="One row per value of this column. May repeat.")
    ] = None,
    level: Annotated[
        float, typer.Option("--level", "--interval", metavar="LEVEL", help="The level of low and high.")
    ] = 0.95,
    output: options.Output = "-",
    as_json: options.Json = False,
    report: Report = None,
    verbose: Verbose = False,
) -> None:
    """Add up the scores: how many people will have the outcome, with bounds."""
    from probjoin_cli.analyses.total import Totals
    from probjoin_cli.errors import UsageError
    from probjoin_cli.io.writing import write_rows

    if as_json and output != "-":
        raise UsageError("--json prints to stdout and -o writes CSV; give one of them")
    inputs.protect(output, "-o")
    conclusion = Conclusion(inputs, report, verbose, output)
    with inputs.open_run() as run:
        findings = conclusion.findings(run.fit(by or ()))
        totals = Totals(findings, by or (), level)
        conclusion.settle(findings)
    if as_json:
        rows = [dict(zip(totals.header, row, strict=True)) for row in totals.rows]
        outside = {job.outcome: tally.counts.misses.outside for job, tally in findings.tallies.items()}
        show_json(
            {
                "level": level,
                "outside": outside if len(outside) > 1 else sum(outside.values()),
                "totals": rows,
            }
        )
    else:
        write_rows(output, totals.header, totals.rows)
    conclusion.tell()
