"""Quasi-Newton ascent within a box.

It stands in for scipy's L-BFGS-B, whose overhead exceeds the whole cost of a small problem, and it needs
fewer steps because the caller knows the curvature roughly from the start.
"""

from collections.abc import Callable

import numpy as np

from probjoin_cli.core.arrays import Floats

Objective = Callable[[Floats], tuple[float, Floats]]
"""From a point to its score and gradient."""

_MAX_STEPS = 100
_MAX_RETREATS = 6
_LONGEST_STEP, _SHORT_STEP = 1.0, 0.1


def ascend(
    objective: Objective,
    start: Floats,
    box: tuple[Floats, Floats],
    bends: Floats,
    tolerance: float,
    trust: float = 0.0,
) -> Floats:
    """A local maximum, to within about `tolerance` in score. `bends` guesses each parameter's curvature.

    A short step that promises less than `trust` is the last, and is taken without scoring it.
    """
    low, high = box
    point = np.minimum(np.maximum(start, low), high)
    score, gradient = objective(point)
    inverse: Floats = np.diag(1 / bends)
    for taken in range(_MAX_STEPS):
        held = point == np.where(gradient > 0, high, low)
        step = (_holding(inverse, np.flatnonzero(held).tolist()) if held.any() else inverse) @ gradient
        if step @ gradient < tolerance:
            break
        step /= max(*map(abs, step.tolist()), _LONGEST_STEP) / _LONGEST_STEP
        if taken > 1 and step @ gradient < trust and np.abs(step).max() < _SHORT_STEP:
            return np.clip(point + step, low, high)
        for _ in range(_MAX_RETREATS):
            trial = np.minimum(np.maximum(point + step, low), high)
            trial_score, trial_gradient = objective(trial)
            if trial_score > score:
                break
            step /= 3
        else:
            break
        inverse = _updated(inverse, trial - point, gradient - trial_gradient)
        point, score, gradient = trial, trial_score, trial_gradient
    return point


def _holding(inverse: Floats, held: list[int]) -> Floats:
    """The inverse curvature when these parameters stay at the bounds that they press against."""
    for index in held:
        inverse = inverse - inverse[:, index, None] * (inverse[index] / inverse[index, index])
        inverse[index] = inverse[:, index] = 0
    return inverse


def _updated(inverse: Floats, step: Floats, change: Floats) -> Floats:
    """The BFGS update. Where the score is not concave, it only lengthens steps in that direction."""
    bend = step @ change
    if bend <= 1e-4 * (step @ step):
        return inverse + step[:, None] * step * (2 * (step @ inverse @ step) / (step @ step) ** 2)
    expected = inverse @ change
    half = step[:, None] * ((step * ((1 + change @ expected / bend) / 2) - expected) / bend)
    return inverse + half + half.T
