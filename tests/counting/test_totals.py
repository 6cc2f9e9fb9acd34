"""A table of totals gives the result of the people that it stands for."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from fairness_checks import DataError, PolicyError, validate
from tests.safety.batches import counts, judge

DATA = {"count": "n"}
CHECKS = [{"disparate_impact": {"by": "job"}}, "funnel", {"score_gap": {"score": "pay"}}]


def totals():
    draw = np.random.default_rng(3)
    frame = pd.DataFrame({"g": draw.choice(["A", "B", None], 120), "job": draw.choice(list("xyz"), 120)})
    frame = frame.assign(n=draw.integers(0, 30, 120), pay=draw.integers(10, 20, 120))
    frame["seen"] = draw.binomial(frame.n, np.where(frame.g == "A", 0.4, 0.7))
    return frame.assign(hired=draw.binomial(frame.seen, 0.5))


def test_totals_are_the_people_that_they_stand_for(on_engine):
    frame = totals()
    people = frame.loc[frame.index.repeat(frame.n)]
    place = people.groupby(level=0).cumcount()
    people = people.assign(seen=place < people.seen, hired=place < people.hired)
    where = {"where": {"column": "job", "none_of": "z"}}
    expected = judge(people, CHECKS, decision="hired", stages=["seen", "hired"], data=where)
    stages = [{"count": "seen"}, {"count": "hired"}]
    found = judge(on_engine(frame), CHECKS, decision={"count": "hired"}, stages=stages, data=DATA | where)
    assert found.to_dict()["checks"][:2] == expected.to_dict()["checks"][:2]
    assert found.checks[2].observed == pytest.approx(expected.checks[2].observed)
    assert (found.accounting, found.filtered) == (expected.accounting, expected.filtered)


@pytest.mark.parametrize("full", [1, 100])
def test_each_rate_is_rounded_to_people(on_engine, full):
    frame = totals().assign(percent=np.arange(120) % 21 * 5)
    frame["people"] = [
        int(Fraction(p * n, 100) + Fraction(1, 2)) for p, n in zip(frame.percent, frame.n, strict=True)
    ]
    rates = on_engine(frame.assign(rate=frame.percent * full / 100))
    found = judge(rates, decision={"rate": "rate", "range": [0, full]}, data=DATA)
    sums = frame.fillna({"g": "(unknown)"}).groupby("g")[["people", "n"]].sum()
    assert counts(found) == {group: tuple(row) for group, row in sums.iterrows()}


def two(n, hired, **more):
    return pd.DataFrame({"g": ["A"] * (len(n) - 1) + ["B"], "n": n, "hired": hired, **more})


@pytest.mark.parametrize(
    ("n", "hired", "key", "expected"),
    [
        (["1.500", "2.000,0"], ["300", "1.000"], "count", {"A": (300, 1500), "B": (1000, 2000)}),
        (["1e3", "1e3", "50"], ["0", "1e2", "5"], "count", {"A": (100, 2000), "B": (5, 50)}),
        (["1e3", "1e3", "50"], ["10%", "20.05%", "10%"], "rate", {"A": (301, 2000), "B": (5, 50)}),
        (["0", "40", "50"], ["", "10%", "10%"], "rate", {"A": (4, 40), "B": (5, 50)}),
        (["0", "40", "50"], ["", "4", "5"], "count", {"A": (4, 40), "B": (5, 50)}),
    ],
)
def test_figures_as_they_are_written(n, hired, key, expected):
    assert counts(judge(two(n, hired), decision={key: "hired"}, data=DATA)) == expected


@pytest.mark.parametrize(
    ("n", "hired", "decision", "says"),
    [
        # The group's sums are in order, and only one row is not.
        ([10, 90, 50], [11, 0, 5], {"count": "hired"}, "'hired' is greater than 'n' in 1 row"),
        ([0, 90, 50], [3, 10, 5], {"count": "hired"}, "'hired' is greater than 'n' in 1 row"),
        ([90, 50], [-1, 5], {"count": "hired"}, "'hired' is negative, fractional"),
        ([90, 50], [0.2, 0.1], {"count": "hired"}, "'hired' is negative, fractional"),
        ([90, 50], [None, 5], {"count": "hired"}, "missing .* in 90 rows"),
        ([90, 50], ["<5", "9"], {"count": "hired"}, "'hired' is suppressed in 1 row: '<5'"),
        (["*", "50"], [0, 9], {"count": "hired"}, r"'n' is suppressed in 1 row: '\*'"),
        ([90, 50], ["*", "9%"], {"rate": "hired"}, "'hired' is suppressed"),
        ([90, 50], ["low", "9%"], {"rate": "hired"}, "text instead of a number"),
        ([90, 50], [20, 0.5], {"rate": "hired"}, r"add `range: \[0, 100\]`"),
        ([90, 50], ["20%", "9%"], {"rate": "hired", "range": [0, 100]}, "`percent"),
        ([90, 50], [20, 9], "hired", "write `{count: hired}`"),
    ],
)
def test_figures_that_cannot_be_right(n, hired, decision, says):
    with pytest.raises(DataError, match=says):
        judge(two(n, hired), decision=decision, data=DATA)


def test_a_stage_cannot_pass_more_than_the_one_before():
    frame = two([50, 50, 50], [11, 0, 5], seen=[10, 40, 20])
    with pytest.raises(DataError, match="'hired' is greater than 'seen' in 1 row"):
        judge(frame, "funnel", decision=None, stages=[{"count": "seen"}, {"count": "hired"}], data=DATA)


def test_a_suppressed_count_out_of_scope_is_ignored():
    frame = two(["<5", "90", "50"], ["<5", "9", "5"], job=["small", "large", "large"])
    data = DATA | {"where": {"column": "job", "one_of": "large"}}
    assert counts(judge(frame, decision={"count": "hired"}, data=data)) == {"A": (9, 90), "B": (5, 50)}


def test_a_count_of_harms():
    frame = two([900, 900], [100, 30]).rename(columns={"hired": "laid_off"})
    with pytest.raises(PolicyError, match=r"\{count: laid_off, adverse: true\}"):
        judge(frame, decision={"count": "laid_off"}, data=DATA)
    result = judge(frame, decision={"count": "laid_off", "adverse": True}, data=DATA)
    assert (result.status, counts(result)) == ("fail", {"A": (800, 900), "B": (870, 900)})


@pytest.mark.parametrize(
    ("decision", "data", "says"),
    [
        ({"count": "hired"}, {}, "count: applicants"),
        ({"count": "n"}, DATA, "the column of everyone"),
        ({"count": "hired", "at_least": 1}, DATA, "takes no lists"),
        ({"count": "hired", "column": "g"}, DATA, "Remove `column`"),
        ({"count": "hired", "rate": "hired"}, DATA, "not both"),
    ],
)
def test_policies_that_cannot_be_right(decision, data, says):
    with pytest.raises(PolicyError, match=says):
        judge(two([9, 9], [1, 1]), decision=decision, data=data)


def test_the_stored_policy_runs_again():
    frame = two([90, 50], [9, 20])
    first = judge(frame, decision={"count": "hired"}, data=DATA)
    assert validate(frame, first.policy).policy_hash == first.policy_hash
