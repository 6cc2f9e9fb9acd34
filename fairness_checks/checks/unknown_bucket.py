"""Are people who gave no answer still in the data, and could they be hiding a disparity?"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np
from pydantic import Field

from fairness_checks.counting.batch import Batch
from fairness_checks.judging.bucket import ALPHA, MAX_SHARE, MIN_RATIO, Buckets
from fairness_checks.judging.check import Check, Judgement
from fairness_checks.judging.lines import (
    GROUP,
    RATE,
    SELECTED,
    SHARE,
    TOTAL,
    Figures,
    divide,
    lines,
    plain,
    selection_figures,
)
from fairness_checks.judging.references import NO_LINE
from fairness_checks.judging.tally import tally_decisions
from fairness_checks.policy.base import Alpha, Ratio, Share
from fairness_checks.policy.definitions import Definitions
from fairness_checks.result import Chart, Column, Finding, Status
from fairness_checks.stats.bounds import tipping_point
from fairness_checks.stats.exact import ratio
from fairness_checks.wording import UNKNOWN_LABEL, counted

_DECISION_COLUMNS = (
    SELECTED,
    RATE,
    Column("ratio", "Ratio", "ratio"),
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
    min_ratio: Ratio = Field(default=MIN_RATIO, description="The lowest acceptable ratio.")
    alpha: Alpha = Field(
        default=ALPHA, description="The chance of a false flag that the whole check may take."
    )

    def attributes(self, definitions: Definitions) -> list[str]:
        names = super().attributes(definitions)
        return names if self.groups else [name for name in names if not definitions.groups[name].intersection]

    def judge(self, batch: Batch) -> Judgement:
        tally, accounting = tally_decisions(self, batch)
        decided = batch.definitions.has_decision
        buckets = Buckets(tally, self.max_share, self.min_ratio, self.alpha)
        findings: list[list[Finding]] = [[] for _ in tally.heads]
        for table, finding in (*self._absences(buckets), *buckets.findings("fail")):
            findings[table].append(finding)
        comparable = tally.comparable if decided else tally.sizes >= 2
        any_judged = bool(comparable.any())
        for table in np.flatnonzero(~comparable).tolist():
            findings[table].append(tally.heads[table].no_evidence(tally.why_incomparable(table), any_judged))

        known: dict[str, Figures] = {"share": divide(tally.total, buckets.rows[tally.table])}
        unknown: dict[str, Figures] = {"share": buckets.share}
        if decided:
            known |= self._bounds(buckets)
            unknown |= selection_figures(tally.unknown_selected, tally.unknown_total)
        groups = lines(tally, known, unknown)
        largest = float(np.nanmax(buckets.share))
        return Judgement(
            tables=[
                head.table(
                    groups[at],
                    findings[at],
                    reference=buckets.references.label(tally, at) if decided else None,
                )
                for at, head in enumerate(tally.heads)
            ],
            summary=f"At most {largest:.1%} of rows are unknown"
            + (", and nothing shows that they were treated differently" if decided and largest else ""),
            accounting=accounting,
            columns=(GROUP, TOTAL, SHARE, *(_DECISION_COLUMNS if decided else ())),
            chart=Chart(
                kind="bars",
                x_label="Worst-case ratio",
                value="worst_case_ratio",
                interval=None,
                rules=(self.min_ratio,),
            )
            if decided
            else None,
            observed=largest,
            threshold=self.max_share,
        )

    def _bounds(self, buckets: Buckets) -> dict[str, Figures]:
        tally, versus = buckets.tally, buckets.versus
        reference = buckets.references.line[tally.table]
        group = tally.selected, tally.total
        tipping = tipping_point(
            *group, tally.selected[versus], tally.total[versus], *buckets.hidden, self.min_ratio
        )
        return {
            **selection_figures(*group),
            "ratio": ratio(*group, tally.selected[reference], tally.total[reference], self.min_ratio),
            "worst_case_ratio": buckets.worst_case,
            "tipping_point": [
                None if rows < 0 else rows for rows in plain(np.where(versus == NO_LINE, -1, tipping))
            ],
        }

    def _absences(self, buckets: Buckets) -> Iterator[tuple[int, Finding]]:
        """A segment with no unknown rows fails only if it is too large for that to be chance."""
        tally = buckets.tally
        unknown: Counter[str] = Counter()
        everyone: Counter[str] = Counter()
        for head, hidden, rows in zip(
            tally.heads, plain(tally.unknown_total), plain(buckets.rows), strict=True
        ):
            unknown[head.attribute] += hidden
            everyone[head.attribute] += rows
        for table in np.flatnonzero((tally.unknown_total == 0) & self.required).tolist():
            head, rows = tally.heads[table], int(buckets.rows[table])
            share = unknown[head.attribute] / everyone[head.attribute]
            by_chance = share > 0 and (1 - share) ** rows >= buckets.level
            message = f"{head.title}: none of {counted(rows, 'row')} is unknown or declined" + (
                ", which could be chance in a segment this small"
                if by_chance
                else ". An upstream join or filter may have dropped the people who gave no answer"
            )
            status: Status = "warn" if by_chance else "fail"
            yield table, Finding(code="absent", status=status, message=message, group=UNKNOWN_LABEL)
