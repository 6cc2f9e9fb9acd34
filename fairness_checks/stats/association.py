"""Cramér's V with Bergsma's (2013) correction for chance, and a test that holds in sparse tables."""

from typing import NamedTuple

import numpy as np

from fairness_checks.stats.arrays import Counts, Floats, sum_by
from fairness_checks.stats.tails import excess_tail


class Margin(NamedTuple):
    """One side of each table: how many classes occur, the sum of 1/size over them, and the smallest size."""

    classes: Floats
    reciprocals: Floats
    smallest: Floats


class Association(NamedTuple):
    strength: Floats
    p: Floats


def margin(table: Counts, sizes: Floats, tables: int) -> Margin:
    smallest = np.full(tables, np.inf)
    np.minimum.at(smallest, table, sizes)
    return Margin(sum_by(table, sizes > 0, tables), sum_by(table, 1 / sizes, tables), smallest)


def association(chi_squared: Floats, n: Floats, first: Margin, second: Margin) -> Association:
    """Zero, with a p of 1, where either side has one class or a class for every row."""
    from scipy.special import gammaincc

    with np.errstate(divide="ignore", invalid="ignore"):
        mean = (first.classes - 1) * (second.classes - 1) * n / (n - 1)
        free = [(side.classes - 1) * (n - side.classes) / (n - 1) for side in (first, second)]
        excess, room = np.maximum(chi_squared - mean, 0), np.minimum(*free)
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
    width = int(level.max(initial=0)) + 1
    pairs, pair = np.unique(line * width + level, return_inverse=True)
    line, joint = pairs // width, sum_by(pair, counts)
    levels, level = np.unique(table[line] * width + pairs % width, return_inverse=True)
    level_sizes, sizes = sum_by(level, joint), sum_by(line, joint, len(table))
    n, present = sum_by(table, sizes, tables), sizes > 0
    by_level, rest = margin(levels // width, level_sizes, tables), n[table] - sizes
    with np.errstate(divide="ignore", invalid="ignore"):
        squares = sum_by(line, joint**2 / level_sizes[level], len(table))
        part = np.where(present, n[table] * squares / sizes - sizes, 0.0)
        two_sides = Margin(np.sign(sizes) + np.sign(rest), 1 / sizes + 1 / rest, np.minimum(sizes, rest))
        alone = association(
            part * n[table] / rest, n[table], Margin(*(of[table] for of in by_level)), two_sides
        )
    by_line = margin(table[present], sizes[present], tables)
    return association(sum_by(table, part, tables), n, by_level, by_line), alone
