"""Databases whose rules are not known, and versions of SQLAlchemy that cannot count."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite

from fairness_checks import DataError, validate
from fairness_checks.engines.sql import SqlEngine
from tests.sources.databases.places import policy


class Unheard(SQLiteDialect_pysqlite):
    name = "unheard"
    supports_statement_cache = True


@pytest.mark.parametrize(
    ("scheme", "name"),
    [
        ("mssql+pyodbc", "SQL Server"),
        ("oracle", "Oracle"),
        ("redshift+psycopg2", "Redshift"),
        ("trino", "Trino"),
        ("firebird", "The database 'firebird'"),
    ],
)
def test_a_url_is_refused_by_name(scheme, name):
    with pytest.raises(DataError, match=f"^{name} is not supported.*Export the rows"):
        validate(None, policy({"url": f"{scheme}://gate:secret@127.0.0.1:1/hr", "table": "t"}))


def test_so_is_an_engine_a_connection_or_a_batch(monkeypatch):
    monkeypatch.setitem(registry.impls, "unheard", lambda: Unheard)
    engine = sa.create_engine("unheard://")
    with engine.connect() as connection:
        for data in (engine, connection):
            with pytest.raises(DataError, match="'unheard' is not supported"):
                validate(data, policy({"table": "t"}))
    # As Great Expectations opens one.
    with pytest.raises(DataError, match="'unheard' is not supported"):
        SqlEngine(engine.connect, sa.table("t"), "the batch")


@pytest.mark.parametrize(
    ("version", "name"),
    [
        (
            "PostgreSQL 8.0.2 on i686-pc-linux-gnu, compiled by GCC gcc (GCC) 3.4.2, Redshift 1.0.77467",
            "Redshift",
        ),
        ("PostgreSQL 13.14.0-RisingWave-2.0.1", "RisingWave"),
        ("CockroachDB CCL v24.1.0 (x86_64-pc-linux-gnu)", "CockroachDB"),
    ],
)
def test_so_is_a_server_that_calls_itself_postgresql(postgres, version, name):
    engine = sa.create_engine(postgres.url, poolclass=sa.NullPool)

    @sa.event.listens_for(engine, "do_execute")
    def answer_as_that_server(cursor, statement, *_):
        if "version()" not in statement:
            return False
        cursor.execute(statement.replace("pg_catalog.", "").replace("version()", f"'{version}'"))
        return True

    with pytest.raises(DataError, match=f"^{name} is not supported"):
        validate(engine, policy({"query": "SELECT 'F' AS sex, true AS hired"}))


WITH_SQLALCHEMY_1 = """
import sys, pandas, sqlalchemy, fairness_checks
policy = {"groups": "sex", "decision": "hired", "checks": ["disparate_impact"]}
frame = pandas.DataFrame({"sex": ["F", "M"], "hired": [0, 1]})
frame.to_csv("rows.csv", index=False)
print(sqlalchemy.__version__, *(fairness_checks.validate(data, policy).rows for data in (frame, "rows.csv")))
open("hr.sqlite", "w").close()
for data in (sqlalchemy.create_engine("sqlite://"), "hr.sqlite"):
    try:
        fairness_checks.validate(data, {**policy, "data": {"table": "t"}})
    except fairness_checks.PolicyError as error:
        print(error)
"""


@pytest.mark.service
def test_sqlalchemy_1_gets_in_the_way_only_of_databases(tmp_path):
    old = Path(sys.prefix) / "sqlalchemy1"
    if not old.is_dir():
        pytest.skip("SQLAlchemy 1.4 is not in the environment's folder: `make test-all` puts it there")
    path = os.pathsep.join(filter(None, [str(old), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-c", WITH_SQLALCHEMY_1]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
    )
    assert done.stdout.startswith("1.4.54 2 2\n"), done.stderr
    assert done.stdout.count("needs SQLAlchemy 2.0.3 or later, and 1.4.54 is installed") == 2
