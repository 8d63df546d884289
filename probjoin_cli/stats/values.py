"""Each row's rates, count and precision."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats
from probjoin_cli.core.numerals import NOT_A_NUMBER, read_numbers
from probjoin_cli.errors import DataError
from probjoin_cli.matching.kinds.label import tidy
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import MEASURES, Spec, listed, refusal, toml_value
from probjoin_cli.stats.suppression import Withheld, highest_rates
from probjoin_cli.stats.units import confidence_of, count_unit_of, decimal_of, scale_of

_DIVISORS: dict[Any, float] = {"fraction": 1, "percent": 100}
_ROUNDING = 0.03
_MOST_PEOPLE = 1e12


@dataclass(frozen=True)
class Values:
    rates: Floats
    """(rows, classes): NaN throughout where the cell is missing."""
    counts: Floats | None
    sizes: Floats | None

    def __getitem__(self, rows: Any) -> "Values":
        return Values(*(None if each is None else each[rows] for each in vars(self).values()))  # type: ignore[arg-type]


class ValueReader:
    """For a sheet in which each entry of the spec names one column. `spec` gains the units that are detected."""

    def __init__(self, sheet: Sheet, spec: Spec, places: dict[str, list[int]]) -> None:
        self._sheet, self.spec, self._places = sheet, spec, places
        self.rounding = 0.0
        """Half the last decimal that the rates need, once they are read."""
        self.withheld: Withheld | None = None
        """Set on reading, if some rows have no rate."""
        self._decimal = spec.decimal or decimal_of(
            sheet, [column for each in places.values() for column in each]
        )
        if self._decimal == ",":
            self.spec = replace(spec, decimal=",")

    def read(self) -> Values:
        counts = self._counts("denominator" if self.spec.numerator else "count")
        divisor: Any = 1.0
        if self.spec.numerator:
            assert counts is not None
            events = self._counts("numerator")
            assert events is not None
            self._require(~(events > counts), "numerator", "is more than its denominator")
            rates = np.divide(events, counts, out=np.full_like(counts, np.nan), where=counts > 0)[:, None]
        else:
            entry = "classes" if self.spec.classes else "rate"
            rates = self._numbers(entry)
            scale = self.spec.scale or scale_of(self._sheet, self.spec, self._places[entry], rates)
            self.spec = replace(self.spec, scale=scale)
            if scale == "count":
                if not self.spec.classes or self.spec.remainder:
                    raise DataError(
                        f'{self._sheet.file}: scale = "count" is for a column of people in each class'
                    )
                counts = self._plausible(rates.sum(axis=1), entry)
                divisor = np.where(counts > 0, counts, np.nan)[:, None]
            else:
                divisor = _DIVISORS.get(scale) or float(scale)
                self.rounding = _half_last_decimal(rates) / divisor
            rates = rates / divisor
            self._require(~(rates > 1 + 1e-9), entry, f"is above the whole, at scale = {toml_value(scale)}")
        rates = self._shares(rates) if self.spec.classes else np.hstack([rates, 1 - rates]).clip(0, 1)
        if counts is not None:
            rates[counts == 0] = np.nan
        if np.isnan(rates[:, 0]).any():
            self.withheld = self._withheld(rates[:, 0], counts, divisor)
        if counts is not None:
            # A count is withheld because it is small.
            counts = _filled(counts, np.nanmin)
        return Values(rates, counts, self._sizes(rates[:, 0], counts, divisor))

    def _withheld(self, rates: Floats, counts: Floats | None, divisor: Any) -> Withheld:
        spec, unknown = self.spec, np.full(len(rates), np.nan)
        people = unknown if counts is None else counts
        if spec.classes:
            return Withheld(people, unknown)
        marks = self._sheet.columns[self._places["numerator" if spec.numerator else "rate"][0]]
        scale = None if spec.numerator else divisor
        some = np.where(people > 0, people, np.nan)
        highest = highest_rates(
            marks, rates, some, self._sheet.notes, spec.suppressed_below, scale, self._decimal
        )
        return Withheld(people, highest)

    def _numbers(self, entry: str) -> Floats:
        """(rows, columns), with NaN for a missing number."""
        marks = set(map(tidy, self.spec.missing or ()))
        columns = []
        for column in self._places[entry]:
            texts, places = self._sheet.columns[column].present()
            numbers = read_numbers(texts, self._decimal)
            for place, label in enumerate(map(tidy, texts) if marks or self.spec.dash == "zero" else ()):
                if label in marks:
                    numbers[place] = np.nan
                elif label == "-" and self.spec.dash == "zero":
                    numbers[place] = 0
            columns.append(numbers[places])
        values = np.stack(columns, axis=1)
        self._require(
            values != NOT_A_NUMBER,
            entry,
            "is not a number; mend it, or list it under missing in probjoin.toml",
        )
        self._require(~(values < 0) | (entry == "low"), entry, "is negative")
        return values

    def _require(self, ok: Bools, entry: str, problem: str) -> None:
        if not ok.all():
            row, place = np.argwhere(~ok.reshape(len(ok), -1))[0]
            text = self._sheet.columns[self._places[entry][place]].text(row)
            raise DataError.at(
                self._sheet.where(row), f"the {entry.replace('classes', 'rate')} {text[:40]!r} {problem}"
            )

    def _counts(self, entry: str) -> Floats | None:
        if entry not in self._places:
            return None
        unit = self.spec.count_unit or count_unit_of(self._sheet, self._places[entry][0])
        self.spec = replace(self.spec, count_unit=unit)
        return self._plausible(np.minimum(self._numbers(entry)[:, 0], 1e100) * min(unit or 1, 1e100), entry)

    def _plausible(self, counts: Floats, entry: str) -> Floats:
        self._require(
            ~((counts > _MOST_PEOPLE) | ((counts > 0) & (counts < 1e-9))), entry, "is no number of people"
        )
        return counts

    def _shares(self, rates: Floats) -> Floats:
        """Suppressed classes share what the others leave. Each row is then made to add up to 1."""
        if self.spec.remainder:
            rates = np.hstack([rates, np.full((len(rates), 1), np.nan)])
        hidden = np.isnan(rates)
        totals = np.nansum(rates, axis=1)
        self._require(
            totals <= 1 + _ROUNDING, "classes", "and the other classes add up to more than the whole"
        )
        complete = totals[~hidden.any(axis=1) & (totals > 0)]
        if len(complete) and np.median(complete) < 1 - _ROUNDING:
            problem = (
                f"the classes add up to only {np.median(complete):.0%}; list them all, or name the remainder"
            )
            raise refusal(self._sheet.file, problem, replace(self.spec, remainder="other"))
        left = np.maximum(1 - totals, 0) / np.maximum(hidden.sum(axis=1), 1)
        rates = np.where(hidden, left[:, None], rates)
        totals = rates.sum(axis=1)
        return rates / np.where(hidden.all(axis=1) | (totals == 0), np.nan, totals)[:, None]

    def _sizes(self, rates: Floats, counts: Floats | None, divisor: Any) -> Floats | None:
        """The size of the simple random sample that would be as precise."""
        entry = next((entry for entry in MEASURES[4:] if entry in self._places), None)
        if entry is None:
            return counts
        errors = self._numbers(entry)[:, 0]
        if entry == "low":
            errors = np.abs(self._numbers("high")[:, 0] - errors) / 2
        if entry != "standard_error":
            from statistics import NormalDist

            usual = 0.95 if entry == "low" else 0.9
            confidence = self.spec.confidence or confidence_of(self._sheet, self._places[entry][0], usual)
            self.spec = replace(self.spec, confidence=confidence)
            errors = errors / NormalDist().inv_cdf((1 + confidence) / 2)
        if self.spec.numerator:
            raise DataError.at(self._sheet.file, f"{entry} is that of a rate column, and this table has none")
        errors = np.where(errors > 0, errors / np.ravel(divisor), np.nan)
        if (errors > 0.7).sum() > (errors <= 0.7).sum():
            problem = f"the {entry} column is too large to be on the rate's scale"
            without = replace(self.spec, margin_of_error="", standard_error=None, low=None, high=None)
            raise refusal(self._sheet.file, problem, without)
        errors = errors.clip(1e-7, 0.5)
        # A published 0% still has a margin, which a rate of exactly 0 could not.
        inside = np.clip(rates, errors, 1 - errors)
        sizes = inside * (1 - inside) / errors**2
        if np.isnan(sizes).all():
            return counts
        return _filled(sizes if counts is None else np.where(np.isnan(sizes), counts, sizes), np.nanmedian)


def measure_places(sheet: Sheet, spec: Spec) -> dict[str, list[int]]:
    """The columns that each entry names."""
    entries = [entry for entry in (*MEASURES, "classes") if listed(getattr(spec, entry))]
    return {entry: [sheet.place(name, entry) for name in listed(getattr(spec, entry))] for entry in entries}


def _half_last_decimal(numbers: Floats) -> float:
    numbers = numbers[np.isfinite(numbers)]
    for decimals in range(7):
        if np.abs(numbers - numbers.round(decimals)).max(initial=0) < 1e-12:
            return 0.5 / 10**decimals
    return 0.0


def _filled(values: Floats, stand_in: Any) -> Floats | None:
    given = values[values > 0]
    return np.where(np.isnan(values), stand_in(given), values) if len(given) else None
