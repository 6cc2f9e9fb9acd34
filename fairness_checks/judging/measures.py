"""What is measured of a pair of groups, and how it is tested. `compare` turns any measure into verdicts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fairness_checks.counting.cells import Floats, Ints, Mask
from fairness_checks.judging.findings import Topic
from fairness_checks.judging.pairs import LARGE_GROUP, NO_LINE, Pairing, Pairs
from fairness_checks.judging.tables import Figures, indexes, plain
from fairness_checks.judging.tally import Tally
from fairness_checks.result import Code
from fairness_checks.stats.evidence import gain
from fairness_checks.stats.exact import as_harms, ratio, shortfall, surplus, survives_one_move
from fairness_checks.stats.fisher import fisher_less, fisher_two_sided, table_probability
from fairness_checks.stats.power import detectable_ratio, rows_needed
from fairness_checks.stats.score import koopman_interval, pooled_z, score_z

# Margins this small are settled in fractions.
NEAR_THE_LIMIT = 1e-12
_ROUNDING_MARGIN = 1.001
# A gap in the other result matters when one group gets it at least twice as often.
LOPSIDED = 0.5

FourCounts = tuple[Ints, Ints, Ints, Ints]


class Estimate(NamedTuple):
    """What a table shows of a pair: the figure, its 95% limits, the two-sided p and, for rates, the z."""

    value: Floats
    low: Floats
    high: Floats
    p: Floats
    z: Floats


@dataclass(frozen=True)
class Survey:
    """What a measure learns from all the pairs before any is judged."""

    # Tables to leave unjudged: as `no_evidence` for a reason or, with None, with nothing to report.
    unjudged: Mapping[int, str | None] = field(default_factory=dict)
    # The line that each line is held against when it does not fail. Default: its table's reference.
    rivals: Ints | None = None
    # The lines that can be compared with some other. Default: all.
    tested: Mask | None = None
    widest: float | None = None


def set_aside(*rules: tuple[Mask, str | None]) -> dict[int, str | None]:
    """The reason for each table that a rule picks out. A later reason replaces an earlier one."""
    return {table: reason for tables, reason in rules for table in indexes(tables)}


class Measure(ABC):
    """A pair fails when it is past the limit (`margin`), beyond chance (`p`) and `robust`."""

    topic: ClassVar[Topic]
    failure: ClassVar[Code]
    # Whether it is a ratio of one of a decision's two results, and so could miss a gap in the other.
    has_other_result: ClassVar[bool] = False
    # Whether a group that is ahead of the reference counts as much as one that is behind it.
    either_way: ClassVar[bool] = False
    # A group that is behind more groups than this is reported against those it is furthest behind.
    most_reported: ClassVar[int] = 10
    pairs_at_once: ClassVar[int] = 250_000

    @abstractmethod
    def estimate(self, pairs: Pairs) -> Estimate: ...

    @abstractmethod
    def margin(self, pairs: Pairs) -> Floats:
        """Negative past the limit, zero on it, and NaN where there is nothing to measure."""

    @abstractmethod
    def p(self, pairs: Pairs) -> Floats:
        """The one-sided p of no gap."""

    @abstractmethod
    def facts(self, pairs: Pairs) -> Figures:
        """What each pair's message needs."""

    def robust(self, pairs: Pairs) -> Mask:
        """Whether the gap survives one person's move."""
        return np.ones(len(pairs), dtype=bool)

    def could_be_significant(self, pairs: Pairs) -> Mask:
        """A cheap test that spares `p` for most pairs."""
        return np.ones(len(pairs), dtype=bool)

    def z_at_limit(self, pairs: Pairs) -> Floats:
        """The z of the hypothesis that the pair is exactly on the limit, for evidence by interval."""
        raise NotImplementedError

    def ratio(self, pairs: Pairs) -> Floats:
        """The ratio that a waiver's floor is held against. A measure without one cannot be waived."""
        return np.full(len(pairs), np.nan)

    def other_ratio(self, pairs: Pairs) -> Floats:
        """The ratio of the decision's other result, where there is one. Low is bad here too."""
        return np.full(len(pairs), np.nan)

    def details(self, pairs: Pairs, code: Code, tally: Tally) -> Figures:
        """What is stored with each pair's finding."""
        return {}

    def survey(self, pairing: Pairing) -> Survey:
        return Survey()


def oriented(counts: FourCounts, adverse: bool) -> FourCounts:
    """The counts that a ratio is taken of."""
    return as_harms(*counts) if adverse else counts


def impact_ratio(counts: FourCounts, adverse: bool, threshold: float) -> Floats:
    """The ratio of selection rates or, if `adverse`, the second rate of harm over the first. No harm at all is 1."""
    x, n, y, m = counts
    ratios = ratio(*oriented(counts, adverse), threshold)
    return np.where((x == n) & (y == m) & (n > 0) & (m > 0), 1.0, ratios) if adverse else ratios


@dataclass(frozen=True)
class RateRatio(Measure):
    """One group's selection rate over another's, with Fisher's exact test and Koopman's interval.

    If `adverse`, it is the other's rate of harm over the group's. The test is the same either way.
    """

    min_ratio: float
    adverse: bool = field(default=False, kw_only=True)

    topic = "rates"
    failure = Code.BELOW_THRESHOLD
    has_other_result: ClassVar[bool] = True

    def ratio(self, pairs: Pairs) -> Floats:
        """Comparing this with `min_ratio` gives the exact answer, though it is a float."""
        return impact_ratio(pairs.ratio_counts, self.adverse, self.min_ratio)

    def other_ratio(self, pairs: Pairs) -> Floats:
        return impact_ratio(pairs.counts, not self.adverse, LOPSIDED)

    def margin(self, pairs: Pairs) -> Floats:
        return self.ratio(pairs) - self.min_ratio

    def p(self, pairs: Pairs) -> Floats:
        return fisher_less(*pairs.counts)

    def could_be_significant(self, pairs: Pairs) -> Mask:
        """One term of Fisher's sum rules most pairs out."""
        return table_probability(*pairs.counts) < pairs.share * _ROUNDING_MARGIN

    def robust(self, pairs: Pairs) -> Mask:
        return survives_one_move(*pairs.counts)

    def z_at_limit(self, pairs: Pairs) -> Floats:
        return self._z(pairs, self._to_the_rest(self.min_ratio, pairs))

    def gain(self, pairs: Pairs, tolerated: float, target: float) -> Floats:
        """The evidence that the true ratio is `target`, and not `tolerated`."""
        ratios = self._to_the_rest(tolerated, pairs), self._to_the_rest(target, pairs)
        return gain(*oriented(pairs.counts, self.adverse), *ratios)

    def estimate(self, pairs: Pairs) -> Estimate:
        low, high, p, z = self._against_the_rest(pairs)
        return Estimate(
            self.ratio(pairs), self._to_the_whole(low, pairs), self._to_the_whole(high, pairs), p, z
        )

    def shortfall(self, pairs: Pairs) -> Ints | None:
        """How many more selections would bring each group up to the limit, if that can be said."""
        if self.adverse:
            return surplus(*as_harms(*pairs.ratio_counts), self.min_ratio)
        return shortfall(*pairs.ratio_counts, self.min_ratio)

    def excess(self, pairs: Pairs) -> Floats:
        """The group's selections, less those that it would have at the pair's joint rate."""
        x, n, y, m = (counts.astype(np.float64) for counts in pairs.counts)
        excess: Floats = (x * m - y * n) / (n + m)
        return excess

    def facts(self, pairs: Pairs) -> Figures:
        return {
            "ratio": self.ratio(pairs),
            "counts": list(zip(*map(plain, pairs.ratio_counts), strict=True)),
            "overall": pairs.high == NO_LINE,
            "min_ratio": [self.min_ratio] * len(pairs),
        }

    def details(self, pairs: Pairs, code: Code, tally: Tally) -> Figures:
        if code == Code.ADVERSE_GAP:
            return {"other_ratio": self.other_ratio(pairs)}
        return self._what_would_settle(pairs, tally) if code == Code.INCONCLUSIVE else {}

    def detectable(self, pairs: Pairs) -> Floats:
        """The highest true ratio that would usually fail. The approximation needs a large group to compare with."""
        found = np.full(len(pairs), np.nan)
        large = pairs.m >= LARGE_GROUP
        n, y, m = pairs.n[large], pairs.y[large], pairs.m[large]
        ratios = detectable_ratio(n, y, m, pairs.share[large])
        found[large] = (m - y) / (m - ratios * y) if self.adverse else ratios
        return found

    def _what_would_settle(self, pairs: Pairs, tally: Tally) -> Figures:
        growth = np.maximum(rows_needed(*pairs.counts, pairs.share), 1 + 1 / pairs.n)
        return {
            "detectable_ratio": self.detectable(pairs),
            "group_rows_needed": _rounded_up(growth * pairs.n),
            "rows_needed": _rounded_up(growth * tally.known_total[tally.table[pairs.low]]),
        }

    def _against_the_rest(self, pairs: Pairs) -> tuple[Floats, Floats, Floats, Floats]:
        """The ratio's 95% limits, the two-sided p, and the gap in standard deviations."""
        limits = koopman_interval(*oriented(pairs.counts, self.adverse))
        return *limits, fisher_two_sided(*pairs.counts), pooled_z(*pairs.counts)

    def _z(self, pairs: Pairs, true_ratio: Floats) -> Floats:
        return score_z(*oriented(pairs.counts, self.adverse), true_ratio)

    def _to_the_rest(self, ratio: float, pairs: Pairs) -> Floats:
        """Where the reference is `overall`, a ratio to the whole is a slightly lower ratio to the rest."""
        weight = pairs.own_weight
        if self.adverse:
            # A group that is most of the whole cannot be far from it, whatever the rest's rate.
            return np.maximum((ratio - weight) / (1 - weight), NEAR_THE_LIMIT)
        return ratio * (1 - weight) / (1 - ratio * weight)

    def _to_the_whole(self, ratios: Floats, pairs: Pairs) -> Floats:
        """From a ratio to the rest to the ratio to the whole, which rises with it, where the reference is `overall`."""
        weight = pairs.own_weight
        with np.errstate(divide="ignore", invalid="ignore"):
            whole = weight + (1 - weight) * ratios if self.adverse else 1 / (weight + (1 - weight) / ratios)
        return np.where(pairs.high == NO_LINE, whole, ratios)


def _rounded_up(figure: Floats) -> list[Any]:
    return [None if value is None else int(value) for value in plain(np.ceil(figure))]
