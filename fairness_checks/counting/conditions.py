"""Conditions applied to the count table: which cells are favourable, and which say nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairness_checks.counting.cells import Cells, Ints, Mask
from fairness_checks.counting.keys import Bands, Cut, Key, Raw
from fairness_checks.errors import DataError
from fairness_checks.labels import NO_OUTCOME_SPELLINGS, TRUTH, label_key, match_key
from fairness_checks.policy.conditions import Comparison, Condition, Filter, Stage
from fairness_checks.wording import counted

NO, YES, MISSING, WITHDRAWN, EXCLUDED, UNREADABLE = range(6)
NOT_REACHED = -1
# Scores that are mostly above this are not on the scale of a cutoff such as 0.6.
NO_FRACTION = Cut(5.0, strict=True)


def judged(states: Ints) -> Mask:
    mask: Mask = (states == YES) | (states == NO)
    return mask


def code_cuts(codes: Iterable[str]) -> list[Cut]:
    """Cuts that give each numeric code, such as an age of 999, a band of its own."""
    numbers = [key for key in map(label_key, codes) if key.lstrip("-").replace(".", "", 1).isdecimal()]
    return [Cut(float(number), strict) for number in numbers for strict in (False, True)]


def code_bands(key: Bands, codes: Iterable[str]) -> set[int]:
    return {key.cuts.index(cut) + 1 for cut in code_cuts(codes) if not cut.strict}


def match_keys(values: Iterable[object]) -> set[str]:
    return {match_key(label_key(value)) for value in values}


@dataclass(frozen=True)
class Test:
    """A condition whose medians are known."""

    condition: Filter
    bounds: Mapping[Comparison, float]

    @property
    def withdrawn(self) -> tuple[str, ...]:
        return self.condition.withdrawn if isinstance(self.condition, Stage) else ()

    @property
    def listed(self) -> tuple[str, ...]:
        return (*(self.condition.one_of or ()), *(self.condition.none_of or ()), *self.withdrawn)

    @property
    def closed(self) -> bool:
        return bool(self.condition.one_of and self.condition.none_of)

    @property
    def fraction(self) -> float | None:
        """A stated cutoff between 0 and 1, where no `range` vouches for its scale."""
        stated = [bound for bound in self.condition.bounds.values() if bound != "median"]
        return None if self.condition.range else next((bound for bound in stated if 0 < bound < 1), None)

    @cached_property
    def key(self) -> Key:
        if not self.bounds:
            return Raw(self.condition.column)
        cuts = {_cut(comparison, value) for comparison, value in self.bounds.items()}
        cuts.update(code_cuts(self.withdrawn))
        guards = {NO_FRACTION} if self.fraction else set()
        guards.update(range_cuts(self.condition.range) if self.condition.range else ())
        return Bands(self.condition.column, tuple(sorted(cuts | guards)), len(guards - cuts))

    def states(self, cells: Cells) -> Ints:
        """YES, NO, MISSING, WITHDRAWN or UNREADABLE for each cell."""
        return cells[self.key].map(self.state)

    def meets(self, cells: Cells) -> Mask:
        """The cells that a `where` entry keeps. A missing value meets only a lone `none_of`."""
        keeps_missing = self.condition.none_of and not self.condition.one_of
        return np.isin(self.states(cells), (YES, MISSING) if keeps_missing else YES)

    def passes(self, cells: Cells, cut: Cut) -> Mask:
        """The cells with a number that passes one of the key's cuts."""
        assert isinstance(self.key, Bands)
        place = self.key.cuts.index(cut)
        return np.asarray(
            cells[self.key].map(lambda band: isinstance(band, int | float) and band > place) == 1
        )

    def blank(self, cells: Cells) -> Mask:
        """The cells with no value, even where a list names that."""
        return np.asarray(cells[self.key].map(lambda value: label_key(value) in NO_OUTCOME_SPELLINGS) == 1)

    @cached_property
    def state(self) -> Callable[[object], int]:
        """What one value of the key means."""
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
            if label in NO_OUTCOME_SPELLINGS:
                return MISSING
            if self.closed or self.bounds:
                return UNREADABLE
            if condition.one_of or condition.none_of:
                return NO if condition.one_of else YES
            return int(TRUTH[label]) if label in TRUTH else UNREADABLE

        return state

    def _band_state(self, key: Bands, band: int) -> int:
        met = (
            (key.cuts.index(_cut(comparison, value)) < band) == (comparison in ("at_least", "above"))
            for comparison, value in self.bounds.items()
        )
        return YES if all(met) else NO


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
