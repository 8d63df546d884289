"""Each row's rates, count and precision."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats
from probjoin_cli.core.numerals import NOT_A_NUMBER, decimal_mark
from probjoin_cli.errors import DataError
from probjoin_cli.matching.kinds.label import tidy
from probjoin_cli.stats.account import Account, counted
from probjoin_cli.stats.across import Places
from probjoin_cli.stats.arithmetic import Ratio, half_last_digit, ratio_for
from probjoin_cli.stats.figures import read_figures
from probjoin_cli.stats.precision import limits_in, margin_of_a_share, sizes_worth, standard_errors
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import BLANK, MEANS, PRECISIONS, Spec, listed, question, toml_value
from probjoin_cli.stats.suppression import Withheld, highest_rates
from probjoin_cli.stats.units import as_shown_percents, confidence_of, own_unit, scale_of, unit_in_notes

_DIVISORS: dict[Any, float] = {"fraction": 1, "percent": 100}
_ROUNDING = 0.03
_MOST_PEOPLE, _LARGEST_MEAN = 1e12, 1e15


@dataclass(frozen=True)
class Values:
    rates: Floats
    """(rows, classes): NaN throughout where the cell is missing."""
    counts: Floats | None
    sizes: Floats | None

    def __getitem__(self, rows: Any) -> "Values":
        return Values(*(None if each is None else each[rows] for each in vars(self).values()))  # type: ignore[arg-type]


def numbers_in(sheet: Sheet, spec: Spec, column: int, decimal: str, what: str) -> Floats:
    """NaN for a missing number. `what` is what an error calls one."""
    texts, places = sheet.columns[column].present()
    numbers, marks = read_figures(texts, decimal), set(map(tidy, spec.missing or ()))
    for place, label in enumerate(map(tidy, texts) if marks or spec.dash == "zero" else ()):
        if label in marks:
            numbers[place] = np.nan
        elif label == "-" and spec.dash == "zero":
            numbers[place] = 0
    numbers = numbers[places]
    problem = "is not a number; mend it, or list it under missing in probjoin.toml"
    _require(numbers != NOT_A_NUMBER, sheet, column, what, problem)
    _require(
        ~(numbers < 0) | (what in ("low", "mean") or (what == "high" and spec.scale == MEANS)),
        sheet,
        column,
        what,
        "is negative; keep the rows of one measure with where",
    )
    return numbers


def _require(ok: Bools, sheet: Sheet, column: int, what: str, problem: str) -> None:
    if not ok.all():
        row = int(ok.argmin())
        raise DataError.at(sheet.where(row), f"the {what} {sheet.columns[column].text(row)[:40]!r} {problem}")


class ValueReader:
    """First `read_rates`, which the search for counts needs, and then `read`. `spec` gains the units found."""

    def __init__(self, sheet: Sheet, spec: Spec, places: Places, free: list[int], account: Account) -> None:
        self._sheet, self.spec, self.places, self._free, self._account = sheet, spec, places, free, account
        self.rounding = 0.0
        """Half the last decimal that the rates need."""
        self.out_of: Any = 1.0
        """What the rates were printed out of."""
        self.withheld: Withheld | None = None
        self.has_errors = False
        self.deviation: float | None = None
        """Among people, for a table of means that shows it."""
        self._own_counts: Floats | None = None
        texts = [text for column in listed(places) for text in sheet.columns[column].some()]
        self._decimal_shown = spec.decimal or decimal_mark(texts)
        self._decimal = self._decimal_shown or sheet.decimal_of(
            listed(places.get("rate") or places.get("classes") or places)
        )
        if self._decimal == ",":
            self.spec = replace(spec, decimal=",")

    @cached_property
    def ratio(self) -> Ratio | None:
        """The columns whose ratio the rate is."""
        if not self.spec.rate or self.spec.across or self.spec.scale == MEANS:
            return None
        units = {column: own_unit(self._sheet, column) for column in self._free}
        return ratio_for(self._sheet, self.places["rate"][0][0], units)

    def read_rates(self) -> Floats:
        """(rows, classes)"""
        if self.spec.scale == MEANS:
            means = self._sums("rate")
            self._require(~(np.abs(means) > _LARGEST_MEAN), "rate", "is too large")
            self.rounding = half_last_digit(means)
            return np.hstack([means, 1 - means])
        if self.spec.numerator:
            counts = self._own_counts = self._people("denominator")
            events = self._people("numerator")
            self._refuse_more_than_all(events > counts)
            rates = np.divide(events, counts, out=np.full_like(counts, np.nan), where=counts > 0)[:, None]
        else:
            rates = self._scaled("classes" if self.spec.classes else "rate")
        return self._shares(rates) if self.spec.classes else np.hstack([rates, 1 - rates]).clip(0, 1)

    def read(self, rates: Floats) -> Values:
        counts = self._own_counts
        if counts is None and "count" in self.places:
            counts = self._people("count")
        if counts is not None:
            rates[counts == 0] = np.nan
        if np.isnan(rates[:, 0]).any() and self.spec.scale != MEANS:
            self.withheld = self._withheld(rates[:, 0], counts)
        sizes = self._sizes(rates[:, 0], counts)
        if counts is None or (filled := _filled(counts, np.nanmin)) is None:
            return Values(rates, None, sizes)
        # A count is withheld because it is small.
        is_withheld = np.isnan(counts) & ~np.isnan(rates[:, 0])
        if blank := int(is_withheld.sum()):
            self._account.aside(f"the blank count of {counted(blank, 'row')}; the smallest count stands in")
        return Values(rates, np.where(is_withheld, filled, np.nan_to_num(counts)), sizes)

    def _refuse_more_than_all(self, rows: Bools) -> None:
        texts = self._sheet.columns[self.places["numerator"][0][0]][rows].present()[0]
        remedy = f"to leave out the {counted(int(rows.sum()), 'row')} like it, say missing = {toml_value(texts[:20])}"
        problem = "is more than its denominator"
        self._require(~rows, "numerator", f"{problem}; {remedy}" if len(texts) <= 20 else problem)

    def _scaled(self, entry: str) -> Floats:
        spec, numbers = self.spec, self._sums(entry)
        scale = spec.scale or (
            "count" if spec.pivot and spec.classes and not (numbers % 1 > 0).any() else None
        )
        columns = [each[0] for each in self.places[entry]]
        if scale is None:
            scale, self._account.reasons["scale"] = scale_of(
                self._sheet, spec, columns, numbers, lambda: self.ratio
            )
        self.spec = replace(spec, scale=scale)
        if scale == "percent" and not spec.across:
            numbers = as_shown_percents(self._sheet, columns, numbers)
        if scale == "count":
            counts = self._own_counts = self._people_in_classes(numbers)
            self.out_of = np.where(counts > 0, counts, np.nan)[:, None]
        else:
            self.out_of = _DIVISORS.get(scale) or float(scale)
            self.rounding = half_last_digit(numbers) / self.out_of
            self._refuse_doubtful_points(entry)
        rates = numbers / self.out_of
        self._require(~(rates > 1 + 1e-9), entry, f"is above the whole, at scale = {toml_value(scale)}")
        return rates

    def _refuse_doubtful_points(self, entry: str) -> None:
        column = self.places[entry][0][0]
        has_points = any("." in text for text in self._sheet.columns[column].some())
        if (
            self.out_of > 1000
            and has_points
            and not self._decimal_shown
            and self._sheet.decimal_for_people(column)
        ):
            problem = "nothing shows whether a rate such as 4.721 is near 5 or near 5,000"
            raise question(self._sheet.file, problem, replace(self.spec, decimal=BLANK), decimal='"." or ","')

    def _people_in_classes(self, numbers: Floats) -> Floats:
        if not self.spec.classes or self.spec.remainder:
            raise DataError.at(self._sheet.file, 'scale = "count" is for a column of people in each class')
        counts = numbers.sum(axis=1)
        for whole, scale in ((1, "fraction"), (100, "percent")):
            if (numbers % 1 > 0).any() and not (np.abs(counts[counts > 0] / whole - 1) > _ROUNDING).any():
                problem = f'scale = "count" is for people, but the classes add up to {whole} in every row'
                raise question(self._sheet.file, problem, replace(self.spec, scale=scale))
        return self._plausible(counts, "classes")

    def _withheld(self, rates: Floats, counts: Floats | None) -> Withheld:
        spec, unknown = self.spec, np.full(len(rates), np.nan)
        people = unknown if counts is None else counts
        if spec.classes:
            return Withheld(people, unknown)
        marks = self._sheet.columns[self.places["numerator" if spec.numerator else "rate"][0][0]]
        scale = None if spec.numerator else self.out_of
        some = np.where(people > 0, people, np.nan)
        highest = highest_rates(
            marks, rates, some, self._sheet.notes, spec.suppressed_below, scale, self._decimal
        )
        return Withheld(people, highest)

    def _terms(self, entry: str, columns: list[int]) -> Floats:
        """(columns, rows)"""
        what = (
            "mean"
            if entry == "rate" and self.spec.scale == MEANS
            else entry.replace("classes", "rate").replace("_", " ")
        )
        return np.array(
            [numbers_in(self._sheet, self.spec, c, self._decimal_in(entry, c), what) for c in columns]
        )

    def _decimal_in(self, entry: str, column: int) -> str:
        is_count = entry in ("count", "numerator", "denominator", "sample_size") and not self._unit(entry)
        return (is_count and self._sheet.decimal_for_people(column)) or self._decimal

    def _sums(self, entry: str) -> Floats:
        """(rows, classes), or one column. A sum that lacks a term is missing."""
        return np.stack([self._terms(entry, columns).sum(axis=0) for columns in self.places[entry]], axis=1)

    def _require(self, ok: Bools, entry: str, problem: str) -> None:
        for columns, of_slot in zip(self.places[entry], ok.reshape(len(ok), -1).T, strict=False):
            _require(of_slot, self._sheet, columns[0], entry.replace("classes", "rate"), problem)

    def _unit(self, entry: str) -> float | None:
        """A header's unit is its column's alone. A title's is that of every count of people but a sample's."""
        own = own_unit(self._sheet, self.places[entry][0][0])
        if entry == "sample_size":
            return own
        if entry == "numerator" and (own or own_unit(self._sheet, self.places["denominator"][0][0])):
            return own or unit_in_notes(self._sheet)
        return self.spec.count_unit or own or unit_in_notes(self._sheet)

    def _people(self, entry: str) -> Floats:
        for column in self.places[entry][0]:
            is_share = self._sheet.columns[column].each(lambda text: text.endswith("%"))
            _require(
                ~is_share, self._sheet, column, entry, "is a share, not people; keep other rows with where"
            )
        unit = self._unit(entry)
        if unit and entry in ("count", "denominator") and not self.spec.count_unit:
            self.spec, self._account.reasons["count_unit"] = (
                replace(self.spec, count_unit=unit),
                "the file says so",
            )
        return self._plausible(np.minimum(self._sums(entry)[:, 0], 1e100) * min(unit or 1, 1e100), entry)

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
            raise question(self._sheet.file, problem, replace(self.spec, remainder="other"))
        left = np.maximum(1 - totals, 0) / np.maximum(hidden.sum(axis=1), 1)
        rates = np.where(hidden, left[:, None], rates)
        totals = rates.sum(axis=1)
        return rates / np.where(hidden.all(axis=1) | (totals == 0), np.nan, totals)[:, None]

    def _sizes(self, rates: Floats, counts: Floats | None) -> Floats | None:
        """From each rate's precision, else its respondents, else its people."""
        sizes = counts
        if "sample_size" in self.places:
            sizes = self._people("sample_size")
        sizes = None if sizes is None else _filled(np.where(sizes > 0, sizes, np.nan), np.nanmin)
        errors = self._errors(rates, counts)
        if self.spec.scale == MEANS:
            return self._sizes_of_means(sizes, errors)
        if errors is None or np.isnan(worth := sizes_worth(rates, errors)).all():
            return sizes
        return _filled(worth if sizes is None else np.where(np.isnan(worth), sizes, worth), np.nanmedian)

    def _sizes_of_means(self, people: Floats | None, errors: Floats | None) -> Floats | None:
        """1 / error² where the errors are known, and else the people."""
        if "standard_deviation" in self.places:
            squares = np.minimum(self._sums("standard_deviation")[:, 0], _LARGEST_MEAN) ** 2
            weights = np.where(squares > 0, 1 if people is None else people, 0)
            # A small cell's own deviation is too unsure to weigh it by, so all share one.
            self.deviation = (
                float(np.nan_to_num(squares) @ weights / weights.sum()) ** 0.5 if weights.any() else None
            )
        if errors is None or not (errors > 0).any():
            return people
        self.has_errors = True
        errors = np.where(errors > 0, errors.clip(1e-30, _LARGEST_MEAN), np.nan)
        if self.deviation is None and people is not None and "sample_size" in self.places:
            self.deviation = float(np.nanmedian(errors * people**0.5))
        return _filled(errors**-2, np.nanmedian)

    def _errors(self, rates: Floats, counts: Floats | None) -> Floats | None:
        entry = next((entry for entry in PRECISIONS if entry in self.places), None)
        if entry is None or entry == "denominator_margin":
            return None
        if entry == "numerator_margin":
            assert counts is not None
            errors = margin_of_a_share(rates, counts, self._margin("numerator"), self._margin("denominator"))
        elif self.spec.numerator:
            raise DataError.at(self._sheet.file, f"{entry} is that of a rate column, and this table has none")
        else:
            errors = self._half_widths(entry) / np.ravel(self.out_of)
        if entry != "standard_error":
            usual = 0.95 if entry == "low" else 0.9
            confidence = self.spec.confidence or confidence_of(self._sheet, self.places[entry][0][0], usual)
            self.spec, errors = replace(self.spec, confidence=confidence), standard_errors(errors, confidence)
        if (
            (errors > 0.7).sum() > (errors <= 0.7).sum()
            and not self.spec.numerator
            and self.spec.scale != MEANS
        ):
            problem = f"the {entry} column is too large to be on the rate's scale"
            without = replace(
                self.spec, margin_of_error="", standard_error=None, low=None, high=None, confidence=None
            )
            raise question(self._sheet.file, problem, without)
        return errors

    def _half_widths(self, entry: str) -> Floats:
        if entry != "low":
            return self._sums(entry)[:, 0]
        (low,), (high,) = self.places["low"][0], self.places["high"][0]
        lows, highs = limits_in(self._sheet, low, self._decimal)
        if np.isnan(lows).all() or not np.array_equal(
            self._sheet.columns[low].codes, self._sheet.columns[high].codes
        ):
            lows, highs = self._sums("low")[:, 0], self._sums("high")[:, 0]
        return np.abs(highs - lows) / 2

    def _margin(self, entry: str) -> Floats:
        """That of a sum is the root of the summed squares."""
        if f"{entry}_margin" not in self.places:
            return np.zeros(len(self._sheet.lines))
        margins = self._terms(f"{entry}_margin", self.places[f"{entry}_margin"][0]).clip(max=1e100)
        return np.sqrt(np.nansum(margins**2, axis=0)) * min(self._unit(entry) or 1, 1e12)


def _filled(values: Floats, stand_in: Any) -> Floats | None:
    given = values[values > 0]
    return np.where(np.isnan(values), stand_in(given), values) if len(given) else None
