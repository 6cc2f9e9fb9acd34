"""Values written into a statement, where parameters cannot be bound. Whatever text holds, it stays text."""

from __future__ import annotations

import re
from collections.abc import Callable
from decimal import Decimal


def written(value: object, string: Callable[[str], str]) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, bytes | bytearray):
        return f"X'{value.hex()}'"
    return string(str(value))


def with_doubled_quotes(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def with_backslashes(text: str) -> str:
    return "'" + re.sub(r"['\\\x00-\x1f]", lambda found: f"\\x{ord(found[0]):02x}", text) + "'"


def with_hex(text: str) -> str:
    """Spark fills in ${name} even inside quotes, and a setting decides what a backslash means."""
    return f"'{text}'" if re.fullmatch(r"[\w .,+-]*", text) else f"CAST(X'{text.encode().hex()}' AS STRING)"
