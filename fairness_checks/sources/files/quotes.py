"""Two stray quotes make valid CSV in which the rows between them are one cell. This finds such cells."""

from __future__ import annotations

import re

from fairness_checks.engines.quoting import literal
from fairness_checks.sources.files.csv_header import Dialect


def has_quoted_line_break(*parts: bytes) -> bool:
    """Whether any line has an odd number of quotes. It takes little more time than reading the bytes."""
    return any(b'"' in part for part in parts) and _has_odd_line(b"".join(parts))


def swallowed_rows(cell: str, dialect: Dialect) -> bool:
    """Whether a cell has line breaks, and as many separators as whole rows would have put there."""
    breaks = len(re.findall(r"[\r\n]+", cell))
    separators = cell.count(dialect.delimiter)
    if not dialect.spaced:
        # In prose a space follows each comma. A row's own text may have such commas too, but seldom.
        prose = cell.count(dialect.delimiter + " ")
        separators = separators if prose * 2 < separators else 0
    return breaks > 0 and separators >= breaks * (dialect.width - 1)


def may_have_swallowed_rows(column: str, dialect: Dialect) -> str:
    """SQL that is true wherever `swallowed_rows` is, and seldom elsewhere."""
    separators, prose = (
        f"(len(string_split({column}, {literal(dialect.delimiter + after)})) - 1)" for after in ("", " ")
    )
    test = f"{separators} >= {dialect.width - 1}"
    if not dialect.spaced:
        test += f" AND {prose} * 2 < {separators}"
    return f"CASE WHEN contains({column}, chr(10)) THEN {test} ELSE false END"


def _has_odd_line(block: bytes) -> bool:
    import numpy as np

    codes = np.frombuffer(block + bytes(-len(block) % 64), np.uint8)
    inside, breaks = (np.packbits(codes == ord(mark), bitorder="little").view("<u8") for mark in '"\n')
    # A running exclusive-or of the quote bits, within each 64-bit word and then across words.
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    inside[1:] ^= -np.bitwise_xor.accumulate(inside[:-1] >> 63)
    return bool((inside & breaks).any())
