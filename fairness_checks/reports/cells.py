"""A table's values as text, the same in every report."""

from __future__ import annotations

from typing import Any

from fairness_checks.result import Column
from fairness_checks.wording import p_text, ratio_text

NO_VALUE = "–"


def cell_text(value: Any, column: Column, threshold: float | None = None) -> str:
    if value is None:
        return NO_VALUE
    match column.format:
        case "count":
            return f"{value:,}"
        case "percent":
            return percent_text(value)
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
