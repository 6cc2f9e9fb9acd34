"""Which database is at the other end, whatever it calls itself, and whether its rules are known."""

from __future__ import annotations

import re

import sqlalchemy as sa

from fairness_checks.engines.dialects import FLAVOURS, NARROW_POSTGRES, PACKAGES, REFUSED, Flavour
from fairness_checks.errors import DataError

# These speak PostgreSQL's or MySQL's protocol, and have rules of their own.
_LOOKALIKE = re.compile(
    r"Redshift|CockroachDB|CrateDB|Materialize|QuestDB|RisingWave|"
    r"ClickHouse|Doris|MemSQL|OceanBase|SingleStore|StarRocks|TiDB|Vitess",
    re.IGNORECASE,
)
_ABOUT_MYSQL = (
    "SELECT CONCAT_WS(' ', version(), @@version_comment, @@sql_mode), "
    "COALESCE(@@character_set_results, 'none'), @@character_set_connection"
)


def require_supported(dialect: str) -> None:
    if dialect not in PACKAGES:
        raise _unsupported(REFUSED.get(dialect, f"The database {dialect!r}"))


def refuse_lookalike(version: str) -> None:
    if found := _LOOKALIKE.search(version):
        raise _unsupported(found[0])


def product_of(dialect: sa.Dialect) -> str:
    """As far as a connected dialect knows, without a query."""
    require_supported(dialect.name)
    if dialect.name == "postgresql" and dialect.server_version_info == (8, 0, 2):
        raise _unsupported("Redshift")
    return "mariadb" if getattr(dialect, "is_mariadb", False) else dialect.name


def flavour_of(connection: sa.Connection) -> Flavour:
    product = product_of(connection.dialect)
    if product == "postgresql":
        about = "SELECT version(), current_setting('server_encoding')"
        version, encoding = connection.exec_driver_sql(about).one()
        refuse_lookalike(str(version))
        if encoding != "UTF8":
            return NARROW_POSTGRES
    elif product in ("mysql", "mariadb"):
        server, *character_sets = connection.exec_driver_sql(_ABOUT_MYSQL).one()
        refuse_lookalike(server)
        if narrow := set(character_sets) - {"utf8mb4"}:
            raise DataError(
                f"The connection's character set is {narrow.pop()}, in which different labels can arrive as "
                "the same question marks. Connect with charset=utf8mb4."
            )
        if "EMPTY_STRING_IS_NULL" in server:
            raise DataError(
                "The connection's sql_mode has EMPTY_STRING_IS_NULL, under which every text id would be "
                "missing. Connect with a sql_mode that lacks it."
            )
    return FLAVOURS[product]


def _unsupported(product: str) -> DataError:
    return DataError(
        f"{product} is not supported: its rules for numbers and text could change the counts. Export the rows "
        "to Parquet or CSV, or read them into a frame, and judge that. PostgreSQL, MySQL, MariaDB, SQLite, "
        "DuckDB, Snowflake, BigQuery and Databricks are read directly."
    )
