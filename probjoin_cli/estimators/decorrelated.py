"""The default estimator. docs/estimators.md derives it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.estimators.base import Fitted, LogLinear, Training
from probjoin_cli.estimators.weights import WeightFitter, mimicked
from probjoin_cli.evidence.lookup import Evidence, members

_MOST_PATTERNS = 16


class Decorrelated(LogLinear):
    """Bayes' rule with weights, found from the list itself, that undo double counting.

    score = softmax(log base rate + sum of weight * evidence), with weights for each set of matched tables.
    """

    profiles = 1 << 16
    takes_means = True

    def __init__(self, parameters: Mapping[str, Any], given: Floats) -> None:
        super().__init__(parameters, given)
        self._by_pattern = {
            sum(1 << table for table in each["tables"]): np.array(each["weights"])
            for each in parameters["patterns"]
        }

    @classmethod
    def fit(cls, training: Training) -> Fitted:
        lookup, everyone = training.lookup, training.summary.everyone
        voices = lookup.overlap.voices
        if len(set(voices)) == 1:
            return Fitted({"patterns": [], "sources": []})
        fitter = WeightFitter(training)
        general = fitter.for_everyone()

        sets, which = fitter.evidence.patterns
        people = np.bincount(which, everyone.weights)
        several = [
            p for p in np.argsort(-people, kind="stable") if len({voices[t] for t in members(sets[p])}) > 1
        ]
        runner_up = people[several[_MOST_PATTERNS]] if len(several) > _MOST_PATTERNS else 0
        patterns = []
        for place in several[:_MOST_PATTERNS]:
            tables = members(sets[place])
            # A set's own fit fades out as it nears the cut, so that changing places moves nobody.
            lead = 1 - runner_up / people[place]
            fallback = mimicked([general], tables, voices, training.given)
            weights = lead * fitter.for_set(tables) + (1 - lead) * fallback
            patterns.append({"tables": tables, "weights": weights.tolist()})
        return Fitted({"patterns": patterns, "sources": [general]})

    def multipliers(self, evidence: Evidence) -> Floats:
        sets, which = evidence.patterns
        voices = evidence.lookup.overlap.voices
        by_set = np.ones((len(self.given), len(sets)))
        for place, bits in enumerate(sets.tolist()):
            if (weights := self._by_pattern.get(bits)) is None:
                weights = mimicked(self.parameters["sources"], members(bits), voices, self.given)
                if len(self._by_pattern) < 1 << 16:
                    self._by_pattern[bits] = weights
            by_set[:, place] = weights
        return by_set.T if len(sets) == 1 else by_set.take(which, axis=1).T
