"""The base of the checks that hold ratios of selection rates to `min_ratio`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.keys import Need
from fairness_checks.judging.attrition import uneven_filters, uneven_losses
from fairness_checks.judging.check import Judgement
from fairness_checks.judging.comparison import Compared, Comparison, lowest_ratio
from fairness_checks.judging.pairwise_check import PairwiseCheck
from fairness_checks.judging.references import LARGE_GROUP
from fairness_checks.judging.rule import Evidence, Rule
from fairness_checks.judging.tally import (
    Head,
    Outcome,
    Tally,
    outside,
    segment_key,
    tally_outcomes,
    with_findings,
)
from fairness_checks.policy.base import Many, MisplacedError, Ratio
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.groups import Split
from fairness_checks.policy.window import Window
from fairness_checks.result import Accounting, Chart, Finding, Table
from fairness_checks.wording import END_TO_END, counted, ratio_text

if TYPE_CHECKING:
    from fairness_checks.history.recall import History


class RatioCheck(PairwiseCheck):
    takes_overall = True
    judges_decision = True

    min_ratio: Ratio = Field(default=0.8, description="The lowest acceptable ratio.")
    evidence: Evidence = Field(default="significant", description="What it takes for a low ratio to fail.")
    allow_all_selected: bool = Field(default=False, description="Pass a batch in which everyone is selected.")
    within: Many[Split] = Field(
        default=(), description="Columns that say who is comparable, such as a job or a grade."
    )
    window: Window | None = Field(
        default=None, description="Pool this batch with stored runs of the same policy."
    )

    @model_validator(mode="after")
    def _window_or_strata(self) -> Self:
        if self.window and self.within:
            raise MisplacedError(
                "stored runs are pooled by group, not by stratum. Put `window` and `within` on two checks.",
                "window",
            )
        return self

    def columns(self, definitions: Definitions) -> Iterator[str]:
        yield from super().columns(definitions)
        yield from (split.column for split in self.within)

    def need(self, batch: Batch, attribute: str) -> Need:
        return super().need(batch, attribute) | batch.split_need(self.within)

    @property
    def rule(self) -> Rule:
        return Rule(self.min_ratio, self.alpha, self.evidence, self.allow_all_selected)

    def comparison(self, tally: Tally, rule: Rule, part: float = 1) -> Comparison:
        """Of the check's own tables. Segments leave half of alpha to the tables that judge them together."""
        return Comparison(tally, self.reference, rule, part / 2 if self.by else part)

    def together(self, segments: Tally, rule: Rule, part: float = 1) -> Comparison:
        from fairness_checks.judging.strata import segments_as_strata
        from fairness_checks.judging.stratified import Together

        return Together(segments_as_strata(segments), self.reference, rule, part / 2)

    def compare(self, batch: Batch, outcomes: Sequence[Outcome], accounting: Accounting) -> Judgement:
        tally, history = tally_outcomes(batch, outcomes, self.by), None
        if self.window:
            from fairness_checks.history.recall import recall

            history = recall(self, self.window, batch, tally)

        def without(segments: Sequence[Mapping[str, str]]) -> Sequence[Table]:
            keys = set(map(segment_key, segments))
            rest = [outside(batch, outcome, self.by, keys) for outcome in outcomes]
            rest_tally = tally_outcomes(batch, rest, self.by)
            return self._judgement(
                batch, rest, rest_tally, history and history.outside(keys), accounting
            ).tables

        judgement = self._judgement(batch, outcomes, tally, history, accounting)
        return replace(judgement, without=without) if self.by else judgement

    def _judgement(
        self,
        batch: Batch,
        outcomes: Sequence[Outcome],
        tally: Tally,
        history: History | None,
        accounting: Accounting,
    ) -> Judgement:
        def judge(others: Sequence[Outcome]) -> Sequence[Table]:
            return self._compare(batch, others, tally_outcomes(batch, others, self.by), history).tables

        def judge_pooled(others: Sequence[Outcome]) -> Sequence[Table]:
            return Comparison(tally_outcomes(batch, others, ()), self.reference, self.rule).compared().tables

        compared = self._compare(batch, outcomes, tally, history)
        losses = chain(
            uneven_losses(batch, outcomes, self.by, self.alpha, judge),
            uneven_filters(batch, outcomes, self.alpha, judge_pooled),
        )
        tables, observed = with_findings(compared.tables, losses), lowest_ratio(compared.tables)
        return Judgement(
            tables=with_findings(tables, _too_few_rows(tables)),
            summary=f"No ratio is below {self.min_ratio:g} in {counted(len(tables), 'table')}"
            f"{compared.scope}; the lowest is {ratio_text(observed or 0, self.min_ratio)}",
            accounting=accounting,
            columns=compared.columns,
            chart=Chart(
                kind="intervals", x_label=f"Ratio to the reference{compared.scope}", rules=(self.min_ratio,)
            ),
            observed=observed,
            threshold=self.min_ratio,
            notes=compared.notes,
        )

    def _compare(
        self, batch: Batch, outcomes: Sequence[Outcome], tally: Tally, history: History | None
    ) -> Compared:
        if self.within:
            from fairness_checks.judging.strata import stratify
            from fairness_checks.judging.within import Within

            strata = stratify(batch, outcomes, tally, self.by, self.within)
            compared = Within(self.comparison(tally, self.rule), self.reference, strata).judge()
        elif history:
            from fairness_checks.checks.window import over_window

            compared = over_window(tally, self.rule, self.comparison, history)
        else:
            compared = self.comparison(tally, self.rule).compared()
        if not self.by:
            return compared
        within = [split.column for split in dict.fromkeys(self.by + self.within)]
        together = self._together_tables(batch, outcomes, tally, history)
        marked = [replace(table, details=table.details | {"within": within}) for table in together]
        return replace(compared, tables=[*compared.tables, *marked])

    def _together_tables(
        self, batch: Batch, outcomes: Sequence[Outcome], tally: Tally, history: History | None
    ) -> Sequence[Table]:
        if self.within:
            from fairness_checks.judging.strata import stratify
            from fairness_checks.judging.stratified import Together
            from fairness_checks.judging.within import like_for_like_figures

            whole, splits = tally_outcomes(batch, outcomes, ()), tuple(dict.fromkeys(self.by + self.within))
            comparison = Together(
                stratify(batch, outcomes, whole, (), splits), self.reference, self.rule, 1 / 2
            )
            figures = like_for_like_figures(comparison, Comparison(whole, self.reference, self.rule))
            return comparison.tables(comparison.findings(), figures)
        if history:
            from fairness_checks.checks.window import over_window

            return over_window(tally, self.rule, self.together, history).tables
        return self.together(tally, self.rule).compared().tables


def _too_few_rows(tables: Sequence[Table]) -> Iterator[tuple[Head, Finding]]:
    """A pass among a handful of people shows nothing. A table's totals include the runs that it pools."""
    for table in reversed(tables):
        large = sum(row["total"] >= LARGE_GROUP for row in table.groups if not row["unknown"])
        if large >= 2 or table.status == "fail":
            return
    whole = next(table for table in tables if not table.segment and table.stage in (None, END_TO_END))
    message = (
        f"{whole.title}: too few rows to judge, as no table has two groups of {LARGE_GROUP} (if a row stands for "
        "several people, name that column as `count` under `data`)"
    )
    yield Head(whole.attribute, whole.stage), Finding(code="too_few_rows", status="warn", message=message)
