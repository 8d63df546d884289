from typing import Annotated

from probjoin_cli.cli.inputs import Inputs, takes_inputs
from probjoin_cli.cli.options import option
from probjoin_cli.cli.outcome import Outcome, Report, Verbose


@takes_inputs
def fit(
    inputs: Inputs,
    output: Annotated[str, option("FILE", "Default: stdout.", "--output", "-o")] = "-",
    report: Report = None,
    verbose: Verbose = False,
) -> None:
    """Save the tables, base rate and weights as a model for score --model."""
    from probjoin_cli.scoring.model_file import save_model

    outcome = Outcome(inputs, report, verbose, output)
    inputs.protect(output, "-o")
    with inputs.open_job() as job:
        outcome.settle(job.fit(), outcome.tally(job).read(job.people))
    save_model(job.model, output)
    outcome.tell()
