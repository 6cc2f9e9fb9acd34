"""The verdict rule among comparable people: the Mantel-Haenszel ratio and its test."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from fairness_checks.counting.cells import Floats, Mask
from fairness_checks.judging.lines import divide
from fairness_checks.judging.pairs import Pairs
from fairness_checks.judging.references import NO_LINE
from fairness_checks.judging.rule import Rule
from fairness_checks.judging.strata import Strata
from fairness_checks.stats.score import normal_cdf
from fairness_checks.stats.stratified import EXACT_BELOW, exact_p_less, exact_sums, ratio_z

# Sums this close, relatively, are settled in fractions.
_NEAR = 1e-10


@dataclass(frozen=True, kw_only=True)
class StratifiedRule(Rule):
    strata: Strata

    estimates_power = False

    def comparable(self, pairs: Pairs) -> Mask:
        """Whether the two meet in a stratum where outcomes differ, or meet and have one outcome throughout."""
        sums, selected = self.strata.sums(pairs), pairs.x + pairs.y
        uniform = (selected == 0) | (selected == pairs.n + pairs.m)
        return np.where(uniform, sums.group_rows > 0, sums.variance > 0)

    def ratio(self, pairs: Pairs) -> Floats:
        sums, weight = self.strata.sums(pairs), pairs.own_weight
        ratios = divide(sums.group, weight * sums.group + (1 - weight) * sums.other)
        ratios[~self.comparable(pairs)] = np.nan
        ratios[(pairs.low == pairs.high) & (pairs.x > 0)] = 1
        near = (np.abs(ratios - self.min_ratio) < _NEAR) & (pairs.low != pairs.high)
        ratios[near] = list(self._beside_the_line(pairs[near]))
        return ratios

    def survives_one_move(self, pairs: Pairs) -> Mask:
        """Moving one selection, in any stratum, takes exactly one off the group's deficit."""
        sums = self.strata.sums(pairs)
        survives = sums.excess <= -1
        near = np.abs(sums.excess + 1) < _NEAR * sums.other
        survives[near] = [group + 1 <= other for group, other in self._exact_sums(pairs[near])]
        return survives

    def estimates(self, pairs: Pairs) -> tuple[Floats, Floats, Floats, Floats]:
        sums = self.strata.sums(pairs)
        return *sums.interval(), sums.p_two_sided(), sums.z()

    def _could_be_shown(self, pairs: Pairs) -> Mask:
        return self.comparable(pairs)

    def _p_of_no_gap(self, pairs: Pairs) -> Floats:
        """The normal tail is far too thin where few outcomes could have differed, so there it is exact."""
        sums = self.strata.sums(pairs)
        p, few = normal_cdf(sums.z(continuity=0.5)), sums.variance < EXACT_BELOW
        if few.any():
            p[few] = self.strata.measure(pairs[few], lambda layers, _: exact_p_less(layers))
        return p

    def _z(self, pairs: Pairs, true_ratio: Floats) -> Floats:
        z = self.strata.measure(pairs, lambda layers, span: ratio_z(layers, true_ratio[span]))
        return np.where(self.comparable(pairs), z, np.nan)

    def standings(self, pairs: Pairs, rates: Sequence[str]) -> list[str]:
        return super().standings(pairs, [f"{rate} within {', '.join(self.strata.columns)}" for rate in rates])

    def tallies(self, pairs: Pairs) -> list[str]:
        return [f"pooled {counts}" for counts in super().tallies(pairs)]

    def _beside_the_line(self, pairs: Pairs) -> Iterator[float]:
        """Each ratio as a float on the same side of `min_ratio` as the exact one."""
        limit = Fraction(repr(self.min_ratio))
        for at, (group, other) in enumerate(self._exact_sums(pairs)):
            own = int(pairs.n[at]) if pairs.high[at] == NO_LINE else 0
            weight = Fraction(own, own + int(pairs.m[at]))
            exact = group / (weight * group + (1 - weight) * other)
            rounded = float(exact)
            if rounded == self.min_ratio and exact != limit:
                rounded = float(np.nextafter(rounded, 2 if exact > limit else 0))
            yield rounded

    def _exact_sums(self, pairs: Pairs) -> list[tuple[Fraction, Fraction]]:
        if not len(pairs.low):
            return []
        return list(self.strata.measure(pairs, lambda layers, _: np.array(exact_sums(layers)).T).T)
