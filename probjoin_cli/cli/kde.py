"""`probjoin kde density`, `probjoin kde cv` and `probjoin kde predict`."""

import math
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from probjoin_cli.cli import options
from probjoin_cli.cli.charts import show_bars, show_curves
from probjoin_cli.cli.options import option
from probjoin_cli.cli.paths import TableReader, check_outputs, reads_table
from probjoin_cli.cli.render import progress_bar, show, show_json, show_table, warn
from probjoin_cli.errors import UsageError
from probjoin_cli.io.terminal import printable

if TYPE_CHECKING:
    from probjoin_cli.kde.reports.density import DensityReport, JointReport

_SHADES = " .:-=+*#%@"

app = typer.Typer(
    no_args_is_help=True, help="Estimate a column's density, find what predicts it, and predict it."
)


Data = Annotated[str, typer.Argument(metavar="DATA", help="A table with numeric columns, or - for stdin.")]
Target = Annotated[str, option("COLUMN", "The column to predict.", "--target")]
Features = Annotated[
    list[str] | None, option("A,B,C", "The predictors. Default: every other numeric column.")
]
Bounds = Annotated[
    tuple[float, float] | None, option("LOW HIGH", "Keep all the mass between these. HIGH may be inf.")
]
Output = Annotated[str | None, option("FILE", "Write the CSV here instead of to stdout.", "--output", "-o")]


@app.command()
@reads_table
def density(
    reader: TableReader,
    data: Data,
    target: Annotated[
        list[str], option("COLUMN", "The column, or two as A,B for their joint density.", "--target")
    ],
    given: Annotated[
        list[str] | None,
        option(
            "COLUMN=VALUE",
            "Condition on another column. Several values, as in a=20,50, give a curve each. May repeat.",
        ),
    ] = None,
    bounds: Bounds = None,
    bandwidths: Annotated[
        str | None,
        option("H,H", "The target's, then each given column's. Default: by leave-one-out likelihood."),
    ] = None,
    points: Annotated[int | None, option("N", "Use this many evenly spaced values of the target.")] = None,
    at: Annotated[str | None, option("Y,Y", "Use just these values of the target.")] = None,
    output: Output = None,
    as_json: options.Json = False,
    plot: options.Plot = None,
    quiet: options.Quiet = False,
) -> None:
    """The density and CDF of a column, alone or given others, as CSV."""
    from probjoin_cli.io.writing import TYPED, write_rows
    from probjoin_cli.kde.reports import plots
    from probjoin_cli.kde.reports.data import listed_names, numbers_in, read_observations
    from probjoin_cli.kde.reports.density import Conditions, DensityReport, JointReport

    check_outputs(output, plot, as_json, keep=[data])
    if at and points is not None:
        raise UsageError("give --at or --points, not both")
    conditions = Conditions.parse(given or [])
    widths = None if bandwidths is None else numbers_in(bandwidths, "bandwidths")
    places = None if at is None else numbers_in(at, "at")
    with reader.open(data, [*target, *conditions.names]) as people:
        targets = listed_names(people, target)
        if len(targets) not in (1, 2):
            raise UsageError("--target takes one column, or two for a joint density")
        if len(targets) == 2 and (given or bounds or at):
            raise UsageError("--given, --bounds and --at are for one target, not a joint density")
        observed = read_observations(people, targets[0], [*targets[1:], *conditions.names])

    report: DensityReport | JointReport
    with progress_bar("estimating", not quiet):
        if len(targets) == 2:
            report = JointReport(observed, widths, points)
        else:
            report = DensityReport(
                observed, conditions, widths, bounds or (-math.inf, math.inf), points, places
            )
    if plot and isinstance(report, JointReport):
        plots.plot_joint(report, plot)
    elif plot and isinstance(report, DensityReport):
        plots.plot_density(report, plot)
    if output or not as_json:
        typed = Path(output or "").suffix.lower() in TYPED
        write_rows(
            output or "-", report.header, ([*map(float, row)] if typed else row for row in report.rows())
        )
    if file := _conclude(report, as_json, output, quiet):
        if isinstance(report, JointReport):
            _show_joint(report, file)
        else:
            _show_density(report, file)


@app.command()
@reads_table
def cv(
    reader: TableReader,
    data: Data,
    target: Target,
    features: Features = None,
    top: Annotated[
        int, typer.Option(metavar="N", min=1, max=1000, help="How many models share the probability.")
    ] = 10,
    as_json: options.Json = False,
    plot: options.Plot = None,
    quiet: options.Quiet = False,
) -> None:
    """Rank the sets of predictors of a column, and say how far the ranking can be trusted."""
    from probjoin_cli.kde.reports.data import listed_names, read_observations
    from probjoin_cli.kde.reports.plots import plot_search
    from probjoin_cli.kde.reports.search import HEADER, SearchReport

    check_outputs(None, plot, as_json, keep=[])
    with reader.open(data, [target, *(features or [])]) as people:
        observed = read_observations(people, target, listed_names(people, features or []) or None)
    with progress_bar("searching", not quiet) as progress:
        report = SearchReport(observed, top, progress)
    if plot:
        plot_search(report, plot)
    if not quiet:
        warn(report.warnings)
    if as_json:
        show_json(report.as_json())
        return
    show_table(HEADER, report.rows())
    for line in ["", *report.lines()]:
        show(line)
    drawn = report.search.top[:10]
    weights = [each.weight or 0.0 for each in drawn]
    notes = [f"{weight:.0%} of resamples" for weight in weights]
    show_bars([f"rank {each.rank}" for each in drawn], weights, notes=notes)


@app.command()
@reads_table
def predict(
    reader: TableReader,
    data: Data,
    new: Annotated[str, typer.Argument(metavar="NEW", help="The rows to predict, or - for stdin.")],
    target: Target,
    features: Features = None,
    level: Annotated[float, typer.Option(metavar="P", help="The probability between low and high.")] = 0.95,
    bounds: Bounds = None,
    output: Output = None,
    as_json: options.Json = False,
    plot: options.Plot = None,
    prefix: options.Prefix = "",
    quiet: options.Quiet = False,
) -> None:
    """Append mean, low and high to each row of NEW, and log_density where it has the target."""
    from probjoin_cli.io.writing import open_output
    from probjoin_cli.kde.reports.data import listed_names, read_observations, rounded
    from probjoin_cli.kde.reports.plots import plot_predictions
    from probjoin_cli.kde.reports.predict import PredictReport

    check_outputs(output, plot, as_json, keep=[data])
    if data == new == "-":
        raise UsageError("DATA and NEW cannot both come from stdin")
    if not 0 < level < 1:
        raise UsageError(f"--level must be between 0 and 1, such as 0.95, not {level:g}")
    with ExitStack() as stack:
        destination = stack.enter_context(open_output(output or "-")) if output or not as_json else None
        with reader.open(data, [target, *(features or [])]) as people:
            named = listed_names(people, features or [])
            rows = stack.enter_context(reader.open(new, named or people.header))
            observed = read_observations(people, target, named or None, offered=rows.header)
        with progress_bar("fitting", not quiet) as progress:
            report = PredictReport(observed, rows, level, bounds or (-math.inf, math.inf), prefix, progress)
        labels, first = report.first_rows()
        if plot:
            plot_predictions(labels, first, report.title, observed.target, plot)
        if destination:
            report.append(destination)
        else:
            report.collect()
    if file := _conclude(report, as_json, output, quiet):
        _tell(report.lines(), file)
        low, high = first[:, 1], first[:, 2]
        notes = [
            f"{rounded(a, b - a)} to {rounded(b, b - a)}" if a < b else ""
            for a, b in zip(low, high, strict=True)
        ]
        show_bars(labels, (high - low).tolist(), starts=low.tolist(), notes=notes, file=file)


def _conclude(report: Any, as_json: bool, output: str | None, quiet: bool) -> TextIO | None:
    """Give the warnings and any JSON. The summary is then for stdout if that is free, else a terminal."""
    if not quiet:
        warn(report.warnings)
    if as_json:
        show_json(report.as_json())
    if as_json or quiet:
        return None
    if output not in (None, "-"):
        return sys.stdout
    return sys.stderr if sys.stderr.isatty() else None


def _tell(lines: Sequence[str], file: TextIO) -> None:
    print(*map(printable, lines), sep="\n", file=file, flush=True)


def _show_density(report: "DensityReport", file: TextIO) -> None:
    show_table(*report.summary(), file=file)
    _tell([report.footer], file)
    if file.isatty():
        show_curves(*report.curves(), x_label=report.data.target, file=file)


def _show_joint(report: "JointReport", file: TextIO) -> None:
    _tell([report.footer], file)
    if not file.isatty():
        return
    across, up, heights = report.bulk(56, 14)
    shades = (heights.T[::-1] / (heights.max() or 1) * (len(_SHADES) - 1)).round().astype(int)
    ticks = [f"{up[-1]:.4g}", *[""] * (len(up) - 2), f"{up[0]:.4g}"]
    rows = (
        f"{tick:>10} |{''.join(_SHADES[shade] for shade in row)}"
        for tick, row in zip(ticks, shades, strict=True)
    )
    axis = f"{across[0]:<12.4g}{report.names[0]:^32.32}{across[-1]:>12.4g}"
    _tell(["", report.names[1], *rows, f"{'+':>12}{'-' * len(across)}", f"{'':12}{axis}"], file)
