"""The SQL that counts. Subclasses say how a statement reaches the database."""

from __future__ import annotations

import copy
import math
import operator
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import reduce
from typing import Any, Self

import sqlalchemy as sa
from sqlalchemy.sql.visitors import iterate, replacement_traverse

from fairness_checks.engines.base import Engine, Expr, Kind, Reduction, Row
from fairness_checks.engines.dialects import DECIMAL, Flavour
from fairness_checks.engines.fragments import Fragment, spelled
from fairness_checks.engines.literals import written

# Past this, the planner's guess of two groups for each test is no better than its other guess.
_MOST_TESTS_GROUPED = 10
_EVERY_ROW = 2**63 - 1


def _untyped(value: object) -> Expr:
    """Sent and fetched as the driver sees fit, with no cast or conversion by SQLAlchemy."""
    return sa.type_coerce(value, sa.types.NullType())


def _on_decimal(test: Expr, decimal: Expr) -> Expr:
    """The same test without PostgreSQL's slow cast: a decimal's float changes halfway between two floats."""
    edge = test.right.value
    neighbour = math.nextafter(edge, math.inf if test.operator is operator.gt else -math.inf)
    return decimal > sa.cast(sa.literal(str((Decimal(edge) + Decimal(neighbour)) / 2)), sa.Numeric())


class StatementEngine(Engine):
    def __init__(self, flavour: Flavour, rows: sa.FromClause, source: str) -> None:
        self.source = source
        self._flavour = flavour
        self._rows = rows
        self._columns: list[Expr] = []
        self._kinds: list[Kind] = []
        self._shared: dict[Expr, Expr] = {}
        self._rank_tests: dict[Expr, Sequence[Expr]] = {}
        self._decimal_columns: set[Expr] = set()
        self._decimal_behind: dict[Expr, Expr] = {}

    @abstractmethod
    def _batches(self, query: sa.Select[Any]) -> Iterator[Sequence[Row]]: ...

    def _add_column(self, stored: Expr, declared: str) -> None:
        self._columns.append(Fragment(self._flavour.reading(declared), stored))
        self._kinds.append(self._flavour.kind(declared))
        if DECIMAL.fullmatch(declared):
            self._decimal_columns.add(self._columns[-1])

    def read_as_key(self, position: int) -> None:
        """A decimal that may have a fraction counts as a float, in which long ids would run together."""
        if self._kinds[position] == "double" and self._columns[position] in self._decimal_columns:
            number = self._columns[position]
            whole = Fragment(self._flavour.floor, number)
            self._columns[position] = self.case(
                (whole == number, self._text(whole)), otherwise=self._text(number)
            )
            self._kinds[position] = "text"

    def column(self, position: int) -> Expr:
        return self._columns[position]

    def kind(self, position: int) -> Kind:
        return self._kinds[position]

    def as_text(self, value: Expr) -> Expr:
        trimmed = Fragment(self._flavour.trim, self._text(value), sa.literal(self._flavour.blanks))
        return sa.type_coerce(trimmed, sa.String())

    def as_double(self, value: Expr) -> Expr:
        number = Fragment(self._flavour.without_nan, Fragment(self._flavour.double, value))
        double: Expr = sa.type_coerce(number, sa.Double())
        if value in self._decimal_columns:
            self._decimal_behind[double] = Fragment(self._flavour.without_nan, value)
        return double

    def as_integer(self, value: Expr) -> Expr:
        return sa.type_coerce(Fragment(self._flavour.integer, value), sa.BigInteger())

    def parse_number(self, text: Expr) -> Expr:
        if self._flavour.number is None:
            return self.shared(super().parse_number(text))
        return self.as_double(Fragment(self._flavour.number, text))

    def shared(self, value: Expr) -> Expr:
        """A name for the value. Spelled out at each use, it would outgrow the command line that takes it to dbt."""
        name: Expr = sa.column(f"fairness_checks_{len(self._shared)}", value.type)
        self._shared[name] = value
        return name

    def replace(self, text: Expr, old: str, new: str) -> Expr:
        return sa.func.replace(text, old, new, type_=sa.String())

    def prefix(self, text: Expr, length: int) -> Expr:
        return sa.func.substr(text, 1, length, type_=sa.String())

    def matches(self, text: Expr, pattern: str) -> Expr:
        return Fragment(self._flavour.matches, text, sa.literal(self._flavour.pattern(pattern)))

    def floor(self, number: Expr) -> Expr:
        return sa.type_coerce(Fragment(self._flavour.floor, number.self_group()), sa.Double())

    def is_null(self, value: Expr) -> Expr:
        return value.is_(None)

    def is_in(self, value: Expr, options: Sequence[Any]) -> Expr:
        if not options:
            return sa.false()
        if self._flavour.untyped_options:
            texts = (option if isinstance(option, bytes) else str(option) for option in options)
            return _untyped(value).in_([_untyped(text) for text in texts])
        return value.in_([sa.literal(option) for option in options])

    def case(self, *branches: tuple[Expr, Expr | float], otherwise: Expr | float | None = None) -> Expr:
        return sa.case(*branches, else_=otherwise)

    def rank(self, number: Expr, tests: Sequence[Expr]) -> Expr:
        ranked = super().rank(number, tests)
        if self._flavour.groups_by_tests and 0 < len(tests) <= _MOST_TESTS_GROUPED:
            decimal = self._decimal_behind.get(number)
            self._rank_tests[ranked] = tests if decimal is None else [_on_decimal(t, decimal) for t in tests]
        return ranked

    def greatest_over(self, value: Expr, partition: Expr) -> Expr:
        return sa.func.max(value).over(partition_by=Fragment(self._flavour.partition, partition))

    def group(
        self, keys: Sequence[Expr], reductions: Sequence[tuple[Reduction, Expr]], limit: int
    ) -> Iterator[Sequence[Row]]:
        # PostgreSQL expects a CASE to have as many values as the score in it, and then sorts every row.
        # It knows that a comparison has two, so it groups by those and adds them up afterwards.
        parts = [self._rank_tests.get(key, [key]) for key in keys]
        flat = [part for key_parts in parts for part in key_parts]
        keyed = list(self._select([*flat, *(value for _, value in reductions)]).subquery("keyed").c)
        grouped, values = keyed[: len(flat)], keyed[len(flat) :]
        remaining = iter(grouped)
        shown = [
            reduce(operator.add, (sa.cast(next(remaining), sa.Integer()) for _ in key_parts))
            if key in self._rank_tests
            else next(remaining)
            for key, key_parts in zip(keys, parts, strict=True)
        ]
        totals = [getattr(sa.func, name)(value) for (name, _), value in zip(reductions, values, strict=True)]
        outputs = (output.label(f"r{at}") for at, output in enumerate([*shown, sa.func.count(), *totals]))
        return self._batches(sa.select(*outputs).group_by(*grouped).limit(limit))

    def head(self, values: Sequence[Expr], rows: int) -> Sequence[Row]:
        return self._fetch(self._select(values).limit(rows))

    def surplus(self, key: Expr) -> int:
        [keyed] = self._select([key]).subquery("keyed").c
        repeats = sa.func.count(keyed) - sa.func.count(keyed.distinct())
        return int(self._fetch(sa.select(repeats.label("repeats")))[0][0])

    def join(self, other: Self, on: tuple[Expr, Expr], keep: tuple[Sequence[int], Sequence[int]]) -> Self:
        left = self._select([on[0], *map(self.column, keep[0])]).subquery("decisions")
        digests = [Fragment(self._flavour.digest, on[1])] if self._flavour.digest else []
        people = other._select([on[1], *map(other.column, keep[1]), sa.literal_column("1"), *digests])
        # With a limit it is stored and indexed. Merged into the join, it would be read again for each row.
        right = (people.limit(_EVERY_ROW) if digests else people).subquery("people")
        match = left.c[0] == right.c[0]
        if self._flavour.digest:
            match &= Fragment(self._flavour.digest, left.c[0]) == right.c[len(right.c) - 1]
        columns = [*list(left.c)[1:], *list(right.c)[1 : len(keep[1]) + 2]]
        joined = copy.copy(self)
        joined.headers = self.joined_headers(other, keep)
        joined._shared = {}
        joined._columns = [sa.column(f"c{at}") for at in range(len(columns))]
        joined._kinds = [*map(self.kind, keep[0]), *map(other.kind, keep[1]), "integer"]
        joined._rows = (
            sa.select(*(column.label(f"c{at}") for at, column in enumerate(columns)))
            .select_from(left.outerjoin(right, match))
            .subquery("joined")
        )
        return joined

    def _text(self, value: Expr) -> Expr:
        return Fragment(self._flavour.text, value)

    def _select(self, values: Sequence[Expr]) -> sa.Select[Any]:
        labelled = (self._sendable(value).label(f"v{at}") for at, value in enumerate(values))
        return sa.select(*labelled).select_from(self._rows_for(values))

    def _rows_for(self, values: Sequence[Expr]) -> sa.FromClause:
        """The rows, with a column for each shared value in these. Each is added after those that it uses."""
        rows, waiting = self._rows, self._shared_in(values)
        while waiting:
            ready = [
                name
                for name, value in self._shared.items()
                if name in waiting and waiting.isdisjoint(self._shared_in([value]))
            ]
            columns = (self._sendable(self._shared[name]).label(name.name) for name in ready)
            wider = sa.select(sa.text("*"), *columns).select_from(rows)
            rows = (wider.limit(_EVERY_ROW) if self._flavour.merges_subqueries else wider).subquery(
                f"with{len(waiting)}"
            )
            waiting -= set(ready)
        return rows

    def _shared_in(self, values: Sequence[Expr]) -> set[Expr]:
        direct = {part for value in values for part in iterate(value) if part in self._shared}
        return direct.union(*(self._shared_in([self._shared[name]]) for name in direct))

    def _sendable(self, value: Expr) -> Expr:
        return _untyped(replacement_traverse(value, {}, self._sent))

    def _sent(self, element: Any, **_: Any) -> Any:
        """What stands in for a value that cannot be bound as it is."""
        if not isinstance(element, sa.BindParameter):
            return None
        flavour, value = self._flavour, element.value
        if isinstance(value, float) and flavour.floats_as_text:
            digits = sa.literal(repr(float(value)).replace("inf", flavour.infinity))
            return Fragment(flavour.double, digits if flavour.binds else self._sent(digits))
        return None if flavour.binds else spelled(written(value, flavour.string))

    def _fetch(self, query: sa.Select[Any]) -> Sequence[Row]:
        return [row for batch in self._batches(query) for row in batch]
