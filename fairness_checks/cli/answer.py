"""The answer to `fairness-checks quick`: one plain sentence and one table, for a reader who wrote no policy."""

from __future__ import annotations

import click

from fairness_checks.judging.pairs import LARGE_GROUP
from fairness_checks.reports.cells import percent_text, printable, text_rows
from fairness_checks.reports.sentences import what_would_settle
from fairness_checks.reports.terminal import text_table
from fairness_checks.result import SEVERITY, CheckResult, Code, Finding, Result, Table
from fairness_checks.wording import CAVEAT, ratio_text, times_text

_LOW_RATIOS = {Code.BELOW_THRESHOLD: "is unlikely to be chance", Code.INCONCLUSIVE: "could be chance"}


def answer_text(result: Result) -> str:
    """For a result with one `disparate_impact` table. It has escape codes, as `terminal_text` does."""
    [check] = result.checks
    [table] = check.tables
    findings = _telling(table)
    sentence, *others = [_sentence(check, table, found) for found in findings] or [_no_low_ratio(check)]
    settling = what_would_settle(findings[0]) if findings else ""
    headings = [column.heading for column in check.columns]
    return "\n".join(
        [
            f"{click.style(result.status.upper(), bold=True)}  {printable(sentence)}",
            "",
            text_table(headings, text_rows(check, table, table.groups)),
            "",
            *map(printable, others),
            *map(printable, [settling] if settling else check.notes),
            click.style(CAVEAT, dim=True),
        ]
    )


def _telling(table: Table) -> list[Finding]:
    """What is flagged or low, the worst first. A group that is behind several others is named once."""

    def rank(found: Finding) -> tuple[int, bool, float]:
        return -SEVERITY[found.status], found.code not in _LOW_RATIOS, found.ratio or 0

    worst: dict[tuple[str, str | None], Finding] = {}
    for found in sorted(table.findings, key=rank):
        if found.status != "pass" or found.code in _LOW_RATIOS:
            worst.setdefault((found.code, found.group), found)
    return list(worst.values())


def _no_low_ratio(check: CheckResult) -> str:
    lowest = ratio_text(check.observed or 0, check.min_ratio)
    return f"No group's ratio is below {check.min_ratio:g}; the lowest is {lowest}."


def _sentence(check: CheckResult, table: Table, finding: Finding) -> str:
    """The findings whose own messages advise on a policy have other words here."""
    if finding.code in _LOW_RATIOS:
        return f"{_low_ratio(check, table, finding)}, and the gap {_LOW_RATIOS[Code(finding.code)]}."
    if finding.code == Code.NO_EVIDENCE:
        return "There is nothing to compare: that takes two known groups, and some people with each result."
    if finding.code == Code.TOO_FEW_ROWS:
        return f"There are too few people to judge: that takes two known groups of {LARGE_GROUP} or more."
    text = table.sentence(finding)
    opens_with_a_name = finding.group and text.startswith(finding.group)
    return f"{text}." if opens_with_a_name else f"{text[0].upper()}{text[1:]}."


def _low_ratio(check: CheckResult, table: Table, finding: Finding) -> str:
    is_harm, ratio = "harm" in table.details, finding.ratio or 0
    rates = {row["group"]: row["adverse_rate" if is_harm else "rate"] for row in table.groups}
    own, other = (f"{name} ({percent_text(rates[name])})" for name in (finding.group, finding.versus))
    shown, limit = ratio_text(ratio, check.min_ratio), f"{check.min_ratio:g}"
    if not is_harm:
        return f"The selection rate of {own} is {shown} of that of {other}, below {limit}"
    standing = f"{times_text(ratio)} times" if ratio else "above"
    return f"The adverse rate of {own} is {standing} that of {other}, a ratio of {shown}, below {limit}"
