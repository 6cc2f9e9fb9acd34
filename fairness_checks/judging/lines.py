"""Arrays become the lines of a result's tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairness_checks.counting.cells import Floats, Ints
from fairness_checks.judging.tally import Tally
from fairness_checks.result import Column, GroupRow
from fairness_checks.wording import UNKNOWN_LABEL

Figures = NDArray[Any] | Sequence[Any]

GROUP = Column("group", "Group", "text")
TOTAL = Column("total", "Total", "count")
SELECTED = Column("selected", "Selected", "count")
RATE = Column("rate", "Rate", "percent")
SHARE = Column("share", "Share", "percent")


def divide(numerator: Ints | Floats, denominator: Ints | Floats) -> Floats:
    """NaN where the denominator is zero."""
    quotient: Floats = numerator / np.where(denominator == 0, np.nan, denominator)
    return quotient


def plain(figures: Figures) -> Sequence[Any]:
    """Python values that JSON can hold: None for NaN and infinity."""
    if not isinstance(figures, np.ndarray):
        return figures
    if figures.dtype.kind == "f":
        undefined = ~np.isfinite(figures)
        figures = figures.astype(object)
        figures[undefined] = None
    values: list[Any] = figures.tolist()
    return values


def lowest(figures: Floats) -> float | None:
    return None if np.isnan(figures).all() else float(np.nanmin(figures))


def lines(tally: Tally, known: dict[str, Figures], unknown: dict[str, Figures]) -> list[list[GroupRow]]:
    """Each table's lines, ending with its unknown bucket. Figures that the bucket lacks are None."""
    tables = len(tally.heads)
    known = {"group": tally.labels, "unknown": [False] * len(tally.labels), "total": tally.total, **known}
    unknown = {
        **{key: [None] * tables for key in known},
        "group": [UNKNOWN_LABEL] * tables,
        "unknown": [True] * tables,
        "total": tally.unknown_total,
        **unknown,
    }
    groups, buckets = _rows(known), _rows(unknown)
    return [[*groups[span], bucket] for span, bucket in zip(tally.spans(), buckets, strict=True)]


def selection_figures(selected: Ints, total: Ints) -> dict[str, Figures]:
    return {"selected": selected, "rate": divide(selected, total)}


def _rows(columns: dict[str, Figures]) -> list[GroupRow]:
    keys = tuple(columns)
    return [dict(zip(keys, row, strict=False)) for row in zip(*map(plain, columns.values()), strict=True)]
