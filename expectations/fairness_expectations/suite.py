"""A policy as an expectation suite."""

from __future__ import annotations

from collections.abc import Mapping

from great_expectations import ExpectationSuite

from fairness_checks.adapters.arguments import policy_content, split_policy
from fairness_checks.errors import PolicyError
from fairness_checks.gate.policy import PolicyLike, load_policy
from fairness_checks.gate.runner import History
from fairness_expectations.base import FairnessExpectation


def suite_from_policy(
    policy: PolicyLike,
    *,
    name: str | None = None,
    strict: bool = False,
    history: History = None,
    history_batch_id: str | Mapping[str, str] | None = None,
) -> ExpectationSuite:
    """One expectation for each of the policy's checks. The batch stands in for the policy's own data."""
    policy = load_policy(policy)
    content = policy_content(policy)
    classes = {each.check_type: each for each in reversed(FairnessExpectation.__subclasses__())}
    expectations = []
    for kind, arguments in split_policy(policy, content):
        if kind not in classes:
            raise PolicyError(f"The check {kind} has no expectation. Run this policy with `validate`.")
        expectations.append(
            classes[kind](**arguments, strict=strict, history=history, history_batch_id=history_batch_id)
        )
    return ExpectationSuite(
        name=name or policy.name,
        expectations=expectations,
        meta={"model": content["model"]} if "model" in content else None,
    )
