"""Sensitivity analysis: how far the rows of unknown group could move a ratio."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairness_checks.stats.arrays import Counts, blockwise
from fairness_checks.stats.exact import compare_ratio


def tipping_point(
    x: ArrayLike,
    n: ArrayLike,
    y: ArrayLike,
    m: ArrayLike,
    selected: ArrayLike,
    rejected: ArrayLike,
    threshold: float,
) -> Counts:
    """The fewest unknown rows whose reassignment takes the ratio below `threshold`; 0 if it is, -1 if never.

    Up to `rejected` rows may join the group, and up to `selected` rows may join the comparison.

    >>> tipping_point(45, 100, 50, 100, selected=0, rejected=[5, 50], threshold=0.8)
    array([-1, 13])
    """
    return blockwise(partial(_bisect, threshold=threshold), (x, n, y, m, selected, rejected))


def _bisect(*counts: Counts, threshold: float) -> Counts:
    x, n, y, m, selected, rejected = counts
    already = compare_ratio(x, n, y, m, threshold) < 0
    possible = compare_ratio(x, n + rejected, y + selected, m + selected, threshold) < 0
    fewest = np.where(already, 0, -1)
    searched = np.flatnonzero(possible & ~already)
    tables = [values[searched] for values in counts]
    # No move raises the ratio, so every number of moves past the tipping point tips it too.
    enough = (selected + rejected)[searched]
    too_few = np.zeros_like(enough)
    while (enough - too_few > 1).any():
        middle = (too_few + enough) // 2
        tips = _tips(middle, tables, threshold)
        enough, too_few = np.where(tips, middle, enough), np.where(tips, too_few, middle)
    fewest[searched] = enough
    return fewest


def _tips(moves: Counts, tables: list[Counts], threshold: float) -> NDArray[np.bool_]:
    """Whether the most damaging split of `moves` rows takes the ratio below the threshold."""
    x, n, y, m, selected, rejected = tables
    # With b rows to the comparison, (n + moves - b)(y + b)/(m + b) is concave; try both sides of its peak.
    peak = np.sqrt((n + m + moves).astype(np.float64) * (m - y)).astype(np.int64) - m
    least, most = np.maximum(moves - rejected, 0), np.minimum(moves, selected)
    tips = np.zeros(moves.size, dtype=np.bool_)
    for candidate in (peak, peak + 1):
        b = np.minimum(np.maximum(candidate, least), most)
        tips |= compare_ratio(x, n + moves - b, y + b, m + b, threshold) < 0
    return tips
