"""Conditions on a column: decisions, stages, true outcomes and filters."""

from __future__ import annotations

from itertools import chain, pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from fairness_checks.errors import PolicyError
from fairness_checks.labels import label_key, match_key, spelling
from fairness_checks.policy.base import Label, Many, MisplacedError, Name, Number, Section, Some
from fairness_checks.policy.harms import is_named_like_a_harm
from fairness_checks.wording import END_TO_END

Comparison = Literal["at_least", "above", "at_most", "below"]
COMPARISONS: tuple[Comparison, ...] = ("at_least", "above", "at_most", "below")
OutOfOrder = Literal["error", "passed", "failed", "exclude"]


def _bound(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(given)
    except ValidationError:
        raise ValueError(f"expected a number such as 0.6, or the word median, not {given!r}.") from None


def _lowest_first(ends: tuple[float, ...]) -> tuple[float, ...]:
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise ValueError("expected the lowest and the highest possible value, as [0, 100].")
    return ends


def _american(given: Any) -> Any:
    """A word in lower case, with `favour` spelt `favor`."""
    return given.lower().replace("favour", "favor") if isinstance(given, str) else given


Bound = Annotated[Number | Literal["median"], WrapValidator(_bound)]
Labels = Some[Label]
Range = Annotated[tuple[Number, ...], AfterValidator(_lowest_first)]
Missing = Annotated[
    Literal["error", "unfavorable", "exclude"],
    BeforeValidator(
        _american, json_schema_input_type=Literal["error", "unfavorable", "exclude", "unfavourable"]
    ),
]
Side = Annotated[
    Literal["favorable", "unfavorable"],
    BeforeValidator(
        _american, json_schema_input_type=Literal["favorable", "unfavorable", "favourable", "unfavourable"]
    ),
]


class Filter(Section):
    """A test of one column: lists of values, numeric bounds, presence or, with none of them, yes/no."""

    text_key = "column"
    synonyms: ClassVar = {"favorable": "one_of", "favourable": "one_of"}

    column: Name = Field(description="The column to test.")
    one_of: Labels | None = Field(default=None, description="The values that meet the condition.")
    none_of: Labels | None = Field(
        default=None,
        description="The values that do not meet it. With `one_of` too, any other value is an error.",
    )
    at_least: Bound | None = Field(
        default=None, description="Met from this number up. May be the word median."
    )
    above: Bound | None = Field(default=None, description="Met above this number. May be the word median.")
    at_most: Bound | None = Field(
        default=None, description="Met up to and including this number. May be the word median."
    )
    below: Bound | None = Field(default=None, description="Met below this number. May be the word median.")
    range: Range | None = Field(
        default=None,
        description="The lowest and the highest possible number: [0, 100]. One outside is an error.",
    )
    present: bool | None = Field(
        default=None,
        description="With true, met where there is a value, such as a date. With false, where it is blank.",
    )

    @classmethod
    def expand(cls, given: Any) -> Any:
        for key in ("one_of", "none_of", "range", "present", *COMPARISONS):
            if isinstance(given, dict) and key in given and given[key] is None:
                raise MisplacedError("this has no value. Give it one, or remove it.", key)
        return super().expand(given)

    @property
    def bounds(self) -> dict[Comparison, float | Literal["median"]]:
        """The numeric bounds that were given."""
        return {name: getattr(self, name) for name in COMPARISONS if getattr(self, name) is not None}

    @property
    def is_harm(self) -> bool:
        """Whether to meet the condition is the unfavourable result."""
        return False

    @property
    def withdrawals(self) -> tuple[str, ...]:
        """The values that mean a person left of their own accord."""
        return ()

    @property
    def is_total(self) -> bool:
        """Whether the column says how many of a row's people meet the condition."""
        return False

    @property
    def is_rate(self) -> bool:
        """Whether it says so as a share of them."""
        return False

    @model_validator(mode="after")
    def _one_kind_of_test(self) -> Self:
        if self.present is not None and self.bounds:
            raise ValueError("use only one of `present` and numeric bounds.")
        if (self.one_of or self.none_of) and self.bounds:
            raise ValueError("use only one of lists (`one_of`, `none_of`) and numeric bounds.")
        met = {match_key(label_key(value)) for value in self.one_of or ()}
        for value in self.none_of or ():
            if match_key(label_key(value)) in met:
                raise MisplacedError(f"{value!r} is under `one_of` too. Keep it in one list.", "none_of")
        return self

    @model_validator(mode="after")
    def _bounds_can_be_met(self) -> Self:
        lower = [bound for bound in (self.at_least, self.above) if bound is not None]
        upper = [bound for bound in (self.at_most, self.below) if bound is not None]
        if len(lower) > 1 or len(upper) > 1:
            raise ValueError("give at most one lower bound (at_least, above) and one upper (at_most, below).")
        if lower and upper and isinstance(lower[0], float) and isinstance(upper[0], float):
            inclusive = self.above is None and self.below is None
            if lower[0] > upper[0] or (lower[0] == upper[0] and not inclusive):
                raise ValueError("no number meets both bounds. Put the lower bound below the upper one.")
        return self

    @model_validator(mode="after")
    def _cutoff_in_range(self) -> Self:
        if self.range and not (self.bounds or self.is_rate):
            raise MisplacedError("this goes with a cutoff. Add one, such as `at_least`.", "range")
        for comparison, bound in self.bounds.items():
            if self.range and bound != "median" and not self.range[0] <= bound <= self.range[1]:
                raise MisplacedError("this is outside `range`. Put them on one scale.", comparison)
        return self


class Condition(Filter):
    """The favourable result, and what a row without one means."""

    missing: Missing = Field(default="error", description="What a row with no value means.")


class Selection(Condition):
    """A decision or a stage, which a table of totals may give as a number of people."""

    # The keys that name the column, and say what it holds.
    total_keys: ClassVar[tuple[str, ...]] = ("count",)

    count: Name | None = Field(
        default=None, description="In place of `column`: how many of the people in `data.count` meet it."
    )

    @classmethod
    def expand(cls, given: Any) -> Any:
        given = super().expand(given)
        for key in cls.total_keys:
            if isinstance(given, dict) and given.get(key) is not None:
                if given.get("column", given[key]) != given[key]:
                    raise MisplacedError("this names the column. Remove `column`.", key)
                return {**given, "column": given[key]}
        return given

    @property
    def is_total(self) -> bool:
        return bool(self.count) or self.is_rate

    @model_validator(mode="after")
    def _totals_take_no_test(self) -> Self:
        tested = self.one_of or self.none_of or self.bounds or self.withdrawals or self.present is not None
        if self.is_total and tested:
            raise ValueError(
                "a column of totals takes no lists, cutoff, `present` or `withdrawn`. Remove them."
            )
        return self


def _needs_a_column(*keys: str) -> ConfigDict:
    """`expand` supplies the rest of what the fields require."""
    return ConfigDict(json_schema_extra={"required": [], "anyOf": [{"required": [key]} for key in keys]})


class Decision(Selection):
    """The favourable decision or, with `adverse`, the harmful one."""

    model_config = _needs_a_column("column", "count", "rate")
    total_keys: ClassVar = ("count", "rate")

    rate: Name | None = Field(
        default=None, description="In place of `column`: the share of the people in `data.count` who meet it."
    )
    withdrawn: Many[Label] | None = Field(
        default=None, description="Values that mean the person left of their own accord."
    )
    adverse: bool | None = Field(
        default=None, description="Whether the condition describes the harm, such as a layoff or a denial."
    )

    @classmethod
    def expand(cls, given: Any) -> Any:
        decision = super().expand(given)
        if isinstance(given, dict) and given.keys() & cls.synonyms and given.get("adverse"):
            raise MisplacedError(
                "the values are listed as favourable. List the harms under `one_of`.", "adverse"
            )
        return decision

    @property
    def is_harm(self) -> bool:
        return bool(self.adverse)

    @property
    def withdrawals(self) -> tuple[str, ...]:
        return self.withdrawn or ()

    @property
    def is_rate(self) -> bool:
        return bool(self.rate)

    @model_validator(mode="after")
    def _one_total(self) -> Self:
        if self.count and self.rate:
            raise MisplacedError("give `count` or `rate`, not both.", "rate")
        if self.rate and self.range and self.range[0] != 0:
            raise MisplacedError("a rate's range starts at 0, as in [0, 100].", "range")
        return self

    @property
    def harm(self) -> str | None:
        """What messages call the harm, if the condition describes one.

        >>> Decision(column="risk", at_least=7, adverse=True).harm
        'risk at least 7'
        """
        if not self.adverse:
            return None
        if self.bounds:
            bounds = [f"{name.replace('_', ' ')} {spelling(bound)}" for name, bound in self.bounds.items()]
            return f"{self.column} {' and '.join(bounds)}"
        if self.present is not None:
            return self.column if self.present else f"no {self.column}"
        if self.one_of:
            is_yes = {match_key(label_key(value)) for value in self.one_of} == {"1"}
            return self.column if is_yes else f"{self.column} {' or '.join(self.one_of)}"
        return f"{self.column} other than {' or '.join(self.none_of)}" if self.none_of else self.column

    def refuse_unstated_harm(self) -> None:
        """Not a validator, so that a saved suite or schema still opens, and then says what it lacks."""
        is_bare = self.present or not (self.one_of or self.none_of or self.bounds or self.present is False)
        if is_bare and self.adverse is None and is_named_like_a_harm(self.column):
            key = "count" if self.count else "rate" if self.rate else "column"
            test = f"{key}: {self.column}{', present: true' if self.present else ''}"
            raise PolicyError(
                f"The decision {self.column!r} is named like a harm, but its yes would count as the favourable "
                f"result. If yes is the harm, write `decision: {{{test}, adverse: true}}`. If "
                "yes is favourable, write `adverse: false`."
            )


class Outcome(Condition):
    """The favourable true outcome. It often arrives late, so rows without one are set aside."""

    missing: Missing = Field(default="exclude", description="What a row with no value means.")


class Stage(Selection):
    """One step of a funnel."""

    model_config = _needs_a_column("column", "count")

    name: Name = Field(description="The stage's name. Default: its column.")
    withdrawn: Many[Label] = Field(
        default=(), description="Values that mean the person left of their own accord."
    )

    @classmethod
    def expand(cls, given: Any) -> Any:
        given = super().expand(given)
        if isinstance(given, dict) and "column" in given:
            return {"name": given["column"], **given}
        return given

    @property
    def withdrawals(self) -> tuple[str, ...]:
        return self.withdrawn

    @model_validator(mode="after")
    def _well_formed(self) -> Self:
        if self.name == END_TO_END:
            raise MisplacedError(f"{END_TO_END!r} names the whole funnel. Choose another name.", "name")
        return self


class Ladder(Section):
    """A funnel held in one column: the furthest step that each person reached, from first to last."""

    column: Name = Field(description="The column that holds the furthest step that each person reached.")
    order: Annotated[tuple[Labels, ...], Field(min_length=2)] = Field(
        description="Its values from first step to last. Values at the same step go in one list."
    )
    withdrawn: Many[Label] = Field(
        default=(), description="Values that mean the person left of their own accord."
    )
    missing: Missing = Field(default="error", description="What a row with no value means.")

    @model_validator(mode="after")
    def _each_value_once(self) -> Self:
        placed: set[str] = set()
        for step in (*self.order, self.withdrawn):
            keys = {label_key(value) for value in step}
            if keys & placed:
                raise MisplacedError("a value is listed twice. Give each value one place.", "order")
            placed |= keys
        return self

    @property
    def step_names(self) -> dict[str, str]:
        """For each stage, the step that it stands for. Those who fail `hired` were rejected at the interview.

        >>> Ladder(column="reached", order=["applied", "interview", "hired"]).step_names
        {'interview': 'applied → interview', 'hired': 'interview → hired'}
        """
        return {after[0]: f"{before[0]} → {after[0]}" for before, after in pairwise(self.order)}

    @property
    def stages(self) -> tuple[Stage, ...]:
        """The stages to pass: every step but the first, at which everyone starts.

        >>> ladder = Ladder(column="reached", order=["applied", "interview", "hired"])
        >>> [(stage.name, stage.one_of) for stage in ladder.stages]
        [('interview', ('interview', 'hired')), ('hired', ('hired',))]
        """
        return tuple(
            Stage(
                name=self.order[step][0],
                column=self.column,
                one_of=tuple(chain(*self.order[step:])),
                none_of=tuple(chain(*self.order[:step])),
                withdrawn=self.withdrawn,
                missing=self.missing,
            )
            for step in range(1, len(self.order))
        )
