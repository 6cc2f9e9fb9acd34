"""Whether a ratio of two rates is the same in two samples, and what moved it."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from fairness_checks.stats.arrays import Counts, Floats
from fairness_checks.stats.score import score_z

_GOLDEN = (math.sqrt(5) - 1) / 2
_ROUNDS = 24
# How far, in powers of e, the search reaches past a ratio of zero or infinity.
_REACH = 12.0


def change_z(now: Sequence[Counts], before: Sequence[Counts]) -> Floats:
    """The score statistic for one ratio in both (x, n, y, m) samples; negative if it is lower now.

    It is the root of the least sum of the two squared scores over all ratios. Unlike a test on the
    difference of log ratios, it keeps its power when a group has no selections at all.
    """

    def misfit(log_ratio: Floats) -> Floats:
        scores = [np.nan_to_num(score_z(x, n, y, m, np.exp(log_ratio))) for x, n, y, m in (now, before)]
        total: Floats = scores[0] ** 2 + scores[1] ** 2
        return total

    with np.errstate(divide="ignore", invalid="ignore"):
        first, second = _log_ratio(*now), _log_ratio(*before)
    # A golden-section search between the two observed ratios.
    low, high = np.minimum(first, second), np.maximum(first, second)
    for _ in range(_ROUNDS):
        left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
        falls = misfit(left) > misfit(right)
        low, high = np.where(falls, left, low), np.where(falls, high, right)
    z: Floats = np.sign(first - second) * np.sqrt(misfit((low + high) / 2))
    return z


def _log_ratio(x: Counts, n: Counts, y: Counts, m: Counts) -> Floats:
    log_ratio: Floats = np.clip(np.log(x / n) - np.log(y / m), -_REACH, _REACH)
    return log_ratio


def crossed_rates(
    line: Counts, lines: int, now: tuple[Counts, Counts], before: tuple[Counts, Counts]
) -> Floats:
    """Directly standardised rates: each line's under the old and new mix of strata, at the old and new rates.

    The mix is the first axis, and the rates the second. The samples are (selected, total) for each stratum of each
    line. A stratum that is empty in one sample takes its rate from the other, so its arrival or departure
    counts as mix.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        old, new = before[0] / before[1], now[0] / now[1]
        rates = np.where(before[1] > 0, old, new), np.where(now[1] > 0, new, old)
        crossed = []
        for mix in (before[1], now[1]):
            rows = np.bincount(line, mix, lines)
            crossed.append([np.bincount(line, mix * rate, lines) / rows for rate in rates])
        return np.array(crossed)


def mix_and_rates(group: Floats, other: Floats) -> tuple[Floats, Floats]:
    """A Kitagawa-style decomposition of a ratio's change into mix and rates, from both groups' `crossed_rates`.

    Each part is averaged over the two orders in which the changes could be made, so they sum to the whole.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = group / other
        return (ratios[1] - ratios[0]).mean(axis=0), (ratios[:, 1] - ratios[:, 0]).mean(axis=0)
