import math
import random
import re

import pandas as pd
import pytest

from fairness_checks.reports.html.charts import Axis, LineChart, RowChart
from fairness_checks.reports.page import render_page
from fairness_checks.result import Chart, Column, Curve, Finding
from tests.reports.pages import charted, example, judged, read, text_of

LINES = Chart(kind="lines", x_label="x")


def test_an_axis_holds_its_values_at_any_scale():
    rng = random.Random(5)
    for _ in range(500):
        scale = 10 ** rng.randint(-6, 12)
        values = [rng.uniform(-1, 1) * scale for _ in range(rng.randint(1, 4))]
        axis = Axis.around(values)
        assert axis.low <= min(values) <= max(values) <= axis.high
        labels = [tick.text for tick in axis.ticks]
        assert 2 <= len(set(labels)) == len(labels) <= 11


def test_bars_grow_either_way_from_zero():
    rows = [{"gap": -1}, {"gap": 3}, {"gap": None}]
    chart = RowChart(Chart(kind="bars", x_label="", value="gap"), None, rows)
    assert [chart.mark(row).span for row in rows] == [(0, 25), (25, 100), None]


@pytest.mark.parametrize("limit", [None, math.inf, 900.0])
def test_an_interval_that_runs_off_the_axis_is_open(limit):
    rows = [{"ratio": 0.5, "interval": (0.4, limit)}]
    chart = RowChart(Chart(kind="intervals", x_label="", rules=(0.8,)), Column("ratio", "", "ratio"), rows)
    mark = chart.mark(rows[0])
    assert (mark.span[1], mark.open_low, mark.open_high) == (100, False, True)
    assert chart.axis.high <= 2


def test_a_missing_value_breaks_a_line():
    curve = Curve(name="A", points=[(0, 0), (1, 4), (2, None), (3, 2), (4, 4)])
    assert LineChart(LINES, [curve]).lines[0].path == "M0,100 25,0M75,50 100,0"


def test_a_long_line_is_thinned_but_keeps_its_dip():
    curve = Curve(name="A", points=[(at, int(at != 4321)) for at in range(10_001)])
    path = LineChart(LINES, [curve]).lines[0].path
    assert path.count(",") < 500
    assert ",100" in path


def test_of_many_lines_the_flagged_one_is_kept():
    result = charted(LINES, curves=[Curve(name=f"line {at}", points=[(0, at)]) for at in range(12)])
    [table] = result.checks[0].tables
    table.findings.append(Finding(code="novel", status="fail", message="Low", group="line 11"))
    page = render_page(result)
    assert re.search('<g class="series1"><title>(.*?)</title>', page)[1] == "line 11"
    assert "Not drawn: 4 more lines." in text_of(page)


@pytest.mark.parametrize("kind", ["intervals", "bars", "lines"])
@pytest.mark.parametrize("rows", [[], [{"group": "A", "gap": None}]])
def test_a_table_with_nothing_to_plot_has_no_chart(kind, rows):
    page = render_page(charted(Chart(kind=kind, x_label="The gap", value="gap"), rows))
    assert "The gap" not in text_of(page)
    assert "1 of 1 table failed" in text_of(page)


def test_calibration_has_units_intervals_and_a_key_to_every_line():
    text = read(example("calibration"))
    assert "Share with the favourable outcome in repaid 20% 40%" in text
    assert "Mean score in each band Female Male 95% interval Where the rate equals the score" in text
    assert re.search(r"Female 673 0\.60 61\.2% 1\.8 points -\d\.\d to \d\.\d ", text)


def test_an_interval_is_drawn_through_its_point():
    curve = Curve(name="A", points=[(0, 2), (4, 3)], intervals=[(0, 3), (2, 4)])
    assert LineChart(LINES, [curve]).lines[0].spans == "M0,100 0,25M100,50 100,0"


def test_the_sweep_has_a_key_to_every_line_and_marks_the_cutoffs_that_fail():
    frame = pd.DataFrame({"g": list("AABB"), "score": [1, 3, 1, 3], "n": [200, 800, 600, 400]})
    text = read(judged(frame, decision={"column": "score", "at_least": 2}, checks=["threshold_sweep"]))
    assert "Selection rate Threshold for the ratio, 0.8 The policy’s cutoff, 2 A cutoff that fails" in text
    assert "0.4 is 40%" in text


def test_drift_says_what_the_mix_is_of():
    text = read(example("drift"))
    assert "Mix: how each group is spread over product" in text
    assert "Threshold, 0.1" in text
