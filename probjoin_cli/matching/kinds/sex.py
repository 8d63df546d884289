import re
from collections.abc import Mapping, Sequence

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.errors import DataError
from probjoin_cli.matching.kinds.label import Kind, tidy

_MALE = "m h male males man men boy boys männlich mann männer homme hommes masculin hombre hombres masculino"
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
        """Statistics Canada's Men+ holds some non-binary people too."""
        label = tidy(text)
        return _SEXES.get(label.strip(".+"), label)

    def fits(self, text: str) -> bool:
        return self.standardise(text) in ("male", "female")

    def meanings(self, texts: Sequence[str]) -> Mapping[str, str]:
        """H is homme beside F, and then E is ensemble. Beside M it is hombre, and M is no man."""
        labels = set(map(tidy, texts))
        if {"h", "m"} <= labels and "f" not in labels:
            raise DataError(
                "beside H, the sex M could be male or mujer",
                'say which in probjoin.toml, with relabel = { sex = { H = "male", M = "female" } } '
                "for each table and list that is written so",
            )
        return {"e": "total"} if {"h", "f"} <= labels else {}

    def recognises(self, label: str) -> bool:
        return bool(_ANSWER.search(label))

    def is_total(self, text: str) -> bool:
        return super().is_total(text) or tidy(text) in _BOTH

    def left_out(self, labels: Sequence[str]) -> float:
        sexes = {name for label in labels for name in label.split("|")} & {"male", "female"}
        return float(len(sexes) == 1 or len(labels) < 2)

    def usual_sizes(self, labels: Sequence[str]) -> Floats:
        return np.array([1.0 if "male" in label else 0.02 for label in labels])
