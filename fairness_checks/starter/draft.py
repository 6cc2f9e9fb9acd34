"""A policy in the making."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Part = Literal["data", "groups", "decision"]
# Keys and values as the policy has them. None is left for the user to fill in.
Entry = dict[str, Any]
# For `adverse`, where a blank would be read as false.
UNSAID = "?"


@dataclass
class Draft:
    """The policy's sections, and the questions that must be answered before it runs."""

    headers: Sequence[str]
    data: Entry
    groups: dict[str, Entry] = field(default_factory=dict)
    decision: Entry = field(default_factory=dict)
    stages: Entry | list[Entry] | None = None
    questions: list[tuple[Part, str]] = field(default_factory=list)
    # A comment for some of the attributes.
    remarks: dict[str, str] = field(default_factory=dict)
    # The attributes in which some people gave no answer.
    with_unknowns: set[str] = field(default_factory=set)
    # Columns that could be protected attributes, and are not judged.
    left_out: list[str] = field(default_factory=list)
    # Columns that have been given a part.
    taken: set[str] = field(default_factory=set)

    @property
    def free(self) -> list[str]:
        """The columns that have no part yet."""
        return [name for name in self.headers if name not in self.taken and name not in self.left_out]

    def ask(self, part: Part, question: str) -> None:
        if (part, question) not in self.questions:
            self.questions.append((part, question))
