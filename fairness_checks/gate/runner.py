"""A policy and data in, a result out."""

from __future__ import annotations

import datetime as dt
import hashlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, replace
from typing import TYPE_CHECKING, TypedDict

import pydantic_core

from fairness_checks.causes import causes
from fairness_checks.counting.batch import Batch
from fairness_checks.counting.merged import MergedBatch
from fairness_checks.counting.scanner import Scanner
from fairness_checks.engines.temporary import remove_abandoned
from fairness_checks.errors import PolicyError
from fairness_checks.gate.conclusion import conclude
from fairness_checks.gate.policy import Policy, PolicyLike, load_policy
from fairness_checks.gate.waivers import Waivers
from fairness_checks.judging.check import needs, surveys
from fairness_checks.labels import spelling
from fairness_checks.policy.occasion import Moment, Occasion, moment
from fairness_checks.result import (
    Accounting,
    CheckResult,
    Result,
    Status,
    Table,
    count_statuses,
    worst,
)
from fairness_checks.sources.opening import Opener
from fairness_checks.stored import place
from fairness_checks.version import __version__
from fairness_checks.wording import table_title

if TYPE_CHECKING:
    from fairness_checks.engines.duckdb import Progress

HistoryFolder = str | os.PathLike[str] | None


class Run(TypedDict, total=False):
    """The options of `validate`."""

    strict: bool
    history: HistoryFolder
    batch_id: str | None
    as_of: Moment | None
    model_version: str | None


def validate(
    data: object,
    policy: PolicyLike,
    *,
    strict: bool = False,
    history: HistoryFolder = None,
    batch_id: str | None = None,
    as_of: Moment | None = None,
    model_version: str | None = None,
    continued: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Judge `data` by `policy`. A failing batch is a result; only the lack of a verdict raises.

    `data` is a path, a URL, a frame, or None for the policy's own. `strict` makes warnings block.

    The rest is for `window` and `monitor`. `history` is the folder or URL of stored runs, to which `write_run`
    adds this one. `as_of` dates the batch. Runs with one `as_of` or one `batch_id` are one batch, and a new
    `model_version` starts afresh. `continued` says that the job has run before, so that an empty history warns.
    """
    policy = load_policy(policy)
    run = Run(history=history, batch_id=batch_id, as_of=as_of, model_version=model_version)
    occasion = replace(occasion_of(policy, run), continued=continued)
    with open_data(data, policy, progress) as scanner:
        return judge(scanner, policy, occasion, strict=strict)


def occasion_of(policy: Policy, run: Run) -> Occasion:
    """A run that starts now."""
    policy.refuse_unnamed()
    history, as_of, version = run.get("history"), run.get("as_of"), run.get("model_version")
    if version is None and policy.model:
        version = policy.model.version
    if version is not None and not spelling(version):
        raise PolicyError("The model's version is empty. Is the variable that should hold it set?")
    return Occasion(
        now=dt.datetime.now(dt.UTC),
        history=None if history is None else place(history, "`history`"),
        batch_id=run.get("batch_id"),
        as_of=None if as_of is None else moment(as_of),
        model_version=None if version is None else str(version).strip(),
    )


@contextmanager
def open_data(
    data: object, policy: Policy, progress: Progress | None = None, also: Sequence[str] = ()
) -> Iterator[Scanner]:
    """`also` are columns to keep within reach beyond those that the policy reads."""
    columns = list(dict.fromkeys([*policy.columns(), *also]))
    remove_abandoned()
    opener = Opener(policy.data, policy.folder, columns, policy.group_columns, progress)
    with opener.cleanup:
        yield Scanner(opener.open(data))


def judge(scanner: Scanner, policy: Policy, occasion: Occasion, *, strict: bool = False) -> Result:
    """Judge data that is already open. Policies judged on one scanner share its scans."""
    now = occasion.now
    scanner.reader.require(policy.columns())

    def batch_of(definitions: Policy) -> Batch:
        kind = MergedBatch if policy.data.keep else Batch
        return kind(scanner, definitions, policy.order_rule, policy.folder, occasion)

    batch = batch_of(policy)
    batch.prefetch(surveys(batch, policy.checks))
    batch.prefetch(needs(batch, policy.checks))
    waivers = Waivers(policy.waivers, now.date())
    checks = []
    for check, name in zip(policy.checks, policy.check_names, strict=True):
        judgement = check.judge(batch)
        if policy.monitor and check.blocks_on_a_test:
            from fairness_checks.gate.monitor import monitored

            judgement = monitored(check, judgement, batch, policy)
        advice = [
            note + _elsewhere(batch_of, policy, cutoff, now.date())
            for cutoff, note in judgement.better_cutoffs
        ]
        checks.append(conclude(check, name, replace(judgement, notes=[*judgement.notes, *advice]), waivers))
    status = worst(check.status for check in checks)
    effective, accounting = policy.effective(), _accounting(policy, checks)
    result = Result(
        status=status,
        strict=strict,
        name=policy.name,
        message=_verdict(status, strict, checks),
        rows=accounting.read,
        accounting=accounting,
        run_id=f"{now:%Y%m%dT%H%M%S}.{now.microsecond // 1000:03}Z-{os.urandom(3).hex()}",
        batch_id=occasion.batch_id,
        as_of=occasion.as_of.isoformat() if occasion.as_of else None,
        model_version=occasion.model_version,
        created_at=now.isoformat(timespec="milliseconds"),
        version=__version__,
        source=scanner.reader.engine.source,
        source_version=scanner.reader.engine.source_version,
        fingerprint=_fingerprint(checks),
        policy_hash=hashlib.sha256(json.dumps(effective, sort_keys=True).encode()).hexdigest(),
        policy=effective,
        cutoffs=list(batch.cutoffs),
        outcomes=batch.outcomes,
        filtered=list(batch.filtered()),
        waivers=waivers.uses(),
        notes=batch.notes,
        checks=checks,
    )
    return replace(result, reasons=[cause.reason for cause in causes(result)])


def _elsewhere(batch_of: Callable[[Policy], Batch], policy: Policy, cutoff: float, today: dt.date) -> str:
    """What the policy's other checks would say at a cutoff that a sweep suggests."""
    moved = policy.with_cutoff(cutoff)
    batch, waivers = batch_of(moved), Waivers(policy.waivers, today)
    failing, unjudged = [], []
    for check, name in zip(moved.checks, moved.check_names, strict=True):
        if check.type == "threshold_sweep":
            continue
        try:
            batch.prefetch(surveys(batch, [check]))
            batch.prefetch(needs(batch, [check]))
            if conclude(check, name, check.judge(batch), waivers).status == "fail":
                failing.append(name)
        except PolicyError:
            # As with a baseline, which was cut elsewhere.
            unjudged.append(name)
    text = f" But {' and '.join(failing)} would still fail there." if failing else ""
    return text + (f" {' and '.join(unjudged)} cannot be judged there." if unjudged else "")


def _accounting(policy: Policy, checks: Sequence[CheckResult]) -> Accounting:
    """The decision's where a check judges it, and else the one that judged fewest rows, in any order of checks."""
    deciding = [done for check, done in zip(policy.checks, checks, strict=True) if check.judges_decision]
    return min((check.accounting for check in deciding or checks), key=astuple)


def _verdict(status: Status, strict: bool, checks: Sequence[CheckResult]) -> str:
    tally = count_statuses(check.status for check in checks)
    if status == "warn" and strict:
        return f"Blocked, because warnings block a strict run: {tally}"
    return f"{'Blocked' if status == 'fail' else 'Not blocked'}: {tally}"


def _fingerprint(checks: Sequence[CheckResult]) -> str:
    """Equal for equal counts, whatever the engine, the order of rows or the case of labels."""
    counts = [
        (table_title(table.attribute, table.stage, table.segment, table.metric), _own_counts(table))
        for check in checks
        for table in check.counted_tables
    ]
    return hashlib.sha256(pydantic_core.to_json(counts).decode().casefold().encode()).hexdigest()


def _own_counts(table: Table) -> list[tuple[str, int, int | None]]:
    """A window pools earlier runs into a table, and keeps this batch's counts beside them."""
    own = "batch_" if table.groups and "batch_total" in table.groups[0] else ""
    total, selected = f"{own}total", f"{own}selected"
    return [(row["group"], row[total], row.get(selected)) for row in table.groups if row[total]]
