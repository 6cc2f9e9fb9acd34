"""The base of the checks that hold ratios of selection rates to `min_ratio`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Self

from pydantic import model_validator

from fairness_checks.checks.shared.attrition import uneven_losses
from fairness_checks.checks.shared.check import Judgement
from fairness_checks.checks.shared.comparison import Compared, Comparison, lowest_ratio
from fairness_checks.checks.shared.lookback import Window
from fairness_checks.checks.shared.pairwise_check import PairwiseCheck
from fairness_checks.checks.shared.rule import Evidence, Rule
from fairness_checks.checks.shared.tally import Outcome, tally_outcomes
from fairness_checks.counting.batch import Batch
from fairness_checks.counting.keys import Need
from fairness_checks.policy.base import Many, MisplacedError, Ratio
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.groups import Split
from fairness_checks.result import Accounting, Chart
from fairness_checks.wording import counted, ratio_text


class RatioCheck(PairwiseCheck):
    takes_overall = True

    min_ratio: Ratio = 0.8
    evidence: Evidence = "significant"
    allow_all_selected: bool = False
    within: Many[Split] = ()
    window: Window | None = None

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

    def compare(self, batch: Batch, outcomes: Sequence[Outcome], accounting: Accounting) -> Judgement:
        compared = self._compare(batch, outcomes)
        tables, observed = compared.tables, lowest_ratio(compared.tables)
        everyone = all(row["selected"] == row["total"] for table in tables for row in table.groups)
        return Judgement(
            tables=tables,
            summary=f"No ratio is below {self.min_ratio:g} in {counted(len(tables), 'table')}"
            f"{compared.scope}; the lowest is {ratio_text(observed or 0, self.min_ratio)}",
            accounting=accounting,
            columns=compared.columns,
            chart=Chart(
                kind="intervals", x_label=f"Ratio to the reference{compared.scope}", rules=(self.min_ratio,)
            ),
            observed=observed,
            threshold=self.min_ratio,
            notes=[
                *compared.notes,
                *uneven_losses(batch, outcomes),
                *["Everyone was selected. If that is not so, check the decision's cutoff."] * everyone,
            ],
        )

    def _compare(self, batch: Batch, outcomes: Sequence[Outcome]) -> Compared:
        tally = tally_outcomes(batch, outcomes, self.by)
        plain = Comparison(tally, self.reference, Rule(self.min_ratio, self.alpha, self.evidence))
        if self.within:
            from fairness_checks.checks.shared.strata import Strata
            from fairness_checks.checks.shared.within import Within

            return Within(plain, self.reference, Strata(batch, outcomes, tally, self.by, self.within)).judge()
        if self.window:
            from fairness_checks.checks.shared.history import recall
            from fairness_checks.checks.shared.window import over_window

            return over_window(plain, self.reference, recall(self, self.window, batch, tally))
        return Compared(plain.tables(plain.findings(), plain.figures() | plain.shortfalls()))
