"""From a URL to one connection for a whole run: read-only, on one snapshot, and left as it was found."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import sqlalchemy as sa

from fairness_checks.engines.cancel import wait_for
from fairness_checks.engines.servers import PACKAGES, database_of, require_supported
from fairness_checks.engines.sql import SqlEngine, Verbatim
from fairness_checks.errors import PolicyError
from fairness_checks.policy.source import Location
from fairness_checks.secrets import escape_password, redact
from fairness_checks.sources.databases.errors import explained
from fairness_checks.sources.databases.urls import describe, from_clause, not_a_url

if TYPE_CHECKING:
    from fairness_checks.engines.duckdb import Progress

# Without these, libpq waits for minutes on a dead host and for hours on a dropped link.
_LIBPQ_DEFAULTS = {"connect_timeout": "30", "keepalives_idle": "60", "application_name": "fairness-checks"}
_LIBPQ_VARIABLES = {"connect_timeout": "PGCONNECT_TIMEOUT", "application_name": "PGAPPNAME"}
_DRIVER_PACKAGES = {"psycopg": "psycopg[binary]", "psycopg2": "psycopg2-binary", "mysqldb": "mysqlclient"}


Cancel = Callable[[], object]

_SAVEPOINT = "SAVEPOINT fairness_checks"
_POSTGRES_SETTINGS = ("TimeZone = 'UTC'", "DateStyle = 'ISO'", "extra_float_digits = 3")
_MYSQL_IN_TRANSACTION = 1568


def sqlite_engine(path: Path) -> sa.Engine:
    """An engine that can only read the file."""

    def connect() -> sqlite3.Connection:
        return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, check_same_thread=False)

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)


def server_engine(location: str, name: str) -> sa.Engine:
    """An engine for a server's URL, with the usual driver if it names none. `name` is the URL as it may be shown."""
    url = _parse(location, name)
    database, _, driver = url.drivername.lower().partition("+")
    if database == "postgres":
        database = "postgresql"
    require_supported(database)
    options = {}
    if database in ("mysql", "mariadb"):
        url = url.set(drivername=f"mysql+{driver or 'pymysql'}", query={"charset": "utf8mb4", **url.query})
        if url.password and url.get_driver_name() == "pymysql":
            # Given text, PyMySQL would send Latin-1.
            options["password"] = url.password.encode()
    elif database == "postgresql":
        driver = driver or _installed_psycopg()
        url = url.set(drivername=f"postgresql+{driver}")
        if driver in ("psycopg", "psycopg2"):
            url = _with_libpq_defaults(url)
    try:
        if url.get_dialect().is_async:
            raise PolicyError(f"{name} names an asynchronous driver. Take +{driver} out of the URL.")
        return sa.create_engine(url, connect_args=options, poolclass=sa.NullPool)
    except (ImportError, sa.exc.NoSuchModuleError):
        package = _DRIVER_PACKAGES.get(driver, driver) or PACKAGES[database]
        raise PolicyError(f"The driver for {name} is not installed. Run: pip install '{package}'") from None


def _parse(location: str, name: str) -> sa.URL:
    try:
        url = sa.make_url(escape_password(location))
    except (sa.exc.ArgumentError, ValueError):
        raise not_a_url(name) from None
    # A password that slipped into another part would be sent to the server, which quotes it back.
    other_parts = sa.URL.create(url.drivername, url.username, None, url.host, url.port, url.database)
    written = unquote(str(other_parts))
    if redact(written) != written:
        raise not_a_url(name)
    return url


def _installed_psycopg() -> str:
    return "psycopg2" if find_spec("psycopg2") and not find_spec("psycopg") else "psycopg"


def _with_libpq_defaults(url: sa.URL) -> sa.URL:
    """Each default that neither the URL nor the environment sets."""
    for key, value in _LIBPQ_DEFAULTS.items():
        if key not in url.query and _LIBPQ_VARIABLES.get(key, key) not in os.environ:
            url = url.update_query_dict({key: value})
    return url


class Session:
    """Opens tables and queries on one connection, until `cleanup` closes.

    `name` is given for an engine that was made for this run, and not for a caller's own.
    """

    def __init__(
        self,
        target: sa.Engine | sa.Connection,
        cleanup: ExitStack,
        progress: Progress | None,
        name: str | None = None,
    ) -> None:
        require_supported(target.dialect.name)
        self._url = target.engine.url
        self._name = name or redact(self._url.render_as_string())
        self._progress = progress
        self._undo = ExitStack()
        with explained(self._name, self._url, connecting=True):
            self._connection = target.connect() if isinstance(target, sa.Engine) else target
        cleanup.callback(self._finish)
        if self._connection is not target:
            self._undo.callback(self._connection.close)
        with explained(self._name, self._url):
            self._cancel = _begin(self._connection, self._undo, own=bool(name))

    def open(self, location: Location) -> SqlEngine:
        rows = from_clause(location, self._quote, self._escape)
        source = describe(location, self._name)

        @contextmanager
        def connect() -> Iterator[sa.Connection]:
            with explained(source, self._url):
                yield self._connection

        return SqlEngine(connect, Verbatim(rows), source, self._execute)

    def _quote(self, name: str, quoted: bool) -> str:
        """A name that the user left bare is quoted only if it has to be."""
        return self._connection.dialect.identifier_preparer.quote(sa.quoted_name(name, quoted or None))

    def _escape(self, query: str) -> str:
        marks_parameters = self._connection.dialect.paramstyle in ("format", "pyformat")
        return query.replace("%", "%%") if marks_parameters else query

    def _execute(self, connection: sa.Connection, query: sa.Select[Any]) -> sa.CursorResult[Any]:
        if self._cancel is None:
            return connection.execute(query)
        return wait_for(lambda: connection.execute(query), self._cancel, self._report_progress)

    def _report_progress(self) -> None:
        if self._progress:
            self._progress(None)

    def _finish(self) -> None:
        # On a lost connection there is nothing left to undo, and the first error is the one to report.
        with suppress(sa.exc.SQLAlchemyError, self._connection.dialect.loaded_dbapi.Error):
            self._undo.close()


def _begin(connection: sa.Connection, undo: ExitStack, *, own: bool) -> Cancel | None:
    """Begin a read-only transaction on one snapshot, or a savepoint in the caller's, and say how to stop a query.

    Closing `undo` leaves the connection as it was found. `own` is false of a caller's engine.
    """
    database = database_of(connection)
    driver: Any = connection.connection.driver_connection
    if database == "postgresql":
        _begin_on_postgres(connection, driver, undo)
        return getattr(driver, "cancel", None)
    if database == "sqlite":
        _begin_on_sqlite(connection, driver, undo)
        # A caller's SQLite connection may be tied to its thread.
        return driver.interrupt if own else None
    if database in ("mysql", "mariadb"):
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
    # The driver knows of a transaction that was begun behind SQLAlchemy's back.
    in_transaction = connection.in_transaction() if status is None else bool(status)
    if in_transaction:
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
    run = connection.exec_driver_sql
    begun = connection.in_transaction()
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
    """Stop MySQL's query from a pool of its own, since the caller's may have no connection to spare."""
    pool = engine.pool.recreate()
    with suppress(engine.dialect.loaded_dbapi.Error), closing(pool.connect()) as other:
        other.cursor().execute(f"KILL QUERY {connection_id:d}")
    pool.dispose()
