"""Counting in a database, through a SQLAlchemy connection."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any

import sqlalchemy as sa

from fairness_checks.engines.base import BLANKS, PLAIN_NUMBER, Row
from fairness_checks.engines.dialects import DECIMAL
from fairness_checks.engines.servers import flavour_of
from fairness_checks.engines.statements import StatementEngine

# Lends a connection for one query, and turns the driver's errors into ours.
Connect = Callable[[], AbstractContextManager[sa.Connection]]
Execute = Callable[[sa.Connection, sa.Select[Any]], sa.CursorResult[Any]]

_BATCH_ROWS = 50_000
_is_plain_number = re.compile(PLAIN_NUMBER).match


class SqlEngine(StatementEngine):
    """`rows` is any FROM clause: a table, or a subquery."""

    def __init__(
        self, connect: Connect, rows: sa.FromClause, source: str, execute: Execute = sa.Connection.execute
    ) -> None:
        self._connect = connect
        self._execute = execute
        # Names come from the database: SQLite reads a mistyped quoted name as a string.
        with connect() as connection:
            super().__init__(flavour_of(connection), rows, source)
            nothing = sa.select(sa.text("*")).select_from(rows).where(sa.false())
            with execute(connection, nothing) as empty:
                description = list(empty.cursor.description)
        self.headers = self._as_written([column[0] for column in description])
        for name, code, _, _, precision, scale, *_ in description:
            declared = self._flavour.type_names.get(code) if isinstance(code, int) else None
            declared = declared or str(code).lower()
            if scale == 0 and declared.isalpha() and DECIMAL.fullmatch(declared):
                declared += f"({precision},0)"
            self._add_column(sa.column(sa.quoted_name(name, quote=True)), declared)

    def _as_written(self, names: list[str]) -> list[str]:
        """The names that the query gave, so that a repeated one is seen to be."""
        if self._flavour.repeat_suffix is None:
            return names
        given = {name.lower() for name in names}
        stems = [re.sub(self._flavour.repeat_suffix, "", name) for name in names]
        return [stem if stem.lower() in given else name for name, stem in zip(names, stems, strict=True)]

    def _batches(self, query: sa.Select[Any]) -> Iterator[Sequence[Row]]:
        with self._connect() as connection:
            if self._flavour.number:
                driver: Any = connection.connection.driver_connection
                # It cannot be defined a second time while the caller has a cursor open.
                with suppress(sqlite3.OperationalError):
                    driver.create_function("fairness_number", 1, _number, deterministic=True)
            # Not streamed: behind a server-side cursor, PostgreSQL gives up its parallel plan.
            with self._execute(connection, query) as result:
                yield from result.partitions(_BATCH_ROWS)


def _number(text: str) -> float | None:
    """SQLite's own cast reads any text as 0, and can miss the nearest float."""
    trimmed = text.strip(BLANKS)
    return float(trimmed) if _is_plain_number(trimmed) else None
