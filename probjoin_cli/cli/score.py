import sys
from typing import Annotated

import typer

from probjoin_cli.cli import options
from probjoin_cli.cli.conclusion import Conclusion, Report, Verbose
from probjoin_cli.cli.inputs import Inputs, takes_inputs


@takes_inputs
def score(
    inputs: Inputs,
    output: options.Output = "-",
    explain: options.Explain = False,
    interval: options.Interval = None,
    percentile: Annotated[
        bool, typer.Option("--percentile", help="Also append each score's place in the list, from 0 to 100.")
    ] = False,
    report: Report = None,
    verbose: Verbose = False,
) -> None:
    """Write the person table with scores appended."""
    from probjoin_cli.io.writing import XLSX, append_columns, open_output
    from probjoin_cli.scoring.fitting import reads_list
    from probjoin_cli.scoring.percentiles import read_percentiles
    from probjoin_cli.scoring.scorer import Scorer

    # A workbook has more in it than its people: other sheets, formats and formulas.
    inputs.protect(output, "-o", people_too=output.lower().endswith(XLSX))
    conclusion = Conclusion(inputs, report, verbose, output)
    rows_on_screen = output == "-" and sys.stdout.isatty()
    with open_output(output) as destination, inputs.open_run(not rows_on_screen) as run:
        findings = conclusion.findings(run.fit())
        scorer = Scorer(findings, explain, interval, read_percentiles(run) if percentile else ())
        # A pipe cannot take rows back, so where the list is read first anyway the gate comes first too.
        if output == "-" and any(
            job.settings.min_match and not job.saved and reads_list(job.estimator) for job in run.jobs
        ):
            conclusion.gate(conclusion.findings(run).count(again=True))
        append_columns(run.people, destination, scorer.names, scorer, run.columns)
        conclusion.settle(findings)
    conclusion.tell()
