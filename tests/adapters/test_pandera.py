import copy
import inspect
import pickle
import warnings
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pandera.pandas as pa
import pandera.polars
import pandera.pyarrow
import polars as pl
import pyarrow
import pytest
from pandera.backends.pyarrow.register import register_pyarrow_backends
from pandera.config import config_context, set_config
from pandera.errors import SchemaDefinitionError, SchemaError, SchemaErrors, SchemaWarning
from pandera.typing import DataFrame
from pandera.typing.polars import LazyFrame

import fairness_checks
from fairness_checks import PolicyError
from fairness_checks import pandera as fc
from fairness_checks.adapters import policy_content, split_policy
from fairness_checks.checks import check_types
from fairness_checks.stored import stored_runs
from tests.adapters.cases import (
    CONFIGS,
    FAILING,
    LOW_NIGHT,
    MESSAGE,
    MONITORED,
    PASSING,
    REFERENCE,
    SCREEN,
    TWO_FINDINGS,
    WARNING,
    assert_same_verdict,
    config_frame,
    intricate_batch,
    people,
    reference_batch,
    runner_check,
    windowed_batch,
)

pytestmark = pytest.mark.filterwarnings("error::pandera.errors.SchemaWarning")
BACKENDS = {
    "pandas": (pa, lambda frame: frame),
    "polars": (pandera.polars, pl.from_pandas),
    "polars-lazy": (pandera.polars, lambda frame: pl.from_pandas(frame).lazy()),
    "arrow": (pandera.pyarrow, lambda frame: pyarrow.Table.from_pandas(frame, preserve_index=False)),
}


@pytest.fixture(params=[*BACKENDS, "pandas narwhals", "polars narwhals", "polars-lazy narwhals"])
def on(request):
    name, _, through_narwhals = request.param.partition(" ")
    api, convert = BACKENDS[name]

    def validate(frame, *checks, schema=None, **options):
        schema = api.DataFrameSchema(checks=list(checks), **schema or {})
        validated = schema.validate(convert(frame), **options)
        return validated.collect() if name == "polars-lazy" else validated

    def switch(value):
        with warnings.catch_warnings(action="ignore"):
            set_config(use_narwhals_backend=value)
        # Switching makes pandera forget its Arrow backend.
        register_pyarrow_backends.cache_clear()

    switch(bool(through_narwhals))
    yield SimpleNamespace(name=request.param, api=api, convert=convert, validate=validate)
    switch(False)


def cases(errors):
    table = errors.failure_cases
    column = (table.collect() if isinstance(table, pl.LazyFrame) else table)["failure_case"]
    return [str(case) for case in column]


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: case["case"])
def test_reference_verdicts(on, case):
    frame, arguments = reference_batch(case)
    expected = runner_check(case)
    assert expected.status == case["status"]
    check = getattr(fc, case["check"])(**arguments)
    assert_same_verdict(lambda: on.validate(frame, check, lazy=True), expected)


@pytest.mark.filterwarnings("ignore:The policy's `notify`")
@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
@pytest.mark.parametrize("on", ["pandas", "polars-lazy", "arrow"], indirect=True)
def test_example_policies(on, path, tmp_path):
    frame, check = config_frame(path), fc.from_policy(path, history=tmp_path)
    expected = fairness_checks.validate(on.convert(frame), path, history=tmp_path)
    assert_same_verdict(lambda: on.validate(frame, check, lazy=True), expected)


def test_a_window_pools_the_policys_stored_runs(tmp_path):
    frame, policy = windowed_batch(tmp_path)
    run = {"history": tmp_path, "batch_id": "night 4"}
    expected = fairness_checks.validate(frame, policy, **run)
    assert "over 5 runs" in expected.explain()
    schema = pa.DataFrameSchema.from_yaml(pa.DataFrameSchema(checks=fc.from_policy(policy, **run)).to_yaml())
    assert_same_verdict(lambda: schema.validate(frame, lazy=True), expected)


def test_a_check_with_a_history_records_its_runs_and_so_blocks_a_lasting_gap(tmp_path):
    def night(number):
        check = fc.from_policy(MONITORED, history=tmp_path, as_of=f"2026-01-0{number}", model_version="7")
        pa.DataFrameSchema.from_yaml(pa.DataFrameSchema(checks=check).to_yaml()).validate(LOW_NIGHT)

    for number in range(1, 5):
        with pytest.warns(pa.errors.SchemaWarning, match="not enough for one batch"):
            night(number)
    with pytest.raises(pa.errors.SchemaError, match="has blocked since 2026-01-05"):
        night(5)
    assert [run.model_version for run in stored_runs(tmp_path)] == ["7"] * 5


def test_a_policy_keeps_its_waivers_severity_and_filters(on):
    frame, policy = intricate_batch()
    expected = fairness_checks.validate(frame, policy)
    assert [check.status for check in expected.checks] == ["pass", "warn", "warn", "pass"]
    assert_same_verdict(lambda: on.validate(frame, fc.from_policy(policy), lazy=True), expected)


def test_a_failure_is_a_sentence(on):
    with pytest.raises(SchemaError) as raised:
        on.validate(FAILING, fc.disparate_impact(**SCREEN))
    assert str(raised.value) == MESSAGE
    assert raised.value.check.name == "disparate_impact"
    assert raised.value.check_output.checks[0].observed == pytest.approx(0.6)


def test_a_passing_frame_is_returned_whole(on):
    assert len(on.validate(PASSING, fc.disparate_impact(**SCREEN))) == 520


@fc.enforced()
def test_lazy_gives_a_case_for_each_finding_beside_other_errors(on):
    checks = fc.disparate_impact(**SCREEN), fc.min_group_count(groups="sex", min_count=121)
    columns = {"hired": on.api.Column(checks=on.api.Check.le(0))}
    with pytest.raises(SchemaErrors) as raised:
        on.validate(TWO_FINDINGS, *checks, schema={"columns": columns}, lazy=True)
    found = cases(raised.value)
    assert len(found) == 271 + 4
    assert sorted(case.split(" (")[0] for case in found if case.startswith("sex")) == [
        "sex: Female has 120 rows, fewer than 121",
        "sex: Female selected at 0.60 of Male's rate",
        "sex: Nonbinary has 120 rows, fewer than 121",
        "sex: Nonbinary selected at 0.58 of Male's rate",
    ]
    assert "Nonbinary selected at 0.58" in str(raised.value)


def test_lazy_reports_a_disparity_beside_a_missing_column(on):
    schema = {"columns": {"absent": on.api.Column(int)}}
    with pytest.raises(SchemaErrors, match=r"(?s)absent.*selected at 0\.60"):
        on.validate(FAILING, fc.disparate_impact(**SCREEN), schema=schema, lazy=True)


def test_n_failure_cases(on):
    with pytest.raises(SchemaErrors) as raised:
        on.validate(TWO_FINDINGS, fc.disparate_impact(**SCREEN, n_failure_cases=1), lazy=True)
    assert len(cases(raised.value)) == 1


def test_a_warning_blocks_only_when_strict_or_made_an_error(on):
    with pytest.warns(SchemaWarning, match="could be chance"):
        on.validate(WARNING, fc.disparate_impact(**SCREEN))
    with warnings.catch_warnings(action="ignore"), pytest.raises(SchemaError, match="could be chance"):
        on.validate(WARNING, fc.disparate_impact(**SCREEN, strict=True))
    with pytest.raises(SchemaErrors, match="could be chance"):
        on.validate(WARNING, fc.disparate_impact(**SCREEN), schema={"drop_invalid_rows": True}, lazy=True)


@pytest.mark.parametrize("softly", [{"raise_warning": True}, {"severity": "warn"}])
def test_a_failure_can_be_softened_but_a_data_error_cannot(on, softly):
    check = fc.disparate_impact(**SCREEN, **softly)
    with pytest.warns(SchemaWarning, match="selected at 0.60"):
        on.validate(FAILING, check)
    undecided = PASSING.assign(hired=PASSING["hired"].where(PASSING.index > 2))
    for frame, message in [(undecided, "3 rows"), (PASSING[:0], "no rows"), (PASSING[["sex"]], "'hired'")]:
        with warnings.catch_warnings(action="ignore"), pytest.raises(SchemaError, match=message):
            on.validate(frame, check)


@pytest.mark.parametrize("frame", [FAILING, FAILING[:0]], ids=["disparity", "no rows"])
def test_drop_invalid_rows_does_not_swallow_a_failure(on, frame):
    with pytest.raises(SchemaErrors) as raised:
        on.validate(frame, fc.disparate_impact(**SCREEN), schema={"drop_invalid_rows": True}, lazy=True)
    [case] = cases(raised.value)
    assert case == MESSAGE if len(frame) else "no rows" in case


@pytest.mark.parametrize("on_column", [False, True])
@fc.enforced()
def test_the_rows_judged_are_those_left_after_the_drop(on, on_column):
    def validate(frame):
        column = on.api.Column(checks=on.api.Check.ge(0), drop_invalid_rows=on_column)
        schema = {"columns": {"age": column}, "drop_invalid_rows": not on_column}
        return on.validate(frame, fc.disparate_impact(**SCREEN), schema=schema, lazy=True)

    invalid_hires = people(Female=(52, 52)).assign(age=-1)
    with pytest.raises(SchemaErrors) as raised:
        validate(pd.concat([FAILING.assign(age=30), invalid_hires], ignore_index=True))
    assert MESSAGE in cases(raised.value)
    invalid_rejections = people(Female=(0, 200)).assign(age=-1)
    assert len(validate(pd.concat([PASSING.assign(age=30), invalid_rejections], ignore_index=True))) == 520


def test_dropping_rows_of_a_sample_is_refused(on):
    with pytest.raises(SchemaDefinitionError, match="Leave out `head`"):
        on.validate(
            PASSING, fc.disparate_impact(**SCREEN), schema={"drop_invalid_rows": True}, lazy=True, head=9
        )


@pytest.mark.parametrize("option", ["head", "tail", "sample"])
def test_a_sample_never_stands_in_for_the_batch(on, option):
    if option == "sample" and on.name not in ("pandas", "polars"):
        with pytest.raises(NotImplementedError):
            on.validate(FAILING, fc.disparate_impact(**SCREEN), sample=500)
        return
    with pytest.raises(SchemaError) as raised:
        on.validate(FAILING, fc.disparate_impact(**SCREEN), **{option: 500})
    assert str(raised.value) == MESSAGE


def test_a_nan_score_is_missing_not_selected():
    frame = pl.from_pandas(FAILING).with_columns(
        score=pl.when(pl.col("sex") == "Male").then(pl.col("hired")).otherwise(float("nan"))
    )
    check = fc.disparate_impact(groups="sex", decision={"column": "score", "at_least": 0.5})
    with pytest.raises(SchemaError, match="120 rows"):
        pandera.polars.DataFrameSchema(checks=check).validate(frame)


@pytest.mark.parametrize("options", [{}, {"lazy": True}, {"head": 80}])
def test_decorators_on_a_lazy_frame(options):
    class Decisions(pandera.polars.DataFrameModel):
        class Config:
            disparate_impact = SCREEN

    def take(frame: LazyFrame[Decisions]):
        return frame

    def give(frame) -> LazyFrame[Decisions]:
        return frame

    schema = Decisions.to_schema()
    for ship in (
        pa.check_types(**options)(take),
        pa.check_types(**options)(give),
        pa.check_input(schema, **options)(take),
        pa.check_output(schema, **options)(give),
    ):
        assert isinstance(ship(pl.from_pandas(PASSING).lazy()), pl.LazyFrame)
        with pytest.raises((SchemaError, SchemaErrors), match=r"selected at 0\.60"):
            ship(pl.from_pandas(FAILING).lazy())


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("depth", ["SCHEMA_ONLY", "DATA_ONLY"])
def test_no_depth_skips_the_checks(on, depth, lazy):
    blocked = pytest.raises((SchemaError, SchemaErrors), match=r"selected at 0\.60")
    with config_context(validation_depth=depth), blocked:
        on.validate(FAILING, fc.disparate_impact(**SCREEN), lazy=lazy)


@pytest.mark.parametrize("on", ["polars-lazy"], indirect=True)
def test_other_checks_keep_their_depth_and_the_rows_that_ship_are_judged(on):
    schema = {"columns": {"age": on.api.Column(checks=on.api.Check.ge(0))}, "drop_invalid_rows": True}
    frame = pd.concat([PASSING.assign(age=30), people(Female=(0, 80)).assign(age=-1)])
    assert len(on.validate(frame, fc.min_group_count(groups="sex"), schema=schema, lazy=True)) == 600
    with pytest.raises(SchemaErrors, match="60/200 against 200/400"):
        on.validate(frame, fc.disparate_impact(**SCREEN), schema=schema, lazy=True)


def test_the_entry_points_switch_validation_back_on():
    schema = pa.DataFrameSchema(checks=fc.disparate_impact(**SCREEN))
    for validate in (partial(fc.validate, schema), fc.enforced()(schema.validate)):
        with config_context(validation_enabled=False), pytest.raises(SchemaError, match="selected at"):
            validate(FAILING)


def test_models(on):
    class Decisions(on.api.DataFrameModel):
        hired: int

        class Config:
            disparate_impact = SCREEN

    for validate in (Decisions.validate, Decisions.to_schema(), partial(fc.validate, Decisions)):
        validate(on.convert(PASSING))
        with pytest.raises(SchemaError, match=r"selected at 0\.60"):
            validate(on.convert(FAILING))


def test_decorators(tmp_path):
    (tmp_path / "policy.yml").write_text("{groups: sex, decision: hired, checks: [disparate_impact]}")

    class Decisions(pa.DataFrameModel):
        class Config:
            fairness_policy = tmp_path / "policy.yml"

    def ship(frame: DataFrame[Decisions]):
        return frame

    schema = Decisions.to_schema()
    for decorate in (pa.check_types, pa.check_input(schema), pa.check_output(schema)):
        assert decorate(ship)(PASSING).equals(PASSING)
        with pytest.raises(SchemaError, match=r"selected at 0\.60"):
            decorate(ship)(FAILING)


@pytest.mark.parametrize("form", ["yaml", "json"])
@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_schemas_round_trip(backend, form, tmp_path):
    api, convert = BACKENDS[backend]
    policy = fc.from_policy(intricate_batch()[1], strict=True, raise_warning=True, title="Gate")
    for checks in ([policy], [fc.disparate_impact(**SCREEN, min_ratio=np.float32(0.75))]):
        path = tmp_path / f"schema.{form}"
        getattr(api.DataFrameSchema(checks=checks), f"to_{form}")(path)
        loaded = getattr(api.DataFrameSchema, f"from_{form}")(path)
        assert loaded.checks == checks
    with pytest.raises(SchemaError, match=r"selected at 0\.60"):
        loaded.validate(convert(FAILING))


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda schema: pickle.loads(pickle.dumps(schema))]
)
def test_copies_of_a_schema_still_block(clone):
    schema = clone(pa.DataFrameSchema(checks=fc.disparate_impact(**SCREEN)))
    with pytest.raises(SchemaError, match=r"selected at 0\.60"):
        schema.add_columns({"sex": pa.Column(str)}).validate(FAILING)


def test_a_saved_schema_holds_no_secret_and_says_what_it_left_out():
    policy = {
        **SCREEN,
        "data": {"url": "postgresql://user:hunter2@localhost/db", "table": "t"},
        "notify": "https://localhost/hunter2",
        "checks": ["disparate_impact"],
    }
    with pytest.warns(UserWarning, match="`notify` is not called"):
        check = fc.from_policy(policy)
    assert "hunter2" not in pa.DataFrameSchema(checks=check).to_yaml()


def test_demographics_are_found_beside_the_policy(tmp_path):
    frame = FAILING.rename_axis("person").reset_index()
    frame[["person", "sex"]].to_csv(tmp_path / "self_id.csv", index=False)
    policy = {**SCREEN, "data": {"attributes": {"path": "self_id.csv", "key": "person"}}}
    check = fc.from_policy({**policy, "checks": ["disparate_impact"]}, folder=tmp_path)
    schema = pa.DataFrameSchema.from_yaml(pa.DataFrameSchema(checks=check).to_yaml())
    with pytest.raises(SchemaError, match=r"selected at 0\.60"):
        schema.validate(frame.drop(columns="sex"))


def test_the_checks_of_a_schema_share_one_scan_of_each_frame(on, scans):
    checks = fc.disparate_impact(**SCREEN), fc.min_group_count(groups="sex")
    on.validate(PASSING, *checks)
    assert len(scans) == 1
    with pytest.raises(SchemaError):
        on.validate(FAILING, *checks)


@pytest.mark.parametrize("name", ["hired", "absent"])
def test_a_check_on_a_column_is_refused(on, name):
    column = on.api.Column(checks=fc.disparate_impact(**SCREEN), required=False)
    with pytest.raises(SchemaDefinitionError, match="needs the whole frame"):
        on.validate(PASSING, schema={"columns": {name: column}})


def test_a_check_on_a_series_or_an_index_is_refused():
    check = fc.disparate_impact(**SCREEN)
    with pytest.raises(SchemaDefinitionError, match="needs the whole frame"):
        pa.SeriesSchema(checks=check).validate(PASSING["hired"])
    with pytest.raises(SchemaDefinitionError, match="needs the whole frame"):
        pa.DataFrameSchema(index=pa.Index(checks=check)).validate(PASSING)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({**SCREEN, "min_ration": 0.9}, "Did you mean 'min_ratio'"),
        ({**SCREEN, "min_ratio": 80}, "min_ratio: expected a number"),
        ({**SCREEN, "groupby": "job"}, "no argument 'groupby'"),
        ({**SCREEN, "where": lambda frame: frame}, "function cannot be an argument"),
        ({"groups": "sex"}, "needs a `decision`"),
    ],
)
def test_bad_arguments_fail_at_construction(arguments, message):
    with pytest.raises(PolicyError, match=message):
        fc.disparate_impact(**arguments)


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_each_check_of_an_example_can_be_built_from_arguments(path, tmp_path):
    policy, frame = fairness_checks.load_policy(path), config_frame(path)
    checks = [
        getattr(fc, kind)(**arguments, history=tmp_path)
        for kind, arguments in split_policy(policy, policy_content(policy))
    ]
    result = fairness_checks.validate(frame, policy, history=tmp_path)
    for check, expected in zip(checks, result.checks, strict=True):
        alone = replace(result, status=expected.status, checks=[expected])
        assert_same_verdict(partial(pa.DataFrameSchema(checks=check).validate, frame, lazy=True), alone)


def test_every_check_is_offered_with_its_options():
    assert set(check_types()) <= set(dir(fc))
    for kind in check_types():
        assert {"groups", "by", "raise_warning"} <= set(inspect.signature(getattr(fc, kind)).parameters)
    assert inspect.signature(fc.min_group_count).parameters["min_count"].default == 30
    with pytest.raises(AttributeError, match="The checks are"):
        _ = fc.disparate
