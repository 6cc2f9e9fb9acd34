"""A run as one self-contained page. The views hold what `selection` chose, worded for the templates."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from typing import NamedTuple

import yaml

from fairness_checks.reports import selection, sentences
from fairness_checks.reports.cells import NO_VALUE, cell_text, charted_column
from fairness_checks.reports.html import render
from fairness_checks.reports.html.charts import LineChart, Mark, RowChart
from fairness_checks.reports.html.grids import Grid, funnel_grid, heat_map
from fairness_checks.result import Accounting, CheckResult, GroupRow, Result, Status

_LONGEST_POLICY = 50_000
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def render_page(result: Result, *, in_site: bool = False) -> str:
    """A whole HTML document. `in_site` adds links to the index and to the run's other files."""
    return render("run.html", run=RunView(result), document=True, in_site=in_site)


def notebook_view(result: Result) -> str:
    """The same view as a fragment, whose styles apply to nothing outside it."""
    return render("run.html", run=RunView(result), document=False, in_site=False)


class RunView:
    """The verdict and its reasons, the checks, and the provenance."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.verdict = "Blocked" if result.blocked else "Not blocked"
        self.tally = sentences.check_tally(result)
        # Two results in one notebook must not share anchors.
        anchor = f"r{zlib.crc32(result.run_id.encode()):x}"
        sections = selection.sections(result)
        self.checks = [CheckView(self, section, f"{anchor}-{at}") for at, section in enumerate(sections)]
        self.reasons = selection.reasons(result, sections)
        flagged = list(result.findings(result.status))
        self.flagged = len(flagged)
        self.next_steps = sentences.next_steps(result, flagged)
        self.warnings = sentences.warning_summary(result)
        self.set_aside = _set_aside(result.accounting)
        self.outcomes = sentences.outcome_sentences(result)
        self.filtered = sentences.filter_sentences(result)
        self.column_keys = {column.key for check in result.checks for column in check.columns}
        self._labels: dict[str, set[str]] = {}

    def labels(self, attribute: str) -> set[str]:
        """The labels of an attribute, in whichever tables they occur."""
        if attribute not in self._labels:
            tables = (table for check in self.result.checks for table in check.tables)
            own = (table for table in tables if table.attribute == attribute)
            self._labels[attribute] = {row["group"] for table in own for row in table.groups}
        return self._labels[attribute]

    @property
    def policy_lines(self) -> list[str]:
        if len(repr(self.result.policy)) > _LONGEST_POLICY:
            return ["# Too long to show here. See result.json."]
        text: str = yaml.dump(
            _without_blanks(self.result.policy),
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
        self.settings = sentences.settings_line(check)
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
        self._run, self._check = run, check
        self.table, self.panel, self.anchor = panel.table, panel, anchor
        self.sentence = sentences.table_sentence(check, panel.table)
        self.facts = list(sentences.bucket_facts(check, panel.table))
        self.columns = [column for column in check.columns if column.key != "group"]
        self.label_heading = next((each.heading for each in check.columns if each.key == "group"), "Group")
        charted = charted_column(check)
        self.charted = charted and charted.key
        self.rows = [self._row(row) for row in panel.rows]

    @cached_property
    def lines(self) -> LineChart | None:
        chart = self._check.chart
        if not chart or chart.kind != "lines":
            return None
        lines = LineChart(chart, self.panel.curves, left_out=len(self.table.curves) - len(self.panel.curves))
        return None if lines.empty else lines

    @cached_property
    def plot(self) -> RowChart | None:
        chart = self._check.chart
        if not chart or chart.kind == "lines":
            return None
        plot = RowChart(chart, charted_column(self._check), self.panel.rows)
        return None if plot.empty else plot

    @cached_property
    def heat(self) -> Grid | None:
        attributes = self._run.result.policy.get("groups", {})
        parts = attributes.get(self.table.attribute, {}).get("intersection")
        chart = self._check.chart
        if not parts or not chart or chart.value != "ratio" or not self.panel.room_for_heat_map:
            return None
        return heat_map(self.table, self.panel.statuses, parts, self._run.labels, self._check.threshold)

    def _row(self, row: GroupRow) -> RowView:
        role = "reference" if row["group"] == self.table.reference else ""
        threshold = self._check.min_ratio
        return RowView(
            label=row["group"],
            status=self.panel.statuses.get(row["group"], "pass"),
            role="unknown" if row["unknown"] else role,
            cells=[cell_text(row.get(column.key), column, threshold) for column in self.columns],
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
