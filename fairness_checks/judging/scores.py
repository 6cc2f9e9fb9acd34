"""What the checks on a score share: which column it is, rows without one, and counting it in steps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Cells, Ints
from fairness_checks.counting.condition_guards import refuse_outside
from fairness_checks.counting.conditions import EXCLUDED, YES, range_cuts
from fairness_checks.counting.keys import Bands, Cut, Need
from fairness_checks.counting.numeric.bins import Scale, Steps, count_scale, steps_over
from fairness_checks.counting.numeric.ranges import amount_need, has_value, span
from fairness_checks.errors import DataError
from fairness_checks.judging.check import Check, Counting, Input
from fairness_checks.policy.base import MisplacedError, Name
from fairness_checks.policy.conditions import Range
from fairness_checks.policy.definitions import Definitions
from fairness_checks.reading.columns import loose_key
from fairness_checks.wording import counted

_STEPS = 250
_CROWDED = 0.05


class ScoreCheck(Check):
    """A check on `score`, which is by default the column that the decision cuts."""

    score: Name | None = Field(
        default=None, description="The score's column. Default: the one that the decision cuts."
    )
    missing: Literal["error", "exclude"] | None = Field(
        default=None, description="What a row with no score means."
    )
    range: Range | None = Field(
        default=None,
        description="The lowest and the highest possible score. Default: that of a condition on its column.",
    )

    def score_column(self, definitions: Definitions) -> str:
        decision = definitions.decision
        if self.score:
            return self.score
        if decision and decision.bounds:
            return decision.column
        raise MisplacedError(
            "this check needs a column of numbers. Name it with `score`, or give the `decision` a cutoff."
        )

    def scored(self, batch: Batch, cells: Cells) -> Ints:
        """YES for cells with a score, and EXCLUDED for the rest where the policy allows for them."""
        column, decision = self.score_column(batch.definitions), batch.definitions.decision
        present = has_value(cells, column)
        self._refuse_outside_range(batch, cells, column)
        inherited = decision.missing if decision and decision.column == column else "error"
        if (self.missing or inherited) == "error" and not present.all():
            raise DataError(
                f"The score is missing (null, blank, NaN or NA in column {column!r}) in "
                f"{counted(cells.rows(~present), 'row')}. Fill them in, or add `missing: exclude` to {self.type}."
            )
        return np.where(present, YES, EXCLUDED)

    def _refuse_outside_range(self, batch: Batch, cells: Cells, column: str) -> None:
        policy = batch.definitions
        conditions = filter(None, (policy.decision, *policy.steps))
        inherited = (each.range for each in conditions if loose_key(each.column) == loose_key(column))
        ends, found = self.range or next(filter(None, inherited), None), span(cells, column)
        if not (ends and found) or ends[0] <= found[0] <= found[1] <= ends[1]:
            return
        # The engine has the last word, as it compares a 32-bit score at its own precision.
        bands = Bands(column, range_cuts(ends))
        rows = batch.cells(Need((bands,))).rows_by_value(bands)
        refuse_outside(column, ends, rows.get(0, 0) + rows.get(2, 0))


@dataclass(frozen=True)
class SteppedScore:
    """A score counted in narrow steps together with `need`. Its range must have been surveyed.

    With many segments that would be too many cells, so if `segmented` the steps are counted alone, and `need`
    afterwards at just the steps that were chosen.
    """

    batch: Batch
    column: str
    need: Need
    segmented: bool

    @property
    def first_need(self) -> Need:
        return self._alongside | Need((self._grid,))

    def scale(self) -> Scale:
        return self._count()[0]

    def cells(self, starts: Ints) -> Cells:
        """Cells that never straddle the start of any of these steps."""
        scale, cells = self._count()
        if not self.segmented:
            return cells
        bands = Bands(self.column, tuple(map(Cut, scale.least[starts].tolist())))
        return self.batch.cells(self.need | amount_need(self.column) | Need((bands,)))

    @property
    def _alongside(self) -> Need:
        return amount_need(self.column) | (Need() if self.segmented else self.need)

    @property
    def _grid(self) -> Steps:
        survey = self.batch.cells(amount_need(self.column))
        bounds = span(survey, self.column) if has_value(survey, self.column).any() else None
        if bounds is None:
            raise DataError(f"Column {self.column!r} holds no numbers. Check the job that writes the scores.")
        return steps_over(self.column, *bounds, _STEPS)

    def _count(self) -> tuple[Scale, Cells]:
        return count_scale(self.batch, self._alongside, self._grid, _CROWDED)


def stepped_input(
    column: str, stepped: Callable[[Batch], SteppedScore], also: Counting = lambda _: Need()
) -> Input:
    """The score's range is found first, and its steps are then counted with the other checks' needs."""
    return Input(
        [column],
        need=lambda batch: stepped(batch).first_need | also(batch),
        survey=lambda _: amount_need(column),
    )
