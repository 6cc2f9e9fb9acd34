"""Great Expectations expectations, one for each fairness check. Importing this package registers them.

>>> import fairness_expectations as fx
>>> fx.ExpectDisparateImpactRatioToBeAtLeast(groups="sex", decision="hired").min_ratio
0.8
"""

from fairness_expectations.base import FairnessExpectation
from fairness_expectations.catalog import (
    ExpectCalibrationGapToBeAtMost,
    ExpectDisparateImpactRatioToBeAtLeast,
    ExpectErrorRatesToBeSimilar,
    ExpectFunnelRatiosToBeAtLeast,
    ExpectGroupCountsToBeAtLeast,
    ExpectPrecisionToBeSimilar,
    ExpectProxyAssociationToBeAtMost,
    ExpectRatioDropToBeAtMost,
    ExpectRatioNearCutoffToBeAtLeast,
    ExpectRepresentationRatioToBeAtLeast,
    ExpectScoreGapToBeAtMost,
    ExpectSimilarPeopleToScoreSimilarly,
    ExpectUnexplainedInputGapToBeAtMost,
    ExpectUnknownBucketToBePresent,
    suite_from_policy,
)
from fairness_expectations.project import guard_saving, init_project

__all__ = [
    "ExpectCalibrationGapToBeAtMost",
    "ExpectDisparateImpactRatioToBeAtLeast",
    "ExpectErrorRatesToBeSimilar",
    "ExpectFunnelRatiosToBeAtLeast",
    "ExpectGroupCountsToBeAtLeast",
    "ExpectPrecisionToBeSimilar",
    "ExpectProxyAssociationToBeAtMost",
    "ExpectRatioDropToBeAtMost",
    "ExpectRatioNearCutoffToBeAtLeast",
    "ExpectRepresentationRatioToBeAtLeast",
    "ExpectScoreGapToBeAtMost",
    "ExpectSimilarPeopleToScoreSimilarly",
    "ExpectUnexplainedInputGapToBeAtMost",
    "ExpectUnknownBucketToBePresent",
    "FairnessExpectation",
    "init_project",
    "suite_from_policy",
]

guard_saving()
