"""Does the same score mean the same chance of the outcome, whatever the group?"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Floats, Ints
from fairness_checks.counting.conditions import EXCLUDED, YES, settle_missing
from fairness_checks.counting.groups import bin_labels
from fairness_checks.counting.keys import Need, Sum
from fairness_checks.counting.numeric.bins import Scale
from fairness_checks.judging.check import CheckAlpha, Input, Judgement, WarnAlpha, required_label
from fairness_checks.judging.compare import WARN_ALPHA
from fairness_checks.judging.gaps import Difference, Gap, compare_gaps, gap_sheets
from fairness_checks.judging.pairs import Pairs
from fairness_checks.judging.scores import ScoreCheck, SteppedScore, stepped_input
from fairness_checks.judging.tables import (
    ADJUSTED_P,
    GROUP,
    INTERVAL,
    P_VALUE,
    TOTAL,
    Figures,
    Sheet,
    divide,
    indexes,
)
from fairness_checks.judging.tally import Cohort, Tally
from fairness_checks.policy.base import Share
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Chart, Column, Curve
from fairness_checks.stats.tails import excess_tail
from fairness_checks.wording import UNKNOWN_LABEL, counted

COLUMNS = (
    GROUP,
    TOTAL,
    Column("mean_score", "Mean score", "number"),
    Column("outcome_rate", "Outcome rate", "percent"),
    Column("difference", "Difference at the same score", "points"),
    INTERVAL,
    P_VALUE,
    ADJUSTED_P,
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
    alpha: CheckAlpha = 0.05
    warn_alpha: WarnAlpha = WARN_ALPHA

    def inputs(self, definitions: Definitions) -> Iterator[Input]:
        yield from super().inputs(definitions)
        yield stepped_input(self.score_column(definitions), self._stepped)
        yield Input([required_label(definitions).column])

    def judge(self, batch: Batch) -> Judgement:
        label, stepped = required_label(batch.definitions), self._stepped(batch)
        scale = stepped.scale()
        bands = scale.even_starts(self.bands)
        strata = np.union1d(bands, _narrow_starts(scale))
        cells = stepped.cells(strata)
        scored = self.scored(batch, cells) == YES
        outcome = settle_missing(batch.states(cells, label), scored, label, cells, "The label")
        states = np.where(scored, outcome, EXCLUDED)
        accounting = batch.accounting(cells, states)

        tally = self.tally(batch, cells, states)
        stratum = np.searchsorted(strata, scale.step(cells), side="right")
        rows, good, scores = (
            tally.sum(figure, stratum, len(strata) + 1)
            for figure in (Cohort.people, Cohort.selected, cells.totals[_sum(scale.column)])
        )
        first_strata = np.append(0, np.searchsorted(strata, bands) + 1)
        measure = OutcomeGap(tally, self.max_difference, rows, good, first_strata, _band_names(scale, bands))
        verdicts = compare_gaps(measure, self.alpha, self.warn_alpha)
        figures = {
            "mean_score": divide(scores.sum(axis=1), tally.all_total),
            "outcome_rate": divide(good.sum(axis=1), tally.all_total),
        }
        sheets, widest = gap_sheets(verdicts, figures), verdicts.survey.widest
        _add_curves(
            sheets, tally, *(np.add.reduceat(sums, first_strata, axis=1) for sums in (rows, good, scores))
        )
        # The diagonal says nothing of a score that is not a probability, or that predicts the other outcome.
        rises = good.sum(axis=0) @ np.nan_to_num(divide(scores.sum(axis=0), rows.sum(axis=0))) >= (
            good.sum() * scores.sum() / rows.sum()
        )
        return Judgement(
            sheets=sheets,
            summary=f"At the same {scale.column}, no gap in outcome rates is both significant and over "
            f"{self.max_difference * 100:g} points in {counted(len(sheets), 'table')}; the widest overall is "
            f"{(widest or 0) * 100:.1f}",
            accounting=accounting,
            columns=COLUMNS,
            chart=Chart(
                kind="lines",
                x_label=f"Mean {scale.column} in each band",
                y_label=f"Share with the favourable outcome in {label.column}",
                value="difference",
                diagonal=bool(rises and scale.least[0] >= 0 and scale.greatest[-1] <= 1),
            ),
            observed=widest,
            threshold=self.max_difference,
        )

    def _stepped(self, batch: Batch) -> SteppedScore:
        column, label = self.score_column(batch.definitions), required_label(batch.definitions)
        need = self.groups_need(batch) | batch.condition_need(label) | Need((), (_sum(column),))
        return SteppedScore(batch, column, need, segmented=bool(self.by))


class OutcomeGap(Gap):
    """The Mantel-Haenszel difference of outcome rates over the strata: in all (part 0), and in each band."""

    topic = "outcomes"

    def __init__(
        self, tally: Tally, limit: float, rows: Floats, good: Floats, starts: Ints, bands: list[str]
    ) -> None:
        super().__init__(tally, limit)
        self._rows, self._good, self._starts = rows, good, starts
        self._parts = ["", *bands]
        # Half of a pair's alpha goes to the overall test, and the bands share the other half.
        self._fractions = np.array([0.5, *[0.5 / len(bands)] * len(bands)] if len(bands) > 1 else [1.0, 1.0])
        self._mixed = (tally.known_selected > 0) & (tally.known_selected < tally.known_total)

    def difference(self, pairs: Pairs) -> Difference:
        return Difference(*(figures[:, 0] for figures in self._by_part(pairs)))

    def strongest(self, pairs: Pairs) -> Difference:
        return self._strongest_part(pairs)[1]

    def facts(self, pairs: Pairs) -> Figures:
        parts, _ = self._strongest_part(pairs)
        return {"band": [self._parts[part] for part in parts.tolist()]}

    def why_untested(self, table: int) -> str:
        return (
            "no two groups have scores in common" if self._mixed[table] else "everyone has the same outcome"
        )

    def _strongest_part(self, pairs: Pairs) -> tuple[Ints, Difference]:
        """A band speaks for the pair only where it fails and the whole does not. p is over the part's fraction."""
        gap, error, p = self._by_part(pairs)
        p = p / self._fractions
        failing = self.is_wide(gap) & (p < pairs.share[:, None])
        part = np.where(failing[:, 0], 0, np.where(failing, p, np.inf).argmin(axis=1))
        chosen = np.arange(len(part)), part
        return part, Difference(gap[chosen], error[chosen], p[chosen])

    def _by_part(self, pairs: Pairs) -> Difference:
        x, n, y, m = (
            self._good[pairs.low],
            self._rows[pairs.low],
            self._good[pairs.high],
            self._rows[pairs.high],
        )
        both = np.maximum(n + m, 1)
        weight = n * m / both
        variance = weight * (x + y) * (both - x - y) / both / np.maximum(both - 1, 1)
        excess, weight, variance = (
            np.column_stack([terms.sum(axis=1), np.add.reduceat(terms, self._starts, axis=1)])
            for terms in ((x * m - y * n) / both, weight, variance)
        )
        weight = weight * self._mixed[self.tally.table[pairs.low], None]
        p = np.where(weight > 0, excess_tail(excess, variance), np.nan)
        return Difference(divide(excess, weight), divide(_NORMAL_95 * np.sqrt(variance), weight), p)


def _sum(column: str) -> Sum:
    return Sum(((column, 0.0),))


def _narrow_starts(scale: Scale) -> Ints:
    """Strata narrow in both rows and score, so that how a group is spread inside a band cannot pass for a gap."""
    edges = np.linspace(scale.least[0], scale.greatest[-1], _STRATA + 1)[1:-1]
    starts = np.union1d(scale.even_starts(_STRATA), np.searchsorted(scale.least, edges))
    return starts[(starts > 0) & (starts < len(scale.rows))]


def _band_names(scale: Scale, starts: Ints) -> list[str]:
    edges = [float(scale.cutoff(start)) for start in starts.tolist()]
    return bin_labels(edges) if edges else [""]


def _add_curves(sheets: list[Sheet], tally: Tally, rows: Floats, good: Floats, scores: Floats) -> None:
    """A reliability curve for each line, from its sums by band."""
    shown, places, rates = rows >= _FEWEST_ROWS_OF_A_POINT, divide(scores, rows), divide(good, rows)
    lows, highs = _wilson_interval(rates, np.maximum(rows, 1))
    for line in indexes(shown.sum(axis=1) > 0):
        points = zip(places[line, shown[line]].tolist(), rates[line, shown[line]].tolist(), strict=True)
        name = tally.labels[line] if line < tally.known else UNKNOWN_LABEL
        limits = zip(lows[line, shown[line]].tolist(), highs[line, shown[line]].tolist(), strict=True)
        curve = Curve(name=name, points=list(points), percent=True, intervals=list(limits))
        sheets[tally.all_tables[line]].curves.append(curve)


def _wilson_interval(rate: Floats, rows: Floats) -> tuple[Floats, Floats]:
    pull = _NORMAL_95**2 / rows
    middle = (rate + pull / 2) / (1 + pull)
    half = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return np.maximum(middle - half, 0), np.minimum(middle + half, 1)
