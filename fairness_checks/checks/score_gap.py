"""Does a score or an amount sit lower for one group than for another?"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from fairness_checks.counting.batch import Batch
from fairness_checks.judging.check import CheckAlpha, Input, Judgement, WarnAlpha
from fairness_checks.judging.compare import WARN_ALPHA
from fairness_checks.judging.gaps import Difference, Gap, compare_gaps, gap_sheets
from fairness_checks.judging.moments import Moments, Summation
from fairness_checks.judging.outliers import hidden_gaps
from fairness_checks.judging.pairs import Pairs
from fairness_checks.judging.scores import ScoreCheck
from fairness_checks.judging.tables import (
    ADJUSTED_P,
    GROUP,
    INTERVAL,
    P_VALUE,
    TOTAL,
    Figures,
    Sheet,
    add_observations,
    divide,
)
from fairness_checks.policy.base import Number
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Chart, Column
from fairness_checks.stats.means import cautious_test
from fairness_checks.wording import counted

COLUMNS = (
    GROUP,
    TOTAL,
    Column("mean", "Mean", "number"),
    Column("standard_deviation", "Std. dev.", "number"),
    Column("difference", "Standardised difference", "number"),
    INTERVAL,
    P_VALUE,
    ADJUSTED_P,
)


class ScoreGap(ScoreCheck):
    """No two groups' mean scores are significantly more than `max_difference` standard deviations apart."""

    type = "score_gap"

    max_difference: Annotated[Number, Field(ge=0)] = Field(
        default=0.2, description="The largest acceptable gap in mean scores, in standard deviations."
    )
    alpha: CheckAlpha = 0.05
    warn_alpha: WarnAlpha = WARN_ALPHA

    def inputs(self, definitions: Definitions) -> Iterator[Input]:
        yield from super().inputs(definitions)
        yield Input([self.score_column(definitions)], need=lambda batch: self._summation(batch).need)

    def judge(self, batch: Batch) -> Judgement:
        summation, column = self._summation(batch), self.score_column(batch.definitions)
        cells = batch.cells(summation.need)
        accounting = batch.accounting(cells, self.scored(batch, cells))
        moments = summation.moments()
        sheets, widest = self._compare(column, moments)
        hidden = hidden_gaps(
            sheets, summation, moments, lambda rest: self._compare(column, rest)[0], self.alpha
        )
        add_observations(sheets, hidden)
        limit = self.max_difference
        return Judgement(
            sheets=sheets,
            summary=f"No gap in mean {column} is both significant and over {limit:g} standard deviations in "
            f"{counted(len(sheets), 'table')}; the widest is {widest or 0:.2f}",
            accounting=accounting,
            columns=COLUMNS,
            chart=Chart(
                kind="intervals",
                x_label="Difference from the largest group, in standard deviations",
                value="difference",
                rules=(-limit, limit),
            ),
            observed=widest,
            threshold=limit,
        )

    def _summation(self, batch: Batch) -> Summation:
        return Summation(self, batch, (self.score_column(batch.definitions),), ((2,),))

    def _compare(self, column: str, moments: Moments) -> tuple[list[Sheet], float | None]:
        """The tables, and the widest gap."""
        measure = MeanGap(moments, self.max_difference, column)
        verdicts = compare_gaps(measure, self.alpha, self.warn_alpha)
        spread = np.sqrt(divide(measure.squares, np.maximum(moments.tally.all_total - 1, 0)))
        return gap_sheets(
            verdicts, {"mean": measure.means, "standard_deviation": spread}
        ), verdicts.survey.widest


class MeanGap(Gap):
    """The difference of two groups' means, in pooled standard deviations (Cohen's d)."""

    topic = "means"

    def __init__(self, moments: Moments, limit: float, column: str) -> None:
        super().__init__(moments.tally, limit)
        self.column = column
        self.means = moments.means[0]
        self.squares = np.maximum(moments.central[2,], 0)
        tally, known = self.tally, slice(self.tally.known)
        unlike_first = self.means[known] != self.means[tally.starts[tally.table]]
        self._varies = tally.by_table(unlike_first | (self.squares[known] > 0)) > 0

    def difference(self, pairs: Pairs) -> Difference:
        low, high, n, m = pairs.low, pairs.high, pairs.n, pairs.m
        difference = self.means[low] - self.means[high]
        variance = divide(self.squares[low] + self.squares[high], n + m - 2)
        welch = divide(self.squares[low] / n, n - 1) + divide(self.squares[high] / m, m - 1)
        error, p = cautious_test(difference, welch, variance * (1 / n + 1 / m), n, m)
        with np.errstate(divide="ignore", invalid="ignore"):
            gap = np.where(difference == 0, 0.0, difference / np.sqrt(variance))
            error = error / np.sqrt(variance)
        return Difference(gap, error, np.where(self._varies[self.tally.table[low]], p, np.nan))

    def facts(self, pairs: Pairs) -> Figures:
        return {
            "column": [self.column] * len(pairs),
            "shortfall": self.means[pairs.high] - self.means[pairs.low],
        }

    def why_untested(self, table: int) -> str:
        if self._varies[table]:
            return "fewer than two groups have more than one row"
        return f"everyone has the same {self.column}"
