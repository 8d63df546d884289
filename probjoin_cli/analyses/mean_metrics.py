"""How well estimates fit the known values of a numeric outcome, added up batch by batch in bounded memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from probjoin_cli.analyses.metrics import Mean, calibration_error, gains, tenths
from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.quantity import Quantity

_BINS = 1 << 13


@dataclass(frozen=True)
class GradeOfMeans:
    sums: Floats
    """(4, bins) by estimate: of 1, the estimate, the value and its square. Both are taken from `centre`."""
    centre: float
    absolute: Mean
    products: Floats
    """(3, 3): the sums of the products of 1, the squared error and the squared value, with each other."""

    @classmethod
    def of(cls, scores: Floats, values: Floats, quantity: Quantity) -> "GradeOfMeans":
        centre = quantity.means_of(quantity.usual_rate)
        estimates, values = quantity.means_of(scores[:, 0]) - centre, values - centre
        bins = ((0.5 + np.arctan(estimates / quantity.deviation) / np.pi) * (_BINS - 1)).astype(int)
        sums = np.array([np.bincount(bins, each, _BINS) for each in (None, estimates, values, values**2)])
        terms = np.array([np.ones(len(values)), (estimates - values) ** 2, values**2])
        return cls(sums, centre, Mean.of(np.abs(estimates - values)), terms @ terms.T)

    def __add__(self, other: "GradeOfMeans") -> "GradeOfMeans":
        return GradeOfMeans(
            self.sums + other.sums,
            self.centre,
            self.absolute + other.absolute,
            self.products + other.products,
        )

    @property
    def variance(self) -> float:
        """Of the known values."""
        people, _, values, squares = self.sums.sum(axis=1)
        return float(max(squares / people - (values / people) ** 2, 0))

    def report(self, classes: tuple[str, ...]) -> dict[str, Any]:
        people = self.products[0, 0]
        means = self.products[0, 1:] / people
        covariance = (self.products[1:, 1:] / people - np.outer(means, means)) / max(people - 1, 1)
        rmse, report = float(means[0] ** 0.5), dict.fromkeys(("r2", "r2_se"))
        if self.variance > 1e-12 * means[1]:
            slopes = np.array([1, -means[0] / self.variance]) / self.variance
            report = {
                "r2": float(1 - means[0] / self.variance),
                "r2_se": float(max(slopes @ covariance @ slopes, 0) ** 0.5),
            }
        report |= {
            "rmse": rmse,
            "rmse_se": float(max(covariance[0, 0], 0) ** 0.5 / (2 * rmse)) if rmse else 0.0,
        }
        curve = [
            {
                "people": int(n),
                "mean_score": self.centre + estimates / n,
                "observed": self.centre + values / n,
                "observed_se": (max(squares - values**2 / n, 0)) ** 0.5 / n,
            }
            for n, estimates, values, squares in tenths(self.sums)
        ]
        error = dict(
            zip(("calibration_error", "calibration_error_se"), calibration_error(curve), strict=True)
        )
        return {
            **report,
            **self.absolute.report("mae"),
            **error,
            "calibration": curve,
            "gains": self._gains(),
        }

    def _gains(self) -> list[float] | None:
        """The share of the total that the top 0%, 5% ... 100% of the list have, if it is made of amounts."""
        people, amounts = self.sums[0], self.sums[2] + self.centre * self.sums[0]
        return gains(people, amounts) if amounts.min() > -1e-9 * amounts.sum() and amounts.sum() > 0 else None
