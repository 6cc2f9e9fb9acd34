"""Conditions applied to the count table: which cells are favourable, at each stage, and which say nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from fairness_checks.counting.cells import Cells, Ints, Mask
from fairness_checks.counting.keys import Bands, Cut, Key, Raw
from fairness_checks.counting.presence import ANY_VALUE, Filled, is_figure, is_filled
from fairness_checks.counting.values import BLANK, commonest, personal
from fairness_checks.errors import DataError
from fairness_checks.labels import NO_OUTCOME_SPELLINGS, TRUTH, label_key, match_key, spelling
from fairness_checks.policy.conditions import Comparison, Condition, Filter, OutOfOrder, Stage
from fairness_checks.result import OutcomeValue
from fairness_checks.wording import counted

# A cell's state under a condition.
NO, YES, MISSING, WITHDRAWN, EXCLUDED, UNREADABLE = range(6)
NOT_REACHED = -1
# Scores that are mostly above this are not on the scale of a cutoff such as 0.6.
NO_FRACTION = Cut(5.0, strict=True)
WITHHELD = "(other values)"
_MOST_VALUES = 50

Class = Literal["favorable", "unfavorable", "withdrawn", "excluded", "missing"]


def judged(states: Ints) -> Mask:
    """The cells with a favourable or an unfavourable outcome."""
    mask: Mask = (states == YES) | (states == NO)
    return mask


def code_cuts(codes: Iterable[str]) -> list[Cut]:
    """Cuts that give each numeric code, such as an age of 999, a band of its own."""
    numbers = [key for key in map(label_key, codes) if key.lstrip("-").replace(".", "", 1).isdecimal()]
    return [Cut(float(number), strict) for number in numbers for strict in (False, True)]


def code_bands(key: Bands, codes: Iterable[str]) -> set[int]:
    """The bands that `code_cuts` gave to these codes."""
    return {key.cuts.index(cut) + 1 for cut in code_cuts(codes) if not cut.strict}


def match_keys(values: Iterable[object]) -> set[str]:
    """The keys by which values meet a list in the policy."""
    return {match_key(label_key(value)) for value in values}


@dataclass(frozen=True)
class Test:
    """A condition whose medians are known."""

    condition: Filter
    bounds: Mapping[Comparison, float]

    @property
    def withdrawn(self) -> tuple[str, ...]:
        """The values that mean a person withdrew at this stage."""
        return self.condition.withdrawals

    @property
    def listed(self) -> tuple[str, ...]:
        """Every value that the condition names."""
        return (*(self.condition.one_of or ()), *(self.condition.none_of or ()), *self.withdrawn)

    @property
    def closed(self) -> bool:
        """Whether a value in neither list is an error."""
        return bool(self.condition.one_of and self.condition.none_of) and self.condition.present is None

    @property
    def stated_cutoffs(self) -> list[float]:
        """Those that the policy gives as numbers."""
        return [bound for bound in self.condition.bounds.values() if bound != "median"]

    @property
    def fraction(self) -> float | None:
        """A stated cutoff between 0 and 1, where no `range` vouches for its scale."""
        if self.condition.range:
            return None
        return next((bound for bound in self.stated_cutoffs if 0 < bound < 1), None)

    @cached_property
    def key(self) -> Key:
        """What to group by: the raw value, or its band between the cutoffs."""
        if self.condition.present is not None:
            return Filled(self.condition.column, self.listed)
        if not self.bounds:
            return Raw(self.condition.column)
        cuts = {_cut(comparison, value) for comparison, value in self.bounds.items()}
        cuts.update(code_cuts(self.withdrawn))
        guards = {NO_FRACTION} if self.fraction else set()
        if self.condition.range:
            guards.update(range_cuts(self.condition.range))
        return Bands(self.condition.column, tuple(sorted(cuts | guards)), len(guards - cuts))

    def states(self, cells: Cells) -> Ints:
        """YES, NO, MISSING, WITHDRAWN or UNREADABLE for each cell."""
        if self.condition in cells.states:
            return cells.states[self.condition]
        return cells[self.key].map(self.state)

    def meets(self, cells: Cells) -> Mask:
        """The cells that a `where` entry keeps. A missing value meets only a lone `none_of`."""
        keeps_missing = self.condition.none_of and not self.condition.one_of
        return np.isin(self.states(cells), (YES, MISSING) if keeps_missing else YES)

    def passes(self, cells: Cells, cut: Cut) -> Mask:
        """The cells with a number that passes one of the key's cuts."""
        assert isinstance(self.key, Bands)
        place = self.key.cuts.index(cut)
        return cells[self.key].test(lambda band: isinstance(band, int | float) and band > place)

    def blank(self, cells: Cells) -> Mask:
        """The cells with no value, even where a list names that."""
        return cells[self.key].test(lambda value: label_key(value) in NO_OUTCOME_SPELLINGS)

    @cached_property
    def state(self) -> Callable[[object], int]:
        """What one value of the key means. YES is always the favourable result, even where the condition is a harm."""
        condition, key = self.condition, self.key
        named = dict.fromkeys(match_keys(condition.one_of or ()), YES)
        named |= dict.fromkeys(match_keys(condition.none_of or ()), NO)
        named |= dict.fromkeys(match_keys(self.withdrawn), WITHDRAWN)
        withdrawn_bands = code_bands(key, self.withdrawn) if isinstance(key, Bands) else set()

        def state(value: object) -> int:
            if isinstance(key, Bands) and isinstance(value, int | float):
                return WITHDRAWN if value in withdrawn_bands else self._band_state(key, int(value))
            label = label_key(value)
            if match_key(label) in named:
                return named[match_key(label)]
            if condition.present is not None:
                filled = is_filled(value)
                return UNREADABLE if filled is None else int(filled == condition.present)
            if label in NO_OUTCOME_SPELLINGS:
                return MISSING
            if self.closed or self.bounds:
                return UNREADABLE
            if condition.one_of or condition.none_of:
                return NO if condition.one_of else YES
            return int(TRUTH[label]) if label in TRUTH else UNREADABLE

        def turned(value: object) -> int:
            met = state(value)
            return {YES: NO, NO: YES}.get(met, met)

        return turned if condition.is_harm else state

    def _band_state(self, key: Bands, band: int) -> int:
        for comparison, value in self.bounds.items():
            passed = key.cuts.index(_cut(comparison, value)) < band
            must_pass = comparison in ("at_least", "above")
            if passed != must_pass:
                return NO
        return YES


def range_cuts(ends: tuple[float, ...]) -> tuple[Cut, Cut]:
    """A number in the range passes the first and not the second."""
    return Cut(ends[0]), Cut(ends[1], strict=True)


def settle_missing(states: Ints, among: Mask, condition: Condition, cells: Cells, role: str) -> Ints:
    """Apply the condition's `missing` to the cells that needed a value."""
    missing = among & (states == MISSING)
    if condition.missing == "error" and missing.any():
        raise DataError(
            f"{role} is missing (null, blank, NaN or NA in column {condition.column!r}) in "
            f"{counted(cells.rows(missing), 'row')}. Fill them in, or add `missing: unfavorable` or "
            "`missing: exclude` beside the column."
        )
    settled = states.copy()
    settled[missing] = EXCLUDED if condition.missing == "exclude" else NO
    return settled


def _cut(comparison: Comparison, value: float) -> Cut:
    return Cut(value, strict=comparison in ("above", "at_most"))


@dataclass(frozen=True)
class Walk:
    """Each cell's state at every stage, and end to end. Only YES and NO are judged."""

    stages: Sequence[Ints]
    end_to_end: Ints


def walk(cells: Cells, stages: Sequence[Stage], states: Sequence[Ints], out_of_order: OutOfOrder) -> Walk:
    """Take each cell through the stages in order, given its own `states` at each."""
    passed = np.array(states) == YES
    passes_here_or_later = np.logical_or.accumulate(passed[::-1])[::-1]
    skipped = passes_here_or_later & ~passed
    disordered = skipped.any(axis=0)
    if out_of_order == "error" and disordered.any():
        first = stages[int(skipped.any(axis=1).argmax())].name
        raise DataError(
            f"A later stage is passed without an earlier one ({first!r}) in "
            f"{counted(cells.rows(disordered), 'row')}. Check the order of `stages`, or set `out_of_order` to "
            "`passed` (they passed the earlier stages), `failed` (they stopped there) or `exclude`."
        )
    outcome = np.where(disordered & (out_of_order == "exclude"), EXCLUDED, YES)
    walked = []
    for stage, state, skips in zip(stages, states, skipped, strict=True):
        reached = outcome == YES
        state = np.where(skips, YES, state) if out_of_order == "passed" else state
        state = settle_missing(state, reached, stage, cells, f"The result of stage {stage.name!r}")
        walked.append(np.where(reached, state, NOT_REACHED))
        outcome = np.where(reached, state, outcome)
    return Walk(walked, outcome)


def classed_values(test: Test, cells: Cells, role: str) -> list[OutcomeValue]:
    """An outcome's values by class, commonest first. Those that could be a person's are counted together."""
    assert isinstance(test.condition, Condition)
    spellings, states = _outcome_labels(test, cells)
    rows = {key: texts.total() for key, texts in spellings.items()}
    shown = {key: commonest(texts) for key, texts in spellings.items()}
    hidden = personal({shown[key]: count for key, count in rows.items()})
    listed = set(map(label_key, test.listed))
    lines: Counter[tuple[int, str]] = Counter()
    for place, key in enumerate(sorted(rows, key=lambda key: (-rows[key], key))):
        withheld = key not in listed and (shown[key] in hidden or place >= _MOST_VALUES)
        lines[states[key], WITHHELD if withheld else shown[key]] += rows[key]
    return [
        OutcomeValue(of=role, column=test.condition.column, value=text, rows=count, classed=classed)
        for wanted, classed in _classes(test.condition).items()
        for (state, text), count in lines.items()
        if state == wanted
    ]


def _outcome_labels(test: Test, cells: Cells) -> tuple[dict[str, Counter[str]], dict[str, int]]:
    """For each label key of an outcome, the rows of each spelling, and its state."""
    spellings: dict[str, Counter[str]] = {}
    states: dict[str, int] = {}
    found = cells.rows_by_value(test.key)
    # One engine's true is another's 1.
    yes_no = all(key in TRUTH or key in NO_OUTCOME_SPELLINGS for key in map(label_key, found))
    for value, count in found.items():
        key, text, state = label_key(value), spelling(value), test.state(value)
        by_presence = test.condition.present is not None and match_key(key) not in match_keys(test.listed)
        if state == MISSING or not key:
            key = text = BLANK
        elif by_presence and is_figure(value):
            key = text = ANY_VALUE
        elif yes_no and key in TRUTH:
            key = text = "yes" if TRUTH[key] else "no"
        spellings.setdefault(key, Counter())[text] += count
        states[key] = state
    return spellings, states


def _classes(condition: Condition) -> dict[int, Class]:
    # A blank at a stage is settled only for those who reached it.
    missing: Class = "excluded" if condition.missing == "exclude" else "unfavorable"
    if isinstance(condition, Stage) or condition.missing == "error":
        missing = "missing"
    return {YES: "favorable", NO: "unfavorable", WITHDRAWN: "withdrawn", MISSING: missing}
