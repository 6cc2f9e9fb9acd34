"""PostgreSQL and dbt. FAIRNESS_TEST_POSTGRES names a database in which tables may be made."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pyarrow.parquet as pq
import sqlalchemy as sa

import fairness_checks
from benchmarks.data import dataset
from benchmarks.shapes import SHAPES
from benchmarks.timing import BIN, POLICY, Timing, call, gate, heading, process, row, times
from fairness_checks.exports.dbt import tests_yaml

TABLE = "benchmark_rows"
_TYPES = {"string": "text", "double": "float8", "int32": "int", "int64": "bigint", "uint64": "bigint"}


def url() -> str:
    return os.environ["FAIRNESS_TEST_POSTGRES"]


def on_table(policy: dict) -> dict:
    return {**policy, "data": {"table": TABLE}}


@contextmanager
def loaded(shape: str, rows: int) -> Iterator[psycopg.Connection]:
    schema = pq.read_schema(dataset(shape, rows, "parquet"))
    columns = ", ".join(f"{field.name} {_TYPES[str(field.type)]}" for field in schema)
    with psycopg.connect(url().replace("+psycopg", ""), autocommit=True) as connection:
        connection.execute(f"CREATE UNLOGGED TABLE {TABLE} ({columns})")
        try:
            load = connection.cursor().copy(f"COPY {TABLE} FROM STDIN (FORMAT csv, HEADER)")
            with load as copy, dataset(shape, rows, "csv").open("rb") as file:
                while block := file.read(1 << 20):
                    copy.write(block)
            connection.execute(f"VACUUM ANALYZE {TABLE}")
            yield connection
        finally:
            connection.execute(f"DROP TABLE {TABLE} CASCADE")


@contextmanager
def dbt_project(policy: dict) -> Iterator[Path]:
    """A project whose model is the loaded table, with the policy's tests and one trivial test."""
    address = sa.make_url(url())
    target = {"type": "postgres", "host": address.host, "port": address.port, "user": address.username}
    target |= {"password": address.password, "dbname": address.database, "schema": "public", "threads": 1}
    files = {
        "dbt_project.yml": json.dumps({"name": "benchmark", "profile": "benchmark"}),
        "profiles.yml": json.dumps({"benchmark": {"target": "local", "outputs": {"local": target}}}),
        "packages.yml": json.dumps({"packages": [{"local": str(Path(__file__).parent.parent / "dbt")}]}),
        f"models/{TABLE}.sql": "select 1",
        "models/tests.yml": tests_yaml(fairness_checks.load_policy(policy), TABLE),
        "tests/trivial.sql": "select 1 where false",
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            (Path(folder) / name).parent.mkdir(exist_ok=True)
            (Path(folder) / name).write_text(text)
        subprocess.run([BIN / "dbt", "deps", "--quiet"], cwd=folder, check=True)
        yield Path(folder)


def dbt_test(project: Path, selection: str, budget: float = 15) -> Timing:
    timing = process(BIN / "dbt", "test", "--select", selection, cwd=project, codes=(0, 1), budget=budget)
    outcomes = json.loads((project / "target/run_results.json").read_text())["results"]
    assert {outcome["status"] for outcome in outcomes} in ({"pass"}, {"fail"}), outcomes
    return Timing(timing.seconds)


def postgres() -> None:
    _ordinary_policy()
    _large_shapes_in_dbt()


def _ordinary_policy() -> None:
    heading("PostgreSQL, ten million rows", "Job", "Time")
    with loaded("ordinary", 100):
        start_up = gate(url(), on_table(POLICY))
    with loaded("ordinary", 10_000_000) as connection, dbt_project(POLICY) as project:
        bare = call(
            lambda: connection.execute(f"SELECT sex, race, hired, count(*) FROM {TABLE} GROUP BY 1, 2, 3"), 8
        )
        trivial = dbt_test(project, "trivial")
        row("Bare GROUP BY", bare)
        row("Start-up: `run` on 100 rows", start_up)
        row(
            "`run`, against those two",
            times(gate(url(), on_table(POLICY)), Timing(bare.seconds + start_up.seconds)),
        )
        row("A trivial dbt test", trivial)
        row(
            "The dbt test, against that and the GROUP BY",
            times(dbt_test(project, TABLE), Timing(bare.seconds + trivial.seconds)),
        )


def _large_shapes_in_dbt() -> None:
    heading("dbt on PostgreSQL, a million rows", "Policy", "A trivial test", "The policy's test")
    for name in ("8 attributes, 6 stages", "5,000 segments"):
        shape, policy = SHAPES[name]
        with loaded(shape, 1_000_000), dbt_project(policy) as project:
            trivial = dbt_test(project, "trivial")
            row(name, trivial, times(dbt_test(project, TABLE), trivial))
