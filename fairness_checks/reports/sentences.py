"""What the reports say beyond the findings' own messages: summaries, remarks, and what to do next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from fairness_checks.reports import selection
from fairness_checks.reports.cells import cell_text, charted_column, finite_figure, percent_text
from fairness_checks.result import CheckResult, Code, Finding, Result, Table, count_statuses
from fairness_checks.wording import counted, ratio_text

_GAP = "Find what drives the gap: a change to the model, its inputs, the cutoff or who applied."
_UNKNOWN = "Check the join and the filters that bring in the groups, then run again."
_STEPS: dict[str, str] = {
    Code.BELOW_THRESHOLD: _GAP,
    Code.ABOVE_MAX_DIFFERENCE: _GAP,
    Code.GAP: _GAP,
    Code.UNEXPLAINED_GAP: _GAP,
    Code.RATIO_DROPPED: "Find what has changed since the baseline: the model, its inputs or who applied.",
    Code.UNDERREPRESENTED: "Check how people reach this data, and that the population shares are current.",
    Code.PROXY: "Review why the model needs each feature that reveals the group.",
    Code.NOT_SHOWN_ABOVE: "Test on more rows: this gate needs proof that each ratio is above the threshold.",
    Code.NO_EVIDENCE: "Check the data, its filters and the cutoff: there was nothing to compare.",
    Code.ABSENT: _UNKNOWN,
    Code.TOO_LARGE: _UNKNOWN,
    Code.SKEWED: "Find out why people of unknown group were selected at a different rate.",
    Code.BELOW_MIN_COUNT: "Pool more batches until the small groups have enough rows to judge.",
    Code.TOO_FEW_ROWS: "Check that no `count` column was forgotten, or pool more batches.",
    Code.UNEVEN_LOSS: "Find out why one group lost more rows than the others, and whether they were rejections.",
    Code.EXTREME_VALUE: "Correct the extreme values, then find what drives the gap that they hid.",
    Code.TOO_FEW_GROUPS: "Check that no group was lost upstream.",
    Code.INCONCLUSIVE: "Pool more batches, or watch the next ones, to settle what could be chance.",
}
_MOST_STEPS = 2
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
    for (role, column), values in groupby(result.outcomes, key=lambda value: (value.of, value.column)):
        classes = []
        for classed, alike in groupby(values, key=lambda value: value.classed):
            counts = selection.joined([f"{each.value} ({each.rows:,})" for each in alike])
            classes.append(f"{classed.replace('favor', 'favour')} {counts}")
        sentences.append(f"Values for {role}, in {column}: {'; '.join(classes)}.")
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


def next_steps(result: Result, findings: Sequence[Finding]) -> list[str]:
    """What to do about the findings behind the verdict."""
    if result.status == "pass":
        return ["Nothing here holds the batch. Keep this page with its records."]
    advice = list(dict.fromkeys(_STEPS[found.code] for found in findings if found.code in _STEPS))
    stages = Counter(found.details["main_stage"] for found in findings if found.details.get("main_stage"))
    if stages and _GAP in advice:
        [(stage, _)] = stages.most_common(1)
        advice[advice.index(_GAP)] += f" Start at the {stage} stage."
    steps = advice[:_MOST_STEPS] or ["Go through the findings with the owner of the decision."]
    if result.blocked:
        steps.insert(0, "Hold the batch, and send this page to its owner.")
    if any(found.status == "fail" and found.ratio is not None for found in findings):
        steps.append("If a review accepts the gap for now, record a waiver with an owner and an end date.")
    expiries = [waiver.expires for waiver in result.waivers if waiver.state == "applied"]
    if expiries:
        steps.append(f"Resolve what was waived: the first waiver ends on {min(expiries)}.")
    return steps


def warning_summary(result: Result) -> str:
    """'3 warnings (2 that could be chance)', or nothing if there are none."""
    warnings = result.findings("warn")
    kinds = Counter("waived" if found.details.get("waived") else found.code for found in warnings)
    if not kinds:
        return ""
    total = counted(kinds.total(), "warning")
    parts = [f"{kinds[kind]:,} {words}" for kind, words in _KINDS_OF_WARNING.items() if kinds[kind]]
    return f"{total} ({', '.join(parts)})" if parts else total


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


def settings_line(check: CheckResult) -> str:
    """The options that fit on a line. The policy at the foot of the page has them all."""
    options = []
    for option, value in check.settings.items():
        if option == "name" or (option, value) == ("severity", "fail"):
            continue
        if isinstance(value, bool):
            options.append(f"{option}: {str(value).lower()}")
        elif isinstance(value, str | int | float):
            options.append(f"{option}: {value}")
    return " · ".join(options)


def table_sentence(check: CheckResult, table: Table) -> str:
    """The table in a line, for any check."""
    known = [row for row in table.groups if not row["unknown"]]
    column = charted_column(check)
    charted = [row for row in known if column and finite_figure(row, column.key) is not None]
    if column is None or not charted:
        return f"{counted(len(known), 'known group')}." if known else ""
    figure = itemgetter(column.key)
    low, high = min(charted, key=figure), max(charted, key=figure)
    least = cell_text(figure(low), column, check.min_ratio)
    most = cell_text(figure(high), column, check.min_ratio)
    if column.key == "ratio" and table.reference and low["ratio"] < 1:
        versus = "the overall rate" if table.reference == "overall" else table.reference
        within = f" within {', '.join(table.details['within'])}" if table.details.get("within") else ""
        return f"{low['group']} has the lowest ratio{within}: {least} against {versus}."
    if least == most:
        return f"{column.heading}: {least} for {low['group'] if len(charted) == 1 else 'every group'}."
    return f"{column.heading}: lowest {least} for {low['group']}, highest {most} for {high['group']}."


def bucket_facts(check: CheckResult, table: Table) -> Iterator[Fact]:
    """The unknown bucket at a glance, in a check that bounds what it could hide."""
    bucket = next((row for row in table.groups if row["unknown"] and "worst_case_ratio" in row), None)
    if bucket is None:
        return
    known = [row for row in table.groups if not row["unknown"]]
    known_rows = sum(row["total"] for row in known)
    everyone = counted(known_rows + bucket["total"], "row")
    yield Fact("Unknown share", percent_text(bucket["share"]), f"{bucket['total']:,} of {everyone}")
    known_rate = sum(row["selected"] for row in known) / known_rows if known_rows else None
    yield Fact(
        "Their rate", percent_text(bucket["rate"]), f"against {percent_text(known_rate)} of known rows"
    )
    bounded = [row for row in known if finite_figure(row, "worst_case_ratio") is not None]
    if not bounded:
        return
    ratio, group = min((row["worst_case_ratio"], row["group"]) for row in bounded)
    yield Fact("Worst case", ratio_text(ratio, check.min_ratio), f"for {group}")
    tips = [(row["tipping_point"], row["group"]) for row in known if row["tipping_point"] is not None]
    rows, group = min(tips, default=(None, None))
    if rows is None:
        yield Fact("Tipping point", "None", f"no group could fall below {check.min_ratio:g}")
    else:
        effect = f"could take {group}" if rows else f"{group} is already"
        yield Fact("Tipping point", counted(rows, "row"), f"{effect} below {check.min_ratio:g}")


def _roughly(rows: int) -> str:
    """Rounded up to two figures, so that it is never fewer than the batch already has."""
    unit = 10 ** max(len(str(rows)) - 2, 0)
    return f"{-(-rows // unit) * unit:,}"
