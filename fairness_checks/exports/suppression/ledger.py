"""The counts in a result whose relations to one another are known, each held once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import Any, NamedTuple

from fairness_checks.errors import ReportError
from fairness_checks.labels import label_key
from fairness_checks.policy.groups import Attribute
from fairness_checks.result import CheckResult, GroupRow, Result, Table
from fairness_checks.wording import END_TO_END, PART_SEPARATOR

# These count this batch's people by group and decision, and nothing else.
_COUNTING_CHECKS = ("disparate_impact", "funnel", "min_group_count", "unknown_bucket")

Segment = tuple[tuple[str, str], ...]


class Line(NamedTuple):
    """The people behind one line of a table. The unknown bucket's `group` is None."""

    attribute: str
    stage: str
    segment: Segment
    group: str | None


class Ledger:
    """`checks` names those that are entered. A line that nobody belongs to at any stage is not."""

    def __init__(self, result: Result) -> None:
        self._groups = {
            name: Attribute.model_validate(each) for name, each in result.policy["groups"].items()
        }
        entered = list(self._one_reading_of_each_column(result.checks))
        funnels = [check for check in entered if check.type == "funnel"]
        others = [check for check in entered if check.type != "funnel"]
        self._decision_stage = END_TO_END
        if funnels and others and "decision" in result.policy:
            stage = _stage_of_decision(others, funnels[0])
            if stage:
                self._decision_stage = stage
            else:
                entered = others
        self.checks = {check.name for check in entered}
        tables = [table for check in entered for table in check.tables]
        stages = dict.fromkeys(table.stage for table in tables if table.stage not in (None, END_TO_END))
        self.stages = [stage for stage in stages if stage] or ["decision"]

        self._listed: dict[tuple[str, Segment], dict[str | None, GroupRow]] = {}
        for table in sorted(tables, key=lambda table: -len(table.groups)):
            listed = self._listed.setdefault((table.attribute, _segment(table)), {})
            listed.update({self.line(table, row).group: row for row in table.groups if row["total"]})
        self.totals: dict[Line, int] = {}
        self.selections: dict[Line, int] = {}
        for table in tables:
            self._enter(table)

    def line(self, table: Table, row: GroupRow) -> Line:
        """The people behind a row."""
        group = None if row["unknown"] else row["group"]
        return Line(table.attribute, table.stage or self._decision_stage, _segment(table), group)

    def rows(self, table: Table) -> list[GroupRow]:
        """With the groups that did not get this far: a missing line would say that none of them passed."""
        own = {self.line(table, row).group: row for row in table.groups}
        zeros = {"total": 0} | ({"selected": 0} if "selected" in table.groups[0] else {})
        listed = self._listed[table.attribute, _segment(table)]
        padded = {group: {"group": group, "unknown": False, **zeros} for group in listed if group is not None}
        return list((padded | own).values())

    def parts(self, attribute: str) -> tuple[str, ...]:
        """The attributes that an intersection is made of. Any other attribute is its own only part."""
        return self._groups[attribute].intersection or (attribute,)

    def labels(self, attribute: str, group: str) -> tuple[str, ...]:
        """A group's label in each of the attribute's parts, which may themselves hold the separator."""
        parts, pieces = self.parts(attribute), group.split(PART_SEPARATOR)
        readings = [
            tuple(PART_SEPARATOR.join(pieces[start:stop]) for start, stop in pairwise((0, *cuts, None)))
            for cuts in combinations(range(1, len(pieces)), len(parts) - 1)
        ]
        if len(readings) > 1:
            seen = {(line.attribute, line.group) for line in self.totals}
            readings = [labels for labels in readings if set(zip(parts, labels, strict=True)) <= seen]
        if len(readings) != 1:
            raise ReportError(
                f"Cannot tell which groups make up {group!r}, so cannot hide its counts safely. Use `labels` "
                f"to rename the groups that hold {PART_SEPARATOR!r}, and run again."
            )
        return readings[0]

    def _enter(self, table: Table) -> None:
        for row in self.rows(table):
            line = self.line(table, row)
            if line.group not in self._listed[line.attribute, line.segment]:
                continue
            for counts, key in ((self.totals, "total"), (self.selections, "selected")):
                if row.get(key) is not None and counts.setdefault(line, row[key]) != row[key]:
                    raise inconsistent()

    def _one_reading_of_each_column(self, checks: Sequence[CheckResult]) -> Iterator[CheckResult]:
        """Two ways of binning or merging one column overlap in ways that a result does not record."""
        readings: dict[str, Any] = {}
        for check in checks:
            if check.type not in _COUNTING_CHECKS or check.settings.get("window"):
                continue
            parts = dict.fromkeys(part for table in check.tables for part in self.parts(table.attribute))
            uses = [(column, part) for part in parts for column in self._groups[part].own_columns]
            uses += [(split["column"], split) for split in check.settings.get("by", ())]
            wider = dict(readings)
            if all(wider.setdefault(label_key(column), use) == use for column, use in uses):
                readings = wider
                yield check


def inconsistent() -> ReportError:
    """The error for tables that no one batch could have given."""
    return ReportError(
        "The result's tables do not count the same people, so hiding could not be made safe. Export from a "
        "run whose policy has only the checks to be published."
    )


def _segment(table: Table) -> Segment:
    return tuple(sorted((table.segment or {}).items()))


def _stage_of_decision(others: Sequence[CheckResult], funnel: CheckResult) -> str | None:
    """A decision stated beside `stages` is usually the first of them, or all of them together."""
    for stage in (funnel.tables[0].stage, END_TO_END):
        total, selected = _everyone(funnel, stage)
        if all(_everyone(check, None) in ((total, selected), (total, None)) for check in others):
            return stage
    return None


def _everyone(check: CheckResult, stage: str | None) -> tuple[int, int | None]:
    first = check.tables[0].attribute, stage
    tables = [table for table in check.counted_tables if (table.attribute, table.stage) == first]
    rows = [row for table in tables for row in table.groups]
    selected = sum(row["selected"] for row in rows) if "selected" in rows[0] else None
    return sum(row["total"] for row in rows), selected
