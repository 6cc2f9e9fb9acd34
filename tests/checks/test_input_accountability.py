import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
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

CHECK = "input_accountability"
OPTIONS = {"features": ["score", "pay", "member"], "target": "skill"}


@pytest.mark.parametrize(("feature", "target"), [("score", "skill"), ("member", "pay"), ("skill", "member")])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_agrees_with_statsmodels(feature, target, offset):
    frame = people()
    moved = frame.assign(skill=frame.skill + offset, pay=frame.pay + offset)
    table = only_table(judge(moved, CHECK, {"features": feature, "target": target}))
    known = frame.dropna(subset=["g", feature]).astype({"member": float})
    model = smf.ols(f"{feature} ~ {target} + C(g)", known)
    robust, classical = model.fit(cov_type="HC1"), model.fit()
    assert table.details["slope"] == pytest.approx(robust.params[target], rel=1e-4)
    for group in "BC":
        row, term = lines_of(table)[group], f"C(g)[T.{group}]"
        t = abs(robust.params[term]) / max(robust.bse[term], classical.bse[term])
        expected = {
            "coefficient": robust.params[term],
            "standard_error": robust.bse[term],
            "difference": robust.params[term] / known[feature].std(),
            "p_value": 2 * stats.t.sf(t, row["total"] - 1),
        }
        assert {key: row[key] for key in expected} == pytest.approx(expected, rel=1e-4, abs=1e-40)


def applicants(rng, sizes=(500, 500), noise=0.0, errors="normal"):
    """Men are stronger. Grip follows strength alone; height follows sex too. `noise` blurs the target."""
    g = groups_of(*sizes)
    strength = rng.normal(1.0 * (g == "A"))
    return {
        "g": g,
        "strength": strength + noise * rng.normal(size=len(g)),
        "grip": 40 + 5 * strength + 4 * getattr(rng, errors)(size=len(g)),
        "height": 165 + 3 * strength + 4 * (g == "A") + 5 * rng.normal(size=len(g)),
    }


def test_height_is_flagged_and_grip_is_not_though_both_differ_by_sex():
    frame = pd.DataFrame(applicants(np.random.default_rng(0)))
    result = judge(frame, CHECK, {"features": ["grip", "height"], "target": "strength"})
    assert {table.metric: table.status for table in result.checks[0].tables} == {
        "grip": "pass",
        "height": "warn",
    }
    assert "at the same strength, B's height is" in result.checks[0].message
    assert judge(frame, "score_gap", {"score": "grip"}).status == "fail"


def rate(feature, trials, **model):
    options = {"features": feature, "target": "strength"}
    return flag_rate(lambda rng: applicants(rng, **model), CHECK, options, trials)


FAIR = {"large groups": {}, "skewed, small groups": {"sizes": (300, 30, 8, 3), "errors": "lognormal"}}


@pytest.mark.slow
@pytest.mark.parametrize("name", FAIR)
def test_false_flags_stay_below_alpha(name):
    assert rate("grip", 300, **FAIR[name]) <= 0.05


def test_catches_height():
    assert rate("height", 50) > 0.95


def test_a_noisy_target_flags_an_innocent_feature():
    assert rate("grip", 50, noise=1) > 0.9


def test_trivia_pass_in_a_huge_sample():
    frame = pd.DataFrame(applicants(np.random.default_rng(1))).assign(n=10**6)
    frame["copy"] = 0.1 * frame.strength
    result = judge(frame, CHECK, {"features": ["grip", "copy"], "target": "strength"}, data={"count": "n"})
    assert lines_of(result.checks[0].tables[0])["B"]["p_value"] < 1e-9
    assert result.status == "pass"


def test_the_group_itself_is_flagged_and_a_constant_is_not():
    frame = people().assign(is_b=lambda rows: rows.g == "B", same=0.1)
    tables = judge(frame, CHECK, {"features": ["is_b", "same"], "target": "skill"}).checks[0].tables
    assert [table.status for table in tables] == ["warn", "pass"]


@pytest.mark.parametrize(
    "change", [{"skill": 0.1}, {"skill": lambda rows: rows.g == "A"}, {"pay": np.nan}, {"g": "A"}]
)
def test_absent_evidence_never_passes(change):
    result = judge(
        people().assign(**change), CHECK, {"features": "pay", "target": "skill", "severity": "fail"}
    )
    assert codes(result, "fail") == ["no_evidence"]


def test_rows_without_a_target_or_a_feature_are_accounted_for():
    frame = people().assign(skill=lambda rows: rows.skill.where(rows.index % 9 > 0))
    [check] = judge(frame, CHECK, OPTIONS).checks
    assert check.accounting.excluded == frame.skill.isna().sum()
    absent = (frame.score.isna() & frame.skill.notna()).sum()
    assert check.notes == [f"The tables for 'score' leave out {absent} rows without it."]
    assert sum(row["total"] for row in check.tables[0].groups) == check.accounting.judged - absent


def test_refuses_what_it_cannot_regress():
    with pytest.raises(PolicyError, match="is the target"):
        judge(people(), CHECK, {"features": "skill", "target": "skill"})
    with pytest.raises(DataError, match="code the values as numbers"):
        judge(people(), CHECK, {"features": "site", "target": "skill"})
    with pytest.raises(DataError, match="infinite"):
        judge(people().assign(pay=lambda rows: 1 / rows.good), CHECK, OPTIONS)


@each_kind_of_engine
def test_every_engine_agrees(on_engine):  # noqa: F811
    assert_engine_agrees(on_engine, CHECK, {**OPTIONS, "features": ["score", "member"]})


def test_order_and_aggregation_do_not_matter():
    assert_order_and_aggregation_do_not_matter(CHECK, {**OPTIONS, "by": "site"})
