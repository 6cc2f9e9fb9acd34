"""Pydantic's validation errors, reworded for someone editing a policy."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from fairness_checks.errors import PolicyError, did_you_mean
from fairness_checks.policy.base import MisplacedError
from fairness_checks.policy.text import Document, Path

_MOST_SHOWN = 5
# Pydantic puts these in an error's path, and the policy does not have them.
_NOT_KEYS = ("<list>", "<ladder>", "[key]")
_EXPECTED = {
    "model_type": "keys and values, such as {column: name}",
    "dict_type": "keys and values",
    "tuple_type": "a list",
    "string_type": "text",
    "float_parsing": "a number, such as 0.8 or 80%",
    "float_type": "a number, such as 0.8 or 80%",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "bool_parsing": "true or false",
}


def problems(error: ValidationError) -> Iterator[tuple[Path, str]]:
    """Each mistake, as the path of keys that leads to it and a sentence about it."""
    details = error.errors()
    for detail in details:
        # A list whose entries were refused is also reported as too short.
        if detail["type"] == "too_short" and len(details) > 1:
            continue
        path = tuple(part for part in detail["loc"] if part not in _NOT_KEYS)
        cause = detail.get("ctx", {}).get("error")
        if isinstance(cause, MisplacedError):
            yield (*path, *cause.path), str(cause)
        elif isinstance(cause, ValueError):
            yield path, str(cause)
        else:
            yield path, _reword(detail)


def policy_error(error: ValidationError, document: Document | None = None) -> PolicyError:
    """One error that lists the first few mistakes, with their lines if the policy came from a file."""
    lines = []
    for path, problem in list(problems(error))[:_MOST_SHOWN]:
        place = f"{document.origin}, line {document.line_of(path)}" if document else "policy"
        keys = ".".join(part for part in path if isinstance(part, str))
        lines.append(": ".join(filter(None, [place, keys, problem])))
    return PolicyError("\n".join(lines))


def _reword(detail: ErrorDetails) -> str:
    kind, given = detail["type"], detail["input"]
    if kind == "missing":
        return "this key is required. Add it."
    if kind == "too_short":
        return f"too few entries. List at least {detail['ctx']['min_length']}."
    if given is None or given == "":
        return "this has no value. Give it one, or remove it."
    expected = _EXPECTED.get(kind) or detail["msg"].removeprefix("Input should be ")
    if kind.startswith(("greater", "less")):
        expected = f"a number {expected}"
    if kind == "literal_error":
        choices = re.findall(r"[a-z_]+", expected)
        return f"expected {expected}, not {given!r}.{did_you_mean(str(given), choices)}"
    # Only short scalars are echoed: anything else might hold a connection URL.
    harmless = isinstance(given, str | int | float) and not re.search(r"[:@/]|.{40}", str(given))
    return f"expected {expected}, not {given!r}." if harmless else f"expected {expected}."
