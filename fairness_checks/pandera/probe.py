"""Whether a version of pandera that was never tested still reaches the hook.

A check that pandera calls outside the hook raises. One that pandera neither calls nor hands to the hook would
pass in silence, and only a trial shows that.
"""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any

import pandas as pd
import pandera
from pandera.api.pandas.container import DataFrameSchema
from pandera.config import ValidationDepth, config_context

from fairness_checks.pandera.factories import CheckFactory
from fairness_checks.result import Result

_TESTED = "0.37"


def refuse_unless_hooked() -> None:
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
