"""What would the ratio be at other cutoffs, each the same for everyone?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

import numpy as np
from pydantic import Field

from fairness_checks.checks.disparate_impact import DisparateImpact
from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Cells, Floats, Ints, Mask, add_up
from fairness_checks.counting.conditions import EXCLUDED, NO, YES, judged, settle_missing
from fairness_checks.counting.numeric.bins import Scale
from fairness_checks.counting.numeric.ranges import amount_need, has_number
from fairness_checks.judging.check import (
    AllowAllSelected,
    Check,
    CheckEvidence,
    Input,
    Judgement,
    MinRatio,
    RateCheck,
)
from fairness_checks.judging.compare import Verdicts
from fairness_checks.judging.findings import Observation
from fairness_checks.judging.measures import RateRatio
from fairness_checks.judging.scores import SteppedScore, stepped_input
from fairness_checks.judging.tables import add_observations, divide, lowest, plain
from fairness_checks.judging.tally import Head, Tally
from fairness_checks.labels import spelling
from fairness_checks.policy.base import MisplacedError, Share
from fairness_checks.policy.conditions import Comparison
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Accounting, Chart, Code, Curve
from fairness_checks.wording import counted, ratio_text

_CUTOFFS = 42
_NEARBY_EACH_SIDE = 4


@dataclass(frozen=True)
class _Alternative:
    cutoff: float
    worst_ratio: float | None
    selection_rate: float
    accuracy: float | None
    accuracy_cost: float | None


class ThresholdSweep(RateCheck):
    """The decision's cutoff passes `disparate_impact`, and so would the cutoffs near it."""

    type = "threshold_sweep"
    takes_overall = True
    judges_decision = True

    min_ratio: MinRatio = 0.8
    evidence: CheckEvidence = "significant"
    allow_all_selected: AllowAllSelected = False
    nearby: Share = Field(
        default=0.1, description="How far from the decision's cutoff another still counts as near."
    )

    def inputs(self, definitions: Definitions) -> Iterator[Input]:
        if not definitions.decision or len(definitions.decision.bounds) != 1:
            raise MisplacedError(
                "this check needs a `decision` with one cutoff, such as {column: score, at_least: 0.6}."
            )
        yield from super().inputs(definitions)
        yield stepped_input(definitions.decision.column, self._stepped, Batch.decision_need)
        if definitions.label:
            yield Input([definitions.label.column])

    def judge(self, batch: Batch) -> Judgement:
        swept = sweep(self, batch, self._stepped(batch), self.nearby)
        cutoffs = swept.cutoffs.tolist()
        # Each by cutoff and table.
        by_cutoff = [self._figures(swept, at) for at in range(len(cutoffs))]
        ratios, rates, fails = (np.array(figures) for figures in zip(*by_cutoff, strict=True))
        judged = ~np.isnan(ratios[swept.shipped])
        meets = ~fails.any(axis=1) & (ratios[:, judged] >= self.min_ratio).all(axis=1)
        meets &= ~np.isnan(ratios).all(axis=1)
        alternatives = list(_alternatives(swept, meets, ratios))
        listed = [asdict(alternative) for alternative in alternatives]

        shipped = self._at_the_cutoff.judge(batch)
        sheets, observed = shipped.sheets, shipped.observed
        passing = {sheet.head for sheet, fail in zip(sheets, fails[swept.shipped], strict=True) if not fail}
        add_observations(sheets, self._nearby_failures(swept, passing))
        for at, sheet in enumerate(sheets):
            for name, figures in (("Worst ratio", ratios), ("Selection rate", rates)):
                sheet.curves.append(
                    Curve(name=name, points=list(zip(cutoffs, plain(figures[:, at]), strict=True)))
                )
            sheet.details |= {"failing_cutoffs": swept.cutoffs[fails[:, at]].tolist(), "alternatives": listed}
        tried = counted(len(cutoffs), "cutoff")
        return Judgement(
            sheets=sheets,
            summary=f"The lowest ratio at `{swept.words(swept.shipped)}` is "
            f"{ratio_text(observed or 0, self.min_ratio)}, and none of "
            f"{counted(len(swept.nearby), 'nearby cutoff')} clearly fails",
            accounting=swept.accounting,
            columns=shipped.columns,
            chart=Chart(
                kind="lines",
                x_label=f"Cutoff on {swept.column}, the same for everyone",
                y_label="Worst ratio and selection rate",
                rules=(self.min_ratio,),
                marker=cutoffs[swept.shipped],
            ),
            observed=observed,
            threshold=self.min_ratio,
            notes=()
            if meets[swept.shipped] or alternatives
            else [f"None of the {tried} tried meets {self.min_ratio:g} in every table."],
            without=shipped.without,
            better_cutoffs=()
            if meets[swept.shipped]
            else [(other.cutoff, self._advice(swept, other)) for other in alternatives],
        )

    @property
    def _at_the_cutoff(self) -> DisparateImpact:
        return DisparateImpact.model_construct(**{name: value for name, value in self if name != "nearby"})

    def _stepped(self, batch: Batch) -> SteppedScore:
        decision, label = batch.definitions.decision, batch.definitions.label
        assert decision
        need = self.groups_need(batch) | batch.condition_need(decision, *filter(None, [label]))
        return SteppedScore(batch, decision.column, need, segmented=bool(self.by))

    def _compare(self, swept: Sweep, at: int, part: float = 1) -> list[Verdicts[RateRatio]]:
        """The tables at one cutoff and, with `by`, the segments together."""
        return self._at_the_cutoff.plain_views(swept.tally(at), part)

    def _figures(self, swept: Sweep, at: int) -> tuple[Floats, Floats, Mask]:
        """Each table's worst ratio and selection rate at one cutoff, and whether it fails."""
        ratios, rates, fails = [], [], []
        for verdicts in self._compare(swept, at):
            tally, worst = verdicts.tally, np.full(len(verdicts.tally.heads), np.nan)
            for pairs in (verdicts.pairing.against_reference()[verdicts.tested], verdicts.failing):
                np.fmin.at(worst, tally.table[pairs.low], verdicts.measure.ratio(pairs))
            ratios.append(worst)
            rates.append(divide(tally.known_selected + tally.unknown_selected, tally.rows))
            fails.append(np.bincount(tally.table[verdicts.failing.low], minlength=len(worst)) > 0)
        return np.concatenate(ratios), np.concatenate(rates), np.concatenate(fails)

    def _nearby_failures(self, swept: Sweep, passing: set[Head]) -> Iterator[Observation]:
        """For each passing table, the nearest cutoff that fails with alpha split over all the nearby ones."""
        # Showing that every cutoff is above the threshold needs no split: any one of them can spoil it.
        parts = 1 if self.evidence == "interval_above" else len(swept.nearby)
        for at in swept.nearby:
            for verdicts in self._compare(swept, at, 1 / parts):
                for seen in _worst_failures(verdicts):
                    if seen.head in passing:
                        passing.remove(seen.head)
                        # The ratio is not this batch's, so it stays out of the check's observed figure.
                        details = {"cutoff": float(swept.cutoffs[at]), "ratio": seen.ratio}
                        yield replace(seen, ratio=None, details=details).with_facts(cutoff=swept.words(at))

    def _advice(self, swept: Sweep, other: _Alternative) -> str:
        accuracy = ""
        if other.accuracy is not None:
            accuracy = f", with accuracy {other.accuracy:.1%} against {swept.accuracy[swept.shipped]:.1%} now"
        verb = "spares" if swept.tally(swept.shipped).adverse else "selects"
        return (
            f"The cutoff `{swept.comparison}: {spelling(other.cutoff)}`, for everyone, meets "
            f"{self.min_ratio:g} in this batch: its worst ratio is "
            f"{ratio_text(other.worst_ratio or 0, self.min_ratio)} and it {verb} "
            f"{other.selection_rate:.1%}{accuracy}."
        )


def _worst_failures(verdicts: Verdicts[RateRatio]) -> list[Observation]:
    """Each table's lowest failing pair."""
    pairs = verdicts.failing[np.argsort(verdicts.measure.ratio(verdicts.failing), kind="stable")]
    _, first = np.unique(verdicts.tally.table[pairs.low], return_index=True)
    return verdicts.observe(pairs[first], Code.NEARBY_CUTOFF_FAILS, "warn")


def _alternatives(swept: Sweep, meets: Mask, ratios: Floats) -> Iterator[_Alternative]:
    """The nearest cutoff on each side that meets the threshold in every table, the nearer first."""
    meeting, costs = np.flatnonzero(meets), swept.accuracy[swept.shipped] - swept.accuracy
    sides = [*meeting[meeting < swept.shipped][-1:], *meeting[meeting > swept.shipped][:1]]
    for at in sorted(sides, key=lambda at: abs(swept.selected[at] - swept.selected[swept.shipped])):
        rate = float(swept.selected[at] / swept.accounting.judged)
        accuracy, cost = plain(swept.accuracy)[at], plain(costs)[at]
        yield _Alternative(float(swept.cutoffs[at]), lowest(ratios[at]), rate, accuracy, cost)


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
    """`nearby` is the share of those who meet the cutoff by which a near one may change their number."""
    assert batch.definitions.decision
    [(comparison, cutoff)] = batch.test(batch.definitions.decision).bounds.items()
    harm, strict = batch.definitions.harm, comparison in ("above", "at_most")
    # Whether the high scores are the selected ones.
    upward = (comparison in ("at_least", "above")) != bool(harm)
    scale, survey = stepped.scale(), batch.cells(amount_need(stepped.column) | batch.decision_need())
    chosen = survey.rows(batch.decision(survey) == YES)
    below = chosen if not upward else int(scale.rows.sum()) - chosen
    reach = nearby * (int(scale.rows.sum()) - chosen if harm else chosen)
    starts = _starts(scale, below, reach, strict)

    cells = stepped.cells(starts)
    states = batch.decision(cells)
    tally = check.tally(batch, cells, states, harm=harm)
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
        [at for at in near if moved[at] <= reach or abs(at - shipped) == 1],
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
