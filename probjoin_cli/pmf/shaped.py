"""Posteriors under a prior with a shape, by Gauss-Legendre quadrature in log space.

Between two of the shape's rates (a segment) the posterior is smooth and log-concave. Each row keeps only the
segments that can hold mass, cuts each down to a window around its likelihood's peak, and splits the window
into panels. The work is then the same for ten flips or ten million, even where the prior is zero at the data.
"""

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats, Ints
from probjoin_cli.pmf.betas import log_kernel, log_kernel_slope
from probjoin_cli.pmf.priors import Outline
from probjoin_cli.pmf.roots import rising_roots

DROP = 36.0
"""How far the log likelihood has fallen, at least, at the edge of a window."""
PANELS_PER_SIDE = 6
_LEGENDRE = np.polynomial.legendre.leggauss(8)
NODES, NODE_WEIGHTS = (_LEGENDRE[0] + 1) / 2, _LEGENDRE[1] / 2


class Shaped:
    """Proportional to shape(p) p^heads[i] (1-p)^tails[i] in row i, for whole counts; see `Densities`."""

    def __init__(self, shape: Outline, heads: Floats, tails: Floats) -> None:
        self._shape, self._heads, self._tails = shape, heads, tails
        self._gradients = np.diff(shape.weights) / np.diff(shape.rates)
        self._window_row, self._segment, peaks = self._choose_segments()
        self._window_low, self._window_high, panels = self._windows(peaks)
        self.single_peaked = self._never_rise_again()

        window = np.arange(len(panels)).repeat(panels)
        place = np.arange(len(window)) - (np.cumsum(panels) - panels)[window]
        width = ((self._window_high - self._window_low) / panels)[window]
        self._low = self._window_low[window] + place * width
        self._high = np.where(place + 1 == panels[window], self._window_high[window], self._low + width)
        self._integrate_panels(self._window_row[window])

    def _choose_segments(self) -> tuple[Ints, Ints, Floats]:
        """The rows and segments that may hold mass, and the likeliest rate in each."""
        shape, heads, tails = self._shape, self._heads[:, None], self._tails[:, None]
        tallest = np.maximum(shape.weights[:-1], shape.weights[1:])
        live = np.flatnonzero(tallest)
        low, high = shape.rates[live], shape.rates[live + 1]
        peaks = np.clip(heads / np.maximum(heads + tails, 1), low, high)
        log_weights = shape.power * np.log(tallest[live])
        bounds = log_kernel(heads, tails, peaks) + log_weights + np.log(high - low)

        best = bounds.argmax(axis=1)
        self._centre = peaks[np.arange(len(best)), best]
        self._log_total = log_weights[best]
        # A bound overstates most when n flips press the mass into a width of 1/n beside a zero of the shape.
        slack = DROP + (shape.power + 1) * np.log1p(heads + tails)
        rows, kept = np.nonzero(bounds >= bounds.max(axis=1, keepdims=True) - slack)
        return rows, live[kept], peaks[rows, kept]

    def _windows(self, peaks: Floats) -> tuple[Floats, Floats, Ints]:
        """The part of each chosen segment that matters, and how many panels it needs.

        Over the angle arcsin(sqrt(p)) the log likelihood lies under a parabola of known curvature.
        """
        heads, tails = self._heads[self._window_row], self._tails[self._window_row]
        curvature = (np.sqrt(heads) + np.sqrt(tails)) ** 2
        slope = np.abs(log_kernel_slope(heads, tails, peaks)) * 2 * np.sqrt(peaks * (1 - peaks))
        reach = 2 * DROP / np.maximum(slope + np.sqrt(slope**2 + 4 * curvature * DROP), 1)
        low, high = self._shape.rates[self._segment], self._shape.rates[self._segment + 1]
        first, peak, last = np.arcsin(np.sqrt([low, peaks, high]))
        low = np.where(peak - reach > first, np.sin(peak - reach) ** 2, low)
        high = np.where(peak + reach < last, np.sin(peak + reach) ** 2, high)
        sides = np.minimum((peak - first) / reach, 1) + np.minimum((last - peak) / reach, 1)
        return low, high, np.maximum(np.ceil(PANELS_PER_SIDE * sides), 1).astype(np.intp)

    def _never_rise_again(self) -> Bools:
        """For each row, whether the density never rises once it has fallen."""
        rows = self._window_row.repeat(2)
        edges = np.column_stack([self._window_low, self._window_high]).ravel()
        slopes = self._slopes(edges, rows, self._segment.repeat(2))[0]
        rows, rising = rows[slopes != 0], slopes[slopes != 0] > 0
        troughs = (rows[1:] == rows[:-1]) & rising[1:] & ~rising[:-1]
        return np.bincount(rows[1:][troughs], minlength=len(self._heads)) == 0

    def _integrate_panels(self, rows: Ints) -> None:
        nodes, masses = self._quadrature(self._low, self._high, rows)
        shares = masses.sum(axis=0)
        totals = np.bincount(rows, shares)
        self._log_total = self._log_total + np.log(totals)
        self.mean: Floats = np.bincount(rows, (masses * nodes).sum(axis=0)) / totals
        self.sd: Floats = np.sqrt(
            np.bincount(rows, (masses * (nodes - self.mean[rows]) ** 2).sum(axis=0)) / totals
        )

        self._share = shares / totals[rows]
        self._first = np.searchsorted(rows, np.arange(len(totals)))
        self._last = np.append(self._first[1:], len(rows)) - 1
        running = np.cumsum(np.append(0, self._share[:-1]))
        self._before = running - running[self._first][rows]
        # Complex numbers sort by their real part and then their imaginary part: here by row, then by value.
        self._by_rate, self._by_share = rows + 1j * self._low, rows + 1j * self._before

    def _quadrature(self, low: Floats, high: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """Nodes from low to high, and the mass at each; both of shape (nodes, len(rows))."""
        nodes = low + np.outer(NODES, high - low)
        return nodes, np.exp(self.log_density(nodes, rows)) * np.outer(NODE_WEIGHTS, high - low)

    def _panel(self, keys: np.ndarray, values: Floats, rows: Ints) -> Ints:
        return np.maximum(np.searchsorted(keys, rows + 1j * values) - 1, self._first[rows])

    def cdf(self, rates: Floats, rows: Ints) -> Floats:
        panel = self._panel(self._by_rate, rates, rows)
        low = self._low[panel]
        masses = self._quadrature(low, np.clip(rates, low, self._high[panel]), rows)[1]
        return np.minimum(self._before[panel] + masses.sum(axis=0), 1)

    def quantile(self, shares: Floats, rows: Ints) -> Floats:
        panel = np.where(shares >= 1, self._last[rows], self._panel(self._by_share, shares, rows))
        low, high = self._low[panel], self._high[panel]
        wanted = shares - self._before[panel]

        def excess(rates: Floats, which: Ints) -> tuple[Floats, Floats]:
            mass = self._quadrature(low[which], rates, rows[which])[1].sum(axis=0)
            return mass - wanted[which], np.exp(self.log_density(rates, rows[which]))

        part = wanted / np.maximum(self._share[panel], 1e-300)
        start = np.where((part >= 1) | (shares >= 1), high, low + part * (high - low))
        tolerance = np.where(shares >= 1, np.inf, 1e-6 * np.minimum(shares, 1 - shares))
        return np.where(shares >= 1, high, rising_roots(excess, low, high, start, tolerance))

    def log_density(self, rates: Floats, rows: Ints) -> Floats:
        # Measured from the centre, the likelihood keeps its digits however many flips there are.
        heads, tails, centre = self._heads[rows], self._tails[rows], self._centre[rows]
        offset = rates - centre
        with np.errstate(divide="ignore"):
            likelihood = heads * np.log1p(offset / np.where(heads > 0, centre, np.inf))
            likelihood += tails * np.log1p(offset / np.where(tails > 0, centre - 1, np.inf))
        return likelihood + self._shape.log_weight(rates) - self._log_total[rows]

    def log_slope(self, rates: Floats, rows: Ints) -> Floats:
        return self._slopes(rates, rows, np.searchsorted(self._shape.rates[1:-1], rates))[0]

    def _slopes(self, rates: Floats, rows: Ints, segments: Ints) -> tuple[Floats, Floats]:
        """The first and second derivatives of the log density, as seen from within these segments."""
        shape, heads, tails = self._shape, self._heads[rows], self._tails[rows]
        with np.errstate(all="ignore"):
            relative = self._gradients[segments] / np.interp(rates, shape.rates, shape.weights)
            first = log_kernel_slope(heads, tails, rates) + shape.power * relative
            return first, -heads / rates**2 - tails / (1 - rates) ** 2 - shape.power * relative**2

    def turning_points(self, row: int) -> Floats:
        mine = self._window_row == row
        rows, segments = self._window_row[mine], self._segment[mine]
        low, high = self._window_low[mine], self._window_high[mine]
        turns = (self._slopes(low, rows, segments)[0] > 0) & (self._slopes(high, rows, segments)[0] < 0)

        def descent(rates: Floats, which: Ints) -> tuple[Floats, Floats]:
            first, second = self._slopes(rates, rows[turns][which], segments[turns][which])
            return -first, -second

        peaks = rising_roots(descent, low[turns], high[turns], (low + high)[turns] / 2, 0.0)
        return np.unique(np.concatenate([low, peaks, high]))
