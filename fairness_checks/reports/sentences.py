"""What a page says beyond the findings' own messages: summaries, and what to do next."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from fairness_checks.reports.cells import cell_text
from fairness_checks.reports.charts import finite
from fairness_checks.result import CheckResult, Column, Finding, Result, Status, Table
from fairness_checks.wording import counted, ratio_text

_GAP = "Find what drives the gap: a change to the model, its inputs, the cutoff or who applied."
_UNKNOWN = "Check the join and the filters that bring in the groups, then run again."
_SMALL = "Pool more batches until the small groups have enough rows to judge."
_STEPS = {
    **dict.fromkeys(("below_threshold", "above_max_difference", "gap", "unexplained_gap"), _GAP),
    "ratio_dropped": "Find what has changed since the baseline: the model, its inputs or who applied.",
    "underrepresented": "Check how people reach this data, and that the population shares are current.",
    "proxy": "Review why the model needs each feature that reveals the group.",
    "not_shown_above": "Test on more rows: this gate needs proof that each ratio is above the threshold.",
    "no_evidence": "Check the data, its filters and the cutoff: there was nothing to compare.",
    "absent": _UNKNOWN,
    "too_large": _UNKNOWN,
    "skewed": "Find out why people of unknown group were selected at a different rate.",
    "below_min_count": _SMALL,
    "too_few_rows": "Check that no `count` column was forgotten, or pool more batches.",
    "uneven_loss": "Find out why one group lost more rows than the others, and whether they were rejections.",
    "extreme_value": "Correct the extreme values, then find what drives the gap that they hid.",
    "too_few_groups": "Check that no group was lost upstream.",
    "inconclusive": "Pool more batches, or watch the next ones, to settle what could be chance.",
}
_MOST_STEPS = 2


class Fact(NamedTuple):
    heading: str
    figure: str
    remark: str


def next_steps(result: Result) -> list[str]:
    if result.status == "pass":
        return ["Nothing here holds the batch. Keep this page with its records."]
    findings = list(result.findings(result.status))
    advice = dict.fromkeys(_STEPS[found.code] for found in findings if found.code in _STEPS)
    if stages := Counter(filter(None, (found.details.get("main_stage") for found in findings))):
        advice = {
            f"{step} Start at the {stages.most_common(1)[0][0]} stage." if step == _GAP else step: None
            for step in advice
        }
    steps = list(advice)[:_MOST_STEPS] or ["Go through the findings with the owner of the decision."]
    if result.blocked:
        steps.insert(0, "Hold the batch, and send this page to its owner.")
    if any(found.status == "fail" and found.ratio is not None for found in findings):
        steps.append("If a review accepts the gap for now, record a waiver with an owner and an end date.")
    if expiries := [waiver.expires for waiver in result.waivers if waiver.state == "applied"]:
        steps.append(f"Resolve what was waived: the first waiver ends on {min(expiries)}.")
    return steps


def warning_summary(result: Result) -> str:
    kinds = Counter(
        "waived" if found.details.get("waived") else found.code for found in result.findings("warn")
    )
    named = {
        "inconclusive": "that could be chance",
        "no_evidence": "with nothing to compare",
        "waived": "waived",
    }
    parts = [f"{kinds[kind]:,} {words}" for kind, words in named.items() if kinds[kind]]
    return counted(kinds.total(), "warning") + (f" ({', '.join(parts)})" if parts else "") if kinds else ""


def what_would_settle(finding: Finding) -> str:
    if "detectable_ratio" not in finding.details:
        return ""
    ratio, group_rows, rows = map(
        finding.details.get, ("detectable_ratio", "group_rows_needed", "rows_needed")
    )
    seen = (
        f"This batch could reliably detect only a ratio of roughly {ratio:.2f} or lower."
        if ratio is not None and ratio >= 0.005
        else "These groups are too small to say what ratio this batch could detect."
    )
    needed = [f"{_roughly(group_rows)} rows of {finding.group}"] if group_rows else []
    needed += [f"{_roughly(rows)} rows in all"] if rows else []
    return seen + (f" At the same rates, roughly {' and '.join(needed)} would settle it." if needed else "")


def charted_column(check: CheckResult) -> Column | None:
    return next((column for column in check.columns if check.chart and column.key == check.chart.value), None)


def check_sentence(check: CheckResult, tables: Counter[Status]) -> str:
    """A flagged check's own message repeats a finding that is shown just below, so count its tables instead."""
    if check.status == "pass" or not tables:
        return check.message
    verb = "failed" if check.status == "fail" else "warned"
    also = f", and {tables['warn']:,} warned" if check.status == "fail" and tables["warn"] else ""
    return f"{tables[check.status]:,} of {counted(tables.total(), 'table')} {verb}{also}"


def settings_line(check: CheckResult) -> str:
    """The options that fit on a line. The policy at the foot of the page has them all."""
    return " · ".join(
        f"{option}: {str(value).lower() if isinstance(value, bool) else value}"
        for option, value in check.settings.items()
        if isinstance(value, str | int | float)
        and option != "name"
        and (option, value) != ("severity", "fail")
    )


def table_sentence(check: CheckResult, table: Table) -> str:
    """The table in a line, for any check."""
    known = [row for row in table.groups if not row["unknown"]]
    column = charted_column(check)
    charted = [row for row in known if column and finite(row.get(column.key))]
    if column is None or not charted:
        return f"{counted(len(known), 'known group')}." if known else ""
    low, high = (pick(charted, key=lambda row: row[column.key]) for pick in (min, max))
    least, most = (cell_text(row[column.key], column, check.min_ratio) for row in (low, high))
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
    yield Fact("Unknown share", _percent(bucket["share"]), f"{bucket['total']:,} of {everyone}")
    known_rate = sum(row["selected"] for row in known) / known_rows if known_rows else None
    yield Fact("Their rate", _percent(bucket["rate"]), f"against {_percent(known_rate)} of known rows")
    bounds = [(row["worst_case_ratio"], row["group"]) for row in known if finite(row["worst_case_ratio"])]
    if not bounds:
        return
    ratio, group = min(bounds)
    yield Fact("Worst case", ratio_text(ratio, check.min_ratio), f"for {group}")
    tips = [(row["tipping_point"], row["group"]) for row in known if row["tipping_point"] is not None]
    rows, group = min(tips, default=(None, None))
    if rows is None:
        yield Fact("Tipping point", "None", f"no group could fall below {check.min_ratio:g}")
    else:
        effect = f"could take {group}" if rows else f"{group} is already"
        yield Fact("Tipping point", counted(rows, "row"), f"{effect} below {check.min_ratio:g}")


def _percent(share: float | None) -> str:
    return cell_text(share, Column("", "", "percent"))


def _roughly(rows: int) -> str:
    """Rounded up to two figures, so that it is never fewer than the batch already has."""
    unit = 10 ** max(len(str(rows)) - 2, 0)
    return f"{-(-rows // unit) * unit:,}"
