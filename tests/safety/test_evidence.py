"""Passes that would show nothing: everyone selected, a handful of rows, rows lost unevenly, thin segments."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

from fairness_checks import validate, write_run
from fairness_checks.exports.hiding import HIDDEN, hide_small_counts
from fairness_checks.reports.page import render_page
from tests.safety.batches import FAIR, counts, flags, judge, table
from tests.support import codes, lines_of

EXCLUDING = {"column": "d", "missing": "exclude"}


def stored(result, folder):
    return str(write_run(result, folder).parent)


@pytest.mark.parametrize("check", ["disparate_impact", "funnel", "threshold_sweep", "drift"])
@pytest.mark.parametrize("by", [[], ["site"]])
def test_everyone_selected(check, by, tmp_path):
    policy = {"decision": {"column": "d", "at_least": 1}, "stages": ["d"]}
    options = {"by": by}
    if check == "drift":
        before = judge(table("g d", *FAIR).assign(site="x"), {"disparate_impact": options}, **policy)
        options["baseline"] = stored(before, tmp_path)
    hires = table("g d", ("A", 1, 60), ("B", 1, 40), (None, 0, 1)).assign(site="x")
    result = judge(hires, {check: options}, **policy)
    assert set(codes(result, "fail")) == {"no_evidence"}
    assert "allow_all_selected: true" in result.checks[0].message
    assert not judge(hires, {check: options | {"allow_all_selected": True}}, **policy).blocked


def test_everyone_selected_in_one_stage_or_segment_is_a_note():
    frame = table("g d", *FAIR).assign(form=1, site="x")
    funnel = judge(frame, "funnel", decision=None, stages=["form", "d"])
    by_site = judge(pd.concat([frame, frame.assign(d=1, site="y")]), {"disparate_impact": {"by": "site"}})
    assert [(result.status, codes(result, "pass")) for result in (funnel, by_site)] == [
        ("pass", ["all_selected"])
    ] * 2


def test_segments_that_copy_the_decision_are_no_evidence():
    frame = table("g d", ("A", 1, 60), ("A", 0, 40), ("B", 1, 30), ("B", 0, 70))
    assert judge(frame.assign(step=frame.d), {"disparate_impact": {"by": "step"}}).status == "fail"


def test_a_lone_group_is_not_excused_by_another_attributes_segments():
    frame = table("g d", *FAIR).assign(sex="Male", site="x")
    result = judge(frame, {"disparate_impact": {"by": "site"}}, groups=["g", "sex"])
    assert codes(result, "fail") == ["no_evidence"]


@pytest.mark.parametrize(("size", "found"), [(28, ["too_few_rows"]), (30, [])])
def test_too_few_rows(size, found):
    frame = table("g d", ("A", 1, 50), ("A", 0, 50), ("B", 1, size // 2), ("B", 0, size // 2))
    assert codes(judge(frame), "warn") == found
    assert codes(judge(frame, "funnel", decision=None, stages=["d"]), "warn") == found


def test_too_few_rows_counts_segments_together_and_earlier_runs(tmp_path):
    frame = table("g d site", *((g, d, site, 8) for g in "AB" for d in (0, 1) for site in "xy"))
    assert judge(frame, {"disparate_impact": {"by": "site"}}).status == "pass"
    policy = {
        "name": "Screen",
        "groups": "g",
        "decision": "d",
        "checks": [{"disparate_impact": {"window": {"runs": 2}}}],
    }
    first = validate(frame[frame.site == "x"], policy, history=tmp_path)
    write_run(first, tmp_path)
    second = validate(frame[frame.site == "y"].iloc[1:], policy, history=tmp_path)
    assert (codes(first, "warn"), second.status) == (["too_few_rows"], "pass")


def losing(lost, others_lost=0, rate=0.5):
    """Two groups of 1,000, selected at one rate among the rows that have a decision."""
    lines = []
    for group, blank in (("A", others_lost), ("B", lost)):
        selected = round((1000 - blank) * rate)
        lines += [(group, 1, selected), (group, 0, 1000 - blank - selected), (group, None, blank)]
    return table("g d", *lines)


@pytest.mark.parametrize(
    ("lost", "others_lost", "status"),
    [
        (300, 300, None),
        (150, 0, None),
        (700, 600, None),
        (710, 600, "warn"),
        (250, 0, "warn"),
        (252, 0, "fail"),
    ],
)
def test_uneven_loss(lost, others_lost, status):
    found = flags(judge(losing(lost, others_lost), decision=EXCLUDING))
    assert found == ([("uneven_loss", status, "B")] if status else [])


def test_uneven_loss_states_its_evidence_and_leaves_the_figures_alone():
    frame = table(
        "g d", ("A", 1, 30), ("A", 0, 28), ("A", None, 2), ("B", 1, 16), ("B", 0, 14), ("B", None, 30)
    )
    result = judge(frame, decision=EXCLUDING)
    [found] = result.findings("fail")
    assert found.adjusted_p == pytest.approx(2 * stats.fisher_exact([[30, 30], [2, 58]], "greater").pvalue)
    assert found.ratio == pytest.approx(16 / 30)
    assert result.checks[0].observed == pytest.approx((30 / 58) / (16 / 30))
    assert (
        "50.0% of B's rows were excluded or withdrew (30 of 60, against 3.3% of the others'" in found.message
    )


def test_a_group_that_is_lost_whole():
    assert flags(judge(table("g d", *FAIR, ("C", None, 60)), decision=EXCLUDING)) == [
        ("uneven_loss", "fail", "C")
    ]


def test_a_loss_in_one_segment_or_stage():
    frame = pd.concat([losing(0).assign(site="x")] * 9 + [losing(500).assign(site="y")])
    assert judge(frame, decision=EXCLUDING).status == "pass"
    assert codes(judge(frame, {"disparate_impact": {"by": "site"}}, decision=EXCLUDING), "fail") == [
        "uneven_loss"
    ]
    funnel = judge(
        frame.assign(first=frame.site == "y", d=frame.d.where(frame.site == "y")),
        "funnel",
        stages=["first", EXCLUDING],
    )
    assert [(each.stage, each.status) for each in funnel.checks[0].tables][:2] == [
        ("first", "pass"),
        ("d", "fail"),
    ]


def test_a_loss_that_the_strata_explain_does_not_fail_within_them():
    mostly_a = pd.concat([losing(0).query("g == 'A'")] * 4 + [losing(0).query("g == 'B'")]).assign(job="x")
    mostly_b = pd.concat(
        [losing(600, 600).query("g == 'B'")] * 4 + [losing(600, 600).query("g == 'A'")]
    ).assign(job="y")
    frame = pd.concat([mostly_a, mostly_b])
    assert codes(judge(frame, decision=EXCLUDING), "fail") == ["uneven_loss"]
    assert judge(frame, {"disparate_impact": {"within": "job"}}, decision=EXCLUDING).status == "pass"


@pytest.mark.parametrize("check", ["equalized_odds", "threshold_sweep", "drift"])
def test_uneven_loss_in_the_other_checks_of_a_decision(check, tmp_path):
    policy = {"decision": EXCLUDING | {"at_least": 1}, "label": "y"}
    fair, biased = (frame.assign(y=np.arange(len(frame)) % 2) for frame in (losing(0), losing(500)))
    options = {"baseline": stored(judge(fair, **policy), tmp_path)} if check == "drift" else {}
    assert judge(fair, {check: options}, **policy).status == "pass"
    assert flags(judge(biased, {check: options}, **policy))[0] == ("uneven_loss", "fail", "B")


@pytest.mark.parametrize(("floor", "status"), [(0.4, "warn"), (0.6, "fail")])
def test_uneven_loss_can_be_waived_down_to_a_floor(floor, status):
    waiver = {
        "check": "disparate_impact",
        "attribute": "g",
        "group": "B",
        "owner": "HR",
        "reason": "A site closed",
    }
    waivers = [waiver | {"expires": "2999-01-01", "min_ratio": floor}]
    assert judge(losing(500), decision=EXCLUDING, waivers=waivers).status == status


@pytest.mark.parametrize("test", [{"one_of": [0, 1]}, {"at_least": 0}, {"none_of": ["", "test"]}])
@pytest.mark.parametrize("options", [{}, {"by": "site"}])
def test_a_filter_that_removes_blanks_unevenly_warns(test, options):
    def found(frame):
        return flags(
            judge(
                frame.assign(site="x"), {"disparate_impact": options}, data={"where": {"column": "d", **test}}
            )
        )

    assert found(losing(500)) == [("uneven_loss", "warn", "B")]
    assert found(losing(500, 500)) == []


def test_a_filter_that_removes_values_unevenly_does_not():
    frame = losing(500).fillna({"d": 7})
    assert judge(frame, data={"where": {"column": "d", "one_of": [0, 1]}}).status == "pass"


def jobs(seed, rows=4000, ratio=1.0, count=100):
    """Jobs differ in their rate and in who applies."""
    rng = np.random.default_rng(seed)
    job = rng.integers(count, size=rows)
    b = rng.random(rows) < 0.1 + 0.8 * job / count
    hired = rng.random(rows) < (0.6 - 0.5 * job / count) * np.where(b, ratio, 1)
    return pd.DataFrame({"job": job + 100, "g": np.where(b, "B", "A"), "d": hired})


BY_JOB = {"disparate_impact": {"by": "job"}}


def test_segments_are_judged_together_on_half_of_alpha():
    frame = jobs(1, rows=40_000, ratio=0.7, count=1000)
    result = judge(frame, BY_JOB)
    *segments, together = result.checks[0].tables
    strata = pd.crosstab(frame.job, [frame.g, frame.d]).to_numpy().reshape(-1, 2, 2)[:, ::-1, ::-1]
    expected = StratifiedTable(strata.transpose(1, 2, 0))
    assert (len(segments), together.segment, together.details["within"]) == (1000, None, ["job"])
    assert lines_of(together)["B"]["ratio"] == pytest.approx(expected.riskratio_pooled)
    [found] = together.findings
    # A table has two ordered pairs, and statsmodels' p has two sides.
    assert found.adjusted_p == pytest.approx(
        2 * stats.chi2.sf(expected.test_null_odds(correction=True).statistic, 1), rel=1e-6, abs=0
    )
    assert "within job" in render_page(result)


@pytest.mark.slow
@pytest.mark.parametrize(("ratio", "fewest", "most"), [(1.0, 0, 0.05), (0.6, 0.95, 1)])
def test_error_rates_with_segments(ratio, fewest, most):
    blocked = np.mean([judge(jobs(seed, 2000, ratio), BY_JOB).blocked for seed in range(100)])
    print(f"blocked {blocked:.0%}")
    assert fewest <= blocked <= most


def test_only_the_ratio_of_the_segments_together_is_judged():
    frame = jobs(2, rows=40_000, count=10)
    assert judge(frame).status == "fail"
    assert judge(frame, BY_JOB).checks[0].tables[-1].findings == []


@pytest.mark.parametrize(
    "check",
    [
        BY_JOB,
        {"disparate_impact": {"by": "job", "within": "site"}},
        {"disparate_impact": {"by": "job", "window": {"runs": 2}}},
        {"threshold_sweep": {"by": "job"}},
    ],
)
@pytest.mark.parametrize(
    ("others", "waived", "status"),
    [
        (1.0, {}, "warn"),
        (0.6, {}, "fail"),
        (1.0, {"min_ratio": 0.6}, "fail"),
        (1.0, {"expires": "2020-01-01"}, "fail"),
        (1.0, {"group": "A"}, "fail"),
    ],
)
def test_a_segments_waiver_covers_only_its_part_of_the_segments_together(
    check, others, waived, status, tmp_path
):
    def night(seed):
        drivers = table("g d", ("A", 1, 1000), ("A", 0, 1000), ("B", 1, 500), ("B", 0, 1500))
        return (
            pd.concat([drivers.assign(job=1), jobs(seed, 2000, others)]).assign(site="x").astype({"d": int})
        )

    waiver = {"check": next(iter(check)), "attribute": "g", "group": "B", "segment": {"job": 1}}
    waiver |= {"owner": "HR", "reason": "A licence", "expires": "2999-01-01", "min_ratio": 0.4} | waived
    policy = {
        "name": "Screen",
        "groups": "g",
        "decision": {"column": "d", "at_least": 1},
        "checks": [check],
        "waivers": [waiver],
    }
    write_run(validate(night(1), policy, history=tmp_path), tmp_path)
    together = validate(night(2), policy, history=tmp_path).checks[0].tables[-1]
    assert together.status == status
    assert together.findings[0].details.get("waived", False) == (status == "warn")


def test_a_window_pools_the_segments_together_and_no_row_twice(tmp_path):
    policy = {
        "name": "Screen",
        "groups": "g",
        "decision": "d",
        "checks": [{"disparate_impact": {"by": "job", "window": {"runs": 9}}}],
    }
    nights = [jobs(seed, rows=300, ratio=0.65, count=10) for seed in range(9)]
    for night in nights:
        write_run(result := validate(night, policy, history=tmp_path), tmp_path)
    everyone, together = pd.concat(nights), result.checks[0].tables[-1]
    assert counts(result, -1) == {g: (rows.d.sum(), len(rows)) for g, rows in everyone.groupby("g")}
    assert lines_of(together)["B"]["batch_total"] == (nights[-1].g == "B").sum()
    assert together.status == "fail"


def test_a_baseline_with_segments_counts_no_row_twice(tmp_path):
    frame = jobs(3, count=5)
    baseline = stored(judge(frame, BY_JOB), tmp_path)
    assert judge(frame, {"drift": {"baseline": baseline, "by": "job"}}).checks[0].observed == pytest.approx(0)
    fewer = frame[(frame.g == "A") | (frame.index % 4 > 0) | ~frame.d]
    with_by, without = (
        judge(fewer, {"drift": {"baseline": each}}).checks[0].tables
        for each in (baseline, stored(judge(frame), tmp_path))
    )
    assert with_by == without


def test_hidden_counts_cannot_be_had_from_the_segments_together():
    frame = table(
        "g d job",
        *((g, d, "x", n) for g, d, n in FAIR),
        ("A", 1, "y", 30),
        ("A", 0, "y", 30),
        ("B", 1, "y", 2),
    )
    [check] = hide_small_counts(judge(frame, BY_JOB), 10)
    large, small, together = (lines_of(each)["B"] for each in check.tables)
    assert small["total"] == together["ratio"] == HIDDEN
    assert HIDDEN in (large["total"], together["total"])


def test_the_unknown_share_is_reported_against_its_own_limit():
    result = judge(table("g d", *FAIR, (None, 1, 20), (None, 0, 30)), {"unknown_bucket": {"max_share": 0.25}})
    assert (result.checks[0].observed, result.checks[0].threshold) == (0.2, 0.25)
    assert "below 0.8" in render_page(result)


def scores(seed, gap, rows=2000):
    rng = np.random.default_rng(seed)
    b = np.arange(rows) % 2 == 1
    return pd.DataFrame(
        {"g": np.where(b, "B", "A"), "d": rng.normal(60 - 15 * gap * b, 15), "y": rng.normal(size=rows)}
    )


SCORE_GAP = {"score_gap": {"score": "d"}}


@pytest.mark.parametrize(
    "codes_",
    [[999_999], [-999_999], [999], [999_999] * 40, [999_999, 999_998, -9_999], [1e9, 1e6, 9_999]],
    ids=lambda codes_: f"{len(codes_)} from {codes_[0]}",
)
def test_extreme_values_cannot_hide_a_gap_or_make_one(codes_):
    for gap, found in ((0.5, ["extreme_value"]), (0, [])):
        frame = scores(1, gap, 400 if codes_ == [999] else 2000)
        frame.loc[frame.index[1 : 1 + len(codes_)], "d"] = codes_
        failures = [
            each for each in judge(frame, SCORE_GAP, decision=None).findings("fail") if each.group == "B"
        ]
        assert [each.code for each in failures] == found
        assert [each.details["rows_left_out"] for each in failures] == [len(codes_)] * len(found)


def test_an_extreme_value_in_a_segment_with_a_smaller_scale():
    small, large = scores(2, 0.5).assign(job="x"), scores(3, 0).assign(job="y")
    large["d"] *= 10_000
    small.loc[1, "d"] = 99_999
    tables = (
        judge(pd.concat([small, large]), {"score_gap": {"score": "d", "by": "job"}}, decision=None)
        .checks[0]
        .tables
    )
    assert [[found.code for found in each.findings] for each in tables] == [["extreme_value"], []]


def test_an_extreme_value_in_a_feature():
    frame = scores(4, 0.5)
    frame.loc[1, "d"] = 999_999
    result = judge(frame, {"input_accountability": {"features": "d", "target": "y"}}, decision=None)
    assert codes(result, "warn") == ["extreme_value"]


@pytest.mark.slow
def test_a_second_look_at_heavy_tails_keeps_false_failures_near_alpha():
    rng, groups = np.random.default_rng(9), np.repeat(["A", "B"], 100)
    batches = (pd.DataFrame({"g": groups, "d": rng.lognormal(0, 2, 200)}) for _ in range(300))
    failed = np.mean([judge(frame, SCORE_GAP, decision=None).blocked for frame in batches])
    print(f"failed {failed:.1%}")
    assert failed <= 0.05
