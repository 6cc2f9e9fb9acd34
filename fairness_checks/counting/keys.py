"""What an engine can be asked to group by and to total. Each is written once, for every engine."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fairness_checks.engines.base import Expr, Reduction
from fairness_checks.reading.reader import Reader

_ISO_MOMENT = "^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?(Z|[+]00(:?00)?)?)?$"


@dataclass(frozen=True)
class Key(ABC):
    """A value to group by. A `numeric` key of a value that is not a number is that value's text."""

    column: str
    numeric: ClassVar[bool] = False

    @abstractmethod
    def expression(self, reader: Reader) -> Expr: ...

    def variety(self, reader: Reader) -> int:
        """Roughly how many values the key takes, for deciding which keys can share a scan."""
        [values] = reader.peek(self.column)
        distinct = len(set(map(str, values)))
        # A column that is still turning up new values has many more.
        still_new = len(values) > 200 and distinct > len(values) / 2
        return 10 * distinct if still_new else max(distinct, 1)

    def is_among(self, reader: Reader, kept: Sequence[Any]) -> Expr:
        """Whether a row has one of these values of the key, as the count table gives them."""
        engine, value = reader.engine, self.expression(reader)
        # The text that a numeric key found in place of a number is not in the engine's value.
        options = [each for each in kept if each is not None and not (self.numeric and isinstance(each, str))]
        kind = None if self.numeric else reader.kind(self.column)
        if kind == "single":
            value, options = engine.as_double(value), [float(np.float32(each)) for each in options]
        if None not in kept:
            return engine.is_in(value, options)
        missing = engine.is_null(engine.as_double(value) if kind in ("double", "single") else value)
        return missing | engine.is_in(value, options) if options else missing


@dataclass(frozen=True)
class Raw(Key):
    """The value as it is stored."""

    def expression(self, reader: Reader) -> Expr:
        return reader.raw(self.column)


class Cut(NamedTuple):
    """Passed by numbers above `value` and, unless `strict`, by `value` itself."""

    value: float
    strict: bool = False


@dataclass(frozen=True)
class Bands(Key):
    """How many of the ascending cuts a number passes. With no cuts, 0 for any number.

    `guards` of the cuts only catch mistakes, so in sound data they add no cells.
    """

    cuts: tuple[Cut, ...] = ()
    guards: int = field(default=0, compare=False)
    numeric = True

    def expression(self, reader: Reader) -> Expr:
        number = reader.number(self.column)
        # A 32-bit 0.7 is a little under 0.7, and must still meet `at_least: 0.7`.
        stored = np.float32 if reader.kind(self.column) == "single" else float
        edges = [(float(stored(cut.value)), cut.strict) for cut in self.cuts]
        tests = [number > edge if strict else number >= edge for edge, strict in edges]
        return reader.engine.rank(number, tests)

    def variety(self, reader: Reader) -> int:
        return len(self.cuts) - self.guards + 1


@dataclass(frozen=True)
class Grid(Key):
    """Which of `size` equal steps from `low` to `high` holds a number: -1 below, `size` from `high` up."""

    low: float
    high: float
    size: int
    numeric = True

    def expression(self, reader: Reader) -> Expr:
        engine, number = reader.engine, reader.number(self.column)
        scale = min(self.size / (self.high - self.low), 1e300) if self.high > self.low else 0.0
        return engine.case(
            (number < self.low, -1.0),
            (number >= self.high, float(self.size)),
            (number < self.high, engine.floor((number - self.low) * scale)),
        )

    def variety(self, reader: Reader) -> int:
        return self.size + 2


@dataclass(frozen=True)
class Day(Key):
    """The date part of an ISO date or time."""

    def expression(self, reader: Reader) -> Expr:
        return reader.engine.prefix(reader.text(self.column), 10)

    def variety(self, reader: Reader) -> int:
        return 365


@dataclass(frozen=True)
class Latest(Key):
    """1 on each person's latest row by `column`, 0 on their earlier ones, null where it cannot be ordered."""

    person: str

    def expression(self, reader: Reader) -> Expr:
        engine = reader.engine
        person = reader.key(self.person)
        if reader.kind(self.column) == "text" and reader.holds(self.column, "^[0-9]{4}-.*$"):
            text = reader.text(self.column)
            moment = engine.case((engine.matches(text, _ISO_MOMENT), engine.replace(text, "T", " ")))
        else:
            moment = reader.number(self.column)
        last = engine.greatest_over(moment, person)
        return engine.case((engine.is_null(person), 1), (moment < last, 0), (moment == last, 1))

    def variety(self, reader: Reader) -> int:
        return 2


@dataclass(frozen=True)
class Total(ABC):
    """A figure computed over each cell's rows. Rows whose value is not a number are left out."""

    reduction: ClassVar[Reduction]

    @abstractmethod
    def expression(self, reader: Reader) -> Expr: ...


@dataclass(frozen=True)
class Least(Total):
    """A column's least number."""

    column: str
    reduction: ClassVar[Reduction] = "min"

    def expression(self, reader: Reader) -> Expr:
        return reader.number(self.column)


@dataclass(frozen=True)
class Greatest(Least):
    """A column's greatest number."""

    reduction = "max"


@dataclass(frozen=True)
class Sum(Total):
    """The sum of a product of columns, each less a shift that keeps large values from losing precision."""

    factors: tuple[tuple[str, float], ...]
    reduction = "sum"

    def expression(self, reader: Reader) -> Expr:
        return reduce(operator.mul, (reader.number(column) - shift for column, shift in self.factors))


@dataclass(frozen=True)
class Need:
    """Keys that must be counted together, with the totals wanted for each cell."""

    keys: tuple[Key, ...] = ()
    totals: tuple[Total, ...] = ()

    def __or__(self, other: Need) -> Need:
        return Need(
            tuple(dict.fromkeys(self.keys + other.keys)), tuple(dict.fromkeys(self.totals + other.totals))
        )

    def covers(self, other: Need) -> bool:
        """Whether cells counted for this need can serve the other."""
        return set(other.keys) <= set(self.keys) and set(other.totals) <= set(self.totals)
