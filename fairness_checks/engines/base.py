"""What an engine must do. It knows nothing of policies: it builds expressions and groups by them."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fairness_checks.errors import DataError

# An engine's own expression. Each supports comparisons, + - *, & | and ~ through Python's operators.
Expr = Any
Row = Sequence[Any]
# `single` is a 32-bit float. Whatever is not a number is `text`: it is cast to text before any use but grouping.
Kind = Literal["integer", "double", "single", "text"]
Reduction = Literal["sum", "min", "max"]

PLAIN_NUMBER = r"^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?0*[0-9]{1,3})?$"
# What every engine trims from text, so that a padded number or id reads the same on each.
BLANKS = " \t\n\v\f\r\u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
# The header of a join's last column.
MATCHED = "<matched>"
# 007, 7.0 and 7.00 are the key 7.
PADDED_KEY = "^(0+[0-9]{1,18}|0*[0-9]{1,18}[.]00?)$"
# How many rows are looked at to plan scans. Nothing that steers counting is decided from them.
PEEK_ROWS = 2_000


@dataclass(frozen=True)
class Coded:
    """A key's distinct values, and which of them each cell has."""

    values: Sequence[Any]
    codes: NDArray[np.int32]

    @staticmethod
    def of(values: Sequence[Any]) -> Coded:
        try:
            places = {value: place for place, value in enumerate(dict.fromkeys(values))}
        except TypeError:
            raise DataError(
                "A column that the policy names holds lists or records. Flatten it first."
            ) from None
        return Coded(list(places), np.fromiter(map(places.__getitem__, values), np.int32, len(values)))

    def map(self, meaning: Callable[[Any], int]) -> NDArray[np.int64]:
        """Each cell's meaning, worked out once for each distinct value."""
        return np.array([meaning(value) for value in self.values], dtype=np.int64)[self.codes]

    def test(self, holds: Callable[[Any], object]) -> NDArray[np.bool_]:
        """Whether something holds of each cell, worked out once for each distinct value."""
        return np.array([bool(holds(value)) for value in self.values], dtype=bool)[self.codes]


class Block(NamedTuple):
    """Some of a GROUP BY's rows. `figures` are the number of rows in each cell, then the reductions."""

    keys: Sequence[Coded]
    figures: Sequence[NDArray[np.float64]]

    @staticmethod
    def of(rows: Sequence[Sequence[Any]], keys: int) -> Block:
        columns = list(zip(*rows, strict=True))
        return Block(
            [Coded.of(column) for column in columns[:keys]],
            [np.array(column, dtype=np.float64) for column in columns[keys:]],
        )


class Query(NamedTuple):
    """The parts of one GROUP BY."""

    keys: Sequence[Expr]
    reductions: Sequence[tuple[Reduction, Expr]]


class Engine(ABC):
    """A relation whose columns are known by position, so that no header has to be a valid name."""

    source: str
    headers: Sequence[str]
    delimiter: str | None = None
    source_version: str | None = None

    @abstractmethod
    def column(self, position: int) -> Expr: ...

    @abstractmethod
    def kind(self, position: int) -> Kind: ...

    @abstractmethod
    def as_text(self, value: Expr) -> Expr:
        """Text with BLANKS trimmed off, compared by its exact characters. Dates and times come out in ISO order."""

    @abstractmethod
    def as_double(self, value: Expr) -> Expr:
        """A 64-bit float, with NaN as null: engines disagree on how NaN compares."""

    @abstractmethod
    def as_integer(self, value: Expr) -> Expr: ...

    @abstractmethod
    def replace(self, text: Expr, old: str, new: str) -> Expr: ...

    @abstractmethod
    def substring(self, text: Expr, start: int, length: int) -> Expr:
        """The first character is at 0."""

    @abstractmethod
    def matches(self, text: Expr, pattern: str) -> Expr:
        """Patterns are anchored, and keep to what POSIX, RE2, Java and Rust share."""

    @abstractmethod
    def floor(self, number: Expr) -> Expr: ...

    @abstractmethod
    def is_null(self, value: Expr) -> Expr: ...

    @abstractmethod
    def is_in(self, value: Expr, options: Sequence[Any]) -> Expr:
        """`options` are values that grouping by `value` returned, without null."""

    @abstractmethod
    def case(self, *branches: tuple[Expr, Expr | float], otherwise: Expr | float | None = None) -> Expr:
        """The value of the first branch whose test is true."""

    @abstractmethod
    def greatest_over(self, value: Expr, partition: Sequence[Expr]) -> Expr: ...

    @abstractmethod
    def group(
        self, keys: Sequence[Expr], reductions: Sequence[tuple[Reduction, Expr]], limit: int
    ) -> Iterator[Sequence[Row]]:
        """Batches of at most `limit` rows in all: the keys, the number of rows, the reductions."""

    @abstractmethod
    def head(self, values: Sequence[Expr], rows: int) -> Sequence[Row]: ...

    @abstractmethod
    def merge(self, keys: Sequence[Expr], reductions: Sequence[tuple[Reduction, Expr]]) -> Engine:
        """What `group` would give, left in the engine as a relation that can be counted in turn."""

    @abstractmethod
    def join(self, other: Self, on: tuple[Expr, Expr], keep: tuple[Sequence[int], Sequence[int]]) -> Self:
        """A left join. Its columns are those kept of each side, then one that is null if unmatched."""

    def blocks(
        self, keys: Sequence[Expr], reductions: Sequence[tuple[Reduction, Expr]], limit: int
    ) -> Iterator[Block]:
        """What `group` gives, by column."""
        return (Block.of(rows, len(keys)) for rows in self.group(keys, reductions, limit) if rows)

    def surplus(self, *keys: Expr) -> int:
        """How many rows repeat an earlier row's keys. Those in which all are null do not count."""
        merged = self.merge(keys, [])
        blank = reduce(operator.and_, (merged.is_null(merged.column(at)) for at in range(len(keys))))
        copies = merged.column(len(keys))
        totals = merged.group([merged.case((blank, 1), otherwise=0)], [("sum", copies)], 2)
        return sum(int(rows - people) for batch in totals for is_blank, people, rows in batch if not is_blank)

    def date_number(self, position: int) -> Expr | None:
        """20270131.0 for a column that is stored as dates, where that is quicker than reading its text."""
        return None

    def look_up(self, text: Expr, numbers: Mapping[str, int]) -> Expr | None:
        """Each text's number as a float, or null, in an engine that can find it among thousands at once."""
        return None

    def plain_count(self, text: Expr) -> Expr | None:
        """A float for up to nine bare digits from 1 up, or null, where that is quicker than a pattern."""
        return None

    def group_ahead(self, queries: Iterable[Query], limit: int) -> None:
        """A hint that `blocks` will be asked for each of these, which an engine may answer in one scan."""
        return

    def keep(self, values: Sequence[Expr]) -> None:
        """A hint that several scans will read these values, which an engine may copy if they are slow to get."""
        return

    def read_as_key(self, position: int) -> None:
        """This column holds people's keys, so a decimal in it must not be rounded to a float."""
        return

    def shared(self, value: Expr) -> Expr:
        """The same value, which every row needs several times over."""
        return value

    def parse_number(self, text: Expr) -> Expr:
        """Null unless the value spells a plain number."""
        trimmed = self.as_text(text)
        return self.as_double(self.case((self.matches(trimmed, PLAIN_NUMBER), trimmed)))

    def parse_key(self, text: Expr) -> Expr:
        """A person's key: trimmed, null where blank, and with no padding around a whole number."""
        trimmed = self.shared(self.as_text(text))
        padded = self.matches(trimmed, PADDED_KEY)
        digits = self.case((padded, self.replace(self.replace(trimmed, ".00", ""), ".0", "")))
        return self.case((padded, self.as_text(self.as_integer(digits))), (~(trimmed == ""), trimmed))

    def rank(self, number: Expr, tests: Sequence[Expr]) -> Expr:
        """How many of the tests hold, each implying those before it. Null for a null number."""

        def search(low: int, high: int) -> Expr:
            if low == high:
                return low
            middle = (low + high) // 2
            return self.case((tests[middle], search(middle + 1, high)), otherwise=search(low, middle))

        return self.case((~self.is_null(number), search(0, len(tests))))

    def notes(self) -> Sequence[str]:
        """What reading the source has left out so far."""
        return ()

    def drop_blank_rows(self) -> bool:
        """Stop counting a file's rows that hold nothing at all. True if there were any."""
        return False

    def line_of(self, text: str) -> str | None:
        """Where a cell first holds this text, as 'line 7 of day1.csv', in a source that has lines."""
        return None

    def joined_headers(self, other: Self, keep: tuple[Sequence[int], Sequence[int]]) -> list[str]:
        """The headers of what `join` returns."""
        return [*(self.headers[at] for at in keep[0]), *(other.headers[at] for at in keep[1]), MATCHED]
