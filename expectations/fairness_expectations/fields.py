"""An expectation's fields, which are its check's arguments."""

from __future__ import annotations

import uuid
from typing import Any

from great_expectations.core.suite_parameters import is_suite_parameter
from great_expectations.expectations.expectation import MetaExpectation

from fairness_checks.adapters import argument_defaults, one_check_policy, plain, refuse_unknown
from fairness_checks.checks import check_class
from fairness_checks.gate.policy import Policy

# Great Expectations has fields of these names already.
_FIELD_NAMES = {"id": "id_column", "severity": "check_severity"}
_ARGUMENT_NAMES = {field: argument for argument, field in _FIELD_NAMES.items()}
RUN_DEFAULTS = {
    "strict": False,
    "history": None,
    "history_batch_id": None,
    "as_of": None,
    "model_version": None,
}


class FieldsFromCheck(MetaExpectation):
    """Gives a class a field for each argument of its `check_type`.

    They are typed `Any`: the check's own model validates them, and any may be a suite parameter.
    """

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        kind = namespace.get("check_type")
        if kind:
            defaults = {_FIELD_NAMES.get(key, key): value for key, value in argument_defaults(kind).items()}
            namespace = {
                **defaults,
                "__doc__": check_class(kind).__doc__,
                **namespace,
                "__annotations__": dict.fromkeys(defaults, Any) | namespace.get("__annotations__", {}),
                "check_defaults": defaults,
                "success_keys": (*defaults, *RUN_DEFAULTS),
            }
        return super().__new__(cls, name, bases, namespace)  # type: ignore[no-untyped-call]


def read_fields(
    kind: str, defaults: dict[str, Any], known: list[str], given: dict[str, Any]
) -> dict[str, Any]:
    """The constructor's arguments as they will be saved. Raises if the check would refuse them."""
    values = dict(given)
    # Great Expectations' own `severity` has other words, and its own `id` is a UUID.
    if values.get("severity") in ("fail", "warn"):
        values["check_severity"] = values.pop("severity")
    if values.get("id") and not _is_uuid(values["id"]):
        values["id_column"] = values.pop("id")
    refuse_unknown(kind, values, known)
    # A saved suite must equal the one in memory, or Great Expectations refuses to run it.
    for name, value in values.items():
        if name in defaults or name in RUN_DEFAULTS:
            values[name] = plain(value)
    deferred = {name for name in defaults if is_suite_parameter(values.get(name))}
    # Until a parameter's value is known its default stands in, where it has one.
    if all(defaults[name] is not None for name in deferred):
        policy_of(kind, defaults, {name: value for name, value in values.items() if name not in deferred})
    return values


def policy_of(kind: str, defaults: dict[str, Any], values: dict[str, Any]) -> Policy:
    """The policy that an expectation with these fields runs."""
    arguments = {_ARGUMENT_NAMES.get(name, name): value for name, value in changed(defaults, values).items()}
    return one_check_policy(kind, arguments)


def changed(defaults: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """The values that differ from their defaults."""
    return {name: values[name] for name, default in defaults.items() if values.get(name, default) != default}


def _is_uuid(value: object) -> bool:
    try:
        uuid.UUID(str(value))
    except ValueError:
        return False
    return True
