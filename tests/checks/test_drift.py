import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from fairness_checks import validate
from fairness_checks.errors import PolicyError, ReportError
from fairness_checks.stats.change import change_z
from tests.checks.trials import share_flagged, trials_frame, trials_policy
from tests.support import ROOT, codes, frame_of, lines_of, on_engine  # noqa: F401

POLICY = {"data": {"count": "n"}, "groups": "g", "decision": "hired"}
EVEN = {"a": (4900, 10_000), "b": (5000, 10_000)}


def frame(counts):
    """Counts by group, or a list of them, one for each department."""
    if isinstance(counts, dict):
        return frame_of(counts)
    return pd.concat(frame_of(each).assign(dept=at) for at, each in enumerate(counts))


@pytest.fixture
def drift(tmp_path):
    def run(before, now, stored=(), move=lambda data: data, **options):
        policy = {**POLICY, "checks": ["disparate_impact"], **dict(stored)}
        (tmp_path / "result.json").write_text(validate(frame(before), policy).to_json())
        options = {"baseline": str(tmp_path / "result.json"), **options}
        return validate(move(frame(now)), {**POLICY, "checks": [{"drift": options}]})

    return run


def line(result, group="a"):
    return lines_of(result.checks[0].tables[0])[group]


def test_a_drop_fails_while_still_above_four_fifths(drift):
    result = drift(EVEN, {"a": (4200, 10_000), "b": (5000, 10_000)})
    assert codes(result, "fail") == ["ratio_dropped"]
    assert result.checks[0].message.startswith(
        "g: a selected at 0.84 of b's rate, down from 0.98 in the baseline"
    )
    assert [line(result)[key] for key in ("ratio", "baseline_ratio", "change")] == pytest.approx(
        [0.84, 0.98, -0.14]
    )
    assert result.checks[0].observed == pytest.approx(0.14)


@pytest.mark.parametrize(
    ("before", "now", "status", "found"),
    [
        (EVEN, EVEN, "pass", []),
        (EVEN, {"a": (4400, 10_000), "b": (5000, 10_000)}, "pass", ["on_the_line"]),
        (EVEN, {"a": (4399, 10_000), "b": (5000, 10_000)}, "fail", ["ratio_dropped"]),
        (EVEN, {"a": (40, 100), "b": (50, 100)}, "warn", ["inconclusive"]),
        (
            {"a": (10, 20), "b": (10, 20)},
            {"a": (4000, 10_000), "b": (5000, 10_000)},
            "pass",
            ["inconclusive"],
        ),
        ({"a": (3000, 10_000), "b": (5000, 10_000)}, EVEN, "pass", []),
        ({"a": (3000, 10_000), "b": (5000, 10_000)}, {"a": (3000, 10_000), "b": (5000, 10_000)}, "pass", []),
        (EVEN, {"a": (5000, 10_000), "b": (4000, 10_000)}, "fail", ["ratio_dropped"]),
        (EVEN, {"a": (0, 30), "b": (12, 30)}, "fail", ["ratio_dropped"]),
        (EVEN, {"a": (0, 30), "b": (0, 30)}, "fail", ["no_evidence"]),
        ({"a": (0, 30), "b": (0, 30)}, EVEN, "fail", ["no_evidence"]),
    ],
)
def test_verdicts(drift, before, now, status, found):
    result = drift(before, now)
    assert (result.status, codes(result, status)) == (status, found)


def test_the_change_test_is_the_least_pearson_misfit():
    now, before = (30, 120, 55, 110), (480, 1000, 510, 1000)

    def misfit(ratio):
        total = 0
        for x, n, y, m in (now, before):
            rate = optimize.minimize_scalar(
                lambda p, x=x, n=n, y=y, m=m: -stats.binom.logpmf([x, y], [n, m], [ratio * p, p]).sum(),
                bounds=(0.01, 0.99),
            ).x
            total += sum(
                (k - size * p) ** 2 / (size * p * (1 - p))
                for k, size, p in ((x, n, ratio * rate), (y, m, rate))
            )
        return total

    expected = -(optimize.minimize_scalar(misfit, bounds=(0.5, 0.95)).fun ** 0.5)
    assert change_z(*(np.array(each)[:, None] for each in (now, before)))[0] == pytest.approx(
        expected, rel=1e-3
    )


def test_changes_in_who_applies_are_reported(drift):
    result = drift(EVEN, {"a": (2450, 5000), "b": (5000, 10_000), None: (2500, 5000)})
    assert [found.message for found in result.findings("pass")] == [
        "g: a went from 50.0% to 25.0% of the rows"
    ]
    assert codes(result, "warn") == ["unknown_share_changed"]
    assert (line(result, "(unknown)")["baseline_share"], line(result, "(unknown)")["share"]) == (0, 0.25)


def test_a_group_in_one_run_only_does_not_pass(drift):
    more = {**EVEN, "c": (10, 100)}
    new, gone = drift(EVEN, more), drift(more, EVEN)
    assert (codes(new, "warn"), line(new, "c")["rate"], line(new, "c")["ratio"]) == (
        ["no_evidence"],
        0.1,
        None,
    )
    assert (codes(gone, "warn"), line(gone, "c")["total"]) == (["group_missing"], 0)


EASY_AND_HARD = [{"a": (600, 1000), "b": (600, 1000)}, {"a": (200, 1000), "b": (200, 1000)}]


@pytest.mark.parametrize("option", ["by", "within"])
@pytest.mark.parametrize(
    ("easy", "hard", "mix", "rates"),
    [
        ((300, 500), (300, 1500), -0.25, 0),
        ((450, 1000), (150, 1000), 0, -0.25),
        ((150, 500), (150, 1500), -0.1875, -0.4375),
        ((0, 0), (400, 2000), -0.5, 0),
    ],
)
def test_a_move_is_split_into_mix_and_rates(drift, option, easy, hard, mix, rates):
    now = [{"a": easy, "b": (600, 1000)}, {"a": hard, "b": (200, 1000)}]
    result = drift(EASY_AND_HARD, now, {"checks": [{"disparate_impact": {option: "dept"}}]}, within="dept")
    assert [line(result)[key] for key in ("mix_effect", "rate_effect")] == pytest.approx([mix, rates])
    assert line(result)["change"] == pytest.approx(mix + rates)
    assert f"{mix:+.2f} from the mix of dept" in result.checks[0].message


def test_segments_are_compared_with_their_own_past(drift):
    now = [{"a": (600, 1000), "b": (600, 1000)}, {"a": (100, 1000), "b": (200, 1000)}, EVEN]
    result = drift(EASY_AND_HARD, now, {"checks": [{"disparate_impact": {"by": "dept"}}]}, by="dept")
    assert [table.status for table in result.checks[0].tables] == ["pass", "fail", "pass"]
    assert result.checks[0].message.endswith("nothing to compare in 1 segment")


@pytest.mark.parametrize(
    ("stored", "now", "options", "problem"),
    [
        ({"decision": {"column": "hired", "above": 0.5}}, EVEN, {}, "another decision or cutoff"),
        ({"groups": {"sex": "g"}}, EVEN, {}, "defines the groups differently"),
        ({"checks": ["min_group_count"]}, EVEN, {}, "no selection rates for 'g'"),
        ({}, EASY_AND_HARD, {"within": "dept"}, r"with `by: \[dept\]`"),
        ({}, {"x": (5, 10), "y": (5, 10)}, {}, "has the groups 'a', 'b' for 'g', and not 'x', 'y'"),
    ],
)
def test_a_mismatched_baseline_is_an_error(drift, stored, now, options, problem):
    with pytest.raises(PolicyError, match=problem):
        drift(EVEN, now, stored, **options)


def test_a_baseline_under_other_filters_is_noted(drift):
    result = drift(EVEN, EVEN, {"data": {"count": "n", "where": {"column": "g", "none_of": "c"}}})
    assert "other `where` filters" in result.checks[0].notes[1]


@pytest.mark.parametrize("content", [None, "", "{}", "[1]"])
def test_a_missing_or_damaged_baseline_is_an_error(drift, tmp_path, content):
    if content is not None:
        (tmp_path / "other.json").write_text(content)
    with pytest.raises(ReportError, match="`baseline` of drift"):
        drift(EVEN, EVEN, baseline=str(tmp_path / "other.json"))


def test_the_shipped_baseline_is_what_its_policy_gives():
    stored = json.loads((ROOT / "configs/data/release/result.json").read_text())
    fresh = validate(None, ROOT / "configs/data/release/holdout.yml")
    assert stored["fingerprint"] == fresh.fingerprint


def test_every_engine_agrees(drift, on_engine):  # noqa: F811
    assert line(drift(EVEN, {"a": (42, 100), "b": (50, 100)}, move=on_engine))["change"] == pytest.approx(
        -0.14
    )


def simulate(folder, trials, size_before, size_now, before, now=None):
    generator = np.random.default_rng(31)
    old, new = (
        trials_frame(generator.binomial(size, rates, (trials, len(rates))), size)
        for size, rates in ((size_before, before), (size_now, now or before))
    )
    (folder / "result.json").write_text(
        validate(old, trials_policy(POLICY, "disparate_impact", trials)).to_json()
    )
    return validate(new, trials_policy(POLICY, "drift", trials, baseline=str(folder)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "scenario",
    [
        (5000, 200, [0.3, 0.3]),
        (200, 5000, [0.21, 0.3]),
        (300, 300, [0.24, 0.3, 0.3, 0.27, 0.2, 0.3]),
        (2000, [8, 500], [0.85, 0.97]),
    ],
)
def test_false_alarms_are_rare(tmp_path, scenario):
    assert share_flagged(simulate(tmp_path, 1500, *scenario)) <= 0.05


@pytest.mark.slow
def test_a_planted_drop_is_caught(tmp_path):
    assert share_flagged(simulate(tmp_path, 100, 5000, 2000, [0.38, 0.4], [0.3, 0.4])) >= 0.95
