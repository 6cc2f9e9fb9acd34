"""Where pandera hands a schema that holds fairness checks to the gate.

pandera shows a check a sample of the rows, before any are dropped. It may then discard the failure, and on a
Polars LazyFrame it calls no check at all. So the gate stands around the backend instead.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from pandera.api.base.schema import BaseSchema
from pandera.api.pandas.container import DataFrameSchema
from pandera.errors import SchemaDefinitionError

from fairness_checks.pandera.gate import GatedBackend, fairness_checks_in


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
        if hasattr(type(check_obj), "__dask_graph__") and (checks := fairness_checks_in(self)):
            raise SchemaDefinitionError(
                f"The check {checks[0].name!r} needs the whole frame, and pandera validates a Dask frame one "
                "partition at a time. Validate `frame.compute()`, or write Parquet and judge that."
            )
        return validate(self, check_obj, *arguments, **options)

    return refusing


def install() -> None:
    # Without it, the probe refuses this version of pandera.
    if original := vars(BaseSchema).get("get_backend"):
        BaseSchema.get_backend = _GetBackend(original)  # type: ignore[assignment, method-assign]
    DataFrameSchema.validate = _refusing_dask(DataFrameSchema.validate)  # type: ignore[method-assign]
