"""The expectations, and a policy as a suite of them.

Each takes its arguments and its docstring from its check. `$name` in a sentence is an argument.
"""

from __future__ import annotations

from collections.abc import Mapping

from great_expectations import ExpectationSuite

from fairness_checks.adapters import policy_content, split_policy
from fairness_checks.errors import PolicyError
from fairness_checks.gate.policy import PolicyLike, load_policy
from fairness_checks.gate.runner import HistoryFolder
from fairness_checks.policy.occasion import Moment
from fairness_expectations.base import FairnessExpectation


class ExpectDisparateImpactRatioToBeAtLeast(FairnessExpectation):
    check_type = "disparate_impact"
    sentence = "Each group of $groups must be selected at no less than $min_ratio of any other's rate."


class ExpectGroupCountsToBeAtLeast(FairnessExpectation):
    check_type = "min_group_count"
    sentence = "Each group of $groups must have at least $min_count rows."


class ExpectUnknownBucketToBePresent(FairnessExpectation):
    check_type = "unknown_bucket"
    sentence = (
        "People with no answer for $groups must be kept in the data, make up at most $max_share of it, and "
        "be selected at about the rate of the rest."
    )


class ExpectFunnelRatiosToBeAtLeast(FairnessExpectation):
    check_type = "funnel"
    sentence = (
        "Each group of $groups must pass each stage, and the whole funnel, at no less than $min_ratio of any "
        "other's rate."
    )


class ExpectErrorRatesToBeSimilar(FairnessExpectation):
    check_type = "equalized_odds"
    sentence = "The error rates $rates must be similar for all groups of $groups."


class ExpectPrecisionToBeSimilar(FairnessExpectation):
    check_type = "predictive_parity"
    sentence = "A positive decision must prove right about as often for all groups of $groups."


class ExpectCalibrationGapToBeAtMost(FairnessExpectation):
    check_type = "calibration"
    sentence = (
        "At the same score, the outcome rates of the groups of $groups must be within $max_difference of "
        "each other."
    )


class ExpectScoreGapToBeAtMost(FairnessExpectation):
    check_type = "score_gap"
    sentence = (
        "The mean scores of the groups of $groups must be within $max_difference standard deviations of "
        "each other."
    )


class ExpectRatioNearCutoffToBeAtLeast(FairnessExpectation):
    check_type = "threshold_sweep"
    sentence = (
        "Each group of $groups must be selected at no less than $min_ratio of any other's rate, at the "
        "cutoff and near it."
    )


class ExpectRatioDropToBeAtMost(FairnessExpectation):
    check_type = "drift"
    sentence = "For each group of $groups, the ratio must have dropped by at most $max_drop since $baseline."


class ExpectRepresentationRatioToBeAtLeast(FairnessExpectation):
    check_type = "representation"
    sentence = "Each group of $groups must have at least $min_ratio of its share of the population."


class ExpectProxyAssociationToBeAtMost(FairnessExpectation):
    check_type = "proxies"
    sentence = "The association of $groups with each of $features must be at most $max_association."


class ExpectUnexplainedInputGapToBeAtMost(FairnessExpectation):
    check_type = "input_accountability"
    sentence = (
        "Beyond what $target explains, each of $features must differ by at most $max_difference standard "
        "deviations between the groups of $groups."
    )


class ExpectSimilarPeopleToScoreSimilarly(FairnessExpectation):
    check_type = "individual_fairness"
    sentence = (
        "At most $max_share of neighbours by $features may have scores more than $lipschitz times their "
        "distance apart, within and across the groups of $groups."
    )


def suite_from_policy(
    policy: PolicyLike,
    *,
    name: str | None = None,
    strict: bool = False,
    history: HistoryFolder = None,
    history_batch_id: str | Mapping[str, str] | None = None,
    as_of: Moment | Mapping[str, str] | None = None,
    model_version: str | Mapping[str, str] | None = None,
) -> ExpectationSuite:
    """One expectation for each of the policy's checks. The batch stands in for the policy's own data.

    >>> suite = suite_from_policy({"groups": "sex", "decision": "hired", "checks": ["disparate_impact"]})
    >>> [type(expectation).__name__ for expectation in suite.expectations]
    ['ExpectDisparateImpactRatioToBeAtLeast']
    """
    policy = load_policy(policy)
    content = policy_content(policy)
    # Reversed, so that ours come last and win over a user's class for the same check.
    classes = {each.check_type: each for each in reversed(FairnessExpectation.__subclasses__())}
    if model_version is None and policy.model and policy.looks_back:
        model_version = policy.model.version
    run = {
        "strict": strict,
        "history": history and str(history),
        "history_batch_id": history_batch_id,
        "as_of": as_of,
        "model_version": model_version,
    }
    expectations = []
    for kind, arguments in split_policy(policy, content):
        if kind not in classes:
            raise PolicyError(f"The check {kind} has no expectation. Run this policy with `validate`.")
        expectations.append(classes[kind](**arguments, **run))
    return ExpectationSuite(
        name=name or policy.name,
        expectations=expectations,
        meta={"model": content["model"]} if "model" in content else None,
    )
