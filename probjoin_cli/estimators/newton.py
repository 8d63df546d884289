"""The convex problem behind `decorrelated` and `learned`: a logistic model with a few bounded weights."""

from dataclasses import dataclass

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import covariance


@dataclass(frozen=True)
class Logistic:
    """cost(x) = sum_i shares_i logsumexp(offset_i + intercept + sum_t w_t features_it) - observed . x

    x holds the weights w, then the intercept of each class but the last, whose intercept is 0.
    """

    features: Floats
    """(weights, classes, rows)"""
    offset: Floats
    """(classes, rows) or (classes, 1)"""
    shares: Floats
    observed: Floats

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        """The cost, and the scores as (classes, rows)."""
        weights, intercept = np.split(x, [len(self.features)])
        logits = self.offset + np.append(intercept, 0)[:, None] + np.tensordot(weights, self.features, 1)
        top = logits.max(axis=0)
        amounts = np.exp(logits - top)
        totals = amounts.sum(axis=0)
        return float(self.shares @ (np.log(totals) + top) - self.observed @ x), amounts / totals

    def slopes(self, scores: Floats) -> tuple[Floats, Floats]:
        """The gradient and the Hessian where the model gives these scores."""
        expected = (self.features * scores).sum(axis=1)
        mass = scores * self.shares
        deviations = self.features - expected[:, None, :]
        weighted = deviations * mass
        among = np.tensordot(weighted, deviations, ([1, 2], [1, 2]))
        across = weighted.sum(axis=2)[:, :-1]
        hessian = np.block([[among, across], [across.T, covariance(scores.T, self.shares)[:-1, :-1]]])
        return np.append(expected @ self.shares, mass.sum(axis=1)[:-1]) - self.observed, hessian

    def minimise(
        self, start: Floats, pull: Floats, low: Floats, high: Floats
    ) -> tuple[Floats, float, Floats]:
        """Minimise cost + (x - start)' pull (x - start) / 2 within bounds. Returns x, that sum, and the scores."""

        def penalised(x: Floats) -> tuple[float, Floats]:
            cost, scores = self.evaluate(x)
            return cost + float((x - start) @ pull @ (x - start)) / 2, scores

        x = start
        cost, scores = penalised(x)
        for _ in range(50):
            gradient, hessian = self.slopes(scores)
            step = box_quadratic(hessian + pull, gradient + pull @ (x - start), low - x, high - x)
            while (trial := penalised(x + step))[0] > cost and np.abs(step).max() > 1e-9:
                step /= 2
            x, (cost, scores) = x + step, trial
            # Newton's method squares its error, so after a step this small what remains is about 1e-8.
            if np.abs(step).max() < 1e-4:
                break
        return np.clip(x, low, high), cost, scores


def box_quadratic(hessian: Floats, gradient: Floats, low: Floats, high: Floats) -> Floats:
    """The x between the bounds that minimises x'Hx/2 + gradient'x, by the active-set method."""
    hessian = hessian + np.diag(1e-10 * np.diag(hessian) + 1e-14)
    x = np.clip(np.zeros(len(gradient)), low, high)
    held = low >= high
    for _ in range(10 * len(x)):
        step = np.zeros_like(x)
        step[~held] = np.linalg.solve(hessian[~held][:, ~held], -(gradient + hessian @ x)[~held])
        bound = np.where(step > 0, high, low)
        room = np.divide(bound - x, step, out=np.full_like(x, np.inf), where=np.abs(step) > 1e-14)
        first = int(np.argmin(room))
        if room[first] < 1:
            x = x + room[first] * step
            x[first], held[first] = bound[first], True
            continue
        x = x + step
        inward = (gradient + hessian @ x) * np.where(x <= low, -1, 1) * (held & (low < high))
        if inward.max() <= 1e-14:
            break
        held[np.argmax(inward)] = False
    return x
