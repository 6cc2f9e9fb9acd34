"""Is any group selected at less than `min_ratio` of another's rate, beyond chance?"""

from __future__ import annotations

from fairness_checks.checks.ratio_check import RatioCheck
from fairness_checks.counting.batch import Batch
from fairness_checks.judging.check import Judgement
from fairness_checks.judging.tally import decisions


class DisparateImpact(RatioCheck):
    """No group's selection rate is significantly below `min_ratio` of another's."""

    type = "disparate_impact"

    def judge(self, batch: Batch) -> Judgement:
        return self.compare(batch, *decisions(self, batch))
