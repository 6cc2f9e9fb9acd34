"""Every engine gives the same result, and it is the one that plain pandas works out."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fairness_checks import DataError, validate
from tests.support import ENGINES, arrow_to_spark, comparable, lines_of

POLICY = {
    "data": {
        "id": "id",
        "where": [{"column": "select", "none_of": ["test"]}, {"column": "years", "at_most": 8}],
    },
    "groups": {
        "sex": 'the "sex".1',
        "race": {"column": "^race$", "labels": {1: "White", 2: "Black", 3: "Black"}, "unknown": [7]},
        "age": {"column": "Age (it's %)", "bins": [30, 50], "unknown": [999]},
        "both": ["sex", "race"],
    },
    "decision": {"column": "score", "above": "median", "missing": "exclude"},
    "stages": [
        {"column": "score", "at_least": 0.3, "missing": "unfavorable"},
        {"column": "flag", "missing": "exclude"},
    ],
    "out_of_order": "failed",
    "checks": [
        "disparate_impact",
        "funnel",
        "unknown_bucket",
        {"min_group_count": {"groups": "sex", "by": ["select", {"column": "day", "every": "month"}]}},
    ],
}


def people(rows=1500):
    rng = np.random.default_rng(7)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            'the "sex".1': rng.choice(
                ["Female", "female ", "Male", "Declined", None], rows, p=[0.4, 0.05, 0.45, 0.05, 0.05]
            ),
            "^race$": rng.choice([1, 2, 3, 4, 7, np.nan], rows),
            "Age (it's %)": rng.choice([19, 29.5, 30, 49, 50, 70, 999, np.nan], rows),
            "select": rng.choice(["a", "b", "TEST", None], rows),
            "years": rng.integers(0, 10, rows),
            "score": np.where(rng.random(rows) < 0.03, np.nan, rng.random(rows).round(6)),
            "flag": rng.random(rows) < 0.6,
            "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(0, 60 * 24, rows), unit="h"),
        }
    )


def test_the_result_is_what_pandas_works_out():
    frame = people()
    result = validate(frame, POLICY)
    scope = frame[(frame["select"] != "TEST") & (frame.years <= 8)]
    judged = scope.dropna(subset="score").assign(hired=lambda rows: rows.score > scope.score.median())
    sex, race, age, _ = map(lines_of, result.checks[0].tables)
    for row, members in (
        (sex["Female"], judged['the "sex".1'].isin(["Female", "female "])),
        (race["Black"], judged["^race$"].isin([2, 3])),
        (race["(unknown)"], ~judged["^race$"].isin([1, 2, 3, 4])),
        (age["30 to under 50"], judged["Age (it's %)"].isin([30, 49])),
        (age["50 and over"], judged["Age (it's %)"].isin([50, 70])),
    ):
        assert (row["selected"], row["total"]) == (judged.hired[members].sum(), members.sum())
    assert [cutoff.value for cutoff in result.cutoffs if cutoff.median] == [
        pytest.approx(scope.score.median())
    ]
    rows = result.accounting
    assert (rows.read, rows.judged, rows.filtered_out) == (len(frame), len(judged), len(frame) - len(scope))


@pytest.mark.parametrize("data", [POLICY["data"], {"where": POLICY["data"]["where"]}], ids=["id", "no id"])
def test_every_engine_gives_the_same_result(on_engine, data):
    policy = {**POLICY, "data": data}
    assert comparable(validate(on_engine(people()), policy)) == comparable(validate(people(), policy))


def test_numbers_stored_as_text(on_engine):
    frame = pd.DataFrame({"g": list("AABBAB"), "score": ["0,6", " 0,59", "1.234,5", "-1", "", "60%"]})
    decision = {"column": "score", "at_least": 0.6, "missing": "exclude"}
    policy = {
        "data": {"percent": "fraction"},
        "groups": "g",
        "decision": decision,
        "checks": ["disparate_impact"],
    }
    groups = lines_of(validate(on_engine(frame), policy).checks[0].tables[0])
    assert [(groups[g]["selected"], groups[g]["total"]) for g in "AB"] == [(1, 2), (2, 3)]


def test_text_in_a_score_is_an_error(on_engine):
    frame = pd.DataFrame({"g": list("AABB"), "score": ["0.6", "high", "0.1", "high"]})
    policy = {"groups": "g", "decision": {"column": "score", "at_least": 0.6}, "checks": ["disparate_impact"]}
    with pytest.raises(DataError, match="text instead of a number in 2 rows: 'high'"):
        validate(on_engine(frame), policy)


# The other forms widen the value when it is written.
@pytest.mark.parametrize(
    "on_engine", [name for name in ENGINES if name not in ("pandas-object", "jsonl", "sqlite")], indirect=True
)
def test_a_single_precision_score_meets_its_own_cutoff(on_engine):
    frame = pd.DataFrame({"g": list("AB"), "score": np.array([0.7, 0.69], dtype=np.float32)})
    policy = {"groups": "g", "decision": {"column": "score", "at_least": 0.7}, "checks": ["disparate_impact"]}
    assert [row["selected"] for row in validate(on_engine(frame), policy).checks[0].tables[0].groups] == [
        1,
        0,
        0,
    ]


def test_latest_row_of_each_person(on_engine):
    frame = pd.DataFrame(
        {
            "id": [1, 1, 2, 3, 3, 3],
            "g": list("AABBBB"),
            "hired": [0, 1, 1, 1, 1, 0],
            "seq": [9, 10, 1, 1, 2, 30],
        }
    )
    frame["at"] = [f"2026-01-{day:02} 10:00:00" for day in frame.seq]
    data = on_engine(frame)
    policy = {"groups": "g", "decision": "hired", "checks": ["disparate_impact"]}
    for order in ("seq", "at"):
        result = validate(data, {**policy, "data": {"id": "id", "latest_by": order}})
        assert [(r["selected"], r["total"]) for r in result.checks[0].tables[0].groups] == [
            (1, 1),
            (1, 2),
            (0, 0),
        ]
        assert result.accounting.superseded == 3
    with pytest.raises(DataError, match="'id' is repeated in 1 row"):
        validate(data, {**policy, "data": {"id": "id", "latest_by": "hired"}})


def test_no_rows_is_an_error(on_engine):
    frame = pd.DataFrame({"g": ["A"], "hired": [1]})[:0]
    with pytest.raises(DataError, match=r"no rows|empty"):
        validate(on_engine(frame), {"groups": "g", "decision": "hired", "checks": ["disparate_impact"]})


@pytest.mark.parametrize("engine", ["polars", "arrow", "parquet", "spark"])
def test_nan_is_missing_and_never_above_the_cutoff(engine, request, tmp_path):
    table = pa.table({"g": list("AABB"), "score": [0.9, 0.1, float("nan"), None]})
    pl.from_arrow(table).write_parquet(path := tmp_path / "scores.parquet")
    data = {"polars": pl.from_arrow(table), "arrow": table, "parquet": path}.get(engine)
    data = arrow_to_spark(request.getfixturevalue("spark"), table) if data is None else data
    policy = {"groups": "g", "decision": {"column": "score", "at_least": 0.5}, "checks": ["disparate_impact"]}
    with pytest.raises(DataError, match=r"decision is missing .* in 2 rows"):
        validate(data, policy)


def test_pandas_oddities():
    frame = pd.DataFrame(
        [[1, "yes", "yes"], ["1", True, True], [2.0, 0, 0], [pd.NA, "N", "N"]],
        columns=["g", "Hired ", "Hired "],
    )
    result = validate(
        frame.set_index("g"), {"groups": "g", "decision": "hired", "checks": ["disparate_impact"]}
    )
    groups = [(r["group"], r["selected"], r["total"]) for r in result.checks[0].tables[0].groups]
    assert groups == [("1", 2, 2), ("2", 0, 1), ("(unknown)", 0, 1)]


def test_something_that_is_not_data():
    with pytest.raises(DataError, match="Cannot read data from a list"):
        validate([1], {"groups": "g", "checks": ["min_group_count"]})


def test_a_file_that_turns_irregular_after_its_first_lines(tmp_path):
    (tmp_path / "data.csv").write_bytes(
        b"g,hired\n" + b"A,1\n" * 5000 + b"g,hired\r\n,\r\n" + b"B,0\n" * 5000
    )
    result = validate(
        tmp_path / "data.csv", {"groups": "g", "decision": "hired", "checks": ["disparate_impact"]}
    )
    assert [row["total"] for row in result.checks[0].tables[0].groups] == [5000, 5000, 0]
    assert len(result.notes) == 2


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_count_table_of_many_cells(tmp_path, form):
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(
        {"job": rng.integers(0, 12_000, 150_000), "g": rng.choice(["A", "B", None], 150_000)}
    )
    frame["score"] = rng.choice([0.25, 0.5, 0.75, np.nan], len(frame))
    getattr(frame, f"to_{form}")(tmp_path / f"data.{form}", index=False)
    policy = {"groups": "g", "decision": {"column": "score", "at_least": 0.5, "missing": "exclude"}}
    policy["checks"] = [{"disparate_impact": {"by": "job"}}, {"score_gap": {"by": "job"}}]
    ours, expected = validate(tmp_path / f"data.{form}", policy), validate(frame, policy)
    assert ours.checks[0] == expected.checks[0]
    means = [
        [row["mean"] or 0 for table in r.checks[1].tables for row in table.groups] for r in (ours, expected)
    ]
    assert np.allclose(*means)


def test_groups_cut_by_pandas():
    frame = pd.DataFrame({"g": pd.cut([20, 30, 50, np.nan], [0, 40, 99]), "hired": [1, 0, 1, 1]})
    result = validate(frame, {"groups": "g", "decision": "hired", "checks": ["disparate_impact"]})
    totals = {row["group"]: row["total"] for row in result.checks[0].tables[0].groups}
    assert totals == {"(0.0, 40.0]": 2, "(40.0, 99.0]": 1, "(unknown)": 1}


def test_an_arrow_table_whose_chunks_have_their_own_dictionaries():
    parts = [
        pa.table({"g": pa.array(list(labels)).dictionary_encode(), "hired": [1.0, 0.0]})
        for labels in ("AB", "CA")
    ]
    result = validate(
        pa.concat_tables(parts), {"groups": "g", "decision": "hired", "checks": ["disparate_impact"]}
    )
    assert [(row["selected"], row["total"]) for row in result.checks[0].tables[0].groups[:3]] == [
        (1, 2),
        (0, 1),
        (1, 1),
    ]


def test_every_engine_takes_the_same_ids_for_one(on_engine):
    sevens = ["7", "007", "7.0", "07.00", " 7", "7\u00a0", "\t007.0 "]
    others = ["0", "7.5", "7.000", "70", "-7", "+7", "a7", "7a", "é", "~", "7 7", "1" * 19, "0" + "1" * 19]
    frame = pd.DataFrame({"id": [*sevens, *others, "00.0", " é", "~ ", "", " ", None], "g": "A", "hired": 1})
    policy = {"data": {"id": "id"}, "groups": "g", "decision": "hired", "checks": ["disparate_impact"]}
    with pytest.raises(DataError, match="'id' is repeated in 9 rows"):
        validate(on_engine(frame), policy)
