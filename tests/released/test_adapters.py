"""Schemas and suites that version 1 saved load whole, and give the verdict that they gave."""

import json
import shutil

import pandera.pandas as pa
import pytest
import yaml
from great_expectations.data_context.data_context.context_factory import project_manager

import fairness_expectations as fx
from fairness_checks import pandera as fc
from fairness_checks.result import worst
from tests.adapters.cases import config_frame, status_in_pandera
from tests.released.test_results import NOW_NOTES
from tests.support import ROOT

RELEASED = ROOT / "tests/released/version_1"
SCHEMAS, SUITES = (sorted((RELEASED / folder).iterdir()) for folder in ("pandera", "suites"))


@pytest.fixture(autouse=True)
def _from_the_examples(monkeypatch):
    monkeypatch.chdir(ROOT / "configs")
    yield
    project_manager.set_project(None)


def batch_and_result(path):
    result = json.loads((RELEASED / "results" / f"{path.stem}.json").read_text(encoding="utf-8"))
    if path.stem in NOW_NOTES:
        result["status"] = result["checks"][0]["status"] = "pass"
    return config_frame(ROOT / "configs" / f"{path.stem}.yml"), result


def test_there_is_a_schema_of_each_form_and_a_suite_for_each_policy():
    assert (len(SCHEMAS), len(SUITES)) == (34, 17)


@pytest.mark.parametrize("path", SCHEMAS, ids=lambda path: path.name)
def test_schemas(path, tmp_path):
    load = pa.DataFrameSchema.from_json if path.suffix == ".json" else pa.DataFrameSchema.from_yaml
    schema, saved = load(path), yaml.safe_load(path.read_text(encoding="utf-8"))
    assert all(isinstance(check, fc.FairnessCheck) for check in schema.checks)
    assert yaml.safe_load(schema.to_yaml())["checks"] == saved["checks"]

    frame, result = batch_and_result(path)
    assert sum(len(check["policy"]["checks"]) for check in saved["checks"]) == len(result["checks"])
    if path.stem == "rolling_window":
        # It was saved without the folder of stored runs, which a window needs.
        assert "Pass `history=`" in status_in_pandera(schema, frame)
        saved["checks"] = [{**check, "history": str(tmp_path)} for check in saved["checks"]]
        schema = pa.DataFrameSchema.from_yaml(yaml.safe_dump(saved))
    assert status_in_pandera(schema, frame) == result["status"]


@pytest.mark.parametrize("path", SUITES, ids=lambda path: path.stem)
def test_suites(path, tmp_path):
    context = fx.init_project(tmp_path)
    shutil.copy(path, tmp_path / "gx/expectations")
    suite, saved = context.suites.get(path.stem), json.loads(path.read_text(encoding="utf-8"))
    assert suite.to_json_dict()["expectations"] == saved["expectations"]

    frame, result = batch_and_result(path)
    if path.stem == "rolling_window":
        suite.expectations[0].history = str(tmp_path / "runs")
    outcome = context.data_sources.pandas_default.read_dataframe(frame).validate(suite)
    statuses = {each.result["details"]["name"]: each.result["details"]["status"] for each in outcome.results}
    assert statuses == {check["name"]: check["status"] for check in result["checks"]}
    assert worst(statuses.values()) == result["status"]
    assert outcome.success == (result["status"] != "fail")
