"""A run as one self-contained page. The views hold what `selection` chose, worded for the templates."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from typing import Any, NamedTuple

import yaml

from fairness_checks.causes import Sighting, causes
from fairness_checks.reports import advice, selection, sentences
from fairness_checks.reports.cells import NO_VALUE, charted_column, row_texts
from fairness_checks.reports.html import render, titles
from fairness_checks.reports.html.charts import LineChart, Mark, RowChart
from fairness_checks.reports.html.glossary import column_term
from fairness_checks.reports.html.grids import Grid, funnel_grid, heat_map
from fairness_checks.reports.html.words import Glossary
from fairness_checks.result import Accounting, Chart, CheckResult, Curve, GroupRow, Result, Status
from fairness_checks.stored.summary import backticks_mark_code

_LONGEST_POLICY = 50_000
# In ems: a character of a table, and the space between two columns.
_CHARACTER_WIDTH, _COLUMN_GAP = 0.56, 1.2
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def render_page(result: Result, *, in_site: bool = False) -> str:
    """A whole HTML document. `in_site` adds links to the index and to the run's other files."""
    return render("run.html", run=RunView(result), document=True, in_site=in_site)


def notebook_view(result: Result) -> str:
    """The same view as a fragment, whose styles apply to nothing outside it."""
    return render("run.html", run=RunView(result), document=False, in_site=False)


class RunView:
    """The verdict and its reasons, the checks, and the provenance."""

    column_term = staticmethod(column_term)

    def __init__(self, result: Result) -> None:
        self.result = result
        self.verdict = "Blocked" if result.blocked else "Not blocked"
        self.tally = sentences.check_tally(result)
        # Two results in one notebook must not share anchors.
        anchor = f"r{zlib.crc32(result.run_id.encode()):x}"
        self.glossary = Glossary(anchor)
        self.code = backticks_mark_code(result)
        found = causes(result)
        self.causes = selection.cause_list(result, found)
        sections = selection.sections(result, self.causes)
        self.checks = [CheckView(self, section, f"{anchor}-{at}") for at, section in enumerate(sections)]
        behind_verdict = [cause for cause in found if cause.status == result.status]
        self.next_steps = advice.next_steps(result, behind_verdict)
        self.failures = sum(1 for _ in result.findings("fail"))
        self.unproven = sentences.unproven_sentence(result)
        self.hidden = sentences.hidden_sentence(result)
        self.warnings = sentences.warning_summary(result)
        self.set_aside = _set_aside(result.accounting)
        self.outcomes = sentences.outcome_sentences(result)
        self.filtered = sentences.filter_sentences(result)
        self._labels: dict[str, set[str]] = {}

    def place(self, sighting: Sighting) -> tuple[CheckView, str]:
        """The check that a finding is in, and the anchor of its table if there was room for that."""
        view = next(view for view in self.checks if view.check is sighting.check)
        return view, next((each.anchor for each in view.tables if each.table is sighting.table), view.anchor)

    def labels(self, attribute: str) -> set[str]:
        """The labels of an attribute, in whichever tables they occur."""
        if attribute not in self._labels:
            tables = (table for check in self.result.checks for table in check.tables)
            own = (table for table in tables if table.attribute == attribute)
            self._labels[attribute] = {row["group"] for table in own for row in table.groups}
        return self._labels[attribute]

    @property
    def unread_data(self) -> str | None:
        """Where the policy says that the data is, if the run was given other data."""
        data, source = self.result.policy.get("data", {}), self.result.source
        stated: str | None = data.get("path") or data.get("url")
        # A database's rows are named as 'table t in URL'.
        return None if source == stated or source.endswith(f" in {stated}") else stated

    @property
    def _applied_policy(self) -> dict[str, Any]:
        policy = self.result.policy
        if not self.unread_data:
            return policy
        data = {key: value for key, value in policy["data"].items() if key not in ("path", "url")}
        return policy | {"data": {"path": self.result.source, **data}}

    @property
    def policy_lines(self) -> list[str]:
        if len(repr(self.result.policy)) > _LONGEST_POLICY:
            return ["# Too long to show here. See result.json."]
        text: str = yaml.dump(
            _without_blanks(self._applied_policy),
            Dumper=_DUMPER,
            sort_keys=False,
            allow_unicode=True,
            default_flow_style=None,
            width=100,
        )
        return text.splitlines()

    @property
    def references(self) -> Iterator[tuple[str, str]]:
        """Each attribute's reference, where all its tables agree on one."""
        named: dict[str, set[str]] = {}
        for check in self.result.checks:
            for table in check.tables:
                if table.reference:
                    named.setdefault(table.attribute, set()).add(table.reference)
        for attribute, references in named.items():
            yield attribute, references.pop() if len(references) == 1 else "marked in each table"


class CheckView:
    """One check: its heading, its funnels and its tables."""

    def __init__(self, run: RunView, section: selection.Section, anchor: str) -> None:
        check = section.check
        self.check, self.section, self.anchor = check, section, anchor
        self.sentence = sentences.check_sentence(check)
        self.title, self.question = titles.title(check.type, check.name), titles.question(check)
        self.settings = [*titles.settings(check), *titles.monitor(check, run.result.policy)]
        self.set_aside = None if check.accounting == run.result.accounting else _set_aside(check.accounting)
        self.tables = [
            TableView(run, check, panel, f"{anchor}-{at}") for at, panel in enumerate(section.panels)
        ]
        self.funnels = [
            (
                each.status,
                funnel_grid(each.tables, each.statuses, each.groups, each.more_groups, check.threshold),
            )
            for each in section.funnels
        ]

    @property
    def evidence(self) -> LineChart | None:
        """The running evidence as a share of its limit, which differs from pair to pair."""
        trail = self.check.evidence.trail if self.check.evidence else ()
        if not trail:
            return None
        points = [(at + 1 - len(trail), evidence / limit) for at, (_, evidence, limit) in enumerate(trail)]
        chart = Chart(
            kind="lines",
            x_label=f"Batches before this one, from {trail[0][0]} to {trail[-1][0]}",
            y_label="Running evidence of a lasting gap, as a share of its limit",
            rules=(0.5, 1),
        )
        curve = Curve(name="The pair with the most evidence", points=points, percent=True)
        return LineChart(chart, [curve], reaching=(min(-len(trail), -5), 0))


class RowView(NamedTuple):
    """One line of a table. `role` is `reference`, `unknown` or empty."""

    label: str
    status: Status
    role: str
    cells: list[str]
    mark: Mark | None


class TableView:
    """One table: its findings, its figures, and whichever charts it has something to draw in."""

    no_value = NO_VALUE
    what_would_settle = staticmethod(sentences.what_would_settle)

    def __init__(self, run: RunView, check: CheckResult, panel: selection.Panel, anchor: str) -> None:
        self._run, self.check = run, check
        self.table, self.panel, self.anchor = panel.table, panel, anchor
        self.sentence = sentences.table_sentence(check, panel.table)
        self.adjustment = sentences.adjustment_sentence(check, panel.table)
        self.chart_note = titles.chart_note(check)
        self.facts = list(sentences.bucket_facts(check, panel.table))
        self.columns = [column for column in check.columns if column.key != "group"]
        self.terms = [column_term(check, column.key) for column in self.columns]
        self.label_heading = next((each.heading for each in check.columns if each.key == "group"), "Group")
        self.charted = charted_column(check)
        self.rows = [self._row(row) for row in panel.rows]

    @property
    def width(self) -> float:
        """In ems, about what the columns of figures take. Headings wrap between their words."""
        characters = 0
        for at, column in enumerate(self.columns):
            texts = [*column.heading.split(), *(row.cells[at] for row in self.rows)]
            characters += min(max(map(len, texts)), 20)
        return round(characters * _CHARACTER_WIDTH + len(self.columns) * _COLUMN_GAP, 1)

    @cached_property
    def lines(self) -> LineChart | None:
        chart = self.check.chart
        if not chart or chart.kind != "lines":
            return None
        left_out = len(self.table.curves) - len(self.panel.curves)
        lines = LineChart(chart, self.panel.curves, left_out, self.table.details.get("failing_cutoffs", ()))
        return None if lines.empty else lines

    @cached_property
    def plot(self) -> RowChart | None:
        chart = self.check.chart
        if not chart or chart.kind == "lines":
            return None
        plot = RowChart(chart, self.charted, self.panel.rows)
        return None if plot.empty else plot

    @cached_property
    def heat(self) -> Grid | None:
        attributes = self._run.result.policy.get("groups", {})
        parts = attributes.get(self.table.attribute, {}).get("intersection")
        chart = self.check.chart
        if not parts or not chart or chart.value != "ratio" or not self.panel.room_for_heat_map:
            return None
        return heat_map(self.table, self.panel.statuses, parts, self._run.labels, self.check.threshold)

    def _row(self, row: GroupRow) -> RowView:
        role = "reference" if row["group"] == self.table.reference else ""
        return RowView(
            label=row["group"],
            status=self.panel.statuses.get(row["group"], "pass"),
            role="unknown" if row["unknown"] else role,
            cells=row_texts(self.check, row, self.columns),
            mark=self.plot.mark(row) if self.plot else None,
        )


def _without_blanks(value: object) -> object:
    """Empty lists and mappings say nothing, and would double the policy's length."""
    if isinstance(value, dict):
        return {key: _without_blanks(each) for key, each in value.items() if each not in ([], {})}
    return list(map(_without_blanks, value)) if isinstance(value, list) else value


def _set_aside(accounting: Accounting) -> dict[str, int]:
    counts = asdict(accounting)
    return {reason: rows for reason, rows in counts.items() if rows and reason not in ("read", "judged")}
