"""Text as DuckDB SQL. Bound parameters would make DuckDB import pandas, which doubles start-up."""

from __future__ import annotations


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
