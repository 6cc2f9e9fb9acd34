"""Each form that data is kept in gives the same counts in pandera and Great Expectations, saved or not."""

import datetime as dt
from html import unescape

import great_expectations as gx
import pandas as pd
import pandera.pandas as pa
import pandera.polars
import polars as pl
import pytest

import fairness_checks
import fairness_expectations as fx
from fairness_checks import pandera as fc
from tests.adapters.cases import assert_same_verdict, close_to
from tests.adapters.projects import Ratio, add_checkpoint

# Every form holds these people: the selected and the total of each group.
COUNTS = {"A": (30, 150), "B": (60, 150)}
TOTALS = pd.DataFrame({"g": ["A", "B"], "n": 150, "screened": 100, "hired": [30, 60], "rate": [20.0, 40.0]})
PEOPLE = pd.DataFrame(
    [(group, at, at < selected) for group, (selected, total) in COUNTS.items() for at in range(total)],
    columns=["g", "number", "hired"],
)


def by_group(a, b):
    return PEOPLE["g"].map({"A": a, "B": b})


def by_outcome(hired, rejected):
    return PEOPLE["hired"].map({True: hired, False: rejected})


def form(frame, data=None, **definitions):
    return frame, data or {}, {"groups": "g", "decision": "hired"} | definitions


def attribute(frame, data=None, **definition):
    return form(frame, data, groups={"g": definition})


AGES = {"bins": [40], "labels": {"40 and over": "A", "under 40": "B"}}
STATUSES = PEOPLE.assign(status=by_outcome("hired", "rejected"))
KEY = {"id": ["g", "number"]}
FORMS = {
    "count": form(TOTALS, {"count": "n"}, decision={"count": "hired"}),
    "rate": form(TOTALS, {"count": "n"}, decision={"rate": "rate", "range": [0, 100]}),
    "stage count": form(TOTALS, {"count": "n"}, decision=None, stages=[{"count": "screened"}, {"count": "hired"}]),
    "present": form(PEOPLE.assign(start=by_outcome("2026-04-19", None)), decision={"column": "start", "present": True}),
    "present in a filter": form(
        pd.concat([PEOPLE.assign(deleted=None), PEOPLE.head(20).assign(deleted="2026-04-19")]),
        {"where": {"column": "deleted", "present": False}},
    ),
    "withdrawn": form(
        pd.concat([STATUSES, STATUSES.iloc[::10].assign(status="withdrew")]),
        decision={"column": "status", "one_of": ["hired"], "withdrawn": ["withdrew"]},
    ),
    "id": form(PEOPLE, KEY),
    "keep": form(pd.concat([PEOPLE, PEOPLE.assign(hired=False)]), KEY | {"keep": "furthest"}),
    "columns": attribute(PEOPLE.assign(a=by_group(1, 0), b=by_group(0, 1)), columns={"B": "b", "A": "a"}),
    "separator": attribute(PEOPLE.assign(race=by_group("B | C", "B")), column="race", separator="|", multiple="A"),
    "override": attribute(
        PEOPLE.assign(race="B", other=by_group("yes", "no")), column="race", override={"column": "other", "label": "A"}
    ),
    "age at a column": attribute(
        PEOPLE.assign(born=by_group("19 Apr 1986", "20 Apr 1986"), applied="2026-04-19"),
        column="born", age_at="applied", **AGES,
    ),
    "age at a date": attribute(
        PEOPLE.assign(born=by_group("1986-04-19", "1986-04-20")), column="born", age_at=dt.date(2026, 4, 19), **AGES
    ),
    # Month first, the two groups would change places.
    "date_format": attribute(
        PEOPLE.assign(born=by_group("09/02/1986", "02/09/1986")), {"date_format": "%d/%m/%Y"},
        column="born", age_at="2026-06-01", **AGES,
    ),
}  # fmt: skip


@pytest.fixture(params=FORMS)
def given(request):
    return FORMS[request.param]


@pytest.fixture
def frame(given):
    return given[0].reset_index(drop=True)


@pytest.fixture
def arguments(given):
    return given[1] | given[2]


@pytest.fixture
def policy(given):
    return {"data": given[1], **given[2], "checks": ["disparate_impact"]}


@pytest.fixture
def expected(frame, policy):
    result = fairness_checks.validate(frame, policy)
    [table] = result.checks[0].tables
    assert {row["group"]: (row["selected"], row["total"]) for row in table.groups if row["total"]} == COUNTS
    assert result.status == "fail"
    return result


def assert_same_tables(outcome, expected):
    details, [check] = outcome.result["details"], expected.to_dict()["checks"]
    assert (outcome.success, details["status"]) == (False, "fail"), details
    assert details["tables"] == close_to(check["tables"])


def test_a_pandera_schema_before_and_after_saving(frame, arguments, policy, expected):
    for check in (fc.disparate_impact(**arguments), fc.from_policy(policy)):
        schema = pa.DataFrameSchema(checks=check)
        loaded = [
            pa.DataFrameSchema.from_yaml(schema.to_yaml()),
            pa.DataFrameSchema.from_json(schema.to_json()),
        ]
        for each in (schema, *loaded):
            assert_same_verdict(lambda each=each: each.validate(frame, lazy=True), expected)


def test_pandera_on_a_lazy_frame(frame, arguments, expected):
    schema = pandera.polars.DataFrameSchema(checks=fc.disparate_impact(**arguments))
    assert_same_verdict(lambda: schema.validate(pl.from_pandas(frame).lazy(), lazy=True), expected)


def test_an_expectation(source, frame, arguments, expected):
    assert_same_tables(source.batch(frame).validate(Ratio(**arguments)), expected)


@pytest.mark.slow
@pytest.mark.usefixtures("no_project_after")
def test_a_saved_suite(frame, arguments, policy, expected, tmp_path):
    [from_policy] = fx.suite_from_policy(policy).expectations
    suite = gx.ExpectationSuite("gate", [Ratio(**arguments, name="By hand"), from_policy])
    add_checkpoint(fx.init_project(tmp_path), suite)

    checkpoint = gx.get_context(project_root_dir=tmp_path).checkpoints.get("gate")
    [run] = checkpoint.run(batch_parameters={"dataframe": frame}).run_results.values()
    assert len(run.results) == 2
    for outcome in run.results:
        assert_same_tables(outcome, expected)
    [page] = tmp_path.glob("gx/uncommitted/data_docs/*/validations/**/*.html")
    assert expected.checks[0].message in unescape(page.read_text())
