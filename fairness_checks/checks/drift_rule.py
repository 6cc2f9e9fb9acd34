"""The verdict rule for a ratio that has moved since a baseline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from fairness_checks.counting.cells import Floats, Ints
from fairness_checks.judging.lines import divide, plain
from fairness_checks.judging.pairs import Pairs
from fairness_checks.judging.rule import Rule
from fairness_checks.stats.change import change_z, mix_and_rates
from fairness_checks.stats.score import normal_cdf

# Margins this small are settled in fractions.
_NEAR = 1e-12


@dataclass(frozen=True, kw_only=True)
class DriftRule(Rule):
    """`selected` and `total` are each line's counts in the baseline, and `crossed` its `crossed_rates`."""

    max_drop: float
    selected: Ints
    total: Ints
    crossed: Floats | None = None

    failure_code = "ratio_dropped"
    estimates_power = False

    def before(self, pairs: Pairs) -> tuple[Ints, Ints, Ints, Ints]:
        return (
            self.selected[pairs.low],
            self.total[pairs.low],
            self.selected[pairs.high],
            self.total[pairs.high],
        )

    def ratio_before(self, pairs: Pairs) -> Floats:
        x, n, y, m = self.before(pairs)
        return divide(x / n, y / m)

    def drop(self, pairs: Pairs) -> Floats:
        """Counted from parity at most: a group that loses a lead has not fallen behind."""
        return np.fmin(self.ratio_before(pairs), 1) - np.minimum(self.ratio(pairs), 1)

    def margin(self, pairs: Pairs) -> Floats:
        margin, limit = self.max_drop - self.drop(pairs), Fraction(repr(self.max_drop))
        near = np.abs(margin) < _NEAR
        now, before = (
            zip(*map(plain, counts), strict=True) for counts in (pairs[near].counts, self.before(pairs[near]))
        )
        margin[near] = [
            float(limit - _capped(*old) + _capped(*new)) for new, old in zip(now, before, strict=True)
        ]
        return margin

    def change_z(self, pairs: Pairs) -> Floats:
        return change_z(pairs.counts, self.before(pairs))

    def _p_of_no_gap(self, pairs: Pairs) -> Floats:
        """The change must be significant, and so must the gap itself, whose exact test guards small groups."""
        return np.fmax(normal_cdf(self.change_z(pairs)), super()._p_of_no_gap(pairs))

    def parts(self, pairs: Pairs) -> tuple[Floats, Floats]:
        """How much of each change is mix, and how much rates."""
        assert self.crossed is not None
        return mix_and_rates(self.crossed[..., pairs.low], self.crossed[..., pairs.high])

    @property
    def limit(self) -> str:
        return f"a drop of more than {self.max_drop:g}"

    def standings(self, pairs: Pairs, rates: Sequence[str]) -> list[str]:
        texts = [
            f"{now}, "
            + ("with no ratio in the baseline" if old is None else f"down from {old:.2f} in the baseline")
            for now, old in zip(super().standings(pairs, rates), plain(self.ratio_before(pairs)), strict=True)
        ]
        if self.crossed is None:
            return texts
        return [
            text
            if mix is None or own is None
            else f"{text}, by {mix:+.2f} from mix and {own:+.2f} from rates"
            for text, mix, own in zip(texts, *map(plain, self.parts(pairs)), strict=True)
        ]


def _capped(x: int, n: int, y: int, m: int) -> Fraction:
    return Fraction(1) if x * m >= y * n else Fraction(x * m, y * n)
