"""Whether the rows with no known group could be hiding a disparity."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from fairness_checks.counting.cells import Floats, Ints, Mask
from fairness_checks.judging.lines import divide
from fairness_checks.judging.references import HIGHEST, NO_LINE, choose_references, highest
from fairness_checks.judging.tally import Tally
from fairness_checks.result import Finding, Status
from fairness_checks.stats.exact import compare_ratio, ratio
from fairness_checks.stats.fisher import fisher_two_sided
from fairness_checks.wording import UNKNOWN_LABEL, p_clause, ratio_text

MAX_SHARE, MIN_RATIO, ALPHA = 0.5, 0.8, 0.05


class Buckets:
    """Each table's unknown bucket."""

    def __init__(
        self, tally: Tally, max_share: float = MAX_SHARE, min_ratio: float = MIN_RATIO, alpha: float = ALPHA
    ) -> None:
        self.tally = tally
        self.max_share = max_share
        self.min_ratio = min_ratio
        self.tables_tested = max(int((tally.sizes >= 2).sum()), 1)
        self.level = alpha / self.tables_tested
        self.rows = tally.rows
        self.share = divide(tally.unknown_total, self.rows)
        self.references = choose_references(tally, HIGHEST)

    @cached_property
    def versus(self) -> Ints:
        """The reference, and for the reference itself the runner-up: hidden rejections can put a group on top."""
        tally, reference = self.tally, self.references.line[self.tally.table]
        runner_up = highest(tally, without=self.references.line)[tally.table]
        return np.where(reference == np.arange(len(reference)), runner_up, reference)

    @cached_property
    def hidden(self) -> tuple[Ints, Ints]:
        """For each line, its table's selected and rejected unknown rows."""
        selected = self.tally.unknown_selected[self.tally.table]
        return selected, self.tally.unknown_total[self.tally.table] - selected

    @cached_property
    def worst_case(self) -> Floats:
        tally, (selected, rejected) = self.tally, self.hidden
        y, m = tally.selected[self.versus] + selected, tally.total[self.versus] + selected
        ratios = ratio(tally.selected, tally.total + rejected, y, m, self.min_ratio)
        return np.where(self.versus == NO_LINE, np.nan, ratios)

    @cached_property
    def too_large(self) -> Mask:
        return np.asarray(compare_ratio(self.tally.unknown_total, self.rows, 1, 1, self.max_share) > 0)

    @cached_property
    def skew_p(self) -> Floats:
        """The two-sided p of each bucket whose rate differs enough to matter, and NaN for the others."""
        tally = self.tally
        bucket, known = (
            (tally.unknown_selected, tally.unknown_total),
            (tally.known_selected, tally.known_total),
        )
        material = (compare_ratio(*bucket, *known, self.min_ratio) < 0) | (
            compare_ratio(*known, *bucket, self.min_ratio) < 0
        )
        material &= tally.by_table(self.worst_case < self.min_ratio) > 0
        p = np.full(len(tally.heads), np.nan)
        p[material] = fisher_two_sided(*(counts[material] for counts in (*bucket, *known)))
        return p

    def findings(self, status: Status) -> list[tuple[int, Finding]]:
        """The tables whose bucket is too large or skewed."""
        return [
            *((table, self._too_large(table, status)) for table in np.flatnonzero(self.too_large).tolist()),
            *(
                (table, self._skewed(table, status))
                for table in np.flatnonzero(self.skew_p < self.level).tolist()
            ),
        ]

    def _too_large(self, table: int, status: Status) -> Finding:
        tally = self.tally
        message = (
            f"{tally.heads[table].title}: {self.share[table]:.1%} of rows are unknown "
            f"({tally.unknown_total[table]:,} of {self.rows[table]:,}), "
            f"over the limit of {self.max_share * 100:g}%"
        )
        return Finding(code="too_large", status=status, message=message, group=UNKNOWN_LABEL)

    def _skewed(self, table: int, status: Status) -> Finding:
        tally = self.tally
        start = tally.starts[table]
        line = start + np.nanargmin(self.worst_case[start : tally.starts[table + 1]])
        adjusted_p = float(self.skew_p[table]) * self.tables_tested
        verb = "have" if tally.heads[table].metric else "were selected at"
        message = (
            f"{tally.heads[table].title}: unknown rows {verb} a different rate from known ones "
            f"({tally.unknown_selected[table]:,}/{tally.unknown_total[table]:,} against "
            f"{tally.known_selected[table]:,}/{tally.known_total[table]:,}, adjusted {p_clause(adjusted_p)}), "
            f"and could hide a ratio as low as {ratio_text(self.worst_case[line], self.min_ratio)} for "
            f"{tally.labels[line]}"
        )
        return Finding(
            code="skewed", status=status, message=message, group=UNKNOWN_LABEL, adjusted_p=adjusted_p
        )
