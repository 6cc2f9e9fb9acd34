"""The verdict rule for one pair of groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from fairness_checks.counting.cells import Floats, Mask
from fairness_checks.judging.lines import plain
from fairness_checks.judging.pairs import Pairs
from fairness_checks.stats.exact import ratio, survives_one_move
from fairness_checks.stats.fisher import fisher_less, fisher_two_sided, table_probability
from fairness_checks.stats.score import koopman_interval, normal_cdf, pooled_z, score_z
from fairness_checks.wording import ratio_text

Evidence = Literal["significant", "none", "interval_below", "interval_above"]
_ROUNDING_MARGIN = 1.001


@dataclass(frozen=True)
class Rule:
    """A subclass changes what is measured or how it is tested; `failing` puts them together for all."""

    min_ratio: float
    alpha: float
    evidence: Evidence = "significant"
    allow_all_selected: bool = True

    failure_code: ClassVar[str] = "below_threshold"
    # Whether a group that is ahead of the reference counts as much as one that is behind it.
    either_way: ClassVar[bool] = False
    # Whether the pair's four counts alone say how many more rows would settle a warning.
    estimates_power: ClassVar[bool] = True

    def failing(self, pairs: Pairs) -> Pairs:
        if self.evidence == "interval_above":
            return pairs[~self.shown(pairs)]
        below = pairs[self.margin(pairs) < 0]
        if self.evidence == "none":
            return below
        below = below[self.survives_one_move(below)]
        return below[self.shown(below)]

    def adjusted_p(self, pairs: Pairs) -> Floats:
        """p over the pair's fraction of alpha, so that it reads against `alpha` itself."""
        return np.minimum(self.p(pairs) * self.alpha / pairs.share, 1.0)

    # What is measured

    def ratio(self, pairs: Pairs) -> Floats:
        """Comparing this with `min_ratio` gives the exact answer, though it is a float."""
        return ratio(*pairs.ratio_counts, self.min_ratio)

    def margin(self, pairs: Pairs) -> Floats:
        """Negative past the limit, zero on it, and NaN where there is nothing to measure."""
        return self.ratio(pairs) - self.min_ratio

    def survives_one_move(self, pairs: Pairs) -> Mask:
        return survives_one_move(*pairs.counts)

    def estimates(self, pairs: Pairs) -> tuple[Floats, Floats, Floats, Floats]:
        """The ratio's 95% limits, the two-sided p, and the gap in standard deviations."""
        return *koopman_interval(*pairs.counts), fisher_two_sided(*pairs.counts), pooled_z(*pairs.counts)

    # How it is tested

    def shown(self, pairs: Pairs) -> Mask:
        """Whether p is below the pair's share of alpha."""
        worth_testing = self._could_be_shown(pairs)
        candidates = pairs[worth_testing]
        worth_testing[worth_testing] = self.p(candidates) < candidates.share
        return worth_testing

    def p(self, pairs: Pairs) -> Floats:
        """The one-sided p that is held against the pair's share of alpha."""
        if self.evidence in ("significant", "none"):
            return self._p_of_no_gap(pairs)
        # A ratio to the whole is a slightly lower ratio to the rest.
        weight = pairs.own_weight
        z = self._z(pairs, self.min_ratio * (1 - weight) / (1 - self.min_ratio * weight))
        return normal_cdf(z if self.evidence == "interval_below" else -z)

    def _could_be_shown(self, pairs: Pairs) -> Mask:
        """One term of Fisher's sum rules most pairs out."""
        if self.evidence != "significant":
            return np.ones(len(pairs.low), dtype=bool)
        return table_probability(*pairs.counts) < pairs.share * _ROUNDING_MARGIN

    def _p_of_no_gap(self, pairs: Pairs) -> Floats:
        return fisher_less(*pairs.counts)

    def _z(self, pairs: Pairs, true_ratio: Floats) -> Floats:
        return score_z(*pairs.counts, true_ratio)

    # How it is said

    @property
    def limit(self) -> str:
        return f"below {self.min_ratio:g}"

    def standings(self, pairs: Pairs, rates: Sequence[str]) -> list[str]:
        """Where each low group stands, given the name of the rate that it is held against."""
        return [
            f"compared with {rate}"
            if value is None
            else f"selected at {ratio_text(value, self.min_ratio)} of {rate}"
            for value, rate in zip(plain(self.ratio(pairs)), rates, strict=True)
        ]

    def tallies(self, pairs: Pairs) -> list[str]:
        counts = zip(*map(plain, pairs.ratio_counts), strict=True)
        return [f"{x:,}/{n:,} against {y:,}/{m:,}" for x, n, y, m in counts]
