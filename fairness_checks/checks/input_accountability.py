"""Does a feature still differ by group once the legitimate target has explained what it can?

The test is from Bartlett, Morse, Wallace and Stanton, "Algorithmic Accountability: A Legal and Economic
Framework".
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from operator import or_
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Floats, Ints
from fairness_checks.counting.conditions import EXCLUDED, YES
from fairness_checks.counting.keys import Need
from fairness_checks.counting.numeric.ranges import has_value
from fairness_checks.judging.check import Check, Judgement
from fairness_checks.judging.comparison import INTERVAL, P_VALUE
from fairness_checks.judging.gaps import Estimate, Gaps
from fairness_checks.judging.layout import Layout
from fairness_checks.judging.lines import GROUP, TOTAL, plain
from fairness_checks.judging.moments import Moments, Summation
from fairness_checks.judging.outliers import with_hidden_gaps
from fairness_checks.policy.base import Alpha, MisplacedError, Name, Number
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.features import Features
from fairness_checks.result import Chart, Column, Table
from fairness_checks.stats.means import Regression, cautious_test
from fairness_checks.wording import counted

COLUMNS = (
    GROUP,
    TOTAL,
    Column("mean", "Feature mean", "number"),
    Column("target_mean", "Target mean", "number"),
    Column("coefficient", "Unexplained", "number"),
    Column("standard_error", "Robust error", "number"),
    Column("difference", "In std. dev.", "number"),
    INTERVAL,
    P_VALUE,
)
# Of the feature and the target: all that robust errors need.
_POWERS = ((2, 2), (1, 3), (0, 4))
_FEATURES_IN_A_SCAN = 6


class InputAccountability(Check):
    """No feature differs between groups, significantly and materially, beyond what `target` explains."""

    type = "input_accountability"

    severity: Literal["fail", "warn"] = Field(
        default="warn", description="With warn, a failure of this check does not block."
    )
    features: Features = Field(description="The model's input columns.")
    target: Name = Field(description="The column that the features may legitimately stand in for.")
    max_difference: Annotated[Number, Field(ge=0)] = Field(
        default=0.2, description="The largest acceptable unexplained gap, in standard deviations."
    )
    alpha: Alpha = Field(
        default=0.05, description="The chance of a false flag that the whole check may take."
    )

    def verify(self, definitions: Definitions) -> None:
        super().verify(definitions)
        if self.target in self.features:
            raise MisplacedError(f"{self.target!r} is the target. Take it off this list.", "features")

    def outcome_columns(self, definitions: Definitions) -> Iterator[str]:
        yield from (self.target, *self.features)

    def needs(self, batch: Batch) -> list[Need]:
        # Counted in `judge`, a few features at a time, as their patterns of missing values multiply the cells.
        return []

    def judge(self, batch: Batch) -> Judgement:
        tables: list[Table] = []
        notes, widths = [], []
        for feature, summation in self._summations(batch):
            cells = batch.cells(summation.need)
            has_target = has_value(cells, self.target, yes_no=True)
            accounting = batch.accounting(cells, np.where(has_target, YES, EXCLUDED))
            if absent := cells.rows(has_target & ~summation.complete(cells)):
                notes.append(f"The tables for {feature!r} leave out {counted(absent, 'row')} without it.")
            layout, moments = summation.moments()
            gaps = _UnexplainedGaps(self, feature, layout, moments)
            again = partial(self._tables, feature)
            tables += with_hidden_gaps(
                gaps.regression_tables(), summation, layout, moments, again, self.alpha
            )
            widths += [] if gaps.widest is None else [gaps.widest]
        limit, widest = self.max_difference, max(widths, default=None)
        return Judgement(
            tables=tables,
            summary=f"No gap that {self.target} leaves unexplained is both significant and over {limit:g} standard "
            f"deviations in {counted(len(self.features), 'feature')}; the widest is {widest or 0:.2f}",
            accounting=accounting,
            columns=COLUMNS,
            chart=Chart(
                kind="intervals",
                x_label="Unexplained difference from the largest group, in standard deviations",
                value="difference",
                rules=(-limit, limit),
            ),
            observed=widest,
            threshold=limit,
            notes=notes,
        )

    def _tables(self, feature: str, layout: Layout, moments: Moments) -> list[Table]:
        return _UnexplainedGaps(self, feature, layout, moments).regression_tables()

    def _summations(self, batch: Batch) -> Iterator[tuple[str, Summation]]:
        batch.reader.peek(self.target, *self.features)
        together = 1 if self.by else _FEATURES_IN_A_SCAN
        for start in range(0, len(self.features), together):
            summations = {
                feature: Summation(self, batch, (feature, self.target), _POWERS, yes_no=True, metric=feature)
                for feature in self.features[start : start + together]
            }
            batch.prefetch([reduce(or_, (summation.need for summation in summations.values()))])
            yield from summations.items()


class _UnexplainedGaps(Gaps):
    # This check only warns by default, so a warning here would read as a flag.
    inconclusive = "pass"

    def __init__(self, check: InputAccountability, feature: str, layout: Layout, moments: Moments) -> None:
        super().__init__(layout, check.max_difference, check.alpha, len(check.features))
        self._feature, self._target, self._means = feature, check.target, moments.means
        tally, known = layout.tally, slice(layout.known)
        central = {powers: sums[known] for powers, sums in moments.central.items()}
        self._fit = Regression(tally.table, len(tally.heads), tally.total, moments.means[:, known], central)

    def regression_tables(self) -> list[Table]:
        tally, lines = self.tally, np.arange(self.layout.known)
        reference = self.reference[tally.table]
        coefficient, robust, _ = self._fit.contrast(lines, reference)
        error = np.where(lines == reference, np.nan, np.sqrt(np.maximum(robust, 0)))
        tables = self.tables(
            {"mean": self._means[0], "target_mean": self._means[1]},
            {"coefficient": coefficient, "standard_error": error},
        )
        slopes = zip(tables, plain(self._fit.slope), strict=True)
        return [replace(table, details={"slope": slope}) for table, slope in slopes]

    def estimate(self, first: Ints, second: Ints) -> Estimate:
        difference, robust, classical = self._fit.contrast(first, second)
        rows = self.tally.total
        margin, p = cautious_test(difference, robust, classical, rows[first], rows[second])
        spread: Floats = self._fit.feature_sd[self.tally.table[first]]
        # A feature that is the same for everyone differs by zero in any unit.
        spread = np.where(spread > 0, spread, 1.0)
        return Estimate(difference / spread, margin / spread, p)

    def describe(self, low: int, high: int, gap: float, part: int) -> str:
        labels = self.tally.labels
        return (
            f"at the same {self._target}, {labels[low]}'s {self._feature} is {-gap:.2f} standard deviations "
            f"below {labels[high]}'s"
        )

    def why_untested(self, table: int) -> str:
        if np.isnan(self._fit.slope[table]):
            return f"{self._target} does not vary enough within groups to explain anything"
        return "fewer than two groups have more than one row"
