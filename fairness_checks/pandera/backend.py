"""A pandera backend that judges the frame that it is about to return."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pandera.api.dataframe.container import DataFrameSchema
from pandera.backends.pandas.error_formatters import consolidate_failure_cases
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaDefinitionError, SchemaError, SchemaErrors

from fairness_checks.adapters import SharedRows
from fairness_checks.pandera.check import Failure, FairnessCheck, deferred


class GatedBackend:
    """Wraps one of pandera's backends: that validates first, and the fairness checks judge what it returns."""

    def __init__(self, backend: Any) -> None:
        self._backend = backend

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)

    def validate(self, check_obj: Any, schema: Any, **options: Any) -> Any:
        checks = fairness_checks_in(schema)
        lazy = options.get("lazy")
        _refuse_parts_of_the_frame(schema, options)
        try:
            with deferred(checks):
                shipped = self._backend.validate(check_obj, schema, **options)
        except SchemaErrors as others:
            # Where rows were to be dropped, the batch to judge never came to be.
            if not lazy or _drops_rows(schema):
                raise
            failures = _judge(others.data, checks)
            if not failures:
                raise
            errors = [*others.schema_errors, *_lazy_errors(schema, failures)]
            raise _together(schema, errors, others.data) from None
        failures = _judge(shipped, checks)
        if not failures:
            return shipped
        if not lazy:
            raise failures[0].as_error(schema)
        errors = _lazy_errors(schema, failures)
        if type(self._backend).__module__.startswith("pandera.backends.pyspark"):
            raise SparkErrors(schema, errors, shipped)
        blocked = _together(schema, errors, shipped)
        # A pickled error spells out its rows.
        blocked.data = None
        raise blocked


class SparkErrors(SchemaErrors):
    """pandera's Spark backend never raises `SchemaErrors`, so it gives them no failure cases and no text."""

    def __init__(self, schema: Any, schema_errors: list[SchemaError], data: Any) -> None:
        super().__init__(schema, schema_errors, data)
        self.failure_cases = consolidate_failure_cases(schema_errors)

    def __str__(self) -> str:
        return "\n".join(map(str, self.schema_errors))


def fairness_checks_in(schema: Any) -> list[FairnessCheck]:
    """The fairness checks of a schema and of its columns."""
    checks: list[Any] = []
    for part in _parts(schema):
        checks += getattr(part, "checks", None) or ()
    return [check for check in checks if isinstance(check, FairnessCheck)]


def _parts(schema: Any) -> list[Any]:
    return [schema, *schema.columns.values()] if isinstance(schema, DataFrameSchema) else [schema]


def _drops_rows(schema: Any) -> bool:
    return any(getattr(part, "drop_invalid_rows", False) for part in _parts(schema))


def _refuse_parts_of_the_frame(schema: Any, options: dict[str, Any]) -> None:
    for part in _parts(schema):
        checks = fairness_checks_in(part)
        if checks and not isinstance(part, DataFrameSchema):
            raise SchemaDefinitionError(
                f"The check {checks[0].name!r} needs the whole frame. List it in the `checks` of a "
                "DataFrameSchema or the `Config` of a DataFrameModel, not on a column."
            )
    sampled = any(options.get(name) is not None for name in ("head", "tail", "sample"))
    if sampled and _drops_rows(schema):
        raise SchemaDefinitionError(
            "With `drop_invalid_rows` and a sample, invalid rows outside the sample would stay and count in a "
            "fairness check. Leave out `head`, `tail` and `sample`."
        )


def _judge(frame: Any, checks: Sequence[FairnessCheck]) -> list[Failure]:
    rows = SharedRows(frame)
    failures = [check.judge(rows) for check in checks]
    return [failure for failure in failures if failure]


def _lazy_errors(schema: Any, failures: Sequence[Failure]) -> list[SchemaError]:
    return [error for failure in failures for error in failure.as_errors(schema)]


def _together(schema: Any, errors: list[SchemaError], frame: Any) -> SchemaErrors:
    # At a lesser depth, pandera would leave ours out of the message.
    with config_context(validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        return SchemaErrors(schema, errors, frame)
