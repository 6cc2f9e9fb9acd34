"""A policy as a pandera check, and what it blocks a batch for as pandera's errors."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from pandera.api.base.checks import CheckResult
from pandera.api.checks import Check
from pandera.errors import SchemaDefinitionError, SchemaError, SchemaErrorReason, SchemaWarning

from fairness_checks.adapters import SharedRows, needed_folder, policy_content
from fairness_checks.errors import FairnessError
from fairness_checks.gate.policy import Policy, load_policy
from fairness_checks.gate.runner import HistoryFolder, Run
from fairness_checks.policy.occasion import Moment, moment
from fairness_checks.result import Result
from fairness_checks.wording import inert

REGISTRY_NAME = "fairness_policy"
_MOST_LINES = 10
_DEFERRED: ContextVar[Sequence[Check]] = ContextVar("deferred_checks", default=())


@contextmanager
def deferred(checks: Sequence[Check]) -> Iterator[None]:
    """Within this block these checks pass when pandera calls them, because the caller judges them afterwards."""
    token = _DEFERRED.set(checks)
    try:
        yield
    finally:
        _DEFERRED.reset(token)


class FairnessCheck(Check):
    """A check of a whole frame by a policy.

    Build one with `from_policy`, or with the function named after a type of check.
    """

    def __init__(
        self,
        policy: Policy,
        name: str,
        *,
        strict: bool = False,
        history: HistoryFolder = None,
        batch_id: str | None = None,
        as_of: Moment | None = None,
        model_version: str | None = None,
        raise_warning: bool = False,
        n_failure_cases: int | None = None,
        title: str | None = None,
        description: str | None = None,
    ) -> None:
        content, folder = policy_content(policy), needed_folder(policy)
        # What is judged is what is saved, so a schema loaded from a file equals this one.
        self._policy = load_policy(content, folder or ".")
        self._run = Run(
            strict=strict,
            history=history and str(history),
            batch_id=batch_id,
            as_of=None if as_of is None else moment(as_of).isoformat(),
            model_version=model_version,
        )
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
        """The name under which pandera saves the check, and finds `from_policy` to load it."""
        return REGISTRY_NAME

    def __call__(self, check_obj: Any, column: str | None = None) -> CheckResult:
        passed = self._passes(check_obj)
        # Each backend wants the answer in a form of its own, and makes that from a plain bool.
        return Check(lambda *_: passed)(check_obj, column)

    def _passes(self, data: Any) -> bool:
        """`data` may be a sample, so it is never judged here."""
        if not any(self is check for check in _DEFERRED.get()):
            raise SchemaDefinitionError(
                f"The check {self.name!r} was called outside the validation of its schema. List it in the "
                "`checks` of a DataFrameSchema or the `Config` of a DataFrameModel. If it is there, this "
                "version of pandera is not supported: use `fairness_checks.validate`."
            )
        return True

    def judge(self, rows: SharedRows) -> Failure | None:
        """Why the rows are blocked, or None if they may ship. Findings that do not block become a warning."""
        try:
            result = rows.judge(self._policy, **self._run)
        except FairnessError as error:
            return Failure(self, [str(error)], error)
        failed = [finding.message for finding in result.findings("fail")]
        warned = [finding.message for finding in result.findings("warn")]
        if result.blocked and not self.raise_warning:
            return Failure(self, [*failed, *warned] if result.strict else failed, result)
        try:
            if failed or warned:
                warnings.warn(_summary([*failed, *warned]), SchemaWarning, stacklevel=2)
        except SchemaWarning:
            # The user has made warnings errors.
            return Failure(self, [*failed, *warned], result)
        return None


class Failure(NamedTuple):
    """What a check blocks the batch for. `outcome` is the result, or the error that prevented one."""

    check: Check
    messages: Sequence[str]
    outcome: Result | FairnessError

    def as_error(self, schema: Any) -> SchemaError:
        """One error that sums up the messages."""
        return self._error(schema, _summary(self.messages))

    def as_errors(self, schema: Any) -> list[SchemaError]:
        """An error for each message, up to the check's `n_failure_cases`."""
        shown = self.messages[: self.check.n_failure_cases or None]
        return [self._error(schema, inert(message)) for message in shown]

    def _error(self, schema: Any, message: str) -> SchemaError:
        judged = isinstance(self.outcome, Result)
        return SchemaError(  # type: ignore[no-untyped-call]
            schema,
            None,
            message,
            failure_cases=message,
            check=self.check,
            check_index=schema.checks.index(self.check),
            check_output=self.outcome,
            reason_code=SchemaErrorReason.DATAFRAME_CHECK if judged else SchemaErrorReason.CHECK_ERROR,
        )


def _summary(messages: Sequence[str]) -> str:
    lines = list(messages[:_MOST_LINES])
    if len(messages) > _MOST_LINES:
        lines.append(f"and {len(messages) - _MOST_LINES:,} more")
    return inert("\n".join(lines))
