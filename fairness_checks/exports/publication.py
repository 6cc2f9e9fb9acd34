"""What an export may say about a result. With small counts hidden, that is much less."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from fairness_checks.exports.hiding import hide_small_counts, hiding_note
from fairness_checks.labels import spelling
from fairness_checks.reports import sentences
from fairness_checks.result import CheckResult, Result
from fairness_checks.wording import listed


class Publication:
    """Exports take counts, messages and notes only from here."""

    def __init__(self, result: Result, hide_below: int | None = None) -> None:
        self._result = result
        self.hide_below = hide_below

    @cached_property
    def checks(self) -> Sequence[CheckResult]:
        """Every check, in the policy's order."""
        return hide_small_counts(self._result, self.hide_below) if self.hide_below else self._result.checks

    @property
    def facts(self) -> dict[str, str]:
        """Where the result came from, by heading."""
        result = self._result
        facts = {
            "Policy": result.name,
            "Policy hash": result.policy_hash,
            "Run": result.run_id,
            "Run at": result.created_at,
            "Data": result.source,
            "Software": f"fairness-checks {result.version}",
        }
        return facts if self.hide_below else facts | {"Rows": sentences.rows_sentence(result)}

    @property
    def notes(self) -> list[str]:
        """What a reader must know to trust the figures."""
        return [hiding_note(self.hide_below)] if self.hide_below else sentences.remarks(self._result)

    @property
    def about(self) -> list[str]:
        """The facts and the notes, a line each."""
        return [*(f"{name}: {fact}" for name, fact in self.facts.items()), *self.notes]


def decision_sentence(result: Result, opening: str = "Someone is selected") -> str:
    """What counted as selected."""
    decision = result.policy.get("decision")
    if not decision:
        return f"{opening} when they pass every stage." if result.policy.get("stages") else ""
    column, is_harm = repr(decision["column"]), decision.get("adverse")
    if "count" in decision or "rate" in decision:
        figure = "number" if "count" in decision else "share"
        return (
            f"{column} gives the {figure} of each row's people who were {'not ' if is_harm else ''}selected."
        )
    sentence = f"{opening} {'unless' if is_harm else 'when'} {column} is {_condition_text(result, decision)}."
    if decision.get("withdrawn"):
        sentence += f" Those who withdrew ({listed(decision['withdrawn'])}) are left out."
    return sentence


def _condition_text(result: Result, decision: dict[str, Any]) -> str:
    if "present" in decision:
        # Beside `present`, the lists are exceptions.
        text = "filled in" if decision["present"] else "blank"
        if "none_of" in decision:
            text += f" (but not {listed(decision['none_of'])})"
        return f"{text}, or one of {listed(decision['one_of'])}" if "one_of" in decision else text
    tests = []
    for cutoff in result.cutoffs:
        if cutoff.of == "decision":
            median = "the median, " if cutoff.median else ""
            tests.append(f"{cutoff.comparison.replace('_', ' ')} {median}{spelling(cutoff.value)}")
    for key in ("one_of", "none_of"):
        if key in decision:
            tests.append(f"{key.replace('_', ' ')} {listed(decision[key])}")
    return " and ".join(tests) or "yes"
