"""A list and the model that will score it. `score --stats` is fit, then apply."""

from dataclasses import dataclass, replace

from probjoin_cli.core.tables import Table
from probjoin_cli.errors import DataError, UsageError
from probjoin_cli.estimators import DEFAULT, estimator_named
from probjoin_cli.io.people import People
from probjoin_cli.matching import Matching, available_keys, refuse_unused, settle_dates
from probjoin_cli.matching.matcher import Matcher
from probjoin_cli.matching.names import find_column
from probjoin_cli.scoring.fitting import check_settings, fit_summary, meet_target, summarise, tables_for
from probjoin_cli.scoring.model import Model
from probjoin_cli.scoring.options import Settings, rates_by_class
from probjoin_cli.stats import Sources, read_defaults, read_stats

_RATES_PER_BATCH = 1 << 19


@dataclass(frozen=True)
class Setup:
    """Tables bound to a list, and every setting settled, before any fitting."""

    tables: tuple[Table, ...]
    matcher: Matcher
    settings: Settings
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    people: People
    model: Model
    matcher: Matcher
    settings: Settings
    warnings: tuple[str, ...]


def start_job(people: People, source: Sources | Model, chosen: Settings) -> Job:
    setup = set_up(people, source, chosen)
    settings, warnings = setup.settings, setup.warnings
    if isinstance(source, Model):
        model = replace(source, matching=settings.matching)
    else:
        summary = summarise(people, setup.matcher, estimator_named(settings.estimator or DEFAULT))
        model, more = fit_summary(setup.tables, summary, settings)
        warnings += tuple(more)
    if settings.target_rate is not None:
        target = rates_by_class(settings.target_rate, model.classes, "--target-rate")
        model = meet_target(model, people, setup.matcher, target)
    return Job(people, model, setup.matcher, settings, warnings)


def set_up(people: People, source: Sources | Model, chosen: Settings) -> Setup:
    settings, matching = with_defaults(chosen, source)
    if isinstance(source, Model):
        _refuse_refitting(chosen)
        tables, warnings = source.tables, []
    else:
        estimator = estimator_named(settings.estimator or DEFAULT)
        stats = read_stats(source, available_keys(people.header, matching), settings.classes)
        tables, warnings = tables_for(estimator, stats.tables), list(stats.warnings)
    check_settings(tables, settings)
    people.batch_rows = min(people.batch_rows, _RATES_PER_BATCH // (len(tables) * len(tables[0].classes)) + 1)
    refuse_unused(chosen.matching, tables)

    if settings.known and chosen.known is None and not _has_column(people, settings.known):
        # A model that learned from one list's answers is meant for lists that have none.
        if not (isinstance(source, Model) and source.estimator.needs_known):
            warnings.append(
                f"{people.name} has no column {settings.known!r} of known outcomes, so everyone is estimated; "
                "name another with --known, or none with --known ''"
            )
        settings = replace(settings, known=None)
    matching = settle_dates(people, tables, matching)
    settings = replace(settings, date_order=matching.date_order)
    return Setup(tables, Matcher(tables, people.header, matching, settings.known), settings, (*warnings,))


def with_defaults(chosen: Settings, source: Sources | Model) -> tuple[Settings, Matching]:
    """The settings over those of the model or of probjoin.toml, and how they say to match."""
    if isinstance(source, Model):
        # A model's date order may have been inferred from its list, so it does not count as given.
        settings, order = chosen.over({**source.defaults, **vars(source.matching)}), chosen.date_order
    else:
        settings = chosen.over(read_defaults(source))
        order = settings.date_order
    return settings, replace(settings.matching, order_given=order is not None)


def _refuse_refitting(chosen: Settings) -> None:
    fixed = {
        "--estimator": chosen.estimator,
        "--base-rate": chosen.base_rate,
        "--classes": chosen.classes,
        "--weight": chosen.weights,
    }
    if options := [option for option, value in fixed.items() if value is not None]:
        raise UsageError(f"a saved model has its own {' and '.join(options)}; fit another to change that")


def _has_column(people: People, name: str) -> bool:
    try:
        find_column(people.header, name)
    except DataError:
        return False
    return True
