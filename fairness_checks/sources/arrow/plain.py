"""A table whose live files hold just its rows, which DuckDB reads several times faster than its library does."""

from __future__ import annotations

import glob
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import duckdb

from fairness_checks.engines.duckdb_sql import identifier, sql_text

# All that Parquet says of a field's type.
_TYPE = "(type, type_length, repetition_type = 'REPEATED', converted_type, scale, precision, logical_type)"


@dataclass(frozen=True)
class PlainFiles:
    """The live Parquet files, as the library lists them, with no row of them deleted."""

    locations: Sequence[str]
    # Whether a file's field with this header and this field id, if it has one, is the table's column.
    is_column: Callable[[str, int | None], bool]


def plain_select(
    connection: duckdb.DuckDBPyConnection, files: PlainFiles, types: Mapping[str, object]
) -> str | None:
    """A SELECT of the columns in `types`. None unless each local file has each, as the library would give it."""
    paths = [location.removeprefix("file://") for location in files.locations]
    if not paths or any("://" in path for path in paths):
        return None
    listed = f"[{', '.join(sql_text(glob.escape(path)) for path in paths)}]"
    columns = ", ".join(f"{identifier(header)} AS c{at}" for at, header in enumerate(types))
    sql = f"SELECT {columns} FROM read_parquet({listed}, hive_partitioning = false, can_have_nan = true)"
    try:
        found = connection.execute(f"""
            SELECT lower(name), count(*), count(DISTINCT file_name), count(DISTINCT {_TYPE}), list(DISTINCT field_id)
            FROM parquet_schema({listed}) GROUP BY ALL
        """).fetchall()
        fields = {name: facts for name, *facts in found}
        for header in types:
            places, holders, kinds, ids = fields.get(header.lower(), (0, 0, 0, ()))
            once_in_each = places == holders == len(paths)
            if not (once_in_each and kinds == 1 and all(files.is_column(header, each) for each in ids)):
                return None
        return sql if connection.sql(sql).types == list(types.values()) else None
    except duckdb.InterruptException:
        raise
    except duckdb.Error:
        # The library will read the files, or say what is wrong with them.
        return None
