"""A code such as 999999 widens the standard deviation until no gap shows, so a pass is judged again without it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fairness_checks.counting.cells import Floats, Mask
from fairness_checks.counting.numeric.ranges import LARGEST
from fairness_checks.judging.layout import Layout
from fairness_checks.judging.lines import divide
from fairness_checks.judging.moments import Moments, Summation
from fairness_checks.judging.tally import with_findings
from fairness_checks.result import Finding, Table
from fairness_checks.stats.arrays import sum_by
from fairness_checks.wording import counted

# In standard deviations of the other rows.
_EXTREME = 8.0
# What is cut off must be a small part of the rows, and a large part of their variance.
_MOST_ROWS, _LEAST_VARIANCE = 0.25, 0.2
_MOST_SCANS = 6
# A second look raises false alarms, so it gets a part of alpha, unless the extreme values held so much of the
# variance that the first could not have failed.
_SECOND_LOOK, _SWAMPED = 0.1, 0.99

Judge = Callable[[Layout, Moments], Sequence[Table]]


class _Spread:
    """By table: how the known rows lie in the first column."""

    def __init__(self, layout: Layout, moments: Moments) -> None:
        tally, known, size = layout.tally, slice(layout.known), len(layout.tally.heads)
        means, squares = moments.means[0, known], moments.central[(2, 0)[: len(moments.means)]][known]
        self.rows = tally.known_total.astype(np.float64)
        self.mean: Floats = divide(sum_by(tally.table, tally.total * means, size), self.rows)
        between = tally.total * (means - self.mean[tally.table]) ** 2
        self.variance = divide(sum_by(tally.table, np.maximum(squares, 0) + between, size), self.rows)
        self.least: Floats = np.full(size, np.nan)
        self.greatest: Floats = np.full(size, np.nan)
        np.fmin.at(self.least, tally.table, moments.least[0, known])
        np.fmax.at(self.greatest, tally.table, moments.greatest[0, known])

    @property
    def farthest(self) -> Floats:
        return np.where(self.greatest - self.mean >= self.mean - self.least, self.greatest, self.least)

    def suspicion(self) -> Floats:
        """About how many standard deviations of the other rows lie between them and the farthest value."""
        far = np.abs(self.farthest - self.mean)
        alone = self.variance - divide(far**2, self.rows - 1)
        if_one_row = far / np.sqrt(np.maximum(alone, 1e-24 * far**2 + 1e-300))
        # Where many rows hold it, the others are squeezed together at the near end.
        if_many = 3 * divide(far, self.greatest - self.least - far)
        return np.asarray(np.nan_to_num(np.fmax(if_one_row, if_many)))

    def take(self, other: _Spread, tables: Mask) -> None:
        for name, figures in vars(self).items():
            figures[tables] = getattr(other, name)[tables]


def with_hidden_gaps(
    tables: Sequence[Table],
    summation: Summation,
    layout: Layout,
    moments: Moments,
    judge: Judge,
    alpha: float,
) -> list[Table]:
    """The tables of all rows, with a finding for each gap that shows only without extreme values."""
    heads = layout.tally.heads
    spread, all_rows = _Spread(layout, moments), layout.tally.known_total
    all_variance = spread.variance.copy()
    limits = np.tile([-LARGEST, LARGEST], (len(tables), 1))
    unsettled = np.array([table.status != "fail" for table in tables])
    findings: dict[int, list[Finding]] = {}
    for _ in range(_MOST_SCANS):
        suspicion = spread.suspicion() * unsettled
        if suspicion[suspect := int(suspicion.argmax())] < _EXTREME:
            break
        # Halfway out, so that a cluster of codes goes at once.
        edge = float(spread.mean[suspect] + spread.farthest[suspect]) / 2
        low, high = limits[suspect].tolist()
        low, high = (low, edge) if edge > spread.mean[suspect] else (edge, high)
        layout, moments = replace(summation, limits=(low, high)).moments()
        rest = _Spread(layout, moments)
        few = rest.rows >= (1 - _MOST_ROWS) * all_rows
        far = np.abs(edge - rest.mean) >= _EXTREME / 2 * np.sqrt(rest.variance)
        trimmed = unsettled & few & far & (rest.variance <= (1 - _LEAST_VARIANCE) * spread.variance)
        # A table that lost its own farthest value, to no effect, has had its turn.
        unsettled &= trimmed | ~few | ((low <= spread.farthest) & (spread.farthest <= high))
        unsettled[suspect] = trimmed[suspect]
        spread.take(rest, trimmed)
        limits[trimmed] = low, high
        judged = judge(layout, moments) if trimmed.any() else []
        for at in np.flatnonzero(trimmed).tolist():
            swamped = rest.variance[at] <= (1 - _SWAMPED) * all_variance[at]
            rows, level = int(all_rows[at] - rest.rows[at]), alpha if swamped else alpha * _SECOND_LOOK
            findings[at] = _hidden_gaps(judged[at], rows, summation.columns[0], level)
    return with_findings(tables, ((heads[at], found) for at in findings for found in findings[at]))


def _hidden_gaps(table: Table, rows: int, column: str, level: float) -> list[Finding]:
    return [
        replace(
            found,
            code="extreme_value",
            status="fail" if (found.adjusted_p or 0) < level else "warn",
            message=f"{found.message} without the {counted(rows, 'row')} whose {column} is far from all the "
            "others, and which would hide this. Correct such values, or leave them out with `where`",
            details={**found.details, "rows_left_out": rows},
        )
        for found in table.findings
        if found.code == "gap"
    ]
