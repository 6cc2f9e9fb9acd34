"""Measures that are a difference between two groups, such as one of means, and their tables."""

from __future__ import annotations

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from fairness_checks.counting.cells import Floats, Ints, Mask
from fairness_checks.judging.compare import Standard, Verdicts, compare
from fairness_checks.judging.findings import Observation, doubt
from fairness_checks.judging.measures import Estimate, Measure, Survey
from fairness_checks.judging.pairs import Pairing, Pairs
from fairness_checks.judging.tables import Figures, Sheet, indexes, intervals, make_sheets
from fairness_checks.judging.tally import Tally
from fairness_checks.judging.unknown import large_buckets
from fairness_checks.result import Code

# Sums differ in their last digits between engines, which must not decide a gap that is exactly on the line.
_DIGITS = 9
_ROUNDING = 10.0**-_DIGITS


class Difference(NamedTuple):
    """The low group less the high one, half of its 95% interval, and the one-sided p. NaN without a test."""

    gap: Floats
    error: Floats
    p: Floats


class Gap(Measure):
    """A difference that may be at most `limit`. Each group is reported once, against the furthest ahead of it."""

    failure = Code.GAP
    most_reported = 1
    pairs_at_once = 10_000

    def __init__(self, tally: Tally, limit: float) -> None:
        self.tally = tally
        self.limit = limit

    @abstractmethod
    def difference(self, pairs: Pairs) -> Difference: ...

    @abstractmethod
    def why_untested(self, table: int) -> str: ...

    def strongest(self, pairs: Pairs) -> Difference:
        """The difference that speaks for each pair, where a measure also looks at parts of the data."""
        return self.difference(pairs)

    def is_wide(self, gap: Floats) -> Mask:
        return gap < -self.limit - _ROUNDING

    def estimate(self, pairs: Pairs) -> Estimate:
        gap, error, p = self.difference(pairs)
        gap = np.where(pairs.low == pairs.high, 0.0, gap)
        low = np.where(np.isfinite(gap - error), gap - error, np.nan)
        return Estimate(gap, low, gap + error, np.minimum(2 * p, 1), np.full(len(pairs), np.nan))

    def margin(self, pairs: Pairs) -> Floats:
        return self._margin(self.strongest(pairs))

    def p(self, pairs: Pairs) -> Floats:
        return self.strongest(pairs).p

    def details(self, pairs: Pairs, code: Code, tally: Tally) -> Figures:
        return {"difference": self.strongest(pairs).gap}

    def survey(self, pairing: Pairing) -> Survey:
        tally = self.tally
        rivals: Ints = np.arange(tally.known)
        widths = []
        for pairs in pairing.every_pair(self.pairs_at_once):
            found = self.strongest(pairs)
            tested = ~np.isnan(found.p)
            worst = pairs[tested].worst_of_each_group(self._margin(found)[tested], 1)
            rivals[worst.low] = worst.high
            if (measured := tested & np.isfinite(found.gap)).any():
                widths.append(float(np.abs(found.gap[measured]).max()))
        has_rival = rivals != np.arange(tally.known)
        untested = (tally.sizes >= 2) & (tally.by_table(has_rival) == 0)
        unjudged = {table: self.why_untested(table) for table in indexes(untested)}
        return Survey(unjudged, rivals, has_rival, max(widths, default=None))

    def _margin(self, found: Difference) -> Floats:
        """Never zero: these sums are too inexact to say that a gap is on the line."""
        margin = found.gap.round(_DIGITS) + self.limit
        margin = np.where(self.is_wide(found.gap), margin, np.fmax(margin, _ROUNDING))
        return np.where(np.isnan(found.p), np.nan, margin)


def compare_gaps(gap: Gap, alpha: float, warn_alpha: float, part: float = 1) -> Verdicts[Gap]:
    """The tables show each group against the largest."""
    return compare(gap.tally, gap, Standard(alpha, reference=None, part=part, warn_alpha=warn_alpha))


def gap_sheets(verdicts: Verdicts[Gap], figures: Figures) -> list[Sheet]:
    tally, found = verdicts.tally, verdicts.estimates()
    left_out = verdicts.pairing.judged[tally.table] & ~verdicts.tested
    observations = [
        *verdicts.observations(),
        *(
            Observation(
                tally.head_of(at),
                Code.NOT_COMPARED,
                doubt(tally.head_of(at), tally.total[at]),
                tally.labels[at],
            )
            for at in indexes(left_out)
        ),
        *large_buckets(tally),
    ]
    differences: Figures = {
        "difference": found.value,
        "interval": intervals(found.low, found.high),
        "p_value": found.p,
        "adjusted_p": verdicts.adjusted_p_by_line(ahead=found.value > 0),
    }
    return make_sheets(tally, {**figures, **differences}, observations, verdicts.references)
