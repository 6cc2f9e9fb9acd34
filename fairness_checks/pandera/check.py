"""A policy as a pandera check."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from pandera.api.base.checks import CheckResult
from pandera.api.checks import Check
from pandera.errors import SchemaDefinitionError, SchemaWarning

from fairness_checks.adapters.arguments import needed_folder, policy_content
from fairness_checks.adapters.rows import Run, SharedRows
from fairness_checks.errors import FairnessError
from fairness_checks.gate.policy import Policy, load_policy
from fairness_checks.gate.runner import History
from fairness_checks.pandera.failures import Failure, summary

REGISTRY_NAME = "fairness_policy"
_AT_THE_GATE: ContextVar[Sequence[Check]] = ContextVar("checks_at_the_gate", default=())


@contextmanager
def left_to_the_gate(checks: Sequence[Check]) -> Iterator[None]:
    """Within this block pandera may call these checks, because the caller judges by them afterwards."""
    token = _AT_THE_GATE.set(checks)
    try:
        yield
    finally:
        _AT_THE_GATE.reset(token)


class FairnessCheck(Check):
    """Build one with `from_policy`, or with the function named after a type of check."""

    def __init__(
        self,
        policy: Policy,
        name: str,
        *,
        strict: bool = False,
        history: History = None,
        batch_id: str | None = None,
        raise_warning: bool = False,
        n_failure_cases: int | None = None,
        title: str | None = None,
        description: str | None = None,
    ) -> None:
        content, folder = policy_content(policy), needed_folder(policy)
        # What is judged is what is saved, so a schema loaded from a file equals this one.
        self._policy = load_policy(content, folder or ".")
        self._run = Run(strict=strict, history=history and os.fspath(history), batch_id=batch_id)
        stated = {key: value for key, value in {**self._run, "folder": folder}.items() if value is not None}
        super().__init__(
            self._passes,
            name=name,
            raise_warning=raise_warning,
            n_failure_cases=n_failure_cases,
            title=title,
            description=description,
            statistics={"policy": content, **stated},
        )

    @property
    def registry_name(self) -> str:
        return REGISTRY_NAME

    def __call__(self, check_obj: Any, column: str | None = None) -> CheckResult:
        passed = self._passes(check_obj)
        # Each backend wants the answer in a form of its own, and makes that from a plain bool.
        return Check(lambda *_: passed)(check_obj, column)

    def _passes(self, data: Any) -> bool:
        """`data` may be a sample, so it is never judged here."""
        if not any(self is check for check in _AT_THE_GATE.get()):
            raise SchemaDefinitionError(
                f"The check {self.name!r} was called outside the validation of its schema. List it in the "
                "`checks` of a DataFrameSchema or the `Config` of a DataFrameModel. If it is there, this "
                "version of pandera is not supported: use `fairness_checks.validate`."
            )
        return True

    def judge(self, rows: SharedRows) -> Failure | None:
        try:
            result = rows.judge(self._policy, **self._run)
        except FairnessError as error:
            return Failure(self, [str(error)], error)
        failed, warned = ([found.message for found in result.findings(status)] for status in ("fail", "warn"))
        if result.blocked and not self.raise_warning:
            return Failure(self, [*failed, *warned] if result.strict else failed, result)
        try:
            if failed or warned:
                warnings.warn(summary([*failed, *warned]), SchemaWarning, stacklevel=2)
        except SchemaWarning:
            # The user has made warnings errors.
            return Failure(self, [*failed, *warned], result)
        return None
