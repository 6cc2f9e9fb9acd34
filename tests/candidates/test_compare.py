from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_ratio
from sklearn.metrics import accuracy_score
from statsmodels.stats.contingency_tables import mcnemar

from fairness_checks import DataError, PolicyError, validate
from fairness_checks.candidates import compare
from fairness_checks.candidates.paired import (
    View,
    difference_interval,
    improvement_p,
    mcnemar_p,
    widest_pairs,
)
from fairness_checks.counting.scanner import Scanner
from fairness_checks.judging.tally import Cohort, Head, Placement, Tally

POLICY = {
    "groups": "g",
    "decision": {"column": "old", "at_least": 0},
    "label": "y",
    "checks": "disparate_impact",
}


def scored(seed, rows, groups="AB", **leans):
    """Each candidate sees the same merit through noise of its own, and marks group A down by its lean."""
    random = np.random.default_rng(seed)
    group, merit = random.choice(list(groups), rows), random.normal(size=rows)
    frame = pd.DataFrame({"g": group, "y": merit + random.normal(0, 0.5, rows) > 0})
    for name, lean in leans.items():
        frame[name] = merit + random.normal(0, 0.5, rows) - lean * (group == "A")
    return frame


def test_figures_agree_with_other_libraries():
    frame = scored(0, 1500, "ABC", old=0.6, new=0)
    old, new = compare(frame, POLICY, ["old", "new:0.1"]).candidates
    decisions = frame.old >= 0, frame.new >= 0.1
    for candidate, decided in zip((old, new), decisions, strict=True):
        assert candidate.worst_ratio == pytest.approx(
            demographic_parity_ratio(frame.y, decided, sensitive_features=frame.g)
        )
        assert candidate.accuracy == pytest.approx(accuracy_score(frame.y, decided))
        assert candidate.selection_rate == pytest.approx(decided.mean())
        assert candidate.status == validate(frame.assign(d=decided), POLICY | {"decision": "d"}).status
    assert new.accuracy_p == pytest.approx(
        mcnemar(pd.crosstab(*(each == frame.y for each in decisions))).pvalue
    )
    assert new.accuracy_difference == pytest.approx(new.accuracy - old.accuracy)
    assert (old.status, old.group, old.marked, new.marked) == ("fail", "A", False, True)


def test_mcnemar_is_exact():
    for gained, lost in product([0, 1, 7, 400, 100_000], [0, 1, 9, 450, 100_900]):
        assert mcnemar_p(gained, lost) == pytest.approx(mcnemar([[0, gained], [lost, 0]]).pvalue)


@pytest.mark.parametrize("rows", [20, 200, 5000])
def test_the_accuracy_interval_covers_the_truth(rows):
    draws = np.random.default_rng(0).multinomial(rows, [0.04, 0.1, 0.86], 4000)
    intervals = [difference_interval(gained, lost, rows) for gained, lost, _ in draws]
    assert 0.94 < np.mean([low <= -0.06 <= high for low, high in intervals]) < 0.995


@pytest.mark.slow
@pytest.mark.parametrize(("lean", "groups"), [(0, "AB"), (0.6, "ABCD")])
def test_equivalent_candidates_are_seldom_marked(lean, groups):
    frames = (scored(seed, 1200, groups, old=lean, new=lean) for seed in range(40))
    marks = [compare(frame, POLICY, ["old", "new"], max_loss=1).candidates[1].marked for frame in frames]
    assert np.mean(marks) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("size", [30, 300])
@pytest.mark.parametrize("overlap", [0, 0.9])
@pytest.mark.parametrize(("before", "after"), [(0.5, 0.5), (0.1, 0.8), (0.8, 0.1)])
def test_an_equal_ratio_at_any_selection_rate_is_seldom_called_higher(size, overlap, before, after):
    random, line = np.random.default_rng(0), np.repeat([0, 1], size)
    people, totals = np.ones(2 * size, dtype=int), np.array([size, size, 0])
    placement = Placement(Cohort(SimpleNamespace(counts=people), Head("g"), people), people > 0, line, 2, 3)
    view = View(Tally([Head("g")], np.array([0, 0]), ["A", "B"], totals, totals, [placement]), least=1)
    factor, called = np.where(line, 1, 0.6), 0
    for _ in range(400):
        first, second, shared = random.random((3, 2 * size))
        old, new = first < before * factor, np.where(shared < overlap, first, second) < after * factor
        called += any(improvement_p([view], worst, old, new) < 0.05 for worst in widest_pairs(view, old))
    assert called <= 20


@pytest.mark.slow
def test_a_planted_better_candidate_is_found():
    frames = (scored(seed, 2000, old=0.6, same=0.6, new=0) for seed in range(20))
    marks = [
        [each.marked for each in compare(frame, POLICY, ["old", "same", "new"]).candidates]
        for frame in frames
    ]
    assert np.sum(marks, axis=0)[2] >= 19
    assert np.sum(marks, axis=0)[1] <= 1


def test_an_even_but_inaccurate_candidate_is_not_marked():
    frame = scored(0, 2000, old=0.6).assign(coin=np.random.default_rng(1).normal(size=2000))
    coin = compare(frame, POLICY, ["old", "coin"]).candidates[1]
    assert coin.ratio_p < 0.001
    assert (coin.marked, coin.conclusion.endswith("significantly less accurate")) == (False, True)


def test_a_few_labels_are_not_evidence_of_no_loss():
    frame = scored(0, 2000, old=0.6, new=0)
    frame["y"] = frame.y.astype(float).where(frame.index < 12)
    comparison = compare(frame, POLICY, ["old", "new"])
    assert comparison.labelled_rows == 12
    assert not comparison.candidates[1].marked
    assert comparison.candidates[1].conclusion.endswith("not ruled out")


def test_without_a_label_nothing_is_marked():
    comparison = compare(scored(0, 2000, old=0.6, new=0), POLICY | {"label": None}, ["old", "new"])
    assert [(each.marked, each.accuracy) for each in comparison.candidates] == [(False, None)] * 2
    assert "nothing is marked" in comparison.notes[0]


def test_moving_the_gap_to_another_attribute_is_no_improvement():
    frame = scored(0, 4000, old=0.6, new=0).assign(h=lambda rows: rows.index % 2)
    frame["new"] -= 0.6 * frame.h
    new = compare(frame, POLICY | {"groups": ["g", "h"]}, ["old", "new"]).candidates[1]
    assert (new.table, new.marked) == ("h", False)


def test_the_worst_ratio_is_sought_in_the_checks_segments():
    frame = scored(0, 2000, old=0, new=0).assign(job=lambda rows: np.where(rows.index % 2, "x", "y"))
    frame["old"] -= (frame.job == "y") & (frame.g == "B")
    old, new = compare(
        frame, POLICY | {"checks": {"disparate_impact": {"by": "job"}}}, ["old", "new"]
    ).candidates
    assert (old.table, old.group, new.marked) == ("g (job = y)", "B", True)


def test_a_window_is_dropped():
    frame, windowed = scored(0, 500, old=0.6, new=0), {"disparate_impact": {"window": {"runs": 5}}}
    assert compare(frame, POLICY | {"checks": windowed}, ["old", "new"]) == compare(
        frame, POLICY, ["old", "new"]
    )


def test_tiny_groups_and_nobody_selected():
    comparison = compare(scored(0, 30, old=2, new=0), POLICY, ["old", "new", "new:99"])
    assert not any(each.marked for each in comparison.candidates)
    assert (comparison.candidates[2].status, comparison.candidates[2].worst_ratio) == ("fail", None)


def test_only_rows_that_all_decided_are_compared():
    frame = scored(0, 500, old=0, new=0)
    frame.loc[:99, "new"] = np.nan
    with pytest.raises(DataError, match="missing"):
        compare(frame, POLICY, ["old", "new"])
    policy = POLICY | {"decision": POLICY["decision"] | {"missing": "exclude"}}
    comparison = compare(frame, policy, ["old", "new"])
    assert comparison.rows == 400
    assert comparison.candidates[0].selection_rate == pytest.approx((frame.old[100:] >= 0).mean())


def test_a_candidate_may_have_a_test_of_its_own():
    frame = scored(0, 500, old=0.5).assign(risk=lambda rows: -rows.old)
    frame["a:b"] = frame.old
    frame["word"] = np.where(frame.old >= 0, "go", "stop")
    named = compare(frame, POLICY, {"first": "old", "second": {"column": "risk", "at_most": 0}})
    typed = compare(frame, POLICY, ["old", "risk:at_most=0", "word:one_of=go,yes", "a:b"])
    assert len({(each.worst_ratio, each.accuracy) for each in (*named.candidates, *typed.candidates)}) == 1


def test_one_scan_serves_every_candidate_across_a_join(tmp_path, monkeypatch):
    frame = scored(0, 500, a=0, b=0, c=0, d=0, e=0).reset_index()
    frame[["index", "g"]].to_csv(tmp_path / "people.csv", index=False)
    frame.drop(columns="g").to_csv(tmp_path / "rows.csv", index=False)
    scans, scan = [], Scanner._scan
    monkeypatch.setattr(Scanner, "_scan", lambda self, need: scans.append(need) or scan(self, need))
    policy = POLICY | {"data": {"attributes": {"path": str(tmp_path / "people.csv"), "key": "index"}}}
    assert len(compare(tmp_path / "rows.csv", policy, list("abcde")).candidates) == 5
    assert len(scans) == 1


@pytest.mark.parametrize(
    ("columns", "error", "message"),
    [
        (["old"], PolicyError, "two or more"),
        (["old", "old"], PolicyError, "different"),
        (["old", "neww"], DataError, "Did you mean 'new'"),
        (["old", "new:at_lest=1"], PolicyError, "Did you mean 'at_least'"),
    ],
)
def test_bad_candidates(columns, error, message):
    with pytest.raises(error, match=message):
        compare(scored(0, 100, old=0, new=0), POLICY, columns)
