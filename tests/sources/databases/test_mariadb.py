"""What MySQL and MariaDB do differently."""

import traceback
import uuid

import pytest
import sqlalchemy as sa

from fairness_checks import DataError, FairnessError, SourceUnavailableError, validate
from tests.sources.databases.places import COLUMNS, PASSWORD, ROWS, policy, totals, verdict, write_csv
from tests.support import lines_of

TEXT_TYPES = [
    "varchar(20)",
    "text CHARACTER SET latin1",
    "varchar(20) CHARACTER SET utf8mb3",
    "varchar(20) CHARACTER SET utf16",
    "varchar(20) COLLATE utf8mb4_unicode_ci",
    "varchar(20) COLLATE utf8mb4_bin",
    "varbinary(20)",
]


def own_engine(place, **options):
    return sa.create_engine(place.url, poolclass=sa.pool.NullPool, **options)


@pytest.mark.parametrize("scheme", ["mysql", "mariadb"])
def test_a_url_needs_no_driver(mariadb, scheme):
    url = mariadb.url.replace("mysql+pymysql", scheme)
    assert validate(url, policy({"table": mariadb.load("rows", COLUMNS, ROWS)})).rows == 100


@pytest.mark.parametrize("declared", TEXT_TYPES)
def test_a_collation_changes_neither_labels_nor_ids(mariadb, declared):
    columns = {"id": declared, "sex": declared, "hired": "boolean"}
    labels = ["Pena", "Peña", "pena", "Pena ", "Pena"]
    rows = [(f"{'aAá'[n % 3]}{n // 3}", labels[n % 5], n % 2 == 0) for n in range(300)]
    found = mariadb.validate({"table": mariadb.load("rows", columns, rows), "id": "id"})
    expected = validate(write_csv(mariadb.folder / "rows.csv", columns, rows), policy({"id": "id"}))
    assert verdict(found) == verdict(expected)
    assert totals(found) == {"Pena": 240, "Peña": 60}


@pytest.mark.parametrize("declared", TEXT_TYPES)
def test_a_join_between_two_collations(mariadb, declared):
    columns = {"id": "varchar(9) COLLATE utf8mb4_swedish_ci", "hired": "boolean"}
    decisions = mariadb.load("decisions", columns, [(key, True) for key in ("a1", "A1", "á1 ", "Á1")])
    people = mariadb.load("people", {"id": declared, "sex": "text"}, [("a1 ", "F"), ("A1", "M"), ("á1", "M")])
    found = mariadb.validate({"table": decisions, "attributes": {"table": people, "key": "id"}})
    assert totals(found) == {"F": 1, "M": 2, "(unknown)": 1}


def test_a_join_does_not_compare_every_pair_of_rows(mariadb, sent):
    rows = [(f"p{number}", "FM"[number % 2], number % 3 == 0) for number in range(2000)]
    decisions = mariadb.load("decisions", {"id": "text", "hired": "boolean"}, [row[::2] for row in rows])
    people = mariadb.load("people", {"id": "text", "sex": "text"}, [row[:2] for row in rows])
    engine = own_engine(mariadb)
    validate(engine, policy({"table": decisions, "attributes": {"table": people, "key": "id"}}))
    statement, values = [call for call in sent if "JOIN" in call[0]][-1]
    with engine.connect() as connection:
        plan = str(connection.exec_driver_sql(f"EXPLAIN {statement}", values).all())
    assert "key0" in plan


@pytest.mark.parametrize("declared", ["float", "float(9, 7)"])
def test_a_float_keeps_its_seventh_digit(mariadb, declared):
    scores = [0.7, 0.6999999, 0.7000001]
    table = mariadb.load("rows", {"sex": "text", "score": declared}, [("F", score) for score in scores])
    decision = {"column": "score", "at_least": 0.7}
    found = mariadb.validate({"table": table}, groups="score", decision=decision)
    groups = lines_of(found.checks[0].tables[0])
    assert [groups[str(score)]["selected"] for score in scores] == [1, 0, 1]


def test_bits_binary_ids_and_padded_integers(mariadb):
    table = f"{mariadb.schema}.odd"
    mariadb.run(f"CREATE TABLE {table} (id binary(2), n int(5) zerofill, flag bit(1), kind enum('x', 'y'))")
    mariadb.run(
        f"INSERT INTO {table} VALUES (x'ff01', 1, 1, 'x'), (x'fe01', 2, 0, 'y'), (x'fd01', 3, 1, 'y')"
    )
    people = mariadb.load("people", {"n": "text", "sex": "text"}, [(1, "F"), (2, "M"), (3, "M")])
    data = {"table": table, "id": "id", "attributes": {"table": people, "key": "n"}}
    found = mariadb.validate(data, groups=["sex", "kind"], decision="flag")
    for counted in found.checks[0].tables:
        assert [(row["selected"], row["total"]) for row in counted.groups[:2]] == [(1, 1), (1, 2)]


def test_a_cutoff_past_the_largest_float(mariadb):
    table = mariadb.load("rows", {"sex": "text", "score": "float"}, [("F", 0.5), ("M", 0.7)])
    found = mariadb.validate({"table": table}, decision={"column": "score", "at_least": 0.6, "below": 1e39})
    assert [row["selected"] for row in found.checks[0].tables[0].groups] == [0, 1, 0]


def test_days_are_in_utc_whatever_the_sessions_zone(mariadb):
    table = mariadb.load("rows", COLUMNS | {"at": "timestamp(3)"}, [])
    with own_engine(mariadb).connect() as connection:
        connection.exec_driver_sql("SET time_zone = '+09:00'")
        connection.exec_driver_sql(f"INSERT INTO {table} VALUES ('F', true, '2026-02-01 08:30:00.250')")
        checks = [{"disparate_impact": {"by": {"column": "at", "every": "day"}}}]
        found = validate(connection, policy({"table": table}, checks=checks))
    assert found.checks[0].tables[0].segment == {"at": "2026-01-31"}


@pytest.mark.parametrize(
    ("setting", "remedy"),
    [("NAMES latin1", "charset=utf8mb4"), ("sql_mode = 'EMPTY_STRING_IS_NULL'", "a sql_mode that lacks it")],
)
def test_a_session_that_would_change_text_is_refused(mariadb, setting, remedy):
    with own_engine(mariadb).connect() as connection:
        connection.exec_driver_sql(f"SET {setting}")
        with pytest.raises(DataError, match=remedy):
            validate(connection, policy({"table": mariadb.load("rows", COLUMNS, ROWS)}))


@pytest.mark.parametrize("isolation", ["AUTOCOMMIT", "READ COMMITTED"])
def test_a_function_in_a_query_cannot_write(mariadb, isolation):
    table, log = mariadb.load("rows", COLUMNS, ROWS), mariadb.load("log", {"n": "integer"}, [])
    write = f"{mariadb.schema}.noted()"
    mariadb.run(f"CREATE FUNCTION {write} RETURNS int BEGIN INSERT INTO {log} VALUES (1); RETURN 1; END")
    with own_engine(mariadb, isolation_level=isolation, future=True).connect() as connection:
        with pytest.raises(DataError, match="READ ONLY"):
            validate(connection, policy({"query": f"SELECT * FROM {table} WHERE {write} > 0"}))
        assert not connection.in_transaction()
        connection.exec_driver_sql(f"SELECT {write}")
        connection.commit()
    assert mariadb.run(f"SELECT count(*) FROM {log}") == [(1,)]


def test_a_transaction_that_only_the_driver_knows_of_is_not_committed(mariadb):
    table = mariadb.load("rows", COLUMNS, ROWS)
    with own_engine(mariadb).connect() as connection:
        connection.connection.cursor().execute(f"DELETE FROM {table} WHERE hired")
        for _ in range(2):
            assert validate(connection, policy({"table": table})).rows == 50
        assert mariadb.run(f"SELECT count(*) FROM {table}") == [(100,)]


@pytest.mark.parametrize("password", [PASSWORD, "Zq1ñ€"])
def test_only_an_unreachable_server_is_worth_retrying(mariadb, password, closed_port, monkeypatch):
    table, user, url = (
        mariadb.load("rows", COLUMNS, ROWS),
        uuid.uuid4().hex[:20],
        sa.engine.make_url(mariadb.url),
    )
    account = f"'{user}'@'127.0.0.1'"
    mariadb.run(f"CREATE USER {account} IDENTIFIED BY '{password}'")
    mariadb.run(f"GRANT SELECT ON {table} TO {account}")
    monkeypatch.setenv("SECRET", password)
    good = f"mysql://{user}:${{SECRET}}@{url.host}:{url.port}/{mariadb.schema}"
    try:
        assert validate(good, policy({"table": table})).rows == 100
        for location, name, kind in [
            (good, "absent", DataError),
            (good.replace("}", "}x"), table, DataError),
            (good + "_absent", table, DataError),
            (good.replace(f":{url.port}", f":{closed_port}"), table, SourceUnavailableError),
        ]:
            with pytest.raises(FairnessError) as failure:
                validate(location, policy({"table": name}))
            assert type(failure.value) is kind
            assert "Zq" not in "".join(traceback.format_exception(failure.value))
    finally:
        mariadb.run(f"DROP USER {account}")


def test_great_expectations_counts_there(mariadb):
    import great_expectations as gx
    from great_expectations.data_context.data_context.context_factory import project_manager

    from fairness_expectations import ExpectDisparateImpactRatioToBeAtLeast as Expectation

    rows = [("Pena" if hired else "Peña", 0.7 if hired else 0.6) for _, hired in ROWS]
    table = mariadb.load("rows", {"sex": "text", "score": "float"}, rows)
    source = gx.get_context(mode="ephemeral").data_sources.add_sql("hr", connection_string=mariadb.url)
    asset = source.add_query_asset("rows", query=f"SELECT * FROM {table}")
    batch = asset.add_batch_definition_whole_table("all").get_batch()
    found = batch.validate(Expectation(groups="sex", decision={"column": "score", "at_least": 0.7}))
    source.get_execution_engine().close()
    source.get_engine().dispose()
    project_manager.set_project(None)
    assert (found.success, found.result["observed_value"]) == (False, 0)
