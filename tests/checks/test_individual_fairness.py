import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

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
from tests.support import codes, lines_of, on_engine  # noqa: F401

CHECK = "individual_fairness"
OPTIONS = {"score": "score", "features": {"u": 1, "v": 2}, "lipschitz": 1}
SAMPLED = {
    "score": "score",
    "missing": "exclude",
    "features": ["skill", "member"],
    "lipschitz": 0.3,
    "sample": 200,
}


def scored(rng, sizes, bonus=0.0, noise=0.0):
    """The score rises at exactly the bound along u."""
    g = groups_of(*sizes)
    u, v = rng.normal(size=(2, len(g)))
    return {"g": g, "u": u, "v": v, "score": u + bonus * (g == "A") + noise * rng.normal(size=len(g))}


@pytest.mark.parametrize("declared", [True, False])
def test_agrees_with_all_the_distances(declared):
    frame = pd.DataFrame(scored(np.random.default_rng(0), (300, 200, 50), bonus=0.1, noise=0.05))
    table = only_table(judge(frame, CHECK, OPTIONS if declared else {**OPTIONS, "features": ["u", "v"]}))
    points = frame[["u", "v"]] / ([1, 2] if declared else frame[["u", "v"]].std(ddof=0))
    distance, gap = cdist(points, points), cdist(frame[["score"]], frame[["score"]])
    np.fill_diagonal(distance, np.inf)
    same = np.equal.outer(*[frame.g.to_numpy()] * 2)
    for kind, allowed in (("within", same), ("across", ~same)):
        nearest = np.argsort(np.where(allowed, distance, np.inf), axis=1)[:, :5]
        broken = pd.Series(np.take_along_axis(gap > distance, nearest, axis=1).mean(axis=1))
        assert [row[kind] for row in table.groups[:-1]] == pytest.approx(
            broken.groupby(frame.g).mean().tolist()
        )
        assert table.details[kind] == pytest.approx(broken.mean())


def test_a_bonus_for_one_group_breaks_pairs_across_groups_only():
    frame = pd.DataFrame(scored(np.random.default_rng(1), (30_000, 20_000), bonus=0.3))
    result = judge(frame, CHECK, {**OPTIONS, "sample": 1000})
    assert codes(result, "fail") == ["unlike_scores_across"] * 2
    rows = lines_of(only_table(result))
    assert rows["A"]["sampled"] + rows["B"]["sampled"] == 1000
    assert rows["A"]["sampled"] == pytest.approx(600, abs=60)
    assert rows["A"]["within"] == 0
    assert len(result.to_json()) < 6000
    other = judge(frame, CHECK, {**OPTIONS, "sample": 1000, "seed": 1})
    assert only_table(other).details != only_table(result).details


def test_a_score_exactly_on_the_bound_passes():
    frame = pd.DataFrame(scored(np.random.default_rng(2), (500, 500))).assign(v=0)
    assert judge(frame, CHECK, OPTIONS).checks[0].observed == 0


def test_people_with_the_same_features_are_each_others_neighbours():
    rows = [(g, u, 0, score, 500) for g in "AB" for u in range(5) for score in (0, 0.5)]
    frame = pd.DataFrame(rows, columns=["g", "u", "v", "score", "n"])
    result = judge(frame, CHECK, OPTIONS, data={"count": "n"})
    assert only_table(result).details == pytest.approx({"within": 500 / 999, "across": 0.5})
    assert result.status == "fail"


def test_the_engine_returns_a_bounded_sample_of_the_rows_in_scope(monkeypatch):
    fetched, group = [], FrameEngine.group

    def counting(*given):
        for rows in group(*given):
            fetched.append(len(rows))
            yield rows

    monkeypatch.setattr(FrameEngine, "group", counting)
    frame = pd.DataFrame(scored(np.random.default_rng(3), (25_000, 25_000))).assign(
        lot=np.arange(50_000) % 50
    )
    result = judge(
        frame, CHECK, {**OPTIONS, "sample": 200}, data={"where": [{"column": "lot", "one_of": [7]}]}
    )
    assert sum(row["sampled"] for row in only_table(result).groups) == 200
    assert max(fetched) < 600


def test_rows_with_a_gap_are_accounted_for():
    frame = people().assign(skill=lambda rows: rows.skill.where(rows.index % 9 > 0))
    result = judge(frame, CHECK, SAMPLED)
    assert result.accounting.excluded == (frame.skill.isna() | frame.score.isna()).sum()
    assert sum(row["total"] for row in only_table(result).groups) == result.accounting.judged


def test_absent_evidence_never_passes():
    assert "no_evidence" in codes(judge(people().assign(g="A"), CHECK, SAMPLED), "fail")
    assert "no_evidence" in codes(judge(people().assign(g=None), CHECK, SAMPLED), "fail")
    frame = pd.DataFrame(scored(np.random.default_rng(4), (5000, 5000, 1)))
    assert codes(judge(frame, CHECK, {**OPTIONS, "sample": 100}), "warn") == ["not_compared"]


def test_refuses_what_it_cannot_measure():
    with pytest.raises(PolicyError, match="is the score"):
        judge(people(), CHECK, {**SAMPLED, "features": "score"})
    with pytest.raises(PolicyError, match="positive unit"):
        judge(people(), CHECK, {**SAMPLED, "features": {"pay": 0}})
    with pytest.raises(DataError, match="text instead"):
        judge(people(), CHECK, {**SAMPLED, "features": "town"})
    with pytest.raises(DataError, match="infinite"):
        judge(people().assign(skill=lambda rows: 1 / rows.good), CHECK, SAMPLED)


def trial_tables(trials, max_share=0.05, **model):
    options = {**OPTIONS, "sample": 50_000, "max_share": max_share}
    return simulate(lambda rng: scored(rng, (100, 100), **model), CHECK, options, trials)


def rate_at_the_limit(trials):
    """The share of failures when `max_share` is the share of pairs that noise breaks on average."""
    share = np.mean([table.details["across"] for table in trial_tables(trials, noise=0.05)])
    assert share > 0.03
    return np.mean([table.status == "fail" for table in trial_tables(trials, share, noise=0.05)])


@pytest.mark.slow
def test_false_failures_stay_below_alpha():
    assert rate_at_the_limit(150) <= 0.05


def test_catches_a_bonus():
    assert np.mean([table.status == "fail" for table in trial_tables(40, bonus=0.3)]) > 0.9


@each_kind_of_engine
def test_every_engine_draws_the_same_people(on_engine):  # noqa: F811
    assert_engine_agrees(on_engine, CHECK, SAMPLED)


def test_order_and_aggregation_do_not_matter():
    assert_order_and_aggregation_do_not_matter(CHECK, {**SAMPLED, "by": "site"})
