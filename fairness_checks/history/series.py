"""Stored runs as a series of counts, on the lines of today's tally."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fairness_checks.errors import ReportError
from fairness_checks.judging.tally import Head, TableKey, Tally
from fairness_checks.labels import label_key
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import CheckResult, Result


class Count(NamedTuple):
    """One line of a table. The unknown bucket's group is None."""

    head: Head
    group: str | None
    selected: int
    total: int

    @property
    def key(self) -> tuple[TableKey, str | None]:
        return self.head.key, self.group and label_key(self.group)


@dataclass(frozen=True)
class Series:
    """This batch and earlier runs, all with the same lines: this batch's tables, and any run's groups."""

    now: Tally
    earlier: Sequence[Tally]

    def total(self) -> Tally:
        runs = [self.now, *self.earlier]
        selected = np.sum([run.all_selected for run in runs], axis=0)
        return replace(
            self.now, all_selected=selected, all_total=np.sum([run.all_total for run in runs], axis=0)
        )


def align(tally: Tally, earlier: Iterable[Iterable[Count]]) -> Series:
    """Counts of tables that this batch lacks are dropped, and counts that share a line are added up."""
    tables = {head.key: at for at, head in enumerate(tally.heads)}
    # For each table, the first spelling of each group.
    spellings: list[dict[str, str]] = [{} for _ in tally.heads]
    runs = []
    for counts in (counts_of(tally), *earlier):
        run = []
        for count in counts:
            table, group = count.key
            if table in tables:
                run.append((tables[table], group, count.selected, count.total))
                if group is not None:
                    spellings[tables[table]].setdefault(group, count.group or "")
        runs.append(run)

    known = [(table, group) for table, groups in enumerate(spellings) for group in groups]
    buckets = [(table, None) for table in range(len(tally.heads))]
    lines = {place: line for line, place in enumerate([*known, *buckets])}
    owners = np.array([table for table, _ in known], dtype=np.int64)
    labels = [spellings[table][group] for table, group in known]
    tallies = []
    for run in runs:
        selected, total = [0] * len(lines), [0] * len(lines)
        for at, group, x, n in run:
            selected[lines[at, group]] += x
            total[lines[at, group]] += n
        tallies.append(Tally(tally.heads, owners, labels, np.array(selected), np.array(total)))
    return Series(tallies[0], tallies[1:])


def counts_of(tally: Tally) -> Iterator[Count]:
    """Every known line, and every bucket that has rows."""
    groups = [*tally.labels, *[None] * len(tally.heads)]
    for table, group, selected, total in zip(
        tally.all_tables.tolist(), groups, tally.all_selected.tolist(), tally.all_total.tolist(), strict=True
    ):
        if total or group is not None:
            yield Count(tally.heads[table], group, selected, total)


def stored_counts(check: CheckResult) -> Iterator[Count]:
    """The run's own rows, without any that a window added to them."""
    for table in check.counted_tables:
        head = Head.of(table)
        for row in table.groups:
            selected, total = (row.get(f"batch_{key}", row.get(key)) for key in ("selected", "total"))
            count = _count(head, None if row["unknown"] else row["group"], selected, total)
            if count.total:
                yield count


def as_tally(check: CheckResult, attributes: Collection[str], counts: Iterable[Count]) -> Tally:
    """A stored check's counts on tables of their own, with those of one attribute and stage in a row."""
    families: dict[tuple[str, str | None], list[Head]] = {}
    for table in check.counted_tables:
        if table.attribute in attributes:
            head = Head.of(table)._replace(harm=table.details.get("harm"))
            families.setdefault((table.attribute, table.stage), []).append(head)
    heads = [head for family in families.values() for head in family]
    nobody = np.zeros(len(heads), dtype=np.int64)
    [tally] = align(Tally(heads, nobody[:0], [], nobody, nobody), [counts]).earlier
    return tally


def stored_strata(check: CheckResult) -> Iterator[Count]:
    """The known groups' counts by stratum, where a check with `within` listed them."""
    for table in check.counted_tables:
        try:
            for row in table.details.get("strata") or ():
                segment = {**(table.segment or {}), **row["stratum"]}
                head = Head(table.attribute, table.stage, tuple(segment.items()))
                yield _count(head, row["group"], row["selected"], row["total"])
        except (KeyError, TypeError):
            raise ReportError(f"the strata of {table.title} are damaged") from None


def _count(head: Head, group: str | None, selected: Any, total: Any) -> Count:
    if not (type(selected) is type(total) is int and 0 <= selected <= total < 2**53):
        raise ReportError(f"the counts of {head.title} are damaged")
    return Count(head, group, selected, total)


def differences(result: Result, definitions: Definitions, attributes: Sequence[str]) -> list[str]:
    """Which of 'groups', 'decision' and 'filters' the stored run defined otherwise."""
    then = _meaning(result.policy, definitions, attributes)
    now = _meaning(definitions.model_dump(mode="json", exclude_none=True), definitions, attributes)
    return [aspect for aspect in now if now[aspect] != then[aspect]]


def _meaning(
    policy: Mapping[str, Any], definitions: Definitions, attributes: Sequence[str]
) -> dict[str, Any]:
    names = [name for attribute in attributes for name in (attribute, *definitions.parts(attribute))]
    try:
        options = [policy, *(options for check in policy["checks"] for options in check.values())]
        order_rule = next((each["out_of_order"] for each in options if "out_of_order" in each), "error")
        decision = policy.get("decision") and {"adverse": False} | policy["decision"]
        return {
            "groups": [policy["groups"].get(name) for name in names],
            "decision": [
                decision,
                policy["stages"],
                policy["stages"] and order_rule,
                policy["data"].get("keep"),
            ],
            "filters": policy["data"]["where"],
        }
    except (AttributeError, KeyError, TypeError):
        raise ReportError("its record of the policy is damaged") from None
