"""Tests written by hand, as dbt users write them: on models, in YAML 1.1, with dbt's own configs."""

import re

import pytest
import yaml

import fairness_checks
from fairness_checks.exports import dbt as dbt_export
from tests.dbt.cases import SINGLE, TEXT, WHOLE

pytestmark = pytest.mark.service

# Sex, batch, selected and rejected. Batch 1 is uneven, 2 is even, and 3 is too small to tell.
COUNTS = [
    ("F", 1, 20, 80),
    ("M", 1, 60, 40),
    ("F", 2, 30, 30),
    ("M", 2, 30, 30),
    ("F", 3, 1, 4),
    ("M", 3, 4, 1),
]
ROWS = [
    (sex, {"F": "NO", "M": "010"}[sex], batch, *outcome)
    for sex, batch, selected, rejected in COUNTS
    for outcome in [("on", 0.7)] * selected + [("off", 0.1)] * rejected
]
TYPES = {"sex": TEXT, "Home Country": TEXT, "batch": WHOLE, "switch": TEXT, "score": SINGLE}
USUAL = "groups: sex, decision: {column: score, at_least: 0.7}"
WARN_ONLY = {"groups": "sex", "checks": {"min_group_count": {"severity": "warn"}}}

# Name: arguments, config, and the groups that fail or the status.
RUNS = {
    "plain": (USUAL, "", ["F"]),
    "column_in_another_case": ("groups: SEX, decision: {column: Score, at_least: 70%}", "", ["F"]),
    "where_config": (USUAL, "where: batch = 2", []),
    "where_config_fails": (USUAL, "where: batch = 1", ["F"]),
    "where_config_leaves_nothing": (USUAL, "where: batch = 9", [None]),
    "warning_returns_no_rows": (USUAL, "where: batch = 3", []),
    "strict_returns_warnings": (f"{USUAL}, strict: true", "where: batch = 3", ["F", None]),
    "number_from_a_variable": (f"{USUAL}, min_ratio: \"{{{{ var('floor', '0.3') }}}}\"", "", []),
    "yaml_booleans": (
        "groups: {home: {column: Home Country, labels: {NO: Norway, 10: Other}}}, "
        "decision: {column: switch, one_of: [on]}",
        "",
        ["Norway"],
    ),
}
REFUSED = {
    "unknown_argument": (f"{USUAL}, min_ration: 0.9", "does not take `min_ration`"),
    "interval_evidence": (f"{USUAL}, evidence: interval_above", "--dbt-model"),
    "median": ("groups: sex, decision: {column: score, above: median}", "--dbt-model"),
    "policy_where": (f"{USUAL}, where: [{{column: batch, one_of: [2]}}]", "as `filters`"),
    "by_period": (f"{USUAL}, by: {{column: batch, every: week}}", "does not take `every`"),
    "unknown_condition_key": (
        "groups: sex, decision: {column: score, atleast: 1}",
        "does not take `atleast`",
    ),
    "two_kinds_of_test": ("groups: sex, decision: {column: score, above: 1, one_of: [a]}", "not both"),
    "value_in_both_lists": (
        "groups: sex, decision: {column: switch, one_of: [y], none_of: [1]}",
        "two meanings",
    ),
    "range_without_a_cutoff": ("groups: sex, decision: {column: score, range: [0, 1]}", "goes with a cutoff"),
    "falling_range": ("groups: sex, decision: {column: score, above: 1, range: [5, 0]}", "the lowest and"),
    "cutoff_out_of_range": ("groups: sex, decision: {column: score, above: 60, range: [0, 1]}", "one scale"),
    "allowance_as_text": (f"{USUAL}, allow_all_selected: 'no'", "Use true or false"),
    "crossed_bounds": ("groups: sex, decision: {column: score, above: 2, below: 1}", "no number meets"),
    "empty_list": ("groups: sex, decision: {column: switch, none_of: []}", "has no value"),
    "ratio_out_of_range": (f"{USUAL}, min_ratio: 80", "at most 1"),
    "zero_ratio": (f"{USUAL}, min_ratio: 0", "above 0"),
    "zero_warn_alpha": (f"{USUAL}, warn_alpha: 0", "above 0"),
    "unknown_adjustment": (f"{USUAL}, adjust: holm", "Use bonferroni or none"),
    "adverse_as_text": ("groups: sex, decision: {column: switch, adverse: 'no'}", "Use true or false"),
    "adverse_stage": ("groups: sex, stages: [{column: switch, adverse: true}]", "does not take `adverse`"),
    "adverse_and_favorable": (
        "groups: sex, decision: {column: switch, favorable: [y], adverse: true}",
        "does not take `favorable`",
    ),
    "no_decision": ("groups: sex", "needs a `decision`"),
    "no_groups": ("decision: switch", "`groups` is required"),
    "decision_and_stages": (f"{USUAL}, stages: [switch]", "not both"),
    "absent_column": ("groups: gender, decision: switch", "no column 'gender'. Its columns are sex,"),
    "sql_as_a_column": ("groups: lower(sex), decision: switch", "no column 'lower(sex)'"),
    "boolean_reference": (f"{USUAL}, reference: NO", "Put it in quotes"),
    "reference_for_another_attribute": (f"{USUAL}, reference: {{race: White}}", "names 'race'"),
    "undeclared_part": ("groups: {sex: sex, both: [sex, race]}, decision: switch", "names 'race'"),
    "falling_bins": ("groups: {b: {column: batch, bins: [3, 2]}}, decision: switch", "ascending"),
}
# The forms that only Python reads, by the key that the error must name.
PYTHON_ONLY = {
    "decision_count": ("groups: sex, count: batch, decision: {count: batch}", "count"),
    "decision_rate": ("groups: sex, count: batch, decision: {rate: score}", "rate"),
    "stage_count": ("groups: sex, count: batch, stages: [{count: batch}]", "count"),
    "decision_present": ("groups: sex, decision: {column: switch, present: true}", "present"),
    "stage_present": ("groups: sex, stages: [{column: switch, present: true}]", "present"),
    "filter_present": (f"{USUAL}, filters: {{column: batch, present: false}}", "present"),
    "several_answers": ("groups: {a: {column: sex, separator: ;}}, decision: switch", "separator"),
    "label_of_several": ("groups: {a: {column: sex, multiple: Both}}, decision: switch", "multiple"),
    "overridden": (
        "groups: {a: {column: sex, override: {column: switch, label: X}}}, decision: switch",
        "override",
    ),
    "column_for_each_group": ("groups: {a: {columns: {X: switch}}}, decision: switch", "columns"),
    "date_of_birth": ("groups: {a: {column: sex, age_at: batch, bins: [40]}}, decision: switch", "age_at"),
    "key_of_two_columns": (f"{USUAL}, id: [sex, batch]", "id"),
    "furthest": (f"{USUAL}, keep: furthest", "keep"),
    "order_of_dates": (f"{USUAL}, date_format: '%m/%d/%Y'", "date_format"),
}


def entry(name, arguments, config=""):
    test = f"{{name: {name}, arguments: {{{arguments}}}, config: {{{config}}}}}"
    return yaml.safe_load(f"fairness_checks.disparate_impact: {test}")


def exported_warning(name, where):
    policy = fairness_checks.load_policy(WARN_ONLY)
    [test] = yaml.safe_load(dbt_export.tests_yaml(policy, name))["models"][0]["data_tests"]
    test["fairness_checks.min_group_count"]["config"]["where"] = where
    return test


@pytest.fixture(scope="module")
def results(project):
    bits = [(sex, int(switch == "on")) for sex, _, _, switch, _ in ROWS]
    project.load({"applicants": (TYPES, ROWS), "landed": (TYPES, ROWS)})
    project.load({"flags": ({"sex": TEXT, "hired": "bit"}, bits)})
    models = project.folder / "models"
    for name, kind in [("scored", "view"), ("inlined", "ephemeral")]:
        select = "select * from {{ source('loaded', 'applicants') }}"
        (models / f"{name}.sql").write_text(f"{{{{ config(materialized='{kind}') }}}} {select}")
    tests = [entry(name, arguments, config) for name, (arguments, config, _) in RUNS.items()]
    tests += [entry(name, arguments) for name, (arguments, _) in (REFUSED | PYTHON_ONLY).items()]
    tests += [exported_warning("small", "batch = 3"), exported_warning("nothing", "batch = 9")]
    documented = [
        {"name": "scored", "data_tests": tests},
        {"name": "inlined", "data_tests": [entry("ephemeral", USUAL)]},
    ]
    project.write("models/models.yml", {"models": documented})
    sources = {
        "applicants": [],
        "landed": [entry("source_with_where", USUAL, "where: batch = 1")],
        "flags": [entry("bit_column", "groups: sex, decision: hired")],
    }
    return project.test(sources)


@pytest.mark.parametrize("name", RUNS)
def test_hand_written_arguments(results, name):
    failing = RUNS[name][2]
    assert results[name]["status"] == ("fail" if failing else "pass"), results[name]["message"]
    assert sorted((row["group_name"] for row in results[name]["rows"]), key=str) == failing


@pytest.mark.parametrize("name", ["ephemeral", "source_with_where"])
def test_other_kinds_of_relation(results, name):
    assert results[name]["status"] == "fail", results[name]["message"]
    assert [(row["code"], row["group_name"]) for row in results[name]["rows"]] == [("below_threshold", "F")]


def test_a_type_that_postgres_cannot_hash_is_still_grouped(results):
    assert results["bit_column"]["status"] == "fail", results["bit_column"]["message"]
    assert [row["code"] for row in results["bit_column"]["rows"]] == ["below_threshold"]


@pytest.mark.parametrize("name", REFUSED)
def test_what_the_sql_cannot_honour_is_a_compile_error(results, name):
    assert results[name]["status"] == "error"
    assert "Compilation Error" in results[name]["message"]
    assert REFUSED[name][1] in results[name]["message"]


@pytest.mark.parametrize("name", PYTHON_ONLY)
def test_a_form_that_only_python_reads_is_refused_with_the_remedy(results, name):
    assert results[name]["status"] == "error"
    assert f"does not take `{PYTHON_ONLY[name][1]}`" in results[name]["message"]
    assert "run POLICY --dbt-model NAME" in results[name]["message"]


def test_exported_severity_warn_caps_a_failure_but_not_absent_data(results):
    assert results["small_min_group_count"]["status"] == "warn"
    assert results["nothing_min_group_count"]["status"] == "fail"


def test_the_model_is_read_once_and_pairs_never_need_a_nested_loop(project, results):
    with project.connect() as connection:
        plan = str(connection.execute("explain " + results["where_config_fails"]["compiled_code"]).fetchall())
    assert results["where_config_fails"]["compiled_code"].count('"scored"') == 1
    assert re.search(r"(Hash|Merge) Full Join" if project.url else "FULL|OUTER", plan)
