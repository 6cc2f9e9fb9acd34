"""Among people with the same true outcome, does the decision differ by group?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from fairness_checks.checks.error_rates import ErrorRateCheck, Metric
from fairness_checks.policy.base import Some

Rates = Some[Literal["tpr", "fpr"]]


class EqualizedOdds(ErrorRateCheck):
    """No two groups' true or false positive rates are significantly and materially apart."""

    type = "equalized_odds"

    rates: Rates = Field(
        default=("tpr", "fpr"),
        description="Which to compare: true positive rates (tpr), false positive rates (fpr) or both.",
    )

    @property
    def metrics(self) -> Sequence[Metric]:
        return list(dict.fromkeys(self.rates))
