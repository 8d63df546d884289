"""Beta posteriors, which have closed forms."""

import numpy as np
from scipy import special

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.pmf.roots import rising_roots

UNDERFLOW = 1e-300


def log_kernel(heads: Floats | float, tails: Floats | float, rates: Floats) -> Floats:
    """The log of p^heads (1-p)^tails, in which 0^0 is 1."""
    return special.xlogy(heads, rates) + special.xlog1py(tails, -rates)


def log_kernel_slope(heads: Floats, tails: Floats, rates: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.where(heads == 0, 0, heads / rates) - np.where(tails == 0, 0, tails / (1 - rates))


class Betas:
    """Beta(a[i], b[i]) in row i; see `Densities`."""

    def __init__(self, a: Floats, b: Floats) -> None:
        self._a, self._b = a, b
        self._log_total = special.betaln(a, b)
        self.mean: Floats = a / (a + b)
        self.sd: Floats = np.sqrt(a * b / (a + b + 1)) / (a + b)
        self.single_peaked = (a >= 1) | (b >= 1)

    def cdf(self, rates: Floats, rows: Ints) -> Floats:
        return special.betainc(self._a[rows], self._b[rows], rates)

    def quantile(self, shares: Floats, rows: Ints) -> Floats:
        def excess(rates: Floats, which: Ints) -> tuple[Floats, Floats]:
            return self.cdf(rates, rows[which]) - shares[which], np.exp(self.log_density(rates, rows[which]))

        # SciPy's inverse is only a start: at some large counts, such as Beta(1000, 1e9), it is far off.
        start = np.nan_to_num(special.betaincinv(self._a[rows], self._b[rows], shares), nan=0.5)
        tolerance = 1e-7 * np.minimum(shares, 1 - shares)
        rates = rising_roots(excess, np.zeros(len(rows)), np.ones(len(rows)), start, tolerance)
        return np.where(rates < UNDERFLOW, 0, rates)

    def log_density(self, rates: Floats, rows: Ints) -> Floats:
        return log_kernel(self._a[rows] - 1, self._b[rows] - 1, rates) - self._log_total[rows]

    def log_slope(self, rates: Floats, rows: Ints) -> Floats:
        return log_kernel_slope(self._a[rows] - 1, self._b[rows] - 1, rates)

    def turning_points(self, row: int) -> Floats:
        heads, tails = self._a[row] - 1, self._b[row] - 1
        return np.array([0, heads / (heads + tails), 1] if heads * tails > 0 else [0.0, 1.0])
