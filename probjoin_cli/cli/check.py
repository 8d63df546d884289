from contextlib import nullcontext
from typing import Annotated, Any

import typer

from probjoin_cli.cli import options
from probjoin_cli.cli.inputs import Inputs, takes_inputs
from probjoin_cli.cli.render import (
    base_rate_text,
    overall_text,
    rates_text,
    show,
    show_json,
    show_table,
    warn,
)
from probjoin_cli.errors import first_few


@takes_inputs
def check(
    inputs: Inputs,
    write: Annotated[
        bool, typer.Option("--write", help="Add the specs of new tables to probjoin.toml.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Show how each table is read, and how well PEOPLE match."""
    from probjoin_cli.analyses import check as checking

    source = inputs.source()
    with inputs.open_people() if inputs.people else nullcontext() as people:
        errors, report = checking.check(people, source, inputs.settings, write)
    if as_json:
        show_json(report)
    else:
        for outcome, own in report.get("outcomes", {None: report}).items():
            if outcome:
                show(f"# ---- {outcome} ----\n")
            _show(own)
        for file in report["written"]:
            show(f"added the new specs to {file}")
    if not inputs.quiet:
        warn(report["warnings"])
    if errors:
        # The status is that of the error at which `score` would have stopped.
        raise errors[0].of(report["problems"])


def _show(report: dict[str, Any]) -> None:
    for table in report["tables"]:
        _show_spec(table.get("toml", f"# {table['name']}"), report["reasons"].get(table["name"], {}))
        show()
        _show_cells(table)
        for line in _findings(table, (report["people"] or 0) - (report["outside"] or 0)):
            show(line)
        for what in report["set_aside"].get(table["name"], []):
            show(f"set aside: {what}")
        show()
    for file in report["ignored"]:
        show(f"not read as a table: {file} ({report['set_aside'][file][0]})")
    if report["base_rate"] is not None:
        show(base_rate_text(report))


def _show_spec(toml: str, reasons: dict[str, str]) -> None:
    """The reasons are comments, so that it can still be pasted."""
    unsaid = {entry: " ".join(reason.split()) for entry, reason in reasons.items() if reason}
    for line in toml.splitlines():
        reason = unsaid.pop(line.partition(" = ")[0], None)
        show(f"{line}  # {reason}" if reason else line)
    for entry, reason in unsaid.items():
        show(f"# {entry}: {reason}")


def _show_cells(table: dict[str, Any]) -> None:
    cells = table["first_cells"]
    title = table["holds"].removesuffix("s")
    rates = [cell["rate"] if isinstance(cell["rate"], dict) else {title: cell["rate"]} for cell in cells]
    sizes = [name for name in ("count", "sample_size") if cells[0][name] is not None]
    if all(cell["count"] and abs(cell["count"] - cell["sample_size"]) < 0.1 for cell in cells):
        sizes = ["count"]
    rows = [
        [
            *cell["key"].values(),
            *(f"{rate:.10g}" for rate in each.values()),
            *(f"{cell[name]:,.0f}" for name in sizes),
        ]
        for cell, each in zip(cells, rates, strict=True)
    ]
    show_table([*table["keys"], *rates[0], *(name.replace("_", " ") for name in sizes)], rows)


def _findings(table: dict[str, Any], people: int) -> list[str]:
    from probjoin_cli.scoring.report import percent

    missing = table.get("missing_cells")
    cells = f"{table['name']}: {table['cells']:,} cells"
    if missing:
        cells += f", and {missing:,} missing ({first_few(table['first_missing'], 3)})"
    scope = "covers everyone" if table["covers_everyone"] else "covers part of the population"
    lines = [cells, f"{scope}; overall {table['holds'].removesuffix('s')} {overall_text(table)}"]
    if table["suppressed_cells"]:
        source = f", from {table['suppressed_rate_source']}" if table.get("suppressed_rate_source") else ""
        lines.append(
            f"suppressed cells ({table['suppressed_cells']:,}) share the rate "
            f"{rates_text(table['suppressed_rate'])}{source}"
        )
    if table.get("highest_zero"):
        lines.append(f"rates printed as 0 or 1 are moved in by up to {table['highest_zero']:.2g}")
    if table.get("pooled_over"):
        lines.append(f"pooled by counts over: {', '.join(table['pooled_over'])}")
    if table.get("match_rate") is not None:
        columns = ", ".join(table["person_columns"].values())
        lines.append(f"matches {percent(table['match_rate'])} of {people:,} people, by {columns}")
        if table["fallback"]:
            lines.append(
                f"{table['fallback']:,} of the others get the rate of a wider place, or of all the rest"
            )
        if commonest := table["commonest_unmatched"][:5]:
            lines.append(
                "commonest unmatched: "
                + ", ".join(f"{each['key']} ({each['people']:,})" for each in commonest)
            )
    return lines
