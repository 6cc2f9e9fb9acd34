"""A DuckDB relation's columns, by position and with no collation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any


def exact_columns(types: Sequence[Any]) -> str:
    """A column's own collation would choose a label's spelling, and take the ids a1 and A1 for one."""
    return ", ".join(
        f'#{at + 1} COLLATE "binary" AS c{at}' if kind.id == "varchar" else f"#{at + 1} AS c{at}"
        for at, kind in enumerate(types)
    )
