"""A numeric outcome, put in the form of a rare yes/no one so that the same mathematics serves both.

The log-odds of a rare event are the log of its rate, so tables then multiply. From an origin far below, they add.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints

_STEPS_IN_A_DEVIATION, _MIDDLE_CODE = 64, 1 << 24


@dataclass(frozen=True)
class Quantity:
    """A mean is `origin + unit * rate`."""

    origin: float
    unit: float
    usual_rate: float
    deviation: float
    """The standard deviation among people, in the outcome's own units."""

    def rates_of(self, means: Any) -> Floats:
        """With a last axis of two classes."""
        rates = (np.asarray(means, float) - self.origin) / self.unit
        return np.stack([rates, 1 - rates], axis=-1)

    def means_of(self, rates: Any) -> Any:
        return self.origin + self.unit * rates

    @property
    def trials(self) -> float:
        """How many answers of yes or no would be as precise as one person's value."""
        return self.usual_rate * (1 - self.usual_rate) * (self.unit / self.deviation) ** 2

    @property
    def reach(self) -> float:
        """The log-odds that move it by as many standard deviations as 1 moves an even chance."""
        return self.deviation / (2 * self.unit * self.usual_rate * (1 - self.usual_rate))

    def codes_of(self, values: Floats) -> Ints:
        """Values as whole numbers from 0, so that people with nearly the same can be counted together. NaN is -1."""
        steps = (values - self.means_of(self.usual_rate)) / self.deviation * _STEPS_IN_A_DEVIATION
        codes = np.rint(steps).clip(-_MIDDLE_CODE, _MIDDLE_CODE) + _MIDDLE_CODE
        return np.nan_to_num(codes, nan=-1).astype(np.int32)

    def values_of(self, codes: Ints) -> Floats:
        return (
            self.means_of(self.usual_rate) + (codes - _MIDDLE_CODE) * self.deviation / _STEPS_IN_A_DEVIATION
        )
