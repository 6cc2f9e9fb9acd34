"""Spark counts where the rows are."""

import datetime as dt
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa
import yaml

from fairness_checks import DataError, GateFailedError, load_policy, load_result, validate
from fairness_checks.engines.dbt import DbtEngine, Described
from fairness_checks.engines.dialects import DIALECTS
from fairness_checks.engines.sql import StatementEngine, Verbatim
from tests.sources.databases.places import policy, totals, verdict, write_csv
from tests.sources.databases.values import TEXTS, assert_text_is_read_as_python_reads_it
from tests.support import ROOT, arrow_to_spark, code_blocks, lines_of

pytestmark = pytest.mark.service

PEOPLE = [(f"{number:03}", "FM"[number % 2]) for number in range(180)]


@pytest.fixture
def decisions(spark):
    """Of 100 women and 100 men, 20 and 60 are selected. The last 20 people have no demographics."""
    return spark.range(200).selectExpr(
        "id AS applicant_id", "IF(id < IF(id % 2 = 0, 40, 120), 0.9D, 0.1D) AS score"
    )


def documented(**attributes):
    [text] = code_blocks("docs/spark.md", "yaml")
    settings = yaml.safe_load(text)
    if attributes:
        settings["data"]["attributes"] = {"key": "applicant_id", **attributes}
    return settings


@pytest.mark.parametrize(
    "attributes", [{}, {"query": "SELECT * FROM self_id; -- all"}, {"path": "people.csv"}]
)
def test_demographics_are_joined(spark, decisions, tmp_path, attributes):
    arrow_to_spark(
        spark, pa.table(list(zip(*PEOPLE, strict=True)), ["applicant_id", "gender"])
    ).createOrReplaceTempView("self_id")
    write_csv(tmp_path / "people.csv", ["applicant_id", "gender"], PEOPLE)
    [table] = validate(decisions, load_policy(documented(**attributes), tmp_path)).checks[0].tables
    assert [(row["selected"], row["total"]) for row in table.groups] == [(20, 90), (60, 90), (0, 20)]


def test_bad_demographics(decisions, tmp_path, monkeypatch):
    file = str(write_csv(tmp_path / "people.csv", ["applicant_id", "gender"], [*PEOPLE, PEOPLE[0]]))
    with pytest.raises(DataError, match="is repeated in 1 row"):
        validate(decisions, documented(path=file))
    with pytest.raises(DataError, match="Could not read table absent in Spark"):
        validate(decisions, documented(table="absent"))
    monkeypatch.setattr("fairness_checks.sources.databases.spark.MAX_SENT_ROWS", 100)
    with pytest.raises(DataError, match="has over 100 rows"):
        validate(decisions, documented(path=file))


def test_the_documented_call(spark, decisions, tmp_path, monkeypatch):
    decisions.selectExpr("*", "applicant_id % 2 AS gender").createOrReplaceTempView("decisions")
    shutil.copy(ROOT / "examples" / "spark" / "policy.yml", tmp_path)
    monkeypatch.chdir(tmp_path)
    [code] = code_blocks("docs/spark.md", "python")
    with pytest.raises(GateFailedError, match="20/100 against 60/100"):
        exec(code, {"spark": spark})


def test_the_sql_for_databricks_runs_on_spark(spark, tmp_path):
    columns = {"id": "bigint", "the team": "string", "score": "double", "written": "string"}
    scores = [float("nan") if number % 11 == 0 else number % 10 / 10 for number in range(100)]
    rows = [(n, ["it's", "a\\b", "c"][n % 3], score, f"{n % 7}0%") for n, score in enumerate(scores)]
    arrow_to_spark(spark, pa.table(list(zip(*rows, strict=True)), list(columns))).createOrReplaceTempView(
        "model"
    )
    described = Described("databricks", "model", list(columns.items()), {})
    engine = DbtEngine(lambda statement: spark.sql(statement).collect(), described, "a model")
    settings = policy(
        {
            "id": "id",
            "where": [{"column": "the team", "none_of": "c"}, {"column": "written", "at_least": 0.2}],
        },
        groups="the team",
        decision={"column": "score", "at_least": 0.6, "missing": "unfavorable"},
    )
    file = write_csv(tmp_path / "rows.csv", columns, rows)
    assert verdict(validate(engine, settings)) == verdict(validate(file, settings))


class Databricks(StatementEngine):
    """Sends Spark each statement with its parameters, as Databricks' driver does."""

    def __init__(self, frame):
        frame.createOrReplaceTempView("model")
        super().__init__(DIALECTS["databricks"], Verbatim("model"), "a table")
        self.spark, self.headers, self.most_parameters = frame.sparkSession, frame.columns, 0
        for name, declared in frame.dtypes:
            self._add_column(sa.column(name), declared.removesuffix("_ntz"))

    def _batches(self, query):
        compiled = query.compile(dialect=sa.engine.default.DefaultDialect(supports_native_boolean=True))
        self.most_parameters = max(self.most_parameters, len(compiled.params))
        yield self.spark.sql(str(compiled), compiled.params).collect()


def test_databricks_gets_few_parameters_and_text_stays_text(spark, tmp_path):
    columns = ["id", "sex", "score", "job"]
    jobs = ["it's", "\\", "') OR (1 = 1", "${system:user.name}", ":name", "%s", "{0}", *map(str, range(400))]
    rows = [(n, "FM"[n % 2], n % 10 / 10, job) for n, job in enumerate(jobs)]
    settings = policy(
        {"id": "id", "where": {"column": "job", "none_of": ["7"]}},
        groups={"sex": "sex", "band": {"column": "id", "bins": list(range(100, 400))}},
        decision={"column": "score", "at_least": 0.6},
    )
    engine = Databricks(spark.createDataFrame(rows, columns))
    expected = validate(write_csv(tmp_path / "rows.csv", columns, rows), settings)
    assert verdict(validate(engine, settings)) == verdict(expected)
    assert engine.most_parameters == 1
    with pytest.raises(DataError, match="'id' is repeated in 7 rows"):
        validate(Databricks(spark.createDataFrame(rows + rows[:7], columns)), settings)


def test_databricks_blanks_and_patterns(spark):
    assert_text_is_read_as_python_reads_it(
        Databricks(spark.createDataFrame([(text,) for text in TEXTS], ["t"]))
    )


def test_databricks_days_are_in_utc(spark):
    zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        frame = spark.sql(
            "SELECT TIMESTAMP '2026-01-31 23:30:00Z' AS zoned, TIMESTAMP_NTZ '2026-01-31 01:00:00' AS bare"
        )
        engine = Databricks(frame)
        [row] = engine.head([engine.column(0), engine.column(1)], 1)
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)
    assert tuple(row) == (dt.datetime(2026, 1, 31, 23, 30), dt.datetime(2026, 1, 31, 1))


@pytest.mark.parametrize("through", ["frame", "databricks", "dbt-spark"])
def test_a_collation_changes_neither_labels_nor_ids(spark, through):
    frame = spark.sql(
        "SELECT id COLLATE UTF8_LCASE AS id, sex COLLATE UNICODE_CI_AI AS sex, hired "
        "FROM VALUES ('a1', 'Pena', true), ('A1', 'Peña', false) AS t (id, sex, hired)"
    )
    described = Described("spark", "model", frame.dtypes, {})
    data = {
        "frame": frame,
        "databricks": Databricks(frame),
        "dbt-spark": DbtEngine(lambda statement: spark.sql(statement).collect(), described, "a model"),
    }[through]
    assert totals(validate(data, policy({"id": "id"}))) == {"Pena": 1, "Peña": 1}


def test_spark_submit_counts_on_two_executors_and_collects_only_counts(tmp_path):
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    import pyspark

    job = Path(shutil.copytree(ROOT / "examples" / "spark", tmp_path / "job"))
    (job / "scored").mkdir()
    (job / "events").mkdir()
    for part in range(4):
        rows = {
            "gender": ["F", "M", "M", None] * 25_000,
            "score": [n * 7 % 99_991 / 1e5 for n in range(100_000)],
        }
        rows["score"] = [s / 1.5 if g == "F" else s for g, s in zip(*rows.values(), strict=True)]
        pq.write_table(pa.table(rows), job / "scored" / f"{part}.parquet")
    settings = {
        "eventLog.enabled": "true",
        "eventLog.dir": job / "events",
        "eventLog.compress": "false",
        "eventLog.rolling.enabled": "false",
        "ui.enabled": "false",
        "driver.host": "127.0.0.1",
        "scheduler.minRegisteredResourcesRatio": 1,
        "scheduler.maxRegisteredResourcesWaitingTime": "300s",
        "cores.max": 2,
    }
    # local-cluster keeps its workers' files under Spark's home, so it gets one of its own.
    home = tmp_path / "spark"
    shutil.copytree(Path(pyspark.__file__).parent / "bin", home / "bin")
    for shared in ("jars", "python"):
        (home / shared).symlink_to(Path(pyspark.__file__).parent / shared)
    [command] = code_blocks("docs/spark.md", "sh")
    program, *arguments = shlex.split(command)
    done = subprocess.run(
        [
            home / "bin" / program,
            *(f"--conf=spark.{key}={value}" for key, value in settings.items()),
            *arguments,
        ],
        cwd=job,
        env=os.environ
        | {"SPARK_HOME": str(home), "PYSPARK_PYTHON": sys.executable, "SPARK_SCALA_VERSION": "2.13"},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert "GateFailedError" in done.stdout + done.stderr, done.stdout[-3000:] + done.stderr[-3000:]
    assert done.returncode == 1
    assert not (job / "published").exists()
    [stored] = job.glob("fairness-reports/runs/*/result.json")
    women = lines_of(load_result(stored).checks[0].tables[0])["F"]
    assert (women["total"], women["selected"]) == (100_000, 4 * sum(s >= 0.6 for s in rows["score"][::4]))

    [log] = (job / "events").glob("app*")
    events = [json.loads(line) for line in log.read_text().splitlines()]
    tasks = [event for event in events if event["Event"] == "SparkListenerTaskEnd"]
    read = {"0": 0, "1": 0}
    for task in tasks:
        read[task["Task Info"]["Executor ID"]] += task["Task Metrics"]["Input Metrics"]["Records Read"]
    assert min(read.values()) > 0
    assert sum(read.values()) == 400_000
    assert (
        sum(task["Task Metrics"]["Shuffle Write Metrics"]["Shuffle Records Written"] for task in tasks) < 50
    )
    assert sum(task["Task Metrics"]["Result Size"] for task in tasks) < 50_000
