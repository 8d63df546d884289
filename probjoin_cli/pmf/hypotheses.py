"""Bayes' rule over a list of hypotheses."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from probjoin_cli.core.arrays import Floats
from probjoin_cli.errors import DataError
from probjoin_cli.pmf.checks import COUNT, as_weights, is_count


@dataclass(frozen=True, eq=False)
class Update:
    """Probabilities of the hypotheses, in the order in which they were given."""

    prior: Floats
    """The prior, scaled to add up to 1."""
    steps: Floats
    """Shape (observations, hypotheses): the posterior after each observation in turn."""
    log_marginal_likelihood: float
    """The log of the probability of all the observations, averaged over the prior."""

    @property
    def posterior(self) -> Floats:
        return self.steps[-1]


def update(prior: ArrayLike, *likelihoods: ArrayLike, times: ArrayLike | None = None) -> Update:
    """Multiply the prior by each observation's likelihoods, and scale the result to add up to 1.

    `prior` has a weight for each hypothesis, on any scale. Each of `likelihoods` is one observation: its
    probability (or density) under each hypothesis. `times` says how often each was observed; once by default.
    Observations are taken to be independent given the hypothesis. The work is in logs, so nothing underflows.
    """
    weights = as_weights(prior, "priors")
    if weights.ndim != 1 or not weights.any():
        raise DataError("the prior needs a weight for each hypothesis, at least one of them above zero")
    observations = [as_weights(observation, "likelihoods") for observation in likelihoods]
    if not observations or any(observation.shape != weights.shape for observation in observations):
        raise DataError(
            f"give one or more observations, each with {len(weights)} likelihoods, as the prior has"
        )
    repeats = np.ones(len(observations)) if times is None else as_weights(times, "times")
    if repeats.shape != (len(observations),) or not is_count(repeats).all():
        raise DataError(f"times needs {COUNT} for each observation")

    log_weights = special.xlogy(1, weights)
    start, log_prior_total = normalised(log_weights)
    steps = []
    for number, (observation, repeat) in enumerate(zip(observations, repeats, strict=True), start=1):
        log_weights = log_weights + special.xlogy(repeat, observation)
        if np.isneginf(log_weights).all():
            raise DataError(
                f"observation {number} is impossible under every hypothesis that was still possible; "
                "check the zeros, or add the hypothesis that is missing"
            )
        posterior, log_total = normalised(log_weights)
        steps.append(posterior)
    return Update(start, np.array(steps), log_total - log_prior_total)


def normalised(log_weights: Floats) -> tuple[Floats, float]:
    """Probabilities in proportion to the weights, and the log of the weights' sum."""
    top = log_weights.max()
    weights = np.exp(log_weights - top)
    total = weights.sum()
    return weights / total, float(top + np.log(total))
