"""What JUnit keeps of a large result. The page's cuts are tested on the page."""

from dataclasses import replace

from fairness_checks.reports.junit import junit_xml
from fairness_checks.result import Finding
from tests.reports.pages import BLOCKED
from tests.support import judge_counts


def with_findings(findings):
    result = judge_counts(BLOCKED)
    [check] = result.checks
    return replace(result, checks=[replace(check, tables=[replace(check.tables[0], findings=findings)])])


def failure(group, ratio):
    return Finding(code="novel", status="fail", message=f"{group} {ratio}", group=group, ratio=ratio)


def test_junit_counts_the_findings_that_it_leaves_out():
    text = junit_xml(with_findings([failure(f"g{at}", 0.5) for at in range(130)]))
    assert text.count("fail: g") == 100
    assert "and 30 more in result.json" in text
