"""Reading only, leaving a caller's transaction alone, keeping secrets, and telling failures apart."""

import datetime as dt
import logging
import re
import subprocess
import sys
import traceback
import uuid
from contextlib import closing

import pytest
import sqlalchemy as sa
import yaml

from fairness_checks import (
    DataError,
    FairnessError,
    GateFailedError,
    PolicyError,
    SourceUnavailableError,
    load_policy,
    validate,
    write_run,
)
from fairness_checks.gate.runner import judge, open_data
from fairness_checks.policy.occasion import Occasion
from fairness_checks.sources.databases import session
from fairness_checks.sources.databases.session import psycopg_drivers
from fairness_checks.sources.databases.urls import database_kind, single_statement
from tests.sources.databases.places import COLUMNS, PASSWORD, ROWS, policy, write_csv
from tests.support import code_blocks


@pytest.fixture
def login(postgres):
    """A table, and the URL of a role that may read it, with {} for its password."""
    role, table = f"r_{uuid.uuid4().hex}", postgres.load("rows", COLUMNS, ROWS)
    postgres.run(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
    postgres.run(f"GRANT USAGE ON SCHEMA {postgres.schema} TO {role}; GRANT SELECT ON {table} TO {role}")
    url = sa.engine.make_url(postgres.url)
    yield table, f"postgresql://{role}:{{}}@{url.host}:{url.port}/{url.database}"
    postgres.run(f"DROP OWNED BY {role}; DROP ROLE {role}")


def test_queries_as_people_write_them(place):
    table = place.load("rows", COLUMNS, ROWS)
    for query in [
        "SELECT * FROM {};",
        "SELECT * FROM {} -- don't; stop",
        "SELECT * FROM {} ; -- done\n /* really */ ;\n",
        "SELECT * FROM {} WHERE sex NOT LIKE '%x%' AND sex <> ':name' AND sex <> '%s; ?' AND 5 % 2 = 1",
        "WITH kept AS (SELECT * FROM {}) SELECT * FROM kept ORDER BY sex DESC",
        "SELECT * FROM {}"
        if place.kind in ("sqlite", "mariadb")
        else "SELECT sex::text AS sex, hired::int AS hired FROM {}",
    ]:
        assert place.validate({"query": query.format(table)}).rows == 100, query


def test_a_query_cannot_write(place):
    table = place.load("rows", COLUMNS, ROWS)
    for query in [
        "DELETE FROM {0} RETURNING *",
        "WITH gone AS (DELETE FROM {0} RETURNING *) SELECT * FROM gone",
        "SELECT * FROM {0}; DELETE FROM {0}",
        "SELECT * FROM {0}) a; COMMIT; DELETE FROM {0}; COMMIT; SELECT * FROM (SELECT * FROM {0}",
    ]:
        with pytest.raises((DataError, PolicyError)):
            place.validate({"query": query.format(table)})
    assert place.run(f"SELECT count(*) FROM {table}") == [(100,)]


@pytest.mark.parametrize("kind", ["postgres", "duck"])
def test_nor_can_a_function_in_it(request, kind):
    place = request.getfixturevalue(kind)
    table = place.load("rows", COLUMNS, ROWS)
    place.run(f"CREATE SEQUENCE {place.schema}.next")
    with pytest.raises(DataError, match="read-only"):
        place.validate({"query": f"SELECT * FROM {table} WHERE nextval('{place.schema}.next') > 0"})


@pytest.mark.parametrize(
    "hidden", [r"E'\''", "$$'$$", "$a$'$a$", "1 /* /* */ ' */", "`'`", "['] ", "1 # '\n"]
)
def test_a_semicolon_cannot_hide_behind_one_databases_quoting(hidden):
    with pytest.raises(PolicyError, match="semicolon"):
        single_statement(f"SELECT {hidden}; DELETE FROM t --'")


@pytest.mark.parametrize("query", ["SELECT 1 --1; DELETE FROM t", "SELECT 1 /*! ; DELETE FROM t */"])
def test_nor_behind_what_mysql_does_not_take_for_a_comment(query):
    with pytest.raises(PolicyError, match="semicolon"):
        single_statement(query)


@pytest.mark.parametrize("kind", ["postgres", "mariadb", "sqlite"])
def test_a_run_sees_one_snapshot(request, kind):
    place = request.getfixturevalue(kind)
    table = place.load("rows", COLUMNS, ROWS)
    if kind == "sqlite":
        place.run("PRAGMA journal_mode = WAL")
    settings = load_policy(policy({"url": place.url, "table": table}))
    with open_data(None, settings) as scanner:
        scanner.reader.peek("sex")
        place.run(f"DELETE FROM {table} WHERE sex = 'F'")
        assert judge(scanner, settings, Occasion(now=dt.datetime.now(dt.UTC))).rows == 100
    assert validate(None, settings).rows == 50


@pytest.mark.parametrize("driver", [*psycopg_drivers(), "mariadb", "sqlite"])
def test_a_callers_transaction_is_left_as_it_was(request, driver):
    on_postgres = driver.startswith("psycopg")
    place = request.getfixturevalue("postgres" if on_postgres else driver)
    table = place.load("rows", COLUMNS, ROWS)
    engine = sa.create_engine(place.url_with(driver), poolclass=sa.pool.NullPool, future=True)
    add = f"INSERT INTO {table} VALUES ('F', true)"
    assert validate(engine, policy({"table": table})).rows == 100
    with engine.connect() as connection:
        assert validate(connection, policy({"table": table})).rows == 100
        assert not connection.in_transaction()
        connection.exec_driver_sql(add)
        if on_postgres:
            connection.exec_driver_sql("SET TimeZone = 'Asia/Tokyo'")
        assert validate(connection, policy({"table": table})).rows == 101
        with pytest.raises(DataError):
            validate(connection, policy({"table": "absent"}))
        connection.exec_driver_sql(add)
        assert not on_postgres or connection.exec_driver_sql("SHOW TimeZone").scalar() == "Asia/Tokyo"
        assert place.run(f"SELECT count(*) FROM {table}") == [(100,)]
        connection.commit()
    assert place.run(f"SELECT count(*) FROM {table}") == [(102,)]


@pytest.mark.parametrize("kind", ["postgres", "mariadb", "sqlite"])
def test_so_is_one_begun_on_the_drivers_own_cursor(request, kind):
    place = request.getfixturevalue(kind)
    table = place.load("rows", COLUMNS, ROWS)
    with sa.create_engine(place.url, poolclass=sa.pool.NullPool).connect() as connection:
        connection.connection.cursor().execute(f"INSERT INTO {table} VALUES ('F', true)")
        with pytest.raises(DataError):
            validate(connection, policy({"table": "absent"}))
        assert validate(connection, policy({"table": table})).rows == 101
        assert not connection.in_transaction()
        assert place.run(f"SELECT count(*) FROM {table}") == [(100,)]
        connection.connection.commit()
    assert place.run(f"SELECT count(*) FROM {table}") == [(101,)]


@pytest.mark.parametrize("driver", psycopg_drivers())
@pytest.mark.parametrize("isolation", ["AUTOCOMMIT", "READ COMMITTED"])
def test_a_callers_connection_is_read_only_just_for_the_run(postgres, driver, isolation):
    table = postgres.load("rows", COLUMNS, ROWS)
    postgres.run(f"CREATE SEQUENCE {postgres.schema}.next")
    url = postgres.url_with(driver)
    step = f"nextval('{postgres.schema}.next')"
    with sa.create_engine(url, isolation_level=isolation, poolclass=sa.pool.NullPool).connect() as connection:
        for expected in (1, 2):
            with pytest.raises(DataError, match="read-only"):
                validate(connection, policy({"query": f"SELECT * FROM {table} WHERE {step} > 0"}))
            assert connection.exec_driver_sql(f"SELECT {step}").scalar() == expected


@pytest.mark.parametrize("kind", ["sqlite", "duck"])
def test_database_files_start_from_the_policy_and_are_never_created(request, kind, tmp_path):
    place = request.getfixturevalue(kind)
    table, name = place.load("rows", COLUMNS, ROWS), f"hr.{place.kind}"
    (tmp_path / "a #1.db").write_bytes((tmp_path / name).read_bytes())
    for location in ({"url": f"{place.kind}:///{name}"}, {"path": name}, {"path": "a #1.db"}):
        assert validate(None, load_policy(policy({**location, "table": table}), tmp_path)).rows == 100
    with pytest.raises(DataError, match="There is no database file"):
        validate(f"{place.kind}:///{tmp_path}/absent", policy({"table": table}))
    assert not (tmp_path / "absent").exists()


def test_overrides(sqlite, tmp_path):
    table = sqlite.load("rows", COLUMNS, ROWS)
    settings = policy({"url": "postgresql://gate:${NOT_SET_ANYWHERE}@127.0.0.1/hr", "table": table})
    file = write_csv(tmp_path / "rows.csv", COLUMNS, ROWS[10:])
    assert validate(sqlite.url, settings).rows == 100
    assert validate(file, settings).rows == 90
    with pytest.raises(PolicyError, match="needs `table` or `query`"):
        validate(sqlite.url, policy())
    with pytest.raises(PolicyError, match="`table` and `query` are for databases"):
        validate(None, policy({"path": str(file), "query": "SELECT 1"}))


def test_object_stores_are_not_databases(tmp_path):
    urls = [
        "s3://b/k.db",
        "gs://b/k",
        "abfss://c@a/k",
        "file:///k.csv",
        "postgres://h/d",
        "mysql+pymysql://h/d",
    ]
    assert [database_kind(url, tmp_path) for url in urls] == [None] * 4 + ["postgres", "mysql"]


@pytest.mark.parametrize("installed", psycopg_drivers())
def test_either_psycopg_will_do(postgres, monkeypatch, installed):
    monkeypatch.setattr(session, "find_spec", lambda name: name == installed)
    url = postgres.url_with("").replace("postgresql", "postgres", 1)
    assert session.server_engine(url, "it").driver == installed
    assert validate(url, policy({"table": postgres.load("rows", COLUMNS, ROWS)})).rows == 100


def test_what_is_missing_is_named(monkeypatch, closed_port):
    remedies = {"psycopg": "pip install 'psycopg[binary]'", "psycopg2": "pip install 'psycopg2-binary'"}
    if "psycopg" not in psycopg_drivers():
        remedies["psycopg"] = "needs SQLAlchemy 2. Take +psycopg out of the URL"
    for driver, remedy in remedies.items():
        monkeypatch.setitem(sys.modules, driver, None)
        url = f"postgresql+{driver}://127.0.0.1:{closed_port}/hr"
        with pytest.raises(PolicyError, match=re.escape(remedy)):
            validate(url, policy({"table": "t"}))
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    with pytest.raises(PolicyError, match="its `sql` extra"):
        validate(url, policy({"table": "t"}))


@pytest.mark.parametrize("form", ["variable", "bare", "whole", "parameter"])
def test_a_password_works_and_is_never_shown(login, form, monkeypatch, tmp_path, caplog):
    table, template = login
    bare = template.format(PASSWORD.replace("%", "%25"))
    monkeypatch.setenv("SECRET", bare if form == "whole" else PASSWORD)
    url = {
        "variable": template.format("${SECRET}"),
        "bare": bare,
        "whole": "${SECRET}",
        "parameter": template.replace(":{}", "") + "?password=${SECRET}",
    }[form]
    caplog.set_level(logging.DEBUG)
    result = validate(None, policy({"url": url, "table": table}))
    write_run(result, tmp_path / "out")
    with pytest.raises(DataError, match="does not exist") as failure:
        validate(url, policy({"table": "absent"}))
    written = b"".join(file.read_bytes() for file in (tmp_path / "out").rglob("*") if file.is_file())
    shown = result.to_json() + caplog.text + "".join(traceback.format_exception(failure.value))
    assert result.rows == 100
    assert not any(f"Zq{part}" in shown + written.decode(errors="ignore") for part in range(1, 7))


def test_only_an_unreachable_database_is_worth_retrying(login, closed_port):
    table, template = login
    for url, kind in {
        template.format("Zq1@Zq2"): DataError,
        template.format(PASSWORD.replace("%", "%25")) + "_absent": DataError,
        f"postgresql://gate:Zq1@Zq2@127.0.0.1:{closed_port}/hr": SourceUnavailableError,
        "postgresql://gate:Zq1@127.0.0.1:port/hr": PolicyError,
    }.items():
        with pytest.raises(FairnessError) as failure:
            validate(url, policy({"table": table}))
        assert type(failure.value) is kind
        assert "Zq" not in "".join(traceback.format_exception(failure.value))


def test_a_locked_duckdb_file_is_worth_retrying(duck):
    table = duck.load("rows", COLUMNS, ROWS)
    hold = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    command = [sys.executable, "-c", hold, duck.folder / "hr.duckdb"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        with pytest.raises(SourceUnavailableError, match="Close the connection"):
            duck.validate({"table": table})
    with closing(duck.connect()), pytest.raises(SourceUnavailableError, match="Close the connection"):
        duck.validate({"table": table})


@pytest.mark.parametrize("declared", ["double precision", "numeric"])
def test_postgres_keeps_its_parallel_plan_for_a_cutoff(postgres, declared, sent):
    table = f"{postgres.schema}.rows"
    postgres.run(
        f"CREATE TABLE {table} AS SELECT mod(n, 2) AS sex, (n / 5e4)::{declared} AS score "
        f"FROM generate_series(1, 50000) n; ANALYZE {table}"
    )
    # Priced as for a large table.
    options = "-c parallel_setup_cost=0 -c min_parallel_table_scan_size=0"
    engine = sa.create_engine(postgres.url, connect_args={"options": options}, poolclass=sa.pool.NullPool)
    validate(engine, policy({"table": table}, decision={"column": "score", "at_least": 0.6}))
    [(statement, values)] = [call for call in sent if "GROUP BY" in call[0]]
    with engine.connect() as connection:
        plan = "\n".join(connection.exec_driver_sql(f"EXPLAIN {statement}", values).scalars())
    assert "Partial HashAggregate" in plan


@pytest.mark.parametrize("declared", ["text", "varchar(9)"])
def test_postgres_groups_a_label_in_the_default_collation_as_it_is(postgres, declared, sent):
    """Under COLLATE, the planner takes a label for wide, and sorts the rows where it could hash them."""
    postgres.validate({"table": postgres.load("rows", {"sex": declared, "hired": "boolean"}, ROWS)})
    [statement] = [statement for statement, _ in sent if "GROUP BY" in statement]
    assert "COLLATE" not in statement


@pytest.mark.parametrize("declared", ["text", "integer", "real"])
def test_a_join_in_sqlite_does_not_compare_every_pair_of_rows(sqlite, declared, sent):
    rows = [(number, *row) for number, row in enumerate(ROWS)]
    decisions = sqlite.load("decisions", {"id": "text", "hired": "boolean"}, [row[::2] for row in rows])
    people = sqlite.load("people", {"id": declared, "sex": "text"}, [row[:2] for row in rows])
    with sa.create_engine(sqlite.url, poolclass=sa.pool.NullPool).connect() as connection:
        validate(connection, policy({"table": decisions, "attributes": {"table": people, "key": "id"}}))
        statement, values = [call for call in sent if "JOIN" in call[0]][-1]
        plan = str(connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", values).all())
    assert "SEARCH people USING AUTOMATIC" in plan


def test_the_docs(postgres, tmp_path, monkeypatch):
    rows = [(number, sex, float(hired), "new") for number, (sex, hired) in enumerate(ROWS)]
    columns = {"applicant_id": "integer", "gender": "text", "score": "real", "status": "text"}
    table = postgres.load("applicants", columns, rows)
    postgres.load("self_id", {"applicant_id": "integer", "gender": "text"}, [row[:2] for row in rows])
    url = sa.engine.make_url(postgres.url)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WAREHOUSE_URL", postgres.url)
    monkeypatch.setenv("WAREHOUSE_PASSWORD", url.password)
    for text in code_blocks("docs/databases.md", "yaml"):
        text = text.replace("hiring.", f"{postgres.schema}.").replace("//gate:", f"//{url.username}:")
        text = text.replace("db.example.com:5432/hr", f"{url.host}:{url.port}/{url.database}")
        result = validate(None, yaml.safe_load(text))
        assert (result.status, result.rows) == ("fail", 100)
        (tmp_path / "policy.yml").write_text(text)
    [code] = code_blocks("docs/databases.md", "python")
    with pytest.raises(GateFailedError):
        exec(code.replace("hiring.", f"{postgres.schema}."), {})
    assert postgres.run(f"SELECT DISTINCT status FROM {table}") == [("new",)]
