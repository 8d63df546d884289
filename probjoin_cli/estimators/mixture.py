from probjoin_cli.core.arrays import Floats
from probjoin_cli.estimators.base import Average
from probjoin_cli.evidence.lookup import Evidence


class Mixture(Average):
    """The mean of the published rates, with equal or given weights."""

    takes_means = True

    def amounts(self, evidence: Evidence) -> Floats:
        return evidence.matched * self.table_weights
