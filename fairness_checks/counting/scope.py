"""Which rows are in scope, where the others went, and the cutoffs that depend on them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from fairness_checks.counting.cells import Cells, Ints, Mask
from fairness_checks.counting.condition_guards import absent_values, refuse_misfit, refuse_unlisted_steps
from fairness_checks.counting.conditions import EXCLUDED, MISSING, WITHDRAWN, Test, classed_values, judged
from fairness_checks.counting.keys import Latest, Need, Raw
from fairness_checks.counting.median import median
from fairness_checks.counting.people import Kept, refuse_repeats
from fairness_checks.counting.portions import Portions
from fairness_checks.counting.scanner import Scanner
from fairness_checks.engines.base import MATCHED
from fairness_checks.errors import DataError
from fairness_checks.policy.conditions import Condition, Filter, Ladder, Outcome, Stage
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.source import Attributes
from fairness_checks.reading.numbers import unclear_percent
from fairness_checks.result import Accounting, Cutoff, OutcomeValue
from fairness_checks.wording import counted


@dataclass(frozen=True)
class Unfiltered:
    """The cells before `where`: which of them it `kept`, and which it removed only for a `blank`."""

    cells: Cells
    kept: Mask
    blank: Mask


class Scope:
    """The rows that a policy judges, after `latest_by`, `where` and `count`, and its conditions on them."""

    def __init__(self, scanner: Scanner, definitions: Definitions) -> None:
        self.definitions = definitions
        self.reader = scanner.reader
        self.cutoffs: dict[Cutoff, None] = {}
        self._scanner = scanner
        self._notes: dict[str, None] = {}
        self._tests: dict[Filter, Test] = {}
        self._medians: dict[tuple[str, bool], float] = {}
        self._scoped: dict[Cells, Cells] = {}
        self._unfiltered: dict[Cells, Unfiltered] = {}
        self._outcomes: dict[Filter, list[OutcomeValue]] = {}
        self._accounting: Accounting | None = None
        count = definitions.data.count
        self._portions = Portions(self.reader, count, self.selections) if count else None

    @property
    def notes(self) -> list[str]:
        """What the result says of how the data was read."""
        return [*self.reader.engine.notes(), *self.reader.notes, *sorted(self._notes)]

    @property
    def selections(self) -> list[Condition]:
        """The policy's decision and its stages."""
        return [*filter(None, [self.definitions.decision]), *self.definitions.steps]

    @property
    def outcomes(self) -> list[OutcomeValue]:
        """The values of the outcomes that were judged, in the policy's order."""
        conditions = *self.selections, self.definitions.label
        return [
            value for condition in filter(None, conditions) for value in self._outcomes.get(condition, ())
        ]

    def note(self, text: str) -> None:
        """Add a note to the result, once."""
        self._notes[text] = None

    def prefetch(self, needs: Iterable[Need]) -> None:
        """Count ahead for all of these, sharing scans."""
        self._scanner.prefetch(self._with_scope(need, self._filters) for need in needs)

    def cells(self, need: Need) -> Cells:
        """The cells of the rows in scope. Never empty."""
        scanned = self._scan(need, self._filters)
        if scanned not in self._scoped:
            unfiltered, scope = self._narrow(scanned, self._filters)
            self._scoped[scanned] = unfiltered.cells.where(unfiltered.kept)
            self._unfiltered[self._scoped[scanned]] = unfiltered
            if self._accounting is None:
                self._accounting = scope
                self._check_ids(self._scoped[scanned])
            elif self._accounting != scope:
                raise DataError(f"{self.reader.engine.source} changed while it was being read. Run again.")
        return self._scoped[scanned]

    def unfiltered(self, cells: Cells) -> Unfiltered:
        """What these cells in scope were taken from."""
        return self._unfiltered[cells]

    def in_scope(self, cells: Cells) -> bool:
        """Whether these cells came from `cells`, and not from `unfiltered`."""
        return cells in self._unfiltered

    def accounting(self, cells: Cells, states: Ints) -> Accounting:
        """Where every row went, given each cell's final state. No row left to judge is an error."""
        assert self._accounting
        accounting = Accounting(
            read=self._accounting.read,
            judged=cells.rows(judged(states)),
            filtered_out=self._accounting.filtered_out,
            excluded=cells.rows((states == EXCLUDED) | (states == MISSING)),
            withdrawn=cells.rows(states == WITHDRAWN),
            superseded=self._accounting.superseded,
        )
        if not accounting.judged:
            raise DataError(
                f"No rows are left to judge: {accounting.excluded:,} were excluded and "
                f"{accounting.withdrawn:,} withdrew. Check the job that writes the outcomes."
            )
        return accounting

    def condition_need(self, *conditions: Filter) -> Need:
        """What must be counted to test these conditions."""
        tests = list(map(self.test, conditions))
        # Totals are counted with every need.
        return Need(tuple(dict.fromkeys(test.key for test in tests if not test.condition.is_total)))

    def test(self, condition: Filter) -> Test:
        """The condition with its medians found, and its cutoffs recorded for the result."""
        if condition not in self._tests:
            bounds = {
                comparison: self._median(condition) if bound == "median" else bound
                for comparison, bound in condition.bounds.items()
            }
            self._tests[condition] = Test(condition, bounds)
            for comparison, value in bounds.items():
                from_data = condition.bounds[comparison] == "median"
                cutoff = Cutoff(
                    of=self._role(condition),
                    column=condition.column,
                    comparison=comparison,
                    value=value,
                    median=from_data,
                )
                self.cutoffs[cutoff] = None
        return self._tests[condition]

    def states(self, cells: Cells, condition: Filter) -> Ints:
        """YES, NO, MISSING or WITHDRAWN for each cell."""
        test = self.test(condition)
        states = test.states(cells)
        if condition in self._outcomes or condition.is_total:
            return states
        if isinstance(condition, Stage) and isinstance(self.definitions.stages, Ladder):
            refuse_unlisted_steps(cells, self.definitions.stages)
        self.refuse_unclear_percent(condition.column, test.stated_cutoffs)
        refuse_misfit(test, cells, states)
        for value in absent_values(test, cells):
            if value not in test.withdrawn:
                self.note(f"No row of column {condition.column!r} is {value!r}.")
        # Every scan holds the same rows, so an outcome need be looked at only once.
        if isinstance(condition, Condition):
            self._outcomes[condition] = (
                [] if test.bounds else classed_values(test, cells, self._role(condition))
            )
        return states

    def is_counted(self, condition: Filter) -> bool:
        """Whether some check has asked for this condition."""
        return condition in self._tests

    def refuse_unclear_percent(self, column: str, cutoffs: Iterable[float]) -> None:
        """Against a cutoff of 60, a score of 62% read as 0.62 would put everyone on one side."""
        large = [cutoff for cutoff in cutoffs if abs(cutoff) > 1]
        if large and self.reader.has_percent_signs(column) and not self.definitions.data.percent:
            raise unclear_percent(column, f"the policy compares it with {large[0]:g}")

    @property
    def _filters(self) -> tuple[Filter, ...]:
        return self.definitions.data.where

    @cached_property
    def _latest(self) -> Latest | None:
        data = self.definitions.data
        return Latest(data.latest_by, data.id) if data.latest_by and data.id else None

    def _with_scope(self, need: Need, filters: Sequence[Filter]) -> Need:
        """The need, with the keys that tell which rows are in scope and how many people each stands for."""
        need |= self.condition_need(*filters)
        if self._latest:
            need |= Need((self._latest,))
        if self.definitions.data.attributes:
            need |= Need((Raw(MATCHED),))
        return self._portions.weighted(need) if self._portions else need

    def _scan(self, need: Need, filters: Sequence[Filter]) -> Cells:
        """The cells of every row, with any `count` column read by the decimal mark of the rows in scope."""
        cells = self._scanner.cells(self._with_scope(need, filters))
        if not self._portions:
            return cells
        kept = np.ones(len(cells.counts), dtype=bool)
        for condition in filters:
            kept &= self.test(condition).meets(cells)
        self._portions.confirm(cells, kept)
        return self._scanner.cells(self._with_scope(need, filters))

    def _narrow(self, cells: Cells, filters: Sequence[Filter]) -> tuple[Unfiltered, Accounting]:
        """The cells as people, which of them the filters keep, and the accounting of that."""
        superseded = 0
        if self._latest:
            current = self._keep_latest(cells, self._latest)
            cells, superseded = current, cells.rows() - current.rows()
        if self._portions:
            # Which counts must be sound is not known until the filters have been applied.
            no_cell = np.zeros(len(cells.counts), dtype=bool)
            kept, blank = self._filter(self._portions.weigh(cells, in_scope=no_cell), filters)
            cells, origin = self._portions.divide(cells, in_scope=kept)
            kept, blank = kept[origin], blank[origin]
        else:
            kept, blank = self._filter(cells, filters)
        rows = cells.rows(kept)
        if not rows:
            raise DataError(
                f"There are no rows in {self.reader.engine.source}. Check the job that writes it."
            )
        accounting = Accounting(
            read=cells.rows() + superseded,
            judged=rows,
            filtered_out=cells.rows() - rows,
            superseded=superseded,
        )
        return Unfiltered(cells, kept, blank), accounting

    def _filter(self, cells: Cells, filters: Sequence[Filter]) -> tuple[Mask, Mask]:
        """The cells that meet every filter, and those that would but for a blank."""
        kept, kept_if_filled = np.ones((2, len(cells.counts)), dtype=bool)
        # Lists go first, so that they can set aside rows whose numbers are text.
        for condition in sorted(filters, key=lambda condition: bool(condition.bounds)):
            test = self.test(condition)
            self.states(cells.where(kept & (cells.counts > 0)), condition)
            meets = test.meets(cells)
            kept &= meets
            kept_if_filled &= meets | test.blank(cells)
            if cells.rows() and not kept.any():
                raise DataError(
                    f"No rows are left to judge: the `where` entry on {condition.column!r} filters out the "
                    f"last of the {counted(cells.rows(), 'row')}. Check its values against the data."
                )
        return kept, kept_if_filled & ~kept

    def _keep_latest(self, cells: Cells, latest: Latest) -> Cells:
        is_latest = cells[latest].map(lambda value: -1 if value is None else int(value))
        unordered = is_latest < 0
        if unordered.any():
            raise DataError(
                f"The `latest_by` column {latest.column!r} is blank or cannot be ordered in "
                f"{counted(cells.rows(unordered), 'row')}. It must hold numbers, or dates written one way, such "
                "as 2027-01-31 14:05:00 or 1/31/2027 2:05 PM, in UTC or with no zone."
            )
        return cells.where(is_latest == 1)

    def _check_ids(self, cells: Cells) -> None:
        data = self.definitions.data
        unmatched = cells.rows_by_value(Raw(MATCHED)).get(None) if data.attributes else None
        if data.attributes and unmatched:
            _refuse_unmatched(data.attributes, unmatched, cells.rows())
            self.note(f"No demographics match {counted(unmatched, 'row')}, which count as unknown.")
        if data.id and not data.keep:
            refuse_repeats(self.reader, data, self._kept_values(cells))

    def _kept_values(self, cells: Cells) -> Kept:
        keys = [*self.condition_need(*self._filters).keys, *filter(None, [self._latest])]
        return {key: list(cells.rows_by_value(key)) for key in keys}

    def _median(self, condition: Filter) -> float:
        # A filter's own median is that of the rows which meet the filters that have none.
        in_filter = not isinstance(condition, Condition)
        filters = [other for other in self._filters if not (in_filter and "median" in other.bounds.values())]

        def count(need: Need) -> Cells:
            unfiltered, _ = self._narrow(self._scan(need, filters), filters)
            return unfiltered.cells.where(unfiltered.kept)

        if (condition.column, in_filter) not in self._medians:
            middle = median(condition.column, self.reader, count)
            if middle is None:
                raise DataError(
                    f"Column {condition.column!r} holds no numbers, so it has no median. Check it."
                )
            self._medians[condition.column, in_filter] = middle
        return self._medians[condition.column, in_filter]

    def _role(self, condition: Filter) -> str:
        if isinstance(condition, Stage):
            return condition.name
        if not isinstance(condition, Condition):
            return "where"
        return "label" if isinstance(condition, Outcome) else "decision"


def _refuse_unmatched(attributes: Attributes, unmatched: int, rows: int) -> None:
    if unmatched > Fraction(repr(attributes.max_unmatched)) * rows:
        raise DataError(
            f"No demographics match {unmatched:,} of {counted(rows, 'row')} ({unmatched / rows:.1%}), and "
            f"`max_unmatched` is {attributes.max_unmatched:g}. Check that both sides write {attributes.key!r} the same "
            f"way and cover the same people. If so few have answered, raise it under `attributes`, as in "
            "`max_unmatched: 0.9`."
        )
