"""Parquet files, with their own types."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import duckdb

from fairness_checks.engines.opened import Opened
from fairness_checks.sources.files.staging import File
from fairness_checks.sources.files.union import Scan, paths, positions, union, unreadable

# All that Parquet says of a field's type.
_TYPE = "(type, type_length, repetition_type = 'REPEATED', converted_type, scale, precision, logical_type)"


def open_parquet(connection: duckdb.DuckDBPyConnection, files: Sequence[File]) -> Opened:
    """Parquet files as one relation."""
    try:
        scans = list(_scans(connection, files))
        if len(scans) > 1:
            scans = _mixed_types_as_text(connection, scans)
    except duckdb.InterruptException:
        raise
    except (duckdb.Error, UnicodeError) as error:
        raise unreadable(error, files) from None
    sql, headers = union(scans)
    return Opened(sql=sql, headers=headers, explain=partial(unreadable, files=files))


def _scans(connection: duckdb.DuckDBPyConnection, files: Sequence[File]) -> Iterator[Scan]:
    """One scan for each schema. In one, DuckDB would cast to the first file's types, turning 0.6 into 1."""
    by_path = {str(file.path): file for file in files}
    # A schema's first entry is its root, which is not a column.
    schemas = connection.execute(f"""
        SELECT list(file_name ORDER BY file_name) AS names, fields FROM (
            SELECT file_name, list((name, num_children, {_TYPE}) ORDER BY place)[2:] AS fields
            FROM (SELECT *, row_number() OVER () AS place FROM parquet_schema({paths(files)})) GROUP BY file_name
        ) GROUP BY fields ORDER BY names[1]
    """).fetchall()
    for names, fields in schemas:
        headers = _top_level(fields)
        alike = [by_path[name] for name in names]
        values = [f"f{position}" for position in range(len(headers))]
        # Parquet's statistics leave NaN out, so DuckDB must not take a column's range from them.
        scan = f"read_parquet({paths(alike)}, hive_partitioning = false, can_have_nan = true)"
        source = f"{scan} AS file({', '.join(values)})"
        yield Scan(alike, headers, values, source)


def _top_level(fields: Sequence[tuple[str, int | None, object]]) -> list[str]:
    """The columns' names. A schema lists each nested field after its parent, which says how many it has."""
    names = []
    nested = 0
    for name, children, _ in fields:
        if nested:
            nested -= 1
        else:
            names.append(name)
        nested += children or 0
    return names


def _mixed_types_as_text(connection: duckdb.DuckDBPyConnection, scans: Sequence[Scan]) -> list[Scan]:
    """Where files give one column different types, text is the type that keeps every value as written."""
    first = scans[0]
    columns = []
    types = []
    for scan in scans:
        values = [scan.values[position] for position in positions(scan, first)]
        columns.append(values)
        types.append(connection.sql(f"SELECT {', '.join(values)} FROM {scan.source}").types)
    casts = ["::VARCHAR" if len(set(map(str, column))) > 1 else "" for column in zip(*types, strict=True)]
    alike = []
    for scan, values in zip(scans, columns, strict=True):
        cast_values = [value + cast for value, cast in zip(values, casts, strict=True)]
        alike.append(replace(scan, headers=first.headers, values=cast_values))
    return alike
