"""Fisher's exact test of two rates, at a cost that does not grow with the counts.

If the rates are equal and the table's margins are fixed, the group's selections X are hypergeometric. Where the
margins allow only one table (an empty group, say), every result is 1.

Tables are held as `cells`: four rows (a, d, b, c) with one column per table, where a and b are the group's
selected and rejected rows, and c and d the comparison's. With the margins fixed, the diagonal (a, d) rises
by as much as the off-diagonal (b, c) falls.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairness_checks.stats.arrays import Counts, Floats, blockwise, cross_difference

# How each cell changes when the group gains one selection.
_DIRECTION = np.array([[1.0], [1.0], [-1.0], [-1.0]])

_SERIES_FROM = 256
_SMALL_REMAINDERS = np.array(
    [0.0] + [math.log(math.factorial(k) / k**k) + k for k in range(1, _SERIES_FROM + 1)]
)
# A tail whose logarithm is gentler than this is integrated; any other dies out within about 80 terms.
_MAX_SLOPE = 0.5
_MAX_CURVATURE = 0.01
_DEGREE = 10
_NODES = 16
# The integral stops where the terms have fallen by about this many powers of e.
_DEPTH = 24.0


class _Tables(NamedTuple):
    """Tables with their expected cells. `excess` is the group's selections less their expected number."""

    cells: Floats
    expected: Floats
    excess: Floats
    log_weight: Floats
    probability: Floats

    def take(self, index: Counts) -> "_Tables":
        return _Tables(*(field.take(index, axis=-1) for field in self))


def table_probability(x: ArrayLike, n: ArrayLike, y: ArrayLike, m: ArrayLike) -> Floats:
    """The hypergeometric probability P(X = x) of the observed table: a cheap lower bound on either p-value."""
    return blockwise(partial(_evaluate, lambda tables: tables.probability), (x, n, y, m))


def fisher_less(x: ArrayLike, n: ArrayLike, y: ArrayLike, m: ArrayLike) -> Floats:
    """The one-sided p-value, P(X <= x): the chance of so few selections in the group, were the rates equal.

    >>> fisher_less(1, 10, 6, 10).round(4)
    array([0.0286])
    """
    return blockwise(partial(_evaluate, _less), (x, n, y, m))


def fisher_two_sided(x: ArrayLike, n: ArrayLike, y: ArrayLike, m: ArrayLike) -> Floats:
    """The two-sided p-value: the total probability of the tables that are no likelier than the observed one.

    >>> fisher_two_sided([1, 5], 10, 6, 10).round(4)
    array([0.0573, 1.    ])
    """
    return blockwise(_lower_group_first, (x, n, y, m))


def _lower_group_first(x: Counts, n: Counts, y: Counts, m: Counts) -> Floats:
    swap = cross_difference(x, n, y, m) > 0
    return _evaluate(_two_sided, *np.where(swap, (y, m, x, n), (x, n, y, m)))


def _evaluate(statistic: Callable[[_Tables], Floats], x: Counts, n: Counts, y: Counts, m: Counts) -> Floats:
    result = np.ones(x.size)
    free = np.flatnonzero((n > 0) & (m > 0) & (x + y > 0) & (x + y < n + m))
    result[free] = np.minimum(statistic(_tables(x[free], n[free], y[free], m[free])), 1)
    return result


def _tables(x: Counts, n: Counts, y: Counts, m: Counts) -> _Tables:
    cells = np.array([x, m - y, n - x, y], dtype=np.float64)
    margins = np.array([n, m, x + y, n + m - x - y], dtype=np.float64)
    total = margins[0] + margins[1]
    expected = margins[[0, 1, 0, 1]] * margins[[2, 3, 3, 2]] / total
    excess = cross_difference(x, n, y, m) / total
    weight = _log_weight(cells, expected, excess)
    probability = np.exp(weight + _add_rows(_stirling_remainder(margins)) - _stirling_remainder(total))
    return _Tables(cells, expected, excess, weight, probability)


def _less(tables: _Tables) -> Floats:
    # Always sum the tail that leads away from the mean: it is short, and keeps its relative precision.
    above = tables.excess > 0
    tail = _relative_lower_tail(np.where(above, _mirrored(tables.cells), tables.cells))
    return np.where(above, 1 - tables.probability * (tail - 1), tables.probability * tail)


def _two_sided(tables: _Tables) -> Floats:
    """For tables whose first group has the lower rate."""
    p = np.zeros(tables.excess.size)
    live = np.flatnonzero(tables.probability > 0)
    tables = tables.take(live)
    steps, log_odds = _opposite_tail_start(tables)
    reached = np.flatnonzero(np.isfinite(log_odds))
    opposite = _mirrored(tables.cells + _DIRECTION * steps).take(reached, axis=1)
    tails = _relative_lower_tail(np.concatenate([tables.cells, opposite], axis=1))
    both = tails[: live.size]
    both[reached] += np.exp(log_odds[reached]) * tails[live.size :]
    # One step means that the observed table is the likeliest, so the two tails hold everything.
    p[live] = np.where(steps == 1, 1, tables.probability * both)
    return p


def _opposite_tail_start(tables: _Tables) -> tuple[Floats, Floats]:
    """The fewest added selections that give a table no likelier than the observed one, by bracketed Newton.

    Also the log of that table's probability over the observed one's, or -inf if there is no such table.
    """
    likelier = np.zeros(tables.excess.size)
    rarer = np.minimum(tables.cells[2], tables.cells[3]) + 1
    log_odds = np.full(likelier.size, -np.inf)
    guess = _reflection(tables)
    active = np.arange(likelier.size)
    while active.size:
        low, high = likelier[active], rarer[active]
        steps = np.minimum(np.maximum(guess, low + 1), high - 1)
        cells = tables.cells + _DIRECTION * steps
        here = _log_weight(cells, tables.expected, tables.excess + steps) - tables.log_weight
        # Equally likely tables belong in the tail, so allow for rounding in the weights.
        tie = 1e-11 - 2e-14 * tables.excess
        inside = here <= tie
        # The neighbour on the side of the boundary costs one ratio, and usually closes the bracket.
        a, d, b, c = cells - _DIRECTION * inside
        slope = np.log(b * c / ((a + 1) * (d + 1)))
        toward = 1.0 - 2.0 * inside
        beside = here + toward * slope
        for position, value in ((steps, here), (steps + toward, beside)):
            rare = (value <= tie) & (position > low) & (position < high)
            low = np.where(value > tie, np.maximum(low, position), low)
            high = np.where(rare, position, high)
            log_odds[active[rare]] = value[rare]
        likelier[active], rarer[active] = low, high
        going = np.flatnonzero(high - low > 1)
        guess = np.where(slope < 0, np.ceil(steps - (here - tie) / slope), np.floor((low + high) / 2))[going]
        active, tables = active[going], tables.take(going)
    return rarer, log_odds


def _reflection(tables: _Tables) -> Floats:
    """A first guess at the opposite tail: as far above the mean as x is below it, corrected for skew."""
    inverse = 1 / tables.expected
    skew = _add_rows(_DIRECTION * inverse * inverse) / _add_rows(inverse)
    distance = -tables.excess
    guess: Floats = np.rint(distance * (2 + np.clip(skew * distance / 3, -0.5, 1)))
    return guess


def _stirling_remainder(k: Floats) -> Floats:
    """log(k!) - (k log k - k): what is left of a log-factorial once the part that cancels is removed."""
    inverse = 1 / k
    remainder: Floats = 0.5 * np.log(math.tau * k) + inverse * (1 / 12 - inverse * inverse * (1 / 360))
    small = np.flatnonzero(k < _SERIES_FROM)
    remainder.put(small, _SMALL_REMAINDERS[k.take(small).astype(np.intp)])
    return remainder


def _log_weight(cells: Floats, expected: Floats, excess: Floats) -> Floats:
    """The log-probability of each table, up to a term that depends only on its margins.

    `excess` is a minus its expected value. Working from it keeps the error near 1e-16 * |excess|, where
    differences of log-factorials would lose every digit on large tables.
    """
    # The floor keeps an empty cell at 0 * finite.
    relative = np.maximum(_DIRECTION * excess / expected, -1 + 2.0**-53)
    return -_add_rows(cells * np.log1p(relative) + _stirling_remainder(cells))


def _add_rows(rows: Floats) -> Floats:
    """Column sums in a fixed order. NumPy's own order, and so its rounding, depends on the array's shape."""
    total: Floats = rows[0] + rows[1]
    for row in rows[2:]:
        total += row
    return total


def _mirrored(cells: Floats) -> Floats:
    """The tables with the two groups swapped, which turns an upper tail into a lower one."""
    return cells[[3, 2, 1, 0]]


def _relative_lower_tail(cells: Floats) -> Floats:
    """P(X <= a) / P(X = a), for tables whose a is at most its expected value."""
    a, d, b, c = centres = cells + 0.5
    slope = np.log(a * d / (b * c))
    gentle = (slope > -_MAX_SLOPE) & (_add_rows(1 / centres) < _MAX_CURVATURE)
    tail: Floats = np.empty_like(slope)
    if gentle.any():
        tail[gentle] = _integrated_tail(centres.compress(gentle, axis=1), slope[gentle])
    tail[~gentle] = _summed_tail(cells.compress(~gentle, axis=1))
    return tail


def _summed_tail(cells: Floats) -> Floats:
    """Add terms, each from the one before, until a table's own terms no longer matter."""
    tail = np.ones(cells.shape[1])
    term = tail.copy()
    active = np.arange(tail.size)
    steps = np.arange(12.0)[:, None]
    while active.size:
        a, d, b, c = cells
        terms = (a - steps) * (d - steps) / ((b + (steps + 1)) * (c + (steps + 1)))
        for row in terms:
            row *= term
            term = row
        tail[active] += _add_rows(terms)
        going = np.flatnonzero(term > 1e-12)
        active, term = active[going], term[going]
        cells = cells.take(going, axis=1) - len(steps) * _DIRECTION
    return tail


def _integrated_tail(centres: Floats, slope: Floats) -> Floats:
    """The sum of f(t) = P(X = a - t) / P(X = a) over t = 0, 1, ..., by the Euler-Maclaurin formula."""
    g = _log_term_series(centres, slope)
    length = 2 * _DEPTH / (np.sqrt(g[1] * g[1] - 4 * _DEPTH * g[2]) - g[1])
    nodes, weights = _gauss_legendre()
    t = nodes * length
    exponent = g[_DEGREE] * t
    for power in range(_DEGREE - 1, 0, -1):
        exponent += g[power]
        exponent *= t
    integral = length * _add_rows(weights * np.exp(exponent))
    # Taylor coefficients of f = exp(g), from f' = g' f.
    derivative = [power * g[power] for power in range(6)]
    f = [np.ones_like(slope)]
    for power in range(1, 6):
        earlier = (derivative[k] * f[power - k] for k in range(1, power))
        f.append(sum(earlier, start=derivative[power]) / power)
    tail: Floats = integral + 0.5 - f[1] / 12 + f[3] / 120 - f[5] / 252
    return tail


def _log_term_series(centres: Floats, slope: Floats) -> Floats:
    """Taylor coefficients of log f, by row, from log k! = z log z - z - 1/(24z) + ... with z = k + 1/2."""
    inverse = _DIRECTION / centres
    powers = _DIRECTION * inverse
    g = np.zeros((_DEGREE + 1, slope.size))
    g[1] = slope
    for k in range(1, _DEGREE):
        power_sum = _add_rows(powers)
        g[k + 1] = power_sum * (-1 / (k * (k + 1)))
        if k > 1:
            g[k - 1] += power_sum * (1 / 24)
        powers *= inverse
    return g


@cache
def _gauss_legendre() -> tuple[Floats, Floats]:
    """The nodes and weights of Gauss-Legendre quadrature on [0, 1], as columns."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    return (nodes[:, None] + 1) / 2, weights[:, None] / 2
