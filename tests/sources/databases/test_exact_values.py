"""Long ids, blanks, patterns and repeated names mean the same on every engine."""

import re
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fairness_checks import DataError, load_policy, validate
from fairness_checks.engines.base import BLANKS
from fairness_checks.gate.runner import open_data
from tests.sources.databases.places import policy, verdict, write_csv
from tests.support import FRAMES, lines_of

PEOPLE = [(10**22 + number, "FM"[number % 2], number % 3 == 0) for number in range(60)]
# Other libraries take these for white space.
NOT_BLANKS = "\x1c\x85\u2028\u200b"
TEXTS = [
    *(f"{blank}{blank}7{blank}" for blank in BLANKS + NOT_BLANKS),
    "à 7 à",
    "(7)",
    ":7",
    "7 €",
    "7 E",
    "x",
]
PATTERNS = ["^7$", "^[(]?7[)]?$", "^(à |:)?7( [à€]){1,2}$", "^X$", f"^7[{BLANKS}]€$"]
everywhere = pytest.mark.parametrize(
    "on_engine", [*FRAMES, "sqlite", "postgres", "mariadb", "spark"], indirect=True
)


def totals(result):
    return {name: row["total"] for name, row in lines_of(result.checks[0].tables[0]).items() if row["total"]}


def assert_text_is_read_as_python_reads_it(data, **source):
    settings = {"data": source, "groups": "t", "checks": ["min_group_count"]}
    with open_data(data, load_policy(settings)) as scanner:
        engine, text = scanner.reader.engine, scanner.reader.text("t")
        values = [scanner.reader.raw("t"), text, engine.parse_number(scanner.reader.raw("t"))]
        values += [engine.case((engine.matches(text, pattern), 1), otherwise=0) for pattern in PATTERNS]
        found = {row[0]: tuple(row[1:]) for row in engine.head(values, 100)}
    for raw in TEXTS:
        bare = raw.strip(BLANKS)
        matched = (int(bool(re.fullmatch(pattern, bare))) for pattern in PATTERNS)
        assert found[raw] == (bare, 7 if bare == "7" else None, *matched)


@everywhere
def test_blanks_and_patterns(on_engine):
    assert_text_is_read_as_python_reads_it(on_engine(pd.DataFrame({"t": TEXTS})))


@pytest.mark.parametrize("declared", ["decimal(30, 0)", "decimal(30, 2)", "numeric"])
def test_long_decimal_ids_stay_apart(place, declared):
    if place.kind == "sqlite" or (declared == "numeric" and place.kind != "postgres"):
        pytest.skip("this type cannot hold 23 digits")
    columns = {"id": declared, "sex": "text", "hired": "boolean"}
    assert place.validate({"table": place.load("once", columns, PEOPLE), "id": "id"}).rows == 60
    with pytest.raises(DataError, match="'id' is repeated in 1 row"):
        place.validate({"table": place.load("twice", columns, [*PEOPLE, PEOPLE[7]]), "id": "id"})

    decisions = place.load("decisions", {"id": declared, "hired": "boolean"}, [row[::2] for row in PEOPLE])
    for name, key in {"texts": "text", "wholes": "decimal(30, 0)"}.items():
        people = place.load(name, {"id": key, "sex": "text"}, [row[:2] for row in PEOPLE[:50]])
        found = place.validate({"table": decisions, "attributes": {"table": people, "key": "id"}})
        assert totals(found) == {"F": 25, "M": 25, "(unknown)": 10}


@pytest.mark.parametrize("kind", ["arrow", "polars", "pandas", "pandas-arrow", "spark"])
def test_long_decimal_ids_in_frames(request, kind, tmp_path):
    ids, _, hired = zip(*PEOPLE, strict=True)
    table = pa.table({"id": pa.array(map(Decimal, ids), pa.decimal128(30, 0)), "hired": hired})
    frame = {
        "arrow": lambda: table,
        "polars": lambda: pl.from_arrow(table),
        "pandas": table.to_pandas,
        "pandas-arrow": lambda: table.to_pandas(types_mapper=pd.ArrowDtype),
        "spark": lambda: request.getfixturevalue("spark").createDataFrame(table),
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
    relation = duckdb.connect().sql("SELECT 'F' AS sex, true AS hired, false AS hired")
    with open_data(relation, load_policy({"groups": "sex", "checks": ["min_group_count"]})) as scanner:
        assert scanner.reader.engine.headers == ["sex", "hired", "hired"]


def test_a_duckdb_relations_collation_changes_no_label():
    rows = "(VALUES ('Pena', true), ('Peña', false)) t (sex, hired)"
    relation = duckdb.connect().sql(f"SELECT sex COLLATE NOACCENT AS sex, hired FROM {rows}")
    assert totals(validate(relation, policy())) == {"Pena": 1, "Peña": 1}


def test_postgres_collations_change_neither_labels_nor_ids(postgres):
    loose = f"{postgres.schema}.loose"
    postgres.run(
        f"CREATE COLLATION {loose} (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
    )
    columns = {"id": f"text COLLATE {loose}", "sex": f"text COLLATE {loose}", "hired": "boolean"}
    table = postgres.load("rows", columns, [("a1", "Pena", True), ("A1", "Peña", False)])
    assert totals(postgres.validate({"table": table, "id": "id"})) == {"Pena": 1, "Peña": 1}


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
