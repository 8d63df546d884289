import re
from collections.abc import Sequence

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.matching.kinds.label import Kind, tidy

_MALE = "m male males man men boy boys männlich mann männer homme hommes masculin hombre hombres masculino"
_FEMALE = "f w female females woman women girl girls weiblich frau frauen femme femmes féminin mujer mujeres femenino"
_SEXES = dict.fromkeys(_MALE.split(), "male") | dict.fromkeys(_FEMALE.split(), "female")
_ANSWER = re.compile(
    r"(^|\|)(fe)?male($|\|)|^[a-z]$|^(other|unknown|divers|non-? ?binary|trans|intersex)|gender"
)
_BOTH = ("both", "both sexes", "all sexes", "all genders", "persons", "t", "btsx")


class Sex(Kind):
    """Other labels, such as X or a numeric code, match only themselves."""

    name, synonyms = "sex", "gender sexcode gendercode geschlecht sexe sexo"
    unevenness = 0.015

    def standardise(self, text: str) -> str:
        label = tidy(text)
        return _SEXES.get(label.strip("."), label)

    def recognises(self, label: str) -> bool:
        return bool(_ANSWER.search(label))

    def is_total(self, text: str) -> bool:
        return super().is_total(text) or tidy(text) in _BOTH

    def left_out(self, labels: Sequence[str]) -> float:
        sexes = {name for label in labels for name in label.split("|")} & {"male", "female"}
        return float(len(sexes) == 1 or len(labels) < 2)

    def usual_sizes(self, labels: Sequence[str]) -> Floats:
        return np.array([1.0 if "male" in label else 0.02 for label in labels])
