import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.estimators.base import Average
from probjoin_cli.evidence.lookup import Evidence


class Entropy(Average):
    """A mean of the published rates in which surer rates weigh more.

    weight = 1 - H(rates) / log(classes); equal weights where every rate is as unsure as can be.
    """

    def amounts(self, evidence: Evidence) -> Floats:
        rates = evidence.published
        entropy = -(rates * np.log(np.maximum(rates, 1e-300))).sum(axis=2) / np.log(rates.shape[2])
        equal = evidence.matched * self.table_weights
        amounts = equal * np.where(entropy < 1 - 1e-12, 1 - entropy, 0)
        return np.where(amounts.any(axis=1, keepdims=True), amounts, equal)
