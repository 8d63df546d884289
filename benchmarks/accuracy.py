"""How close the installed command comes to a model trained on individual records.

python -m benchmarks.accuracy [--splits N] [--by-survey] [conditions] [estimators] [learned] [rescored] [totals] [means]
"""

import argparse
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

from benchmarks import means as numeric
from benchmarks.command import RefusalError, probjoin
from benchmarks.conditions import CONDITIONS, Case, Split, as_csv, tables_of
from benchmarks.surveys import (
    FIRST_SURVEYS,
    FURTHER_NUMERIC_SURVEYS,
    FURTHER_SURVEYS,
    NUMERIC_SURVEYS,
    SURVEYS,
    YES_NO,
    Survey,
    halves,
)

ESTIMATORS = ["mixture", "entropy", "ratio", "bayes", "decorrelated", "raked"]
Figures = Iterator[tuple[str, float]]


def run(command: str, case: Case, *options: str) -> pd.DataFrame:
    """The command's output. It never sees the outcomes."""
    people = case.people.drop(columns="outcome")
    with tempfile.TemporaryDirectory() as folder:
        for key, table in case.tables.items():
            Path(folder, f"{key}.csv").write_text(as_csv(table))
        # A survey's youngest respondents may be younger than any cell, and must still be scored.
        options += ("--applies-to", "age=0+") if "age" in people else ()
        if case.fitted_on is None:
            return probjoin(command, people, "--stats", folder, *options)
        model = Path(folder, ".model.json")
        probjoin("fit", people[: case.fitted_on], "--stats", folder, "-o", model, *options)
        return probjoin(command, people, "--model", model)


def scores_of(case: Case, *options: str) -> np.ndarray:
    """(people, classes)"""
    scored, classes = run("score", case, *options), list(case.people["outcome"].cat.categories)
    if classes == YES_NO:
        return np.column_stack([scored["probability"], 1 - scored["probability"]])
    return scored[[f"probability_{name}" for name in classes]].to_numpy()


class Ceiling:
    """One-hot logistic regression on the records behind the tables, at its best of three penalties."""

    def __init__(self, split: Split) -> None:
        self.base_rates, self.keys = split.base_rates.to_numpy(), list(split.tables)
        self.encoder = OneHotEncoder(handle_unknown="ignore").fit(split.records[self.keys])
        features, outcomes = (
            self.encoder.transform(split.records[self.keys]),
            split.records["outcome"].cat.codes,
        )
        self.models = [
            LogisticRegression(C=c, max_iter=2000).fit(features, outcomes) for c in (0.03, 0.15, 1)
        ]

    def skill(self, people: pd.DataFrame, scores: np.ndarray) -> float:
        features, truth = self.encoder.transform(people[self.keys]), people["outcome"].cat.codes.to_numpy()

        def loss(scores: np.ndarray) -> float:
            return -np.log(scores[np.arange(len(truth)), truth].clip(1e-6)).mean()

        best = min(loss(model.predict_proba(features)) for model in self.models)
        nothing = loss(np.tile(self.base_rates, (len(truth), 1)))
        return (nothing - loss(scores)) / (nothing - best)


def conditions(survey: Survey, split: Split) -> Figures:
    ceiling = Ceiling(split)
    for condition in CONDITIONS:
        case = condition.case(split)
        yield condition.name, ceiling.skill(case.people, scores_of(case))


def estimators(survey: Survey, split: Split) -> Figures:
    ceiling = Ceiling(split)
    for way, case in (("whole list", split.exact), ("selected", split.selected(split.exact))):
        for name in ESTIMATORS:
            try:
                yield f"{way}: `{name}`", ceiling.skill(case.people, scores_of(case, "-e", name))
            except RefusalError as refusal:
                if "raked needs the whole population" not in str(refusal):
                    raise
                yield f"{way}: `{name}`", np.nan


def learned(survey: Survey, split: Split) -> Figures:
    """Graded only on people whose outcome was not given."""
    ceiling, random, people = Ceiling(split), np.random.default_rng(split.seed), split.people
    records = split.records
    elsewhere = records[(records["outcome"].cat.codes > 0) | (random.random(len(records)) < 0.6)]
    for label, source, count in (
        ("50 known", records, 50),
        ("2,000 known, other base rate", elsewhere, 2000),
    ):
        while (given := people["outcome"].iloc[random.permutation(len(people))[:count]]).nunique() < 2:
            pass
        case = Case(tables_of(source), people.assign(answer=given.astype(str)))
        hidden = case.people["answer"].isna().to_numpy()
        for name in ("decorrelated", "learned"):
            scores = scores_of(case, "-e", name, "--known", "answer")
            yield f"{label}: `{name}`", ceiling.skill(people[hidden], scores[hidden])


def rescored(survey: Survey, split: Split) -> Figures:
    """How far the mean score of a list's top fifth moves when those people are scored on their own."""
    for label, case in (("exact counts", split.exact), ("no counts", split.no_counts)):
        scores = scores_of(case)[:, 0]
        top = np.argsort(-scores)[: len(scores) // 5]
        yield (
            label,
            abs(scores_of(Case(case.tables, case.people.iloc[top]))[:, 0].mean() - scores[top].mean()),
        )


def totals(survey: Survey, split: Split) -> Figures:
    """The share of totals that lie within their 95% bounds."""
    keys = sorted(split.tables, key=lambda key: -len(split.tables[key]))
    two = [key for key in keys if len(split.tables[key]) <= 12 and key != survey.wave][:2]
    yield "groups by two keys", covered(split.exact, two)
    yield "groups by the two strongest keys", covered(split.exact, split.strongest_first[:2])
    yield "groups by the finest key", covered(split.exact, keys[:1])
    yield "groups by two keys, no counts", covered(split.no_counts, two)
    yield "whole lists", covered(split.exact, [])
    yield "targeted lists", covered(split.targeted(split.exact), [])
    yield "targeted lists, no counts", covered(split.targeted(split.no_counts), [])
    if survey.wave:
        records = survey.records(with_wave=True)
        waves = [wave.drop(columns="wave") for _, wave in records.groupby("wave")]
        # Each split takes another pair of waves, from the latest back.
        later = len(waves) - 1 - split.seed % (len(waves) - 1)
        case = Case(tables_of(waves[later - 1]), waves[later])
        yield "groups by two keys, tables from the wave before", covered(case, two)


def means(records: pd.DataFrame, people: pd.DataFrame) -> Figures:
    ceiling = numeric.Ceiling(records)
    for name, case in numeric.cases(records, people):
        yield name, ceiling.skill(case.people, run("score", case)["estimate"].to_numpy())
    case = Case(numeric.tables_of(records, "mean", "count"), people)
    yield (
        "counts, whole list: `mixture`",
        ceiling.skill(people, run("score", case, "-e", "mixture")["estimate"].to_numpy()),
    )
    two = sorted(case.tables, key=lambda key: len(case.tables[key]))[1:3]
    yield "95% totals by two keys cover", covered(case, two)


def covered(case: Case, by: list[str]) -> float:
    """Groups of under 20 people are left out: their bounds hold nearly every count that is possible."""
    outcomes, suffix = case.people["outcome"], ""
    if outcomes.dtype == "category":
        classes = list(outcomes.cat.categories)
        outcomes, suffix = outcomes == classes[0], "" if classes == YES_NO else f"_{classes[0]}"
    people = case.people.assign(group=["/".join(["in", *labels]) for labels in case.people[by].to_numpy()])
    found = run("total", Case(case.tables, people), "--by", "group").set_index("group").query("people >= 20")
    truth = outcomes.groupby(people["group"]).sum()[found.index]
    return truth.between(found[f"low{suffix}"], found[f"high{suffix}"]).mean()


def percent(share: float) -> str:
    return "refused" if np.isnan(share) else "below 0" if share < 0 else f"{100 * share:.1f}"


def show(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---|{'---:|' * (len(header) - 1)}")
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


def show_conditions(means: pd.DataFrame) -> None:
    rows = []
    for condition in CONDITIONS:
        skills = means.loc[condition.name].sort_values()
        median, worst = condition.target
        met = 100 * skills.median() >= median and 100 * skills.iloc[condition.exempt] >= worst
        found = [percent(skills.median()), f"{percent(skills.iloc[0])} ({skills.index[0]})"]
        rows.append([condition.name, *found, f"{median} / {worst}{'' if met else ', **missed**'}"])
    show("conditions", ["condition", "median", "worst", "target"], rows)


def show_totals(means: pd.DataFrame) -> None:
    first, further = (means[[survey.name for survey in each]] for each in (FIRST_SURVEYS, FURTHER_SURVEYS))
    columns = [first.mean(axis=1), further.mean(axis=1), further.min(axis=1), further.max(axis=1)]
    rows = [[name, *(percent(column[name]) for column in columns)] for name in means.index]
    show("totals", ["", "first ten, mean", "further seven, mean", "lowest", "highest"], rows)


def show_means(skills: pd.DataFrame) -> None:
    further = skills[[survey.name for survey in FURTHER_NUMERIC_SURVEYS]]
    columns = [skills.median(axis=1), skills.min(axis=1), further.median(axis=1), further.min(axis=1)]
    rows = [[name, *(percent(column[name]) for column in columns)] for name in skills.index]
    show("means", ["", "median", "lowest", "further eight, median", "lowest"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (conditions, estimators, learned, rescored, totals)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join([*parts, "means"]))
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--by-survey", action="store_true", help="also give each survey's figures")
    arguments = parser.parse_args()

    wanted = arguments.parts or [*parts, "means"]

    def measure_means(survey):
        splits = (halves(survey.records(), seed) for seed in range(arguments.splits))
        return [("means", row, survey.name, figure) for split in splits for row, figure in means(*split)]

    def measure(survey):
        records = survey.records()
        splits = [Split(*halves(records, seed), seed) for seed in range(arguments.splits)]
        return [
            (part, row, survey.name, figure)
            for split in splits
            for part in wanted
            if part in parts
            for row, figure in parts[part](survey, split)
        ]

    with ThreadPoolExecutor(2) as pool:
        measured = [
            *pool.map(measure, SURVEYS if wanted != ["means"] else ()),
            *pool.map(measure_means, NUMERIC_SURVEYS if "means" in wanted else ()),
        ]
    found = [figure for figures in measured for figure in figures]
    results = pd.DataFrame(found, columns=["part", "row", "survey", "figure"])
    for part, figures in results.groupby("part", sort=False):
        by_survey = figures.groupby(["row", "survey"])["figure"].mean().unstack().loc[figures["row"].unique()]
        if part == "conditions":
            show_conditions(by_survey)
        elif part == "totals":
            show_totals(by_survey)
        elif part == "means":
            show_means(by_survey)
        else:
            rows = [
                [name, *map(percent, (row.median(), row.min(), row.max())), str(row.isna().sum())]
                for name, row in by_survey.iterrows()
            ]
            show(part, ["", "median", "lowest", "highest", "surveys refused"], rows)
        if arguments.by_survey:
            show(
                f"{part}, by survey",
                ["", *by_survey.columns],
                [
                    [name, *row.map(percent, na_action="ignore").fillna("none")]
                    for name, row in by_survey.iterrows()
                ],
            )


if __name__ == "__main__":
    main()
