"""An unedited starter policy passes none of the cases that should block."""

import json

import pytest
import yaml

from fairness_checks import DataError, PolicyError, validate
from tests.support import ROOT

# Its ratio is above four-fifths. Only the stricter rule that its own policy chooses blocks it.
STRICTER = ROOT / "tests/safety/cases/two-standard-deviations"


def may_pass(expected):
    acceptable = json.loads(expected.read_text())
    return any(each["exit"] == 0 for each in (acceptable if isinstance(acceptable, list) else [acceptable]))


CASES = [
    expected.parent
    for expected in sorted((ROOT / "tests/safety/cases").rglob("expected.json"))
    if not may_pass(expected) and expected.parent != STRICTER
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_case_is_blocked_or_gets_no_verdict(case, starter):
    try:
        passes = not validate(None, starter(next(case.glob("data.*")))[1]).blocked
    except (DataError, PolicyError):
        passes = False
    assert not passes


def test_a_case_with_a_stricter_rule_is_blocked_once_that_is_chosen(starter):
    policy = yaml.safe_load(starter(STRICTER / "data.csv")[1].read_text())
    policy["checks"] = yaml.safe_load((STRICTER / "policy.yml").read_text())["checks"]
    assert validate(None, policy).blocked
