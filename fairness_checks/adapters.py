"""What the pandera and Great Expectations adapters share: arguments as a policy, and rows judged by several.

It imports neither library.
"""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Unpack

import pydantic_core
from pydantic import BaseModel

from fairness_checks.checks import check_class
from fairness_checks.counting.scanner import Scanner
from fairness_checks.errors import FairnessError, PolicyError, did_you_mean
from fairness_checks.gate.policy import Policy, load_policy
from fairness_checks.gate.runner import Run, judge, occasion_of, open_data
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.source import Location, Source
from fairness_checks.result import Result

# The framework supplies the rows, so the keys that say where they are have no use here.
_DATA_KEYS = tuple(key for key in Source.model_fields if key not in (*Location.model_fields, "url"))
_POLICY_KEYS = (*(key for key in Definitions.model_fields if key != "data"), "waivers", "monitor")
ONLY_GROUPS = "only_groups"
# The options that a check shares a name with the policy for. The plain name is the policy's.
_RENAMED = {"groups": ONLY_GROUPS, "out_of_order": "check_out_of_order"}
_PATH_OPTIONS = {"baseline"}


def argument_defaults(kind: str) -> dict[str, Any]:
    """Every argument of one type of check, with its default or None."""
    options = {}
    for name, field in check_class(kind).model_fields.items():
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        options[_RENAMED.get(name, name)] = plain(default)
    return dict.fromkeys(_POLICY_KEYS) | options | dict.fromkeys((*_DATA_KEYS, "folder", "policy_name"))


def refuse_unknown(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    """Raise for the first argument that is not known, with a hint."""
    known = list(known)
    for name in names:
        if name not in known:
            hint = did_you_mean(name, known) or f" The arguments are {', '.join(known)}."
            raise PolicyError(f"{kind} has no argument {name!r}.{hint}")


def one_check_policy(kind: str, arguments: Mapping[str, Any]) -> Policy:
    """The policy that runs one check. Each argument goes to the part of the policy that has its name.

    >>> policy = one_check_policy("min_group_count", {"groups": "sex", "count": "n", "min_count": 50})
    >>> list(policy.groups), policy.data.count, policy.checks[0].min_count
    (['sex'], 'n', 50)
    """
    options = {name: plain(value) for name, value in arguments.items()}
    content = _take(options, _POLICY_KEYS)
    content["data"] = _take(options, _DATA_KEYS)
    folder = options.pop("folder", None) or "."
    name = options.pop("policy_name", None)
    if name:
        content["name"] = name
    for option, argument in _RENAMED.items():
        if argument in options:
            options[option] = options.pop(argument)
    return load_policy({**content, "checks": [{kind: options}]}, folder)


def policy_content(policy: Policy) -> dict[str, Any]:
    """The policy as written, less the data's location and the webhook, which may hold secrets."""
    if policy.notify:
        warnings.warn(
            "The policy's `notify` is not called from here. Use the framework's own alerts, or run the "
            "policy with `fairness-checks run`.",
            stacklevel=3,
        )
    content = _written(policy, exclude={"data", "checks", "notify"})
    if policy.looks_back and not policy.stated_name:
        # Once saved, a file's name would pass for a stated one.
        content.pop("name", None)
    data = _written(policy.data, include=set(_DATA_KEYS), exclude_none=True)
    if data:
        content["data"] = data
    return {**content, "checks": [{check.type: _written(check)} for check in policy.checks]}


def needed_folder(policy: Policy) -> str | None:
    """Where the policy's paths start. None if it has none, so that what is saved works on any machine."""
    in_checks = any(_PATH_OPTIONS & check.model_fields_set for check in policy.checks)
    has_paths = in_checks or policy.data.attributes
    return str(policy.folder) if has_paths and policy.folder != Path() else None


def split_policy(policy: Policy, content: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each check's type, and the arguments with which it alone gives the verdict that it has in the policy."""
    shared = {key: content[key] for key in _POLICY_KEYS if key in content} | content.get("data", {})
    if policy.order_rule != "error":
        shared["out_of_order"] = policy.order_rule
    for check, name in zip(policy.checks, policy.check_names, strict=True):
        options = {_RENAMED.get(key, key): value for key, value in _written(check).items()}
        waivers = [waiver for waiver in content.get("waivers", ()) if waiver["check"] == name]
        monitor = None
        if policy.monitor and check.blocks_on_a_test:
            monitor = content["monitor"] | {"alpha": policy.monitor_part}
        arguments = {
            **shared,
            **options,
            "name": None if name == check.type else name,
            "waivers": waivers or None,
            "folder": needed_folder(policy),
            "monitor": monitor,
            # Stored runs are found by the policy's name.
            "policy_name": policy.stated_name if policy.looks_back else None,
        }
        yield check.type, arguments


def plain(value: Any) -> Any:
    """The value as it will come back from JSON or YAML."""
    return pydantic_core.to_jsonable_python(value, fallback=_from_array)


def _from_array(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise PolicyError(
            f"A {type(value).__name__} cannot be an argument of a check. Use text, numbers, lists and dicts."
        )
    return value.tolist()


def _take(options: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    """Remove these keys from `options`, and return those that had a value."""
    taken = {key: options.pop(key, None) for key in keys}
    return {key: value for key, value in taken.items() if value is not None}


def _written(section: BaseModel, **selection: Any) -> dict[str, Any]:
    return section.model_dump(mode="json", exclude_unset=True, **selection)


class SharedRows:
    """A frame or an engine, with the counts made of it so far. Make a new one for each validation."""

    def __init__(self, data: object) -> None:
        self._data = data
        self._scanners: list[tuple[object, Scanner]] = []
        self._opened = ExitStack()
        # Great Expectations gives no sign that a validation is over.
        weakref.finalize(self, self._opened.close)

    def judge(self, policy: Policy, **run: Unpack[Run]) -> Result:
        """The policy's result on these rows, which is stored in the `history` if there is one.

        Any error is a `FairnessError` without a cause: frameworks store errors, and a library's may quote a row.
        """
        try:
            occasion = occasion_of(policy, run)
            result = judge(self._scanner(policy), policy, occasion, strict=run.get("strict", False))
            if occasion.history is not None:
                from fairness_checks.reports.site import write_run

                write_run(result, occasion.history)
            return result
        except FairnessError as error:
            raise error from None
        except Exception as error:
            raise FairnessError(
                f"The check was stopped by {type(error).__name__}, whose message may quote a row. To see it, "
                "call `fairness_checks.validate` on the same data."
            ) from None

    def _scanner(self, policy: Policy) -> Scanner:
        reading = _way_of_reading(policy)
        for way, scanner in self._scanners:
            if way == reading and all(map(scanner.reader.has, policy.columns())):
                return scanner
        scanner = self._opened.enter_context(open_data(self._data, policy))
        self._scanners.append((reading, scanner))
        return scanner


def _way_of_reading(policy: Policy) -> object:
    """What decides the values that are counted. Filters and weights apply later, to the counts."""
    source = policy.data.model_dump(exclude={"where", "count"})
    if not policy.data.attributes:
        return source
    return source, policy.folder, set(policy.group_columns)
