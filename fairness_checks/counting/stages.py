"""Walks each cell through a funnel's stages, in order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairness_checks.counting.cells import Cells, Ints
from fairness_checks.counting.conditions import EXCLUDED, NO, NOT_REACHED, YES, match_keys, settle_missing
from fairness_checks.counting.keys import Raw
from fairness_checks.counting.values import values_found
from fairness_checks.errors import DataError
from fairness_checks.labels import NO_OUTCOME_SPELLINGS
from fairness_checks.policy.conditions import Ladder, OutOfOrder, Stage
from fairness_checks.wording import counted


@dataclass(frozen=True)
class Walk:
    """Each cell's state at every stage, and end to end. Only YES and NO are judged."""

    stages: Sequence[Ints]
    end_to_end: Ints


def walk(cells: Cells, stages: Sequence[Stage], states: Sequence[Ints], out_of_order: OutOfOrder) -> Walk:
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


def refuse_unlisted_steps(cells: Cells, ladder: Ladder) -> None:
    """A step left out of `order` would count as rejected at the first stage."""
    key = Raw(ladder.column)
    known = match_keys(value for step in (*ladder.order, ladder.withdrawn) for value in step)
    unlisted = cells[key].map(lambda value: not match_keys([value]) <= known | NO_OUTCOME_SPELLINGS) != NO
    if unlisted.any():
        raise DataError(
            f"Column {ladder.column!r} holds {values_found(cells, key, unlisted)}, which `stages` does not "
            "list. Add each to `order` (values at the same step go in one list) or to `withdrawn`."
        )
