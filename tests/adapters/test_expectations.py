import datetime as dt
import json
from string import Template

import great_expectations as gx
import pandas as pd
import pytest
import sqlalchemy as sa
from great_expectations.expectations.expectation import BatchExpectation
from great_expectations.expectations.row_conditions import Column

import fairness_checks
import fairness_expectations as fx
from fairness_checks import PolicyError
from fairness_checks.checks import check_class, check_types
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.source import Source
from tests.adapters.cases import (
    CONFIGS,
    FAILING,
    LOW_NIGHT,
    MESSAGE,
    MONITORED,
    PASSING,
    REFERENCE,
    SCREEN,
    WARNING,
    close_to,
    config_frame,
    intricate_batch,
    joined_config,
    people,
    reference_batch,
    runner_check,
    windowed_batch,
)
from tests.adapters.projects import Ratio
from tests.support import ROOT

CLASSES = {
    each.check_type: each for each in (getattr(fx, name) for name in fx.__all__ if name[:6] == "Expect")
}
on_pandas = pytest.mark.parametrize("source", ["pandas"], indirect=True)
on_sql = pytest.mark.parametrize("source", ["sqlite", "postgres"], indirect=True)


def assert_same_check(outcome, expected):
    details = outcome.result["details"]
    assert details["message"] == expected["message"]
    assert outcome.success == (expected["status"] != "fail")
    assert outcome.result["observed_value"] == close_to(expected["observed"])
    for key in ("name", "status", "accounting", "tables"):
        assert details[key] == close_to(expected[key])
    json.dumps(outcome.to_json_dict(), allow_nan=False)


def assert_same_run(batch, policy, expected, **run):
    outcome = batch.validate(fx.suite_from_policy(policy, **run))
    assert outcome.success == (not expected.blocked)
    by_name = {each.result["details"].get("name"): each for each in outcome.results}
    assert by_name.keys() == {check.name for check in expected.checks}, [
        each.exception_info for each in outcome.results
    ]
    for check in expected.to_dict()["checks"]:
        assert_same_check(by_name[check["name"]], check)


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: case["case"])
def test_reference_verdicts(source, case):
    frame, arguments = reference_batch(case)
    outcome = source.batch(frame).validate(CLASSES[case["check"]](**arguments))
    assert outcome.result["details"]["status"] == case["status"]
    assert_same_check(outcome, runner_check(case).to_dict()["checks"][0])


@pytest.mark.filterwarnings("ignore:The policy's `notify`")
@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_example_policies(source, path, tmp_path):
    frame, policy = joined_config(path)
    expected = fairness_checks.validate(frame, policy, history=tmp_path)
    assert_same_run(source.batch(frame), policy, expected, history=tmp_path)


@on_pandas
def test_a_window_pools_the_policys_stored_runs(source, tmp_path):
    frame, policy = windowed_batch(tmp_path)
    expected = fairness_checks.validate(frame, policy, history=tmp_path, batch_id="night 4")
    assert all("over 5 runs" in check.message and check.status == "fail" for check in expected.checks)
    assert_same_run(source.batch(frame), policy, expected, history=tmp_path, history_batch_id="night 4")
    forgetful = source.batch(frame).validate(fx.suite_from_policy(policy))
    assert "Pass `history=`" in forgetful.results[0].exception_info["exception_message"]


@on_pandas
@pytest.mark.parametrize("dated", [True, False])
def test_a_suite_records_its_runs_and_shares_the_years_budget_as_the_policy_does(source, tmp_path, dated):
    checks = [
        "disparate_impact",
        {"disparate_impact": {"within": "site"}},
        {"unknown_bucket": {"required": False}},
    ]
    policy, blocked = MONITORED | {"checks": checks}, []
    for number in range(1, 7):
        frame = LOW_NIGHT.assign(site="x", n=LOW_NIGHT.n + number * (LOW_NIGHT.index == 3))
        as_of = f"2026-01-0{number}" if dated else None
        expected = fairness_checks.validate(frame, policy, history=tmp_path / "whole", as_of=as_of)
        fairness_checks.write_run(expected, tmp_path / "whole")
        outcome = source.batch(frame).validate(
            fx.suite_from_policy(policy, history=tmp_path / "gx", as_of=as_of)
        )
        messages = {
            each.result["details"]["name"]: each.result["details"]["message"] for each in outcome.results
        }
        assert messages == {check.name: check.message for check in expected.checks}
        blocked.append(not outcome.success)
    assert blocked == [False] * 5 + [True]


def test_a_suite_keeps_the_policys_waivers_severity_and_filters(source):
    frame, policy = intricate_batch()
    expected = fairness_checks.validate(frame, policy)
    assert [check.status for check in expected.checks] == ["pass", "warn", "warn", "pass"]
    assert_same_run(source.batch(frame), policy, expected)


def test_demographics_held_apart_are_joined_or_refused(source, tmp_path):
    frame = FAILING.rename_axis("person").reset_index()
    frame[["person", "sex"]].to_csv(tmp_path / "self_id.csv", index=False)
    policy = {**SCREEN, "data": {"attributes": {"path": "self_id.csv", "key": "person"}}}
    suite = fx.suite_from_policy(
        fairness_checks.load_policy({**policy, "checks": "disparate_impact"}, tmp_path)
    )
    [outcome] = source.batch(frame.drop(columns="sex")).validate(suite).results
    assert not outcome.success
    expected = MESSAGE if source.datasource.type in ("pandas", "spark") else "Left-join the demographics"
    assert expected in outcome.result["details"]["message"]


def test_row_conditions_apply_and_do_not_share_counts(source):
    frame = pd.concat([FAILING.assign(job="sales"), people(Female=(52, 52)).assign(job="support")])
    suite = gx.ExpectationSuite(
        "s", [Ratio(**SCREEN), Ratio(**SCREEN, row_condition=Column("job") == "sales")]
    )
    everyone, sales = source.batch(frame).validate(suite).results
    assert everyone.success
    assert not sales.success
    assert sales.result["details"]["message"] == MESSAGE


@on_sql
def test_partitioners_and_query_assets(source):
    frame = pd.concat([FAILING.assign(day=dt.date(2026, 1, 5)), PASSING.assign(day=dt.date(2026, 2, 5))])
    asset = source.asset(frame)
    monthly = asset.add_batch_definition_monthly("monthly", column="day")
    january, february = (monthly.get_batch({"year": 2026, "month": month}) for month in (1, 2))
    assert january.validate(Ratio(**SCREEN)).result["details"]["message"] == MESSAGE
    assert february.validate(Ratio(**SCREEN)).result["observed_value"] == 1
    query = source.datasource.add_query_asset("q", f"SELECT * FROM {asset.name} WHERE day < '2026-02-01'")
    batch = query.add_batch_definition_whole_table("all").get_batch()
    outcome = batch.validate(Ratio(**SCREEN, row_condition=Column("hired") >= 0))
    assert outcome.result["details"]["message"] == MESSAGE


def three_expectations():
    return gx.ExpectationSuite(
        "s",
        [
            Ratio(**SCREEN),
            Ratio(**SCREEN, min_ratio=0.9),
            fx.ExpectGroupCountsToBeAtLeast(groups="sex"),
            fx.ExpectUnknownBucketToBePresent(**SCREEN, required=False),
        ],
    )


@on_sql
def test_expectations_share_one_query_and_the_next_run_counts_afresh(source):
    batch, statements = source.batch(PASSING), []

    def record(connection, cursor, statement, *_):
        statements.append(statement)

    sa.event.listen(sa.engine.Engine, "before_cursor_execute", record)
    try:
        assert batch.validate(three_expectations()).success
    finally:
        sa.event.remove(sa.engine.Engine, "before_cursor_execute", record)
    assert sum("GROUP BY" in statement for statement in statements) == 1
    with source.database.begin() as connection:
        connection.exec_driver_sql(f"DELETE FROM {source.names[0]}")
    FAILING.to_sql(source.names[0], source.database, index=False, if_exists="append")
    assert batch.validate(three_expectations()).results[0].result["details"]["message"] == MESSAGE


@on_pandas
def test_expectations_share_one_scan_of_a_frame_and_see_it_change(source, scans):
    frame = PASSING.copy()
    batch = source.batch(frame)
    assert batch.validate(three_expectations()).success
    assert len(scans) == 1
    frame["hired"] = FAILING["hired"]
    assert not batch.validate(three_expectations()).success


@on_pandas
def test_expectations_share_a_join_of_demographics(source, scans):
    path = ROOT / "configs/hiring.yml"
    suite = fx.suite_from_policy(path)
    assert source.batch(config_frame(path)).validate(suite).success
    # The funnel reads columns that the other three checks do not.
    assert (len(suite.expectations), len(scans)) == (4, 2)


@pytest.mark.parametrize("softly", [{"catch_exceptions": True, "severity": "warn"}, {}])
def test_data_errors_fail_with_the_cause(source, softly):
    frame = PASSING.assign(late=PASSING["hired"].where(PASSING.index > 2))
    batch = source.batch(frame)
    for arguments, message in [
        ({"groups": "sex", "decision": "late"}, "3 rows"),
        ({"groups": "Sex of applicant", "decision": "hired"}, "'Sex of applicant'"),
        ({**SCREEN, "row_condition": Column("hired") > 1}, "no rows"),
        ({**SCREEN, "id": "sex"}, "is repeated"),
    ]:
        outcome = batch.validate(Ratio(**arguments, **softly))
        assert outcome.success is False
        assert message in outcome.exception_info["exception_message"]
        assert outcome.result["details"]["status"] == "error"


@pytest.mark.parametrize("source", ["pandas", "spark"], indirect=True)
def test_a_nan_score_is_missing_not_selected(source):
    if source.datasource.type == "spark":
        move = source.convert
        source.convert = lambda frame: move(frame).fillna(float("nan"))
    frame = FAILING.assign(score=FAILING["hired"].where(FAILING["sex"] == "Male"))
    outcome = source.batch(frame).validate(Ratio(groups="sex", decision={"column": "score", "at_least": 0.5}))
    assert not outcome.success
    assert "120 rows" in outcome.result["details"]["message"]


@on_sql
def test_a_database_error_fails_with_the_cause(source):
    outcome = source.batch(PASSING).validate(Ratio(**SCREEN, row_condition=Column("absent") == 1))
    assert not outcome.success
    assert "absent" in str(outcome.exception_info)


@on_pandas
def test_warnings_and_severities(source):
    warned = source.batch(WARNING).validate(Ratio(**SCREEN))
    assert (warned.success, warned.result["details"]["status"]) == (True, "warn")
    assert not source.batch(WARNING).validate(Ratio(**SCREEN, strict=True)).success
    capped = source.batch(FAILING).validate(Ratio(**SCREEN, severity="warn"))
    assert (capped.success, capped.result["details"]["status"]) == (True, "warn")
    native = source.batch(FAILING).validate(gx.ExpectationSuite("s", [Ratio(**SCREEN, severity="warning")]))
    assert (native.success, native.get_max_severity_failure().value) == (False, "warning")


@on_pandas
def test_suite_parameters(source):
    batch = source.batch(FAILING)
    expectation = Ratio(groups={"$PARAMETER": "who"}, decision="hired", min_ratio={"$PARAMETER": "floor"})
    for floor, success in [(0.5, True), (1.0, False)]:
        outcome = batch.validate(expectation, expectation_parameters={"who": ["sex"], "floor": floor})
        assert (outcome.success, outcome.result["details"]["settings"]["min_ratio"]) == (success, floor)
    with pytest.raises(PolicyError, match="min_ratio"):
        batch.validate(expectation, expectation_parameters={"who": ["sex"], "floor": 80})


@on_pandas
@pytest.mark.parametrize("result_format", ["BOOLEAN_ONLY", "BASIC", "SUMMARY", "COMPLETE"])
def test_result_formats(source, result_format):
    outcome = source.batch(FAILING).validate(Ratio(**SCREEN), result_format=result_format)
    assert outcome.success is False
    assert set(outcome.result) == (
        set() if result_format == "BOOLEAN_ONLY" else {"observed_value", "details"}
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({**SCREEN, "min_ration": 0.9}, "Did you mean 'min_ratio'"),
        ({**SCREEN, "min_ratio": True}, "not true or false"),
        ({**SCREEN, "min_ratio": {"$PARAMETER": "floor"}, "alpha": 5}, "alpha: expected a number"),
        ({"groups": "sex"}, "needs a `decision`"),
        ({"decision": "hired"}, "groups: this key is required"),
    ],
)
def test_bad_arguments_fail_at_construction(arguments, message):
    with pytest.raises(PolicyError, match=message):
        Ratio(**arguments)


@pytest.mark.parametrize("kind", check_types())
def test_every_check_has_an_expectation_with_all_its_options(kind):
    expectation = CLASSES[kind]
    options = set(check_class(kind).model_fields) - {"groups", "severity", "out_of_order"}
    assert options <= set(expectation.__fields__)
    taken = {
        *BatchExpectation.__fields__,
        *Definitions.model_fields,
        *Source.model_fields,
        "strict",
        "history",
    }
    assert not options & taken
    assert set(Template(expectation.sentence).get_identifiers()) <= set(expectation.check_defaults)
