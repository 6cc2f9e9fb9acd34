"""Does a score or an amount sit lower for one group than for another?"""

from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Ints
from fairness_checks.counting.keys import Need
from fairness_checks.judging.check import Judgement
from fairness_checks.judging.comparison import INTERVAL, P_VALUE
from fairness_checks.judging.gaps import Estimate, Gaps
from fairness_checks.judging.layout import Layout
from fairness_checks.judging.lines import GROUP, TOTAL, divide
from fairness_checks.judging.moments import Moments, Summation
from fairness_checks.judging.outliers import with_hidden_gaps
from fairness_checks.judging.scored import ScoreCheck
from fairness_checks.policy.base import Alpha, Number
from fairness_checks.result import Chart, Column, Table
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
)


class ScoreGap(ScoreCheck):
    """No two groups' mean scores are significantly more than `max_difference` standard deviations apart."""

    type = "score_gap"

    max_difference: Annotated[Number, Field(ge=0)] = Field(
        default=0.2, description="The largest acceptable gap in mean scores, in standard deviations."
    )
    alpha: Alpha = Field(
        default=0.05, description="The chance of a false flag that the whole check may take."
    )

    def needs(self, batch: Batch) -> list[Need]:
        return [self._summation(batch).need]

    def judge(self, batch: Batch) -> Judgement:
        summation = self._summation(batch)
        cells = batch.cells(summation.need)
        accounting = batch.accounting(cells, self.scored(batch, cells))
        column, (layout, moments) = summation.columns[0], summation.moments()
        gaps = _MeanGaps(self, column, layout, moments)
        tables = with_hidden_gaps(
            gaps.mean_tables(),
            summation,
            layout,
            moments,
            lambda *rest: _MeanGaps(self, column, *rest).mean_tables(),
            self.alpha,
        )
        limit = self.max_difference
        return Judgement(
            tables=tables,
            summary=f"No gap in mean {gaps.column} is both significant and over {limit:g} standard deviations in "
            f"{counted(len(tables), 'table')}; the widest is {gaps.widest or 0:.2f}",
            accounting=accounting,
            columns=COLUMNS,
            chart=Chart(
                kind="intervals",
                x_label="Difference from the largest group, in standard deviations",
                value="difference",
                rules=(-limit, limit),
            ),
            observed=gaps.widest,
            threshold=limit,
        )

    def _summation(self, batch: Batch) -> Summation:
        return Summation(self, batch, (self.score_column(batch.definitions),), ((2,),))


class _MeanGaps(Gaps):
    def __init__(self, check: ScoreGap, column: str, layout: Layout, moments: Moments) -> None:
        super().__init__(layout, check.max_difference, check.alpha)
        self.column = column
        self.means = moments.means[0]
        self.squares = np.maximum(moments.central[2,], 0)
        tally = layout.tally
        unlike_first = self.means[: layout.known] != self.means[tally.starts[tally.table]]
        self._varies = tally.by_table(unlike_first | (self.squares[: layout.known] > 0)) > 0

    def mean_tables(self) -> list[Table]:
        spread = np.sqrt(divide(self.squares, np.maximum(self.layout.total - 1, 0)))
        return self.tables({"mean": self.means, "standard_deviation": spread})

    def estimate(self, first: Ints, second: Ints) -> Estimate:
        n, m = self.tally.total[first], self.tally.total[second]
        difference = self.means[first] - self.means[second]
        variance = divide(self.squares[first] + self.squares[second], n + m - 2)
        welch = divide(self.squares[first] / n, n - 1) + divide(self.squares[second] / m, m - 1)
        margin, p = cautious_test(difference, welch, variance * (1 / n + 1 / m), n, m)
        with np.errstate(divide="ignore", invalid="ignore"):
            gap = np.where(difference == 0, 0.0, difference / np.sqrt(variance))
            margin = margin / np.sqrt(variance)
        return Estimate(gap, margin, np.where(self._varies[self.tally.table[first]], p, np.nan))

    def describe(self, low: int, high: int, gap: float, part: int) -> str:
        labels = self.tally.labels
        distance = f"{-gap:.2f} standard deviations" if np.isfinite(gap) else "without exception"
        return (
            f"{labels[low]}'s mean {self.column} is {distance} below {labels[high]}'s, "
            f"by {self.means[high] - self.means[low]:,.6g}"
        )

    def why_untested(self, table: int) -> str:
        if self._varies[table]:
            return "fewer than two groups have more than one row"
        return f"everyone has the same {self.column}"
