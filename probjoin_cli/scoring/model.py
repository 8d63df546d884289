"""A frozen model: it turns a batch of people into a batch of scores, and no score depends on another row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats, Ints
from probjoin_cli.core.probability import off_zero, shifted
from probjoin_cli.core.quantity import Quantity
from probjoin_cli.core.tables import Table
from probjoin_cli.errors import Assumption, DataError, Option, UsageError
from probjoin_cli.estimators import BUILT_IN, Estimator, estimator_named
from probjoin_cli.evidence.base_rate import BaseRate
from probjoin_cli.evidence.lookup import Evidence, Lookup
from probjoin_cli.evidence.prepare import Prepared
from probjoin_cli.matching.matcher import Matched
from probjoin_cli.options import Settings


@dataclass(frozen=True)
class Seen:
    """How a model's own list was written, where a later list may leave that in doubt."""

    date_order: str | None = None
    zip_digits: int | None = None


@dataclass(frozen=True, eq=False)
class Calibration:
    results: Table
    """The known result of each group."""
    shifts: Floats
    """(groups + 1, classes), on the log scale. The last is for people in no group."""
    is_pinned: Bools
    """(groups + 1,): whether the list had anyone in it."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    lookup: Lookup
    base: BaseRate
    estimator_name: str
    parameters: Mapping[str, Any]
    weights: Mapping[str, float]
    """The weights that the user gave, by table."""
    defaults: Settings
    """The options that act when scoring, as they were when it was fitted."""
    seen: Seen = field(default_factory=Seen)
    shift: Floats | None = None
    """Added to every score on the log scale, to meet a target rate."""
    base_rate_error: Floats | None = None
    """(classes,): the standard error, in log-odds, that doubt about the tables' overall rates puts on every score."""
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    warnings: tuple[Assumption, ...] = ()
    outcome: str | None = None
    """Its name, if the tables give it one."""
    calibration: Calibration | None = None

    def __repr__(self) -> str:
        return f"Model({self.estimator_name}, tables={[table.name for table in self.tables]})"

    @property
    def prepared(self) -> tuple[Prepared, ...]:
        return self.lookup.prepared

    @property
    def tables(self) -> tuple[Table, ...]:
        return self.lookup.tables

    @property
    def classes(self) -> tuple[str, ...]:
        return self.prepared[0].table.classes

    @property
    def shown_classes(self) -> tuple[str, ...]:
        return self.tables[0].shown_classes

    @property
    def quantity(self) -> Quantity | None:
        return self.tables[0].quantity

    @property
    def score_name(self) -> str:
        return "estimate" if self.quantity else "probability"

    @property
    def is_shifted(self) -> bool:
        """Whether the level of the scores was given, and is not the tables'."""
        return self.shift is not None or self.calibration is not None

    def by_class(self, rates: Floats, is_change: bool = False) -> float | dict[str, float]:
        return self.tables[0].by_class(rates, is_change)

    def class_named(self, name: str | None) -> int:
        """The place of the class to show or to rank by, which several classes need."""
        if len(self.shown_classes) == 1:
            if name is not None:
                raise UsageError((Option("class_"), " is for outcomes with several classes"))
            return 0
        names = [each.casefold() for each in self.classes]
        if name is None or name.casefold() not in names:
            raise UsageError((Option("class_"), f" must be one of {', '.join(self.classes)}"))
        return names.index(name.casefold())

    def column_names(self, stem: str) -> list[str]:
        return [stem] if len(self.shown_classes) == 1 else [f"{stem}_{name}" for name in self.classes]

    @cached_property
    def estimator(self) -> Estimator:
        return estimator_named(self.estimator_name)(self.parameters, given_weights(self.weights, self.tables))

    def score(self, evidence: Evidence) -> Floats:
        """(rows, classes), from `model.lookup(cells)`."""
        scores = self.estimator.score(evidence)
        if self.estimator_name not in BUILT_IN:
            scores = self._checked(scores, len(evidence))
        if self.shift is not None:
            scores = shifted(off_zero(scores), self.shift)
        if self.calibration is not None and evidence.groups is not None:
            moved = shifted(off_zero(scores), self.calibration.shifts.T.take(evidence.groups, axis=1).T)
            scores = np.where(self.calibration.is_pinned.take(evidence.groups)[:, None], moved, scores)
        return scores

    def evidence_of(self, matched: Matched) -> Evidence:
        return self.lookup(matched.cells, matched.groups)

    def answers(self, matched: Matched) -> tuple[Ints, Floats]:
        """The rows whose outcome is known, and that outcome as (rows, classes)."""
        if matched.outcomes is None:
            return np.empty(0, np.intp), np.empty((0, len(self.classes)))
        rows = np.flatnonzero(matched.outcomes >= 0)
        if self.quantity and matched.values is not None:
            return rows, self.quantity.rates_of(matched.values[rows])
        return rows, np.eye(len(self.classes)).take(matched.outcomes[rows], axis=1).T

    def with_known(self, scores: Floats, matched: Matched) -> Floats:
        """The scores, with the outcome itself wherever that is known."""
        rows, answers = self.answers(matched)
        if len(rows):
            scores = scores.copy(order="K")
            scores[rows] = answers[:, : scores.shape[1]]
        return scores

    def _checked(self, scores: Any, rows: int) -> Floats:
        scores = np.array(scores, float)
        if scores.shape != (rows, len(self.classes)) or not (
            (scores >= 0).all() and np.allclose(scores.sum(axis=1), 1)
        ):
            raise DataError(
                f"the plug-in {self.estimator_name} must give each person a probability for each class, adding up to 1"
            )
        return scores


class Models(dict[str, Model]):
    """The models of several outcomes, by name."""


def models_in(saved: Model | Models) -> list[Model]:
    return [saved] if isinstance(saved, Model) else list(saved.values())


def given_weights(weights: Mapping[str, float], tables: tuple[Table, ...]) -> Floats:
    return np.array([weights.get(table.name, np.nan) for table in tables])
