"""How a run ends: the report file, the --min-match gate, the warnings and the summary."""

import os
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from probjoin_cli.cli.inputs import Inputs
from probjoin_cli.cli.render import base_rate_text, json_text, overall_text, say, show_table, warn
from probjoin_cli.errors import GateError, UsageError

if TYPE_CHECKING:
    from probjoin_cli.scoring.findings import Findings
    from probjoin_cli.scoring.run import Run

Report = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Record match rates, weights, base rate, version and hashes as JSON."),
]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show the summary even off a terminal.")]


class Conclusion:
    def __init__(self, inputs: Inputs, report_path: str | None, verbose: bool, output: str) -> None:
        inputs.protect(report_path, "--report")
        if report_path is not None and _place_of(report_path) == _place_of(output):
            raise UsageError("--report and the output cannot go to the same place")
        self._quiet, self._report_path = inputs.quiet, report_path
        self._with_summary = not inputs.quiet and (verbose or sys.stderr.isatty())
        self._report: dict[str, Any] = {}

    def findings(self, run: "Run") -> "Findings":
        from probjoin_cli.scoring.findings import Findings

        return Findings(run, with_weights=self._with_summary or self._report_path is not None)

    def settle(self, findings: "Findings", **more: Any) -> None:
        """Write the report, then apply the gate: the report of a failed run says why it failed."""
        from probjoin_cli.io.output import atomic_output

        self._report = findings.report() | more
        if self._report_path is not None:
            with atomic_output(self._report_path) as file:
                file.write(json_text(self._report).encode() + b"\n")
        findings.apply_gate()

    def gate(self, findings: "Findings") -> None:
        """Fail now if `settle` would."""
        try:
            findings.apply_gate()
        except GateError:
            self.settle(findings)

    def tell(self) -> None:
        for own in self._report.get("outcomes", {"": self._report}).values() if self._with_summary else ():
            _show_summary(own)
        if not self._quiet:
            warn(self._report["warnings"])


def _place_of(path: str) -> int | str:
    from probjoin_cli.io.output import descriptor_named

    return descriptor_named(path) or os.path.normcase(os.path.realpath(path))


def _show_summary(report: dict[str, Any]) -> None:
    from probjoin_cli.scoring.report import percent

    known = f", {report['known']:,} with a known outcome" if report["known"] else ""
    people = f"{report['people']:,} {'person' if report['people'] == 1 else 'people'}"
    known += f", {report['outside']:,} outside the population" if report["outside"] else ""
    people = f"{report['outcome']}: {people}" if "outcome" in report else people
    say(f"\n{people}{known}; estimator {report['estimator']}")
    rows = [
        [
            table["name"],
            "" if table["match_rate"] is None else percent(table["match_rate"]),
            "" if table["weight"] is None else f"{table['weight']:.2f}",
            overall_text(table) + ("" if table["covers_everyone"] else ", of a part"),
            ", ".join(f"{each['key']} ({each['people']:,})" for each in table["commonest_unmatched"][:3]),
        ]
        for table in report["tables"]
    ]
    show_table(["table", "matched", "weight", "overall rate", "commonest unmatched"], rows, sys.stderr)
    say(base_rate_text(report))
    if report["as_of"]:
        say(f"ages as of {report['as_of']}")
    if pinned := report.get("calibration"):
        say(
            f"calibrated to {pinned['groups']:,} groups' results; {pinned['people_left_alone']:,} people are in none"
        )
    if report.get("highest_probability") is not None and not report["any_prediction"]:
        say(
            f"no prediction is true, because the highest score is {report['highest_probability']:.3g} and the "
            f"threshold is {report['threshold']:g}; to list the likeliest people, use probjoin top"
        )
    if top := report.get("top"):
        drawn = f", of whom {top['picked_by_lot']:,} were drawn by lot" if top["picked_by_lot"] else ""
        say(f"picked {top['picked']:,}; {top['tied_at_the_cut']:,} were tied at the cut{drawn}")
    if report.get("converged"):
        say("raking converged: the scores reproduce every table within its noise")
