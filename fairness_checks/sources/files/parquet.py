"""Parquet files, with their own types."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import duckdb

from fairness_checks.engines.opened import Opened
from fairness_checks.sources.files.staging import File
from fairness_checks.sources.files.union import Scan, paths, positions, union, unreadable


def open_parquet(connection: duckdb.DuckDBPyConnection, files: Sequence[File]) -> Opened:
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
    schemas = connection.execute(f"""
        SELECT list(file_name ORDER BY file_name) AS names, fields FROM (
            SELECT file_name, list_sort(list((column_id, name, num_children, duckdb_type))) AS fields
            FROM parquet_schema({paths(files)}) WHERE column_id > 0 GROUP BY file_name
        ) GROUP BY fields ORDER BY names[1]
    """).fetchall()
    for names, fields in schemas:
        headers, nested = [], 0
        for _, name, children, _ in fields:
            if nested:
                nested -= 1
            else:
                headers.append(name)
            nested += children or 0
        alike = [by_path[name] for name in names]
        values = [f"f{position}" for position in range(len(headers))]
        # Parquet's statistics leave NaN out, so DuckDB must not take a column's range from them.
        scan = f"read_parquet({paths(alike)}, hive_partitioning = false, can_have_nan = true)"
        source = f"{scan} AS file({', '.join(values)})"
        yield Scan(alike, headers, values, source)


def _mixed_types_as_text(connection: duckdb.DuckDBPyConnection, scans: Sequence[Scan]) -> list[Scan]:
    """Where files give one column different types, text is the type that keeps every value as written."""
    ordered = [
        replace(scan, headers=scans[0].headers, values=[scan.values[at] for at in positions(scan, scans[0])])
        for scan in scans
    ]
    types = [connection.sql(f"SELECT {', '.join(scan.values)} FROM {scan.source}").types for scan in ordered]
    casts = ["::VARCHAR" if len(set(map(str, column))) > 1 else "" for column in zip(*types, strict=True)]
    return [
        replace(scan, values=[value + cast for value, cast in zip(scan.values, casts, strict=True)])
        for scan in ordered
    ]
