import re
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from fairness_checks import validate
from fairness_checks.reports.page import notebook_view, render_page
from fairness_checks.wording import CAVEAT
from tests.reports.pages import (
    BLOCKED,
    PASSED,
    WARNED,
    beside_three_people,
    crossed,
    example,
    first_screen,
    judged,
    ladder,
    read,
    segmented,
    text_of,
)
from tests.support import ROOT, frame_of, judge_counts


def test_a_blocked_run_opens_with_the_verdict_the_reason_and_the_next_step():
    top = first_screen(judge_counts(BLOCKED))
    assert re.search(r"Blocked .* Why g: B selected at 0\.60 of A's rate .* What next Hold the batch", top)
    assert "Not blocked" not in top


@pytest.mark.parametrize(
    ("counts", "strict", "verdict"),
    [(PASSED, True, "Not blocked"), (WARNED, False, "Not blocked"), (WARNED, True, "Blocked")],
)
def test_a_warning_blocks_only_a_strict_run(counts, strict, verdict):
    top = first_screen(judged(frame_of(counts), strict=strict))
    assert top.startswith(f"{verdict}:")
    assert ("Hold the batch" in top) == (verdict == "Blocked")


def test_a_strict_run_says_why_a_warning_blocks_it():
    assert "1 check warned. Warnings block a strict run." in first_screen(
        judged(frame_of(WARNED), strict=True)
    )
    assert "strict" not in first_screen(judged(frame_of(BLOCKED), strict=True))


def test_a_message_of_any_form_is_shown_whole():
    result = judge_counts(BLOCKED)
    [finding] = result.findings("fail")
    result.checks[0].tables[0].findings[0] = replace(finding, message="Reworded (a bracket")
    assert "Reworded (a bracket" in first_screen(replace(result, message="Reworded too"))
    assert "1 check failed." in first_screen(replace(result, message="Reworded too"))


def test_failed_checks_come_first():
    page = render_page(judged(frame_of(BLOCKED), checks=["min_group_count", "disparate_impact"]))
    assert re.findall(r'<section class="check"[^>]*data-status="(\w+)"', page) == ["fail", "pass"]


def test_a_table_shows_the_figures_of_each_group():
    assert "B fail 1,000 300 30.0% 0.60 0.54 to 0.67 < 0.0001 < 0.0001 -9.13 100" in read(
        judge_counts(BLOCKED)
    )


def test_a_failing_ratio_is_never_rounded_up_to_the_threshold():
    text = read(judge_counts({"A": (500_000, 1_000_000), "B": (399_900, 1_000_000)}))
    assert "B has the lowest ratio: 0.799 against A." in text


@pytest.mark.parametrize(
    ("details", "sentence"),
    [
        (
            (0.374, 183, 12_345),
            "only a ratio of roughly 0.37 or lower. At the same rates, roughly 190 rows of B and 13,000 rows "
            "in all would settle it.",
        ),
        ((None, None, None), "too small to say what ratio this batch could detect. Group"),
    ],
)
def test_a_warning_says_what_would_settle_it(details, sentence):
    result = judge_counts(WARNED)
    [finding] = result.findings("warn")
    assert list(finding.details) == ["detectable_ratio", "group_rows_needed", "rows_needed"]
    finding.details.update(zip(list(finding.details), details, strict=True))
    assert sentence in read(result)


def test_warnings_are_counted_and_do_not_drown_a_failure():
    top = first_screen(judge_counts(BLOCKED | {f"small {at}": (1, 4) for at in range(40)}, warn_alpha=1))
    assert "B selected at 0.60" in top
    assert "small" not in top.partition("40 other causes")[0]
    assert "1 failure in all, and 40 warnings (40 that could be chance)" in top


def test_a_funnel_shows_cumulative_ratios_and_marks_the_stage_most_responsible():
    # A passes 800 and then 400 of 1,000; B passes 720 and then 180.
    rows = {"A": (200, 400, 400), "B": (280, 540, 180)}
    frame = frame_of({}).reindex(columns=["g", "screen", "offer", "n"]).astype(object)
    for group, counts in rows.items():
        for outcome, n in zip([(0, 0), (1, 0), (1, 1)], counts, strict=True):
            frame.loc[len(frame)] = [group, *outcome, n]
    stages = [{"name": name, "column": name} for name in ("screen", "offer")]
    text = read(judged(frame, decision=None, stages=stages, checks=["funnel"]))
    assert "screen against A contributes most offer against A End to end" in text
    assert "B 0.90 cumulative 0.90 0.50 fail cumulative 0.45 0.45 fail 180 of 1,000" in text
    assert "Start at the offer stage." in text


def test_the_unknown_bucket_shows_its_share_rate_worst_case_and_tipping_point():
    # At worst B is 450/1,200 against 550/1,050.
    result = judge_counts({"A": (500, 1000), "B": (450, 1000), None: (50, 250)}, "unknown_bucket")
    tipping = result.checks[0].tables[0].groups[1]["tipping_point"]
    assert (
        "Unknown share 11.1% 250 of 2,250 rows Their rate 20.0% against 47.5% of known rows "
        f"Worst case 0.72 for B Tipping point {tipping} rows could take B below 0.8"
    ) in read(result)


def test_a_heat_map_places_labels_that_hold_the_separator():
    counts = {("F", "Asian / Pacific"): (200, 1000), ("F", "White"): (450, 1000), ("M", "White"): (500, 1000)}
    assert (
        "b F M Asian / Pacific 0.40 fail 1,000 rows – no rows White 0.90 1,000 rows 1.00 reference"
        in read(crossed(counts))
    )


def test_no_heat_map_is_drawn_from_a_guess():
    text = read(crossed({("p / q", "r"): (200, 1000), ("s / t", "v"): (500, 1000)}))
    assert "Ratios by" not in text
    assert "p / q / r fail" in text


def test_provenance_is_complete():
    result = example("hiring_blocked")
    text = read(result)
    aside, withdrawn = result.accounting.filtered_out, result.accounting.withdrawn
    for fact in (
        f"Source {result.source}",
        f"3,000 read, {3000 - aside - withdrawn:,} judged {aside} filtered out",
        "decision: score at least 0.6",
        "sex: Male",
        f"Policy hash {result.policy_hash}",
        f"fairness-checks {result.version}",
        "max_share: 0.2",
        "Tipping point The fewest",
        CAVEAT,
    ):
        assert fact in text
    assert not re.search(r"\b(illegal|compliant|fair)\b", text)


def test_a_waiver_is_shown_with_its_owner_and_end():
    waiver = {
        "check": "disparate_impact",
        "attribute": "g",
        "group": "B",
        "owner": "Legal",
        "reason": "Review",
    }
    text = read(judged(frame_of(BLOCKED), waivers=[waiver | {"expires": "2999-01-01", "min_ratio": 0.5}]))
    assert "1 warning (1 waived)" in text
    assert "the first waiver ends on 2999-01-01" in text
    assert "applied B in g (disparate_impact), down to 0.5 until 2999-01-01 Legal: Review" in text


def test_of_many_groups_the_failing_one_is_kept():
    text = read(judge_counts({f"g{at:03}": (500, 1000) for at in range(499)} | {"z": (100, 1000)}))
    assert "z fail 1,000 100" in text
    assert "Not shown: 401 more groups (none failing). See result.json." in text


def test_of_many_segments_the_failing_one_is_first():
    page = render_page(
        segmented({f"job {at:03}": WARNED for at in range(200)} | {"z": BLOCKED}, warn_alpha=1)
    )
    assert re.findall("<h4>(.*?)</h4>", page)[:2] == ["g", "g (job = z)"]
    assert "Not shown: 142 more tables (none failing, 142 warning)." in text_of(page)


@pytest.mark.slow
def test_failures_that_do_not_fit_are_counted_and_the_page_stays_small():
    result = judge_counts({f"g{at:03}": (500 if at < 1 else 100, 1000) for at in range(150)})
    [check] = result.checks
    page = render_page(replace(result, checks=[replace(check, tables=[check.tables[0]] * 100)] * 3))
    assert "Not shown: 40 more tables (40 failing)." in text_of(page)
    assert re.search(r"Not shown: \d+ more groups \(\d+ failing\)", text_of(page))
    assert len(page) < 4_000_000


def test_a_huge_label_is_cut_short():
    assert len(render_page(judge_counts({"A": (500, 1000), "x" * 200_000: (300, 1000)}))) < 60_000


def test_a_notebook_gets_the_same_view_as_a_fragment():
    result = example("hiring_blocked")
    assert result._repr_html_() == notebook_view(result)
    assert "<html" not in notebook_view(result)
    assert read(result).endswith(text_of(notebook_view(result)))


def test_one_cause_is_said_once():
    top = first_screen(example("hiring_blocked"))
    assert top.count("selected at") == 1
    assert "sex (screen): Female selected at 0.66 of Male's rate" in top
    assert "It also shows in sex_by_race" in top


def test_causes_past_the_first_few_are_folded_and_counted():
    page = render_page(judge_counts({"A": (500, 1000)} | {f"g{at}": (100, 1000) for at in range(30)}))
    unfolded, _, folded = text_of(page).partition(" What next ")[0].partition("26 other causes")
    assert (unfolded.count("selected at"), folded.count("selected at")) == (4, 20)
    assert "Not listed here: 6 more causes." in folded


def test_a_pass_counts_its_low_ratios():
    assert "1 figure is past the threshold on too little evidence" in first_screen(
        beside_three_people(490, 0)
    )


@pytest.mark.parametrize(
    ("selected", "line"),
    [
        (490, "Women has a ratio of 0.98 against Men. It is lower for 1 smaller group."),
        (290, "Women is flagged, with a ratio of 0.58 against Men."),
    ],
)
def test_a_tables_line_is_not_about_three_people(selected, line):
    assert line in read(beside_three_people(selected, 0))


def test_a_funnel_in_one_column_names_its_steps():
    text = read(ladder())
    assert "Start at the step Assessment → Interview." in text
    assert "The gap for Women is widest at Assessment → Interview." in text
    assert "contributes most Assessment → Interview against Men" in text


def test_the_policy_as_applied_names_the_file_that_was_judged():
    other = str(ROOT / "configs/data/applicants.csv")
    record, _, policy = read(validate(other, ROOT / "configs/hiring_blocked.yml")).partition("as applied")
    assert f"path: {other}" in policy
    assert "applicants_retrained" not in policy
    assert "in place of the policy’s own data/applicants_retrained.csv" in record
    assert "in place of" not in read(example("hiring_blocked"))


def test_a_policys_own_database_is_not_taken_for_other_data(tmp_path):
    with closing(sqlite3.connect(tmp_path / "hr.db")) as database:
        frame_of(BLOCKED).to_sql("decisions", database)
    data = {"url": f"sqlite:///{tmp_path}/hr.db", "table": "decisions", "count": "n"}
    assert "in place of" not in read(judged(None, data=data))
