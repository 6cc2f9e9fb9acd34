"""Tests of homogeneity: whether the gap between two groups is the same in every stratum."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from fairness_checks.stats.arrays import Floats
from fairness_checks.stats.stratified import Layers

_FEWEST_EXPECTED = 5


def large_enough(layers: Layers) -> NDArray[np.bool_]:
    """The strata that Breslow-Day can be trusted on.

    Each stratum inflates the statistic by about 1/rows, so the more strata, the larger they must be.
    """
    rarer = np.minimum(layers.selected, layers.rows - layers.selected)
    expected = np.minimum(layers.n, layers.m) * rarer / layers.rows
    fewest_rows = 10 * np.sqrt(layers.sizes)[layers.pair]
    return np.asarray((expected >= _FEWEST_EXPECTED) & (layers.rows >= fewest_rows))


def breslow_day(layers: Layers) -> tuple[Floats, Floats]:
    """The Breslow-Day test that every stratum has one odds ratio: its chi-squared, and its degrees of freedom.

    It compares each stratum's selections with those that the Mantel-Haenszel odds ratio would give, and has
    Tarone's correction.
    """
    layers = layers[layers.variance > 0]
    x, n, y, m, selected = layers.x, layers.n, layers.y, layers.m, layers.selected
    with np.errstate(all="ignore"):
        common_odds = layers.total(x * (m - y) / layers.rows) / layers.total(y * (n - x) / layers.rows)
        odds = common_odds[layers.pair]
        # The selections that the common odds ratio would give are the root of a quadratic.
        linear, constant = m - selected + odds * (n + selected), odds * n * selected
        fitted = 2 * constant / (linear + np.sqrt(linear**2 + 4 * (1 - odds) * constant))
        variance = 1 / (1 / fitted + 1 / (n - fitted) + 1 / (selected - fitted) + 1 / (m - selected + fitted))
        correction = layers.total(x - fitted) ** 2 / layers.total(variance)
        statistic = layers.total((x - fitted) ** 2 / variance) - correction
    return statistic, layers.sizes.astype(np.float64) - 1


def scatter(layers: Layers) -> tuple[Floats, Floats, Floats]:
    """A test of overdispersion, for small strata: whether their excesses scatter more than chance around one gap.

    Returns a chi-squared, its degrees of freedom, and the standard deviation of the true log ratio. A
    hypergeometric count is a sum of coin flips, so its fourth cumulant is at most its variance.
    """
    layers = layers[layers.variance > 0]
    variance, rows = layers.variance, layers.rows
    with np.errstate(all="ignore"):
        common = (layers.total(layers.excess) / layers.total(variance))[layers.pair]
        skew = (rows - 2 * layers.n) * (rows - 2 * layers.selected) / (rows * np.maximum(rows - 2, 1))
        chance = variance * np.maximum(1 + common * skew, 1)
        seen, expected = layers.total((layers.excess - common * variance) ** 2), layers.total(chance)
        scale = 2 * expected / layers.total(chance + 2 * chance**2)
        leverage = layers.total((variance * rows / (rows - layers.selected)) ** 2)
        return seen * scale, expected * scale, np.sqrt((seen - expected) / leverage)


def chi_squared_p(statistic: Floats, freedom: Floats) -> Floats:
    """The p-value of a chi-squared statistic, which is its upper tail; NaN under one degree of freedom."""
    p = np.full(len(statistic), np.nan)
    tested = (freedom >= 1) & (statistic >= 0)
    if tested.any():
        from scipy.special import chdtrc

        p[tested] = chdtrc(freedom[tested], statistic[tested])
    return p
