"""A `count` column is summed by the engine, however it is stored."""

import numpy as np
import pandas as pd
import pytest

from fairness_checks import DataError, validate
from tests.safety.batches import counts, judge
from tests.support import lines_of

IN_SCOPE = {"column": "site", "one_of": "x"}
WRITTEN = {
    "numbers": int,
    "floats": float,
    "digits": str,
    "commas": "{:,}".format,
    "points": lambda count: f"{count:,}".replace(",", "."),
    "narrow spaces": lambda count: f"{count:,}".replace(",", "\u202f"),
    "cents": "{:,.2f}".format,
}


@pytest.fixture
def small_count_table(monkeypatch):
    monkeypatch.setattr("fairness_checks.counting.scanner.MAX_CELLS", 50)


def table(*values, **columns):
    """One row for each count, selected or not in turn."""
    return pd.DataFrame({"g": "A", "d": np.arange(len(values)) % 2, "n": values, **columns})


@pytest.mark.usefixtures("small_count_table")
@pytest.mark.parametrize("written", ["numbers", "floats", "commas"])
def test_different_counts_do_not_add_cells_on_any_engine(on_engine, written):
    people = range(0, 2_000_000, 7_001)
    result = judge(on_engine(table(*map(WRITTEN[written], people))), data={"count": "n"})
    assert counts(result) == {"A": (sum(people[1::2]), sum(people))}


@pytest.mark.usefixtures("small_count_table")
@pytest.mark.parametrize("written", WRITTEN)
def test_different_counts_do_not_add_cells_in_any_style(written):
    people = range(0, 2_000_000, 7_001)
    result = judge(table(*map(WRITTEN[written], people)), data={"count": "n"})
    assert counts(result) == {"A": (sum(people[1::2]), sum(people))}


def test_counts_that_are_read_one_by_one_add_to_those_that_are_summed(on_engine):
    frame = table("5", "1e3", "007", "$40", "4000000000001", "1,200")
    assert counts(judge(on_engine(frame), data={"count": "n"})) == {"A": (2_240, 4_000_000_002_253)}


@pytest.mark.parametrize("dtype", ["int8", "int32", "float32"])
def test_a_narrow_type_does_not_overflow(on_engine, dtype):
    frame = table(*[127] * 600).astype({"n": dtype})
    assert counts(judge(on_engine(frame), data={"count": "n"})) == {"A": (38_100, 76_200)}


@pytest.mark.parametrize("values", [(2**62, 2**62), (999_999_999,) * 10_001], ids=["large", "many"])
def test_the_limit_on_people(tmp_path, values):
    table(*values).to_parquet(tmp_path / "data.parquet")
    for data in (table(*values), tmp_path / "data.parquet"):
        with pytest.raises(DataError, match="adds up to over 10,000,000,000,000"):
            judge(data, data={"count": "n"})


def test_bad_counts_are_shown_with_their_rows_unless_filtered_out(on_engine):
    data = on_engine(table(900, 5, -3, -3, 2.5, site=list("xxyyy")))
    with pytest.raises(DataError, match=r"in 3 rows: '-3', '2\.5'\."):
        judge(data, data={"count": "n"})
    result = judge(data, data={"count": "n", "where": IN_SCOPE})
    assert (counts(result), result.rows) == ({"A": (5, 905)}, 905)


def test_the_decimal_mark_is_that_of_the_rows_in_scope_wherever_they_stand():
    frame = table(*["7"] * 3_000, "1.200", "2,000", "1.000.000", site="x")
    for rows in (frame, frame[::-1]):
        assert judge(rows, data={"count": "n"}).rows == 21_000 + 1_200 + 2 + 1_000_000
    frame.loc[len(frame) - 1, "site"] = "y"
    for rows in (frame, frame[::-1]):
        with pytest.raises(DataError, match=r"in 1 row: '1\.2'"):
            judge(rows, data={"count": "n", "where": IN_SCOPE})


def test_sums_are_weighted_and_a_row_of_nobody_has_no_value(on_engine):
    frame = table("3", "1e1", "0", "7", x=[1.0, 2.0, 1e90, 4.0])
    policy = {
        "data": {"count": "n"},
        "groups": "g",
        "decision": {"column": "x", "above": "median"},
        "checks": ["disparate_impact", {"score_gap": {"score": "x"}}],
    }
    result = validate(on_engine(frame), policy)
    assert result.cutoffs[0].value == 2
    assert lines_of(result.checks[1].tables[0])["A"]["mean"] == pytest.approx((3 + 20 + 28) / 20)
