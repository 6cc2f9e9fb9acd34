"""A window: the latest stored runs of this policy, each batch once, judged together with this one."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from fairness_checks.counting.batch import Batch
from fairness_checks.errors import PolicyError
from fairness_checks.history.past import Recall, add_doubts, past_of
from fairness_checks.history.series import Count, align, counts_of
from fairness_checks.judging.check import Check
from fairness_checks.judging.compare import Standard
from fairness_checks.judging.findings import Observation
from fairness_checks.judging.rates import RateTables
from fairness_checks.judging.tables import Sheet
from fairness_checks.judging.tally import SegmentKey, Tally, segment_key
from fairness_checks.policy.occasion import moment
from fairness_checks.policy.window import Window
from fairness_checks.result import Code, Column
from fairness_checks.wording import counted

# The batch alone keeps all of alpha, so that a window never weakens the gate. The second look gets a little.
_POOLED_PART = 0.1
_BATCH_COLUMNS = (
    Column("batch_total", "This batch", "count"),
    Column("batch_selected", "Selected in it", "count"),
)


@dataclass(frozen=True)
class EarlierRuns:
    """The own counts of each run to pool, by its id, newest first; what was left out; and what is lost."""

    runs: dict[str, list[Count]]
    notes: Sequence[str]
    doubts: Sequence[str]

    def warn(self, sheets: Sequence[Sheet]) -> None:
        add_doubts(sheets, self.doubts)

    def outside(self, segments: Collection[SegmentKey]) -> EarlierRuns:
        runs = {
            run: [count for count in counts if segment_key(count.head.segment) not in segments]
            for run, counts in self.runs.items()
        }
        return replace(self, runs=runs)


def over_window(
    judge: Callable[[Tally, Standard], RateTables], tally: Tally, standard: Standard, earlier: EarlierRuns
) -> RateTables:
    """The tables of the pooled runs, with the findings of this batch alone among theirs."""
    runs = len(earlier.runs)
    if runs:
        # A release gate must be shown to be above the line, which no small batch can be by itself.
        release_gate = standard.evidence == "interval_above"
        alone = judge(tally, replace(standard, evidence="significant") if release_gate else standard)
        total = align(tally, earlier.runs.values()).total()
        pooled = judge(total, standard if release_gate else standard.spending(_POOLED_PART))
        observations = list(_merge(pooled.observations, alone.observations, runs + 1))
        note = f"Pooled with {counted(runs, 'earlier run')}, from {list(earlier.runs)[-1]} on."
    else:
        pooled = alone = judge(tally, standard)
        observations = list(alone.observations)
        note = "There is no earlier run to pool with, so this batch is judged alone."
    [own] = align(pooled.verdicts.tally, [counts_of(alone.verdicts.tally)]).earlier
    return RateTables(
        pooled.verdicts,
        pooled.figures | {"batch_selected": own.all_selected, "batch_total": own.all_total},
        observations,
        details=[{"pooled_runs": runs}] * len(own.heads),
        columns=(*pooled.columns, *_BATCH_COLUMNS),
        scope=f" over {counted(runs + 1, 'run')}",
        notes=[note, *earlier.notes],
    )


def _merge(pooled: Sequence[Observation], alone: Sequence[Observation], runs: int) -> Iterator[Observation]:
    """A window only adds findings to the batch's own."""
    said = {(seen.head, seen.code, seen.group, seen.versus, seen.status) for seen in pooled}
    flagged = {(seen.head, seen.group) for seen in pooled if seen.status != "pass"}
    for seen in pooled:
        yield seen.with_facts(runs=runs)
    for seen in alone:
        own = seen.with_details(batch_alone=True)
        new = (seen.head, seen.code, seen.group, seen.versus, seen.status) not in said
        if seen.code == Code.INCONCLUSIVE:
            if new and (seen.head, seen.group) not in flagged:
                # A note's ratio stays out of the check's observed figure, which is that of the pool.
                yield own if seen.status == "warn" else replace(own, ratio=None)
        # A failure is kept even if the pool repeats it: it may be below a waiver's floor on its own.
        elif seen.status == "fail" or (seen.status == "warn" and new):
            yield own


def recall(check: Check, window: Window, batch: Batch, own: Tally) -> EarlierRuns:
    """The stored runs that belong in the window of this check, whose tally of this batch is `own`."""
    past = past_of(batch, getattr(batch.definitions, "name", ""))
    if past is None:
        raise PolicyError(
            f"{check.type} has a `window`, but there is no folder of stored runs to look back at. Pass "
            "`history=` with the folder that reports are written to, or remove `window`."
        )
    since = past.date - dt.timedelta(window.days) if window.days else None
    looking, most = Recall(past, check, batch, own), window.runs - 1 if window.runs else None
    in_time = (stored for stored in past.earlier if since is None or stored.date > since)
    pooled = list(islice(looking.batches(in_time), most))
    if len(pooled) == most:
        since = pooled[-1].batch.date if pooled else past.date
    notes, this = looking.notes(), past.entry
    alike = sum(
        (each.result.source, moment(each.result.created_at).date()) == (this.source, this.created.date())
        for each in pooled
    )
    if alike and not (this.batch_id or this.as_of):
        # Leaving these out would switch the window off for a job that overwrites one file every hour.
        notes.append(
            f"Pooled {counted(alike, 'run')} of today that also read {this.source}. If this run corrects one, "
            "give both the same `--batch-id`."
        )
    if pooled and any(cutoff.median for cutoff in batch.cutoffs):
        notes.append("Each pooled run was cut at its own median, so the cutoffs may differ.")
    return EarlierRuns({each.result.run_id: each.counts for each in pooled}, notes, looking.doubts(since))
