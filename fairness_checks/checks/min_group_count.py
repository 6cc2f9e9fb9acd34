"""Is every group large enough for its rate to mean something?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Annotated

from pydantic import Field

from fairness_checks.counting.batch import Batch
from fairness_checks.errors import did_you_mean
from fairness_checks.judging.check import Check, Input, Judgement, conditions, expecting
from fairness_checks.judging.findings import Observation, no_evidence
from fairness_checks.judging.tables import GROUP, SHARE, TOTAL, Sheet, divide, make_sheets
from fairness_checks.judging.tally import Head, tally_cohorts
from fairness_checks.labels import label_key
from fairness_checks.policy.base import Many, MisplacedError, Name, Share
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Chart, Code, GroupRow, worst
from fairness_checks.wording import counted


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
    expected: Annotated[
        dict[Name, Many[Name]] | Many[Name], expecting("a list of labels, or a list for each attribute")
    ] = Field(default=(), description="Groups that must occur. An absent one counts as 0.")
    exempt_below_share: Annotated[Share, Field(lt=0.5)] | None = Field(
        default=None, description="Groups under this share of the rows may be small. New York City allows 2%."
    )

    def inputs(self, definitions: Definitions) -> Iterator[Input]:
        yield from super().inputs(definitions)
        yield conditions(*definitions.deciding)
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
        cohorts, accounting = self.decisions(batch)
        tally = tally_cohorts(batch, cohorts, self.by)
        sheets = make_sheets(tally, {"share": divide(tally.all_total, tally.rows[tally.all_tables])})
        expected = self._expected_by_attribute(sheets)
        fewest_to_judge = min(2, self.min_groups)
        any_judged = bool((tally.sizes >= fewest_to_judge).any())
        counts = []
        for at, sheet in enumerate(sheets):
            head, (*known, bucket) = sheet.head, sheet.groups
            if len(known) < fewest_to_judge:
                seen = no_evidence(head, tally.why_incomparable(at), others_judged=any_judged)
                # Too few groups is what this check looks for, so it is never only a note.
                sheet.observations.append(replace(seen, status=worst([seen.status, "warn"])))
            elif len(known) < self.min_groups:
                facts = {"groups": len(known), "least": self.min_groups}
                sheet.observations.append(Observation(head, Code.TOO_FEW_GROUPS, "fail", facts=facts))
            if wanted := expected[head.attribute]:
                present = {label_key(row["group"]) for row in known}
                absent = [label for label in wanted if label_key(label) not in present]
                known += [{"group": label, "unknown": False, "total": 0, "share": 0.0} for label in absent]
                sheet.groups = [*known, bucket]
            small = [
                self._small(head, row, int(tally.rows[at])) for row in known if row["total"] < self.min_count
            ]
            sheet.observations += small
            exempt = {seen.group for seen in small if seen.code == Code.EXEMPT}
            counts += [row["total"] for row in known if row["group"] not in exempt]
        smallest = min(counts, default=0)
        return Judgement(
            sheets=sheets,
            summary=f"Every group that counts has at least {counted(self.min_count, 'row')}; the smallest has "
            f"{smallest:,}",
            accounting=accounting,
            columns=(GROUP, TOTAL, SHARE),
            chart=Chart(kind="bars", x_label="Rows", value="total", interval=None, rules=(self.min_count,)),
            observed=smallest,
            threshold=self.min_count,
        )

    def _expected_by_attribute(self, sheets: Sequence[Sheet]) -> dict[str, Sequence[str]]:
        """In a plain list, a label belongs to the attributes that have it, or to all if none does."""
        seen: dict[str, set[str]] = {sheet.head.attribute: set() for sheet in sheets}
        if isinstance(self.expected, dict):
            return {attribute: self.expected.get(attribute, ()) for attribute in seen}
        for sheet in sheets if self.expected else ():
            seen[sheet.head.attribute].update(label_key(row["group"]) for row in sheet.groups)
        anywhere = set().union(*seen.values())
        return {
            attribute: [label for label in self.expected if label_key(label) not in anywhere - keys]
            for attribute, keys in seen.items()
        }

    def _small(self, head: Head, row: GroupRow, everyone: int) -> Observation:
        total, allowance = row["total"], self.exempt_below_share
        facts = {"rows": total, "least": self.min_count, "exempt_below": allowance}
        # An expected group that is absent has the smallest share of all, and must not be excused by it.
        if allowance and 0 < total < Fraction(repr(allowance)) * everyone:
            return Observation(head, Code.EXEMPT, "pass", row["group"], facts=facts)
        return Observation(head, Code.BELOW_MIN_COUNT, "fail", row["group"], facts=facts)
