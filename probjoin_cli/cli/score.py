import sys
from typing import Annotated

import typer

from probjoin_cli.cli import options
from probjoin_cli.cli.inputs import Inputs, takes_inputs
from probjoin_cli.cli.outcome import Outcome, Report, Verbose


@takes_inputs
def score(
    inputs: Inputs,
    output: options.Output = "-",
    explain: Annotated[
        bool, typer.Option("--explain", help="Also append each table's rate and contribution.")
    ] = False,
    interval: Annotated[
        float | None, typer.Option(metavar="LEVEL", help="Also append bounds at this level, such as 0.9.")
    ] = None,
    report: Report = None,
    verbose: Verbose = False,
) -> None:
    """Write the person table with scores appended."""
    from probjoin_cli.io.writing import append_columns, open_output
    from probjoin_cli.scoring.fitting import reads_list
    from probjoin_cli.scoring.scorer import Scorer

    inputs.protect(output, "-o", people_too=False)
    outcome = Outcome(inputs, report, verbose, output)
    rows_on_screen = output == "-" and sys.stdout.isatty()
    with open_output(output) as destination, inputs.open_job(not rows_on_screen) as job:
        scorer = Scorer(job.fit(), outcome.tally(job), explain, interval)
        # A pipe cannot take rows back, so where the list is read first anyway the gate comes first too.
        if output == "-" and job.settings.min_match and not job.saved and reads_list(job.estimator):
            outcome.gate(job, outcome.tally(job).read(job.people, again=True))
        append_columns(job.people, destination, scorer.names, scorer, job.matcher.columns)
        outcome.settle(job, scorer.tally)
    outcome.tell()
