"""The base of every check: its options, what it needs counted, and how it judges."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.keys import Need
from fairness_checks.errors import did_you_mean
from fairness_checks.policy.base import Many, MisplacedError, Name, Section, as_list
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.groups import Split
from fairness_checks.result import Accounting, Chart, Column, Table


@dataclass(frozen=True, kw_only=True)
class Judgement:
    """A check's tables, before severity and waivers. `summary` is its message when nothing is flagged."""

    tables: Sequence[Table]
    summary: str
    accounting: Accounting
    columns: Sequence[Column]
    chart: Chart | None = None
    observed: int | float | None = None
    threshold: float | None = None
    notes: Sequence[str] = ()
    # The tables that it would have with no rows in these segments, if it judges its segments together.
    without: Callable[[Sequence[Mapping[str, str]]], Sequence[Table]] | None = None


class Check(Section):
    type: ClassVar[str]
    # Whether its accounting is that of the policy's decision, with nothing more set aside.
    judges_decision: ClassVar[bool] = False

    name: Name | None = Field(
        default=None, description="The check's name in reports and waivers. Default: its type."
    )
    groups: Annotated[tuple[Name, ...], Field(min_length=1), BeforeValidator(as_list)] | None = Field(
        default=None, description="The attributes to check. Default: all."
    )
    severity: Literal["fail", "warn"] = Field(
        default="fail", description="With warn, a failure of this check does not block."
    )
    by: Many[Split] = Field(
        default=(), description="Columns that divide the rows, with one table for each segment."
    )

    def attributes(self, definitions: Definitions) -> list[str]:
        return list(dict.fromkeys(self.groups or definitions.groups))

    def verify(self, definitions: Definitions) -> None:
        """Raise MisplacedError if the rest of the policy lacks what this check needs."""
        for attribute in self.groups or ():
            if attribute not in definitions.groups:
                hint = did_you_mean(attribute, definitions.groups) or " Declare it under `groups`."
                raise MisplacedError(f"the policy has no attribute {attribute!r}.{hint}", "groups")

    def columns(self, definitions: Definitions) -> Iterator[str]:
        """The columns that this check reads."""
        for attribute in self.attributes(definitions):
            yield from (definitions.groups[part].column or "" for part in definitions.parts(attribute))
        yield from (split.column for split in self.by)
        yield from self.outcome_columns(definitions)

    def outcome_columns(self, definitions: Definitions) -> Iterator[str]:
        return (condition.column for condition in definitions.deciding)

    def survey(self, batch: Batch) -> list[Need]:
        """What must be counted before `needs` can be stated, such as a score's range."""
        return []

    def needs(self, batch: Batch) -> list[Need]:
        """What `judge` will ask for, so that all of a policy's checks can share scans."""
        return [self.need(batch, attribute) for attribute in self.attributes(batch.definitions)]

    def need(self, batch: Batch, attribute: str) -> Need:
        return batch.attribute_need(attribute) | batch.split_need(self.by) | self.outcome_need(batch)

    def outcome_need(self, batch: Batch) -> Need:
        return batch.decision_need()

    @abstractmethod
    def judge(self, batch: Batch) -> Judgement: ...

    def settings(self) -> dict[str, Any]:
        """The effective options, as a policy would state them."""
        return self.model_dump(mode="json", exclude_none=True)


def require_decision(definitions: Definitions) -> None:
    if not definitions.has_decision:
        raise MisplacedError("this check needs a `decision` or `stages`. Add one, such as `decision: hired`.")
