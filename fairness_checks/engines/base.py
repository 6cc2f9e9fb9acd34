"""What an engine must do. It knows nothing of policies: it builds expressions and groups by them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self

from fairness_checks.engines.blocks import Block

# An engine's own expression. Each supports comparisons, + - *, & | and ~ through Python's operators.
Expr = Any
Row = Sequence[Any]
# `single` is a 32-bit float. Whatever is not a number is `text`: it is cast to text before any use but grouping.
Kind = Literal["integer", "double", "single", "text"]
Reduction = Literal["sum", "min", "max"]

PLAIN_NUMBER = r"^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?0*[0-9]{1,3})?$"
# What every engine trims from text, so that a padded number or id reads the same on each.
BLANKS = " \t\n\v\f\r\u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
MATCHED = "<matched>"
# How many rows are looked at to plan scans. Nothing that steers counting is decided from them.
PEEK_ROWS = 2_000


class Engine(ABC):
    """A relation whose columns are known by position, so that no header has to be a valid name."""

    source: str
    headers: Sequence[str]
    notes: Sequence[str] = ()
    delimiter: str | None = None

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
    def prefix(self, text: Expr, length: int) -> Expr: ...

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
    def greatest_over(self, value: Expr, partition: Expr) -> Expr: ...

    @abstractmethod
    def group(
        self, keys: Sequence[Expr], reductions: Sequence[tuple[Reduction, Expr]], limit: int
    ) -> Iterator[Sequence[Row]]:
        """Batches of at most `limit` rows in all: the keys, the number of rows, the reductions."""

    @abstractmethod
    def head(self, values: Sequence[Expr], rows: int) -> Sequence[Row]: ...

    @abstractmethod
    def surplus(self, key: Expr) -> int:
        """How many rows repeat an earlier row's key. Nulls do not count."""

    @abstractmethod
    def join(self, other: Self, on: tuple[Expr, Expr], keep: tuple[Sequence[int], Sequence[int]]) -> Self:
        """A left join. Its columns are those kept of each side, then one that is null if unmatched."""

    def blocks(
        self, keys: Sequence[Expr], reductions: Sequence[tuple[Reduction, Expr]], limit: int
    ) -> Iterator[Block]:
        """What `group` gives, by column."""
        return (Block.of(rows, len(keys)) for rows in self.group(keys, reductions, limit) if rows)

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

    def rank(self, number: Expr, tests: Sequence[Expr]) -> Expr:
        """How many of the tests hold, each implying those before it. Null for a null number."""

        def search(low: int, high: int) -> Expr:
            if low == high:
                return low
            middle = (low + high) // 2
            return self.case((tests[middle], search(middle + 1, high)), otherwise=search(low, middle))

        return self.case((~self.is_null(number), search(0, len(tests))))

    def drop_blank_rows(self) -> bool:
        """Stop counting a file's rows that hold nothing at all. True if there were any."""
        return False

    def line_of(self, text: str) -> str | None:
        """Where a cell first holds this text, as 'line 7 of day1.csv', in a source that has lines."""
        return None

    def joined_headers(self, other: Self, keep: tuple[Sequence[int], Sequence[int]]) -> list[str]:
        return [*(self.headers[at] for at in keep[0]), *(other.headers[at] for at in keep[1]), MATCHED]
