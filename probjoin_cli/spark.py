"""Spark DataFrames, scored by the same code as any other list. Needs the `spark` extra on every executor."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Unpack

import pyarrow as pa

from probjoin_cli.api import Options, PathLike, conclude, settings_of, source_of
from probjoin_cli.errors import ProbjoinError, UsageError
from probjoin_cli.estimators import DEFAULT, estimator_named
from probjoin_cli.io.arrow.people import ROWS_PER_BATCH, Arrays, ArrowPeople, to_arrow
from probjoin_cli.io.people import Batch, People, Result
from probjoin_cli.io.writing import refuse_clashes
from probjoin_cli.matching import Misses
from probjoin_cli.scoring.agreement import Agreement
from probjoin_cli.scoring.fitting import Summariser, fit_summary, reads_list, summarise
from probjoin_cli.scoring.job import Job, set_up, start_job
from probjoin_cli.scoring.model import Model
from probjoin_cli.scoring.options import Settings
from probjoin_cli.scoring.scorer import Scorer, Tally

_NAME = "a partition of the DataFrame"


def score(
    frame: Any,
    model: Model | PathLike,
    *,
    explain: bool = False,
    interval: float | None = None,
    **options: Unpack[Options],
) -> Any:
    """The DataFrame with scores appended, lazily. With `min_match` the list is counted first."""
    from pyspark.sql.pandas.types import from_arrow_type
    from pyspark.sql.types import StructField, StructType

    people = _SparkPeople(frame)
    _refuse_target_rate(settings := settings_of(options))
    job = start_job(people, source_of(None, model), settings)
    empty = Scorer(job, None, explain, interval).empty
    refuse_clashes(people.header, list(empty), people.name)
    if job.settings.min_match:
        conclude(job, _tally(people, job))
    header, portable = people.header, _portable(job)

    new = [StructField(name, from_arrow_type(to_arrow(column).type)) for name, column in empty.items()]
    schema = StructType([*people.frame.schema.fields, *new])

    def scored(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        scorer, every = Scorer(portable, None, explain, interval), range(len(header))
        for batch in _partition(batches, header, every).batches(every):
            arrays = [*batch.arrays.values(), *map(to_arrow, scorer(batch))]
            yield pa.RecordBatch.from_arrays(arrays, schema.names)

    return people.frame.mapInArrow(scored, schema).toDF(*header, *empty)


def fit(frame: Any, stats: Any, **options: Unpack[Options]) -> Model:
    """A model from summaries of each partition, which are added up on the driver."""
    people = _SparkPeople(frame)
    setup = set_up(people, source_of(stats, None), settings_of(options))
    _refuse_target_rate(setup.settings)
    matcher, estimator = setup.matcher, estimator_named(setup.settings.estimator or DEFAULT)
    parts = people.by_partition(lambda part: summarise(part, matcher, estimator), matcher.columns)
    summary = Summariser(setup.tables, estimator).total(parts if reads_list(estimator) else [])
    model, warnings = fit_summary(setup.tables, summary, setup.settings)
    job = Job(people, model, matcher, setup.settings, (*setup.warnings, *warnings))
    conclude(job, _tally(people, job))
    return model


class _SparkPeople:
    name = "the DataFrame"
    batch_rows = ROWS_PER_BATCH

    def __init__(self, frame: Any) -> None:
        if not hasattr(frame, "mapInArrow"):
            raise UsageError(f"a Spark DataFrame was expected, not {type(frame).__name__}")
        self.header = list(frame.columns)
        # Spark reads dots and backticks in a name as syntax.
        self.frame = frame.toDF(*(f"_{place}" for place in range(len(self.header))))

    def map(
        self, work: Callable[[Batch], Result], columns: Sequence[int], *, again: bool = False
    ) -> Iterator[Result]:
        """Every batch's result travels to the driver, so this is for small results."""
        for results in self.by_partition(lambda part: list(part.map(work, columns)), columns):
            yield from results

    def by_partition(self, work: Callable[[People], Result], columns: Sequence[int]) -> Iterator[Result]:
        header = self.header

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            result: Result | ProbjoinError
            try:
                result = work(_partition(batches, header, columns))
            except ProbjoinError as error:
                result = error
            yield pa.record_batch({"result": pa.array([pickle.dumps(result)], pa.binary())})

        results = self.frame.select(*(f"_{place}" for place in columns)).mapInArrow(run, "result binary")
        for row in results.collect():
            if isinstance(result := pickle.loads(row.result), ProbjoinError):
                raise result
            yield result


def _partition(
    batches: Iterable[pa.RecordBatch], header: Sequence[str], places: Sequence[int]
) -> ArrowPeople:
    def read(_: Sequence[int]) -> Iterator[tuple[int, Arrays]]:
        return ((len(batch), dict(zip(places, batch.columns, strict=True))) for batch in batches)

    return ArrowPeople(_NAME, header, read)


def _refuse_target_rate(settings: Settings) -> None:
    if settings.target_rate is not None:
        raise UsageError("target_rate is not available on Spark; fit the model to a sample on one machine")


def _portable(job: Job) -> Job:
    """The job without its DataFrame, which cannot travel to an executor."""
    return replace(job, people=_partition([], job.people.header, []))


def _tally(people: _SparkPeople, job: Job) -> Tally:
    portable, tally = _portable(job), Tally(job)

    def count(part: People) -> tuple[Misses, Agreement]:
        counted = Tally(replace(portable, people=part)).read_list()
        return counted.misses, counted.agreement

    for misses, agreement in people.by_partition(count, job.matcher.columns):
        tally.misses += misses
        tally.agreement += agreement
    return tally
