"""The list of a model's inputs that some checks take."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator

from fairness_checks.policy.base import Name, Some


def _each_once(columns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(columns))


Features = Annotated[Some[Name], AfterValidator(_each_once)]
