"""Has any group fallen further behind since a stored baseline?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Annotated

import numpy as np
from pydantic import Field, field_validator

from fairness_checks.checks.drift_rule import DriftRule
from fairness_checks.checks.then_and_now import ThenAndNow
from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Floats
from fairness_checks.counting.keys import Need
from fairness_checks.errors import ReportError
from fairness_checks.history.baseline import Baseline
from fairness_checks.history.earlier import Count, tally_counts
from fairness_checks.judging.attrition import uneven_losses
from fairness_checks.judging.check import Judgement
from fairness_checks.judging.comparison import RATIO, Comparison
from fairness_checks.judging.lines import GROUP, RATE, SELECTED, SHARE, TOTAL, Figures
from fairness_checks.judging.pairwise_check import PairwiseCheck
from fairness_checks.judging.tally import (
    Outcome,
    Tally,
    decisions,
    segment_key,
    tally_outcomes,
    with_findings,
)
from fairness_checks.labels import label_key
from fairness_checks.policy.base import Many, Name, Share
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.groups import Split
from fairness_checks.result import Accounting, Chart, Column, Table
from fairness_checks.stats.change import crossed_rates
from fairness_checks.stats.score import normal_cdf
from fairness_checks.stored import local_path
from fairness_checks.wording import counted, listed

_COLUMNS = (
    GROUP,
    TOTAL,
    SELECTED,
    RATE,
    RATIO,
    Column("baseline_ratio", "Baseline ratio", "number"),
    Column("change", "Change", "number"),
    Column("drop", "Drop", "number"),
    Column("p_value", "p of change", "p"),
    SHARE,
    Column("baseline_share", "Baseline share", "percent"),
)
_PARTS = Column("mix_effect", "From mix", "number"), Column("rate_effect", "From rates", "number")


class Drift(PairwiseCheck):
    """No group's ratio has dropped significantly, and by more than `max_drop`, since the `baseline` run."""

    type = "drift"
    judges_decision = True

    baseline: Name = Field(description="The stored result to compare with.")
    max_drop: Annotated[Share, Field(lt=1)] = Field(
        default=0.1, description="The largest acceptable fall in a group's ratio."
    )
    allow_all_selected: bool = Field(default=False, description="Pass a batch in which everyone is selected.")
    within: Many[Split] = Field(
        default=(), description="Columns by which to tell a change in who applies from a change in rates."
    )

    @field_validator("baseline")
    @classmethod
    def _on_this_machine(cls, baseline: str) -> str:
        try:
            local_path(baseline, "this")
        except ReportError as error:
            raise ValueError(str(error)) from None
        return baseline

    def columns(self, definitions: Definitions) -> Iterator[str]:
        yield from super().columns(definitions)
        yield from (split.column for split in self.within)

    def need(self, batch: Batch, attribute: str) -> Need:
        return super().need(batch, attribute) | batch.split_need(self.within)

    def judge(self, batch: Batch) -> Judgement:
        baseline = Baseline(
            batch.folder / self.baseline, batch.definitions, self.attributes(batch.definitions)
        )
        outcomes, accounting = decisions(self, batch)

        def judge(others: Sequence[Outcome]) -> Sequence[Table]:
            return self._judge(batch, baseline, others, accounting).tables

        judgement = self._judge(batch, baseline, outcomes, accounting)
        losses = uneven_losses(batch, outcomes, self.by, self.alpha, judge)
        return replace(judgement, tables=with_findings(judgement.tables, losses))

    def _judge(
        self, batch: Batch, baseline: Baseline, outcomes: Sequence[Outcome], accounting: Accounting
    ) -> Judgement:
        earlier = baseline.counts(self.by)
        own = tally_outcomes(batch, outcomes, self.by)
        _refuse_other_labels(baseline, own, earlier)
        both = ThenAndNow(own, earlier)

        shared = (both.now.total > 0) & (both.then.total > 0)
        tally, then = both.now.where(shared), both.then.where(shared)
        crossed = self._crossed_rates(batch, outcomes, baseline, tally) if self.within else None
        rule = DriftRule(
            1.0,
            self.alpha,
            allow_all_selected=self.allow_all_selected,
            max_drop=self.max_drop,
            selected=then.selected,
            total=then.total,
            crossed=crossed,
        )
        comparison = Comparison(tally, self.reference, rule)
        had_rows = own.comparable
        comparison.set_aside(had_rows & (then.known_selected == 0), "nobody was selected in the baseline")
        comparison.set_aside(had_rows & (then.sizes < 2), "fewer than two of its groups are in the baseline")

        figures = _figures(comparison, rule)
        findings = chain(comparison.findings(), both.findings(self.alpha))
        known, unknown = both.shares()
        judged = comparison.tables(
            findings, figures | {key: share[shared] for key, share in known.items()}, unknown
        )
        tables = [
            replace(table, groups=[*table.groups[:-1], *_filled(rows, table.groups[-1]), table.groups[-1]])
            for table, rows in zip(judged, both.unmatched_rows(), strict=True)
        ]
        observed = _largest_drop(comparison, rule)
        result = baseline.result
        notes = [
            f"The baseline is run {result.run_id} of {result.name!r}, with {counted(result.rows, 'row')}."
        ]
        notes += ["The baseline's rows were chosen by other `where` filters."] * baseline.filtered_otherwise
        if gone := both.vanished_tables():
            notes.append(f"In the baseline but not in this batch: {listed(gone)}.")
        return Judgement(
            tables=tables,
            summary=f"No ratio to the reference has dropped by more than {self.max_drop:g} in "
            f"{counted(len(tables), 'table')}; the largest drop is {observed:.2f}",
            accounting=accounting,
            columns=(*_COLUMNS, *(_PARTS if self.within else ())),
            chart=Chart(
                kind="bars",
                x_label="Drop in the ratio since the baseline",
                value="drop",
                interval=None,
                rules=(self.max_drop,),
            ),
            observed=observed,
            threshold=self.max_drop,
            notes=notes,
        )

    def _crossed_rates(
        self, batch: Batch, outcomes: Sequence[Outcome], baseline: Baseline, tally: Tally
    ) -> Floats:
        splits, by = tuple(dict.fromkeys(self.by + self.within)), [split.column for split in self.by]
        lines = {count.key: at for at, count in enumerate(tally_counts(tally)) if count.group is not None}
        entries: dict[tuple[int, object], list[int]] = {}
        samples = tally_counts(tally_outcomes(batch, outcomes, splits)), baseline.counts(splits)
        for offset, counts in zip((0, 2), samples, strict=True):
            for count in counts:
                segment = count.head.segment or {}
                whole = count._replace(head=count.head._replace(segment={name: segment[name] for name in by}))
                if (line := lines.get(whole.key)) is not None:
                    sums = entries.setdefault((line, segment_key(segment)), [0] * 4)
                    sums[offset] += count.selected
                    sums[offset + 1] += count.total
        x, n, old_x, old_n = np.array(list(entries.values()), dtype=np.int64).reshape(-1, 4).T
        owners = np.array([line for line, _ in entries], dtype=np.int64)
        return crossed_rates(owners, len(tally.table), (x, n), (old_x, old_n))


def _figures(comparison: Comparison, rule: DriftRule) -> dict[str, Figures]:
    pairs, judged = (
        comparison.pairing.against_reference(),
        comparison.pairing.judgeable[comparison.tally.table],
    )
    ratio, before = rule.ratio(pairs), rule.ratio_before(pairs)
    figures = {
        "ratio": ratio,
        "baseline_ratio": before,
        "change": ratio - before,
        "drop": np.maximum(rule.drop(pairs), 0),
        "p_value": np.where(pairs.low == pairs.high, np.nan, 2 * normal_cdf(-np.abs(rule.change_z(pairs)))),
    }
    if rule.crossed is not None:
        figures["mix_effect"], figures["rate_effect"] = rule.parts(pairs)
    return {key: np.where(judged, values, np.nan) for key, values in figures.items()}


def _largest_drop(comparison: Comparison, rule: DriftRule) -> float:
    """Against the reference, or in any pair that fails."""
    pairs = [comparison.pair_findings.against_reference(), *map(rule.failing, comparison.pairing.judged())]
    return max(float(np.nanmax(rule.drop(each), initial=0)) for each in pairs)


def _filled(rows: Sequence[dict[str, object]], model: dict[str, object]) -> list[dict[str, object]]:
    return [dict.fromkeys(model) | row for row in rows]


def _refuse_other_labels(baseline: Baseline, now: Tally, earlier: Sequence[Count]) -> None:
    """Groups that are all spelled another way are a mismatch, not a change."""
    old: dict[str, dict[str, str]] = {head.attribute: {} for head in now.heads}
    new: dict[str, dict[str, str]] = {attribute: {} for attribute in old}
    for labels, counts in ((old, earlier), (new, tally_counts(now))):
        for attribute, group in dict.fromkeys((count.head.attribute, count.group) for count in counts):
            if group is not None:
                labels[attribute][label_key(group)] = group
    for attribute, labels_now in new.items():
        if len(labels_now) >= 2 and len(labels_now.keys() & old[attribute].keys()) < 2:
            raise baseline.mismatch(
                f"has the groups {listed(old[attribute].values()) or 'unknown alone'} for {attribute!r}, and "
                f"not {listed(labels_now.values())}"
            )
