"""What a policy says about the data, apart from the checks that judge it."""

from __future__ import annotations

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from fairness_checks.errors import did_you_mean
from fairness_checks.policy.base import Many, MisplacedError, Name, Section
from fairness_checks.policy.conditions import Condition, Decision, Ladder, Outcome, OutOfOrder, Stage
from fairness_checks.policy.groups import Attribute
from fairness_checks.policy.source import Source


def _as_mapping(given: Any) -> Any:
    """The short forms of `groups` as a mapping from each attribute's name. A list in the list is an intersection.

    >>> _as_mapping(["sex", "race", ["sex", "race"]])
    {'sex': 'sex', 'race': 'race', 'sex_by_race': ['sex', 'race']}
    """
    if isinstance(given, str):
        return {given: given}
    if not isinstance(given, list | tuple):
        return given
    named: dict[str, Any] = {}
    for entry in given:
        if isinstance(entry, dict) and isinstance(entry.get("column"), str):
            named[entry["column"]] = entry
        elif isinstance(entry, dict):
            named.update(entry)
        elif isinstance(entry, list | tuple):
            named["_by_".join(map(str, entry))] = entry
        else:
            named[str(entry)] = str(entry)
    return named


def _form_of_stages(given: Any) -> str:
    if isinstance(given, Ladder) or (isinstance(given, dict) and "order" in given):
        return "<ladder>"
    return "<list>"


_Named = Annotated[dict[Name, Attribute], Field(min_length=1)]
# In a list, a mapping with the key `column` is one attribute, and any other names attributes.
_Entry = Attribute | Annotated[_Named, Field(json_schema_extra={"not": {"required": ["column"]}})]
_Listed = Annotated[list[_Entry], Field(min_length=1)]
Groups = Annotated[_Named, BeforeValidator(_as_mapping, json_schema_input_type=_Named | str | _Listed)]
Stages = Annotated[
    Annotated[Many[Stage], Tag("<list>")] | Annotated[Ladder, Tag("<ladder>")], Discriminator(_form_of_stages)
]


class Definitions(Section):
    """The rows, the groups and the outcomes."""

    data: Source = Field(
        default_factory=Source,
        description="Where the rows come from, and which are in scope. A path alone will do.",
    )
    groups: Groups = Field(
        description="The attributes to compare: a name for a column, or for a list of attributes to intersect."
    )
    decision: Decision | None = Field(
        default=None,
        description="The favourable decision or, with `adverse`, the harm. A column alone must hold yes/no values.",
    )
    stages: Stages = Field(
        default=(),
        description="A funnel's steps from first to last, or one column with the `order` of its values.",
    )
    out_of_order: OutOfOrder | None = Field(
        default=None, description="What to do with rows that pass a stage without the earlier ones."
    )
    label: Outcome | None = Field(default=None, description="The favourable true outcome.")

    @property
    def steps(self) -> tuple[Stage, ...]:
        """The funnel's stages, whichever way they were written."""
        return self.stages.stages if isinstance(self.stages, Ladder) else self.stages

    @property
    def deciding(self) -> tuple[Condition, ...]:
        """What a row must meet to be selected: the decision, or else every stage."""
        return (self.decision,) if self.decision else self.steps

    @property
    def has_decision(self) -> bool:
        """Whether the policy says who is selected."""
        return bool(self.deciding)

    @property
    def harm(self) -> str | None:
        """What messages call the decision's harm, if it is stated as one."""
        return self.decision.harm if self.decision else None

    @property
    def group_columns(self) -> list[str]:
        """The columns that may be held apart from the decisions."""
        return [column for attribute in self.groups.values() for column in attribute.own_columns]

    def with_cutoff(self, cutoff: float) -> Self:
        """The policy with its decision's one cutoff moved, and that of any stage which restates the decision."""
        decision = self.decision
        assert decision
        moved: dict[str, float] = dict.fromkeys(decision.bounds, cutoff)
        stages = self.stages
        if not isinstance(stages, Ladder):
            same = decision.column, decision.bounds
            stages = tuple(
                stage.model_copy(update=moved) if (stage.column, stage.bounds) == same else stage
                for stage in stages
            )
        return self.model_copy(update={"decision": decision.model_copy(update=moved), "stages": stages})

    def parts(self, attribute: str) -> tuple[str, ...]:
        """The attributes that an intersection crosses. Any other attribute is its own one part."""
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

    @model_validator(mode="after")
    def _outcomes_fit_the_rows(self) -> Self:
        for place, outcomes in ("decision", filter(None, [self.decision])), ("stages", self.steps):
            for outcome in outcomes:
                if outcome.is_total and not self.data.count:
                    raise MisplacedError(
                        f"{outcome.column!r} counts some of each row's people. Name the column of them all "
                        "under `data`, as in `count: applicants`.",
                        place,
                    )
                if outcome.is_total and outcome.column == self.data.count:
                    raise MisplacedError(
                        "this is the column of everyone. Name that of those selected.", place
                    )
                if self.data.keep and "median" in outcome.bounds.values():
                    raise MisplacedError("`keep` cannot take a median of people. Give a number.", place)
        return self
