"""`kde cv`: the ranking of models, and what can be said from it."""

from collections.abc import Callable
from typing import Any

from probjoin_cli import kde
from probjoin_cli.errors import Assumption
from probjoin_cli.kde.reports.data import Observations
from probjoin_cli.kde.search import FOLDS, MAX_SEARCHED_ROWS

HEADER = ["rank", "model", "predictors", "score", "gap", "probability", "bootstrap"]


class SearchReport:
    def __init__(self, data: Observations, top: int, progress: Callable[[float], None]) -> None:
        self.data = data
        with data.blamed():
            self.search = search = kde.search_models(data.y, data.x, top, progress)
        by_rank = {
            each.rank: each for each in [*search.top, search.simplest, search.linear, search.no_predictors]
        }
        self.shown = [by_rank[rank] for rank in sorted(by_rank)]
        """The top models, and the baselines wherever they rank."""
        self.warnings = list(data.warnings)
        if search.rows < len(data.y):
            why = "a random sample" if search.rows == MAX_SEARCHED_ROWS else "the rest are copies"
            self.warnings.append(
                Assumption(f"the search uses {search.rows:,} of {len(data.y):,} rows ({why})")
            )

    def predictors(self, model: kde.Candidate) -> list[str]:
        return [self.data.predictors[index] for index in model.predictors]

    def label(self, model: kde.Candidate) -> str:
        return f"{method_name(model)}: {', '.join(self.predictors(model)) or 'no predictors'}"

    def rows(self) -> list[list[str]]:
        return [
            [
                str(each.rank),
                method_name(each.model),
                ", ".join(self.predictors(each.model)) or "(none)",
                f"{each.score:.3f}",
                _with_error(each.gap) if each.rank > 1 else "",
                *("" if share is None else f"{share:.1%}" for share in (each.probability, each.weight)),
            ]
            for each in self.shown
        ]

    @property
    def verdict(self) -> str:
        search = self.search
        if not search.beats_baseline:
            return "Nothing beats the no-predictor baseline."
        if len(search.top) == 1:
            return "The predictors help."
        close = sum(each.gap.value > -2 * each.gap.error for each in search.top[1:])
        rivals = f"{close} of the next {len(search.top) - 1} {'is' if close == 1 else 'are'}"
        return f"The predictors help; {rivals} within two standard errors of the leader."

    def lines(self) -> list[str]:
        search = self.search
        how = "A greedy search (too many predictors to try every subset)" if search.greedy else "Every subset"
        return [
            f"{how}: {search.tried:,} models, {search.distinct:,} distinct, on {search.rows:,} rows.",
            *["The target has long tails, so the models fit it on a logarithm-like scale."] * search.warped,
            "Scores are mean leave-one-out log densities; the leader's is flattered by being chosen.",
            f"Nested in {FOLDS} folds, the whole search scores {_with_error(search.nested)} on unseen rows:",
            f"  {_with_error(search.nested_gain, '+')} against no predictors",
            f"  {_with_error(search.nested_gain_over_linear, '+')} against the best linear model",
            self.verdict,
            *[f"The simplest model within one standard error is {self.label(search.simplest.model)}."]
            * search.beats_baseline,
        ]

    def as_json(self) -> dict[str, Any]:
        search = self.search
        return {
            "target": self.data.target,
            "features": self.data.predictors,
            "rows": search.rows,
            "search": "greedy" if search.greedy else "exhaustive",
            "warped_target": search.warped,
            "models_tried": search.tried,
            "models_distinct": search.distinct,
            "models": [self._ranked(each) for each in search.top],
            "simplest": self._ranked(search.simplest),
            "baselines": {
                "no_predictors": self._ranked(search.no_predictors),
                "linear": self._ranked(search.linear),
            },
            "nested": {
                "folds": FOLDS,
                **_estimate("score", search.nested),
                **_estimate("gain", search.nested_gain),
                **_estimate("gain_over_linear", search.nested_gain_over_linear),
            },
            "beats_baseline": search.beats_baseline,
            "verdict": self.verdict,
        }

    def _ranked(self, each: kde.Ranked) -> dict[str, Any]:
        return {
            "rank": each.rank,
            **self._model(each.model),
            "score": each.score,
            **_estimate("gap", each.gap),
            "probability": each.probability,
            "bootstrap_weight": each.weight,
            "same_as": [self._model(model) for model in each.same],
        }

    def _model(self, model: kde.Candidate) -> dict[str, Any]:
        features = self.predictors(model)
        return {
            "method": model.method,
            "features": features,
            "components": model.components,
            "mle": model.by_mle,
        }


def method_name(model: kde.Candidate) -> str:
    name = model.method if model.components is None else f"{model.method} {model.components}"
    return f"{name} (MLE)" if model.by_mle else name


def _with_error(estimate: kde.Estimate, sign: str = "") -> str:
    return f"{estimate.value:{sign}z.3f} ± {estimate.error:.3f}"


def _estimate(name: str, estimate: kde.Estimate) -> dict[str, float]:
    return {name: estimate.value, f"{name}_standard_error": estimate.error}
