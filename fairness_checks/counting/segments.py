"""Rows divided by `by` or `within` columns."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairness_checks.counting.cells import Cells, Ints
from fairness_checks.counting.groups import (
    UNKNOWN,
    Grouping,
    Note,
    binned,
    combine,
    label_source,
    labelled,
)
from fairness_checks.counting.keys import Bands, Day, Key
from fairness_checks.counting.label_guards import refuse_text, refuse_totals
from fairness_checks.counting.values import values_found
from fairness_checks.dates import Calendar
from fairness_checks.errors import DataError
from fairness_checks.labels import (
    MISSING_SPELLINGS,
    NO_OUTCOME_SPELLINGS,
    TOTAL_SPELLINGS,
    label_key,
    spelling,
)
from fairness_checks.policy.groups import Split
from fairness_checks.wording import listed

MAX_SEGMENTS = 200_000
BLANK_SEGMENT = "(blank)"


@dataclass(frozen=True)
class Segments:
    """Each segment's label by column, and each cell's segment. With no split there is one, named None."""

    names: Sequence[dict[str, str] | None]
    codes: Ints


def split_key(split: Split) -> Key:
    """What to group by for one `by` or `within` column."""
    return Day(split.column) if split.every else label_source(split.column, split.bins)


def segments(cells: Cells, splits: Sequence[Split], parts: Sequence[Grouping]) -> Segments:
    """`parts` are each split's own labels. Rows with no value are judged too, as a segment of their own."""
    if not splits:
        return Segments([None], np.zeros(len(cells.counts), dtype=np.int64))
    with_blanks = [
        Grouping([*part.labels, BLANK_SEGMENT], np.where(part.codes == UNKNOWN, len(part.labels), part.codes))
        for part in parts
    ]
    combinations, codes = combine(with_blanks)
    columns = [split.column for split in splits]
    if len(combinations) > MAX_SEGMENTS:
        raise DataError(
            f"Splitting by {listed(columns)} gives {len(combinations):,} segments, and the limit is "
            f"{MAX_SEGMENTS:,}. Use fewer or coarser columns."
        )
    return Segments([dict(zip(columns, labels, strict=True)) for labels in combinations], codes)


def split_labels(cells: Cells, split: Split, note: Note, date_format: str | None) -> Grouping:
    """One column's labels: its bins, its periods or its values."""
    key = split_key(split)
    if isinstance(key, Bands):
        refuse_text(cells, key)
        return binned(cells, key, split.bins)
    if split.every:
        calendar = Calendar.of(split.column, cells[key].values, date_format)
        _refuse_other_dates(cells, key, calendar)
        return labelled(cells, key, lambda value: _period(calendar.date(value), split), note)
    parts = labelled(cells, key, _label, note)
    keyed = zip(parts.labels, parts.keys, strict=True)
    refuse_totals(split.column, (label for label, key in keyed if key in TOTAL_SPELLINGS))
    return parts


def _label(value: object) -> str | None:
    text = spelling(value)
    return None if label_key(text) in MISSING_SPELLINGS else text


def _refuse_other_dates(cells: Cells, key: Key, calendar: Calendar) -> None:
    unreadable = ~cells[key].test(
        lambda value: calendar.date(value) or label_key(value) in NO_OUTCOME_SPELLINGS
    )
    if unreadable.any():
        raise DataError(
            f"Column {key.column!r} holds {values_found(cells, key, unreadable)}, which is not a date. Correct those "
            "rows or `date_format`. A date may be written as 2027-01-31, 31 Jan 2027, 31.01.2027 or 1/31/2027."
        )


def _period(day: dt.date | None, split: Split) -> str | None:
    if day is None:
        return None
    if split.every == "week":
        return f"{day.isocalendar().year}-W{day.isocalendar().week:02}"
    return day.isoformat()[: 7 if split.every == "month" else 10]
