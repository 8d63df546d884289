"""A frozen model: it turns a batch of people into a batch of scores, and no score depends on another row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import off_zero, shifted
from probjoin_cli.core.tables import YES_NO, Table
from probjoin_cli.errors import Assumption, DataError
from probjoin_cli.estimators import BUILT_IN, Estimator, estimator_named
from probjoin_cli.evidence.base_rate import BaseRate
from probjoin_cli.evidence.lookup import Evidence, Lookup
from probjoin_cli.evidence.prepare import Prepared
from probjoin_cli.options import Settings


@dataclass(frozen=True)
class Seen:
    """How a model's own list was written, where a later list may leave that in doubt."""

    date_order: str | None = None
    zip_digits: int | None = None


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
        """The classes that get a column: of yes and no, only yes."""
        return self.classes[:1] if self.classes == YES_NO else self.classes

    def by_class(self, values: Floats) -> float | dict[str, float]:
        return self.tables[0].by_class(values)

    def column_names(self, stem: str) -> list[str]:
        return [stem] if self.classes == YES_NO else [f"{stem}_{name}" for name in self.classes]

    @cached_property
    def estimator(self) -> Estimator:
        return estimator_named(self.estimator_name)(self.parameters, given_weights(self.weights, self.tables))

    def score(self, evidence: Evidence) -> Floats:
        """(rows, classes), from `model.lookup(cells)`."""
        scores = self.estimator.score(evidence)
        if self.estimator_name not in BUILT_IN:
            scores = self._checked(scores, len(evidence))
        return scores if self.shift is None else shifted(off_zero(scores), self.shift)

    def _checked(self, scores: Any, rows: int) -> Floats:
        scores = np.array(scores, float)
        if scores.shape != (rows, len(self.classes)) or not (
            (scores >= 0).all() and np.allclose(scores.sum(axis=1), 1)
        ):
            raise DataError(
                f"the plug-in {self.estimator_name} must give each person a probability for each class, adding up to 1"
            )
        return scores


def given_weights(weights: Mapping[str, float], tables: tuple[Table, ...]) -> Floats:
    return np.array([weights.get(table.name, np.nan) for table in tables])
