"""How close estimates of a numeric outcome come to a ridge regression on the individual records."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.preprocessing import OneHotEncoder

from benchmarks.conditions import Case, Tables


def tables_of(records: pd.DataFrame, *columns: str) -> Tables:
    grouped = {key: records.groupby(key)["outcome"] for key in records.columns.drop("outcome")}
    return {
        key: each.agg(mean="mean", count="size", se="sem")[list(columns)] for key, each in grouped.items()
    }


def cases(records: pd.DataFrame, people: pd.DataFrame) -> Iterator[tuple[str, Case]]:
    counted = tables_of(records, "mean", "count")
    large = {
        key: table[table["count"] >= 30] for key, table in tables_of(records, "mean", "se", "count").items()
    }
    large = {key: table for key, table in large.items() if len(table)}
    chosen = targeted(records, people)
    for name, tables in {
        "counts": counted,
        "standard errors": {key: table[["mean", "se"]] for key, table in large.items()},
        "means alone": {key: table[["mean"]] for key, table in large.items()},
    }.items():
        yield f"{name}, whole list", Case(tables, people)
        yield f"{name}, targeted", Case(tables, chosen)


def targeted(records: pd.DataFrame, people: pd.DataFrame) -> pd.DataFrame:
    """The top third on the three strongest keys."""
    overall, variance = records["outcome"].mean(), records["outcome"].var()
    tables = tables_of(records, "mean", "count")

    def strength(key: str) -> float:
        return (tables[key]["count"] * (tables[key]["mean"] - overall) ** 2).sum() - len(
            tables[key]
        ) * variance

    def steadied(key: str) -> pd.Series:
        return (tables[key]["mean"] - overall) * tables[key]["count"] / (tables[key]["count"] + 10)

    promise = sum(people[key].map(steadied(key)).fillna(0) for key in sorted(tables, key=strength)[-3:])
    return people.loc[promise.nlargest(len(people) // 3).index]


class Ceiling:
    """One-hot ridge regression on the records behind the tables, at its best of three penalties."""

    def __init__(self, records: pd.DataFrame) -> None:
        self.keys, self.overall = list(records.columns.drop("outcome")), records["outcome"].mean()
        self.encoder = OneHotEncoder(handle_unknown="ignore").fit(records[self.keys])
        self.models = [
            Ridge(alpha).fit(self.encoder.transform(records[self.keys]), records["outcome"])
            for alpha in (1, 10, 50)
        ]

    def skill(self, people: pd.DataFrame, estimates: np.ndarray) -> float:
        """The share of its R², where R² is the gain over the population's mean."""

        def loss(estimates: np.ndarray | float) -> float:
            return ((people["outcome"] - estimates) ** 2).mean()

        best = min(loss(model.predict(self.encoder.transform(people[self.keys]))) for model in self.models)
        return (loss(self.overall) - loss(estimates)) / (loss(self.overall) - best)
