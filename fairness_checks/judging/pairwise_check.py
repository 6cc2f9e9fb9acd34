"""The options of every check that compares groups two at a time."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from fairness_checks.errors import did_you_mean
from fairness_checks.judging.check import Check, require_decision
from fairness_checks.judging.references import HIGHEST, OVERALL
from fairness_checks.policy.base import Alpha, MisplacedError, Name
from fairness_checks.policy.definitions import Definitions


def _reference(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(given)
    except ValidationError:
        raise ValueError(
            "expected highest, overall, a group's label, or a label for each attribute."
        ) from None


class PairwiseCheck(Check):
    takes_overall: ClassVar[bool] = False

    alpha: Alpha = Field(
        default=0.05, description="The chance of a false flag that the whole check may take."
    )
    reference: Annotated[Name | dict[Name, Name], WrapValidator(_reference)] = Field(
        default=HIGHEST,
        description="What ratios are taken against: highest, overall, a group, or a group for each attribute.",
    )

    def verify(self, definitions: Definitions) -> None:
        super().verify(definitions)
        require_decision(definitions)
        for attribute in self.reference if isinstance(self.reference, dict) else ():
            if attribute not in definitions.groups:
                hint = (
                    did_you_mean(attribute, definitions.groups) or " Map attributes to labels: {sex: Male}."
                )
                raise MisplacedError(
                    f"the policy has no attribute {attribute!r}.{hint}", "reference", attribute
                )
        asked = self.reference.values() if isinstance(self.reference, dict) else [self.reference]
        if OVERALL in asked and not self.takes_overall:
            raise MisplacedError(
                "this check compares groups with each other. Use highest, or a group's label.", "reference"
            )
