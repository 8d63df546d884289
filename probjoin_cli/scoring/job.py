"""The work for one outcome: its tables read and bound to a list, and its model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from probjoin_cli.core.tables import Table
from probjoin_cli.errors import Assumption, DataError, Option, ProbjoinError
from probjoin_cli.estimators import Estimator, estimator_named
from probjoin_cli.evidence.summary import Summary
from probjoin_cli.io.people import NoList
from probjoin_cli.matching.keys import ListKeys
from probjoin_cli.matching.known import Known
from probjoin_cli.matching.matcher import Matcher
from probjoin_cli.matching.names import find_column, has_column
from probjoin_cli.options import Settings
from probjoin_cli.scoring.calibration import calibrated, read_results
from probjoin_cli.scoring.common import Common
from probjoin_cli.scoring.fitting import check_settings, fit_summary, rates_by_class, reads_list, tables_for
from probjoin_cli.scoring.model import Model, Seen
from probjoin_cli.scoring.tally import Tally
from probjoin_cli.scoring.target import meet_target
from probjoin_cli.stats.collection import Stats, read_stats
from probjoin_cli.stats.folder import Catalogue

_RATES_PER_BATCH = 1 << 19


class Job:
    """Making a job reads its tables, `bind` joins them to the list, and `fit` gives it its model."""

    model: Model
    matcher: Matcher

    def __init__(
        self, outcome: str | None, source: Catalogue | Model, settings: Settings, common: Common
    ) -> None:
        self.outcome, self.people, self.settings, self.step = outcome, common.people, settings, common.steps
        self.warnings: list[Assumption] = []
        self.stats = Stats()
        self.is_bound = self.is_fitted = False
        self.saved = source if isinstance(source, Model) else None
        self._seen = self.saved.seen if self.saved else Seen()
        self.results = self.saved.calibration.results if self.saved and self.saved.calibration else None
        """The known results by group."""
        keys = common.keys_for(self, settings, self._seen.zip_digits)
        listed = None if isinstance(self.people, NoList) else keys
        self.tables = source.tables if isinstance(source, Model) else self._read(source, listed)
        if self.saved:
            own = (*self.tables, *filter(None, [self.results]))
            keys.crosswalks += [table.crosswalk for table in own if table.crosswalk]
        if self.tables and settings.calibrate is not None:
            with self.step():
                reading = read_results(settings.calibrate, outcome, self.tables[0], listed)
                self.results = reading.table
                self.warnings += reading.account.warnings

    @property
    def estimator(self) -> type[Estimator]:
        return estimator_named(self.saved.estimator_name if self.saved else self.settings.estimator)

    @property
    def prefix(self) -> str:
        """What the names of its columns start with."""
        return (self.settings.prefix or "") + (f"{self.outcome}_" if self.outcome else "")

    def bind(self, common: Common, is_known_chosen: bool) -> None:
        """The tables that the list has columns for, with those columns."""
        with self.step():
            check_settings(self.tables, self.settings)
        rates_each = len(self.tables) * len(self.tables[0].classes)
        self.people.batch_rows = min(self.people.batch_rows, _RATES_PER_BATCH // rates_each + 1)
        if isinstance(self.people, NoList):
            return
        keys, joins, known, groups = common.keys[self], {}, None, None
        with self.step():
            known = self._known(keys, is_known_chosen)
        for table in self.tables:
            with self.step():
                joins[table] = common.join(table, keys)
        with self.step():
            groups = common.join(self.results, keys) if self.results else None
        with self.step():
            self.matcher = Matcher(
                list(joins), list(joins.values()), keys, self.settings.applies_to or {}, known, groups
            )
            self._settle_dates(common)
            if not self.settings.zip_digits and any({"zip", "zip3"} & table.american for table in joins):
                self._seen = replace(self._seen, zip_digits=keys.zip_digits)
            self.is_bound = True

    def fit(self, summary: Summary | None) -> None:
        """A saved model needs no summary."""
        model = self.saved if summary is None else fit_summary(self.tables, summary, self.settings)
        assert model is not None
        self.use(replace(model, seen=self._seen))
        if self.settings.target_rate is not None:
            target = rates_by_class(self.settings.target_rate, self.tables[0], "target_rate")
            self.model = meet_target(self.model, self.people, self.matcher, target)
        if self.settings.calibrate is not None and self.results and self.matcher.has_groups:
            self.model = calibrated(self.model, self.people, self.matcher, self.results)

    def use(self, model: Model) -> None:
        """A model keeps what was assumed in making it, so that a run from the saved model warns alike."""
        self.warnings += model.warnings
        self.model = replace(model, warnings=(*self.stats.warnings, *model.warnings), outcome=self.outcome)
        self.is_fitted = True

    @contextmanager
    def naming_errors(self, is_one_of_several: bool) -> Iterator[None]:
        try:
            yield
        except ProbjoinError as error:
            if not is_one_of_several:
                raise
            raise error.of(
                [replace(each, place=each.place or self.outcome) for each in error.problems]
            ) from None

    def tally(self, with_weights: bool = False) -> Tally:
        return Tally(self.model, self.matcher, with_weights)

    def _read(self, catalogue: Catalogue, keys: ListKeys | None) -> tuple[Table, ...]:
        estimator = estimator_named(None)
        with self.step():
            estimator = self.estimator
        with self.step():
            self.stats = read_stats(catalogue, self.outcome, keys, self.settings.classes)
            self.warnings += self.stats.warnings
            if self.stats.problems:
                raise DataError.of(self.stats.problems)
        return tables_for(estimator, self.stats.tables)

    def _settle_dates(self, common: Common) -> None:
        """A pipe whose rows can stream is not read to its end in search of a date that shows the order."""
        read_on = not self.people.is_pipe or (not self.saved and reads_list(self.estimator))
        for births in [] if self.settings.date_order else self.matcher.births:
            if births not in common.settled:
                common.settled.add(births)
                births.order = self.saved.seen.date_order if self.saved else None
                if births.order is None:
                    births.settle(self.people, read_on, self.matcher.read_columns, self.matcher.columns)
            self._seen = replace(self._seen, date_order=self._seen.date_order or births.order)

    def _known(self, keys: ListKeys, is_chosen: bool) -> Known | None:
        name = self.settings.known
        if name and (is_chosen or has_column(self.people.header, name)):
            place = find_column(self.people, name, Option("known"))
            errors = self.step.errors if self.step.keep_going else None
            return Known(self.people, place, self.tables[0], keys.respelling("known", place), errors)
        # A model that learned from one list's answers is meant for lists that have none.
        if name and not (self.saved and self.estimator.needs_known):
            absent = f"the list has no column {name!r} of known outcomes, so everyone is estimated"
            remedy = "name another with ", Option("known"), ", or none with ", Option("known", "")
            self.warnings.append(Assumption(absent, remedy))
        return None
