"""Each safety case, as a frame, gets the runner's verdict or error from pandera and Great Expectations."""

import json

import pandas as pd
import pandera.pandas as pa
import pandera.polars
import polars as pl
import pytest

import fairness_checks
import fairness_expectations as fx
from fairness_checks import pandera as fc
from fairness_checks.result import worst
from tests.adapters.cases import status_in_pandera
from tests.support import ROOT

# Neither reader gives two columns one name.
CASES = [case for case in sorted((ROOT / "tests/safety/cases").iterdir()) if case.name != "repeated-header"]
EXIT_CODES = {"pass": 0, "warn": 0, "fail": 1}


@pytest.fixture(params=CASES, ids=lambda case: case.name)
def case(request):
    return request.param


@pytest.fixture
def frame(case):
    """As text, since pandas would decide for itself what `NA` and `007` are."""
    [file] = case.glob("data.*")
    return pd.read_csv(file, dtype=str, keep_default_na=False, na_values=[""])


def runners_verdict(case, frame):
    """Its status, or its error. Either must be one that the case allows."""
    try:
        verdict = fairness_checks.validate(frame, case / "policy.yml").status
    except fairness_checks.FairnessError as error:
        verdict = str(error)
    expected = json.loads((case / "expected.json").read_text(encoding="utf-8"))
    allowed = expected if isinstance(expected, list) else [expected]
    assert any(
        each["exit"] == EXIT_CODES.get(verdict, 2) and each.get("status", verdict) == verdict
        for each in allowed
    ), verdict
    return verdict


def test_pandas(case, frame):
    schema = pa.DataFrameSchema(checks=fc.from_policy(case / "policy.yml"))
    assert status_in_pandera(schema, frame) == runners_verdict(case, frame)


def test_a_lazy_frame(case, frame):
    schema = pandera.polars.DataFrameSchema(checks=fc.from_policy(case / "policy.yml"))
    lazy = pl.from_pandas(frame).lazy()
    assert status_in_pandera(schema, lazy) == runners_verdict(case, lazy)


def test_great_expectations(case, frame, context):
    batch = context.data_sources.pandas_default.read_dataframe(frame)
    outcome = batch.validate(fx.suite_from_policy(case / "policy.yml"))
    details = [each.result["details"] for each in outcome.results]
    errors = [each["message"] for each in details if each["status"] == "error"]
    verdict = errors[0] if errors else worst(each["status"] for each in details)
    assert verdict == runners_verdict(case, frame)
    assert outcome.success == (verdict in ("pass", "warn"))
