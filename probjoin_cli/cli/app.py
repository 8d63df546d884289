"""The table of commands. Command files import nothing heavy at the top, so that `--help` is quick."""

from typing import Annotated

import typer

from probjoin_cli.cli import check, estimators, evaluate, explain, fit, kde, pmf, score, top, total
from probjoin_cli.version import __version__

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(score.score)
app.command()(top.top)
app.command()(check.check)
app.command()(fit.fit)
app.command()(explain.explain)
app.command()(evaluate.evaluate)
app.command()(total.total)
app.command()(estimators.estimators)
app.add_typer(pmf.app, name="pmf")
app.add_typer(kde.app, name="kde")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"probjoin {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def probjoin(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Score a list of people from published rates by ZIP, sex, age or any other key."""
