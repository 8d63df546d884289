"""Spark DataFrames, scored by the same code as any other list. Needs the `spark` extra on every executor."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from probjoin_cli.api import Saved, conclude, settings_of, source_of
from probjoin_cli.errors import Assumption, Option, ProbjoinError, UsageError
from probjoin_cli.io.arrow.people import Arrays, ArrowPeople, to_arrow
from probjoin_cli.io.people import TOP_ROWS, Batch, People, Result
from probjoin_cli.scoring.findings import Findings
from probjoin_cli.scoring.model import Model, Models
from probjoin_cli.scoring.percentiles import read_percentiles
from probjoin_cli.scoring.run import Run
from probjoin_cli.scoring.scorer import Scorer
from probjoin_cli.scoring.tally import count_list

_NAME = "a partition of the DataFrame"
_FIRST_PEOPLE = 10_000


def score(
    frame: Any,
    model: Saved,
    *,
    explain: bool = False,
    interval: float | None = None,
    percentile: bool = False,
    **options: Any,
) -> Any:
    """The DataFrame with scores appended, lazily. Only its first rows are read at once, to look for trouble."""
    from pyspark.sql.pandas.types import from_arrow_type
    from pyspark.sql.types import StructField, StructType

    people = _SparkPeople(frame)
    run = _fitted(people, source_of(None, model), options)
    percentiles = read_percentiles(run) if percentile else ()
    empty = Scorer(Findings(run), explain, interval, percentiles).empty
    first = Findings(run)
    before = first.warnings()
    count_list(_SparkPeople(frame.limit(_FIRST_PEOPLE)), list(first.tallies.values()))
    has_news = any(isinstance(each, Assumption) and each not in before for each in first.warnings())
    conclude(Findings(run).count() if has_news or any(job.settings.min_match for job in run.jobs) else first)

    new = [StructField(name, from_arrow_type(to_arrow(column).type)) for name, column in empty.items()]
    header, schema = people.header, StructType([*people.frame.schema.fields, *new])
    # The DataFrame cannot travel to an executor.
    run.people = _partition([], header, [])
    for job in run.jobs:
        job.people = run.people

    def scored(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        scorer, every = Scorer(Findings(run), explain, interval, percentiles), range(len(header))
        for batch in _partition(batches, header, every).batches(every):
            arrays = [*batch.arrays.values(), *map(to_arrow, scorer(batch))]
            yield pa.RecordBatch.from_arrays(arrays, schema.names)

    return people.frame.mapInArrow(scored, schema).toDF(*header, *empty)


def fit(frame: Any, stats: Any, **options: Any) -> Model | Models:
    """A model from summaries of each partition, which are added up on the driver."""
    run = _fitted(_SparkPeople(frame), source_of(stats, None), options)
    conclude(Findings(run).count())
    return run.model


def _fitted(people: People, source: Any, options: dict[str, Any]) -> Run:
    run = Run(people, source, settings_of(options))
    for name in ("target_rate", "calibrate"):
        if any(getattr(job.settings, name) is not None for job in run.jobs):
            raise UsageError(
                (Option(name), " is not available on Spark"),
                "fit on one machine, where a model keeps its effect",
            )
    return run.fit()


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
