import pandas as pd
import polars as pl
import pytest

from fairness_checks import DataError, validate

DECISIONS = pd.DataFrame({"id": [7, 8, 9, 10_000_000_000], "hired": [1, 0, 1, 1]})


def run(tmp_path, data, demographics):
    (tmp_path / "people.csv").write_text(demographics)
    attributes = {"path": str(tmp_path / "people.csv"), "key": "id"}
    policy = {
        "data": {"attributes": attributes},
        "groups": "sex",
        "decision": "hired",
        "checks": ["disparate_impact"],
    }
    return validate(data, policy)


@pytest.mark.parametrize("keys", [("7", "8", "10000000000"), ("007", " 8", "10000000000.0")])
@pytest.mark.parametrize("form", ["csv", "pandas", "floats", "polars-lazy"])
def test_unmatched_rows_are_unknown_however_keys_are_stored(tmp_path, form, keys):
    DECISIONS.to_csv(tmp_path / "decisions.csv", index=False)
    data = {
        "csv": tmp_path / "decisions.csv",
        "pandas": DECISIONS,
        "floats": DECISIONS.astype(float),
        "polars-lazy": pl.from_pandas(DECISIONS).lazy(),
    }[form]
    result = run(tmp_path, data, "id,sex\n{},F\n{},F\n{},M\n99,M\n,M\n,M\n".format(*keys))
    groups = [(row["group"], row["selected"], row["total"]) for row in result.checks[0].tables[0].groups]
    assert groups == [("F", 1, 2), ("M", 1, 1), ("(unknown)", 1, 1)]
    assert "No demographics match 1 row, which count as unknown." in result.notes


def test_a_repeated_key_is_an_error(tmp_path):
    with pytest.raises(DataError, match="'id' is repeated in 1 row"):
        run(tmp_path, DECISIONS, "id,sex\n7,F\n7,M\n")


def test_groups_come_from_the_demographics_and_decisions_do_not(tmp_path):
    result = run(tmp_path, DECISIONS.assign(sex="stale"), "id,sex,hired\n7,F,0\n8,M,1\n")
    assert (
        result.checks[0].tables[0].groups[0] | {"group": "F", "selected": 1}
        == result.checks[0].tables[0].groups[0]
    )


def test_a_column_in_neither_source(tmp_path):
    with pytest.raises(DataError, match=r"people.csv has no column 'sex'. Did you mean 'sexe'"):
        run(tmp_path, DECISIONS, "id,sexe\n7,F\n")


@pytest.mark.parametrize("rows_before", [1, 5_000])
def test_a_repair_of_either_file_is_noted(tmp_path, rows_before):
    """An early fault is met while one file's first rows are looked at, and a late one in the join."""

    def with_header_again(header, line):
        lines = [line(number) for number in range(6_000)]
        return "\n".join([header, *lines[:rows_before], header, *lines[rows_before:]])

    (tmp_path / "decisions.csv").write_text(with_header_again("id,score", lambda at: f"{at},{at % 3}"))
    (tmp_path / "people.csv").write_text(with_header_again("id,sex", lambda at: f"{at},{'FM'[at % 2]}"))
    policy = {
        "data": {"attributes": {"path": str(tmp_path / "people.csv"), "key": "id"}},
        "groups": "sex",
        "decision": {"column": "score", "at_least": 1},
        "checks": ["disparate_impact"],
    }
    result = validate(tmp_path / "decisions.csv", policy)
    assert result.rows == 6_000
    assert result.notes == [
        f"Left out 1 row repeating the header in {tmp_path / name} (line {rows_before + 2:,})."
        for name in ("decisions.csv", "people.csv")
    ]


def test_a_closer_spelling_of_a_group_column_wins(tmp_path):
    result = run(tmp_path, DECISIONS.assign(sex=list("FFMM")), "id,s_ex\n7,X1\n8,X1\n9,X2\n")
    assert [row["group"] for row in result.checks[0].tables[0].groups] == ["F", "M", "(unknown)"]
