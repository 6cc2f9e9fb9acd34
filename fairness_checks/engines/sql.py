"""Counting in a database: the statements, built with SQLAlchemy, and the engine that sends them down a connection."""

from __future__ import annotations

import copy
import math
import operator
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from decimal import Decimal
from functools import reduce
from string import Formatter
from typing import Any, Self

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.expression import TableClause
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.sql.visitors import iterate, replacement_traverse

from fairness_checks.engines.base import Engine, Expr, Kind, Reduction, Row
from fairness_checks.engines.dialects import DECIMAL, Dialect, dialect_of

# Lends a connection for one query, and turns the driver's errors into ours.
Connect = Callable[[], AbstractContextManager[sa.engine.Connection]]
Execute = Callable[[sa.engine.Connection, "sa.sql.Select[Any]"], "sa.engine.CursorResult[Any]"]

_BATCH_ROWS = 50_000
# Past this, the planner's guess of two groups for each test is no better than its other guess.
_MOST_TESTS_GROUPED = 10
# A limit that keeps every row, and stops the planner from merging a subquery into the query around it.
_EVERY_ROW = 2**63 - 1


class Verbatim(TableClause):
    """A FROM clause that is already SQL. Unlike `text()`, it gives colons no meaning."""

    inherit_cache = True


class Fragment(FunctionElement):  # type: ignore[type-arg]  # It is not generic in SQLAlchemy 1.4.
    """A template filled with expressions, whose values stay bound."""

    inherit_cache = False

    def __init__(self, template: str, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.template = template


def spelled(sql: str) -> Fragment:
    """An expression that is already SQL."""
    return Fragment(sql.replace("{", "{{").replace("}", "}}"))


@compiles(Verbatim)
def _compile_verbatim(rows: Verbatim, compiler: SQLCompiler, **options: Any) -> str:
    return str(rows.name)


@compiles(Fragment)
def _compile_fragment(fragment: Fragment, compiler: SQLCompiler, **options: Any) -> str:
    """An argument is compiled at each use, since SQLAlchemy 1.4 lists positional values as it meets them."""
    arguments = list(fragment.clauses)
    sql = ""
    for text, position, _, _ in Formatter().parse(fragment.template):
        sql += text
        if position is not None:
            sql += compiler.process(arguments[int(position)], **options)
    return sql


class StatementEngine(Engine):
    """Builds the SQL that counts. A subclass adds the columns, and says how a statement reaches the database."""

    def __init__(self, dialect: Dialect, rows: sa.sql.FromClause, source: str) -> None:
        self.source = source
        self._dialect = dialect
        self._rows = rows
        self._columns: list[Expr] = []
        self._kinds: list[Kind] = []
        # The value that each shared name stands for.
        self._shared: dict[Expr, Expr] = {}
        # The tests to group by in place of a rank.
        self._rank_tests: dict[Expr, Sequence[Expr]] = {}
        self._decimal_columns: set[Expr] = set()
        # The decimal that a float was cast from.
        self._decimal_behind: dict[Expr, Expr] = {}

    @abstractmethod
    def _batches(self, query: sa.sql.Select[Any]) -> Iterator[Sequence[Row]]: ...

    def _add_column(self, stored: Expr, declared: str) -> None:
        column = Fragment(self._dialect.reading(declared), stored)
        self._columns.append(column)
        self._kinds.append(self._dialect.kind(declared))
        if DECIMAL.fullmatch(declared):
            self._decimal_columns.add(column)

    def read_as_key(self, position: int) -> None:
        """A decimal that may have a fraction counts as a float, in which long ids would run together."""
        number = self._columns[position]
        if self._kinds[position] == "double" and number in self._decimal_columns:
            whole = Fragment(self._dialect.floor, number)
            digits = self.case((whole == number, self._text(whole)), otherwise=self._text(number))
            self._columns[position] = digits
            self._kinds[position] = "text"

    def column(self, position: int) -> Expr:
        return self._columns[position]

    def kind(self, position: int) -> Kind:
        return self._kinds[position]

    def as_text(self, value: Expr) -> Expr:
        trimmed = Fragment(self._dialect.trim, self._text(value), sa.literal(self._dialect.blanks))
        return sa.type_coerce(trimmed, sa.String())

    def as_double(self, value: Expr) -> Expr:
        number = Fragment(self._dialect.without_nan, Fragment(self._dialect.double, value))
        double: Expr = sa.type_coerce(number, sa.Float())
        if value in self._decimal_columns:
            self._decimal_behind[double] = Fragment(self._dialect.without_nan, value)
        return double

    def as_integer(self, value: Expr) -> Expr:
        return sa.type_coerce(Fragment(self._dialect.integer, value), sa.BigInteger())

    def parse_number(self, text: Expr) -> Expr:
        if self._dialect.number is None:
            return self.shared(super().parse_number(text))
        return self.as_double(Fragment(self._dialect.number, text))

    def shared(self, value: Expr) -> Expr:
        """A name for the value. Spelled out at each use, it would outgrow the command line that takes it to dbt."""
        name: Expr = sa.column(f"fairness_checks_{len(self._shared)}", value.type)
        self._shared[name] = value
        return name

    def replace(self, text: Expr, old: str, new: str) -> Expr:
        return sa.func.replace(text, old, new, type_=sa.String())

    def substring(self, text: Expr, start: int, length: int) -> Expr:
        return sa.func.substr(text, start + 1, length, type_=sa.String())

    def matches(self, text: Expr, pattern: str) -> Expr:
        return Fragment(self._dialect.matches, text, sa.literal(self._dialect.pattern(pattern)))

    def floor(self, number: Expr) -> Expr:
        return sa.type_coerce(Fragment(self._dialect.floor, number.self_group()), sa.Float())

    def is_null(self, value: Expr) -> Expr:
        return value.is_(None)

    def is_in(self, value: Expr, options: Sequence[Any]) -> Expr:
        if not options:
            return sa.false()
        if self._dialect.untyped_options:
            texts = (option if isinstance(option, bytes) else str(option) for option in options)
            return _untyped(value).in_([_untyped(text) for text in texts])
        return value.in_([sa.literal(option) for option in options])

    def case(self, *branches: tuple[Expr, Expr | float], otherwise: Expr | float | None = None) -> Expr:
        return sa.case(*branches, else_=otherwise)

    def rank(self, number: Expr, tests: Sequence[Expr]) -> Expr:
        ranked = super().rank(number, tests)
        if self._dialect.groups_by_tests and 0 < len(tests) <= _MOST_TESTS_GROUPED:
            if number in self._decimal_behind:
                tests = [_on_decimal(test, self._decimal_behind[number]) for test in tests]
            self._rank_tests[ranked] = tests
        return ranked

    def greatest_over(self, value: Expr, partition: Sequence[Expr]) -> Expr:
        parts = [Fragment(self._dialect.partition, part) for part in partition]
        return sa.func.max(value).over(partition_by=parts)

    def group(
        self, keys: Sequence[Expr], reductions: Sequence[tuple[Reduction, Expr]], limit: int
    ) -> Iterator[Sequence[Row]]:
        # PostgreSQL expects a CASE to have as many values as the score in it, and then sorts every row.
        # It knows that a comparison has two, so it groups by those and adds them up afterwards.
        parts = [part for key in keys for part in self._rank_tests.get(key, [key])]
        values = [value for _, value in reductions]
        keyed = list(self._select([*parts, *values]).subquery("keyed").c)
        # The subquery's columns are taken in the order in which they were put in.
        columns = iter(keyed)
        outputs: list[Expr] = []
        for key in keys:
            if key in self._rank_tests:
                passed = [sa.cast(next(columns), sa.Integer()) for _ in self._rank_tests[key]]
                outputs.append(reduce(operator.add, passed))
            else:
                outputs.append(next(columns))
        outputs.append(sa.func.count())
        for function, _ in reductions:
            outputs.append(getattr(sa.func, function)(next(columns)))
        counting = sa.select(*_numbered("r", outputs)).group_by(*keyed[: len(parts)])
        return self._batches(counting.limit(limit))

    def head(self, values: Sequence[Expr], rows: int) -> Sequence[Row]:
        return self._fetch(self._select(values).limit(rows))

    def merge(self, keys: Sequence[Expr], reductions: Sequence[tuple[Reduction, Expr]]) -> Self:
        keyed = list(self._select([*keys, *(value for _, value in reductions)]).subquery("unmerged").c)
        own, values = keyed[: len(keys)], keyed[len(keys) :]
        totals = [getattr(sa.func, name)(value) for (name, _), value in zip(reductions, values, strict=True)]
        columns = _numbered("c", [*own, sa.func.count(), *totals])
        return self._over(sa.select(*columns).group_by(*own).subquery("merged"))

    def join(self, other: Self, on: tuple[Expr, Expr], keep: tuple[Sequence[int], Sequence[int]]) -> Self:
        digest = self._dialect.digest
        left = self._select([on[0], *map(self.column, keep[0])]).subquery("decisions")
        # The constant is null in the rows that find no match.
        people: list[Expr] = [on[1], *map(other.column, keep[1]), sa.literal_column("1")]
        digests = [Fragment(digest, on[1])] if digest else []
        selected = other._select([*people, *digests])
        if self._dialect.joins_by_index:
            # With a limit it is stored and indexed. Merged into the join, it would be read again for each row.
            selected = selected.limit(_EVERY_ROW)
        right = selected.subquery("people")
        match = left.c[0] == right.c[0]
        if digest:
            match &= Fragment(digest, left.c[0]) == right.c[len(people)]
        columns = _numbered("c", [*list(left.c)[1:], *list(right.c)[1 : len(people)]])

        joined = self._over(sa.select(*columns).select_from(left.outerjoin(right, match)).subquery("joined"))
        joined.headers = self.joined_headers(other, keep)
        joined._kinds = [*map(self.kind, keep[0]), *map(other.kind, keep[1]), "integer"]
        return joined

    def _over(self, rows: sa.sql.FromClause) -> Self:
        """An engine on the same connection, for a subquery's rows."""
        engine = copy.copy(self)
        engine._rows = rows
        engine._columns = [sa.column(column.name) for column in rows.c]
        engine._shared = {}
        return engine

    def _text(self, value: Expr) -> Expr:
        return Fragment(self._dialect.text, value)

    def _select(self, values: Sequence[Expr]) -> sa.sql.Select[Any]:
        sendable = [self._sendable(value) for value in values]
        return sa.select(*_numbered("v", sendable)).select_from(self._rows_for(values))

    def _rows_for(self, values: Sequence[Expr]) -> sa.sql.FromClause:
        """The rows, with a column for each shared value in these. Each is added after those that it uses."""
        rows = self._rows
        waiting = self._shared_in(values)
        while waiting:
            ready = {
                name: value
                for name, value in self._shared.items()
                if name in waiting and waiting.isdisjoint(self._shared_in([value]))
            }
            columns = [self._sendable(value).label(name.name) for name, value in ready.items()]
            wider = sa.select(sa.text("*"), *columns).select_from(rows)
            if self._dialect.merges_subqueries:
                wider = wider.limit(_EVERY_ROW)
            rows = wider.subquery(f"with{len(waiting)}")
            waiting -= set(ready)
        return rows

    def _shared_in(self, values: Sequence[Expr]) -> set[Expr]:
        """The shared names that these values use, directly or through other shared values."""
        names = set()
        for value in values:
            names |= {part for part in iterate(value) if part in self._shared}
        if names:
            names |= self._shared_in([self._shared[name] for name in names])
        return names

    def _sendable(self, value: Expr) -> Expr:
        """The expression, with every value in it in a form that reaches this database unchanged."""
        return _untyped(replacement_traverse(value, {}, self._stand_in))

    def _stand_in(self, element: Any, **_: Any) -> Any:
        """What replaces a value that cannot be bound as it is. None leaves the element in place."""
        if not isinstance(element, sa.sql.expression.BindParameter):
            return None
        dialect, value = self._dialect, element.value
        if isinstance(value, float) and dialect.floats_as_text:
            digits = repr(float(value)).replace("inf", dialect.infinity)
            text = sa.literal(digits) if dialect.binds else spelled(dialect.literal(digits))
            return Fragment(dialect.double, text)
        return None if dialect.binds else spelled(dialect.literal(value))

    def _fetch(self, query: sa.sql.Select[Any]) -> Sequence[Row]:
        return [row for batch in self._batches(query) for row in batch]


class SqlEngine(StatementEngine):
    """Counts through a SQLAlchemy connection. `rows` is any FROM clause: a table, or a subquery."""

    def __init__(
        self,
        connect: Connect,
        rows: sa.sql.FromClause,
        source: str,
        execute: Execute = sa.engine.Connection.execute,
    ) -> None:
        self._connect = connect
        self._execute = execute
        with connect() as connection:
            super().__init__(dialect_of(connection), rows, source)
            # Names come from the database: SQLite reads a mistyped quoted name as a string.
            with closing(execute(connection, self._over_no_rows(sa.text("*")))) as empty:
                description = list(empty.cursor.description)
        names = [column[0] for column in description]
        types = [self._dialect.declared_type(column) for column in description]
        self.headers = self._dialect.headers(names)
        for name, declared in zip(names, types, strict=True):
            self._add_column(_quoted_column(name), declared)
        for position in self._exact_texts(names, types):
            self._columns[position] = Fragment("{0}", _quoted_column(names[position]))

    def _exact_texts(self, names: Sequence[str], types: Sequence[str]) -> list[int]:
        """The positions of the text columns that need no other collation, and so are better read as they are."""
        copies = Counter(names)
        texts = [at for at, name in enumerate(names) if types[at] == "text" and copies[name] == 1]
        if not (texts and self._dialect.is_exact):
            return []
        columns = _numbered("v", [_quoted_column(names[at]) for at in texts])
        nothing = self._over_no_rows(*columns).subquery("no_rows")
        nulls = sa.select(sa.literal_column("1")).subquery("one_row").outerjoin(nothing, sa.true())
        tests = [Fragment(self._dialect.is_exact, column) for column in nothing.c]
        [answers] = self._fetch(sa.select(*_numbered("r", tests)).select_from(nulls))
        return [at for at, is_exact in zip(texts, answers, strict=True) if is_exact]

    def _over_no_rows(self, *outputs: Expr) -> sa.sql.Select[Any]:
        return sa.select(*outputs).select_from(self._rows).where(sa.false())

    def _batches(self, query: sa.sql.Select[Any]) -> Iterator[Sequence[Row]]:
        with self._connect() as connection:
            if self._dialect.define_functions:
                self._dialect.define_functions(connection.connection.driver_connection)
            # Not streamed: behind a server-side cursor, PostgreSQL gives up its parallel plan.
            with closing(self._execute(connection, query)) as result:
                yield from result.partitions(_BATCH_ROWS)


def _quoted_column(name: str) -> Expr:
    return sa.column(sa.sql.quoted_name(name, quote=True))


def _numbered(prefix: str, values: Sequence[Expr]) -> list[Expr]:
    return [value.label(f"{prefix}{at}") for at, value in enumerate(values)]


def _untyped(value: object) -> Expr:
    """Sent and fetched as the driver sees fit, with no cast or conversion by SQLAlchemy."""
    return sa.type_coerce(value, sa.types.NullType())


def _on_decimal(test: Expr, decimal: Expr) -> Expr:
    """The same test without PostgreSQL's slow cast: a decimal's float changes halfway between two floats."""
    edge = test.right.value
    neighbour = math.nextafter(edge, math.inf if test.operator is operator.gt else -math.inf)
    halfway = (Decimal(edge) + Decimal(neighbour)) / 2
    return decimal > sa.cast(sa.literal(str(halfway)), sa.Numeric())
