"""What the short reports keep of a large result. The page's cuts are tested on the page."""

from dataclasses import replace

from fairness_checks.reports import selection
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


def test_every_group_is_named_once_before_any_is_named_twice():
    result = with_findings([failure("B", at / 100) for at in range(10)] + [failure("C", 0.7)])
    [excerpt], _ = selection.excerpts(result.checks[0])
    assert [finding.group for finding in excerpt.findings] == list("BCBBBBBB")
    assert excerpt.more_findings == "3 more findings (3 failing) in the full result."


def test_of_many_groups_the_failing_one_and_the_unknown_bucket_are_kept():
    result = judge_counts({f"g{at:02}": (500, 1000) for at in range(40)} | {"z": (100, 1000)})
    [excerpt], _ = selection.excerpts(result.checks[0])
    assert [row["group"] for row in excerpt.rows[-2:]] == ["z", "(unknown)"]
    assert excerpt.more_rows == "17 more groups in the full result."


def test_junit_counts_the_findings_that_it_leaves_out():
    text = junit_xml(with_findings([failure(f"g{at}", 0.5) for at in range(130)]))
    assert text.count("fail: g") == 100
    assert "and 30 more in result.json" in text
