"""The `window` option."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import Field, model_validator

from fairness_checks.policy.base import Section


class Window(Section):
    """How far back to pool. `runs` counts this batch too."""

    runs: Annotated[int, Field(ge=1)] | None = Field(
        default=None, description="How many runs to pool, counting this one."
    )
    days: Annotated[int, Field(ge=1, le=36_500)] | None = Field(
        default=None, description="How many days of runs to pool."
    )

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if not (self.runs or self.days):
            raise ValueError("say how far back to look, as {runs: 7} or {days: 30}.")
        return self
