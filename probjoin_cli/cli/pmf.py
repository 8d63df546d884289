"""`probjoin pmf coin` and `probjoin pmf update`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from probjoin_cli.cli import options
from probjoin_cli.cli.charts import show_bars, show_curves
from probjoin_cli.cli.options import option
from probjoin_cli.cli.paths import TableReader, check_outputs, reads_table
from probjoin_cli.cli.render import progress_bar, show, show_json, show_table, warn
from probjoin_cli.errors import UsageError

if TYPE_CHECKING:
    from probjoin_cli.pmf import Prior
    from probjoin_cli.pmf.reports.coin import CoinReport
    from probjoin_cli.pmf.reports.hypotheses import UpdateReport
    from probjoin_cli.pmf.reports.rows import RowsReport

MAX_LISTED = 100

app = typer.Typer(no_args_is_help=True, help="Apply Bayes' rule to a rate, or to a table of hypotheses.")


@app.command()
@reads_table
def coin(
    reader: TableReader,
    table: Annotated[
        str | None, typer.Argument(metavar="[TABLE]", help="A table of successes and trials, or - for stdin.")
    ] = None,
    heads: Annotated[int | None, option("N", "How many heads, or successes, were seen.", "--heads")] = None,
    tails: Annotated[int | None, option("N", "How many tails, or failures, were seen.", "--tails")] = None,
    prior: Annotated[
        str,
        typer.Option(
            "--prior", metavar="PRIOR", help="flat, peaked, jeffreys, beta:A,B or a CSV of weights."
        ),
    ] = "flat",
    prior_heads: Annotated[int, option("N", "Earlier heads, added to the prior.")] = 0,
    prior_tails: Annotated[int, option("N", "Earlier tails, added to the prior.")] = 0,
    level: Annotated[float, typer.Option(metavar="P", help="The probability in the interval.")] = 0.95,
    hdi: Annotated[
        bool, typer.Option("--hdi", help="The shortest interval, not the equal-tailed one.")
    ] = False,
    between: Annotated[
        tuple[float, float] | None, option("A B", "Also give the probability of a rate from A to B.")
    ] = None,
    grid: Annotated[int | None, option("N", "Use N evenly spaced rates from 0 to 1 as hypotheses.")] = None,
    successes: Annotated[str | None, option("COLUMN", "TABLE's successes. Default: successes.")] = None,
    trials: Annotated[str | None, option("COLUMN", "TABLE's trials. Default: trials.")] = None,
    failures: Annotated[str | None, option("COLUMN", "TABLE's failures, in place of trials.")] = None,
    output: Annotated[
        str | None,
        option(
            "FILE",
            "Write TABLE with its intervals, or the PMF of --grid, here; - is stdout.",
            "--output",
            "-o",
        ),
    ] = None,
    as_json: options.Json = False,
    plot: options.Plot = None,
    prefix: options.Prefix = "",
    quiet: options.Quiet = False,
) -> None:
    """The posterior of a rate: from --heads and --tails, or for each row of TABLE."""
    from probjoin_cli.pmf.reports.coin import CoinReport, Question
    from probjoin_cli.pmf.reports.plots import plot_coin
    from probjoin_cli.pmf.reports.rows import CountColumns, append_intervals

    if table is None:
        if heads is None or tails is None:
            raise UsageError("give both --heads and --tails, or a table of successes and trials")
        if successes or trials or failures or prefix:
            raise UsageError("--successes, --trials, --failures and --prefix are for a table's columns")
        if output and grid is None:
            raise UsageError("-o writes the PMF of a grid; add --grid N, such as --grid 1001")
    elif heads is not None or tails is not None:
        raise UsageError("give a table or --heads and --tails, not both; name its columns with --successes")
    elif table == prior == "-":
        raise UsageError("the table and --prior cannot both come from stdin")
    else:
        output = output or "-"
    check_outputs(output, plot, as_json, keep=[prior])
    belief = _prior(prior, reader if table is None else TableReader()).after(prior_heads, prior_tails)
    question = Question(belief, level, hdi, between, grid)

    if table is None:
        assert heads is not None and tails is not None
        report = CoinReport(heads, tails, question)
        if plot:
            plot_coin(report, plot)
        if output:
            report.write_pmf(output)
        _tell(report, _show_coin, as_json, output, quiet)
    else:
        from probjoin_cli.io.writing import open_output

        columns = CountColumns(successes, trials, failures)
        with (
            open_output(output or "-") as destination,
            progress_bar("reading", not (quiet or (table == "-" and sys.stdin.isatty()))) as progress,
            reader.open(table, columns.wanted, progress) as people,
        ):
            rows = append_intervals(people, columns, question, destination, prefix, plot)
        _tell(rows, _show_rows, as_json, output, quiet)


@app.command()
@reads_table
def update(
    reader: TableReader,
    table: Annotated[
        str, typer.Argument(metavar="TABLE", help="A row per hypothesis: its name, prior and likelihoods.")
    ],
    observe: Annotated[
        list[str] | None,
        option(
            "COLUMN[=N]",
            "A column of likelihoods that was observed, N times. May repeat. Default: each once.",
        ),
    ] = None,
    hypothesis: Annotated[
        str | None, option("COLUMN", "The hypotheses' names. Default: hypothesis, or the first column.")
    ] = None,
    prior: Annotated[
        str | None, option("COLUMN", "Their prior weights, or flat for equal ones. Default: prior.")
    ] = None,
    output: Annotated[
        str | None, option("FILE", "Write the posterior as CSV here; - is stdout.", "--output", "-o")
    ] = None,
    as_json: options.Json = False,
    plot: options.Plot = None,
    quiet: options.Quiet = False,
) -> None:
    """The posterior of each hypothesis in TABLE, after one observation or several."""
    from probjoin_cli.pmf.reports.hypotheses import WANTED, UpdateReport
    from probjoin_cli.pmf.reports.plots import plot_update

    check_outputs(output, plot, as_json, keep=[table])
    wanted = [*WANTED, *filter(None, [hypothesis, prior, *(observe or [])])]
    with reader.open(table, wanted) as people:
        report = UpdateReport(people, hypothesis, prior, observe or [])
    if plot:
        plot_update(report.names, report.result, plot)
    if output:
        report.write(output)
    _tell(report, _show_update, as_json, output, quiet)


def _prior(text: str, reader: TableReader) -> "Prior":
    from probjoin_cli.pmf.reports.priors import WANTED, named_prior, read_prior

    if named := named_prior(text):
        return named
    if text != "-" and not Path(text).exists():
        raise UsageError(
            f"--prior takes flat, peaked, jeffreys, beta:A,B or a file; there is no file {text!r}"
        )
    with reader.open(text, WANTED) as people:
        return read_prior(people)


def _tell(
    report: Any, show_report: Callable[[Any], None], as_json: bool, output: str | None, quiet: bool
) -> None:
    if not quiet:
        warn(report.warnings)
    if as_json:
        show_json(report.as_json())
    elif output != "-":
        show_report(report)


def _show_coin(report: "CoinReport") -> None:
    lines = report.lines()
    width = max(map(len, lines))
    for name, value in lines.items():
        show(f"{name:{width}}  {value}")
    if sys.stdout.isatty():
        rates, heights = report.curve()
        name = report.question.interval_name
        show_curves(rates, {"posterior": heights}, x_label="rate", span=report.interval, span_label=name)


def _show_rows(report: "RowsReport") -> None:
    from probjoin_cli.pmf.reports.coin import rates_text

    low, high = report.first_intervals[:, 1], report.first_intervals[:, 2]
    notes = [rates_text([ends], "{:.3g}".format) for ends in zip(low, high, strict=True)]
    show_bars(report.first_labels, (high - low).tolist(), starts=low.tolist(), notes=notes)
    if sys.stdout.isatty():
        show(report.title)


def _show_update(report: "UpdateReport") -> None:
    from probjoin_cli.pmf.reports.coin import rate_text
    from probjoin_cli.pmf.reports.plots import likeliest

    posterior = report.result.posterior
    header, columns = report.columns()
    listed = likeliest(posterior, MAX_LISTED)
    show_table(header, ([report.names[row], *map(rate_text, columns[:, row])] for row in listed))
    if len(listed) < len(posterior):
        show(f"These are the {len(listed)} likeliest of {len(posterior):,}; -o and --json give them all.")
    drawn = likeliest(posterior)
    show_bars([report.names[row] for row in drawn], posterior[drawn].tolist())
