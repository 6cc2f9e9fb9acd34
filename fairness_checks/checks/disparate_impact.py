"""Is any group selected at less than `min_ratio` of another's rate, beyond chance?"""

from __future__ import annotations

from collections.abc import Iterator

from fairness_checks.checks.ratios import RatioCheck
from fairness_checks.counting.batch import Batch
from fairness_checks.judging.check import Input, Judgement, conditions, strata
from fairness_checks.policy.definitions import Definitions


class DisparateImpact(RatioCheck):
    """No group's selection rate is significantly below `min_ratio` of another's."""

    type = "disparate_impact"

    def inputs(self, definitions: Definitions) -> Iterator[Input]:
        yield from super().inputs(definitions)
        yield conditions(*definitions.deciding)
        yield strata(self.within)

    def judge(self, batch: Batch) -> Judgement:
        return self.judge_cohorts(batch, *self.decisions(batch))
