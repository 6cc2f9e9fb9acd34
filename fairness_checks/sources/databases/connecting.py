"""From a URL to a SQLAlchemy engine."""

from __future__ import annotations

import os
import sqlite3
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

import sqlalchemy as sa

from fairness_checks.engines.dialects import PACKAGES, require_supported
from fairness_checks.errors import PolicyError
from fairness_checks.secrets import escape_password, redact
from fairness_checks.sources.databases.urls import not_a_url

# Without these, libpq waits for minutes on a dead host and for hours on a dropped link.
_LIBPQ_DEFAULTS = {"connect_timeout": "30", "keepalives_idle": "60", "application_name": "fairness-checks"}
_LIBPQ_VARIABLES = {"connect_timeout": "PGCONNECT_TIMEOUT", "application_name": "PGAPPNAME"}
_DRIVER_PACKAGES = {"psycopg": "psycopg[binary]", "psycopg2": "psycopg2-binary", "mysqldb": "mysqlclient"}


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
