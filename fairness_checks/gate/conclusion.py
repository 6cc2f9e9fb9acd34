"""A check's judgement becomes its result: waivers and severity are applied, and the findings put into words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from fairness_checks.gate.waivers import Waivers
from fairness_checks.judging.check import Check, Judgement
from fairness_checks.judging.tables import HARM_COLUMNS, Sheet
from fairness_checks.judging.tally import Head
from fairness_checks.result import CheckResult, Code, Finding, worst


def conclude(check: Check, name: str, judgement: Judgement, waivers: Waivers) -> CheckResult:
    def soften(sheet: Sheet) -> Sheet:
        observations = [waivers.apply(name, judgement, seen) for seen in sheet.observations]
        if check.severity == "warn":
            observations = [
                replace(seen, status="warn") if seen.status == "fail" else seen for seen in observations
            ]
        return replace(sheet, observations=observations)

    _warn_of_lone_segments(judgement.sheets)
    tables = [(soften(sheet) if sheet.status == "fail" else sheet).finish() for sheet in judgement.sheets]
    status = worst(table.status for table in tables)
    flagged = [found for table in tables for found in table.findings if found.status == status != "pass"]
    columns = judgement.columns
    if judgement.sheets[0].head.harm:
        columns = [HARM_COLUMNS.get(column.key, column) for column in columns]
    result = CheckResult(
        type=check.type,
        name=name,
        status=status,
        message=_headline(flagged) if flagged else judgement.summary,
        observed=judgement.observed,
        threshold=judgement.threshold,
        settings=check.settings(),
        accounting=judgement.accounting,
        notes=judgement.notes,
        columns=columns,
        chart=judgement.chart,
        evidence=judgement.evidence,
        tables=tables,
    )
    return replace(result, message=result.message + result.asides)


def _warn_of_lone_segments(sheets: Sequence[Sheet]) -> None:
    """A segment with one group is only a note. If most rows are in such segments, the largest warns for all."""
    rows: Counter[Head] = Counter()
    lone: dict[Head, list[tuple[int, Sheet]]] = {}
    for sheet in (sheet for sheet in sheets if sheet.head.segment):
        known = [row["total"] for row in sheet.groups if not row["unknown"]]
        whole = sheet.head._replace(segment=(), place=0)
        rows[whole] += sum(known)
        if len(known) < 2:
            lone.setdefault(whole, []).append((sum(known), sheet))
    for whole, segments in lone.items():
        lone_rows = sum(size for size, _ in segments)
        _, largest = max(segments, key=lambda segment: segment[0])
        for at, seen in enumerate(largest.observations):
            if (seen.code, seen.status) == (Code.NO_EVIDENCE, "pass") and 2 * lone_rows > rows[whole]:
                largest.observations[at] = replace(seen, status="warn").with_facts(
                    lone_rows=(lone_rows, rows[whole])
                )


def _headline(flagged: Sequence[Finding]) -> str:
    """The finding with the firmest evidence, and how many others there are."""
    first = min(flagged, key=lambda finding: (finding.code == Code.TOO_FEW_ROWS, finding.adjusted_p or 0))
    return first.message + (f" (and {len(flagged) - 1:,} more)" if len(flagged) > 1 else "")
