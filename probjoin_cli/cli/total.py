from typing import Annotated

import typer

from probjoin_cli.cli import options
from probjoin_cli.cli.inputs import Inputs, takes_inputs
from probjoin_cli.cli.outcome import Outcome, Report, Verbose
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
    outcome = Outcome(inputs, report, verbose, output)
    with inputs.open_job() as job:
        totals = Totals(job.fit(), by or (), level, outcome.tally(job))
        outcome.settle(job, totals.tally)
    if as_json:
        rows = [dict(zip(totals.header, row, strict=True)) for row in totals.rows]
        show_json({"level": level, "outside": totals.tally.counts.misses.outside, "totals": rows})
    else:
        write_rows(output, totals.header, totals.rows)
    outcome.tell()
