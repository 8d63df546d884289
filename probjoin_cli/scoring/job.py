"""A run: its options settled, its tables read and bound to a list, and its model. Every interface starts here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from probjoin_cli.core.tables import Table
from probjoin_cli.errors import Assumption, DataError, Option, ProbjoinError, UsageError
from probjoin_cli.estimators import Estimator, estimator_named
from probjoin_cli.io.people import NoList, People
from probjoin_cli.matching.columns import (
    Matching,
    available_keys,
    refuse_unused,
    require_columns,
    settle_dates,
)
from probjoin_cli.matching.known import Known
from probjoin_cli.matching.matcher import Matcher
from probjoin_cli.matching.names import has_column
from probjoin_cli.options import FIXED, Settings
from probjoin_cli.scoring.fitting import check_settings, fit_summary, rates_by_class, summarise, tables_for
from probjoin_cli.scoring.model import Model
from probjoin_cli.scoring.tally import Tally
from probjoin_cli.scoring.target import meet_target
from probjoin_cli.stats.folder import Sources, Stats, read_defaults, read_stats

_RATES_PER_BATCH = 1 << 19


class Job:
    """Making a job sets it up, and `fit` gives it its model. Scoring from tables is fitting, then applying.

    With `keep_going`, errors are collected and not raised, and the job carries on with what is left. It may
    then never be bound or fitted.
    """

    model: Model
    matcher: Matcher

    def __init__(
        self, people: People, source: Sources | Model, chosen: Settings, keep_going: bool = False
    ) -> None:
        self.people, self.settings = people, chosen
        self.errors: list[ProbjoinError] = []
        self.warnings: list[Assumption] = []
        self.stats = Stats()
        self.is_bound = self.is_fitted = False
        self._keep_going = keep_going
        self.saved = source if isinstance(source, Model) else None
        self.tables = self._load(source) if isinstance(source, Model) else self._read(source)
        if not self.tables:
            return
        with self.step():
            check_settings(self.tables, self.settings)
        rates_each = len(self.tables) * len(self.tables[0].classes)
        people.batch_rows = min(people.batch_rows, _RATES_PER_BATCH // rates_each + 1)
        with self.step():
            refuse_unused(chosen.columns or {}, self.tables)
        if not isinstance(people, NoList):
            with self.step():
                self.matcher = self._bind(is_known_chosen=chosen.known is not None)
                self.is_bound = True

    @property
    def estimator(self) -> type[Estimator]:
        return estimator_named(self.saved.estimator_name if self.saved else self.settings.estimator)

    def fit(self) -> "Job":
        model = self.saved or fit_summary(
            self.tables, summarise(self.tables, self.estimator, (self.people, self.matcher)), self.settings
        )
        self.use(replace(model, date_order_seen=self.matcher.matching.order_seen))
        if self.settings.target_rate is not None:
            target = rates_by_class(self.settings.target_rate, model.classes, "target_rate")
            self.model = meet_target(self.model, self.people, self.matcher, target)
        return self

    def use(self, model: Model) -> None:
        """A model keeps what was assumed in making it, so that a run from the saved model warns alike."""
        self.warnings += model.warnings
        self.model = replace(model, warnings=(*self.stats.warnings, *model.warnings))
        self.is_fitted = True

    def tally(self, with_weights: bool = False) -> Tally:
        return Tally(self.model, self.matcher, with_weights)

    @contextmanager
    def step(self) -> Iterator[None]:
        try:
            yield
        except ProbjoinError as error:
            self._fail(error)

    def _fail(self, error: ProbjoinError) -> None:
        if not self._keep_going:
            raise error
        self.errors.append(error)

    def _load(self, model: Model) -> tuple[Table, ...]:
        for name in self.settings.chosen(FIXED):
            self._fail(UsageError(("a saved model has its own ", Option(name)), "fit another to change that"))
        self.settings = self.settings.over(model.defaults)
        return model.tables

    def _read(self, sources: Sources) -> tuple[Table, ...]:
        with self.step():
            self.settings = self.settings.over(read_defaults(sources))
        estimator = estimator_named(None)
        with self.step():
            estimator = self.estimator
        has_key = (
            None if isinstance(self.people, NoList) else available_keys(self.people.header, self._matching())
        )
        self.stats = read_stats(sources, has_key, self.settings.classes)
        self.warnings += self.stats.warnings
        if self.stats.problems:
            self._fail(DataError.of(self.stats.problems))
        return tables_for(estimator, self.stats.tables)

    def _bind(self, is_known_chosen: bool) -> Matcher:
        """The tables that the list has columns for, with those columns."""
        matching, bound, known = self._matching(), [], None
        with self.step():
            known = self._known(is_known_chosen)
        for table in self.tables:
            with self.step():
                require_columns(table, self.people.header, matching)
                bound.append(table)
        return Matcher(bound, self.people.header, settle_dates(self.people, bound, matching), known)

    def _known(self, is_chosen: bool) -> Known | None:
        name, header = self.settings.known, self.people.header
        if name and (is_chosen or has_column(header, name)):
            return Known(header, name, self.tables[0].classes, self.errors if self._keep_going else None)
        # A model that learned from one list's answers is meant for lists that have none.
        if name and not (self.saved and self.estimator.needs_known):
            absent = f"the list has no column {name!r} of known outcomes, so everyone is estimated"
            remedy = "name another with ", Option("known"), ", or none with ", Option("known", "")
            self.warnings.append(Assumption(absent, remedy))
        return None

    def _matching(self) -> Matching:
        settings, seen = self.settings, self.saved.date_order_seen if self.saved else None
        return Matching(settings.columns or {}, settings.as_of, settings.date_order, seen)
