"""A schema of the policy as people write it, where pydantic's describes it once it is tidied up."""

from __future__ import annotations

import contextlib
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from fairness_checks.checks import check_class, check_types
from fairness_checks.exports.schemas.descriptions import describe
from fairness_checks.policy.base import Section

Schema = dict[str, Any]

_TEXT: Schema = {"type": ["string", "number", "boolean"]}
_NUMBER_AS_TEXT = r"^\s*[-+]?([0-9][0-9_]*\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?\s*{}\s*$"
# YAML 1.2, which editors follow, reads these as text.
_TRUTHS = [
    form
    for word in ("yes", "no", "on", "off", "y", "n", "true", "false")
    for form in (word, word.title(), word.upper())
]
_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
_SYNONYMS = {"favorable": "one_of", "favourable": "one_of", "limitations": "limits"}


class AsWritten(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate_inner(self, schema: Any) -> Schema:
        """Pydantic leaves a bound that is added to a validated number under its own name for it."""
        generated = super().generate_inner(schema)
        for own, standard in _BOUNDS.items():
            if own in generated:
                generated[standard] = generated.pop(own)
        return generated

    def int_schema(self, schema: Any) -> Schema:
        return {
            **super().int_schema(schema),
            "type": ["integer", "string"],
            "pattern": r"^\s*[-+]?[0-9][0-9_]*\s*$",
        }

    def float_schema(self, schema: Any) -> Schema:
        return {
            **super().float_schema(schema),
            "type": ["number", "string"],
            "pattern": _NUMBER_AS_TEXT.format("%?"),
        }

    def bool_schema(self, schema: Any) -> Schema:
        return {"anyOf": [{"type": "boolean"}, {"enum": [*_TRUTHS, 0, 1]}]}

    def str_schema(self, schema: Any) -> Schema:
        """A policy's scalars are read as typed, so 2024 and `no` are text wherever text is expected."""
        return super().str_schema(schema) | _TEXT

    def function_before_schema(self, schema: Any) -> Schema:
        """The validators that accept another form of a value, by name."""
        inner = super().function_before_schema(schema)
        match schema["function"]["function"].__name__.lstrip("_"):
            case "as_list":
                return _one_or_more(inner)
            case "american":
                return inner | {
                    "enum": [
                        *inner["enum"],
                        *(word.replace("favor", "favour") for word in inner["enum"] if "favor" in word),
                    ]
                }
            case "as_mapping":
                entry = {"anyOf": [inner["additionalProperties"], inner | {"not": {"required": ["column"]}}]}
                return {"anyOf": [inner, _TEXT, {"type": "array", "items": entry, "minItems": 1}]}
        return inner

    def function_plain_schema(self, schema: Any) -> Schema:
        if schema["function"]["function"].__name__ != "_read_check":
            return super().function_plain_schema(schema)
        options = {}
        for kind in check_types():
            model = check_class(kind)
            model.model_rebuild()
            about = (model.__doc__ or "").strip().split("\n\n")[0]
            nested = self.generate_inner(model.__pydantic_core_schema__)
            options[kind] = {"description": " ".join(about.split()), "anyOf": [nested, {"type": "null"}]}
        by_name = {"type": "object", "properties": options, "additionalProperties": False, "minProperties": 1}
        return {"anyOf": [{"enum": list(check_types())}, by_name]}

    def tagged_union_schema(self, schema: Any) -> Schema:
        """Short forms overlap, so `oneOf` would be too strict."""
        return {"anyOf": [self.generate_inner(choice) for choice in schema["choices"].values()]}

    def model_schema(self, schema: Any) -> Schema:
        full, section = super().model_schema(schema), schema["cls"]
        if not issubclass(section, Section):
            return full
        keys = full["properties"]
        for key, value in keys.items():
            if about := value.get("description") or describe(section, key):
                value["description"] = about
            if value.get("default", ...) in (None, []):
                del value["default"]
        for synonym, key in _SYNONYMS.items():
            if key in (_expanded(section, {synonym: "x"}) or ()):
                keys[synonym] = keys[key]
        required = full.get("required", [])
        # A stage's name, for one, defaults to its column.
        for key in list(required):
            if key in (_expanded(section, {other: "x" for other in required if other != key}) or ()):
                required.remove(key)
        return _with_short_forms(full, section)


def _expanded(section: type[Section], given: Any) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError):
        if isinstance(expanded := section.expand(given), dict):
            return expanded
    return None


def _with_short_forms(full: Schema, section: type[Section]) -> Schema:
    """Ask the section which short forms it takes, so that a new one needs no edit here."""
    for given, types in (("x", ["string", "number"]), (["x", "y"], ["array"])):
        if expanded := _expanded(section, given):
            full["type"] = [*([full["type"]] if isinstance(full["type"], str) else full["type"]), *types]
            if isinstance(given, list):
                full["items"] = full["properties"][next(iter(expanded))].get("items", _TEXT)
    return full


def _one_or_more(listed: Schema) -> Schema:
    item = listed["items"]
    if set(item) <= {"type", "minLength"} and "type" in item:
        return listed | {"type": ["array", *item["type"]]}
    return {"anyOf": [listed, item]}
