"""Is every group large enough for its rate to mean something?"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Any

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from fairness_checks.counting.batch import Batch
from fairness_checks.errors import did_you_mean
from fairness_checks.judging.check import Check, Judgement
from fairness_checks.judging.lines import GROUP, SHARE, TOTAL, divide, lines
from fairness_checks.judging.tally import Head, tally_decisions
from fairness_checks.labels import label_key
from fairness_checks.policy.base import Many, MisplacedError, Name, Share
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Chart, Finding, GroupRow
from fairness_checks.wording import counted


def _expected(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(given)
    except ValidationError:
        raise ValueError("expected a list of labels, or a list for each attribute.") from None


class MinGroupCount(Check):
    """Every known group has at least `min_count` rows, and there are at least `min_groups` of them."""

    type = "min_group_count"
    judges_decision = True

    min_count: Annotated[int, Field(ge=1)] = Field(
        default=30, description="The fewest rows that a group may have."
    )
    min_groups: Annotated[int, Field(ge=1)] = Field(
        default=2, description="The fewest known groups that an attribute may have."
    )
    expected: Annotated[dict[Name, Many[Name]] | Many[Name], WrapValidator(_expected)] = Field(
        default=(), description="Groups that must occur. An absent one counts as 0."
    )
    exempt_below_share: Annotated[Share, Field(lt=0.5)] | None = Field(
        default=None, description="Groups under this share of the rows may be small. New York City allows 2%."
    )

    def verify(self, definitions: Definitions) -> None:
        super().verify(definitions)
        attributes = self.attributes(definitions)
        for attribute in self.expected if isinstance(self.expected, dict) else ():
            if attribute not in attributes:
                hint = (
                    did_you_mean(attribute, attributes) or " Map attributes to labels: {sex: [Female, Male]}."
                )
                raise MisplacedError(
                    f"this check has no attribute {attribute!r}.{hint}", "expected", attribute
                )

    def judge(self, batch: Batch) -> Judgement:
        tally, accounting = tally_decisions(self, batch)
        everyone = tally.known_total + tally.unknown_total
        groups = lines(
            tally,
            {"share": divide(tally.total, everyone[tally.table])},
            {"share": divide(tally.unknown_total, everyone)},
        )
        expected = self._expected_by_attribute(tally.heads, groups)
        any_judged = bool((tally.sizes >= min(2, self.min_groups)).any())
        tables, counts = [], []
        for at, head in enumerate(tally.heads):
            *known, bucket = groups[at]
            findings = []
            if len(known) < min(2, self.min_groups):
                findings.append(head.no_evidence(tally.why_incomparable(at), any_judged))
            elif len(known) < self.min_groups:
                message = f"{head.title}: {counted(len(known), 'known group')}, fewer than {self.min_groups}"
                findings.append(Finding(code="too_few_groups", status="fail", message=message))
            if wanted := expected[head.attribute]:
                present = {label_key(row["group"]) for row in known}
                absent = [label for label in wanted if label_key(label) not in present]
                known += [{"group": label, "unknown": False, "total": 0, "share": 0.0} for label in absent]
            small = [
                self._small(head, row, int(everyone[at])) for row in known if row["total"] < self.min_count
            ]
            exempt = {finding.group for finding in small if finding.status == "pass"}
            counts += [row["total"] for row in known if row["group"] not in exempt]
            tables.append(head.table([*known, bucket], [*findings, *small]))
        smallest = min(counts, default=0)
        return Judgement(
            tables=tables,
            summary=f"Every group that counts has at least {counted(self.min_count, 'row')}; the smallest has "
            f"{smallest:,}",
            accounting=accounting,
            columns=(GROUP, TOTAL, SHARE),
            chart=Chart(kind="bars", x_label="Rows", value="total", interval=None, rules=(self.min_count,)),
            observed=smallest,
            threshold=self.min_count,
        )

    def _expected_by_attribute(
        self, heads: Sequence[Head], groups: Sequence[Sequence[GroupRow]]
    ) -> dict[str, Sequence[str]]:
        """In a plain list, a label belongs to the attributes that have it, or to all if none does."""
        seen: dict[str, set[str]] = {head.attribute: set() for head in heads}
        if isinstance(self.expected, dict):
            return {attribute: self.expected.get(attribute, ()) for attribute in seen}
        for head, rows in zip(heads, groups, strict=True) if self.expected else ():
            seen[head.attribute].update(label_key(row["group"]) for row in rows)
        anywhere = set().union(*seen.values())
        return {
            attribute: [label for label in self.expected if label_key(label) not in anywhere - keys]
            for attribute, keys in seen.items()
        }

    def _small(self, head: Head, row: GroupRow, everyone: int) -> Finding:
        group, total, allowance = row["group"], row["total"], self.exempt_below_share
        message = f"{head.title}: {group} has {counted(total, 'row')}, fewer than {self.min_count:,}"
        # An expected group that is absent has the smallest share of all, and must not be excused by it.
        if allowance and 0 < total < Fraction(repr(allowance)) * everyone:
            message += f", but is exempt at under {allowance * 100:g}% of the rows"
            return Finding(code="exempt", status="pass", message=message, group=group)
        return Finding(code="below_min_count", status="fail", message=message, group=group)
