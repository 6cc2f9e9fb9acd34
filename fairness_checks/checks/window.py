"""This batch judged together with the ones before it, and on its own as well."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import chain

from fairness_checks.history.earlier import align, tally_counts
from fairness_checks.history.recall import History
from fairness_checks.judging.comparison import COLUMNS, Compared, Comparison
from fairness_checks.judging.pair_findings import INCONCLUSIVE, Located
from fairness_checks.judging.rule import Rule
from fairness_checks.judging.tally import Tally
from fairness_checks.result import Column, Finding
from fairness_checks.wording import counted

# The batch alone keeps all of alpha, so that a window never weakens the gate. The second look gets a little.
_POOLED_PART = 0.1
_COLUMNS = (
    *COLUMNS,
    Column("batch_total", "This batch", "count"),
    Column("batch_selected", "Selected in it", "count"),
)


def over_window(
    batch: Tally, rule: Rule, compare: Callable[[Tally, Rule, float], Comparison], history: History
) -> Compared:
    """`compare` is given the counts, the rule, and the part of its alpha to spend."""
    own, earlier = align(batch, chain.from_iterable(history.runs.values()))
    tally = replace(
        own,
        selected=own.selected + earlier.selected,
        total=own.total + earlier.total,
        unknown_selected=own.unknown_selected + earlier.unknown_selected,
        unknown_total=own.unknown_total + earlier.unknown_total,
    )
    # A release gate must be shown to be above the line, which no small batch can be by itself.
    release_gate = bool(history.runs) and rule.evidence == "interval_above"
    alone = compare(batch, replace(rule, evidence="significant") if release_gate else rule, 1)
    if not history.runs:
        pooled, findings = alone, list(alone.findings())
    else:
        pooled = compare(tally, rule, 1 if release_gate else _POOLED_PART)
        findings = list(_both(list(pooled.findings()), alone.findings(), len(history.runs) + 1))
    _, own = align(pooled.tally, tally_counts(alone.tally))
    figures = (
        pooled.figures() | pooled.shortfalls() | {"batch_selected": own.selected, "batch_total": own.total}
    )
    unknown = {"batch_selected": own.unknown_selected, "batch_total": own.unknown_total}
    tables = pooled.tables(findings, figures, unknown, [{"pooled_runs": len(history.runs)}] * len(own.heads))
    if history.runs:
        oldest = list(history.runs)[-1]
        note = f"Pooled with {counted(len(history.runs), 'earlier run')}, from {oldest} on."
    else:
        note = "There is no earlier run to pool with, so this batch is judged alone."
    return Compared(
        tables, _COLUMNS, f" over {counted(len(history.runs) + 1, 'run')}", [note, *history.notes]
    )


def _both(pooled: list[tuple[int, Finding]], alone: Located, runs: int) -> Located:
    """History may settle a ratio that could be chance. It excuses nothing else."""
    said = {(table, found.code, found.group, found.versus) for table, found in pooled}
    flagged = {(table, found.group) for table, found in pooled if found.status != "pass"}
    for table, found in pooled:
        yield table, replace(found, message=f"{found.message}, over {runs} runs")
    for table, found in alone:
        details = {**found.details, "batch_alone": True}
        own = replace(found, message=f"{found.message}, in this batch alone", details=details)
        new = (table, found.code, found.group, found.versus) not in said
        if found.code == INCONCLUSIVE:
            if (table, found.group) not in flagged:
                yield table, replace(own, status="pass", ratio=None)
        # A failure is kept even if the pool repeats it: it may be below a waiver's floor on its own.
        elif found.status == "fail" or (found.status == "warn" and new):
            yield table, own
