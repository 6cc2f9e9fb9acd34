"""DuckDB expressions as text, built with Python's operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from fairness_checks.engines.quoting import literal


def sql_text(value: object) -> str:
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
    def __init__(self, text: str) -> None:
        self.text = text

    __lt__, __le__, __gt__, __ge__ = map(_operator, ("<", "<=", ">", ">="))
    __add__, __sub__, __mul__, __and__, __or__ = map(_operator, ("+", "-", "*", "AND", "OR"))

    def __eq__(self, other: object) -> Any:
        return _operator("=")(self, other)

    def __invert__(self) -> Sql:
        return Sql(f"(NOT {self.text})")


def call(function: str, *arguments: object) -> Sql:
    return Sql(f"{function}({', '.join(map(sql_text, arguments))})")
