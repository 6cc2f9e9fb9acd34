"""Where the rows come from, and which of them are in scope."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from fairness_checks.policy.base import Many, MisplacedError, Name, Section, Share
from fairness_checks.policy.conditions import Filter


def _one_character(delimiter: str) -> str:
    delimiter = {"tab": "\t", "\\t": "\t"}.get(delimiter, delimiter.strip(" ") or delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ValueError("expected one character, such as ';' or '|', or the word tab.")
    return delimiter


class Location(Section):
    """A file, a folder or a glob, or a table or query in a database."""

    path: Name | None = None
    table: Name | None = None
    query: Name | None = None
    delimiter: Annotated[str, AfterValidator(_one_character)] | None = None
    encoding: Name | None = None
    skip: Annotated[int, Field(ge=0)] | None = None
    sheet: Name | None = None
    columns: Many[Name] | None = None

    @model_validator(mode="after")
    def _one_relation(self) -> Self:
        if self.table and self.query:
            raise MisplacedError("give `table` or `query`, not both.", "query")
        return self


class Attributes(Location):
    """Demographics held apart from the decisions, left-joined on `key`."""

    key: Name
    max_unmatched: Share = 0.5

    @model_validator(mode="after")
    def _located(self) -> Self:
        if not (self.path or self.table or self.query):
            raise ValueError("say where the demographics are, with `path`, `table` or `query`.")
        return self


class Source(Location):
    """The policy's `data` section."""

    url: Name | None = None
    attributes: Attributes | None = None
    where: Many[Filter] = ()
    count: Name | None = None
    id: Name | None = None
    latest_by: Name | None = None
    decimal: Literal[".", ","] | None = None
    percent: Literal["fraction", "points"] | None = None

    @classmethod
    def expand(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.path and self.url:
            raise MisplacedError("give `path` or `url`, not both.", "url")
        if self.latest_by and not self.id:
            raise MisplacedError("`latest_by` keeps each person's latest row, so it needs `id`.", "latest_by")
        if self.count and self.id:
            raise MisplacedError("`id` is for one row per person and `count` for totals. Keep one.", "id")
        return self
