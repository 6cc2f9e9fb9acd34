"""JSON Schemas of the policy and the result, generated from their types."""

from __future__ import annotations

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from fairness_checks.checks import check_class, check_types
from fairness_checks.gate.policy import Policy
from fairness_checks.policy.base import Section
from fairness_checks.result import SCHEMA_VERSION, Result

Schema = dict[str, Any]

_WHOLE_NUMBER = r"^\s*[-+]?[0-9][0-9_]*\s*$"
_NUMBER = r"^\s*[-+]?([0-9][0-9_]*\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?\s*%?\s*$"
# YAML 1.2, which editors follow, reads these as text.
_TRUTHS = ("yes", "no", "on", "off", "y", "n", "true", "false")
_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}


def policy_schema() -> Schema:
    """What a policy file may hold. `fairness-checks lint` also checks that its parts agree."""
    models: list[type[Section]] = [Policy, *map(check_class, check_types())]
    _, generated = models_json_schema(
        [(model, "validation") for model in models], schema_generator=_AsWritten
    )
    definitions = generated["$defs"]
    schema = definitions.pop("Policy")
    definitions["Checks"] = _checks_by_name()

    # A mapping may hold several checks, and an entry of a list only one.
    checks = {"$ref": "#/$defs/Checks"}
    listed = {"items": checks | {"maxProperties": 1}, "type": "array", "minItems": 1}
    schema["properties"]["checks"]["anyOf"] = [listed, checks]
    schema["required"].append("checks")
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        "$defs": definitions,
        **schema,
        "description": "Which rows, groups and decisions to judge, and by which checks.",
        "title": "fairness-checks policy",
    }


def result_schema() -> Schema:
    """A `result.json`. It allows keys that it does not list, because later versions may add some."""
    schema = TypeAdapter(Result).json_schema(mode="serialization")
    schema["properties"]["schema_version"] = {"const": SCHEMA_VERSION}
    schema["required"].insert(0, "schema_version")
    schema["$defs"]["Table"]["properties"]["groups"]["items"] = {
        "description": "One group's line. Its check's `columns` name the other keys.",
        "type": "object",
        "properties": {
            "group": {"type": "string"},
            "unknown": {"type": "boolean"},
            "total": {"type": "integer", "minimum": 0},
        },
        "required": ["group", "unknown", "total"],
    }
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema, "title": "fairness-checks result"}


def _checks_by_name() -> Schema:
    """A check's name alone, or a mapping from checks' names to their options."""
    options = {}
    for kind in check_types():
        model = check_class(kind)
        first_paragraph = (model.__doc__ or "").strip().split("\n\n")[0]
        options[kind] = {
            "anyOf": [{"$ref": f"#/$defs/{model.__name__}"}, {"type": "null"}],
            "description": " ".join(first_paragraph.split()),
        }
    mapping = {"additionalProperties": False, "minProperties": 1, "properties": options, "type": "object"}
    return {"anyOf": [{"enum": list(options)}, mapping]}


class _AsWritten(GenerateJsonSchema):
    """Describes a policy as people write it. Pydantic's own generator describes it once it is validated."""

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
        return super().int_schema(schema) | {"type": ["integer", "string"], "pattern": _WHOLE_NUMBER}

    def float_schema(self, schema: Any) -> Schema:
        return super().float_schema(schema) | {"type": ["number", "string"], "pattern": _NUMBER}

    def bool_schema(self, schema: Any) -> Schema:
        spellings = []
        for word in _TRUTHS:
            spellings += [word, word.title(), word.upper()]
        return {"anyOf": [{"type": "boolean"}, {"enum": [*spellings, 0, 1]}]}

    def str_schema(self, schema: Any) -> Schema:
        """A policy's scalars are read as typed, so 2024 and `no` are text wherever text is expected."""
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def tagged_union_schema(self, schema: Any) -> Schema:
        """Short forms overlap, so `oneOf` would be too strict."""
        return {"anyOf": [self.generate_inner(choice) for choice in schema["choices"].values()]}

    def model_schema(self, schema: Any) -> Schema:
        """A section, with the synonyms and the short forms that it declares."""
        generated = super().model_schema(schema)
        section: type[Section] = schema["cls"]
        keys = generated["properties"]
        for key in keys.values():
            if "default" in key and key["default"] in (None, []):
                del key["default"]
        for synonym, name in section.synonyms.items():
            keys[synonym] = keys[name]
        short_forms = ["string", "number"] if section.text_key else []
        if section.list_key:
            short_forms.append("array")
            generated["items"] = keys[section.list_key]["items"]
        if short_forms:
            generated["type"] = ["object", *short_forms]
        return generated
