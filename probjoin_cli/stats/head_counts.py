"""Which column holds the people behind each rate, and which the respondents. A name alone does not settle it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats
from probjoin_cli.stats.account import Account
from probjoin_cli.stats.arithmetic import Ratio, is_share_of_the_rows
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.spec import BLANK, MEANS, PRECISIONS, Spec, question, toml_value

COUNT = frozenset({"count", "counts"})
SAMPLE = re.compile(
    r"n|obs|(total )?(sample|respondents)( size| n)?|unweighted (n|base|count|sample.*)|n \(unweighted\)"
)
PEOPLE = re.compile(r"\b(population|pop|people|persons)(\b|\d)|^tot(al)?pop")
_NO_HEAD_COUNT = re.compile(r"%|percent|pct|share|density|\bper\b|median|mean|average|margin|\bmoe\b")
_SOME_OF_THEM = re.compile(
    r"\b(population|pop|people|persons) (in|on|with|without|below|above|who|not|\w+ing) (?!thousand|million|\d)"
)
_ADULTS = re.compile(r"adult|18 ?(\+|plus|(years )?(and|or) (over|older))|(>=|≥) ?18", re.I)
_IDENTIFIER = re.compile(r"\b(id|code|fips|year|period|rank|lat\w*|lon\w*)\b")


@dataclass(frozen=True)
class Facts:
    """What is known of a table once its rates are read."""

    rates: Floats
    """Of the first class, as fractions."""
    rounding: float
    out_of: float
    """The scale that the rates were printed on."""
    is_cell: Bools
    total: int | None
    """The row of the grand total."""
    ratio: Ratio | None


def is_named_for_people(sheet: Sheet, column: int) -> bool:
    words = sheet.header.words(column)
    return sheet.header.is_called(column, COUNT) or bool(
        PEOPLE.search(words) and not _NO_HEAD_COUNT.search(words)
    )


class HeadCounts:
    def __init__(self, sheet: Sheet, spec: Spec, free: Sequence[int], facts: Facts, account: Account) -> None:
        self._sheet, self._spec, self._facts, self._account = sheet, spec, facts, account
        self._numeric = [column for column in free if sheet.is_numeric(column) or self._is_odd_count(column)]

    def completed(self) -> Spec:
        spec, header = self._spec, self._sheet.header
        samples = [
            c
            for c in self._numeric
            if any(SAMPLE.fullmatch(t.casefold().replace("_", " ")) for t in header.texts[c])
        ]
        if spec.sample_size is None and len(samples) == 1 and not self._holds_cases(samples[0]):
            spec = replace(spec, sample_size=header.name(samples[0]))
            self._account.reasons["sample_size"] = (
                "it is named so; it tells precision, and does not weigh the cells"
            )
        if spec.count is None:
            column, reason = self._people([column for column in self._numeric if column not in samples])
            spec = spec if column is None else replace(spec, count=header.name(column))
            self._account.reasons |= {"count": reason} if reason else {}
        return spec

    def _people(self, columns: list[int]) -> tuple[int | None, str]:
        sheet, ratio = self._sheet, self._facts.ratio
        if ratio:
            reason = f"times the rate, it gives {sheet.names([ratio.numerator])}"
            return (ratio.denominator, reason) if ratio.denominator in columns else (None, "")
        counts = [column for column in columns if sheet.header.is_called(column, COUNT)]
        cases = [column for column in counts if self._holds_cases(column)]
        named = [c for c in columns if c not in counts and is_named_for_people(sheet, c)]
        named = [column for column in counts + named if column not in cases]
        if not named and cases and self._facts.out_of < 1000 and self._facts.total is None:
            return self._none(cases, "so few people could not show such rates")
        if not named:
            return None, f"none: {sheet.names(cases)} holds cases, not people" if cases else ""

        rivals = [column for column in columns if column not in cases and self._is_like(column, named[0])]
        if (column := self._giving_the_total(list(dict.fromkeys(named + rivals)))) is not None:
            return column, "weighted by it, the rates give the Total row"
        is_alone = all(c in named or c in cases or self._is_no_measure(c) for c in columns)
        is_one_measure = all(
            c in named or c in cases or c in rivals or self._is_no_measure(c) for c in columns
        )
        if is_one_measure and not is_alone and "rate" in self._account.reasons and named[0] not in counts:
            return self._one_of(list(dict.fromkeys(named + rivals)), must_ask=True)
        if len(named) > 1:
            return self._one_of(named, is_alone or any(column in counts for column in named))
        if doubt := self._doubt(
            named[0], is_alone or named[0] in counts, [c for c in rivals if c not in named]
        ):
            return self._none(named, doubt)
        if named[0] in counts and self._facts.out_of >= 1000 and self._gives_no_whole_cases(named[0]):
            raise self._question(named, f"{sheet.names(named)} may hold the cases or the people")
        return named[0], "it is named so, and nothing in the table is against it"

    def _one_of(self, named: list[int], must_ask: bool) -> tuple[int | None, str]:
        sheet = self._sheet
        adults = [column for column in named if _ADULTS.search(sheet.header.words(column))]
        measure = [
            sheet.header.title(column)
            for name in self._spec.columns_of("rate")
            for column in sheet.header.find(name)
        ]
        measure += [
            min(texts) for column in sheet.named if len(texts := set(sheet.headed.values(column))) == 1
        ]
        if len(adults) == 1 and len(named) == 2 and any(map(_ADULTS.search, measure)):
            return adults[0], "the measure is of adults"
        if must_ask:
            raise self._question(named, f"the people behind each rate could be in {sheet.names(named)}")
        return self._none(named, "nothing shows which is this rate's")

    def _doubt(self, column: int, is_alone: bool, rivals: Sequence[int]) -> str | None:
        sheet, spec = self._sheet, self._spec
        own = sheet.header.texts[column]
        theirs = [sheet.header.texts[c] for name in spec.columns_of("rate") for c in sheet.header.find(name)]
        if theirs and len(own) > 1 and len(theirs[0]) > 1 and own[0] != theirs[0][0] and not is_alone:
            return "it is under another heading"
        if (miss := self._miss(column)) is not None and miss > 3 * self._facts.rounding + 0.03 * abs(
            self._total_rate()
        ):
            return "weighted by it, the rates do not give the Total row"
        if _SOME_OF_THEM.search(sheet.header.words(column)):
            return "it is named as only some of the people"
        if not is_alone and (self._has_precision() or rivals):
            return "nothing ties it to this rate"
        return None

    def _none(self, named: list[int], why: str) -> tuple[None, str]:
        names = self._sheet.names(named, 4)
        if not self._has_precision():
            remedy = (
                f'say count = {toml_value(self._sheet.header.name(named[0]))} or count = "" in probjoin.toml'
            )
            self._account.warn(f"was read without counts, though it has {names}: {why}", remedy)
        return None, f"none: of {names}, {why}"

    def _question(self, named: list[int], problem: str) -> Exception:
        offered = f'one of {self._sheet.names(named)}, or "" for none'
        return question(self._sheet.file, problem, replace(self._spec, count=BLANK), count=offered)

    def _has_precision(self) -> bool:
        return any(getattr(self._spec, entry) for entry in PRECISIONS)

    def _is_odd_count(self, column: int) -> bool:
        """One such as 120K is a fault to report, and no reason to go without counts."""
        texts = self._sheet.headed.filled(column)
        return self._sheet.header.is_called(column, COUNT) and any(text[0].isdigit() for text in texts)

    def _is_no_measure(self, column: int) -> bool:
        sheet = self._sheet
        is_constant = len(set(sheet.headed.filled(column))) == 1 < len(sheet.lines)
        return (
            is_constant
            or bool(_IDENTIFIER.search(sheet.header.words(column)))
            or is_share_of_the_rows(sheet, column)
        )

    def _is_like(self, column: int, population: int) -> bool:
        """Whether a column could be another population of the same places."""
        own, other = (self._sheet.figures(each, self._sheet.sampled) for each in (column, population))
        shares = own[other > 0] / other[other > 0]
        shares = shares[shares > 0]
        is_large = len(shares) > 1 and np.nanmedian(own) > 100
        return bool(is_large and 0.1 < np.median(shares) < 10 and np.std(np.log(shares)) < 0.5)

    def _holds_cases(self, column: int) -> bool:
        """Whether a count is of those who have the outcome."""
        facts = self._facts
        if facts.ratio or self._spec.classes or self._spec.scale == MEANS:
            return bool(facts.ratio and facts.ratio.numerator == column)
        counts = self._sheet.figures(column, of_people=True)
        rows = facts.is_cell & (counts > 0) & (facts.rates > 0)
        # So few people could not show so low a rate.
        too_few = counts[rows] * facts.rates[rows] < 0.5
        if rows.any() and (
            too_few.mean() > 0.5 if facts.out_of >= 1000 else too_few.all() and rows.sum() > 1
        ):
            return True
        as_people, as_cases = self._miss(column), self._miss(column, of_cases=True)
        return (
            as_people is not None and as_cases is not None and 3 * as_cases + 2 * facts.rounding < as_people
        )

    def _gives_no_whole_cases(self, column: int) -> bool:
        counts, facts = self._sheet.figures(column, of_people=True), self._facts
        cases = (counts * facts.rates)[facts.is_cell & (counts > 0) & (facts.rates > 0)]
        allowed = (
            cases / facts.rates[facts.is_cell & (counts > 0) & (facts.rates > 0)] * facts.rounding + 1e-3
        )
        return bool(len(cases) and (np.abs(cases - cases.round()) > allowed).mean() > 0.3)

    def _total_rate(self) -> float:
        return np.nan if self._facts.total is None else float(self._facts.rates[self._facts.total])

    def _miss(self, column: int, of_cases: bool = False) -> float | None:
        """How far the rates, weighted by a column, are from the Total. None unless it adds up to the Total's."""
        facts, amounts = self._facts, self._sheet.figures(column, of_people=True)
        rows = facts.is_cell & (amounts > 0) & (facts.rates > (0 if of_cases else -np.inf))
        if (
            facts.total is None
            or rows.sum() < 2
            or not abs(amounts[rows].sum() - amounts[facts.total]) < 0.02 * amounts[facts.total]
        ):
            return None
        weights = amounts[rows] / facts.rates[rows] if of_cases else amounts[rows]
        return abs(float(np.average(facts.rates[rows], weights=weights)) - self._total_rate())

    def _giving_the_total(self, columns: Sequence[int]) -> int | None:
        """The one column that does so within rounding, where the others and a plain mean do not."""
        facts = self._facts
        allowed = 1.5 * facts.rounding + 1e-4 * abs(self._total_rate())
        fitting = [
            column for column in columns[:50] if (miss := self._miss(column)) is not None and miss <= allowed
        ]
        if len(fitting) != 1:
            return None
        return (
            fitting[0] if abs(np.nanmean(facts.rates[facts.is_cell]) - self._total_rate()) > allowed else None
        )
