"""What would the ratio be at other cutoffs, each the same for everyone?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

import numpy as np
from pydantic import Field

from fairness_checks.checks.cutoffs import Sweep, sweep
from fairness_checks.checks.disparate_impact import DisparateImpact
from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Floats, Mask
from fairness_checks.counting.keys import Need
from fairness_checks.counting.numeric.ranges import amount_need
from fairness_checks.judging.check import Judgement
from fairness_checks.judging.comparison import COLUMNS, Comparison
from fairness_checks.judging.layout import groups_need
from fairness_checks.judging.lines import divide, lowest, plain
from fairness_checks.judging.pairs import Pairs
from fairness_checks.judging.pairwise_check import PairwiseCheck
from fairness_checks.judging.rule import Evidence
from fairness_checks.judging.scored import SteppedScore
from fairness_checks.judging.tally import Head, TableKey, table_key, with_findings
from fairness_checks.labels import spelling
from fairness_checks.policy.base import MisplacedError, Ratio, Share
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Chart, Curve, Finding
from fairness_checks.wording import counted, ratio_text


@dataclass(frozen=True)
class _Alternative:
    cutoff: float
    worst_ratio: float | None
    selection_rate: float
    accuracy: float | None
    accuracy_cost: float | None


class ThresholdSweep(PairwiseCheck):
    """The decision's cutoff passes `disparate_impact`, and so would the cutoffs near it."""

    type = "threshold_sweep"
    takes_overall = True
    judges_decision = True

    min_ratio: Ratio = Field(default=0.8, description="The lowest acceptable ratio.")
    evidence: Evidence = Field(default="significant", description="What it takes for a low ratio to fail.")
    allow_all_selected: bool = Field(default=False, description="Pass a batch in which everyone is selected.")
    nearby: Share = Field(
        default=0.1, description="How far from the decision's cutoff another still counts as near."
    )

    def verify(self, definitions: Definitions) -> None:
        if not definitions.decision or len(definitions.decision.bounds) != 1:
            raise MisplacedError(
                "this check needs a `decision` with one cutoff, such as {column: score, at_least: 0.6}."
            )
        super().verify(definitions)

    def outcome_columns(self, definitions: Definitions) -> Iterator[str]:
        return (condition.column for condition in (definitions.decision, definitions.label) if condition)

    def survey(self, batch: Batch) -> list[Need]:
        return [amount_need(self._stepped(batch).column)]

    def needs(self, batch: Batch) -> list[Need]:
        return [self._stepped(batch).first_need | batch.decision_need()]

    def judge(self, batch: Batch) -> Judgement:
        swept = sweep(self, batch, self._stepped(batch), self.nearby)
        cutoffs = swept.cutoffs.tolist()
        verdicts = [
            tuple(map(np.concatenate, zip(*map(_verdicts, self._comparisons(swept, at)), strict=True)))
            for at in range(len(cutoffs))
        ]
        ratios, rates, fails = (np.array(figures) for figures in zip(*verdicts, strict=True))
        judged = ~np.isnan(ratios[swept.shipped])
        meets = ~fails.any(axis=1) & (ratios[:, judged] >= self.min_ratio).all(axis=1)
        meets &= ~np.isnan(ratios).all(axis=1)
        alternatives = list(_alternatives(swept, meets, ratios))
        listed = [asdict(alternative) for alternative in alternatives]

        shipped = self._at_the_cutoff.judge(batch)
        passing = {
            table_key(table)
            for table, fail in zip(shipped.tables, fails[swept.shipped], strict=True)
            if not fail
        }
        nearby = self._nearby_failures(swept, passing)
        tables, observed = with_findings(shipped.tables, nearby), shipped.observed
        for at, failing in enumerate(fails.T):
            curves = [
                Curve(name=name, points=list(zip(cutoffs, plain(figures[:, at]), strict=True)))
                for name, figures in (("Worst ratio", ratios), ("Selection rate", rates))
            ]
            details = {"failing_cutoffs": swept.cutoffs[failing].tolist(), "alternatives": listed}
            tables[at] = replace(tables[at], curves=curves, details=tables[at].details | details)
        return Judgement(
            tables=tables,
            summary=f"The lowest ratio at `{swept.words(swept.shipped)}` is "
            f"{ratio_text(observed or 0, self.min_ratio)}, and none of "
            f"{counted(len(swept.nearby), 'nearby cutoff')} clearly fails",
            accounting=swept.accounting,
            columns=COLUMNS,
            chart=Chart(
                kind="lines",
                x_label=f"Cutoff on {swept.column}, the same for everyone",
                y_label="Worst ratio and selection rate",
                rules=(self.min_ratio,),
                marker=cutoffs[swept.shipped],
            ),
            observed=observed,
            threshold=self.min_ratio,
            notes=() if meets[swept.shipped] else list(self._advice(swept, alternatives)),
            without=shipped.without,
        )

    @property
    def _at_the_cutoff(self) -> DisparateImpact:
        return DisparateImpact.model_construct(**{name: value for name, value in self if name != "nearby"})

    def _stepped(self, batch: Batch) -> SteppedScore:
        decision, label = batch.definitions.decision, batch.definitions.label
        assert decision
        need = groups_need(self, batch) | batch.condition_need(decision, *filter(None, [label]))
        return SteppedScore(batch, decision.column, need, segmented=bool(self.by))

    def _comparisons(self, swept: Sweep, at: int, part: float = 1) -> list[Comparison]:
        """Of the tables at one cutoff and, with `by`, of the segments together."""
        check, tally = self._at_the_cutoff, swept.tally(at)
        ways = (check.comparison, check.together) if self.by else (check.comparison,)
        return [compare(tally, check.rule, part) for compare in ways]

    def _nearby_failures(self, swept: Sweep, passing: set[TableKey]) -> Iterator[tuple[Head, Finding]]:
        """For each passing table, the nearest cutoff that fails with alpha split over all the nearby ones."""
        # Showing that every cutoff is above the threshold needs no split: any one of them can spoil it.
        parts = 1 if self.evidence == "interval_above" else len(swept.nearby)
        for at in swept.nearby:
            verdict = f" at the nearby cutoff `{swept.words(at)}`, which would fail"
            for comparison in self._comparisons(swept, at, 1 / parts):
                for head, found in _worst_failures(comparison, verdict):
                    if table_key(head) in passing:
                        passing.remove(table_key(head))
                        # The ratio is not this batch's, so it stays out of the check's observed figure.
                        details = {"cutoff": float(swept.cutoffs[at]), "ratio": found.ratio}
                        yield head, replace(found, ratio=None, details=details)

    def _advice(self, swept: Sweep, alternatives: list[_Alternative]) -> Iterator[str]:
        if not alternatives:
            tried = counted(len(swept.cutoffs), "cutoff")
            yield f"None of the {tried} tried meets {self.min_ratio:g} in every table."
        for other in alternatives:
            accuracy = ""
            if other.accuracy is not None:
                accuracy = (
                    f", with accuracy {other.accuracy:.1%} against {swept.accuracy[swept.shipped]:.1%} now"
                )
            yield (
                f"The cutoff `{swept.comparison}: {spelling(other.cutoff)}`, for everyone, meets "
                f"{self.min_ratio:g} in this batch: its worst ratio is "
                f"{ratio_text(other.worst_ratio or 0, self.min_ratio)} and it selects "
                f"{other.selection_rate:.1%}{accuracy}."
            )


def _failing(comparison: Comparison) -> Iterator[Pairs]:
    """The pairs that `disparate_impact` would fail. A named reference that is behind only warns."""
    rule, references = comparison.rule, comparison.references
    against = comparison.pair_findings.against_reference
    for pairs in [against()] if rule.evidence == "none" else comparison.pairing.judged():
        table = comparison.tally.table[pairs.low]
        yield rule.failing(pairs[~(references.named[table] & (references.line[table] == pairs.low))])


def _worst_failures(comparison: Comparison, verdict: str) -> Iterator[tuple[Head, Finding]]:
    for pairs in _failing(comparison):
        pairs = pairs[np.argsort(comparison.rule.ratio(pairs), kind="stable")]
        _, worst = np.unique(comparison.tally.table[pairs.low], return_index=True)
        for table, found in comparison.pair_findings.describe(
            pairs[worst], "nearby_cutoff_fails", "warn", verdict
        ):
            yield comparison.tally.heads[table], found


def _verdicts(comparison: Comparison) -> tuple[Floats, Floats, Mask]:
    """Each table's worst ratio and selection rate, and whether it fails."""
    tally, rule, pairing = comparison.tally, comparison.rule, comparison.pairing
    ratios, fails = np.full(len(tally.heads), np.nan), np.zeros(len(tally.heads), dtype=bool)
    against = pairing.against_reference()[pairing.judgeable[tally.table]]
    np.fmin.at(ratios, tally.table[against.low], rule.ratio(against))
    for pairs in _failing(comparison):
        np.fmin.at(ratios, tally.table[pairs.low], rule.ratio(pairs))
        fails[tally.table[pairs.low]] = True
    return ratios, divide(tally.known_selected + tally.unknown_selected, tally.rows), fails


def _alternatives(swept: Sweep, meets: Mask, ratios: Floats) -> Iterator[_Alternative]:
    """The nearest cutoff on each side that meets the threshold in every table, the nearer first."""
    meeting, costs = np.flatnonzero(meets), swept.accuracy[swept.shipped] - swept.accuracy
    sides = [*meeting[meeting < swept.shipped][-1:], *meeting[meeting > swept.shipped][:1]]
    for at in sorted(sides, key=lambda at: abs(swept.selected[at] - swept.selected[swept.shipped])):
        rate = float(swept.selected[at] / swept.accounting.judged)
        accuracy, cost = plain(swept.accuracy)[at], plain(costs)[at]
        yield _Alternative(float(swept.cutoffs[at]), lowest(ratios[at]), rate, accuracy, cost)
