"""A run: its options settled, its tables read and bound to a list, and its model. Every interface starts here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace

from probjoin_cli.core.tables import Table
from probjoin_cli.errors import Assumption, DataError, Option, ProbjoinError, UsageError
from probjoin_cli.estimators import Estimator, estimator_named
from probjoin_cli.io.people import NoList, People
from probjoin_cli.matching.binding import bind, refuse_unused
from probjoin_cli.matching.keys import ListKeys, Matching
from probjoin_cli.matching.known import Known
from probjoin_cli.matching.matcher import Matcher
from probjoin_cli.matching.names import find_column, has_column
from probjoin_cli.options import FIXED, Settings
from probjoin_cli.scoring.fitting import (
    check_settings,
    fit_summary,
    rates_by_class,
    reads_list,
    summarise,
    tables_for,
)
from probjoin_cli.scoring.model import Model, Seen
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
        self._seen = self.saved.seen if self.saved else Seen()
        self.tables, keys = self._load(source) if isinstance(source, Model) else self._read(source)
        if not self.tables:
            return
        with self.step():
            check_settings(self.tables, self.settings)
        rates_each = len(self.tables) * len(self.tables[0].classes)
        people.batch_rows = min(people.batch_rows, _RATES_PER_BATCH // rates_each + 1)
        with self.step():
            self._refuse_unused(chosen)
        if not isinstance(people, NoList):
            with self.step():
                self.matcher = self._bind(keys, is_known_chosen=chosen.known is not None)
                self.is_bound = True

    @property
    def estimator(self) -> type[Estimator]:
        return estimator_named(self.saved.estimator_name if self.saved else self.settings.estimator)

    def fit(self) -> "Job":
        model = self.saved or fit_summary(
            self.tables, summarise(self.tables, self.estimator, (self.people, self.matcher)), self.settings
        )
        self.use(replace(model, seen=self._seen))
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

    def _load(self, model: Model) -> tuple[tuple[Table, ...], ListKeys]:
        for name in self.settings.chosen(FIXED):
            self._fail(UsageError(("a saved model has its own ", Option(name)), "fit another to change that"))
        self.settings = self.settings.over(model.defaults)
        keys = self._list_keys()
        keys.crosswalks += [table.crosswalk for table in model.tables if table.crosswalk]
        return model.tables, keys

    def _read(self, sources: Sources) -> tuple[tuple[Table, ...], ListKeys]:
        with self.step():
            self.settings = self.settings.over(read_defaults(sources))
        estimator = estimator_named(None)
        with self.step():
            estimator = self.estimator
        keys = self._list_keys()
        with self.step():
            people = None if isinstance(self.people, NoList) else keys
            self.stats = read_stats(sources, people, self.settings.classes, self.settings.outcome)
        self.warnings += self.stats.warnings
        if self.stats.problems:
            self._fail(DataError.of(self.stats.problems))
        return tables_for(estimator, self.stats.tables), keys

    def _refuse_unused(self, chosen: Settings) -> None:
        """Defaults may be meant for other tables too, so only what was chosen for this run is judged."""
        others = [*(self.settings.applies_to or {})]
        refuse_unused({"columns": chosen.columns or {}}, self.tables, others)
        if not isinstance(self.people, NoList):
            respelled = {"relabel": chosen.relabel or {}, "extract": chosen.extract or {}}
            refuse_unused(respelled, self.tables, [*others, "known", *self.people.header])

    def _bind(self, keys: ListKeys, is_known_chosen: bool) -> Matcher:
        """The tables that the list has columns for, with those columns."""
        joins, known = {}, None
        with self.step():
            known = self._known(keys, is_known_chosen)
        for table in self.tables:
            with self.step():
                joins[table] = bind(table, keys)
        matcher = Matcher(list(joins), list(joins.values()), keys, self.settings.applies_to or {}, known)
        self._settle_dates(matcher)
        if not self.settings.zip_digits and any({"zip", "zip3"} & table.american for table in joins):
            self._seen = replace(self._seen, zip_digits=keys.zip_digits)
        return matcher

    def _settle_dates(self, matcher: Matcher) -> None:
        """A pipe whose rows can stream is not read to its end in search of a date that shows the order."""
        read_on = not self.people.is_pipe or (not self.saved and reads_list(self.estimator))
        for births in [] if self.settings.date_order else matcher.births:
            births.order = self.saved.seen.date_order if self.saved else None
            if births.order is None:
                births.settle(self.people, read_on, matcher.read_columns, matcher.columns)
            self._seen = replace(self._seen, date_order=self._seen.date_order or births.order)

    def _known(self, keys: ListKeys, is_chosen: bool) -> Known | None:
        name, header = self.settings.known, self.people.header
        if name and (is_chosen or has_column(header, name)):
            place = find_column(self.people, name, Option("known"))
            errors = self.errors if self._keep_going else None
            return Known(header, place, self.tables[0].classes, keys.respelling("known", place), errors)
        # A model that learned from one list's answers is meant for lists that have none.
        if name and not (self.saved and self.estimator.needs_known):
            absent = f"the list has no column {name!r} of known outcomes, so everyone is estimated"
            remedy = "name another with ", Option("known"), ", or none with ", Option("known", "")
            self.warnings.append(Assumption(absent, remedy))
        return None

    def _list_keys(self) -> ListKeys:
        given = {each.name: getattr(self.settings, each.name) for each in fields(Matching)}
        return ListKeys(self.people, Matching(**given), self._seen.zip_digits)
