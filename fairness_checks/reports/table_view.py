"""One table, made ready for the page."""

from __future__ import annotations

import re
from typing import NamedTuple

from fairness_checks.reports import sentences
from fairness_checks.reports.cells import cell_text
from fairness_checks.reports.charts import LineChart, Mark, RowChart, finite
from fairness_checks.reports.grids import Grid
from fairness_checks.reports.selection import group_statuses, keep, left_out, urgency
from fairness_checks.result import SEVERITY, CheckResult, Finding, GroupRow, Status, Table

_MOST_FINDINGS, _UNFOLDED = 20, 5
_COUNTS = re.compile(r"(.*)(\((?:[\d,]+/[\d,]+ against|adjusted p) [^()]*\))(.*)", re.DOTALL)


class Row(NamedTuple):
    """`role` is `reference`, `unknown` or empty."""

    label: str
    status: Status
    role: str
    cells: list[str]
    mark: Mark | None


class Said(NamedTuple):
    """A finding's message, cut around its counts so that they can be set in a quieter colour."""

    before: str
    counts: str
    after: str
    settle: str
    waived: bool


class Findings(NamedTuple):
    """A table's findings of one status. All but the first few are folded away."""

    status: Status
    noun: str
    first: list[Said]
    folded: list[Said]
    left_out: int


class TableView:
    def __init__(
        self, check: CheckResult, table: Table, anchor: str, most_rows: int, heat: Grid | None
    ) -> None:
        self.table, self.anchor, self.heat = table, anchor, heat
        self.sentence = sentences.table_sentence(check, table)
        self.facts = list(sentences.bucket_facts(check, table))
        self.columns = [column for column in check.columns if column.key != "group"]
        self.label_heading = next((each.heading for each in check.columns if each.key == "group"), "Group")
        self.findings = [
            found for status in reversed(SEVERITY) if (found := self._findings(status, most_rows))
        ]

        statuses, chart = group_statuses(table), check.chart
        charted = sentences.charted_column(check)
        self.charted = charted and charted.key

        def rank(row: GroupRow) -> tuple[float, ...]:
            value = row.get(self.charted or "total")
            severity = SEVERITY[statuses.get(row["group"], "pass")]
            return not self._role(row), -severity, value if finite(value) else 0

        rows, hidden = keep(table.groups, most_rows, rank)
        if len(rows) > _MOST_FINDINGS and statuses:
            rows.sort(key=lambda row: (row["unknown"], *rank(row)))
        self.left_out = left_out((statuses.get(row["group"], "pass") for row in hidden), "group")

        lines = LineChart(chart, table.curves, statuses) if chart and chart.kind == "lines" else None
        plot = RowChart(chart, charted, rows) if chart and not lines else None
        self.lines = lines if lines and not lines.empty else None
        self.plot = plot if plot and not plot.empty else None
        self.rows = [
            Row(
                row["group"],
                statuses.get(row["group"], "pass"),
                self._role(row),
                [cell_text(row.get(column.key), column, check.min_ratio) for column in self.columns],
                self.plot.mark(row) if self.plot else None,
            )
            for row in rows
        ]

    def _role(self, row: GroupRow) -> str:
        return "unknown" if row["unknown"] else "reference" if row["group"] == self.table.reference else ""

    def _findings(self, status: Status, room: int) -> Findings | None:
        leading, others = by_group(self.table, status)
        if not leading:
            return None
        found = leading + others
        said = [say(finding, self.table.title) for finding in found[: min(room, _MOST_FINDINGS)]]
        # Beside a worse finding, the lesser ones are all folded, unless there is only one.
        unfolded = min(len(leading), _UNFOLDED) if status == self.table.status else int(len(found) == 1)
        noun = {"fail": "failure", "warn": "warning", "pass": "note"}[status]
        return Findings(status, noun, said[:unfolded], said[unfolded:], len(found) - len(said))


def say(finding: Finding, title: str = "") -> Said:
    """`title` is that of the table under which the finding is shown, and need not be repeated."""
    text = finding.message.removeprefix(f"{title}: ") if title else finding.message
    before, counts, after = found.groups() if (found := _COUNTS.fullmatch(text)) else (text, "", "")
    return Said(
        before, counts, after, sentences.what_would_settle(finding), bool(finding.details.get("waived"))
    )


def by_group(table: Table, status: Status) -> tuple[list[Finding], list[Finding]]:
    """Each group's leading finding, most urgent first, and the others.

    One against the reference leads, because its ratio is the one in the table.
    """
    ranked = sorted((finding for finding in table.findings if finding.status == status), key=urgency)
    leading: dict[tuple[str | None, str], Finding] = {}
    for finding in ranked:
        key = finding.group, finding.code
        if key not in leading or finding.versus == table.reference != leading[key].versus:
            leading[key] = finding
    return list(leading.values()), [each for each in ranked if leading[each.group, each.code] is not each]
