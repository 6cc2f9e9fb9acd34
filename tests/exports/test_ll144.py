import json
import re

import pandas as pd
import pytest

from fairness_checks import ReportError, validate
from fairness_checks.exports.ll144 import ll144_tables
from tests.support import ROOT

EXAMPLES = json.loads((ROOT / "tests/reference/nyc_examples.json").read_text())["tables"]
GROUPS = {"sex": "sex", "race": "race", "both": ["sex", "race"]}


def audit(counts, *checks, **policy):
    """`counts` maps (sex, race) to (selected, total)."""
    rows = [(*who, hired, n) for who, (x, total) in counts.items() for hired, n in ((1, x), (0, total - x))]
    policy = {"data": {"count": "n"}, "groups": GROUPS, "decision": "hired"} | policy
    frame = pd.DataFrame(rows, columns=["sex", "race", "hired", "n"])
    return validate(frame, {"checks": ["disparate_impact", *checks]} | policy)


def lines(text):
    cells = [line.strip("| ").split(" | ") for line in text.splitlines() if line.startswith("| ")]
    return {category: figures for category, *figures in cells}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example["id"])
def test_the_rules_worked_examples(example):
    def who(group):
        kind = example["id"].rsplit("_")[-1]
        return {"sex": (group, "X"), "race": ("X", group)}.get(kind) or tuple(group.split(" / "))

    shown = lines(
        ll144_tables(audit({who(g["group"]): (g["selected"], g["total"]) for g in example["groups"]}))
    )
    for group in example["groups"]:
        total, selected, rate, ratio = shown[group["group"]]
        assert (total, selected) == (f"{group['total']:,}", f"{group['selected']:,}")
        assert float(rate[:-1]) == pytest.approx(100 * group["selected"] / group["total"], abs=0.0501)
        published = group["published_impact_ratio"]
        assert float(ratio) == pytest.approx(float(published), abs=0.00501 if len(published) == 4 else 0)


RARE = {("F", "A"): (245, 490), ("M", "A"): (200, 500), ("M", "B"): (10, 10)}


def test_a_tiny_category_is_the_reference_unless_the_policy_excludes_it():
    assert lines(ll144_tables(audit(RARE)))["F / A"][-1] == "0.500"
    text = ll144_tables(audit(RARE, {"min_group_count": {"exempt_below_share": "2%"}}))
    assert lines(text)["F / A"][-1] == "1.000"
    assert lines(text)["B"] == ["10", "10", "100.0%", "excluded"]
    assert "justification" in text


@pytest.mark.parametrize("declared", [0.02, 0.1])
def test_exactly_two_percent_is_never_excluded(declared):
    counts = RARE | {("F", "A"): (240, 480), ("M", "B"): (20, 20)}
    text = ll144_tables(audit(counts, {"min_group_count": {"exempt_below_share": declared}}))
    assert lines(text)["B"][-1] == "1.000"


def test_an_exclusion_applies_only_to_the_attributes_it_is_declared_for():
    shown = lines(
        ll144_tables(audit(RARE, {"min_group_count": {"exempt_below_share": 0.02, "groups": "race"}}))
    )
    assert (shown["B"][-1], shown["M / B"][-1]) == ("excluded", "1.000")


def test_the_policys_own_reference_is_not_used():
    result = audit(RARE, checks={"disparate_impact": {"reference": "overall"}})
    assert lines(ll144_tables(result))["F"][-1] == "1.000"


def test_each_table_counts_its_unknowns():
    text = ll144_tables(audit(RARE | {("declined", "A"): (3, 7), ("F", None): (1, 11)}))
    assert re.findall(r"unknown: (\d+)", text) == ["7", "11", "18"]
    assert "not the audit" in text


def test_a_ratio_just_under_four_fifths_is_not_rounded_up_to_it():
    counts = {("F", "A"): (7_999, 20_000), ("M", "A"): (10_000, 20_000)}
    assert lines(ll144_tables(audit(counts)))["F"][-1] == "0.799"


def test_nobody_selected_gives_no_ratios():
    assert lines(ll144_tables(audit({("F", "A"): (0, 40), ("M", "A"): (0, 40)})))["F"] == [
        "40",
        "0",
        "0.0%",
        "–",
    ]


def test_a_hidden_top_category_hides_the_ratios_to_it():
    counts = {("F", "A"): (245, 490), ("F", "B"): (60, 150), ("F", "C"): (5, 6), ("F", "D"): (20, 50)}
    assert lines(ll144_tables(audit(counts), 10))["A"] == ["490", "245", "50.0%", "hidden"]


def test_scores_above_the_median_give_scoring_rates_for_each_segment():
    frame = pd.DataFrame({"gender": list("FFFMMFMM"), "ethnicity": "A", "score": range(1, 9), "job": "x"})
    policy = {
        "groups": ["gender", "ethnicity", ["gender", "ethnicity"]],
        "decision": {"column": "score", "above": "median"},
        "checks": {"disparate_impact": {"by": "job"}},
    }
    text = ll144_tables(validate(frame, policy))
    assert "above the median, 4.5" in text
    assert "gender (job = x)" in text
    assert lines(text)["Category"][2] == "Scoring rate"
    assert lines(text)["F"] == ["4", "1", "25.0%", "0.333"]


@pytest.mark.parametrize(
    ("groups", "missing"),
    [(["sex", "race"], "the intersection"), (["sex"], "race/ethnicity"), (["race"], "sex,")],
)
def test_a_missing_table_is_named(groups, missing):
    with pytest.raises(ReportError, match=f"no table for {missing}"):
        ll144_tables(audit(RARE, groups=groups))


def incomplete(text):
    return re.findall(r"^## .*: (.*) \(incomplete\)$", text, re.MULTILINE)


@pytest.mark.parametrize("hide_below", [None, 5])
@pytest.mark.parametrize(
    ("label", "marked"),
    [
        ("Hispanic or Latino", False),
        ("LATINX", False),
        ("Hispanic, race not stated", False),
        ("Black", True),
        ("Black (Not Hispanic or Latino)", True),
        ("Non-Hispanic Black", True),
        ("Black, not of Hispanic origin", True),
        ("Hispanic: No", True),
    ],
)
def test_a_table_without_a_hispanic_line_is_incomplete(label, marked, hide_below):
    counts = {(sex, race): (20, 50) for sex in "FM" for race in ("White", label)}
    text = ll144_tables(audit(counts), hide_below)
    assert incomplete(text) == ["race", "both"] * marked
    assert text.count("`override: {column: COLUMN, label: Hispanic or Latino}`") == 2 * marked


# Of each 40 people, the first 10 are Hispanic and every fourth is hired.
APPLICANTS = pd.DataFrame(
    {
        "sex": sex,
        "race": race,
        "race_asian": "Asian" in race,
        "race_white": "White" in race,
        "hispanic": at < 10,
        "job": "x" if at < 20 else "y",
        "born": f"{1960 + at}-06-30",
        "hired": at % 4 == 0,
    }
    for sex in "FM"
    for race in ("Asian", "White", "White;Asian")
    for at in range(40)
)
HISPANIC = {"override": {"column": "hispanic", "label": "Hispanic or Latino"}}
BOXES = {"columns": {"Asian": "race_asian", "White": "race_white"}}


@pytest.mark.parametrize("hide_below", [None, 3])
@pytest.mark.parametrize("origin", [BOXES, {"column": "race", "separator": ";"}])
def test_an_override_gives_the_hispanic_line(origin, hide_below):
    age = {"column": "born", "age_at": "2026-01-01", "bins": [40]}
    groups = {"sex": "sex", "origin": origin | HISPANIC, "both": ["sex", "origin"], "age": age}
    result = validate(APPLICANTS, {"groups": groups, "decision": "hired", "checks": ["disparate_impact"]})
    text = ll144_tables(result, hide_below)
    assert lines(text)["Hispanic or Latino"] == ["60", "18", "30.0%", "1.000"]
    assert lines(text)["Two or more"] == ["60", "14", "23.3%", "0.778"]
    assert lines(text)["F / Hispanic or Latino"][:2] == ["30", "9"]
    assert not incomplete(text)


def test_a_segment_with_nobody_hispanic_is_not_incomplete():
    groups = GROUPS | {"race": BOXES | HISPANIC}
    checks = {"disparate_impact": {"by": "job"}}
    text = ll144_tables(validate(APPLICANTS, {"groups": groups, "decision": "hired", "checks": checks}))
    assert "race (job = y)" in text
    assert not incomplete(text)


def test_the_column_of_an_override_cannot_give_away_a_hidden_count():
    groups = GROUPS | {"race": BOXES | HISPANIC, "ethnicity": "hispanic"}
    result = validate(APPLICANTS, {"groups": groups, "decision": "hired", "checks": ["disparate_impact"]})
    with pytest.raises(ReportError, match="groups one column in two ways"):
        ll144_tables(result, 5)


@pytest.mark.parametrize(
    ("decision", "sentence"),
    [
        ({"count": "hires"}, "'hires' gives the number of each row's people who were selected."),
        (
            {"rate": "share", "adverse": True},
            "'share' gives the share of each row's people who were not selected.",
        ),
        ({"column": "start", "present": True}, "Someone is selected when 'start' is filled in."),
        ({"column": "start", "present": False}, "Someone is selected when 'start' is blank."),
        (
            {"column": "start", "present": True, "none_of": "TBD", "one_of": "soon"},
            "when 'start' is filled in (but not 'TBD'), or one of 'soon'.",
        ),
        (
            {"column": "status", "withdrawn": "left"},
            "'status' is yes. Those who withdrew ('left') are left out.",
        ),
    ],
)
def test_the_export_says_what_counted_as_selected(decision, sentence):
    frame = APPLICANTS.assign(
        n=10,
        hires=3,
        share=0.3,
        start=["2026-01-05", None] * 120,
        status=["yes", "no", "left"] * 80,
    )
    policy = {"data": {"count": "n"}, "groups": GROUPS, "decision": decision, "checks": ["disparate_impact"]}
    assert sentence in ll144_tables(validate(frame, policy))
