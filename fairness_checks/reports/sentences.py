"""What the reports say beyond the findings' own messages: summaries and remarks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from fairness_checks.judging.pairs import LARGE_GROUP
from fairness_checks.reports import selection
from fairness_checks.reports.cells import cell_text, charted_column, finite_figure, percent_text
from fairness_checks.result import (
    SEVERITY,
    CheckResult,
    Code,
    Finding,
    GroupRow,
    Result,
    Table,
    count_statuses,
)
from fairness_checks.stored.summary import group_statuses
from fairness_checks.wording import counted, p_clause, p_text, ratio_text, times_text

_KINDS_OF_WARNING: dict[str, str] = {
    Code.INCONCLUSIVE: "that could be chance",
    Code.NO_EVIDENCE: "with nothing to compare",
    "waived": "waived",
}


class Fact(NamedTuple):
    """A figure that the page sets large, between a heading and a remark."""

    heading: str
    figure: str
    remark: str
    term: str | None = None


def rows_sentence(result: Result) -> str:
    """How many rows were read, and where they went."""
    fates = [
        f"{rows:,} {reason.replace('_', ' ')}"
        for reason, rows in asdict(result.accounting).items()
        if rows and reason != "read"
    ]
    return f"{counted(result.rows, 'row')} read from {result.source}: {', '.join(fates)}."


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
    check_notes = [note for check in result.checks for note in check.notes]
    notes = dict.fromkeys([*result.notes, *check_notes])
    return [*cutoffs, *outcome_sentences(result), *filter_sentences(result), *waivers, *notes]


def outcome_sentences(result: Result) -> list[str]:
    """How each value of each outcome was classed."""
    sentences = []
    data = result.policy.get("data")
    unit = ", by row and not by person" if isinstance(data, dict) and data.get("keep") else ""
    for (role, column), values in groupby(result.outcomes, key=lambda value: (value.of, value.column)):
        classes = []
        for classed, alike in groupby(values, key=lambda value: value.classed):
            counts = selection.joined([f"{each.value} ({each.rows:,})" for each in alike])
            classes.append(f"{classed.replace('favor', 'favour')} {counts}")
        sentences.append(f"Values for {role}, in {column}{unit}: {'; '.join(classes)}.")
    return sentences


def filter_sentences(result: Result) -> list[str]:
    """What `where` removed from each group."""
    sentences = []
    for attribute, groups in groupby(result.filtered, key=lambda group: group.attribute):
        ranked = selection.most_filtered(groups)
        if ranked[0].rows:
            losses = selection.joined([f"{each.group} {each.rows:,} of {each.total:,}" for each in ranked])
            sentences.append(f"Filtered out, by {attribute}: {losses}.")
    return sentences


def check_tally(result: Result) -> str:
    """How many checks ended each way, and why the batch is blocked if none failed."""
    tally = count_statuses(check.status for check in result.checks)
    return f"{tally} Warnings block a strict run." if result.strict and result.status == "warn" else tally


def warning_summary(result: Result) -> str:
    """'3 warnings (2 that could be chance)', or nothing if there are none."""
    warnings = result.findings("warn")
    kinds = Counter("waived" if found.details.get("waived") else found.code for found in warnings)
    if not kinds:
        return ""
    total = counted(kinds.total(), "warning")
    parts = [f"{kinds[kind]:,} {words}" for kind, words in _KINDS_OF_WARNING.items() if kinds[kind]]
    return f"{total} ({', '.join(parts)})" if parts else total


def unproven_sentence(result: Result) -> str:
    """How many figures are past their threshold, though they neither fail nor warn."""
    notes = sum(found.code == Code.INCONCLUSIVE for found in result.findings("pass"))
    if not notes:
        return ""
    subject = "1 figure is" if notes == 1 else f"{notes:,} figures are"
    return f"{subject} past the threshold on too little evidence to warn: see the notes in the tables."


def hidden_sentence(result: Result) -> str:
    """What the page's filter hides, for a reader who did not set it."""
    statuses = ["pass", "warn"] if result.status == "fail" else ["pass"]
    checks = sum(check.status in statuses for check in result.checks)
    tables = [table.status in statuses for check in result.checks for table in check.tables]
    return (
        f"Filtered to what {'failed' if result.status == 'fail' else 'warned'}. Hidden: {checks} of "
        f"{counted(len(result.checks), 'check')} and {sum(tables):,} of {counted(len(tables), 'table')}."
    )


def what_would_settle(finding: Finding) -> str:
    """For a gap that could be chance: what this batch could have detected, and how many rows it would take."""
    details = finding.details
    if "detectable_ratio" not in details:
        return ""
    ratio = details["detectable_ratio"]
    if ratio is not None and ratio >= 0.005:
        seen = f"This batch could reliably detect only a ratio of roughly {ratio:.2f} or lower."
    else:
        seen = "These groups are too small to say what ratio this batch could detect."
    needed = []
    if details.get("group_rows_needed"):
        needed.append(f"{_roughly(details['group_rows_needed'])} rows of {finding.group}")
    if details.get("rows_needed"):
        needed.append(f"{_roughly(details['rows_needed'])} rows in all")
    return f"{seen} At the same rates, roughly {' and '.join(needed)} would settle it." if needed else seen


def check_sentence(check: CheckResult) -> str:
    """A check in a line. A flagged check's message repeats a finding just below, so its tables are counted."""
    if check.status == "pass" or not check.tables:
        return check.message
    tables = Counter(table.status for table in check.tables)
    verb = "failed" if check.status == "fail" else "warned"
    also = f", and {tables['warn']:,} warned" if check.status == "fail" and tables["warn"] else ""
    return f"{tables[check.status]:,} of {counted(tables.total(), 'table')} {verb}{also}"


def table_sentence(check: CheckResult, table: Table) -> str:
    """The table in a line, for any check. A small group is named only if it is flagged, or all are small."""
    known = [row for row in table.groups if not row["unknown"]]
    column = charted_column(check)
    charted = [row for row in known if column and finite_figure(row, column.key) is not None]
    if column is None or not charted:
        return f"{counted(len(known), 'known group')}." if known else ""
    if column.key == "ratio" and table.reference:
        sentence = _ratio_sentence(check, table, charted)
        if sentence:
            return sentence
    statuses, scope = group_statuses(table), ""
    telling = [row for row in charted if row["total"] >= LARGE_GROUP or row["group"] in statuses]
    if 1 < len(telling) < len(charted) and column.key != "total":
        charted, scope = telling, ", small groups aside"
    figure = itemgetter(column.key)
    low, high = min(charted, key=figure), max(charted, key=figure)
    least = cell_text(figure(low), column, check.min_ratio)
    most = cell_text(figure(high), column, check.min_ratio)
    if least == most:
        return f"{column.heading}{scope}: {least} for {low['group'] if len(charted) == 1 else 'every group'}."
    return f"{column.heading}{scope}: lowest {least} for {low['group']}, highest {most} for {high['group']}."


def _ratio_sentence(check: CheckResult, table: Table, rows: Sequence[GroupRow]) -> str:
    """The group that the table's status rests on, or else the lowest large one. Empty if it is not behind."""
    statuses = group_statuses(table)
    others = [row for row in rows if row["group"] != table.reference]

    def rank(row: GroupRow) -> tuple[int, bool, float]:
        return -SEVERITY[statuses.get(row["group"], "pass")], row["total"] < LARGE_GROUP, row["ratio"]

    low = min(others, key=rank, default=None)
    if low is None or low["ratio"] >= 1:
        return ""
    group, ratio = low["group"], ratio_text(low["ratio"], check.min_ratio)
    within = f" within {', '.join(table.details['within'])}" if table.details.get("within") else ""
    overall, harm = table.reference == "overall", table.details.get("harm")
    lower = sum(row["ratio"] < low["ratio"] for row in others)
    aside = "" if not lower or group in statuses else f" It is lower for {counted(lower, 'smaller group')}."
    if harm:
        rate = "the overall rate" if overall else f"the rate of {table.reference}"
        if not low["ratio"]:
            return f"{group}: {harm}, while {rate}{within} is zero."
        return f"{group}: {harm} at {times_text(low['ratio'])} times {rate}{within}.{aside}"
    versus = "the overall rate" if overall else table.reference
    if not lower:
        return f"{group} has the lowest ratio{within}: {ratio} against {versus}."
    if group in statuses:
        return f"{group} is flagged, with a ratio{within} of {ratio} against {versus}."
    return f"{group} has a ratio{within} of {ratio} against {versus}.{aside}"


def adjustment_sentence(check: CheckResult, table: Table) -> str:
    """Why a gap that would be significant alone is not, where a table has one."""
    settings, alpha = check.settings, check.settings.get("alpha", 0)
    # Under other standards, and for drift, the adjusted p is of another test than p is.
    other_test = settings.get("evidence", "significant") != "significant" or check.type == "drift"
    if other_test or settings.get("adjust") == "none":
        return ""
    statuses = group_statuses(table)
    rows = [
        row
        for row in table.groups
        if row.get("p_value") is not None and row["p_value"] < alpha <= (row.get("adjusted_p") or 0)
        if (row.get("standard_deviations") or row.get("difference") or 0) < 0
        if statuses.get(row["group"]) != "fail"
    ]
    if not rows:
        return ""
    noted = {found.group for found in table.findings}
    row, *alike = sorted(
        rows, key=lambda row: (row["group"] not in statuses, row["group"] not in noted, row["p_value"])
    )
    alone = p_clause(row["p_value"])
    if row.get("standard_deviations"):
        alone = f"{row['standard_deviations']:.2f} standard deviations, {alone}"
    others = f" The same goes for {selection.joined([each['group'] for each in alike])}." if alike else ""
    return (
        f"Taken alone, the gap for {row['group']} would be significant ({alone}). But the more comparisons a "
        "check makes, the more often one looks like this by luck. Allowing for them all gives an adjusted p of "
        f"{p_text(row['adjusted_p'])}, which is not under {alpha:g}, so the gap could be chance.{others}"
    )


def bucket_facts(check: CheckResult, table: Table) -> Iterator[Fact]:
    """The unknown bucket at a glance, in a check that bounds what it could hide."""
    bucket = next((row for row in table.groups if row["unknown"] and "worst_case_ratio" in row), None)
    if bucket is None:
        return
    known = [row for row in table.groups if not row["unknown"]]
    known_rows = sum(row["total"] for row in known)
    everyone = counted(known_rows + bucket["total"], "row")
    yield Fact(
        "Unknown share", percent_text(bucket["share"]), f"{bucket['total']:,} of {everyone}", "unknown"
    )
    harm = table.details.get("harm")
    count, rate = ("adverse", "adverse_rate") if harm else ("selected", "rate")
    known_rate = sum(row[count] for row in known) / known_rows if known_rows else None
    yield Fact(
        f"Their rate of {harm}" if harm else "Their rate",
        percent_text(bucket[rate]),
        f"against {percent_text(known_rate)} of known rows",
        rate,
    )
    bounded = [row for row in known if finite_figure(row, "worst_case_ratio") is not None]
    if not bounded:
        return
    ratio, group = min((row["worst_case_ratio"], row["group"]) for row in bounded)
    yield Fact("Worst case", ratio_text(ratio, check.min_ratio), f"for {group}", "worst_case_ratio")
    tips = [(row["tipping_point"], row["group"]) for row in known if row["tipping_point"] is not None]
    rows, group = min(tips, default=(None, None))
    if rows is None:
        yield Fact("Tipping point", "None", f"no group could fall below {check.min_ratio:g}", "tipping_point")
    else:
        effect = f"could take {group}" if rows else f"{group} is already"
        yield Fact(
            "Tipping point", counted(rows, "row"), f"{effect} below {check.min_ratio:g}", "tipping_point"
        )


def _roughly(rows: int) -> str:
    """Rounded up to two figures, so that it is never fewer than the batch already has."""
    unit = 10 ** max(len(str(rows)) - 2, 0)
    return f"{-(-rows // unit) * unit:,}"
