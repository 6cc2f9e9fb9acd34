"""A read-only transaction on one snapshot, or a savepoint in the caller's, and how to stop a query in it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any

import sqlalchemy as sa

Cancel = Callable[[], object]

_SAVEPOINT = "SAVEPOINT fairness_checks"
_POSTGRES_SETTINGS = ("TimeZone = 'UTC'", "DateStyle = 'ISO'", "extra_float_digits = 3")
_MYSQL_IN_TRANSACTION = 1568


def begin(product: str, connection: sa.Connection, undo: ExitStack, *, own: bool) -> Cancel | None:
    """Closing `undo` leaves the connection as it was found. `own` is false of a caller's engine."""
    driver: Any = connection.connection.driver_connection
    if product == "postgresql":
        _begin_on_postgres(connection, driver, undo)
        return getattr(driver, "cancel", None)
    if product == "sqlite":
        _begin_on_sqlite(connection, driver, undo)
        # A caller's SQLite connection may be tied to its thread.
        return driver.interrupt if own else None
    if product in ("mysql", "mariadb"):
        _begin_on_mysql(connection, undo)
        [connection_id] = connection.exec_driver_sql("SELECT CONNECTION_ID()").one()
        return partial(_kill_query, connection.engine, connection_id)
    if not connection.in_transaction():
        undo.callback(connection.rollback)
    return None


def _savepoint(connection: sa.Connection, undo: ExitStack) -> None:
    """Going back to it undoes our settings and our errors, and nothing of the caller's."""
    connection.exec_driver_sql(_SAVEPOINT)
    undo.callback(connection.exec_driver_sql, f"RELEASE {_SAVEPOINT}")
    undo.callback(connection.exec_driver_sql, f"ROLLBACK TO {_SAVEPOINT}")


def _begin_on_postgres(connection: sa.Connection, driver: Any, undo: ExitStack) -> None:
    run = connection.exec_driver_sql
    status = getattr(getattr(driver, "info", None), "transaction_status", None)
    if connection.in_transaction() if status is None else status:
        _savepoint(connection, undo)
        run("SET TRANSACTION READ ONLY")
    else:
        undo.callback(driver.rollback if connection.in_transaction() else connection.rollback)
        if driver.autocommit:
            run("BEGIN")
            undo.callback(run, "ROLLBACK")
        run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
    for setting in _POSTGRES_SETTINGS:
        run(f"SET LOCAL {setting}")


def _begin_on_sqlite(connection: sa.Connection, driver: Any, undo: ExitStack) -> None:
    """Here a subquery cannot write, and a savepoint holds a snapshot inside a transaction or out of one."""
    if not (connection.in_transaction() or driver.in_transaction):
        undo.callback(connection.rollback)
    connection.exec_driver_sql(_SAVEPOINT)
    undo.callback(connection.exec_driver_sql, f"RELEASE {_SAVEPOINT}")


def _begin_on_mysql(connection: sa.Connection, undo: ExitStack) -> None:
    """START TRANSACTION would commit an open one. The server says if there is one by refusing to set a level."""
    run, begun = connection.exec_driver_sql, connection.in_transaction()
    try:
        run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    except sa.exc.DBAPIError as error:
        if _MYSQL_IN_TRANSACTION not in getattr(error.orig, "args", ()):
            raise
        _savepoint(connection, undo)
        return
    if not begun:
        undo.callback(connection.rollback)
    run("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
    undo.callback(run, "ROLLBACK")


def _kill_query(engine: sa.Engine, connection_id: int) -> None:
    """From a pool of its own, since the caller's may have no connection to spare."""
    pool = engine.pool.recreate()
    with suppress(engine.dialect.loaded_dbapi.Error), closing(pool.connect()) as other:
        other.cursor().execute(f"KILL QUERY {connection_id:d}")
    pool.dispose()
