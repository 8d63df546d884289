"""Rows that add up the run of rows above or below them."""

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints

_ROWS_TRIED = 3000


def subtotals_among(people: Floats, rates: Floats, rounding: float) -> Ints:
    """One such row may be chance, so there must be several, and they must hold most of the people."""
    for order in (np.arange(len(people)), np.arange(len(people))[::-1]):
        if len(_sums_of_runs(people[order[:_ROWS_TRIED]], rates[order[:_ROWS_TRIED]], rounding)[0]) < 2:
            continue
        rows, held = _sums_of_runs(people[order], rates[order], rounding)
        if held > 0.6:
            return order[rows]
    return np.empty(0, np.intp)


def _sums_of_runs(people: Floats, rates: Floats, rounding: float) -> tuple[list[int], float]:
    """The rows that are the sum of some just before them, but not of all; and the share of people in those."""
    # Running sums over the rows that no sum has taken the place of: people, cases, and people in a subtotal.
    running = [(0.0, 0.0, 0.0)]
    place_of, found = {0.0: 0}, []
    for row, (size, rate) in enumerate(zip(people.tolist(), rates.tolist(), strict=True)):
        everyone, cases, held = running[-1]
        start = place_of.get(round(everyone - size, 3), len(running))
        is_run = start < len(running) - 2 and abs(running[start][0] + size - everyone) < 1e-3
        if is_run and abs((cases - running[start][1]) / size - rate) <= 2 * rounding + 1e-6:
            if start == 0 and row == len(people) - 1:
                break
            found.append(row)
            running[start + 1 :] = [(everyone, cases, running[start][2] + size)]
        else:
            running.append((everyone + size, cases + size * rate, held))
        place_of[round(running[-1][0], 3)] = len(running) - 1
    return found, running[-1][2] / max(running[-1][0], 1e-9)
