"""What a policy says about the data, apart from the checks that judge it."""

from __future__ import annotations

from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from fairness_checks.errors import did_you_mean
from fairness_checks.policy.base import Many, MisplacedError, Name, Section
from fairness_checks.policy.conditions import Condition, Ladder, Outcome, OutOfOrder, Stage
from fairness_checks.policy.groups import Attribute
from fairness_checks.policy.source import Source


def _as_mapping(given: Any) -> Any:
    """A column or a list of columns names its own attributes. A list in the list is an intersection."""
    if isinstance(given, str):
        return {given: given}
    if not isinstance(given, list | tuple):
        return given
    named: dict[str, Any] = {}
    for entry in given:
        if isinstance(entry, dict):
            named |= {entry["column"]: entry} if isinstance(entry.get("column"), str) else entry
        elif isinstance(entry, list | tuple):
            named["_by_".join(map(str, entry))] = entry
        else:
            named[str(entry)] = str(entry)
    return named


def _form_of_stages(given: Any) -> str:
    return (
        "<ladder>"
        if isinstance(given, Ladder) or (isinstance(given, dict) and "order" in given)
        else "<list>"
    )


class Definitions(Section):
    """The rows, the groups and the outcomes."""

    data: Source = Field(default_factory=Source)
    groups: Annotated[dict[Name, Attribute], Field(min_length=1), BeforeValidator(_as_mapping)]
    decision: Condition | None = None
    stages: Annotated[
        Annotated[Many[Stage], Tag("<list>")] | Annotated[Ladder, Tag("<ladder>")],
        Discriminator(_form_of_stages),
    ] = ()
    out_of_order: OutOfOrder | None = None
    label: Outcome | None = None

    @cached_property
    def steps(self) -> tuple[Stage, ...]:
        """The funnel's stages, whichever way they were written."""
        return self.stages.stages if isinstance(self.stages, Ladder) else self.stages

    @property
    def deciding(self) -> tuple[Condition, ...]:
        """What a row must meet to be selected: the decision, or else every stage."""
        return (self.decision,) if self.decision else self.steps

    @property
    def has_decision(self) -> bool:
        return bool(self.deciding)

    def parts(self, attribute: str) -> tuple[str, ...]:
        return self.groups[attribute].intersection or (attribute,)

    @model_validator(mode="after")
    def _references_resolve(self) -> Self:
        plain = [name for name, attribute in self.groups.items() if not attribute.intersection]
        for name, attribute in self.groups.items():
            for part in attribute.intersection:
                if part not in plain:
                    hint = did_you_mean(part, plain) or " Declare it under `groups` with its column."
                    raise MisplacedError(f"{part!r} is not a single-column attribute.{hint}", "groups", name)
        names = [stage.name for stage in self.steps]
        for position, name in enumerate(names):
            if name in names[:position]:
                raise MisplacedError(f"two stages are named {name!r}. Rename one.", "stages", position)
        return self
