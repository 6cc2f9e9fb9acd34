import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from statsmodels.stats.contingency_tables import StratifiedTable

from fairness_checks import validate
from fairness_checks.errors import DataError, PolicyError
from fairness_checks.stats.tails import excess_tail
from tests.checks.scores import (
    assert_engine_agrees,
    assert_order_and_aggregation_do_not_matter,
    each_kind_of_engine,
    flag_rate,
    groups_of,
    judge,
    only_table,
    people,
)
from tests.support import codes, lines_of, on_engine  # noqa: F401

X = {"score": "x"}


def judge_strata(strata, **options):
    """{score: {group: (good, total)}}"""
    rows = [
        (score, group, good, n)
        for score, groups in strata.items()
        for group, (x, total) in groups.items()
        for good, n in ((1, x), (0, total - x))
    ]
    frame = pd.DataFrame(rows, columns=["x", "g", "good", "n"])
    return judge(frame, "calibration", {**X, **options}, label="good", data={"count": "n"})


def test_agrees_with_statsmodels():
    strata = {0.2: {"A": (200, 1000), "B": (520, 3000)}, 0.7: {"A": (2800, 4000), "B": (680, 1000)}}
    result = judge_strata(strata)
    row = lines_of(only_table(result))["B"]
    reference = StratifiedTable([[[x, n - x] for x, n in stratum.values()] for stratum in strata.values()])
    assert row["p_value"] == pytest.approx(reference.test_null_odds(correction=True).pvalue, rel=0.15)
    assert row["difference"] == pytest.approx(np.average([520 / 3000 - 0.2, -0.02], weights=[750, 800]))
    z = row["difference"] / (row["interval"][1] - row["difference"]) * stats.norm.ppf(0.975)
    assert z**2 == pytest.approx(reference.test_null_odds().statistic)
    assert result.status == "pass"


def test_the_tail_is_never_much_thinner_than_the_exact_one():
    rng = np.random.default_rng(0)
    for _ in range(100):
        strata = [stats.hypergeom(200, *rng.integers(1, rng.choice([4, 100]), 2)) for _ in range(3)]
        exact = np.ones(1)
        for stratum in strata:
            exact = np.convolve(exact, stratum.pmf(np.arange(100)))
        excess = np.arange(len(exact)) - sum(stratum.mean() for stratum in strata)
        tail = np.where(excess > 0, np.cumsum(exact[::-1])[::-1], np.cumsum(exact))
        p = excess_tail(excess, np.array(sum(stratum.var() for stratum in strata)))
        assert (p >= tail * 0.9)[tail < 0.05].all()


def test_gaps_that_cancel_overall_are_found_in_their_bands():
    result = judge_strata(
        {0.3: {"A": (300, 1000), "B": (400, 1000)}, 0.7: {"A": (700, 1000), "B": (600, 1000)}}
    )
    assert lines_of(only_table(result))["B"]["difference"] == pytest.approx(0)
    assert [finding.group for finding in result.findings("fail")] == ["A", "B"]
    assert "(0.7 and over), B has the favourable outcome 10.0 points less often than A" in result.explain()


def test_each_point_has_a_wilson_interval():
    rows = [(group, 0.5, repaid, n) for group in "AB" for repaid, n in ((1, 3), (0, 17))]
    policy = {
        "data": {"count": "n"},
        "groups": "g",
        "label": "repaid",
        "checks": [{"calibration": {"score": "score"}}],
    }
    result = validate(pd.DataFrame(rows, columns=["g", "score", "repaid", "n"]), policy)
    [interval] = only_table(result).curves[0].intervals
    assert interval == pytest.approx(tuple(stats.binomtest(3, 20).proportion_ci(method="wilson")))


def test_draws_a_reliability_curve_for_each_group():
    result = judge_strata(
        {0.3: {"A": (30, 100), "B": (2, 10)}, 0.7: {"A": (70, 100), "B": (1, 1), None: (4, 5)}}
    )
    curves = {curve.name: np.ravel(curve.points).round(9).tolist() for curve in only_table(result).curves}
    assert curves == {"A": [0.3, 0.3, 0.7, 0.7], "B": [0.3, 0.2], "(unknown)": [0.7, 0.8]}
    assert result.checks[0].chart.diagonal


@pytest.mark.parametrize(
    "strata",
    [
        {0.3: {"A": (30, 100)}, 0.7: {"B": (70, 100)}},
        {0.3: {"A": (100, 100), "B": (50, 50)}},
        {0.3: {"A": (0, 100), "B": (0, 50)}},
        {0.3: {"A": (30, 100), None: (1, 9)}},
    ],
)
def test_absent_evidence_fails(strata):
    assert codes(judge_strata(strata), "fail") == ["no_evidence"]


def test_rows_without_a_label_or_a_score_are_accounted_for():
    frame = people().assign(good=lambda rows: rows.good.where(rows.index % 7 > 0))
    result = judge(frame, "calibration", {"score": "score", "missing": "exclude"}, label="good")
    assert result.accounting.excluded == (frame.good.isna() | frame.score.isna()).sum()
    assert sum(row["total"] for row in only_table(result).groups) == result.accounting.judged


def test_refuses_what_it_cannot_judge():
    with pytest.raises(PolicyError, match="Add a `label`"):
        judge(people(), "calibration", {"score": "score"})
    with pytest.raises(DataError, match="text instead"):
        judge(people(), "calibration", {"score": "town"}, label="good")
    with pytest.raises(DataError, match="infinite"):
        judge(people().assign(x=lambda rows: 1 / rows.good), "calibration", X, label="good")


def outcomes(rng, sizes, centre, apart, fault=0.0, score=special.expit):
    g = groups_of(*sizes)
    logit = rng.normal(centre + apart * (g == "B"), 1.5)
    return {"g": g, "x": score(logit), "good": rng.random(len(g)) < special.expit(logit) - fault * (g == "B")}


@pytest.mark.parametrize(("centre", "score"), [(-6, special.expit), (0, np.exp)])
def test_groups_that_are_spread_differently_inside_a_band_pass(centre, score):
    frame = pd.DataFrame(outcomes(np.random.default_rng(1), (190_000, 10_000), centre, 3, score=score))
    result = judge(frame, "calibration", {**X, "bands": 3}, label="good")
    assert result.status == "pass"
    by_band = frame.groupby([pd.qcut(frame.x, 3), "g"]).good.mean().unstack()
    assert (by_band.B - by_band.A).max() > 0.05


FAIR = {
    "alike": ((500, 500), 0, 0),
    "far apart": ((500, 500), -1, 2),
    "rare outcome, small groups": ((800, 100, 20, 5), -4, 1),
}


def rate(*model, trials=200):
    return flag_rate(lambda rng: outcomes(rng, *model), "calibration", X, trials, label="good")


@pytest.mark.slow
@pytest.mark.parametrize("name", FAIR)
def test_false_failures_stay_below_alpha(name):
    assert rate(*FAIR[name]) <= 0.05


def test_catches_ten_points():
    assert rate((1000, 1000), 0, 0, 0.1, trials=50) > 0.85


@each_kind_of_engine
def test_every_engine_agrees(on_engine):  # noqa: F811
    assert_engine_agrees(on_engine, "calibration", {"score": "score", "missing": "exclude"}, label="good")


@pytest.mark.parametrize("by", [[], ["site"]])
def test_order_and_aggregation_do_not_matter(by):
    assert_order_and_aggregation_do_not_matter("calibration", {"score": "pay", "by": by}, label="good")
