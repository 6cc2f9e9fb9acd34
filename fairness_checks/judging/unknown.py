"""Whether the rows with no known group could be hiding a disparity."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fairness_checks.counting.cells import Floats, Ints
from fairness_checks.judging.findings import Observation, doubt
from fairness_checks.judging.measures import impact_ratio, oriented
from fairness_checks.judging.pairs import HIGHEST, NO_LINE, References, choose_references, highest
from fairness_checks.judging.tables import indexes
from fairness_checks.judging.tally import Tally
from fairness_checks.result import Code, Status
from fairness_checks.stats.exact import compare_ratio
from fairness_checks.stats.fisher import fisher_two_sided
from fairness_checks.wording import UNKNOWN_LABEL

MAX_SHARE, MIN_RATIO, ALPHA = 0.5, 0.8, 0.05


def large_buckets(
    tally: Tally, max_share: float = MAX_SHARE, status: Status | None = None
) -> Iterator[Observation]:
    """Tables in which too many rows are unknown. With no `status`, that is a doubt about another check."""
    for table in indexes(compare_ratio(tally.unknown_total, tally.rows, 1, 1, max_share) > 0):
        head, rows = tally.heads[table], int(tally.rows[table])
        facts = {"unknown": int(tally.unknown_total[table]), "rows": rows, "limit": max_share}
        yield Observation(head, Code.TOO_LARGE, status or doubt(head, rows), UNKNOWN_LABEL, facts=facts)


class Buckets:
    """Each table's unknown bucket, and the worst that it could do to each group's ratio."""

    def __init__(self, tally: Tally, min_ratio: float = MIN_RATIO, alpha: float = ALPHA) -> None:
        self.tally = tally
        self.min_ratio = min_ratio
        self.tables_tested = max(int((tally.sizes >= 2).sum()), 1)
        self.level = alpha / self.tables_tested

    @cached_property
    def references(self) -> References:
        return choose_references(self.tally, HIGHEST)

    @cached_property
    def versus(self) -> Ints:
        """The reference, and for the reference itself the runner-up: hidden rejections can put a group on top."""
        tally = self.tally
        reference = self.references.line[tally.table]
        runner_up = highest(tally, without=self.references.line)[tally.table]
        return np.where(reference == np.arange(tally.known), runner_up, reference)

    @cached_property
    def hidden(self) -> tuple[Ints, Ints]:
        """For each line, its table's selected and rejected unknown rows."""
        selected = self.tally.unknown_selected[self.tally.table]
        return selected, self.tally.unknown_total[self.tally.table] - selected

    @cached_property
    def worst_case(self) -> Floats:
        """Each line's ratio, were every hidden rejection its own and every hidden selection its rival's."""
        tally, (selected, rejected) = self.tally, self.hidden
        y, m = tally.selected[self.versus] + selected, tally.total[self.versus] + selected
        ratios = impact_ratio((tally.selected, tally.total + rejected, y, m), tally.adverse, self.min_ratio)
        return np.where(self.versus == NO_LINE, np.nan, ratios)

    def skewed(self, status: Status) -> Iterator[Observation]:
        """Buckets whose rate differs materially and significantly, and which could hide a low ratio."""
        tally = self.tally
        bucket = tally.unknown_selected, tally.unknown_total
        known = tally.known_selected, tally.known_total
        lower = compare_ratio(*oriented((*bucket, *known), tally.adverse), self.min_ratio) < 0
        higher = compare_ratio(*oriented((*known, *bucket), tally.adverse), self.min_ratio) < 0
        if not (lower | higher).any():
            return
        tables = np.flatnonzero((lower | higher) & (tally.by_table(self.worst_case < self.min_ratio) > 0))
        counts = [column[tables] for column in (*bucket, *known)]
        p = fisher_two_sided(*counts)
        for at in indexes(p < self.level):
            start, stop = tally.starts[tables[at]], tally.starts[tables[at] + 1]
            line = start + np.nanargmin(self.worst_case[start:stop])
            yield Observation(
                tally.head_of(line),
                Code.SKEWED,
                status,
                UNKNOWN_LABEL,
                adjusted_p=float(p[at]) * self.tables_tested,
                facts={
                    "counts": [int(column[at]) for column in counts],
                    "worst_case": float(self.worst_case[line]),
                    "worst_group": tally.labels[line],
                    "min_ratio": self.min_ratio,
                },
            )
