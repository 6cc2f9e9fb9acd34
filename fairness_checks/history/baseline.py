"""The counts of a stored result, arranged as this batch's tables are."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from fairness_checks.errors import PolicyError, ReportError
from fairness_checks.history.series import Count, counts_of, differences, stored_counts, stored_strata
from fairness_checks.judging.tally import Head, Tally
from fairness_checks.labels import label_key
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.groups import Split
from fairness_checks.result import CheckResult
from fairness_checks.stored import load_result
from fairness_checks.wording import END_TO_END, listed

_OTHERWISE = {"groups": "defines the groups differently", "decision": "has another decision or cutoff"}


class Baseline:
    """A stored result that counted the same groups and decision as this policy. Any other is refused."""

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

    def refuse_other_labels(self, tally: Tally, earlier: Sequence[Count]) -> None:
        """Groups that are all spelled another way are a mismatch, not a change."""
        then, now = _labels_by_attribute(earlier), _labels_by_attribute(counts_of(tally))
        for attribute, labels in now.items():
            old = then.get(attribute, {})
            if len(labels) >= 2 and len(labels.keys() & old.keys()) < 2:
                raise self.mismatch(
                    f"has the groups {listed(old.values()) or 'unknown alone'} for {attribute!r}, and not "
                    f"{listed(labels.values())}"
                )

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


def _labels_by_attribute(counts: Iterable[Count]) -> dict[str, dict[str, str]]:
    labels: dict[str, dict[str, str]] = {}
    for attribute, group in dict.fromkeys((count.head.attribute, count.group) for count in counts):
        if group is not None:
            labels.setdefault(attribute, {})[label_key(group)] = group
    return labels


def _coarsen(counts: Iterable[Count], attribute: str, columns: Sequence[str]) -> list[Count]:
    """The attribute's final decisions, with only these columns left in each segment."""
    coarse = []
    for count in counts:
        if count.head.attribute == attribute and count.head.stage in (None, END_TO_END):
            labels = dict(count.head.segment)
            segment = tuple({name: labels.get(name, "") for name in columns}.items())
            coarse.append(count._replace(head=Head(attribute, None, segment)))
    return coarse
