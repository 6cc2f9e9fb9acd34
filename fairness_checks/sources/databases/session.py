"""One connection for a whole run: read-only, on one snapshot, and left as it was found."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from fairness_checks.engines.cancel import wait_for
from fairness_checks.engines.fragments import Verbatim
from fairness_checks.engines.servers import product_of, require_supported
from fairness_checks.engines.sql import SqlEngine
from fairness_checks.policy.source import Location
from fairness_checks.secrets import redact
from fairness_checks.sources.databases.errors import explained
from fairness_checks.sources.databases.relations import describe, from_clause
from fairness_checks.sources.databases.transactions import begin

if TYPE_CHECKING:
    from fairness_checks.engines.duckdb import Progress


class Session:
    """`name` is given for an engine that was made for this run, and not for a caller's own."""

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
            self._cancel = begin(product_of(target.dialect), self._connection, self._undo, own=bool(name))

    def open(self, location: Location) -> SqlEngine:
        dialect = self._connection.dialect
        percent = "%%" if dialect.paramstyle in ("format", "pyformat") else "%"
        rows = from_clause(
            location,
            lambda name, quoted: dialect.identifier_preparer.quote(sa.quoted_name(name, quoted or None)),
            lambda query: query.replace("%", percent),
        )
        source = describe(location, self._name)

        @contextmanager
        def connect() -> Iterator[sa.Connection]:
            with explained(source, self._url):
                yield self._connection

        return SqlEngine(connect, Verbatim(rows), source, self._execute)

    def _execute(self, connection: sa.Connection, query: sa.Select[Any]) -> sa.CursorResult[Any]:
        if self._cancel is None:
            return connection.execute(query)
        return wait_for(
            lambda: connection.execute(query), self._cancel, lambda: self._progress and self._progress(None)
        )

    def _finish(self) -> None:
        # On a lost connection there is nothing left to undo, and the first error is the one to report.
        with suppress(sa.exc.SQLAlchemyError, self._connection.dialect.loaded_dbapi.Error):
            self._undo.close()
