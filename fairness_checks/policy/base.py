"""The base of every policy section, and the value types that forgive how people type."""

from __future__ import annotations

from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    model_validator,
)

from fairness_checks.errors import did_you_mean
from fairness_checks.labels import spelling

T = TypeVar("T")


class MisplacedError(ValueError):
    """A validation error that belongs below the section that raised it."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


class Section(BaseModel):
    """A frozen mapping that refuses keys it does not know."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False, hide_input_in_errors=True
    )
    # The keys that text alone, or a list alone, stands for when it is given in place of the mapping.
    text_key: ClassVar[str | None] = None
    list_key: ClassVar[str | None] = None
    # Other spellings of keys, each with the key that it stands for.
    synonyms: ClassVar[dict[str, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        given = cls.expand(given)
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    hint = did_you_mean(str(key), cls.model_fields)
                    hint = hint or f" The keys here are {', '.join(cls.model_fields)}."
                    raise MisplacedError(f"unknown key {key!r}.{hint}", key)
        return given

    @classmethod
    def expand(cls, given: Any) -> Any:
        """Turn a short form into the full mapping."""
        if cls.text_key and isinstance(given, str):
            return {cls.text_key: given}
        if cls.list_key and isinstance(given, list | tuple):
            return {cls.list_key: given}
        for synonym, key in cls.synonyms.items():
            if isinstance(given, dict) and synonym in given and key not in given:
                given = {key if name == synonym else name: value for name, value in given.items()}
        return given


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple | set | frozenset) else [given]


class _OneOrMore(BeforeValidator):
    """`json_schema_input_type` cannot name a type variable, so this derives the schema from the list's."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        listed = handler(schema)
        if handler.mode == "serialization":
            return listed
        item = listed["items"]
        # Text is the commonest item, and has a shorter form.
        if item.keys() <= {"type", "minLength"} and isinstance(item.get("type"), list):
            return listed | {"type": ["array", *item["type"]]}
        return {"anyOf": [listed, item]}


def _as_number(given: Any) -> Any:
    """A percentage as its fraction. Pydantic reads every other number.

    >>> _as_number("80 %")
    0.8
    """
    if isinstance(given, bool):
        raise ValueError("expected a number, not true or false.")
    if isinstance(given, str) and given.strip().endswith("%"):
        try:
            return float(Decimal(given.strip()[:-1].strip()) / 100)
        except InvalidOperation:
            return given
    return given


def _as_text(given: Any) -> Any:
    return given if given is None or isinstance(given, str | list | dict) else spelling(given)


# Lists, for which one value alone is accepted too. `Many` may be empty, and `Some` may not.
Many = Annotated[tuple[T, ...], _OneOrMore(_as_list)]
Some = Annotated[tuple[T, ...], Field(min_length=1), _OneOrMore(_as_list)]
Number = Annotated[float, BeforeValidator(_as_number)]
Ratio = Annotated[float, Field(gt=0, le=1), BeforeValidator(_as_number)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_as_number)]
Alpha = Annotated[float, Field(gt=0, lt=0.5), BeforeValidator(_as_number)]
Label = Annotated[str, BeforeValidator(_as_text)]
Name = Annotated[str, Field(min_length=1), BeforeValidator(_as_text)]


def _each_once(columns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(columns))


Features = Annotated[Some[Name], AfterValidator(_each_once)]
