"""Labels and figures as text, the same in every report."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Any

from fairness_checks.result import CheckResult, Column, GroupRow, Table
from fairness_checks.wording import p_text, ratio_text

NO_VALUE = "–"
# Control characters could redraw a terminal, and are not allowed in XML.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Text on one line, with a space or a replacement mark for each control character."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def text_rows(check: CheckResult, table: Table, rows: Iterable[GroupRow]) -> list[list[str]]:
    """Some of a table's rows, as text under the check's columns, with the reference marked."""
    lines = []
    for row in rows:
        cells = row_texts(check, row, check.columns)
        if row["group"] == table.reference:
            cells[0] += " (reference)"
        lines.append(cells)
    return lines


def row_texts(check: CheckResult, row: GroupRow, columns: Iterable[Column]) -> list[str]:
    """A row's figures under some of the check's columns."""
    charted = charted_column(check)
    in_points = charted is not None and charted.format == "points"
    texts = []
    for column in columns:
        value = row.get(column.key)
        if in_points and column.format == "interval" and value:
            low, high = (None if limit is None else _points_text(limit) for limit in value)
            texts.append(f"{low or '-∞'} to {high or '∞'}")
        else:
            texts.append(cell_text(value, column, check.min_ratio))
    return texts


def finite_figure(row: GroupRow, key: str) -> float | None:
    """A row's figure, or None if it is missing, infinite or not a number."""
    figure = row.get(key)
    return figure if isinstance(figure, int | float) and math.isfinite(figure) else None


def charted_column(check: CheckResult) -> Column | None:
    """The column that the check's chart plots."""
    if check.chart is None:
        return None
    return next((column for column in check.columns if column.key == check.chart.value), None)


def cell_text(value: Any, column: Column, threshold: float | None = None) -> str:
    """A value in its column's format. A ratio is never rounded across `threshold`.

    >>> cell_text((0.7996, None), Column("interval", "95% interval", "interval"), threshold=0.8)
    '0.799 to ∞'
    """
    if value is None:
        return NO_VALUE
    match column.format:
        case "count":
            return f"{value:,}"
        case "percent":
            return percent_text(value)
        case "points":
            return f"{_points_text(value)} points"
        case "ratio":
            return ratio_text(value, threshold)
        case "interval":
            low, high = (None if limit is None else ratio_text(limit, threshold) for limit in value)
            return f"{low or '-∞'} to {high or '∞'}"
        case "p":
            return p_text(value)
        case "number":
            return f"{value:,.2f}" if value == 0 or abs(value) >= 0.005 else f"{value:.1g}"
    return str(value)


def percent_text(share: float | None) -> str:
    """One decimal, or two figures of a share that would round to nothing.

    >>> percent_text(0.256), percent_text(0.00012)
    ('25.6%', '0.012%')
    """
    if share is None:
        return NO_VALUE
    return f"{share:.1%}" if share == 0 or abs(share) >= 0.001 else f"{share * 100:.2g}%"


def _points_text(difference: float) -> str:
    return f"{difference * 100:z.1f}"
