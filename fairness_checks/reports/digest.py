"""What the terminal and Markdown show of a result: each cause once, and then each check in a line."""

from __future__ import annotations

import heapq
import math
from collections import Counter
from typing import NamedTuple

from fairness_checks.causes import Cause, causes
from fairness_checks.reports import selection, sentences
from fairness_checks.reports.cells import text_rows
from fairness_checks.result import CheckResult, Code, Finding, GroupRow, Result, Status
from fairness_checks.wording import counted

_MOST_CAUSES, _MOST_TABLES, _MOST_ROWS, _MOST_NOTES = 20, 8, 25, 3


class Line(NamedTuple):
    """A finding, and the sentences that go under it."""

    status: Status
    message: str
    remarks: list[str]

    @property
    def word(self) -> str:
        return "note" if self.status == "pass" else self.status


class Block(NamedTuple):
    """The causes that one table shows, and that table as text. Past the first few it has no `rows`."""

    lines: list[Line]
    headings: list[str]
    rows: list[list[str]]
    more_rows: str


class Outline(NamedTuple):
    """A check in a sentence, with its first notes."""

    check: CheckResult
    sentence: str
    notes: list[Line]


def blocks(result: Result) -> tuple[list[Block], str]:
    """The causes by table, and a sentence about those that there is no room for."""
    found = causes(result)
    by_table: dict[int, list[Cause]] = {}
    for cause in found[:_MOST_CAUSES]:
        by_table.setdefault(id(cause.lead.table), []).append(cause)
    shown = [_block(some, with_table=at < _MOST_TABLES) for at, some in enumerate(by_table.values())]
    rest = Counter(cause.status for cause in found[_MOST_CAUSES:])
    more = f"{counted(rest.total(), 'more cause')} ({rest['fail']:,} failing) in the full result."
    return shown, more if rest else ""


def outlines(result: Result) -> list[Outline]:
    """Each check, the worst first."""
    return [Outline(check, _sentence(check), _notes(check)) for check in selection.checks(result)]


def _block(some: list[Cause], *, with_table: bool) -> Block:
    check, table, _ = some[0].lead
    lines = [_line(cause.lead.finding, cause.also) for cause in some]
    if not with_table:
        return Block(lines, [], [], "")
    named = {name for cause in some for name in (cause.lead.finding.group, cause.lead.finding.versus)}

    def is_extra(row: GroupRow) -> bool:
        return not (row["group"] in named or row["unknown"])

    kept = heapq.nsmallest(_MOST_ROWS, range(len(table.groups)), key=lambda at: is_extra(table.groups[at]))
    rows = text_rows(check, table, (table.groups[at] for at in sorted(kept)))
    left_out = len(table.groups) - len(rows)
    more_rows = f"{counted(left_out, 'more group')} in the full result." if left_out else ""
    return Block(lines, [column.heading for column in check.columns], rows, more_rows)


def _line(finding: Finding, also: str = "") -> Line:
    remarks = [also, sentences.what_would_settle(finding)]
    return Line(finding.status, finding.message, [remark for remark in remarks if remark])


def _sentence(check: CheckResult) -> str:
    """A flagged check's message would repeat a cause, so its tables are counted instead."""
    return check.message if check.status == "pass" else sentences.check_sentence(check) + check.asides


def _notes(check: CheckResult) -> list[Line]:
    """The firmest few. The check's sentence counts the segments that had nothing to compare."""
    notes = (found for found in check.findings("pass") if found.code != Code.NO_EVIDENCE or found.group)
    firmest = heapq.nsmallest(_MOST_NOTES, notes, key=_interest) if check.status != "fail" else []
    # One word on what would settle a low ratio is enough.
    return [_line(found) if at == 0 else Line("pass", found.message, []) for at, found in enumerate(firmest)]


def _interest(note: Finding) -> tuple[float, float]:
    return 1 if note.adjusted_p is None else note.adjusted_p, note.details.get("rows_needed") or math.inf
