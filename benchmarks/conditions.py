"""Tables as publishers release them and lists as users choose them, made from two halves of a survey."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from benchmarks.surveys import YES_NO

Tables = dict[str, pd.DataFrame]
"""Each has its keys as the index, a column of rates for each class, and perhaps `count`."""


@dataclass(frozen=True)
class Case:
    tables: Tables
    people: pd.DataFrame
    fitted_on: int | None = None
    """If so many people are all that the fit may see. The saved model then scores everyone."""


def table_of(records: pd.DataFrame, *keys: str) -> pd.DataFrame:
    seen = records.groupby([*keys, "outcome"], observed=False).size().unstack()
    seen = seen.set_axis(list(seen.columns), axis=1)[seen.sum(axis=1) > 0]
    return seen.div(seen.sum(axis=1), axis=0).assign(count=seen.sum(axis=1))


def tables_of(records: pd.DataFrame) -> Tables:
    return {key: table_of(records, key) for key in records.columns.drop("outcome")}


def as_csv(table: pd.DataFrame) -> str:
    return (
        table.drop(columns=YES_NO[1], errors="ignore").rename(columns={YES_NO[0]: "rate"}).to_csv(na_rep="*")
    )


def without_counts(tables: Tables) -> Tables:
    kept = {key: table[table["count"] >= 30].drop(columns="count") for key, table in tables.items()}
    return {key: table for key, table in kept.items() if len(table)}


def raised(table: pd.DataFrame, log_odds: float) -> pd.DataFrame:
    """The table, had the first class been that much commoner."""
    rates = table.drop(columns="count", errors="ignore")
    rates = rates * np.exp(log_odds * (np.arange(rates.shape[1]) == 0))
    return table.assign(**rates.div(rates.sum(axis=1), axis=0))


class Split:
    """One half of a survey gives the tables, and the other the list. Rates are ranked by the first class."""

    def __init__(self, records: pd.DataFrame, people: pd.DataFrame, seed: int) -> None:
        self.records, self.people, self.seed = records, people, seed
        self.tables = tables_of(records)
        self.base_rates = records["outcome"].value_counts(normalize=True, sort=False)
        self.strongest_first = sorted(self.tables, key=self._strength, reverse=True)
        self.exact = Case(self.tables, people)
        self.no_counts = Case(without_counts(self.tables), people)

    def selected(self, case: Case) -> Case:
        return replace(case, people=self._upper_half(case.people))

    def targeted(self, case: Case) -> Case:
        promise = sum(self._log_odds(key, case.people) for key in self.strongest_first[:3])
        return replace(case, people=case.people.loc[promise.nlargest(len(promise) // 3).index])

    def populations(self) -> Case:
        return Case(
            {k: table.assign(count=table["count"] * 5000) for k, table in self.tables.items()}, self.people
        )

    def whole_percents(self) -> Case:
        return Case({key: table.round(2) for key, table in self.no_counts.tables.items()}, self.people)

    def suppressed(self) -> Case:
        tables = {}
        for key, table in self.tables.items():
            few = (table.iloc[:, 0] * table["count"]).round() < 10
            if not few.all():
                tables[key] = table.copy()
                tables[key].loc[few, list(self.base_rates.index)] = np.nan
                tables[key].loc["Total"] = [*self.base_rates, len(self.records)]
        return Case(tables, self.people)

    def levels_off(self) -> Case:
        random = np.random.default_rng(self.seed)
        tables = {key: raised(table, random.normal(0, 0.2)) for key, table in self.no_counts.tables.items()}
        return Case(tables, self.people)

    def one_of_a_part(self) -> Case:
        key = self._any_of(self.strongest_first[1:])
        part = without_counts({key: table_of(self._upper_half(self.records), key)})
        return Case(self.no_counts.tables | part, self.people)

    def one_with_counts(self) -> Case:
        key = self._any_of(self.strongest_first)
        return Case(self.no_counts.tables | {key: raised(self.tables[key], 0.3)}, self.people)

    def sharing_a_key(self) -> Case:
        """A key as fine as schools would leave no cell of 30 people, so it is passed over."""
        shared = next(key for key in self.strongest_first if len(self.tables[key]) <= 100)
        tables = {key: table_of(self.records, shared, key) for key in self.tables if key != shared}
        return Case(without_counts(tables), self.people)

    def _any_of(self, keys: list[str]) -> str:
        return keys[np.random.default_rng(self.seed).integers(len(keys))]

    def _strength(self, key: str) -> float:
        """The variance between cells, less what chance alone gives."""
        table, base = self.tables[key], self.base_rates.iloc[0]
        return (table["count"] * (table.iloc[:, 0] - base) ** 2).sum() - len(table) * base * (1 - base)

    def _upper_half(self, people: pd.DataFrame) -> pd.DataFrame:
        key = self.strongest_first[0]
        rates = self.tables[key].iloc[:, 0]
        return people[people[key].isin(rates.index[rates >= rates.median()])]

    def _log_odds(self, key: str, people: pd.DataFrame) -> pd.Series:
        table, base = self.tables[key], self.base_rates.iloc[0]
        steadied = (table.iloc[:, 0] * table["count"] + 10 * base) / (table["count"] + 10)
        rates = people[key].map(steadied).fillna(base)
        return np.log(rates / (1 - rates))


@dataclass(frozen=True)
class Condition:
    name: str
    case: Callable[[Split], Case]
    target: tuple[int, int]
    """The median and the worst skill that the default aims at, in percent."""
    exempt: int = 0
    """How many surveys may fall below the worst."""


CONDITIONS = [
    Condition("no counts", lambda s: s.no_counts, (95, 85)),
    Condition("no counts, selected", lambda s: s.selected(s.no_counts), (91, 80)),
    Condition("no counts, targeted", lambda s: s.targeted(s.no_counts), (85, 55), exempt=1),
    Condition("no counts, fitted on one person", lambda s: replace(s.no_counts, fitted_on=1), (84, 48)),
    Condition("no counts, whole percents", Split.whole_percents, (94, 83)),
    Condition("no counts, each table's level off", Split.levels_off, (94, 84)),
    Condition("no counts, one table of the upper half", Split.one_of_a_part, (91, 70)),
    Condition("no counts, every table shares a key", Split.sharing_a_key, (93, 70)),
    Condition("one table has counts, and is high", Split.one_with_counts, (94, 84)),
    Condition("the same, selected", lambda s: s.selected(s.one_with_counts()), (89, 70)),
    Condition("counts are populations", Split.populations, (95, 85)),
    Condition("few events suppressed", Split.suppressed, (95, 85)),
    Condition("exact counts, selected", lambda s: s.selected(s.exact), (94, 80)),
    Condition("exact counts, targeted", lambda s: s.targeted(s.exact), (92, 80)),
    Condition("exact counts, fitted on 30 people", lambda s: replace(s.exact, fitted_on=30), (90, 60)),
    Condition("exact counts, whole list", lambda s: s.exact, (97, 91)),
]
