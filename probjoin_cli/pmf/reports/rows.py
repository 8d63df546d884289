"""`pmf coin TABLE`: an interval appended to each row of successes and trials."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from probjoin_cli import pmf
from probjoin_cli.core.arrays import Floats
from probjoin_cli.errors import Assumption, DataError, Option, UsageError
from probjoin_cli.io.numeric import NumberColumns
from probjoin_cli.io.people import Batch, Numbers, People
from probjoin_cli.io.writing import Destination, append_columns
from probjoin_cli.matching.named import missing_column, named_column, usual_column
from probjoin_cli.pmf.reports.coin import Question
from probjoin_cli.pmf.reports.plots import MAX_BARS, plot_intervals
from probjoin_cli.pmf.rows import first_fault

SUCCESSES = ("successes", "success", "heads")
TRIALS = ("trials", "flips", "n")
FAILURES = ("failures", "failure", "tails")


@dataclass(frozen=True)
class CountColumns:
    """The columns that the user named; the others are found by their usual names."""

    successes: str | None
    trials: str | None
    failures: str | None

    def __post_init__(self) -> None:
        if self.trials and self.failures:
            raise UsageError((Option("failures"), " stands in for ", Option("trials")), "give one of them")

    @property
    def wanted(self) -> list[str]:
        return [*filter(None, vars(self).values()), *SUCCESSES, *TRIALS, *FAILURES]

    def find(self, people: People) -> tuple[int, int, bool]:
        """The column of successes, the other count's, and whether that other count is of failures."""
        first = named_column(people, self.successes) if self.successes else usual_column(people, SUCCESSES)
        if first is None:
            raise missing_column(people, "successes", "name it with ", Option("successes", "COLUMN"))
        if other := self.trials or self.failures:
            return first, named_column(people, other), not self.trials
        for names in (TRIALS[:2], FAILURES, TRIALS[2:]):
            if (second := usual_column(people, names)) is not None:
                return first, second, names is FAILURES
        raise missing_column(
            people,
            "trials",
            "name it with ",
            Option("trials", "COLUMN"),
            ", or give ",
            Option("failures", "COLUMN"),
        )


@dataclass(frozen=True)
class RowsReport:
    question: Question
    rows: int
    blank: int
    """Rows that lack a count, and so have no interval."""
    first_labels: list[str]
    first_intervals: Floats
    """The mean, low and high of the first rows, which are the ones that are drawn."""

    @property
    def title(self) -> str:
        drawn = len(self.first_labels)
        rows = "each row" if drawn == self.rows else f"the first {drawn} of {self.rows:,} rows"
        return f"The {self.question.interval_name} of {rows}"

    @property
    def warnings(self) -> list[Assumption]:
        missing = f"a count is missing in {self.blank:,} of {self.rows:,} rows, which are left blank"
        return [Assumption(missing)] if self.blank else []

    def as_json(self) -> dict[str, Any]:
        question = self.question
        return {"rows": self.rows, "blank": self.blank, "level": question.level, "hdi": question.hdi}


def append_intervals(
    people: People,
    columns: CountColumns,
    question: Question,
    output: Destination,
    prefix: str,
    plot: str | None,
) -> RowsReport:
    """Write the table with `mean`, `low`, `high` and, for a range, `probability_between` after each row."""
    successes_column, other_column, as_failures = columns.find(people)
    if successes_column == other_column:
        raise UsageError("the successes need a column of their own, apart from the trials or failures")
    counted = [successes_column, other_column]
    label_column = next((column for column in range(len(people.header)) if column not in counted), None)
    counts = NumberColumns(people, counted)
    tallies: list[tuple[int, int]] = []

    def intervals(batch: Batch, rows: slice = slice(None)) -> list[Floats]:
        successes, other = counts.read(batch)[rows].T
        trials = successes + other if as_failures else other
        if fault := first_fault(successes, trials):
            remedy = "mend the row, or check ", Option("successes"), " and ", Option("trials")
            raise DataError.at(batch.where(fault[0]), fault[1], remedy)
        result = pmf.coin_intervals(successes, trials, **vars(question))
        return [values for values in vars(result).values() if values is not None]

    def first_rows(batch: Batch) -> tuple[list[str], Floats]:
        rows = range(min(len(batch), MAX_BARS))
        labels = [
            f"row {row + 1}" if label_column is None else batch.column(label_column).text(row) for row in rows
        ]
        return labels, np.column_stack(intervals(batch, slice(MAX_BARS))[:3])

    def appended(batch: Batch) -> list[Numbers]:
        results = intervals(batch)
        tallies.append((len(batch), int(np.isnan(results[0]).sum())))
        return [Numbers(values) for values in results]

    labelled = counted if label_column is None else [*counted, label_column]
    nobody: tuple[list[str], Floats] = [], np.empty((0, 3))
    first = next(people.map(first_rows, labelled, again=True), nobody)
    names = ["mean", "low", "high", *(["probability_between"] if question.between else [])]
    append_columns(people, output, [prefix + name for name in names], appended, counted)
    report = RowsReport(
        question, sum(rows for rows, _ in tallies), sum(blank for _, blank in tallies), *first
    )
    if plot:
        plot_intervals(report.first_labels, report.first_intervals, report.title, plot)
    return report
