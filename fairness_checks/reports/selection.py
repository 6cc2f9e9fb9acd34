"""What the page and JUnit show of a result, and in what order.

A result can hold a million lines. Failures are kept first, and whatever is left out is counted aloud.
The reports only draw what is chosen here. `result.json` and the exports leave nothing out.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from fairness_checks.causes import Cause
from fairness_checks.reports.cells import charted_column, finite_figure
from fairness_checks.result import (
    SEVERITY,
    CheckResult,
    Curve,
    Filtered,
    Finding,
    GroupRow,
    Result,
    Status,
    Table,
    worst,
)
from fairness_checks.stored.summary import group_statuses
from fairness_checks.wording import END_TO_END, counted

_JUNIT_FINDINGS = 100
_MOST_IN_A_SENTENCE = 12

# The page. Its checks share the first two, which keep it within a few megabytes whatever the data.
_PAGE_ROWS, _PAGE_TABLES = 3000, 240
_ROWS_IN_A_TABLE, _TABLES_IN_A_CHECK, _OPEN_TABLES, _NAMED_TABLES = 100, 60, 6, 100
_FINDINGS_OF_A_STATUS, _UNFOLDED_FINDINGS = 20, 5
_FUNNELS, _GROUPS_IN_A_FUNNEL = 6, 20
_UNFOLDED_CAUSES, _MOST_CAUSES = 4, 24
# As many as the style sheet has colours and dashes for.
_MOST_CURVES = 8
# A longer table is sorted, so that its flagged groups need not be searched for.
_MOST_UNSORTED_ROWS = 20

T = TypeVar("T")
# The lowest rank is shown first.
Rank = tuple[float, ...]
# The worst status of each group that failed or warned.
Statuses = dict[str | None, Status]


class FindingList(NamedTuple):
    """A table's findings of one status, on the page. All but the `first` few are folded away."""

    status: Status
    first: list[Finding]
    folded: list[Finding]
    left_out: int


class Panel(NamedTuple):
    """What the page shows of a table."""

    table: Table
    statuses: Statuses
    findings: list[FindingList]
    rows: list[GroupRow]
    more_rows: str
    curves: Sequence[Curve]
    room_for_heat_map: bool
    open: bool


class Funnel(NamedTuple):
    """The tables of a funnel's stages, then its end-to-end table, and the groups to follow through them."""

    status: Status
    tables: Sequence[Table]
    statuses: list[Statuses]
    groups: list[str]
    more_groups: str


class Section(NamedTuple):
    """What the page shows of a check. `named` has a line for each of the worst tables that are left out."""

    check: CheckResult
    panels: list[Panel]
    more_tables: str
    named: list[str]
    funnels: list[Funnel]
    funnels_left_out: int


class CauseList(NamedTuple):
    """The causes at the top of the page. The `first` are behind the verdict, and the others are folded away."""

    first: list[Cause]
    folded: list[Cause]
    left_out: int


# Every report


def checks(result: Result) -> list[CheckResult]:
    """The checks, the worst first."""
    return sorted(result.checks, key=_worst_first)


def joined(texts: Sequence[str]) -> str:
    """As many texts as a sentence can hold.

    >>> joined("abcdefghijklmn")
    'a, b, c, d, e, f, g, h, i, j, k, l and 2 more'
    """
    shown = ", ".join(texts[:_MOST_IN_A_SENTENCE])
    rest = len(texts) - _MOST_IN_A_SENTENCE
    return f"{shown} and {rest:,} more" if rest > 0 else shown


def most_filtered(groups: Iterable[Filtered]) -> list[Filtered]:
    """The groups by the share that `where` removed from them, the largest first."""
    return sorted(groups, key=lambda group: -group.rows / group.total)


def _worst_first(item: CheckResult | Table | Funnel) -> int:
    return -SEVERITY[item.status]


def _keep(items: Sequence[T], most: int, rank: Callable[[T], Rank]) -> tuple[list[T], list[T]]:
    """The `most` items of lowest rank, and the rest, each in their own order."""
    if len(items) <= most:
        return list(items), []
    ranks = list(map(rank, items))
    kept = set(heapq.nsmallest(most, range(len(items)), key=ranks.__getitem__))
    return [items[at] for at in sorted(kept)], [item for at, item in enumerate(items) if at not in kept]


def junit_findings(check: CheckResult, status: Status) -> tuple[list[Finding], int]:
    """A check's first findings of one status, and the number of the others."""
    findings = check.findings(status)
    shown = list(islice(findings, _JUNIT_FINDINGS))
    return shown, sum(1 for _ in findings)


# The page


def cause_list(result: Result, causes: Sequence[Cause]) -> CauseList:
    """`causes` come worst first."""
    first = [cause for cause in causes[:_UNFOLDED_CAUSES] if cause.status == result.status]
    return CauseList(first, list(causes[len(first) : _MOST_CAUSES]), len(causes[_MOST_CAUSES:]))


def sections(result: Result, causes: CauseList) -> list[Section]:
    """The page's checks, the worst first. A table that one of the `causes` links to is kept, and open."""
    linked = {id(cause.lead.table): at for at, cause in enumerate([*causes.first, *causes.folded])}
    return [_section(result, check, linked) for check in checks(result)]


def _section(result: Result, check: CheckResult, linked: dict[int, int]) -> Section:
    def rank(table: Table) -> Rank:
        return -SEVERITY[table.status], linked.get(id(table), len(linked)), *_table_rank(table)

    room = min(max(_PAGE_TABLES // len(result.checks), 1), _TABLES_IN_A_CHECK)
    tables, other_tables = _keep(check.tables, room, rank)
    tables.sort(key=rank)
    most_rows = _rows_each(tables, _PAGE_ROWS // len(result.checks))
    failing = [table for table in other_tables if table.status == "fail"]
    named, _ = _keep(failing, _NAMED_TABLES, _table_rank)
    drawn, other_funnels = _keep(
        list(_funnels(check)), _FUNNELS, lambda stages: min(map(_table_rank, stages))
    )

    # What needs a look starts open. Where nothing does, a few tables do, unless a funnel sums them up.
    if check.status != "pass":
        wanted = sum(table.status == check.status for table in check.tables)
    else:
        wanted = 0 if drawn or result.status == "fail" else len(tables)

    return Section(
        check=check,
        panels=[
            _panel(check, table, most_rows, at < min(wanted, _OPEN_TABLES) or id(table) in linked)
            for at, table in enumerate(tables)
        ],
        more_tables=_not_shown([table.status for table in other_tables], "table"),
        named=[
            min(table.findings, key=_urgency).message if table.findings else table.title for table in named
        ],
        funnels=sorted(map(_funnel, drawn), key=_worst_first),
        funnels_left_out=len(other_funnels),
    )


def _rows_each(tables: Sequence[Table], room: int) -> int:
    """The most rows that a table may have. Small tables leave their share to the large ones."""
    most = _ROWS_IN_A_TABLE
    while most > 5 and sum(min(len(table.groups), most) for table in tables) > room:
        most -= 5
    return most


def _panel(check: CheckResult, table: Table, most_rows: int, is_open: bool) -> Panel:
    statuses = group_statuses(table)
    charted = charted_column(check)

    def rank(row: GroupRow) -> Rank:
        """The reference and the unknown bucket, then the flagged groups, then the lowest figures."""
        essential = row["unknown"] or row["group"] == table.reference
        figure = finite_figure(row, charted.key if charted else "total")
        return not essential, -SEVERITY[statuses.get(row["group"], "pass")], figure or 0

    rows, other_rows = _keep(table.groups, most_rows, rank)
    if statuses and len(rows) > _MOST_UNSORTED_ROWS:
        rows.sort(key=lambda row: (row["unknown"], rank(row)))
    curves = table.curves
    if len(curves) > _MOST_CURVES:
        curves = sorted(curves, key=lambda curve: curve.name not in statuses)[:_MOST_CURVES]
    return Panel(
        table=table,
        statuses=statuses,
        findings=list(_finding_lists(table, min(most_rows, _FINDINGS_OF_A_STATUS))),
        rows=rows,
        more_rows=_not_shown([statuses.get(row["group"], "pass") for row in other_rows], "group"),
        curves=curves,
        room_for_heat_map=len(table.groups) <= 2 * most_rows,
        open=is_open,
    )


def _finding_lists(table: Table, room: int) -> Iterator[FindingList]:
    for status in reversed(SEVERITY):
        leading, others = _leading(table, status)
        found = leading + others
        if not found:
            continue
        shown = found[:room]
        if status == table.status:
            unfolded = min(len(leading), _UNFOLDED_FINDINGS)
        elif len(found) == 1:
            unfolded = 1
        else:
            # Beside a worse finding, several lesser ones are all folded.
            unfolded = 0
        yield FindingList(status, shown[:unfolded], shown[unfolded:], len(found) - len(shown))


def _leading(table: Table, status: Status) -> tuple[list[Finding], list[Finding]]:
    """Each group's leading finding of each code, the most urgent first, and the other findings.

    One against the reference leads, because its ratio is the one in the table.
    """
    ranked = sorted((finding for finding in table.findings if finding.status == status), key=_urgency)
    leading: dict[tuple[str | None, str], Finding] = {}
    for finding in ranked:
        leader = leading.setdefault((finding.group, finding.code), finding)
        if finding.versus == table.reference and leader.versus != table.reference:
            leading[finding.group, finding.code] = finding
    others = [finding for finding in ranked if leading[finding.group, finding.code] is not finding]
    return list(leading.values()), others


def _funnels(check: CheckResult) -> Iterator[Sequence[Table]]:
    """Each run of stage tables, with the end-to-end table that closes it."""
    start = 0
    for at, table in enumerate(check.tables):
        if table.stage == END_TO_END:
            if at > start and "main_stage" in table.details:
                yield check.tables[start : at + 1]
            start = at + 1


def _funnel(tables: Sequence[Table]) -> Funnel:
    statuses = [group_statuses(table) for table in tables]

    def status(group: str) -> Status:
        return worst(stage.get(group, "pass") for stage in statuses)

    known = dict.fromkeys(row["group"] for table in tables for row in table.groups if not row["unknown"])
    groups, other_groups = _keep(list(known), _GROUPS_IN_A_FUNNEL, lambda group: (-SEVERITY[status(group)],))
    more_groups = _not_shown([status(group) for group in other_groups], "group")
    return Funnel(worst(table.status for table in tables), tables, statuses, groups, more_groups)


def _urgency(finding: Finding) -> Rank:
    """Failures first, then the firmest evidence, then the lowest ratio."""
    return -SEVERITY[finding.status], finding.adjusted_p or 0, finding.ratio or 0


def _table_rank(table: Table) -> Rank:
    if table.status == "pass" or not table.findings:
        return (-SEVERITY[table.status],)
    return min(map(_urgency, table.findings))


def _not_shown(left_out: Sequence[Status], noun: str) -> str:
    if not left_out:
        return ""
    failing, warning = left_out.count("fail"), left_out.count("warn")
    flagged = f"{failing:,} failing" if failing else "none failing"
    if warning:
        flagged += f", {warning:,} warning"
    return f"Not shown: {counted(len(left_out), 'more ' + noun)} ({flagged}). See result.json."
