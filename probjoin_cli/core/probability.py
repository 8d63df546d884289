"""Arithmetic on probabilities. The last axis is always the class."""

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints

FLOOR = 1e-6


def normalise(amounts: Floats) -> Floats:
    return amounts / amounts.sum(axis=-1, keepdims=True)


def softmax(logits: Floats) -> Floats:
    if logits.ndim == 2 and logits.shape[1] == 2:
        # Yes/no needs only one exponential, which is most of the cost of a score.
        scores = np.empty((2, len(logits)))
        odds = np.exp(np.minimum(logits[:, 1] - logits[:, 0], 700))
        np.divide(1, odds + 1, out=scores[0])
        np.multiply(odds, scores[0], out=scores[1])
        return scores.T
    amounts = logits - logits.max(axis=-1, keepdims=True)
    np.exp(amounts, out=amounts)
    amounts /= amounts.sum(axis=-1, keepdims=True)
    return amounts


def likeliest(scores: Floats) -> Ints:
    """argmax, which is several times slower on arrays that are stored class by class."""
    top, behind = scores.max(axis=1), np.ones(len(scores), bool)
    places = np.zeros(len(scores), np.int16)
    for column in scores.T:
        behind &= column < top
        places += behind
    return places


def off_zero(rates: Floats, floor: float = FLOOR) -> Floats:
    """No rate is 0 or 1, so two certain tables that disagree still give a finite score."""
    return normalise(np.clip(rates, floor, 1 - floor))


def log_odds(rates: Floats) -> Floats:
    """Of each class against the rest."""
    return np.log(rates / (1 - rates))


def from_log_odds(odds: Floats) -> Floats:
    return off_zero(normalise(1 / (1 + np.exp(-odds))))


def shifted(rates: Floats, shift: Floats) -> Floats:
    """`rates` with `shift` added on the log scale."""
    return normalise(rates * np.exp(shift))


def covariance(rates: Floats, shares: Floats) -> Floats:
    """(classes, classes): the covariance of the outcome, summed over rows with these weights."""
    weighted = rates * shares[:, None]
    return np.diag(weighted.sum(axis=0)) - weighted.T @ rates


def shift_to_mean(rates: Floats, shares: Floats, target: Floats) -> Floats:
    """The shift after which the rows of `rates`, weighted by `shares` that add up to 1, average `target`."""
    shift = np.zeros(len(target))
    for _ in range(200):
        moved = shifted(rates, shift)
        mean = shares @ moved
        if (error := np.abs(mean / target - 1).max()) < 1e-12:
            break
        # Newton's step is quick but can overshoot; the step of iterative scaling never does.
        newton = shift + np.clip(
            np.linalg.lstsq(covariance(moved, shares), target - mean, rcond=1e-10)[0], -3, 3
        )
        scaling = shift + np.log(target / mean)
        steps = (newton, scaling) if error > 1e-4 else (newton,)
        shift = min(steps, key=lambda s: shares @ np.log(rates @ np.exp(s)) - target @ s)
    return shift
