"""One batch of rows, judged by several policies that share its scans."""

from __future__ import annotations

import weakref
from contextlib import ExitStack
from typing import TypedDict, Unpack

from fairness_checks.counting.scanner import Scanner
from fairness_checks.errors import FairnessError
from fairness_checks.gate.policy import Policy
from fairness_checks.gate.runner import History, judge, open_data
from fairness_checks.result import Result


class Run(TypedDict, total=False):
    """The options of `validate`."""

    strict: bool
    history: History
    batch_id: str | None


class SharedRows:
    """A frame or an engine, with the counts made of it so far. Make a new one for each validation."""

    def __init__(self, data: object) -> None:
        self._data = data
        self._scanners: list[tuple[object, Scanner]] = []
        self._opened = ExitStack()
        # Great Expectations gives no sign that a validation is over.
        weakref.finalize(self, self._opened.close)

    def judge(self, policy: Policy, **run: Unpack[Run]) -> Result:
        """The policy's result on these rows.

        Any error is a `FairnessError` without a cause: frameworks store errors, and a library's may quote a row.
        """
        try:
            return judge(self._scanner(policy), policy, **run)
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
    return source, policy.folder, {attribute.column for attribute in policy.groups.values()}
