import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fairness_checks import load_policy, validate
from fairness_checks.errors import DataError, PolicyError
from tests.checks.trials import share_flagged, trials_frame, trials_policy
from tests.support import codes, lines_of, on_engine  # noqa: F401

POLICY = {"data": {"count": "n"}, "groups": "g", "decision": "approved", "label": "repaid"}
# Decision and outcome of TP, FN, FP and TN, and then of the approved and the refused with no label.
KINDS = (1, 1), (0, 1), (1, 0), (0, 0), (1, None), (0, None)
EQUAL_ODDS = {"a": (72, 8, 4, 16), "b": (45, 5, 10, 40)}


def frame(matrices):
    rows = [
        (group, *kind, n)
        for group, counts in matrices.items()
        for kind, n in zip(KINDS, counts, strict=False)
    ]
    return pd.DataFrame(rows, columns=["g", "approved", "repaid", "n"])


def judge(matrices, check="equalized_odds", **options):
    return validate(frame(matrices), {**POLICY, "checks": [{check: options}]})


def rates(result):
    return {
        table.metric: {row["group"]: row["rate"] for row in table.groups if not row["unknown"]}
        for check in result.checks
        for table in check.tables
    }


def test_equal_odds_with_unequal_precision():
    checks = ["equalized_odds", {"predictive_parity": {"max_difference": 0.1}}]
    result = validate(frame(EQUAL_ODDS), {**POLICY, "checks": checks})
    assert rates(result) == {
        "tpr": {"a": 0.9, "b": 0.9},
        "fpr": {"a": 0.2, "b": 0.2},
        "ppv": {"a": 72 / 76, "b": 45 / 55},
    }
    assert [check.status for check in result.checks] == ["pass", "fail"]
    assert "b is 12.9 points below a's precision (45/55 against 72/76" in result.checks[1].message
    line = lines_of(result.checks[0].tables[0])["b"]
    shown = [line[key] for key in ("tp", "fn", "fp", "tn", "base_rate", "treatment_equality")]
    assert shown == [45, 5, 10, 40, 0.5, 2]
    for check in result.checks:
        assert "Positive means the favourable result" in check.notes[0]
        assert "(g: 50.0% for b, 80.0% for a)" in check.notes[2]
        assert "cannot both hold exactly" in check.notes[2]


def test_the_trade_off_is_explained_only_where_it_arises():
    assert len(judge(EQUAL_ODDS).checks[0].notes) == 2
    alike = frame({"a": (45, 5, 10, 40), "b": (40, 10, 10, 40)})
    result = validate(alike, {**POLICY, "checks": ["equalized_odds", "predictive_parity"]})
    assert len(result.checks[0].notes) == 2


def test_compas_reproduces_propublicas_tables(public_data):
    policy = {
        "groups": "race",
        "decision": {"column": "score_text", "one_of": "Low"},
        "label": {"column": "two_year_recid", "one_of": 0},
        "checks": [{"equalized_odds": {"positive": "unfavourable"}}, "equalized_odds"],
    }
    result = validate(public_data / "compas.csv", policy)
    (_, higher_risk_wrongly), (_, low_risk_wrongly) = (check.tables for check in result.checks)
    for table, expected in (
        (higher_risk_wrongly, [(805, 1795), (349, 1488)]),
        (low_risk_wrongly, [(532, 1901), (461, 966)]),
    ):
        lines = [lines_of(table)[group] for group in ("African-American", "Caucasian")]
        assert [(line["selected"], line["total"]) for line in lines] == expected
        assert table.status == "fail"


@pytest.mark.parametrize(("positive", "code"), [("favorable", 1), ("unfavorable", 0)])
def test_agrees_with_fairlearn(positive, code):
    from fairlearn import metrics
    from sklearn.metrics import precision_score

    generator = np.random.default_rng(3)
    group, repaid = generator.integers(0, 4, 3000), generator.integers(0, 2, 3000)
    approved = (generator.random(3000) < 0.2 + 0.4 * repaid + 0.08 * group).astype(int)
    options = {"positive": positive}
    checks = [{"equalized_odds": options}, {"equalized_odds": {**options, "max_difference": 0.1}}]
    result = validate(
        pd.DataFrame({"g": group, "approved": approved, "repaid": repaid}),
        {**POLICY, "data": {}, "checks": [*checks, {"predictive_parity": options}]},
    )
    arguments = {
        "y_true": repaid == code,
        "y_pred": approved == code,
        "sensitive_features": group.astype(str),
    }
    functions = {
        "tpr": metrics.true_positive_rate,
        "fpr": metrics.false_positive_rate,
        "ppv": precision_score,
    }
    for metric, expected in metrics.MetricFrame(metrics=functions, **arguments).by_group.items():
        assert rates(result)[metric] == pytest.approx(expected.to_dict())
    assert result.checks[0].observed == pytest.approx(metrics.equalized_odds_ratio(**arguments))
    assert result.checks[1].observed == pytest.approx(metrics.equalized_odds_difference(**arguments))


@pytest.mark.parametrize("reference", ["highest", "a", "b"])
def test_a_gap_in_either_direction_fails(reference):
    result = judge({"a": (90, 10, 10, 90), "b": (90, 10, 30, 70)}, reference=reference)
    [failure] = result.findings("fail")
    assert failure.message.startswith(
        "g (fpr): a is at 0.33 of b's false positive rate (10/100 against 30/100"
    )
    p = stats.fisher_exact([[10, 90], [30, 70]], alternative="less").pvalue
    assert failure.adjusted_p == pytest.approx(p * 4)


def test_equal_opportunity_looks_at_true_positives_only():
    result = judge({"a": (90, 10, 10, 90), "b": (90, 10, 30, 70)}, rates=["tpr"])
    assert (result.status, list(rates(result))) == ("pass", ["tpr"])


def test_a_small_group_with_a_higher_rate_is_a_note_unless_all_are_to_warn():
    matrices = {"a": (90, 10, 10, 90), "b": (90, 10, 10, 90), "c": (9, 1, 3, 7)}
    result = judge(matrices)
    assert (result.status, codes(result, "pass")) == ("pass", ["inconclusive"])
    assert result.checks[0].message.startswith("Nothing fails in 2 tables; the lowest ratio is 0.33; 1 low")
    assert set(codes(judge(matrices, warn_alpha=1), "warn")) == {"inconclusive"}


def test_max_difference_is_exact_and_rounding_does_not_hide_a_failure():
    on_the_line = judge({"a": (7000, 3000, 1, 9), "b": (8000, 2000, 1, 9)}, max_difference=0.1)
    assert (on_the_line.status, codes(on_the_line, "pass")) == ("pass", ["on_the_line"])
    over = judge({"a": (6999, 3001, 1, 9), "b": (8000, 2000, 1, 9)}, max_difference="10%")
    assert codes(over, "fail") == ["above_max_difference"]
    assert "10.1 points below" in over.checks[0].message


def test_no_false_positives_anywhere_is_equal():
    assert judge({"a": (90, 10, 0, 100), "b": (88, 12, 0, 100)}).status == "pass"
    assert judge({"a": (90, 10, 0, 100), "b": (88, 12, 20, 80)}).status == "fail"


def test_rows_with_no_label_are_counted_and_stated():
    result = judge({"a": (72, 8, 4, 16, 5, 2), "b": (45, 5, 10, 40, 3, 0), None: (4, 1, 1, 4, 1, 0)})
    [check] = result.checks
    assert (check.status, check.notes[1]) == ("pass", "No label yet, and so left out: 11 rows.")
    assert (check.accounting.read, check.accounting.judged, check.accounting.excluded) == (221, 210, 11)
    assert [row["unlabelled"] for row in check.tables[0].groups] == [7, 3, 1]


def test_the_policy_can_say_otherwise_about_missing_labels():
    data = frame({"a": (72, 8, 4, 16, 5, 2), "b": (45, 5, 10, 40)})

    def run(missing):
        return validate(
            data, {**POLICY, "label": {"column": "repaid", "missing": missing}, "checks": "equalized_odds"}
        )

    assert rates(run("unfavorable"))["fpr"]["a"] == 9 / 27
    with pytest.raises(DataError, match=r"The label is missing .* in 7 rows"):
        run("error")


@pytest.mark.parametrize(
    ("check", "matrices", "reason"),
    [
        ("equalized_odds", {"a": (0, 0, 0, 0, 50, 50), "b": (0, 0, 0, 0, 50, 50)}, "has a label"),
        ("predictive_parity", {"a": (0, 0, 0, 0, 50, 50), "b": (0, 0, 0, 0, 50, 50)}, "has a label"),
        ("equalized_odds", {"a": (40, 0, 10, 0, 0, 50), "b": (20, 0, 5, 0, 0, 75)}, "the same decision"),
        ("equalized_odds", {"a": (0, 40, 0, 10), "b": (0, 20, 0, 5)}, "the same decision"),
        ("predictive_parity", {"a": (40, 5, 0, 0, 1, 1), "b": (20, 5, 0, 0, 15, 1)}, "the same outcome"),
        ("equalized_odds", {"a": (72, 8, 4, 16), "b": (0, 0, 0, 0, 50, 50)}, "fewer than two known groups"),
        ("equalized_odds", {**EQUAL_ODDS, "c": (0, 0, 0, 0, 50, 50)}, "none of c's 100 rows has a label"),
        ("equalized_odds", {"a": (72, 8, 4, 16)}, "a is the only known group"),
    ],
)
def test_absent_labels_never_pass(check, matrices, reason):
    result = judge(matrices, check)
    assert set(codes(result, "fail")) == {"no_evidence"}
    assert reason in result.checks[0].message


def test_a_group_with_no_rate_warns():
    [warning] = judge({**EQUAL_ODDS, "c": (9, 1, 0, 0)}).findings("warn")
    assert warning.message == "g (fpr): nothing to compare, as c has no labelled row with a negative outcome"


def test_labels_for_few_of_the_refused_warn():
    matrices = {"a": (72, 8, 4, 16, 0, 200), "b": (45, 5, 10, 40)}
    assert set(codes(judge(matrices), "warn")) == {"few_labels"}
    assert judge(matrices, max_unlabelled=0.9).status == "pass"
    assert judge(matrices, "predictive_parity").status == "pass"


def test_segments_have_their_own_tables():
    data = pd.concat([frame(EQUAL_ODDS).assign(site="x"), frame({"a": (0, 0, 0, 0, 9, 9)}).assign(site="y")])
    tables = validate(data, {**POLICY, "checks": [{"equalized_odds": {"by": "site"}}]}).checks[0].tables
    assert {table.title: table.status for table in tables} == {
        "g (tpr, site = x)": "pass",
        "g (fpr, site = x)": "pass",
        "g (tpr, site = y)": "pass",
        "g (fpr, site = y)": "pass",
    }


@pytest.mark.parametrize(
    ("changes", "options", "problem"),
    [
        ({"label": None}, {}, "needs the true outcome"),
        ({"label": "approved"}, {}, "the `decision` itself"),
        ({}, {"min_ratio": 0.8, "max_difference": 0.1}, "not both"),
        ({}, {"max_difference": 0.1, "evidence": "interval_above"}, "significant or none"),
        ({}, {"reference": "overall"}, "with each other"),
        ({}, {"rates": []}, "rates"),
    ],
)
def test_bad_policies_are_refused(changes, options, problem):
    with pytest.raises(PolicyError, match=problem):
        load_policy({**POLICY, **changes, "checks": [{"equalized_odds": options}]})


def test_the_recorded_policy_can_be_run_again():
    result = judge(EQUAL_ODDS, max_difference=0.05)
    assert validate(frame(EQUAL_ODDS), result.policy).policy_hash == result.policy_hash


def test_every_engine_agrees(on_engine):  # noqa: F811
    data = on_engine(frame({"a": (72, 8, 4, 16, 3, 1), "b": (45, 5, 10, 40)}))
    result = validate(data, {**POLICY, "checks": "equalized_odds"})
    assert rates(result) == {"tpr": {"a": 0.9, "b": 0.9}, "fpr": {"a": 0.2, "b": 0.2}}


def simulate(trials, check, groups, size, options, first_fpr=0.15):
    """Equal error rates. Base rates differ too, unless precision is to be equal."""
    base = np.linspace(0.3, 0.7, groups) if check == "equalized_odds" else np.full(groups, 0.3)
    total = np.random.default_rng(5).multinomial(size, np.stack([1 - base, base], axis=1), (trials, groups))
    rate = np.array([[first_fpr, 0.6]] + [[0.15, 0.6]] * (groups - 1))
    data = trials_frame(np.random.default_rng(6).binomial(total, rate), total, ("trial", "g", "repaid"))
    return validate(data, trials_policy({**POLICY, "decision": "hired"}, check, trials, **options))


@pytest.mark.slow
@pytest.mark.parametrize("check", ["equalized_odds", "predictive_parity"])
@pytest.mark.parametrize(("groups", "size", "options"), [(2, 300, {}), (14, 100, {"max_difference": 0.05})])
def test_false_alarms_are_rare_and_a_planted_gap_is_caught(check, groups, size, options):
    assert share_flagged(simulate(1000, check, groups, size, options)) <= 0.05
    assert share_flagged(simulate(50, check, groups, 10 * size, options, first_fpr=0.4)) >= 0.95
