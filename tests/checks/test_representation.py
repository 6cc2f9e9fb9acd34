import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fairness_checks.errors import PolicyError
from tests.checks.scores import (
    assert_engine_agrees,
    assert_order_and_aggregation_do_not_matter,
    each_kind_of_engine,
    flag_rate,
    judge,
    only_table,
    people,
)
from tests.support import codes, lines_of, on_engine  # noqa: F401

HALVES = {"A": 0.5, "B": "50%"}


def judge_sizes(sizes, population=HALVES):
    frame = pd.DataFrame(sizes.items(), columns=["g", "n"])
    return judge(frame, "representation", {"population": population}, data={"count": "n"})


def test_agrees_with_scipy_and_leaves_the_unknown_out():
    result = judge_sizes({"A": 130, "B": 70, None: 50})
    rows = lines_of(only_table(result))
    assert (rows["B"]["share"], rows["B"]["ratio"], rows["(unknown)"]["total"]) == (
        0.35,
        pytest.approx(0.7),
        50,
    )
    assert rows["B"]["p_value"] == pytest.approx(stats.binomtest(70, 200, alternative="less").pvalue)
    assert rows["B"]["interval"] == pytest.approx(
        [2 * limit for limit in stats.binomtest(70, 200).proportion_ci()]
    )
    [finding] = result.findings("fail")
    assert (finding.code, finding.group) == ("underrepresented", "B")
    assert finding.adjusted_p == pytest.approx(2 * rows["B"]["p_value"])


def test_a_flag_needs_both_size_and_significance():
    assert codes(judge_sizes({"A": 7, "B": 3}), "pass") == ["inconclusive"]
    assert judge_sizes({"A": 92 * 10**9, "B": 8 * 10**9}, {"B": 0.1}).status == "pass"
    assert judge_sizes({"A": 92 * 10**9 + 1, "B": 8 * 10**9 - 1}, {"B": 0.1}).status == "fail"


def test_an_absent_group_counts_as_zero_and_a_misspelling_gets_a_hint():
    result = judge_sizes({"male": 50, "Femal": 50}, {"Male": 0.5, "Female": 0.5})
    assert lines_of(only_table(result))["Female"]["total"] == 0
    assert "Did you mean 'Femal'?" in result.checks[0].message
    assert codes(result, "pass") == ["undeclared"]
    assert codes(judge_sizes({"A": 100}), "fail") == ["underrepresented"]


@pytest.mark.parametrize("sizes", [{None: 100}, {"A": 2}])
def test_absent_evidence_fails(sizes):
    assert codes(judge_sizes(sizes), "fail") == ["no_evidence"]


def test_a_large_unknown_bucket_warns():
    assert codes(judge_sizes({"A": 50, "B": 50, None: 500}), "warn") == ["too_large"]


def test_judges_the_attributes_that_have_a_population():
    result = judge(
        people(), "representation", {"population": {"member": {"yes": 0.3}}}, groups=["g", "member"]
    )
    assert lines_of(only_table(result))["True"]["population"] == 0.3


@pytest.mark.parametrize(
    ("population", "message"),
    [
        ({"g": {"A": 0.7, "B": 0.7}}, "add up to 140%"),
        ({"g": {"A": 51, "B": 49}}, "expected shares"),
        ({"g": {"A": 0.2, "a": 0.2}}, "listed twice"),
        ({"sit": HALVES}, "Did you mean 'site'"),
        (HALVES, "shares for each attribute"),
    ],
)
def test_refuses_an_unclear_population(population, message):
    with pytest.raises(PolicyError, match=message):
        judge(people(), "representation", {"population": population}, groups=["g", "site"])


POPULATION = {"A": 0.6, "B": 0.2, "C": 0.15, "D": 0.05}


def rate(rows, shares, trials):
    def make(rng):
        return {"g": list(POPULATION), "n": rng.multinomial(rows, np.array(shares))}

    return flag_rate(make, "representation", {"population": POPULATION}, trials, data={"count": "n"})


@pytest.mark.slow
@pytest.mark.parametrize("rows", [50, 300])
def test_false_failures_stay_below_alpha(rows):
    assert rate(rows, list(POPULATION.values()), 1000) <= 0.05


def test_catches_a_group_at_six_tenths_of_its_share():
    assert rate(300, [0.68, 0.12, 0.15, 0.05], 200) > 0.8


@each_kind_of_engine
def test_every_engine_agrees(on_engine):  # noqa: F811
    assert_engine_agrees(on_engine, "representation", {"population": POPULATION, "by": "site"})


def test_order_and_aggregation_do_not_matter():
    assert_order_and_aggregation_do_not_matter("representation", {"population": POPULATION})
