"""Each cause is said once, wherever a result is told in brief."""

import pandas as pd
import pytest
from click import unstyle

from fairness_checks import validate
from fairness_checks.causes import causes
from fairness_checks.reports.markdown import summary_markdown
from fairness_checks.reports.terminal import terminal_text
from tests.reports.pages import BLOCKED, PASSED, example, judged, segmented
from tests.support import frame_of, judge_counts

GROUPS = {"sex": "sex", "race": "race", "both": ["sex", "race"]}
BRIEF = [lambda result: unstyle(terminal_text(result)), summary_markdown]


def leads(result):
    return [(cause.lead.table.title, cause.lead.finding.group) for cause in causes(result)]


def crossed(black_women, white_women, black_men, white_men):
    selected = {"F B": black_women, "F W": white_women, "M B": black_men, "M W": white_men}
    frame = frame_of({group: (x, 1000) for group, x in selected.items()})
    frame[["sex", "race"]] = frame.g.str.split(expand=True)
    return judged(frame, groups=GROUPS)


@pytest.mark.parametrize("tell", [*BRIEF, lambda result: result.explain()])
def test_nineteen_failures_are_one_gap_at_the_screen(tell):
    result = example("hiring_blocked")
    assert leads(result) == [("sex (screen)", "Female")]
    assert (len(list(result.findings("fail"))), result.reasons[0].findings) == (19, 19)
    assert tell(result).count("selected at") == 1
    assert "in sex_by_race, from end to end, and under disparate_impact" in tell(result)


def test_intersections_fold_into_the_part_that_explains_them():
    assert leads(crossed(300, 300, 500, 500)) == [("sex", "F")]
    assert leads(crossed(300, 500, 300, 500)) == [("race", "B")]


def test_an_intersection_with_a_gap_of_its_own_keeps_its_line():
    assert set(leads(crossed(150, 500, 500, 500))) == {("both", "F / B"), ("sex", "F"), ("race", "B")}
    assert set(leads(crossed(300, 500, 500, 300))) == {("both", "F / B"), ("both", "M / W")}


def test_gaps_at_two_stages_are_two_causes():
    reached = {"F": (700, 200, 100), "M": (400, 200, 400)}
    rows = [
        (sex, step, n)
        for sex, ns in reached.items()
        for step, n in zip(("CV", "Test", "Hire"), ns, strict=True)
    ]
    stages = {"column": "step", "order": ["CV", "Test", "Hire"]}
    policy = {
        "data": {"count": "n"},
        "groups": "sex",
        "stages": stages,
        "checks": ["disparate_impact", "funnel"],
    }
    result = validate(pd.DataFrame(rows, columns=["sex", "step", "n"]), policy)
    assert leads(result) == [("sex (CV → Test)", "F"), ("sex (Test → Hire)", "F")]
    assert result.checks[1].tables[-1].findings[0].message.endswith("the step CV → Test contributes most")


def test_segments_are_ranked_by_evidence():
    gaps = {f"job {x}": {"A": (500, 1000), "B": (x, 1000)} for x in (380, 100, 300, 200, 350)}
    [cause] = causes(
        segmented(gaps | {f"fair {at}": {"A": (5000, 10_000), "B": (5000, 10_000)} for at in range(3)})
    )
    assert cause.lead.table.segment == {"job": "job 100"}
    assert cause.also.startswith("It also shows in job = job 200, job = job 300, job = job 350 and 1 more")


def test_a_waived_failure_does_not_stand_for_one_that_blocks():
    waiver = {
        "check": "disparate_impact",
        "attribute": "g",
        "group": "B",
        "owner": "Risk",
        "reason": "Reviewed",
    }
    waiver |= {"expires": "2999-01-01", "min_ratio": 0.5}
    result = judged(frame_of(BLOCKED), checks=["disparate_impact"] * 2, waivers=[waiver])
    assert [(cause.status, cause.lead.check.name) for cause in causes(result)] == [
        ("fail", "disparate_impact 2"),
        ("warn", "disparate_impact"),
    ]


def test_other_findings_fold_by_their_kind():
    counts = PASSED | dict.fromkeys("CDEF", (5, 10)) | {None: (1500, 3000)}
    result = judged(frame_of(counts), checks=["disparate_impact", "min_group_count", "unknown_bucket"])
    assert [(cause.lead.finding.code, len(cause.repeats)) for cause in causes(result)] == [
        ("too_large", 1),
        ("below_min_count", 3),
    ]
    assert causes(result)[1].also == "It also shows for D, E, F (3 more findings)."


@pytest.mark.parametrize("tell", BRIEF)
def test_notes_and_what_a_batch_could_detect_are_told(tell):
    text = tell(judge_counts({"A": (30, 100), "B": (23, 100)}))
    assert "note" in text
    assert "(23/100 against 30/100" in text
    assert "rows in all would settle it" in text


@pytest.mark.parametrize("tell", BRIEF)
def test_what_there_is_no_room_for_is_counted(tell):
    text = tell(judge_counts({f"g{at:02}": (100, 1000) for at in range(40)} | {"z": (500, 1000)}))
    assert "20 more causes (20 failing) in the full result." in text
    assert "17 more groups in the full result." in text
    assert "z (reference)" in text
    assert "(unknown)" in text
