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


def sqlite_engine(path: Path) -> sa.engine.Engine:
    """An engine that can only read the file."""

    def connect() -> sqlite3.Connection:
        return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, check_same_thread=False)

    return sa.create_engine("sqlite://", creator=connect, poolclass=sa.pool.NullPool)


def server_engine(location: str, name: str) -> sa.engine.Engine:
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
        if driver == "psycopg" and driver not in psycopg_drivers():
            raise PolicyError(
                f"{name} names psycopg 3, which needs SQLAlchemy 2. Take +psycopg out of the URL."
            )
        url = url.set(drivername=f"postgresql+{driver}")
        if driver in ("psycopg", "psycopg2"):
            url = _with_libpq_defaults(url)
    try:
        if url.get_dialect().is_async:
            raise PolicyError(f"{name} names an asynchronous driver. Take +{driver} out of the URL.")
        return sa.create_engine(url, connect_args=options, poolclass=sa.pool.NullPool)
    except (ImportError, sa.exc.NoSuchModuleError):
        package = _DRIVER_PACKAGES.get(driver, driver) or PACKAGES[database]
        raise PolicyError(f"The driver for {name} is not installed. Run: pip install '{package}'") from None


def _parse(location: str, name: str) -> sa.engine.URL:
    try:
        url = sa.engine.make_url(escape_password(location))
    except (sa.exc.ArgumentError, ValueError):
        raise not_a_url(name) from None
    # A password that slipped into another part would be sent to the server, which quotes it back.
    other_parts = sa.engine.URL.create(url.drivername, url.username, None, url.host, url.port, url.database)
    written = unquote(str(other_parts))
    if redact(written) != written:
        raise not_a_url(name)
    return url


def _installed_psycopg() -> str:
    """The newest that is installed, or else the one to install."""
    drivers = psycopg_drivers()
    return next(filter(find_spec, drivers), drivers[0])


def psycopg_drivers() -> list[str]:
    """Those that SQLAlchemy has a dialect for, newest first. 1.4 has none for psycopg 3."""
    from sqlalchemy.dialects import postgresql

    return [driver for driver in ("psycopg", "psycopg2") if hasattr(postgresql, driver)]


def _with_libpq_defaults(url: sa.engine.URL) -> sa.engine.URL:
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
        target: sa.engine.Engine | sa.engine.Connection,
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
            self._connection = target.connect() if isinstance(target, sa.engine.Engine) else target
        cleanup.callback(self._finish)
        with explained(self._name, self._url):
            if self._connection is not target:
                self._undo.callback(self._connection.close)
            elif not self._connection.in_transaction():
                self._connection = _borrowed(self._connection, self._undo)
            self._cancel = _begin(self._connection, self._undo, own=bool(name))

    def open(self, location: Location) -> SqlEngine:
        rows = from_clause(location, self._quote, self._escape)
        source = describe(location, self._name)

        @contextmanager
        def connect() -> Iterator[sa.engine.Connection]:
            with explained(source, self._url):
                yield self._connection

        return SqlEngine(connect, Verbatim(rows), source, self._execute)

    def _quote(self, name: str, quoted: bool) -> str:
        """A name that the user left bare is quoted only if it has to be."""
        return self._connection.dialect.identifier_preparer.quote(sa.sql.quoted_name(name, quoted or None))

    def _escape(self, query: str) -> str:
        marks_parameters = self._connection.dialect.paramstyle in ("format", "pyformat")
        return query.replace("%", "%%") if marks_parameters else query

    def _execute(
        self, connection: sa.engine.Connection, query: sa.sql.Select[Any]
    ) -> sa.engine.CursorResult[Any]:
        if self._cancel is None:
            return connection.execute(query)
        return wait_for(lambda: connection.execute(query), self._cancel, self._report_progress)

    def _report_progress(self) -> None:
        if self._progress:
            self._progress(None)

    def _finish(self) -> None:
        # On a lost connection there is nothing left to undo, and the first error is the one to report.
        with suppress(sa.exc.SQLAlchemyError, _driver_error(self._connection.engine)):
            self._undo.close()


def _borrowed(theirs: sa.engine.Connection, undo: ExitStack) -> sa.engine.Connection:
    """A second handle on the caller's connection, so that a transaction begun on it does not show on theirs.

    SQLAlchemy 1.4 would otherwise stop committing the caller's later statements.
    """
    ours = sa.engine.Connection(theirs.engine, theirs.connection)

    @undo.callback
    def report_a_lost_connection() -> None:
        if ours.invalidated:
            theirs.invalidate()

    return ours


def _enter(connection: sa.engine.Connection) -> Callable[[], None] | None:
    """Begin SQLAlchemy's transaction, unless it has one, and return its rollback.

    Outside one, SQLAlchemy 1.4 answers any error by rolling back the driver's, which may be the caller's work.
    """
    return None if connection.in_transaction() else connection.begin().rollback


def _begin(connection: sa.engine.Connection, undo: ExitStack, *, own: bool) -> Cancel | None:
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
    if rollback := _enter(connection):
        undo.callback(rollback)
    return None


def _savepoint(connection: sa.engine.Connection, undo: ExitStack) -> None:
    """Going back to it undoes our settings and our errors, and nothing of the caller's."""
    connection.exec_driver_sql(_SAVEPOINT)
    undo.callback(connection.exec_driver_sql, f"RELEASE {_SAVEPOINT}")
    undo.callback(connection.exec_driver_sql, f"ROLLBACK TO {_SAVEPOINT}")


def _begin_on_postgres(connection: sa.engine.Connection, driver: Any, undo: ExitStack) -> None:
    run = connection.exec_driver_sql
    status = getattr(getattr(driver, "info", None), "transaction_status", None)
    # The driver knows of a transaction that was begun behind SQLAlchemy's back.
    in_transaction = connection.in_transaction() if status is None else bool(status)
    rollback = _enter(connection)
    if in_transaction:
        _savepoint(connection, undo)
        run("SET TRANSACTION READ ONLY")
    else:
        undo.callback(rollback or driver.rollback)
        if driver.autocommit:
            run("BEGIN")
            undo.callback(run, "ROLLBACK")
        run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
    for setting in _POSTGRES_SETTINGS:
        run(f"SET LOCAL {setting}")


def _begin_on_sqlite(connection: sa.engine.Connection, driver: Any, undo: ExitStack) -> None:
    """Here a subquery cannot write, and a savepoint holds a snapshot inside a transaction or out of one."""
    in_transaction = driver.in_transaction
    rollback = _enter(connection)
    if rollback and not in_transaction:
        undo.callback(rollback)
    connection.exec_driver_sql(_SAVEPOINT)
    undo.callback(connection.exec_driver_sql, f"RELEASE {_SAVEPOINT}")


def _begin_on_mysql(connection: sa.engine.Connection, undo: ExitStack) -> None:
    """START TRANSACTION would commit an open one. The server says if there is one by refusing to set a level."""
    run = connection.exec_driver_sql
    rollback = _enter(connection)
    try:
        run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    except sa.exc.DBAPIError as error:
        if _MYSQL_IN_TRANSACTION not in getattr(error.orig, "args", ()):
            raise
        _savepoint(connection, undo)
        return
    if rollback:
        undo.callback(rollback)
    run("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
    undo.callback(run, "ROLLBACK")


def _driver_error(engine: sa.engine.Engine) -> type[Exception]:
    assert engine.dialect.dbapi
    return engine.dialect.dbapi.Error


def _kill_query(engine: sa.engine.Engine, connection_id: int) -> None:
    """Stop MySQL's query from a pool of its own, since the caller's may have no connection to spare."""
    pool = engine.pool.recreate()
    with suppress(_driver_error(engine)), closing(pool.connect()) as other:
        other.cursor().execute(f"KILL QUERY {connection_id:d}")
    pool.dispose()
