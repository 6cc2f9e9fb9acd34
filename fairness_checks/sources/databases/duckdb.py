"""DuckDB database files, attached read-only. The lock that this takes keeps writers out for the whole run."""

from __future__ import annotations

from contextlib import ExitStack
from functools import partial
from pathlib import Path

import duckdb

from fairness_checks.engines.duckdb import DuckEngine, Progress
from fairness_checks.engines.duckdb_sql import exact_columns, identifier, literal
from fairness_checks.engines.opened import Opened
from fairness_checks.errors import DataError, FairnessError, SourceUnavailableError
from fairness_checks.policy.source import Location
from fairness_checks.secrets import without_values
from fairness_checks.sources.databases.urls import bracketed, describe, from_clause

_IN_USE = ("Could not set lock", "file handle conflict", "with a different configuration")


class DuckFile:
    """Opens the tables and queries of one database file. `name` is its path as it may be shown."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        cleanup: ExitStack,
        path: Path,
        name: str,
        progress: Progress | None,
    ) -> None:
        self._connection = connection
        self._name = name
        self._progress = progress
        try:
            # Under its default name, which views such as dbt's spell out.
            connection.execute(f"ATTACH {literal(str(path))} (READ_ONLY, TYPE duckdb)")
            # DuckDB 1.3 notices a writer in this process only on connecting. Closing sooner would drop the lock.
            cleanup.enter_context(duckdb.connect(path, read_only=True))
            attached = connection.execute("SELECT database_name FROM duckdb_databases() WHERE readonly")
            database = attached.fetchall()[0][0]
            connection.execute(f"USE {identifier(database)}; SET TimeZone = 'UTC'")
        except duckdb.Error as error:
            raise _explain(name, error, of_rows=False) from None

    def open(self, location: Location) -> DuckEngine:
        source = describe(location, self._name)
        rows = f"SELECT * FROM {from_clause(location, lambda name, _: identifier(name))}"
        try:
            relation = self._connection.sql(rows)
            # A subquery renames a repeated column, and a query in brackets does not.
            written = self._connection.sql(bracketed(location.query)) if location.query else relation
        except duckdb.Error as error:
            raise _explain(source, error, of_rows=False) from None
        columns = exact_columns(relation.types)
        opened = Opened(
            sql=f"SELECT {columns} FROM ({rows})", headers=written.columns, explain=partial(_explain, source)
        )
        return DuckEngine(self._connection, opened, source, self._progress)


def _explain(source: str, error: Exception, *, of_rows: bool = True) -> FairnessError:
    """Until rows are read, whatever DuckDB quotes is a name."""
    cause = without_values(str(error), known="" if of_rows else str(error))
    if any(words in cause for words in _IN_USE):
        return SourceUnavailableError(
            f"Could not open {source}: {cause}. Close the connection that has it open."
        )
    return DataError(
        f"Could not read {source}: {cause}. Check the file, and the policy's `table` or `query`."
    )
