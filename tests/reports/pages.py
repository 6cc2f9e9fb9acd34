"""Results to draw, and a way to read a page without a browser."""

from dataclasses import replace
from functools import cache
from html.parser import HTMLParser

import pandas as pd

import fairness_checks
from fairness_checks.reports.page import render_page
from fairness_checks.result import Chart, Column, Curve, Finding, Table
from tests.support import ROOT, frame_of, judge_counts

MARKUP = "<img src=x onerror=alert(1)></svg></style><script>alert('&amp;')</script>\"{{7*7}}"
BLOCKED = {"A": (500, 1000), "B": (300, 1000)}
WARNED = {"A": (20, 40), "B": (14, 40)}
PASSED = {"A": (500, 1000), "B": (480, 1000)}
OPEN_ALL = "document.querySelectorAll('details').forEach(details => details.open = true)"
# The text of each cell that a reader would have to scroll sideways to see, or that spills over its edge.
CLIPPED = """[...document.querySelectorAll('td')].filter(cell => {
    const edge = cell.closest('.fit, .listing').getBoundingClientRect().right
    return cell.getBoundingClientRect().right > edge + 1 || cell.scrollWidth > cell.clientWidth + 1
}).map(cell => cell.textContent)"""


@cache
def example(name):
    return fairness_checks.validate(None, ROOT / "configs" / f"{name}.yml")


def judged(frame, *, strict=False, **policy):
    defaults = {"data": {"count": "n"}, "groups": "g", "decision": "hired", "checks": ["disparate_impact"]}
    return fairness_checks.validate(frame, defaults | policy, strict=strict)


def crossed(counts):
    """The result for {(a, b): (selected, total)}, judged on the intersection alone."""
    frame = frame_of(dict(enumerate(counts.values())))
    for side, name in enumerate("ab"):
        frame[name] = [list(counts)[at][side] for at in frame["g"]]
    groups = {"a": "a", "b": "b", "both": ["a", "b"]}
    return judged(frame, groups=groups, checks=[{"disparate_impact": {"groups": ["both"]}}])


def segmented(segments, **options):
    frame = pd.concat(frame_of(counts).assign(job=job) for job, counts in segments.items())
    return judged(frame, checks=[{"disparate_impact": {"by": ["job"], **options}}])


def ladder():
    """Six steps from one column. Women are turned down at the assessment, and pass it at half the men's rate."""
    order = ["Applied", "Screen", "Assessment", "Interview", "Panel", "Offer", "Hired"]
    furthest = {"Men": [100, 100, 100, 100, 100, 100, 400], "Women": [100, 100, 450, 50, 50, 50, 200]}
    rows = [(group, *each) for group, counts in furthest.items() for each in zip(order, counts, strict=True)]
    frame = pd.DataFrame(rows, columns=["g", "stage", "n"])
    return judged(frame, decision=None, stages={"column": "stage", "order": order}, checks=["funnel"])


def layoffs(harmed=111, **policy):
    frame = frame_of({"40 and over": (harmed, 1000), "under 40": (33, 1000), None: (9, 100)})
    decision = {"column": "laid_off", "adverse": True}
    return judged(frame.rename(columns={"hired": "laid_off"}), decision=decision, **policy)


def beside_three_people(selected, of_three):
    return judge_counts({"Men": (500, 1000), "Women": (selected, 1000), "Other": (of_three, 3)})


def charted(chart, rows=(), curves=()):
    """The result of a check that reports know nothing about."""
    result = judge_counts(BLOCKED)
    table = Table(
        attribute="g",
        metric=MARKUP,
        status="fail",
        groups=[{"unknown": False, "total": 10, **row} for row in rows],
        findings=[Finding(code="novel", status="fail", message=MARKUP)],
        curves=curves,
    )
    columns = [Column("group", "Group", "text"), Column("gap", MARKUP, "number")]
    check = replace(
        result.checks[0], type="novel", columns=columns, chart=chart, tables=[table], notes=[MARKUP]
    )
    return replace(result, checks=[check])


def every_chart():
    rows = [
        {"group": MARKUP, "gap": -0.4, "interval": (None, -0.1)},
        {"group": "wide", "gap": 0.2, "interval": (-50.0, None)},
        {"group": "blank", "gap": None, "interval": None},
    ]
    curves = [Curve(name=f"{MARKUP}{at}", points=[(0, -at), (1, None), (2, 1), (3, at)]) for at in range(10)]
    options = {"x_label": MARKUP, "y_label": MARKUP, "value": "gap", "rules": (-0.2, 0.2), "marker": 1}
    results = [charted(Chart(kind=kind, **options), rows, curves) for kind in ("intervals", "bars", "lines")]
    return replace(results[0], checks=[result.checks[0] for result in results])


def marked_up():
    """Markup in everything that a user can name, and a label with nowhere to break."""
    frame = frame_of({MARKUP: (300, 1000), "W" * 300: (500, 1000), "C": (310, 1000), None: (9, 20)})
    frame = frame.assign(**{MARKUP: MARKUP, "side": ["x", "x", "y", "y"] * 2, "offer": frame["hired"]})
    waiver = {"check": MARKUP, "attribute": MARKUP, "group": "C", "owner": MARKUP, "reason": MARKUP}
    result = judged(
        frame,
        name=MARKUP,
        groups={MARKUP: "g", "side": "side", "both": [MARKUP, "side"]},
        stages=[{"name": MARKUP, "column": "hired"}, {"name": "offer", "column": "offer"}],
        checks=[{"disparate_impact": {"name": MARKUP, "by": [MARKUP]}}, "funnel", "unknown_bucket"],
        waivers=[waiver | {"expires": "2999-01-01", "min_ratio": 0.5}],
    )
    return replace(result, source=MARKUP, notes=[MARKUP], batch_id=MARKUP)


class _Text(HTMLParser):
    def __init__(self):
        super().__init__()
        self.pieces = []

    def handle_starttag(self, tag, attrs):
        self.handle_endtag(tag)

    def handle_endtag(self, tag):
        if tag not in ("a", "code"):
            self.pieces.append(" ")

    def handle_data(self, data):
        if self.cdata_elem != "style":
            self.pieces.append(data)


def text_of(page):
    """A page's words, with a space between elements other than links and code."""
    parser = _Text()
    parser.feed(page)
    return " ".join("".join(parser.pieces).split())


def read(result):
    return text_of(render_page(result))


def first_screen(result):
    return read(result).partition(" Checks ")[0]
