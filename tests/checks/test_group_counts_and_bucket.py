import json

import pandas as pd
import pytest

from fairness_checks import validate
from tests.support import ROOT, codes, frame_of, judge_counts, lines_of

CASES = json.loads((ROOT / "tests/reference/verdicts.json").read_text())["cases"]
SIZES = {"A": (500, 1000), "B": (15, 30), "C": (5, 19), None: (0, 1)}


def test_each_small_group_fails_and_the_bucket_never_does():
    result = judge_counts(SIZES, "min_group_count")
    assert [finding.group for finding in result.findings("fail")] == ["C"]
    assert result.checks[0].observed == 19
    assert judge_counts(SIZES, "min_group_count", min_count=19).status == "pass"


def test_exempt_groups_are_listed():
    result = judge_counts(SIZES, "min_group_count", exempt_below_share="2%")
    assert (result.status, codes(result, "pass")) == ("pass", ["exempt"])
    exactly_two_percent = {"A": (1, 490), "B": (1, 490), "C": (1, 20)}
    assert judge_counts(exactly_two_percent, "min_group_count", exempt_below_share=0.02).status == "fail"


@pytest.mark.parametrize("expected", [["a", "Z"], {"g": "Z"}])
def test_an_absent_expected_group_counts_as_zero_and_is_never_exempt(expected):
    result = judge_counts(SIZES, "min_group_count", expected=expected, exempt_below_share=0.02)
    assert [finding.message for finding in result.findings("fail")] == ["g: Z has 0 rows, fewer than 30"]


def test_too_few_groups():
    assert codes(judge_counts({"A": (5, 99)}, "min_group_count"), "fail") == ["no_evidence"]
    assert judge_counts({"A": (5, 99)}, "min_group_count", min_groups=1).status == "pass"
    assert codes(judge_counts(SIZES, "min_group_count", min_count=1, min_groups=4), "fail") == [
        "too_few_groups"
    ]


@pytest.mark.parametrize(
    "case", [c for c in CASES if c["check"] == "unknown_bucket"], ids=lambda c: c["case"]
)
def test_reference_bucket_verdicts(case):
    result = judge_counts({**case["groups"], None: case["unknown"]}, "unknown_bucket")
    assert (result.status, codes(result, "fail")) == (case["status"], [case["code"]] if case["code"] else [])


def test_bucket_options():
    assert judge_counts({"A": (5, 9), "B": (5, 9)}, "unknown_bucket", required=False).status == "pass"
    fifth = {"A": (200, 400), "B": (200, 400), None: (100, 200)}
    assert judge_counts(fifth, "unknown_bucket", max_share=0.2).status == "pass"
    assert judge_counts(fifth, "unknown_bucket", max_share=0.199).status == "fail"


def test_worst_case_and_tipping_point():
    table = (
        judge_counts({"A": (200, 400), "B": (57, 120), None: (24, 50)}, "unknown_bucket").checks[0].tables[0]
    )
    row = lines_of(table)["B"]
    assert table.status == "pass"
    assert row["worst_case_ratio"] == pytest.approx((57 / 146) / (224 / 424))
    tipping = [a + b for a in range(27) for b in range(25) if 57 / (120 + a) < 0.8 * (200 + b) / (400 + b)]
    assert row["tipping_point"] == min(tipping)


def test_hiding_rejections_until_a_group_is_on_top_is_still_caught():
    result = judge_counts({"A": (5000, 10000), "B": (52, 100), None: (0, 60)}, "unknown_bucket")
    assert result.checks[0].tables[0].reference == "B"
    assert codes(result, "fail") == ["skewed"]


def test_the_bucket_needs_no_decision_and_skips_intersections():
    frame = pd.DataFrame({"sex": ["F", "M", None] * 9, "race": ["x", "declined", "y"] * 9})
    result = validate(frame, {"groups": ["sex", "race", ["sex", "race"]], "checks": ["unknown_bucket"]})
    assert [(t.attribute, t.status) for t in result.checks[0].tables] == [("sex", "pass"), ("race", "pass")]


def test_a_segment_without_unknowns_fails_only_beyond_chance():
    jobs = {"usual": (500, 100), "small": (4, 0), "middling": (35, 0), "dropped": (500, 0)}
    frame = pd.concat(
        frame_of({"A": (n // 2, n), "B": (n // 2, n), None: (hidden // 2, hidden)}).assign(job=job)
        for job, (n, hidden) in jobs.items()
    )
    policy = {"data": {"count": "n"}, "groups": "g", "checks": [{"unknown_bucket": {"by": "job"}}]}
    statuses = {t.segment["job"]: t.status for t in validate(frame, policy).checks[0].tables}
    assert statuses == {"usual": "pass", "small": "pass", "middling": "warn", "dropped": "fail"}
