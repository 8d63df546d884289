"""`kde predict`: a mean, an interval and a log density appended to each new row."""

import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from probjoin_cli import kde
from probjoin_cli.core.arrays import Floats
from probjoin_cli.errors import Assumption, DataError, Option
from probjoin_cli.io.numeric import NumberColumns
from probjoin_cli.io.people import Batch, Numbers, People
from probjoin_cli.io.writing import Destination, append_columns, refuse_clashes
from probjoin_cli.kde.columns import centre_and_spread
from probjoin_cli.kde.reports.data import Observations
from probjoin_cli.matching.named import named_column, usual_column

MAX_DRAWN = 30
MAX_JSON_ROWS = 200_000


class PredictReport:
    """Fits on construction. The tallies are complete once `append` or `collect` has run."""

    def __init__(
        self,
        data: Observations,
        new: People,
        level: float,
        bounds: tuple[float, float],
        prefix: str,
        progress: Callable[[float], None],
    ) -> None:
        self.data, self.level, self._new = data, level, new
        target = usual_column(new, [data.target])
        self._columns = [named_column(new, name) for name in data.predictors] + (
            [] if target is None else [target]
        )
        self._names = [
            prefix + name for name in ["mean", "low", "high", *([] if target is None else ["log_density"])]
        ]
        refuse_clashes(new.header, self._names, new.name)
        self._numbers = NumberColumns(new, self._columns)
        with data.blamed():
            self.model = kde.Predictor(data.y, data.x, bounds, progress)
        self._tallies: Counter[str] = Counter()
        self._log_density = 0.0
        self._lock = threading.Lock()
        self._collected: Floats | None = None

    def first_rows(self) -> tuple[list[str], Floats]:
        """The labels of the rows that are drawn, and their mean, low, high and observed value."""
        label = next((index for index in range(len(self._new.header)) if index not in self._columns), None)

        def drawn(batch: Batch) -> tuple[list[str], Floats]:
            observed, result = self._predict(self._numbers.read(batch)[:MAX_DRAWN])
            labels = [
                f"row {row + 1}" if label is None else batch.column(label).text(row)
                for row in range(len(observed))
            ]
            return labels, np.column_stack([result.mean, result.low, result.high, observed])

        wanted = self._columns + ([] if label is None else [label])
        return next(self._new.map(drawn, wanted, again=True), ([], np.empty((0, 4))))

    def append(self, destination: Destination) -> None:
        # Six decimals would lose a target in small units.
        digits = None if centre_and_spread(self.data.y)[1] > 0.1 else 10

        def appended(batch: Batch) -> list[Numbers]:
            results = self._results(batch)
            return [*(Numbers(values, digits) for values in results[:3]), *map(Numbers, results[3:])]

        append_columns(self._new, destination, self._names, appended, self._columns)

    def collect(self) -> None:
        """Keep the predictions for the JSON, in place of writing them."""
        parts: list[Floats] = [np.empty((len(self._names), 0))]
        for part in self._new.map(self._results, self._columns):
            parts.append(part)
            if self._tallies["rows"] > MAX_JSON_ROWS:
                raise DataError(
                    f"the limit for JSON is {MAX_JSON_ROWS:,} predictions",
                    ("write them to a file with ", Option("output")),
                )
        self._collected = np.hstack(parts)

    @property
    def warnings(self) -> list[Assumption]:
        causes = {
            "blank": "a predictor is missing in {} rows, which are left blank",
            "far": "a predictor is far outside the data in {} rows, whose predictions are guesses",
            "impossible": "the target is outside its bounds in {} rows, whose log_density is left blank",
        }
        rows = self._tallies["rows"]
        count = f"{self.model.strays:,} of {len(self.data.y):,}"
        strays = Assumption(
            f"the target is wildly far from the rest in {count} rows, now left out", place=self.data.source
        )
        return [*self.data.warnings, *([strays] if self.model.strays else [])] + [
            Assumption(text.format(f"{self._tallies[cause]:,} of {rows:,}"), place=self._new.name)
            for cause, text in causes.items()
            if self._tallies[cause]
        ]

    @property
    def title(self) -> str:
        return f"{self.data.target}: mean and {self.level * 100:g}% interval"

    def lines(self) -> list[str]:
        tallies, source = self._tallies, f"{self.model.rows:,} rows and {', '.join(self.data.predictors)}"
        lines = [f"Predicted {tallies['rows'] - tallies['blank']:,} rows from {source}."]
        if scored := tallies["scored"]:
            inside = f"{tallies['covered']:,} of {scored:,} known values are inside"
            score = f"mean log density {self._log_density / scored:.3f}"
            lines.append(f"{inside} their {self.level * 100:g}% interval; {score}.")
        return lines

    def as_json(self) -> dict[str, Any]:
        scored = self._tallies["scored"]
        report: dict[str, Any] = {
            "target": self.data.target,
            "features": self.data.predictors,
            "fitted_rows": self.model.rows,
            **{name: self._tallies[name] for name in ("rows", "blank", "far")},
            "level": self.level,
            "coverage": self._tallies["covered"] / scored if scored else None,
            "mean_log_density": self._log_density / scored if scored else None,
            "weights": self.model.weights,
        }
        if self._collected is not None:
            rows = np.where(np.isnan(self._collected), None, self._collected).T.tolist()  # type: ignore[call-overload]
            report["predictions"] = [dict(zip(self._names, row, strict=True)) for row in rows]
        return report

    def _predict(self, numbers: Floats) -> tuple[Floats, kde.Prediction]:
        width = len(self.data.predictors)
        observed = numbers[:, width] if numbers.shape[1] > width else np.full(len(numbers), np.nan)
        return observed, self.model.predict(numbers[:, :width], observed, self.level)

    def _results(self, batch: Batch) -> Floats:
        observed, result = self._predict(self._numbers.read(batch))
        scored = np.isfinite(result.log_density)
        flags = {
            "blank": np.isnan(result.mean),
            "far": result.far,
            "impossible": np.isinf(result.log_density),
            "scored": scored,
            "covered": (result.low <= observed) & (observed <= result.high),
        }
        with self._lock:
            self._tallies.update({name: int(flag.sum()) for name, flag in flags.items()}, rows=len(batch))
            self._log_density += float(result.log_density[scored].sum())
        return np.array([result.mean, result.low, result.high, np.where(scored, result.log_density, np.nan)])[
            : len(self._names)
        ]
