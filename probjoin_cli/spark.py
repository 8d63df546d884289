"""Spark DataFrames, scored by the same code as any other list. Needs the `spark` extra on every executor."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from probjoin_cli.api import PathLike, conclude, source_of
from probjoin_cli.errors import Assumption, Option, ProbjoinError, UsageError
from probjoin_cli.io.arrow.people import Arrays, ArrowPeople, to_arrow
from probjoin_cli.io.people import TOP_ROWS, Batch, People, Result
from probjoin_cli.options import Settings
from probjoin_cli.scoring.job import Job
from probjoin_cli.scoring.model import Model
from probjoin_cli.scoring.report import warnings_of
from probjoin_cli.scoring.scorer import Scorer

_NAME = "a partition of the DataFrame"
_FIRST_PEOPLE = 10_000


def score(
    frame: Any,
    model: Model | PathLike,
    *,
    explain: bool = False,
    interval: float | None = None,
    **options: Any,
) -> Any:
    """The DataFrame with scores appended, lazily. Only its first rows are read at once, to look for trouble."""
    from pyspark.sql.pandas.types import from_arrow_type
    from pyspark.sql.types import StructField, StructType

    people = _SparkPeople(frame)
    job = _fitted(people, source_of(None, model), options)
    empty = Scorer(job, None, explain, interval).empty
    tally = job.tally().read(_SparkPeople(frame.limit(_FIRST_PEOPLE)))
    news = [
        each for each in warnings_of(job, tally) if isinstance(each, Assumption) and each not in job.warnings
    ]
    conclude(job, job.tally().read(people) if news or job.settings.min_match else tally)

    new = [StructField(name, from_arrow_type(to_arrow(column).type)) for name, column in empty.items()]
    header, schema = people.header, StructType([*people.frame.schema.fields, *new])
    # The DataFrame cannot travel to an executor.
    job.people = _partition([], header, [])

    def scored(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        scorer, every = Scorer(job, None, explain, interval), range(len(header))
        for batch in _partition(batches, header, every).batches(every):
            arrays = [*batch.arrays.values(), *map(to_arrow, scorer(batch))]
            yield pa.RecordBatch.from_arrays(arrays, schema.names)

    return people.frame.mapInArrow(scored, schema).toDF(*header, *empty)


def fit(frame: Any, stats: Any, **options: Any) -> Model:
    """A model from summaries of each partition, which are added up on the driver."""
    job = _fitted(_SparkPeople(frame), source_of(stats, None), options)
    conclude(job, job.tally().read(job.people))
    return job.model


def _fitted(people: People, source: Any, options: dict[str, Any]) -> Job:
    job = Job(people, source, Settings.of(options))
    if job.settings.target_rate is not None:
        raise UsageError(
            (Option("target_rate"), " is not available on Spark"), "fit to a sample on one machine"
        )
    return job.fit()


class _SparkPeople(People):
    name = "the DataFrame"

    def __init__(self, frame: Any) -> None:
        if not hasattr(frame, "mapInArrow"):
            raise UsageError(f"a Spark DataFrame was expected, not {type(frame).__name__}")
        self.header = list(frame.columns)
        # Spark reads dots and backticks in a name as syntax.
        self.frame = frame.toDF(*(f"_{place}" for place in range(len(self.header))))

    def top(self, place: int) -> list[str]:
        first = self.frame.select(f"_{place}").limit(TOP_ROWS).toArrow().to_batches()
        return _partition(first, self.header, [place]).top(place)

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
