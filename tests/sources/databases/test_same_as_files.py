"""A database gives the result that the same rows give in a file."""

import statistics
from itertools import product

import duckdb
import pytest

from fairness_checks import DataError, PolicyError, load_policy, validate
from fairness_checks.counting.keys import Grid, Need, Raw, Sum
from fairness_checks.gate.runner import open_data
from tests.sources.databases.places import APPLICANT_COLUMNS, applicants, policy, verdict, write_csv
from tests.sources.databases.values import HOLD_NAN, assert_nan_is_a_missing_score

ROWS = applicants()
IN_SCOPE = [{"column": "status", "none_of": ["test"]}, {"column": "single", "none_of": [0.7]}]
CASES = {
    "boolean": ({}, {}),
    **{
        f"{column} {bound}": ({}, {"decision": {"column": column, bound: 0.7}})
        for column in ("score", "single", "exact", "written")
        for bound in ("at_least", "above")
    },
    "median": ({}, {"decision": {"column": "score", "above": "median"}}),
    "median of text": ({"where": IN_SCOPE}, {"decision": {"column": "written", "above": "median"}}),
    "bins": ({}, {"groups": {"age": {"column": "age", "bins": [30, 40, 55]}}}),
    "many bins": ({}, {"groups": {"age": {"column": "age", "bins": list(range(20, 70, 4))}}}),
    "id in scope": ({"id": "id", "where": [*IN_SCOPE, {"column": "age", "at_least": 21}]}, {}),
    "by date": ({}, {"checks": [{"disparate_impact": {"by": "day"}}]}),
    "by month": ({}, {"checks": [{"disparate_impact": {"by": {"column": "day", "every": "month"}}}]}),
}


def both(place, columns, rows, data=None, **rest):
    table = place.load("rows", columns, rows)
    file = write_csv(place.folder / "rows.csv", columns, rows)
    return place.validate({"table": table, **(data or {})}, **rest), validate(file, policy(data, **rest))


@pytest.mark.parametrize("case", CASES)
def test_policies(place, case):
    data, rest = CASES[case]
    found, expected = both(place, APPLICANT_COLUMNS, ROWS, data, **rest)
    assert verdict(found) == verdict(expected)
    assert found.rows == len(ROWS)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["a b", 'say "x"', "it's", "t.x", "100%", "%s", "select", "Sex", ":x", "{0}", "é?"]
)
def test_odd_names(place, name):
    columns = {name: "text", f"{name} 2": "double precision"}
    rows = [(row[1], row[3]) for row in ROWS]
    table = place.load(name, columns, rows)
    rest = {"groups": {"g": name}, "decision": {"column": f"{name} 2", "at_least": 0.5}}
    expected = validate(write_csv(place.folder / "rows.csv", columns, rows), policy(**rest))
    assert verdict(place.validate({"table": table}, **rest)) == verdict(expected)


def test_a_mistyped_column_is_not_read_as_text(place):
    table = place.load("rows", {"the sex": "text", "hired": "boolean"}, [("F", True)])
    with pytest.raises(DataError, match=r"no column 'teh sex'. Did you mean 'the sex'"):
        place.validate({"table": table}, groups="teh sex")


# MariaDB's floats cannot hold NaN.
@pytest.mark.parametrize(
    ("place", "declared"),
    [*product(["postgres", "sqlite", "duck"], HOLD_NAN), ("mariadb", "text")],
    indirect=["place"],
)
def test_nan_is_a_missing_score(place, declared):
    assert_nan_is_a_missing_score(place, declared)


def test_enums_and_padded_text(postgres):
    postgres.run(f"CREATE TYPE {postgres.schema}.status AS ENUM ('new', 'test')")
    columns = APPLICANT_COLUMNS | {"status": f"{postgres.schema}.status", "sex": "char(4)"}
    found, expected = both(postgres, columns, ROWS, {"id": "id", "where": IN_SCOPE}, groups=["sex", "status"])
    assert verdict(found) == verdict(expected)


def test_a_repeated_id_is_found_among_filtered_rows(place):
    table = place.load("rows", APPLICANT_COLUMNS, [(1, "F", 30, *[0.1] * 4, True, None, "new")] * 2)
    with pytest.raises(DataError, match="The id 'id' is repeated in 1 row"):
        place.validate({"table": table, "id": "id", "where": IN_SCOPE})


def test_text_in_a_real_column_is_not_zero(sqlite):
    table = sqlite.load("rows", {"sex": "text", "score": "real"}, [*[("M", 0.9)] * 3000, ("F", "absent")])
    with pytest.raises(DataError, match="text instead of a number in 1 row: 'absent'"):
        sqlite.validate({"table": table}, decision={"column": "score", "at_least": 0.5})


@pytest.mark.parametrize("kind", ["sqlite", "duck"])
def test_nocase_changes_neither_labels_nor_ids(request, kind):
    columns = {"id": "text COLLATE NOCASE", "sex": "text COLLATE NOCASE", "hired": "boolean"}
    rows = [(f"{'aA'[row[0] % 2]}{row[0] // 2}", row[1], row[7]) for row in ROWS]
    found, expected = both(request.getfixturevalue(kind), columns, rows, {"id": "id"})
    assert verdict(found) == verdict(expected)
    assert "Column 'sex': merged 'f' into 'F'." in found.notes


def test_numbers_written_with_commas_and_percent_signs(place):
    rows = [(row[1], f"{row[3] * 100:.1f} %".replace(".", ",")) for row in ROWS]
    decision = {"column": "score", "at_least": 0.6}
    found, expected = both(place, {"sex": "text", "score": "text"}, rows, decision=decision)
    assert verdict(found) == verdict(expected)


@pytest.mark.parametrize("declared", ["timestamp", "timestamptz", "text"])
def test_latest_by(place, declared):
    if place.kind == "mariadb":
        declared = {"timestamp": "datetime", "timestamptz": "timestamp"}.get(declared, declared)
    rows = [(row[0] % 200, row[1], row[7], f"2026-01-0{1 + row[0] // 200} 10:00:00") for row in ROWS]
    columns = {"id": "integer", "sex": "text", "hired": "boolean", "at": declared}
    found, expected = both(place, columns, rows, {"id": "id", "latest_by": "at"})
    assert verdict(found) == verdict(expected)
    assert found.accounting.superseded == 400


def test_days_are_in_utc_whatever_the_servers_zone(postgres):
    rows = [(row[1], row[7], "2026-01-31 23:30:00+00") for row in ROWS]
    table = postgres.load("rows", {"sex": "text", "hired": "boolean", "at": "timestamptz"}, rows)
    data = {
        "url": f"{postgres.url}?options=-cTimeZone%3DAsia/Tokyo",
        "query": f"SELECT *, at::date AS day FROM {table}",
    }
    by = [{"column": "at", "every": "day"}, "day"]
    found = postgres.validate(data, checks=[{"disparate_impact": {"by": by}}]).checks[0].tables[0]
    assert found.segment == {"at": "2026-01-31", "day": "2026-01-31"}


def test_sums_and_grids(place):
    table = place.load("rows", APPLICANT_COLUMNS, [*ROWS, (None,) * 10])
    grid, product = Grid("score", 0.25, 0.75, 2), Sum((("score", 0.5), ("age", 40.0)))
    settings = policy({"url": place.url, "table": table})
    with open_data(None, load_policy(settings)) as scanner:
        cells = scanner.cells(Need((grid, Raw("hired")), (product,)))
    scores = [row[3] for row in ROWS]
    assert cells.rows_by_value(grid) == {
        None: 1,
        -1: sum(score < 0.25 for score in scores),
        0: sum(0.25 <= score < 0.5 for score in scores),
        1: sum(0.5 <= score < 0.75 for score in scores),
        2: sum(score >= 0.75 for score in scores),
    }
    sums = [value for value in cells.totals[product] if value == value]
    assert sum(sums) == pytest.approx(sum((row[3] - 0.5) * (row[2] - 40) for row in ROWS))


def test_the_median_is_exact(place):
    scores = [(number * 0.6180339887) % 1 for number in range(3000)]
    table = place.load(
        "rows", {"sex": "text", "score": "numeric(20, 17)"}, [("F", f"{s:.9f}") for s in scores]
    )
    result = place.validate({"table": table}, decision={"column": "score", "above": "median"})
    assert result.cutoffs[0].value == pytest.approx(statistics.median(round(s, 9) for s in scores), abs=1e-15)


@pytest.mark.parametrize("form", ["table", "query"])
@pytest.mark.parametrize("key_type", ["integer", "text", "double precision"])
def test_demographics_are_joined_in_the_database(place, form, key_type):
    decisions = place.load("decisions", {"id": "integer", "hired": "boolean"}, [(r[0], r[7]) for r in ROWS])
    known = [(f"{row[0]:04}", row[1]) for row in ROWS if row[1]]
    people = place.load("people", {"id": key_type, "sex": "text"}, [*known, (None, "M")])
    where = {"table": people} if form == "table" else {"query": f"SELECT * FROM {people};"}
    found = place.validate({"table": decisions, "attributes": {"key": "id", **where}})
    expected = validate(write_csv(place.folder / "rows.csv", APPLICANT_COLUMNS, ROWS), policy())
    assert found.checks[0].tables == expected.checks[0].tables


def test_a_repeated_key_in_the_demographics(place):
    decisions = place.load("decisions", {"id": "integer", "hired": "boolean"}, [(1, True)])
    people = place.load("people", {"id": "integer", "sex": "text"}, [(1, "F"), (1, "M")])
    with pytest.raises(DataError, match="The key 'id' is repeated in 1 row"):
        place.validate({"table": decisions, "attributes": {"key": "id", "table": people}})


def test_a_file_joins_only_to_duckdb(place):
    decisions = place.load("decisions", {"id": "integer", "hired": "boolean"}, [(r[0], r[7]) for r in ROWS])
    people = write_csv(place.folder / "people.csv", ["id", "sex"], [row[:2] for row in ROWS])
    data = {"table": decisions, "attributes": {"key": "id", "path": str(people)}}
    if place.kind == "duckdb":
        assert place.validate(data).status == "fail"
    else:
        with pytest.raises(
            PolicyError, match=r"cannot be joined to a file. Load the file into that database"
        ):
            place.validate(data)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_duckdb_relations(duck, case):
    data, rest = CASES[case]
    table = duck.load("rows", APPLICANT_COLUMNS, ROWS)
    expected = validate(write_csv(duck.folder / "rows.csv", APPLICANT_COLUMNS, ROWS), policy(data, **rest))
    with duckdb.connect(duck.folder / "hr.duckdb") as connection:
        assert verdict(validate(connection.sql(f"FROM {table}"), policy(data, **rest))) == verdict(expected)


def test_no_rows_is_an_error(place):
    with pytest.raises(DataError, match="no rows"):
        place.validate({"table": place.load("rows", APPLICANT_COLUMNS, [])})
