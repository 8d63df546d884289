"""The user's choices, wherever they were made: options, keyword arguments, probjoin.toml or a saved model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import normalise, off_zero
from probjoin_cli.core.tables import YES_NO
from probjoin_cli.errors import UsageError
from probjoin_cli.matching import Matching

Rate = float | Mapping[str, float]


@dataclass(frozen=True)
class Settings:
    """None means that no choice was made. Each field is the option of the same name."""

    estimator: str | None = None
    known: str | None = None
    base_rate: Rate | None = None
    target_rate: Rate | None = None
    classes: Sequence[str] | None = None
    weights: Mapping[str, float] | None = None
    threshold: float | None = None
    columns: Mapping[str, str] | None = None
    as_of: date | None = None
    date_order: str | None = None
    min_match: float | None = None
    prefix: str | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 <= self.threshold < 1:
            raise UsageError(f"--threshold must be at least 0 and below 1, not {self.threshold:g}")
        if self.min_match is not None and not 0 <= self.min_match <= 1:
            raise UsageError(f"--min-match must be a fraction from 0 to 1, not {self.min_match:g}")
        if self.date_order not in (None, "dmy", "mdy"):
            raise UsageError(f"--date-order must be dmy or mdy, not {self.date_order!r}")
        for table, weight in (self.weights or {}).items():
            if not 0 <= weight <= 1e12:
                raise UsageError(f"--weight {table}={weight:g}: a weight must be a number, 0 or more")

    def over(self, defaults: Mapping[str, Any]) -> "Settings":
        """These settings, with `defaults` wherever no choice was made."""
        changes = {}
        for name in (each.name for each in fields(self)):
            chosen, default = getattr(self, name), defaults.get(name)
            if chosen is None:
                changes[name] = default
            elif name in ("weights", "columns") and default:
                changes[name] = {**default, **chosen}
        return replace(self, **changes)

    @property
    def matching(self) -> Matching:
        return Matching(dict(self.columns or {}), self.as_of, self.date_order)


def rates_by_class(rate: Rate, classes: tuple[str, ...], option: str) -> Floats:
    """A rate that the user gave, as one number per class."""
    if not isinstance(rate, Mapping):
        if classes != YES_NO:
            raise UsageError(
                f"{option} needs a rate for each class: {','.join(f'{c}=RATE' for c in classes)}"
            )
        if not 0 < rate < 1:
            raise UsageError(f"{option} must lie between 0 and 1, such as 0.3 or 30%, not {rate:g}")
        return off_zero(np.array([rate, 1 - rate]))
    given = {name.casefold(): value for name, value in rate.items()}
    if sorted(given) != sorted(name.casefold() for name in classes):
        wanted = "one number" if classes == YES_NO else f"exactly these classes: {', '.join(classes)}"
        raise UsageError(f"{option} names {', '.join(rate)}, but the tables need {wanted}")
    rates = np.array([given[name.casefold()] for name in classes], dtype=float)
    if not (rates > 0).all() or not math.isclose(rates.sum(), 1, abs_tol=0.021):
        raise UsageError(f"the rates of {option} must be above 0 and add up to 1, not {rates.sum():g}")
    return off_zero(normalise(rates))
