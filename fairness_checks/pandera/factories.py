"""Building pandera checks from keyword arguments or from a policy."""

from __future__ import annotations

import inspect
import os
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from fairness_checks.adapters import argument_defaults, one_check_policy, refuse_unknown
from fairness_checks.gate.policy import PolicyLike, load_policy
from fairness_checks.gate.runner import Run
from fairness_checks.pandera.check import FairnessCheck

Condition = str | Mapping[str, Any]


class RunOptions(Run, total=False):
    """The options of `fairness_checks.validate`, and pandera's own."""

    raise_warning: bool
    n_failure_cases: int | None
    title: str | None
    description: str | None


def from_policy(
    policy: PolicyLike, *, folder: str | os.PathLike[str] = ".", **options: Unpack[RunOptions]
) -> FairnessCheck:
    """One check that runs a whole policy. A mapping's relative paths start from `folder`."""
    refuse_unknown("from_policy", options, RunOptions.__annotations__)
    loaded = load_policy(policy, folder)
    return FairnessCheck(loaded, loaded.name, **options)


class CheckFactory:
    """Builds one type of check. It takes the policy's definitions and the check's own options."""

    def __init__(self, kind: str) -> None:
        self.__name__ = kind

    def __call__(
        self,
        *,
        groups: str | Sequence[Any] | Mapping[str, Any],
        decision: Condition | None = None,
        stages: Sequence[Condition] | Mapping[str, Any] | None = None,
        label: Condition | None = None,
        where: Condition | Sequence[Condition] | None = None,
        **options: Any,
    ) -> FairnessCheck:
        kind = self.__name__
        refuse_unknown(kind, options, [*argument_defaults(kind), *RunOptions.__annotations__])
        run = {name: options.pop(name) for name in RunOptions.__annotations__ if name in options}
        options.update(groups=groups, decision=decision, stages=stages, label=label, where=where)
        policy = one_check_policy(kind, options)
        return FairnessCheck(policy, policy.check_names[0], **run)

    @property
    def __signature__(self) -> inspect.Signature:
        """What `help` and notebooks show: every argument, with the check's own defaults."""
        run = inspect.signature(FairnessCheck).parameters
        own = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, default in argument_defaults(self.__name__).items()
        ]
        return inspect.Signature([*own, *(run[name] for name in RunOptions.__annotations__)])

    def __repr__(self) -> str:
        return f"<fairness_checks.pandera.{self.__name__}>"
