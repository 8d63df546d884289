"""From tables and a summary of the list to a frozen model."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from probjoin_cli.core.arrays import Floats, Ints
from probjoin_cli.core.probability import covariance, normalise, off_zero, shift_to_mean
from probjoin_cli.core.tables import YES_NO, Table
from probjoin_cli.errors import DataError, UsageError
from probjoin_cli.estimators import DEFAULT, Estimator, Training, estimator_named
from probjoin_cli.evidence import doubts
from probjoin_cli.evidence.base_rate import Estimate, estimated_base_rate, textbook_base_rate
from probjoin_cli.evidence.lookup import MOST_TABLES, Lookup
from probjoin_cli.evidence.prepare import prepare
from probjoin_cli.evidence.steady import steadied
from probjoin_cli.evidence.summary import Profiles, Summary, SummaryBuilder
from probjoin_cli.io.people import Batch, People
from probjoin_cli.matching.matcher import Matcher
from probjoin_cli.scoring.model import Model, given_weights
from probjoin_cli.scoring.options import Settings, rates_by_class

_TARGET_PROFILES = 1 << 16
_PROFILES_FOR_WEIGHTS = 1 << 12


class Summariser:
    """Makes the summary that an estimator wants, batch by batch."""

    def __init__(self, tables: Sequence[Table], estimator: type[Estimator]) -> None:
        self._capacity = max(estimator.profiles, 1)
        self._sizes = [len(table.rates) for table in tables] if estimator.counts_cells else []
        self._wants_known = estimator.needs_known
        self._builder = SummaryBuilder(
            Summary.of(np.empty((len(tables), 0), int), None, self._capacity, self._sizes)
        )

    def of(self, cells: Ints, outcomes: Ints | None) -> Summary:
        """One batch's summary. Safe on any thread."""
        known = outcomes if self._wants_known else None
        return Summary.of(cells, known, self._capacity, self._sizes, self._builder.merged)

    def total(self, parts: Iterable[Summary]) -> Summary:
        for part in parts:
            self._builder.add(part)
        return self._builder.total()


def reads_list(estimator: type[Estimator]) -> bool:
    return bool(estimator.profiles or estimator.needs_known or estimator.counts_cells)


def tables_for(estimator: type[Estimator], tables: Sequence[Table]) -> tuple[Table, ...]:
    """Only estimators that weigh evidence use the pooled rate of suppressed cells."""
    return tuple(table if estimator.uses_base_rate else table.as_published() for table in tables)


def summarise(people: People, matcher: Matcher, estimator: type[Estimator]) -> Summary:
    summariser = Summariser(matcher.tables, estimator)
    if not reads_list(estimator):
        return summariser.total([])
    return summariser.total(people.map(lambda b: summariser.of(*matcher(b)), matcher.columns, again=True))


def check_settings(tables: Sequence[Table], settings: Settings) -> None:
    """Refuse what cannot work before any time is spent on the list."""
    if len(tables) > MOST_TABLES:
        raise DataError(f"there are {len(tables)} tables, and the limit is {MOST_TABLES}")
    classes = tables[0].classes
    if settings.threshold is not None and classes != YES_NO:
        raise UsageError(
            "--threshold is for yes/no outcomes; with several classes the likeliest is predicted"
        )
    for rate, option in ((settings.base_rate, "--base-rate"), (settings.target_rate, "--target-rate")):
        if rate is not None:
            rates_by_class(rate, classes, option)
    _weights_by_table(settings.weights or {}, tables)


def fit_summary(
    tables: Sequence[Table],
    summary: Summary,
    settings: Settings,
    lookups: dict[Hashable, Lookup] | None = None,
) -> tuple[Model, list[str]]:
    """The model, and any warnings. Fits of the same tables to one list may share `lookups`."""
    name = settings.estimator or DEFAULT
    estimator = estimator_named(name)
    estimate, lookup = _lay_out(tables, summary, settings, {} if lookups is None else lookups)
    weights = _weights_by_table(settings.weights or {}, tables)
    fitted = estimator.fit(Training(lookup, summary, estimate.base, given_weights(weights, tuple(tables))))
    defaults = {each: getattr(settings, each) for each in ("known", "threshold", "min_match", "prefix")}
    model = Model(lookup, estimate.base, settings.matching, name, fitted.parameters, weights)
    model = replace(model, diagnostics=fitted.diagnostics, defaults=defaults)
    if not estimator.uses_base_rate:
        return model, list(fitted.warnings)

    error = doubts.level_error(estimate, _mean_weights(model, summary.everyone))
    warnings = doubts.disagreement(model.base, tables) or doubts.real_doubt(model.base, tables, error)
    return replace(model, level_error=error), [*warnings, *fitted.warnings]


def _lay_out(
    tables: Sequence[Table], summary: Summary, settings: Settings, lookups: dict[Hashable, Lookup]
) -> tuple[Estimate, Lookup]:
    """The base rate, and the tables as evidence against it."""
    name = settings.estimator or DEFAULT
    estimator, given = estimator_named(name), None
    if settings.base_rate is not None:
        given = rates_by_class(settings.base_rate, tables[0].classes, "--base-rate")
    steady = [steadied(table, estimator.textbook) for table in tables]
    people = summary.everyone if estimator.profiles else Profiles.of(np.empty((len(tables), 0), int), 1)
    textbook = estimator.textbook
    estimate = textbook_base_rate(tables, given) if textbook else estimated_base_rate(steady, people, given)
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


def _mean_weights(model: Model, people: Profiles) -> Floats:
    """(tables,): how much of each table's overall rate is taken off the mean person's score."""
    people = people.at_most(_PROFILES_FOR_WEIGHTS)
    weights = model.estimator.weights(model.lookup(people.cells)) if len(people) else None
    if weights is None:
        return np.zeros(len(model.tables))
    # Evidence that is taken relative to a shared margin does not hold the table's overall rate.
    return normalise(people.weights) @ weights * [not each.margins for each in model.prepared]


def meet_target(model: Model, people: People, matcher: Matcher, target: Floats) -> Model:
    """The model, shifted so that the list's mean score, known outcomes included, is `target`."""
    model, classes = replace(model, shift=None), len(target)

    def unknown(batch: Batch) -> tuple[Ints, Ints]:
        cells, outcomes = matcher(batch)
        if outcomes is None:
            return cells, np.zeros(classes, int)
        return cells.compress(outcomes < 0, axis=1), np.bincount(outcomes[outcomes >= 0], minlength=classes)

    builder = SummaryBuilder(Summary.of(np.empty((len(model.tables), 0), int), None, _TARGET_PROFILES))

    def summarise_unknown(batch: Batch) -> tuple[Summary, Ints]:
        cells, answers = unknown(batch)
        return Summary.of(cells, None, _TARGET_PROFILES, earlier=builder.merged), answers

    known = np.zeros(classes)
    for part, answers in people.map(summarise_unknown, matcher.columns, again=True):
        builder.add(part)
        known += answers
    rest = builder.total().everyone
    if not rest.people:
        return model
    wanted = (target * (rest.people + known.sum()) - known) / rest.people
    if (wanted <= 0).any():
        raise DataError("--target-rate cannot be met: the known outcomes alone take the list past it")
    shift = shift_to_mean(off_zero(model.score(model.lookup(rest.cells))), normalise(rest.weights), wanted)
    model = replace(model, shift=shift)
    if rest.complete:
        return model

    # The summary was a sample. One Newton step on the whole list removes its error.
    def moments(batch: Batch) -> Floats:
        scores = model.score(model.lookup(unknown(batch)[0]))
        return np.vstack([scores.sum(axis=0), covariance(scores, np.ones(len(scores)))]) / rest.people

    sums = np.add.reduce(list(people.map(moments, matcher.columns, again=True)))
    return replace(model, shift=(shift + np.linalg.lstsq(sums[1:], wanted - sums[0], rcond=1e-9)[0]).round(9))


def _weights_by_table(weights: Mapping[str, float], tables: Sequence[Table]) -> dict[str, float]:
    names = {table.name.casefold(): table.name for table in tables} | {t.name: t.name for t in tables}
    found = {}
    for name, weight in weights.items():
        if (table := names.get(name, names.get(name.casefold()))) is None:
            raise UsageError(
                f"--weight: no table is called {name!r}; there are {', '.join(t.name for t in tables)}"
            )
        found[table] = float(weight)
    if len(found) == len(tables) and not any(found.values()):
        raise UsageError("--weight gives every table a weight of 0")
    return found
