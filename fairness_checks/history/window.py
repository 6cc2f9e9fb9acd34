"""A window: the latest stored runs of this policy, each batch once, judged together with this one."""

from __future__ import annotations

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from fairness_checks.counting.batch import Batch
from fairness_checks.errors import PolicyError, ReportError
from fairness_checks.history.series import Count, align, counts_of, differences, stored_counts
from fairness_checks.judging.check import Check
from fairness_checks.judging.compare import Standard
from fairness_checks.judging.findings import Observation
from fairness_checks.judging.rates import RateTables
from fairness_checks.judging.tally import SegmentKey, Tally, segment_key
from fairness_checks.policy.window import Window
from fairness_checks.result import Code, Column, Result
from fairness_checks.stored import Catalog, load_result
from fairness_checks.wording import counted, listed

# The batch alone keeps all of alpha, so that a window never weakens the gate. The second look gets a little.
_POOLED_PART = 0.1
_BATCH_COLUMNS = (
    Column("batch_total", "This batch", "count"),
    Column("batch_selected", "Selected in it", "count"),
)
_DATE = re.compile(r"(?<![0-9])20[0-9]{2}([-_/]?)(0[1-9]|1[0-2])\1(0[1-9]|[12][0-9]|3[01])(?![0-9])")
_OTHERWISE = {"groups": "other groups", "decision": "another decision or cutoff", "filters": "other filters"}


@dataclass(frozen=True)
class EarlierRuns:
    """The own counts of each run to pool, by its id, newest first; and what was left out, and why."""

    runs: dict[str, list[Count]]
    notes: Sequence[str]

    def outside(self, segments: Collection[SegmentKey]) -> EarlierRuns:
        runs = {
            run: [count for count in counts if segment_key(count.head.segment) not in segments]
            for run, counts in self.runs.items()
        }
        return EarlierRuns(runs, self.notes)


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
    if batch.occasion is None or batch.occasion.history is None:
        raise PolicyError(
            f"{check.type} has a `window`, but there is no folder of stored runs to look back at. Pass "
            "`history=` with the folder that reports are written to, or remove `window`."
        )
    catalog, now = Catalog(batch.occasion.history), dt.datetime.now(dt.UTC)
    left_out: dict[str, list[str]] = defaultdict(list)
    runs: dict[str, list[Count]] = {}
    source, alike = batch.reader.engine.source, 0
    seen = set(_marks(batch.occasion.batch_id, source, counts_of(own)))
    for run in reversed(catalog.runs):
        created = dt.datetime.fromisoformat(run.created_at).astimezone(dt.UTC)
        if len(runs) + 1 == window.runs or (window.days and now - created > dt.timedelta(window.days)):
            break
        if run.name != getattr(batch.definitions, "name", None):
            left_out["of another policy"].append(run.run_id)
            continue
        try:
            result = load_result(run.folder)
            counts = _comparable_counts(result, check, batch)
        except ReportError:
            left_out["damaged"].append(run.run_id)
            continue
        if isinstance(counts, str):
            left_out[counts].append(run.run_id)
            continue
        marks = _marks(result.batch_id, result.source, counts)
        if repeated := [reason for mark, reason in marks.items() if mark in seen]:
            left_out[repeated[0]].append(run.run_id)
        else:
            runs[run.run_id] = counts
            alike += not batch.occasion.batch_id and (result.source, created.date()) == (source, now.date())
        seen.update(marks)
    left_out["damaged"] += catalog.damaged
    notes = [
        f"Not pooled: {counted(len(ids), 'run')} {reason}: {listed(ids, 3)}."
        for reason, ids in left_out.items()
        if ids
    ]
    if alike:
        # Leaving these out would switch the window off for a job that overwrites one file every hour.
        notes.append(
            f"Pooled {counted(alike, 'run')} of today that also read {source}. If this run corrects one, "
            "give both the same `--batch-id`."
        )
    if runs and any(cutoff.median for cutoff in batch.cutoffs):
        notes.append("Each pooled run was cut at its own median, so the cutoffs may differ.")
    return EarlierRuns(runs, notes)


def _comparable_counts(result: Result, check: Check, batch: Batch) -> list[Count] | str:
    """The run's counts for this check's attributes, or why it has none to offer."""
    attributes, settings = check.attributes(batch.definitions), check.settings()
    if differing := differences(result, batch.definitions, attributes):
        return f"with {' and '.join(_OTHERWISE[aspect] for aspect in differing)}"
    for stored in result.checks:
        alike = all(stored.settings.get(key) == settings.get(key) for key in ("by", "out_of_order"))
        if (
            stored.type == check.type
            and alike
            and {table.attribute for table in stored.tables} >= {*attributes}
        ):
            return [count for count in stored_counts(stored) if count.head.attribute in attributes]
    return "without this check's tables"


def _marks(batch_id: str | None, source: str, counts: Iterable[Count]) -> dict[Hashable, str]:
    """Two runs that share a mark are of one batch. Each mark comes with its explanation."""
    lines = frozenset((count.key, count.selected, count.total) for count in counts)
    marks: dict[Hashable, str] = {lines: "with the same counts as a later one"}
    if batch_id:
        marks["id", batch_id] = "replaced by a later one with the same batch id"
    if _DATE.search(source):
        marks["source", source] = "replaced by a later one of the same dated source"
    return marks
