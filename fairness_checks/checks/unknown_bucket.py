"""Are people who gave no answer still in the data, and could they be hiding a disparity?"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from fairness_checks.counting.batch import Batch
from fairness_checks.judging.check import Check, CheckAlpha, Input, Judgement, MinRatio, WarnAlpha, conditions
from fairness_checks.judging.compare import WARN_ALPHA, warns
from fairness_checks.judging.findings import Observation, no_evidence
from fairness_checks.judging.measures import impact_ratio, oriented
from fairness_checks.judging.pairs import NO_LINE
from fairness_checks.judging.tables import (
    GROUP,
    RATE,
    RATIO,
    SELECTED,
    SHARE,
    TOTAL,
    Figure,
    divide,
    indexes,
    make_sheets,
    only,
    plain,
    selection_figures,
)
from fairness_checks.judging.tally import tally_cohorts
from fairness_checks.judging.unknown import ALPHA, MAX_SHARE, MIN_RATIO, Buckets, large_buckets
from fairness_checks.policy.base import Share
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Chart, Code, Column, Status
from fairness_checks.stats.exact import tipping_point
from fairness_checks.wording import UNKNOWN_LABEL

_DECISION_COLUMNS = (
    SELECTED,
    RATE,
    RATIO,
    Column("worst_case_ratio", "Worst case", "ratio"),
    Column("tipping_point", "Tipping point", "count"),
)


class UnknownBucket(Check):
    """Rows with no known group are present, not too many, and not treated differently."""

    type = "unknown_bucket"
    judges_decision = True

    required: bool = Field(
        default=True,
        description="Fail if no row is unknown, the mark of a join that dropped people who declined.",
    )
    max_share: Share = Field(default=MAX_SHARE, description="The largest acceptable share of unknown rows.")
    min_ratio: MinRatio = MIN_RATIO
    alpha: CheckAlpha = ALPHA
    warn_alpha: WarnAlpha = WARN_ALPHA

    def attributes(self, definitions: Definitions) -> list[str]:
        names = super().attributes(definitions)
        return names if self.groups else [name for name in names if not definitions.groups[name].intersection]

    def inputs(self, definitions: Definitions) -> Iterator[Input]:
        yield from super().inputs(definitions)
        yield conditions(*definitions.deciding)

    def judge(self, batch: Batch) -> Judgement:
        cohorts, accounting = self.decisions(batch)
        tally, decided = tally_cohorts(batch, cohorts, self.by), batch.definitions.has_decision
        buckets = Buckets(tally, self.min_ratio, self.alpha)
        observations = [
            *self._absences(buckets),
            *large_buckets(tally, self.max_share, "fail"),
            *buckets.skewed("fail"),
        ]
        comparable = tally.comparable if decided else tally.sizes >= 2
        any_judged = bool(comparable.any())
        for table in indexes(~comparable):
            observations.append(
                no_evidence(tally.heads[table], tally.why_incomparable(table), others_judged=any_judged)
            )

        shares = divide(tally.all_total, tally.rows[tally.all_tables])
        largest = float(np.nanmax(shares[tally.known :]))
        if decided:
            figures = {"share": shares, **selection_figures(tally), **self._bounds(buckets)}
            sheets = make_sheets(tally, figures, observations, buckets.references.labels(tally))
        else:
            sheets = make_sheets(tally, {"share": shares}, observations)
        chart = Chart(
            kind="bars",
            x_label="Worst-case ratio",
            value="worst_case_ratio",
            interval=None,
            rules=(self.min_ratio,),
        )
        return Judgement(
            sheets=sheets,
            summary=f"At most {largest:.1%} of rows are unknown"
            + (", and nothing shows that they were treated differently" if decided and largest else ""),
            accounting=accounting,
            columns=(GROUP, TOTAL, SHARE, *(_DECISION_COLUMNS if decided else ())),
            chart=chart if decided else None,
            observed=largest,
            threshold=self.max_share,
        )

    def _bounds(self, buckets: Buckets) -> dict[str, Figure]:
        tally, versus = buckets.tally, buckets.versus
        reference = buckets.references.line[tally.table]
        group = tally.selected, tally.total
        pair = oriented((*group, tally.selected[versus], tally.total[versus]), tally.adverse)
        selected, rejected = buckets.hidden
        hidden = (rejected, selected) if tally.adverse else (selected, rejected)
        tipping = tipping_point(*pair, *hidden, self.min_ratio)
        shown = *group, tally.selected[reference], tally.total[reference]
        return {
            "ratio": impact_ratio(shown, tally.adverse, self.min_ratio),
            "worst_case_ratio": buckets.worst_case,
            "tipping_point": only(tipping, (versus != NO_LINE) & (tipping >= 0)),
        }

    def _absences(self, buckets: Buckets) -> Iterator[Observation]:
        """A segment with no unknown rows fails only if it is too large for that to be chance."""
        tally = buckets.tally
        unknown: Counter[str] = Counter()
        everyone: Counter[str] = Counter()
        for head, hidden, rows in zip(
            tally.heads, plain(tally.unknown_total), plain(tally.rows), strict=True
        ):
            unknown[head.attribute] += hidden
            everyone[head.attribute] += rows
        for table in indexes((tally.unknown_total == 0) & self.required):
            head, rows = tally.heads[table], int(tally.rows[table])
            share = unknown[head.attribute] / everyone[head.attribute]
            p = (1 - share) ** rows
            by_chance = share > 0 and p >= buckets.level
            status: Status = "fail"
            if by_chance:
                status = "warn" if warns(np.array(p * buckets.tables_tested), self.warn_alpha) else "pass"
            yield Observation(
                head, Code.ABSENT, status, UNKNOWN_LABEL, facts={"rows": rows, "by_chance": by_chance}
            )
