"""Two rates compared within strata, for many pairs at once: Mantel-Haenszel statistics, and tests of homogeneity."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairness_checks.stats.arrays import Counts, Floats
from fairness_checks.stats.fisher import table_probability
from fairness_checks.stats.score import normal_cdf

_Z_95 = 1.959963984540054
# Below this variance the test is exact. The circle then spans 12 standard deviations each way.
EXACT_BELOW = 100
_CIRCLE = 256
# The transform's rounding hides anything smaller.
_SMALLEST_EXACT_P = 1e-12


_FEWEST_EXPECTED = 5


@dataclass(frozen=True)
class Layers:
    """x of n against y of m in each stratum that holds both groups. `pair` ascends through range(pairs)."""

    pairs: int
    pair: Counts
    x: Floats
    n: Floats
    y: Floats
    m: Floats

    @cached_property
    def rows(self) -> Floats:
        return self.n + self.m

    @cached_property
    def selected(self) -> Floats:
        return self.x + self.y

    @cached_property
    def excess(self) -> Floats:
        """x less what equal rates would give."""
        return (self.x * self.m - self.y * self.n) / self.rows

    @cached_property
    def variance(self) -> Floats:
        """The hypergeometric variance of x, given the stratum's margins."""
        rows, selected = self.rows, self.selected
        return self.n * self.m * selected * (rows - selected) / (rows * rows * (rows - 1))

    @cached_property
    def _edges(self) -> Counts:
        return np.searchsorted(self.pair, np.arange(self.pairs + 1))

    @property
    def sizes(self) -> Counts:
        """How many strata each pair has."""
        return np.diff(self._edges)

    def total(self, values: Floats) -> Floats:
        """The values added up over each pair's strata."""
        return self.reduce(np.add, values, 0.0)

    def reduce(self, operation: np.ufunc, values: Floats, empty: float) -> Floats:
        """One result for each pair's strata."""
        results = np.full((self.pairs, *values.shape[1:]), empty, dtype=values.dtype)
        present = self.sizes > 0
        results[present] = operation.reduceat(values, self._edges[:-1][present])
        return results

    def as_harms(self) -> Layers:
        """The other group's harms against this one's."""
        return Layers(self.pairs, self.pair, self.m - self.y, self.m, self.n - self.x, self.n)

    def __getitem__(self, kept: np.typing.NDArray[np.bool_]) -> Layers:
        at = np.flatnonzero(kept)
        return Layers(self.pairs, self.pair[at], self.x[at], self.n[at], self.y[at], self.m[at])


class Sums(NamedTuple):
    """The Mantel-Haenszel sums of each pair. Its ratio is `group` over `other`.

    The rows are those in shared strata. `variance` is that of the excess, were the rates equal, and `spread` is
    the numerator of Greenland and Robins's variance of the log ratio.
    """

    group: Floats
    other: Floats
    group_rows: Floats
    other_rows: Floats
    variance: Floats
    spread: Floats

    def swapped(self) -> Sums:
        """The sums with the two groups exchanged."""
        return Sums(self.other, self.group, self.other_rows, self.group_rows, self.variance, self.spread)

    @property
    def excess(self) -> Floats:
        """The group's selections less what equal rates in every stratum would give."""
        return self.group - self.other

    def z(self, continuity: float = 0.0) -> Floats:
        """The Cochran-Mantel-Haenszel statistic, signed; NaN where no stratum could have differed."""
        return (self.excess + continuity) / np.sqrt(np.where(self.variance > 0, self.variance, np.nan))

    def p_two_sided(self) -> Floats:
        """The Cochran-Mantel-Haenszel test's p-value, with no continuity correction."""
        return 2 * normal_cdf(-np.abs(self.z()))

    def interval(self) -> tuple[Floats, Floats]:
        """Greenland and Robins's (1985) 95% limits; NaN where either group has no selections."""
        product = np.where(self.variance > 0, self.group * self.other, 0)
        product = np.where(product > 0, product, np.nan)
        ratio = product / self.other**2
        factor = np.exp(_Z_95 * np.sqrt(self.spread / product))
        return ratio / factor, ratio * factor


def mantel_haenszel(layers: Layers) -> Sums:
    """The sums behind the Mantel-Haenszel ratio: the strata's rate ratios pooled, each weighted by n m / (n + m).

    Here the group is selected half as often in both strata:

    >>> x, n, y, m = np.array([[10.0, 4.0], [50.0, 10.0], [4.0, 40.0], [10.0, 50.0]])
    >>> sums = mantel_haenszel(Layers(1, np.array([0, 0]), x, n, y, m))
    >>> sums.group / sums.other
    array([0.5])
    """
    x, n, y, m = layers.x, layers.n, layers.y, layers.m
    own, others = n / layers.rows, m / layers.rows
    spread = (x * own * (m - y) + y * others * (n - x)) / layers.rows
    return Sums(*map(layers.total, (x * others, y * own, n, m, layers.variance, spread)))


def exact_sums(layers: Layers) -> list[tuple[Fraction, Fraction]]:
    """`group` and `other` as fractions, for when rounding could decide a comparison."""
    # Strata of one size share a denominator, so their numerators are added up as integers first.
    numerators: defaultdict[tuple[int, int], list[int]] = defaultdict(lambda: [0, 0])
    counts = [values.astype(np.int64).tolist() for values in (layers.x, layers.n, layers.y, layers.m)]
    for pair, x, n, y, m in zip(layers.pair.tolist(), *counts, strict=True):
        both = numerators[pair, n + m]
        both[0] += x * m
        both[1] += y * n
    groups, others = [Fraction()] * layers.pairs, [Fraction()] * layers.pairs
    for (pair, rows), (group, other) in numerators.items():
        groups[pair] += Fraction(group, rows)
        others[pair] += Fraction(other, rows)
    return list(zip(groups, others, strict=True))


def ratio_z(layers: Layers, true_ratio: Floats) -> Floats:
    """The statistic for a common ratio of `true_ratio`, at most 1; negative if the observed one is lower."""
    sums = mantel_haenszel(layers)
    # The usual estimate vanishes when everyone is selected, though a lower true ratio implies some spread.
    floor = (1 - true_ratio) * layers.total(layers.n * layers.m * layers.y / layers.rows**2)
    variance = true_ratio * np.maximum(sums.spread, floor)
    return (sums.group - true_ratio * sums.other) / np.sqrt(np.where(variance > 0, variance, np.nan))


def exact_p_less(layers: Layers) -> Floats:
    """The exact conditional Mantel-Haenszel test: P(no more selections than were seen), given every stratum's margins.

    It is for variances below EXACT_BELOW. The strata's hypergeometric distributions are convolved on a circle, by
    multiplying their transforms.
    """
    layers = layers[layers.variance > 0]
    x, n, m, selected = (
        values.astype(np.int64) for values in (layers.x, layers.n, layers.m, layers.selected)
    )
    half = _CIRCLE // 2
    # Every count that a stratum's margins allow, within half a circle of the expected one.
    centre = np.rint(layers.x - layers.excess).astype(np.int64)
    first = np.maximum(np.maximum(selected - m, 0), centre - half)
    widths = np.minimum(np.minimum(n, selected), centre + half - 1) - first + 1
    at = np.repeat(np.arange(len(x)), widths)
    possible = np.repeat(first - np.cumsum(widths) + widths, widths) + np.arange(len(at))
    chances = np.zeros((len(x), _CIRCLE))
    places = (possible - x[at]) % _CIRCLE
    chances[at, places] = table_probability(possible, n[at], selected[at] - possible, m[at])
    surplus = np.fft.irfft(layers.reduce(np.multiply, np.fft.rfft(chances), 1.0), _CIRCLE)  # type: ignore[arg-type]
    # Unroll the circle around the expected surplus over what was seen.
    start = np.rint(-layers.total(layers.excess))[:, None] - half
    no_more = start + (np.arange(_CIRCLE) - start) % _CIRCLE <= 0
    p: Floats = np.clip((surplus * no_more).sum(axis=1), _SMALLEST_EXACT_P, 1)
    return p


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
