"""What a check saw, as data. It is put into words once, at the end of a run, by `messages`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from fairness_checks.judging.pairs import LARGE_GROUP
from fairness_checks.judging.tally import Head
from fairness_checks.result import Code, Status

# What a finding is about, where its code leaves that open: `inconclusive` is said of rates and of means.
Topic = Literal[
    "rates",
    "means",
    "outcomes",
    "features",
    "population",
    "neighbours",
    "no_shared_stratum",
    "not_in_baseline",
    "not_drawn",
]


@dataclass(slots=True)
class Observation:
    """A finding before it is worded. `details` are stored with it, and `facts` are only for its message."""

    head: Head
    code: Code
    status: Status
    group: str | None = None
    versus: str | None = None
    ratio: float | None = None
    adjusted_p: float | None = None
    details: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    topic: Topic | None = None

    def with_facts(self, **facts: Any) -> Observation:
        return replace(self, facts=self.facts | facts)

    def with_details(self, **details: Any) -> Observation:
        return replace(self, details=self.details | details)


def no_evidence(head: Head, reason: str, *, others_judged: bool) -> Observation:
    """Absent evidence fails, unless the check judged other tables. Then a stage warns, and a segment is a note."""
    status: Status = "fail"
    if others_judged and not head.is_whole:
        status = "pass" if head.segment else "warn"
    return Observation(head, Code.NO_EVIDENCE, status, facts={"reason": reason})


def doubt(head: Head, rows: int) -> Status:
    """The status of a doubt about some rows. Segments are full of handfuls that look odd by chance."""
    return "pass" if head.segment and rows < LARGE_GROUP else "warn"
