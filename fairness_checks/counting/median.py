"""An exact median from counts alone, so that it is the same on every engine and takes no memory per row."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fairness_checks.counting.cells import Cells, add_up, distinct
from fairness_checks.counting.keys import Greatest, Grid, Least, Need
from fairness_checks.engines.base import PEEK_ROWS
from fairness_checks.reading.reader import Reader

_STEPS = 8_192


def median(column: str, reader: Reader, count: Callable[[Need], Cells]) -> float | None:
    """The median of a column's numbers among the cells that `count` gives, or None if it has no number.

    The numbers are counted into a fine grid, which then zooms in on the middle step until that holds one value.
    """
    low, high = _guess_middle(column, reader)
    reader.keep(column)
    least, greatest = Least(column), Greatest(column)
    while True:
        grid = Grid(column, low, high, _STEPS)
        cells = count(Need((grid,), (least, greatest)))
        step = cells[grid].map(_step)
        cells = cells.where(step >= 0)
        if not cells.rows():
            return None
        steps, place = distinct(step[step >= 0], _STEPS + 2)
        lows, highs = np.full(len(steps), np.inf), np.full(len(steps), -np.inf)
        np.minimum.at(lows, place, cells.totals[least])
        np.maximum.at(highs, place, cells.totals[greatest])
        running = np.cumsum(add_up(place, cells.counts, len(steps)))
        lower, upper = np.searchsorted(running, [(running[-1] + 1) // 2, running[-1] // 2 + 1])
        if lower != upper:
            return float(highs[lower]) / 2 + float(lows[upper]) / 2
        if lows[lower] == highs[lower]:
            return float(lows[lower])
        zoomed = float(max(lows[lower], -1e307)), float(min(highs[lower], 1e307))
        if zoomed == (low, high) or zoomed[0] > zoomed[1]:
            return float(highs[lower] if steps[lower] else lows[lower])
        low, high = zoomed


def _guess_middle(column: str, reader: Reader) -> tuple[float, float]:
    """The middle tenth of the first rows. The steps below and above the grid catch a bad guess."""
    first = reader.engine.head([reader.number(column)], PEEK_ROWS)
    numbers = sorted(float(value) for (value,) in first if value is not None and math.isfinite(value))
    if not numbers:
        return 0.0, 0.0
    return numbers[int(len(numbers) * 0.45)], numbers[int(len(numbers) * 0.55)]


def _step(value: Any) -> int:
    """A value of the grid, counted from 0 for the numbers below it. -1 where there is no number."""
    return -1 if value is None or isinstance(value, str) else int(value) + 1
