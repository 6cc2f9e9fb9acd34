"""Great Expectations expectations, one for each fairness check. Importing this package registers them."""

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
)
from fairness_expectations.project import init_project
from fairness_expectations.saving import guard_saving
from fairness_expectations.suite import suite_from_policy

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
