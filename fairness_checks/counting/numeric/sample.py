"""A bounded sample, drawn inside the engine.

Each row's ticket is plain double arithmetic on its own values, so every engine draws the same rows, in any
order. Rows with equal values are one profile, and are drawn together.
"""

from __future__ import annotations

import random
from dataclasses import dataclass, replace
from functools import reduce
from operator import add, or_
from typing import Any, NamedTuple

import numpy as np

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Cells, Floats, Ints
from fairness_checks.counting.keys import Bands, Key, Least, Need
from fairness_checks.counting.numeric.ranges import amount_need, span, truth_values
from fairness_checks.engines.base import Expr
from fairness_checks.reading.reader import Reader

NOT_DRAWN = -1
# The square of a number this large has a well-mixed fraction, with about seven digits left.
_MAGNITUDE = 10_000.0
_SPARE = 1.5


class _Term(NamedTuple):
    """A number above `low`, or one of the `yes` spellings of a yes/no column, times `weight`."""

    column: str
    weight: float
    low: float = 0.0
    yes: tuple[str, ...] = ()

    def expression(self, reader: Reader) -> Expr:
        engine = reader.engine
        if self.yes:
            is_yes = engine.is_in(reader.text(self.column), self.yes)
            return engine.as_double(engine.case((is_yes, 1), otherwise=0)) * self.weight
        return (reader.number(self.column) - self.low) * self.weight


@dataclass(frozen=True)
class _Entry(Key):
    """A number that stands for the row's profile, if the row is in scope and its ticket is under `chance`."""

    terms: tuple[_Term, ...]
    start: float
    scope: tuple[tuple[Key, tuple[Any, ...]], ...]
    chance: float

    def expression(self, reader: Reader) -> Expr:
        engine = reader.engine
        entry = reduce(add, (term.expression(reader) for term in self.terms)) + self.start
        if self.chance < 1:
            square = entry * entry
            entry = engine.case((square - engine.floor(square) < self.chance, entry))
        for key, kept in self.scope:
            entry = engine.case((key.is_among(reader, kept), entry))
        return entry


@dataclass(frozen=True)
class Sample:
    """The values of the profiles drawn, and each cell's place among them. `complete` if none was left out."""

    cells: Cells
    profile: Ints
    values: Floats
    complete: bool


def columns_need(columns: tuple[str, ...]) -> Need:
    """What `draw` must know of its columns before it can draw."""
    return reduce(or_, map(amount_need, columns))


def draw(batch: Batch, need: Need, columns: tuple[str, ...], size: int, seed: int) -> Sample:
    """The `size` profiles with the lowest tickets, among rows that have every value."""
    need |= columns_need(columns)
    survey = batch.cells(need)
    entry = _entry(batch, survey, columns, seed, min(_SPARE * size / survey.rows(), 1.0))
    while True:
        cells = batch.cells(need | Need((entry,)))
        entries = np.array(cells[entry].values, dtype=np.float64)[cells[entry].codes]
        values = [
            np.fmin(cells.totals[Least(name)], truth_values(cells, name, yes_no=True)) for name in columns
        ]
        rows = np.column_stack([entries * entries % 1, *values])
        drawn = ~np.isnan(rows).any(axis=1)
        profiles, place = np.unique(rows[drawn], axis=0, return_inverse=True)
        if len(profiles) > size or entry.chance == 1:
            profile = np.full(len(rows), NOT_DRAWN)
            profile[drawn] = np.where(place < size, place, NOT_DRAWN).ravel()
            return Sample(cells, profile, profiles[:size, 1:], len(profiles) <= size)
        # Many rows share a profile, or lack a value.
        entry = replace(entry, chance=min(entry.chance * _SPARE * (size + 3) / (len(profiles) + 3), 1.0))


def _entry(batch: Batch, survey: Cells, columns: tuple[str, ...], seed: int, chance: float) -> _Entry:
    generator, terms = random.Random(seed), []
    for column in columns:
        weight = _MAGNITUDE * (1 + generator.random()) / len(columns)
        if bounds := span(survey, column):
            low, high = bounds
            terms.append(_Term(column, weight / max(high - low, 1e-100) if high > low else 0.0, low))
        else:
            spellings = survey.rows_by_value(Bands(column), truth_values(survey, column, yes_no=True) == 1)
            terms.append(_Term(column, weight if spellings else 0.0, yes=tuple(spellings) or ("yes",)))
    filters = batch.condition_need(*batch.definitions.data.where).keys
    scope = tuple((key, tuple(survey.rows_by_value(key))) for key in filters)
    return _Entry(columns[0], tuple(terms), _MAGNITUDE * (1 + generator.random()), scope, chance)
