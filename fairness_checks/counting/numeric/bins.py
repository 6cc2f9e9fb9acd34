"""A column in bins: its numbers counted into narrow steps, from which bins and cutoffs are chosen.

The steps follow from the values alone, so they are the same on every engine and in any row order.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Cells, Floats, Ints, add_up
from fairness_checks.counting.keys import Greatest, Grid, Key, Least, Need, Raw
from fairness_checks.counting.numeric.ranges import extremes, has_number, span
from fairness_checks.engines.base import PEEK_ROWS, Expr
from fairness_checks.errors import DataError
from fairness_checks.labels import MISSING_SPELLINGS, label_key
from fairness_checks.reading.reader import Reader
from fairness_checks.wording import counted

NO_STEP = -1
_MOST_ZOOMS = 6
_ZOOM_STEPS = 250


MOST_LABELS = 50_000
# Whole numbers this close together may be codes, such as ZIP codes, and are counted one by one.
WIDEST_CODES = 100_000
MISSING = 0
# While the count table is too large: fewer characters of text, and fewer steps of a number.
_COARSENINGS = ((None, 250), (8, 250), (4, 100), (2, 50), (1, 50))


@dataclass(frozen=True)
class Steps(Grid):
    """A grid that does not bring a column's text back with it."""

    numeric = False

    def variety(self, reader: Reader) -> int:
        # Overstated: a scan whose table outgrows the processor's cache is slower than two that stay inside it.
        return 16 * self.size


def steps_over(column: str, low: float, high: float, most: int) -> Steps:
    """About `most` steps or fewer, each 1, 2 or 5 times a power of ten wide, so that edges are round."""
    width = max((high - low) / most, 1e-300)
    power = 10.0 ** math.floor(math.log10(width))
    width = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= width)
    if high == low:
        return Steps(column, low, high, 1)
    start = math.floor(low / width) * width
    size = math.floor((high - start) / width) + 1
    return Steps(column, start, start + size * width, size)


@dataclass(frozen=True)
class Scale:
    """The steps that hold rows, ascending, with the least and greatest number in each."""

    column: str
    least: Floats
    greatest: Floats
    rows: Ints
    single: bool

    def step(self, cells: Cells) -> Ints:
        """Each cell's step, or NO_STEP where it has no number."""
        place = np.searchsorted(self.least, cells.totals[Least(self.column)], side="right") - 1
        return np.where(has_number(cells, self.column), place, NO_STEP)

    def even_starts(self, bins: int) -> Ints:
        """The first steps of all but the lowest of up to `bins` bins, which hold about equal numbers of rows."""
        if len(self.rows) <= bins:
            return np.arange(1, len(self.rows))
        # A value that many share, such as zero, counts as one full bin and leaves the other bins to the rest.
        descending = np.sort(self.rows)[::-1]
        full = (self.rows.sum() - np.cumsum(descending) + descending)[:bins] / np.arange(bins, 0, -1)
        weights = np.minimum(self.rows, full.min())
        middles = (np.cumsum(weights) - weights / 2) / weights.sum()
        return np.flatnonzero(np.diff(np.floor(middles * bins))) + 1

    def cutoff(self, step: int, *, strict: bool = False) -> Decimal:
        """The shortest decimal that this step reaches (or, if `strict`, exceeds) and the one below does not."""
        stored = np.float32 if self.single else np.float64
        below, above = stored(self.greatest[step - 1]), stored(self.least[step])
        anchor = Decimal(str(below if strict else above))
        for exponent in range(Decimal(max(-float(below), float(above))).adjusted() + 1, -400, -1):
            whole = anchor.scaleb(-exponent).to_integral_value(ROUND_CEILING if strict else ROUND_FLOOR)
            rounded = whole.scaleb(exponent) + 0
            if below <= stored(rounded) < above if strict else below < stored(rounded) <= above:
                return rounded
        return anchor


def count_scale(batch: Batch, need: Need, grid: Steps, crowded: float) -> tuple[Scale, Cells]:
    """Count `need` by step. Skew and outliers crowd rows into a few steps, which are divided and recounted."""
    column, grids = grid.column, [grid]
    for _ in range(_MOST_ZOOMS + 1):
        cells = batch.cells(need | Need(tuple(grids), extremes(column)))
        scale = _scale(cells, grids, batch.reader.kind(column) == "single")
        packed = (scale.rows > max(crowded * scale.rows.sum(), 1)) & (scale.least < scale.greatest)
        if not packed.any():
            break
        bounds = zip(scale.least[packed].tolist(), scale.greatest[packed].tolist(), strict=True)
        grids += [steps_over(column, low, high, _ZOOM_STEPS) for low, high in bounds]
    return scale, cells


def _scale(cells: Cells, grids: list[Steps], single: bool) -> Scale:
    column = grids[0].column
    cells = cells.where(has_number(cells, column))
    # Every grid rises with the number, so their sum tells the steps apart and keeps them in order.
    order = sum(cells[grid].map(lambda value: int(value or 0)) for grid in grids)
    steps, step = np.unique(order, return_inverse=True)
    least, greatest = np.full(len(steps), np.inf), np.full(len(steps), -np.inf)
    np.minimum.at(least, step, cells.totals[Least(column)])
    np.maximum.at(greatest, step, cells.totals[Greatest(column)])
    return Scale(column, least, greatest, add_up(step, cells.counts, len(steps)), single)


@dataclass(frozen=True)
class Words(Key):
    """Text cut to `length`. Beside numbers it leaves them out."""

    length: int | None
    beside_numbers: bool

    def expression(self, reader: Reader) -> Expr:
        engine, text = reader.engine, reader.text(self.column)
        words = engine.substring(text, 0, self.length) if self.length else text
        return (
            engine.case((engine.is_null(reader.number(self.column)), words)) if self.beside_numbers else words
        )


@dataclass(frozen=True)
class Levels:
    """Each cell's class, in one or two ways of classing the column, each with a few words on how."""

    cells: Cells
    ways: Sequence[tuple[str, Ints]]


def count_levels(batch: Batch, need: Need, column: str, bins: int | None) -> Levels:
    """Count `need` by the column's classes, as finely as the count table allows. With no `bins`, numbers are labels."""
    bounds = _bounds(batch, need, column) if bins else None
    for coarsening in _COARSENINGS[:-1]:
        try:
            return _count(batch, need, column, bins, bounds, *coarsening)
        except DataError:
            continue
    return _count(batch, need, column, bins, bounds, *_COARSENINGS[-1])


def _count(
    batch: Batch,
    need: Need,
    column: str,
    bins: int | None,
    bounds: tuple[float, float] | None,
    length: int | None,
    steps: int,
) -> Levels:
    reader = batch.reader
    how = f"first {counted(length, 'character')}" if length else "by value"
    if not (bins and bounds):
        key = Words(column, length, beside_numbers=False) if length else Raw(column)
        _refuse_early(reader, key)
        cells = batch.cells(need | Need((key,)))
        return Levels(cells, [(how, _labels(cells, key))])
    words = None
    if reader.kind(column) == "text":
        words = Words(column, length, beside_numbers=True)
        _refuse_early(reader, words)
    grid = _grid(column, *bounds, steps, codes=length is None)
    scale, cells = count_scale(batch, need | Need((words,) if words else ()), grid, 2 / bins)
    texts = _labels(cells, words) if words else np.full(len(cells.counts), MISSING)
    return Levels(cells, _ways(scale, scale.step(cells), texts, bins))


def _bounds(batch: Batch, need: Need, column: str) -> tuple[float, float] | None:
    return span(batch.cells(need | Need((), extremes(column))), column)


def _grid(column: str, low: float, high: float, steps: int, *, codes: bool) -> Steps:
    if codes and low.is_integer() and high.is_integer() and steps < high - low < WIDEST_CODES:
        return Steps(column, low, high + 1, int(high - low) + 1)
    return steps_over(column, low, high, steps)


def _ways(scale: Scale, step: Ints, labels: Ints, bins: int) -> list[tuple[str, Ints]]:
    def classes(numbers: Ints) -> Ints:
        return np.where(step == NO_STEP, labels, labels.max() + 1 + numbers)

    by_value = [("by value", classes(step))] if (scale.least == scale.greatest).all() else []
    if by_value and len(scale.rows) <= bins:
        return by_value
    starts = scale.even_starts(bins)
    return [
        (counted(len(starts) + 1, "bin"), classes(np.searchsorted(starts, step, side="right"))),
        *by_value,
    ]


def _labels(cells: Cells, key: Key) -> Ints:
    if len(cells[key].values) > MOST_LABELS:
        raise _too_many_labels(key)
    labels = {value: label_key(value) for value in cells[key].values}
    places = {label: place for place, label in enumerate(sorted({*labels.values()} - MISSING_SPELLINGS), 1)}
    return cells[key].map(lambda value: places.get(labels[value], MISSING))


def _refuse_early(reader: Reader, key: Key) -> None:
    """The first rows of an id prove that it has too many values, which saves grouping by it."""
    if key.variety(reader) > PEEK_ROWS:
        first = reader.engine.head([key.expression(reader)], 2 * MOST_LABELS)
        if len({str(value) for (value,) in first}) > MOST_LABELS:
            raise _too_many_labels(key)


def _too_many_labels(key: Key) -> DataError:
    return DataError(f"Column {key.column!r} has over {MOST_LABELS:,} different values. Leave it out.")
