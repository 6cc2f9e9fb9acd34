"""Score statistics for two rates, and Koopman's (1984) interval for their ratio."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fairness_checks.stats.arrays import Counts, Floats, blockwise, cross_difference

# The 95% point of chi-squared with one degree of freedom.
_CRITICAL = 1.959963984540054**2


def normal_cdf(z: ArrayLike) -> Floats:
    """P(Z <= z) for a standard normal Z, with full relative precision in the lower tail.

    Python 3.11's `NormalDist.cdf` adds 1 to erf, and so gives 0 for every z below about -8.3.
    """
    return blockwise(_normal_cdf, (), (z,))


def pooled_z(x: ArrayLike, n: ArrayLike, y: ArrayLike, m: ArrayLike) -> Floats:
    """The two-proportion z statistic, known in adverse impact as the number of standard deviations.

    It is x/n - y/m over its standard error under one pooled rate. NaN if a group is empty or all outcomes are alike.

    >>> pooled_z(30, 100, 50, 100).round(2)
    array([-2.89])
    """
    return blockwise(_pooled_z, (x, n, y, m))


def score_z(x: ArrayLike, n: ArrayLike, y: ArrayLike, m: ArrayLike, ratio: ArrayLike) -> Floats:
    """The score statistic for the hypothesis that the true ratio is `ratio`; negative if the observed one is lower.

    It is x/n - ratio * y/m over its standard error at the likeliest rates that have that ratio.
    """
    return blockwise(_score_z, (x, n, y, m), (ratio,))


def koopman_interval(x: ArrayLike, n: ArrayLike, y: ArrayLike, m: ArrayLike) -> tuple[Floats, Floats]:
    """Koopman's 95% confidence interval for (x/n) / (y/m): the ratios that the score test does not reject.

    It runs from 0 if x is 0, to infinity if y is 0, and is NaN if a group is empty.

    >>> np.round(koopman_interval(30, 100, 50, 100), 2).ravel()
    array([0.42, 0.85])
    """
    low, high = blockwise(_both_limits, (x, n, y, m))
    return low, high


def _normal_cdf(z: Floats) -> Floats:
    return 0.5 * np.fromiter(map(math.erfc, (z * -math.sqrt(0.5)).tolist()), np.float64, z.size)


def _pooled_z(x: Counts, n: Counts, y: Counts, m: Counts) -> Floats:
    variance = (x + y) / (n + m) * (n + m - x - y) * n * m
    z: Floats = cross_difference(x, n, y, m) / np.sqrt(variance)
    return z


def _score_z(x: Counts, n: Counts, y: Counts, m: Counts, ratio: Floats) -> Floats:
    # The likeliest rates under the hypothesis are roots of quadratics that share a discriminant.
    # Rejection rates get their own, because 1 - rate has no digits left when nearly everyone is selected.
    first, second = ratio * (n + y), x + m
    root = np.sqrt((first - second) ** 2 + 4 * ratio * (n - x) * (m - y))
    rate = 2 * (x + y) / (first + second + root)
    total, rise, rejected = n + m, ratio - 1, n - x + m - y
    group_rejection = _larger_root(total, rise * (n + y) - rejected, -rise * (n - x), root)
    comparison_rejection = _larger_root(
        total * ratio, -rise * (x + m) - ratio * rejected, rise * (m - y), root
    )
    variance = ratio * rate * (group_rejection / n + ratio * comparison_rejection / m)
    z: Floats = (x / n - ratio * (y / m)) / np.sqrt(variance)
    return z


def _larger_root(a: Counts | Floats, b: Floats, c: Floats, root: Floats) -> Floats:
    """Of a t² + b t + c, given the square root of its discriminant, by the formula that does not cancel."""
    return np.where(b > 0, -2 * c / (b + root), (root - b) / (2 * a))


def _both_limits(*counts: Counts) -> Floats:
    x, n, y, m = (values.astype(np.float64) for values in counts)
    return np.where((n > 0) & (m > 0), (_lower_limit(x, n, y, m), 1 / _lower_limit(y, m, x, n)), np.nan)


def _lower_limit(x: Floats, n: Floats, y: Floats, m: Floats) -> Floats:
    """Under any hypothesised ratio the likeliest rates are (x-s)/(n-s) and (y+s)/(m+s) for some shift s.

    With u and v the two rejection rates, the squared score is then u s²/(x-s) + v s²/(y+s). Each round
    swaps the second term for its tangent and solves the quadratic left, which doubles the correct digits.
    """
    u, v = (n - x) / n, (m - y) / m
    # Either term alone reaches the critical value later than their sum does: start from the nearer.
    shift = np.fmin(
        2 * x / (1 + np.sqrt(1 + 4 / _CRITICAL * u * x)),
        _CRITICAL * (1 + np.sqrt(1 + 4 / _CRITICAL * v * y)) / (2 * v),
    )
    for _ in range(4):
        share = shift / (y + shift)
        rise = v * share * (2 - share) * x
        room = _CRITICAL + v * y * share * share
        shift = 2 * room * x / (room + rise + np.sqrt((room - rise) ** 2 + 4 * u * room * x))
    # A group with nobody rejected keeps a rate of 1 until the shift reaches n; only then does its rate fall.
    all_selected = 1 / (1 + np.maximum(_CRITICAL / n - n * v / (y + n), 0))
    group = np.where(x == n, all_selected, (x - shift) / (n - shift))
    return np.where(x > 0, group * (m + shift) / (y + shift), 0.0)
