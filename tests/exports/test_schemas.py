import json

import pydantic
import pytest
import yaml
from jsonschema import Draft202012Validator

from fairness_checks import Policy, PolicyError, load_policy, validate
from fairness_checks.checks import check_types
from fairness_checks.cli import exit_code
from fairness_checks.exports.schemas import policy_schema, result_schema
from tests.support import ROOT, judge_counts

POLICY, RESULT = Draft202012Validator(policy_schema()), Draft202012Validator(result_schema())
CONFIGS = sorted((ROOT / "configs").glob("*.yml"))
BASE = {"groups": "groups: sex", "decision": "decision: hired", "checks": "checks: [disparate_impact]"}


def as_an_editor_reads(text):
    return json.loads(json.dumps(yaml.safe_load(text), default=str))


def with_line(line):
    return "\n".join((BASE | {line.split(":")[0]: line}).values())


def loads(text, tmp_path):
    (tmp_path / "policy.yml").write_text(text)
    try:
        return bool(load_policy(tmp_path / "policy.yml"))
    except PolicyError:
        return False


def rules_of(schema):
    """A schema without what an older pydantic words differently: descriptions, and a default that is spelled out."""
    if isinstance(schema, list):
        return [rules_of(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: rules_of(value)
        for key, value in schema.items()
        if not (key == "description" and isinstance(value, str))
        and (key, value) != ("additionalProperties", True)
    }


@pytest.mark.parametrize("kind", ["policy", "result"])
def test_the_published_schema_is_current(kind, capsys):
    assert exit_code(["schema", kind]) == 0
    printed = capsys.readouterr().out
    Draft202012Validator.check_schema(json.loads(printed))
    published = f"schemas/{kind}.schema.json"
    stored = (ROOT / published).read_text()
    if f"pydantic=={pydantic.VERSION}" in (ROOT / "constraints.txt").read_text().split():
        current = printed == stored
    else:
        current = rules_of(json.loads(printed)) == rules_of(json.loads(stored))
    assert current, f"Run: fairness-checks schema {kind} > {published}"


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_shipped_policies_and_their_results(path, tmp_path):
    POLICY.validate(as_an_editor_reads(path.read_text()))
    result = validate(None, path, history=tmp_path).to_dict()
    RESULT.validate(result)
    POLICY.validate(result["policy"])


@pytest.mark.parametrize(
    "line",
    [
        "checks: disparate_impact",
        "checks: {disparate_impact: {min_ratio: 80%}, min_group_count: }",
        "checks: [{disparate_impact: }, {unknown_bucket: {required: 'no', max_share: '0.2'}}]",
        "checks: [{disparate_impact: {groups: sex, by: job, reference: 1}}]",
        "checks: [{disparate_impact: {by: [job, {column: day, every: week}], reference: {sex: true}}}]",
        "checks: [{min_group_count: {expected: {sex: F}, exempt_below_share: 2%, min_count: '30'}}]",
        "groups: [sex, race, [sex, race], {column: age, bins: 40}, {band: grade}]",
        "groups: {sex: 10, race: {column: r, labels: {1: Black, 2: no}, unknown: 7}, both: [sex, race]}",
        "decision: {column: score, above: median, missing: unfavourable}",
        "decision: {column: score, at_least: 60%}",
        "decision: {column: outcome, favorable: [1, yes, hired]}",
        "label: {column: y, one_of: true}",
        "data: applicants.csv",
        "data: {path: a.csv, skip: 2, sheet: 2024, where: {column: status, none_of: test}}",
        "stages: [screened, {column: offer, withdrawn: left}]",
        "stages: {column: step, order: [applied, [phone, video], hired]}",
        "name: 2027",
        "notify: ${HOOK}",
        "model: {version: 2.1, limitations: English only}",
        "waivers: {check: disparate_impact, attribute: sex, group: 2, owner: HR, reason: r, expires: 2027-06-30, min_ratio: 70%}",  # noqa: E501
    ],
)
def test_what_people_write_is_accepted(line, tmp_path):
    assert loads(with_line(line), tmp_path)
    POLICY.validate(as_an_editor_reads(with_line(line)))


@pytest.mark.parametrize(
    "line",
    [
        "check: disparate_impact",
        "checks: []",
        "checks: [disparate_impcat]",
        "checks: [{disparate_impcat: {}}]",
        "checks: [{disparate_impact: , min_group_count: }]",
        "checks: [{disparate_impact: {min_ration: 0.8}}]",
        "checks: [{disparate_impact: {min_ratio: 80}}]",
        "checks: [{disparate_impact: {min_ratio: high}}]",
        "checks: [{disparate_impact: {alpha: 0}}]",
        "checks: [{disparate_impact: {severity: error}}]",
        "checks: [{min_group_count: {min_count: 2.5}}]",
        "checks: [{min_group_count: {exempt_below_share: 0.7}}]",
        "groups: {sex: {colum: gender}}",
        "groups: [{column: age, bin: [40]}]",
        "decision: {column: score, atleast: 0.6}",
        "decision: {at_least: 0.6}",
        "data: {pth: a.csv}",
        "stages: [{name: screen}]",
        "model: {intended: x}",
    ],
)
def test_mistakes_are_rejected(line, tmp_path):
    assert not loads(with_line(line), tmp_path)
    assert not POLICY.is_valid(as_an_editor_reads(with_line(line)))


def test_every_check_is_offered_and_every_key_described():
    definitions = POLICY.schema["$defs"]
    assert {kind.title().replace("_", "") for kind in check_types()} <= set(definitions)
    sections = {"Policy": POLICY.schema, **definitions}
    bare = [
        f"{name}.{key}"
        for name, section in sections.items()
        for key, value in section.get("properties", {}).items()
        if not value.get("description")
    ]
    assert not bare, "Give each a Field(description=...)"


@pytest.mark.parametrize("mode", ["validation", "serialization"])
def test_pydantics_own_schema_of_a_policy_is_well_formed(mode):
    Draft202012Validator.check_schema(Policy.model_json_schema(mode=mode))


@pytest.mark.parametrize("damage", [{"status": "ok"}, {"schema_version": 2}, {"checks": [{}]}, {"rows": "9"}])
def test_a_damaged_result_is_rejected(damage):
    result = judge_counts({"A": (5, 10), "B": (0, 10)}).to_dict()
    assert RESULT.is_valid(result)
    assert not RESULT.is_valid(result | damage)
