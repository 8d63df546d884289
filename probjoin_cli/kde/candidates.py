"""The models that a search compares: a set of predictors, a way to combine them, and a kind of density."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.kde import columns
from probjoin_cli.kde.bandwidths import Selection
from probjoin_cli.kde.likelihood import LOG_FLOOR, LOG_ROOT_TAU

Projection = Callable[[Floats], Floats]
_MAX_COMPONENTS = 4
_MAX_DIRECT = 6
"""With more bandwidths than this to tune, a model would win by fitting noise."""


@dataclass(frozen=True)
class Candidate:
    """`method` is kernel (the predictors as they are), pca, factor (kernels on their scores) or linear."""

    method: str
    predictors: tuple[int, ...] = ()
    components: int | None = None
    by_mle: bool = False
    """Whether Minka's rule picks this number of principal components."""

    @property
    def complexity(self) -> tuple[int, bool, int]:
        return len(self.predictors), self.components is not None, self.components or 0


@dataclass(frozen=True)
class Scored:
    model: Candidate
    scores: Floats
    """Each row's log density when it is left out."""
    score_new: Callable[[Floats, Floats], Floats]
    """The log densities of other rows, from their target and all their predictors."""


def fit_models(y: Floats, x: Floats, predictors: tuple[int, ...]) -> Iterator[Scored]:
    """Every model of exactly these predictors. `y` is in standard units, and so are the scores."""
    chosen = x[:, predictors]
    centres, spreads = chosen.mean(axis=0), chosen.std(axis=0)
    spreads[spreads == 0] = 1

    def standard(table: Floats) -> Floats:
        return (table[:, predictors] - centres) / spreads

    if len(y) >= len(predictors) + 5:
        yield _linear(Candidate("linear", predictors), y, x, standard)
    if len(predictors) <= _MAX_DIRECT:
        yield _kernel(Candidate("kernel", predictors), y, x, standard)
    if len(predictors) > 1:
        for model, axes in _reductions(standard(x), predictors):
            yield _kernel(model, y, x, lambda table, axes=axes: standard(table) @ axes)  # type: ignore[misc]


def _reductions(table: Floats, predictors: tuple[int, ...]) -> Iterator[tuple[Candidate, Floats]]:
    """Each way to reduce the standardised predictors, with the matrix that does it."""
    from sklearn.decomposition import PCA, FactorAnalysis

    width, rank = len(predictors), int(np.linalg.matrix_rank(table, tol=1e-6 * math.sqrt(len(table))))
    with warnings.catch_warnings(action="ignore"):
        axes = np.linalg.svd(table, full_matrices=False)[2].T
        # Minka's rule needs more rows than predictors, and none that the others determine.
        mle = PCA("mle", svd_solver="full").fit(table).n_components_ if rank == width < len(table) else 0
        counts = sorted({*range(1, min(rank, _MAX_COMPONENTS) + 1), mle} - {0})
        found = [
            (Candidate("pca", predictors, int(count), bool(count == mle)), axes[:, :count])
            for count in counts
        ]
        for count in range(1, min(rank, _MAX_COMPONENTS + 1)):
            # Past Ledermann's bound the correlations do not determine the factors.
            if (width - count) ** 2 >= width + count:
                factors = FactorAnalysis(count, svd_method="lapack", max_iter=100, tol=0.05).fit(table)
                found.append((Candidate("factor", predictors, count), factors.transform(np.eye(width))))
    yield from found


def _kernel(model: Candidate, y: Floats, x: Floats, project: Projection) -> Scored:
    inputs = project(x)
    selection = Selection(y, inputs)
    bandwidths = selection.best(tolerance=1e-4)

    def score_new(new_y: Floats, new_x: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        scaled = (np.clip(each / bandwidths[1:], -1e12, 1e12) for each in (project(new_x), project(x)))
        distances = cdist(*scaled, "sqeuclidean") if inputs.shape[1] else np.zeros((len(new_y), len(y)))
        weights = np.exp((distances.min(axis=1, keepdims=True) - distances) / 2)
        heights = np.exp(-np.square((new_y[:, None] - y) / bandwidths[0]) / 2 - LOG_ROOT_TAU) / bandwidths[0]
        return np.log(np.sum(weights * heights, axis=1) / weights.sum(axis=1) + math.exp(LOG_FLOOR))

    return Scored(model, selection.log_densities(bandwidths), score_new)


def _linear(model: Candidate, y: Floats, x: Floats, project: Projection) -> Scored:
    """Least squares with its Student's t predictive density."""

    def design(table: Floats) -> Floats:
        return np.column_stack([np.ones(len(table)), project(table)])

    basis, sizes, axes = np.linalg.svd(design(x), full_matrices=False)
    kept = sizes > 1e-8 * sizes[0]
    basis, whiten = basis[:, kept], axes[kept].T / sizes[kept]
    coefficients = basis.T @ y
    residuals = y - basis @ coefficients
    remainder = np.maximum(1 - np.square(basis).sum(axis=1), 1e-12)
    spare, least = len(y) - basis.shape[1], columns.narrowest(y) ** 2
    variances = np.maximum((residuals @ residuals - residuals**2 / remainder) / (spare - 1), least)

    def score_new(new_y: Floats, new_x: Floats) -> Floats:
        new = design(new_x) @ whiten
        variance = max(residuals @ residuals / spare, least) * (1 + np.square(new).sum(axis=1))
        return _log_student(new_y - new @ coefficients, variance, spare)

    return Scored(model, _log_student(residuals / remainder, variances / remainder, spare - 1), score_new)


def _log_student(errors: Floats, variances: Floats, degrees: int) -> Floats:
    peak = (
        math.lgamma((degrees + 1) / 2) - math.lgamma(degrees / 2) - np.log(math.pi * degrees * variances) / 2
    )
    return np.logaddexp(peak - (degrees + 1) / 2 * np.log1p(errors**2 / (degrees * variances)), LOG_FLOOR)
