"""DuckDB's expressions and GROUP BYs, written as SQL text. Nothing here runs a query."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from fairness_checks.engines.base import BLANKS, PADDED_KEY, PLAIN_NUMBER, Engine, Query


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_text(value: object) -> str:
    """An expression or a Python value, as SQL."""
    if isinstance(value, Sql):
        return value.text
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return f"'{value!r}'::DOUBLE"
    return str(value) if isinstance(value, int) else literal(str(value))


def _operator(symbol: str) -> Callable[[Sql, object], Any]:
    return lambda left, right: Sql(f"({left.text} {symbol} {sql_text(right)})")


class Sql:
    """An expression, which Python's operators combine."""

    def __init__(self, text: str) -> None:
        self.text = text

    __lt__, __le__, __gt__, __ge__ = map(_operator, ("<", "<=", ">", ">="))
    __add__, __sub__, __mul__, __and__, __or__ = map(_operator, ("+", "-", "*", "AND", "OR"))

    def __eq__(self, other: object) -> Any:
        return _operator("=")(self, other)

    def __invert__(self) -> Sql:
        return Sql(f"(NOT {self.text})")


def call(function: str, *arguments: object) -> Sql:
    """A call of one of DuckDB's functions."""
    return Sql(f"{function}({', '.join(map(sql_text, arguments))})")


def projection(query: Query) -> str:
    """A query's keys and values as the columns k0, k1, ... and v0, v1, ..."""
    keys = [f"{key.text} AS k{at}" for at, key in enumerate(query.keys)]
    values = [f"{value.text} AS v{at}" for at, (_, value) in enumerate(query.reductions)]
    return ", ".join([*keys, *values])


def group_by(query: Query, relation: str, limit: int | None = None) -> str:
    """A SELECT of the keys, the number of rows as t0, and the reductions as t1, t2, ..."""
    keys = ", ".join(f"k{at}" for at in range(len(query.keys)))
    totals = "".join(f", {function}(v{at}) AS t{at + 1}" for at, (function, _) in enumerate(query.reductions))
    return (
        f"SELECT {keys}, count(*) AS t0{totals} FROM (SELECT {projection(query)} FROM {relation}) "
        f"GROUP BY {keys}{f' LIMIT {limit}' if limit else ''}"
    )


def grouping_sets(queries: Sequence[Query], table: str) -> tuple[str, list[str]]:
    """One SELECT that counts `rows` for every query, and for each, the SELECT of its own cells.

    The second kind read the answer to the first from `table`, and give the columns that `group_by` would.
    """
    keys = {key.text: key for query in queries for key in query.keys}
    names = {text: f"k{at}" for at, text in enumerate(keys)}
    sets: dict[int, str] = {}
    parts = []
    for query in queries:
        own = [names[key.text] for key in query.keys]
        # GROUPING() has a bit for each key, which is 1 in the cells of a set that lacks it.
        absent = int("".join("0" if name in own else "1" for name in names.values()), 2)
        sets[absent] = f"({', '.join(own)})"
        columns = ", ".join(f"{name} AS k{at}" for at, name in enumerate(own))
        parts.append(f"SELECT {columns}, t0 FROM {table} WHERE absent = {absent}")
    every_key = ", ".join(names.values())
    together = (
        f"SELECT {every_key}, count(*) AS t0, GROUPING({every_key}) AS absent "
        f"FROM (SELECT {projection(Query(list(keys.values()), ()))} FROM rows) "
        f"GROUP BY GROUPING SETS ({', '.join(sets.values())})"
    )
    return together, parts


def _has_plain_ends(text: Sql, lowest: str = "!") -> Sql:
    """True only if the first and last characters are visible ASCII, and the first is `lowest` or above."""
    last_is_plain = Sql(f"({text.text}[-1] BETWEEN '!' AND '~')")
    plain: Sql = (text >= lowest) & (text < "~") & last_is_plain
    return plain


class DuckExpressions(Engine):
    """The half of the DuckDB engine that builds expressions."""

    def __init__(self) -> None:
        # For each layer of subqueries, the names of the shared values that it adds, by their SQL.
        self._layers: list[dict[str, str]] = []

    def shared(self, value: Sql) -> Sql:
        """A name for the value, or DuckDB would work it out again in every branch of every CASE.

        A name's first number is its layer of subqueries, which lies above those of the names that it uses.
        """
        used = [depth for depth in range(len(self._layers)) if f"shared{depth}_" in value.text]
        if (depth := max(used, default=-1) + 1) == len(self._layers):
            self._layers.append({})
        layer = self._layers[depth]
        return Sql(layer.setdefault(value.text, f"shared{depth}_{len(layer)}"))

    def _is_shared(self, value: Sql) -> bool:
        return any(value.text in layer.values() for layer in self._layers)

    def _with_shared(self, rows: str, present: Collection[str] = ()) -> str:
        """A SELECT as a subquery, with a column for each shared value that is not `present` in it."""
        relation = f"({rows})"
        for layer in self._layers:
            added = "".join(f", {text} AS {name}" for text, name in layer.items() if name not in present)
            relation = f"(SELECT *{added} FROM {relation})"
        return relation

    def as_text(self, value: Sql) -> Sql:
        text = Sql(f"({value.text}::VARCHAR)")
        # Trimming a set of characters is slow, and most values start and end with one that is plainly not in it.
        return self.case((_has_plain_ends(text) | (text == ""), text), otherwise=call("trim", text, BLANKS))

    def as_double(self, value: Sql) -> Sql:
        # Not nullif: Parquet's statistics leave NaN out, so DuckDB would optimise that test away.
        number = Sql(f"{value.text}::DOUBLE")
        return self.shared(self.case((~call("isnan", number), number)))

    def as_integer(self, value: Sql) -> Sql:
        return Sql(f"{value.text}::BIGINT")

    def parse_number(self, text: Sql) -> Sql:
        """DuckDB's cast is far quicker than the pattern, but also takes 1_0, +-1, inf and 1e-9999."""
        text = self.shared(text)
        spelled = Sql(f"{text.text}::VARCHAR")
        cast = self.shared(Sql(f"TRY_CAST({spelled.text} AS DOUBLE)"))
        trimmed = self.as_text(text)
        by_pattern = self.case((self.matches(trimmed, PLAIN_NUMBER), Sql(f"{trimmed.text}::DOUBLE")))
        number = self.case(
            (call("contains", spelled, "_"), Sql("NULL")),
            ((cast > 0.0) & (cast < math.inf), cast),
            ((cast < 0.0) & (cast > -math.inf) & call("starts_with", spelled, "-"), cast),
            otherwise=by_pattern,
        )
        return self.shared(number)

    def look_up(self, text: Sql, numbers: Mapping[str, int]) -> Sql:
        place = f"enum_code(TRY_CAST({text.text} AS ENUM({', '.join(map(literal, numbers))})))"
        return Sql(f"(('{list(numbers.values())}'::BIGINT[])[{place}::BIGINT + 1]::DOUBLE)")

    def plain_count(self, text: Sql) -> Sql:
        spelled = Sql(f"({text.text}::VARCHAR)")
        whole = self.shared(Sql(f"TRY_CAST({spelled.text} AS INTEGER)"))
        is_plain = (whole >= 1) & (whole < 10**9) & (Sql(f"{whole.text}::VARCHAR") == spelled)
        return self.shared(self.case((is_plain, Sql(f"{whole.text}::DOUBLE"))))

    def parse_key(self, text: Sql) -> Sql:
        """Most keys plainly have nothing to take off. Nothing is shared, so only the others are trimmed."""
        spelled, trimmed = Sql(f"({text.text}::VARCHAR)"), self.as_text(text)
        plain = _has_plain_ends(spelled, lowest="1") & ~call("contains", spelled, ".")
        whole = self.as_integer(call("split_part", trimmed, ".", 1))
        return self.case(
            (plain, spelled),
            (self.matches(trimmed, PADDED_KEY), Sql(f"{whole.text}::VARCHAR")),
            (~(trimmed == ""), trimmed),
        )

    def replace(self, text: Sql, old: str, new: str) -> Sql:
        return call("replace", text, old, new)

    def substring(self, text: Sql, start: int, length: int) -> Sql:
        return call("substring", text, start + 1, length)

    def matches(self, text: Sql, pattern: str) -> Sql:
        return call("regexp_matches", text, pattern)

    def floor(self, number: Sql) -> Sql:
        return call("floor", number)

    def is_null(self, value: Sql) -> Sql:
        return Sql(f"({value.text} IS NULL)")

    def is_in(self, value: Sql, options: Sequence[Any]) -> Sql:
        return Sql(f"({value.text} IN ({', '.join(map(sql_text, options))}))")

    def case(self, *branches: tuple[Sql, Sql | float], otherwise: Sql | float | None = None) -> Sql:
        tests = " ".join(f"WHEN {test.text} THEN {sql_text(value)}" for test, value in branches)
        return Sql(f"(CASE {tests} ELSE {sql_text(otherwise)} END)")

    def greatest_over(self, value: Sql, partition: Sequence[Sql]) -> Sql:
        return Sql(f"max({value.text}) OVER (PARTITION BY {', '.join(map(sql_text, partition))})")


def exact_columns(types: Sequence[Any]) -> str:
    """A column's own collation would choose a label's spelling, and take the ids a1 and A1 for one."""
    return ", ".join(
        f'#{at + 1} COLLATE "binary" AS c{at}' if kind.id == "varchar" else f"#{at + 1} AS c{at}"
        for at, kind in enumerate(types)
    )
