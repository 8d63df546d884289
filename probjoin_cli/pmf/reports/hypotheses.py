"""`pmf update`: a table of hypotheses in, their posterior out."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from probjoin_cli import pmf
from probjoin_cli.core.arrays import Floats
from probjoin_cli.errors import Assumption, DataError, Option
from probjoin_cli.io.numeric import HeldColumns
from probjoin_cli.io.people import People
from probjoin_cli.io.writing import write_rows
from probjoin_cli.matching.named import matcher, missing_column, named_column, usual_column

NAMES = ("hypothesis", "hypotheses")
PRIORS = ("prior", "priors", "prior probability", "prior weight")
WANTED = (*NAMES, *PRIORS, "likelihood")
MAX_STEPS_SHOWN = 6
_OBSERVE = Option("observe")
_REPEATED = re.compile(r"(.+)=(\d{1,13})")


class UpdateReport:
    def __init__(
        self, people: People, hypothesis: str | None, prior: str | None, observe: Sequence[str]
    ) -> None:
        usual_prior = usual_column(people, PRIORS)
        prior_column = None
        if prior != "flat":
            prior_column = named_column(people, prior) if prior else usual_prior
        if prior is None and prior_column is None:
            raise missing_column(
                people,
                "priors",
                "name it with ",
                Option("prior", "COLUMN"),
                ", or use ",
                Option("prior", "flat"),
            )
        name_column = named_column(people, hypothesis) if hypothesis else usual_column(people, NAMES) or 0
        if name_column == prior_column:
            raise missing_column(
                people, "hypotheses", "put their names first, or use ", Option("hypothesis", "COLUMN")
            )
        observed = [pair for text in observe for pair in _observations(people, text)] or [
            (column, 1) for column in _other_columns(people, {name_column, prior_column, usual_prior})
        ]
        priors = [] if prior_column is None else [prior_column]
        held = HeldColumns(people, [name_column, *priors, *dict(observed)])
        self.names = _names(people, held, name_column)
        if not observe:
            # A column of remarks is no likelihood.
            observed = [
                each for each in observed if re.search(r"\d", "".join(held.texts(each[0])))
            ] or observed
        likelihood_columns = list(dict(observed))
        numbers = {c: _weights(people, held, c, guessed=not observe) for c in [*priors, *likelihood_columns]}
        self.observations = [(people.header[column].strip(), times) for column, times in observed]
        try:
            self.result = pmf.update(
                np.ones(len(self.names)) if prior_column is None else numbers[prior_column],
                *(numbers[column] for column, _ in observed),
                times=[times for _, times in observed],
            )
        except DataError as error:
            raise error.but(place=people.name) from None

        self.warnings = []
        if not observe and len(observed) > 1 and np.allclose(sum(numbers[c] for c in likelihood_columns), 1):
            what = "each row's likelihoods add up to 1, as the outcomes of one trial do, and each column was counted"
            self.warnings.append(
                Assumption(f"{what} as observed once", ("name what you saw with ", _OBSERVE))
            )

    def columns(self) -> tuple[list[str], Floats]:
        """A header, and the probabilities under it: the prior, each step if there are few, the posterior."""
        result = self.result
        steps = self.observations[:-1] if len(self.observations) <= MAX_STEPS_SHOWN else []
        titles = [f"after {name}" + (f" x{times}" if times != 1 else "") for name, times in steps]
        values = np.vstack([result.prior, result.steps[: len(steps)], result.posterior])
        return ["hypothesis", "prior", *titles, "posterior"], values

    def write(self, path: str) -> None:
        prior, posterior = (
            map(repr, values.tolist()) for values in (self.result.prior, self.result.posterior)
        )
        write_rows(path, ["hypothesis", "prior", "posterior"], zip(self.names, prior, posterior, strict=True))

    def as_json(self) -> dict[str, Any]:
        def by_name(probabilities: Floats) -> dict[str, float]:
            return dict(zip(self.names, probabilities.tolist(), strict=True))

        return {
            "prior": by_name(self.result.prior),
            "posterior": by_name(self.result.posterior),
            "likeliest": self.names[self.result.posterior.argmax()],
            "log_marginal_likelihood": self.result.log_marginal_likelihood,
            "steps": [
                {"observation": name, "times": times, "posterior": by_name(step)}
                for (name, times), step in zip(self.observations, self.result.steps, strict=True)
            ],
        }


def _observations(people: People, text: str) -> list[tuple[int, int]]:
    """The columns and repeats in `red`, `red=3` or `red,brown=2`. A whole column name wins over both forms."""
    if text not in people.header:
        if "," in text:
            return [pair for part in text.split(",") for pair in _observations(people, part.strip())]
        if match := _REPEATED.fullmatch(text):
            return [(named_column(people, match[1]), int(match[2]))]
    return [(named_column(people, text), 1)]


def _other_columns(people: People, taken: set[int | None]) -> list[int]:
    others = [column for column, name in enumerate(people.header) if column not in taken and name.strip()]
    if not others:
        raise missing_column(people, "likelihoods", "add one for each observation")
    if any(map(matcher(["posterior"]), (people.header[column] for column in others))):
        raise DataError.at(
            people.name, "a posterior is no likelihood", ("name the likelihoods with ", _OBSERVE)
        )
    return others


def _names(people: People, held: HeldColumns, column: int) -> list[str]:
    names = [text.strip() for text in held.texts(column)]
    if not names:
        raise DataError.at(people.name, "there are no hypotheses under the header")
    held.require([bool(name) for name in names], "this hypothesis has no name")
    uses = Counter(names)
    held.require(
        [uses[name] == 1 for name in names], "this hypothesis is listed again below; keep one row of it"
    )
    held.require(
        [name.lower() not in ("total", "sum") for name in names], "a total is no hypothesis; remove it"
    )
    return names


def _weights(people: People, held: HeldColumns, column: int, guessed: bool) -> Floats:
    try:
        weights = held.numbers(column, fractions=True)
        held.require(weights >= 0, f"{people.header[column]!r} needs a number, zero or more, in every row")
    except DataError as error:
        raise (
            error.but(remedy=("to use only some columns, name them with ", _OBSERVE)) if guessed else error
        ) from None
    return weights
