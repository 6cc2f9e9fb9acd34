"""Conditions on a column: decisions, stages, true outcomes and filters."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from fairness_checks.labels import label_key, match_key
from fairness_checks.policy.base import Label, Many, MisplacedError, Name, Number, Section, as_list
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


def american(given: Any) -> Any:
    return given.lower().replace("favour", "favor") if isinstance(given, str) else given


Bound = Annotated[Number | Literal["median"], WrapValidator(_bound)]
Labels = Annotated[tuple[Label, ...], Field(min_length=1), BeforeValidator(as_list)]
Range = Annotated[tuple[Number, ...], AfterValidator(_lowest_first)]
Missing = Annotated[Literal["error", "unfavorable", "exclude"], BeforeValidator(american)]


class Filter(Section):
    """A test of one column: lists of values, numeric bounds or, with neither, yes/no."""

    column: Name
    one_of: Labels | None = None
    none_of: Labels | None = None
    at_least: Bound | None = None
    above: Bound | None = None
    at_most: Bound | None = None
    below: Bound | None = None
    range: Range | None = None

    @classmethod
    def expand(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {"column": given} if isinstance(given, str) else given
        for key in ("one_of", "none_of", "range", *COMPARISONS):
            if key in given and given[key] is None:
                raise MisplacedError("this has no value. Give it one, or remove it.", key)
        synonyms = [key for key in ("favorable", "favourable") if key in given]
        if synonyms and "one_of" not in given:
            return {("one_of" if key == synonyms[0] else key): value for key, value in given.items()}
        return given

    @property
    def bounds(self) -> dict[Comparison, float | Literal["median"]]:
        return {name: getattr(self, name) for name in COMPARISONS if getattr(self, name) is not None}

    @model_validator(mode="after")
    def _one_kind_of_test(self) -> Self:
        if (self.one_of or self.none_of) and self.bounds:
            raise ValueError("use only one of lists (`one_of`, `none_of`) and numeric bounds.")
        met = {match_key(label_key(value)) for value in self.one_of or ()}
        for value in self.none_of or ():
            if match_key(label_key(value)) in met:
                raise MisplacedError(f"{value!r} is under `one_of` too. Keep it in one list.", "none_of")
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
        if self.range and not self.bounds:
            raise MisplacedError("this goes with a cutoff. Add one, such as `at_least`.", "range")
        for comparison, bound in self.bounds.items():
            if self.range and bound != "median" and not self.range[0] <= bound <= self.range[1]:
                raise MisplacedError("this is outside `range`. Put them on one scale.", comparison)
        return self


class Condition(Filter):
    """The favourable result, and what a row without one means."""

    missing: Missing = "error"


class Outcome(Condition):
    """The favourable true outcome. It often arrives late, so rows without one are set aside."""

    missing: Missing = "exclude"


class Stage(Condition):
    """One step of a funnel."""

    name: Name
    withdrawn: Many[Label] = ()

    @classmethod
    def expand(cls, given: Any) -> Any:
        given = super().expand(given)
        if isinstance(given, dict) and "column" in given:
            return {"name": given["column"], **given}
        return given

    @model_validator(mode="after")
    def _well_formed(self) -> Self:
        if self.name == END_TO_END:
            raise MisplacedError(f"{END_TO_END!r} names the whole funnel. Choose another name.", "name")
        return self


class Ladder(Section):
    """A funnel held in one column: the furthest step that each person reached, from first to last."""

    column: Name
    order: Annotated[tuple[Labels, ...], Field(min_length=2)]
    withdrawn: Many[Label] = ()
    missing: Missing = "error"

    @model_validator(mode="after")
    def _each_value_once(self) -> Self:
        keys = [key for step in (*self.order, self.withdrawn) for key in set(map(label_key, step))]
        if len(set(keys)) < len(keys):
            raise MisplacedError("a value is listed twice. Give each value one place.", "order")
        return self

    @property
    def stages(self) -> tuple[Stage, ...]:
        """Everyone starts at the first step, so each later one is a stage to pass."""
        return tuple(
            Stage(
                name=self.order[step][0],
                column=self.column,
                one_of=tuple(value for later in self.order[step:] for value in later),
                none_of=tuple(value for earlier in self.order[:step] for value in earlier),
                withdrawn=self.withdrawn,
                missing=self.missing,
            )
            for step in range(1, len(self.order))
        )
