"""Any column as a bounded number of classes: numbers in bins, text by label, and missing values apart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Cells, Ints
from fairness_checks.counting.keys import Key, Need, Raw
from fairness_checks.counting.numeric.ranges import extremes, span
from fairness_checks.counting.numeric.scale import NO_STEP, Scale, Steps, count_scale, steps_over
from fairness_checks.engines.base import PEEK_ROWS, Expr
from fairness_checks.errors import DataError
from fairness_checks.labels import MISSING_SPELLINGS, label_key
from fairness_checks.reading.reader import Reader
from fairness_checks.wording import counted

MOST_LABELS = 50_000
# Whole numbers this close together may be codes, such as ZIP codes, and are counted one by one.
WIDEST_CODES = 100_000
MISSING = 0
# While the count table is too large: fewer characters of text, and fewer steps of a number.
_COARSENINGS = ((None, 250), (8, 250), (4, 100), (2, 50), (1, 50))


@dataclass(frozen=True)
class Words(Key):
    """Text cut to `length`. Beside numbers it leaves them out."""

    length: int | None
    beside_numbers: bool

    def expression(self, reader: Reader) -> Expr:
        engine, text = reader.engine, reader.text(self.column)
        words = engine.prefix(text, self.length) if self.length else text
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
