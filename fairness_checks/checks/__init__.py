"""The checks: one module for each, beside the helpers that only checks use."""

from __future__ import annotations

from pkgutil import resolve_name

from fairness_checks.judging.check import Check

# Each type, as a policy names it, and its class. A module is imported only when a policy uses it.
CHECKS = {
    "calibration": "calibration:Calibration",
    "disparate_impact": "disparate_impact:DisparateImpact",
    "drift": "drift:Drift",
    "equalized_odds": "equalized_odds:EqualizedOdds",
    "funnel": "funnel:Funnel",
    "individual_fairness": "individual_fairness:IndividualFairness",
    "input_accountability": "input_accountability:InputAccountability",
    "min_group_count": "min_group_count:MinGroupCount",
    "predictive_parity": "predictive_parity:PredictiveParity",
    "proxies": "proxies:Proxies",
    "representation": "representation:Representation",
    "score_gap": "score_gap:ScoreGap",
    "threshold_sweep": "threshold_sweep:ThresholdSweep",
    "unknown_bucket": "unknown_bucket:UnknownBucket",
}


def check_types() -> tuple[str, ...]:
    return tuple(CHECKS)


def check_class(kind: str) -> type[Check]:
    """The class of a type of check.

    >>> check_class("disparate_impact").__name__
    'DisparateImpact'
    """
    found: type[Check] = resolve_name(f"{__name__}.{CHECKS[kind]}")
    return found
