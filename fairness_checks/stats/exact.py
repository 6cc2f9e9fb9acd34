"""The selection-rate ratio, and other comparisons of two rates that rounding cannot tip.

A threshold means the decimal that the user typed: 0.8 is 4/5, not the nearest binary fraction.
"""

from fractions import Fraction
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairness_checks.stats.arrays import Counts, Floats, blockwise, cross_difference

# Floats this close, relatively, are settled in Python integers. Rounding moves them by under 1e-15.
_NEAR = 4e-15


def as_harms(x: Counts, n: Counts, y: Counts, m: Counts) -> tuple[Counts, Counts, Counts, Counts]:
    """Counts whose ratio is the comparison's rate of harm over the group's, so that low is still bad.

    >>> as_harms(255, 300, 285, 300)
    (15, 300, 45, 300)
    """
    return m - y, m, n - x, n


def compare_ratio(
    x: ArrayLike, n: ArrayLike, y: ArrayLike, m: ArrayLike, threshold: float
) -> NDArray[np.int8]:
    """Whether the ratio is below (-1), at (0) or above (1) the threshold; 0 where either group is empty.

    >>> compare_ratio([39, 40, 41], 100, 50, 100, 0.8).tolist()
    [-1, 0, 1]
    """
    return blockwise(partial(_compare, threshold=threshold), (x, n, y, m))


def ratio(x: ArrayLike, n: ArrayLike, y: ArrayLike, m: ArrayLike, threshold: float) -> Floats:
    """The impact ratio (x/n) / (y/m): the group's selection rate over the comparison's. NaN where n, m or y is 0.

    The float is always on the same side of `threshold` as the exact ratio.

    >>> ratio(30, 100, 50, 100, 0.8)
    array([0.6])
    """
    return blockwise(partial(_ratio, threshold=threshold), (x, n, y, m))


def survives_one_move(x: ArrayLike, n: ArrayLike, y: ArrayLike, m: ArrayLike) -> NDArray[np.bool_]:
    """The flip-flop rule: whether the group's rate is still no higher once a selection moves to it from the other.

    That is (x+1)/n <= (y-1)/m, exactly. False where either group is empty.
    """
    return blockwise(_survives_one_move, (x, n, y, m))


def shortfall(x: ArrayLike, n: ArrayLike, y: ArrayLike, m: ArrayLike, threshold: float) -> Counts:
    """The fewest further selections that bring the group's ratio up to `threshold`; 0 where either group is empty.

    >>> shortfall(30, 100, 50, 100, 0.8)
    array([10])
    """
    return blockwise(partial(_shortfall, threshold=threshold), (x, n, y, m))


def surplus(x: ArrayLike, n: ArrayLike, y: ArrayLike, m: ArrayLike, threshold: float) -> Counts:
    """The fewest that y must lose to bring the ratio up to `threshold`; 0 where either group is empty.

    >>> surplus(15, 300, 45, 300, 0.8)
    array([27])
    """
    return blockwise(partial(_surplus, threshold=threshold), (x, n, y, m))


@lru_cache(maxsize=16)
def _as_typed(threshold: float) -> tuple[int, int]:
    return Fraction(repr(float(threshold))).as_integer_ratio()


def _exact_product(first: Counts, second: Counts, factor: int) -> NDArray[np.object_]:
    product: NDArray[np.object_] = first.astype(object) * second.astype(object) * factor
    return product


def _compare(x: Counts, n: Counts, y: Counts, m: Counts, threshold: float) -> NDArray[np.int8]:
    left = x.astype(np.float64) * m
    gap = left - y.astype(np.float64) * n * threshold
    sign: NDArray[np.int8] = np.sign(gap).astype(np.int8)
    near = np.flatnonzero(np.abs(gap) < _NEAR * left)
    if near.size:
        top, bottom = _as_typed(threshold)
        sign[near] = np.sign(_exact_product(x[near], m[near], bottom) - _exact_product(y[near], n[near], top))
    return sign


def _ratio(x: Counts, n: Counts, y: Counts, m: Counts, threshold: float) -> Floats:
    value = (x.astype(np.float64) * m) / (y.astype(np.float64) * n)
    sign = _compare(x, n, y, m, threshold)
    below = np.minimum(value, np.nextafter(threshold, -np.inf))
    above = np.maximum(value, np.nextafter(threshold, np.inf))
    nudged = np.where(sign < 0, below, np.where(sign > 0, above, threshold))
    return np.where((n > 0) & (m > 0) & (y > 0), nudged, np.nan)


def _survives_one_move(x: Counts, n: Counts, y: Counts, m: Counts) -> NDArray[np.bool_]:
    return (cross_difference(x + 1, n, y - 1, m) <= 0) & (n > 0) & (m > 0)


def _shortfall(x: Counts, n: Counts, y: Counts, m: Counts, threshold: float) -> Counts:
    target = y / np.maximum(m, 1) * n * threshold
    needed: Counts = np.ceil(target).astype(np.int64)
    near = np.flatnonzero(np.abs(target - np.rint(target)) < _NEAR * target)
    if near.size:
        top, bottom = _as_typed(threshold)
        # Floor division of the negative rounds up.
        needed[near] = -(_exact_product(y[near], n[near], -top) // (m[near].astype(object) * bottom))
    return np.where(needed > x, needed - x, 0)


def _surplus(x: Counts, n: Counts, y: Counts, m: Counts, threshold: float) -> Counts:
    top, bottom = _as_typed(threshold)
    most = _exact_product(x, m, bottom) // (np.maximum(n, 1).astype(object) * top)
    over: Counts = np.maximum(y - most, 0).astype(np.int64)
    return np.where(n > 0, over, 0)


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
