"""Where the rows come from, and which of them are in scope."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PlainSerializer, model_validator

from fairness_checks.dates import order_of
from fairness_checks.policy.base import Many, MisplacedError, Name, Section, Share, Some
from fairness_checks.policy.conditions import Filter


def _one_character(delimiter: str) -> str:
    if delimiter in ("tab", "\\t"):
        return "\t"
    # Spaces around it are dropped, unless it is a space.
    delimiter = delimiter.strip(" ") or delimiter
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError("expected one character, such as ';' or '|', or the word tab.")
    return delimiter


def _one_column_as_text(columns: tuple[str, ...]) -> str | list[str]:
    return columns[0] if len(columns) == 1 else list(columns)


def _date_format(text: str) -> str:
    order_of(text)
    return text


class Location(Section):
    """A file, a folder, a glob or a Delta Lake table, or a table or query in a database."""

    path: Name | None = Field(
        default=None, description="A file, folder, glob or URL, relative to the policy."
    )
    version: Annotated[int, Field(ge=0)] | None = Field(
        default=None, description="The version of a Delta Lake table to read, in place of its latest."
    )
    table: Name | None = Field(default=None, description="A table in the database at `url`.")
    query: Name | None = Field(default=None, description="A query on the database at `url`.")
    delimiter: Annotated[str, AfterValidator(_one_character)] | None = Field(
        default=None, description="The character between a text file's values, or the word tab."
    )
    encoding: Name | None = Field(default=None, description="A text file's encoding.")
    skip: Annotated[int, Field(ge=0)] | None = Field(
        default=None, description="The number of lines above the header."
    )
    sheet: Name | None = Field(default=None, description="The sheet of a workbook.")
    columns: Many[Name] | None = Field(default=None, description="Column names, for a file with no header.")

    @model_validator(mode="after")
    def _one_relation(self) -> Self:
        if self.table and self.query:
            raise MisplacedError("give `table` or `query`, not both.", "query")
        return self


class Attributes(Location):
    """Demographics held apart from the decisions, left-joined on `key`."""

    key: Name = Field(description="The column to join on. Unmatched rows are unknown.")
    max_unmatched: Share = Field(
        default=0.5, description="The largest acceptable share of rows with no match."
    )

    @model_validator(mode="after")
    def _located(self) -> Self:
        if not (self.path or self.table or self.query):
            raise ValueError("say where the demographics are, with `path`, `table` or `query`.")
        return self


class Source(Location):
    """The policy's `data` section."""

    text_key = "path"

    url: Name | None = Field(default=None, description="A database URL. ${NAME} reads the environment.")
    attributes: Attributes | None = Field(
        default=None, description="Demographics held apart from the decisions."
    )
    where: Many[Filter] = Field(default=(), description="Conditions that a row must meet to be judged.")
    count: Name | None = Field(
        default=None, description="The column that says how many people a row stands for."
    )
    id: Annotated[Some[Name], PlainSerializer(_one_column_as_text)] | None = Field(
        default=None,
        description="A person's key, in one column or several. Repeats are an error without `keep` or `latest_by`.",
    )
    keep: Literal["furthest"] | None = Field(
        default=None, description="Count each `id` once, at its furthest stage or most favourable decision."
    )
    latest_by: Name | None = Field(default=None, description="Keep each person's latest row by this column.")
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark of numbers held as text."
    )
    percent: Literal["fraction", "points"] | None = Field(
        default=None, description="Whether 62% in the data means 0.62 (fraction) or 62 (points)."
    )
    date_format: Annotated[Name, AfterValidator(_date_format)] | None = Field(
        default=None, description="The order of day and month, where the dates leave it open: %m/%d/%Y."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.path and self.url:
            raise MisplacedError("give `path` or `url`, not both.", "url")
        if self.latest_by and not self.id:
            raise MisplacedError("`latest_by` keeps each person's latest row, so it needs `id`.", "latest_by")
        if self.keep and not self.id:
            raise MisplacedError("`keep` counts each person once, so it needs `id`.", "keep")
        if self.keep and self.latest_by:
            raise MisplacedError("give `keep` or `latest_by`, not both.", "keep")
        if self.count and self.id:
            raise MisplacedError("`id` is for one row per person and `count` for totals. Keep one.", "id")
        return self
