"""The base of the checks that hold ratios of selection rates to `min_ratio`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import Field, model_validator

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.conditions import NOT_REACHED
from fairness_checks.judging.attrition import uneven_filters, uneven_losses
from fairness_checks.judging.check import AllowAllSelected, CheckEvidence, Judgement, MinRatio, RateCheck
from fairness_checks.judging.compare import Standard, Verdicts, compare
from fairness_checks.judging.findings import Observation
from fairness_checks.judging.measures import RateRatio
from fairness_checks.judging.pairs import LARGE_GROUP
from fairness_checks.judging.rates import (
    PARITY_COLUMNS,
    RateTables,
    lowest_ratio,
    rate_tables,
    ratio_figures,
    shortfalls,
)
from fairness_checks.judging.tables import Sheet, add_observations, has_low_notes, indexes
from fairness_checks.judging.tally import Cohort, SegmentKey, Tally, segment_key, tally_cohorts
from fairness_checks.policy.base import Many, MisplacedError
from fairness_checks.policy.groups import Split
from fairness_checks.policy.window import Window
from fairness_checks.result import Accounting, Chart, Code
from fairness_checks.wording import counted, ratio_text

# Strata and stored runs are imported where they are used, as most runs need neither.
if TYPE_CHECKING:
    from fairness_checks.history.window import EarlierRuns
    from fairness_checks.judging.within import Within


# A batch is small if it would usually miss a true ratio that is this part of `min_ratio`.
_SMALL_BATCH = 0.875


class RatioCheck(RateCheck):
    takes_overall = True
    judges_decision = True

    min_ratio: MinRatio = 0.8
    evidence: CheckEvidence = "significant"
    allow_all_selected: AllowAllSelected = False
    within: Many[Split] = Field(
        default=(), description="Columns that say who is comparable, such as a job or a grade."
    )
    window: Window | None = Field(
        default=None, description="Pool this batch with stored runs of the same policy."
    )

    @model_validator(mode="after")
    def _window_or_strata(self) -> Self:
        if self.window and self.within:
            raise MisplacedError(
                "stored runs are pooled by group, not by stratum. Put `window` and `within` on two checks.",
                "window",
            )
        return self

    @property
    def standard(self) -> Standard:
        return replace(super().standard, evidence=self.evidence, allow_all_selected=self.allow_all_selected)

    @property
    def standard_of_a_view(self) -> Standard:
        """With `by`, the segments get half of alpha, and the tables that judge them together the other half."""
        return self.standard.spending(1 / 2 if self.by else 1)

    def compare_apart(self, tally: Tally, standard: Standard) -> Verdicts[RateRatio]:
        return compare(tally, RateRatio(self.min_ratio, adverse=tally.adverse), standard)

    def compare_together(self, segments: Tally, standard: Standard) -> Verdicts[RateRatio]:
        """The segments as strata, for a gap that each of them is too small to show."""
        from fairness_checks.judging.strata import StratifiedRatio, segments_as_strata

        strata = segments_as_strata(segments)
        return compare(
            strata.tally, StratifiedRatio(self.min_ratio, strata, adverse=segments.adverse), standard
        )

    def plain_views(self, tally: Tally, part: float = 1) -> list[Verdicts[RateRatio]]:
        """The verdicts on some counts, without `within`: on their tables and, with `by`, on the segments together."""
        views = (self.compare_apart, self.compare_together) if self.by else (self.compare_apart,)
        return [view(tally, self.standard_of_a_view.spending(part)) for view in views]

    def judge_cohorts(self, batch: Batch, cohorts: Sequence[Cohort], accounting: Accounting) -> Judgement:
        tally, earlier = tally_cohorts(batch, cohorts, self.by), None
        if self.window:
            from fairness_checks.history.window import recall

            earlier = recall(self, self.window, batch, tally)

        @cache
        def without(segments: frozenset[SegmentKey]) -> Sequence[Sheet]:
            rest = [_outside(batch, cohort, self.by, segments) for cohort in cohorts]
            others = _Judge(self, batch, earlier and earlier.outside(segments))
            return others.judgement(tally_cohorts(batch, rest, self.by), accounting).sheets

        judge = _Judge(self, batch, earlier)
        judgement = judge.judgement(tally, accounting)
        if earlier:
            earlier.warn(judgement.sheets)
        return replace(judgement, without=without if self.by else None, views=partial(judge.views, tally))


@dataclass(frozen=True)
class _Judge:
    """Judges a tally of the batch as the check asks: plainly or within strata, alone or over a window."""

    check: RatioCheck
    batch: Batch
    earlier: EarlierRuns | None

    def judgement(self, tally: Tally, accounting: Accounting) -> Judgement:
        check, batch, limit = self.check, self.batch, self.check.min_ratio
        tables, sheets = self._tables(tally)
        observed = lowest_ratio(sheets)
        add_observations(sheets, uneven_losses(batch, tally.cohorts, check.by, check.alpha, self._again))
        add_observations(sheets, uneven_filters(batch, tally.cohorts, check.alpha, self._again_unsplit))
        add_observations(sheets, _too_few_rows(sheets))
        measured = (
            "The reference's adverse rate over the group's" if tally.adverse else "Ratio to the reference"
        )
        lowest, scope = ratio_text(observed or 0, limit), counted(len(sheets), "table") + tables.scope
        summary = f"No ratio is below {limit:g} in {scope}; the lowest is {lowest}"
        if has_low_notes(sheets) or (observed or 0) < limit:
            summary = f"Nothing fails in {scope}; the lowest ratio is {lowest}"
        return Judgement(
            sheets=sheets,
            summary=summary,
            accounting=accounting,
            columns=(*tables.columns, *(PARITY_COLUMNS if check.adjust == "none" else ())),
            chart=Chart(kind="intervals", x_label=f"{measured}{tables.scope}", rules=(limit,)),
            observed=observed,
            threshold=limit,
            notes=[*tables.notes, *self._reach(tables.verdicts, sheets)],
        )

    def views(self, tally: Tally) -> list[Verdicts[RateRatio]]:
        check, standard = self.check, self.check.standard_of_a_view
        if not check.within:
            return check.plain_views(tally)
        views = [self._within(tally, standard, check.within)]
        if check.by:
            views.append(self._within(tally_cohorts(self.batch, tally.cohorts), standard, self._all_splits))
        return [view.verdicts for view in views]

    def _reach(self, verdicts: Verdicts[RateRatio], sheets: Sequence[Sheet]) -> Iterator[str]:
        """What a small batch that does not fail could have detected, between its largest groups."""
        check, pairs = self.check, verdicts.rival_pairs
        plain = check.evidence == "significant" and not (check.by or check.within)
        if not plain or not pairs or any(sheet.status == "fail" for sheet in sheets):
            return
        largest = pairs[np.argsort(np.minimum(pairs.n, pairs.m))[-1:]]
        [ratio] = np.nan_to_num(verdicts.measure.detectable(largest))
        if ratio < _SMALL_BATCH * check.min_ratio:
            seen = f"only a ratio of roughly {ratio:.2f} or lower" if ratio >= 0.005 else "no gap"
            yield f"Even between its largest groups, a batch of this size could reliably detect {seen}."

    def _again(self, cohorts: Sequence[Cohort]) -> list[Sheet]:
        return self._tables(tally_cohorts(self.batch, cohorts, self.check.by))[1]

    def _again_unsplit(self, cohorts: Sequence[Cohort]) -> list[Sheet]:
        tally = tally_cohorts(self.batch, cohorts)
        return rate_tables(self.check.compare_apart(tally, self.check.standard)).sheets()

    def _tables(self, tally: Tally) -> tuple[RateTables, list[Sheet]]:
        """The check's own tables; and their sheets, with those of the segments together after them."""
        tables = self._view(self._apart, tally)
        sheets = tables.sheets()
        if self.check.by:
            for sheet in self._view(self._together, tally).sheets():
                sheet.details["within"] = [split.column for split in self._all_splits]
                sheets.append(sheet)
        return tables, sheets

    def _view(self, judge: Callable[[Tally, Standard], RateTables], tally: Tally) -> RateTables:
        if not self.earlier:
            return judge(tally, self.check.standard_of_a_view)
        from fairness_checks.history.window import over_window

        return over_window(judge, tally, self.check.standard_of_a_view, self.earlier)

    def _apart(self, tally: Tally, standard: Standard) -> RateTables:
        if self.check.within:
            return self._within(tally, standard, self.check.within).tables()
        return rate_tables(self.check.compare_apart(tally, standard))

    def _together(self, tally: Tally, standard: Standard) -> RateTables:
        if self.check.within:
            within = self._within(tally_cohorts(self.batch, tally.cohorts), standard, self._all_splits)
            return RateTables(within.verdicts, within.figures(), list(_joint_observations(within.verdicts)))
        verdicts = self.check.compare_together(tally, standard)
        figures = ratio_figures(verdicts) | shortfalls(verdicts)
        return RateTables(verdicts, figures, list(_joint_observations(verdicts)))

    def _within(self, tally: Tally, standard: Standard, splits: tuple[Split, ...]) -> Within:
        from fairness_checks.judging.strata import stratify
        from fairness_checks.judging.within import Within

        return Within(self.check.compare_apart(tally, standard), stratify(self.batch, tally, splits))

    @property
    def _all_splits(self) -> tuple[Split, ...]:
        return tuple(dict.fromkeys(self.check.by + self.check.within))


def _joint_observations(together: Verdicts[RateRatio]) -> Iterator[Observation]:
    """The segments' own tables say the rest, but only these can tell that a whole attribute has no evidence."""
    tally = together.tally
    uniform = ~tally.comparable | (tally.known_selected == tally.known_total)
    empty = {tally.heads[table] for table in indexes(uniform)}
    yield from (seen for seen in together.absent_evidence() if seen.status == "fail" and seen.head in empty)
    yield from together.pair_observations()


def _outside(batch: Batch, cohort: Cohort, by: tuple[Split, ...], left_out: Collection[SegmentKey]) -> Cohort:
    """The cohort with nobody in these segments."""
    segments = batch.segments(cohort.cells, by)
    inside = np.array([segment_key((name or {}).items()) in left_out for name in segments.names])
    return cohort._replace(states=np.where(inside[segments.codes], NOT_REACHED, cohort.states))


def _too_few_rows(sheets: Sequence[Sheet]) -> Iterator[Observation]:
    """A pass among a handful of people shows nothing. A table's totals include the runs that it pools."""
    for sheet in reversed(sheets):
        large = sum(row["total"] >= LARGE_GROUP for row in sheet.groups if not row["unknown"])
        if large >= 2 or sheet.status == "fail":
            return
    whole = next(sheet.head for sheet in sheets if sheet.head.is_whole)
    yield Observation(whole, Code.TOO_FEW_ROWS, "warn", facts={"least": LARGE_GROUP})
