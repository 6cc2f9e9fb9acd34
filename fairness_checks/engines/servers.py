"""Which database a connection leads to. One whose rules are not known is refused.

Every run imports this module, so it must not import SQLAlchemy.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from fairness_checks.errors import DataError

if TYPE_CHECKING:
    import sqlalchemy as sa

# The supported databases, and what to install for each.
PACKAGES = {
    "bigquery": "sqlalchemy-bigquery",
    "databricks": "databricks-sqlalchemy",
    "duckdb": "duckdb",
    "mariadb": "pymysql",
    "mysql": "pymysql",
    "postgresql": "psycopg[binary]",
    "snowflake": "snowflake-sqlalchemy",
    "sqlite": "sqlalchemy",
}
# Known as databases even where no dialect is installed, so that they are refused by name.
REFUSED = {"mssql": "SQL Server", "oracle": "Oracle", "redshift": "Redshift", "trino": "Trino"}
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


def require_supported(database: str) -> None:
    """Refuse a database, by its SQLAlchemy name, whose rules are not known."""
    if database not in PACKAGES:
        raise _unsupported(REFUSED.get(database, f"The database {database!r}"))


def refuse_lookalike(version: str) -> None:
    """Refuse a server whose version shows that it only speaks PostgreSQL's or MySQL's protocol."""
    if found := _LOOKALIKE.search(version):
        raise _unsupported(found[0])


def database_of(connection: sa.engine.Connection) -> str:
    """Which supported database is at the other end, as far as can be told without a query."""
    server = connection.dialect
    require_supported(server.name)
    if server.name == "postgresql" and server.server_version_info == (8, 0, 2):
        raise _unsupported("Redshift")
    return "mariadb" if getattr(server, "is_mariadb", False) else server.name


def require_exact_text_from_mysql(connection: sa.engine.Connection) -> None:
    """Refuse a MySQL or MariaDB session whose settings would change text on its way."""
    server, *character_sets = connection.exec_driver_sql(_ABOUT_MYSQL).one()
    refuse_lookalike(server)
    narrow = set(character_sets) - {"utf8mb4"}
    if narrow:
        raise DataError(
            f"The connection's character set is {narrow.pop()}, in which different labels can arrive as "
            "the same question marks. Connect with charset=utf8mb4."
        )
    if "EMPTY_STRING_IS_NULL" in server:
        raise DataError(
            "The connection's sql_mode has EMPTY_STRING_IS_NULL, under which every text id would be "
            "missing. Connect with a sql_mode that lacks it."
        )


def _unsupported(product: str) -> DataError:
    return DataError(
        f"{product} is not supported: its rules for numbers and text could change the counts. Export the rows "
        "to Parquet or CSV, or read them into a frame, and judge that. PostgreSQL, MySQL, MariaDB, SQLite, "
        "DuckDB, Snowflake, BigQuery and Databricks are read directly."
    )
