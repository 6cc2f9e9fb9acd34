"""A candidate's column, with any test of its own, as the policy's decision."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from fairness_checks.errors import PolicyError
from fairness_checks.gate.policy import Policy
from fairness_checks.policy.base import MisplacedError
from fairness_checks.policy.conditions import COMPARISONS, Condition
from fairness_checks.policy.problems import problems

_OWN_TEST = re.compile(r"(.+?):(?:(\w+)=(.+)|([-+]?[0-9.]+%?|median))")


def candidate_policies(policy: Policy, columns: Sequence[str] | Mapping[str, Any]) -> dict[str, Policy]:
    """The policy as it would be under each candidate, by the candidate's name."""
    if not policy.decision:
        raise PolicyError(
            "Candidates take the place of the policy's `decision`. Add one, such as `decision: hired`."
        )
    if isinstance(columns, str) or len(set(columns)) < max(len(columns), 2):
        raise PolicyError("Name two or more different candidates, the incumbent first.")
    # Stored runs were decided by the incumbent, so no candidate can be pooled with them.
    checks = tuple(
        check.model_copy(update={"window": None}) if getattr(check, "window", None) else check
        for check in policy.checks
    )
    policies = {}
    for name in columns:
        try:
            given = columns[name] if isinstance(columns, Mapping) else name
            stated = _stated(given, policy.decision) if isinstance(given, str) else given
            decision = Condition.model_validate({"missing": policy.decision.missing, **stated})
            policies[name] = policy.model_copy(update={"decision": decision, "checks": checks})
            for check in checks:
                list(check.inputs(policies[name]))
        except ValidationError as error:
            raise PolicyError(f"Candidate {name!r}: {next(problems(error))[1]}") from None
        except MisplacedError as error:
            raise PolicyError(f"Candidate {name!r}: {error}") from None
    return policies


def _stated(text: str, decision: Condition) -> dict[str, Any]:
    if not (own := _OWN_TEST.fullmatch(text)):
        return decision.model_dump(exclude_none=True) | {"column": text}
    column, key, value, cutoff = own.groups()
    if key:
        return {"column": column, key: value if key in COMPARISONS else value.split(",")}
    if len(decision.bounds) > 1:
        raise MisplacedError(
            f"the decision has two bounds. Say which is meant, as in {column}:at_least={cutoff}."
        )
    return {"column": column, next(iter(decision.bounds), "at_least"): cutoff}
