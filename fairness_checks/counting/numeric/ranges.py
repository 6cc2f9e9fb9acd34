"""Columns read as quantities: which cells hold a number, and between which bounds."""

from __future__ import annotations

import numpy as np

from fairness_checks.counting.cells import Cells, Floats, Mask
from fairness_checks.counting.keys import Bands, Greatest, Least, Need, Total
from fairness_checks.counting.values import values_found
from fairness_checks.errors import DataError
from fairness_checks.labels import NO_OUTCOME_SPELLINGS, TRUTH, label_key
from fairness_checks.wording import counted

# Fourth powers of anything larger would overflow.
LARGEST = 1e60
_NUMBER, _MISSING, _TEXT = -1, -2, -3


def extremes(column: str) -> tuple[Total, Total]:
    """The totals that give a column's least and greatest number."""
    return Least(column), Greatest(column)


def amount_need(column: str) -> Need:
    """Sets missing values and text apart from numbers, and finds the numbers' bounds."""
    return Need((Bands(column),), extremes(column))


def has_number(cells: Cells, column: str) -> Mask:
    """The cells in which the column holds a number. They must have been counted with its `extremes`."""
    return ~np.isnan(cells.totals[Least(column)])


def span(cells: Cells, column: str) -> tuple[float, float] | None:
    """The column's least and greatest number, if it has any. An infinite one is an error."""
    numeric = has_number(cells, column)
    if not numeric.any():
        return None
    least, greatest = (cells.totals[total][numeric] for total in extremes(column))
    if max(-least.min(), greatest.max()) > LARGEST:
        raise DataError(
            f"Column {column!r} holds a number that is infinite or beyond {LARGEST:g}. Correct those rows, or "
            "leave them out with `where`."
        )
    return float(least.min()), float(greatest.max())


def truth_values(cells: Cells, column: str, *, yes_no: bool) -> Floats:
    """1 or 0 for each cell of a yes/no column, and otherwise NaN. Other text, or infinity, is an error."""
    key = Bands(column)
    yes_no &= span(cells, column) is None

    def meaning(value: object) -> int:
        if isinstance(value, int | float):
            return _NUMBER
        label = label_key(value)
        if label in NO_OUTCOME_SPELLINGS:
            return _MISSING
        return int(TRUTH[label]) if yes_no and label in TRUTH else _TEXT

    meanings = cells[key].map(meaning)
    text = meanings == _TEXT
    if text.any():
        raise DataError(
            f"Column {column!r} has text instead of a number in {counted(cells.rows(text), 'row')}: "
            f"{values_found(cells, key, text)}. Correct those rows, leave them out with `where`, or code the "
            "values as numbers."
        )
    return np.where(meanings >= 0, meanings, np.nan)


def has_value(cells: Cells, column: str, *, yes_no: bool = False) -> Mask:
    """The cells with a number or, if allowed, a yes or a no. Other text, or infinity, is an error."""
    return ~np.isnan(truth_values(cells, column, yes_no=yes_no)) | has_number(cells, column)
