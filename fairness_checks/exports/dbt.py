"""A policy as the YAML of the dbt package's generic tests."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from fairness_checks.errors import PolicyError
from fairness_checks.gate.policy import Policy
from fairness_checks.judging.check import Check
from fairness_checks.policy.base import Section
from fairness_checks.policy.conditions import COMPARISONS, Filter, Ladder
from fairness_checks.policy.groups import Attribute

_RATIO_OPTIONS = ("min_ratio", "alpha", "warn_alpha", "adjust", "reference", "evidence", "allow_all_selected")
_OPTIONS = {
    "disparate_impact": _RATIO_OPTIONS,
    "min_group_count": ("min_count", "min_groups", "expected", "exempt_below_share"),
    "unknown_bucket": ("required", "max_share", "min_ratio", "alpha", "warn_alpha"),
    "funnel": _RATIO_OPTIONS,
}
# What the export honours by other means. A setting in none of these sets is refused, so a new one is safe.
_CHECK_KEYS = {"name", "groups", "severity", "by", "out_of_order"}
_POLICY_KEYS = {"name", "data", "groups", "decision", "stages", "out_of_order", "checks", "label", "model"}
_CONDITION_KEYS = {
    "column",
    "one_of",
    "none_of",
    *COMPARISONS,
    "range",
    "missing",
    "withdrawn",
    "adverse",
    "name",
}
_ATTRIBUTE_KEYS = {"column", "labels", "unknown", "bins", "intersection"}
# The model takes the place of the policy's own file or table.
_LOCATION_KEYS = {"path", "url", "table", "delimiter", "encoding", "skip", "sheet", "columns"}

# dbt renders every value under `arguments` as a template, and calls anything that looks like `var(...)`.
_RENDERED = re.compile(r"\{[{%#]|[\r\n]|^\s*(env_var|ref|var|source|doc)\s*\(")
# With `severity: warn` a failure only warns, but data that cannot be judged must still stop the build.
_ONLY_ERRORS_BLOCK = "> count(case when status <> 'error' then 1 end)"


def tests_yaml(policy: Policy, model: str) -> str:
    """A dbt properties file that holds `model` to `policy`, with one test for each check."""
    if not re.fullmatch(r"\w[\w.-]*", model):
        raise PolicyError(f"{model!r} is not the name of a dbt model. Give the name that `ref` takes.")
    if unsupported := list(dict.fromkeys(_unsupported(policy))):
        raise PolicyError(
            f"The dbt tests cannot honour {', '.join(unsupported)}. Take that out of the policy, or run the "
            f"whole policy on the model with `fairness-checks run POLICY --dbt-model {model}`."
        )
    if policy.decision:
        policy.decision.refuse_unstated_harm()
    tests = [
        {f"fairness_checks.{check.type}": {"name": name, **_test(policy, check)}}
        for check, name in zip(policy.checks, _test_names(policy, model), strict=True)
    ]
    document = {"version": 2, "models": [{"name": model, "data_tests": tests}]}
    text = yaml.safe_dump(document, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100)
    return f"# Written by `fairness-checks export dbt`. Change the policy and export again.\n{text}"


def _unsupported(policy: Policy) -> Iterator[str]:
    yield from (f"`{key}`" for key in _stated(policy) if key not in _POLICY_KEYS)
    yield from (
        f"`data.{key}`" for key in _stated(policy.data) if key not in {"where", "count", *_LOCATION_KEYS}
    )
    conditions: list[Filter] = [*policy.data.where]
    for check in policy.checks:
        if check.type not in _OPTIONS:
            yield f"the check `{check.type}`"
            continue
        options = _stated(check)
        yield from (f"`{key}`" for key in options if key not in {*_OPTIONS[check.type], *_CHECK_KEYS})
        if options.get("evidence", "none") != "none":
            yield f"`evidence: {options['evidence']}`"
        yield from (f"`every: {split.every}`" for split in check.by if split.every)
        conditions += policy.steps if _uses_stages(policy, check) else filter(None, [policy.decision])
        for name, attribute in _groups(policy, check).items():
            yield from (f"`groups.{name}.{key}`" for key in _stated(attribute) if key not in _ATTRIBUTE_KEYS)
    for test in conditions:
        yield from (f"`{key}` on {test.column!r}" for key in _stated(test) if key not in _CONDITION_KEYS)
        if "median" in test.bounds.values():
            yield f"the median of {test.column!r}"


def _groups(policy: Policy, check: Check) -> dict[str, Attribute]:
    """The attributes that a check judges, and their parts."""
    needed = {
        name for attribute in check.attributes(policy) for name in (attribute, *policy.parts(attribute))
    }
    return {name: attribute for name, attribute in policy.groups.items() if name in needed}


def _uses_stages(policy: Policy, check: Check) -> bool:
    return bool(policy.steps) and (check.type == "funnel" or not policy.decision)


def _test_names(policy: Policy, model: str) -> Iterator[str]:
    """A test's name is also that of its table of stored failures, which PostgreSQL cuts at 63 bytes."""
    names = [re.sub(r"[^a-z0-9]+", "_", f"{model} {name}".lower()).strip("_") for name in policy.check_names]
    starts = [name[:50] for name in names]
    for number, name in enumerate(names, start=1):
        yield name[:63] if starts.count(name[:50]) == 1 else f"{name[:50]}__{number}"


def _test(policy: Policy, check: Check) -> dict[str, Any]:
    judged = check.attributes(policy)
    groups = {name: _attribute(attribute) for name, attribute in _groups(policy, check).items()}
    arguments: dict[str, Any] = {"groups": groups}
    if check.groups and any(policy.groups[name].intersection for name in judged):
        arguments["only_groups"] = judged
    if _uses_stages(policy, check):
        stages = policy.stages
        arguments["stages"] = _stated(stages) if isinstance(stages, Ladder) else _sections(stages)
        arguments["out_of_order"] = getattr(check, "out_of_order", None) or policy.order_rule
    elif policy.decision:
        arguments["decision"] = _section(policy.decision)
    arguments |= {
        "filters": _sections(policy.data.where),
        "count": policy.data.count,
        "by": _sections(check.by),
    }
    arguments |= {key: check.settings().get(key) for key in _OPTIONS[check.type]}
    if isinstance(reference := arguments.get("reference"), dict):
        arguments["reference"] = {name: label for name, label in reference.items() if name in judged}
    test = {
        "arguments": _as_typed({key: value for key, value in arguments.items() if value not in (None, [])})
    }
    return test | ({"config": {"error_if": _ONLY_ERRORS_BLOCK}} if check.severity == "warn" else {})


def _stated(section: Section) -> dict[str, Any]:
    return section.model_dump(mode="json", exclude_defaults=True)


def _section(section: Section) -> Any:
    stated = _stated(section)
    return stated["column"] if stated.keys() == {"column"} else stated


def _sections(sections: Iterable[Section]) -> list[Any]:
    return [_section(section) for section in sections]


def _attribute(attribute: Attribute) -> Any:
    return list(attribute.intersection) or _section(attribute)


def _as_typed(value: Any) -> Any:
    """Write text that dbt would render as a template that renders to that text. dbt leaves keys alone."""
    if isinstance(value, dict):
        return {key: _as_typed(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_as_typed(inner) for inner in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str) and _RENDERED.search(value):
        escaped = re.sub(r"[^\w ]", lambda found: f"\\U{ord(found[0]):08x}", value)
        return f"{{{{ '{escaped}' }}}}"
    return value
