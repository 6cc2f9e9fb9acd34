"""`keep: furthest`: a person's rows merged into one, with the best of their outcomes.

The rows are counted and given their meaning as usual. The engine is then told which values have which meaning, as
a rank, and takes each person's highest.
"""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fairness_checks.counting.cells import Cells, Ints
from fairness_checks.counting.conditions import MISSING, NO, WITHDRAWN, YES
from fairness_checks.counting.keys import Key, Need, Total
from fairness_checks.counting.people import among, repeats
from fairness_checks.counting.scanner import Scanner
from fairness_checks.engines.base import Expr
from fairness_checks.errors import DataError
from fairness_checks.reading.reader import Reader
from fairness_checks.wording import counted, listed

# A withdrawal outranks a no, since in a log of events it follows `applied`.
_OUTCOMES = np.array([MISSING, NO, WITHDRAWN, YES])
_MOST_COMBINATIONS = 2_000


class Meaning(NamedTuple):
    """What each cell of rows means, as a code, and the keys that decide it."""

    keys: tuple[Key, ...]
    codes: Ints


class People(NamedTuple):
    """Cells of people, with a code for each cell under every outcome and every answer."""

    cells: Cells
    outcomes: list[Ints]
    answers: list[Ints]


@dataclass(frozen=True)
class Merger:
    """Merges the rows in `scope`, which gives the values of each filtering key that keep a row."""

    scanner: Scanner
    person: tuple[str, ...]
    scope: Mapping[Key, Sequence[Any]]

    def merge(
        self, rows: Cells, outcomes: Sequence[Meaning], answers: Sequence[Meaning], own: Need
    ) -> People:
        """Outcomes take the best state. Answers take any code that is not -1, and they and `own` must not vary."""
        best = [_highest(rows, keys, np.argsort(_OUTCOMES)[states]) for keys, states in outcomes]
        sizes = [int(codes.max()) + 1 for _, codes in answers]
        last = [_highest(rows, keys, codes + 1) for keys, codes in answers]
        first = [
            _highest(rows, keys, np.where(codes < 0, 0, size - codes))
            for (keys, codes), size in zip(answers, sizes, strict=True)
        ]
        cells = self._count(rows, Need((*best, *last, *first)) | own)
        for (keys, _), size, high, low in zip(answers, sizes, last, first, strict=True):
            ranks = _ranks(cells, high)
            if people := cells.rows((ranks > 0) & (ranks - 1 != size - _ranks(cells, low))):
                raise self._differing([key.column for key in keys], f"for {counted(people, 'id')}")
        # A person whose rows differ in something of their own has been counted more than once.
        if own != Need() and cells.rows() != rows.rows() - repeats(
            self.scanner.reader, self.person, self.scope
        ):
            raise self._differing([*(key.column for key in own.keys), *_columns(own.totals)], "for some ids")
        return People(
            cells,
            [_OUTCOMES[_ranks(cells, key)] for key in best],
            [_ranks(cells, key) - 1 for key in last],
        )

    def _count(self, rows: Cells, need: Need) -> Cells:
        place = _Place("", self.person, tuple((key, tuple(values)) for key, values in self.scope.items()))
        cells = self.scanner.cells(Need(tuple(dict.fromkeys((place, *need.keys))), need.totals, self.person))
        if (_ranks(cells, place) == _NO_ID).any():
            raise DataError(
                f"The id ({listed(self.person)}) is blank in some rows, so `keep: furthest` cannot tell whose "
                "they are. Fill it in, or leave them out with "
                f"`where: {{column: {self.person[0]}, present: true}}`."
            )
        return cells.where(_ranks(cells, place) == _IN_SCOPE)

    def _differing(self, columns: Sequence[str], extent: str) -> DataError:
        return DataError(
            f"`keep: furthest` counts each id once, but {' or '.join(map(repr, dict.fromkeys(columns)))} differs "
            f"between rows {extent}. If those are separate applications, add the column that tells them apart, as in "
            f"`id: [{', '.join(self.person)}, requisition]`. If not, correct the rows."
        )


_OUT_OF_SCOPE, _IN_SCOPE, _NO_ID = range(3)


@dataclass(frozen=True)
class _Place(Key):
    """Whether a row is in scope, and has an id."""

    person: tuple[str, ...]
    scope: tuple[tuple[Key, tuple[Any, ...]], ...]

    def expression(self, reader: Reader) -> Expr:
        engine = reader.engine
        no_id = reduce(operator.and_, (engine.is_null(reader.key(column)) for column in self.person))
        place = engine.case((no_id, _NO_ID), otherwise=_IN_SCOPE)
        return (
            engine.case((among(reader, dict(self.scope)), place), otherwise=_OUT_OF_SCOPE)
            if self.scope
            else place
        )


@dataclass(frozen=True)
class _Highest(Key):
    """The highest rank among a person's rows. Each rank from 1 up lists its combinations of the keys' values."""

    keys: tuple[Key, ...]
    ranks: tuple[tuple[int, tuple[tuple[Any, ...], ...]], ...]
    highest_of_person = True

    def expression(self, reader: Reader) -> Expr:
        branches = [(self._is_any(reader, combinations), rank) for rank, combinations in self.ranks]
        return reader.engine.case(*branches, otherwise=0)

    def _is_any(self, reader: Reader, combinations: Sequence[tuple[Any, ...]]) -> Expr:
        by_the_rest: dict[tuple[Any, ...], list[Any]] = {}
        for first, *rest in combinations:
            by_the_rest.setdefault(tuple(rest), []).append(first)
        tests = [
            among(reader, dict(zip(self.keys, [firsts, *([value] for value in rest)], strict=True)))
            for rest, firsts in by_the_rest.items()
        ]
        return reduce(operator.or_, tests)


def _highest(rows: Cells, keys: tuple[Key, ...], ranks: Ints) -> _Highest:
    table = np.unique(np.column_stack([ranks, *(rows[key].codes for key in keys)]), axis=0)
    if len(table) > _MOST_COMBINATIONS:
        raise DataError(
            f"`keep: furthest` takes up to {_MOST_COMBINATIONS:,} different values in a group or an outcome, and "
            f"{listed(key.column for key in keys)} has {len(table):,}. Use a column with fewer."
        )
    by_rank: dict[int, list[tuple[Any, ...]]] = {}
    for rank, *codes in table.tolist():
        values = tuple(rows[key].values[code] for key, code in zip(keys, codes, strict=True))
        by_rank.setdefault(rank, []).append(values)
    # Rank 0 is whatever is left, and is listed only where there is no other.
    ranked = [(rank, tuple(values)) for rank, values in by_rank.items() if rank or len(by_rank) == 1]
    return _Highest(keys[0].column, keys, tuple(ranked))


def _ranks(cells: Cells, key: Key) -> Ints:
    return cells[key].map(int)


def _columns(totals: Sequence[Total]) -> list[str]:
    return [column for total in totals for column in total.columns]
