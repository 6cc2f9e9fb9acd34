"""A whole policy, and loading it from a file or a mapping."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PlainSerializer, PlainValidator, PrivateAttr, ValidationError, model_validator

from fairness_checks.checks import check_class, check_types
from fairness_checks.errors import PolicyError, did_you_mean
from fairness_checks.judging.check import Check
from fairness_checks.policy.base import Many, MisplacedError, Name
from fairness_checks.policy.conditions import OutOfOrder
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.governance import ModelDescription, Notify, Waiver
from fairness_checks.policy.monitor import Monitor
from fairness_checks.policy.problems import policy_error, problems
from fairness_checks.policy.text import MAX_BYTES, Document
from fairness_checks.secrets import HIDDEN, redact


def _read_check(entry: Any) -> Check:
    if isinstance(entry, Check):
        return entry
    if isinstance(entry, str):
        entry = {entry: None}
    if not isinstance(entry, dict) or len(entry) != 1:
        raise ValueError("write a check as `- disparate_impact: {min_ratio: 0.8}`, with its options inside.")
    [(kind, options)] = entry.items()
    if kind not in check_types():
        hint = did_you_mean(str(kind), check_types()) or f" The checks are {', '.join(check_types())}."
        raise MisplacedError(f"unknown check {kind!r}.{hint}", kind)
    try:
        return check_class(kind).model_validate({} if options is None else options)
    except ValidationError as error:
        path, problem = next(problems(error))
        raise MisplacedError(problem, kind, *path) from None


def _write_check(check: Check) -> dict[str, Any]:
    return {check.type: check.settings()}


class Policy(Definitions):
    """Everything in a policy file. Build one with `load_policy`."""

    name: Name = Field(
        default="Fairness checks",
        description="Shown in reports, and ties a policy's stored runs together. `window` and `monitor` need it.",
    )
    checks: Many[Annotated[Check, PlainValidator(_read_check), PlainSerializer(_write_check)]] = Field(
        default=(),
        validate_default=True,
        description="The checks to run: a name alone, or a name with its options.",
    )
    monitor: Monitor | None = Field(
        default=None, description="For a job that runs again and again: bounds its false blocks over a year."
    )
    waivers: Many[Waiver] = Field(
        default=(), description="Documented failures that only warn, for a limited time."
    )
    notify: Notify | None = Field(
        default=None, description="A Slack-compatible webhook, called when a run is blocked."
    )
    model: ModelDescription | None = Field(
        default=None, description="What the model card says about the system that made the decisions."
    )
    _folder: Path = PrivateAttr(default_factory=Path)
    _named_after_its_file: bool = PrivateAttr(default=False)

    @classmethod
    def expand(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("monitor", True) is None:
            given = {**given, "monitor": {}}
        if isinstance(given, dict) and isinstance(checks := given.get("checks"), dict):
            return {**given, "checks": [{kind: options} for kind, options in checks.items()]}
        return given

    @property
    def folder(self) -> Path:
        """What the policy's relative paths start from."""
        return self._folder

    @property
    def check_names(self) -> list[str]:
        """A check is named after its type, with a number from the second of that type on."""
        seen = Counter(check.name for check in self.checks)
        names = []
        for check in self.checks:
            seen[check.type] += not check.name
            numbered = check.type if seen[check.type] == 1 else f"{check.type} {seen[check.type]}"
            names.append(check.name or numbered)
        return names

    @property
    def order_rule(self) -> OutOfOrder:
        """What to do with rows that skip a stage. A funnel's setting also shapes the stages' decision."""
        stated = [self.out_of_order, *(getattr(check, "out_of_order", None) for check in self.checks)]
        return next(filter(None, stated), "error")

    @property
    def stated_name(self) -> str | None:
        """The name, unless it is only a default."""
        return self.name if "name" in self.model_fields_set and not self._named_after_its_file else None

    @property
    def looks_back(self) -> bool:
        """Whether it has a `monitor` or a `window`."""
        return bool(self.monitor) or any(getattr(check, "window", None) for check in self.checks)

    @property
    def monitor_part(self) -> float:
        """The part of the year's `alpha` for each check that blocks on a test."""
        assert self.monitor
        return self.monitor.alpha / sum(check.blocks_on_a_test for check in self.checks)

    def refuse_unnamed(self) -> None:
        """Not a validator, so that a saved suite or schema still opens, and then says what it lacks."""
        if self.looks_back and not self.stated_name:
            raise PolicyError(
                "A policy with a `window` or a `monitor` finds its earlier runs by its name, and two unnamed "
                "policies would read each other's. Give it a `name` that no other has (`policy_name` for a lone "
                f"pandera check or expectation). Any runs so far are stored as {self.name!r}."
            )

    def columns(self) -> list[str]:
        """Every column that the checks will read."""
        named = [self.data.count, *(self.data.id or ()), self.data.latest_by]
        named += [condition.column for condition in self.data.where]
        for check in self.checks:
            named += [column for each in check.inputs(self) for column in each.columns]
        return list(dict.fromkeys(filter(None, named)))

    def effective(self) -> dict[str, Any]:
        """The policy with its defaults filled in and its secrets left out, ready for JSON."""
        document = self.model_dump(mode="json", exclude_none=True)
        for section in (document["data"], document["data"].get("attributes", {})):
            section.update({key: redact(section[key]) for key in ("path", "url") if key in section})
        if self.notify:
            document["notify"]["webhook"] = HIDDEN
        return {"name": self.name, **document}

    @model_validator(mode="after")
    def _checks_can_run(self) -> Self:
        if not self.checks:
            raise MisplacedError("a policy needs a check. Add one, such as `- disparate_impact`.", "checks")
        names = self.check_names
        for position, check in enumerate(self.checks):
            try:
                if names[position] in names[:position]:
                    raise MisplacedError(f"two checks are named {check.name!r}. Rename one.", "name")
                list(check.inputs(self))
            except MisplacedError as error:
                raise MisplacedError(str(error), "checks", position, check.type, *error.path) from None
            self._refuse_low_tolerance(check)
        for position, waiver in enumerate(self.waivers):
            for key, value, known in (
                ("check", waiver.check, names),
                ("attribute", waiver.attribute, list(self.groups)),
            ):
                if value not in known:
                    hint = did_you_mean(value, known) or f" Use one of {', '.join(known)}."
                    raise MisplacedError(
                        f"the policy has no {key} {value!r}.{hint}", "waivers", position, key
                    )
        return self

    def _refuse_low_tolerance(self, check: Check) -> None:
        tolerated, is_ratio_check = self.monitor and self.monitor.tolerated, hasattr(check, "window")
        if tolerated and is_ratio_check and tolerated < 1 and tolerated <= dict(check)["min_ratio"]:
            raise MisplacedError(
                f"this must be above the `min_ratio` of {check.type}. Raise it, or leave it out.",
                "monitor",
                "tolerated",
            )


PolicyLike = Policy | Mapping[str, Any] | str | os.PathLike[str]


def load_policy(policy: PolicyLike, folder: str | os.PathLike[str] = ".") -> Policy:
    """Read and check a policy. A mapping's relative paths start from `folder`."""
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, Mapping):
        return _build(dict(policy), Path(folder), None)
    if not isinstance(policy, str | os.PathLike):
        raise PolicyError(f"A policy is a path, a dict or a Policy, not a {type(policy).__name__}.")
    path = Path(policy)
    document = Document(_read_text(path), str(path))
    if not isinstance(document.value, dict):
        raise PolicyError(f"{path} is not a policy. `fairness-checks init DATA` writes one to start from.")
    loaded = _build({"name": path.stem, **document.value}, path.absolute().parent, document)
    loaded._named_after_its_file = "name" not in document.value
    return loaded


def _build(content: dict[str, Any], folder: Path, document: Document | None) -> Policy:
    _refuse_open_questions(content, document)
    try:
        policy = Policy.model_validate(content)
    except ValidationError as error:
        raise policy_error(error, document) from None
    policy._folder = folder
    return policy


def _refuse_open_questions(content: dict[str, Any], document: Document | None) -> None:
    """`init` leaves what it could not tell as TODO lines."""
    questions = [
        f"{f'line {document.line_of((key,))}, ' if document else ''}{key}: {question}"
        for key, question in content.items()
        if str(key).startswith("TODO")
    ]
    if questions:
        origin = document.origin if document else "The policy"
        opening = f"{origin} is not finished. Settle each question, and then delete its line."
        raise PolicyError("\n".join([opening, *questions]))


def _read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise PolicyError(
            f"Cannot read the policy {redact(str(path))}: {error.strerror}. Check the path."
        ) from None
    except UnicodeDecodeError:
        raise PolicyError(f"{path} is not UTF-8 text. Save the policy as UTF-8.") from None
    if len(text) > MAX_BYTES:
        raise PolicyError(f"{path} is over {MAX_BYTES:,} characters, the limit for a policy. Is it the data?")
    return text
