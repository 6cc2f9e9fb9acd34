"""A policy's YAML as plain lists, mappings and text, with the line of each value.

Scalars stay as typed, so `NO` and `01` are labels and no tag can build an object.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import yaml

from fairness_checks.errors import PolicyError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000

Path = tuple[str | int, ...]
_NULLS = {"", "~", "null", "Null", "NULL"}
_INDENT = re.compile(r"^[ \t\u00a0]+", re.MULTILINE)


class Document:
    """The `value` that a YAML text holds. `origin` names the text in errors.

    >>> document = Document("groups: country\\ndata: {where: {one_of: [NO, 01]}}", "policy.yml")
    >>> document.value["data"]
    {'where': {'one_of': ['NO', '01']}}
    >>> document.line_of(("data", "where"))
    2
    """

    def __init__(self, text: str, origin: str) -> None:
        self.origin = origin
        self.lines: dict[Path, int] = {}
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        # YAML forbids tabs in indentation, and editors insert them anyway.
        text = _INDENT.sub(lambda indent: indent[0].replace("\u00a0", " ").expandtabs(4), text)
        # Text pasted from a document has non-breaking spaces.
        text = text.replace(":\u00a0", ": ").replace("-\u00a0", "- ")
        try:
            events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            documents = [
                self._read(next(events), events, ())
                for event in events
                if isinstance(event, yaml.DocumentStartEvent)
            ]
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            raise self._error(
                mark.line + 1 if mark else 1,
                f"not valid YAML: {error.problem}. Check the indentation and brackets, and quote text "
                "that holds ': ' or starts with a symbol.",
            ) from None
        except yaml.YAMLError:
            raise self._error(1, "not text. Save the policy as UTF-8.") from None
        documents = [document for document in documents if document is not None]
        if len(documents) > 1:
            raise self._error(1, "holds several YAML documents. Keep one policy in a file.")
        self.value: Any = documents[0] if documents else None

    def line_of(self, path: Path) -> int:
        """The line of the value at this path or, if there is none, of the nearest one above it."""
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path, 1)

    def _error(self, line: int, problem: str) -> PolicyError:
        return PolicyError(f"{self.origin}, line {line}: {problem}")

    def _read(self, event: Any, events: Iterator[Any], path: Path) -> Any:
        line = event.start_mark.line + 1
        self.lines.setdefault(path, line)
        size_before = self._size
        value: Any
        if len(path) > MAX_DEPTH:
            raise self._error(line, f"nested more than {MAX_DEPTH} levels deep. No policy needs that.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(line, f"*{event.anchor} has no anchor above it. Define &{event.anchor}.")
            value, size = self._anchors[event.anchor]
            self._grow(size, line)
            return value
        if event.tag:
            raise self._error(line, "YAML tags are not allowed. Quote a value that starts with '!'.")
        self._grow(1, line)
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._read_list(events, path)
        else:
            value = self._read_mapping(events, path)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - size_before)
        return value

    def _read_list(self, events: Iterator[Any], path: Path) -> list[Any]:
        items: list[Any] = []
        for event in events:
            if isinstance(event, yaml.SequenceEndEvent):
                break
            items.append(self._read(event, events, (*path, len(items))))
        return items

    def _read_mapping(self, events: Iterator[Any], path: Path) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key in events:
            if isinstance(key, yaml.MappingEndEvent):
                break
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarEvent):
                raise self._error(line, "a key must be plain text. Quote it.")
            if key.value in mapping:
                first = self.lines[*path, key.value]
                raise self._error(line, f"{key.value!r} is repeated (first on line {first}). Keep one.")
            self.lines[*path, key.value] = line
            mapping[key.value] = self._read(next(events), events, (*path, key.value))
        # YAML's merge key brings in another mapping, whose values give way to this one's.
        if isinstance(mapping.get("<<"), dict):
            merged = mapping.pop("<<")
            return {**merged, **mapping}
        return mapping

    def _grow(self, values: int, line: int) -> None:
        self._size += values
        if self._size > MAX_VALUES:
            raise self._error(line, f"more than {MAX_VALUES:,} values, counting aliases. Split the policy.")
