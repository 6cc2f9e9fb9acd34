"""The parts of a policy that are about people: waivers, notification and the model's description."""

from __future__ import annotations

import datetime as dt
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from fairness_checks.policy.base import Label, Many, Name, Number, Section


def _as_date(given: Any) -> Any:
    if isinstance(given, dt.date):
        return given
    try:
        return dt.date.fromisoformat(str(given))
    except ValueError:
        raise ValueError(f"expected a date written as 2027-06-30, not {given!r}.") from None


class Waiver(Section):
    """Turns one group's failure into a warning, until `expires` and down to `min_ratio`."""

    check: Name = Field(description="The name of the check that fails.")
    attribute: Name = Field(description="The attribute in which it fails.")
    group: Name = Field(description="The group whose ratio is low.")
    stage: Name | None = Field(default=None, description="Only at this stage.")
    segment: dict[Name, Label] | None = Field(default=None, description="Only in this segment: {job: Sales}.")
    owner: Name = Field(description="Who answers for the waiver.")
    reason: Name = Field(description="Why the failure is accepted.")
    expires: Annotated[dt.date, BeforeValidator(_as_date)] = Field(
        description="The waiver's last day, as 2027-06-30."
    )
    min_ratio: Annotated[Number, Field(gt=0, le=1)] = Field(
        description="Below this ratio the check fails after all."
    )


class Notify(Section):
    """A Slack-compatible webhook, called when a run is blocked."""

    text_key = "webhook"

    webhook: Name = Field(description="The URL to call. ${NAME} reads the environment.")
    timeout: Annotated[Number, Field(gt=0, le=120)] = Field(default=10, description="Seconds to wait.")


class ModelDescription(Section):
    """What a model card says about the system that made the decisions."""

    synonyms: ClassVar = {"limitations": "limits"}

    name: Name | None = Field(default=None, description="The model's name.")
    version: Name | None = Field(default=None, description="The model's version.")
    owner: Name | None = Field(default=None, description="Who answers for the model.")
    description: Name | None = Field(default=None, description="What the model does.")
    intended_use: Name | None = Field(default=None, description="The decisions that it is meant for.")
    population: Name | None = Field(default=None, description="The people that it is meant for.")
    limits: Many[Name] = Field(default=(), description="What it must not be relied on for.")
