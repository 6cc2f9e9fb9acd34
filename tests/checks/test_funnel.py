import json
from itertools import pairwise

import pandas as pd
import pytest

from fairness_checks import DataError, validate
from tests.support import ROOT, lines_of

CASES = json.loads((ROOT / "tests/reference/verdicts.json").read_text())["cases"]
STAGES = ["one", {"column": "two", "withdrawn": "no show"}]


def run(rows, stages=STAGES, checks=("funnel",), **more):
    frame = pd.DataFrame(rows, columns=["g", "one", "two", "n"]).astype({"one": "str", "two": "str"})
    return validate(
        frame, {"data": {"count": "n"}, "groups": "g", "stages": stages, "checks": checks, **more}
    )


def counts(result, group="A"):
    return [(lines_of(t)[group]["selected"], lines_of(t)[group]["total"]) for t in result.checks[0].tables]


def from_reached(reached):
    rows = [
        (g, step, a - b) for g, sizes in reached.items() for step, (a, b) in enumerate(pairwise([*sizes, 0]))
    ]
    frame = pd.DataFrame(rows, columns=["g", "step", "n"])
    stages = [
        {"name": f"s{step}", "column": "step", "at_least": step} for step in range(1, frame.step.max() + 1)
    ]
    return validate(frame, {"data": {"count": "n"}, "groups": "g", "stages": stages, "checks": ["funnel"]})


@pytest.mark.parametrize("case", [c for c in CASES if c["check"] == "funnel"], ids=lambda c: c["case"])
def test_reference_verdicts(case):
    result = from_reached(case["reached"])
    *stages, whole = result.checks[0].tables
    assert [table.status for table in stages] == case["stage_statuses"]
    assert (whole.stage, whole.status, result.status) == (
        "end_to_end",
        case["end_to_end_status"],
        case["status"],
    )


def test_cumulative_ratios_and_the_stage_most_responsible():
    tables = from_reached({"A": [1000, 500, 250, 200], "B": [1000, 450, 135, 108]}).checks[0].tables
    assert [lines_of(t)["B"]["cumulative_ratio"] for t in tables] == pytest.approx([0.9, 0.54, 0.54, 0.54])
    assert tables[-1].details["main_stage"] == "s2"
    assert "stage s2 contributes most" in tables[-1].findings[0].message


BASE = [(g, *row) for g in "AB" for row in (("yes", "yes", 30), ("yes", "no", 20), ("no", None, 50))]


def test_withdrawn_rows_leave_their_stage_and_the_end_to_end_table():
    result = run([*BASE, ("A", "yes", "No Show", 7)])
    assert counts(result) == [(57, 107), (30, 50), (30, 100)]
    assert (result.accounting.judged, result.accounting.withdrawn) == (200, 7)


def test_a_rejection_cannot_be_hidden_by_a_later_withdrawal():
    assert counts(run([*BASE, ("A", "no", "no show", 40)])) == [(50, 140), (30, 50), (30, 140)]


def test_a_blank_at_a_stage_that_was_reached_is_missing():
    rows = [*BASE, ("A", "yes", None, 3)]
    with pytest.raises(DataError, match=r"stage 'two' is missing .* in 3 rows"):
        run(rows)
    assert counts(run(rows, ["one", {"column": "two", "missing": "unfavourable"}]))[1] == (30, 53)
    assert run(rows, ["one", {"column": "two", "missing": "exclude"}]).accounting.excluded == 3


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("passed", [(54, 104), (34, 54), (34, 104)]),
        ("failed", [(50, 104), (30, 50), (30, 104)]),
        ("exclude", [(50, 100), (30, 50), (30, 100)]),
    ],
)
def test_rows_out_of_order(rule, expected):
    rows = [*BASE, ("A", "no", "yes", 4)]
    with pytest.raises(DataError, match=r"without an earlier one .* in 4 rows"):
        run(rows)
    result = run(rows, checks=[{"funnel": {"out_of_order": rule}}, "disparate_impact"])
    assert counts(result) == expected
    decision = lines_of(result.checks[1].tables[0])["A"]
    assert (decision["selected"], decision["total"]) == expected[-1]


def test_nobody_through_the_funnel_fails():
    result = run([(g, *row) for g in "AB" for row in (("yes", "no", 50), ("no", None, 50))])
    assert [table.status for table in result.checks[0].tables] == ["pass", "warn", "fail"]


def test_a_furthest_stage_column():
    steps = {"Applied": 40, "rejected": 10, "interview": 20, "HIRED": 30, "withdrew": 5}
    rows = [(g, step, None, n) for g in "AB" for step, n in steps.items()]
    ladder = {
        "column": "one",
        "order": [["applied", "rejected"], "interview", "hired"],
        "withdrawn": "withdrew",
    }
    result = run(rows, ladder)
    assert [table.stage for table in result.checks[0].tables] == ["interview", "hired", "end_to_end"]
    assert counts(result) == [(50, 100), (30, 50), (30, 100)]
    with pytest.raises(DataError, match="holds 'offer', which `stages` does not list"):
        run([*rows, ("A", "offer", None, 1)], ladder)
