import signal
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest

from fairness_checks import DataError, validate, write_run
from tests.support import ROOT

POLICY = {"groups": "g", "decision": "hired", "checks": ["disparate_impact"]}
CAPPED = (
    "import resource, runpy; resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)); "
    "runpy.run_module('fairness_checks', run_name='__main__')"
)


def test_a_thousand_groups():
    group = np.arange(100_000) % 1000
    hired = (np.arange(100_000) // 1000 % 2 == 0) & (group != 7)
    result = validate(pd.DataFrame({"g": group, "hired": hired}), POLICY)
    assert {finding.group for finding in result.findings("fail")} == {"7"}


@pytest.mark.slow
def test_a_hundred_thousand_segments():
    rows = np.arange(400_000)
    frame = pd.DataFrame({"job": rows // 4, "g": rows % 2, "hired": rows // 2 % 2})
    result = validate(frame, {**POLICY, "checks": [{"disparate_impact": {"by": "job"}}]})
    assert (result.status, len(result.checks[0].tables)) == ("pass", 100_001)


@pytest.mark.parametrize("column", ["g", "hired"])
def test_a_column_of_names_is_refused_without_printing_them(column):
    frame = pd.DataFrame({"g": "A", "hired": 1, column: [f"Name {number}" for number in range(60)]})
    with pytest.raises(DataError, match="60 different values") as refusal:
        validate(frame, POLICY)
    assert "Name" not in str(refusal.value)


@pytest.mark.slow
def test_millions_of_ids_are_refused_under_a_memory_cap(tmp_path):
    duckdb.sql(
        f"COPY (SELECT 'Name ' || range AS g, 1 AS hired FROM range(5000000)) TO '{tmp_path}/d.parquet'"
    )
    (tmp_path / "p.yml").write_text("{data: d.parquet, groups: g, decision: hired, checks: disparate_impact}")
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, "run", "p.yml"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "looks like an id" in done.stderr
    assert "Name" not in done.stderr


def test_an_ordinary_policy_is_one_scan(scans):
    folder = ROOT / "configs/data"
    frame = pd.read_csv(folder / "applicants.csv").merge(pd.read_csv(folder / "self_id.csv"))
    policy = {
        "groups": ["gender", "race", ["gender", "race"], {"column": "age", "bins": 40}],
        "stages": [
            {"column": "score", "at_least": 0.6},
            {"column": "interview", "one_of": "pass"},
            "offered",
        ],
        "checks": ["disparate_impact", "funnel", "min_group_count", {"unknown_bucket": {"by": "status"}}],
    }
    validate(frame, policy)
    assert len(scans) == 1


@pytest.mark.slow
def test_ctrl_c_stops_a_scan_and_leaves_no_run(tmp_path):
    with duckdb.connect(tmp_path / "endless.duckdb") as database:
        database.sql(
            "CREATE VIEW rows AS SELECT range % 2 AS g, range % 3 = 0 AS hired FROM range(1000000000000)"
        )
    (tmp_path / "p.yml").write_text(
        "{data: {path: endless.duckdb, table: rows}, groups: g, decision: hired, checks: disparate_impact}"
    )
    command = [sys.executable, "-m", "fairness_checks", "run", "p.yml"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr.readline().startswith("Counting")
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 2
        finally:
            process.kill()
    assert not (tmp_path / "fairness-reports").exists()


def test_a_result_too_large_to_write_at_once_is_stored_whole(tmp_path):
    rows = np.arange(2_400)
    frame = pd.DataFrame({"job": rows // 4, "g": rows % 2, "hired": rows // 2 % 2})
    result = validate(frame, {**POLICY, "checks": [{"disparate_impact": {"by": "job"}}, "min_group_count"]})
    assert write_run(result, tmp_path).with_name("result.json").read_text() == result.to_json() + "\n"
