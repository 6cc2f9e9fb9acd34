"""A text file is parsed as seldom as it can be, with the result that any other source gives."""

import datetime as dt
import tempfile

import numpy as np
import pandas as pd
import pytest

from fairness_checks import DataError, validate
from fairness_checks.engines.duckdb import DuckEngine
from fairness_checks.gate.policy import load_policy
from fairness_checks.gate.runner import judge, open_data
from fairness_checks.policy.occasion import Occasion
from tests.support import comparable

ORDINARY = {"groups": "a0", "decision": "s0", "checks": ["disparate_impact"]}
MEDIAN = {**ORDINARY, "decision": {"column": "score", "above": "median", "missing": "exclude"}}
FUNNEL = {
    "groups": [f"a{at}" for at in range(8)],
    "stages": [f"s{at}" for at in range(4)],
    "checks": ["funnel"],
}


def applicants(rows=3_000):
    rng = np.random.default_rng(1)
    score = rng.random(rows).round(6)
    attributes = {f"a{at}": rng.choice([*"ABCDE", None], rows) for at in range(8)}
    stages = {f"s{at}": (score > at / 5 + 0.1).astype(int) for at in range(4)}
    return pd.DataFrame({"id": range(rows), **attributes, **stages, "score": score})


@pytest.fixture
def queries(monkeypatch):
    """The statements that DuckDB runs, but for those that only look at the first rows."""
    made, execute = [], DuckEngine._execute

    def record(engine, query):
        if not query.endswith("LIMIT 2000"):
            made.append(query)
        execute(engine, query)

    monkeypatch.setattr(DuckEngine, "_execute", record)
    return made


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "a[1]=it's"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def copies(queries):
    return sum(query.startswith("COPY") for query in queries)


@pytest.mark.parametrize("form", ["csv", "jsonl"])
@pytest.mark.parametrize(
    ("policy", "copied"), [(ORDINARY, 0), (MEDIAN, 1), (FUNNEL, 0)], ids=["ordinary", "median", "funnel"]
)
def test_text_is_parsed_once(tmp_path, queries, temporary, form, policy, copied):
    frame, path = applicants(), tmp_path / f"data.{form}"
    if form == "csv":
        frame.to_csv(path, index=False)
    else:
        frame.to_json(path, orient="records", lines=True)
    assert comparable(validate(path, policy)) == comparable(validate(frame, policy))
    assert sum(path.name in query for query in queries) == 1
    assert copies(queries) == copied
    assert list(temporary.iterdir()) == []


def test_parquet_is_not_copied(tmp_path, queries):
    applicants().to_parquet(tmp_path / "data.parquet")
    validate(tmp_path / "data.parquet", MEDIAN)
    assert copies(queries) == 0


def test_a_join_is_made_once_for_a_median(tmp_path, queries):
    frame = applicants()
    frame[["id", "score"]].to_csv(tmp_path / "decisions.csv", index=False)
    frame[["id", "a0"]].to_csv(tmp_path / "people.csv", index=False)
    attributes = {"path": str(tmp_path / "people.csv"), "key": "id"}
    result = validate(tmp_path / "decisions.csv", {**MEDIAN, "data": {"attributes": attributes}})
    assert result.checks == validate(frame, MEDIAN).checks
    assert sum("decisions.csv" in query for query in queries) == 1


@pytest.mark.parametrize("policy", [MEDIAN, FUNNEL], ids=["median", "funnel"])
def test_blank_rows_and_a_late_header_are_left_out_of_every_scan(tmp_path, policy):
    frame = applicants()
    blank_row = "," * (frame.shape[1] - 1) + "\n"
    (tmp_path / "data.csv").write_text(frame.to_csv(index=False) + blank_row + frame.to_csv(index=False))
    result = validate(tmp_path / "data.csv", policy)
    assert result.checks == validate(pd.concat([frame, frame]), policy).checks
    assert len(result.notes) == 2


def test_a_number_style_that_shows_only_after_the_copy_is_made(tmp_path):
    frame = pd.DataFrame({"a0": "A", "score": ["1"] * 2_500 + ["1.200"] * 3_000 + ["999,5"]})
    frame.to_csv(tmp_path / "data.csv", index=False)
    assert validate(tmp_path / "data.csv", MEDIAN).cutoffs[0].value == 1_200


def test_a_later_policy_may_read_a_column_that_was_not_copied(tmp_path):
    applicants().to_csv(tmp_path / "data.csv", index=False)
    first, later = load_policy(MEDIAN), load_policy({**MEDIAN, "groups": "a1"})
    with open_data(tmp_path / "data.csv", first) as scanner:
        occasion = Occasion(now=dt.datetime.now(dt.UTC))
        judge(scanner, first, occasion)
        assert judge(scanner, later, occasion).checks == validate(applicants(), later).checks


def test_a_copy_that_cannot_be_written_only_costs_time(tmp_path, monkeypatch):
    monkeypatch.setattr("fairness_checks.engines.duckdb._new_name", lambda: "no such folder/copy")
    applicants().to_csv(tmp_path / "data.csv", index=False)
    assert validate(tmp_path / "data.csv", MEDIAN).checks == validate(applicants(), MEDIAN).checks


def test_an_error_after_the_copy_leaves_no_rows_behind(tmp_path, temporary):
    applicants().astype({"score": str}).replace({"score": {r"^0\.5.*": "high"}}, regex=True).to_csv(
        tmp_path / "data.csv", index=False
    )
    with pytest.raises(DataError, match="text instead of a number"):
        validate(tmp_path / "data.csv", MEDIAN)
    assert list(temporary.iterdir()) == []


def test_tables_that_are_too_large_together_are_counted_one_by_one(tmp_path, monkeypatch):
    monkeypatch.setattr("fairness_checks.counting.scanner.MAX_CELLS", 3_000)
    applicants().to_csv(tmp_path / "data.csv", index=False)
    assert validate(tmp_path / "data.csv", FUNNEL).checks == validate(applicants(), FUNNEL).checks
