from dataclasses import replace
from itertools import product

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import softmax
from probjoin_cli.errors import DataError, Option
from probjoin_cli.estimators.base import Fitted, Training
from probjoin_cli.estimators.decorrelated import Decorrelated
from probjoin_cli.estimators.newton import Logistic
from probjoin_cli.evidence.lookup import Evidence

# Each prior is (what it is worth in known outcomes, its probability). Most likely the tables are about right;
# the answers must make a real case before the loose prior takes over.
_PRIORS = ((2000.0, 0.97), (40.0, 0.03))


class Learned(Decorrelated):
    """The default estimator, with its weights and intercept corrected by the known outcomes.

    The corrections are posterior means under a tight and a loose prior, for the intercept and for the weights,
    averaged by how well each prior explains the answers.
    """

    needs_known = True

    @classmethod
    def fit(cls, training: Training) -> Fitted:
        known = training.summary.known
        classes, quantity = training.lookup.tables[0].classes, training.lookup.tables[0].quantity
        seen = np.unique(known.cells[-1])
        if len(seen) < 2:
            found = (
                f"all {known.people:,} are {'alike' if quantity else classes[seen[0]]}"
                if len(seen)
                else "there are none"
            )
            raise DataError(
                f"learned needs known outcomes of more than one kind, but {found}",
                ("Name their column with ", Option("known"), ", or use the default estimator"),
            )
        start = Decorrelated.fit(training).parameters
        default = Decorrelated(start, training.given)
        evidence = training.lookup(known.cells[:-1])
        shares = known.weights / known.people
        trials = 1.0
        if quantity:
            amounts = quantity.values_of(known.cells[-1])
            answers = quantity.rates_of(amounts).T * shares
            trials = replace(
                quantity, deviation=float(shares @ (amounts - shares @ amounts) ** 2) ** 0.5
            ).trials
        else:
            answers = np.eye(len(classes))[known.cells[-1]].T * shares

        # Centred, so that a change of weight does not also move the intercept.
        values = evidence.values.transpose(1, 2, 0)
        means = values @ shares
        features = values - means[:, :, None]
        observed = np.append((features * answers).sum(axis=(1, 2)), answers.sum(axis=1)[:-1])
        problem = Logistic(features, default.logits(evidence).T, shares, observed)

        free = np.isnan(training.given)
        lightest = np.where(evidence.matched, default.multipliers(evidence), np.inf).min(axis=0)
        low = np.where(free & np.isfinite(lightest), -lightest, 0.0)
        correction = _posterior_mean(problem, known.people, trials, low, np.where(free, np.inf, 0.0))
        weights, intercept = np.split(correction, [len(features)])
        parameters = {
            "corrections": weights.tolist(),
            "level": (np.append(intercept, 0) - weights @ means).tolist(),
        }
        return Fitted({**start, **parameters}, diagnostics={"learned_from": known.people})

    def multipliers(self, evidence: Evidence) -> Floats:
        return np.maximum(super().multipliers(evidence) + self.parameters["corrections"], 0)

    def intercept(self, evidence: Evidence) -> Floats:
        return np.log(softmax(super().intercept(evidence) + self.parameters["level"]))


def _posterior_mean(problem: Logistic, people: int, trials: float, low: Floats, high: Floats) -> Floats:
    start = np.zeros(len(problem.observed))
    is_intercept = np.arange(len(start)) >= len(low)
    unbounded = np.full(is_intercept.sum(), np.inf)
    bounds = np.append(low, -unbounded), np.append(high, unbounded)
    information = np.diag(problem.slopes(problem.evaluate(start)[1])[1]) + 1e-9
    solutions, support = [], []
    for (intercept_worth, intercept_odds), (weight_worth, weight_odds) in product(_PRIORS, repeat=2):
        pull = information * np.where(is_intercept, intercept_worth, weight_worth) / people
        solution, cost, scores = problem.minimise(start, np.diag(pull), *bounds)
        # Laplace's approximation of the probability of the answers under this prior.
        volume = np.linalg.slogdet(problem.slopes(scores)[1] + np.diag(pull))[1] - np.log(pull).sum()
        solutions.append(solution)
        support.append(np.log(intercept_odds * weight_odds) - people * trials * cost - volume / 2)
    return softmax(np.array(support)) @ np.array(solutions)
