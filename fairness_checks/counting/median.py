"""An exact median from counts alone, so that it is the same on every engine and takes no memory per row."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from fairness_checks.counting.cells import Cells, add_up, distinct
from fairness_checks.counting.keys import Greatest, Grid, Least, Need
from fairness_checks.engines.base import PEEK_ROWS
from fairness_checks.reading.reader import Reader

_STEPS = 8_192


def median(column: str, reader: Reader, count: Callable[[Need], Cells]) -> float | None:
    """Count the numbers into a fine grid, then zoom in on the middle step until it holds one value."""
    first = reader.engine.head([reader.number(column)], PEEK_ROWS)
    guesses = sorted(float(value) for (value,) in first if value is not None and math.isfinite(value)) or [
        0.0
    ]
    # Only a starting point: the steps below and above the grid catch a bad guess.
    low, high = guesses[int(len(guesses) * 0.45)], guesses[int(len(guesses) * 0.55)]
    reader.keep(column)
    least, greatest = Least(column), Greatest(column)
    while True:
        grid = Grid(column, low, high, _STEPS)
        cells = count(Need((grid,), (least, greatest)))
        step = cells[grid].map(
            lambda value: -1 if value is None or isinstance(value, str) else int(value) + 1
        )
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
