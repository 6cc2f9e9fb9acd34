"""pandera's Spark backend. It does not import with pandas 3.1, so CI runs this file with pandas 2.3."""

import pytest
from pandera.errors import SchemaError, SchemaErrors, SchemaWarning

import fairness_checks
from fairness_checks import pandera as fc
from tests.adapters.cases import (
    CONFIGS,
    FAILING,
    MESSAGE,
    PASSING,
    REFERENCE,
    SCREEN,
    TWO_FINDINGS,
    assert_same_verdict,
    joined_config,
    reference_batch,
    runner_check,
)
from tests.support import to_spark

pytestmark = pytest.mark.service


@pytest.fixture(scope="module")
def api():
    try:
        import pandera.pyspark
    except ImportError:
        pytest.skip("pandera.pyspark does not import with this version of pandas; it does with 2.3")
    return pandera.pyspark


@pytest.fixture
def move(api, spark):
    return lambda frame: to_spark(spark, frame)


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: case["case"])
def test_reference_verdicts(api, move, case):
    frame, arguments = reference_batch(case)
    schema = api.DataFrameSchema(checks=getattr(fc, case["check"])(**arguments))
    assert_same_verdict(lambda: schema.validate(move(frame)), runner_check(case))


def test_a_policy(api, move):
    [path] = (path for path in CONFIGS if path.stem == "hiring_blocked")
    frame, policy = joined_config(path)
    schema = api.DataFrameSchema(checks=fc.from_policy(policy))
    assert_same_verdict(lambda: fc.validate(schema, move(frame)), fairness_checks.validate(frame, policy))


def test_a_failure_is_raised_not_left_in_the_accessor(api, move):
    schema = api.DataFrameSchema(checks=fc.disparate_impact(**SCREEN))
    assert schema.validate(move(PASSING)).pandera.errors == {}
    with pytest.raises(SchemaErrors, match=r"Nonbinary selected at 0\.58") as raised:
        schema.validate(move(TWO_FINDINGS))
    assert len(raised.value.failure_cases) == 2
    with pytest.raises(SchemaError) as first:
        schema.validate(move(FAILING), lazy=False, sample=0.05)
    assert str(first.value) == MESSAGE


def test_the_other_checks_errors_stay_within_reach(api, move):
    schema = api.DataFrameSchema({"absent": api.Column("string")}, checks=fc.disparate_impact(**SCREEN))
    with pytest.raises(SchemaErrors, match=r"selected at 0\.60") as raised:
        schema.validate(move(FAILING))
    assert "absent" in str(raised.value.data.pandera.errors)


def test_raise_warning_does_not_cover_a_data_error(api, move):
    schema = api.DataFrameSchema(checks=fc.disparate_impact(**SCREEN, raise_warning=True))
    with pytest.warns(SchemaWarning, match=r"selected at 0\.60"):
        schema.validate(move(FAILING))
    with pytest.raises(SchemaErrors, match="no rows"):
        schema.validate(move(PASSING).limit(0))


def test_models_decorators_and_yaml(api, move):
    class Decisions(api.DataFrameModel):
        class Config:
            disparate_impact = SCREEN

    schema = api.DataFrameSchema.from_yaml(Decisions.to_schema().to_yaml())
    for ship in (Decisions.validate, api.check_output(schema)(lambda frame: frame)):
        with pytest.raises((SchemaError, SchemaErrors), match=r"selected at 0\.60"):
            ship(move(FAILING))
