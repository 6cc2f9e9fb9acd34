"""Who is compared (attributes), and how rows are split before comparing."""

from __future__ import annotations

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from fairness_checks.labels import label_key
from fairness_checks.policy.base import Label, Many, MisplacedError, Name, Number, Section


def _ascending(edges: tuple[float, ...]) -> tuple[float, ...]:
    if any(lower >= upper for lower, upper in pairwise(edges)):
        raise ValueError("list the edges in ascending order, each once.")
    return edges


Bins = Annotated[Many[Number], AfterValidator(_ascending)]


class Attribute(Section):
    """A column of group labels, or the intersection of other attributes."""

    text_key = "column"
    list_key = "intersection"

    column: Name | None = Field(default=None, description="The column that holds the groups.")
    labels: dict[Label, Name] = Field(
        default_factory=dict, description="Renames and merges values: {3: Black, 5: White}."
    )
    unknown: Many[Label] = Field(
        default=(), description="Values that mean no answer, beyond the usual spellings."
    )
    bins: Bins = Field(default=(), description="Ascending edges that divide numbers into groups: [40].")
    intersection: tuple[Name, ...] = Field(default=(), description="The attributes to cross.")

    @model_validator(mode="after")
    def _well_formed(self) -> Self:
        if self.intersection:
            if self.column or self.labels or self.unknown or self.bins:
                raise ValueError("an intersection takes no other keys. Put them on its parts.")
            if len(self.intersection) < 2 or len(set(self.intersection)) < len(self.intersection):
                raise ValueError("an intersection lists two or more different attributes.")
        elif not self.column:
            raise ValueError("name a `column`, or list the attributes to intersect.")
        return self

    @model_validator(mode="after")
    def _one_meaning_each(self) -> Self:
        taken = dict.fromkeys(map(label_key, self.unknown), "")
        for value, label in self.labels.items():
            if taken.setdefault(label_key(value), label) != label:
                raise MisplacedError(f"{value!r} is given two meanings. Keep one.", "labels", value)
        return self


class Split(Section):
    """A column that divides the rows: by its labels, by numeric bins, or by calendar period."""

    text_key = "column"

    column: Name = Field(description="The column that divides the rows.")
    bins: Bins = Field(default=(), description="Ascending edges that divide its numbers.")
    every: Literal["day", "week", "month"] | None = Field(
        default=None, description="The calendar period that divides its dates."
    )

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.bins and self.every:
            raise ValueError("use `bins` for numbers or `every` for dates, not both.")
        return self
