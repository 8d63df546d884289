"""From tables and a summary of the list to a frozen model."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from probjoin_cli.core.arrays import Floats
from probjoin_cli.core.probability import FLOOR, normalise, off_zero
from probjoin_cli.core.tables import YES_NO, Table
from probjoin_cli.errors import Assumption, DataError, Option, UsageError
from probjoin_cli.estimators import DEFAULT, Estimator, Training, estimator_named
from probjoin_cli.evidence import doubts
from probjoin_cli.evidence.base_rate import FoundRate, estimated_base_rate, textbook_base_rate
from probjoin_cli.evidence.lookup import MOST_TABLES, Lookup
from probjoin_cli.evidence.prepare import prepare
from probjoin_cli.evidence.steady import Steadied, steadied
from probjoin_cli.evidence.summary import Profiles, Summary, SummaryBuilder
from probjoin_cli.io.people import Batch, People, as_one
from probjoin_cli.matching.matcher import Matcher
from probjoin_cli.options import KEPT, Rate, Settings
from probjoin_cli.scoring.model import Model, given_weights

_PROFILES_FOR_WEIGHTS = 1 << 12


def reads_list(estimator: type[Estimator]) -> bool:
    return bool(estimator.profiles or estimator.needs_known or estimator.counts_cells)


def tables_for(estimator: type[Estimator], tables: Sequence[Table]) -> tuple[Table, ...]:
    """Only estimators that weigh evidence use the pooled rate of suppressed cells."""
    return tuple(table if estimator.uses_base_rate else table.as_published() for table in tables)


def summarise(
    people: People, wanted: Sequence[tuple[Matcher, type[Estimator]]], grouping: tuple[int, ...] = ()
) -> list[Summary]:
    """In one pass, the summary that each outcome's estimator wants. Outcomes that match alike share one."""
    likenesses = [
        (*matcher.joins, *matcher.population.described, estimator, estimator.needs_known and matcher)
        for matcher, estimator in wanted
    ]
    distinct = dict(zip(likenesses, wanted, strict=True))
    readers = {likeness: each for likeness, each in distinct.items() if reads_list(each[1])}
    pairs = list(readers.values())
    columns = sorted({column for matcher, _ in wanted for column in matcher.columns}.union(grouping))

    def added(parts: Iterable[Sequence[Summary]], builders: Sequence[SummaryBuilder]) -> list[Summary]:
        for summaries in parts:
            for builder, summary in zip(builders, summaries, strict=True):
                builder.add(summary)
        return [builder.total() for builder in builders]

    def of_part(part: People) -> list[Summary]:
        builders = [builder_for(matcher.tables, estimator) for matcher, estimator in pairs]

        def of_batch(batch: Batch) -> Iterator[Summary]:
            for builder, (matcher, estimator) in zip(builders, pairs, strict=True):
                matched = matcher(batch)
                yield builder.summary_of(matched.cells, matched.outcomes if estimator.needs_known else None)
            # The next pass can reuse only the columns that this one has read.
            for matcher, _ in wanted:
                matcher.read_columns(batch)
            if grouping:
                batch.column(as_one(grouping))

        return added(part.map(lambda batch: list(of_batch(batch)), columns, again=True), builders)

    builders = [builder_for(matcher.tables, estimator) for matcher, estimator in pairs]
    found = dict(
        zip(readers, added(people.by_partition(of_part, columns) if pairs else (), builders), strict=True)
    )
    return [
        found.get(likeness) or builder_for(matcher.tables, estimator).total()
        for likeness, (matcher, estimator) in zip(likenesses, wanted, strict=True)
    ]


def builder_for(tables: Sequence[Table], estimator: type[Estimator]) -> SummaryBuilder:
    sizes = [len(table.rates) for table in tables] if estimator.counts_cells else []
    return SummaryBuilder(len(tables), max(estimator.profiles, 1), sizes)


def check_settings(tables: Sequence[Table], settings: Settings) -> None:
    """Refuse what cannot work before any time is spent on the list."""
    if len(tables) > MOST_TABLES:
        raise DataError(f"there are {len(tables)} tables, and the limit is {MOST_TABLES}")
    if settings.threshold is not None and tables[0].classes != YES_NO:
        instead = (
            "a mean has no prediction"
            if tables[0].quantity
            else "with several classes the likeliest is predicted"
        )
        raise UsageError((Option("threshold"), f" is for yes/no outcomes; {instead}"))
    if settings.target_rate is not None and settings.calibrate is not None:
        raise UsageError(
            (Option("target_rate"), " and ", Option("calibrate"), " both set the level"), "give one of them"
        )
    _refuse_means(tables[0], settings.estimator)
    for name in ("base_rate", "target_rate"):
        if (rate := getattr(settings, name)) is not None:
            rates_by_class(rate, tables[0], name)
    _weights_by_table(settings.weights or {}, tables)


def _refuse_means(table: Table, name: str | None) -> None:
    if table.quantity and not estimator_named(name).takes_means:
        raise UsageError(
            f"{name} is for rates, and has no meaning for tables of means",
            "use decorrelated, learned, bayes or mixture",
        )


def fit_summary(
    tables: Sequence[Table],
    summary: Summary,
    settings: Settings,
    lookups: dict[Hashable, Lookup] | None = None,
) -> Model:
    """Fits of the same tables to one list may share `lookups`."""
    name = settings.estimator or DEFAULT
    estimator = estimator_named(name)
    _refuse_means(tables[0], name)
    estimate, lookup = _lay_out(tables, summary, settings, {} if lookups is None else lookups)
    weights = _weights_by_table(settings.weights or {}, tables)
    fitted = estimator.fit(Training(lookup, summary, estimate.base, given_weights(weights, tuple(tables))))
    model = Model(lookup, estimate.base, name, fitted.parameters, weights, Settings(**settings.chosen(KEPT)))
    warnings, error = list(map(Assumption, fitted.warnings)), None
    if estimator.uses_base_rate:
        error = doubts.base_rate_error(estimate, _mean_weights(model, summary.everyone))
        warnings[:0] = doubts.disagreement(model.base, tables) or doubts.real_doubt(model.base, tables, error)
    return replace(model, base_rate_error=error, diagnostics=fitted.diagnostics, warnings=tuple(warnings))


def _lay_out(
    tables: Sequence[Table], summary: Summary, settings: Settings, lookups: dict[Hashable, Lookup]
) -> tuple[FoundRate, Lookup]:
    """The base rate, and the tables as evidence against it."""
    name = settings.estimator or DEFAULT
    estimator, given = estimator_named(name), None
    if settings.base_rate is not None:
        given = rates_by_class(settings.base_rate, tables[0], "base_rate")
    steady = [_steadied_for(estimator, table) for table in tables]
    people = summary.everyone if estimator.profiles else Profiles.of(np.empty((len(tables), 0), int), 1)
    textbook = estimator.textbook
    estimate = textbook_base_rate(steady, given) if textbook else estimated_base_rate(steady, people, given)
    base = estimate.base
    if estimator.uses_base_rate:
        doubts.refuse_impossible(base, tables)
        if estimator.textbook:
            doubts.refuse_assumed(base, tables, name)

    facts = (
        *tables,
        estimator.textbook,
        *base.rates,
        *(rate for each in base.overall for rate in each.rates),
    )
    if facts not in lookups:
        lookups[facts] = Lookup(prepare(steady, base, people, estimate.typical), base.rates)
    return estimate, lookups[facts]


def _steadied_for(estimator: type[Estimator], table: Table) -> Steadied:
    """The averages take every rate as printed, and the textbook formula those without counts or margins."""
    as_printed = estimator.textbook and (table.sizes is None or not estimator.uses_base_rate)
    return Steadied(table, table, FLOOR) if as_printed else steadied(table)


def _mean_weights(model: Model, people: Profiles) -> Floats:
    """(tables,): how much of each table's overall rate is taken off the mean person's score."""
    people = people.at_most(_PROFILES_FOR_WEIGHTS)
    weights = model.estimator.weights(model.lookup(people.cells)) if len(people) else None
    if weights is None:
        return np.zeros(len(model.tables))
    # Evidence that is taken relative to a shared margin does not hold the table's overall rate.
    return normalise(people.weights) @ weights * [not each.margins for each in model.prepared]


def rates_by_class(rate: Rate, table: Table, name: str) -> Floats:
    """A rate that the user gave in the option of this name, as one number per class."""
    option, classes = Option(name), table.classes
    if table.quantity:
        if isinstance(rate, Mapping) or not (rates := table.quantity.rates_of(rate)).min() > 0:
            raise UsageError((option, " must be one number, of the size of the tables' means"))
        return rates
    if not isinstance(rate, Mapping):
        if classes != YES_NO:
            raise UsageError(
                (option, " needs a rate for each class: ", Option(name, dict.fromkeys(classes, ...)))
            )
        if not 0 < rate < 1:
            raise UsageError((option, f" must lie between 0 and 1, such as 0.3, not {rate:g}"))
        return off_zero(np.array([rate, 1 - rate]))
    given = {each.casefold(): value for each, value in rate.items()}
    if sorted(given) != sorted(each.casefold() for each in classes):
        wanted = "one number" if classes == YES_NO else f"exactly these classes: {', '.join(classes)}"
        raise UsageError((option, f" names {', '.join(rate)}, but the tables need {wanted}"))
    rates = np.array([given[each.casefold()] for each in classes], dtype=float)
    if not (rates > 0).all() or not math.isclose(rates.sum(), 1, abs_tol=0.021):
        raise UsageError(("the rates of ", option, f" must be above 0 and add up to 1, not {rates.sum():g}"))
    return off_zero(normalise(rates))


def _weights_by_table(weights: Mapping[str, float], tables: Sequence[Table]) -> dict[str, float]:
    names = {table.name.casefold(): table.name for table in tables} | {t.name: t.name for t in tables}
    found = {}
    for name, weight in weights.items():
        if (table := names.get(name, names.get(name.casefold()))) is None:
            there = f"there are {', '.join(each.name for each in tables)}"
            raise UsageError((Option("weights"), f": no table is called {name!r}"), there)
        found[table] = float(weight)
    if len(found) == len(tables) and not any(found.values()):
        raise UsageError((Option("weights"), " gives every table a weight of 0"))
    return found
