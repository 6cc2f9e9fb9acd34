import operator

import numpy as np
import pandas as pd
import pytest

import fairness_checks
from fairness_checks.engines.frames import FrameEngine
from fairness_checks.errors import DataError, PolicyError
from tests.checks.scores import (
    assert_engine_agrees,
    assert_order_and_aggregation_do_not_matter,
    each_kind_of_engine,
    groups_of,
    judge,
    only_table,
    people,
    simulate,
)
from tests.support import codes, on_engine  # noqa: F401

COMPARISONS = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le, "below": operator.lt}
DECISION = {"column": "score", "at_least": 0.5, "missing": "exclude"}


@pytest.mark.parametrize("comparison", COMPARISONS)
@pytest.mark.parametrize(
    ("column", "kind", "cutoff"),
    [("score", "float64", 0.5), ("score", "float32", 0.7), ("pay", "int64", 30_000)],
)
def test_every_point_is_what_that_cutoff_would_give(comparison, column, kind, cutoff):
    frame = people(3_000).astype({column: kind})
    decision = {"column": column, comparison: cutoff, "missing": "unfavorable"}
    result = judge(frame, "threshold_sweep", {"reference": "A"}, decision=decision)
    ratios, rates = only_table(result).curves
    cutoffs = [x for x, _ in ratios.points]
    assert 40 <= len(cutoffs) <= 60
    assert cutoffs == sorted(set(cutoffs))
    assert result.checks[0].chart.marker == cutoff
    for (x, ratio), (_, rate) in zip(ratios.points, rates.points, strict=True):
        selected = COMPARISONS[comparison](frame[column], np.float32(x) if kind == "float32" else x)
        by_group = selected.groupby(frame.g).mean()
        assert rate == pytest.approx(selected.mean())
        assert ratio == (pytest.approx(by_group.min() / by_group.A) if by_group.A else None)
    assert np.abs(np.diff([rate for _, rate in rates.points])).max() < 0.1


@pytest.mark.parametrize(
    ("options", "bound"),
    [
        ({}, {"at_least": 0.5}),
        ({}, {"at_most": 5}),
        ({"by": "site"}, {"above": "median"}),
        ({"reference": "overall"}, {"below": 0.3117}),
        ({"reference": {"g": "B"}}, {"at_least": 0.5}),
        ({"evidence": "none"}, {"at_most": 0.4}),
    ],
)
def test_the_shipped_cutoff_is_disparate_impact(options, bound):
    policy = {
        "groups": ["g", "member"],
        "decision": {"column": "score", "missing": "exclude", **bound},
        "checks": [{"disparate_impact": options}, {"threshold_sweep": options}],
    }
    plain, swept = fairness_checks.validate(people(), policy).checks
    assert (swept.observed, swept.accounting) == (plain.observed, plain.accounting)
    for ours, theirs in zip(swept.tables, plain.tables, strict=True):
        assert ours.groups == theirs.groups
        assert [found for found in ours.findings if found.code != "nearby_cutoff_fails"] == theirs.findings
        low = any(found.code == "below_threshold" for found in theirs.findings)
        assert (swept.chart.marker in ours.details["failing_cutoffs"]) == low


def judge_cliff(cutoff, **options):
    """Even scores up to 100, alike in both groups, but B's from 52 to 62 were marked down to 50."""
    frame = pd.DataFrame([(g, x) for g in "AB" for x in range(2, 101, 2)], columns=["g", "x"]).assign(n=100)
    frame["good"] = frame.x > 50
    frame.loc[(frame.g == "B") & frame.x.between(51, 62), "x"] = 50
    decision = {"column": "x", "at_least": cutoff}
    return judge(frame, "threshold_sweep", options, decision=decision, label="good", data={"count": "n"})


def test_warns_when_the_next_cutoff_would_fail():
    result = judge_cliff(50)
    assert codes(result, "warn") == ["nearby_cutoff_fails"]
    assert result.status == "warn"
    assert "B selected at 0.76 of A's rate" in result.explain()
    assert "at the nearby cutoff `at_least: 52`" in result.explain()
    assert judge_cliff(30).status == "pass"
    assert judge_cliff(30, nearby=0.5).status == "warn"


def test_lists_the_nearest_cutoffs_on_both_sides_with_their_cost():
    result = judge_cliff(52)
    assert result.status == "fail"
    above, below = only_table(result).details["alternatives"]
    assert above == pytest.approx(
        {
            "cutoff": 56,
            "worst_ratio": 19 / 23,
            "selection_rate": 0.42,
            "accuracy": 0.92,
            "accuracy_cost": 0.02,
        }
    )
    assert (below["cutoff"], below["accuracy"]) == (50, 0.98)
    assert "`at_least: 56`, for everyone" in result.checks[0].notes[0]


def test_says_when_no_cutoff_meets_the_threshold():
    frame = pd.DataFrame({"g": groups_of(300, 300), "x": [1, 2, 3] * 100 + [1] * 300})
    result = judge(frame, "threshold_sweep", decision={"column": "x", "at_least": 2})
    assert result.checks[0].notes == ["None of the 2 cutoffs tried meets 0.8 in every table."]


def test_nobody_selected_is_no_evidence():
    result = judge(people(), "threshold_sweep", decision={**DECISION, "at_least": 2})
    assert codes(result, "fail") == ["no_evidence"]


def test_refuses_what_it_cannot_sweep():
    for decision in ("good", {**DECISION, "below": 0.9}):
        with pytest.raises(PolicyError, match="one cutoff"):
            judge(people(), "threshold_sweep", decision=decision)
    with pytest.raises(DataError, match="infinite"):
        judge(people().assign(score=lambda rows: 1 / rows.good), "threshold_sweep", decision=DECISION)


def test_the_checks_on_a_score_share_two_scans(monkeypatch):
    scans, group = [], FrameEngine.group
    monkeypatch.setattr(FrameEngine, "group", lambda *given: scans.append(1) or group(*given))
    checks = ["disparate_impact", "threshold_sweep", "calibration", "score_gap"]
    result = fairness_checks.validate(
        people(), {"groups": "g", "decision": DECISION, "label": "good", "checks": checks}
    )
    # One more for each cutoff that is suggested, at which the other checks are tried.
    assert len(scans) == 2 + len(result.checks[1].tables[0].details["alternatives"])


def test_a_suggested_cutoff_says_which_checks_would_still_fail():
    checks = ["threshold_sweep", "disparate_impact", {"min_group_count": {"min_count": 10**6}}]
    policy = {"groups": "g", "decision": DECISION, "checks": checks}
    sweep = fairness_checks.validate(people(), policy).checks[0]
    assert sweep.notes[0].endswith(" But min_group_count would still fail there.")
    moved = DECISION | {"at_least": sweep.tables[0].details["alternatives"][0]["cutoff"]}
    statuses = [
        check.status for check in fairness_checks.validate(people(), policy | {"decision": moved}).checks
    ]
    assert [status == "fail" for status in statuses] == [False, False, True]


def fair_rates(sizes, trials):
    def make(rng):
        return {"g": groups_of(*sizes), "score": rng.random(sum(sizes))}

    decision = {**DECISION, "at_least": 0.7}
    tables = simulate(make, "threshold_sweep", {}, trials, decision=decision)
    found = [{finding.code for finding in table.findings} for table in tables]
    return [np.mean([code in each for each in found]) for code in ("below_threshold", "nearby_cutoff_fails")]


@pytest.mark.slow
def test_false_flags_stay_below_alpha():
    assert max(fair_rates((100,) * 5, 200)) <= 0.05


@each_kind_of_engine
def test_every_engine_agrees(on_engine):  # noqa: F811
    assert_engine_agrees(on_engine, "threshold_sweep", {"by": "site"}, decision=DECISION, label="good")


def test_order_and_aggregation_do_not_matter():
    assert_order_and_aggregation_do_not_matter(
        "threshold_sweep", {}, decision={"column": "pay", "above": 3e4}
    )
