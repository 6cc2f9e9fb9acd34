"""Is a positive decision right equally often in every group?"""

from __future__ import annotations

from collections.abc import Sequence

from fairness_checks.checks.error_rates import ErrorRateCheck, Metric


class PredictiveParity(ErrorRateCheck):
    """No two groups' precisions are significantly and materially apart."""

    type = "predictive_parity"

    @property
    def metrics(self) -> Sequence[Metric]:
        return ["ppv"]
