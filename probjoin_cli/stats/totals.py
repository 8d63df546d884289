"""Rows that are no cell: Totals under any label, and summaries such as a median of states."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from probjoin_cli.core.arrays import Bools, Floats, Ints, row_numbers
from probjoin_cli.errors import first_few
from probjoin_cli.matching.claims import mostly
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.kinds import KINDS, kind_of
from probjoin_cli.stats.account import Account
from probjoin_cli.stats.key_labels import LEFT_OUT, TOTAL, KeyLabels, reads_as_total
from probjoin_cli.stats.sheet import Sheet
from probjoin_cli.stats.subtotals import subtotals_among

_NO_ANSWER = re.compile(
    r".*\b(unknown|other|missing|not (stated|reported|known|specified)|unspecified|refused)\b.*"
)
_OF_A_PART = re.compile(r".+ totals?")
_MOST_TRIED = 30


class Totals:
    """Marks them among the keys' codes. A label that one of the first people has is always a cell."""

    def __init__(
        self, sheet: Sheet, keys: Mapping[str, KeyLabels], people: ListKeys | None, account: Account
    ):
        self._sheet, self._people, self._account = sheet, people, account
        self.keys = {key: replace(found, codes=found.codes.copy()) for key, found in keys.items()}

    def by_labels(self, rates: Floats, people: Floats | None) -> None:
        """`rates` are on any scale. A Total's lies among the others, and several such labels are subtotals."""
        for key, found in self.keys.items():
            title = self._sheet.header.title(found.columns[-1])
            likely = [code for code in self._strangers(key) if reads_as_total(found.labels[code], key, title)]
            # Beside World, IDA total is a part.
            whole = [
                code for code in likely if not _OF_A_PART.fullmatch(found.labels[code].lower())
            ] or likely
            rows = np.isin(found.codes, whole)
            # A school called Total Learning has fewer people than some other school.
            is_a_name = len(likely) == 1 and not _OF_A_PART.fullmatch(found.labels[likely[0]].lower())
            if is_a_name and people is not None and _is_outnumbered(likely[0], found.codes, people):
                continue
            if len(whole) == 1 and not (found.codes == TOTAL).any():
                if not _lie_among(rates[rows], rates[(found.codes >= 0) & ~rows]):
                    continue
                self._mark(key, whole, TOTAL, "says so, and its rate lies among the others")
            self._mark(key, likely, LEFT_OUT, "")

    def without_subtotals(self, rates: Floats, counts: Floats | None, rounding: float) -> None:
        """Under any label, such as a region's among its districts."""
        for key in (key for key in self.keys if key not in KINDS and counts is not None):
            assert counts is not None
            codes = self.keys[key].codes
            rows = np.flatnonzero((codes >= 0) & (counts > 0) & ~np.isnan(rates))
            rows = (
                rows[np.argsort(self._groups_beside(key)[rows], kind="stable")]
                if len(self.keys) > 1
                else rows
            )
            if len(found := codes[rows[subtotals_among(counts[rows], rates[rows], rounding)]]):
                always = np.bincount(found, minlength=codes.max() + 1) > 0.8 * np.bincount(codes[codes >= 0])
                self._mark(
                    key,
                    [code for code in self._strangers(key) if code in found and always[code]],
                    LEFT_OUT,
                    "",
                )

    def by_sums(self, rates: Floats, counts: Floats | None, rounding: float, others: Sequence[int]) -> None:
        """`others` are columns that may hold something else that adds up, such as cases."""
        for key, found in self.keys.items():
            if (found.codes == TOTAL).any() or not (strangers := self._strangers(key)):
                continue
            groups = self._groups_beside(key)
            rows = np.flatnonzero((found.codes >= 0) & ~self._holds_another(key))
            if counts is not None:
                amounts = [counts]
            else:
                amounts = [self._sheet.figures(c) for c in others[:_MOST_TRIED] if self._sheet.is_numeric(c)]
            for each in amounts:
                code = _sum_of_the_rest(
                    groups[rows], found.codes[rows], each[rows], rates[rows], rounding, counts is not None
                )
                if code in strangers:
                    self._mark(key, [code], TOTAL, "is the sum of the other rows")
                    break
            else:
                if (
                    key == "sex"
                    and len(strangers) == 1
                    and _lies_between(groups[rows], found.codes[rows], strangers[0], rates[rows])
                ):
                    self._mark(key, strangers, TOTAL, "always lies between the other rows")

    def without_summaries(self) -> None:
        """Among states, ages or ZIP codes, a label that is none is no group of people of its own."""
        for key in {"state", "age", "zip"}.intersection(self.keys):
            found = self.keys[key]
            strangers = [
                code for code in self._strangers(key) if not _NO_ANSWER.fullmatch(found.labels[code].lower())
            ]
            if strangers and mostly(kind_of(key).fits, found.used[:: len(found.labels) // 200 + 1]):
                self._mark(key, strangers, LEFT_OUT, "")

    def _strangers(self, key: str) -> list[int]:
        """The labels that may be a Total's: any, or for a key of a known kind those that are not of that kind."""
        found, kind = self.keys[key], kind_of(key)
        held = np.bincount(found.codes[found.codes >= 0], minlength=len(found.labels))
        codes = [code for code in kind.unusual(found.labels) if held[code] and not kind.long_tailed]
        codes = [code for code in codes if not _is_of_its_kind(key, found.labels[code])]
        theirs = set(self._people.top(key)) if self._people and codes else set()
        return [code for code in codes if found.labels[code] not in theirs]

    def _groups_beside(self, key: str) -> Ints:
        others = [found.codes for other, found in self.keys.items() if other != key]
        return row_numbers(np.array(others).reshape(len(others), len(self._sheet.lines)).T)[0]

    def _holds_another(self, key: str) -> Bools:
        found = self.keys[key]
        return np.append(kind_of(key).holds_another(found.labels), [False, False])[found.codes]

    def _mark(self, key: str, codes: Sequence[int], mark: int, why: str) -> None:
        found = self.keys[key]
        rows = np.isin(found.codes, codes)
        if mark == TOTAL:
            names = first_few(self._sheet.columns[found.columns[-1]][rows].present()[0], 3)
            earlier = self._account.reasons.get("total")
            self._account.reasons["total"] = "; ".join(filter(None, [earlier, f"{names} {why}"]))
        found.codes[rows] = mark


def _is_of_its_kind(key: str, label: str) -> bool:
    kind = kind_of(key)
    # Texas is a county in Missouri, but among the counties of Texas it is their Total.
    if key not in KINDS or (key == "county" and label.isalpha() and kind_of("state").fits(label)):
        return False
    return kind.fits(label) or kind.recognises(label) or bool(kind.wider([label])[0])


def _is_outnumbered(code: int, codes: Ints, people: Floats) -> bool:
    own, others = (np.nanmax(people[rows], initial=0) for rows in (codes == code, codes >= 0))
    return bool(0 < own < others)


def _lie_among(totals: Floats, others: Floats) -> bool:
    others = others[~np.isnan(others)]
    return len(others) < 2 or not ((totals < others.min()) | (totals > others.max())).all()


def _sum_of_the_rest(
    groups: Ints, codes: Ints, amounts: Floats, rates: Floats, rounding: float, are_people: bool
) -> int:
    """The label whose amount is the sum of the others' in each group, and whose rate agrees; or -1."""
    amounts = np.nan_to_num(amounts)
    if not len(codes) or amounts.min() < 0 or not amounts.any():
        return -1
    code = int(np.bincount(codes, amounts).argmax())
    is_own, size = codes == code, groups.max() + 1

    def sums(values: Floats, rows: Bools) -> Floats:
        return np.bincount(groups[rows], values[rows], size)

    own, rest, others = sums(amounts, is_own), sums(amounts, ~is_own), sums(amounts > 0, ~is_own)
    tried = (own > 0) & (others >= (2 if are_people else 3))
    if not tried.any():
        return -1
    own, rest, others = own[tried], rest[tried], others[tried]

    def mean_rate(rows: Bools) -> Floats:
        rows = rows & ~np.isnan(rates)
        return sums(amounts * rates, rows)[tried] / sums(amounts, rows)[tried].clip(1e-300)

    own_rate, rest_rate = mean_rate(is_own), mean_rate(~is_own)
    # An age-adjusted rate is no mean of its parts, so a sum that is exact may stand alone.
    is_exact = (np.abs(own / rest - 1) < 5e-4) & (
        others >= 5 if are_people else _lie_among(own_rate, rates[~is_own])
    )
    is_mean = (np.abs(own / rest - 1) < 0.01) & (
        np.abs(own_rate - rest_rate) <= 2 * rounding + 0.01 * np.abs(rest_rate)
    )
    return code if (is_exact | (is_mean & are_people)).mean() > 0.8 else -1


def _lies_between(groups: Ints, codes: Ints, code: int, rates: Floats) -> bool:
    """In each of enough groups that it is no chance."""
    groups, codes, rates = (each[~np.isnan(rates)] for each in (groups, codes, rates))
    is_own = codes == code
    lowest, highest = np.full((2, groups.max(initial=0) + 1), [[np.inf], [-np.inf]])
    np.minimum.at(lowest, groups[~is_own], rates[~is_own])
    np.maximum.at(highest, groups[~is_own], rates[~is_own])
    tried = is_own & (lowest < highest)[groups]
    between = (lowest[groups] <= rates) & (rates <= highest[groups])
    return bool(tried.sum() >= 4 and between[tried].mean() > 0.95)
