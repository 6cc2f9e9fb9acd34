"""Does the same score mean the same chance of the outcome, whatever the group?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Floats, Ints
from fairness_checks.counting.conditions import EXCLUDED, YES, settle_missing
from fairness_checks.counting.groups import bin_labels
from fairness_checks.counting.keys import Need, Sum
from fairness_checks.counting.numeric.ranges import amount_need
from fairness_checks.counting.numeric.scale import Scale
from fairness_checks.judging.check import Judgement
from fairness_checks.judging.comparison import INTERVAL, P_VALUE
from fairness_checks.judging.gaps import Estimate, Evidence, Gaps
from fairness_checks.judging.layout import Layout, groups_need
from fairness_checks.judging.lines import GROUP, TOTAL, divide
from fairness_checks.judging.scored import ScoreCheck, SteppedScore
from fairness_checks.policy.base import Alpha, MisplacedError, Share
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Chart, Column, Curve
from fairness_checks.stats.tails import excess_tail
from fairness_checks.wording import UNKNOWN_LABEL, counted

COLUMNS = (
    GROUP,
    TOTAL,
    Column("mean_score", "Mean score", "number"),
    Column("outcome_rate", "Outcome rate", "percent"),
    Column("difference", "Difference at the same score", "number"),
    INTERVAL,
    P_VALUE,
)
_STRATA = 50
_FEWEST_ROWS_OF_A_POINT = 5
_NORMAL_95 = 1.959963984540054


class Calibration(ScoreCheck):
    """At the same score, no two groups' outcome rates are significantly more than `max_difference` apart."""

    type = "calibration"

    bands: Annotated[int, Field(ge=1, le=50)] = Field(
        default=10, description="How many bands to divide the score into."
    )
    max_difference: Share = Field(
        default=0.05, description="The largest acceptable gap in outcome rates at the same score."
    )
    alpha: Alpha = Field(
        default=0.05, description="The chance of a false flag that the whole check may take."
    )

    def verify(self, definitions: Definitions) -> None:
        super().verify(definitions)
        if not definitions.label:
            raise MisplacedError("this check needs the true outcome. Add a `label`, such as `label: repaid`.")

    def outcome_columns(self, definitions: Definitions) -> Iterator[str]:
        yield from super().outcome_columns(definitions)
        yield from [definitions.label.column] if definitions.label else ()

    def survey(self, batch: Batch) -> list[Need]:
        return [amount_need(self.score_column(batch.definitions))]

    def needs(self, batch: Batch) -> list[Need]:
        return [self._stepped(batch).first_need]

    def judge(self, batch: Batch) -> Judgement:
        label, stepped = batch.definitions.label, self._stepped(batch)
        assert label
        scale = stepped.scale()
        bands = scale.even_starts(self.bands)
        strata = np.union1d(bands, _narrow_starts(scale))
        cells = stepped.cells(strata)
        scored = self.scored(batch, cells) == YES
        outcome = settle_missing(batch.states(cells, label), scored, label, cells, "The label")
        states = np.where(scored, outcome, EXCLUDED)
        accounting = batch.accounting(cells, states)

        layout = Layout(self, batch, cells, states)
        stratum = np.searchsorted(strata, scale.step(cells), side="right")
        rows, good, scores = (
            layout.spread(values, stratum, len(strata) + 1)
            for values in (cells.counts, cells.counts * (states == YES), cells.totals[_sum(scale.column)])
        )
        first_strata = np.append(0, np.searchsorted(strata, bands) + 1)
        gaps = _OutcomeGaps(self, layout, rows, good, first_strata, _band_names(scale, bands))
        tables = gaps.tables(
            {
                "mean_score": divide(scores.sum(axis=1), layout.total),
                "outcome_rate": divide(good.sum(axis=1), layout.total),
            }
        )
        curves = _curves(
            layout, *(np.add.reduceat(sums, first_strata, axis=1) for sums in (rows, good, scores))
        )
        # The diagonal says nothing of a score that is not a probability, or that predicts the other outcome.
        rises = good.sum(axis=0) @ np.nan_to_num(divide(scores.sum(axis=0), rows.sum(axis=0))) >= (
            good.sum() * scores.sum() / rows.sum()
        )
        return Judgement(
            tables=[replace(table, curves=drawn) for table, drawn in zip(tables, curves, strict=True)],
            summary=f"At the same {scale.column}, no gap in outcome rates is both significant and over "
            f"{self.max_difference * 100:g} points in {counted(len(tables), 'table')}; the widest overall is "
            f"{(gaps.widest or 0) * 100:.1f}",
            accounting=accounting,
            columns=COLUMNS,
            chart=Chart(
                kind="lines",
                x_label=f"Mean {scale.column} in each band",
                y_label="Favourable outcome rate",
                value="difference",
                diagonal=bool(rises and scale.least[0] >= 0 and scale.greatest[-1] <= 1),
            ),
            observed=gaps.widest,
            threshold=self.max_difference,
        )

    def _stepped(self, batch: Batch) -> SteppedScore:
        column, label = self.score_column(batch.definitions), batch.definitions.label
        assert label
        need = groups_need(self, batch) | batch.condition_need(label) | Need((), (_sum(column),))
        return SteppedScore(batch, column, need, segmented=bool(self.by))


class _OutcomeGaps(Gaps):
    """Mantel-Haenszel differences over the strata: in all (part 0), and in each band (parts from 1)."""

    def __init__(
        self, check: Calibration, layout: Layout, rows: Floats, good: Floats, starts: Ints, bands: list[str]
    ) -> None:
        super().__init__(layout, check.max_difference, check.alpha)
        self._rows, self._good, self._starts = rows, good, starts
        self._places = ["", *bands]
        # Half of a pair's alpha goes to the overall test, and the bands share the other half.
        self._fractions = np.array([0.5, *[0.5 / len(bands)] * len(bands)] if len(bands) > 1 else [1.0, 1.0])
        tally = layout.tally
        self._mixed = (tally.known_selected > 0) & (tally.known_selected < tally.known_total)

    def estimate(self, first: Ints, second: Ints) -> Estimate:
        return Estimate(*(figures[:, 0] for figures in self._by_part(first, second)))

    def evidence(self, low: Ints, high: Ints) -> Evidence:
        gap, _, p = self._by_part(low, high)
        return Evidence(gap, p / self._fractions)

    def describe(self, low: int, high: int, gap: float, part: int) -> str:
        labels = self.tally.labels
        return (
            f"at the same score{self._places[part]}, {labels[low]} has the favourable outcome "
            f"{-gap * 100:.1f} points less often than {labels[high]}"
        )

    def why_untested(self, table: int) -> str:
        return (
            "no two groups have scores in common" if self._mixed[table] else "everyone has the same outcome"
        )

    def _by_part(self, first: Ints, second: Ints) -> Estimate:
        x, n, y, m = self._good[first], self._rows[first], self._good[second], self._rows[second]
        both = np.maximum(n + m, 1)
        weight = n * m / both
        variance = weight * (x + y) * (both - x - y) / both / np.maximum(both - 1, 1)
        excess, weight, variance = (
            np.column_stack([terms.sum(axis=1), np.add.reduceat(terms, self._starts, axis=1)])
            for terms in ((x * m - y * n) / both, weight, variance)
        )
        weight = weight * self._mixed[self.tally.table[first], None]
        p = np.where(weight > 0, excess_tail(excess, variance), np.nan)
        return Estimate(divide(excess, weight), divide(_NORMAL_95 * np.sqrt(variance), weight), p)


def _sum(column: str) -> Sum:
    return Sum(((column, 0.0),))


def _narrow_starts(scale: Scale) -> Ints:
    """Strata narrow in both rows and score, so that how a group is spread inside a band cannot pass for a gap."""
    edges = np.linspace(scale.least[0], scale.greatest[-1], _STRATA + 1)[1:-1]
    starts = np.union1d(scale.even_starts(_STRATA), np.searchsorted(scale.least, edges))
    return starts[(starts > 0) & (starts < len(scale.rows))]


def _band_names(scale: Scale, starts: Ints) -> list[str]:
    edges = [float(scale.cutoff(start)) for start in starts.tolist()]
    return [f" ({name})" for name in bin_labels(edges)] if edges else [""]


def _curves(layout: Layout, rows: Floats, good: Floats, scores: Floats) -> list[list[Curve]]:
    shown, places, rates = rows >= _FEWEST_ROWS_OF_A_POINT, divide(scores, rows), divide(good, rows)
    curves: list[list[Curve]] = [[] for _ in layout.tally.heads]
    for line in np.flatnonzero(shown.any(axis=1)).tolist():
        points = zip(places[line, shown[line]].tolist(), rates[line, shown[line]].tolist(), strict=True)
        name = layout.tally.labels[line] if line < layout.known else UNKNOWN_LABEL
        curves[layout.table[line]].append(Curve(name=name, points=list(points)))
    return curves
