"""Tests of two sets of decisions about the same people."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairness_checks.counting.cells import Floats, Ints, Mask
from fairness_checks.judging.tables import indexes
from fairness_checks.judging.tally import Tally
from fairness_checks.stats.score import normal_cdf

_Z_95 = 1.959963984540054


def mcnemar_p(gained: int, lost: int) -> float:
    """The exact two-sided p, from the rows that only one of the two got right."""
    from scipy.special import betainc

    fewer, more = sorted((gained, lost))
    return min(1.0, 2 * float(betainc(more, fewer + 1, 0.5))) if more else 1.0


def difference_interval(gained: int, lost: int, rows: int) -> tuple[float, float]:
    """Bonett and Price's 95% interval for (gained - lost) / rows. It has width even if no row differs."""
    up, down = (gained + 1) / (rows + 2), (lost + 1) / (rows + 2)
    margin = _Z_95 * math.sqrt((up + down - (up - down) ** 2) / (rows + 2))
    return max(up - down - margin, -1.0), min(up - down + margin, 1.0)


@dataclass(frozen=True, eq=False)
class View:
    """One attribute's tables, from one cohort. Only groups of `least` or more people count."""

    tally: Tally
    least: int

    @cached_property
    def tables(self) -> list[Ints]:
        """The lines that count, for each table that has two."""
        large = self.tally.total >= self.least
        spans = self.tally.spans()
        return [
            spans[at].start + np.flatnonzero(large[spans[at]])
            for at in indexes(self.tally.by_table(large) >= 2)
        ]

    def add(self, per_person: Floats | Mask) -> Floats:
        """A figure for each cell, summed over each known group's people."""
        return self.tally.sum(lambda cohort: cohort.people() * per_person)[: self.tally.known]

    def rates(self, selected: Mask) -> Floats:
        """Half a person each way keeps the logarithm of an empty group's rate finite."""
        return (self.add(selected) + 0.5) / (self.tally.total + 1)


class Pair(NamedTuple):
    """Two lines of one table, and the ratio of their rates."""

    ratio: float
    view: View
    low: int
    high: int


def widest_pairs(view: View, selected: Mask) -> Iterator[Pair]:
    """Each table's lowest rate against its highest, unless nobody is selected."""
    x, n = view.add(selected), view.tally.total
    for lines in view.tables:
        low, *_, high = sorted(lines.tolist(), key=lambda line: x[line] / n[line])
        if x[high]:
            yield Pair(int(x[low]) * int(n[high]) / (int(x[high]) * int(n[low])), view, low, high)


def improvement_p(views: Sequence[View], worst: Pair, incumbent: Mask, candidate: Mask) -> float:
    """The one-sided p that every ratio of the candidate's is above the incumbent's `worst`.

    Each is a paired test of log ratios by the delta method. All must succeed, so the largest p stands for
    them. The incumbent's pair was picked as the worst of many, so p is multiplied by their number.
    """
    old_rates, both = worst.view.rates(incumbent), [worst.low, worst.high]
    baseline = math.log(old_rates[worst.low] / old_rates[worst.high])
    baseline_variance = _log_variance(old_rates, worst.view.tally.total)[both].sum()
    influence = _influence(worst, incumbent, old_rates)
    least_z, pairs = math.inf, 0
    for view in views:
        rates, totals = view.rates(candidate), view.tally.total
        logs, variance = np.log(rates), _log_variance(rates, totals)
        # The covariance of each group's log rate with the incumbent's log ratio.
        shared = (view.add(candidate * influence) - rates * view.add(influence)) / (totals * rates)
        # A continuity correction: a gain of one person proves nothing.
        cautious_logs = logs - 0.5 / (totals * rates)
        for lines in view.tables:
            spread = np.add.outer(variance[lines] - 2 * shared[lines], variance[lines] + 2 * shared[lines])
            gain = np.subtract.outer(cautious_logs[lines], logs[lines]) - baseline
            z = gain / np.sqrt(np.maximum(baseline_variance + spread, 1e-300))
            np.fill_diagonal(z, math.inf)
            least_z = min(least_z, float(z.min()))
            pairs += len(lines) * (len(lines) - 1)
    return min(1.0, pairs * float(normal_cdf([-least_z])[0]))


def _influence(pair: Pair, selected: Mask, rates: Floats) -> Floats:
    """How much one person in each cell moves the pair's log ratio."""
    tally, influence = pair.view.tally, np.zeros(len(selected))
    [placement] = tally.placements
    for line, sign in ((pair.low, 1), (pair.high, -1)):
        cells = np.flatnonzero(placement.counted)[placement.line == line]
        influence[cells] = sign * (selected[cells] - rates[line]) / (tally.total[line] * rates[line])
    return influence


def _log_variance(rates: Floats, totals: Ints) -> Floats:
    return (1 - rates) / (rates * totals)
