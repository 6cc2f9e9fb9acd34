"""The base of every check: its options, what it reads, and what it hands back."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Cells, Ints
from fairness_checks.counting.keys import Need
from fairness_checks.errors import did_you_mean
from fairness_checks.judging.compare import WARN_ALPHA, Adjust, Evidence, Standard, Verdicts
from fairness_checks.judging.measures import RateRatio
from fairness_checks.judging.pairs import HIGHEST, OVERALL
from fairness_checks.judging.tables import Sheet
from fairness_checks.judging.tally import Cohort, Head, SegmentKey, Tally, tally_cohorts
from fairness_checks.policy.base import Alpha, Many, MisplacedError, Name, Ratio, Section, Some
from fairness_checks.policy.conditions import Condition, Outcome
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.groups import Split
from fairness_checks.result import Accounting, Chart, Column, RunningEvidence

# Options that mean the same in every check that has them.
MinRatio = Annotated[Ratio, Field(description="The lowest acceptable ratio.")]
CheckAlpha = Annotated[Alpha, Field(description="The chance of a false flag that the whole check may take.")]
WarnAlpha = Annotated[
    Ratio,
    Field(description="What could be chance warns if its adjusted p is under this, and is a note if not."),
]
CheckEvidence = Annotated[Evidence, Field(description="What it takes for a low ratio to fail.")]
AllowAllSelected = Annotated[bool, Field(description="Pass a batch in which everyone is selected.")]
Severity = Annotated[
    Literal["fail", "warn"], Field(description="With warn, a failure of this check does not block.")
]


def expecting(forms: str) -> WrapValidator:
    """For an option of several forms: one plain error, in place of one for each form."""

    def check(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(given)
        except ValidationError:
            raise ValueError(f"expected {forms}.") from None

    return WrapValidator(check)


Counting = Callable[[Batch], Need]


@dataclass(frozen=True)
class Input:
    """Columns that a check reads, and what should be counted of them ahead, so that checks can share scans."""

    columns: Sequence[str]
    # Counted with each of the check's attributes in turn, by segment.
    by_group: Counting | None = None
    # Counted as it stands.
    need: Counting | None = None
    # Counted before the others can be stated, such as a score's range.
    survey: Counting | None = None


def conditions(*tested: Condition) -> Input:
    """Who meets these conditions, by group."""
    return Input([each.column for each in tested], by_group=lambda batch: batch.condition_need(*tested))


def strata(splits: Sequence[Split]) -> Input:
    return Input([split.column for split in splits], by_group=lambda batch: batch.split_need(splits))


def required_label(definitions: Definitions) -> Outcome:
    if not definitions.label:
        raise MisplacedError("this check needs the true outcome. Add a `label`, such as `label: repaid`.")
    return definitions.label


def refuse_undeclared(attributes: Iterable[str], definitions: Definitions, option: str, remedy: str) -> None:
    """For an option that maps attributes to something."""
    for attribute in attributes:
        if attribute not in definitions.groups:
            hint = did_you_mean(attribute, definitions.groups) or f" {remedy}"
            raise MisplacedError(f"the policy has no attribute {attribute!r}.{hint}", option, attribute)


@dataclass(frozen=True, kw_only=True)
class Judgement:
    """A check's tables, before severity and waivers. `summary` is its message when nothing is flagged."""

    sheets: Sequence[Sheet]
    summary: str
    accounting: Accounting
    columns: Sequence[Column]
    chart: Chart | None = None
    observed: int | float | None = None
    threshold: float | None = None
    notes: Sequence[str] = ()
    # The tables that it would have with no rows in these segments, if it judges its segments together.
    without: Callable[[frozenset[SegmentKey]], Sequence[Sheet]] | None = None
    # Other values for the decision's cutoff that would satisfy this check, each with a note that says so.
    better_cutoffs: Sequence[tuple[float, str]] = ()
    # For a ratio check, the verdicts on this batch alone: on its tables and, with `by`, on the segments together.
    views: Callable[[], Sequence[Verdicts[RateRatio]]] | None = None
    evidence: RunningEvidence | None = None


class Check(Section):
    """A check's options are its fields. It states its `inputs`, and `judge`s a batch."""

    type: ClassVar[str]
    # Whether its accounting is that of the policy's decision, with nothing more set aside.
    judges_decision: ClassVar[bool] = False

    name: Name | None = Field(
        default=None, description="The check's name in reports and waivers. Default: its type."
    )
    groups: Some[Name] | None = Field(default=None, description="The attributes to check. Default: all.")
    severity: Severity = "fail"
    by: Many[Split] = Field(
        default=(), description="Columns that divide the rows, with one table for each segment."
    )

    def inputs(self, definitions: Definitions) -> Iterator[Input]:
        """What the check reads: here, its groups and segments. Raises MisplacedError if the policy lacks any."""
        for attribute in self.groups or ():
            if attribute not in definitions.groups:
                hint = did_you_mean(attribute, definitions.groups) or " Declare it under `groups`."
                raise MisplacedError(f"the policy has no attribute {attribute!r}.{hint}", "groups")
        for attribute in self.attributes(definitions):
            yield from (Input(definitions.groups[part].read_columns) for part in definitions.parts(attribute))
        yield Input([split.column for split in self.by])

    @abstractmethod
    def judge(self, batch: Batch) -> Judgement: ...

    @property
    def blocks_on_a_test(self) -> bool:
        """Whether chance alone can make it block, as often as its `alpha` allows."""
        options = dict(self)
        is_tested = "alpha" in options and options.get("evidence") not in ("none", "interval_above")
        return is_tested and self.severity == "fail"

    def at_level(self, alpha: float) -> Self:
        """The check with no more than this `alpha`, shared out over all that it tests."""
        options = dict(self)
        shared = {"adjust": "bonferroni"} if "adjust" in options else {}
        return self.model_copy(update={"alpha": min(alpha, options["alpha"]), **shared})

    def attributes(self, definitions: Definitions) -> list[str]:
        return list(dict.fromkeys(self.groups or definitions.groups))

    def settings(self) -> dict[str, Any]:
        """The effective options, as a policy would state them."""
        return self.model_dump(mode="json", exclude_none=True)

    def need_by_group(self, batch: Batch, attribute: str) -> Need:
        """One attribute, its segments, and every input that is counted by group."""
        need = batch.attribute_need(attribute) | batch.split_need(self.by)
        for each in self.inputs(batch.definitions):
            if each.by_group:
                need |= each.by_group(batch)
        return need

    def groups_need(self, batch: Batch) -> Need:
        """All the attributes and segments at once, so that a column is read once for them all."""
        need = batch.split_need(self.by)
        for attribute in self.attributes(batch.definitions):
            need |= batch.attribute_need(attribute)
        return need

    def decisions(self, batch: Batch) -> tuple[list[Cohort], Accounting]:
        """The policy's decision, for each of the check's attributes."""
        cohorts = []
        for attribute in self.attributes(batch.definitions):
            cells = batch.cells(self.need_by_group(batch, attribute))
            states = batch.decision(cells)
            accounting = batch.accounting(cells, states)
            cohorts.append(Cohort(cells, Head(attribute, harm=batch.definitions.harm), states))
        return cohorts, accounting

    def tally(
        self, batch: Batch, cells: Cells, states: Ints, metric: str | None = None, harm: str | None = None
    ) -> Tally:
        """The tables of cells that were counted with `groups_need`."""
        heads = [
            Head(attribute, metric=metric, harm=harm) for attribute in self.attributes(batch.definitions)
        ]
        return tally_cohorts(batch, [Cohort(cells, head, states) for head in heads], self.by)


def surveys(batch: Batch, checks: Iterable[Check]) -> list[Need]:
    """What must be counted before `needs` can be stated."""
    inputs = [each for check in checks for each in check.inputs(batch.definitions)]
    return [each.survey(batch) for each in inputs if each.survey]


def needs(batch: Batch, checks: Iterable[Check]) -> list[Need]:
    """What the checks will ask for as they judge."""
    found = []
    for check in checks:
        inputs = list(check.inputs(batch.definitions))
        if any(each.by_group for each in inputs):
            found += [check.need_by_group(batch, name) for name in check.attributes(batch.definitions)]
        found += [each.need(batch) for each in inputs if each.need]
    return found


class RateCheck(Check):
    """A check that compares the groups' rates two at a time."""

    takes_overall: ClassVar[bool] = False

    alpha: CheckAlpha = 0.05
    warn_alpha: WarnAlpha = WARN_ALPHA
    adjust: Adjust = Field(
        default="bonferroni",
        description="With none, each group is tested against the reference alone, at half of `alpha`.",
    )
    reference: Annotated[
        Name | dict[Name, Name], expecting("highest, overall, a group's label, or a label for each attribute")
    ] = Field(
        default=HIGHEST,
        description="What ratios are taken against: highest, overall, a group, or a group for each attribute.",
    )

    def inputs(self, definitions: Definitions) -> Iterator[Input]:
        yield from super().inputs(definitions)
        if not definitions.has_decision:
            raise MisplacedError(
                "this check needs a `decision` or `stages`. Add one, such as `decision: hired`."
            )
        by_attribute = self.reference if isinstance(self.reference, dict) else {}
        refuse_undeclared(by_attribute, definitions, "reference", "Map attributes to labels: {sex: Male}.")
        if OVERALL in (self.reference, *by_attribute.values()) and not self.takes_overall:
            raise MisplacedError(
                "this check compares groups with each other. Use highest, or a group's label.", "reference"
            )

    @property
    def standard(self) -> Standard:
        """What the options that all these checks have ask of a pair."""
        return Standard(self.alpha, self.reference, warn_alpha=self.warn_alpha, adjust=self.adjust)
