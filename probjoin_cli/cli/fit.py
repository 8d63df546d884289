from typing import Annotated

from probjoin_cli.cli.conclusion import Conclusion, Report, Verbose
from probjoin_cli.cli.inputs import Inputs, takes_inputs
from probjoin_cli.cli.options import option


@takes_inputs
def fit(
    inputs: Inputs,
    output: Annotated[str, option("FILE", "Default: stdout.", "--output", "-o")] = "-",
    report: Report = None,
    verbose: Verbose = False,
) -> None:
    """Save the tables, base rate and weights as a model for score --model."""
    from probjoin_cli.scoring.model_file import save_model

    conclusion = Conclusion(inputs, report, verbose, output)
    inputs.protect(output, "-o")
    with inputs.open_run() as run:
        conclusion.settle(conclusion.findings(run.fit()).count())
    save_model(run.model, output)
    conclusion.tell()
