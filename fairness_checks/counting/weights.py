"""Tables that are already aggregated: each row stands for as many people as its `count` column says."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal

import numpy as np

from fairness_checks.counting.cells import Cells, Ints, Mask
from fairness_checks.counting.keys import Raw
from fairness_checks.counting.values import values_found
from fairness_checks.errors import DataError
from fairness_checks.labels import spelling
from fairness_checks.reading.numbers import Notation, NumberStyle
from fairness_checks.wording import counted

MAX_ROWS = 10**13
_NOT_A_COUNT = -1


def weigh(cells: Cells, blank: Notation, in_scope: Mask) -> Cells:
    """The same cells, counting people. Out of scope, a bad count is nobody and has no say in the others'."""
    key = Raw(blank.column)
    notation = _notation(cells, blank, in_scope)
    notation.refuse_doubt(whole=True)
    weights = _weights(cells, notation)
    if (invalid := in_scope & (weights == _NOT_A_COUNT)).any():
        raise DataError(
            f"The count column {key.column!r} is negative, fractional or not a number in "
            f"{counted(cells.rows(invalid), 'row')}: {values_found(cells, key, invalid)}. Counts must be whole "
            "numbers from 0 up. Correct those rows, or name another column as `count` under `data`."
        )
    if np.dot(cells.counts[in_scope].astype(float), weights[in_scope]) > MAX_ROWS:
        raise DataError(f"The count column {key.column!r} adds up to over {MAX_ROWS:,}, the limit. Check it.")
    if not in_scope.all():
        others = _weights(cells, _notation(cells, notation, ~in_scope))
        usable = (others >= 0) & (others * cells.counts.astype(float) <= MAX_ROWS)
        weights = np.where(in_scope, weights, others * usable)
    totals = {
        total: sums * weights if total.reduction == "sum" else sums for total, sums in cells.totals.items()
    }
    return replace(cells, counts=cells.counts * weights, totals=totals)


def _notation(cells: Cells, known: Notation, among: Mask) -> Notation:
    values = cells.rows_by_value(Raw(known.column), among)
    return known.with_texts(value for value in values if isinstance(value, str))


def _weights(cells: Cells, notation: Notation) -> Ints:
    style = notation.style or NumberStyle(".")

    def weight(value: object) -> int:
        number = (
            style.parse(value.strip()) if isinstance(value, str) else NumberStyle(".").parse(spelling(value))
        )
        if number is None or number < 0 or number != number.to_integral_value():
            return _NOT_A_COUNT
        return int(min(number, Decimal(MAX_ROWS + 1)))

    return cells[Raw(notation.column)].map(weight)
