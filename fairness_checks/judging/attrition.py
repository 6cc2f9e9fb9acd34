"""Rows that were excluded, withdrew or were filtered out leave no trace in a table, and may be rejections."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Mask
from fairness_checks.counting.conditions import EXCLUDED, NO, NOT_REACHED, WITHDRAWN, YES, judged
from fairness_checks.judging.lines import divide, plain
from fairness_checks.judging.pair_findings import Located
from fairness_checks.judging.tally import Head, Outcome, TableKey, Tally, table_key, tally_outcomes
from fairness_checks.labels import label_key
from fairness_checks.policy.groups import Split
from fairness_checks.result import Finding, Table
from fairness_checks.stats.fisher import fisher_less
from fairness_checks.wording import END_TO_END, p_clause, ratio_text

UNEVEN_LOSS = "uneven_loss"
_WARN_ABOVE, _FAIL_ABOVE = 0.1, 0.25
# A gap of exactly ten points is not above ten, whatever floats make of it.
_ROUNDING = 1e-12

# A check's tables for other outcomes of the same rows.
Judge = Callable[[Sequence[Outcome]], Sequence[Table]]


def uneven_losses(
    batch: Batch, outcomes: Sequence[Outcome], by: tuple[Split, ...], alpha: float, judge: Judge
) -> Iterator[tuple[Head, Finding]]:
    """Groups that lose significantly more rows than the others, and would fail if those were rejections."""
    losses = [np.isin(outcome.states, (EXCLUDED, WITHDRAWN)) for outcome in outcomes]
    return _findings(batch, outcomes, losses, by, alpha, judge, "were excluded or withdrew")


def uneven_filters(
    batch: Batch, outcomes: Sequence[Outcome], alpha: float, judge: Judge
) -> Iterator[tuple[Head, Finding]]:
    """The same for rows that `where` removed for a blank, over all segments. The policy asked for that, so it warns."""
    unfiltered, losses = [], []
    for cells, head, states in outcomes:
        before = batch.unfiltered(cells)
        if head.stage in (None, END_TO_END) and before.blank.any():
            all_states = np.full(len(before.kept), NOT_REACHED)
            all_states[before.kept] = states
            unfiltered.append(Outcome(before.cells, head, all_states))
            losses.append(before.blank)
    found = _findings(batch, unfiltered, losses, (), alpha, judge, "were removed by `where` for a blank")
    return ((head, replace(finding, status="warn")) for head, finding in found)


def _findings(
    batch: Batch,
    outcomes: Sequence[Outcome],
    losses: Sequence[Mask],
    by: tuple[Split, ...],
    alpha: float,
    judge: Judge,
    fate: str,
) -> Iterator[tuple[Head, Finding]]:
    if not any(lost.any() for lost in losses):
        return
    kept, rejected = [], []
    for outcome, lost in zip(outcomes, losses, strict=True):
        others = np.where(judged(outcome.states), YES, NOT_REACHED)
        kept.append(outcome._replace(states=np.where(lost, NO, others)))
        rejected.append(outcome._replace(states=np.where(lost, NO, outcome.states)))
    tallies = [tally_outcomes(batch, kept, splits) for splits in dict.fromkeys([by, ()])]
    lines = sum(int(tally.sizes[tally.sizes >= 2].sum()) for tally in tallies)
    uneven = [
        (tally.heads[at], found) for tally in tallies for at, found in _uneven(tally, alpha, lines, fate)
    ]
    failures = _failures(judge(rejected)) if uneven else {}
    for head, finding in uneven:
        if failure := failures.get((table_key(head), label_key(finding.group))):
            yield head, _with_cost(finding, failure)


def _uneven(kept: Tally, alpha: float, tests: int, fate: str) -> Located:
    """In `kept`, the rows that were not lost are the selected ones."""
    x, n = kept.selected, kept.total
    y, m = kept.known_selected[kept.table] - x, kept.known_total[kept.table] - n
    gaps = divide(y, m) - x / n - _ROUNDING
    wide = np.flatnonzero(gaps > _WARN_ABOVE)
    for line, p in zip(
        plain(wide), plain(fisher_less(x[wide], n[wide], y[wide], m[wide]) * tests), strict=True
    ):
        if p < alpha:
            table, group, lost = int(kept.table[line]), kept.labels[line], int(n[line] - x[line])
            share, others = float(lost / n[line]), float(1 - y[line] / m[line])
            finding = Finding(
                code=UNEVEN_LOSS,
                status="fail" if gaps[line] > _FAIL_ABOVE else "warn",
                message=f"{kept.heads[table].title}: {share:.1%} of {group}'s rows {fate} ({lost:,} of "
                f"{n[line]:,}, against {others:.1%} of the others', adjusted {p_clause(p)})",
                group=group,
                adjusted_p=p,
                details={"lost": lost, "share": share, "others_share": others},
            )
            yield table, finding


def _failures(tables: Sequence[Table]) -> dict[tuple[TableKey, str], Finding]:
    """Each group's lowest failing pair. An error rate can fail by being too high, so there both sides count."""
    failures: dict[tuple[TableKey, str], Finding] = {}
    for table in tables:
        failing = [found for found in table.findings if found.status == "fail" and found.ratio is not None]
        for found in sorted(failing, key=lambda found: found.ratio or 0):
            for group in (found.group, found.versus) if table.metric else (found.group,):
                failures.setdefault((table_key(table), label_key(group)), found)
    return failures


def _with_cost(loss: Finding, failure: Finding) -> Finding:
    """The ratio is the one that a waiver's floor is held against."""
    message = (
        f"{loss.message}: were they rejections, {failure.group} would fail against {failure.versus} at a ratio "
        f"of {ratio_text(failure.ratio or 0)}"
    )
    versus = failure.versus if failure.group == loss.group else failure.group
    return replace(loss, message=message, versus=versus, ratio=failure.ratio)
