import json
import random
from fractions import Fraction
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fairness_checks import load_policy, validate
from tests.support import ROOT, codes, frame_of, judge_counts, lines_of

CASES = json.loads((ROOT / "tests/reference/verdicts.json").read_text())["cases"]
TABLES = json.loads((ROOT / "tests/reference/two_by_two.json").read_text())["tables"]
TEXTBOOK = {"A": (200, 400), "B": (36, 120)}


def failing_pairs(findings):
    return {(f.group, f.versus) for f in findings if f.code == "below_threshold"}


@pytest.mark.parametrize(
    "case", [c for c in CASES if c["check"] == "disparate_impact"], ids=lambda c: c["case"]
)
def test_reference_verdicts(case):
    result = judge_counts(case["groups"])
    assert result.status == case["status"]
    assert failing_pairs(result.findings("fail")) == set(map(tuple, case["failing_pairs"]))


@pytest.mark.parametrize("table", [t for t in TABLES if t["id"] != "zero_both"], ids=lambda t: t["id"])
def test_reference_figures_reach_the_result(table):
    counts = {side: (table[side]["selected"], table[side]["total"]) for side in ("group", "reference")}
    row = lines_of(judge_counts(counts, reference="reference").checks[0].tables[0])["group"]
    high = None if table["koopman_hi"] == "inf" else table["koopman_hi"]
    ratio = table["ratio_exact"] and float(Fraction(table["ratio_exact"]))
    expected = [ratio, table["fisher_two_sided"], table["pooled_z"], table["koopman_lo"], high]
    figures = [row["ratio"], row["p_value"], row["standard_deviations"], *row["interval"]]
    assert figures == [value and pytest.approx(value, rel=1e-6, abs=0) for value in expected]
    assert (row["ratio"] is not None and row["ratio"] < 0.8) == table["below_four_fifths"]


def spec_rule(groups, alpha, reference):
    """The rule as the documentation words it, with fractions and SciPy."""
    everyone = tuple(map(sum, zip(*groups.values(), strict=True)))
    if reference == "overall":
        pairs = [
            (g, "overall", c, (everyone[0] - c[0], everyone[1] - c[1]), everyone) for g, c in groups.items()
        ]
    else:
        names = [pair for pair in permutations(groups, 2) if reference == "highest" or reference in pair]
        pairs = [(low, high, groups[low], groups[high], groups[high]) for low, high in names]
    large = [min(low[1], high[1]) >= 30 for _, _, low, high, _ in pairs]
    failing = set()
    for (group, versus, (x, n), (y, m), base), is_large in zip(pairs, large, strict=True):
        part = 1 if len(set(large)) == 1 else 0.9 if is_large else 0.1
        if (
            Fraction(x, n) < Fraction(4, 5) * Fraction(*base)
            and Fraction(x + 1, n) <= Fraction(y - 1, m)
            and stats.hypergeom.cdf(x, n + m, x + y, n) < alpha * part / large.count(is_large)
            and group != reference
        ):
            failing.add((group, versus))
    return failing


@pytest.mark.parametrize("reference", ["highest", "overall", "G0"])
def test_random_tables_follow_the_written_rule(reference):
    rng = random.Random(reference)
    segments = {}
    for segment in range(300):
        sizes = [rng.choice([1, 4, 12, 29, 30, 80, 400, 3000]) for _ in range(rng.randint(2, 6))]
        rates = [rng.choice([0.1, 0.35, 0.5, 0.5, 0.9]) for _ in sizes]
        segments[f"s{segment}"] = {
            f"G{at}": (sum(rng.random() < rate for _ in range(n)), n)
            for at, (n, rate) in enumerate(zip(sizes, rates, strict=True))
        }
    frame = pd.concat(frame_of(groups).assign(job=name) for name, groups in segments.items())
    check = {"disparate_impact": {"by": "job", "reference": reference}}
    result = validate(frame, {"data": {"count": "n"}, "groups": "g", "decision": "hired", "checks": [check]})
    found = {table.segment["job"]: failing_pairs(table.findings) for table in result.checks[0].counted_tables}
    assert found == {name: spec_rule(groups, 0.025 / 300, reference) for name, groups in segments.items()}
    assert 50 < sum(map(bool, found.values())) < 280


def test_a_failure_reads_as_a_sentence():
    [finding] = judge_counts({"Male": (200, 400), "Female": (36, 120)}).findings("fail")
    assert (
        finding.message
        == "g: Female selected at 0.60 of Male's rate (36/120 against 200/400, adjusted p = 0.0001)"
    )


def test_shortfall_is_in_people():
    assert lines_of(judge_counts(TEXTBOOK).checks[0].tables[0])["B"]["shortfall"] == 48 - 36


@pytest.mark.parametrize("selected", [599, 599_999_999])
def test_rounding_never_shows_the_threshold_beside_a_failure(selected):
    size = (selected + 1) * 10 // 6
    assert (
        "selected at 0.799 of"
        in judge_counts({"A": (size * 3 // 4, size), "B": (selected, size)}).checks[0].message
    )


def test_notes_on_a_pass():
    assert codes(judge_counts({"A": (750, 1000), "B": (600, 1000)}), "pass") == ["on_the_line"]
    assert codes(judge_counts({"A": (50000, 100000), "B": (45000, 100000)}), "pass") == ["significant_gap"]


def test_a_warning_says_what_would_settle_it():
    [finding] = judge_counts({"A": (50, 100), "B": (14, 40)}).findings("warn")
    assert "low, but could be chance" in finding.message
    assert 0.3 < finding.details["detectable_ratio"] < 0.6
    assert finding.details["rows_needed"] > 140


def test_a_group_above_a_named_reference_warns():
    result = judge_counts(TEXTBOOK, reference="b")
    assert (result.status, codes(result, "warn")) == ("warn", ["above_reference"])
    assert judge_counts(TEXTBOOK, reference={"g": "A"}).status == "fail"


def test_an_absent_reference_is_no_evidence():
    assert codes(judge_counts(TEXTBOOK, reference="Z"), "fail") == ["no_evidence"]


def test_overall_ratio_is_to_all_known_rows():
    table = judge_counts({**TEXTBOOK, None: (90, 100)}, reference="overall").checks[0].tables[0]
    row = lines_of(table)["B"]
    assert (table.reference, row["ratio"]) == ("overall", pytest.approx(0.3 / (236 / 520)))
    assert row["interval"][0] < row["ratio"] < row["interval"][1]


@pytest.mark.parametrize(
    ("evidence", "counts", "status"),
    [
        ("none", {"A": (4, 5), "B": (1, 5)}, "fail"),
        ("none", {"A": (750, 1000), "B": (600, 1000)}, "pass"),
        # Their score-test p-values in two_by_two.json are 0.020 and 0.104, against a share of 0.025.
        ("interval_below", TEXTBOOK, "fail"),
        ("interval_below", {"A": (60, 100), "B": (40, 100)}, "warn"),
        ("interval_above", {"A": (50, 100), "B": (50, 100)}, "fail"),
        ("interval_above", {"A": (667, 1390), "B": (555, 1181)}, "pass"),
    ],
)
def test_other_standards_of_evidence(evidence, counts, status):
    assert judge_counts(counts, evidence=evidence).status == status


@pytest.mark.parametrize(("bucket", "code"), [((0, 48), "skewed"), ((400, 800), "too_large")])
def test_a_suspect_bucket_warns_without_its_own_check(bucket, code):
    assert codes(judge_counts({"A": (200, 400), "B": (36, 72), None: bucket}), "warn") == [code]


def test_severity_caps_a_failure():
    assert judge_counts(TEXTBOOK, severity="warn").status == "warn"


def test_an_empty_segment_is_a_note_only_while_another_is_judged():
    policy = {"data": {"count": "n"}, "groups": "g", "decision": "hired"}
    policy["checks"] = [{"disparate_impact": {"by": "job"}}]
    lone = frame_of({"A": (5, 10)}).assign(job=None)
    assert validate(lone, policy).status == "fail"
    result = validate(pd.concat([lone, frame_of({"A": (50, 100), "B": (50, 100)}).assign(job="x")]), policy)
    assert [(t.segment, t.status) for t in result.checks[0].tables] == [
        ({"job": "x"}, "pass"),
        ({"job": "(blank)"}, "pass"),
        (None, "pass"),
    ]
    assert result.checks[0].message.endswith("; nothing to compare in 1 segment")


@pytest.mark.parametrize(("alone", "status"), [(100, "pass"), (101, "warn")])
def test_segments_of_one_group_warn_once_if_they_hold_most_rows(alone, status):
    jobs = {"x": {"A": (50, 100), "B": (50, 100)}, "y": {"A": (90, 100)}, "z": {"B": (10, alone)}}
    frame = pd.concat(frame_of(counts).assign(job=job) for job, counts in jobs.items())
    policy = {"data": {"count": "n"}, "groups": "g", "decision": "hired"}
    result = validate(frame, policy | {"checks": [{"disparate_impact": {"by": "job"}}]})
    assert (result.status, codes(result, "warn")) == (status, ["no_evidence"] * (status == "warn"))


def standard_batches(rate, rows, batches):
    """The standard population, with `rate` for the second race and 0.30 for the rest."""
    rng = np.random.default_rng(rows)
    for _ in range(batches):
        race = rng.choice(7, rows, p=[0.50, 0.15, 0.18, 0.11, 0.04, 0.01, 0.01])
        hired = rng.random(rows) < np.where(race == 1, rate, 0.30)
        yield pd.DataFrame({"sex": rng.integers(2, size=rows), "race": race, "hired": hired})


STANDARD = {"groups": {"sex": "sex", "race": "race", "both": ["sex", "race"]}, "decision": "hired"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rate", "blocked", "flagged"),
    [(0.30, (0, 0.05), (0, 0.12)), (0.21, (0, 1), (0.72, 1)), (0.18, (0.85, 1), (0.93, 1))],
)
def test_error_rates(rate, blocked, flagged):
    policy = load_policy({**STANDARD, "checks": ["disparate_impact"]})
    statuses = np.array([validate(frame, policy).status for frame in standard_batches(rate, 2000, 600)])
    print(f"blocked {np.mean(statuses == 'fail'):.3f}, flagged {np.mean(statuses != 'pass'):.3f}")
    assert blocked[0] <= np.mean(statuses == "fail") <= blocked[1]
    assert flagged[0] <= np.mean(statuses != "pass") <= flagged[1]


@pytest.mark.slow
def test_drift_is_quiet_on_fair_nights(tmp_path):
    baseline, *nights = standard_batches(0.30, 2000, 201)
    (tmp_path / "result.json").write_text(
        validate(baseline, {**STANDARD, "checks": ["disparate_impact"]}).to_json()
    )
    policy = load_policy({**STANDARD, "checks": [{"drift": {"baseline": str(tmp_path)}}]})
    flagged = np.mean([validate(frame, policy).status != "pass" for frame in nights])
    print(f"flagged {flagged:.3f}")
    assert flagged <= 0.12
