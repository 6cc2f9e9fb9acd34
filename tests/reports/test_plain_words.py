"""The page, for a reader with no training in statistics."""

import re

import pytest

from fairness_checks.checks import CHECKS
from fairness_checks.reports.html.titles import TITLES
from fairness_checks.reports.page import render_page
from tests.reports.pages import BLOCKED, WARNED, example, first_screen, judged, layoffs, read, text_of
from tests.support import ROOT, frame_of, judge_counts

# `rolling_window` needs a folder of earlier runs, and `hmda` needs data that is not committed.
EXAMPLES = sorted({path.stem for path in (ROOT / "configs").glob("*.yml")} - {"rolling_window", "hmda"})


def linked(page):
    """The words of each link to the glossary, and the entry that it leads to."""
    entries = dict(re.findall(r'<div id="([^"]+)"><dt>(.*?)</dd>', page))
    links = re.findall(r'<a class="term" href="#([^"]+)"[^>]*>(.*?)</a>', page)
    return {words: text_of(entries[anchor]) for anchor, words in links}


def test_every_check_has_a_plain_title():
    assert TITLES.keys() == CHECKS.keys()


def test_a_check_opens_with_its_question_and_its_settings_in_words():
    assert (
        "fail Decision rates disparate_impact Does any group get a worse result more often than another? "
        "1 of 1 table failed. Threshold: a ratio of 0.7 Evidence: the gap must be beyond chance "
        "Alpha: a 1% risk of a false alarm"
    ) in read(judge_counts(BLOCKED, min_ratio=0.7, alpha=0.01))


def test_a_check_keeps_the_name_that_the_policy_gave_it():
    assert "fail Offers disparate_impact" in read(judge_counts(BLOCKED, name="Offers"))


def test_each_term_links_to_its_meaning_where_it_is_met():
    terms = linked(
        render_page(judged(frame_of(WARNED), strict=True, checks=[{"disparate_impact": {"warn_alpha": 1}}]))
    )
    terms |= linked(render_page(judge_counts(BLOCKED)))
    for words, meaning in {
        "Alpha": "1 in 20",
        "Evidence": "What it takes",
        "Threshold": "four-fifths",
        "strict run": "a warning blocks the batch too",
        "waiver": "an owner, a reason",
        "Pool": "add several batches",
        "adjusted p": "number of comparisons",
        "Std. dev.": "does not decide the verdict",
    }.items():
        assert meaning in terms[words], words


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_every_link_leads_somewhere_and_no_backtick_is_left(name):
    page = render_page(example(name))
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r' id="([^"]+)"', page))
    assert "`" not in text_of(page)
    assert "<code>" not in text_of(page)


def test_the_glossary_holds_only_what_the_page_uses():
    assert "Tipping point" not in read(judge_counts(BLOCKED))


def test_advice_says_how():
    assert "Under waivers in the policy, give the check, attribute" in first_screen(judge_counts(BLOCKED))
    assert "window: {runs: 7}" in first_screen(judge_counts(WARNED, warn_alpha=1))
    assert "add adverse: true" in first_screen(judge_counts({"A": (967, 1000), "B": (889, 1000)}))


def test_a_gap_that_is_significant_only_alone_gets_one_answer():
    text = read(example("nyc_ll144"))
    assert "p Adjusted p Std. dev." in text
    assert "0.22 to 0.91 0.032 1.000 -2.35" in text
    assert (
        "Taken alone, the gap for Native Hawaiian or Pacific Islander would be significant (-2.35 standard "
        "deviations, p = 0.032). But the more comparisons a check makes, the more often one looks like this by luck."
    ) in text
    assert "not chance" not in text


@pytest.mark.parametrize("options", [{"adjust": "none"}, {"evidence": "none"}])
def test_no_adjustment_is_claimed_where_none_decides(options):
    # Alone, 40/100 against 56/100 has p = 0.03.
    counts = {"A": (56, 100), "B": (40, 100), "C": (50, 100), "D": (50, 100)}
    assert "Taken alone, the gap for B" in read(judge_counts(counts))
    assert "Taken alone, the gap" not in read(judge_counts(counts, **options))


def test_a_harm_reads_in_its_own_direction():
    page = render_page(layoffs(99, checks=["disparate_impact", "unknown_bucket"]))
    assert "g 40 and over: laid_off at 3.0 times the rate of under 40." in text_of(page)
    assert "Reference: the group that is harmed least" in text_of(page)
    assert "Their rate of laid_off 9.0% against 6.6% of known rows" in text_of(page)
    assert "reference’s rate of harm divided by the group’s" in linked(page)["Ratio"]


def test_a_heat_map_of_a_harm_says_which_way_is_worse():
    frame = frame_of({"F": (99, 1000), "M": (33, 1000)}).assign(site="x")
    groups = {"g": "g", "site": "site", "both": ["g", "site"]}
    checks = [{"disparate_impact": {"groups": ["both"]}}]
    result = judged(
        frame.rename(columns={"hired": "denied"}),
        groups=groups,
        decision={"column": "denied", "adverse": True},
        checks=checks,
    )
    assert "Stronger colour is lower, which is denied more often." in read(result)


def test_a_decision_that_is_already_a_harm_is_not_told_to_become_one():
    frame = frame_of({"A": (967, 1000), "B": (889, 1000)}).rename(columns={"hired": "denied"})
    top = first_screen(judged(frame, decision={"column": "denied", "adverse": True}))
    assert "Write decision as the favourable result" in top
    assert "adverse: true" not in top


def test_our_backticks_are_code_and_a_labels_stay_as_they_are():
    assert "<code>at_least: 0.5</code>" in render_page(example("threshold_sweep"))
    top = first_screen(judge_counts({"O`Neil": (500, 1000), "`D`Arcy": (300, 1000)}))
    assert "`D`Arcy selected at 0.60 of O`Neil's rate" in top
