"""Makes pandera validate a schema that holds fairness checks through `GatedBackend`.

pandera shows a check a sample of the rows, before any are dropped. It may then discard the failure, and on a
Polars LazyFrame it calls no check at all. So the checks are judged around the backend instead.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import pandas as pd
import pandera
from pandera.api.base.schema import BaseSchema
from pandera.api.pandas.container import DataFrameSchema
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaDefinitionError

from fairness_checks.pandera.backend import GatedBackend, fairness_checks_in
from fairness_checks.pandera.factories import CheckFactory
from fairness_checks.result import Result

_TESTED = "0.37"


class _GetBackend:
    """`BaseSchema.get_backend`. As a class method it cannot tell which schema asks, and a descriptor can."""

    def __init__(self, original: Any) -> None:
        self._original = original

    def __get__(self, schema: BaseSchema | None, owner: type[BaseSchema]) -> Any:
        get_backend = self._original.__get__(schema, owner)
        if schema is None or not fairness_checks_in(schema):
            return get_backend
        return lambda *arguments, **options: GatedBackend(get_backend(*arguments, **options))


def _refusing_dask(validate: Callable[..., Any]) -> Callable[..., Any]:
    """pandera splits a Dask frame before it asks for a backend, which then cannot tell a part from the whole."""

    @functools.wraps(validate)
    def refusing(self: DataFrameSchema, check_obj: Any, *arguments: Any, **options: Any) -> Any:
        checks = fairness_checks_in(self)
        if checks and hasattr(type(check_obj), "__dask_graph__"):
            raise SchemaDefinitionError(
                f"The check {checks[0].name!r} needs the whole frame, and pandera validates a Dask frame one "
                "partition at a time. Validate `frame.compute()`, or write Parquet and judge that."
            )
        return validate(self, check_obj, *arguments, **options)

    return refusing


def install() -> None:
    """Patch pandera. A schema with no fairness check behaves as before."""
    original = vars(BaseSchema).get("get_backend")
    # A version of pandera that lacks it is turned away by `refuse_unless_hooked`.
    if original:
        BaseSchema.get_backend = _GetBackend(original)  # type: ignore[assignment, method-assign]
    DataFrameSchema.validate = _refusing_dask(DataFrameSchema.validate)  # type: ignore[method-assign]


def refuse_unless_hooked() -> None:
    """Raise if a version of pandera that was never tested does not reach the hook.

    A check that pandera calls outside the hook raises. One that pandera neither calls nor hands to the hook
    would pass in silence, and only a trial shows that.
    """
    if pandera.__version__.startswith(f"{_TESTED}."):
        return
    rows = {"group": ["a", "b"]}
    check = CheckFactory("min_group_count")(groups="group")
    trials: list[tuple[Any, Any]] = [(DataFrameSchema(checks=check), pd.DataFrame(rows))]
    if find_spec("polars"):
        import polars as pl
        from pandera import polars

        trials.append((polars.DataFrameSchema(checks=check), pl.LazyFrame(rows)))
    if not all(_blocks(schema, frame) for schema, frame in trials):
        raise ImportError(
            f"pandera {pandera.__version__} would skip the fairness checks. Install pandera {_TESTED}, or "
            "gate the frame with `fairness_checks.validate(frame, policy).raise_for_status()`."
        )


def _blocks(schema: Any, frame: Any) -> bool:
    try:
        with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_ONLY):
            schema.validate(frame)
    except Exception as error:
        return isinstance(getattr(error, "check_output", None), Result)
    return False
