"""Policies, results and history that version 1 stored open whole."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest

from fairness_checks import load_policy, load_result, validate
from fairness_checks.exports.model_card import model_card
from fairness_checks.exports.schemas import result_schema
from fairness_checks.exports.spreadsheets import tables_csv
from fairness_checks.reports.site import rebuild, write_run
from tests.support import ROOT, lines_of

STORED = Path(__file__).parent / "version_1"
# Their warnings were low ratios with an adjusted p near 1.
NOW_NOTES = {"nyc_ll144"}


def holds(new, old):
    """Whether everything in `old` is in `new`, which may have more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("path", sorted(STORED.glob("results/*.json")), ids=lambda path: path.stem)
def test_a_result_opens_whole_and_can_be_drawn_and_exported(path, tmp_path):
    stored, result = json.loads(path.read_text()), load_result(path)
    jsonschema.validate(stored, result_schema())
    assert holds(result.to_dict(), stored)
    assert result.fingerprint in write_run(result, tmp_path).read_text()
    assert result.run_id in model_card(result)
    assert result.checks[0].name in tables_csv(result)


@pytest.mark.parametrize("path", sorted(STORED.glob("policies/*.yml")), ids=lambda path: path.stem)
def test_a_policy_means_what_it_did(path, tmp_path):
    stored = load_result(STORED / "results" / f"{path.stem}.json")
    (tmp_path / "data").symlink_to(ROOT / "configs/data")
    result = validate(None, shutil.copy(path, tmp_path), history=tmp_path / "none")
    assert holds(result.policy, stored.policy)
    status = "pass" if path.stem in NOW_NOTES else stored.status
    assert (result.status, result.fingerprint) == (status, stored.fingerprint)
    assert load_policy(stored.policy).effective() == result.policy


def test_a_history_is_pooled_and_redrawn(tmp_path):
    history = shutil.copytree(STORED / "history", tmp_path / "history")
    night = ROOT / "configs/data/nights/2027-01-03.csv"
    result = validate(night, STORED / "policies/rolling_window.yml", history=history)
    assert (result.status, result.checks[0].tables[0].details["pooled_runs"]) == ("fail", 2)
    catalog = rebuild(history)
    assert (len(catalog.runs), catalog.damaged) == (2, {})


def test_a_result_is_a_baseline():
    policy = load_result(STORED / "results/by_department.json").policy
    drift = {"baseline": str(STORED / "results/by_department.json"), "within": "dept"}
    result = validate(ROOT / "configs/data/berkeley.csv", {**policy, "checks": [{"drift": drift}]})
    women = lines_of(result.checks[0].tables[0])["Female"]
    assert round(women["baseline_ratio"], 3) == round(women["ratio"], 3) == 0.682


def test_warn_alpha_of_one_warns_as_version_1_did():
    stored = load_result(STORED / "results/nyc_ll144.json")
    stored.policy["checks"][0]["disparate_impact"]["warn_alpha"] = 1
    result = validate(ROOT / "configs/data/screening_scores.csv", stored.policy)
    assert {found.group for found in result.findings("warn")} >= {
        found.group for found in stored.findings("warn")
    }
    assert stored.explain().count("could be chance") == len(list(stored.findings("warn")))
