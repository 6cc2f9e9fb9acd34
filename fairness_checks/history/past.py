"""The batches that came before this one: which stored runs are one batch, in what order, and which are lost."""

from __future__ import annotations

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from fairness_checks.counting.batch import Batch
from fairness_checks.errors import ReportError
from fairness_checks.history.series import Count, counts_of, differences, stored_counts
from fairness_checks.judging.check import Check
from fairness_checks.judging.findings import Observation
from fairness_checks.judging.tables import Sheet
from fairness_checks.judging.tally import Tally
from fairness_checks.policy.occasion import Occasion, moment
from fairness_checks.result import CheckResult, Code, Result
from fairness_checks.stored import Catalog, load_result
from fairness_checks.stored.summary import RunSummary
from fairness_checks.wording import counted, listed

_DATE = re.compile(r"(?<![0-9])20[0-9]{2}([-_]?)(0[1-9]|1[0-2])\1(0[1-9]|[12][0-9]|3[01])(?![0-9])")
_OTHERWISE = {"groups": "other groups", "decision": "another decision or cutoff", "filters": "other filters"}
# So many times in a row is no accident.
_A_HABIT = 3
_REPLACED = "replaced by a later one of the same batch"


class Entry(NamedTuple):
    """What tells a run's batch. This run has no `summary` yet."""

    created: dt.datetime
    as_of: dt.datetime | None
    batch_id: str | None
    source: str
    summary: RunSummary | None = None

    @staticmethod
    def of(run: RunSummary) -> Entry:
        return Entry(
            moment(run.created_at), moment(run.as_of) if run.as_of else None, run.batch_id, run.source, run
        )

    @property
    def dated_source(self) -> str | None:
        """A folder such as `model_20260301` holds every night's file, so only the file's own name counts."""
        own_name = re.split(r"[/\\]", self.source.rstrip("/\\"))[-1]
        return self.source if _DATE.search(own_name) else None

    @property
    def marks(self) -> list[Hashable]:
        """Two runs that share one of these are of one batch."""
        marks = ("as_of", self.as_of), ("id", self.batch_id), ("source", self.dated_source)
        return [mark for mark in marks if mark[1]]


class StoredBatch(NamedTuple):
    """One batch's runs, newest first. With no `as_of`, it is dated by the first of them."""

    date: dt.datetime
    runs: Sequence[RunSummary]

    @property
    def latest(self) -> str:
        return self.runs[0].run_id


class Recalled(NamedTuple):
    """An earlier batch as one check counted it. `stored` are the checks of its run that counted alike."""

    batch: StoredBatch
    result: Result
    stored: Sequence[CheckResult]
    counts: list[Count]


class Past:
    """The stored batches of one policy and model version that are dated before this one, newest first."""

    def __init__(self, occasion: Occasion, name: str, source: str) -> None:
        assert occasion.history is not None
        catalog, version = Catalog(occasion.history), occasion.model_version
        own = [run for run in catalog.runs if run.name == name]
        alike = [run for run in own if run.model_version == version]
        gone = [run for run in catalog.vanished if (run.name, run.model_version) == (name, version)]
        self.entry = Entry(occasion.now, occasion.as_of, occasion.batch_id, source)
        stored, this = _batches([*map(Entry.of, alike + gone)], self.entry)
        self.date = this.date
        self.damaged = list(catalog.damaged)
        self.stored_ids = {run.run_id for run in catalog.runs} | set(self.damaged)
        before = [batch for batch in stored if batch.date < self.date]
        self.lost = [batch for batch in before if batch.latest not in self.stored_ids]
        self.earlier = [present for batch in before if (present := self._present(batch)).runs]
        self.standstill = list(_standstill(occasion, own, this))
        self.fresh_start = ""
        if own and not alike:
            named = f"Model version {version!r} is new" if version else "This run has no model version"
            self.fresh_start = f"{named}, so it starts afresh, without {counted(len(own), 'earlier run')}."
        self.left_out = {
            "of another policy": [run.run_id for run in catalog.runs if run.name != name],
            "of another model version": [run.run_id for run in own if alike and run.model_version != version],
            _REPLACED: [run.run_id for run in this.runs],
            "dated after this batch": [
                run.run_id for batch in stored if batch.date >= self.date for run in batch.runs
            ],
        }

    def _present(self, batch: StoredBatch) -> StoredBatch:
        return batch._replace(runs=[run for run in batch.runs if run.run_id in self.stored_ids])


def _standstill(occasion: Occasion, runs: Sequence[RunSummary], this: StoredBatch) -> Iterator[str]:
    """Signs that the job is set up so that nothing ever adds up. `runs` are the policy's, oldest first."""
    if occasion.continued and not runs:
        yield (
            "this job has run before, but none of its runs is stored. Keep the reports where they outlive the "
            "worker, such as in a bucket"
        )
    days = {run.created_at[:10] for run in this.runs}
    if min(len(days), len({run.fingerprint for run in this.runs})) >= _A_HABIT:
        yield (
            f"runs on {len(days):,} days with different counts all named this one batch, and replace each other. "
            "Give each batch its own `as_of` or `batch_id`"
        )
    # A batch that is run again says nothing of how often the version changes.
    versions = list({run.as_of or run.fingerprint: run.model_version for run in runs}.values())
    latest = [*versions[-_A_HABIT:], occasion.model_version]
    if len(set(latest)) > _A_HABIT and not any(version in versions[:-_A_HABIT] for version in latest):
        yield (
            f"the model version was new in each of the last {len(latest)} batches, and starts it afresh each time. "
            "For a model that is retrained for every batch, change the version only with its design"
        )


# The folder is read once for all of a run's checks.
_PASTS: WeakKeyDictionary[Occasion, Past] = WeakKeyDictionary()


def past_of(batch: Batch, name: str) -> Past | None:
    """None if the run was given no history."""
    occasion = batch.occasion
    if occasion is None or occasion.history is None:
        return None
    if occasion not in _PASTS:
        _PASTS[occasion] = Past(occasion, name, batch.reader.engine.source)
    return _PASTS[occasion]


def _batches(stored: Iterable[Entry], this: Entry) -> tuple[list[StoredBatch], StoredBatch]:
    """The other batches, newest first, and the one that this run is of."""
    entries = [*sorted(stored, key=lambda entry: entry.created), this]
    members: dict[int, list[int]] = {}
    owners: dict[Hashable, int] = {}
    for at, entry in enumerate(entries):
        joined = {owners[mark] for mark in entry.marks if mark in owners}
        members[at] = [at, *(member for owner in joined for member in members.pop(owner))]
        owners |= {mark: at for member in members[at] for mark in entries[member].marks}
    batches = []
    for places in members.values():
        runs = [entries[place] for place in sorted(places, reverse=True)]
        date = next((run.as_of for run in runs if run.as_of), runs[-1].created)
        batches.append(StoredBatch(date, [run.summary for run in runs if run.summary]))
    *others, own = batches
    return sorted(others, key=lambda batch: batch.date)[::-1], own


class Recall:
    """One check's look at the past. Results are opened only as they are asked for.

    Two runs with the same counts are one batch, unless they are dated on different days. `for_evidence`, two
    batch ids or dated file names also tell them apart, and a check with strata needs runs that had the same.
    """

    def __init__(
        self, past: Past, check: Check, batch: Batch, own: Tally, *, for_evidence: bool = False
    ) -> None:
        self.past = past
        self.left_out: dict[str, list[str]] = defaultdict(list)
        self.damaged = list(past.damaged)
        self._check, self._batch, self._for_evidence = check, batch, for_evidence
        self._seen: dict[Hashable, list[Hashable]] = {_lines(counts_of(own)): [self._label(past.entry)]}

    def batches(self, stored: Iterable[StoredBatch]) -> Iterator[Recalled]:
        """Of each batch, the newest run that counted what this check counts."""
        for batch in stored:
            chosen = self._choose(batch)
            if chosen and not self._is_repeat(*chosen):
                yield chosen[0]

    def notes(self) -> list[str]:
        """Which runs were left out, and why."""
        notes = [self.past.fresh_start] if self.past.fresh_start else []
        for reason in dict.fromkeys([*self.past.left_out, *self.left_out]):
            ids = self.past.left_out.get(reason, []) + self.left_out[reason]
            if ids:
                notes.append(f"Not pooled: {counted(len(ids), 'run')} {reason}: {listed(ids, 3)}.")
        return notes

    def doubts(self, since: dt.datetime | None, expected: Iterable[str] = ()) -> list[str]:
        """What is missing of the history from this date on, and of the runs that are `expected` to be there."""
        past, doubts = self.past, list(self.past.standstill)
        lost = [batch.latest for batch in past.lost if since is None or batch.date >= since]
        lost = list(dict.fromkeys([*lost, *(run for run in expected if run not in past.stored_ids)]))
        if lost:
            doubts.append(
                f"{counted(len(lost), 'earlier run has', 'earlier runs have')} gone: {listed(lost, 3)}"
            )
        if self.damaged:
            doubts.append(
                f"{counted(len(self.damaged), 'stored run is', 'stored runs are')} damaged: "
                f"{listed(self.damaged, 3)}. Restore or delete each"
            )
        return doubts

    def _choose(self, batch: StoredBatch) -> tuple[Recalled, RunSummary] | None:
        """Each expectation of a suite stores a run, so one with a check of this name is preferred."""
        usable = []
        for at, run in enumerate(batch.runs):
            recalled = self._open(batch, run)
            if recalled is None:
                continue
            usable.append((recalled, run))
            if any(check.settings.get("name") == self._check.name for check in recalled.stored):
                self.left_out[_REPLACED] += [older.run_id for older in batch.runs[at + 1 :]]
                return recalled, run
        return usable[0] if usable else None

    def _open(self, batch: StoredBatch, run: RunSummary) -> Recalled | None:
        check, definitions = self._check, self._batch.definitions
        attributes = check.attributes(definitions)
        try:
            result = load_result(run.folder)
            differing = differences(result, definitions, attributes)
            stored = [each for each in result.checks if self._counts_alike(each, attributes)]
            if stored and not differing:
                counts = [count for count in stored_counts(stored[0]) if count.head.attribute in attributes]
                return Recalled(batch, result, stored, counts)
        except ReportError:
            self.damaged.append(run.run_id)
            return None
        otherwise = " and ".join(_OTHERWISE[aspect] for aspect in differing)
        self.left_out[f"with {otherwise}" if differing else "without this check's tables"].append(run.run_id)
        return None

    def _is_repeat(self, recalled: Recalled, run: RunSummary) -> bool:
        label, labels = self._label(Entry.of(run)), self._seen.setdefault(_lines(recalled.counts), [])
        if any(label is None or other is None or label == other for other in labels):
            self.left_out["with the same counts as a later one"].append(run.run_id)
            return True
        labels.append(label)
        return False

    def _label(self, entry: Entry) -> Hashable:
        if entry.as_of:
            return entry.as_of.date()
        return (entry.batch_id or entry.dated_source) if self._for_evidence else None

    def _counts_alike(self, stored: CheckResult, attributes: Sequence[str]) -> bool:
        settings = self._check.settings()
        options = ["by", "out_of_order", *(["within"] if self._for_evidence and settings["within"] else [])]
        return (
            stored.type == self._check.type
            and all(stored.settings.get(key) == settings.get(key) for key in options)
            and {table.attribute for table in stored.tables} >= {*attributes}
        )


def _lines(counts: Iterable[Count]) -> Hashable:
    return frozenset((count.key, count.selected, count.total) for count in counts)


def add_doubts(sheets: Sequence[Sheet], doubts: Iterable[str]) -> None:
    """Warn of each on the check's first table of the whole batch, unless that has been done."""
    sheet = next(sheet for sheet in sheets if sheet.head.is_whole)
    for reason in doubts:
        seen = Observation(sheet.head, Code.HISTORY_INCOMPLETE, "warn", facts={"reason": reason})
        if seen not in sheet.observations:
            sheet.observations.append(seen)
