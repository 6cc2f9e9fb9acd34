"""A waiver turns one documented failure into a warning, for a limited time and down to a floor."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from fairness_checks.judging.check import Judgement
from fairness_checks.judging.tally import table_key
from fairness_checks.labels import label_key
from fairness_checks.policy.governance import Waiver
from fairness_checks.result import Finding, Table, WaiverUse

State = Literal["applied", "expired", "below_floor", "unused"]
# What a waiver did not cover matters more than what it did.
_PROMINENCE: tuple[State, ...] = ("unused", "applied", "below_floor", "expired")


class Waivers:
    def __init__(self, waivers: Sequence[Waiver], today: dt.date) -> None:
        self._waivers = waivers
        self._today = today
        self._states: list[State] = ["expired" if waiver.expires < today else "unused" for waiver in waivers]

    def apply(self, check: str, judgement: Judgement, table: Table, finding: Finding) -> Finding:
        """Only a failing ratio can be waived: never absent evidence."""
        if finding.status != "fail" or finding.ratio is None:
            return finding
        refused = finding
        for at, waiver in enumerate(self._waivers):
            if not _names(waiver, check, table, finding):
                continue
            state: State = "below_floor" if finding.ratio < waiver.min_ratio else "applied"
            state = "expired" if waiver.expires < self._today else state
            self._mark(at, state)
            if state == "applied":
                return _waived(finding, waiver)
            why = f"expired on {waiver.expires}" if state == "expired" else f"stops at {waiver.min_ratio:g}"
            refused = replace(finding, message=f"{finding.message}; its waiver {why}")
        return refused if table.segment else self._apply_together(check, judgement, table, refused)

    def _apply_together(self, check: str, judgement: Judgement, whole: Table, finding: Finding) -> Finding:
        """The segments' joint failure is waived if the group would not fail without its waived segments."""
        covered = [
            (at, table.segment)
            for at, waiver in enumerate(self._waivers)
            for table in judgement.tables
            if waiver.segment
            and waiver.expires >= self._today
            and table.segment
            and (table.attribute, table.stage) == (whole.attribute, whole.stage)
            and _names(waiver, check, table, finding)
            and _lowest_ratio(table, finding.group) >= waiver.min_ratio
        ]
        if not covered or not judgement.without:
            return finding
        rest = judgement.without([segment for _, segment in covered])
        for table in rest:
            if table_key(table) == table_key(whole) and any(
                found.status == "fail" and found.group == finding.group for found in table.findings
            ):
                return finding
        for at, _ in covered:
            self._mark(at, "applied")
        return _waived(finding, self._waivers[covered[0][0]])

    def _mark(self, at: int, state: State) -> None:
        self._states[at] = max(self._states[at], state, key=_PROMINENCE.index)

    def uses(self) -> list[WaiverUse]:
        return [
            WaiverUse(**waiver.model_dump(mode="json", exclude={"stage", "segment"}), state=state)
            for waiver, state in zip(self._waivers, self._states, strict=True)
        ]


def _waived(finding: Finding, waiver: Waiver) -> Finding:
    message = f"{finding.message}; waived by {waiver.owner} until {waiver.expires}: {waiver.reason}"
    return replace(finding, status="warn", message=message, details={**finding.details, "waived": True})


def _lowest_ratio(table: Table, group: str | None) -> float:
    ratios = [row["ratio"] for row in table.groups if row["group"] == group]
    ratios += [found.ratio for found in table.findings if found.group == group]
    return min((ratio for ratio in ratios if ratio is not None), default=1)


def _names(waiver: Waiver, check: str, table: Table, finding: Finding) -> bool:
    segment = table.segment or {}
    return (
        (waiver.check, waiver.attribute) == (check, table.attribute)
        and label_key(waiver.group) == label_key(finding.group)
        and waiver.stage in (None, table.stage)
        and all(
            label_key(label) == label_key(segment.get(name)) for name, label in (waiver.segment or {}).items()
        )
    )
