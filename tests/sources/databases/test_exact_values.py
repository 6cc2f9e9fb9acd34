"""Long ids, blanks, patterns and repeated names mean the same on every engine."""

from decimal import Decimal
from itertools import product

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fairness_checks import DataError, load_policy, validate
from fairness_checks.gate.runner import open_data
from tests.sources.databases.places import COLUMNS, ROWS, Place, policy, totals, verdict, write_csv
from tests.sources.databases.values import (
    LONG_DECIMALS,
    PEOPLE,
    TEXTS,
    assert_long_decimal_ids_stay_apart,
    assert_text_is_read_as_python_reads_it,
)
from tests.support import FRAMES, arrow_to_spark, lines_of

everywhere = pytest.mark.parametrize(
    "on_engine", [*FRAMES, "sqlite", "postgres", "mariadb", "spark"], indirect=True
)


@everywhere
def test_blanks_and_patterns(on_engine):
    assert_text_is_read_as_python_reads_it(on_engine(pd.DataFrame({"t": TEXTS})))


# SQLite has no type that holds 23 digits, and only PostgreSQL's bare NUMERIC does.
@pytest.mark.parametrize(
    ("place", "declared"),
    [*product(["postgres", "mariadb", "duck"], LONG_DECIMALS), ("postgres", "numeric")],
    indirect=["place"],
)
def test_long_decimal_ids_stay_apart(place, declared):
    assert_long_decimal_ids_stay_apart(place, declared)


@pytest.mark.parametrize("kind", ["arrow", "polars", "pandas", "pandas-arrow", "spark"])
def test_long_decimal_ids_in_frames(request, kind, tmp_path):
    ids, _, hired = zip(*PEOPLE, strict=True)
    table = pa.table({"id": pa.array(map(Decimal, ids), pa.decimal128(30, 0)), "hired": hired})
    frame = {
        "arrow": lambda: table,
        "polars": lambda: pl.from_arrow(table),
        "pandas": table.to_pandas,
        "pandas-arrow": lambda: table.to_pandas(types_mapper=pd.ArrowDtype),
        "spark": lambda: arrow_to_spark(request.getfixturevalue("spark"), table),
    }[kind]()
    text = write_csv(tmp_path / "people.csv", ["id", "sex"], [row[:2] for row in PEOPLE[:50]])
    decimals = tmp_path / "people.parquet"
    duckdb.sql(f"SELECT id::DECIMAL(30) AS id, sex FROM read_csv('{text}', all_varchar = true)").to_parquet(
        str(decimals)
    )
    for file in (text, decimals):
        found = validate(frame, policy({"id": "id", "attributes": {"path": str(file), "key": "id"}}))
        assert totals(found) == {"F": 25, "M": 25, "(unknown)": 10}


def test_a_where_over_many_codes(place):
    columns = {"id": "integer", "sex": "text", "hired": "boolean", "job": "text"}
    rows = [(number, "FM"[number % 2], number % 3 == 0, f"it's {number % 400}%\\") for number in range(800)]
    data = {"id": "id", "where": {"column": "job", "none_of": [rows[0][3]]}}
    expected = validate(write_csv(place.folder / "rows.csv", columns, rows), policy(data))
    assert verdict(place.validate({"table": place.load("rows", columns, rows), **data})) == verdict(expected)
    with pytest.raises(DataError, match="'id' is repeated in 1 row"):
        place.validate({"table": place.load("twice", columns, [*rows, *rows[:2]]), **data})


def test_a_repeated_name_is_never_passed_over(place):
    table = place.load("rows", {"sex": "text", "hired": "boolean"}, [row[1:] for row in PEOPLE])
    data = {"url": place.url, "query": f"SELECT sex, true AS hired, hired, 1 AS sex_1 FROM {table}"}
    if place.kind in ("sqlite", "duckdb"):
        with open_data(
            None, load_policy({"data": data, "groups": "sex", "checks": ["min_group_count"]})
        ) as scanner:
            assert scanner.reader.engine.headers == ["sex", "hired", "hired", "sex_1"]
    else:
        with pytest.raises(DataError, match="Give each column of the query a name of its own"):
            place.validate(data)


def test_a_repeated_name_in_a_duckdb_relation():
    relation = duckdb.sql("SELECT 'F' AS sex, true AS hired, false AS hired")
    with open_data(relation, load_policy({"groups": "sex", "checks": ["min_group_count"]})) as scanner:
        assert scanner.reader.engine.headers == ["sex", "hired", "hired"]


def test_a_duckdb_relations_collation_changes_no_label():
    rows = "(VALUES ('Pena', true), ('Peña', false)) t (sex, hired)"
    relation = duckdb.sql(f"SELECT sex COLLATE NOACCENT AS sex, hired FROM {rows}")
    assert totals(validate(relation, policy())) == {"Pena": 1, "Peña": 1}


@pytest.fixture
def loose(postgres):
    """A PostgreSQL collation that ignores case and accents."""
    name = f"{postgres.schema}.loose"
    postgres.run(
        f"CREATE COLLATION {name} (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
    )
    return name


@pytest.mark.parametrize("declared", ["text COLLATE {loose}", "varchar(9) COLLATE {loose}", "{schema}.label"])
def test_postgres_collations_change_neither_labels_nor_ids(postgres, loose, declared):
    postgres.run(f"CREATE DOMAIN {postgres.schema}.label AS text COLLATE {loose}")
    declared = declared.format(loose=loose, schema=postgres.schema)
    columns = {"id": declared, "sex": declared, "hired": "boolean"}
    table = postgres.load("rows", columns, [("a1", "Pena", True), ("A1", "Peña", False)])
    assert totals(postgres.validate({"table": table, "id": "id"})) == {"Pena": 1, "Peña": 1}


@pytest.mark.parametrize("label", ["plain COLLATE {loose}", "loosely || bytewise", "plain"])
def test_nor_does_one_that_a_query_gives_or_leaves_undecided(postgres, loose, label):
    columns = {"plain": "text", "loosely": f"text COLLATE {loose}", "bytewise": 'text COLLATE "C"'}
    table = postgres.load("rows", columns, [("Pena", "Pena", ""), ("Peña", "Peña", "")])
    unread = "plain AS twice, loosely AS twice"
    query = f"SELECT {label.format(loose=loose)} AS sex, true AS hired, {unread} FROM {table}"
    assert totals(postgres.validate({"query": query})) == {"Pena": 1, "Peña": 1}


def test_no_collation_is_trusted_where_another_server_may_do_the_grouping(postgres, sent):
    name = postgres.schema
    postgres.run(f"CREATE DATABASE {name} TEMPLATE template0")
    try:
        own = Place("postgres", postgres.folder, f"{postgres.url.rpartition('/')[0]}/{name}")
        own.run("CREATE FOREIGN DATA WRAPPER idle; CREATE SERVER nowhere FOREIGN DATA WRAPPER idle")
        own.run("CREATE FOREIGN TABLE far (sex text) SERVER nowhere")
        own.validate({"table": own.load("rows", COLUMNS, ROWS)})
    finally:
        postgres.run(f"DROP DATABASE {name}")
    [statement] = [statement for statement, _ in sent if "GROUP BY" in statement]
    assert 'COLLATE "C"' in statement


def test_a_postgres_database_that_is_not_in_utf8(postgres):
    name = postgres.schema
    postgres.run(f"CREATE DATABASE {name} ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    rows = "(VALUES ('a1', 'Peña', ' 0.7\u00a0'), ('A1', 'Pena', '0.2')) t (id, sex, score)"
    data = {"url": f"{postgres.url.rpartition('/')[0]}/{name}", "query": f"SELECT * FROM {rows}", "id": "id"}
    try:
        found = postgres.validate(data, decision={"column": "score", "at_least": 0.7})
    finally:
        postgres.run(f"DROP DATABASE {name}")
    assert {name: row["selected"] for name, row in lines_of(found.checks[0].tables[0]).items()}["Peña"] == 1
