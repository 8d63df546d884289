"""A run: its options settled, and a job for each outcome. Every interface starts here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from probjoin_cli.core.tables import YES_NO
from probjoin_cli.errors import DataError, Option, UsageError
from probjoin_cli.io.people import NoList, People
from probjoin_cli.matching.binding import refuse_unused
from probjoin_cli.matching.names import find_column
from probjoin_cli.options import FIXED, OF_ONE_OUTCOME, Settings
from probjoin_cli.scoring.common import Common, Steps
from probjoin_cli.scoring.fitting import summarise
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.model import Model, Models, models_in
from probjoin_cli.stats.folder import Catalogue, Sources, read_defaults

Source = Sources | Model | Models


class Run:
    """Scoring from tables is fitting, then applying. With `keep_going`, jobs may be left unbound or unfitted."""

    def __init__(
        self,
        people: People,
        source: Source,
        chosen: Settings,
        needs_one: bool = False,
        keep_going: bool = False,
    ) -> None:
        self.people, self.step, self._chosen, self._needs_one = people, Steps(keep_going), chosen, needs_one
        self.jobs: list[Job] = []
        common = Common(people, self.step)
        with self.step():
            self.jobs = (
                self._load(source, common)
                if isinstance(source, Model | Models)
                else self._read(source, common)
            )
        if jobs := [job for job in self.jobs if job.tables]:
            with self.step():
                self._refuse_unused()
            _share_out(jobs)
        for job in jobs:
            with job.naming_errors(len(jobs) > 1):
                job.bind(common, is_known_chosen=chosen.known is not None)

    @property
    def job(self) -> Job:
        """Of a run that needs one outcome."""
        (only,) = self.jobs
        return only

    @property
    def columns(self) -> list[int]:
        """The places in the header that a pass must read."""
        return sorted({column for job in self.jobs for column in job.matcher.columns})

    @property
    def model(self) -> Model | Models:
        return (
            self.job.model
            if len(self.jobs) == 1
            else Models({str(job.outcome): job.model for job in self.jobs})
        )

    def fit(self, by: Sequence[str] = ()) -> "Run":
        """The list is read once for all the outcomes. `by` are columns that the next pass will group it by."""
        places = tuple(find_column(self.people, name, Option("by")) for name in by)
        jobs = [job for job in self.jobs if job.is_bound and len(job.matcher.tables) == len(job.tables)]
        unsaved = [job for job in jobs if not job.saved]
        with self.step():
            summaries = summarise(self.people, [(job.matcher, job.estimator) for job in unsaved], places)
            for job in jobs:
                with self.step(), job.naming_errors(len(self.jobs) > 1):
                    job.fit(summaries[unsaved.index(job)] if job in unsaved else None)
        return self

    def _load(self, saved: Model | Models, common: Common) -> list[Job]:
        for name in self._chosen.chosen(FIXED):
            with self.step():
                raise UsageError(("a saved model has its own ", Option(name)), "fit another to change that")
        models = {model.outcome: model for model in models_in(saved)}
        outcomes = self._outcomes(list(filter(None, models)), self._chosen.outcome)
        return [
            Job(name, models[name], self._chosen.over(models[name].defaults), common) for name in outcomes
        ]

    def _read(self, sources: Sources, common: Common) -> list[Job]:
        defaults: dict[str | None, Settings] = {None: Settings()}
        with self.step():
            defaults = read_defaults(sources)
        results = [
            each.calibrate for each in (self._chosen, *defaults.values()) if isinstance(each.calibrate, str)
        ]
        catalogue = Catalogue(
            sources, (entry.path for file in results for entry in Catalogue([file]).entries)
        )
        if catalogue.problems and not catalogue.entries:
            raise DataError.of(catalogue.problems)
        top = defaults.pop(None)
        outcomes = self._outcomes(catalogue.outcomes, self._chosen.outcome or top.outcome)
        _refuse_misplaced(top, defaults, catalogue.outcomes)
        with catalogue.reading(outcomes):
            return [
                Job(
                    name,
                    catalogue,
                    self._chosen.over(defaults.get(name and name.casefold(), Settings()).over(top)),
                    common,
                )
                for name in outcomes
            ]

    def _outcomes(self, named: Sequence[str], wanted: Sequence[str] | None) -> Sequence[str | None]:
        by_name = {name.casefold(): name for name in named}
        for name in (name for name in wanted or () if name.casefold() not in by_name):
            there = f"there are {', '.join(named)}" if named else 'say outcome = "..." under each [[table]]'
            raise UsageError((Option("outcome"), f": no table is about {name!r}"), there)
        outcomes = list(dict.fromkeys(by_name[name.casefold()] for name in wanted or named))
        if len(outcomes) > 1:
            about, choose = (
                f"the tables are about {', '.join(outcomes)}",
                ("choose one with ", Option("outcome", ...)),
            )
            if self._needs_one:
                raise UsageError(f"this needs one outcome, and {about}", choose)
            for name in (name for name in OF_ONE_OUTCOME if getattr(self._chosen, name) not in (None, "")):
                elsewhere = f", or give each its own under [outcome.{outcomes[0]}] and so on in probjoin.toml"
                raise UsageError((Option(name), f" is for one outcome, and {about}"), (*choose, elsewhere))
        return outcomes or [None]

    def _refuse_unused(self) -> None:
        """Defaults may be meant for other tables too, so only what was chosen for this run is judged."""
        chosen = self._chosen
        tables = [table for job in self.jobs for table in (*job.tables, job.results) if table]
        others = [key for job in self.jobs for key in job.settings.applies_to or {}]
        refuse_unused({"columns": chosen.columns or {}}, tables, others)
        if not isinstance(self.people, NoList):
            respelled = {"relabel": chosen.relabel or {}, "extract": chosen.extract or {}}
            refuse_unused(respelled, tables, [*others, "known", *self.people.header])


def _refuse_misplaced(
    top: Settings, by_outcome: Mapping[str | None, Settings], outcomes: Sequence[str]
) -> None:
    for name in (name for name in by_outcome if name not in [each.casefold() for each in outcomes]):
        if len(outcomes) > 1:
            raise DataError(
                f"probjoin.toml has [outcome.{name}], but no table is about that",
                f"there are {', '.join(outcomes)}",
            )
    for name in (name for name in OF_ONE_OUTCOME if getattr(top, name) is not None and len(outcomes) > 1):
        what = f"{name} in probjoin.toml is for one outcome, and the tables are about {', '.join(outcomes)}"
        raise DataError(what, f"put it under [outcome.{outcomes[0]}], or whichever it is for")


def _share_out(jobs: Sequence[Job]) -> None:
    """A weight goes to the outcomes that have its table, and a threshold to those that are yes or no."""
    names = [{table.name.casefold() for table in job.tables} for job in jobs]
    has_yes_no = any(job.tables[0].classes == YES_NO for job in jobs)
    for job, own in zip(jobs, names, strict=True):
        theirs = set().union(*names) - own
        weights = {
            name: weight
            for name, weight in (job.settings.weights or {}).items()
            if name.casefold() not in theirs
        }
        threshold = None if has_yes_no and job.tables[0].classes != YES_NO else job.settings.threshold
        job.settings = replace(job.settings, weights=weights or None, threshold=threshold)
