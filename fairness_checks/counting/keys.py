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

_WRITTEN_DATE = (
    "^([0-9]{1,2}[-/.][0-9]{1,2}[-/.]|[0-9]{4}[/.][0-9]{1,2}[/.]|([0-9]{1,2}[^0-9]*)?[A-Za-z]{3}.*[0-9]).*$"
)
_ISO_MOMENT = "^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?(Z|[+]00(:?00)?)?)?$"


@dataclass(frozen=True)
class Key(ABC):
    """A value to group by. A `numeric` key of a value that is not a number is that value's text."""

    column: str
    numeric: ClassVar[bool] = False
    # Where a need merges each person's rows, whether to take their highest value and not keep them apart by it.
    highest_of_person: ClassVar[bool] = False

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
        texts = [each for each in kept if self.numeric and isinstance(each, str)]
        options = [each for each in kept if each is not None and each not in texts]
        kind = reader.kind(self.column) if isinstance(self, Raw) else None
        if kind == "single":
            value, options = engine.as_double(value), [float(np.float32(each)) for each in options]
        tests = [engine.is_in(value, options)] if options else []
        if texts:
            tests.append(engine.is_in(reader.text(self.column), texts))
        if None in kept:
            missing = engine.is_null(engine.as_double(value) if kind in ("double", "single") else value)
            if self.numeric and reader.kind(self.column) == "text":
                text = reader.text(self.column)
                missing = engine.is_null(text) | (text == "")
            tests.append(missing)
        return reduce(operator.or_, tests)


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
    """A date's text, with little or none of its time of day."""

    def expression(self, reader: Reader) -> Expr:
        return reader.dates.text(self.column)

    def variety(self, reader: Reader) -> int:
        return 365


@dataclass(frozen=True)
class Latest(Key):
    """1 on each person's latest row by `column`, 0 on their earlier ones, null where it cannot be ordered."""

    person: tuple[str, ...]

    def expression(self, reader: Reader) -> Expr:
        engine = reader.engine
        person, moment = list(map(reader.key, self.person)), self._moment(reader)
        nobody = reduce(operator.and_, map(engine.is_null, person))
        last = engine.greatest_over(moment, person)
        return engine.case((nobody, 1), (moment < last, 0), (moment == last, 1))

    def _moment(self, reader: Reader) -> Expr:
        engine = reader.engine
        if reader.kind(self.column) != "text":
            return reader.number(self.column)
        if not reader.dates.is_stored(self.column) and reader.holds(self.column, _WRITTEN_DATE):
            return reader.shared(self, lambda: reader.dates.moment(self.column))
        if not reader.holds(self.column, "^[0-9]{4}-.*$"):
            return reader.number(self.column)
        # As text, these keep their fractions of a second.
        text = reader.text(self.column)
        return engine.case((engine.matches(text, _ISO_MOMENT), engine.replace(text, "T", " ")))

    def variety(self, reader: Reader) -> int:
        return 2


@dataclass(frozen=True)
class Total(ABC):
    """A figure computed over each cell's rows. Rows whose value is not a number are left out."""

    reduction: ClassVar[Reduction]

    @property
    def columns(self) -> Sequence[str]:
        """Those that an error may name."""
        return ()

    @abstractmethod
    def expression(self, reader: Reader) -> Expr: ...


@dataclass(frozen=True)
class Least(Total):
    """A column's least number."""

    column: str
    reduction: ClassVar[Reduction] = "min"

    @property
    def columns(self) -> Sequence[str]:
        return [self.column]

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

    @property
    def columns(self) -> Sequence[str]:
        return [column for column, _ in self.factors]

    def expression(self, reader: Reader) -> Expr:
        return reduce(operator.mul, (reader.number(column) - shift for column, shift in self.factors))


@dataclass(frozen=True)
class Need:
    """Keys that must be counted together, with the totals wanted for each cell."""

    keys: tuple[Key, ...] = ()
    totals: tuple[Total, ...] = ()
    # The columns of an id whose rows are merged before they are counted. Such a need shares no scan.
    person: tuple[str, ...] = ()

    def __or__(self, other: Need) -> Need:
        return Need(
            tuple(dict.fromkeys(self.keys + other.keys)), tuple(dict.fromkeys(self.totals + other.totals))
        )

    def covers(self, other: Need) -> bool:
        """Whether cells counted for this need can serve the other."""
        if self.person or other.person:
            return self == other
        return set(other.keys) <= set(self.keys) and set(other.totals) <= set(self.totals)
