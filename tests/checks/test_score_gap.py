import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fairness_checks.errors import DataError, PolicyError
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


def two_groups(a, b):
    return pd.DataFrame({"g": groups_of(len(a), len(b)), "x": np.concatenate([a, b])})


@pytest.mark.parametrize("spread", [0.5, 3])
def test_agrees_with_scipy_on_the_more_cautious_error(spread):
    rng = np.random.default_rng(1)
    a, b = rng.normal(10, 1, 300), rng.normal(9, spread, 80)
    result = judge(two_groups(a, b), "score_gap", X)
    row = lines_of(only_table(result))["B"]
    sd = np.sqrt((299 * a.var(ddof=1) + 79 * b.var(ddof=1)) / 378)
    t = min(abs(stats.ttest_ind(b, a, equal_var=equal).statistic) for equal in (True, False))
    d = (b.mean() - a.mean()) / sd
    assert (row["mean"], row["standard_deviation"], row["difference"]) == pytest.approx(
        (b.mean(), b.std(ddof=1), d)
    )
    assert row["p_value"] == pytest.approx(2 * stats.t.sf(t, 79))
    assert row["interval"] == pytest.approx(stats.t.interval(0.95, 79, d, abs(d) / t))
    assert codes(result, "fail") == ["gap"]


def test_a_large_mean_costs_no_precision():
    rng = np.random.default_rng(2)
    frame = two_groups(rng.integers(0, 9, 500) * 1.0, rng.integers(1, 10, 500) * 1.0)
    expected = lines_of(only_table(judge(frame, "score_gap", X)))["B"]["difference"]
    # The first rows suggest a useless shift, and the two sites need different ones.
    sites = [frame.assign(x=frame.x + level, site=name) for name, level in (("high", 1e12), ("low", -1e9))]
    rows = pd.concat([frame.assign(site="out")] * 3 + sites)
    where = {"where": [{"column": "site", "none_of": ["out"]}]}
    tables = judge(rows, "score_gap", {**X, "by": "site"}, data=where).checks[0].tables
    assert [lines_of(table)["B"]["difference"] for table in tables] == pytest.approx([expected] * 2, rel=1e-3)


def test_a_flag_needs_both_size_and_significance():
    counts = pd.DataFrame({"g": list("AABB"), "x": [0, 2, 0.1, 2.1], "n": 10**6})
    trivial = judge(counts, "score_gap", X, data={"count": "n"})
    assert trivial.status == "pass"
    assert lines_of(only_table(trivial))["B"]["p_value"] < 1e-9
    assert codes(judge(two_groups([1, 5, 9], [3, 7, 11]), "score_gap", X), "pass") == ["inconclusive"]
    assert codes(judge(two_groups([1, 5, 9], [8, 12, 16]), "score_gap", X), "warn") == ["inconclusive"]


def test_two_small_groups_are_compared_with_each_other():
    rng = np.random.default_rng(3)
    x = np.concatenate([rng.normal(mean, 1, size) for mean, size in ((0, 9000), (0.15, 4000), (-0.15, 4000))])
    [finding] = judge(pd.DataFrame({"g": groups_of(9000, 4000, 4000), "x": x}), "score_gap", X).findings(
        "fail"
    )
    assert (finding.group, finding.versus) == ("C", "B")


def test_a_flat_price_for_each_group_fails():
    result = judge(two_groups([0.1] * 40, [0.3] * 40), "score_gap", X)
    assert result.status == "fail"
    assert "without exception" in result.checks[0].message
    assert judge(two_groups([0.1] * 2, [0.3] * 2), "score_gap", X).status != "fail"


@pytest.mark.parametrize(("a", "b"), [([1, 2, 3], []), ([0.1] * 50, [0.1] * 30), ([1, 2, 3], [9])])
def test_absent_evidence_fails(a, b):
    assert codes(judge(two_groups(a, b), "score_gap", X), "fail") == ["no_evidence"]


def test_a_group_of_one_is_a_warning():
    frame = pd.DataFrame({"g": groups_of(20, 20, 1), "x": [1, 2] * 20 + [50]})
    assert codes(judge(frame, "score_gap", X), "warn") == ["not_compared"]


@pytest.mark.parametrize(
    ("value", "message"), [("high", "text instead"), ("inf", "infinite"), (None, "missing: exclude")]
)
def test_bad_scores_are_errors(value, message):
    with pytest.raises(DataError, match=message):
        judge(
            pd.DataFrame({"g": list("AABB"), "x": ["1", "2", "3", value]}).replace("inf", "1e999"),
            "score_gap",
            X,
        )


def test_every_row_is_accounted_for():
    frame = people()
    result = judge(frame, "score_gap", decision={"column": "score", "at_least": 0.5, "missing": "exclude"})
    assert result.accounting.excluded == frame.score.isna().sum()
    rows = only_table(result).groups
    assert sum(row["total"] for row in rows) == result.accounting.judged
    assert rows[-1]["mean"] == pytest.approx(frame.score[frame.g.isna()].mean())


def test_needs_a_score():
    with pytest.raises(PolicyError, match="Name it with `score`"):
        judge(people(), "score_gap", decision="good")


FAIR = {
    "normal": ((20, 20), lambda rng, rows: rng.normal(size=rows)),
    "skewed, one small group": ((500, 8), lambda rng, rows: rng.lognormal(0, 1.5, rows)),
    "skewed, many small groups": ((300, 40, 10, 5, 5, 3, 2), lambda rng, rows: rng.lognormal(0, 1.5, rows)),
    "mostly zero": ((500, 30, 4), lambda rng, rows: (rng.random(rows) < 0.1) * rng.exponential(size=rows)),
}


def fair_rate(name, trials=1000):
    sizes, amounts = FAIR[name]
    return flag_rate(
        lambda rng: {"g": groups_of(*sizes), "x": amounts(rng, sum(sizes))}, "score_gap", X, trials
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", FAIR)
def test_false_failures_stay_below_alpha(name):
    assert fair_rate(name) <= 0.05


def planted_rate(trials=200):
    g = groups_of(100, 100)
    return flag_rate(lambda rng: {"g": g, "x": rng.normal(0.5 * (g == "A"))}, "score_gap", X, trials)


def test_catches_half_a_standard_deviation():
    assert planted_rate() > 0.8


@each_kind_of_engine
def test_every_engine_agrees(on_engine):  # noqa: F811
    assert_engine_agrees(on_engine, "score_gap", {"score": "score", "missing": "exclude", "by": "site"})


def test_order_and_aggregation_do_not_matter():
    assert_order_and_aggregation_do_not_matter("score_gap", {"score": "pay", "by": "site"})
