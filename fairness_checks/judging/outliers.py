"""A code such as 999999 widens the standard deviation until no gap shows, so a pass is judged again without it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairness_checks.counting.cells import Floats, Mask
from fairness_checks.counting.numeric.ranges import LARGEST
from fairness_checks.judging.findings import Observation
from fairness_checks.judging.moments import Moments, Summation
from fairness_checks.judging.tables import Sheet, divide, indexes
from fairness_checks.result import Code
from fairness_checks.stats.arrays import sum_by

# In standard deviations of the other rows.
_EXTREME = 8.0
# What is cut off must be a small part of the rows, and a large part of their variance.
_MOST_ROWS, _LEAST_VARIANCE = 0.25, 0.2
_MOST_SCANS = 6
# A second look raises false alarms, so it gets a part of alpha, unless the extreme values held so much of the
# variance that the first could not have failed.
_SECOND_LOOK, _SWAMPED = 0.1, 0.99

Judge = Callable[[Moments], Sequence[Sheet]]


class _Spread:
    """By table: how the known rows lie in the first column."""

    def __init__(self, moments: Moments) -> None:
        tally = moments.tally
        known, size = slice(tally.known), len(tally.heads)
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


def hidden_gaps(
    sheets: Sequence[Sheet], summation: Summation, moments: Moments, judge: Judge, alpha: float
) -> list[Observation]:
    """Each gap that shows only without extreme values. `sheets` and `moments` are those of all rows."""
    spread, all_rows = _Spread(moments), moments.tally.known_total
    all_variance = spread.variance.copy()
    limits = np.tile([-LARGEST, LARGEST], (len(sheets), 1))
    unsettled = np.array([sheet.status != "fail" for sheet in sheets])
    gaps: dict[int, list[Observation]] = {}
    for _ in range(_MOST_SCANS):
        suspicion = spread.suspicion() * unsettled
        suspect = int(suspicion.argmax())
        if suspicion[suspect] < _EXTREME:
            break
        # Halfway out, so that a cluster of codes goes at once.
        edge = float(spread.mean[suspect] + spread.farthest[suspect]) / 2
        low, high = limits[suspect].tolist()
        low, high = (low, edge) if edge > spread.mean[suspect] else (edge, high)
        moments = replace(summation, limits=(low, high)).moments()
        rest = _Spread(moments)
        few = rest.rows >= (1 - _MOST_ROWS) * all_rows
        far = np.abs(edge - rest.mean) >= _EXTREME / 2 * np.sqrt(rest.variance)
        trimmed = unsettled & few & far & (rest.variance <= (1 - _LEAST_VARIANCE) * spread.variance)
        # A table that lost its own farthest value, to no effect, has had its turn.
        unsettled &= trimmed | ~few | ((low <= spread.farthest) & (spread.farthest <= high))
        unsettled[suspect] = trimmed[suspect]
        spread.take(rest, trimmed)
        limits[trimmed] = low, high
        judged = judge(moments) if trimmed.any() else []
        for at in indexes(trimmed):
            swamped = rest.variance[at] <= (1 - _SWAMPED) * all_variance[at]
            level = alpha if swamped else alpha * _SECOND_LOOK
            gaps[at] = list(_as_hidden(judged[at], int(all_rows[at] - rest.rows[at]), level))
    return [seen for found in gaps.values() for seen in found]


def _as_hidden(trimmed: Sheet, rows_left_out: int, level: float) -> Iterator[Observation]:
    for seen in trimmed.observations:
        if seen.code == Code.GAP:
            hidden = seen.with_details(rows_left_out=rows_left_out)
            yield replace(
                hidden, code=Code.EXTREME_VALUE, status="fail" if (seen.adjusted_p or 0) < level else "warn"
            )
