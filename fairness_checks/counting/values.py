"""A column's values as errors and results may show them: none that could be a person's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from statistics import median_low

from fairness_checks.counting.cells import Cells, Mask
from fairness_checks.counting.keys import Key
from fairness_checks.labels import spelling
from fairness_checks.privacy import FEW_ROWS, is_amount, may_be_personal, shape
from fairness_checks.wording import counted, listed

BLANK = "(blank)"
FEWEST_VALUES_OF_AN_ID = 10
_MOST_VALUES_SHOWN = 50


def rows_by_spelling(cells: Cells, key: Key, among: Mask | None = None) -> dict[str, int]:
    """Commonest first, in an order that no engine can change."""
    rows: Counter[str] = Counter()
    for value, count in cells.rows_by_value(key, among).items():
        rows[spelling(value) or BLANK] += count
    return dict(sorted(rows.items(), key=lambda entry: (-entry[1], entry[0])))


def commonest(rows_by_text: Mapping[str, int]) -> str:
    """The spelling with the most rows, and of several such, the first in order.

    >>> commonest({"female": 2, "Female": 2, "F": 1})
    'Female'
    """
    return max(sorted(rows_by_text), key=rows_by_text.__getitem__)


def personal(rows: Mapping[str, int]) -> set[str]:
    """Those of a column's values that must not be shown. Names look like any word, so many rare ones are."""
    words = {text: count for text, count in rows.items() if text != BLANK and not is_amount(text)}
    if len(words) > _MOST_VALUES_SHOWN:
        return set(words)
    mostly_rare = len(words) >= FEWEST_VALUES_OF_AN_ID and median_low(words.values()) < FEW_ROWS
    return {
        text
        for text, count in words.items()
        if (mostly_rare and count < FEW_ROWS) or may_be_personal(text, count)
    }


def values_found(cells: Cells, key: Key, among: Mask | None = None) -> str:
    """For an error message: the values that may be shown, and the shape and line of one that may not."""
    hidden = personal(rows_by_spelling(cells, key))
    found = list(rows_by_spelling(cells, key, among))
    shown = listed(text for text in found if text not in hidden)
    withheld = shapes_found(cells, [text for text in found if text in hidden])
    return ", and ".join(filter(None, [shown, withheld]))


def shapes_found(cells: Cells, texts: list[str]) -> str:
    """For an error message: how many values are withheld, and the shape and line of the first."""
    if not texts:
        return ""
    shaped = f"{counted(len(texts), 'value', 'different values')} shaped like {shape(texts[0])!r}"
    line = cells.line_of(texts[0])
    return f"{shaped} (see {line})" if line else shaped
