"""Has any group fallen further behind since a stored baseline?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Annotated

import numpy as np
from pydantic import Field, field_validator

from fairness_checks.counting.batch import Batch
from fairness_checks.counting.cells import Floats, Ints, Mask
from fairness_checks.errors import ReportError
from fairness_checks.history.baseline import Baseline
from fairness_checks.history.series import Series, align, counts_of
from fairness_checks.judging.attrition import uneven_losses
from fairness_checks.judging.check import AllowAllSelected, Input, Judgement, RateCheck, conditions, strata
from fairness_checks.judging.compare import Verdicts, compare
from fairness_checks.judging.findings import Observation
from fairness_checks.judging.measures import (
    NEAR_THE_LIMIT,
    FourCounts,
    RateRatio,
    Survey,
    oriented,
    set_aside,
)
from fairness_checks.judging.pairs import LARGE_GROUP, Pairing, Pairs
from fairness_checks.judging.rates import rate_observations
from fairness_checks.judging.tables import (
    ADJUSTED_P,
    GROUP,
    RATE,
    RATIO,
    SELECTED,
    SHARE,
    TOTAL,
    Figures,
    Sheet,
    add_observations,
    divide,
    has_low_notes,
    indexes,
    make_sheets,
    plain,
    selection_figures,
)
from fairness_checks.judging.tally import Cohort, Tally, segment_key, tally_cohorts
from fairness_checks.policy.base import Many, Name, Share
from fairness_checks.policy.definitions import Definitions
from fairness_checks.policy.groups import Split
from fairness_checks.result import Accounting, Chart, Code, Column, Status
from fairness_checks.stats.change import change_z, crossed_rates, mix_and_rates
from fairness_checks.stats.fisher import fisher_two_sided
from fairness_checks.stats.score import normal_cdf
from fairness_checks.stored.places import is_url, place
from fairness_checks.wording import UNKNOWN_LABEL, counted, listed

# A group's share of the rows has moved when it is significantly this far from what it was.
_MATERIAL_SHIFT = 0.05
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
    ADJUSTED_P,
    SHARE,
    Column("baseline_share", "Baseline share", "percent"),
)


class Drift(RateCheck):
    """No group's ratio has dropped significantly, and by more than `max_drop`, since the `baseline` run."""

    type = "drift"
    judges_decision = True

    baseline: Name = Field(description="The stored result to compare with.")
    max_drop: Annotated[Share, Field(lt=1)] = Field(
        default=0.1, description="The largest acceptable fall in a group's ratio."
    )
    allow_all_selected: AllowAllSelected = False
    within: Many[Split] = Field(
        default=(), description="Columns by which to tell a change in who applies from a change in rates."
    )

    @field_validator("baseline")
    @classmethod
    def _fit_to_be_stored(cls, baseline: str) -> str:
        try:
            is_url(baseline, "this")
        except ReportError as error:
            raise ValueError(str(error)) from None
        return baseline

    def inputs(self, definitions: Definitions) -> Iterator[Input]:
        yield from super().inputs(definitions)
        yield conditions(*definitions.deciding)
        yield strata(self.within)

    def judge(self, batch: Batch) -> Judgement:
        location = self.baseline if is_url(self.baseline, "`baseline`") else batch.folder / self.baseline
        baseline = Baseline(
            place(location, "`baseline`"), batch.definitions, self.attributes(batch.definitions)
        )
        cohorts, accounting = self.decisions(batch)

        def again(others: Sequence[Cohort]) -> Sequence[Sheet]:
            return self._judge(batch, baseline, others, accounting).sheets

        judgement = self._judge(batch, baseline, cohorts, accounting)
        add_observations(judgement.sheets, uneven_losses(batch, cohorts, self.by, self.alpha, again))
        return judgement

    def _judge(
        self, batch: Batch, baseline: Baseline, cohorts: Sequence[Cohort], accounting: Accounting
    ) -> Judgement:
        earlier = baseline.counts(self.by)
        own = tally_cohorts(batch, cohorts, self.by)
        baseline.refuse_other_labels(own, earlier)
        series = align(own, [earlier])
        [then] = series.earlier
        in_both = (series.now.total > 0) & (then.total > 0)
        tally = series.now.where(in_both)
        crossed = self._crossed_rates(batch, cohorts, baseline, tally) if self.within else None
        mix_of = " and ".join(split.column for split in self.within)
        measure = RatioDrop(
            1.0, self.max_drop, then.where(in_both), own.comparable, crossed, mix_of, adverse=own.adverse
        )
        verdicts = compare(tally, measure, replace(self.standard, allow_all_selected=self.allow_all_selected))
        observed = _largest_drop(verdicts)

        result = baseline.result
        notes = [
            f"The baseline is run {result.run_id} of {result.name!r}, with {counted(result.rows, 'row')}."
        ]
        if baseline.filtered_otherwise:
            notes.append("The baseline's rows were chosen by other `where` filters.")
        tables = {head.key for head in own.heads}
        if gone := dict.fromkeys(count.head.title for count in earlier if count.head.key not in tables):
            notes.append(f"In the baseline but not in this batch: {listed(gone)}.")
        sheets = _sheets(verdicts, series, in_both)
        claim = f"No ratio to the reference has dropped by more than {self.max_drop:g}"
        parts = (
            Column("mix_effect", f"From the mix of {mix_of}", "number"),
            Column("rate_effect", f"From rates within {mix_of}", "number"),
        )
        return Judgement(
            sheets=sheets,
            summary=f"{'Nothing fails' if has_low_notes(sheets) else claim} in "
            f"{counted(len(tally.heads), 'table')}; the largest drop is {observed:.2f}",
            accounting=accounting,
            columns=(*_COLUMNS, *(parts if self.within else ())),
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
        self, batch: Batch, cohorts: Sequence[Cohort], baseline: Baseline, tally: Tally
    ) -> Floats:
        """Each line's rate under either run's mix of strata and either run's rates within them."""
        splits, by = tuple(dict.fromkeys(self.by + self.within)), {split.column for split in self.by}
        lines = {count.key: at for at, count in enumerate(counts_of(tally)) if count.group is not None}
        # For each line and stratum: selected and total now, then in the baseline.
        entries: dict[tuple[int, object], list[int]] = {}
        runs = counts_of(tally_cohorts(batch, cohorts, splits)), baseline.counts(splits)
        for offset, counts in zip((0, 2), runs, strict=True):
            for count in counts:
                segment = tuple(part for part in count.head.segment if part[0] in by)
                line = lines.get(count._replace(head=count.head._replace(segment=segment)).key)
                if line is not None:
                    sums = entries.setdefault((line, segment_key(count.head.segment)), [0] * 4)
                    sums[offset] += count.selected
                    sums[offset + 1] += count.total
        x, n, old_x, old_n = np.array(list(entries.values()), dtype=np.int64).reshape(-1, 4).T
        owners = np.array([line for line, _ in entries], dtype=np.int64)
        if tally.adverse:
            x, old_x = n - x, old_n - old_x
        return crossed_rates(owners, tally.known, (x, n), (old_x, old_n))


@dataclass(frozen=True)
class RatioDrop(RateRatio):
    """How far a ratio has fallen since the baseline, whose counts on the same lines are `then`."""

    max_drop: float
    then: Tally
    # The tables that this batch alone could be judged on.
    comparable_now: Mask
    crossed: Floats | None
    mix_of: str

    failure = Code.RATIO_DROPPED
    has_other_result = False

    def now(self, pairs: Pairs) -> FourCounts:
        return oriented(pairs.counts, self.adverse)

    def before(self, pairs: Pairs) -> FourCounts:
        selected, total = self.then.selected, self.then.total
        counts = selected[pairs.low], total[pairs.low], selected[pairs.high], total[pairs.high]
        return oriented(counts, self.adverse)

    def ratio_before(self, pairs: Pairs) -> Floats:
        x, n, y, m = self.before(pairs)
        return divide(x / n, y / m)

    def drop(self, pairs: Pairs) -> Floats:
        """Counted from parity at most: a group that loses a lead has not fallen behind."""
        return np.fmin(self.ratio_before(pairs), 1) - np.minimum(self.ratio(pairs), 1)

    def margin(self, pairs: Pairs) -> Floats:
        margin, limit = self.max_drop - self.drop(pairs), Fraction(repr(self.max_drop))
        near = np.abs(margin) < NEAR_THE_LIMIT
        now, before = _capped_ratios(*self.now(pairs[near])), _capped_ratios(*self.before(pairs[near]))
        margin[near] = [float(limit - old + new) for new, old in zip(now, before, strict=True)]
        return margin

    def change_z(self, pairs: Pairs) -> Floats:
        return change_z(self.now(pairs), self.before(pairs))

    def p(self, pairs: Pairs) -> Floats:
        """The change must be significant, and so must the gap itself, whose exact test guards small groups."""
        return np.fmax(normal_cdf(self.change_z(pairs)), super().p(pairs))

    def causes(self, pairs: Pairs) -> dict[str, Floats]:
        """With strata, how much of each change is mix, and how much rates."""
        if self.crossed is None:
            return {}
        top, bottom = (pairs.high, pairs.low) if self.adverse else (pairs.low, pairs.high)
        mix, rates = mix_and_rates(self.crossed[..., top], self.crossed[..., bottom])
        return {"mix_effect": mix, "rate_effect": rates}

    def facts(self, pairs: Pairs) -> Figures:
        own = {"baseline_ratio": self.ratio_before(pairs), "max_drop": np.full(len(pairs), self.max_drop)}
        return {**super().facts(pairs), **own, **self.causes(pairs), "mix_of": [self.mix_of] * len(pairs)}

    def details(self, pairs: Pairs, code: Code, tally: Tally) -> Figures:
        """This batch's counts alone do not say how many more rows would settle a warning."""
        return {}

    def survey(self, pairing: Pairing) -> Survey:
        unjudged = set_aside(
            (self.comparable_now & (self.then.known_selected == 0), "nobody was selected in the baseline"),
            (self.comparable_now & (self.then.sizes < 2), "fewer than two of its groups are in the baseline"),
        )
        return Survey(unjudged)


def _capped_ratios(*counts: Ints) -> list[Fraction]:
    tables = zip(*map(plain, counts), strict=True)
    return [Fraction(1) if x * m >= y * n else Fraction(x * m, y * n) for x, n, y, m in tables]


def _largest_drop(verdicts: Verdicts[RatioDrop]) -> float:
    """Against the reference, or in any pair that fails."""
    pairs = [verdicts.rival_pairs, *verdicts.failures()]
    return max(float(np.nanmax(verdicts.measure.drop(each), initial=0)) for each in pairs)


def _sheets(verdicts: Verdicts[RatioDrop], series: Series, in_both: Mask) -> list[Sheet]:
    """The groups that are in both runs, then those that are in only one, then the bucket."""
    now, [then] = series.now, series.earlier
    order = np.lexsort((~in_both, now.table))
    judged = {}
    for key, values in _figures(verdicts).items():
        judged[key] = np.full(now.known, np.nan)
        judged[key][in_both] = values
    figures = {**selection_figures(now), **judged, "share": _shares(now), "baseline_share": _shares(then)}
    observations = [*rate_observations(verdicts), *_changes_of_mix(now, then, verdicts.standard.alpha)]
    sheets = make_sheets(now, figures, observations, verdicts.references)
    for sheet, span in zip(sheets, now.spans(), strict=True):
        sheet.groups[:-1] = [sheet.groups[line - span.start] for line in order[span].tolist()]
    return sheets


def _figures(verdicts: Verdicts[RatioDrop]) -> dict[str, Floats]:
    measure, pairs = verdicts.measure, verdicts.pairing.against_reference()
    ratio, before = measure.ratio(pairs), measure.ratio_before(pairs)
    p = 2 * normal_cdf(-np.abs(measure.change_z(pairs)))
    figures = {
        "ratio": ratio,
        "baseline_ratio": before,
        "change": ratio - before,
        "drop": np.maximum(measure.drop(pairs), 0),
        "p_value": np.where(pairs.low == pairs.high, np.nan, p),
        "adjusted_p": verdicts.adjusted_p_by_line(ahead=np.zeros(len(pairs), dtype=bool)),
        **measure.causes(pairs),
    }
    return {key: np.where(verdicts.tested, values, np.nan) for key, values in figures.items()}


def _shares(tally: Tally) -> Floats:
    return divide(tally.all_total, tally.rows[tally.all_tables])


def _changes_of_mix(now: Tally, then: Tally, alpha: float) -> Iterator[Observation]:
    """Groups that are new, gone, or another share of the rows than in the baseline."""
    table = now.all_tables
    share, old_share = _shares(now), _shares(then)
    p = fisher_two_sided(now.all_total, now.rows[table], then.all_total, then.rows[table])
    significant = p < alpha / len(table)
    moved = significant & (np.abs(share - old_share) >= _MATERIAL_SHIFT)
    is_group = np.arange(len(table)) < now.known
    new = is_group & (then.all_total == 0) & (then.rows[table] > 0)
    gone = is_group & (now.all_total == 0)
    for line in indexes(moved | new | gone):
        head, shares = now.heads[table[line]], {"before": old_share[line], "now": share[line]}
        if not is_group[line]:
            yield Observation(head, Code.UNKNOWN_SHARE_CHANGED, "warn", UNKNOWN_LABEL, facts=shares)
        elif new[line]:
            # A rare group comes and goes by chance.
            status: Status = "warn" if significant[line] or now.total[line] >= LARGE_GROUP else "pass"
            yield Observation(head, Code.NO_EVIDENCE, status, now.labels[line], topic="not_in_baseline")
        elif gone[line]:
            status = "warn" if significant[line] else "pass"
            yield Observation(
                head, Code.GROUP_MISSING, status, now.labels[line], facts={"rows": int(then.total[line])}
            )
        else:
            yield Observation(head, Code.MIX_CHANGED, "pass", now.labels[line], facts=shares)
