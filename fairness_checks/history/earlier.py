"""What a stored result counted, and whether it counted the same thing as this policy."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fairness_checks.errors import ReportError
from fairness_checks.judging.tally import Head, TableKey, Tally, table_key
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
        return table_key(self.head), self.group and label_key(self.group)


def tally_counts(tally: Tally) -> Iterator[Count]:
    known = zip(
        tally.table.tolist(), tally.labels, tally.selected.tolist(), tally.total.tolist(), strict=True
    )
    for table, label, selected, total in known:
        yield Count(tally.heads[table], label, selected, total)
    unknown = zip(tally.heads, tally.unknown_selected.tolist(), tally.unknown_total.tolist(), strict=True)
    yield from (Count(head, None, selected, total) for head, selected, total in unknown if total)


def align(own: Tally, earlier: Iterable[Count]) -> tuple[Tally, Tally]:
    """This batch and the sum of the earlier counts, on the same lines: this batch's tables, anyone's groups."""
    tables = {table_key(head): at for at, head in enumerate(own.heads)}
    # For each table, by group: its label, then selected and total in this batch and in the earlier ones.
    lines: list[dict[str | None, tuple[str, list[int]]]] = [{None: ("", [0] * 4)} for _ in own.heads]
    for offset, counts in ((0, tally_counts(own)), (2, earlier)):
        for count in counts:
            table, group = count.key
            if table in tables:
                _, sums = lines[tables[table]].setdefault(group, (count.group or "", [0] * 4))
                sums[offset] += count.selected
                sums[offset + 1] += count.total
    unknown = np.array([groups.pop(None)[1] for groups in lines], dtype=np.int64).T
    labelled = [line for groups in lines for line in groups.values()]
    known = np.array([sums for _, sums in labelled], dtype=np.int64).reshape(-1, 4).T
    owners = np.repeat(np.arange(len(lines)), [len(groups) for groups in lines])
    labels = [label for label, _ in labelled]
    now, then = (
        Tally(own.heads, owners, labels, known[at], known[at + 1], unknown[at], unknown[at + 1])
        for at in (0, 2)
    )
    return now, then


def stored_counts(check: CheckResult) -> Iterator[Count]:
    """The run's own rows, without any that a window added to them."""
    for table in check.counted_tables:
        head = Head(table.attribute, table.stage, table.segment)
        for row in table.groups:
            selected, total = (row.get(f"batch_{key}", row.get(key)) for key in ("selected", "total"))
            count = _count(head, None if row["unknown"] else row["group"], selected, total)
            if count.total:
                yield count


def stored_strata(check: CheckResult) -> Iterator[Count]:
    """The known groups' counts by stratum, where a check with `within` listed them."""
    for table in check.counted_tables:
        try:
            for row in table.details.get("strata") or ():
                head = Head(table.attribute, table.stage, {**(table.segment or {}), **row["stratum"]})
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
        return {
            "groups": [policy["groups"].get(name) for name in names],
            "decision": [policy.get("decision"), policy["stages"], policy["stages"] and order_rule],
            "filters": policy["data"]["where"],
        }
    except (AttributeError, KeyError, TypeError):
        raise ReportError("its record of the policy is damaged") from None
