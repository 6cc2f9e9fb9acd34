"""`export dbt` writes all of a policy or none of it. test_parity.py runs what it writes."""

import pytest
import yaml

from fairness_checks import PolicyError, load_policy
from fairness_checks.exports import dbt as dbt_export

BASE = {"groups": {"sex": "gender"}, "decision": "hired", "checks": ["disparate_impact"]}
HISPANIC = {"column": "hispanic", "label": "Hispanic or Latino"}
WAIVER = {
    "check": "disparate_impact", "attribute": "sex", "group": "F", "owner": "Hiring", "reason": "Under review",
    "expires": "2099-01-01", "min_ratio": 0.7,
}  # fmt: skip


def exported(**changes):
    [model] = yaml.safe_load(dbt_export.tests_yaml(load_policy(BASE | changes), "scored"))["models"]
    return [test for entry in model["data_tests"] for test in entry.values()]


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"decision": {"column": "score", "above": "median"}}, "the median of 'score'"),
        ({"data": {"where": {"column": "age", "above": "median"}}}, "the median of 'age'"),
        ({"data": {"id": "person"}}, "`data.id`"),
        ({"data": {"id": ["person", "job"], "keep": "furthest"}}, "`data.id`, `data.keep`"),
        ({"data": {"date_format": "%m/%d/%Y"}}, "`data.date_format`"),
        ({"data": {"count": "n"}, "decision": {"count": "hires"}}, "`count` on 'hires'"),
        ({"data": {"count": "n"}, "decision": {"rate": "share"}}, "`rate` on 'share'"),
        ({"data": {"count": "n"}, "decision": None, "stages": [{"count": "offers"}]}, "`count` on 'offers'"),
        ({"decision": {"column": "start", "present": True}}, "`present` on 'start'"),
        ({"decision": None, "stages": [{"column": "start", "present": True}]}, "`present` on 'start'"),
        ({"data": {"where": {"column": "left", "present": False}}}, "`present` on 'left'"),
        (
            {"groups": {"race": {"column": "race", "separator": ";", "multiple": "Several"}}},
            "`groups.race.separator`, `groups.race.multiple`",
        ),
        ({"groups": {"race": {"columns": {"Asian": "asian"}}}}, "`groups.race.columns`"),
        ({"groups": {"age": {"column": "born", "age_at": "applied", "bins": [40]}}}, "`groups.age.age_at`"),
        (
            {
                "groups": {
                    "sex": "sex",
                    "race": {"column": "race", "override": HISPANIC},
                    "both": ["sex", "race"],
                },
                "checks": [{"disparate_impact": {"groups": "both"}}],
            },
            "`groups.race.override`",
        ),
        ({"data": {"query": "select 1"}}, "`data.query`"),
        ({"data": {"decimal": ","}}, "`data.decimal`"),
        ({"data": {"attributes": {"path": "a.csv", "key": "id"}}}, "`data.attributes`"),
        ({"checks": [{"disparate_impact": {"evidence": "interval_above"}}]}, "`evidence: interval_above`"),
        ({"checks": [{"disparate_impact": {"by": {"column": "day", "every": "week"}}}]}, "`every: week`"),
        ({"checks": [{"disparate_impact": {"within": "job"}}]}, "`within`"),
        ({"label": "repaid", "checks": ["equalized_odds"]}, "the check `equalized_odds`"),
        ({"waivers": [WAIVER]}, "`waivers`"),
        ({"notify": "${HOOK}"}, "`notify`"),
    ],
)
def test_nothing_is_dropped_silently(changes, named):
    with pytest.raises(PolicyError, match="run POLICY --dbt-model scored") as raised:
        exported(**changes)
    assert named in str(raised.value)


def test_the_model_replaces_the_policys_source_and_its_secrets():
    policy = load_policy(BASE | {"data": {"url": "postgresql://me:hunter2@localhost/hr", "table": "people"}})
    assert dbt_export.tests_yaml(policy, "scored") == dbt_export.tests_yaml(load_policy(BASE), "scored")


def test_a_funnel_takes_the_stages_and_other_checks_the_decision():
    impact, funnel = exported(stages=["screened", "offered"], checks=["disparate_impact", "funnel"])
    assert (impact["arguments"]["decision"], "stages" in impact["arguments"]) == ("hired", False)
    assert [stage["column"] for stage in funnel["arguments"]["stages"]] == ["screened", "offered"]


def test_ranges_closed_lists_and_allowances_are_passed_on():
    decision = {"column": "score", "at_least": 60, "range": [0, 100]}
    site = {"column": "site", "one_of": ["Dallas"], "none_of": ["Austin"]}
    check = {"disparate_impact": {"allow_all_selected": True}}
    [test] = exported(decision=decision, data={"where": site}, checks=[check])
    given = test["arguments"]
    assert (given["decision"], given["filters"], given["allow_all_selected"]) == (decision, [site], True)


@pytest.mark.parametrize("adverse", [True, False])
def test_the_direction_and_the_levels_are_passed_on(adverse):
    decision = {"column": "laid_off", "adverse": adverse}
    checks = [
        {"disparate_impact": {"warn_alpha": 0.1, "adjust": "none"}},
        {"unknown_bucket": {"warn_alpha": 1}},
    ]
    impact, bucket = (test["arguments"] for test in exported(decision=decision, checks=checks))
    assert (impact["decision"], impact["warn_alpha"], impact["adjust"]) == (decision, 0.1, "none")
    assert (bucket["decision"], bucket["warn_alpha"]) == (decision, 1)


def test_a_harm_needs_its_direction():
    with pytest.raises(PolicyError, match="adverse: true"):
        exported(decision="laid_off")


def test_names_stay_distinct_as_table_names():
    names = ["Screen!", "screen?", "x" * 70 + "a", "x" * 70 + "b", "y" * 70, "日本", "中国"]
    tests = exported(checks=[{"disparate_impact": {"name": name}} for name in names])
    assert len({test["name"] for test in tests}) == len(names)
    assert max(len(test["name"].encode()) for test in tests) <= 63


def test_a_model_name_is_not_a_template():
    with pytest.raises(PolicyError, match="not the name of a dbt model"):
        dbt_export.tests_yaml(load_policy(BASE), "{{ this }}")
