"""What a pass over the list found, for every outcome of a run."""

from dataclasses import replace
from typing import Any

from probjoin_cli.errors import Problem
from probjoin_cli.scoring.report import apply_gate, run_report, warnings_of
from probjoin_cli.scoring.run import Run
from probjoin_cli.scoring.tally import count_list
from probjoin_cli.version import __version__


class Findings:
    def __init__(self, run: Run, with_weights: bool = False) -> None:
        self.run = run
        self.tallies = {job: job.tally(with_weights) for job in run.jobs}

    def count(self, again: bool = False) -> "Findings":
        """In a pass of its own."""
        count_list(self.run.people, list(self.tallies.values()), again)
        return self

    def report(self) -> dict[str, Any]:
        reports = [run_report(job, tally) for job, tally in self.tallies.items()]
        if len(reports) == 1:
            return reports[0]
        by_outcome = {report["outcome"]: report for report in reports}
        return {
            "version": __version__,
            "people": reports[0]["people"],
            "outcomes": by_outcome,
            "warnings": self.warnings(),
        }

    def warnings(self) -> list[Problem]:
        return merged({job.outcome: warnings_of(job, tally) for job, tally in self.tallies.items()})

    def apply_gate(self) -> None:
        for job, tally in self.tallies.items():
            with job.naming_errors(len(self.tallies) > 1):
                apply_gate(job, tally.counts.misses)


def merged(warnings: dict[str | None, list[Problem]]) -> list[Problem]:
    """Among several outcomes, each warning is given once, with those that it is about."""
    about: dict[str, tuple[Problem, list[str]]] = {}
    for outcome, own in warnings.items():
        for warning in own:
            about.setdefault(warning.text(), (warning, []))[1].append(str(outcome))
    if len(warnings) == 1:
        return [warning for warning, _ in about.values()]
    return [replace(warning, place=warning.place or ", ".join(names)) for warning, names in about.values()]
