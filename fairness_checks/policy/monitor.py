"""The `monitor` section."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from fairness_checks.policy.base import Alpha, MisplacedError, Ratio, Section


class Monitor(Section):
    """Bounds false blocks over a year of runs, where each check's `alpha` bounds them in one."""

    rows: Literal["new", "repeated"] = Field(
        description="Whether each batch holds new people. Only then does evidence add up from run to run."
    )
    runs_per_year: Annotated[int, Field(ge=1, le=1_000_000)] = Field(
        default=365, description="How often the policy is run."
    )
    alpha: Alpha = Field(default=0.05, description="The chance of a false block that a whole year may take.")
    tolerated: Ratio | None = Field(
        default=None,
        description="The true ratio down to which evidence does not build. Default: halfway from `min_ratio` to 1.",
    )

    @classmethod
    def expand(cls, given: Any) -> Any:
        if given is True or (isinstance(given, dict) and "rows" not in given):
            raise MisplacedError(
                "say who is in each batch: `rows: new` if they are new people, or `rows: repeated` if the job "
                "scores the same people again."
            )
        return given
