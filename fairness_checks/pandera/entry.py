"""Validating in full, even where pandera's validation is switched off or reduced to the schema."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from pandera.config import ValidationDepth, config_context

Frame = TypeVar("Frame")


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
