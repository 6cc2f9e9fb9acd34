"""Who is compared (attributes), and how rows are split before comparing."""

from __future__ import annotations

import datetime as dt
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from fairness_checks.dates import lone_date, readings
from fairness_checks.labels import label_key
from fairness_checks.policy.base import Label, Many, MisplacedError, Name, Number, Section
from fairness_checks.policy.conditions import Filter

MULTIPLE = "Two or more"


def _ascending(edges: tuple[float, ...]) -> tuple[float, ...]:
    if any(lower >= upper for lower, upper in pairwise(edges)):
        raise ValueError("list the edges in ascending order, each once.")
    return edges


Bins = Annotated[Many[Number], AfterValidator(_ascending)]


class Override(Filter):
    """A condition whose rows take one label, whatever the attribute's own column says."""

    label: Name = Field(description="The group of the rows that meet the condition.")

    @model_validator(mode="after")
    def _no_median(self) -> Self:
        if "median" in self.bounds.values():
            raise ValueError("a group cannot rest on a median. Give a number.")
        return self


class Attribute(Section):
    """Group labels from one column or from several, or the intersection of other attributes."""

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
    columns: Annotated[dict[Name, Name], Field(min_length=1)] | None = Field(
        default=None, description="In place of `column`, each group's yes/no column: {Asian: race_asian}."
    )
    separator: Annotated[str, Field(min_length=1)] | None = Field(
        default=None, description="What stands between several answers in one cell."
    )
    multiple: Name | None = Field(
        default=None, description=f"The group of those who gave several answers. Default: {MULTIPLE}."
    )
    override: Override | None = Field(
        default=None, description="A condition, and the `label` that rows which meet it take."
    )
    age_at: Name | None = Field(
        default=None, description="For dates of birth: the column, or the date, on which age is counted."
    )

    @property
    def age_date(self) -> dt.date | None:
        """The date on which age is counted, where `age_at` is not a column."""
        return lone_date(self.age_at) if self.age_at else None

    @property
    def own_columns(self) -> list[str]:
        """The columns that describe the person, and so may be held apart from the decisions."""
        named = [self.column, *(self.columns or {}).values(), self.override.column if self.override else None]
        return list(filter(None, named))

    @property
    def read_columns(self) -> list[str]:
        """Every column that the attribute reads."""
        return [*self.own_columns, *([self.age_at] if self.age_at and not self.age_date else [])]

    @model_validator(mode="after")
    def _well_formed(self) -> Self:
        if self.intersection:
            if any(value for key, value in self if key != "intersection"):
                raise ValueError("an intersection takes no other keys. Put them on its parts.")
            if len(self.intersection) < 2 or len(set(self.intersection)) < len(self.intersection):
                raise ValueError("an intersection lists two or more different attributes.")
        elif not (self.column or self.columns):
            raise ValueError("name a `column`, or list the attributes to intersect.")
        return self

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.columns and (self.column or self.bins or self.separator):
            raise MisplacedError(
                "this takes the place of `column`, `bins` and `separator`. Remove them.", "columns"
            )
        if self.separator and self.bins:
            raise MisplacedError("use `bins` for numbers or `separator` for answers, not both.", "separator")
        if self.multiple and not (self.separator or self.columns):
            raise MisplacedError("this goes with `separator` or `columns`. Add one.", "multiple")
        if self.age_at and not self.bins:
            raise MisplacedError("ages need `bins` to be groups. Add them, as in `bins: [40]`.", "age_at")
        if self.age_at and readings(self.age_at) and not self.age_date:
            raise MisplacedError("this date can be read in two ways. Write it as 2027-01-31.", "age_at")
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
