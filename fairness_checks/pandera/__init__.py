"""Fairness checks for pandera schemas: one function for each type of check, and `from_policy`.

>>> import pandas as pd
>>> import pandera.pandas as pa
>>> from fairness_checks import pandera as fc
>>> schema = pa.DataFrameSchema(checks=fc.min_group_count(groups="sex"))
>>> schema.validate(pd.DataFrame({"sex": ["Female"] * 12 + ["Male"] * 40}))
Traceback (most recent call last):
pandera.errors.SchemaError: sex: Female has 12 rows, fewer than 30
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from pandera.api.checks import Check
from pandera.config import ValidationDepth, config_context

from fairness_checks.checks import check_types
from fairness_checks.pandera.check import REGISTRY_NAME, FairnessCheck
from fairness_checks.pandera.factories import CheckFactory, from_policy
from fairness_checks.pandera.hook import install, refuse_unless_hooked

__all__ = ["FairnessCheck", "enforced", "from_policy", "validate"]

Frame = TypeVar("Frame")

# Declared for editors. A check that is not listed here is served all the same.
calibration: CheckFactory
disparate_impact: CheckFactory
drift: CheckFactory
equalized_odds: CheckFactory
funnel: CheckFactory
individual_fairness: CheckFactory
input_accountability: CheckFactory
min_group_count: CheckFactory
predictive_parity: CheckFactory
proxies: CheckFactory
representation: CheckFactory
score_gap: CheckFactory
threshold_sweep: CheckFactory
unknown_bucket: CheckFactory

_FACTORIES = {kind: CheckFactory(kind) for kind in check_types()}

# This is where saved schemas and a model's `Config` look checks up.
Check.REGISTERED_CUSTOM_CHECKS.update({**_FACTORIES, REGISTRY_NAME: from_policy})

install()
refuse_unless_hooked()


@contextmanager
def enforced() -> Iterator[None]:
    """Within this block or decorated function, pandera runs data checks whatever its settings."""
    with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        yield


def validate(schema: Any, frame: Frame, **options: Any) -> Frame:
    """`schema.validate(frame, **options)`, enforced. `schema` is a DataFrameSchema or a DataFrameModel."""
    with enforced():
        validated: Frame = schema.validate(frame, **options)
    return validated


def __getattr__(name: str) -> CheckFactory:
    if name not in _FACTORIES:
        raise AttributeError(f"There is no check {name!r}. The checks are {', '.join(_FACTORIES)}.")
    return _FACTORIES[name]


def __dir__() -> list[str]:
    return [*__all__, *_FACTORIES]
