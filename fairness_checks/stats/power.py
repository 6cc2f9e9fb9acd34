"""Power analysis: what a one-sided test of two rates would catch 80% of the time.

Both answers use the continuity-corrected normal approximation to Fisher's test, so they are rough guides.
They can be far out where a group expects only a handful of selections, or of rejections.
"""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from fairness_checks.stats.arrays import Counts, Floats, blockwise, cross_difference

_NORMAL = NormalDist()
_POWER_Z = _NORMAL.inv_cdf(0.8)


def detectable_ratio(n: ArrayLike, y: ArrayLike, m: ArrayLike, level: ArrayLike) -> Floats:
    """The minimum detectable effect: the highest true ratio to y/m that a test at `level` would catch.

    NaN if not even a ratio of 0 would be caught.

    >>> detectable_ratio([100, 1000], 500, 1000, 0.025).round(2)
    array([0.7 , 0.87])
    """
    return blockwise(_detectable_ratio, (n, y, m), (level,))


def rows_needed(x: ArrayLike, n: ArrayLike, y: ArrayLike, m: ArrayLike, level: ArrayLike) -> Floats:
    """The sample size, as the factor by which both groups must grow for the observed rates to be caught.

    It is below 1 where the groups are already larger than they need to be, and NaN unless x/n < y/m.
    """
    return blockwise(_rows_needed, (x, n, y, m), (level,))


def _detectable_ratio(n: Counts, y: Counts, m: Counts, level: Floats) -> Floats:
    critical, comparison = _critical_z(level), y / m
    per_n, per_m = 1 / n, 1 / m
    correction = (per_n + per_m) / 2

    def spare_gap(ratio: Floats) -> Floats:
        group = ratio * comparison
        return comparison - group - correction - _noise(group, per_n, comparison, per_m, critical)

    ratio = np.zeros(n.size)
    detectable = spare_gap(ratio) >= 0
    # Bisection, one binary digit of the ratio at a time.
    for bit in range(1, 31):
        ratio += 0.5**bit * (spare_gap(ratio + 0.5**bit) >= 0)
    return np.where(detectable, ratio, np.nan)


def _rows_needed(x: Counts, n: Counts, y: Counts, m: Counts, level: Floats) -> Floats:
    gap = -cross_difference(x, n, y, m) / n / m
    noise = _noise(x / n, 1 / n, y / m, 1 / m, _critical_z(level))
    correction = (1 / n + 1 / m) / 2
    # Growing by k leaves gap = noise / sqrt(k) + correction / k, a quadratic in sqrt(k).
    root = (noise + np.sqrt(noise * noise + 4 * gap * correction)) / (2 * gap)
    return np.where(gap > 0, root * root, np.nan)


def _noise(group: Floats, per_n: Floats, comparison: Floats, per_m: Floats, critical: Floats) -> Floats:
    """The gap between two true rates that is caught 80% of the time, before the continuity correction."""
    pooled = (group * per_m + comparison * per_n) / (per_n + per_m)
    if_equal = np.sqrt(pooled * (1 - pooled) * (per_n + per_m))
    as_given = np.sqrt(group * (1 - group) * per_n + comparison * (1 - comparison) * per_m)
    noise: Floats = critical * if_equal + _POWER_Z * as_given
    return noise


def _critical_z(level: Floats) -> Floats:
    """The z with P(Z > z) = level; NaN outside (0, 1)."""
    levels, position = np.unique(level, return_inverse=True)
    # From the lower tail, since 1 - level would lose a small level's digits.
    critical = [-_NORMAL.inv_cdf(each) if 0 < each < 1 else np.nan for each in levels.tolist()]
    return np.array(critical, dtype=np.float64)[position]
