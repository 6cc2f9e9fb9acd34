"""'x of n, by group', for many tables at once."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Cells, Ints, Mask, add_up, distinct
from fairness_checks.counting.conditions import NOT_REACHED, YES, judged
from fairness_checks.counting.groups import UNKNOWN
from fairness_checks.errors import DataError
from fairness_checks.judging.check import Check
from fairness_checks.labels import label_key
from fairness_checks.policy.groups import Split
from fairness_checks.result import Accounting, Finding, GroupRow, Status, Table, worst
from fairness_checks.wording import END_TO_END, table_title

MAX_LINES = 1_000_000

SegmentKey = frozenset[tuple[str, str]]
# Attribute, stage and segment: the same in two runs that spell a label differently.
TableKey = tuple[str, str | None, SegmentKey]


class Head(NamedTuple):
    """Which table this is."""

    attribute: str
    stage: str | None = None
    segment: dict[str, str] | None = None
    metric: str | None = None

    @property
    def title(self) -> str:
        return table_title(*self)

    def table(self, groups: Sequence[GroupRow], findings: Sequence[Finding], **more: Any) -> Table:
        return Table(
            attribute=self.attribute,
            stage=self.stage,
            segment=self.segment,
            metric=self.metric,
            status=worst(finding.status for finding in findings),
            groups=groups,
            findings=findings,
            **more,
        )

    def no_evidence(self, reason: str, others_judged: bool) -> Finding:
        """Absent evidence fails, unless this is one segment or stage of a check that judged others."""
        partial = self.segment is not None or self.stage not in (None, END_TO_END)
        status: Status = "warn" if partial and others_judged else "fail"
        return Finding(
            code="no_evidence", status=status, message=f"{self.title}: nothing to compare, as {reason}"
        )


def table_key(table: Head | Table) -> TableKey:
    return table.attribute, table.stage, segment_key(table.segment)


def segment_key(segment: Mapping[str, str] | None) -> SegmentKey:
    return frozenset((column, label_key(label)) for column, label in (segment or {}).items())


def with_findings(tables: Sequence[Table], findings: Iterable[tuple[Head, Finding]]) -> list[Table]:
    """Each finding joins the first table that has its head's attribute, stage and segment."""
    added: dict[TableKey, list[Finding]] = {}
    for head, finding in findings:
        added.setdefault(table_key(head), []).append(finding)
    amended = list(tables)
    for at, table in enumerate(tables):
        if added and (more := added.pop(table_key(table), None)):
            found = [*table.findings, *more]
            amended[at] = replace(table, findings=found, status=worst(finding.status for finding in found))
    return amended


@dataclass(frozen=True)
class Tally:
    """One line for each known group that occurs, sorted by table. The unknown bucket is held per table."""

    heads: Sequence[Head]
    table: Ints
    labels: Sequence[str]
    selected: Ints
    total: Ints
    unknown_selected: Ints
    unknown_total: Ints

    @cached_property
    def sizes(self) -> Ints:
        """The number of known groups in each table."""
        return np.bincount(self.table, minlength=len(self.heads))

    @cached_property
    def starts(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def known_selected(self) -> Ints:
        return self.by_table(self.selected)

    @cached_property
    def known_total(self) -> Ints:
        return self.by_table(self.total)

    @cached_property
    def rows(self) -> Ints:
        """Each table's rows, known or not."""
        return self.known_total + self.unknown_total

    @cached_property
    def comparable(self) -> Mask:
        """Tables with two known groups, and someone selected."""
        return (self.sizes >= 2) & (self.known_selected > 0)

    def by_table(self, counts: Ints | Mask) -> Ints:
        return add_up(self.table, counts.astype(np.int64), len(self.heads))

    def where(self, kept: Mask) -> Tally:
        """The same tables, with only these lines."""
        return replace(
            self,
            table=self.table[kept],
            labels=list(compress(self.labels, kept.tolist())),
            selected=self.selected[kept],
            total=self.total[kept],
        )

    def spans(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.starts.tolist())]

    def why_incomparable(self, table: int) -> str:
        if self.sizes[table] >= 2:
            return "nobody in a known group was selected"
        if self.sizes[table] == 1:
            return f"{self.labels[self.starts[table]]} is the only known group"
        return "no row has a known group" if self.unknown_total[table] else "there are no rows"

    @staticmethod
    def join(tallies: Sequence[Tally]) -> Tally:
        if (lines := sum(len(tally.table) + len(tally.heads) for tally in tallies)) > MAX_LINES:
            raise DataError(
                f"This check would have {lines:,} lines in its tables, and the limit is {MAX_LINES:,}. Give "
                "it fewer `groups`, or coarser `by` columns."
            )
        offsets = np.cumsum([0, *(len(tally.heads) for tally in tallies)])
        return Tally(
            [head for tally in tallies for head in tally.heads],
            np.concatenate([tally.table + offset for tally, offset in zip(tallies, offsets, strict=False)]),
            [label for tally in tallies for label in tally.labels],
            np.concatenate([tally.selected for tally in tallies]),
            np.concatenate([tally.total for tally in tallies]),
            np.concatenate([tally.unknown_selected for tally in tallies]),
            np.concatenate([tally.unknown_total for tally in tallies]),
        )


def tally(batch: Batch, cells: Cells, head: Head, by: tuple[Split, ...], states: Ints) -> Tally:
    """One table for each segment: the cells that are YES, out of those that are YES or NO."""
    groups, segments = batch.groups(cells, head.attribute), batch.segments(cells, by)
    total, selected = cells.counts * judged(states), cells.counts * (states == YES)
    unknown = groups.codes == UNKNOWN
    known = ~unknown & (total > 0)
    tables, width = len(segments.names), max(len(groups.labels), 1)
    lines, line = distinct(segments.codes[known] * width + groups.codes[known], tables * width)
    return Tally(
        [Head(head.attribute, head.stage, name, head.metric) for name in segments.names],
        lines // width,
        [groups.labels[group] for group in (lines % width).tolist()],
        add_up(line, selected[known], len(lines)),
        add_up(line, total[known], len(lines)),
        add_up(segments.codes[unknown], selected[unknown], tables),
        add_up(segments.codes[unknown], total[unknown], tables),
    )


class Outcome(NamedTuple):
    """What one set of tables is counted from."""

    cells: Cells
    head: Head
    states: Ints


def outside(batch: Batch, outcome: Outcome, by: tuple[Split, ...], keys: Set[SegmentKey]) -> Outcome:
    """The outcome with nobody in these segments."""
    segments = batch.segments(outcome.cells, by)
    inside = np.array([segment_key(name) in keys for name in segments.names])[segments.codes]
    return outcome._replace(states=np.where(inside, NOT_REACHED, outcome.states))


def decisions(check: Check, batch: Batch) -> tuple[list[Outcome], Accounting]:
    """The policy's decision, for each of the check's attributes."""
    outcomes = []
    for attribute in check.attributes(batch.definitions):
        cells = batch.cells(check.need(batch, attribute))
        states = batch.decision(cells)
        accounting = batch.accounting(cells, states)
        outcomes.append(Outcome(cells, Head(attribute), states))
    return outcomes, accounting


def tally_outcomes(batch: Batch, outcomes: Sequence[Outcome], by: tuple[Split, ...]) -> Tally:
    return Tally.join([tally(batch, cells, head, by, states) for cells, head, states in outcomes])


def tally_decisions(check: Check, batch: Batch) -> tuple[Tally, Accounting]:
    outcomes, accounting = decisions(check, batch)
    return tally_outcomes(batch, outcomes, check.by), accounting
