"""Evidence that a ratio of rates is low, in a form that may be added up batch after batch."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from fairness_checks.stats.arrays import Floats


def gain(
    x: ArrayLike, n: ArrayLike, y: ArrayLike, m: ArrayLike, tolerated: ArrayLike, target: ArrayLike
) -> Floats:
    """The log likelihood ratio of `target` to `tolerated`, from whose the x + y selections are.

    With independent rows and a true ratio of `tolerated` or more, its exponential has a mean of at most 1 at any
    base rate. So Ville's inequality bounds its running sum: see Shin, Ramdas and Rinaldo, "E-detectors" (2023).

    >>> gain(60, 300, 300, 1000, 0.9, [0.7, 0.4]).round(2)
    array([ 2.34, -3.41])
    """
    x, n, y, m, tolerated, target = (
        np.asarray(each, dtype=np.float64) for each in (x, n, y, m, tolerated, target)
    )
    found: Floats = x * np.log(target / tolerated) + (x + y) * np.log((tolerated * n + m) / (target * n + m))
    return found


def limit(alpha: float, runs: int, tables: int, groups: int) -> float:
    """The sum that, in so many runs, some pair's evidence for either of two targets reaches with chance `alpha`.

    >>> round(limit(0.025, 365, 1, 2), 3)
    10.975
    """
    return math.log(2 * runs * tables * groups * (groups - 1) / alpha)
