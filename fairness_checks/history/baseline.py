"""The counts of a stored result, arranged as this batch's tables are."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from fairness_checks.errors import PolicyError, ReportError
from fairness_checks.history.earlier import Count, differences, stored_counts, stored_strata
from fairness_checks.judging.tally import Head
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.groups import Split
from fairness_checks.result import CheckResult
from fairness_checks.stored import load_result
from fairness_checks.wording import END_TO_END

_OTHERWISE = {"groups": "defines the groups differently", "decision": "has another decision or cutoff"}


class Baseline:
    def __init__(self, path: Path, definitions: Definitions, attributes: Sequence[str]) -> None:
        self.path = path
        self._attributes = attributes
        self._funnel_decides = definitions.decision is None
        try:
            self.result = load_result(path)
            differing = differences(self.result, definitions, attributes)
        except ReportError as error:
            raise self._unusable(error) from None
        # A holdout is often picked out by a filter, so that is no mismatch.
        self.filtered_otherwise = "filters" in differing
        if problems := [_OTHERWISE[aspect] for aspect in differing if aspect in _OTHERWISE]:
            raise self.mismatch(" and ".join(problems))

    def mismatch(self, problem: str, remedy: str = "this policy's definitions") -> PolicyError:
        return PolicyError(
            f"The baseline {self.path} {problem}, so it cannot be compared with this batch. Make it again "
            f"by running `disparate_impact` on the baseline's data with {remedy}."
        )

    def counts(self, splits: Sequence[Split]) -> list[Count]:
        """Every attribute's counts, split at least this finely. Finer lines repeat a key, to be added up."""
        try:
            return [count for attribute in self._attributes for count in self._counts(attribute, splits)]
        except ReportError as error:
            raise self._unusable(error) from None

    def _counts(self, attribute: str, splits: Sequence[Split]) -> list[Count]:
        wanted = [split.model_dump(mode="json", exclude_none=True) for split in splits]
        columns = [split.column for split in splits]
        for check in filter(self._counts_decisions, self.result.checks):
            by, within = (check.settings.get(key, []) for key in ("by", "within"))
            tables = [table for table in check.counted_tables if table.attribute == attribute]
            if not tables:
                continue
            if all(split in by for split in wanted):
                return _coarsen(stored_counts(check), attribute, columns)
            # The unknown bucket is not listed by stratum, which is why the tables are tried first.
            listed = all(table.details.get("strata") is not None for table in tables)
            if listed and all(split in by or split in within for split in wanted):
                return _coarsen(stored_strata(check), attribute, columns)
        if not splits:
            raise self.mismatch(f"has no selection rates for {attribute!r}")
        names = ", ".join(columns)
        raise self.mismatch(f"has no selection rates for {attribute!r} by {names}", f"`by: [{names}]`")

    def _counts_decisions(self, check: CheckResult) -> bool:
        return check.type in ("disparate_impact", "drift") or (
            check.type == "funnel" and self._funnel_decides
        )

    def _unusable(self, error: ReportError) -> ReportError:
        return ReportError(f"The `baseline` of drift, {self.path}, cannot be used: {error}")


def _coarsen(counts: Iterable[Count], attribute: str, columns: Sequence[str]) -> list[Count]:
    return [
        count._replace(
            head=Head(
                attribute, None, {name: (count.head.segment or {}).get(name, "") for name in columns} or None
            )
        )
        for count in counts
        if count.head.attribute == attribute and count.head.stage in (None, END_TO_END)
    ]
