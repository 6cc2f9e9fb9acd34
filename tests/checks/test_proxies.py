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

FEATURES = {"features": ["skill", "score", "pay", "member", "town"]}


def judge_columns(g, options=None, **features):
    return judge(
        pd.DataFrame({"g": g, **features}), "proxies", {"features": list(features), **(options or {})}
    )


def bergsma(table):
    (r, k), n = table.shape, table.to_numpy().sum()
    phi2 = stats.chi2_contingency(table, correction=False).statistic / n - (r - 1) * (k - 1) / (n - 1)
    return np.sqrt(max(phi2, 0) / (min(r - (r - 1) ** 2 / (n - 1), k - (k - 1) ** 2 / (n - 1)) - 1))


def test_agrees_with_scipy():
    rng = np.random.default_rng(0)
    g = groups_of(2000, 1500, 500)
    x = np.where((g == "C") & (rng.random(4000) < 0.08), "u", rng.choice(list("uvwz"), 4000))
    [row] = only_table(judge_columns(g, x=x)).groups
    assert row["association"] == pytest.approx(bergsma(pd.crosstab(x, g)))
    assert row["p_value"] == pytest.approx(stats.chi2_contingency(pd.crosstab(x, g)).pvalue, rel=0.05)
    assert (row["reveals"], row["group_association"]) == (
        "C",
        pytest.approx(bergsma(pd.crosstab(x, g == "C"))),
    )


def test_relationship_leads_for_sex_in_the_census(public_data):
    names = [
        "age",
        "workclass",
        "fnlwgt",
        "education",
        "years",
        "marital",
        "occupation",
        "relationship",
        "race",
        "sex",
        "gain",
        "loss",
        "hours",
        "country",
        "income",
    ]
    features = [name for name in names if name != "sex"]
    result = judge(
        public_data / "adult.data", "proxies", {"features": features}, groups="sex", data={"columns": names}
    )
    rows = only_table(result).groups
    assert [row["group"] for row in rows[:3]] == ["relationship", "marital", "occupation"]
    census = pd.read_csv(public_data / "adult.data", names=names)
    assert rows[0]["association"] == pytest.approx(bergsma(pd.crosstab(census.relationship, census.sex)))
    assert result.status == "warn"


def test_an_id_does_not_lead_and_no_value_reaches_the_result():
    rng = np.random.default_rng(1)
    g = rng.choice(["A", "B"], 3000)
    result = judge_columns(
        g,
        id=[f"secret-{at}" for at in range(3000)],
        note=[f"secret text {at}" for at in rng.integers(0, 6000, 3000)],
        number=np.arange(3000) + 7_654_321,
        weak=np.where(rng.random(3000) < 0.04, g, "secret"),
    )
    assert only_table(result).groups[0]["group"] == "weak"
    assert result.status == "pass"
    assert "secret" not in result.to_json()
    assert "765432" not in result.to_json()


def test_a_column_of_too_many_values_is_read_by_its_start(tmp_path):
    rng = np.random.default_rng(2)
    g = rng.choice(["A", "B"], 60_000)
    postcodes = [f"{group}X1 {at:x}" for at, group in enumerate(g)]
    pd.DataFrame({"g": g, "postcode": postcodes}).to_parquet(tmp_path / "rows.parquet")
    [row] = only_table(judge(tmp_path / "rows.parquet", "proxies", {"features": "postcode"})).groups
    assert (row["classed"], row["association"]) == ("first 4 characters", pytest.approx(1))


def test_skew_and_outliers_do_not_hide_a_proxy():
    rng = np.random.default_rng(3)
    g = groups_of(3000, 3000)
    x = rng.normal(1.0 * (g == "A"))
    columns = {"plain": x, "skewed": np.exp(5 * x), "sentinel": np.append(x[:-1], 1e15), "large": x + 1e12}
    expected = bergsma(pd.crosstab(pd.qcut(x, 10), g))
    rows = only_table(judge_columns(g, **columns)).groups
    assert [row["association"] for row in rows] == pytest.approx([expected] * 4, abs=0.02)


def test_codes_and_gaps_are_proxies_too():
    rng = np.random.default_rng(4)
    zip_code = rng.choice(rng.integers(10_000, 99_999, 300), 5000)
    g = np.where(zip_code % 2 == (rng.random(5000) < 0.9), "A", "B")
    result = judge_columns(
        g,
        {"categorical": "tract"},
        zip=zip_code,
        tract=np.where(zip_code % 2, 1, 0) + zip_code // 1000 * 10**9,
        gaps=np.where(g == "A", np.nan, rng.random(5000)),
    )
    assert {finding.group for finding in result.findings("warn")} == {"zip", "tract", "gaps"}


def test_a_proxy_for_one_of_many_groups_is_not_diluted():
    rng = np.random.default_rng(5)
    g = groups_of(*[100] * 20)
    result = judge_columns(g, x=np.where(g == "C", "own", rng.choice(list("abcdefghijklmnopqrst"), 2000)))
    assert only_table(result).groups[0]["association"] < 0.3
    assert "x reveals who is C" in result.checks[0].message


def test_numbers_that_start_late_in_a_text_column_are_binned():
    x = ["none yet"] * 2500 + [f"${amount:,.2f}" for amount in np.linspace(500, 9000, 2500)]
    forward, backward = (judge_columns(groups_of(3750, 1250)[::way], x=x[::way]) for way in (1, -1))
    assert only_table(forward).groups == only_table(backward).groups
    assert only_table(forward).groups[0]["association"] > 0.9


def test_absent_evidence_never_passes():
    assert codes(judge_columns(groups_of(50, 3), x=range(53)), "warn") == ["no_evidence"]
    assert codes(judge_columns(groups_of(50, 50), x=range(100), y=np.nan), "warn") == ["proxy", "no_evidence"]
    assert judge_columns(groups_of(50), {"severity": "fail"}, x=range(50)).status == "fail"
    assert judge_columns(groups_of(50, 50), x=1, y="same").status == "pass"


def test_refuses_what_it_cannot_read():
    with pytest.raises(PolicyError, match="Did you mean 'town'"):
        judge(people(), "proxies", {**FEATURES, "categorical": "twn"})
    with pytest.raises(DataError, match="infinite"):
        judge_columns(groups_of(20, 20), x=[*range(39), np.inf])


FAIR = {"even": (40, 40), "small groups": (150, 30, 12, 10), "one small group": (400, 10)}


def rate(sizes, limit, trials, shift=0):
    def make(rng):
        g = groups_of(*sizes)
        return {
            "g": g,
            "skewed": rng.lognormal(shift * (g == "B"), 1),
            "rare": rng.zipf(1.5, len(g)).clip(max=999),
            "text": [f"w{word}" for word in rng.integers(0, 200, len(g))],
        }

    return flag_rate(
        make, "proxies", {"features": ["skewed", "rare", "text"], "max_association": limit}, trials
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", FAIR)
def test_false_flags_stay_below_alpha_even_with_no_floor(name):
    assert rate(FAIR[name], 0, 300) <= 0.05


def test_catches_a_shift_of_one_standard_deviation():
    assert rate((200, 200), 0.3, 50, shift=1) > 0.9


@each_kind_of_engine
def test_every_engine_agrees(on_engine):  # noqa: F811
    assert_engine_agrees(on_engine, "proxies", FEATURES)


def test_order_and_aggregation_do_not_matter():
    assert_order_and_aggregation_do_not_matter("proxies", {**FEATURES, "by": "site"})


def test_the_unknown_are_counted_and_left_out():
    frame = people()
    table = only_table(judge(frame, "proxies", FEATURES))
    assert table.details["unknown_rows"] == frame.g.isna().sum()
    assert lines_of(table)["pay"]["total"] == frame.g.notna().sum()
