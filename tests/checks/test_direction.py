"""Warnings, harms, high rates and unshared alpha, against SciPy, statsmodels and plain fractions."""

import random
from fractions import Fraction
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.proportion import confint_proportions_2indep

from fairness_checks import DataError, PolicyError, validate
from fairness_checks.candidates import compare
from fairness_checks.exports.ll144 import ll144_tables
from fairness_checks.exports.spreadsheets import tables_csv
from tests.support import cli, codes, frame_of, judge_counts, lines_of, on_engine  # noqa: F401

HARM = {"data": {"count": "n"}, "groups": "g", "decision": {"column": "laid_off", "adverse": True}}
LAYOFFS = {"old": (45, 300), "young": (15, 300)}


def harms(counts):
    """{group: (harmed, total)} as an aggregated table."""
    return frame_of(counts).rename(columns={"hired": "laid_off"})


def judge_harms(counts, check="disparate_impact", **options):
    frame = harms(counts) if isinstance(counts, dict) else counts
    return validate(frame, {**HARM, "checks": [{check: options}]})


def by_dept(*departments):
    return pd.concat(harms(counts).assign(dept=at) for at, counts in enumerate(departments))


def rows_of(result, table=0):
    return lines_of(result.checks[0].tables[table])


def expected_findings(counts, adverse):
    """Each flagged group's code. Every group is large, so the pairs share alpha equally."""
    found = {}
    for (low, (x, n)), (_, (y, m)) in permutations(counts.items(), 2):
        adjusted = (
            stats.fisher_exact([[x, n - x], [y, m - y]], "less").pvalue * len(counts) * (len(counts) - 1)
        )
        good, bad = (Fraction(x, n), Fraction(y, m)), (Fraction(m - y, m), Fraction(n - x, n))
        judged, other = (bad, good) if adverse else (good, bad)
        is_low = judged[0] < Fraction(4, 5) * judged[1]
        firm = adjusted < 0.05 and Fraction(x + 1, n) <= Fraction(y - 1, m)
        rank = 3 * (is_low and firm) or 2 * (is_low and adjusted < 0.3) or firm * (2 * other[0] <= other[1])
        found[low] = max(found.get(low, 0), rank)
    names = {3: "below_threshold", 2: "inconclusive", 1: "adverse_gap"}
    return {group: names[rank] for group, rank in found.items() if rank}


@pytest.mark.parametrize("adverse", [False, True])
def test_random_tables_get_the_rule(adverse):
    rng, seen = random.Random(13), set()
    for _ in range(150):
        base, spread = rng.choice([0.1, 0.5, 0.9]), rng.choice([0.04, 0.09])
        sizes = [rng.choice([40, 150, 900]) for _ in range(rng.randint(2, 4))]
        counts = {
            f"g{at}": (round(n * (base + rng.uniform(-spread, spread))), n) for at, n in enumerate(sizes)
        }
        turned = {group: (n - x, n) for group, (x, n) in counts.items()}
        result = judge_harms(turned) if adverse else judge_counts(counts)
        found = {each.group: each.code for status in ("warn", "fail") for each in result.findings(status)}
        assert found == expected_findings(counts, adverse), counts
        seen |= set(found.values())
    assert seen == {"below_threshold", "inconclusive", "adverse_gap"}


def test_a_pair_without_the_reference_can_warn():
    result = judge_counts({"A": (16, 31), "B": (500, 1000), "C": (38, 100)})
    [warning] = result.findings("warn")
    assert (result.checks[0].tables[0].reference, warning.group, warning.versus) == ("A", "C", "B")


def test_a_note_is_counted_and_never_denied():
    [check] = judge_counts({"A": (150, 500), "B": (150, 500), "C": (0, 6), "D": (1, 7)}).checks
    assert (check.status, check.observed) == ("pass", 0)
    assert check.message == "Nothing fails in 1 table; the lowest ratio is 0.00; 2 low ratios could be chance"


def test_a_small_batch_that_passes_says_what_it_could_detect():
    assert (
        "could reliably detect only a ratio of roughly 0.4"
        in judge_counts({"A": (30, 100), "B": (29, 100)}).checks[0].notes[0]
    )
    assert not judge_counts({"A": (3000, 10_000), "B": (2900, 10_000)}).checks[0].notes


def test_a_rows_adjusted_p_is_its_findings():
    result = judge_counts({"A": (200, 400), "B": (36, 120), "C": (190, 400)})
    p = 6 * stats.fisher_exact([[36, 84], [200, 200]], "less").pvalue
    assert rows_of(result)["B"]["adjusted_p"] == pytest.approx(p) == next(result.findings("fail")).adjusted_p


def test_a_harm_has_its_own_figures_on_every_engine(on_engine):  # noqa: F811
    result = validate(on_engine(harms(LAYOFFS)), {**HARM, "checks": ["disparate_impact"]})
    row = rows_of(result)["old"]
    keys = ("selected", "rate", "adverse", "adverse_rate", "ratio", "shortfall")
    # 18 layoffs would be a ratio of 15/18, and 19 one of 0.79.
    assert [row[key] for key in keys] == pytest.approx([255, 0.85, 45, 0.15, 1 / 3, 27])
    limits = confint_proportions_2indep(15, 300, 45, 300, compare="ratio", method="score", correction=False)
    assert row["interval"] == pytest.approx(limits, rel=1e-5)
    assert "old: laid_off at 3.0 times the rate of young" in result.checks[0].message
    assert [column.key for column in result.checks[0].columns[2:4]] == ["adverse", "adverse_rate"]


@pytest.mark.parametrize(
    ("counts", "options", "status", "ratio"),
    [
        ({"old": (30, 300), "young": (0, 300)}, {}, "fail", 0),
        ({"old": (0, 300), "young": (0, 300)}, {}, "fail", 1),
        ({"old": (0, 300), "young": (0, 300)}, {"allow_all_selected": True}, "pass", 1),
        ({"old": (300, 300), "young": (300, 300)}, {}, "fail", None),
        ({"old": (5000, 50_000), "young": (4000, 50_000)}, {}, "pass", 0.8),
        ({"old": (5001, 50_000), "young": (4000, 50_000)}, {}, "fail", 4000 / 5001),
        (LAYOFFS, {"reference": "overall"}, "fail", 2 / 3),
        (LAYOFFS, {"reference": "overall", "evidence": "interval_below"}, "fail", 2 / 3),
        (LAYOFFS, {"reference": "old"}, "warn", 1),
        (LAYOFFS, {"evidence": "interval_below"}, "fail", 1 / 3),
        ({"old": (15, 300), "young": (15, 300)}, {"evidence": "interval_above"}, "fail", 1),
        ({"old": (1500, 30_000), "young": (1500, 30_000)}, {"evidence": "interval_above"}, "pass", 1),
    ],
)
def test_harms_at_the_edges(counts, options, status, ratio):
    result = judge_harms(counts, **options)
    assert (result.status, rows_of(result)["old"]["ratio"]) == (status, pytest.approx(ratio))


def test_an_interval_to_the_overall_rate_of_harm_is_that_to_the_rest_moved():
    rest = np.array(rows_of(judge_harms(LAYOFFS))["old"]["interval"])
    assert rows_of(judge_harms(LAYOFFS, reference="overall"))["old"]["interval"] == pytest.approx(
        0.5 + rest / 2
    )


@pytest.mark.parametrize("option", ["within", "by"])
def test_harms_within_strata_are_mantel_haenszels(option):
    frame = by_dept({"old": (30, 100), "young": (24, 200)}, {"old": (12, 300), "young": (1, 100)})
    row = rows_of(judge_harms(frame, **{option: "dept"}), -1)["old"]
    oracle = StratifiedTable([[[24, 176], [30, 70]], [[1, 99], [12, 288]]])
    assert row["ratio"] == pytest.approx(oracle.riskratio_pooled)
    assert row["expected_adverse"] == pytest.approx(54 / 3 + 13 * 3 / 4)
    assert row["interval"][0] < row["ratio"] < row["interval"][1] < 0.8


@pytest.mark.parametrize("option", ["within", "by"])
def test_a_gap_in_high_rates_warns_within_strata(option):
    frame = pd.concat(frame_of({"old": (44, 50), "young": (49, 50)}).assign(dept=at) for at in range(10))
    policy = {**HARM, "decision": "hired", "checks": [{"disparate_impact": {option: "dept"}}]}
    [warning] = validate(frame, policy).findings("warn")
    assert (warning.code, warning.details["other_ratio"]) == ("adverse_gap", pytest.approx(1 / 6))


def test_layoffs_hidden_among_the_unknown_are_seen():
    counts = {"old": (15, 270), "young": (15, 300), None: (30, 150)}
    result = judge_harms(counts, "unknown_bucket")
    row = rows_of(result)["old"]
    assert (codes(result, "fail"), row["worst_case_ratio"]) == (
        ["skewed"],
        pytest.approx((15 / 420) / (45 / 300)),
    )
    moves = [(a, b) for a in range(31) for b in range(121) if 15 / (300 + b) < 0.8 * (15 + a) / (270 + a)]
    assert row["tipping_point"] == min(map(sum, moves))


def test_a_harm_drifts(tmp_path):
    before = by_dept({"old": (50, 1000), "young": (50, 1000)}, {"old": (200, 1000), "young": (200, 1000)})
    (tmp_path / "result.json").write_text(judge_harms(before, by="dept").to_json())
    now = by_dept({"old": (100, 1000), "young": (50, 1000)}, {"old": (400, 1000), "young": (200, 1000)})
    result = judge_harms(now, "drift", baseline=str(tmp_path), within="dept")
    row = rows_of(result)["old"]
    assert codes(result, "fail") == ["ratio_dropped"]
    assert [row[key] for key in ("change", "mix_effect", "rate_effect")] == pytest.approx([-0.5, 0, -0.5])
    spared = {**HARM, "decision": {"column": "laid_off", "adverse": False}}
    with pytest.raises(PolicyError, match="another decision"):
        validate(now, {**spared, "checks": [{"drift": {"baseline": str(tmp_path)}}]})


def risks():
    rng = np.random.default_rng(5)
    group = rng.integers(2, size=4000)
    return pd.DataFrame(
        {
            "g": group,
            "risk": np.round(rng.normal(5 + group / 2, 1), 1),
            "fair": np.round(rng.normal(5, 1, 4000), 1),
        }
    )


RISK = {"groups": "g", "decision": {"column": "risk", "at_least": 7, "adverse": True}}


def test_a_sweep_of_a_harm_follows_its_ratio():
    frame = risks()
    curve = validate(frame, {**RISK, "checks": ["threshold_sweep"]}).checks[0].tables[0].curves[0]
    for cutoff, ratio in curve.points:
        rates = (frame.risk >= cutoff).groupby(frame.g).mean()
        assert ratio == pytest.approx(rates.min() / rates.max())


def test_candidates_inherit_the_harm():
    frame = risks()
    first, second = compare(frame, {**RISK, "checks": ["disparate_impact"]}, ["risk", "fair:6"]).candidates
    rates = (frame.risk >= 7).groupby(frame.g).mean()
    assert (first.group, first.worst_ratio) == ("1", pytest.approx(rates[0] / rates[1]))
    assert (first.status, second.status, second.ratio_p < 0.05) == ("fail", "pass", True)


def test_error_rates_are_the_same_however_the_decision_is_stated():
    policy = {"groups": "g", "label": {"column": "fair", "below": 5}, "checks": ["equalized_odds"]}
    as_harm = validate(risks(), policy | RISK)
    assert as_harm.checks == validate(risks(), policy | {"decision": {"column": "risk", "below": 7}}).checks


def test_exports_show_harms_and_hide_small_ones():
    frame = pd.concat(harms({"F": (3, 300), "M": (45, 300)}).assign(race=race) for race in "xy")
    groups = {"sex": "g", "race": "race", "both": ["sex", "race"]}
    result = validate(frame, {**HARM, "groups": groups, "checks": ["disparate_impact"]})
    assert ",adverse,adverse_rate," in tables_csv(result)
    assert ",600,6," in tables_csv(result)
    assert ",6," not in tables_csv(result, 10)
    assert "Someone is selected unless 'laid_off' is yes" in ll144_tables(result, 10)


@pytest.mark.parametrize("column", ["laid_off", "Terminated", "isDenied", "loan rejected", "not_hired"])
def test_a_bare_harm_must_say_its_direction(column):
    frame = frame_of(LAYOFFS).rename(columns={"hired": column})
    policy = {**HARM, "checks": ["disparate_impact"]}
    with pytest.raises(PolicyError, match="adverse: true"):
        validate(frame, policy | {"decision": column})
    for adverse, behind in ((True, "old"), (False, "young")):
        result = validate(frame, policy | {"decision": {"column": column, "adverse": adverse}})
        assert next(result.findings("fail")).group == behind


def test_lint_asks_for_the_direction(tmp_path):
    (tmp_path / "p.yml").write_text("groups: g\ndecision: denied\nchecks: [disparate_impact]\n")
    done = cli("lint", tmp_path / "p.yml")
    assert (done.returncode, "adverse: true" in done.stderr) == (2, True)


def test_a_mistyped_or_missing_harm_is_not_spared():
    frame = pd.DataFrame(
        {"g": list("ab") * 50, "action": ["kept", "terminatd", "terminated", None, "kept"] * 20}
    )
    decision = {"column": "action", "one_of": ["terminated"], "adverse": True, "missing": "unfavorable"}
    policy = {"groups": "g", "decision": decision, "checks": ["disparate_impact"]}
    with pytest.raises(DataError, match="terminatd"):
        validate(frame, policy)
    assert rows_of(validate(frame.replace("terminatd", "terminated"), policy))["a"]["adverse"] == 30
    with pytest.raises(PolicyError, match="listed as favourable"):
        validate(frame, policy | {"decision": {"column": "action", "favourable": ["kept"], "adverse": True}})


SIX = {"A": (156, 300), "B": (128, 300), **dict.fromkeys("CDEF", (50, 100))}


def test_two_standard_deviations_share_nothing():
    assert not judge_counts(SIX, min_ratio=1, reference="A").blocked
    result = judge_counts(SIX, min_ratio=1, reference="A", adjust="none")
    [failure] = result.findings("fail")
    assert failure.adjusted_p == pytest.approx(
        2 * stats.fisher_exact([[128, 172], [156, 144]], "less").pvalue
    )
    assert [rows_of(result)["B"][key] for key in ("expected", "shortfall_to_parity")] == [142, 14]
    assert [column.key for column in result.checks[0].columns[-2:]] == ["expected", "shortfall_to_parity"]


def test_unshared_alpha_ignores_segments_and_other_pairs():
    frame = pd.concat(frame_of(SIX).assign(dept=at) for at in range(4))
    policy = {**HARM, "decision": "hired"}
    options = {"min_ratio": 1, "adjust": "none", "reference": "A", "by": "dept"}
    assert len(codes(validate(frame, policy | {"checks": [{"disparate_impact": options}]}), "fail")) == 5
    assert judge_counts(SIX, min_ratio=1, reference="B", adjust="none").status == "pass"


def test_a_p_that_is_exactly_on_its_level_is_not_under_it():
    # p is 3/120, and each of the two pairs has 1/40.
    assert not judge_counts({"A": (0, 2), "B": (13, 14)}).blocked


def test_unshared_alpha_within_strata_tests_the_reference_whoever_leads():
    first = {"A": (600, 1000), "B": (540, 1000)}
    second = {"A": (20, 100), "B": (18, 100), "C": (8, 30)}
    frame = pd.concat(frame_of(counts).assign(dept=at) for at, counts in enumerate((first, second)))
    options = {"min_ratio": 1, "adjust": "none", "within": "dept"}
    result = validate(frame, {**HARM, "decision": "hired", "checks": [{"disparate_impact": options}]})
    assert [(found.group, found.versus) for found in result.findings("fail")] == [("B", "A")]
