"""Does a feature still differ by group once the legitimate target has explained what it can?

The test is from Bartlett, Morse, Wallace and Stanton, "Algorithmic Accountability: A Legal and Economic
Framework".
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import Annotated

import numpy as np
from pydantic import Field

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Floats
from fairness_checks.counting.conditions import EXCLUDED, YES
from fairness_checks.counting.numeric.ranges import has_value
from fairness_checks.judging.check import Check, CheckAlpha, Input, Judgement, Severity
from fairness_checks.judging.gaps import Difference, Gap, compare_gaps, gap_sheets
from fairness_checks.judging.moments import Moments, Summation
from fairness_checks.judging.outliers import hidden_gaps
from fairness_checks.judging.pairs import Pairs
from fairness_checks.judging.tables import (
    ADJUSTED_P,
    GROUP,
    INTERVAL,
    P_VALUE,
    TOTAL,
    Figures,
    Sheet,
    add_observations,
    plain,
)
from fairness_checks.policy.base import Features, MisplacedError, Name, Number
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Chart, Column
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
    ADJUSTED_P,
)
# Of the feature and the target: all that robust errors need.
_POWERS = ((2, 2), (1, 3), (0, 4))
_FEATURES_IN_A_SCAN = 6


class InputAccountability(Check):
    """No feature differs between groups, significantly and materially, beyond what `target` explains."""

    type = "input_accountability"

    severity: Severity = "warn"
    features: Features = Field(description="The model's input columns.")
    target: Name = Field(description="The column that the features may legitimately stand in for.")
    max_difference: Annotated[Number, Field(ge=0)] = Field(
        default=0.2, description="The largest acceptable unexplained gap, in standard deviations."
    )
    alpha: CheckAlpha = 0.05

    def inputs(self, definitions: Definitions) -> Iterator[Input]:
        yield from super().inputs(definitions)
        if self.target in self.features:
            raise MisplacedError(f"{self.target!r} is the target. Take it off this list.", "features")
        # Counted in `judge`, a few features at a time, as their patterns of missing values multiply the cells.
        yield Input([self.target, *self.features])

    def judge(self, batch: Batch) -> Judgement:
        sheets: list[Sheet] = []
        notes, widths = [], []
        for feature, summation in self._summations(batch):
            cells = batch.cells(summation.need)
            has_target = has_value(cells, self.target, yes_no=True)
            accounting = batch.accounting(cells, np.where(has_target, YES, EXCLUDED))
            if absent := cells.rows(has_target & ~summation.complete(cells)):
                notes.append(f"The tables for {feature!r} leave out {counted(absent, 'row')} without it.")
            own, widest = self._judge_feature(feature, summation)
            sheets += own
            widths += [] if widest is None else [widest]
        limit, widest = self.max_difference, max(widths, default=None)
        return Judgement(
            sheets=sheets,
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

    def _judge_feature(self, feature: str, summation: Summation) -> tuple[list[Sheet], float | None]:
        moments = summation.moments()
        sheets, widest = self._compare(feature, moments)
        hidden = hidden_gaps(
            sheets, summation, moments, lambda rest: self._compare(feature, rest)[0], self.alpha
        )
        add_observations(sheets, hidden)
        return sheets, widest

    def _compare(self, feature: str, moments: Moments) -> tuple[list[Sheet], float | None]:
        """One feature's tables, and its widest gap."""
        measure = UnexplainedGap(moments, self.max_difference, feature, self.target)
        # This check only warns by default, so a warning of what could be chance would read as a flag.
        verdicts = compare_gaps(measure, self.alpha, warn_alpha=0, part=1 / len(self.features))
        pairs = verdicts.pairing.against_reference()
        coefficient, robust, _ = measure.fit.contrast(pairs.low, pairs.high)
        figures = {
            "mean": moments.means[0],
            "target_mean": moments.means[1],
            "coefficient": coefficient,
            "standard_error": np.where(pairs.low == pairs.high, np.nan, np.sqrt(np.maximum(robust, 0))),
        }
        sheets = gap_sheets(verdicts, figures)
        for sheet, slope in zip(sheets, plain(measure.fit.slope), strict=True):
            sheet.details["slope"] = slope
        return sheets, verdicts.survey.widest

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


class UnexplainedGap(Gap):
    """Two groups' difference in a feature after a regression on the target, in the feature's standard deviations."""

    topic = "features"

    def __init__(self, moments: Moments, limit: float, feature: str, target: str) -> None:
        super().__init__(moments.tally, limit)
        self._feature, self._target = feature, target
        tally, known = self.tally, slice(self.tally.known)
        central = {powers: sums[known] for powers, sums in moments.central.items()}
        self.fit = Regression(tally.table, len(tally.heads), tally.total, moments.means[:, known], central)

    def difference(self, pairs: Pairs) -> Difference:
        difference, robust, classical = self.fit.contrast(pairs.low, pairs.high)
        error, p = cautious_test(difference, robust, classical, pairs.n, pairs.m)
        spread: Floats = self.fit.feature_sd[self.tally.table[pairs.low]]
        # A feature that is the same for everyone differs by zero in any unit.
        spread = np.where(spread > 0, spread, 1.0)
        return Difference(difference / spread, error / spread, p)

    def facts(self, pairs: Pairs) -> Figures:
        return {"column": [self._feature] * len(pairs), "target": [self._target] * len(pairs)}

    def why_untested(self, table: int) -> str:
        if np.isnan(self.fit.slope[table]):
            return f"{self._target} does not vary enough within groups to explain anything"
        return "fewer than two groups have more than one row"
