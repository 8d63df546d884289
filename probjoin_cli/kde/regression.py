"""Linear and kernel ridge regression, with each row's leave-one-out prediction in closed form.

Both are Gaussian processes. The kernel is Matérn's of order 3/2 on top of a plane, with a length per
predictor chosen by marginal likelihood. Large tables use a sample of rows as knots (Snelson and Ghahramani's
FITC), which keeps the time linear. Inputs and outputs are in standard units.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.kde import columns
from probjoin_cli.kde.ascent import ascend

_TUNING_ROWS = 800
_MOST_KNOTS, _FEWEST_KNOTS = 1_200, 300
_BLOCK = 512
_LEAST_NOISE = 1e-6


@dataclass(frozen=True)
class Kernel:
    lengths: Floats
    signal: float
    noise: float

    def between(self, first: Floats, second: Floats) -> Floats:
        distances = _distances(first / self.lengths, second / self.lengths)
        return self.signal * (1 + distances) * np.exp(-distances)


class Regression:
    """`left_out` holds the mean and variance that the other rows give for each row."""

    def __init__(self, x: Floats, y: Floats, curved: bool) -> None:
        from scipy.linalg import solve_triangular

        self._kernel = _tuned(x, y) if curved else Kernel(np.ones(x.shape[1]), 0.0, _plane_noise(x, y))
        count = min(max(5_000_000 // len(x), _FEWEST_KNOTS), _MOST_KNOTS) if curved else 0
        self._knots = x[columns.sample_rows(len(x), count)]

        def inverse_root(matrix: Floats) -> Floats:
            return solve_triangular(np.linalg.cholesky(matrix), np.eye(len(matrix)), lower=True).T

        jitter = 1e-8 * self._kernel.signal * np.eye(len(self._knots))
        self._whiten = inverse_root(self._kernel.between(self._knots, self._knots) + jitter)
        precision = np.eye(len(self._knots) + x.shape[1] + 1)
        pull = np.zeros(len(precision))
        for rows, features, noise in self._features(x):
            scaled = features / np.sqrt(noise)[:, None]
            precision += scaled.T @ scaled
            pull += y[rows] / noise @ features
        self._root = inverse_root(precision)
        self._coefficients = self._root @ (pull @ self._root)
        mean, doubt, noise = self._parts(x)
        remainder = np.maximum(1 - doubt / noise, 1e-9)
        self.left_out = y - (y - mean) / remainder, noise / remainder

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of a new value at each row."""
        mean, doubt, noise = self._parts(x)
        return mean, doubt + noise

    def _parts(self, x: Floats) -> Floats:
        parts = np.empty((3, len(x)))
        for rows, features, noise in self._features(x):
            parts[:, rows] = (
                features @ self._coefficients,
                np.square(features @ self._root).sum(axis=1),
                noise,
            )
        return parts

    def _features(self, x: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        """Blocks of rows, with features of standard normal coefficients, and the variance they miss."""
        for start in range(0, len(x), _BLOCK):
            rows = slice(start, start + _BLOCK)
            bends = self._kernel.between(x[rows], self._knots) @ self._whiten
            missed = np.maximum(self._kernel.signal - np.square(bends).sum(axis=1), 0)
            yield rows, np.column_stack([bends, _plane(x[rows])]), self._kernel.noise + missed


def _plane(x: Floats) -> Floats:
    return np.column_stack([x / math.sqrt(max(x.shape[1], 1)), np.ones(len(x))])


def _plane_noise(x: Floats, y: Floats) -> float:
    plane = _plane(x)
    residuals = y - plane @ np.linalg.lstsq(plane, y)[0]
    spare = len(y) - plane.shape[1]
    return max(residuals @ residuals / spare if spare > 2 else 1.0, _LEAST_NOISE)


def _distances(first: Floats, second: Floats) -> Floats:
    squared = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1) - 2 * first @ second.T
    return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)


def _tuned(x: Floats, y: Floats) -> Kernel:
    """The kernel of greatest marginal likelihood, under weak priors that keep small tables sensible."""
    from scipy.linalg import lapack

    rows = columns.sample_rows(len(x), _TUNING_ROWS)
    x, y = x[rows], y[rows]
    count, width = x.shape
    flat = _plane(x) @ _plane(x).T
    usual = np.log([*[1.5 * math.sqrt(width)] * width, 0.3, _plane_noise(x, y) * 0.7])
    firmness = np.array([*[0.5] * width, 0.3, 0.05])

    def objective(logs: Floats) -> tuple[float, Floats]:
        z, (signal, noise) = x / np.exp(logs[:-2]), np.exp(logs[-2:])
        distances = _distances(z, z)
        decay = signal * np.exp(-distances)
        curved = decay * (1 + distances)
        root, failed = lapack.dpotrf(curved + flat + noise * np.eye(count), lower=True, overwrite_a=True)
        if failed:
            return -math.inf, np.zeros(len(logs))
        half = lapack.dpotri(root, lower=True)[0]
        inverse = half + np.tril(half, -1).T
        pull = inverse @ y
        surprise = np.outer(pull, pull) - inverse
        decay *= surprise
        by_length = decay.sum(axis=1) @ z**2 - np.sum(z * (decay @ z), axis=0)
        gradient = np.append(by_length, [np.vdot(surprise, curved) / 2, noise * np.trace(surprise) / 2])
        score = -(y @ pull + firmness @ (logs - usual) ** 2) / 2 - np.log(np.diag(root)).sum()
        return score / count, (gradient - firmness * (logs - usual)) / count

    box = np.log([*[0.01] * width, 1e-4, _LEAST_NOISE]), np.log([*[300] * width, 100, 100])
    bends = np.array([*[0.03] * width, 0.03, 0.4])
    best = np.exp(ascend(objective, usual, box, bends, 1e-4))
    return Kernel(best[:-2], *best[-2:])
