"""The decision recounted at many cutoffs, from one count of the score in steps."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Cells, Floats, Ints, add_up
from fairness_checks.counting.conditions import EXCLUDED, NO, YES, judged, settle_missing
from fairness_checks.counting.numeric.ranges import amount_need, has_number
from fairness_checks.counting.numeric.scale import Scale
from fairness_checks.judging.check import Check
from fairness_checks.judging.scores import SteppedScore
from fairness_checks.judging.tables import divide
from fairness_checks.judging.tally import Tally
from fairness_checks.labels import spelling
from fairness_checks.policy.conditions import Comparison
from fairness_checks.result import Accounting

_CUTOFFS = 42
_NEARBY_EACH_SIDE = 4


@dataclass(frozen=True)
class Sweep:
    """The cutoffs ascend, with the policy's own at `shipped`. `nearby` lists those near it, nearest first."""

    column: str
    comparison: Comparison
    accounting: Accounting
    cutoffs: Floats
    shipped: int
    nearby: list[int]
    selected: Ints
    accuracy: Floats
    _tally: Tally
    _selected_by_line: Ints

    def words(self, at: int) -> str:
        """The cutoff as a policy states it."""
        return f"{self.comparison}: {spelling(float(self.cutoffs[at]))}"

    def tally(self, at: int) -> Tally:
        return replace(self._tally, all_selected=self._selected_by_line[:, at])


def sweep(check: Check, batch: Batch, stepped: SteppedScore, nearby: float) -> Sweep:
    """`nearby` is the share of those selected by which a near cutoff may change their number."""
    assert batch.definitions.decision
    [(comparison, cutoff)] = batch.test(batch.definitions.decision).bounds.items()
    upward, strict = comparison in ("at_least", "above"), comparison in ("above", "at_most")
    scale, survey = stepped.scale(), batch.cells(amount_need(stepped.column) | batch.decision_need())
    chosen = survey.rows(batch.decision(survey) == YES)
    below = chosen if not upward else int(scale.rows.sum()) - chosen
    starts = _starts(scale, below, nearby * chosen, strict)

    cells = stepped.cells(starts)
    states = batch.decision(cells)
    tally = check.tally(batch, cells, states)
    # The shipped cutoff takes its place among the others, and the decision itself says who is past it.
    shipped = int((np.cumsum(scale.rows)[starts - 1] < below).sum())
    band = np.searchsorted(starts, scale.step(cells), side="right") + ((states == YES) == upward)
    scored = cells.counts * has_number(cells, stepped.column)

    def past(by_band: Floats | Ints) -> Ints:
        """For each cutoff, the sum over the bands that it selects."""
        lower = np.cumsum(by_band, axis=-1).astype(np.int64)
        return lower[..., -1:] - lower[..., :-1] if upward else lower[..., :-1]

    outcome, bands = _outcomes(batch, cells, states), len(starts) + 2
    selected, right, wrong = (
        past(add_up(band, scored * among, bands)) for among in (True, outcome == YES, outcome == NO)
    )
    moved = np.abs(selected - chosen)
    near = [at for at in np.argsort(moved, kind="stable").tolist() if at != shipped]
    return Sweep(
        stepped.column,
        comparison,
        batch.accounting(cells, states),
        np.insert([float(scale.cutoff(start, strict=strict)) for start in starts.tolist()], shipped, cutoff),
        shipped,
        [at for at in near if moved[at] <= nearby * chosen or abs(at - shipped) == 1],
        selected,
        divide(right + cells.rows(outcome == NO) - wrong, np.array(cells.rows(judged(outcome)))),
        tally,
        past(tally.sum(scored, band, bands)),
    )


def _outcomes(batch: Batch, cells: Cells, decisions: Ints) -> Ints:
    if not (label := batch.definitions.label):
        return np.full(len(decisions), EXCLUDED)
    outcomes = settle_missing(batch.states(cells, label), judged(decisions), label, cells, "The label")
    return np.where(judged(decisions), outcomes, EXCLUDED)


def _starts(scale: Scale, below: int, reach: float, strict: bool) -> Ints:
    """Cutoffs spread evenly over the rows, and more closely around the one that has `below` rows under it."""
    under = np.cumsum(scale.rows)[:-1]
    steps = np.arange(1, len(scale.rows))
    if len(steps) > _CUTOFFS + 2 * _NEARBY_EACH_SIDE:
        finer = np.linspace(below - reach, below + reach, 2 * _NEARBY_EACH_SIDE + 1)
        window = np.searchsorted(scale.even_starts(_CUTOFFS), steps, side="right")
        window += np.searchsorted(finer, under)
        # The roundest cutoff stands for its window.
        digits = [
            len(scale.cutoff(step, strict=strict).normalize().as_tuple().digits) for step in steps.tolist()
        ]
        order = np.lexsort((np.array(digits), window))
        roundest = order[np.unique(window[order], return_index=True)[1]]
        beside = [*np.flatnonzero(under < below)[-1:], *np.flatnonzero(under > below)[:1]]
        steps = steps[sorted({*roundest, *beside})]
    others: Ints = steps[under[steps - 1] != below]
    return others
