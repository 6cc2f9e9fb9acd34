"""A driver's errors as ours: which are worth another try, and none with a secret in it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from fairness_checks.engines.servers import refuse_lookalike
from fairness_checks.errors import DataError, FairnessError, SourceUnavailableError
from fairness_checks.secrets import SECRET_NAME, scrub, without_values

# Drivers give no code for a failed login, only the server's words.
_TURNED_AWAY = re.compile(
    r"authenticat|password|credential|denied|not permitted|login failed|pg_hba|does not exist|"
    r"unknown database|invalid|certificate|unable to open|not allowed to connect|account is locked",
    re.IGNORECASE,
)
_UNREACHABLE = re.compile(
    r"connection (refused|reset|timed out)|timeout expired|closed the connection|terminating connection|"
    r"could not (connect|translate host|set lock)|too many (clients|connections)|starting up|shutting down",
    re.IGNORECASE,
)
# Connection, rolled back, out of resources, lock not available, and cancelled or shut down.
_PASSING_STATES = ("08", "40", "53", "55P03", "57")
# MySQL's numbers for the same, and for a statement that ran out of time.
_PASSING_CODES = (1040, 1053, 1205, 1213, 1317, 1412, 1927, 1969, 2006, 2013, 3024)
_REPEATED_NAME = re.compile(r"ambiguous|duplicate column", re.IGNORECASE)


@contextmanager
def explained(source: str, url: sa.engine.URL, *, connecting: bool = False) -> Iterator[None]:
    """Raise whatever a driver raises as a `SourceUnavailableError` if it may pass, or else as a `DataError`."""
    try:
        yield
    except FairnessError:
        raise
    # Warehouse drivers raise errors of their own, which SQLAlchemy does not wrap.
    except Exception as error:
        raise _explain(error, source, url, connecting=connecting) from None


def is_unreachable(message: str) -> bool:
    """Whether a database's message says that it is down, busy or cut off."""
    return bool(_UNREACHABLE.search(message))


def _explain(error: Exception, source: str, url: sa.engine.URL, *, connecting: bool) -> FairnessError:
    original = getattr(error, "orig", None) or error
    code, said = _code_and_words(original)
    words = scrub(said, _secrets_in(url))
    if "Could not determine version" in words:
        refuse_lookalike(words)
    if connecting:
        first_attempt = words.partition("\nMultiple connection")[0]
        cause = " ".join(first_attempt.split()).rstrip(".")
    else:
        cause = without_values(words, known=f"{source} {getattr(error, 'statement', '')}")

    if connecting and _TURNED_AWAY.search(cause):
        return DataError(
            f"Could not connect to {source}: {cause}. Check the user, the password and the database's name."
        )
    if connecting or code in _PASSING_CODES or _may_pass(error, original) or is_unreachable(cause):
        return SourceUnavailableError(
            f"Could not reach {source}: {cause}. Check that the database is up and free, and try again."
        )
    if _REPEATED_NAME.search(cause):
        return DataError(
            f"Could not read {source}: {cause}. Give each column of the query a name of its own."
        )
    return DataError(
        f"Could not read {source}: {cause}. Check that the table exists and may be read, or that the query "
        "is one SELECT that changes nothing."
    )


def _secrets_in(url: sa.engine.URL) -> list[str]:
    parameters = [value for key, value in url.query.items() if SECRET_NAME.search(key)]
    return [str(secret) for secret in (url.password, *parameters) if secret]


def _code_and_words(error: Exception) -> tuple[int | None, str]:
    """MySQL's drivers raise with both, and print the pair."""
    match error.args:
        case (int(code), str(words)):
            return code, words
    return None, str(error)


def _may_pass(error: Exception, original: Exception) -> bool:
    state = getattr(original, "sqlstate", None) or getattr(original, "pgcode", None) or ""
    return (
        getattr(error, "connection_invalidated", False)
        or isinstance(original, ConnectionError | TimeoutError)
        or str(state).startswith(_PASSING_STATES)
        or getattr(original, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
    )
