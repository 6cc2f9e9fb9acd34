"""What the short reports (terminal, Markdown, JUnit) show of a result, failures first."""

from __future__ import annotations

import heapq
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import groupby

from fairness_checks.reports.cells import cell_text
from fairness_checks.result import SEVERITY, CheckResult, Finding, Result, Table
from fairness_checks.wording import counted

MOST_TABLES, MOST_FINDINGS, MOST_LINES = 8, 8, 25
_MOST_NAMED = 12

# Control characters could redraw a terminal, and are not allowed in XML.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def worst_first(result: Result) -> list[CheckResult]:
    return sorted(result.checks, key=lambda check: -SEVERITY[check.status])


def flagged_tables(check: CheckResult) -> tuple[list[Table], str]:
    """The tables to show, and a sentence about any that there is no room for."""
    flagged = [table for table in check.tables if table.status != "pass"]
    flagged.sort(key=lambda table: -SEVERITY[table.status])
    return flagged[:MOST_TABLES], _left_out(flagged[MOST_TABLES:], "table")


def shown_findings(table: Table) -> tuple[list[Finding], str]:
    """The lowest ratios first, and every group once before any group twice."""
    seen: Counter[str | None] = Counter()

    def priority(finding: Finding) -> tuple[int, int, float]:
        seen[finding.group] += 1
        return -SEVERITY[finding.status], seen[finding.group], finding.ratio or 0

    findings = sorted(table.findings, key=priority)
    return findings[:MOST_FINDINGS], _left_out(findings[MOST_FINDINGS:], "finding")


def grid(check: CheckResult, table: Table) -> tuple[list[str], list[list[str]], str]:
    """Headings, lines and a sentence about lines left out. Groups named in a finding are kept first."""
    named = {name for finding in shown_findings(table)[0] for name in (finding.group, finding.versus)}
    rows = table.groups
    kept = heapq.nsmallest(
        MOST_LINES, range(len(rows)), key=lambda at: not (rows[at]["group"] in named or rows[at]["unknown"])
    )
    lines = [
        [cell_text(rows[at].get(column.key), column, check.min_ratio) for column in check.columns]
        for at in sorted(kept)
    ]
    for at, line in zip(sorted(kept), lines, strict=True):
        line[0] += " (reference)" if rows[at]["group"] == table.reference else ""
    rest = (
        f"{counted(len(rows) - len(kept), 'more group')} in the full result." if len(rows) > len(kept) else ""
    )
    return [column.heading for column in check.columns], lines, rest


def rows_sentence(result: Result) -> str:
    set_aside = [
        f"{rows:,} {reason.replace('_', ' ')}"
        for reason, rows in asdict(result.accounting).items()
        if rows and reason != "read"
    ]
    return f"{counted(result.rows, 'row')} read from {result.source}: {', '.join(set_aside)}."


def remarks(result: Result) -> list[str]:
    """Cutoffs, waivers and notes: what a reader must know to trust the verdict."""
    cutoffs = [
        f"Cutoff for {cutoff.of}: {cutoff.column} {cutoff.comparison.replace('_', ' ')} {cutoff.value:.12g}"
        f"{' (the median)' if cutoff.median else ''}."
        for cutoff in result.cutoffs
    ]
    waivers = [
        f"Waiver ({use.state.replace('_', ' ')}) for {use.group} in {use.attribute}, {use.check}, down to "
        f"{use.min_ratio:g} until {use.expires}, owned by {use.owner}: {use.reason}"
        for use in result.waivers
    ]
    notes = dict.fromkeys([*result.notes, *(note for check in result.checks for note in check.notes)])
    return [*cutoffs, *outcome_sentences(result), *filter_sentences(result), *waivers, *notes]


def outcome_sentences(result: Result) -> list[str]:
    """How each value of each outcome was classed."""
    sentences = []
    for (role, column), values in groupby(result.outcomes, key=lambda value: (value.of, value.column)):
        classes = [
            f"{classed.replace('favor', 'favour')} {_joined(f'{each.value} ({each.rows:,})' for each in alike)}"
            for classed, alike in groupby(values, key=lambda value: value.classed)
        ]
        sentences.append(f"Values for {role}, in {column}: {'; '.join(classes)}.")
    return sentences


def filter_sentences(result: Result) -> list[str]:
    """What `where` removed from each group, the largest share first."""
    sentences = []
    for attribute, groups in groupby(result.filtered, key=lambda group: group.attribute):
        ranked = sorted(groups, key=lambda group: -group.rows / group.total)
        if ranked[0].rows:
            losses = _joined(f"{group.group} {group.rows:,} of {group.total:,}" for group in ranked)
            sentences.append(f"Filtered out, by {attribute}: {losses}.")
    return sentences


def _joined(texts: Iterable[str]) -> str:
    every = list(texts)
    rest = len(every) - _MOST_NAMED
    return ", ".join(every[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def _left_out(hidden: Sequence[Table] | Sequence[Finding], noun: str) -> str:
    failing = sum(each.status == "fail" for each in hidden)
    return (
        f"{counted(len(hidden), 'more ' + noun)} ({failing:,} failing) in the full result." if hidden else ""
    )
