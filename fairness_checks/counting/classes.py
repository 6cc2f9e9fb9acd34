"""How each value of an outcome was classed, for the result."""

from __future__ import annotations

from collections import Counter
from typing import Literal

from fairness_checks.counting.cells import Cells
from fairness_checks.counting.conditions import MISSING, NO, WITHDRAWN, YES, Test
from fairness_checks.counting.values import BLANK, personal
from fairness_checks.labels import NO_OUTCOME_SPELLINGS, TRUTH, label_key, spelling
from fairness_checks.policy.conditions import Condition, Stage
from fairness_checks.result import OutcomeValue

WITHHELD = "(other values)"
_MOST_VALUES = 50

Class = Literal["favorable", "unfavorable", "withdrawn", "excluded", "missing"]


def classed_values(test: Test, cells: Cells, role: str) -> list[OutcomeValue]:
    """By class, commonest first. Values that could be a person's are counted together."""
    rows: Counter[str] = Counter()
    spellings: dict[str, Counter[str]] = {}
    states: dict[str, int] = {}
    found = cells.rows_by_value(test.key)
    # One engine's true is another's 1.
    yes_no = all(key in TRUTH or key in NO_OUTCOME_SPELLINGS for key in map(label_key, found))
    for value, count in found.items():
        key, text, state = label_key(value), spelling(value), test.state(value)
        if state == MISSING or not key:
            key = text = BLANK
        elif yes_no and key in TRUTH:
            key = text = "yes" if TRUTH[key] else "no"
        rows[key] += count
        spellings.setdefault(key, Counter())[text] += count
        states[key] = state
    shown = {key: max(sorted(texts), key=texts.__getitem__) for key, texts in spellings.items()}
    hidden = personal({shown[key]: count for key, count in rows.items()})
    listed = set(map(label_key, test.listed))
    lines: Counter[tuple[int, str]] = Counter()
    for place, key in enumerate(sorted(rows, key=lambda key: (-rows[key], key))):
        withheld = key not in listed and (shown[key] in hidden or place >= _MOST_VALUES)
        lines[states[key], WITHHELD if withheld else shown[key]] += rows[key]
    assert isinstance(test.condition, Condition)
    return [
        OutcomeValue(of=role, column=test.condition.column, value=text, rows=count, classed=classed)
        for wanted, classed in _classes(test.condition).items()
        for (state, text), count in lines.items()
        if state == wanted
    ]


def _classes(condition: Condition) -> dict[int, Class]:
    # A blank at a stage is settled only for those who reached it.
    missing: Class = "excluded" if condition.missing == "exclude" else "unfavorable"
    if isinstance(condition, Stage) or condition.missing == "error":
        missing = "missing"
    return {YES: "favorable", NO: "unfavorable", WITHDRAWN: "withdrawn", MISSING: missing}
