from typing import Annotated

import typer

from probjoin_cli.cli import options
from probjoin_cli.cli.conclusion import Conclusion, Report, Verbose
from probjoin_cli.cli.inputs import Inputs, takes_inputs
from probjoin_cli.cli.options import option


@takes_inputs
def top(
    inputs: Inputs,
    n: Annotated[int, option("N", "How many people to pick, overall or in each group.", "-n")],
    by: Annotated[
        list[str] | None, option("COLUMN", "Pick within each value of this column. May repeat.")
    ] = None,
    lowest: Annotated[bool, typer.Option("--lowest", help="Pick the lowest scores.")] = False,
    class_: Annotated[
        str | None, option("NAME", "Among several classes, the one to rank by.", "--class")
    ] = None,
    skip_known: Annotated[
        bool, typer.Option("--skip-known", help="Leave out people whose outcome is known.")
    ] = False,
    seed: Annotated[
        int, option("N", "Another number draws others among those tied at the cut. Default: 0.")
    ] = 0,
    output: options.Output = "-",
    explain: options.Explain = False,
    interval: options.Interval = None,
    report: Report = None,
    verbose: Verbose = False,
) -> None:
    """Write the people with the highest scores, best first."""
    from probjoin_cli.analyses.top import Choice, Top
    from probjoin_cli.io.writing import append_columns, open_output

    inputs.protect(output, "-o")
    conclusion = Conclusion(inputs, report, verbose, output)
    with open_output(output) as destination, inputs.open_run(needs_one=True) as run:
        findings = conclusion.findings(run.fit(by or ()))
        best = Top(findings, Choice(n, by or (), lowest, class_, skip_known, seed), explain, interval)
        conclusion.settle(findings, top=best.summary)
        append_columns(best.people, destination, list(best.empty), best, run.columns)
    conclusion.tell()
