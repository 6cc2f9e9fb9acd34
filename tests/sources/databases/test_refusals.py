"""Databases whose rules are not known, and versions of SQLAlchemy that cannot count."""

import pytest
import sqlalchemy as sa
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite

from fairness_checks import DataError, PolicyError, validate
from fairness_checks.engines.sql import SqlEngine
from tests.sources.databases.places import COLUMNS, ROWS, policy, write_csv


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
    engine = sa.create_engine(postgres.url, poolclass=sa.pool.NullPool)

    @sa.event.listens_for(engine, "do_execute")
    def answer_as_that_server(cursor, statement, *_):
        if "version()" not in statement:
            return False
        cursor.execute(statement.replace("pg_catalog.", "").replace("version()", f"'{version}'"))
        return True

    with pytest.raises(DataError, match=f"^{name} is not supported"):
        validate(engine, policy({"query": "SELECT 'F' AS sex, true AS hired"}))


@pytest.mark.parametrize("version", ["1.3.24", "2.0.0b4", "2.0.2"])
def test_an_unfit_sqlalchemy_gets_in_the_way_only_of_databases(sqlite, tmp_path, monkeypatch, version):
    table = sqlite.load("rows", COLUMNS, ROWS)
    engine = sa.create_engine(sqlite.url)
    monkeypatch.setattr(sa, "__version__", version)
    assert validate(write_csv(tmp_path / "rows.csv", COLUMNS, ROWS), policy()).rows == 100
    for data in (engine, sqlite.url):
        with pytest.raises(PolicyError, match=f"2.0.3 or later, and {version} is installed"):
            validate(data, policy({"table": table}))
