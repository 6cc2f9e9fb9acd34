"""Cramér's V with Bergsma's (2013) correction for chance, and a test that holds in sparse tables."""

from typing import NamedTuple

import numpy as np

from fairness_checks.stats.arrays import Counts, Floats, sum_by
from fairness_checks.stats.tails import excess_tail


class _Margin(NamedTuple):
    """One side of each table: how many classes occur, the sum of 1/size over them, and the smallest size."""

    classes: Floats
    reciprocals: Floats
    smallest: Floats


class Association(NamedTuple):
    """Cramér's V, from 0 for independence to 1 where one side gives the other away, and its p-value."""

    strength: Floats
    p: Floats


def _margin(table: Counts, sizes: Floats, tables: int) -> _Margin:
    smallest = np.full(tables, np.inf)
    np.minimum.at(smallest, table, sizes)
    return _Margin(sum_by(table, sizes > 0, tables), sum_by(table, 1 / sizes, tables), smallest)


def _association(chi_squared: Floats, n: Floats, first: _Margin, second: _Margin) -> Association:
    """Zero, with a p of 1, where either side has one class or a class for every row."""
    from scipy.special import gammaincc

    with np.errstate(divide="ignore", invalid="ignore"):
        mean = (first.classes - 1) * (second.classes - 1) * n / (n - 1)
        free = [(side.classes - 1) * (n - side.classes) / (n - 1) for side in (first, second)]
        excess = np.maximum(chi_squared - mean, 0)
        room = np.minimum(*free)
        # Haldane and Dawson's exact variance of the statistic, given the margins.
        uneven = [(n * side.reciprocals - side.classes**2) / (n - 2) for side in (first, second)]
        variance = 2 * n / (n - 3) * (free[0] - uneven[0]) * (free[1] - uneven[1])
        variance += n**2 / (n - 1) * uneven[0] * uneven[1]
        smooth = gammaincc(mean**2 / variance, np.maximum(chi_squared, 0) * mean / variance)
        # One row of a rare group in a rare class moves the statistic this far, which no smooth curve allows for.
        jump = n / (first.smallest * second.smallest)
        p = np.maximum(smooth, np.where(jump > 1, excess_tail(excess / jump, variance / jump**2), 0))
        defined = (room > 0) & (variance > 0)
        strength = np.where(room > 0, np.sqrt(np.minimum(excess / n / room, 1)), 0.0)
        return Association(strength, np.where(defined, p, 1.0))


def associations(
    level: Counts, line: Counts, counts: Counts, table: Counts, tables: int
) -> tuple[Association, Association]:
    """Between levels and lines in each table, and between levels and each line against the rest of its table.

    `level`, `line` and `counts` describe cells, which may repeat. `table` gives each line's table.
    """
    # Repeated cells are added up, and levels are numbered afresh so that no two tables share one.
    width = int(level.max(initial=0)) + 1
    pairs, pair = np.unique(line * width + level, return_inverse=True)
    joint = sum_by(pair, counts)
    line = pairs // width
    levels, level = np.unique(table[line] * width + pairs % width, return_inverse=True)

    level_sizes = sum_by(level, joint)
    sizes = sum_by(line, joint, len(table))
    n = sum_by(table, sizes, tables)
    present = sizes > 0
    rest = n[table] - sizes
    by_level = _margin(levels // width, level_sizes, tables)
    by_line = _margin(table[present], sizes[present], tables)
    with np.errstate(divide="ignore", invalid="ignore"):
        squares = sum_by(line, joint**2 / level_sizes[level], len(table))
        # Each line's part of its table's chi-squared.
        part = np.where(present, n[table] * squares / sizes - sizes, 0.0)
        own_levels = _Margin(*(figure[table] for figure in by_level))
        line_and_rest = _Margin(np.sign(sizes) + np.sign(rest), 1 / sizes + 1 / rest, np.minimum(sizes, rest))
        alone = _association(part * n[table] / rest, n[table], own_levels, line_and_rest)
    together = _association(sum_by(table, part, tables), n, by_level, by_line)
    return together, alone
