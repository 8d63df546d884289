"""The priors of `pmf coin`: by name, or from a table of weights."""

import re

import numpy as np

from probjoin_cli.errors import DataError, Option, UsageError
from probjoin_cli.io.numeric import HeldColumns
from probjoin_cli.io.people import People
from probjoin_cli.matching.named import missing_column, usual_column
from probjoin_cli.pmf import Prior

RATES = ("rate", "p", "hypothesis", "theta", "bias", "x", "value")
WEIGHTS = ("weight", "weights", "prior", "density", "probability")
WANTED = (*RATES, *WEIGHTS)
_NAMED = {
    "flat": Prior.flat(),
    "uniform": Prior.flat(),
    "peaked": Prior.peaked(),
    "jeffreys": Prior.beta(0.5, 0.5),
}
_BETA = re.compile(r"beta(?:[:=( ](.*))?")


def named_prior(text: str) -> Prior | None:
    """The prior that a name such as `peaked` or `beta:2,5` stands for; None if the text is no such name."""
    name = text.strip().lower()
    if not (match := _BETA.fullmatch(name)) or re.search(r"\.[a-z]{2}", name):
        return _NAMED.get(name)
    try:
        a, b = map(float, (match[1] or "").removesuffix(")").split(","))
    except ValueError:
        raise UsageError(
            (Option("prior", text), ": a Beta prior is written beta:A,B, such as beta:2,5")
        ) from None
    return Prior.beta(a, b)


def read_prior(people: People) -> Prior:
    """A table of rates and weights, or of weights alone at evenly spaced rates."""
    rate_column, weight_column = _columns(people)
    held = HeldColumns(people, [weight_column] if rate_column is None else [rate_column, weight_column])
    weights = held.numbers(weight_column, fractions=True)
    held.require(weights >= 0, "each weight must be a number, zero or more")
    rates = None
    if rate_column is not None:
        rates = held.numbers(rate_column, fractions=True)
        held.require((rates >= 0) & (rates <= 1), "each rate must be from 0 to 1, such as 0.45 or 45%")
        firsts = np.unique(rates, return_index=True)[1]
        held.require(
            np.isin(np.arange(len(rates)), firsts), "this rate already has a weight; keep one of them"
        )
    try:
        return Prior.from_weights(weights, rates)
    except DataError as error:
        raise DataError(f"{people.name}: {error}") from None


def _columns(people: People) -> tuple[int | None, int]:
    width = len(people.header)
    if all(re.fullmatch(r"[\d.,%/ ]+(e[-+]?\d+)?", name, re.IGNORECASE) for name in people.header):
        raise DataError.at(people.name, "the first line holds numbers", "put the header rate,weight above it")
    rates, weights = usual_column(people, RATES), usual_column(people, WEIGHTS)
    if width == 1 and rates is None:
        return None, 0
    if width == 2 and (rates, weights) != (None, None):
        return (1 - weights, weights) if weights is not None else (rates, 1 - (rates or 0))
    if rates is None or weights is None:
        raise missing_column(people, "weights" if weights is None else "rates", "name them rate and weight")
    return rates, weights
