"""What blocks a batch, as pandera's errors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from pandera.api.checks import Check
from pandera.backends.pandas.error_formatters import consolidate_failure_cases
from pandera.errors import SchemaError, SchemaErrorReason, SchemaErrors

from fairness_checks.errors import FairnessError
from fairness_checks.result import Result
from fairness_checks.wording import inert

_MOST_LINES = 10


class Failure(NamedTuple):
    """What a check blocks the batch for. `outcome` is the result, or the error that prevented one."""

    check: Check
    messages: Sequence[str]
    outcome: Result | FairnessError

    def summed_up(self, schema: Any) -> SchemaError:
        return self._error(schema, summary(self.messages))

    def one_by_one(self, schema: Any) -> list[SchemaError]:
        return [
            self._error(schema, inert(each)) for each in self.messages[: self.check.n_failure_cases or None]
        ]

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


class SparkErrors(SchemaErrors):
    """pandera's Spark backend never raises `SchemaErrors`, so it gives them no failure cases and no text."""

    def __init__(self, schema: Any, schema_errors: list[SchemaError], data: Any) -> None:
        super().__init__(schema, schema_errors, data)
        self.failure_cases = consolidate_failure_cases(schema_errors)

    def __str__(self) -> str:
        return "\n".join(map(str, self.schema_errors))


def summary(messages: Sequence[str]) -> str:
    rest = [f"and {len(messages) - _MOST_LINES:,} more"] if len(messages) > _MOST_LINES else []
    return inert("\n".join([*messages[:_MOST_LINES], *rest]))
