"""Rows that were excluded, withdrew or were filtered out leave no trace in a table, and may be rejections."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Mask
from fairness_checks.counting.conditions import EXCLUDED, NO, NOT_REACHED, WITHDRAWN, YES, judged
from fairness_checks.judging.findings import Observation
from fairness_checks.judging.tables import Sheet, divide, indexes
from fairness_checks.judging.tally import Cohort, Head, Tally, tally_cohorts
from fairness_checks.labels import label_key
from fairness_checks.policy.groups import Split
from fairness_checks.result import Code
from fairness_checks.stats.fisher import fisher_less

_WARN_ABOVE, _FAIL_ABOVE = 0.1, 0.25
# A gap of exactly ten points is not above ten, whatever floats make of it.
_ROUNDING = 1e-12

# A check's tables, had the same rows ended otherwise.
Judge = Callable[[Sequence[Cohort]], Sequence[Sheet]]


def uneven_losses(
    batch: Batch, cohorts: Sequence[Cohort], by: tuple[Split, ...], alpha: float, judge: Judge
) -> Iterator[Observation]:
    """Groups that lose significantly more rows than the others, and would fail if those were rejections."""
    losses = [(cohort.states == EXCLUDED) | (cohort.states == WITHDRAWN) for cohort in cohorts]
    for seen in _costly_losses(batch, cohorts, losses, by, alpha, judge):
        yield seen.with_facts(filtered=False)


def uneven_filters(
    batch: Batch, cohorts: Sequence[Cohort], alpha: float, judge: Judge
) -> Iterator[Observation]:
    """The same for rows that `where` removed for a blank, over all segments. The policy asked for that, so it warns."""
    unfiltered, losses = [], []
    for cells, head, states in cohorts:
        before = batch.unfiltered(cells)
        if head.is_whole and before.blank.any():
            all_states = np.full(len(before.kept), NOT_REACHED)
            all_states[before.kept] = states
            unfiltered.append(Cohort(before.cells, head, all_states))
            losses.append(before.blank)
    for seen in _costly_losses(batch, unfiltered, losses, (), alpha, judge):
        yield replace(seen, status="warn").with_facts(filtered=True)


def _costly_losses(
    batch: Batch,
    cohorts: Sequence[Cohort],
    losses: Sequence[Mask],
    by: tuple[Split, ...],
    alpha: float,
    judge: Judge,
) -> Iterator[Observation]:
    if not any(lost.any() for lost in losses):
        return
    kept, rejected = [], []
    for cohort, lost in zip(cohorts, losses, strict=True):
        others = np.where(judged(cohort.states), YES, NOT_REACHED)
        kept.append(cohort._replace(states=np.where(lost, NO, others)))
        rejected.append(cohort._replace(states=np.where(lost, NO, cohort.states)))
    tallies = [tally_cohorts(batch, kept, splits) for splits in dict.fromkeys([by, ()])]
    tests = sum(int(tally.sizes[tally.sizes >= 2].sum()) for tally in tallies)
    uneven = [seen for tally in tallies for seen in _uneven(tally, alpha, tests)]
    if not uneven:
        return
    sheets = judge(rejected)
    failures = _failures(sheets)
    # Error rates have a table for each metric, and the finding goes to the first.
    homes = {sheet.head._replace(metric=None): sheet.head for sheet in reversed(sheets)}
    for loss in uneven:
        if failure := failures.get((loss.head, label_key(loss.group))):
            versus = failure.versus if failure.group == loss.group else failure.group
            # The ratio is the one that a waiver's floor is held against.
            cost = replace(loss, head=homes[loss.head], versus=versus, ratio=failure.ratio)
            yield cost.with_facts(failing_pair=(failure.group, failure.versus))


def _uneven(kept: Tally, alpha: float, tests: int) -> Iterator[Observation]:
    """In `kept`, the rows that were not lost are the selected ones."""
    x, n = kept.selected, kept.total
    y, m = kept.known_selected[kept.table] - x, kept.known_total[kept.table] - n
    gaps = divide(y, m) - x / n - _ROUNDING
    wide = gaps > _WARN_ABOVE
    p = np.ones(kept.known)
    p[wide] = fisher_less(x[wide], n[wide], y[wide], m[wide]) * tests
    for line in indexes(wide & (p < alpha)):
        rows, lost = int(n[line]), int(n[line] - x[line])
        yield Observation(
            kept.head_of(line),
            Code.UNEVEN_LOSS,
            "fail" if gaps[line] > _FAIL_ABOVE else "warn",
            kept.labels[line],
            adjusted_p=float(p[line]),
            details={"lost": lost, "share": lost / rows, "others_share": float(1 - y[line] / m[line])},
            facts={"rows": rows},
        )


def _failures(sheets: Sequence[Sheet]) -> dict[tuple[Head, str], Observation]:
    """Each group's lowest failing pair. An error rate can fail by being too high, so there both sides count."""
    failures: dict[tuple[Head, str], Observation] = {}
    for sheet in sheets:
        failing = [seen for seen in sheet.observations if seen.status == "fail" and seen.ratio is not None]
        for seen in sorted(failing, key=lambda seen: seen.ratio or 0):
            for group in (seen.group, seen.versus) if sheet.head.metric else (seen.group,):
                failures.setdefault((sheet.head._replace(metric=None), label_key(group)), seen)
    return failures
