"""What is kept of a run for the index: why it was flagged, and the ratio to follow for each attribute."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fairness_checks.causes import causes
from fairness_checks.judging.pairs import LARGE_GROUP
from fairness_checks.result import SEVERITY, CheckResult, Code, Result, Status, Table


class WorstRatio(NamedTuple):
    """The ratio that speaks for an attribute in one run, and its group's status. `harm` names a harm."""

    attribute: str
    ratio: float
    group: str
    threshold: float | None
    status: Status
    harm: str | None


class FirstCause(NamedTuple):
    """The first cause of a run's status, and the number of others. `code` is whether backticks mark code."""

    message: str
    check_type: str
    check_name: str
    others: int
    code: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class RunSummary:
    """What is known of a stored run without opening its result. `name` is the policy's."""

    run_id: str
    runs_folder: Path
    folder_name: str
    name: str
    status: Status
    blocked: bool
    created_at: str
    as_of: str | None
    batch_id: str | None
    model_version: str | None
    fingerprint: str
    policy_hash: str
    rows: int
    source: str
    ratios: list[WorstRatio]
    reason: FirstCause | None

    @property
    def folder(self) -> Path:
        """Joined on use, as a path in a store is slow to make."""
        return self.runs_folder / self.folder_name


def summarise(result: Result, folder: Path) -> RunSummary:
    return RunSummary(
        run_id=result.run_id,
        runs_folder=folder.parent,
        folder_name=folder.name,
        name=result.name,
        status=result.status,
        blocked=result.blocked,
        created_at=result.created_at,
        as_of=result.as_of,
        batch_id=result.batch_id,
        # The first release kept it only in the policy.
        model_version=result.model_version or result.policy.get("model", {}).get("version"),
        fingerprint=result.fingerprint,
        policy_hash=result.policy_hash,
        rows=result.rows,
        source=result.source,
        ratios=_worst_ratios(result),
        reason=_reason(result),
    )


def group_statuses(table: Table) -> dict[str | None, Status]:
    """The worst status of each group that failed or warned."""
    flagged = [found for found in table.findings if found.status != "pass"]
    return {found.group: found.status for found in sorted(flagged, key=lambda found: SEVERITY[found.status])}


def backticks_mark_code(result: Result) -> bool:
    """Whether the backticks in a result's sentences are all ours. A label that has one must stay as it is."""
    if "`" in repr((result.policy, result.source, result.outcomes, result.filtered)):
        return False
    tables = [table for check in result.checks for table in check.tables]
    if any("`" in table.title for table in tables):
        return False
    return not any("`" in row["group"] for table in tables for row in table.groups)


def _reason(result: Result) -> FirstCause | None:
    leads = [cause.lead for cause in causes(result) if cause.status == result.status]
    if not leads:
        return None
    check, message = leads[0].check, leads[0].finding.message
    code = "`" in message and backticks_mark_code(result)
    return FirstCause(message, check.type, check.name, len(leads) - 1, code)


def _worst_ratios(result: Result) -> list[WorstRatio]:
    """The lowest of a failing group, or else of a large one: a group of three must not hide a trend."""
    worst: dict[str, tuple[tuple[bool, bool, float], WorstRatio]] = {}
    for check in result.checks:
        if not (check.chart and check.chart.kind == "intervals" and check.chart.value == "ratio"):
            continue
        for table in check.tables:
            for rows, each in _ratios(check, table):
                rank = each.status != "fail", rows < LARGE_GROUP, each.ratio
                if table.attribute not in worst or rank < worst[table.attribute][0]:
                    worst[table.attribute] = rank, each
    return [each for _, each in worst.values()]


def _ratios(check: CheckResult, table: Table) -> Iterator[tuple[int, WorstRatio]]:
    """Each group's size, and its ratio to the reference or in a flagged pair, whichever is lower."""
    statuses, harm = group_statuses(table), table.details.get("harm")
    in_pairs: dict[str | None, float] = {}
    for found in table.findings:
        # An uneven loss has the ratio that there would have been, had the lost rows been rejections.
        if found.ratio is not None and found.status != "pass" and found.code != Code.UNEVEN_LOSS:
            in_pairs[found.group] = min(found.ratio, in_pairs.get(found.group, found.ratio))
    for row in table.groups:
        group, ratio = row["group"], in_pairs.get(row["group"])
        if row.get("ratio") is not None and group != table.reference:
            ratio = row["ratio"] if ratio is None else min(ratio, row["ratio"])
        if ratio is not None:
            status = statuses.get(group, "pass")
            yield row["total"], WorstRatio(table.attribute, ratio, group, check.threshold, status, harm)
