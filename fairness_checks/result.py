"""The outcome of a run: aggregates only, and everything a report needs to draw itself."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, Literal

from fairness_checks.wording import counted, inert, table_title

SCHEMA_VERSION = 1

Status = Literal["pass", "warn", "fail"]
SEVERITY: dict[Status, int] = {"pass": 0, "warn": 1, "fail": 2}

# One line of a table. Always: group, unknown and total. The rest is named by the check's columns.
# A plain dict, because a run can hold a million of them.
GroupRow = dict[str, Any]


class Code(StrEnum):
    """What a finding is about. Each is equal to its name in lower case, which is how it is stored.

    >>> Code.BELOW_THRESHOLD == "below_threshold"
    True
    """

    # A pair of groups
    BELOW_THRESHOLD = auto()  # A ratio is below `min_ratio`, beyond chance.
    ABOVE_MAX_DIFFERENCE = auto()  # Two error rates are more than `max_difference` apart, beyond chance.
    NOT_SHOWN_ABOVE = auto()  # Under `interval_above`, a ratio is not shown to be above `min_ratio`.
    RATIO_DROPPED = auto()  # A ratio has fallen by more than `max_drop` since the baseline.
    GAP = auto()  # Two means, or two rates at the same score, are too far apart.
    ADVERSE_GAP = auto()  # A ratio is not low, but the other result is at least twice as common.
    INCONCLUSIVE = auto()  # Past the limit, but it could be chance. It warns below `warn_alpha`.
    ON_THE_LINE = auto()  # Exactly on the limit.
    SIGNIFICANT_GAP = auto()  # A real gap, but within the limit.
    ABOVE_REFERENCE = auto()  # The named reference is the group that is behind.
    NEARBY_CUTOFF_FAILS = auto()  # A cutoff near the policy's own would fail.
    UNEVEN_LOSS = auto()  # A group lost more rows than the others, and would fail were they rejections.
    EXTREME_VALUE = auto()  # A gap shows only without values that are far from all the others.

    # Too little to judge
    NO_EVIDENCE = auto()  # There is nothing to compare.
    ALL_SELECTED = auto()  # Everyone in one stage or segment was selected.
    REFERENCE_UNSELECTED = auto()  # Nobody in the reference group was selected.
    TOO_FEW_ROWS = auto()  # No table has two large groups.
    NOT_COMPARED = auto()  # One group has no rows that can be compared.
    FEW_LABELS = auto()  # Most of a group's decisions have no true outcome.
    TOO_SMALL = auto()  # Groups were left out for their size.

    # Group counts
    BELOW_MIN_COUNT = auto()  # A group has fewer than `min_count` rows.
    TOO_FEW_GROUPS = auto()  # There are fewer than `min_groups` groups.
    EXEMPT = auto()  # A small group is under `exempt_below_share`.
    UNDERREPRESENTED = auto()  # A group is scarcer than in the population.
    UNDECLARED = auto()  # The population gives no share for some groups.

    # The unknown bucket
    ABSENT = auto()  # No row is unknown.
    TOO_LARGE = auto()  # Too many rows are unknown.
    SKEWED = auto()  # Unknown rows were treated differently, and could hide a low ratio.

    # Strata
    POOLED_DISAGREES = auto()  # The pooled ratio and the one within strata give different verdicts.
    UNEXPLAINED_GAP = auto()  # The pooled ratio fails, and the strata are too thin to overturn it.
    STRATA_DISAGREE = auto()  # The ratio differs between strata.
    ONE_GROUP_STRATA = auto()  # Many rows are in a stratum with no other group.
    BLANK_STRATA = auto()  # Many rows are blank in a `within` column.

    # Since a baseline
    GROUP_MISSING = auto()  # A group of the baseline has no rows now.
    MIX_CHANGED = auto()  # A group's share of the rows has moved.
    UNKNOWN_SHARE_CHANGED = auto()  # The share of unknown rows has moved.

    # Over time
    RUNNING_EVIDENCE = auto()  # Under `monitor`, the batches so far show a lasting gap.
    HISTORY_INCOMPLETE = auto()  # Earlier runs are missing or damaged.

    # Features
    PROXY = auto()  # A feature reveals the group.
    UNLIKE_SCORES_WITHIN = auto()  # Similar people in one group get different scores.
    UNLIKE_SCORES_ACROSS = auto()  # Similar people in different groups get different scores.


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=SEVERITY.__getitem__, default="pass")


def count_statuses(statuses: Iterable[Status]) -> str:
    """How many checks ended each way, the worst first.

    >>> count_statuses(["pass", "fail", "pass"])
    '1 check failed, 2 passed.'
    """
    counts = Counter(statuses)
    verbs = {"fail": "failed", "warn": "warned", "pass": "passed"}
    first, *others = [status for status in reversed(SEVERITY) if counts[status]]
    parts = [f"{counted(counts[first], 'check')} {verbs[first]}"]
    parts += [f"{counts[status]} {verbs[status]}" for status in others]
    return ", ".join(parts) + "."


def json_bytes(value: object, indent: int | None = None) -> bytes:
    # Not at the top: the package imports this module, and a broken install must still exit with 2.
    import pydantic_core

    return pydantic_core.to_json(value, indent=indent, inf_nan_mode="null")


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One thing a check saw. A finding whose status is `pass` is a note."""

    code: str
    status: Status
    message: str
    group: str | None = None
    versus: str | None = None
    ratio: float | None = None
    adjusted_p: float | None = None
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class Curve:
    """One line of a `lines` chart, as (x, y) points.

    With `percent`, each y is a share. `intervals` has the 95% interval of each y, or is empty.
    """

    name: str
    points: Sequence[tuple[int | float, int | float | None]]
    percent: bool = False
    intervals: Sequence[tuple[float, float]] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Table:
    """One attribute's groups, at one stage, in one segment."""

    attribute: str
    stage: str | None = None
    segment: dict[str, str] | None = None
    metric: str | None = None
    status: Status
    reference: str | None = None
    groups: Sequence[GroupRow]
    findings: Sequence[Finding] = ()
    curves: Sequence[Curve] = ()
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return table_title(self.attribute, self.details.get("step", self.stage), self.segment, self.metric)

    def sentence(self, finding: Finding) -> str:
        """One of this table's findings, for a place that already shows the table's title."""
        return finding.message.removeprefix(f"{self.title}: ")


@dataclass(frozen=True, slots=True)
class Column:
    """How reports show one key of a table's rows. `ratio` is never rounded across the check's threshold.

    `points` is a difference of two shares. If it is the chart's value, its interval is shown in points too.
    """

    key: str
    heading: str
    format: Literal["text", "count", "percent", "points", "ratio", "interval", "p", "number"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Chart:
    """How reports draw each of a check's tables.

    `intervals` and `bars` plot the rows' `value` (and `interval`) along `x_label`, with a rule at each of
    `rules`. `lines` plots the table's curves, with level `rules`, an upright mark at `marker` and,
    for reliability curves, the `diagonal`.
    """

    kind: Literal["intervals", "bars", "lines"]
    x_label: str
    y_label: str = ""
    value: str = "ratio"
    interval: str | None = "interval"
    rules: Sequence[int | float] = ()
    marker: int | float | None = None
    diagonal: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Accounting:
    """Where every row went. `read` is the sum of the others."""

    read: int
    judged: int
    filtered_out: int = 0
    excluded: int = 0
    withdrawn: int = 0
    superseded: int = 0


# The low group, the high one (empty for all the others), and the evidence for a slight and for a severe gap.
PairEvidence = tuple[str, str, float, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class TableEvidence:
    """The groups that a table has had, and those of its pairs that have any evidence."""

    attribute: str
    stage: str | None = None
    segment: dict[str, str] | None = None
    groups: Sequence[str]
    pairs: Sequence[PairEvidence]


@dataclass(frozen=True, slots=True, kw_only=True)
class Alarm:
    """The pair that holds a check's alarm, which has been on `since` a date."""

    attribute: str
    stage: str | None = None
    segment: dict[str, str] | None = None
    group: str
    versus: str
    since: str


@dataclass(frozen=True, slots=True, kw_only=True)
class RunningEvidence:
    """A ratio check's evidence under `monitor`, this batch included. The next run carries on from it.

    `key` is the same for checks that measure alike, and `alpha` is their part of the year's. `trail` has the date,
    the leading pair's evidence and its limit for the latest batches. `gains` is this batch's own part, under
    `within`. `looked_at` has the latest run of each earlier batch, newest first.
    """

    key: str
    alpha: float
    runs_per_year: int
    alarm: Alarm | None = None
    trail: Sequence[tuple[str, float, float]]
    tables: Sequence[TableEvidence]
    gains: Sequence[TableEvidence] = ()
    looked_at: Sequence[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckResult:
    """One check's verdict. `observed` is its worst figure, and `threshold` the line it is held to."""

    type: str
    name: str
    status: Status
    message: str
    observed: int | float | None = None
    threshold: int | float | None = None
    settings: dict[str, Any]
    accounting: Accounting
    notes: Sequence[str] = ()
    columns: Sequence[Column]
    chart: Chart | None = None
    evidence: RunningEvidence | None = None
    tables: Sequence[Table]

    @property
    def min_ratio(self) -> float | None:
        """The line that the tables' ratios are held to, which need not be that of `observed`."""
        limit: float | None = self.settings.get("min_ratio", self.threshold)
        return limit

    @property
    def counted_tables(self) -> list[Table]:
        """The tables without those that judge the segments together, whose rows are the same people again."""
        return [table for table in self.tables if table.segment or not self.settings.get("by")]

    @property
    def asides(self) -> str:
        """The notes that a reader might otherwise miss, counted, to end a sentence with."""
        notes = [
            (table, found) for table in self.tables for found in table.findings if found.status == "pass"
        ]
        chance = [found for _, found in notes if found.code == Code.INCONCLUSIVE]
        empty = {
            tuple(table.segment.items())
            for table, found in notes
            if table.segment and found.code == Code.NO_EVIDENCE and not found.group
        }
        text = ""
        if chance:
            noun = "wide gap" if {"max_difference", "max_share"} & self.settings.keys() else "low ratio"
            text += f"; {counted(len(chance), noun)} could be chance"
        if empty:
            text += f"; nothing to compare in {counted(len(empty), 'segment')}"
        return text

    def findings(self, status: Status) -> Iterator[Finding]:
        return (found for table in self.tables for found in table.findings if found.status == status)


@dataclass(frozen=True, slots=True, kw_only=True)
class Cutoff:
    """A numeric bound as it was applied. `of` is `decision`, `label`, `where` or a stage's name."""

    of: str
    column: str
    comparison: Literal["at_least", "above", "at_most", "below"]
    value: float
    median: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class OutcomeValue:
    """How one value of an outcome that is not a number was classed. `of` is as for a cutoff."""

    of: str
    column: str
    value: str
    rows: int
    classed: Literal["favorable", "unfavorable", "withdrawn", "excluded", "missing"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Filtered:
    """The `rows` that `where` removed from a group, out of the `total` that it had."""

    attribute: str
    group: str
    rows: int
    total: int


@dataclass(frozen=True, slots=True, kw_only=True)
class WaiverUse:
    """A waiver from the policy, and what became of it in this run."""

    check: str
    attribute: str
    group: str
    owner: str
    reason: str
    expires: str
    min_ratio: float
    state: Literal["applied", "expired", "below_floor", "unused"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Reason:
    """One cause in a line, and the number of failures and warnings that it stands for."""

    status: Status
    message: str
    findings: int


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Result:
    """A run's verdict. `rows` is the number read; `accounting` says where they went.

    `as_of` is the batch's date, if it was given one, and `created_at` the time of the run. Both are in UTC.
    `source_version` is the version of a Delta Lake table, or the id of an Iceberg table's snapshot.
    """

    schema_version: int = SCHEMA_VERSION
    status: Status
    strict: bool = False
    name: str
    message: str
    rows: int
    accounting: Accounting
    run_id: str
    batch_id: str | None = None
    as_of: str | None = None
    model_version: str | None = None
    created_at: str
    version: str
    source: str
    source_version: str | None = None
    fingerprint: str
    policy_hash: str
    policy: dict[str, Any]
    cutoffs: Sequence[Cutoff] = ()
    outcomes: Sequence[OutcomeValue] = ()
    filtered: Sequence[Filtered] = ()
    waivers: Sequence[WaiverUse] = ()
    notes: Sequence[str] = ()
    reasons: Sequence[Reason] = ()
    checks: Sequence[CheckResult]

    @property
    def blocked(self) -> bool:
        """Whether the batch must not ship: a failure, or a warning in a strict run."""
        return self.status == "fail" or (self.strict and self.status == "warn")

    def findings(self, status: Status) -> Iterator[Finding]:
        return (found for check in self.checks for found in check.findings(status))

    def explain(self, most: int = 10) -> str:
        """The verdict, then each cause of it in a line."""
        # A result of the first release has only its findings.
        reasons: Iterable[Reason | Finding] = self.reasons or self.findings(self.status)
        lines = [reason.message for reason in reasons if reason.status == self.status != "pass"]
        rest = [f"and {len(lines) - most:,} more"] if len(lines) > most else []
        return inert("\n  ".join([self.message, *lines[:most], *rest]))

    def raise_for_status(self) -> None:
        """Raise `GateFailedError` if the batch is blocked."""
        if self.blocked:
            raise GateFailedError(self)

    def to_json(self, indent: int | None = None) -> str:
        return json_bytes(self, indent).decode()

    def to_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = json.loads(json_bytes(self))
        return document

    def __repr__(self) -> str:
        return f"<Result {self.status}: {self.message}>"


class GateFailedError(Exception):
    """A verdict was reached, and it blocks the batch."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return self.result.explain()
