"""A run as one self-contained page."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import NamedTuple

import yaml

from fairness_checks.reports import sentences
from fairness_checks.reports.digest import filter_sentences, outcome_sentences, worst_first
from fairness_checks.reports.grids import Grid, funnel_grid, funnels, heat_map
from fairness_checks.reports.selection import keep, left_out, urgency
from fairness_checks.reports.table_view import Said, TableView, by_group, say
from fairness_checks.reports.templating import render
from fairness_checks.result import SEVERITY, CheckResult, Result, Status, Table, worst

# Shared among a page's checks. With these a page stays within a few megabytes, whatever the data.
MOST_ROWS, MOST_TABLES = 3000, 240
_MOST_ROWS_IN_A_TABLE, _MOST_TABLES_IN_A_CHECK = 100, 60
_MOST_OPEN, _MOST_FUNNELS, _MOST_NAMED, _MOST_REASONS = 6, 6, 100, 4
_LONGEST_POLICY = 50_000
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class Reason(NamedTuple):
    check: str
    said: Said
    anchor: str


def render_page(result: Result, *, in_site: bool = False) -> str:
    """A whole HTML document. `in_site` adds links to the index and to the run's other files."""
    return render("run.html", run=RunView(result), document=True, in_site=in_site)


def notebook_view(result: Result) -> str:
    """The same view as a fragment, whose styles apply to nothing outside it."""
    return render("run.html", run=RunView(result), document=False, in_site=False)


class RunView:
    def __init__(self, result: Result) -> None:
        self.result = result
        # Two results in one notebook must not share anchors.
        self.anchor = f"r{zlib.crc32(result.run_id.encode()):x}"
        self.verdict = "Blocked" if result.blocked else "Not blocked"
        self.tally = result.message.removeprefix(f"{self.verdict}: ")
        self.checks = [
            CheckView(self, check, f"{self.anchor}-{at}") for at, check in enumerate(worst_first(result))
        ]
        self.next_steps = sentences.next_steps(result)
        self.warnings = sentences.warning_summary(result)
        self.reasons = self._reasons()
        self.flagged = sum(1 for _ in result.findings(result.status))
        self.set_aside = _set_aside(result)
        self.outcomes, self.filtered = outcome_sentences(result), filter_sentences(result)
        self.column_keys = {column.key for check in result.checks for column in check.columns}

    @cached_property
    def labels(self) -> dict[str, set[str]]:
        """The labels of each attribute, wherever they occur."""
        labels: dict[str, set[str]] = {}
        for check in self.result.checks:
            for table in check.tables:
                labels.setdefault(table.attribute, set()).update(row["group"] for row in table.groups)
        return labels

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

    def _reasons(self) -> list[Reason]:
        """The findings behind the verdict, taking turns among the checks."""
        turns = [
            (turn, reason)
            for check in self.checks
            if check.check.status == self.result.status != "pass"
            for turn, reason in enumerate(check.reasons())
        ]
        return [reason for _, reason in sorted(turns, key=lambda each: each[0])[:_MOST_REASONS]]


class CheckView:
    def __init__(self, run: RunView, check: CheckResult, anchor: str) -> None:
        self.check, self.anchor = check, anchor
        sharing = len(run.result.checks)
        room = min(max(MOST_TABLES // sharing, 1), _MOST_TABLES_IN_A_CHECK)
        shown, hidden = keep(check.tables, room, _table_rank)
        shown.sort(key=lambda table: -SEVERITY[table.status])
        most_rows = _rows_each([len(table.groups) for table in shown], MOST_ROWS // sharing)
        self.tables = [
            TableView(check, table, f"{anchor}-{at}", most_rows, self._heat_map(run, table, most_rows))
            for at, table in enumerate(shown)
        ]
        self.left_out = left_out((table.status for table in hidden), "table")
        failing = [table for table in hidden if table.status == "fail"]
        self.named = [self._lead(table) for table in keep(failing, _MOST_NAMED, _table_rank)[0]]
        counts = Counter(table.status for table in check.tables)
        self.sentence = sentences.check_sentence(check, counts)
        self.settings = sentences.settings_line(check)
        self.set_aside = _set_aside(check) if check.accounting != run.result.accounting else None

        staged = list(funnels(check.tables))
        drawn, _ = keep(staged, _MOST_FUNNELS, lambda tables: min(map(_table_rank, tables)))
        drawn.sort(key=lambda tables: -SEVERITY[_status(tables)])
        self.funnels = [(_status(tables), funnel_grid(tables, check.threshold)) for tables in drawn]
        self.funnels_left_out = len(staged) - len(drawn)
        # What needs a look starts open. Where nothing does, a few tables do, unless a grid sums them up.
        wanted = counts[check.status] if check.status != "pass" else 0 if drawn else len(shown)
        self.open = min(wanted, _MOST_OPEN) if check.status != "pass" or run.result.status != "fail" else 0

    def reasons(self) -> list[Reason]:
        """The leading findings of the check's status, one from each table before a second from any."""
        turns = [
            (turn, urgency(found), Reason(self.check.name, say(found), view.anchor))
            for view in self.tables
            for turn, found in enumerate(by_group(view.table, self.check.status)[0][:_MOST_REASONS])
        ]
        return [reason for *_, reason in sorted(turns)[:_MOST_REASONS]]

    def _heat_map(self, run: RunView, table: Table, most_rows: int) -> Grid | None:
        parts = run.result.policy.get("groups", {}).get(table.attribute, {}).get("intersection")
        chart = self.check.chart
        if not parts or not chart or chart.value != "ratio" or len(table.groups) > 2 * most_rows:
            return None
        return heat_map(table, parts, run.labels, self.check.threshold)

    @staticmethod
    def _lead(table: Table) -> str:
        return min(table.findings, key=urgency).message if table.findings else table.title


def _status(tables: Sequence[Table]) -> Status:
    return worst(table.status for table in tables)


def _table_rank(table: Table) -> tuple[float, ...]:
    if table.status == "pass" or not table.findings:
        return (-SEVERITY[table.status],)
    return min(map(urgency, table.findings))


def _rows_each(sizes: Sequence[int], room: int) -> int:
    """The most rows that a table may have. Small tables leave their share to the large ones."""
    most = _MOST_ROWS_IN_A_TABLE
    while most > 5 and sum(min(size, most) for size in sizes) > room:
        most -= 5
    return most


def _without_blanks(value: object) -> object:
    """Empty lists and mappings say nothing, and would double the policy's length."""
    if isinstance(value, dict):
        return {key: _without_blanks(each) for key, each in value.items() if each not in ([], {})}
    return list(map(_without_blanks, value)) if isinstance(value, list) else value


def _set_aside(outcome: Result | CheckResult) -> dict[str, int]:
    counts = asdict(outcome.accounting)
    return {reason: rows for reason, rows in counts.items() if rows and reason not in ("read", "judged")}
