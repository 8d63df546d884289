"""Real Spark in local mode. `make test-spark` runs these; they need Java."""

import sys

import pytest

import probjoin_cli
from probjoin_cli import spark

pytestmark = pytest.mark.spark


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
            "spark.sql.execution.arrow.maxRecordsPerBatch": "400",
        }
        started = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        yield started
        started.stop()


@pytest.fixture
def frame(session, people):
    """The people in four partitions, of which the second is empty."""
    rows = [
        (n, *row)
        for n, row in enumerate(people.astype(object).where(people.notna(), None).to_numpy().tolist())
    ]
    parts = session.sparkContext.parallelize([rows[:1000], [], rows[1000:1001], rows[1001:]], 4).flatMap(list)
    schema = (
        "`row.id` long, party string, ideology string, region string, zip double, dob date, voted boolean"
    )
    assert parts.glom().map(len).collect() == [1000, 0, 1, 1999]
    return session.createDataFrame(parts, schema)


def test_spark_fits_and_scores_as_one_machine_does(frame, people, tmp_path):
    model = spark.fit(frame, tmp_path / "stats", known="voted")
    assert model.parameters == probjoin_cli.fit(people, tmp_path / "stats", known="voted").parameters
    assert len(model.parameters["patterns"]) > 1

    scored = spark.score(frame, model)
    assert scored.dtypes == [
        *frame.dtypes,
        ("probability", "double"),
        ("prediction", "boolean"),
        ("tables_matched", "bigint"),
    ]
    rows = scored.collect()
    assert [row[:-3] for row in rows] == [tuple(row) for row in frame.collect()]
    assert [row.probability for row in rows] == pytest.approx(people.attrs["scores"], abs=5.1e-7)


def test_problems_reach_the_driver_as_our_own_errors(frame, people, tmp_path):
    model = probjoin_cli.fit(people, tmp_path / "stats")
    with pytest.raises(probjoin_cli.GateError, match="zip"):
        spark.score(frame, model, min_match=0.8)
    with pytest.raises(probjoin_cli.DataError, match="region"):
        spark.score(frame.drop("region"), model)
    with pytest.raises(probjoin_cli.DataError, match="known outcome"):
        spark.fit(frame, tmp_path / "stats", known="row.id")


def test_spark_warns_as_one_machine_does(frame, people, tmp_path):
    model = probjoin_cli.fit(people, tmp_path / "stats", known="voted")
    said = []
    for score, listed in (
        (probjoin_cli.score, people.drop(columns="voted").assign(party="none")),
        (spark.score, frame.drop("voted").replace([f"v{code}" for code in range(5)], "none", "party")),
    ):
        with pytest.warns(probjoin_cli.ProbjoinWarning) as caught:
            score(listed, model=model)
        said.append([str(each.message) for each in caught if each.category is probjoin_cli.ProbjoinWarning])
    assert said[0] == said[1] and len(said[0]) == 2
