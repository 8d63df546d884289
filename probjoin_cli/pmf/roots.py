"""Many equations solved at once.

Scipy's `find_root` takes neither slopes nor a start, and here each row has both and an evaluation is dear.
"""

from collections.abc import Callable

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints

NEWTON_STEPS = 20
BISECTIONS = 64


def rising_roots(
    function: Callable[[Floats, Ints], tuple[Floats, Floats]],
    low: Floats,
    high: Floats,
    start: Floats,
    tolerance: Floats | float,
) -> Floats:
    """Where each function passes upward through zero between `low` and `high`, or the end that is nearest.

    `function(x, which)` gives the values and slopes of the equations numbered `which`. Newton's method gives
    way to bisection when it leaves the bracket. It takes one more step from a value within `tolerance`.
    """
    roots = np.array(start, dtype=float)
    tolerances = np.broadcast_to(tolerance, roots.shape)
    which = np.arange(len(roots))
    for step in range(NEWTON_STEPS + BISECTIONS):
        if not len(which):
            break
        x = roots[which]
        with np.errstate(all="ignore"):
            value, slope = function(x, which)
            newton = x - value / slope
        low, high = np.where(value < 0, x, low), np.where(value > 0, x, high)
        middle = (low + high) / 2
        done = (np.abs(value) <= tolerances[which]) | (newton == x) | (middle == low) | (middle == high)
        trusted = (low < newton) & (newton < high) & (done | (step < NEWTON_STEPS))
        roots[which] = np.where(trusted, newton, np.where(done, x, middle))
        which, low, high = which[~done], low[~done], high[~done]
    return roots
