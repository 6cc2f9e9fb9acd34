"""JSON Schemas of the policy and the result, generated from their types."""

from __future__ import annotations

from typing import Any

from pydantic import TypeAdapter

from fairness_checks.exports.schemas.as_written import AsWritten
from fairness_checks.gate.policy import Policy
from fairness_checks.result import SCHEMA_VERSION, Result


def policy_schema() -> dict[str, Any]:
    """What a policy file may hold. `fairness-checks lint` also checks that its parts agree."""
    schema = Policy.model_json_schema(schema_generator=AsWritten)
    schema["required"].append("checks")
    # A mapping may hold several checks, and an entry of a list only one.
    listed, alone = schema["properties"]["checks"]["anyOf"]
    schema["$defs"]["Checks"] = alone
    named = {"$ref": "#/$defs/Checks"}
    schema["properties"]["checks"]["anyOf"] = [
        listed | {"items": named | {"maxProperties": 1}, "minItems": 1},
        named,
    ]
    schema["description"] = "Which rows, groups and decisions to judge, and by which checks."
    return {"$schema": AsWritten.schema_dialect, **schema, "title": "fairness-checks policy"}


def result_schema() -> dict[str, Any]:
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
    return {"$schema": AsWritten.schema_dialect, **schema, "title": "fairness-checks result"}
