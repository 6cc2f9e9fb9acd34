import re
from dataclasses import replace

import pytest

from fairness_checks.reports.site import write_run
from fairness_checks.stored import stored_runs
from tests.reports.pages import BLOCKED, PASSED, beside_three_people, example, layoffs, text_of
from tests.support import judge_counts


def index_of(results, out):
    for day, result in enumerate(results, 1):
        write_run(replace(result, created_at=f"2026-03-0{day}T09:30:00+00:00"), out)
    return (out / "index.html").read_text("utf-8")


def points(index):
    return re.findall(r"<title>2026-.*? UTC: (.*?)</title>", index)


def test_three_people_hide_neither_a_fall_nor_the_group_behind_a_block(tmp_path):
    runs = [(490, 0), (440, 0), (410, 0), (350, 0), (290, 2)]
    index = index_of([beside_three_people(*run) for run in runs], tmp_path)
    assert points(index) == [
        "0.98 for Women (pass)",
        "0.88 for Women (pass)",
        "0.82 for Women (pass)",
        "0.70 for Women (fail)",
        "0.58 for Women (fail)",
    ]
    assert "blocked 2026-03-04 09:30:00 UTC g: Women selected at 0.70" in text_of(index)
    assert "Other" not in text_of(index).replace("Otherwise", "")


def test_a_small_group_that_fails_is_drawn(tmp_path):
    write_run(judge_counts(PASSED | {"small": (0, 25)}), tmp_path)
    [worst] = stored_runs(tmp_path)[0].ratios
    assert (worst.group, worst.ratio, worst.status) == ("small", 0, "fail")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("error_rates", "younger is 12.9 points below older's precision"),
        ("drift", "down from 0.98 in the baseline"),
        ("score_gap", "Female's mean limit is 0.55 standard deviations below Male's"),
    ],
)
def test_a_block_has_its_reason_whatever_the_check(name, reason, tmp_path):
    assert re.search(
        f"blocked \\S+ \\S+ UTC [^(]*(\\(ppv\\): )?{reason}", text_of(index_of([example(name)], tmp_path))
    )


def test_a_harm_is_read_in_its_own_direction(tmp_path):
    text = text_of(index_of([layoffs(35), layoffs(99)], tmp_path))
    assert "Latest: 0.33, 40 and over. Lower is laid_off more often" in text
    assert "40 and over: laid_off at 3.0 times the rate of under 40" in text


def test_one_run_has_no_chart(tmp_path):
    assert "<figure" not in index_of([judge_counts(BLOCKED)], tmp_path)
    assert "<figure" in index_of([judge_counts(BLOCKED)], tmp_path)


def test_runs_of_one_minute_have_different_names(tmp_path):
    for second in ("05.100", "40.100", "40.900"):
        write_run(replace(judge_counts(PASSED), created_at=f"2026-03-01T09:30:{second}+00:00"), tmp_path)
    names = re.findall(
        r'<td><a href="[^"]+">2026-03-01 (.*?)</a>', (tmp_path / "index.html").read_text("utf-8")
    )
    assert names == ["09:30:40 UTC (2)", "09:30:40 UTC", "09:30:05 UTC"]
