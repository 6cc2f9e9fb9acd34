"""Fairness checks for pandera schemas: one function for each type of check, and `from_policy`."""

from __future__ import annotations

from pandera.api.checks import Check

from fairness_checks.checks import check_types
from fairness_checks.pandera.check import REGISTRY_NAME, FairnessCheck
from fairness_checks.pandera.entry import enforced, validate
from fairness_checks.pandera.factories import CheckFactory, from_policy
from fairness_checks.pandera.hook import install
from fairness_checks.pandera.probe import refuse_unless_hooked

__all__ = ["FairnessCheck", "enforced", "from_policy", "validate"]

# Declared for editors. A check that is not listed here is served all the same.
calibration: CheckFactory
disparate_impact: CheckFactory
drift: CheckFactory
equalized_odds: CheckFactory
funnel: CheckFactory
individual_fairness: CheckFactory
input_accountability: CheckFactory
min_group_count: CheckFactory
predictive_parity: CheckFactory
proxies: CheckFactory
representation: CheckFactory
score_gap: CheckFactory
threshold_sweep: CheckFactory
unknown_bucket: CheckFactory

_FACTORIES = {kind: CheckFactory(kind) for kind in check_types()}

# This is where saved schemas and a model's `Config` look checks up.
Check.REGISTERED_CUSTOM_CHECKS.update({**_FACTORIES, REGISTRY_NAME: from_policy})

install()
refuse_unless_hooked()


def __getattr__(name: str) -> CheckFactory:
    if name not in _FACTORIES:
        raise AttributeError(f"There is no check {name!r}. The checks are {', '.join(_FACTORIES)}.")
    return _FACTORIES[name]


def __dir__() -> list[str]:
    return [*__all__, *_FACTORIES]
