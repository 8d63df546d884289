"""What `pmf coin` reports of one posterior: its figures, and the curve to draw."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from probjoin_cli import pmf
from probjoin_cli.core.arrays import Floats
from probjoin_cli.errors import Assumption, Option
from probjoin_cli.io.writing import write_rows
from probjoin_cli.pmf import checks

POINTS = 801
UNSEEN = 5e-4
"""The share of the probability that a drawing may leave off each side."""
COARSE = 0.5
"""A grid is too coarse for the data when their standard deviation is under this many steps."""


@dataclass(frozen=True)
class Question:
    """What is asked of a posterior, whether of one coin or of each row of a table."""

    prior: pmf.Prior
    level: float
    hdi: bool
    between: tuple[float, float] | None
    grid: int | None

    def __post_init__(self) -> None:
        checks.check_level(self.level)
        if self.between:
            checks.check_range(*self.between)
        if self.grid is not None:
            checks.check_grid(self.grid)

    @property
    def range_name(self) -> str:
        return f"P({rates_text([self.between or (0, 1)], '{:.12g}'.format)})"

    @property
    def interval_name(self) -> str:
        return f"{self.level * 100:.10g}% {'HDI' if self.hdi else 'interval'}"


class CoinReport:
    def __init__(self, heads: int, tails: int, question: Question) -> None:
        self.heads, self.tails, self.question = heads, tails, question
        self.posterior: pmf.Posterior | pmf.GridPosterior = (
            pmf.coin(heads, tails, question.prior)
            if question.grid is None
            else pmf.coin_grid(heads, tails, question.grid, question.prior)
        )
        self.interval = self.posterior.interval(question.level, hdi=question.hdi)
        self.region = self.posterior.highest_density_region(question.level) if question.hdi else None
        self.probability = self.posterior.probability_between(*question.between) if question.between else None

    def as_json(self) -> dict[str, Any]:
        question, posterior = self.question, self.posterior
        report: dict[str, Any] = {
            "heads": self.heads,
            "tails": self.tails,
            "grid": question.grid,
            "mean": posterior.mean,
            "median": posterior.median,
            "mode": posterior.mode,
            "sd": posterior.sd,
            "level": question.level,
            "hdi": question.hdi,
            "interval": self.interval,
        }
        if self.region:
            report["region"] = self.region
        if question.between:
            report |= {"between": question.between, "probability_between": self.probability}
        return report

    def lines(self) -> dict[str, str]:
        """The figures as a person reads them, by name."""
        question, posterior = self.question, self.posterior
        mode = posterior.mode
        lines = {
            "mean": rate_text(posterior.mean),
            "median": rate_text(posterior.median),
            "mode": "no single one" if mode is None else rate_text(mode),
            "sd": rate_text(posterior.sd),
            question.interval_name: rates_text([self.interval]),
        }
        if self.region and len(self.region) > 1:
            lines["without troughs"] = rates_text(self.region)
        if self.probability is not None:
            lines[question.range_name] = f"{self.probability:.6f}"
        return lines

    def write_pmf(self, path: str) -> None:
        assert isinstance(self.posterior, pmf.GridPosterior)
        rates, probabilities = (
            map(str, values) for values in (self.posterior.rates, self.posterior.probabilities)
        )
        write_rows(path, ["rate", "probability"], zip(rates, probabilities, strict=True))

    @property
    def warnings(self) -> list[Assumption]:
        found = []
        if isinstance(self.posterior, pmf.GridPosterior):
            smooth = pmf.coin(self.heads, self.tails, self.question.prior)
            # A grid of a few rates is a deliberate choice of hypotheses, not an approximation.
            if len(self.posterior.rates) > 100 and smooth.sd < COARSE * self.posterior.rates[1]:
                remedy = "raise ", Option("grid"), " or leave it out"
                found.append(Assumption("the posterior is narrower than the grid's step", remedy))
        shape, flips = self.question.prior.shape, self.heads + self.tails
        if shape and flips:
            low, high = pmf.coin(self.heads, self.tails).interval(0.999)
            near = np.append(shape.rates[(low < shape.rates) & (shape.rates < high)], [low, high])
            if np.isneginf(shape.log_weight(near)).all():
                what = f"the flips point to a rate near {self.heads / flips:.3g}, which the prior rules out"
                found.append(Assumption(f"{what}; the result lies at the edge of what the prior allows"))
        return found

    def curve(self) -> tuple[Floats, Floats]:
        """Rates over the part of 0 to 1 that matters, and the density (on a grid, the probability) of each."""
        low, high = self.posterior.quantile([UNSEEN, 1 - UNSEEN])
        low, high = min(low, self.interval[0]), max(high, self.interval[1])
        margin = max((high - low) * 0.2, 1e-13)
        if isinstance(self.posterior, pmf.GridPosterior):
            rates, margin = self.posterior.rates, max(margin, 2.5 * self.posterior.rates[1])
            seen = np.flatnonzero((low - margin <= rates) & (rates <= high + margin))
            seen = seen[:: len(seen) // (2 * POINTS) + 1]
            return rates[seen], self.posterior.probabilities[seen]
        rates = np.linspace(max(low - margin, 0), min(high + margin, 1), POINTS)
        return rates, _capped(self.posterior.density(rates))

    def prior_curve(self, rates: Floats) -> Floats:
        """The prior at the rates of `curve`, in the same units."""
        if self.question.grid is None:
            return _capped(pmf.coin(0, 0, self.question.prior).density(rates))
        prior = pmf.coin_grid(0, 0, self.question.grid, self.question.prior)
        return prior.probabilities[np.searchsorted(prior.rates, rates)]


def _capped(heights: Floats) -> Floats:
    """A density that is infinite at 0 or 1 is cut off, so that the rest of it can be seen."""
    finite = np.isfinite(heights)
    return heights if finite.all() else np.minimum(heights, np.quantile(heights[finite], 0.98))


def rate_text(rate: float) -> str:
    """Six decimals, or more where it takes more to tell a rate from 0 or 1."""
    distance = min(rate, 1 - rate)
    if distance >= 1e-3 or distance <= 0:
        return f"{rate:.6f}"
    return f"{rate:.5e}" if rate < 0.5 else f"{rate:.{min(3 - math.floor(math.log10(distance)), 16)}f}"


def rates_text(stretches: Sequence[tuple[float, float]], text: Callable[[float], str] = rate_text) -> str:
    return " and ".join(f"{text(low)} to {text(high)}" for low, high in stretches)
