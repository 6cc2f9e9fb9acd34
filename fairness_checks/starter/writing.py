"""A draft as YAML. Each question is a key that no policy may have, so a run stops until it is deleted."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import get_args

from fairness_checks.reports.cells import printable
from fairness_checks.secrets import HIDDEN, redact
from fairness_checks.starter.draft import UNSAID, Draft, Entry, Part
from fairness_checks.wording import counted, listed


def policy_text(draft: Draft, location: str) -> str:
    where = "url" if "table" in draft.data and "://" in location else "path"
    shown = redact(location).replace(f":{HIDDEN}@", ":${PASSWORD}@")
    lines = [
        "# A starter policy. Read it before you rely on it.",
        *(["# It will not run until you settle each TODO and delete its line."] if draft.questions else []),
        f"name: {_flow(_name(shown))}  # Ties this policy's runs together, so no other policy may have it",
        "",
        *_questions(draft, "data"),
        "data:",
        *_block({where: shown, **draft.data}, "  "),
        "",
        *_questions(draft, "groups"),
        *_groups(draft),
        "",
        *_questions(draft, "decision"),
        *_outcome(draft),
        "",
        *_checks(draft),
    ]
    return "\n".join(map(printable, lines)) + "\n"


def advice(draft: Draft) -> list[str]:
    """What the terminal says of the policy."""
    lines = [_left_out(draft)] if draft.left_out else []
    if draft.questions:
        lines.append(
            f"The policy will not run yet. Settle {counted(len(draft.questions), 'question')} in it, and delete "
            "each TODO line:"
        )
        lines += [f"  {number}. {question}" for number, _, question in _numbered(draft)]
    return list(map(printable, lines))


def _name(location: str) -> str:
    """Two models' data is often called the same, so the name ends with a mark of its own."""
    return f"{PurePath(location).name.partition('.')[0] or 'Gate'} {os.urandom(3).hex()}"


def _numbered(draft: Draft) -> list[tuple[int, Part, str]]:
    in_order = sorted(draft.questions, key=lambda each: get_args(Part).index(each[0]))
    return [(number, part, question) for number, (part, question) in enumerate(in_order, 1)]


def _questions(draft: Draft, part: Part) -> list[str]:
    return [f"TODO {number}: {_flow(question)}" for number, own, question in _numbered(draft) if own == part]


def _left_out(draft: Draft) -> str:
    return f"Left out, and could be protected attributes: {listed(draft.left_out, 40)}."


def _groups(draft: Draft) -> Iterator[str]:
    yield "groups:"
    for attribute, entry in draft.groups.items():
        if "intersection" in entry:
            yield f"  {attribute}: {_flow(entry['intersection'])}"
            continue
        remark = draft.remarks.get(attribute)
        yield f"  {_flow(attribute)}:{f'  # {remark}' if remark else ''}"
        yield from _block(entry, "    ")
    if draft.left_out:
        yield f"  # {_left_out(draft)}"


def _outcome(draft: Draft) -> Iterator[str]:
    if isinstance(draft.stages, list):
        yield "stages:  # First to last. Each is judged among those who passed the one before."
        yield from (f"  - {_flow(stage)}" for stage in draft.stages)
    elif draft.stages:
        yield "stages:  # First to last. Values in one inner list are the same step."
        yield from _block(draft.stages, "  ")
    else:
        is_harm = draft.decision.get("adverse", False)
        yield "decision:" + {True: "  # The harm.", False: "  # The favourable result.", UNSAID: ""}[is_harm]
        yield from _block(draft.decision, "  ")


def _checks(draft: Draft) -> Iterator[str]:
    yield "checks:"
    yield "  # Blocks when a group fares under four-fifths as well as another, beyond chance."
    yield "  - disparate_impact: {min_ratio: 0.8, alpha: 0.05}"
    if draft.stages:
        yield "  # The same, at each stage."
        yield "  - funnel"
    yield "  # Warns of groups too small to judge."
    yield "  - min_group_count: {min_count: 30, severity: warn}"
    yield "  # Blocks when people who gave no answer are too many, or were treated differently."
    own = {attribute for attribute, entry in draft.groups.items() if "intersection" not in entry}
    if own and own <= draft.with_unknowns:
        yield "  - unknown_bucket"
    else:
        yield "  # With `required: true`, it also blocks when there are none, as after a join that dropped them."
        yield "  - unknown_bucket: {required: false}"


def _block(entry: Entry, indent: str) -> list[str]:
    return [f"{indent}{key}: {_flow(value)}".rstrip() for key, value in entry.items()]


def _flow(value: object) -> str:
    """A value on one line.

    >>> _flow({"column": "Age >= 62", "one_of": ["hired", "null"], "adverse": True})
    '{column: "Age >= 62", one_of: [hired, "null"], adverse: true}'
    """
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value)
    is_bare = re.fullmatch(r"[\w./]+([ -][\w./]+)*", value) and value.lower() != "null"
    return value if is_bare else json.dumps(value, ensure_ascii=not value.isprintable())
