"""How well scores fit known outcomes, added up batch by batch in bounded memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.core.probability import FLOOR

_MILLION = 1_000_000
_MOST_SCORES = 1 << 15
_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Mean:
    people: int
    total: float
    squares: float

    @classmethod
    def of(cls, values: Floats) -> "Mean":
        return cls(len(values), float(values.sum()), float(values @ values))

    def __add__(self, other: "Mean") -> "Mean":
        return Mean(self.people + other.people, self.total + other.total, self.squares + other.squares)

    def report(self, name: str) -> dict[str, float | None]:
        mean = self.total / self.people
        spread = max(self.squares / self.people - mean**2, 0)
        return {name: mean, f"{name}_se": (spread / (self.people - 1)) ** 0.5 if self.people > 1 else None}


@dataclass(frozen=True)
class Ranking:
    """For one class: how many people with and without it have each score, as written with six decimals.

    Past a fixed number of distinct scores, the closest on the log-odds scale are merged.
    """

    scores: Floats
    yes: Floats
    no: Floats
    coarse: bool = False

    @classmethod
    def of(cls, scores: Floats, truth: Any) -> "Ranking":
        keys, counts = np.unique(np.rint(scores * _MILLION).astype(np.int32) * 2 + truth, return_counts=True)
        return cls._merged((keys >> 1) / _MILLION, counts * (keys & 1), counts * (~keys & 1), coarse=False)

    def __add__(self, other: "Ranking") -> "Ranking":
        scores, yes, no = (
            np.concatenate([getattr(self, n), getattr(other, n)]) for n in ("scores", "yes", "no")
        )
        order = np.argsort(scores, kind="stable")
        return self._merged(scores[order], yes[order], no[order], self.coarse or other.coarse)

    @classmethod
    def _merged(cls, scores: Floats, yes: Any, no: Any, coarse: bool) -> "Ranking":
        coarse = coarse or int(np.count_nonzero(np.diff(scores))) > _MOST_SCORES
        bins = np.floor(512 * np.log((scores + FLOOR) / (1 + FLOOR - scores))) if coarse else scores
        starts = np.flatnonzero(np.diff(bins, prepend=-np.inf))
        yeses, noes = (np.add.reduceat(each, starts).astype(float) for each in (yes, no))
        means = np.add.reduceat(scores * (yes + no), starts) / (yeses + noes) if coarse else scores[starts]
        return cls(means, yeses, noes, coarse)

    def auc(self) -> tuple[float, float] | None:
        """The area under the ROC curve and DeLong's standard error, or None if only one outcome was seen."""
        positives, negatives = self.yes.sum(), self.no.sum()
        if not (positives and negatives):
            return None
        beats = (np.cumsum(self.no) - self.no / 2) / negatives
        beaten = 1 - (np.cumsum(self.yes) - self.yes / 2) / positives
        area = self.yes @ beats / positives
        variance = self.yes @ (beats - area) ** 2 / (positives * max(positives - 1, 1))
        variance += self.no @ (beaten - area) ** 2 / (negatives * max(negatives - 1, 1))
        return float(area), float(variance**0.5)

    def calibration(self) -> list[dict[str, float]]:
        """People in tenths by score, with equal scores kept together."""
        people = self.yes + self.no
        return [
            {
                "people": int(n),
                "mean_score": expected / n,
                "observed": yes / n,
                "observed_se": (yes * (n - yes) / n**3) ** 0.5,
            }
            for n, expected, yes in tenths(np.array([people, people * self.scores, self.yes]))
        ]

    def gains(self) -> list[float] | None:
        """The share of those with the class who are in the top 0%, 5% ... 100% of the list by score."""
        return gains(self.yes + self.no, self.yes) if self.yes.any() else None


@dataclass(frozen=True)
class Grade:
    means: dict[str, Mean]
    rankings: tuple[Ranking, ...]

    @classmethod
    def of(cls, scores: Floats, outcomes: Ints, predictions: Ints, shown: int) -> "Grade":
        """`shown` is how many classes count: of yes and no, only the first."""
        truths = [outcomes == each for each in range(shown)]
        means = {
            "log_loss": Mean.of(log_losses(scores, outcomes)),
            "brier": Mean.of(np.sum([(scores[:, k] - truth) ** 2 for k, truth in enumerate(truths)], axis=0)),
            "accuracy": Mean.of((predictions == outcomes).astype(float)),
        }
        return cls(means, tuple(Ranking.of(scores[:, k], truth) for k, truth in enumerate(truths)))

    def __add__(self, other: "Grade") -> "Grade":
        means = {name: mean + other.means[name] for name, mean in self.means.items()}
        return Grade(means, tuple(a + b for a, b in zip(self.rankings, other.rankings, strict=True)))

    def report(self, classes: tuple[str, ...]) -> dict[str, Any]:
        """With several classes, AUC and calibration error are means over each class against the rest."""
        report: dict[str, Any] = {
            name: x for title, mean in self.means.items() for name, x in mean.report(title).items()
        }
        areas = [area for ranking in self.rankings if (area := ranking.auc())]
        report["auc"], report["auc_se"] = np.mean(areas, axis=0).tolist() if areas else (None, None)
        curves = [ranking.calibration() for ranking in self.rankings]
        errors = np.mean([calibration_error(curve) for curve in curves], axis=0).tolist()
        report["calibration_error"], report["calibration_error_se"] = errors
        for name, values in (
            ("calibration", curves),
            ("gains", [ranking.gains() for ranking in self.rankings]),
        ):
            report[name] = values[0] if len(values) == 1 else dict(zip(classes, values, strict=True))
        return report


def log_losses(scores: Floats, outcomes: Ints) -> Floats:
    """A score of 0 is taken as one in a million, so that one row cannot make the mean infinite."""
    return -np.log(np.maximum(scores[np.arange(len(outcomes)), outcomes], FLOOR))


def calibration_error(curve: list[dict[str, float]]) -> tuple[float, float]:
    people, scores, observed, errors = np.array([list(each.values()) for each in curve]).T
    shares = people / people.sum()
    return float(shares @ np.abs(scores - observed)), float(np.sqrt(shares**2 @ errors**2))


def tenths(sums: Floats) -> list[list[float]]:
    """From rows of sums by rising score, of which the first counts people: those sums for each tenth of them."""
    people = sums[0]
    tenth = ((np.cumsum(people) - people / 2) / people.sum() * _CALIBRATION_BINS).astype(int)
    return [each for each in np.transpose([np.bincount(tenth, row) for row in sums]).tolist() if each[0]]


def gains(people: Floats, amounts: Floats) -> list[float]:
    reached, found = (np.append(0, np.cumsum(each[::-1])) / each.sum() for each in (people, amounts))
    return [float(share) for share in np.interp(np.linspace(0, 1, 21), reached, found)]
