"""Finding a maximum within a box."""

from collections.abc import Callable

import numpy as np

from probjoin_cli.core.arrays import Floats

_FIRST_STEP = 0.6


def ascend(
    objective: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    box: tuple[Floats, Floats],
    bends: Floats,
    tolerance: float,
) -> Floats:
    """A local maximum, to within about `tolerance` in score. `objective` gives a point's score and gradient.

    `bends` guesses each parameter's curvature. Scaled by it, the search needs fewer steps.
    """
    from scipy.optimize import minimize

    # The first step has length 1, so this unit keeps it short.
    unit = _FIRST_STEP / np.sqrt(bends / bends.max())

    def cost(point: Floats) -> tuple[float, Floats]:
        score, gradient = objective(point * unit)
        return -score, -gradient * unit

    bounds = list(zip(box[0] / unit, box[1] / unit, strict=True))
    options = {
        "gtol": _FIRST_STEP * np.sqrt(tolerance * bends.max()) / 2,
        "ftol": tolerance / 30,
        "maxiter": 100,
    }
    found = minimize(
        cost, np.clip(start, *box) / unit, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return np.clip(found.x * unit, *box)
