"""Outcomes given as totals: a row says how many of its people were selected, or at what rate.

The engine adds them up. Each cell is then divided into those who met the condition and those who did not, so that
no check can tell the table from one of single people.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairness_checks.counting.cells import Cells, Ints, Mask
from fairness_checks.counting.conditions import MISSING, NO, YES, range_cuts
from fairness_checks.counting.keys import Bands, Key, Need, Total
from fairness_checks.counting.values import values_found
from fairness_checks.counting.weights import CountColumn, refuse_suppressed
from fairness_checks.engines.base import Expr
from fairness_checks.errors import DataError
from fairness_checks.labels import NO_OUTCOME_SPELLINGS, label_key, spelling
from fairness_checks.policy.conditions import Condition, Filter, Stage
from fairness_checks.reading.numbers import Notation, Sign, unclear_percent
from fairness_checks.reading.reader import Reader
from fairness_checks.wording import counted

_NOT_GIVEN = -1
# A half rounds up, even where floats make 0.35 of 10 a little under 3.5.
_HALF = 0.5 + 1e-9


class Portions:
    """The columns of people: the policy's `count`, and those of its outcomes that are totals."""

    def __init__(self, reader: Reader, count: str, outcomes: Sequence[Condition]) -> None:
        self._reader = reader
        self._count = count
        self._outcomes = [each for each in outcomes if each.is_total and reader.has(each.column)]
        names = [count, *(each.column for each in self._outcomes if not each.is_rate)]
        self._columns = {name: CountColumn.guess(reader, name) for name in names}

    def weighted(self, need: Need) -> Need:
        """The need, with all that `weigh` and `divide` read."""
        need = self._everyone.weighted(need)
        for outcome in self._outcomes:
            if outcome.is_rate:
                selected = _Rounded(outcome.column, _full_rate(outcome), self._everyone)
                need |= Need(
                    (_rate_bands(outcome), _UnsummedRate(outcome.column, self._everyone)), (selected,)
                )
            else:
                need |= self._columns[outcome.column].weighted(Need((self._excess(outcome),)))
        return need

    def confirm(self, cells: Cells, in_scope: Mask) -> None:
        """Take up the decimal marks that the rows in scope use. If one is new, they must be counted again."""
        for name, column in self._columns.items():
            self._columns[name] = column.as_written(cells, self._notation(name), in_scope)

    def weigh(self, rows: Cells, in_scope: Mask) -> Cells:
        """The same cells, counting people."""
        return self._everyone.weigh(rows, self._notation(self._count), in_scope)

    def divide(self, rows: Cells, in_scope: Mask) -> tuple[Cells, Ints]:
        """The people in cells that each have one outcome, and the cell that each came from. None is empty."""
        people = self.weigh(rows, in_scope)
        met = {
            outcome: self._by_rate(outcome, rows, people, in_scope)
            if outcome.is_rate
            else self._by_count(outcome, rows, in_scope)
            for outcome in self._outcomes
        }
        for outcome in self._outcomes:
            if not outcome.is_rate:
                self._refuse_excess(outcome, rows, met, people, in_scope)
        # Line each cell's people up, with those who went furthest first, and cut wherever an outcome changes.
        ends = [np.clip(number, 0, people.counts) for number in met.values()]
        cuts = np.sort([np.zeros_like(people.counts), *ends, people.counts], axis=0)
        origin, piece = np.nonzero(np.diff(cuts, axis=0).T)
        first = cuts[piece, origin]
        states: dict[Filter, Ints] = {}
        for outcome, number in met.items():
            favourable = (first < number[origin]) != outcome.is_harm
            states[outcome] = np.where(number[origin] == _NOT_GIVEN, MISSING, np.where(favourable, YES, NO))
        return replace(people.parts(origin, cuts[piece + 1, origin] - first), states=states), origin

    @property
    def _everyone(self) -> CountColumn:
        return self._columns[self._count]

    def _notation(self, column: str) -> Notation:
        """Where everyone is 2.000,0, those selected are not 1 but 1.000."""
        blank = self._reader.blank_notation(column)
        return (
            blank.with_signs([Sign.COMMA])
            if column != self._count and self._everyone.decimal == ","
            else blank
        )

    def _before(self, outcome: Condition) -> Condition | None:
        """The last stage before this one that is a total."""
        earlier = self._outcomes[: self._outcomes.index(outcome)] if isinstance(outcome, Stage) else []
        return next((stage for stage in reversed(earlier) if isinstance(stage, Stage)), None)

    def _excess(self, outcome: Condition) -> _Excess:
        before = self._before(outcome)
        limits = (self._everyone, *([self._columns[before.column]] if before else []))
        return _Excess(outcome.column, self._columns[outcome.column], limits)

    def _by_count(self, outcome: Condition, rows: Cells, in_scope: Mask) -> Ints:
        column = self._columns[outcome.column]
        given = in_scope & ~column.blanks(rows)
        numbers = column.weigh(rows, self._notation(outcome.column), given).counts
        return np.where(given, numbers, _NOT_GIVEN)

    def _by_rate(self, outcome: Condition, rows: Cells, people: Cells, in_scope: Mask) -> Ints:
        key, full = _rate_bands(outcome), _full_rate(outcome)
        given = in_scope & (people.counts > 0)
        given &= ~rows[key].test(lambda band: label_key(band) in NO_OUTCOME_SPELLINGS)
        _refuse_other_rates(rows, key, given, full)
        if self._reader.has_percent_signs(outcome.column) and (full > 1) != self._reader.percent_is_points:
            raise unclear_percent(outcome.column, f"its `range` says that everyone is {full:g}")
        numbers = rows.totals[_Rounded(outcome.column, full, self._everyone)]
        rates = rows[_UnsummedRate(outcome.column, self._everyone)]
        rate = np.array(rates.values, dtype=float)[rates.codes]
        each = np.floor(rate * (people.counts // rows.counts) / full + _HALF)
        numbers = np.where(np.isnan(rate), numbers, each * rows.counts)
        return np.where(given, numbers, _NOT_GIVEN).astype(np.int64)

    def _refuse_excess(
        self, outcome: Condition, rows: Cells, met: dict[Condition, Ints], people: Cells, in_scope: Mask
    ) -> None:
        key, before = self._excess(outcome), self._before(outcome)
        limits = [people.counts, *([met[before]] if before else [])]
        for at, (column, limit) in enumerate(zip(key.limits, limits, strict=True)):
            # The engine compares the counts that it adds up. Any other is the same in all of a cell's rows.
            over = rows[key].map(lambda place: -1 if place is None else int(place)) == at
            over |= (met[outcome] > limit) & (limit != _NOT_GIVEN)
            if (over & in_scope).any():
                raise DataError(
                    f"Column {outcome.column!r} is greater than {column.column!r} in "
                    f"{counted(rows.rows(over & in_scope), 'row')}, but it counts some of the same people. "
                    "Correct those rows, or check that the policy has the columns the right way round."
                )


def _full_rate(outcome: Condition) -> float:
    return outcome.range[1] if outcome.range else 1.0


def _rate_bands(outcome: Condition) -> Bands:
    return Bands(outcome.column, range_cuts((0.0, _full_rate(outcome))), guards=2)


def _refuse_other_rates(rows: Cells, key: Bands, among: Mask, full: float) -> None:
    refuse_suppressed(rows, key, among, f"The rate column {key.column!r}")
    text = among & rows[key].test(lambda band: isinstance(band, str))
    if text.any():
        raise DataError(
            f"The rate column {key.column!r} has text instead of a number in {counted(rows.rows(text), 'row')}: "
            f"{values_found(rows, key, text)}. Correct those rows, or leave them out with `where`."
        )
    outside = among & rows[key].test(lambda band: band != 1)
    if outside.any():
        raise DataError(
            f"The rate column {key.column!r} is outside 0 to {spelling(full)} in "
            f"{counted(rows.rows(outside), 'row')}. If it holds percentages, add `range: [0, 100]` beside `rate`."
        )


@dataclass(frozen=True)
class _Excess(Key):
    """The place of the first of its `limits` that a row's count is over."""

    count: CountColumn
    limits: tuple[CountColumn, ...]

    def expression(self, reader: Reader) -> Expr:
        own = self.count.summed(reader)
        return reader.engine.case(*((own > limit.summed(reader), at) for at, limit in enumerate(self.limits)))

    def variety(self, reader: Reader) -> int:
        return 1


@dataclass(frozen=True)
class _UnsummedRate(Key):
    """The rate of a row whose count the engine does not add up."""

    count: CountColumn

    def expression(self, reader: Reader) -> Expr:
        engine = reader.engine
        return engine.case((engine.is_null(self.count.summed(reader)), reader.number(self.column)))

    def variety(self, reader: Reader) -> int:
        return 1


@dataclass(frozen=True)
class _Rounded(Total):
    """The people that a row's rate stands for."""

    column: str
    full: float
    count: CountColumn
    reduction = "sum"

    def expression(self, reader: Reader) -> Expr:
        people = reader.number(self.column) * self.count.summed(reader) * (1 / self.full)
        return reader.engine.floor(people + _HALF)
