"""The verdict rule for error rates, where a rate that is higher is as unequal as one that is lower."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from fairness_checks.counting.cells import Floats
from fairness_checks.judging.lines import divide, plain
from fairness_checks.judging.pairs import Pairs
from fairness_checks.judging.rule import Rule
from fairness_checks.wording import ratio_text

# Margins this small are settled in fractions.
_NEAR = 1e-12


@dataclass(frozen=True)
class ErrorRatioRule(Rule):
    either_way = True

    def standings(self, pairs: Pairs, rates: Sequence[str]) -> list[str]:
        return [
            f"compared with {rate}"
            if value is None
            else f"is at {ratio_text(value, self.min_ratio)} of {rate}"
            for value, rate in zip(plain(self.ratio(pairs)), rates, strict=True)
        ]


@dataclass(frozen=True, kw_only=True)
class DifferenceRule(Rule):
    max_difference: float

    failure_code = "above_max_difference"
    either_way = True

    def margin(self, pairs: Pairs) -> Floats:
        margin, limit = self.max_difference - difference(pairs), Fraction(repr(self.max_difference))
        near = np.abs(margin) < _NEAR
        counts = zip(*map(plain, pairs[near].counts), strict=True)
        margin[near] = [float(limit - Fraction(y, m) + Fraction(x, n)) for x, n, y, m in counts]
        return margin

    @property
    def limit(self) -> str:
        return f"more than {self.max_difference * 100:g} points"

    def standings(self, pairs: Pairs, rates: Sequence[str]) -> list[str]:
        gaps = zip(plain(difference(pairs) * 100), plain(self.margin(pairs) < 0), rates, strict=True)
        # Rounding must not put a failing gap back on the limit.
        first_failing = (math.floor(round(self.max_difference * 1000, 6)) + 1) / 10
        return [
            f"is {max(gap, first_failing) if failing else gap:.1f} points below {rate}"
            for gap, failing, rate in gaps
        ]


def difference(pairs: Pairs) -> Floats:
    return divide(pairs.y, pairs.m) - divide(pairs.x, pairs.n)
