from collections.abc import Mapping

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import off_zero
from probjoin_cli.estimators.base import LogLinear
from probjoin_cli.evidence.lookup import Evidence


class Ratio(LogLinear):
    """Pos/Neg: the product of the published rates over that of their complements.

    score = Pos / (Pos + Neg), which is Bayes' rule with every class equally common.
    """

    uses_base_rate = False
    textbook = True

    def intercept(self, evidence: Evidence) -> Floats:
        silent = ~self.weights(evidence).any(axis=1)
        return np.outer(np.log(evidence.base), silent).T

    def weights(self, evidence: Evidence) -> Floats:
        return evidence.matched * self.table_weights

    def terms(self, evidence: Evidence) -> Floats:
        return self.weights(evidence)[:, :, None] * np.log(off_zero(evidence.published))

    def extra_columns(self, evidence: Evidence) -> Mapping[str, Floats]:
        if len(evidence.base) > 2:
            return {}
        logits = self.logits(evidence)
        return {"ratio": np.exp(np.minimum(logits[:, 0] - logits[:, 1], 700))}
