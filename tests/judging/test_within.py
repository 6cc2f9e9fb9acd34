import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fairness_checks import validate
from fairness_checks.errors import DataError, PolicyError
from fairness_checks.stats.stratified import (
    EXACT_BELOW,
    Layers,
    breslow_day,
    chi_squared_p,
    exact_p_less,
    mantel_haenszel,
)
from tests.checks.trials import share_flagged, trials_frame, trials_policy
from tests.support import ROOT, codes, judge_counts, lines_of, on_engine  # noqa: F401

REFERENCE = {
    table["id"]: table
    for table in json.loads((ROOT / "tests/reference/stratified.json").read_text())["tables"]
}
POLICY = {"data": {"count": "n"}, "groups": "g", "decision": "hired"}


def frame(strata):
    """A list of {group: (selected, total)}, or a mapping of them by stratum."""
    named = strata.items() if isinstance(strata, dict) else enumerate(strata)
    rows = [
        (name, group, hired, n)
        for name, counts in named
        for group, (x, total) in counts.items()
        for hired, n in ((1, x), (0, total - x))
    ]
    return pd.DataFrame(rows, columns=["dept", "g", "hired", "n"])


def judge(strata, **options):
    data = strata if isinstance(strata, pd.DataFrame) else frame(strata)
    return validate(data, {**POLICY, "checks": [{"disparate_impact": {"within": "dept", **options}}]})


def known(name):
    return [
        {group: (counts["selected"], counts["total"]) for group, counts in stratum.items()}
        for stratum in REFERENCE[name]["strata"]
    ]


def layers_of(name):
    shared = [(*each["group"], *each["reference"]) for each in known(name)]
    counts = np.array([each for each in shared if each[1] and each[3]], dtype=float)
    return Layers(1, np.zeros(len(counts), dtype=np.int64), *counts.T)


def table_of(result):
    return result.checks[0].tables[0]


@pytest.mark.parametrize("name", REFERENCE)
def test_figures_match_the_reference(name):
    expected, line = REFERENCE[name], lines_of(table_of(judge(known(name), reference="reference")))["group"]
    assert line["ratio"] == pytest.approx(expected["mh_risk_ratio"], rel=1e-9)
    assert line["pooled_ratio"] == pytest.approx(expected["pooled_ratio"], rel=1e-9)
    assert line["p_value"] == pytest.approx(expected["cmh_p"], rel=1e-8)
    assert line["standard_deviations"] ** 2 == pytest.approx(expected["cmh_chi2"], rel=1e-8)
    limits = expected["mh_rr_lo"], expected["mh_rr_hi"]
    assert line["interval"] == (limits[0] and pytest.approx(limits, rel=1e-9))


@pytest.mark.parametrize("name", REFERENCE)
def test_breslow_day_and_the_exact_test_match_the_reference(name):
    expected, layers = REFERENCE[name], layers_of(name)
    statistic, freedom = breslow_day(layers)
    assert freedom == expected["breslow_day_df"]
    assert statistic[0] == pytest.approx(expected["tarone_chi2"] or np.nan, rel=1e-6, nan_ok=True)
    p = chi_squared_p(statistic, freedom)[0]
    assert p == pytest.approx(expected["tarone_p"] or np.nan, rel=1e-6, nan_ok=True)
    if mantel_haenszel(layers).variance < EXACT_BELOW:
        assert exact_p_less(layers)[0] == pytest.approx(expected["cmh_exact_p_less"], rel=1e-6)


def test_many_groups_segments_and_attributes_agree_with_statsmodels():
    from statsmodels.stats.contingency_tables import StratifiedTable

    generator = np.random.default_rng(2)
    sizes = {"g": 4, "h": 2, "site": 2, "dept": 40, "hired": 2}
    data = pd.DataFrame({name: generator.integers(0, size, 900).astype(str) for name, size in sizes.items()})
    check = {"disparate_impact": {"by": "site", "within": "dept"}}
    tables = validate(data, {"groups": ["g", "h"], "decision": "hired", "checks": [check]}).checks[0].tables
    assert [bool(table.segment) for table in tables] == [True] * 4 + [False] * 2
    for table in tables:
        rows = data[data["site"] == table.segment["site"]] if table.segment else data
        counts = np.zeros((sizes[table.attribute], 2, 80))
        group, hired, dept, site = (
            rows[name].astype(int) for name in (table.attribute, "hired", "dept", "site")
        )
        np.add.at(counts, (group, 1 - hired, 40 * site + dept), 1)
        for line in table.groups[:-1]:
            if line["group"] != table.reference:
                pair = counts[[int(line["group"]), int(table.reference)]]
                expected = StratifiedTable(pair[..., pair.sum(axis=1).all(axis=0)])
                assert line["ratio"] == pytest.approx(expected.riskratio_pooled)
                assert line["p_value"] == pytest.approx(expected.test_null_odds().pvalue)


def test_berkeley_goes_from_a_failure_to_a_warning():
    result = validate(None, ROOT / "configs/berkeley_within.yml")
    women = lines_of(table_of(result))["Female"]
    assert (round(women["pooled_ratio"], 3), round(women["ratio"], 3)) == (0.682, 1.058)
    assert (result.status, codes(result, "warn")) == ("warn", ["pooled_disagrees", "strata_disagree"])
    assert "when pooled, but at 1.06 within Dept" in result.checks[0].message


def test_a_gap_that_pooling_hides_fails():
    result = judge(known("simpson_hidden"))
    [failure] = result.findings("fail")
    assert (failure.group, failure.ratio) == ("group", pytest.approx(0.66))
    assert failure.adjusted_p == pytest.approx(2 * REFERENCE["simpson_hidden"]["cmh_exact_p_less"], rel=1e-6)
    assert codes(result, "pass") == ["pooled_disagrees"]


def test_large_counts_are_judged_by_the_corrected_normal_test():
    result = judge(
        [{"a": (450, 3000), "b": (500, 3000)}, {"a": (300, 2000), "b": (360, 2000)}], min_ratio=0.9
    )
    hypergeometrics = stats.hypergeom(6000, 950, 3000), stats.hypergeom(4000, 660, 2000)
    z = (750.5 - sum(each.mean() for each in hypergeometrics)) / sum(
        each.var() for each in hypergeometrics
    ) ** 0.5
    assert next(result.findings("fail")).adjusted_p == pytest.approx(2 * stats.norm.cdf(z))


def test_the_pooled_leader_can_be_the_group_that_is_behind():
    strata = [{"a": (7, 12), "b": (2, 2)}, {"a": (0, 2), "b": (3, 12)}]
    assert table_of(judge(strata)).reference == "a"
    assert [(found.code, found.group) for found in judge(strata, warn_alpha=1).findings("warn")] == [
        ("inconclusive", "a"),
        ("too_few_rows", None),
    ]
    assert judge(strata, evidence="none").status == "fail"


def test_a_low_ratio_counts_even_if_the_leader_is_never_met():
    strata = [{"a": (90, 100), "c": (60, 100)}, {"a": (40, 100), "b": (45, 100)}]
    assert [found.group for found in judge(strata, evidence="none").findings("fail")] == ["c"]


@pytest.mark.parametrize("reference", ["highest", "overall", "b"])
@pytest.mark.parametrize("evidence", ["significant", "none"])
def test_one_stratum_is_the_ordinary_check(reference, evidence):
    generator = np.random.default_rng(7)
    for _ in range(12):
        sizes = generator.choice([4, 15, 60, 200], 3)
        counts = {g: (int(generator.integers(1, n)), int(n)) for g, n in zip("abc", sizes, strict=True)}
        ordinary, within = (
            run(data, reference=reference, evidence=evidence)
            for run, data in ((judge_counts, counts), (judge, [counts]))
        )
        assert within.status == ordinary.status
        for ours, theirs in zip(within.findings("fail"), ordinary.findings("fail"), strict=True):
            assert (ours.group, ours.versus) == (theirs.group, theirs.versus)
            assert ours.ratio == pytest.approx(theirs.ratio)
            assert ours.adjusted_p == pytest.approx(theirs.adjusted_p, abs=1e-9)


def test_exactly_four_fifths_is_on_the_line():
    strata = [
        {"a": (3 * k, 5 * k), "b": (3 * j, 4 * j)} for k, j in ((200, 250), (7, 31), (113, 17), (59, 61))
    ]
    result = judge(strata)
    assert (result.status, codes(result, "pass")) == ("pass", ["on_the_line"])
    assert lines_of(table_of(result))["a"]["ratio"] == 0.8


def test_a_hair_under_four_fifths_fails():
    big = 10**11
    assert judge([{"a": (6 * big - 1, 10 * big), "b": (3 * big, 4 * big)}]).status == "fail"


def test_one_person_cannot_fail_a_batch_and_the_warning_says_so():
    counts = {"a": (0, 1), "b": (990, 1000)}
    for result in (judge_counts(counts), judge([counts])):
        assert result.status == "warn"
        assert "low, but could be chance (the gap is significant, but moving one" in result.checks[0].message
    assert "moving one" not in judge_counts({"a": (3, 10), "b": (5, 10)}).checks[0].message


@pytest.mark.parametrize(
    "strata",
    [
        [{"a": (10, 100)}, {"b": (50, 100)}],
        [{"a": (50, 100)}, {"b": (50, 100)}],
        [{"a": (10, 10), "b": (50, 50)}, {"a": (0, 90), "b": (0, 50)}],
        [{group: (at % 2, 1)} for at, group in enumerate("aabb" * 20)],
    ],
    ids=["the group itself", "even with no gap", "the decision itself", "an id"],
)
def test_strata_that_leave_nothing_to_compare_are_no_evidence(strata):
    result = judge(strata)
    assert codes(result, "fail")[0] == "no_evidence"
    assert [row["ratio"] for row in table_of(result).groups] == [None] * 3


def test_a_near_proxy_cannot_lift_a_failure():
    strata = [{"a": (200, 1000), "b": (1, 5)}, {"a": (3, 5), "b": (600, 1000)}]
    assert codes(judge(strata), "fail") == ["unexplained_gap"]


def test_a_near_id_cannot_lift_a_failure():
    alone = [{"a": (int(at < 60), 1)} for at in range(200)] + [{"b": (int(at < 120), 1)} for at in range(200)]
    result = judge([*alone, {"a": (1, 2), "b": (1, 2)}])
    assert (codes(result, "fail"), codes(result, "warn")) == (["unexplained_gap"], ["one_group_strata"])


def test_a_group_that_never_meets_the_reference_does_not_pass():
    result = judge([{"a": (500, 1000), "b": (490, 1000)}, {"c": (9, 20)}])
    [warning] = result.findings("warn")
    assert (warning.code, warning.group, lines_of(table_of(result))["c"]["ratio"]) == (
        "no_evidence",
        "c",
        None,
    )
    assert codes(judge([{"a": (500, 1000), "b": (490, 1000)}, {"c": (9, 90)}]), "fail") == ["unexplained_gap"]


def test_one_group_that_is_mostly_alone_warns():
    result = judge([{"a": (500, 1000), "b": (10, 20)}, {"b": (40, 80)}])
    assert [found.message for found in result.findings("warn")] == [
        "g: 80.0% of b rows (80 of 100) are in a stratum with no other known group"
    ]


@pytest.mark.parametrize(
    ("strata", "test"),
    [
        (known("opposite_effects"), "Breslow-Day"),
        ([{"a": (1, 5), "b": (4, 5)}, {"a": (4, 5), "b": (1, 5)}] * 40, "scatter"),
    ],
)
def test_opposite_gaps_that_cancel_warn(strata, test):
    result = judge(strata)
    assert codes(result, "warn") == ["strata_disagree"]
    assert test in result.checks[0].message


def test_one_ratio_at_different_base_rates_is_no_disagreement():
    strata = [
        {"a": (9_000, 100_000), "b": (10_000, 100_000)},
        {"a": (81_000, 100_000), "b": (90_000, 100_000)},
    ]
    assert judge(strata).status == "pass"


def test_rows_with_a_blank_stratum_are_judged_too():
    even = {"a": (50, 100), "b": (50, 100)}
    assert judge({"x": even, None: {"a": (10, 100), "b": (60, 100)}}).status == "fail"
    result = judge({"x": even, None: even})
    assert codes(result, "warn") == ["blank_strata"]
    assert "200 rows blank in dept form strata of their own." in result.checks[0].notes


def test_evidence_options():
    close = [{"a": (39, 100), "b": (52, 100)}, {"a": (24, 100), "b": (32, 100)}]
    assert (judge(close).status, judge(close, evidence="interval_below").status) == ("fail", "pass")
    assert judge([{"a": (10, 100), "b": (50, 100)}] * 2, evidence="interval_below").status == "fail"
    for size, status in ((3, "fail"), (300, "pass")):
        everyone = [{"a": (size, size), "b": (size, size)}] * 2
        assert judge(everyone, evidence="interval_above", allow_all_selected=True).status == status


def test_segments_and_binned_strata():
    data = pd.concat(
        [
            frame({610: {"a": (2, 10), "b": (3, 10)}, 620: {"a": (18, 90), "b": (57, 90)}}).assign(
                site="north"
            ),
            frame({610: {"a": (20, 100)}, 720: {"b": (20, 100)}}).assign(site="south"),
        ]
    )
    north, south, _ = judge(data, by="site", within={"column": "dept", "bins": [700]}).checks[0].tables
    assert (north.status, lines_of(north)["a"]["ratio"]) == ("fail", pytest.approx(1 / 3))
    assert [(found.code, found.status) for found in south.findings] == [("no_evidence", "pass")]


def test_a_funnel_blames_the_stage_that_differs_among_comparable_people():
    rows = []
    for dept, group, total, screened, offered in [
        ("easy", "a", 200, 160, 48),
        ("easy", "b", 1000, 800, 400),
        ("hard", "a", 1000, 200, 60),
        ("hard", "b", 200, 40, 20),
    ]:
        outcomes = (1, 1, offered), (1, 0, screened - offered), (0, None, total - screened)
        rows += [(dept, group, *outcome) for outcome in outcomes]
    data = pd.DataFrame(rows, columns=["dept", "g", "screen", "offer", "n"])
    policy = {"data": {"count": "n"}, "groups": "g", "stages": ["screen", "offer"]}
    tables = validate(data, {**policy, "checks": [{"funnel": {"within": "dept"}}]}).checks[0].tables
    assert [table.status for table in tables] == ["warn", "fail", "fail"]
    assert [lines_of(table)["a"]["cumulative_ratio"] for table in tables] == pytest.approx([1, 0.6, 0.6])
    assert tables[-1].details["main_stage"] == "offer"
    assert tables[-1].details["within"] == ["dept"]


def test_only_coarse_strata_are_listed_in_the_result():
    assert len(table_of(judge(known("ucb_admissions"))).details["strata"]) == 12
    assert table_of(judge(known("sparse_requisitions"))).details["strata"] is None


def test_every_engine_agrees(on_engine):  # noqa: F811
    data = on_engine(frame(known("ucb_admissions")))
    result = validate(data, {**POLICY, "checks": [{"disparate_impact": {"within": "dept"}}]})
    assert lines_of(table_of(result))["group"]["ratio"] == pytest.approx(1.058307423589208)


def test_bad_input_is_refused():
    with pytest.raises(DataError, match="department"):
        judge(known("opposite_effects"), within="department")
    with pytest.raises(PolicyError, match="two checks"):
        judge(known("opposite_effects"), window={"runs": 3})
    crowd = frame([{f"g{at}": (1, 3) for at in range(1800)}] * 2)
    with pytest.raises(DataError, match="pairs of groups"):
        judge(crowd.assign(site=crowd["dept"]), by="site")


def simulate(trials, groups, strata, size, rates, ratio=1.0):
    """Strata whose rate, and mix of groups, vary. The first group's rate is `ratio` of the others'."""
    generator = np.random.default_rng(11)
    rate = generator.uniform(*rates, (trials, strata, 1)) * np.where(np.arange(groups) == 0, ratio, 1)
    total = generator.multinomial(size, generator.dirichlet(np.full(groups, 3.0), (trials, strata)))
    data = trials_frame(generator.binomial(total, rate), total, ("trial", "dept", "g"))
    return validate(data[data["n"] > 0], trials_policy(POLICY, "disparate_impact", trials, within="dept"))


SCENARIOS = {
    "2 groups, 6 strata of 100": (2, 6, 100, (0.05, 0.4)),
    "2 groups, 150 strata of 4": (2, 150, 4, (0.02, 0.2)),
    "14 groups, 10 strata of 800": (14, 10, 800, (0.1, 0.7)),
    "14 groups, 10 strata of 20, nearly all selected": (14, 10, 20, (0.93, 0.99)),
}


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_false_alarms_are_rare(scenario):
    result = simulate(500, *SCENARIOS[scenario])
    assert share_flagged(result) <= 0.05
    assert share_flagged(result, "strata_disagree") <= 0.05


@pytest.mark.slow
def test_a_planted_gap_is_caught_in_small_strata():
    assert share_flagged(simulate(50, 2, 300, 6, (0.2, 0.6), ratio=0.6), "below_threshold") >= 0.95
