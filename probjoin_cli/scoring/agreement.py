"""Whether the known outcomes bear out the estimates that the tables gave for the same people."""

from dataclasses import dataclass

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.errors import Assumption, Option, rounded
from probjoin_cli.scoring.model import Model

_STANDARD_ERRORS = 3
# With enough answers any gap is beyond chance, so it must also matter: this much in log-odds, or in people.
_LEAST_SHIFT, _LEAST_PEOPLE = 0.1, 5


@dataclass(frozen=True)
class Agreement:
    """Sums over the people whose outcome is known. It adds up across batches."""

    powers: Floats
    """(5, classes): the sums of the estimate to the power of 0 to 4."""
    outcomes: Floats
    """(2, classes): how many had each outcome, and the sum of their estimates of it."""

    @classmethod
    def of(cls, estimates: Floats, answers: Floats) -> "Agreement":
        by_class = estimates.T
        happened = answers.T
        squares = by_class * by_class
        powers = [np.ones_like(by_class), by_class, squares, squares * by_class, squares * squares]
        return cls(
            np.array([each.sum(axis=1) for each in powers]),
            np.array([each.sum(axis=1) for each in (happened, happened * by_class)]),
        )

    def __add__(self, other: "Agreement") -> "Agreement":
        return Agreement(self.powers + other.powers, self.outcomes + other.outcomes)

    def warnings(self, model: Model) -> list[Assumption]:
        return _warnings(self._gap_in_level(model) or self._gap_in_order())

    def _gap_in_level(self, model: Model) -> str | None:
        people, expected, squares = self.powers[:3]
        seen, variance = self.outcomes[0], expected - squares
        allowed = np.maximum(_STANDARD_ERRORS * np.sqrt(variance), _LEAST_SHIFT * variance).clip(
            _LEAST_PEOPLE
        )
        excess = (np.abs(seen - expected) / allowed)[: len(model.shown_classes)]
        if excess.max() <= 1:
            return None
        worst = int(excess.argmax())
        return (
            f"{seen[worst]:,.0f} of {people[worst]:,.0f} are {model.classes[worst]}, "
            f"where the tables expect {expected[worst]:,.0f}"
        )

    def _gap_in_order(self) -> str | None:
        """The total may be right though the wrong people have the high scores."""
        people, first, second, third, fourth = self.powers
        mean = first / np.maximum(people, 1)
        expected = second - mean * first
        seen = self.outcomes[1] - mean * self.outcomes[0]
        # The sum of p(1 - p)(p - mean)^2, multiplied out.
        variance = (third - fourth) - 2 * mean * (second - third) + mean**2 * (first - second)
        allowed = np.maximum(_STANDARD_ERRORS * np.sqrt(variance.clip(0)), expected / 2).clip(
            _LEAST_PEOPLE / 2
        )
        if (expected - seen <= allowed).all():
            return None
        return f"among {people[0]:,.0f} people, outcomes rise with the scores less than half as fast as they should"


@dataclass(frozen=True)
class AgreementOfMeans:
    """The same for a numeric outcome, whose spread only the known values show."""

    sums: Floats
    """Of 1, the estimate, what it misses by, and the square of that."""

    @classmethod
    def of(cls, estimates: Floats, answers: Floats) -> "AgreementOfMeans":
        misses = answers[:, 0] - estimates[:, 0]
        return cls(np.array([len(misses), estimates[:, 0].sum(), misses.sum(), misses @ misses]))

    def __add__(self, other: "AgreementOfMeans") -> "AgreementOfMeans":
        return AgreementOfMeans(self.sums + other.sums)

    def warnings(self, model: Model) -> list[Assumption]:
        people, (_, expected, miss, square) = self.sums[0], self.sums / self.sums[0]
        # As a share of the standard deviation, the least gap that matters is that of an even chance.
        if abs(miss) <= np.sqrt(square) * max(_STANDARD_ERRORS / np.sqrt(people), _LEAST_SHIFT / 2):
            return []
        seen, expected = (
            rounded(model.tables[0].in_own_units(each), 4) for each in (expected + miss, expected)
        )
        return _warnings(f"the mean of {people:,.0f} people is {seen}, where the tables expect {expected}")


def _warnings(finding: str | None) -> list[Assumption]:
    remedy = (
        "If those people are like the rest of the list, use ",
        Option("estimator", "learned"),
        "; if you know the rate of the whole list, give it with ",
        Option("target_rate"),
    )
    return [Assumption(f"the known outcomes contradict the tables: {finding}", remedy)] if finding else []
