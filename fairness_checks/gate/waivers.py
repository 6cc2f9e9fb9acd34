"""A waiver turns one documented failure into a warning, for a limited time and down to a floor."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from fairness_checks.judging.check import Judgement
from fairness_checks.judging.findings import Observation
from fairness_checks.judging.tables import Sheet
from fairness_checks.judging.tally import Head, segment_key
from fairness_checks.labels import label_key
from fairness_checks.policy.governance import Waiver
from fairness_checks.result import Code, WaiverUse

State = Literal["applied", "expired", "below_floor", "unused"]
# What a waiver did not cover matters more than what it did.
_PROMINENCE: tuple[State, ...] = ("unused", "applied", "below_floor", "expired")


class Waivers:
    """A policy's waivers, and what has become of each in this run."""

    def __init__(self, waivers: Sequence[Waiver], today: dt.date) -> None:
        self._waivers = waivers
        self._today = today
        self._states: list[State] = ["expired" if waiver.expires < today else "unused" for waiver in waivers]

    def apply(self, check: str, judgement: Judgement, seen: Observation) -> Observation:
        """Only a failing ratio can be waived: never absent evidence."""
        # Running evidence stands even in a batch that has no ratio for its pair.
        if seen.status != "fail" or (seen.ratio is None and seen.code != Code.RUNNING_EVIDENCE):
            return seen
        ratio = 1 if seen.ratio is None else seen.ratio
        refused = seen
        for at, waiver in enumerate(self._waivers):
            if not _names(waiver, check, seen.head, seen.group):
                continue
            state: State = "below_floor" if ratio < waiver.min_ratio else "applied"
            state = "expired" if waiver.expires < self._today else state
            self._mark(at, state)
            if state == "applied":
                return _waived(seen, waiver)
            refused = seen.with_facts(waiver=waiver, waiver_state=state)
        return refused if seen.head.segment else self._apply_together(check, judgement, refused)

    def _apply_together(self, check: str, judgement: Judgement, seen: Observation) -> Observation:
        """The segments' joint failure is waived if the group would not fail without its waived segments."""
        whole = seen.head
        covered = [
            (at, segment_key(sheet.head.segment))
            for at, waiver in enumerate(self._waivers)
            if waiver.segment and waiver.expires >= self._today
            for sheet in judgement.sheets
            if (sheet.head.attribute, sheet.head.stage) == (whole.attribute, whole.stage)
            and sheet.head.segment
            and _names(waiver, check, sheet.head, seen.group)
            and _lowest_ratio(sheet, seen.group) >= waiver.min_ratio
        ]
        # The other segments' evidence over time is not in this batch's tables.
        if not covered or not judgement.without or seen.code == Code.RUNNING_EVIDENCE:
            return seen
        rest = judgement.without(frozenset(segment for _, segment in covered))
        others = [other for sheet in rest if sheet.head == whole for other in sheet.observations]
        if any(other.status == "fail" and other.group == seen.group for other in others):
            return seen
        for at, _ in covered:
            self._mark(at, "applied")
        return _waived(seen, self._waivers[covered[0][0]])

    def _mark(self, at: int, state: State) -> None:
        self._states[at] = max(self._states[at], state, key=_PROMINENCE.index)

    def uses(self) -> list[WaiverUse]:
        return [
            WaiverUse(**waiver.model_dump(mode="json", exclude={"stage", "segment"}), state=state)
            for waiver, state in zip(self._waivers, self._states, strict=True)
        ]


def _waived(seen: Observation, waiver: Waiver) -> Observation:
    return (
        replace(seen, status="warn")
        .with_details(waived=True)
        .with_facts(waiver=waiver, waiver_state="applied")
    )


def _lowest_ratio(sheet: Sheet, group: str | None) -> float:
    ratios = [row["ratio"] for row in sheet.groups if row["group"] == group]
    ratios += [seen.ratio for seen in sheet.observations if seen.group == group]
    return min((ratio for ratio in ratios if ratio is not None), default=1)


def _names(waiver: Waiver, check: str, head: Head, group: str | None) -> bool:
    segment = dict(head.segment)
    return (
        (waiver.check, waiver.attribute) == (check, head.attribute)
        and label_key(waiver.group) == label_key(group)
        and waiver.stage in (None, head.stage)
        and all(
            label_key(label) == label_key(segment.get(name)) for name, label in (waiver.segment or {}).items()
        )
    )
