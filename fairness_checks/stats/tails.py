"""Tail probabilities and exact limits, from the Poisson and binomial distributions."""

import numpy as np

from fairness_checks.stats.arrays import Counts, Floats


def excess_tail(excess: Floats, variance: Floats) -> Floats:
    """The one-sided p of a count that is `excess` away from its mean over many two-by-two tables.

    This is the tail of a Poisson count with the same variance. On large counts it is the Cochran-Mantel-Haenszel
    test; on rare outcomes, where the normal tail is far too thin, it stays cautious.
    """
    from scipy.special import gammainc

    return np.where(variance > 0, gammainc(variance + np.abs(excess), variance), 1.0)


def binomial_at_most(x: Counts, n: Counts, chance: Floats) -> Floats:
    """The binomial distribution function: P(X <= x) in n trials that each succeed with this chance."""
    from scipy.special import betaincc

    within = betaincc(x + 1.0, np.maximum(n - x, 1.0), chance)
    return np.select([x >= n, x < 0], [1.0, 0.0], within)


def clopper_pearson(x: Counts, n: Counts) -> tuple[Floats, Floats]:
    """The Clopper-Pearson 95% interval for the share x/n: the shares that the exact binomial test does not reject.

    >>> np.round(clopper_pearson(np.array([3]), np.array([10])), 3).ravel()
    array([0.067, 0.652])
    """
    from scipy.special import betaincinv

    low = np.where(x > 0, betaincinv(np.maximum(x, 1.0), n - x + 1.0, 0.025), 0.0)
    high = np.where(x < n, betaincinv(x + 1.0, np.maximum(n - x, 1.0), 0.975), 1.0)
    return low, high
